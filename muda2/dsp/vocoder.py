"""Stretch and shift audio with a phase vocoder that follows any time map.

A shift is a stretch by the pitch ratio, read back at that speed. Frames are evenly spaced in the
stretched signal and cut from the source wherever the map says. docs/engine.md gives the method.
"""

import math
from collections.abc import Iterator
from functools import lru_cache

import numpy as np

from muda2.dsp import Samples
from muda2.dsp.jit import kernel, read_only
from muda2.dsp.lanes import LANES
from muda2.dsp.phases import Phases, find_rotations
from muda2.dsp.resample import TAPS, read_evenly
from muda2.dsp.stft import Indices, Stft, analyse, fast_size, synthesise
from muda2.dsp.transients import Positions, bend, find_attacks

Frames = tuple[Indices, Samples, Samples]  # as `_plan_frames` gives them, a group to a row

_WINDOW_SECONDS = 0.057
_MIN_OVERLAP = 4
_MAX_SOURCE_HOP = 0.5  # in windows; further apart, two frames no longer tell a frequency
_ATTACK_GAP = 0.7  # in windows
_ATTACK_REACH = 0.25  # in windows, on each side
_ATTACK_JUMP = 4.0  # the growth in power by which a bin belongs to an attack
_ENTRY_JUMP = 30.0  # the same, while the attack is still at the far end of the window
_ROLL_OFF = 0.06  # the share of the band that fades out ahead of resampling
_BLOCK_SAMPLES = 1 << 15


def warp(
    y: Samples,
    sr: float,
    source_anchors: Positions,
    output_anchors: Positions,
    n_out: int,
    semitones: float = 0.0,
) -> Samples:
    """Move `y` along a time map, and shift it by `semitones`.

    Parameters
    ----------
    y, sr
        The audio and its sample rate.
    source_anchors, output_anchors
        The corners of a piecewise-linear map, in samples. Both rise strictly from 0, and the last
        source anchor is the length of `y`.
    n_out
        The number of samples to return.
    semitones
        The pitch shift.
    """
    ratio = 2 ** (semitones / 12)
    source = read_only(np.atleast_2d(y))
    out = np.empty((len(source), n_out), np.float32)
    length = math.ceil(n_out * ratio) + TAPS
    done = 0
    for block, first in _stretch(source, sr, source_anchors, output_anchors * ratio, length, ratio):
        stop = min(n_out, math.ceil((first + block.shape[1] - TAPS // 2) / ratio))
        if stop <= done:
            continue
        if ratio == 1:
            out[:, done:stop] = block[:, done - first : stop - first]
        else:
            read_evenly(block, done * ratio - first, ratio, out[:, done:stop])
        done = stop
    return out.reshape(*y.shape[:-1], n_out)


def _stretch(
    y: Samples, sr: float, source: Positions, output: Positions, length: int, ratio: float
) -> Iterator[tuple[Samples, int]]:
    """Yield at least `length` stretched samples, as blocks and the positions where they start.

    Each block repeats the last `TAPS` samples of the one before, whose memory it takes over.
    """
    size = fast_size(min(_WINDOW_SECONDS * sr, y.shape[1]))
    hop = _choose_hop(size, source, output)
    lead = (size // 2 - 1) // hop  # frames centred before 0 that still reach it
    groups = math.ceil((length + size // 2 + lead * hop) / (LANES * hop))
    centres = (np.arange(groups * LANES, dtype=np.float64) - lead) * hop
    starts, source_hops, jumps = _plan_frames(y, sr, source, output, centres, size)
    gains = _passband(size, ratio) * (8 / 3 * hop / size)  # a squared Hann has a mean of 3/8
    stft, phases = Stft.allocate(len(y), _hann(size)), Phases.allocate(len(y), hop, gains)

    batch = min(groups, math.ceil(_BLOCK_SAMPLES / (LANES * hop)))
    buffer = np.zeros((len(y), TAPS + batch * LANES * hop + size), np.float32)
    for group in range(0, groups, batch):
        due = slice(group, group + batch)
        _add_groups(y, (starts[due], source_hops[due], jumps[due]), stft, phases, buffer)
        filled = TAPS + starts[due].size * hop
        yield buffer[:, :filled], (group * LANES - lead) * hop - size // 2 - TAPS
        buffer[:, : TAPS + size] = buffer[:, filled - TAPS : filled + size]
        buffer[:, TAPS + size :] = 0


@kernel
def _add_groups(y: Samples, frames: Frames, stft: Stft, phases: Phases, out: Samples) -> None:
    """Analyse each group of `frames`, rotate it, and add it to `out` from sample `TAPS` on."""
    (starts, source_hops, jumps), hop = frames, phases.hop
    for group in range(len(starts)):
        analyse(stft, y, starts[group])
        find_rotations(phases, stft.spectra, source_hops[group], jumps[group])
        synthesise(stft, phases.rotations, stft.window, out, TAPS + group * LANES * hop, hop)


def _choose_hop(size: int, source: Positions, output: Positions) -> int:
    """Choose a quarter window, or less where the map runs so fast that frames would lose touch."""
    hop = size // _MIN_OVERLAP
    longest = max(np.interp(output + hop, output, source) - source)
    return max(1, hop // math.ceil(longest / (_MAX_SOURCE_HOP * size)))


def _plan_frames(
    y: Samples, sr: float, source: Positions, output: Positions, centres: Positions, size: int
) -> Frames:
    """Find each frame's start, its distance from the last one, and the jump that resets a bin."""
    attacks = find_attacks(y, sr, _ATTACK_GAP * size)
    reach = _ATTACK_REACH * size
    positions = bend(centres, source, output, attacks, reach)
    starts = np.rint(positions).astype(np.int64) - size // 2
    if (starts[1:] == starts[:-1]).any():
        # A frequency is measured between two different frames: make starts even and odd in turn.
        starts += (starts + np.arange(len(starts))) % 2
    source_hops = np.full(len(starts), size, np.float32)
    source_hops[1:] = starts[1:] - starts[:-1]

    mapped = np.interp(attacks, source, output)
    in_attack = mapped.searchsorted(centres + reach) > mapped.searchsorted(centres - reach)
    # Left with the rotation of the quiet before it, an entering attack would sound early too.
    enters = attacks.searchsorted(starts + size) > attacks.searchsorted(starts + size // 2)
    jumps = np.where(enters, _ENTRY_JUMP, np.inf).astype(np.float32)
    jumps[in_attack] = _ATTACK_JUMP
    jumps[0] = 0  # start in phase with the source
    return starts.reshape(-1, LANES), source_hops.reshape(-1, LANES), jumps.reshape(-1, LANES)


@lru_cache
def _hann(size: int) -> Samples:
    return (0.5 - 0.5 * np.cos(2 * np.pi * np.arange(size) / size)).astype(np.float32)


def _passband(size: int, ratio: float) -> Samples:
    """Compute the gain of each bin, so that reading at `ratio` aliases nothing."""
    edge = size / 2 / max(1.0, ratio)
    fade = ((1 - _ROLL_OFF) * edge, edge), (1, 1 if ratio == 1 else 0)
    return np.interp(np.arange(size // 2 + LANES), *fade).astype(np.float32)
