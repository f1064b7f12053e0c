"""Saturation, coarse sampling and surface noise."""

import numpy as np

from muda2 import json_schema as js
from muda2.core.deformer import Deformer
from muda2.core.distributions import LogUniform, Uniform
from muda2.core.parameters import Number, Numbers
from muda2.core.seeding import new_seed
from muda2.core.step import State
from muda2.deformers.formats import RATE_RANGE
from muda2.dsp import Samples
from muda2.dsp.distortion import alias, crackle, crush, saturate
from muda2.model import Recording


class TanhDistortion(Deformer):
    """Saturate softly, as an overdriven amplifier does, and return to the input's RMS level.

    Parameters
    ----------
    drive_db
        How far the signal's peak is driven past 1 before tanh. 0 is mild, and 30 is fuzz.
    """

    drive_db: Numbers = Number(Uniform(0, 24), -20, 60)

    def render(self, y: Samples, sr: int, state: State) -> Samples:
        return saturate(y, state["drive_db"])


class BitCrush(Deformer):
    """Round the samples to fewer bits, without dither.

    Parameters
    ----------
    bit_depth
        Counted from the highest bit that the signal uses, so that quiet audio is not erased.
    """

    bit_depth: Numbers = Number(Uniform(6, 10), 2, 24, integer=True)

    def render(self, y: Samples, sr: int, state: State) -> Samples:
        return crush(y, int(state["bit_depth"]))


class Aliasing(Deformer):
    """Pass through a lower sample rate with no filter, so that high frequencies fold down.

    Parameters
    ----------
    sr
        The rate passed through. The output keeps the input's, and is unchanged if that is lower.
    """

    sr: Numbers = Number(LogUniform(6000, 15000), *RATE_RANGE)

    def render(self, y: Samples, sr: int, state: State) -> Samples:
        return alias(y, sr, state["sr"])


class Crackle(Deformer):
    """Add the ticks and pops of a worn record.

    Parameters
    ----------
    snr_db
        The ratio of the signal's RMS to the crackle's.
    pops_per_second
        Their mean rate. Most are faint.
    """

    snr_db: Numbers = Number(Uniform(25, 35), -20, 120)
    pops_per_second: Numbers = Number(30, 0.01, 2000)

    drawn = {"seed": js.SEED}

    def draw(self, recording: Recording, state: State, rng: np.random.Generator) -> State:
        return state | {"seed": new_seed(rng)}

    def render(self, y: Samples, sr: int, state: State) -> Samples:
        return crackle(y, sr, state["pops_per_second"], state["snr_db"], int(state["seed"]))
