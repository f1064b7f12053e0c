"""Tell whether two arrays hold the same audio: exactly, or as nearly as two builds agree.

Hashes and fingerprints are stored in people's files, so how they are computed must never change.
"""

from typing import Any

import numpy as np
import scipy.fft
import xxhash

from muda2.dsp import Samples

TOLERANCE_DB = 1.0
_CELLS = 32
_FRAME = 2048
_FRAMES = 16
_WINDOW = (np.hanning(_FRAME) * 2 / _FRAME).astype(np.float32)
_BAND_STARTS = np.append(0, np.geomspace(8, _FRAME / 2, _CELLS + 1)[1:-1].round().astype(int))
_STEP_DB = 0.5
_LOUDEST_DB = 20.0
# Cells this far under the loudest hold mostly rounding noise, so they are not compared.
_RANGE_DB = 50.0
_LOUD_RANGE_DB = 30.0
_PROBES = 12
_PROBE_SCALE = 2**15


def sample_hash(y: Samples) -> str:
    """Hash the samples with XXH3-128, as little-endian float32, one channel after another."""
    return xxhash.xxh3_128_hexdigest(np.ascontiguousarray(y, "<f4").data)


def probe(y: Samples) -> list[int]:
    """Pick a few samples at 16 bits, on which builds of a lossy decoder agree, unlike a hash."""
    places = np.linspace(0, y.size - 1, _PROBES + 2).astype(int)[1:-1]
    return np.rint(y.flat[places] * _PROBE_SCALE).astype(int).tolist()


def probes_match(first: list[int], second: list[int]) -> bool:
    return any(first) and len(first) == len(second) and np.allclose(first, second, rtol=0, atol=2)


def fingerprint(y: Samples) -> str:
    """Measure the level in 32 equal spans of time, then in 32 bands, in half decibels, as hex."""
    channels = np.atleast_2d(y)
    shortfall = max(0, _FRAME - channels.shape[1])
    if shortfall:
        channels = np.pad(channels, [(0, 0), (0, shortfall)])
    length = channels.shape[1] // _CELLS
    spans = channels[:, : length * _CELLS].reshape(len(channels), _CELLS, length)
    over_time = np.einsum("csn,csn->s", spans, spans) / (length * len(channels))
    starts = np.linspace(0, channels.shape[1] - _FRAME, _FRAMES).astype(int)
    frames = np.lib.stride_tricks.sliding_window_view(channels, _FRAME, axis=1)[:, starts]
    spectra = scipy.fft.rfft(frames * _WINDOW).reshape(-1, _FRAME // 2 + 1)
    in_bands = np.add.reduceat((spectra.real**2 + spectra.imag**2).mean(axis=0), _BAND_STARTS)
    levels = 10 * np.log10(np.append(over_time, in_bands) + 1e-20)
    return np.rint((_LOUDEST_DB - levels) / _STEP_DB).clip(0, 255).astype(np.uint8).tobytes().hex()


def fingerprints_resemble(first: str, second: str) -> bool:
    """Tell whether most loud cells agree, as they do after a change of gain, codec or rate."""
    levels = _levels(first, second)
    is_loud = (levels > levels.max(axis=2, keepdims=True) - _LOUD_RANGE_DB).any(axis=0)
    for change, loud in zip(levels[0] - levels[1], is_loud, strict=True):
        if np.median(np.abs(change[loud] - np.median(change[loud]))) > TOLERANCE_DB / 2:
            return False
    return True


def _levels(first: str, second: str) -> Any:
    """Decode two fingerprints into decibels, by fingerprint, by time or band, and by cell."""
    return -_STEP_DB * np.frombuffer(bytes.fromhex(first + second), np.uint8).reshape(2, 2, _CELLS)


def fingerprints_match(first: str, second: str) -> bool:
    """Tell whether every level that matters agrees within `TOLERANCE_DB`."""
    levels = _levels(first, second)
    levels = np.maximum(levels, levels.max(axis=(0, 2), keepdims=True) - _RANGE_DB)
    return bool(np.abs(levels[0] - levels[1]).max() <= TOLERANCE_DB)
