"""Estimate how far a recording lies from A440 equal temperament, in semitones."""

import numpy as np
import scipy.fft

from muda2.dsp import Samples

_FRAMES = 24
_FRAME_SECONDS = 0.186
_LOWEST_HZ, _HIGHEST_HZ = 100.0, 2000.0
_PEAK_FLOOR = 0.03  # of the strongest peak's magnitude
_MIN_AGREEMENT = 0.2  # length of the mean vector: 1 if all peaks agree, near 0 for noise
_MAX_SEMITONES = 0.4  # further out, sharp of one note cannot be told from flat of the next


def estimate_tuning(y: Samples, sr: float) -> float:
    """Estimate the offset of `y` from A440 in semitones, or 0.0 where it cannot be trusted.

    This is the circular mean of the offsets of spectral peaks, weighted by their magnitudes, over
    a fixed number of evenly spread frames. It is 0.0 where the peaks disagree, where it lies
    beyond 0.4, and for audio that is silent or shorter than a frame.
    """
    size = round(_FRAME_SECONDS * sr)
    if y.shape[-1] < size or sr < 4 * _LOWEST_HZ:
        return 0.0
    hz, weights = _peaks(np.atleast_2d(y), sr, size)
    if not len(hz):
        return 0.0
    mean = np.average(np.exp(2j * np.pi * 12 * np.log2(hz / 440)), weights=weights)
    semitones = float(np.angle(mean) / (2 * np.pi))
    return semitones if abs(mean) >= _MIN_AGREEMENT and abs(semitones) <= _MAX_SEMITONES else 0.0


def _peaks(y: Samples, sr: float, size: int) -> tuple[np.ndarray, np.ndarray]:
    """Find the frequencies and magnitudes of the clear peaks in frames of `size` samples."""
    count = min(_FRAMES, 2 * y.shape[1] // size - 1)
    starts = np.linspace(0, y.shape[1] - size, count).astype(int)
    frames = np.stack([y[:, start : start + size] for start in starts], axis=1)
    frames *= np.hanning(size).astype(np.float32)
    n_fft = scipy.fft.next_fast_len(size, real=True)
    low, high = (round(hz * n_fft / sr) for hz in (_LOWEST_HZ, _HIGHEST_HZ))
    magnitude = np.abs(scipy.fft.rfft(frames, n_fft)[..., low:high]).sum(axis=0, dtype=np.float64)
    floor = _PEAK_FLOOR * magnitude.max()
    inner = magnitude[:, 1:-1]
    is_peak = (inner > magnitude[:, :-2]) & (inner >= magnitude[:, 2:])
    frame, k = np.nonzero(is_peak & (inner > floor))
    below, peak, above = (magnitude[frame, k + offset] for offset in range(3))
    # Exact for one steady sinusoid under a Hann window.
    between_bins = 2 * (above - below) / (below + 2 * peak + above)
    return (low + 1 + k + between_bins) * sr / n_fft, peak
