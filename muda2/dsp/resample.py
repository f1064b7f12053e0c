"""Changes of sample rate, and reading between samples. Sample 0 stays at time 0."""

from functools import cache

import numpy as np
import soxr
from numpy.typing import NDArray

from muda2.dsp import Samples
from muda2.dsp.jit import inlined, kernel, read_only
from muda2.dsp.lanes import LANES, load, rows, spread, total

TAPS = 64
"""Samples under the interpolator, which is flat up to 0.91 of the Nyquist frequency."""
_PHASES = 128
_KAISER_BETA = 9.0
_TICKS = 1 << 32  # fixed-point positions: steps in one sample
_TICKS_PER_PHASE = _TICKS // _PHASES


def resample(y: Samples, sr_in: float, sr_out: float, n_out: int | None = None) -> Samples:
    """Convert `y` from `sr_in` to `sr_out`, which need not be whole numbers.

    The result is cut or padded to `n_out` samples; by default it lasts as long as `y`.
    """
    if n_out is None:
        n_out = max(1, round(y.shape[-1] * sr_out / sr_in))
    # Transposed, channels stay apart in memory both ways, and soxr copies nothing.
    out = y if sr_in == sr_out else soxr.resample(read_only(y).T, sr_in, sr_out).T
    if out is not y and out.shape[-1] == n_out:
        return np.ascontiguousarray(out)
    fitted = np.zeros((*y.shape[:-1], n_out), np.float32)
    fitted[..., : out.shape[-1]] = out[..., :n_out]
    return fitted


def read_at(y: Samples, positions: NDArray[np.float64]) -> Samples:
    """The band-limited signal through `y` at `positions`, in samples; it is zero outside `y`.

    Nothing is filtered out, so reading at a speed `v` over 1 aliases what lies above ``1 / v`` of
    the Nyquist frequency.
    """
    positions = read_only(positions, np.float64)
    out = np.empty((*y.shape[:-1], len(positions)), np.float32)
    for channel, target in zip(np.atleast_2d(y), np.atleast_2d(out), strict=True):
        _read_at(read_only(channel), positions, _sinc_table(), target)
    return out


def read_evenly(y: Samples, start: float, step: float, out: Samples) -> None:
    """As `read_at`, from `start` in equal steps, into `out`. Both arrays are 2-D."""
    for channel, target in zip(y, out, strict=True):
        _read_evenly(read_only(channel), start, step, _sinc_table(), target)


@cache
def _sinc_table() -> Samples:
    """A Kaiser-windowed sinc: `TAPS` taps for each fraction of a sample, from 0 to 1."""
    lags = np.arange(1 - TAPS // 2, 1 + TAPS // 2) - np.arange(_PHASES + 1)[:, None] / _PHASES
    window = np.i0(_KAISER_BETA * np.sqrt(1 - (2 * lags / TAPS) ** 2)) / np.i0(_KAISER_BETA)
    table = rows(lags.size // LANES).ravel()
    table[:] = (np.sinc(lags) * window).ravel()
    return table


@kernel
def _read_at(y: Samples, positions: NDArray[np.float64], table: Samples, out: Samples) -> None:
    for i in range(len(out)):
        near = -TAPS < positions[i] < len(y) + TAPS
        out[i] = _value_at(y, np.int64(positions[i] * _TICKS), table) if near else 0


@kernel
def _read_evenly(y: Samples, start: float, step: float, table: Samples, out: Samples) -> None:
    first_tick, ticks = np.int64(start * _TICKS), np.int64(step * _TICKS + 0.5)
    for i in range(len(out)):
        out[i] = _value_at(y, first_tick + i * ticks, table)


@inlined
def _value_at(y: Samples, tick: int, table: Samples) -> np.float32:
    """The signal at ``tick / _TICKS``, under taps blended from the two nearest phases."""
    first = tick // _TICKS + 1 - TAPS // 2
    row = tick % _TICKS // _TICKS_PER_PHASE * TAPS
    blend = np.float32(tick % _TICKS_PER_PHASE) * np.float32(1 / _TICKS_PER_PHASE)
    if 0 <= first <= len(y) - TAPS:
        early, late = spread(-0.0), spread(-0.0)  # adding to -0.0 compiles to nothing
        for j in range(0, TAPS, LANES):
            samples = load(y, first + j)
            early = early + samples * load(table, row + j)
            late = late + samples * load(table, row + TAPS + j)
        return total(early + (late - early) * blend)
    value = np.float32(0)
    for j in range(max(0, -first), min(TAPS, len(y) - first)):
        value += y[first + j] * (table[row + j] + (table[row + TAPS + j] - table[row + j]) * blend)
    return value
