"""Pass and stop filters, and air. All have zero phase, so no frequency is delayed."""

import math

from muda2.core.deformer import Deformer
from muda2.core.distributions import LogUniform, Uniform
from muda2.core.parameters import Number, Numbers, Stepped
from muda2.core.step import State
from muda2.dsp import Samples
from muda2.dsp.acoustics import air
from muda2.dsp.convolution import convolve
from muda2.dsp.filters import DB_PER_OCTAVE_PER_ORDER, pass_band, stop_band

HZ_RANGE = 1, 200_000
ROLLOFF = Stepped.among(24, [DB_PER_OCTAVE_PER_ORDER * order for order in range(1, 9)])


def _order(state: State) -> int:
    return int(state["rolloff_db_per_octave"]) // DB_PER_OCTAVE_PER_ORDER


def _edges_hz(state: State) -> tuple[float, float]:
    half = state["bandwidth_hz"] / 2
    middle = math.hypot(state["frequency_hz"], half)
    return middle - half, middle + half


class LowPassFilter(Deformer):
    """Remove high frequencies with a Butterworth filter, run forwards and backwards.

    Parameters
    ----------
    cutoff_hz
        Where 3 dB is lost. At or past the Nyquist frequency nothing changes.
    rolloff_db_per_octave
        The slope: 12, 24, and so on up to 96.
    """

    cutoff_hz: Numbers = Number(LogUniform(1000, 7500), *HZ_RANGE)
    rolloff_db_per_octave: Numbers = ROLLOFF

    linear = True

    def render(self, y: Samples, sr: int, state: State) -> Samples:
        return pass_band(y, sr, 0, state["cutoff_hz"], _order(state))


class HighPassFilter(Deformer):
    """Remove low frequencies with a Butterworth filter, run forwards and backwards.

    Parameters
    ----------
    cutoff_hz
        Where 3 dB is lost. At or past the Nyquist frequency it is refused, as nothing would pass.
    rolloff_db_per_octave
        As for `LowPassFilter`.
    """

    cutoff_hz: Numbers = Number(LogUniform(40, 400), *HZ_RANGE)
    rolloff_db_per_octave: Numbers = ROLLOFF

    linear = True

    def render(self, y: Samples, sr: int, state: State) -> Samples:
        return pass_band(y, sr, state["cutoff_hz"], math.inf, _order(state))


class BandPassFilter(Deformer):
    """Keep one band of frequencies.

    Parameters
    ----------
    frequency_hz
        The centre: the geometric mean of the two edges, at which 3 dB is lost.
    bandwidth_hz
        The distance between the edges. A band wholly past the Nyquist frequency is refused.
    rolloff_db_per_octave
        As for `LowPassFilter`, on each side.
    """

    frequency_hz: Numbers = Number(LogUniform(500, 1500), *HZ_RANGE)
    bandwidth_hz: Numbers = Number(LogUniform(2000, 5000), *HZ_RANGE)
    rolloff_db_per_octave: Numbers = ROLLOFF

    linear = True

    def render(self, y: Samples, sr: int, state: State) -> Samples:
        return pass_band(y, sr, *_edges_hz(state), _order(state))


class BandStopFilter(Deformer):
    """Remove one band of frequencies.

    Parameters
    ----------
    frequency_hz, bandwidth_hz, rolloff_db_per_octave
        As for `BandPassFilter`. A band wholly past the Nyquist frequency changes nothing.
    """

    frequency_hz: Numbers = Number(LogUniform(1000, 4000), *HZ_RANGE)
    bandwidth_hz: Numbers = Number(LogUniform(200, 1000), *HZ_RANGE)
    rolloff_db_per_octave: Numbers = ROLLOFF

    linear = True

    def render(self, y: Samples, sr: int, state: State) -> Samples:
        return stop_band(y, sr, *_edges_hz(state), _order(state))


class AirAbsorption(Deformer):
    """Dull the sound as distance does, by ISO 9613-1, with no delay and no spreading loss.

    Parameters
    ----------
    distance_m
        From the source to the listener.
    temperature_c, humidity_percent
        Of the air, at sea level. The humidity is relative.
    """

    distance_m: Numbers = Number(Uniform(10, 100), 0, 2000)
    temperature_c: Numbers = Number(20, -20, 50)
    humidity_percent: Numbers = Number(Uniform(30, 90), 1, 100)

    linear = True

    def render(self, y: Samples, sr: int, state: State) -> Samples:
        weather = state["temperature_c"], state["humidity_percent"]
        return convolve(y, air(sr, state["distance_m"], *weather))
