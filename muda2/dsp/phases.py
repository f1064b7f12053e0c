"""Find the rotation that each bin needs so that frames still join up at their new spacing.

A bin either continues its own past, advancing at its measured frequency, or copies the rotation
of a neighbour, which keeps the shape of a peak or an attack. It follows whichever path back to the
previous frame has the strongest weakest link. That is the order of phase gradient heap integration
(Průša and Holighaus, 2017), found here by two scans instead of a heap. All channels share one
rotation, so the stereo image stays as it is. Angles are in turns.
"""

from typing import Any, NamedTuple, Self

import numpy as np

from muda2.dsp import Samples
from muda2.dsp.jit import inlined
from muda2.dsp.lanes import (
    LANES,
    Rows,
    absolute,
    delayed,
    if_greater,
    join,
    load,
    nearest,
    parts,
    rows,
    spread,
    store,
    transpose,
)

_TINY = 1e-30
# Odd polynomials, lowest power first: atan(x) in turns on [0, 1], and sin(x turns) on [-1/4, 1/4].
_ATAN = (0.159131277, -0.0525377738, 0.02855858, -0.0134002041, 0.00324967432)
_SINE = (6.28316395, -41.3371297, 81.3403574, -70.9896263)


class Phases(NamedTuple):
    """Hold what one group of frames hands on to the next, and room to work."""

    hop: int  # between frames of the output
    gains: Samples  # for each bin
    last_frame: Samples  # (channels, bins, 2)
    last_power: Samples
    angles: Rows  # in transposed squares
    scratch: Rows
    rotations: Rows

    @classmethod
    def allocate(cls, channels: int, hop: int, gains: Samples) -> Self:
        """Prepare for the first group of a recording."""
        bins = len(gains)
        last = np.zeros((channels, bins, 2), np.float32), np.zeros(bins, np.float32)
        return cls(hop, gains, *last, rows(bins), rows(4, bins), rows(bins, 2))


@inlined
def find_rotations(phases: Phases, spectra: Rows, source_hops: Samples, jumps: Samples) -> None:
    """Fill `phases.rotations` with complex factors for `spectra`, which apply the gains too.

    Frame `i` starts ``source_hops[i]`` samples (never 0) after the one before it. Its bins whose
    power has grown over ``jumps[i]``-fold since then return to the phase of the source.
    """
    hop, gains, last_frame, last_power, angles, scratch, rotations = phases
    power, strength, source, advance = scratch[0], scratch[1], scratch[2], scratch[3]
    _compare_frames(spectra, last_frame, power, rotations)
    start = advance  # whose memory is free until the scans are done
    _scan_up(power, last_power, load(jumps, 0), strength, start)
    _scan_down(power, strength, start, source)
    _measure_advances(rotations, load(source_hops, 0), hop, advance)
    _accumulate(source, advance, angles, strength.reshape(-1))
    _to_phasors(angles, gains, advance, rotations)


@inlined
def _compare_frames(spectra: Rows, last_frame: Samples, power: Rows, change: Rows) -> None:
    """Sum over channels each frame's power, and its cross-spectrum with the frame before."""
    for channel in range(len(spectra)):
        spectrum, last = spectra[channel], last_frame[channel]
        for k in range(len(spectrum)):
            x, y = parts(load(spectrum, k))
            u, v = delayed(last[k, 0], x), delayed(last[k, 1], y)
            last[k, 0], last[k, 1] = spectrum[k, 0, LANES - 1], spectrum[k, 1, LANES - 1]
            now, cross = x * x + y * y, join(x * u + y * v, y * u - x * v)
            if channel > 0:
                now, cross = now + load(power, k), cross + load(change, k)
            store(power, k, now)
            store(change, k, cross)


@inlined
def _scan_up(power: Rows, last_power: Samples, jump: Any, strength: Rows, start: Rows) -> None:
    """Find the strongest path to each bin from below: its strength, and the bin at its start.

    A bin's own path starts at its past or, after a jump, at a spare bin whose angle is always 0.
    """
    offer, path = spread(-1), spread(0)
    for k in range(len(power)):
        now = load(power, k)
        before = delayed(last_power[k], now)
        last_power[k] = power[k, LANES - 1]
        own = if_greater(now, before * jump, now, before)
        own_start = if_greater(now, before * jump, _as_lane(len(power)), _as_lane(k))
        path, best = if_greater(offer, own, path, own_start), if_greater(offer, own, offer, own)
        offer = if_greater(best, now, now, best)
        store(strength, k, best)
        store(start, k, path)


