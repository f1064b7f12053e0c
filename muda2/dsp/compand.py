"""Compress and expand as sox's ``compand`` does, from the same arguments.

The arguments are ``attack,decay [knee:]in[,out]{,in,out} [gain [initial level [delay]]]``, in
seconds and dB. One envelope follows the loudest channel, and a curve turns it into a gain for all.
The delay looks ahead: it neither shifts nor lengthens the audio. Unlike sox, we never clip.
"""

import math
from functools import lru_cache
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from muda2.dsp import Samples
from muda2.dsp.gain import from_db, raise_to_magnitudes
from muda2.dsp.jit import kernel, read_only
from muda2.errors import ParameterError

USAGE = "attack,decay [knee:]in[,out]{,in,out} [gain [initial level [delay]]]"
MIN_KNEE_DB = 0.01
MAX_GAIN_DB = 200
LOWEST_DB = -20 * math.log10(2**31)  # what sox reads for -inf
POINTS_PER_KNEE = 33
BLOCK = 2048

# The bits of a float32 are close to its logarithm, so their top part indexes a table of gains.
LOWEST_LEVEL = 2.0**-32
DROPPED_BITS = 12  # leaves steps of at most 0.004 dB
CELL_BITS = 1 << DROPPED_BITS
LOWEST_BITS, FULL_SCALE_BITS = np.array([LOWEST_LEVEL, 1], np.float32).view(np.int32).tolist()

Decibels = NDArray[np.float64]
Points = NDArray[np.float64]  # rows of (input level, gain), both in dB


class Compander(NamedTuple):
    """Hold the settings that an argument string gives."""

    attack_s: float
    decay_s: float
    initial_level: float
    lookahead_s: float
    gains: Samples  # for each cell of input levels
    first_bits: int  # of the level at which the first cell starts


def compand(y: Samples, sr: float, arguments: str) -> Samples:
    """Compress or expand `y` as ``sox ... compand ARGUMENTS`` would, without clipping."""
    out = np.empty(y.shape, np.float32)
    _compand(read_only(np.atleast_2d(y)), float(sr), parse(arguments), np.atleast_2d(out))
    return out


@lru_cache(maxsize=32)
def parse(arguments: str) -> Compander:
    """Read sox's arguments, or raise a `ParameterError` that says what is wrong with them."""
    try:
        return _parse(arguments)
    except ValueError as error:
        raise ParameterError(f"compression curve {arguments!r}: {error}; write {USAGE}") from None


def _parse(arguments: str) -> Compander:
    words = ",".join(part.strip() for part in arguments.split(",")).split()
    if not 2 <= len(words) <= 5:
        raise ValueError(f"it has {len(words)} parts between spaces, not 2 to 5")
    times, curve, gain, initial, delay = words + ["0"] * (5 - len(words))
    if times.count(",") != 1:
        raise ValueError("the channels are linked, so it takes one attack and one decay")
    attack_s, decay_s, lookahead_s = map(_number, [*times.split(","), delay])
    if min(attack_s, decay_s, lookahead_s) < 0:
        raise ValueError("a time is negative")
    knee, _, points = curve.rpartition(":")
    knee_db = max(_number(knee or "0"), MIN_KNEE_DB)
    corners = _corners([_level_db(word) for word in points.split(",")], knee_db)
    levels_db, gains_db = _round_corners(corners, knee_db).T
    gains_db += _number(gain)
    if gains_db.max() > MAX_GAIN_DB:
        raise ValueError(f"it amplifies by more than {MAX_GAIN_DB} dB")
    table = _tabulate(levels_db, gains_db)
    return Compander(attack_s, decay_s, from_db(_level_db(initial)), lookahead_s, *table)


