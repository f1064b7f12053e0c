"""The audio features that the audit uses: where sounds start, and which partials are present.

Everything is computed on the mono mix at 16 kHz, scaled to a fixed level, and only when asked for.
Frame ``i`` is centred on ``i`` hops. Arrays are (frames, bins), and pitches are MIDI numbers.
"""

from collections.abc import Callable
from functools import cached_property

import numpy as np
import scipy.fft
import soxr
from scipy.ndimage import convolve1d, maximum_filter1d, uniform_filter1d

from muda2.labels.values import hz_to_midi, midi_to_hz

RATE_HZ = 16_000
ATTACK_HOP_S = 0.005
PARTIAL_HOP_S = 0.02
BINS_PER_SEMITONE = 4
LOWEST_PITCH = 21
SEMITONES = 98  # from the piano's lowest note to just under 8 kHz

_BLOCK_FRAMES = 256
_ONSET_WINDOW = 512
_ATTACK_WINDOW = 1024
_PARTIAL_WINDOW = 2048
_FLOOR_BINS = 25  # a partial must stand above the mean of this many bins, about 200 Hz
_EMPTY_SHARE = 0.03
_MEMORY_FRAMES = 9  # a rise must top the last 45 ms, which early reflections seldom do


class Spectra:
    """The features of one recording, ``y`` being ``(n,)`` or ``(channels, n)``."""

    def __init__(self, y: np.ndarray, sr: float, delay_s: float = 0.0) -> None:
        mono = np.nan_to_num(np.atleast_2d(y).mean(axis=0, dtype=np.float32), posinf=0, neginf=0)
        mono = np.pad(soxr.resample(mono, sr, RATE_HZ), (round(delay_s * RATE_HZ), 0))
        peak = np.abs(mono).max(initial=0)
        self._samples = mono / peak if peak else mono
        self.n_attack_frames = len(mono) // round(ATTACK_HOP_S * RATE_HZ) + 1

    @cached_property
    def onset_strength(self) -> np.ndarray:
        """The rise of the compressed spectrum in each attack frame, summed over third octaves."""
        bands = _bands(_ONSET_WINDOW, np.arange(31, LOWEST_PITCH + SEMITONES, 4), 4)
        levels = self._frames(_ONSET_WINDOW, ATTACK_HOP_S, lambda m: (m**2 @ bands) ** 0.125)
        return _rise(levels, 2).sum(axis=1)

    @cached_property
    def attacks(self) -> np.ndarray:
        """The rise of the compressed spectrum, by attack frame and semitone."""
        bands = _bands(_ATTACK_WINDOW, LOWEST_PITCH + np.arange(SEMITONES), 1)
        levels = self._frames(_ATTACK_WINDOW, ATTACK_HOP_S, lambda m: (m**2 @ bands) ** 0.25)
        return _rise(levels, 3)

    @cached_property
    def partials(self) -> np.ndarray:
        """The prominence of spectral peaks, by partial frame and quarter semitone."""
        peaks = self._frames(_PARTIAL_WINDOW, PARTIAL_HOP_S, _peaks_by_pitch)
        return convolve1d(peaks, np.array([0.2, 0.7, 1, 0.7, 0.2]), axis=1, mode="constant")

    @cached_property
    def lowest_pitch(self) -> float:
        """The pitch below which the recording is empty, or has been filtered."""
        rising = np.cumsum(np.einsum("fb,fb->b", self.partials, self.partials))
        n_empty = int(np.searchsorted(rising, _EMPTY_SHARE * rising[-1]))
        return LOWEST_PITCH + n_empty / BINS_PER_SEMITONE

    def _frames(
        self, window: int, hop_s: float, reduce: Callable[[np.ndarray], np.ndarray]
    ) -> np.ndarray:
        """Reduce the magnitude spectra a block at a time, so that they are never all held."""
        padded = np.pad(self._samples, window // 2)
        frames = np.lib.stride_tricks.sliding_window_view(padded, window)[:: round(hop_s * RATE_HZ)]
        taper = np.hanning(window).astype(np.float32)
        blocks = (frames[i : i + _BLOCK_FRAMES] for i in range(0, len(frames), _BLOCK_FRAMES))
        return np.concatenate([reduce(np.abs(scipy.fft.rfft(block * taper))) for block in blocks])


def _bands(window: int, centres: np.ndarray, half_width_semitones: float) -> np.ndarray:
    """Build triangular filters (bins, bands), each at least one bin wide."""
    bin_hz = RATE_HZ / window
    centres_hz = midi_to_hz(centres)
    reach_hz = np.maximum(centres_hz * (2 ** (half_width_semitones / 12) - 1), bin_hz)
    distance_hz = np.abs(np.arange(window // 2 + 1)[:, None] * bin_hz - centres_hz)
    return np.maximum(1 - distance_hz / reach_hz, 0).astype(np.float32)


def _rise(levels: np.ndarray, reach: int) -> np.ndarray:
    """Compute how far the level `reach` frames ahead exceeds the recent maximum as far back."""
    recent = maximum_filter1d(levels, _MEMORY_FRAMES, axis=0, origin=_MEMORY_FRAMES // 2)
    rise = np.zeros_like(levels)
    rise[reach:-reach] = levels[2 * reach :] - recent[: -2 * reach]
    return np.maximum(rise, 0, out=rise)


def _peaks_by_pitch(magnitudes: np.ndarray) -> np.ndarray:
    """Put each peak at its interpolated pitch, so that bass partials are as sharp as high ones."""
    level = np.sqrt(magnitudes)
    height = level - 1.2 * uniform_filter1d(level, _FLOOR_BINS, axis=1)
    middle = level[:, 1:-1]
    frame, below = np.nonzero(
        (middle > level[:, :-2]) & (middle >= level[:, 2:]) & (height[:, 1:-1] > 0)
    )
    left, top, right = (level[frame, below + step].astype(float) for step in range(3))
    exact_bin = below + 1 + (left - right) / (2 * (left - 2 * top + right))
    pitch = hz_to_midi(exact_bin * RATE_HZ / _PARTIAL_WINDOW)
    column = np.rint((pitch - LOWEST_PITCH) * BINS_PER_SEMITONE).astype(int)
    peaks = np.zeros((len(level), SEMITONES * BINS_PER_SEMITONE), np.float32)
    inside = (column >= 0) & (column < peaks.shape[1])
    np.maximum.at(peaks, (frame[inside], column[inside]), height[frame, below + 1][inside])
    return peaks
