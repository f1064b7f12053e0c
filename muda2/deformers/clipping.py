"""Cut off the peaks of the waveform."""

from dataclasses import KW_ONLY

import numpy as np

from muda2.core.deformer import Deformer
from muda2.core.distributions import Beta
from muda2.core.parameters import Number, Numbers, Seed, derived, sample_count, setting
from muda2.core.step import State
from muda2.dsp import Samples
from muda2.dsp.distortion import clip_loudest, clip_to_share_of_peaks

LIMIT_RANGE = 1e-4, 1  # a limit of 0 would leave silence under the labels
SHAPE_RANGE = 1e-3, 1e6
LIMIT = Number(0.8, *LIMIT_RANGE)


class PeakClipping(Deformer, abstract=True):
    """Clipped at `clip_limit` times the lowest and the highest sample."""

    def render(self, y: Samples, sr: int, state: State) -> Samples:
        return clip_to_share_of_peaks(y, state["clip_limit"])


class Clipping(PeakClipping):
    """Clip the waveform, at the same level in every channel.

    Parameters
    ----------
    clip_limit
        A fraction of the signal's own lowest and highest sample.
    fraction
        In place of `clip_limit`, the fraction of the samples to clip: 0.003 is the loudest 0.3%.
        Digital silence is not counted.
    """

    clip_limit: Numbers = LIMIT
    _: KW_ONLY
    fraction: Numbers | None = Number(None, 0, 1)

    def render(self, y: Samples, sr: int, state: State) -> Samples:
        if state["fraction"] is None:
            return super().render(y, sr, state)
        return clip_loudest(y, state["fraction"])


class LinearClipping(PeakClipping):
    """`Clipping` at `n_samples` evenly spaced limits.

    Parameters
    ----------
    lower, upper
        The first and last limit.
    """

    n_samples: int = sample_count(3)
    lower: float = setting(0.4, *LIMIT_RANGE)
    upper: float = setting(0.8, *LIMIT_RANGE)
    repeats = 1

    def check(self) -> None:
        self.require_order("lower", "upper")

    @derived(LIMIT)
    def clip_limit(self) -> np.ndarray:
        return np.linspace(self.lower, self.upper, self.n_samples)


class RandomClipping(PeakClipping):
    """`Clipping` at limits drawn from a beta distribution.

    Parameters
    ----------
    a, b
        The distribution's shape. At 1 and 1 it is uniform.
    """

    n_samples: int = sample_count(3)
    a: float = setting(1, *SHAPE_RANGE)
    b: float = setting(1, *SHAPE_RANGE)
    rng = Seed()

    @derived(LIMIT)
    def clip_limit(self) -> Beta:
        return Beta(self.a, self.b)
