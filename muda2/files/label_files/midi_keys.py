"""Match the note-ons and note-offs of one key.

MIDI does not say which note-off belongs to which note-on, and files overlap notes of one key, lose
note-offs and put them in other tracks, so a key's events are matched once all are known.
"""

import math
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple


@dataclass
class PedalPress:
    end: float = math.inf


class KeyEvent(NamedTuple):
    """A note-on or note-off. With no `track`, it is a note-off for all notes of the key."""

    time: float
    is_on: bool
    track: int | None
    pedal: PedalPress | None  # The press of the sustain pedal that was in force.
    row: int = -1  # Its place among the file's events, for a note-off.


class NoteEnd(NamedTuple):
    """When a note stops sounding and when its key is released: infinite if nothing ends it."""

    heard: float
    release: float
    row: int  # That of its own note-off, or -1.


def note_ends(events: list[KeyEvent]) -> Iterator[NoteEnd]:
    """Yield the end of each note-on's note."""
    offs = _pair_within_tracks(events)
    events = [*events, KeyEvent(math.inf, True, None, None)]  # So that each has a next.
    times = [event.time for event in events]
    ons = [index for index, event in enumerate(events) if event.is_on]
    for index, next_on in pairwise(ons):
        event = events[index]
        # A note with no note-off of its own ends at whatever happens to its key next.
        release = events[offs.get(index, bisect_right(times, event.time))]
        if release.is_on and _follows_its_own_off(events, index):
            release = event
        held_until = release.pedal.end if release.pedal else release.time
        heard = max(release.time, min(held_until, times[next_on]))
        yield NoteEnd(heard, release.time, release.row if index in offs else -1)


def _pair_within_tracks(events: list[KeyEvent]) -> dict[int, int]:
    """Map the index of each note-on that has a note-off in its own track to that note-off's.

    Matching them like brackets finds the note-ons that have none. The others are then paired first
    in, first out, which is how sequencers write notes that overlap.
    """
    waiting: dict[int, list[int]] = defaultdict(list)
    matched: dict[int, list[tuple[int, int]]] = defaultdict(list)
    for index, event in enumerate(events):
        if event.track is None:
            waiting.clear()
        elif event.is_on:
            waiting[event.track].append(index)
        elif ons := waiting[event.track]:
            # At one tick, a note-on may come before the note-off of the note that it follows.
            too_new = len(ons) > 1 and events[ons[-1]].time == event.time
            matched[event.track].append((ons.pop(-2 if too_new else -1), index))
    return {
        on: off
        for pairs in matched.values()
        for (on, _), (_, off) in zip(sorted(pairs), pairs, strict=True)
    }


def _follows_its_own_off(events: list[KeyEvent], index: int) -> bool:
    """Tell whether a note-on is that of a note of no length, written with its note-off first."""
    on, before = events[index], events[max(0, index - 2) : index]
    key_was_up = bool(before) and not any(event.is_on for event in before)
    return key_was_up and (before[-1].time, before[-1].track) == (on.time, on.track)
