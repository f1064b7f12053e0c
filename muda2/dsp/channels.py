"""Change the number of channels."""

import numpy as np

from muda2.dsp import Samples


def to_mono(y: Samples) -> Samples:
    """The mean of the channels, shaped ``(n,)``."""
    if y.ndim == 1:
        return y
    total = np.add.reduce(y, axis=0)
    total /= len(y)
    return total


def fitted_to(other: Samples, y: Samples) -> Samples:
    """`other` as it broadcasts over `y`: channel for channel where they agree, or else mono."""
    return other if other.shape[:-1] == y.shape[:-1] else to_mono(other)
