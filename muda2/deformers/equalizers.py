"""Raise or lower parts of the spectrum with two-pole peaks and shelves."""

import numpy as np

from muda2 import json_schema as js
from muda2.core.deformer import Deformer
from muda2.core.distributions import LogUniform, Uniform
from muda2.core.parameters import Number, Numbers, setting
from muda2.core.step import State
from muda2.deformers.filters import HZ_RANGE
from muda2.dsp import Samples
from muda2.dsp.filters import BUTTERWORTH_Q, equalize, high_shelf, low_shelf, peaking
from muda2.model import Recording

DB_RANGE = -60, 60
Q_RANGE = 0.1, 10
GAIN = Number(Uniform(-12, 12), *DB_RANGE)
SHELF_Q = Number(BUTTERWORTH_Q, *Q_RANGE)

# Seven neighbouring bands of equal width in octaves.
BAND_EDGES_HZ = np.geomspace(40, 12000, 8)
BAND_DESIGNS = [low_shelf, *[peaking] * 5, high_shelf]
BAND_Q = Uniform(0.5, 1.3)


class Equalizer(Deformer):
    """A two-pole peak or dip, the same as sox's ``equalizer``.

    Parameters
    ----------
    frequency_hz
        The centre. At or past the Nyquist frequency nothing changes.
    bandwidth_hz
        The width at half of `gain_db`; Q is ``frequency_hz / bandwidth_hz``.
    gain_db
        The gain at the centre.
    """

    frequency_hz: Numbers = Number(LogUniform(100, 6000), *HZ_RANGE)
    bandwidth_hz: Numbers = Number(LogUniform(100, 1000), *HZ_RANGE)
    gain_db: Numbers = GAIN

    linear = True

    def render(self, y: Samples, sr: int, state: State) -> Samples:
        q = state["frequency_hz"] / state["bandwidth_hz"]
        return equalize(y, [peaking(sr, state["frequency_hz"], q, state["gain_db"])])


class LowShelfFilter(Deformer):
    """Raise or lower the bass, as sox's ``bass`` does.

    Parameters
    ----------
    frequency_hz
        Where the gain is half of `gain_db`.
    gain_db
        The gain far below that frequency.
    q
        Higher is steeper, and above the default it overshoots.
    """

    frequency_hz: Numbers = Number(LogUniform(80, 800), *HZ_RANGE)
    gain_db: Numbers = GAIN
    q: Numbers = SHELF_Q

    linear = True

    def render(self, y: Samples, sr: int, state: State) -> Samples:
        return equalize(y, [low_shelf(sr, state["frequency_hz"], state["q"], state["gain_db"])])


class HighShelfFilter(Deformer):
    """Raise or lower the treble, as sox's ``treble`` does.

    Parameters
    ----------
    frequency_hz, q
        As for `LowShelfFilter`. At or past the Nyquist frequency nothing changes.
    gain_db
        The gain far above that frequency.
    """

    frequency_hz: Numbers = Number(LogUniform(1000, 7500), *HZ_RANGE)
    gain_db: Numbers = GAIN
    q: Numbers = SHELF_Q

    linear = True

    def render(self, y: Samples, sr: int, state: State) -> Samples:
        return equalize(y, [high_shelf(sr, state["frequency_hz"], state["q"], state["gain_db"])])


class SevenBandParametricEQ(Deformer):
    """A random tone colour: a low shelf, five peaks and a high shelf, from 40 Hz to 12 kHz.

    Each band draws its own frequency, Q and gain, and the state lists them.

    Parameters
    ----------
    min_gain_db, max_gain_db
        The range of each band's gain.
    """

    min_gain_db: float = setting(-12, *DB_RANGE)
    max_gain_db: float = setting(12, *DB_RANGE)

    linear = True
    drawn = {
        name: js.array(js.number(*limits), len(BAND_DESIGNS), len(BAND_DESIGNS))
        for name, limits in {
            "frequencies_hz": HZ_RANGE,
            "qs": Q_RANGE,
            "gains_db": DB_RANGE,
        }.items()
    }

    def check(self) -> None:
        self.require_order("min_gain_db", "max_gain_db")

    def draw(self, recording: Recording, state: State, rng: np.random.Generator) -> State:
        edges = np.log(BAND_EDGES_HZ)
        return state | {
            "frequencies_hz": np.exp(rng.uniform(edges[:-1], edges[1:])).tolist(),
            "qs": [BAND_Q.draw(rng) for _ in BAND_DESIGNS],
            "gains_db": rng.uniform(self.min_gain_db, self.max_gain_db, len(BAND_DESIGNS)).tolist(),
        }

    def render(self, y: Samples, sr: int, state: State) -> Samples:
        bands = zip(
            BAND_DESIGNS, state["frequencies_hz"], state["qs"], state["gains_db"], strict=True
        )
        return equalize(y, [design(sr, hz, q, gain_db) for design, hz, q, gain_db in bands])
