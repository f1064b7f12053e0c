"""Change the sample rate, and read between samples. Sample 0 stays at time 0.

Reading takes two windowed sincs. A long one finds the values halfway between the samples, with the
same taps throughout. At that doubled rate a short one is enough to reach any position.
"""

import math
from functools import cache
from typing import Any

import numpy as np
import soxr
from numpy.typing import ArrayLike, NDArray

from muda2.dsp import Samples
from muda2.dsp.jit import inlined, kernel, read_only
from muda2.dsp.lanes import (
    LANES,
    Rows,
    interleaved,
    load,
    parts,
    rows,
    spread,
    store,
    total,
    totals,
)

Ticks = NDArray[np.int64]

_HALF_BAND_TAPS, _HALF_BAND_BETA = 64, 9.0  # flat up to 0.91 of the Nyquist frequency
_FINE_TAPS, _FINE_BETA = 2 * LANES, 12.0
TAPS = _HALF_BAND_TAPS + _FINE_TAPS // 2  # samples under the two stages together
_RUN = 4 * LANES  # samples that the first stage filters at once
_TICKS = 1 << 32  # fixed-point positions: steps in one sample
_PHASES = 128  # tabulated in each half sample
_TICKS_PER_PHASE = _TICKS // 2 // _PHASES


def resample(y: Samples, sr_in: float, sr_out: float, n_out: int | None = None) -> Samples:
    """Convert `y` from `sr_in` to `sr_out`, which need not be whole numbers.

    The result is cut or padded to `n_out` samples; by default it lasts as long as `y`.
    """
    if n_out is None:
        n_out = max(1, round(y.shape[-1] * sr_out / sr_in))
    # Transposed, channels stay apart in memory both ways, and soxr copies nothing.
    out = y if sr_in == sr_out else soxr.resample(read_only(y).T, sr_in, sr_out).T
    is_ready = out is not y and out.shape[-1] == n_out
    return np.ascontiguousarray(out) if is_ready else excerpt(out, 0, n_out)


def read_at(y: Samples, positions: NDArray[np.float64]) -> Samples:
    """Read the band-limited signal through `y` at `positions`, in samples; it is zero outside `y`.

    Nothing is filtered out, so reading at a speed `v` over 1 aliases what lies above ``1 / v`` of
    the Nyquist frequency.
    """
    near = np.fmin(np.fmax(positions, -TAPS), y.shape[-1] + TAPS)  # NaN counts as outside
    out = np.empty((*y.shape[:-1], len(near)), np.float32)
    lowest = near.min(initial=y.shape[-1])
    _read(y, lowest, near.max(initial=lowest), ((near - lowest) * _TICKS).astype(np.int64), out)
    return out


def read_evenly(y: Samples, start: float, step: float, out: Samples) -> None:
    """Fill `out` as `read_at` would, from `start` in equal steps forwards."""
    _read(y, start, start + out.shape[-1] * step, round(step * _TICKS), out)


def excerpt(y: Samples, start: int, stop: int) -> Samples:
    """Copy ``y[..., start:stop]``, with zeros for what lies outside `y`."""
    out = np.zeros((*y.shape[:-1], stop - start), np.float32)
    inside = y[..., max(start, 0) : max(stop, 0)]
    out[..., max(-start, 0) :][..., : inside.shape[-1]] = inside
    return out


def _read(y: Samples, lowest: float, highest: float, ticks: Ticks | int, out: Samples) -> None:
    """Fill `out` from `lowest` to `highest`; `ticks` gives each offset, or one even step."""
    first = math.floor(lowest) - _FINE_TAPS
    n = _RUN * math.ceil((highest + _FINE_TAPS - first) / _RUN)
    span = first + 1 - _HALF_BAND_TAPS // 2, first + n + _HALF_BAND_TAPS // 2
    half_band, fine = _tables()
    doubled, origin = np.empty(2 * n, np.float32), int((lowest - first) * _TICKS)
    for channel, target in zip(np.atleast_2d(y), np.atleast_2d(out), strict=True):
        _double_rate(excerpt(channel, *span), half_band, doubled)
        _interpolate(doubled, origin, ticks, fine, target)


def _windowed_sinc(fractions: ArrayLike, taps: int, beta: float) -> NDArray[np.float64]:
    """Compute the Kaiser-windowed taps that read each of `fractions` of a sample further on."""
    lags = np.add.outer(np.negative(fractions), np.arange(1 - taps // 2, 1 + taps // 2))
    return np.sinc(lags) * np.i0(beta * np.sqrt(1 - (2 * lags / taps) ** 2)) / np.i0(beta)


@cache
def _tables() -> tuple[Samples, Rows]:
    """Compute the first stage's taps, and each phase of the second's with its change per tick."""
    phases = _windowed_sinc(np.linspace(0, 1, _PHASES + 1), _FINE_TAPS, _FINE_BETA)
    fine = rows(2 * _PHASES, 2)
    fine.flat = np.hstack([phases[:-1], np.diff(phases, axis=0) / _TICKS_PER_PHASE])
    return _windowed_sinc(0.5, _HALF_BAND_TAPS, _HALF_BAND_BETA).astype(np.float32), fine


@kernel
def _double_rate(y: Samples, taps: Samples, out: Samples) -> None:
    """Write each sample, then the value halfway to the next. `y` is padded for the `taps`."""
    for first in range(0, len(out) // 2, _RUN):
        a = b = c = d = spread(0)
        for shift in range(LANES):
            # Taps that lie a row apart meet the same rows of samples, which are loaded only once.
            for row in range(0, _HALF_BAND_TAPS // 2, LANES):
                tap = shift + row
                a = a + _tap_pair(y, first, taps, tap)
                b = b + _tap_pair(y, first + LANES, taps, tap)
                c = c + _tap_pair(y, first + 2 * LANES, taps, tap)
                d = d + _tap_pair(y, first + 3 * LANES, taps, tap)
        for row, halfway in enumerate((a, b, c, d)):
            at = first + row * LANES
            early, late = parts(interleaved(load(y, at + _HALF_BAND_TAPS // 2 - 1), halfway))
            store(out, 2 * at, early)
            store(out, 2 * at + LANES, late)


@inlined
def _tap_pair(y: Samples, first: int, taps: Samples, tap: int) -> Any:
    """Weigh the samples under `tap` and under its mirror image, which is equal to it."""
    return (load(y, first + tap) + load(y, first + _HALF_BAND_TAPS - 1 - tap)) * taps[tap]


@kernel
def _interpolate(doubled: Samples, origin: int, ticks: Any, table: Rows, out: Samples) -> None:
    """Read `doubled` at `ticks` after `origin`, summing a square of products at a time."""
    square, whole = np.empty((LANES, LANES), np.float32), len(out) - len(out) % LANES
    for first in range(0, whole, LANES):
        for lane in range(LANES):
            store(square, lane, _products(doubled, origin, ticks, first + lane, table))
        store(out, first, totals(square, 0))
    for i in range(whole, len(out)):
        out[i] = total(_products(doubled, origin, ticks, i, table))


@inlined
def _products(doubled: Samples, origin: int, ticks: Any, i: int, table: Rows) -> Any:
    """Weigh the values around output sample `i` by taps blended from the two nearest phases."""
    tick = origin + (ticks * i if isinstance(ticks, int) else ticks[np.uint64(i)])
    first, row = tick // (_TICKS // 2) + 1 - LANES, 2 * (tick // _TICKS_PER_PHASE % _PHASES)
    early, late = parts(load(table, row) + load(table, row + 1) * (tick % _TICKS_PER_PHASE))
    return load(doubled, first) * early + load(doubled, first + LANES) * late
