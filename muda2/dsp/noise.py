"""Make coloured noise, and mix any sound in by weight or by level."""

from functools import lru_cache

import numpy as np
import scipy.fft

from muda2.dsp import Samples
from muda2.dsp.channels import fitted_to
from muda2.dsp.gain import from_db, gain_between, peak, rms
from muda2.dsp.jit import kernel, read_only

# The power of each colour falls as the frequency to this exponent.
COLORS = {"white": 0, "pink": 1, "brownian": 2}
# Spectra are flat below hearing, or rumble that nobody hears would take most of the level.
_FLAT_BELOW_HZ = 20.0
_SHORTEST_FFT = 16


def colored_noise(n: int, sr: float, color: str, seed: int) -> Samples:
    """Make Gaussian noise of a colour, at no particular level."""
    generator = np.random.Generator(np.random.SFC64(seed))
    if not COLORS[color]:
        return generator.standard_normal(n, np.float32)
    size = 2 * scipy.fft.next_fast_len(max(_SHORTEST_FFT, (n + 1) // 2), real=True)
    # Uniform draws are quicker, and a sum of so many is Gaussian all the same.
    parts = generator.random(size + 2, np.float32)
    parts -= 0.5
    spectrum = parts.view(np.complex64)
    spectrum *= _slope(size, sr, COLORS[color])
    return scipy.fft.irfft(spectrum, size, norm="forward", overwrite_x=True)[:n]


@lru_cache(maxsize=1)
def _slope(size: int, sr: float, exponent: int) -> Samples:
    hz = np.arange(size // 2 + 1, dtype=np.float32) * np.float32(sr / size)
    gains = np.maximum(hz, _FLAT_BELOW_HZ) ** np.float32(-exponent / 2)
    gains[0] = 0
    return gains


def mix_by_weight(y: Samples, other: Samples, weight: float) -> Samples:
    """Compute ``(1 - weight) * y + weight * other``, with `other` scaled to the peak of `y`."""
    other = fitted_to(other, y)
    return _blend(y, 1 - weight, other, float(weight * gain_between(peak(other), peak(y))))


def mix_by_snr(y: Samples, other: Samples, snr_db: float) -> Samples:
    """Add `other` with its RMS `snr_db` under that of `y`."""
    other = fitted_to(other, y)
    return _blend(y, 1, other, float(gain_between(rms(other), rms(y) * from_db(-snr_db))))


def _blend(y: Samples, gain: float, other: Samples, other_gain: float) -> Samples:
    """Compute ``gain * y + other_gain * other`` in one pass; `other` has `y`'s channels or one."""
    out = np.empty(y.shape, np.float32)
    ours, theirs = read_only(np.atleast_2d(y)), read_only(np.atleast_2d(other))
    _weigh(ours, np.float32(gain), theirs, np.float32(other_gain), np.atleast_2d(out))
    return out


@kernel
def _weigh(y: Samples, gain: float, other: Samples, other_gain: float, out: Samples) -> None:
    for channel in range(len(y)):
        ours, theirs, mix = y[channel], other[channel % len(other)], out[channel]
        for i in range(len(ours)):
            mix[i] = gain * ours[i] + other_gain * theirs[i]
