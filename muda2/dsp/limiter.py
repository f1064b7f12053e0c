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
    n_channels, n = y.shape
    envelope = out[0]  # each value is read before the output takes its place
    level = ceiling
    for i in range(n):
        loudest = ceiling
        for channel in range(n_channels):
            loudest = max(loudest, abs(y[channel, i]))
        level = max(level * release, loudest)
        envelope[i] = level
    for i in range(n - 1, -1, -1):
        level = max(level * attack, envelope[i])
        gain = ceiling / level
        for channel in range(n_channels):
            out[channel, i] = y[channel, i] * gain
