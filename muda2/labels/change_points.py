"""Chords, keys and segments that are stored as instants, each of which holds until the next."""

from dataclasses import replace

import numpy as np

from muda2.labels.kinds import Kind
from muda2.labels.placement import within
from muda2.labels.retime import Timeline
from muda2.labels.time_map import SAME_TIME_S, Times
from muda2.labels.track import Track


def marks_changes(track: Track, kind: Kind) -> bool:
    """Tell whether the rows are change points, and not spans or labels of the whole track."""
    if not kind.holds or not len(track) or np.count_nonzero(track.durations):
        return False
    return track.times[-1] > 0 or not kind.whole_track


def with_held_spans(track: Track, kind: Kind, duration: float) -> Track:
    """Give change points the durations for which they hold. Other rows stay as they are."""
    if not marks_changes(track, kind):
        return track
    return replace(track, durations=_next_changes(track, duration) - track.times)


def as_change_points(track: Track, kind: Kind, timeline: Timeline) -> Track:
    """Store spans as change points again, unless one would then hold through a gap."""
    gaps = track.ends[track.ends < _next_changes(track, timeline.duration) - 1e-3]
    if kind.in_silence == "stay" and timeline.silence:
        gaps = gaps[~within(gaps + SAME_TIME_S, timeline.silence)]
    return track if len(gaps) else replace(track, durations=np.zeros(len(track)))


def _next_changes(track: Track, duration: float) -> Times:
    """Find when the next row begins; each level of a multi_segment is a series of its own."""
    levels = np.array([str(v.get("level")) if type(v) is dict else "" for v in track.values])
    ends = np.empty(len(track))
    for level in set(levels.tolist()):
        times = track.times[levels == level]
        following = np.append(times, max(duration, times[-1]))
        ends[levels == level] = following[np.searchsorted(times, times, "right")]
    return ends
