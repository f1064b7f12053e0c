"""Move one table of labels in time: through a time map, then around silence."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from muda2.labels.kinds import LabelKind
from muda2.labels.midi_timing import retime_part
from muda2.labels.placement import (
    Placement,
    exact_durations,
    join,
    outside_silence,
    through_cuts,
    touching,
    within,
)
from muda2.labels.silence import fill_silence
from muda2.labels.table import Column, LabelTable
from muda2.labels.tempo_curve import TempoCurve
from muda2.labels.time_map import SAME_TIME_S, Span, TimeMap, Times

# A tag that misses no more than this of either end of the recording describes all of it.
WHOLE_TRACK_SLACK_S = 0.05
# Time 0 with duration 0 means the whole track, so an instant that lands on 0 lasts this long.
_INSTANT_S = 1e-6
# Change points may hold through a gap this short, which rounding to samples leaves.
_NO_GAP_S = 1e-3
_SAME_TEMPO = 1e-9
_FEW_ROWS = 1000


@dataclass
class Timeline:
    """One step's change of time, shared by all the tables that it moves."""

    time_map: TimeMap | None
    silence: Sequence[Span]  # masks and padding, sorted and disjoint
    source_duration: float
    duration: float

    @cached_property
    def cuts(self) -> bool:
        """Whether any of the source is left out, repeated or reordered."""
        if self.time_map is None:
            return False
        return self.time_map.windows(self.source_duration) != [(-np.inf, np.inf)]

    @cached_property
    def source_span(self) -> Span:
        """The first and the last moment of the source that is kept."""
        windows = self.time_map.windows(self.source_duration) if self.time_map else []
        return min(w[0] for w in windows), max(w[1] for w in windows)

    @cached_property
    def steady_stretch(self) -> float | None:
        """The output seconds for each source second, if that is the same throughout."""
        pieces = self.time_map.pieces.tolist() if self.time_map else [(0, 1, 0, 1)]
        slopes = [abs((end - start) / (last - first)) for first, last, start, end in pieces]
        if max(slopes) - min(slopes) > _SAME_TEMPO:
            return None
        return 1.0 if abs(slopes[0] - 1) < _SAME_TEMPO else slopes[0]


@dataclass
class TimeChange:
    """What a time rule may ask about the rows of `table`, which lie at their new times."""

    table: LabelTable
    source: LabelTable
    placed: Placement
    timeline: Timeline
    is_whole_track: NDArray[np.bool_]

    @property
    def is_steady(self) -> bool:
        """Whether all of the tempo has changed alike, in this step and in those before."""
        return self.timeline.steady_stretch is not None and "tempo_curve" not in self.source.marks

    @cached_property
    def tempo_curves(self) -> tuple[TempoCurve, TempoCurve]:
        """How the tempo varied before the change, and how it does after."""
        timeline, mark = self.timeline, self.source.marks.get("tempo_curve")
        before = TempoCurve.from_mark(mark, timeline.source_duration)
        if timeline.time_map is None:
            return before, before
        return before, before.mapped(timeline.time_map, timeline.duration)

    @cached_property
    def stretch(self) -> Times:
        """The output seconds for each source second, over each row."""
        if self.is_steady:
            return np.full(len(self.table), self.timeline.steady_stretch)
        (before, after), placed, whole = self.tempo_curves, self.placed, self.is_whole_track
        source_ends = np.where(whole, np.inf, self.source.ends[placed.rows])
        ratios = before.mean(self.source.times[placed.rows], source_ends)
        ratios /= after.mean(placed.starts, np.where(whole, np.inf, placed.ends))
        return np.where(np.abs(ratios - 1) < _SAME_TEMPO, 1.0, ratios)


def retime(
    table: LabelTable,
    kind: LabelKind,
    timeline: Timeline,
    rule: Callable[[Column, TimeChange], Column] | None = None,
) -> LabelTable:
    """Move the rows, let `rule` update their values, and label the silence."""
    if timeline.cuts and len(table) > _FEW_ROWS and not (kind.holds or kind.whole_track):
        table = table.near(*timeline.source_span)  # So an excerpt costs the same in any recording.
    is_held = holds_change_points(table, kind)
    if is_held:
        table = replace(
            table, durations=next_changes(table, timeline.source_duration) - table.times
        )
    change = _move(table, kind, timeline)
    if table.midi:
        change.table.midi = retime_part(table.midi, change)
    table = change.table
    if rule and len(table):
        table = replace(table, values=rule(table.values, change))
        if kind.name == "context" and not change.is_steady:  # One value now hides a curve.
            table = table.with_marks(tempo_curve=change.tempo_curves[1].to_mark())
    if timeline.silence:
        table = fill_silence(table, kind, timeline.silence)
    if is_held and not _has_gaps(table, kind, timeline):
        return replace(table, durations=np.zeros(len(table)))
    return table


