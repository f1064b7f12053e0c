"""The rotation that each bin needs so that frames still join up at their new spacing.

A bin either continues its own past, advancing at its measured frequency, or copies the rotation
of a neighbour, which keeps the shape of a peak or an attack. It follows whichever path back to the
previous frame has the strongest weakest link. That is the order of phase gradient heap integration
(Průša and Holighaus, 2017), found here by two scans instead of a heap. All channels share one
rotation, so the stereo image stays as it is. Angles are in turns.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from muda2.dsp import Samples
from muda2.dsp.jit import inlined, kernel
from muda2.dsp.lanes import (
    LANES,
    Rows,
    absolute,
    delayed,
    gather,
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


class Rotator:
    """Follows the phases of successive groups of 16 frames of `size` samples.

    `passband` holds a gain for each bin of the spectra.
    """

    def __init__(self, channels: int, size: int, hop: int, passband: Samples) -> None:
        bins = len(passband)
        self._size, self._hop, self._passband = size, hop, passband
        self._last_frame = np.zeros((channels, bins, 2), np.float32)
        self._angles = np.zeros((2, bins + 1), np.float32)
        self._power, self._strength, self._source, self._advance = rows(4, bins)
        self._rotations = rows(bins, 2)

    def rotations(self, spectra: Rows, source_hops: Samples, jumps: Samples) -> Rows:
        """Complex factors for `spectra`, valid until the next call.

        Frame `i` starts ``source_hops[i]`` samples (never 0) after the one before it. Its bins
        whose power has grown over ``jumps[i]``-fold since then return to the phase of the source.
        """
        power, strength, source, advance = self._power, self._strength, self._source, self._advance
        _compare_frames(spectra, self._last_frame, power, strength, self._rotations)
        _continue_in_time(
            self._rotations,
            source_hops,
            jumps,
            self._size,
            self._hop,
            power,
            strength,
            source,
            advance,
        )
        _follow_neighbours(power, strength, source, advance)
        _accumulate(source, advance, self._angles, self._passband, self._rotations)
        return self._rotations


@kernel
def _compare_frames(
    spectra: Rows, last_frame: Samples, power: Rows, earlier_power: Rows, change: Rows
) -> None:
    """Sum over channels: each frame's power, the previous frame's, and their cross-spectrum."""
    for channel in range(len(spectra)):
        spectrum, last = spectra[channel], last_frame[channel]
        for k in range(len(spectrum)):
            x, y = parts(load(spectrum, k))
            u, v = delayed(last[k, 0], x), delayed(last[k, 1], y)
            last[k, 0], last[k, 1] = spectrum[k, 0, LANES - 1], spectrum[k, 1, LANES - 1]
            now, before, cross = x * x + y * y, u * u + v * v, join(x * u + y * v, y * u - x * v)
            if channel > 0:
                now, before = now + load(power, k), before + load(earlier_power, k)
                cross = cross + load(change, k)
            store(power, k, now)
            store(earlier_power, k, before)
            store(change, k, cross)


@kernel
def _continue_in_time(
    change: Rows,
    source_hops: Samples,
    jumps: Samples,
    size: int,
    hop: int,
    power: Rows,
    strength: Rows,
    source: Rows,
    advance: Rows,
) -> None:
    """Let each bin continue itself or, after a jump, the spare bin whose angle is always 0."""
    source_hop, jump = load(source_hops, 0), load(jumps, 0)
    turns_per_bin, excess = source_hop / size, (hop - source_hop) / source_hop
    for k in range(len(change)):
        measured = _angle(*parts(load(change, k)))
        turns = (measured + nearest(turns_per_bin * k - measured)) * excess
        now, before = load(power, k), load(strength, k)
        store(strength, k, if_greater(now, before * jump, now, before))
        store(source, k, if_greater(now, before * jump, len(change), k))
        store(advance, k, if_greater(now, before * jump, 0, turns - nearest(turns)))


@kernel
def _follow_neighbours(power: Rows, strength: Rows, source: Rows, advance: Rows) -> None:
    """Scan up and then down, giving each bin its neighbour's path where that is stronger."""
    bins = len(power)
    for first, stop, step in ((0, bins, 1), (bins - 1, -1, -1)):
        offer, path_source, path_advance = spread(-1), spread(0), spread(0)
        for k in range(first, stop, step):
            own = load(strength, k)
            path_source = if_greater(offer, own, path_source, load(source, k))
            path_advance = if_greater(offer, own, path_advance, load(advance, k))
            best, link = if_greater(offer, own, offer, own), load(power, k)
            offer = if_greater(best, link, link, best)
            store(strength, k, best)
            store(source, k, path_source)
            store(advance, k, path_advance)


@kernel
def _accumulate(
    source: Rows, advance: Rows, angles: NDArray[np.float32], passband: Samples, rotations: Rows
) -> None:
    """Add each advance to the angle of its source bin in the previous frame.

    This alone goes frame by frame, so it works on transposed squares, with bins in the lanes.
    """
    squares = range(0, len(source), LANES)
    for first in squares:
        transpose(source, first)
        transpose(advance, first)
    for frame in range(LANES):
        before, now = angles[frame % 2], angles[1 - frame % 2]
        for first in squares:
            angle = gather(before, load(source, first + frame)) + load(advance, first + frame)
            angle = angle - nearest(angle)
            store(now, first, angle)
            store(advance, first + frame, angle)
    for first in squares:
        transpose(advance, first)
        for k in range(first, first + LANES):
            store(rotations, k, _phasor(load(advance, k)) * passband[k])


@inlined
def _odd_polynomial(x: Any, coefficients: tuple[float, ...]) -> Any:
    value = spread(coefficients[-1])
    for i in range(len(coefficients) - 2, -1, -1):
        value = value * (x * x) + coefficients[i]
    return value * x


@inlined
def _angle(x: Any, y: Any) -> Any:
    """``atan2(y, x)`` in turns."""
    across, up = absolute(x), absolute(y)
    slope = if_greater(up, across, across, up) / (if_greater(up, across, up, across) + _TINY)
    angle = _odd_polynomial(slope, _ATAN)
    angle = if_greater(up, across, 0.25 - angle, angle)
    angle = if_greater(0, x, 0.5 - angle, angle)
    return if_greater(0, y, 0 - angle, angle)


@inlined
def _phasor(angle: Any) -> Any:
    """The unit complex number at an `angle` within half a turn of 0."""
    size = absolute(angle)
    sine = _odd_polynomial(if_greater(size, 0.25, 0.5 - size, size), _SINE)
    return join(_odd_polynomial(0.25 - size, _SINE), if_greater(0, angle, 0 - sine, sine))
