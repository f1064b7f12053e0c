"""Read a MIDI file as one annotation for each track, channel and program.

Notes are ``note_midi`` and drum hits are ``onset``; the confidence is the velocity. A pitch bend
counts only where it tunes a whole channel.
"""

import io
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import jams
import mido

from muda2.errors import InputError
from muda2.files.label_files.drums import DRUM_CHANNEL, DRUM_NAMES
from muda2.files.label_files.layout import Layout
from muda2.files.label_files.origin import Origin, annotation_from
from muda2.files.opening import open_input

MAX_MIDI_BYTES = 4 * 2**20
BEND_PER_SEMITONE = 4096
_USUAL_MICROSECONDS_PER_BEAT = 500_000
_SUSTAIN_PEDAL = 64
_PEDAL_DOWN_FROM = 64
_ALL_NOTES_OFF = (120, 123)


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
        self.bends_heard: set[int] = set()

    def play(self, message: Any, track: int, now: float) -> None:
        if message.type == "note_on" and message.velocity:
            _end(self.sustained.pop(message.note, []), now)
            note = _Note(track, self.program, message.note, message.velocity, now)
            self.notes.append(note)
            self.pressed[track, message.note].append(note)
            self.bends_heard.add(self.bend)
        elif message.type in ("note_on", "note_off"):
            self._release((track, message.note), now)
        elif message.type == "program_change":
            self.program = message.program
        elif message.type == "pitchwheel":
            self.bend = message.pitch
            if self.pressed:
                self.bends_heard.add(self.bend)
        elif message.is_cc(_SUSTAIN_PEDAL) and self.obeys_pedal:
            self.pedal_is_down = message.value >= _PEDAL_DOWN_FROM
            while self.sustained and not self.pedal_is_down:
                _end(self.sustained.popitem()[1], now)
        elif message.is_cc() and message.control in _ALL_NOTES_OFF:
            while self.pressed:
                _end(self.pressed.popitem()[1], now)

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
    midi = _parsed(path)
    channels = [_Channel(layout.pedal and number != DRUM_CHANNEL) for number in range(16)]
    now = 0.0
    for now, track, message in _timed_messages(midi):
        if not message.is_meta and hasattr(message, "channel"):
            channels[message.channel].play(message, track, now)
    parts = defaultdict(list)
    for number, channel in enumerate(channels):
        bend = min(channel.bends_heard) if len(channel.bends_heard) == 1 else 0
        for note in channel.notes:
            pitch = note.pitch + bend / BEND_PER_SEMITONE if bend else note.pitch
            value = DRUM_NAMES[note.pitch] if number == DRUM_CHANNEL else pitch
            duration = (now if note.end is None else note.end) - note.start
            parts[note.track, number, note.program].append(
                (note.start, duration, value, note.velocity)
            )
    names = [track.name for track in midi.tracks]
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


def _parsed(path: Path) -> mido.MidiFile:
    with open_input(path) as file:
        content = file.read(MAX_MIDI_BYTES + 1)
    if len(content) > MAX_MIDI_BYTES:
        raise InputError(f"{path}: is over {MAX_MIDI_BYTES >> 20} MiB of MIDI; split it")
    try:
        midi = mido.MidiFile(file=io.BytesIO(content), clip=True)
    except (OSError, EOFError, ValueError, LookupError, mido.KeySignatureError) as error:
        cause = str(error) or "it ends too soon"
        raise InputError(f"{path}: is not a whole MIDI file ({cause}); check the layout") from error
    if midi.type == 2 or midi.ticks_per_beat <= 0:
        raise InputError(f"{path}: is type 2 or SMPTE-timed MIDI; save it as type 1, in beats")
    return midi


def _timed_messages(midi: mido.MidiFile) -> Iterator[tuple[float, int, Any]]:
    """Every message with its time in seconds and its track, which mido's own merge forgets."""
    events = []
    for number, track in enumerate(midi.tracks):
        tick = 0
        for message in track:
            tick += message.time
            events.append((tick, number, message))
    tempo, tempo_tick, tempo_s = _USUAL_MICROSECONDS_PER_BEAT, 0, 0.0
    for tick, number, message in sorted(events, key=lambda event: event[0]):
        now = tempo_s + mido.tick2second(tick - tempo_tick, midi.ticks_per_beat, tempo)
        if message.type == "set_tempo":
            tempo, tempo_tick, tempo_s = message.tempo, tick, now
        yield now, number, message
