"""Take the short-time Fourier transform of eight frames at a time, one in each lane.

A real frame of `size` samples is transformed as ``size / 2`` complex ones, in place, by decimation
in frequency. Unlike a library FFT, this leaves spectra in the layout that the phase kernels want.
"""

from collections.abc import Callable
from functools import lru_cache
from itertools import count
from math import prod
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from muda2.dsp import Samples
from muda2.dsp.jit import inlined, kernel
from muda2.dsp.lanes import LANES, Rows, join, load, parts, rows, store, transpose

Indices = NDArray[np.int64]
Twiddles = NDArray[np.complex64]

UNROTATED = rows(0, 2)
_RADICES = (5, 3, 4, 2)
_SIZE_STEP = 32  # samples; frames of another size would change the sound
_CACHED_ROWS = 256  # 16 kB
_SIN_THIRD = np.sin(2 * np.pi / 3)
_COS_FIFTH, _COS_TWO_FIFTHS = np.cos([2 * np.pi / 5, 4 * np.pi / 5])
_SIN_FIFTH, _SIN_TWO_FIFTHS = np.sin([2 * np.pi / 5, 4 * np.pi / 5])


class Stft(NamedTuple):
    """Hold the spectra of the current frames, and what it takes to transform them."""

    spectra: Rows  # (channels, bins, 2, LANES), with zeros after the Nyquist bin to fill a square
    window: Samples
    work: Rows
    radices: Indices
    order: Indices  # the row of `work` in which each bin ends up, and then the first again
    twiddles: Twiddles

    @classmethod
    def allocate(cls, channels: int, window: Samples) -> Self:
        """Prepare to cut frames under `window`, whose length must be a `fast_size`."""
        bins = len(window) // 2
        return cls(rows(channels, bins + LANES, 2), window, rows(bins, 2), *_tables(len(window)))


def _factors(points: int) -> list[int]:
    """List the radices that divide `points`, in the order of their passes."""
    radices = []
    for radix in _RADICES:
        while points % radix == 0:
            radices.append(radix)
            points //= radix
    return radices


@lru_cache
def fast_size(size: float, rounding: Callable[[float], int] = round) -> int:
    """Find the first multiple of 32 from about `size` that the radices divide completely."""
    sizes = count(_SIZE_STEP * max(1, rounding(size / _SIZE_STEP)), _SIZE_STEP)
    return next(n for n in sizes if prod(_factors(n)) == n)


