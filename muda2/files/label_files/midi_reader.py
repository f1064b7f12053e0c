"""Read a MIDI file as one table for each track, channel and program.

Notes are ``note_midi`` and drum hits are ``onset``; the confidence is the velocity. Each channel's
state is followed as a synthesizer follows it. MIDI does not say which note-off belongs to which
note-on, and files overlap notes of one key, lose note-offs and put them in other tracks, so a key's
events are matched once all are known.
"""

import math
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, pairwise
from pathlib import Path
from typing import Any, NamedTuple

import mido

from muda2.files.label_files import general_midi as gm
from muda2.files.label_files.file_info import LabelFileInfo, build_table
from muda2.files.label_files.layout import Layout
from muda2.files.label_files.midi_messages import read_messages
from muda2.labels import LabelTable

_USUAL_BEND_RANGE = 2
_BANK, _SUSTAIN_PEDAL, _ALL_SOUND_OFF, _RESET_CONTROLLERS = 0, 64, 120, 121
_ALL_NOTES_OFF = range(123, 128)  # A change of mode releases the keys too.
_PEDAL_DOWN_FROM = 64
_DRUM_BANKS = (120, 126, 127)  # General MIDI 2's, and XG's two. In GS, 126 and 127 are melodic.
_GM2_MELODIC_BANK = 121
# By the first byte of a system exclusive message: two universal kinds, Roland's and Yamaha's.
_STANDARDS = {0x7E: "GM", 0x7F: "real time", 0x41: "GS", 0x43: "XG"}
# GS gives its first block of addresses to the drum channel.
_GS_CHANNELS = [gm.DRUM_CHANNEL, *range(gm.DRUM_CHANNEL), *range(gm.DRUM_CHANNEL + 1, 16)]


def read_midi_labels(path: Path, layout: Layout, suffix: str) -> list[LabelTable]:
    """Play a MIDI file on the sixteen channels of each of its ports, and collect the notes."""
    midi = read_messages(path)
    ports: dict[int, list[MidiChannel]] = defaultdict(
        lambda: [MidiChannel(number, layout.pedal) for number in range(16)]
    )
    for now, track, port, message in midi.messages:
        if message.type != "sysex":
            ports[port][message.channel].play(message, track, now)
        elif message.data:
            _play_sysex(message.data, ports[port], now)
    parts = defaultdict(list)
    for channel in chain.from_iterable(ports.values()):
        for note, end in channel.notes():
            value = gm.DRUM_NAMES[note.key] if note.is_drum else note.pitch
            parts[note.track, channel.number, note.program, note.is_drum].append(
                (note.start, min(end, midi.end_s) - note.start, value, note.velocity)
            )
    tables = []
    for part, ((track, number, program, is_drum), rows) in enumerate(sorted(parts.items())):
        name = midi.track_names[track]
        info = LabelFileInfo(
            layout.text, suffix, part, channel=number, program=program, instrument=name
        )
        namespace = "onset" if is_drum else "note_midi"
        tables.append(build_table(namespace, info, *zip(*rows, strict=True)))
    return tables or [build_table("note_midi", LabelFileInfo(layout.text, suffix), [], [], [])]


class StruckNote(NamedTuple):
    track: int
    program: int
    is_drum: bool
    key: int
    velocity: int
    start: float
    tuning: float  # In semitones.
    bends_heard: set[float]  # Shared by the notes between two resets.

    @property
    def pitch(self) -> float:
        """The key plus the tuning, and plus the pitch bend if that is the same for every note."""
        shift = self.tuning + (min(self.bends_heard) if len(self.bends_heard) == 1 else 0)
        return self.key + shift if shift else self.key


