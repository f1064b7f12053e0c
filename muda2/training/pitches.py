"""The pitch of each row of a note or f0 track, and the time for which an f0 point stands."""

from collections.abc import Callable
from typing import Any

import numpy as np

from muda2.labels.kinds import KINDS
from muda2.labels.time_map import Times
from muda2.labels.track import Track
from muda2.labels.values import hertz, midi_number

# Points further apart than this many hops have silence between them. A warp makes hops uneven.
MAX_GAP_HOPS = 3
# The hop of a track with too few points to show its own, and the longest that is believed.
LONE_POINT_S = 0.01
MAX_HOP_S = 0.25


def frequencies(track: Track) -> Times:
    """Each row's pitch in Hz; 0 where it is unvoiced or null."""
    read = midi_number if track.namespace.endswith("_midi") else hertz
    numbers = np.array([_pitch(value, read) for value in track.values], float)
    if track.namespace.endswith("_midi"):
        is_voiced = numbers > 0 if track.namespace == "pitch_midi" else numbers >= 0
        numbers = np.where(is_voiced, 440 * 2 ** ((np.minimum(numbers, 1000) - 69) / 12), 0)
    return np.where(np.isfinite(numbers) & (numbers > 0), numbers, 0.0)


def note_numbers(hz: Times) -> np.ndarray:
    """The nearest MIDI note, halves going up; -1 for 0 Hz and outside 0 to 127."""
    with np.errstate(divide="ignore"):
        notes = np.floor(np.round(69 + 12 * np.log2(hz / 440), 9) + 0.5)
    return np.where((notes >= 0) & (notes < 128), notes, -1).astype(np.intp)


def point_spans(track: Track, duration: float) -> tuple[Times, Times]:
    """From halfway to the point before to halfway to the next; a held pitch keeps its own span."""
    starts, ends = track.times.copy(), track.ends.copy()
    contours: dict[Any, list[int]] = {}
    for row in np.flatnonzero(track.durations < KINDS["f0"].instant_below_s).tolist():
        value = track.values[row]
        contours.setdefault(value.get("index") if type(value) is dict else 0, []).append(row)
    for rows in contours.values():
        times, point = np.unique(track.times[rows], return_inverse=True)
        gaps = np.diff(times)
        hop = min(float(np.median(gaps)), MAX_HOP_S) if len(gaps) else LONE_POINT_S
        joined, middles = gaps <= MAX_GAP_HOPS * hop, times[:-1] + gaps / 2
        before, after = times - hop / 2, times + hop / 2
        before[1:][joined] = after[:-1][joined] = middles[joined]
        # At either end of the recording, the nearer neighbour may have been cut away.
        if times[0] < hop:
            before[0] = 0
        if times[-1] + hop >= duration:
            after[-1] = max(after[-1], duration)
        starts[rows], ends[rows] = before[point], after[point]
    return starts, ends


def _pitch(value: Any, read: Callable[[Any], float]) -> float:
    if isinstance(value, dict):
        value = value.get("frequency") if value.get("voiced", True) else None
    return np.nan if value is None else value if type(value) is float else read(value)
