"""Distort audio by clipping, saturation, coarse sampling or surface noise.

Each is scaled to the signal's own level, so that it does the same to a quiet recording as to a
loud one, and leaves silence silent.
"""

import math

import numpy as np

from muda2.dsp import Samples
from muda2.dsp.gain import from_db, gain_between, peak, rms
from muda2.dsp.jit import kernel, read_only

POP_DECAY_S = 1e-4
POP_TIME_CONSTANTS = 8
POP_SPREAD_NEPERS = 1.0  # many faint ticks and a few loud pops


def clip_to_share_of_peaks(y: Samples, share: float) -> Samples:
    """Clip at `share` of the lowest and of the highest sample."""
    return np.clip(y, y.min(initial=0) * share, y.max(initial=0) * share)


def clip_loudest(y: Samples, fraction: float) -> Samples:
    """Clip that `fraction` of the samples, not counting digital silence, which are the loudest."""
    magnitudes = np.abs(y).ravel()
    n_sounding = int(np.count_nonzero(magnitudes != 0))
    rank = magnitudes.size - 1 - min(round(fraction * n_sounding), max(n_sounding - 1, 0))
    magnitudes.partition(rank)
    return np.clip(y, -magnitudes[rank], magnitudes[rank])


def saturate(y: Samples, drive_db: float) -> Samples:
    """Take tanh of `y` with its peak at `drive_db` above 1, and return to the input's RMS level."""
    out = y * gain_between(peak(y), from_db(drive_db))
    np.tanh(out, out=out)
    out *= gain_between(rms(out), rms(y))
    return out


def crush(y: Samples, bit_depth: int) -> Samples:
    """Round to `bit_depth` bits, counted from the highest bit that the signal uses."""
    unused_bits = min(max(-math.frexp(peak(y))[1], 0), 64)
    steps_per_unit = np.float32(2.0 ** (bit_depth - 1 + unused_bits))
    out = np.multiply(y, steps_per_unit, order="C")
    return np.multiply(np.rint(out, out=out), 1 / steps_per_unit, out=out)


def alias(y: Samples, sr: float, low_sr: float) -> Samples:
    """Sample at `low_sr` with no filter before it, and join those samples by straight lines."""
    out = np.array(y, order="C")
    if low_sr < sr:
        for channel, aliased in zip(np.atleast_2d(y), np.atleast_2d(out), strict=True):
            _alias(read_only(channel), sr / low_sr, aliased)
    return out


@kernel(fastmath=True)
def _alias(channel: Samples, spacing: float, out: Samples) -> None:
    last = channel.size - 1
    coarse = np.empty(int(last / spacing) + 3, np.float32)
    for k in range(coarse.size):
        coarse[k] = _between_samples(channel, min(k * spacing, last))
    for i in range(out.size):
        out[i] = _between_samples(coarse, i / spacing)


@kernel(fastmath=True, inline="always")
def _between_samples(y: Samples, position: float) -> float:
    before = int(position)
    left, right = y[np.uint64(before)], y[np.uint64(min(before + 1, y.size - 1))]
    return left + (right - left) * np.float32(position - before)


def crackle(y: Samples, sr: float, pops_per_second: float, snr_db: float, seed: int) -> Samples:
    """Add short pops at random times, `snr_db` below the signal in RMS level.

    A pop reaches every channel at once, with a strength of its own in each.
    """
    rng = np.random.default_rng(seed)
    n = y.shape[-1]
    starts = rng.integers(n, size=max(rng.poisson(pops_per_second * n / sr), 1))
    heights = rng.lognormal(0, POP_SPREAD_NEPERS, starts.size) * rng.choice([-1, 1], starts.size)
    decays = np.arange(0, POP_TIME_CONSTANTS, 1 / (POP_DECAY_S * sr))
    shape = (1 - decays) * np.exp(-decays)  # a spike and its rebound
    positions = starts[:, None] + np.arange(shape.size)
    inside = positions < n
    out = np.zeros(y.shape, np.float32)
    for channel in np.atleast_2d(out):
        pops = np.outer(heights * rng.uniform(0.5, 1, starts.size), shape).astype(np.float32)
        np.add.at(channel, positions[inside], pops[inside])
    out *= gain_between(rms(out), rms(y) * from_db(-snr_db))
    out += y
    return out