class MidiChannel:
    """The state of one channel, and the notes that it has played."""

    def __init__(self, number: int, obeys_pedal: bool) -> None:
        self.number, self.obeys_pedal = number, obeys_pedal
        self.struck: list[StruckNote] = []
        self.key_events: dict[int, list[KeyEvent]] = defaultdict(list)
        self.keys_down: set[int] = set()
        self.pedal: PedalPress | None = None
        self.parameter = list(gm.NO_PARAMETER)
        self.reset("GM", 0.0)

    def notes(self) -> Iterator[tuple[StruckNote, float]]:
        """Yield each note with its end, which is infinite if nothing ends it."""
        ends = {key: note_ends(events) for key, events in self.key_events.items()}
        return ((note, next(ends[note.key])) for note in self.struck)

    def reset(self, standard: str, now: float) -> None:
        self._reset_controllers(now)
        self._release_keys(now)
        self.standard, self.program = standard, 0
        self.set_drum_mode(self.number == gm.DRUM_CHANNEL)
        self.tunings: dict[str, float] = {}  # They add up, in semitones.
        self.parameters: dict[tuple[int, ...], list[int]] = {
            gm.BEND_RANGE: [_USUAL_BEND_RANGE, 0],
            gm.FINE_TUNING: [64, 0],
            gm.COARSE_TUNING: [64, 0],
        }

    def set_drum_mode(self, is_drums: bool) -> None:
        self.drum_mode = self.is_drums = is_drums
        self.bank: int | None = None

    def play(self, message: mido.Message, track: int, now: float) -> None:
        if message.type == "note_on" and message.velocity:
            self._strike(message.note, message.velocity, track, now)
        elif message.type in ("note_on", "note_off"):
            self._release(message.note, track, now)
        elif message.type == "program_change":
            self.program, self.is_drums = message.program, self._bank_is_drums()
        elif message.type == "pitchwheel":
            self.bend = message.pitch
            if self.keys_down:
                self.bends_heard.add(self._bend_in_semitones())
        elif message.type == "control_change":
            self._control(message.control, message.value, now)

    def _strike(self, key: int, velocity: int, track: int, now: float) -> None:
        coarse, fine = self.parameters[gm.COARSE_TUNING], self.parameters[gm.FINE_TUNING]
        tuning = coarse[0] - 64 + _fine_semitones(*fine) + sum(self.tunings.values())
        self.bends_heard.add(self._bend_in_semitones())
        self.struck.append(
            StruckNote(
                track, self.program, self.is_drums, key, velocity, now, tuning, self.bends_heard
            )
        )
        self.keys_down.add(key)
        self.key_events[key].append(KeyEvent(now, True, track, None))

    def _release(self, key: int, track: int | None, now: float) -> None:
        self.keys_down.discard(key)
        pedal = None if self.is_drums else self.pedal
        self.key_events[key].append(KeyEvent(now, False, track, pedal))

    def _release_keys(self, now: float) -> None:
        for key in list(self.keys_down):
            self._release(key, None, now)

    def _control(self, control: int, value: int, now: float) -> None:
        if control == _BANK:
            self.bank = value
        elif control == _SUSTAIN_PEDAL:
            self._set_pedal(self.obeys_pedal and value >= _PEDAL_DOWN_FROM, now)
        elif control == _ALL_SOUND_OFF:
            was_down = self.pedal is not None
            self._set_pedal(False, now)
            self._release_keys(now)
            self._set_pedal(was_down, now)
        elif control in _ALL_NOTES_OFF:
            self._release_keys(now)
        elif control == _RESET_CONTROLLERS:
            self._reset_controllers(now)
        elif control in gm.PARAMETER_NUMBER:
            self.parameter[gm.PARAMETER_NUMBER.index(control)] = value
        elif control in gm.OTHER_PARAMETER_NUMBER:
            self.parameter = list(gm.NO_PARAMETER)
        elif control in gm.PARAMETER_VALUE and tuple(self.parameter) in self.parameters:
            self.parameters[tuple(self.parameter)][gm.PARAMETER_VALUE.index(control)] = value

    def _reset_controllers(self, now: float) -> None:
        """Reset what RP-015 lists. The program, bank, bend range and tuning stay."""
        self._set_pedal(False, now)
        self.bend = 0
        self.bends_heard: set[float] = set()
        self.parameter = list(gm.NO_PARAMETER)

    def _set_pedal(self, is_down: bool, now: float) -> None:
        if is_down:
            self.pedal = self.pedal or PedalPress()
        elif self.pedal:
            self.pedal.end, self.pedal = now, None

    def _bank_is_drums(self) -> bool:
        if self.bank is None or self.standard == "GS":
            return self.drum_mode
        if self.bank == _GM2_MELODIC_BANK or self.standard == "XG":
            return self.bank in _DRUM_BANKS
        return self.bank in _DRUM_BANKS or self.drum_mode

    def _bend_in_semitones(self) -> float:
        semitones, cents = self.parameters[gm.BEND_RANGE]
        return self.bend / gm.BEND_PER_SEMITONE * (semitones + cents / 100) / _USUAL_BEND_RANGE