def holds_change_points(table: LabelTable, kind: LabelKind) -> bool:
    """Tell whether the rows are instants that each hold until the next."""
    if not kind.holds or not len(table) or np.count_nonzero(table.durations):
        return False
    return table.times[-1] > 0 or not kind.whole_track


def next_changes(table: LabelTable, duration: float) -> Times:
    """Find when the next row begins; each level of a multi_segment is a series of its own."""
    levels = np.zeros(len(table))
    if table.namespace == "multi_segment":
        levels = np.array([str(v.get("level")) if type(v) is dict else "" for v in table.values])
    ends = np.empty(len(table))
    for level in np.unique(levels):
        times = table.times[levels == level]
        following = np.append(times, max(duration, times[-1]))
        ends[levels == level] = following[times.searchsorted(times, "right")]
    return ends


def _has_gaps(table: LabelTable, kind: LabelKind, timeline: Timeline) -> bool:
    gaps = table.ends[table.ends < next_changes(table, timeline.duration) - _NO_GAP_S]
    if kind.in_silence == "stay" and timeline.silence:
        gaps = gaps[~within(gaps + SAME_TIME_S, timeline.silence)]
    return len(gaps) > 0


def _move(table: LabelTable, kind: LabelKind, timeline: Timeline) -> TimeChange:
    time_map, placed = timeline.time_map, Placement.unmoved(table.times, table.ends)
    parts, is_whole = [], np.zeros(len(table), bool)
    if kind.whole_track and np.count_nonzero(is_whole := table.ends == 0):
        parts.append(placed.take(is_whole))
        placed = placed.take(~is_whole)
    if time_map and timeline.cuts:
        placed = through_cuts(placed, time_map, timeline.source_duration, kind.instant_below_s)
    elif time_map:
        placed = placed.through(time_map.passages[0])
    if timeline.silence and kind.in_silence != "stay":
        stays = _stays_in_silence(table, placed, kind, timeline)
        parts.append(placed.take(stays))
        placed = outside_silence(placed.take(~stays), timeline.silence, kind.instant_below_s)

    values, confidences = table.values, table.confidences
    no_attack, no_release = table.no_attack, table.no_release
    if has_other_rows := timeline.cuts or parts:
        placed = join([*parts, placed])
        table.refuse_growth_to(len(placed.rows))
        placed = placed.take(np.lexsort((placed.rows, placed.starts)))
        values, confidences = values[placed.rows], confidences[placed.rows]
        no_attack, no_release = no_attack[placed.rows], no_release[placed.rows]
        is_whole = is_whole[placed.rows]
        if kind.has_attack:
            no_attack |= placed.skipped > SAME_TIME_S
            no_release |= placed.is_cut_short
    starts, ends = placed.starts, placed.ends
    if time_map and len(time_map.passages) > 1 and len(starts):
        ends = touching(starts, ends)  # The two sides of a seam may differ in the last bit.
    starts, durations = exact_durations(starts, ends)
    if kind.whole_track and has_other_rows:
        durations[(ends == 0) & ~is_whole] = _INSTANT_S
    columns = starts, durations, values, confidences, no_attack, no_release
    covers = _covered_span(table, timeline, has_rows=len(starts) > 0)
    moved = LabelTable(table.namespace, *columns, covers, table.marks, table.metadata)
    return TimeChange(moved, table, placed, timeline, is_whole)


def _stays_in_silence(
    table: LabelTable, placed: Placement, kind: LabelKind, timeline: Timeline
) -> NDArray[np.bool_]:
    if kind.in_silence == "unvoice":
        is_point = placed.ends - placed.starts < kind.instant_below_s
        return is_point & within(placed.starts, timeline.silence)
    if kind.whole_track:
        starts, ends = table.times[placed.rows], table.ends[placed.rows]
        slack = min(WHOLE_TRACK_SLACK_S, timeline.source_duration / 20)
        return (starts <= slack) & (ends >= timeline.source_duration - slack)
    return np.zeros(len(placed.rows), bool)


def _covered_span(
    table: LabelTable, timeline: Timeline, has_rows: bool
) -> tuple[float | None, float | None]:
    """Map the time and duration that the annotation claims to cover. Null stays null."""
    time, duration = table.covers
    if timeline.time_map is None:
        return time, duration
    start = time or 0.0
    end = max(start, timeline.source_duration) if duration is None else start + duration
    if timeline.cuts:
        heard = timeline.time_map.image(start, end, timeline.source_duration)
        if start >= timeline.source_duration or (has_rows and not heard):
            heard = 0.0, timeline.duration
        start, end = heard or (0.0, 0.0)
    else:
        start, end = (float(timeline.time_map.passages[0](time)) for time in (start, end))
    if time is None:
        return None, None if duration is None else end
    return start, None if duration is None else end - start
