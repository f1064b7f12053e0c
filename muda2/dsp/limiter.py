"""A look-ahead peak limiter with linked channels and no delay."""

import math

import numpy as np

from muda2.dsp import Samples
from muda2.dsp.jit import kernel, read_only


def limit(y: Samples, sr: float, ceiling: float, attack_s: float, release_s: float) -> Samples:
    """Turn `y` down wherever it would pass `ceiling`.

    The gain falls towards each peak and recovers after it, by a factor of e (8.7 dB) in
    `attack_s` and in `release_s`. Away from the peaks the samples are untouched.
    """
    if ceiling == 0:
        return np.zeros(y.shape, np.float32)
    attack, release = (math.exp(-1 / max(seconds * sr, 1e-9)) for seconds in (attack_s, release_s))
    channels = read_only(np.atleast_2d(y))
    out = np.empty(channels.shape, np.float32)
    _limit(channels, float(np.float32(ceiling)), attack, release, out)
    return out.reshape(y.shape)


@kernel(fastmath={"nnan", "nsz"})
def _limit(y: Samples, ceiling: float, attack: float, release: float, out: Samples) -> None:
    """Spread each peak forwards, then backwards, and divide by the envelope that this gives."""
    envelope = out[0]  # The first channel is written last, over it.
    for channel in range(len(y)):
        samples = y[channel]
        for i in range(len(samples)):
            envelope[i] = max(envelope[i] if channel else np.float32(ceiling), abs(samples[i]))
    _spread(envelope, release, 1)
    _spread(envelope, attack, -1)
    for channel in range(1, len(y)):
        samples, limited = y[channel], out[channel]
        for i in range(len(samples)):
            limited[i] = samples[i] * (ceiling / envelope[i])
    samples = y[0]  # Apart from the others: a loop whose arrays may overlap is not vectorized.
    for i in range(len(samples)):
        envelope[i] = samples[i] * (ceiling / envelope[i])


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
