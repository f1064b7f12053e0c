"""Design and run recursive filters that delay no onset: peaks, shelves and Butterworth bands.

A design is a list of sections, each an analog biquad taken through the bilinear transform. Peaks
and shelves pass the attack of a sound at once, and run forwards as sox's do. A band filter would
delay its whole passband, by tens of milliseconds if that is low or narrow, so it runs forwards and
then backwards. A frequency at or past Nyquist is one that the whole signal lies below.
"""

import cmath
import math
from collections.abc import Sequence
from itertools import product

import numpy as np
from numpy.typing import NDArray

from muda2.dsp import Samples
from muda2.dsp.gain import from_db
from muda2.dsp.jit import kernel, read_only
from muda2.errors import ParameterError

Polynomial = tuple[float, float, float]  # the coefficients of s squared, s and 1
Section = tuple[float, ...]  # b0, b1, b2, a1, a2

BUTTERWORTH_Q = math.sqrt(0.5)
DB_PER_OCTAVE_PER_ORDER = 12  # six in each direction
UNCHANGED: Section = (1.0, 0.0, 0.0, 0.0, 0.0)
DENORMAL_GUARD = 1e-60  # keeps a decaying state out of the slow range, and is 0 as a float32


def warp(frequency_hz: float, sr: float) -> float:
    """Compute the analog frequency that the bilinear transform takes to `frequency_hz`."""
    return math.tan(math.pi * frequency_hz / sr)


def bilinear(numerator: Polynomial, denominator: Polynomial) -> Section:
    """Convert an analog section of first or second order to a digital one."""
    b, a = (
        (s2 + s1 + s0, 2 * (s0 - s2), s2 - s1 + s0) if denominator[0] else (s0 + s1, s0 - s1, 0)
        for s2, s1, s0 in (numerator, denominator)
    )
    return tuple(value / a[0] for value in (*b, *a[1:]))


def peaking(sr: float, frequency_hz: float, q: float, gain_db: float) -> Section:
    """Design a two-pole peak or dip (Bristow-Johnson's cookbook), like sox's ``equalizer``."""
    if frequency_hz >= sr / 2:
        return UNCHANGED
    w, root = warp(frequency_hz, sr), from_db(gain_db / 2)
    return bilinear((1, w * root / q, w * w), (1, w / root / q, w * w))


def low_shelf(sr: float, frequency_hz: float, q: float, gain_db: float) -> Section:
    """Design a shelf of `gain_db` below `frequency_hz`, and half there, like sox's ``bass``."""
    if frequency_hz >= sr / 2:
        return (from_db(gain_db), *UNCHANGED[1:])
    w, spread = warp(frequency_hz, sr), from_db(gain_db / 4)
    zero, pole = w * spread, w / spread
    return bilinear((1, zero / q, zero * zero), (1, pole / q, pole * pole))


def high_shelf(sr: float, frequency_hz: float, q: float, gain_db: float) -> Section:
    """Design a shelf of `gain_db` above `frequency_hz`, and half there, like sox's ``treble``."""
    section = low_shelf(sr, frequency_hz, q, -gain_db)
    return (*(b * from_db(gain_db) for b in section[:3]), *section[3:])


def equalize(y: Samples, sections: Sequence[Section], both_ways: bool = False) -> Samples:
    """Run `y` forwards through `sections`, and with `both_ways` then backwards too."""
    out = np.empty(y.shape, np.float32)
    directions = [False, True] if both_ways else [False]
    for source, target in zip(np.atleast_2d(y), np.atleast_2d(out), strict=True):
        for backwards, section in product(directions, sections or [UNCHANGED]):
            _biquad(read_only(source), read_only(section, np.float64), backwards, target)
            source = target
    return out


def pass_band(y: Samples, sr: float, low_hz: float, high_hz: float, order: int) -> Samples:
    """Keep what lies between two -3 dB points; `low_hz` may be 0 and `high_hz` infinite."""
    if low_hz >= sr / 2:
        raise ParameterError(
            f"a filter that passes only what is above {low_hz:g} Hz would leave nothing of audio"
            f" at {sr:g} Hz; choose a frequency below {sr / 2:g} Hz"
        )
    if high_hz >= sr / 2:
        sections = _one_edge(warp(low_hz, sr), order, high_pass=True) if low_hz else []
    elif low_hz:
        sections = _two_edges(warp(low_hz, sr), warp(high_hz, sr), order, stop=False)
    else:
        sections = _one_edge(warp(high_hz, sr), order, high_pass=False)
    return equalize(y, sections, both_ways=True)


def stop_band(y: Samples, sr: float, low_hz: float, high_hz: float, order: int) -> Samples:
    """Remove what lies between two -3 dB points."""
    if high_hz >= sr / 2:
        return pass_band(y, sr, 0, low_hz, order)
    sections = _two_edges(warp(low_hz, sr), warp(high_hz, sr), order, stop=True)
    return equalize(y, sections, both_ways=True)


def _prototype_poles(order: int, inverted: bool) -> list[complex]:
    """Place one of each pair of Butterworth poles, so that two passes lose 3 dB at 1 rad/s."""
    radius = (math.sqrt(2) - 1) ** ((1 if inverted else -1) / (2 * order))
    angles = [math.pi * (0.5 + (k + 0.5) / order) for k in range(order // 2)]
    return [cmath.rect(radius, angle) for angle in angles] + [complex(-radius)] * (order % 2)


def _with_conjugate(pole: complex) -> Polynomial:
    return (1, -2 * pole.real, abs(pole) ** 2)


def _one_edge(w: float, order: int, high_pass: bool) -> list[Section]:
    sections = []
    for pole in _prototype_poles(order, high_pass):
        poles = _with_conjugate(w * pole) if pole.imag else (0, 1, -w * pole.real)
        highest_power = (1, 0, 0) if pole.imag else (0, 1, 0)
        sections.append(bilinear(highest_power if high_pass else (0, 0, poles[2]), poles))
    return sections


def _two_edges(low: float, high: float, order: int, stop: bool) -> list[Section]:
    sections = []
    for pole in _prototype_poles(order, stop):
        half = pole * (high - low) / 2
        zeros = (1, 0, low * high) if stop else (0, 2 * abs(half), 0)
        if pole.imag:
            split = cmath.sqrt(half * half - low * high)
            sections += [bilinear(zeros, _with_conjugate(half + s)) for s in (split, -split)]
        else:
            sections.append(bilinear(zeros, (1, -2 * half.real, low * high)))
    return sections


@kernel(fastmath={"contract"})
def _biquad(y: Samples, section: NDArray[np.float64], backwards: bool, out: Samples) -> None:
    """Run one section in direct form I, so that only its last step waits for the last output."""
    b0, b1, b2, a1, a2 = section[0], section[1], section[2], section[3], section[4]
    x1 = x2 = y1 = y2 = 0.0
    for step in range(y.size):
        i = np.uint64(y.size - 1 - step if backwards else step)
        x0 = np.float64(y[i])
        y0 = DENORMAL_GUARD + b0 * x0 + b1 * x1 + b2 * x2 - a2 * y2 - a1 * y1
        out[i] = y0
        x1, x2, y1, y2 = x0, x1, y0, y1
