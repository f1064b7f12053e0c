"""Limit peaks, looking ahead, with linked channels and no delay."""

import math

import numpy as np

from muda2.dsp import Samples
from muda2.dsp.gain import raise_to_magnitudes
from muda2.dsp.jit import kernel, read_only


def limit(y: Samples, sr: float, ceiling: float, attack_s: float, release_s: float) -> Samples:
    """Turn `y` down wherever it would pass `ceiling`.

    The gain falls towards each peak and recovers after it, by a factor of e (8.7 dB) in
    `attack_s` and in `release_s`. Away from the peaks the samples are untouched.
    """
    if np.float32(ceiling) == 0:
        return np.zeros(y.shape, np.float32)
    attack, release = (math.exp(-1 / max(seconds * sr, 1e-9)) for seconds in (attack_s, release_s))
    envelope = np.full(y.shape[-1], ceiling, np.float32)
    for channel in np.atleast_2d(y):
        raise_to_magnitudes(envelope, read_only(channel))
    _spread(envelope, release, 1)
    _spread(envelope, attack, -1)
    out = np.multiply(y, np.divide(np.float32(ceiling), envelope, out=envelope), order="C")
    return out.clip(-ceiling, ceiling, out=out)  # rounding may leave a peak one bit over


@kernel(fastmath={"nnan", "nsz"})
def _spread(levels: Samples, decay: float, direction: int) -> None:
    """Let no level fall faster than `decay`. In pairs, as each waits for the one before."""
    n, level = len(levels), 0.0
    first = 0 if direction > 0 else n - 1
    for pair in range(n // 2):
        i = np.uint64(first + 2 * pair * direction)
        j = np.uint64(first + (2 * pair + 1) * direction)
        near, far = levels[i], levels[j]
        levels[i] = max(level * decay, near)
        level = levels[j] = max(level * (decay * decay), max(near * decay, far))
    last = n - 1 - first
    levels[last] = max(level * decay, levels[last])
