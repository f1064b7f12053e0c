"""Read a MIDI file as one table for each track, channel and program.

Notes are ``note_midi`` and drum hits are ``onset``; the confidence is the velocity. Each table has
a `MidiPart` with the file's other events. Notes whose bend varies also give a ``pitch_contour``.
"""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from muda2.errors import InputError
from muda2.files.label_files.file_info import LabelFileInfo, build_table
from muda2.files.label_files.layout import Layout
from muda2.files.label_files.midi_channel import MidiChannel, StruckNote, play_sysex
from muda2.files.label_files.midi_keys import NoteEnd
from muda2.files.label_files.midi_messages import read_midi_file
from muda2.labels import LabelTable
from muda2.labels import general_midi as gm
from muda2.labels.midi_events import MidiEvents
from muda2.labels.midi_part import STROKE, MidiPart
from muda2.labels.performance import BENDS_OF
from muda2.labels.table import MAX_ROWS
from muda2.labels.values import midi_to_hz

# A text event that stands for the note-on of a note whose attack was cut.
NO_ATTACK_TEXT = b"\xff\x01muda2 no_attack channel=%d key=%d velocity=%d"
_NO_ATTACK = re.compile(NO_ATTACK_TEXT.replace(b"%d", rb"(\d{1,3})"))
_CONTOUR_HOP_S = 0.01
_MOST_CONTOUR_POINTS = 250_000  # In one file. Beyond it the hop widens.
_POINT = np.dtype([("index", "i8"), ("frequency", "f8"), ("voiced", "?")])

type Notes = Sequence[tuple[StruckNote, NoteEnd]]


def read_midi_labels(path: Path, layout: Layout, suffix: str) -> list[LabelTable]:
    """Play a MIDI file on the sixteen channels of each of its ports, and collect the notes."""
    file = read_midi_file(path)
    header, events = file[:3], file.events
    channels, end_s = _play(events, layout.pedal), float(events.times.max(initial=0))
    parts: dict[tuple[int, int, int, bool, int], list] = defaultdict(list)
    is_stroke = np.zeros(len(events) + 1, bool)  # The last is for the note-offs that are missing.
    for number, played in channels.items():
        for note, end in played.notes():
            ended = NoteEnd(min(end.heard, end_s), min(end.release, end_s), end.row)
            parts[note.track, number % 16, note.program, note.is_drum, number].append((note, ended))
            is_stroke[note.row] = is_stroke[end.row] = True
    others = events.take(~is_stroke[:-1])
    is_shared = ~np.isin(others.channels, [number for *_, number in parts])
    names = others.take(others.is_meta(gm.TRACK_NAME) & (others.heads[2] > 0))
    name_of = dict(zip(names.tracks.tolist()[::-1], names.messages[::-1], strict=True))

    tables, bent, n_events = list[LabelTable](), [], 0
    for (track, channel, program, is_drum, number), notes in sorted(parts.items()):
        name = name_of.get(track, b"")[2:].decode("latin-1")
        info = LabelFileInfo(
            layout.text, suffix, len(tables), channel=channel, program=program, instrument=name
        )
        own = others.take(is_shared | (others.channels == number))
        if (n_events := n_events + len(own)) > MAX_ROWS:
            raise InputError(f"{path}: its parts have over {MAX_ROWS:,} events in all; split it")
        part = MidiPart(*header, track, number, _strokes(notes, events), own)
        if not is_drum and any(len(note.bends_heard) > 1 for note, _ in notes):
            bent.append((len(tables), notes, channels[number]))
        has_no_attack = events.kinds[part.strokes["on_order"]] == gm.META
        tables.append(replace(_table(notes, is_drum, info), no_attack=has_no_attack, midi=part))
    if not tables:
        part = MidiPart(*header, 0, -1, _strokes([], events), others)
        return [replace(_table([], False, LabelFileInfo(layout.text, suffix)), midi=part)]
    sounding_s = sum(end.heard - note.start for _, notes, _ in bent for note, end in notes)
    hop = _CONTOUR_HOP_S * max(1, np.ceil(sounding_s / _CONTOUR_HOP_S / _MOST_CONTOUR_POINTS))
    return tables + [
        _contour(notes, own, hop).with_marks(**{BENDS_OF: at}) for at, notes, own in bent
    ]


def _play(events: MidiEvents, obeys_pedal: bool) -> dict[int, MidiChannel]:
    """Play the events, and give the channels by their numbers, counted on from port to port."""
    ports: dict[int, list[MidiChannel]] = defaultdict(
        lambda: [MidiChannel(number, obeys_pedal) for number in range(16)]
    )
    columns = events.times, events.messages, events.tracks, events.ports
    for row, (now, message, track, port) in enumerate(
        zip(*(c.tolist() for c in columns), strict=True)
    ):
        if message[0] < gm.SYSEX:
            ports[port][message[0] & 0xF].play(message, track, now, row)
        elif message[0] == gm.SYSEX:
            play_sysex(message, ports[port], now)
        elif named := _NO_ATTACK.fullmatch(message):
            channel, key, velocity = map(int, named.groups())
            if channel < 16 and key < 128 and 0 < velocity < 128:
                ports[port][channel].play(bytes([gm.NOTE_ON, key, velocity]), track, now, row)
    return {16 * port + each.number: each for port, own in ports.items() for each in own}


def _table(notes: Notes, is_drum: bool, info: LabelFileInfo) -> LabelTable:
    return build_table(
        "onset" if is_drum else "note_midi",
        info,
        [note.start for note, _ in notes],
        [end.heard - note.start for note, end in notes],
        [gm.DRUM_NAMES[note.key] if is_drum else note.pitch for note, _ in notes],
        [note.velocity for note, _ in notes],
    )


def _strokes(notes: Notes, events: MidiEvents) -> np.ndarray:
    rows = [(note.key, end.release, 0, 0, note.row, end.row) for note, end in notes]
    strokes = np.array(rows, STROKE)
    offs = strokes["off_order"]
    strokes["off_kind"] = np.where(offs < 0, 0, events.kinds[offs])
    strokes["off_velocity"] = np.where(offs < 0, 0, events.heads[2][offs])
    return strokes


def _contour(notes: Notes, channel: MidiChannel, hop: float) -> LabelTable:
    """Sample the bent pitch of notes on one grid. Notes that overlap get different indices."""
    spans = np.ceil(np.array([(note.start, end.heard) for note, end in notes]) / hop).astype(int)
    free_from: list[int] = []
    indices = []
    for first, stop in spans.tolist():
        index = next((i for i, free in enumerate(free_from) if free <= first), len(free_from))
        free_from[index : index + 1] = [stop]
        indices.append(index)
    counts = spans[:, 1] - spans[:, 0]
    of_note = np.repeat(np.arange(len(notes)), counts)
    times = (np.arange(len(of_note)) + (spans[:, 1] - counts.cumsum())[of_note]) * hop
    bent_at, bends = np.array(channel.bends).T
    pitches = np.array([note.key + note.tuning for note, _ in notes])[of_note]
    points = np.ones(len(times), _POINT)
    points["index"] = np.array(indices)[of_note]
    points["frequency"] = midi_to_hz(pitches + bends[bent_at[1:].searchsorted(times, "right")])
    return LabelTable.from_columns("pitch_contour", times.round(6), np.zeros(len(times)), points)
