"""Levels, and gains that are constant or follow a curve.

A level is linear, with full scale at 1, and is taken over all channels together.
"""

import math

import numpy as np

from muda2.dsp import Samples
from muda2.dsp.jit import kernel, read_only

RAMP_BLOCK = 256


def from_db(decibels: float) -> float:
    """The amplitude ratio of so many decibels."""
    return 10 ** (decibels / 20)


def peak(y: Samples) -> float:
    """The largest magnitude in `y`."""
    return max(float(y.max()), -float(y.min()))


def rms(y: Samples) -> float:
    """The root of the mean square of `y`."""
    return math.sqrt(energy(y) / y.size)


def energy(y: Samples) -> float:
    """The sum of the squares of `y`, in double precision."""
    return sum(_sum_of_squares(read_only(channel)) for channel in np.atleast_2d(y))


@kernel(fastmath=True)
def _sum_of_squares(channel: Samples) -> float:
    total = 0.0
    for i in range(channel.size):
        total += np.float64(channel[i]) ** 2
    return total


def gain_between(level: float, target: float) -> np.float32:
    """The gain that takes `level` to `target`; 1 for a level that float32 cannot lift so far."""
    return np.float32(target / level if level > target * 1e-30 else 1)


def ramp(y: Samples, first: int, last: int, start_db: float, end_db: float) -> Samples:
    """Move the gain evenly, in dB, between two sample positions, and hold it on either side."""
    out = np.empty(y.shape, np.float32)
    np.multiply(y[..., :first], np.float32(from_db(start_db)), out=out[..., :first])
    np.multiply(y[..., last:], np.float32(from_db(end_db)), out=out[..., last:])
    growth = from_db((end_db - start_db) / max(last - first, 1))
    for source, target in zip(np.atleast_2d(y), np.atleast_2d(out), strict=True):
        _grow(read_only(source[first:last]), from_db(start_db), growth, target[first:last])
    return out


@kernel
def _grow(y: Samples, gain: float, growth: float, out: Samples) -> None:
    """Multiply by a geometric series, a block at a time so that the loop vectorizes."""
    powers = np.empty(RAMP_BLOCK)
    for i in range(RAMP_BLOCK):
        powers[i] = growth**i
    for start in range(0, y.size, RAMP_BLOCK):
        source, target = y[start : start + RAMP_BLOCK], out[start:]
        for i in range(source.size):
            target[i] = source[i] * gain * powers[i]
        gain *= powers[-1] * growth


def fade(y: Samples, n_in: int, n_out: int) -> Samples:
    """Fade in over the first `n_in` samples and out over the last `n_out`, linearly.

    A fade that is longer than the audio is shortened to fit.
    """
    out = np.array(y, order="C")
    for end, length in (out, n_in), (out[..., ::-1], n_out):
        length = min(length, y.shape[-1])
        end[..., :length] *= np.arange(length, dtype=np.float32) / max(length, 1)
    return out