def _tabulate(levels_db: Decibels, gains_db: Decibels) -> tuple[Samples, int]:
    """Tabulate the gains, with a cell's edge on the steepest part, since the curve may jump."""
    steepest = np.argmax(np.abs(np.diff(gains_db)) / (np.abs(np.diff(levels_db)) + 1e-6))
    edge_bits = int(np.float32(from_db(levels_db[steepest])).view(np.int32))
    first_bits = LOWEST_BITS + edge_bits % CELL_BITS
    edges = np.arange(first_bits, FULL_SCALE_BITS + CELL_BITS, CELL_BITS, dtype=np.int32)
    middles_db = 20 * np.log10((edges + CELL_BITS // 2).view(np.float32))
    return read_only(10 ** (np.interp(middles_db, levels_db, gains_db) / 20)), first_bits


def _number(word: str) -> float:
    if not math.isfinite(float(word)):
        raise ValueError(f"{word} is not a finite number")
    return float(word)


def _level_db(word: str) -> float:
    level = LOWEST_DB if word == "-inf" else _number(word)
    if level > 0:
        raise ValueError(f"the level {word} is above 0 dB")
    return level


def _corners(values_db: list[float], knee_db: float) -> Points:
    """List the bends of the curve, which is flat below its first point and ends at 0 dB in."""
    if len(values_db) % 2:  # a lone first value is a level that passes unchanged
        values_db = values_db[:1] + values_db
    given = [(x, out - x) for x, out in zip(values_db[::2], values_db[1::2], strict=True)]
    if (np.diff(values_db[::2]) < 0).any():
        raise ValueError("its input levels do not rise")
    if given[-1][0] < 0:
        given.append((0.0, 0.0))
    corners = [(given[0][0] - 2 * knee_db, given[0][1]), given[0]]
    for x, gain in given[1:]:
        (x0, gain0), (x1, gain1) = corners[-2:]
        if (gain1 - gain0) * (x - x1) == (gain - gain1) * (x1 - x0):
            corners.pop()
        corners.append((x, gain))
    return np.array(corners)


def _round_corners(corners: Points, knee_db: float) -> Points:
    """Replace each corner by sox's knee.

    That is a parabola from `knee_db` before the corner to `knee_db` after it, measured along the
    curve, through the centroid of those two points and the corner.
    """

    def towards(corner: Points, other: Points, at_most: float) -> Points:
        return corner + (other - corner) * min(knee_db / math.dist(corner, other), at_most)

    pieces = [corners[:1]]
    for corner, following in pairwise(corners[1:]):
        start, end = towards(corner, pieces[-1][-1], 1), towards(corner, following, 0.5)
        middle = (start + corner + end) / 3
        x = np.linspace(start[0], end[0], POINTS_PER_KNEE) - start[0]
        slopes = [(p[1] - start[1]) / max(p[0] - start[0], 1e-12) for p in (middle, end)]
        bend = (slopes[1] - slopes[0]) / max(end[0] - middle[0], 1e-12)
        gains = x * (slopes[0] + bend * (x - middle[0] + start[0]))
        pieces.append(start + np.column_stack([x, gains]))
    return np.concatenate([*pieces, corners[-1:]])


@kernel
def _compand(y: Samples, sr: float, compander: Compander, out: Samples) -> None:
    """Apply each sample's gain as much earlier as the lookahead; the last gain holds to the end."""
    n_channels, n = y.shape
    level, lookahead = compander.initial_level, int(min(compander.lookahead_s * sr, n))
    buffer = np.empty(BLOCK, np.float32)
    for start in range(0, n, BLOCK):
        block = buffer[: min(BLOCK, n - start)]
        block[:] = LOWEST_LEVEL
        for channel in range(n_channels):
            raise_to_magnitudes(block, y[channel, start:])
        level = _replace_by_gains(block, level, sr, compander)
        first = max(start - lookahead, 0)
        due = block[first + lookahead - start :]
        for channel in range(n_channels):
            source, target = y[channel, first:], out[channel, first:]
            for i in range(due.size):
                target[i] = source[i] * due[i]
    for channel in range(n_channels):
        for i in range(n - lookahead, n):
            out[channel, i] = y[channel, i] * buffer[(n - 1) % BLOCK]


@kernel(fastmath={"contract", "nnan", "nsz"})
def _replace_by_gains(block: Samples, level: float, sr: float, compander: Compander) -> float:
    """Follow the magnitudes in `block` with a one-pole filter, and return its last level.

    Of the steps at the attack rate and at the decay rate, the right one is the higher if the
    attack is the faster, and else the lower. `max` on a signed level picks it without a branch.
    """
    attack_s, decay_s, _, _, gains, first_bits = compander
    attack = -math.expm1(-1 / (attack_s * sr)) if attack_s * sr > 1 else 1.0
    decay = -math.expm1(-1 / (decay_s * sr)) if decay_s * sr > 1 else 1.0
    sign = 1.0 if attack >= decay else -1.0
    level *= sign
    for i in range(block.size):
        # Products in float32 leave one fused operation, and `max`, waiting for the last level.
        rise, fall = block[i] * np.float32(sign * attack), block[i] * np.float32(sign * decay)
        level = max(level * (1 - attack) + rise, level * (1 - decay) + fall)
        cell = (int(np.float32(abs(level)).view(np.int32)) - first_bits) >> DROPPED_BITS
        block[i] = gains[np.uint32(min(max(cell, 0), gains.size - 1))]
    return abs(level)
