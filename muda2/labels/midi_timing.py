"""Move a MIDI part in time.

Where the source is cut or masked, the pedals lift, and what is in force is stated again where it
goes on. The tempo follows the time map, and the metre is stated again on the next bar line.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import chain

import numpy as np

from muda2.labels import general_midi as gm
from muda2.labels.midi_events import (
    CHANNEL_SETTING_ORDER,
    CUT_NOTE_ORDER,
    FILE_SETTING_ORDER,
    NAMES,
    MidiEvents,
    Rows,
)
from muda2.labels.midi_part import MidiPart
from muda2.labels.placement import within
from muda2.labels.time_map import SAME_TIME_S, Passage, Span, Times
lazy from muda2.labels.retime import TimeChange, Timeline
lazy from muda2.labels.table import LabelTable

_SAME_BEAT = 1e-6


def can_reverse(table: LabelTable, part: MidiPart) -> bool:
    """Tell whether nothing but the program and the tempo changes once the notes have begun."""
    events, row = part.events, _first_row_after_setup(table, part)
    later, setup = events.take(slice(row, None)), events.take(events.in_force(row))
    is_free = later.is_meta(*NAMES, gm.TEMPO, gm.END_OF_TRACK) | later.is_control(*gm.BANK)
    is_free |= (later.kinds <= gm.NOTE_ON) | (later.kinds == gm.PROGRAM)
    is_free |= (later.channels >= 0) & (later.channels != part.channel)
    said_again = {*setup.messages, *events.metres.messages[:1]}
    is_held = part.channel in _pedals_down(setup).channels
    return not is_held and said_again.issuperset(later.messages[~is_free])


def retime_part(part: MidiPart, change: TimeChange) -> MidiPart:
    """Move the strokes as their table's rows have moved, and the events with them."""
    timeline, events, drift = change.timeline, part.events, part.drift
    if time_map := timeline.time_map:
        windows = time_map.windows(timeline.source_duration)
        played = [
            (p, (max(w[0], 0.0), w[1])) for p, w in zip(time_map.passages, windows, strict=True)
        ]
        if any(passage.is_reversed for passage in time_map.passages):
            events = _setup_alone(events, _first_row_after_setup(change.source, part))
        events = _through_passages(events, played, change.source)
        if drift.size > 2:
            drift = np.hstack([_map_steps(drift[0], drift[1], *each) for each in played])
    if timeline.silence:
        events = _around_silence(events, timeline.silence, timeline.duration)
    if is_cut := timeline.cuts or bool(timeline.silence):
        events = events.take(events.kinds > gm.NOTE_ON)  # Each note now has its own note-off.
    return replace(part, strokes=_move_strokes(part, change, is_cut), events=events, drift=drift)


def _move_strokes(part: MidiPart, change: TimeChange, is_cut: bool) -> np.ndarray:
    table, strokes = change.table, part.strokes[change.placed.rows]
    releases = strokes["release"]
    passages = change.timeline.time_map.passages if change.timeline.time_map else []
    starts = [float(passage.output.min()) for passage in passages]
    firsts = [0, *table.times.searchsorted(np.array(starts[1:]) - SAME_TIME_S), len(table)]
    for passage, first, last in zip(passages, firsts, firsts[1:], strict=False):
        releases[first:last] = np.inf if passage.is_reversed else passage(releases[first:last])
        if passage.is_reversed:
            strokes["off_order"][first:last] = CUT_NOTE_ORDER
    np.clip(releases, table.times, table.ends, out=releases)
    if is_cut:
        strokes["off_kind"][strokes["off_kind"] == 0] = gm.NOTE_OFF
        strokes["off_order"][_is_at_a_seam(releases, starts, change.timeline)] = CUT_NOTE_ORDER
    return strokes


def _is_at_a_seam(times: Times, starts: list[float], timeline: Timeline) -> np.ndarray:
    seams = np.unique([*starts, *(start for start, _ in timeline.silence)])
    return seams.searchsorted(times + SAME_TIME_S) > seams.searchsorted(times - SAME_TIME_S)


def _through_passages(
    events: MidiEvents, played: Sequence[tuple[Passage, Span]], table: LabelTable
) -> MidiEvents:
    parts, furthest, n_rows = list[MidiEvents](), 0, 0
    for index, (passage, (low, high)) in enumerate(played):
        begins, ends = sorted(max(float(passage(time)), 0.0) for time in (low, high))
        start, stop = events.row_at(low), events.row_at(high)
        own = list(_tempos_and_metres(events, passage, (low, high), begins))
        if passage.is_reversed:  # Only the setup is left, at time 0.
            start = stop = len(events)
        if index:
            after = int(events.times.searchsorted(low + SAME_TIME_S))
            own.append(_stated_at(events.undoing(max(after, start), furthest), begins))
        if start:
            own.append(_stated_at(events.take(events.in_force(start)), begins))
        inside = events.take(slice(start, stop))
        tempos = inside.tempos * passage.stretch(inside.times + SAME_TIME_S)
        own.append(replace(inside, times=np.maximum(passage(inside.times), begins), tempos=tempos))
        if high < math.inf:
            own += [_lifts(events, stop, ends), MidiEvents.of(ends, [b"\xff\x2f"])]
        moved = MidiEvents.join(own)
        if index or begins:  # A track is named once, at its start.
            is_name = moved.is_meta(*NAMES) & (moved.times <= begins + SAME_TIME_S)
            moved.times[is_name] = 0
            moved = moved.take(~is_name) if index else moved
        # Rounding must not put an event before the last of the passage before.
        parts.append(
            replace(moved, times=np.maximum(moved.times, parts[-1].times.max(initial=0)))
            if parts
            else moved
        )
        furthest, n_rows = max(furthest, stop), n_rows + len(moved)
        table.refuse_growth_to(n_rows)
    return MidiEvents.join(parts).in_time_order()


