"""Change the level, by one gain for all channels. Nothing is clipped, and silence stays silent."""

import numpy as np

from muda2 import json_schema as js
from muda2.core.deformer import Deformer
from muda2.core.distributions import Uniform
from muda2.core.parameters import Number, Numbers
from muda2.core.step import State
from muda2.deformers.measured import Gains, MeasuredDeformer
from muda2.dsp import Samples
from muda2.dsp.gain import fade, from_db, gain_between, peak, ramp, rms
from muda2.dsp.loudness import gain_to_loudness

DB_RANGE = -120, 60
SECONDS_RANGE = js.SECONDS["minimum"], js.SECONDS["maximum"]
GAIN = Number(Uniform(-12, 6), *DB_RANGE)


class Gain(Deformer):
    """Make the audio louder or quieter.

    Parameters
    ----------
    gain_db
        The gain.
    """

    gain_db: Numbers = GAIN

    linear = True

    def render(self, y: Samples, sr: int, state: State) -> Samples:
        return y * np.float32(from_db(state["gain_db"]))


class GainTransition(Deformer):
    """Ramp from one gain to another, evenly in dB, and hold each on its side of the ramp.

    Parameters
    ----------
    start_gain_db, end_gain_db
        The gain before the ramp and after it.
    start, duration
        Of the ramp, in seconds. By default it runs to the end.
    """

    start_gain_db: Numbers = GAIN
    end_gain_db: Numbers = GAIN
    start: Numbers = Number(0, *SECONDS_RANGE)
    duration: Numbers | None = Number(None, *SECONDS_RANGE)

    linear = True

    def render(self, y: Samples, sr: int, state: State) -> Samples:
        first, duration = round(state["start"] * sr), state["duration"]
        last = max(first, y.shape[-1]) if duration is None else first + round(duration * sr)
        return ramp(y, first, last, state["start_gain_db"], state["end_gain_db"])


class Fade(Deformer):
    """Fade in from silence and out to silence, linearly. Labels under a fade are kept.

    Parameters
    ----------
    fade_in_s, fade_out_s
        The length of each fade; 0 for none. One that is longer than the audio is shortened.
    """

    fade_in_s: Numbers = Number(0.1, *SECONDS_RANGE)
    fade_out_s: Numbers = Number(0.1, *SECONDS_RANGE)

    linear = True

    def render(self, y: Samples, sr: int, state: State) -> Samples:
        return fade(y, round(state["fade_in_s"] * sr), round(state["fade_out_s"] * sr))


class Normalize(MeasuredDeformer):
    """Scale the audio to a peak level.

    Parameters
    ----------
    peak_db
        The level of the largest sample, relative to full scale.
    """

    peak_db: Numbers = Number(0, *DB_RANGE)

    def measure(self, y: Samples, sr: int, state: State) -> Gains:
        return gain_between(peak(y), from_db(state["peak_db"]))


class RMSNormalization(MeasuredDeformer):
    """Scale the audio to an RMS level.

    Parameters
    ----------
    rms_db
        The level over all channels, relative to full scale. A full-scale sine has -3 dB.
    """

    rms_db: Numbers = Number(-20, *DB_RANGE)

    def measure(self, y: Samples, sr: int, state: State) -> Gains:
        return gain_between(rms(y), from_db(state["rms_db"]))


class LoudnessNormalization(MeasuredDeformer):
    """Scale the audio to an integrated loudness, by ITU-R BS.1770-4.

    Five and six channels are read as 5.0 and 5.1 in WAV order. Audio under 400 ms is not gated.

    Parameters
    ----------
    lufs
        The loudness. Broadcasters use -23, and streaming services about -14.
    """

    lufs: Numbers = Number(-23, -70, 0)

    def measure(self, y: Samples, sr: int, state: State) -> Gains:
        return np.float32(gain_to_loudness(y, sr, state["lufs"]))


class PolarityInversion(Deformer):
    """Change the sign of every sample."""

    linear = True

    def render(self, y: Samples, sr: int, state: State) -> Samples:
        return -y
