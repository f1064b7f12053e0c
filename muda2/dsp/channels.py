"""Change the number of channels."""

import numpy as np

from muda2.dsp import Samples
from muda2.errors import InputError

# A mono mix this far under its channels is what a codec leaves of channels that cancel.
_CANCELLED_DB = -40


def to_mono(y: Samples) -> Samples:
    """Average the channels into an array shaped ``(n,)``."""
    return y if y.ndim == 1 else np.add.reduce(y, axis=0) / len(y)


def downmix(y: Samples) -> Samples:
    """Mix labelled audio to mono, and refuse where that would leave its labels over silence."""
    mono = to_mono(y)
    if y.ndim > 1 and np.vdot(mono, mono) < np.vdot(y, y) / len(y) * 10 ** (_CANCELLED_DB / 10):
        raise InputError(
            "its channels are in opposite phase, and cancel in mono; keep them apart, or invert one"
        )
    return mono


def fitted_to(other: Samples, y: Samples) -> Samples:
    """Return `other` as it is if it has as many channels as `y`, and else mixed to mono."""
    return other if other.shape[:-1] == y.shape[:-1] else to_mono(other)
