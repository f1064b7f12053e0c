"""Move one track in time: through a time map, then around silence."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import jams
import numpy as np

from muda2.labels import silence as fills
from muda2.labels.bulk import replaced
from muda2.labels.kinds import Kind
from muda2.labels.placement import (
    Placement,
    audible,
    exact_durations,
    joined,
    mapped,
    touching,
    within,
)
from muda2.labels.tempo_curve import MARK, TempoCurve
from muda2.labels.time_map import SAME_TIME_S, Span, TimeMap, Times
from muda2.labels.track import Track, marks, refuse_too_many

# A tag that misses no more than this of either end of the recording describes all of it.
WHOLE_TRACK_SLACK_S = 0.05
# An instant that lands on 0 lasts this long, or it would come to mean the whole track.
_INSTANT_S = 1e-6


@dataclass(frozen=True)
class Timeline:
    """One step's change of time, shared by all the tracks that it moves."""

    time_map: TimeMap | None
    silence: Sequence[Span]  # masks and padding, sorted and disjoint
    source_duration: float
    duration: float

    @cached_property
    def cuts(self) -> bool:
        if self.time_map is None:
            return False
        return self.time_map.windows(self.source_duration) != [(-np.inf, np.inf)]


@dataclass(frozen=True)
class Moved:
    """A track's rows at their new times, and what a rule needs to update their values."""

    track: Track
    placed: Placement
    timeline: Timeline
    whole_track: np.ndarray
    source: Track

    @cached_property
    def tempo_curves(self) -> tuple[TempoCurve, TempoCurve]:
        """The curve before the change, and after it."""
        timeline, mark = self.timeline, marks(self.source.header).get(MARK)
        before = TempoCurve.from_mark(mark, timeline.source_duration)
        if timeline.time_map is None:
            return before, before
        return before, before.mapped(timeline.time_map, timeline.duration)

    @cached_property
    def stretch(self) -> Times:
        """The output seconds for each source second, over each row."""
        (before, after), rows, whole = self.tempo_curves, self.placed.rows, self.whole_track
        old_ends = np.where(whole, np.inf, self.source.ends[rows])
        new_ends = np.where(whole, np.inf, self.placed.ends)
        ratios = before.mean(self.source.times[rows], old_ends)
        ratios /= after.mean(self.placed.starts, new_ends)
        return np.where(np.abs(ratios - 1) < 1e-12, 1.0, ratios)


def move(track: Track, kind: Kind, timeline: Timeline) -> Moved:
    """Place the rows of a track. Their values are unchanged, and silence is not yet filled."""
    times, ends = track.times, track.ends
    placed = Placement.unmoved(times, ends)
    parts, whole = [], np.zeros(len(track), bool)
    if kind.whole_track and (whole := (times == 0) & (ends == 0)).any():
        parts.append(placed.take(whole))
        placed = placed.take(~whole)
    if timeline.time_map and not timeline.cuts:
        run = timeline.time_map.runs[0]
        starts = run(placed.starts)
        placed = Placement(
            placed.rows,
            starts,
            starts if placed.ends is placed.starts else run(placed.ends),
            placed.skipped,
        )
    elif timeline.time_map:
        placed = joined(mapped(placed, timeline.time_map, timeline.source_duration, kind))
    if timeline.silence and kind.in_silence != "stay":
        stays = _stays_in_silence(track, placed, kind, timeline)
        parts.append(placed.take(stays))
        placed = audible(placed.take(~stays), timeline.silence, kind.instant_below_s)
    placed = joined([*parts, placed])
    same_rows = not (timeline.cuts or timeline.silence or parts)
    if not same_rows:
        placed = placed.take(np.lexsort((placed.rows, placed.starts)))
    if placed.ends is placed.starts:
        starts, durations = placed.starts, np.zeros(len(placed.rows))
    elif timeline.time_map and len(timeline.time_map.runs) > 1:
        # Each run rounds on its own, so the two sides of a seam may differ in the last bit.
        starts, durations = exact_durations(placed.starts, touching(placed.starts, placed.ends))
    else:
        starts, durations = exact_durations(placed.starts, placed.ends)
    rows = placed.rows
    refuse_too_many(len(rows), track)

    def column(items: Sequence[Any]) -> Sequence[Any]:
        return items if same_rows else [items[row] for row in rows.tolist()]

    no_attack = track.no_attack
    if not same_rows:
        no_attack, whole = no_attack[rows], whole[rows]
        no_attack |= kind.has_attack & (placed.skipped > SAME_TIME_S)
        if kind.whole_track:
            durations = np.where((placed.ends == 0) & ~whole, _INSTANT_S, durations)
    header = _moved_header(track.header, timeline, has_rows=len(rows) > 0)
    moved = Track(
        header, starts, durations, column(track.values), column(track.confidences), no_attack
    )
    return Moved(moved, placed, timeline, whole, track)


def fill_silence(track: Track, kind: Kind, timeline: Timeline) -> Track:
    """Say that nothing sounds in the silence, in the kinds of label that can."""
    if timeline.silence and kind.silent_value is not None:
        return fills.with_spans(track, timeline.silence, kind.silent_value)
    if timeline.silence and kind.in_silence == "unvoice":
        return fills.with_unvoiced_points(track, timeline.silence)
    return track


def _stays_in_silence(
    track: Track, placed: Placement, kind: Kind, timeline: Timeline
) -> np.ndarray:
    if kind.in_silence == "unvoice":
        is_point = placed.ends - placed.starts < kind.instant_below_s
        return is_point & within(placed.starts, timeline.silence)
    if kind.whole_track:
        starts, ends = track.times[placed.rows], track.ends[placed.rows]
        slack = min(WHOLE_TRACK_SLACK_S, timeline.source_duration / 20)
        return (starts <= slack) & (ends >= timeline.source_duration - slack)
    return np.zeros(len(placed.rows), bool)


def _moved_header(header: jams.Annotation, timeline: Timeline, has_rows: bool) -> jams.Annotation:
    """Map the span that the annotation claims to cover."""
    if timeline.time_map is None:
        return header
    start = header.time or 0.0
    end = (
        max(start, timeline.source_duration) if header.duration is None else start + header.duration
    )
    if not timeline.cuts:
        start, end = (float(timeline.time_map.runs[0](time)) for time in (start, end))
    else:
        heard = timeline.time_map.image(start, end, timeline.source_duration)
        if start >= timeline.source_duration or (has_rows and not heard):
            heard = 0.0, timeline.duration
        start, end = heard or (0.0, 0.0)
    if header.time is None:
        return replaced(header, duration=None if header.duration is None else end)
    return replaced(header, time=start, duration=None if header.duration is None else end - start)