@lru_cache
def _tables(size: int) -> tuple[Indices, Indices, Twiddles]:
    radices = _factors(size // 2)
    order = np.append(np.arange(size // 2).reshape(radices).T, 0)
    roots = np.exp(-2j * np.pi * np.arange(size) / size)
    return np.array(radices), order, roots.astype(np.complex64)


@kernel
def analyse(stft: Stft, y: Samples, starts: Indices) -> None:
    """Fill the spectra from the frames of `y` (2-D, read-only, zero outside) at `starts`."""
    for channel in range(len(y)):
        _cut_frames(y[channel], starts, stft.window, stft.work.reshape(-1, LANES))
        _transform(stft.work, stft.radices, stft.twiddles)
        _unpack(stft.work, stft.order, stft.twiddles, stft.spectra[channel])


@kernel
def synthesise(
    stft: Stft, rotations: Rows, window: Samples, out: Samples, start: int, hop: int
) -> None:
    """Multiply the spectra by `rotations`, and add their frames to `out`, `hop` samples apart.

    What lies outside `out`, or past the end of a short `window`, is dropped.
    """
    frames, square = stft.work.reshape(-1, LANES), np.empty((LANES, LANES), np.float32)
    for channel in range(len(out)):
        _pack(stft.spectra[channel], rotations, stft.twiddles, stft.work)
        _transform(stft.work, stft.radices, stft.twiddles)
        _add_frames(frames, stft.order, window, square, out[channel], start, hop)


@inlined
def _cut_frames(y: Samples, starts: Indices, window: Samples, frames: Rows) -> None:
    """Put the windowed frame of `y` at each start in a lane of `frames`."""
    lowest, highest = min(starts), max(starts)
    for row in range(0, len(window), LANES):
        weights = load(window, row)
        if -lowest <= row <= len(y) - LANES - highest:  # then the square stays in registers
            for lane in range(LANES):
                store(frames, row + lane, load(y, starts[lane] + row) * weights)
            transpose(frames, row)
        else:
            for lane in range(LANES):
                first = starts[lane] + row
                if 0 <= first <= len(y) - LANES:
                    store(frames, row + lane, load(y, first) * weights)
                    continue
                store(frames, row + lane, 0)
                for i in range(max(0, -first), min(LANES, len(y) - first)):
                    frames[row + lane, i] = y[first + i] * window[row + i]
            transpose(frames, row)


@inlined
def _add_frames(
    frames: Rows, order: Indices, window: Samples, square: Rows, out: Samples, start: int, hop: int
) -> None:
    """Window each lane of the transformed `frames`, and add it to `out` at its own position."""
    scale = np.float32(1 / len(frames))
    for row in range(0, len(window), LANES):
        for pair in range(LANES // 2):
            # A forward transform read backwards is the inverse transform.
            source = 2 * order[np.uint64((len(frames) - row) // 2 - pair)]
            store(square, 2 * pair, load(frames, source))
            store(square, 2 * pair + 1, load(frames, source + 1))
        transpose(square, 0)
        weights = load(window, row) * scale
        if 0 <= start + row <= len(out) - (LANES - 1) * hop - LANES:
            for lane in range(LANES):
                first = start + lane * hop + row
                store(out, first, load(out, first) + load(square, lane) * weights)
        else:
            for lane in range(LANES):
                first = start + lane * hop + row
                if 0 <= first <= len(out) - LANES:
                    store(out, first, load(out, first) + load(square, lane) * weights)
                    continue
                for i in range(max(0, -first), min(LANES, len(out) - first)):
                    out[first + i] += square[lane, i] * (window[row + i] * scale)


@inlined
def _times(z: Any, real: Any, imaginary: Any) -> Any:
    x, y = parts(z)
    return join(x * real - y * imaginary, x * imaginary + y * real)


@inlined
def _twiddled(z: Any, twiddle: complex) -> Any:
    return _times(z, twiddle.real, twiddle.imag)


@inlined
def _minus_and_plus_i(a: Any, b: Any) -> Any:
    """Compute ``a - ib`` and ``a + ib``."""
    (ax, ay), (bx, by) = parts(a), parts(b)
    return join(ax + by, ay - bx), join(ax - by, ay + bx)


@inlined
def _conjugate(z: Any) -> Any:
    x, y = parts(z)
    return join(x, 0 - y)


@inlined
def _unpack(work: Rows, order: Indices, twiddles: Twiddles, spectrum: Rows) -> None:
    """Turn the transform of even + i odd samples into the spectrum of the real frame."""
    points = len(work)
    for k in range(points // 2 + 1):
        a, b = load(work, order[k]) * 0.5, _conjugate(load(work, order[points - k])) * 0.5
        low, high = _minus_and_plus_i(a + b, _twiddled(a - b, twiddles[k]))
        store(spectrum, k, low)
        store(spectrum, points - k, _conjugate(high))


@inlined
def _pack(spectrum: Rows, rotations: Rows, twiddles: Twiddles, work: Rows) -> None:
    """Undo `_unpack` on ``spectrum * rotations``, leaving twice its input in natural order."""
    points = len(work)
    for k in range(points // 2 + 1):
        a, b = load(spectrum, k), load(spectrum, points - k)
        if len(rotations):
            a = _times(a, *parts(load(rotations, k)))
            b = _times(b, *parts(load(rotations, points - k)))
        b = _conjugate(b)
        if k == 0:  # 0 Hz and the Nyquist frequency are real
            a, b = (a + _conjugate(a)) * 0.5, (b + _conjugate(b)) * 0.5
        high, low = _minus_and_plus_i(a + b, _twiddled(a - b, twiddles[-k]))
        store(work, k, low)
        if k > 0:
            store(work, points - k, _conjugate(high))


@inlined
def _transform(z: Rows, radices: Indices, twiddles: Twiddles) -> None:
    """Take the complex FFT of every lane, in place, leaving it in digit-reversed order.

    Each pass splits a span of rows into `radix` shorter ones. The spans that start in one stretch
    of rows go through all their passes before the next stretch, while they are still in the cache.
    """
    for start in range(0, len(z), _CACHED_ROWS):
        span, stop = len(z), min(start + _CACHED_ROWS, len(z))
        for radix in radices:
            gap, stride = span // radix, len(twiddles) // span
            for first in range(start + -start % span, stop, span):
                _butterfly(z, first, gap, radix, twiddles, 0)  # the first needs no twiddles
                for j in range(1, gap):
                    _butterfly(z, first + j, gap, radix, twiddles, j * stride)
            span = gap


@inlined
def _butterfly(z: Rows, at: int, gap: int, radix: int, twiddles: Twiddles, turn: int) -> None:
    """Replace `radix` rows, `gap` apart, by their DFT; bin `k` takes the twiddle ``k * turn``."""
    a, b = load(z, at), load(z, at + gap)
    if radix == 4:
        c, d = load(z, at + 2 * gap), load(z, at + 3 * gap)
        second, fourth = _minus_and_plus_i(a - c, b - d)
        bins = (a + c) + (b + d), second, (a + c) - (b + d), fourth
        _store_bins(z, at, gap, bins, twiddles, turn)
    elif radix == 2:
        _store_bins(z, at, gap, (a + b, a - b), twiddles, turn)
    elif radix == 3:
        c = load(z, at + 2 * gap)
        second, third = _minus_and_plus_i(a - (b + c) * 0.5, (b - c) * _SIN_THIRD)
        _store_bins(z, at, gap, (a + (b + c), second, third), twiddles, turn)
    else:
        c, d, e = load(z, at + 2 * gap), load(z, at + 3 * gap), load(z, at + 4 * gap)
        second, fifth = _minus_and_plus_i(
            a + (b + e) * _COS_FIFTH + (c + d) * _COS_TWO_FIFTHS,
            (b - e) * _SIN_FIFTH + (c - d) * _SIN_TWO_FIFTHS,
        )
        third, fourth = _minus_and_plus_i(
            a + (b + e) * _COS_TWO_FIFTHS + (c + d) * _COS_FIFTH,
            (b - e) * _SIN_TWO_FIFTHS - (c - d) * _SIN_FIFTH,
        )
        first = a + (b + e) + (c + d)
        _store_bins(z, at, gap, (first, second, third, fourth, fifth), twiddles, turn)


@inlined
def _store_bins(z: Rows, at: int, gap: int, bins: Any, twiddles: Twiddles, turn: int) -> None:
    store(z, at, bins[0])
    for k in range(1, len(bins)):
        twiddle = twiddles[np.uint64(k * turn)]
        store(z, at + k * gap, _twiddled(bins[k], twiddle) if turn else bins[k])
