"""Measure levels, and apply gains that are constant or follow a curve.

A level is linear, with full scale at 1, and is taken over all channels together.
"""

import math

import numpy as np

from muda2.dsp import Samples
from muda2.dsp.jit import kernel, read_only


def from_db(decibels: float) -> float:
    """Convert decibels to a ratio of amplitudes."""
    return 10 ** (decibels / 20)


def peak(y: Samples) -> float:
    """Find the largest magnitude in `y`."""
    return max(float(y.max()), -float(y.min()))


def rms(y: Samples) -> float:
    """Compute the root of the mean square of `y`, in double precision."""
    return math.sqrt(sum(_sum_of_squares(read_only(row)) for row in np.atleast_2d(y)) / y.size)


@kernel(fastmath=True)
def _sum_of_squares(channel: Samples) -> float:
    total = 0.0
    for i in range(channel.size):
        total += np.float64(channel[i]) ** 2
    return total


@kernel(fastmath=True)
def raise_to_magnitudes(levels: Samples, samples: Samples) -> None:
    """Raise each of `levels` to the magnitude of its sample, where that is higher."""
    for i in range(levels.size):
        levels[i] = max(levels[i], abs(samples[i]))


def gain_between(level: float, target: float) -> np.float32:
    """Compute the gain from `level` to `target`, or 1 where float32 cannot lift it so far."""
    return np.float32(target / level if level > target * 1e-30 else 1)


def ramp(y: Samples, first: int, last: int, start_db: float, end_db: float) -> Samples:
    """Move the gain evenly, in dB, between two sample positions, and hold it on either side."""
    out = np.empty(y.shape, np.float32)
    np.multiply(y[..., :first], np.float32(from_db(start_db)), out=out[..., :first])
    np.multiply(y[..., last:], np.float32(from_db(end_db)), out=out[..., last:])
    # A geometric series is quickest to make as the products of two short ones.
    n, step_db = y[..., first:last].shape[-1], (end_db - start_db) / max(last - first, 1)
    width = math.isqrt(n) + 1
    coarse, fine = start_db + step_db * np.arange(0, n, width), step_db * np.arange(width)
    gains = np.outer(np.float32(10 ** (coarse / 20)), np.float32(10 ** (fine / 20)))
    np.multiply(y[..., first:last], gains.ravel()[:n], out=out[..., first:last])
    return out


def fade(y: Samples, n_in: int, n_out: int) -> Samples:
    """Fade in over the first `n_in` samples and out over the last `n_out`, linearly.

    A fade that is longer than the audio is shortened to fit.
    """
    out = np.array(y, order="C")
    for end, length in (out, n_in), (out[..., ::-1], n_out):
        length = min(length, y.shape[-1])
        end[..., :length] *= np.arange(length, dtype=np.float32) / max(length, 1)
    return out
