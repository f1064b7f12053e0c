"""Put events on the ticks of a file, under a tempo map that a file can hold."""

import math
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from muda2.labels import general_midi as gm
from muda2.labels.midi_events import CUT_NOTE_ORDER, MidiEvents, TempoMap
from muda2.labels.midi_part import MAX_TICKS_PER_BEAT

_MOST_ERROR_S = 0.0005
_MOST_TICKS = 9_999_999  # pretty_midi refuses a file with more.
# A player may lose part of a tick at each change of tempo, as FluidSynth does.
_TICKS_UNDER_A_WARP = 2000
_SLOWEST_TEMPO = 0xFFFFFF
# A file rounds a tempo to a microsecond a beat. Restated this often, it drifts by under 0.3 ms.
_BEATS_OF_ONE_TEMPO = 512
_WHOLE_WITHIN = 1e-3


def on_ticks(events: MidiEvents, ticks_per_beat: int) -> tuple[MidiEvents, NDArray[np.int64], int]:
    """Give the events with their tempos as written, their ticks, and the ticks in a beat.

    The source's ticks are halved until each event is within half a millisecond of its time.
    """
    events = _with_tempos_restated(events)
    is_tempo, is_early = events.tempos > 0, _must_come_first(events)
    n_beats = max(events.tempo_map.beats_at(events.times.max(initial=0)), 1)
    finest = min(MAX_TICKS_PER_BEAT, _MOST_TICKS / n_beats)
    if events.times[is_tempo & (events.orders < 0)].any():
        while 2 * ticks_per_beat <= min(finest, _TICKS_UNDER_A_WARP):
            ticks_per_beat *= 2
    while True:
        written = _whole_tempos(events.tempo_map, ticks_per_beat)
        beats = written.beats_at(events.times)
        beats[is_tempo] = written.beats[1:]
        ticks = np.maximum.accumulate(np.round(beats * ticks_per_beat))
        latest = np.where(is_early, np.maximum(ticks - 1, 0), ticks)
        ticks = np.minimum.accumulate(latest[::-1])[::-1]
        errors = np.abs(written.times_at(ticks / ticks_per_beat) - events.times)
        if errors.max(initial=0) <= _MOST_ERROR_S or 2 * ticks_per_beat > finest:
            break
        ticks_per_beat *= 2
    messages = events.messages.copy()
    for row, tempo in zip(is_tempo.nonzero()[0], written.tempos[1:].tolist(), strict=True):
        messages[row] = bytes([gm.META, gm.TEMPO]) + int(tempo).to_bytes(3) + messages[row][5:]
    return replace(events, messages=messages), ticks.astype(np.int64), ticks_per_beat


def _must_come_first(events: MidiEvents) -> NDArray[np.bool_]:
    """Find the note-offs at a cut that need a tick of their own.

    Within a tick, an earlier track could put the pedal down again before they are played.
    """
    pairs = np.unique((events.tracks * 16 + events.channels % 16)[events.channels >= 0])
    is_shared = np.bincount(pairs % 16, minlength=16) > 1
    is_cut = (events.orders == CUT_NOTE_ORDER) & (events.kinds <= gm.NOTE_ON)
    return is_cut & is_shared[events.channels % 16]


def _with_tempos_restated(events: MidiEvents) -> MidiEvents:
    exact = events.tempo_map
    ends = np.append(exact.beats[1:], exact.beats_at(events.times.max(initial=0)))
    is_rounded = np.abs(exact.tempos - exact.tempos.round()) > _WHOLE_WITHIN
    added = []
    for at in (is_rounded & (ends - exact.beats > _BEATS_OF_ONE_TEMPO)).nonzero()[0]:
        times = exact.times_at(np.arange(exact.beats[at], ends[at] - 1, _BEATS_OF_ONE_TEMPO)[1:])
        messages = [bytes([gm.META, gm.TEMPO])] * len(times)
        added.append(MidiEvents.of(times, messages, exact.track, tempos=exact.tempos[at]))
    return MidiEvents.join([*added, events]).in_time_order() if added else events


def _whole_tempos(exact: TempoMap, ticks_per_beat: int) -> TempoMap:
    """Move each change to a tick, and round each tempo in the way that makes up for the last."""
    beats = np.round(exact.beats * ticks_per_beat) / ticks_per_beat
    targets, lengths = exact.times_at(beats).tolist(), np.diff(beats).tolist()
    times, tempos = [0.0], exact.tempos.round().clip(1, _SLOWEST_TEMPO)
    for at, length in enumerate(lengths):
        if at and length:
            mean = (targets[at + 1] - targets[at]) * 1e6 / length
            wanted = round((targets[at + 1] - times[at]) * 1e6 / length)
            low, high = math.floor(mean + _WHOLE_WITHIN), math.ceil(mean - _WHOLE_WITHIN)
            tempos[at] = max(min(max(wanted, low), high, _SLOWEST_TEMPO), 1)
        times.append(times[at] + length * tempos[at] / 1e6)
    return TempoMap(np.array(times), beats, tempos)
