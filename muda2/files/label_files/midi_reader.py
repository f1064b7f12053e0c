"""Read a MIDI file as one annotation for each track, channel and program.

Notes are ``note_midi`` and drum hits are ``onset``; the confidence is the velocity. A pitch bend
counts only where it tunes a whole channel.
"""

from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import jams

from muda2.files.label_files.drums import DRUM_CHANNEL, DRUM_NAMES
from muda2.files.label_files.layout import Layout
from muda2.files.label_files.midi_events import read_events
from muda2.files.label_files.origin import Origin, annotation_from

BEND_PER_SEMITONE = 4096
_SUSTAIN_PEDAL = 64
_PEDAL_DOWN_FROM = 64
_ALL_NOTES_OFF = (120, 123)
# Controllers 101 and 100 choose a registered parameter, 99 and 98 another; 6 and 38 then set it.
_PARAMETER_NUMBER, _OTHER_PARAMETER_NUMBER, _PARAMETER_VALUE = (101, 100), (99, 98), (6, 38)
_USUAL_BEND_RANGE = 2


@dataclass
class _Note:
    track: int
    program: int
    pitch: int
    velocity: int
    start: float
    end: float | None = None


class _Channel:
    """The state of one channel while its messages are played in order."""

    def __init__(self, obeys_pedal: bool) -> None:
        self.obeys_pedal = obeys_pedal
        self.notes: list[_Note] = []
        self.pressed: dict[tuple[int, int], list[_Note]] = defaultdict(list)
        self.sustained: dict[int, list[_Note]] = defaultdict(list)
        self.pedal_is_down = False
        self.program = self.bend = 0
        self.bends_heard: set[float] = set()
        self.parameter: dict[int, int] = {}
        self.bend_range = [_USUAL_BEND_RANGE, 0]  # Semitones and cents.

    def play(self, message: Any, track: int, now: float) -> None:
        if message.type == "note_on" and message.velocity:
            _end(self.sustained.pop(message.note, []), now)
            note = _Note(track, self.program, message.note, message.velocity, now)
            self.notes.append(note)
            self.pressed[track, message.note].append(note)
            self.bends_heard.add(self._bend_in_semitones())
        elif message.type in ("note_on", "note_off"):
            self._release((track, message.note), now)
        elif message.type == "program_change":
            self.program = message.program
        elif message.type == "pitchwheel":
            self.bend = message.pitch
            if self.pressed:
                self.bends_heard.add(self._bend_in_semitones())
        elif message.is_cc(_SUSTAIN_PEDAL) and self.obeys_pedal:
            self.pedal_is_down = message.value >= _PEDAL_DOWN_FROM
            while self.sustained and not self.pedal_is_down:
                _end(self.sustained.popitem()[1], now)
        elif message.is_cc() and message.control in _ALL_NOTES_OFF:
            while self.pressed:
                _end(self.pressed.popitem()[1], now)
        elif message.is_cc():
            self._set_parameter(message.control, message.value)

    def _set_parameter(self, control: int, value: int) -> None:
        if control in _PARAMETER_NUMBER:
            self.parameter[control] = value
        elif control in _OTHER_PARAMETER_NUMBER:
            self.parameter.clear()
        elif control in _PARAMETER_VALUE and self.parameter == dict.fromkeys(_PARAMETER_NUMBER, 0):
            self.bend_range[_PARAMETER_VALUE.index(control)] = value

    def _bend_in_semitones(self) -> float:
        semitones, cents = self.bend_range
        return self.bend / BEND_PER_SEMITONE * (semitones + cents / 100) / _USUAL_BEND_RANGE

    def _release(self, key: tuple[int, int], now: float) -> None:
        if key not in self.pressed:
            return
        note = self.pressed[key].pop(0)  # Of overlapping notes of one pitch, the oldest.
        struck_again = bool(self.pressed[key])
        if not struck_again:
            del self.pressed[key]
        if self.pedal_is_down and not struck_again:
            self.sustained[note.pitch].append(note)
        else:
            note.end = now


def _end(notes: list[_Note], now: float) -> None:
    for note in notes:
        note.end = now


def read_midi(path: Path, layout: Layout, suffix: str) -> list[jams.Annotation]:
    midi = read_events(path)
    channels = [_Channel(layout.pedal and number != DRUM_CHANNEL) for number in range(16)]
    for now, track, message in midi.messages:
        channels[message.channel].play(message, track, now)
    parts = defaultdict(list)
    for number, channel in enumerate(channels):
        bend = min(channel.bends_heard) if len(channel.bends_heard) == 1 else 0
        for note in channel.notes:
            pitch = note.pitch + bend if bend else note.pitch
            value = DRUM_NAMES[note.pitch] if number == DRUM_CHANNEL else pitch
            duration = (midi.end_s if note.end is None else note.end) - note.start
            parts[note.track, number, note.program].append(
                (note.start, duration, value, note.velocity)
            )
    names = midi.track_names
    return [
        annotation_from(
            "onset" if channel == DRUM_CHANNEL else "note_midi",
            parts[track, channel, program],
            Origin(
                layout.text, suffix, part, channel=channel, program=program, instrument=names[track]
            ),
        )
        for part, (track, channel, program) in enumerate(sorted(parts))
    ] or [annotation_from("note_midi", [], Origin(layout.text, suffix))]
