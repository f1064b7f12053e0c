"""Find attacks, and bend a time map so that they pass through the vocoder unstretched.

Positions are in samples.
"""

import numpy as np
from numpy.typing import NDArray

from muda2.dsp import Samples
from muda2.dsp.jit import kernel
from muda2.dsp.lanes import LANES, load, spread, total

Positions = NDArray[np.float64]

_BLOCK_SECONDS = 0.0015
_BLOCK_STEP = 16  # samples; a whole number of rows
_BLOCKS_AFTER, _BLOCKS_BEFORE = 4, 16
_MIN_RISE = 3.0  # of the mean energy after an attack over that before it
_FLOOR = 1e-4  # of the recording's mean energy: a rise below this is no attack
_MAX_STRAIGHT_SHARE = 0.35  # of the way to the next pin, which leaves room to catch up
_CATCH_UP = 3.0  # the way back to the true map, in lengths of the straight stretch


def find_attacks(y: Samples, sr: float, min_gap: float) -> Positions:
    """Find where the energy of the first difference of `y` (2-D, read-only) rises abruptly."""
    block = _BLOCK_STEP * max(1, round(_BLOCK_SECONDS * sr / _BLOCK_STEP))
    energy = np.zeros(_BLOCKS_BEFORE + -(-y.shape[1] // block) + _BLOCKS_AFTER)
    for channel in y:
        _add_difference_energy(channel, block, energy[_BLOCKS_BEFORE:])
    return (_pick_rises(energy, min_gap / block) - _BLOCKS_BEFORE + 0.5) * block


def bend(
    at: Positions, source: Positions, output: Positions, attacks: Positions, reach: float
) -> Positions:
    """Find the source positions to read for the output positions `at`.

    They follow the map through the anchors `source` and `output`, except within `reach` of an
    attack or an end of the recording. There the slope is 1, pinned at the true mapped time.
    """
    attacks = attacks[(attacks > reach / 4) & (attacks < source[-1] - reach / 4)]
    source_pins = np.concatenate([[0], attacks, source[-1:]])
    pins = np.interp(source_pins, source, output)
    left, right = pins[:-1], pins[1:]
    gaps, source_gaps = right - left, source_pins[1:] - source_pins[:-1]
    straight = np.minimum(reach, _MAX_STRAIGHT_SHARE * np.minimum(gaps, source_gaps))
    rejoin = np.minimum(gaps / 2, _CATCH_UP * straight * np.maximum(1, gaps / source_gaps))
    knots = np.array(
        [left, left + straight, left + rejoin, right - rejoin, right - straight, right]
    )
    detours = np.zeros(knots.shape)
    detours[1] = source_pins[:-1] + straight - np.interp(knots[1], output, source)
    detours[4] = source_pins[1:] - straight - np.interp(knots[4], output, source)
    positions = np.interp(at, output, source) + np.interp(at, knots.T.ravel(), detours.T.ravel())
    positions += np.minimum(at, 0) + np.maximum(at - output[-1], 0)
    if len(attacks) and max(pins[1], attacks[0]) < 2 * reach:
        # Frames around 0 hold this attack too, and must agree on where it goes.
        np.copyto(positions, at - pins[1] + attacks[0], where=at < pins[1])
    return positions


@kernel
def _add_difference_energy(y: Samples, block: int, energy: Positions) -> None:
    for index, first in enumerate(range(0, len(y), block)):
        if 0 < first <= len(y) - block:
            squares = spread(0)
            for i in range(first, first + block, LANES):
                step = load(y, i) - load(y, i - 1)
                squares = squares + step * step
            energy[index] += total(squares)
        else:
            for i in range(first, min(first + block, len(y))):
                edge_step = y[i] - (y[i - 1] if i else 0)
                energy[index] += edge_step * edge_step


@kernel
def _pick_rises(energy: Positions, min_gap: float) -> Positions:
    """Find the blocks of the steepest rises, over `min_gap` blocks apart."""
    found, floor = np.empty(len(energy)), _FLOOR * energy.mean()
    count, last_rise = 0, 0.0
    for i in range(_BLOCKS_BEFORE, len(energy) - _BLOCKS_AFTER):
        before, after = 0.0, 0.0
        for j in range(_BLOCKS_BEFORE):
            before += energy[np.uint64(i - 1 - j)]
        for j in range(_BLOCKS_AFTER):
            after += energy[np.uint64(i + j)]
        before, after = before / _BLOCKS_BEFORE + floor, after / _BLOCKS_AFTER
        if after <= _MIN_RISE * before:
            continue
        if count == 0 or i - found[count - 1] > min_gap:
            count += 1
        elif after <= last_rise * before:
            continue
        first_loud = i
        while energy[first_loud] < after / 2:
            first_loud += 1
        found[count - 1], last_rise = first_loud, after / before
    return found[:count]