@inlined
def _scan_down(power: Rows, strength: Rows, start: Rows, source: Rows) -> None:
    """Give each bin the start of the path from above where that is stronger, and else its own.

    Written in place, this would compile to masked stores, which are slow on AMD's processors.
    """
    offer, path = spread(-1), spread(0)
    for k in range(len(power) - 1, -1, -1):
        own, now = load(strength, k), load(power, k)
        path = if_greater(offer, own, path, load(start, k))
        best = if_greater(offer, own, offer, own)
        offer = if_greater(best, now, now, best)
        store(source, k, path)


@inlined
def _as_lane(index: int) -> np.float32:
    """Pass the bits of `index` off as a float, which lanes can select and move."""
    return np.uint32(index).view(np.float32)


@inlined
def _measure_advances(change: Rows, source_hop: Any, hop: int, advance: Rows) -> None:
    """Find how much further each bin turns in `hop` samples than it did in the source."""
    for k in range(len(change)):  # two short loops keep more bins under way than one long one
        store(advance, k, _angle(*parts(load(change, k))))
    size = 2 * (len(change) - LANES)
    turns_per_bin, excess = source_hop / size, (hop - source_hop) / source_hop
    for k in range(len(change)):
        measured = load(advance, k)
        turns = (measured + nearest(turns_per_bin * k - measured)) * excess
        store(advance, k, turns - nearest(turns))


@inlined
def _accumulate(source: Rows, advance: Rows, angles: Rows, continued: Samples) -> None:
    """Advance the angles of the previous frame, and give each bin that of its source bin.

    This alone goes frame by frame, so it works on transposed squares, with bins in the lanes.
    """
    squares, indices = range(0, len(source), LANES), source.view(np.uint32)
    for first in squares:
        transpose(source, first)
        transpose(advance, first)
    continued[len(source)] = 0  # the spare bin
    for frame in range(LANES):
        for first in squares:
            angle = load(angles, first + (frame - 1) % LANES) + load(advance, first + frame)
            store(continued, first, angle - nearest(angle))
        for first in squares:
            row = np.uint64(first + frame)
            for lane in range(LANES):
                angles[row, lane] = continued[indices[row, lane]]


@inlined
def _to_phasors(angles: Rows, gains: Samples, by_bin: Rows, rotations: Rows) -> None:
    """Put the frames back in the lanes, and turn their angles into complex factors."""
    for first in range(0, len(angles), LANES):
        for frame in range(LANES):
            store(by_bin, first + frame, load(angles, first + frame))
        transpose(by_bin, first)
    for k in range(len(angles)):
        store(rotations, k, _phasor(load(by_bin, k)) * gains[k])


@inlined
def _odd_polynomial(x: Any, coefficients: tuple[float, ...]) -> Any:
    value = spread(coefficients[-1])
    for i in range(len(coefficients) - 2, -1, -1):
        value = value * (x * x) + coefficients[i]
    return value * x


@inlined
def _angle(x: Any, y: Any) -> Any:
    """Compute ``atan2(y, x)`` in turns."""
    across, up = absolute(x), absolute(y)
    slope = if_greater(up, across, across, up) / (if_greater(up, across, up, across) + _TINY)
    angle = _odd_polynomial(slope, _ATAN)
    angle = if_greater(up, across, 0.25 - angle, angle)
    angle = if_greater(0, x, 0.5 - angle, angle)
    return if_greater(0, y, 0 - angle, angle)


@inlined
def _phasor(angle: Any) -> Any:
    """Compute the unit complex number at an `angle` within half a turn of 0."""
    size = absolute(angle)
    sine = _odd_polynomial(if_greater(size, 0.25, 0.5 - size, size), _SINE)
    return join(_odd_polynomial(0.25 - size, _SINE), if_greater(0, angle, 0 - sine, sine))
