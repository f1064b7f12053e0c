"""Change tempo and keep pitch."""

import math

import numpy as np

from muda2.core.distributions import LogNormal
from muda2.core.parameters import Number, Numbers, Seed, derived, sample_count, setting
from muda2.core.step import State
from muda2.deformers.engine import EngineDeformer
from muda2.labels import Effect, TimeMap
from muda2.model.warp import MAX_RATE

RATE = Number(1.2, 1 / MAX_RATE, MAX_RATE)


class ByRate(EngineDeformer, abstract=True):
    """What the three below share. Each gives `rate` in its own way."""

    def effect(self, state: State) -> Effect:
        return Effect(None if state["rate"] == 1 else TimeMap.stretch(state["rate"]))


class TimeStretch(ByRate):
    """Change the tempo. Every time, duration and tempo label follows.

    Parameters
    ----------
    rate
        Over 1 is faster. The output has ``round(n / rate)`` samples; 1 leaves them untouched.
    engine
        As for `PitchShift`.
    """

    rate: Numbers = RATE


class RandomTimeStretch(ByRate):
    """`TimeStretch` by rates drawn from a lognormal distribution.

    Parameters
    ----------
    location, scale
        The mean and standard deviation of the rate's natural logarithm.
    """

    n_samples: int = sample_count(3)
    location: float = setting(0, -math.log(MAX_RATE), math.log(MAX_RATE))
    scale: float = setting(0.1, 0, math.log(MAX_RATE))
    rng = Seed()

    @derived(RATE)
    def rate(self) -> LogNormal:
        return LogNormal(self.location, self.scale)


class LogspaceTimeStretch(ByRate):
    """`TimeStretch` by `n_samples` rates, evenly spaced in the logarithm.

    Parameters
    ----------
    lower, upper
        The rates run from ``2 ** lower`` to ``2 ** upper``.
    """

    n_samples: int = sample_count(3)
    lower: float = setting(-0.3, -math.log2(MAX_RATE), math.log2(MAX_RATE))
    upper: float = setting(0.3, -math.log2(MAX_RATE), math.log2(MAX_RATE))
    repeats = 1

    @derived(RATE)
    def rate(self) -> np.ndarray:
        return np.logspace(self.lower, self.upper, self.n_samples, base=2)

    def check(self) -> None:
        self.require_order("lower", "upper")