def _tempos_and_metres(
    events: MidiEvents, passage: Passage, window: Span, begins: float
) -> Iterator[MidiEvents]:
    """Yield the changes of tempo and metre that a passage needs besides the source's own."""
    (low, high), tempo_map, metres = window, events.tempo_map, events.metres
    is_reversed, is_from_start = passage.is_reversed, not (low or begins or passage.is_reversed)
    first, last = tempo_map.times.searchsorted([low - SAME_TIME_S, high])
    changes, knots = tempo_map.times[max(first, 1) : last], passage.source[1:-1]
    times = np.concatenate([[low], knots[(knots > low) & (knots < high)]])
    if is_reversed:
        times = np.union1d(times, changes)
    elif len(changes) and changes[0] <= low + SAME_TIME_S:
        times = times[1:]
    tempos = tempo_map.tempos[tempo_map.times[1:].searchsorted(times + SAME_TIME_S)]
    tempos = tempos * passage.stretch(times + SAME_TIME_S)
    if len(times) and not (is_from_start and tempos.tolist() == [gm.USUAL_TEMPO] and not times[0]):
        moved = passage(np.append(times[1:], high) if is_reversed else times)
        messages = [bytes([gm.META, gm.TEMPO])] * len(times)
        yield MidiEvents.of(np.maximum(moved, begins), messages, tempo_map.track, tempos=tempos)
    if is_from_start:
        return

    now = high if is_reversed else low
    at = int(metres.times.searchsorted(now + SAME_TIME_S))
    metre = metres.take([at - 1]) if at else MidiEvents.of(0, [gm.USUAL_METRE])
    if is_reversed or not at or metre.times[0] < low - SAME_TIME_S:
        yield _stated_at(metre, begins)
    beats_in_bar = 4 * metre.messages[0][2] / 2 ** int.from_bytes(metre.messages[0][3:4])
    since = tempo_map.beats_at(metre.times[0])
    bars = (tempo_map.beats_at(now) - since) / beats_in_bar
    if abs(bars - round(bars)) > _SAME_BEAT:
        bar_line = tempo_map.times_at(since + (math.floor(bars) + (not is_reversed)) * beats_in_bar)
        next_metre = metres.times[at] if at < len(metres) else math.inf
        if low < bar_line < min(high, next_metre) - _SAME_BEAT:
            yield _stated_at(metre, passage(bar_line))


def _around_silence(events: MidiEvents, silence: Sequence[Span], duration: float) -> MidiEvents:
    """Leave out what is played or sung in silence. The tempo, metre and key go on through it."""
    stays = (events.kinds == gm.META) & ~events.is_meta(gm.TEXT, gm.LYRIC)
    added = []
    for low, high in silence:
        start, stop = events.row_at(low), events.row_at(high)
        added.append(_lifts(events, start, low))
        if high < duration - SAME_TIME_S:
            rows = events.in_force(stop)
            is_stated = (events.channels[rows] >= 0) | ((rows >= start) & ~stays[rows])
            added.append(_stated_at(events.take(rows[is_stated]), high))
    kept = events.take(stays | ~within(events.times, silence))
    # An event that rounding has put just before the end of a silence belongs after it.
    edges = np.fromiter(chain(*silence, [np.inf]), float)
    nearest = edges[edges.searchsorted(kept.times)]
    kept = replace(kept, times=np.where(nearest - kept.times <= SAME_TIME_S, nearest, kept.times))
    return MidiEvents.join([*added, kept]).in_time_order()


def _first_row_after_setup(table: LabelTable, part: MidiPart) -> int:
    first_note = float(table.times[0]) if len(table) else 0.0
    return int(part.events.times.searchsorted(first_note + SAME_TIME_S))


def _setup_alone(events: MidiEvents, row: int) -> MidiEvents:
    """Keep the tempos, the metres and, at time 0, the settings in force at a row."""
    setup = events.take(events.in_force(row))
    setup = _stated_at(setup.take(~setup.is_control(*gm.HOLDING_PEDALS)), 0)
    return MidiEvents.join([setup, events.take(events.is_meta(gm.TEMPO, gm.METRE))])


def _stated_at(events: MidiEvents, time: float) -> MidiEvents:
    orders = np.where(events.kinds < gm.SYSEX, CHANNEL_SETTING_ORDER, FILE_SETTING_ORDER)
    return replace(events, times=np.full(len(events), time, float), orders=orders)


def _pedals_down(settings: MidiEvents) -> MidiEvents:
    is_down = settings.is_control(*gm.HOLDING_PEDALS) & (settings.heads[2] >= gm.PEDAL_DOWN_FROM)
    return settings.take(is_down)


def _lifts(events: MidiEvents, row: int, time: float) -> MidiEvents:
    """Build the events that lift the pedals which are down just before a row."""
    down = _pedals_down(events.take(events.in_force(row)))
    messages = [message[:2] + b"\0" for message in down.messages]
    return MidiEvents.of(time, messages, down.tracks, down.ports, CHANNEL_SETTING_ORDER)


def _map_steps(times: Times, values: Times, passage: Passage, window: Span) -> Times:
    """Map the part that a passage plays of a series whose values each hold until the next."""
    rows: Rows = np.arange(
        times[1:].searchsorted(window[0], "right"), times[1:].searchsorted(window[1]) + 1
    )
    edges = np.concatenate([window[:1], times[rows[1:]], window[1:]])
    if passage.is_reversed:
        return np.array([passage(edges[1:]), values[rows]])[:, ::-1]
    return np.array([passage(edges[:-1]), values[rows]])