def _play_sysex(data: Sequence[int], channels: list[MidiChannel], now: float) -> None:
    """Obey a system exclusive message that resets, tunes, or says which channels play drums."""

    def reset(standard: str) -> None:
        for channel in channels:
            channel.reset(standard, now)

    def tune(name: str, semitones: float) -> None:
        for channel in channels:
            channel.tunings[name] = semitones

    # The second byte is a device number, and any is accepted. GS and XG go on with their model,
    # three bytes of address and the value; GS also has a command, and ends with a checksum.
    message: list[Any] = [_STANDARDS.get(data[0]), *data[2:]]
    match message:
        case ["GM", 0x09, 0x01 | 0x03, *_]:
            reset("GM")
        case ["real time", 0x04, 0x03, lsb, msb]:
            tune("master fine", _fine_semitones(msb, lsb))
        case ["real time", 0x04, 0x04, _, value]:
            tune("master coarse", value - 64)
        case ["GS", 0x42, 0x12, 0x40 | 0x00, 0x00, 0x7F, 0x00 | 0x01, *_]:
            reset("GS")
        case ["GS", 0x42, 0x12, 0x40, 0x00, 0x00, *digits, _] if len(digits) == 4:
            tune("master fine", _master_semitones(digits))
        case ["GS", 0x42, 0x12, 0x40, 0x00, 0x05, value, *_]:
            tune("master coarse", value - 64)
        case ["GS", 0x42, 0x12, 0x40, block, 0x15, value, *_] if block >> 4 == 1:
            channels[_GS_CHANNELS[block & 0xF]].set_drum_mode(value > 0)
        case ["GS", 0x42, 0x12, 0x40, block, 0x16, value, *_] if block >> 4 == 1:
            channels[_GS_CHANNELS[block & 0xF]].tunings["key shift"] = value - 64
        case ["XG", 0x4C, 0x00, 0x00, 0x7E | 0x7F, 0x00]:
            reset("XG")
        case ["XG", 0x4C, 0x00, 0x00, 0x00, *digits] if len(digits) == 4:
            tune("master fine", _master_semitones(digits))
        case ["XG", 0x4C, 0x00, 0x00, 0x06, value]:
            tune("master coarse", value - 64)
        case ["XG", 0x4C, 0x08, number, 0x07, value] if number < 16:
            channels[number].set_drum_mode(value > 0)
        case ["XG", 0x4C, 0x08, number, 0x08, value] if number < 16:
            channels[number].tunings["key shift"] = value - 64


def _fine_semitones(msb: int, lsb: int) -> float:
    return (msb - 64 + lsb / 128) / 64


def _master_semitones(digits: list[int]) -> float:
    """Decode four hexadecimal digits that count tenths of a cent from 0x400."""
    value = sum((digit & 0xF) << shift for digit, shift in zip(digits, (12, 8, 4, 0), strict=True))
    return (value - 0x400) / 1000


@dataclass
class PedalPress:
    end: float = math.inf


class KeyEvent(NamedTuple):
    """A note-on or note-off. With no `track`, it is a note-off for all notes of the key."""

    time: float
    is_on: bool
    track: int | None
    pedal: PedalPress | None  # The press of the sustain pedal that was in force.


def note_ends(events: list[KeyEvent]) -> Iterator[float]:
    """Yield the end of each note-on's note in seconds: infinite if nothing ends it."""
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
        yield max(release.time, min(held_until, times[next_on]))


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
