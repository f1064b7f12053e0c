"""Change pitch and keep time."""

import numpy as np

from muda2.core.distributions import Normal
from muda2.core.parameters import Number, Numbers, Seed, derived, sample_count, setting
from muda2.core.step import State
from muda2.deformers.engine import EngineDeformer
from muda2.labels import Effect
from muda2.model.warp import MAX_SEMITONES

INTERVAL = Number(1, -MAX_SEMITONES, MAX_SEMITONES)


class ByInterval(EngineDeformer, abstract=True):
    """What the three below share. Each gives `n_semitones` in its own way."""

    def effect(self, state: State) -> Effect:
        return Effect(semitones=state["n_semitones"])


class PitchShift(ByInterval):
    """Shift the pitch. Notes, contours, chords and keys follow.

    Parameters
    ----------
    n_semitones
        The interval; it need not be whole. 0 leaves the samples untouched.
    engine
        "vocoder" is our own. "rubberband" (R3) and "rubberband-r2" need the Rubber Band program.
    """

    n_semitones: Numbers = INTERVAL


class RandomPitchShift(ByInterval):
    """`PitchShift` by intervals drawn from a normal distribution.

    Parameters
    ----------
    mean, sigma
        Of the interval, in semitones.
    """

    n_samples: int = sample_count(3)
    mean: float = setting(0, -MAX_SEMITONES, MAX_SEMITONES)
    sigma: float = setting(1, 0, MAX_SEMITONES)
    rng = Seed()

    @derived(INTERVAL)
    def n_semitones(self) -> Normal:
        return Normal(self.mean, self.sigma)


class LinearPitchShift(ByInterval):
    """`PitchShift` by `n_samples` evenly spaced intervals.

    Parameters
    ----------
    lower, upper
        The first and last interval, in semitones.
    """

    n_samples: int = sample_count(3)
    lower: float = setting(-1, -MAX_SEMITONES, MAX_SEMITONES)
    upper: float = setting(1, -MAX_SEMITONES, MAX_SEMITONES)
    repeats = 1

    @derived(INTERVAL)
    def n_semitones(self) -> np.ndarray:
        return np.linspace(self.lower, self.upper, self.n_samples)

    def check(self) -> None:
        self.require_order("lower", "upper")
