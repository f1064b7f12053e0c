"""The short-time Fourier transform of 16 frames at a time, one in each lane.

A real frame of `size` samples is transformed as ``size / 2`` complex ones, in place, by decimation
in frequency. Unlike a library FFT, this leaves spectra in the layout that the phase kernels want.
"""

from functools import lru_cache
from itertools import count
from math import prod
from typing import Any

import numpy as np
from numpy.typing import NDArray

from muda2.dsp import Samples
from muda2.dsp.jit import inlined, kernel
from muda2.dsp.lanes import LANES, Rows, join, load, parts, rows, store, transpose

Indices = NDArray[np.int64]
Twiddles = NDArray[np.complex64]

_RADICES = (5, 3, 4, 2)
_SIN_THIRD = np.sin(2 * np.pi / 3)
_COS_FIFTH, _COS_TWO_FIFTHS = np.cos([2 * np.pi / 5, 4 * np.pi / 5])
_SIN_FIFTH, _SIN_TWO_FIFTHS = np.sin([2 * np.pi / 5, 4 * np.pi / 5])


class Stft:
    """Analysis and synthesis under Hann windows of about `size` samples.

    `spectra` holds the current 16 frames, shaped ``(channels, bins, 2, LANES)``. Its bins are
    padded with zeros to a multiple of 16.
    """

    def __init__(self, channels: int, size: float) -> None:
        self.size = _fast_size(size)
        self.spectra = rows(channels, self.size // 2 + LANES, 2)
        self._work = rows(self.size // 2, 2)
        self._flat_work = self._work.reshape(-1, LANES)
        self._square = rows(LANES)
        self._window, self._radices, self._order, self._twiddles = _tables(self.size)

    def analyse(self, y: Samples, starts: Indices) -> None:
        """Fill `spectra` from the frames of `y` (2-D, read-only, zero outside) at `starts`."""
        for channel in range(len(y)):
            _cut_frames(y[channel], starts, self._window, self._flat_work)
            _transform(self._work, self._radices, self._twiddles)
            _unpack(self._work, self._order, self._twiddles, self.spectra[channel])

    def synthesise(self, rotations: Rows, out: Samples, start: int, hop: int) -> None:
        """Multiply `spectra` by `rotations`, and add the frames to `out`, `hop` samples apart."""
        gain = 8 / 3 * hop / self.size**2  # a squared Hann window has a mean of 3/8
        for channel in range(len(out)):
            _pack(self.spectra[channel], rotations, self._twiddles, self._work)
            _transform(self._work, self._radices, self._twiddles)
            target = out[channel, start:]
            _add_frames(self._flat_work, self._order, self._window, gain, self._square, target, hop)


def _factors(points: int) -> list[int]:
    """The radices that divide `points`, in the order of their passes."""
    radices = []
    for radix in _RADICES:
        while points % radix == 0:
            radices.append(radix)
            points //= radix
    return radices


@lru_cache
def _fast_size(size: float) -> int:
    """The first multiple of 32 from about `size` that the radices divide completely."""
    sizes = count(2 * LANES * max(1, round(size / (2 * LANES))), 2 * LANES)
    return next(n for n in sizes if prod(_factors(n)) == n)


@lru_cache
def _tables(size: int) -> tuple[Samples, Indices, Indices, Twiddles]:
    """The window, the radices, the row in which each bin ends up, and the roots of unity."""
    radices = _factors(size // 2)
    order = np.arange(size // 2).reshape(radices).T.flatten()
    roots = np.exp(-2j * np.pi * np.arange(size) / size)
    window = 0.5 - 0.5 * roots.real
    return window.astype(np.float32), np.array(radices), order, roots.astype(np.complex64)


@kernel
def _cut_frames(y: Samples, starts: Indices, window: Samples, frames: Rows) -> None:
    for row in range(0, len(window), LANES):
        weights = load(window, row)
        for lane in range(LANES):
            first = starts[lane] + row
            if 0 <= first <= len(y) - LANES:
                store(frames, row + lane, load(y, first) * weights)
            else:
                store(frames, row + lane, 0)
                for i in range(max(0, -first), min(LANES, len(y) - first)):
                    frames[row + lane, i] = y[first + i] * window[row + i]
        transpose(frames, row)


@kernel
def _add_frames(
    frames: Rows, order: Indices, window: Samples, gain: float, square: Rows, out: Samples, hop: int
) -> None:
    for row in range(0, len(window), LANES):
        for pair in range(LANES // 2):
            # A forward transform read backwards is the inverse transform.
            source = 2 * order[-(row // 2 + pair)]
            store(square, 2 * pair, load(frames, source))
            store(square, 2 * pair + 1, load(frames, source + 1))
        transpose(square, 0)
        weights = load(window, row) * gain
        for lane in range(LANES):
            at = lane * hop + row
            store(out, at, load(out, at) + load(square, lane) * weights)


@inlined
def _times(z: Any, real: Any, imaginary: Any) -> Any:
    x, y = parts(z)
    return join(x * real - y * imaginary, x * imaginary + y * real)


@inlined
def _minus_and_plus_i(a: Any, b: Any) -> Any:
    """``a - ib`` and ``a + ib``."""
    (ax, ay), (bx, by) = parts(a), parts(b)
    return join(ax + by, ay - bx), join(ax - by, ay + bx)


@inlined
def _conjugate(z: Any) -> Any:
    x, y = parts(z)
    return join(x, 0 - y)


@inlined
def _twiddled(z: Any, twiddle: complex) -> Any:
    return _times(z, twiddle.real, twiddle.imag)


@kernel
def _unpack(work: Rows, order: Indices, twiddles: Twiddles, spectrum: Rows) -> None:
    """From the transform of even + i odd samples to the spectrum of the real frame."""
    points = len(work)
    for k in range(points // 2 + 1):
        a, b = load(work, order[k]) * 0.5, _conjugate(load(work, order[-k])) * 0.5
        low, high = _minus_and_plus_i(a + b, _twiddled(a - b, twiddles[k]))
        store(spectrum, k, low)
        store(spectrum, points - k, _conjugate(high))


@kernel
def _pack(spectrum: Rows, rotations: Rows, twiddles: Twiddles, work: Rows) -> None:
    """The inverse of `_unpack`, doubled, on ``spectrum * rotations`` and in natural order."""
    points = len(work)
    for k in range(points // 2 + 1):
        a = _times(load(spectrum, k), *parts(load(rotations, k)))
        b = _conjugate(_times(load(spectrum, points - k), *parts(load(rotations, points - k))))
        if k == 0:  # 0 Hz and the Nyquist frequency are real
            a, b = (a + _conjugate(a)) * 0.5, (b + _conjugate(b)) * 0.5
        high, low = _minus_and_plus_i(a + b, _twiddled(a - b, twiddles[-k]))
        store(work, k, low)
        if k > 0:
            store(work, points - k, _conjugate(high))


@kernel
def _transform(z: Rows, radices: Indices, twiddles: Twiddles) -> None:
    """The complex FFT of every lane, in place, in digit-reversed order."""
    span = len(z)
    for radix in radices:
        gap, stride = span // radix, len(twiddles) // span
        for first in range(0, len(z), span):
            for j in range(gap):
                at = first + j
                a, b = load(z, at), load(z, at + gap)
                if radix == 4:
                    c, d = load(z, at + 2 * gap), load(z, at + 3 * gap)
                    store(z, at, (a + c) + (b + d))
                    second, fourth = _minus_and_plus_i(a - c, b - d)
                    third = (a + c) - (b + d)
                    store(z, at + 2 * gap, _twiddled(third, twiddles[2 * j * stride]))
                    store(z, at + 3 * gap, _twiddled(fourth, twiddles[3 * j * stride]))
                elif radix == 2:
                    store(z, at, a + b)
                    second = a - b
                elif radix == 3:
                    c = load(z, at + 2 * gap)
                    store(z, at, a + (b + c))
                    second, third = _minus_and_plus_i(a - (b + c) * 0.5, (b - c) * _SIN_THIRD)
                    store(z, at + 2 * gap, _twiddled(third, twiddles[2 * j * stride]))
                else:
                    c, d, e = load(z, at + 2 * gap), load(z, at + 3 * gap), load(z, at + 4 * gap)
                    store(z, at, a + (b + e) + (c + d))
                    second, fifth = _minus_and_plus_i(
                        a + (b + e) * _COS_FIFTH + (c + d) * _COS_TWO_FIFTHS,
                        (b - e) * _SIN_FIFTH + (c - d) * _SIN_TWO_FIFTHS,
                    )
                    third, fourth = _minus_and_plus_i(
                        a + (b + e) * _COS_TWO_FIFTHS + (c + d) * _COS_FIFTH,
                        (b - e) * _SIN_TWO_FIFTHS - (c - d) * _SIN_FIFTH,
                    )
                    store(z, at + 2 * gap, _twiddled(third, twiddles[2 * j * stride]))
                    store(z, at + 3 * gap, _twiddled(fourth, twiddles[3 * j * stride]))
                    store(z, at + 4 * gap, _twiddled(fifth, twiddles[4 * j * stride]))
                store(z, at + gap, _twiddled(second, twiddles[j * stride]))
        span = gap
