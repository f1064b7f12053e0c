"""The stretch and shift engine: a phase vocoder that follows any time map.

A shift is a stretch by the pitch ratio, read back at that speed. Frames are evenly spaced in the
stretched signal and cut from the source wherever the map says. docs/engine.md gives the method.
"""

import math
from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from muda2.dsp import Samples
from muda2.dsp.jit import read_only
from muda2.dsp.lanes import LANES
from muda2.dsp.phases import Rotator
from muda2.dsp.resample import TAPS, read_evenly
from muda2.dsp.stft import Stft
from muda2.dsp.transients import Positions, bend, find_attacks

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
    """At least `length` stretched samples, as blocks and the positions at which they start.

    Each block repeats the last `TAPS` samples of the one before, whose memory it takes over.
    """
    stft = Stft(len(y), min(_WINDOW_SECONDS * sr, y.shape[1]))
    size = stft.size
    hop = _choose_hop(size, source, output)
    lead = (size // 2 - 1) // hop  # frames centred before 0 that still reach it
    groups = math.ceil((length + size // 2 + lead * hop) / (LANES * hop))
    centres = (np.arange(groups * LANES, dtype=np.float64) - lead) * hop
    starts, source_hops, jumps = _plan_frames(y, sr, source, output, centres, size)
    rotator = Rotator(len(y), size, hop, _passband(stft, ratio))

    step = LANES * hop
    buffer = np.zeros((len(y), TAPS + min(_BLOCK_SAMPLES, groups * step) + step + size), np.float32)
    first, filled = -lead * hop - size // 2 - TAPS, TAPS
    for group in range(groups):
        stft.analyse(y, starts[group])
        rotations = rotator.rotations(stft.spectra, source_hops[group], jumps[group])
        stft.synthesise(rotations, buffer, filled, hop)
        filled += step
        if filled >= _BLOCK_SAMPLES or group == groups - 1:
            yield buffer[:, :filled], first
            buffer[:, : TAPS + size] = buffer[:, filled - TAPS : filled + size]
            buffer[:, TAPS + size :] = 0
            first, filled = first + filled - TAPS, TAPS


def _choose_hop(size: int, source: Positions, output: Positions) -> int:
    """A quarter of a window, or less where the map runs so fast that frames would lose touch."""
    hop = size // _MIN_OVERLAP
    longest = max(np.interp(output + hop, output, source) - source)
    return max(1, hop // math.ceil(longest / (_MAX_SOURCE_HOP * size)))


def _plan_frames(
    y: Samples, sr: float, source: Positions, output: Positions, centres: Positions, size: int
) -> tuple[NDArray[np.int64], Samples, Samples]:
    """Each frame's start, its distance from the previous start, and the jump that resets a bin."""
    attacks = find_attacks(y, sr, _ATTACK_GAP * size)
    reach = _ATTACK_REACH * size
    positions = bend(centres, source, output, attacks, reach)
    starts = np.rint(positions).astype(np.int64) - size // 2
    if not np.diff(starts).all():
        # A frequency is measured between two different frames: make starts even and odd in turn.
        starts += (starts + np.arange(len(starts))) % 2
    source_hops = np.diff(starts, prepend=starts[0] - size).astype(np.float32)

    mapped = np.interp(attacks, source, output)
    in_attack = np.searchsorted(mapped, centres + reach) > np.searchsorted(mapped, centres - reach)
    # Left with the rotation of the quiet before it, an entering attack would sound early too.
    enters = np.searchsorted(attacks, starts + size) > np.searchsorted(attacks, starts + size // 2)
    jumps = np.where(enters, _ENTRY_JUMP, np.inf).astype(np.float32)
    jumps[in_attack] = _ATTACK_JUMP
    jumps[0] = 0  # start in phase with the source
    return starts.reshape(-1, LANES), source_hops.reshape(-1, LANES), jumps.reshape(-1, LANES)


def _passband(stft: Stft, ratio: float) -> Samples:
    """Gains that remove what reading at `ratio` would alias."""
    bins = np.arange(stft.spectra.shape[1], dtype=np.float32)
    if ratio == 1:
        return np.ones_like(bins)
    edge = stft.size / 2 / max(1.0, ratio)
    return np.clip((edge - bins) / (_ROLL_OFF * edge), 0, 1).astype(np.float32)
