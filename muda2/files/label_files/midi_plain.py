"""Make MIDI parts for notes and drum hits that came with none, one track for each table.

A pitch is rounded to the nearest note. Where all the notes of a table are off by the same
amount, as after a fractional shift, a pitch bend makes that up. Notes read from MIDI whose tuning
changes keep it, as changes of the channel's fine tuning.
"""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from muda2.errors import LabelError
from muda2.files.label_files.file_info import file_info_of
from muda2.labels import general_midi as gm
from muda2.labels.midi_events import CHANNEL_SETTING_ORDER, MidiEvents, bend, control
from muda2.labels.midi_part import MAX_PORTS, STROKE, MidiPart
from muda2.labels.performance import is_from_midi
from muda2.labels.table import LabelTable, as_list
from muda2.labels.values import hz_to_midi

MELODIC_CHANNELS = [number for number in range(16) if number != gm.DRUM_CHANNEL]
_TICKS_PER_BEAT = 960
_TICKS_PER_SECOND = 2 * _TICKS_PER_BEAT


def fits_midi(table: LabelTable) -> bool:
    """Tell whether a table holds notes, or drum hits with General MIDI names."""
    if table.namespace == "onset":
        names = [isinstance(value, str) and value in gm.DRUM_NOTES for value in table.values]
        return all(names) and (bool(names) or is_from_midi(table))
    return table.namespace in ("note_midi", "note_hz")


def with_plain_parts(tables: Sequence[LabelTable]) -> list[LabelTable]:
    """Make tables the parts of one file, at 120 beats a minute."""
    pitches = list(map(_pitches, tables))
    channels = _channels(tables, [set(map(_bend, own)) for own in pitches])
    shared = [MidiEvents.of(0, [bytes([gm.META, gm.TEMPO])], tempos=gm.USUAL_TEMPO)]
    for track, (table, (port, _)) in enumerate(zip(tables, channels, strict=True), 1):
        if name := file_info_of(table).instrument.encode("latin-1", "replace"):
            shared.append(MidiEvents.of(0, [bytes([gm.META, gm.TRACK_NAME]) + name], track, port))
        if port:
            shared.append(MidiEvents.of(0, [bytes([gm.META, gm.PORT, port])], track, port))
    parts, header = [], MidiEvents.join(shared)
    for track, (table, own, (port, channel)) in enumerate(
        zip(tables, pitches, channels, strict=True), 1
    ):
        starts = np.maximum(0, np.round(table.times * _TICKS_PER_SECOND))
        ends = np.maximum(starts + 1, np.round(table.ends * _TICKS_PER_SECOND))
        table = replace(table, times=starts / _TICKS_PER_SECOND)
        strokes = np.zeros(len(table), STROKE)
        strokes["key"], strokes["release"] = list(map(nearest_key, own)), ends / _TICKS_PER_SECOND
        strokes["off_kind"], strokes["on_order"] = gm.NOTE_OFF, np.arange(len(table)) + 1
        times, messages, orders = zip(*_settings(table, own, channel), strict=True)
        events = MidiEvents.join([header, MidiEvents.of(times, messages, track, port, orders)])
        number = 16 * port + channel
        part = MidiPart(1, _TICKS_PER_BEAT, len(tables) + 1, track, number, strokes, events)
        parts.append(replace(table, midi=part))
    return parts


def _settings(
    table: LabelTable, pitches: list[float], channel: int
) -> list[tuple[float, bytes, int]]:
    """List the time, message and order of each event that sets the program or the tuning."""
    messages, bends = (
        [bytes([gm.PROGRAM | channel, file_info_of(table).program])],
        list(map(_bend, pitches)),
    )
    if len(set(bends)) == 1 and bends[0]:
        messages.append(bend(channel, bends[0]))
    settings = [(0.0, message, CHANNEL_SETTING_ORDER) for message in messages]
    if len(set(bends)) > 1 and is_from_midi(table):
        for row in np.diff(bends, prepend=0).nonzero()[0].tolist():
            # The steps of the fine tuning are half those of a pitch bend.
            values = *gm.FINE_TUNING, *divmod(2 * (gm.BEND_PER_SEMITONE + bends[row]), 128)
            tuning = control(channel, gm.PARAMETER_NUMBER + gm.PARAMETER_VALUE, values)
            settings += [(table.times[row], message, row + 1) for message in tuning]
    return settings


def _channels(tables: Sequence[LabelTable], bends: list[set[int]]) -> list[tuple[int, int]]:
    """Choose a port and a channel for each table.

    Many players ignore ports, so tables of one program and tuning share a channel before a
    second port is used.
    """
    must_share = sum(item.namespace != "onset" for item in tables) > len(MELODIC_CHANNELS)
    kits: dict[int, int] = {}
    voices: dict[object, int] = {}
    channels = []
    for index, (table, own) in enumerate(zip(tables, bends, strict=True)):
        program = file_info_of(table).program
        if table.namespace == "onset":
            channels.append((kits.setdefault(program, len(kits)), gm.DRUM_CHANNEL))
            continue
        voice = (program, *own) if must_share and len(own) <= 1 else index
        port, slot = divmod(voices.setdefault(voice, len(voices)), len(MELODIC_CHANNELS))
        if port >= MAX_PORTS:
            raise LabelError(f"the notes need more than MIDI's {MAX_PORTS} ports; use csv")
        channels.append((port, MELODIC_CHANNELS[slot]))
    return channels


def _bend(pitch: float) -> int:
    return round((pitch - nearest_key(pitch)) * gm.BEND_PER_SEMITONE)


def nearest_key(pitch: float) -> int:
    return math.floor(pitch + 0.5)  # Not round(), which would send 60.5 down and 61.5 up.


def _pitches(table: LabelTable) -> list[float]:
    if not fits_midi(table):
        raise LabelError(f"MIDI holds notes and drum hits, not this {table.namespace}")
    if table.namespace == "onset":
        return [gm.DRUM_NOTES[name] for name in table.values]
    pitches = []
    for time, value in zip(table.times, as_list(table.values), strict=True):
        pitch = value if isinstance(value, int | float) else -1
        if table.namespace == "note_hz":
            pitch = hz_to_midi(pitch) if pitch > 0 else -1
        if not -0.5 <= pitch < 127.5:
            raise LabelError(
                f"the note {value!r:.40} at {time:.3f} s is not in MIDI's range; use csv"
            )
        pitches.append(pitch)
    return pitches
