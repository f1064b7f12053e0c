"""Change the number of channels."""

import numpy as np

from muda2.dsp import Samples
from muda2.errors import InputError

# A mono mix this far under its channels is what a codec leaves of channels that cancel.
_CANCELLED_DB = -40


def to_mono(y: Samples) -> Samples:
    """The mean of the channels, shaped ``(n,)``."""
    if y.ndim == 1:
        return y
    total = np.add.reduce(y, axis=0)
    total /= len(y)
    return total


def downmix(y: Samples) -> Samples:
    """Mix labelled audio to mono, and refuse where that would leave its labels over silence."""
    mono = to_mono(y)
    if y.ndim > 1 and np.vdot(mono, mono) < np.vdot(y, y) / len(y) * 10 ** (_CANCELLED_DB / 10):
        raise InputError(
            "its channels are in opposite phase, and cancel in mono; keep them apart, or invert one"
        )
    return mono


def fitted_to(other: Samples, y: Samples) -> Samples:
    """`other` as it broadcasts over `y`: channel for channel where they agree, or else mono."""
    return other if other.shape[:-1] == y.shape[:-1] else to_mono(other)
