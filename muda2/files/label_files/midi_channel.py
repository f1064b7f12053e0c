"""Follow the state of a MIDI channel as a synthesizer does, and collect the notes it plays."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any, NamedTuple

from muda2.files.label_files.midi_keys import KeyEvent, NoteEnd, PedalPress, note_ends
from muda2.labels import general_midi as gm

_DRUM_BANKS = (120, 126, 127)  # General MIDI 2's, and XG's two. In GS, 126 and 127 are melodic.
_GM2_MELODIC_BANK = 121
# By the first byte of a system exclusive message: two universal kinds, Roland's and Yamaha's.
_STANDARDS = {0x7E: "GM", 0x7F: "real time", 0x41: "GS", 0x43: "XG"}
# GS gives its first block of addresses to the drum channel.
_GS_CHANNELS = [gm.DRUM_CHANNEL, *range(gm.DRUM_CHANNEL), *range(gm.DRUM_CHANNEL + 1, 16)]


class StruckNote(NamedTuple):
    track: int
    program: int
    is_drum: bool
    key: int
    velocity: int
    start: float
    row: int  # Its note-on's place among the file's events.
    tuning: float  # In semitones.
    bends_heard: set[float]  # Shared by the notes between two resets.

    @property
    def pitch(self) -> float:
        """The key plus the tuning, and plus the pitch bend if that is the same for every note."""
        shift = self.tuning + (min(self.bends_heard) if len(self.bends_heard) == 1 else 0)
        return self.key + shift if shift else self.key


class MidiChannel:
    """The state of one channel, and the notes that it has played."""

    def __init__(self, number: int, obeys_pedal: bool = True) -> None:
        self.number, self.obeys_pedal = number, obeys_pedal
        self.struck: list[StruckNote] = []
        self.key_events: dict[int, list[KeyEvent]] = defaultdict(list)
        self.keys_down: set[int] = set()
        self.bends: list[tuple[float, float]] = []  # Times, and the semitones from each on.
        self.pedal: PedalPress | None = None
        self.parameter = list(gm.NO_PARAMETER)
        self.reset("GM", 0.0)

    def notes(self) -> Iterator[tuple[StruckNote, NoteEnd]]:
        """Yield each note with its end."""
        ends = {key: note_ends(events) for key, events in self.key_events.items()}
        return ((note, next(ends[note.key])) for note in self.struck)

    def reset(self, standard: str, now: float) -> None:
        self._reset_controllers(now)
        self._release_keys(now)
        self.standard, self.program = standard, 0
        self.set_drum_mode(self.number == gm.DRUM_CHANNEL)
        self.tunings: dict[str, float] = {}  # They add up, in semitones.
        self.parameters: dict[tuple[int, ...], list[int]] = {
            number: list(value) for number, value in gm.USUAL_PARAMETERS.items()
        }

    def set_drum_mode(self, is_drums: bool) -> None:
        self.drum_mode = self.is_drums = is_drums
        self.bank: int | None = None

    def play(self, message: bytes, track: int, now: float, row: int) -> None:
        kind = message[0] & 0xF0
        if kind == gm.NOTE_ON and message[2]:
            self._strike(message[1], message[2], track, now, row)
        elif kind in (gm.NOTE_ON, gm.NOTE_OFF):
            self._release(message[1], track, now, row)
        elif kind == gm.PROGRAM:
            self.program, self.is_drums = message[1], self._bank_is_drums()
        elif kind == gm.BEND:
            self.bend = (message[2] << 7 | message[1]) - gm.BEND_CENTRE
            self.bends.append((now, self.bend_in_semitones))
            if self.keys_down:
                self.bends_heard.add(self.bend_in_semitones)
        elif kind == gm.CONTROL:
            self._control(message[1], message[2], now)

    def _strike(self, key: int, velocity: int, track: int, now: float, row: int) -> None:
        coarse, fine = self.parameters[gm.COARSE_TUNING], self.parameters[gm.FINE_TUNING]
        tuning = coarse[0] - 64 + _fine_semitones(*fine) + sum(self.tunings.values())
        self.bends_heard.add(self.bend_in_semitones)
        played = track, self.program, self.is_drums, key, velocity, now, row
        self.struck.append(StruckNote(*played, tuning, self.bends_heard))
        self.keys_down.add(key)
        self.key_events[key].append(KeyEvent(now, True, track, None))

    def _release(self, key: int, track: int | None, now: float, row: int = -1) -> None:
        self.keys_down.discard(key)
        pedal = None if self.is_drums else self.pedal
        self.key_events[key].append(KeyEvent(now, False, track, pedal, row))

    def _release_keys(self, now: float) -> None:
        for key in list(self.keys_down):
            self._release(key, None, now)

    def _control(self, control: int, value: int, now: float) -> None:
        if control == gm.BANK[0]:
            self.bank = value
        elif control == gm.SUSTAIN_PEDAL:
            self._set_pedal(self.obeys_pedal and value >= gm.PEDAL_DOWN_FROM, now)
        elif control == gm.ALL_SOUND_OFF:
            was_down = self.pedal is not None
            self._set_pedal(False, now)
            self._release_keys(now)
            self._set_pedal(was_down, now)
        elif control in gm.ALL_NOTES_OFF:
            self._release_keys(now)
        elif control == gm.RESET_CONTROLLERS:
            self._reset_controllers(now)
        elif control in gm.PARAMETER_NUMBER:
            self.parameter[gm.PARAMETER_NUMBER.index(control)] = value
        elif control in gm.OTHER_PARAMETER_NUMBER:
            self.parameter = list(gm.NO_PARAMETER)
        elif control in gm.PARAMETER_VALUE and tuple(self.parameter) in self.parameters:
            self.parameters[tuple(self.parameter)][gm.PARAMETER_VALUE.index(control)] = value
            self.bends.append((now, self.bend_in_semitones))

    def _reset_controllers(self, now: float) -> None:
        """Reset what RP-015 lists. The program, bank, bend range and tuning stay."""
        self._set_pedal(False, now)
        self.bend = 0
        self.bends.append((now, 0.0))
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

    @property
    def bend_range(self) -> float:
        semitones, cents = self.parameters[gm.BEND_RANGE]
        return semitones + cents / 100

    @property
    def bend_in_semitones(self) -> float:
        return self.bend / gm.BEND_CENTRE * self.bend_range


def play_sysex(sysex: bytes, channels: list[MidiChannel], now: float) -> None:
    """Obey a system exclusive message that resets, tunes, or says which channels play drums."""
    data = sysex[1:].removesuffix(bytes([gm.SYSEX_END]))
    if not data or not data.isascii():
        return

    def tune(name: str, semitones: float) -> None:
        for channel in channels:
            channel.tunings[name] = semitones

    # The second byte is a device number, and any is accepted. GS and XG go on with their model,
    # three bytes of address and the value; GS also has a command, and ends with a checksum.
    message: list[Any] = [_STANDARDS.get(data[0]), *data[2:]]
    match message:
        case [standard, *_] if gm.RESET.match(sysex):
            for channel in channels:
                channel.reset(standard, now)
        case ["real time", 0x04, 0x03, lsb, msb]:
            tune("master fine", _fine_semitones(msb, lsb))
        case ["real time", 0x04, 0x04, _, value]:
            tune("master coarse", value - 64)
        case ["GS", 0x42, 0x12, 0x40, 0x00, 0x00, *digits, _] if len(digits) == 4:
            tune("master fine", _master_semitones(digits))
        case ["GS", 0x42, 0x12, 0x40, 0x00, 0x05, value, *_]:
            tune("master coarse", value - 64)
        case ["GS", 0x42, 0x12, 0x40, block, 0x15, value, *_] if block >> 4 == 1:
            channels[_GS_CHANNELS[block & 0xF]].set_drum_mode(value > 0)
        case ["GS", 0x42, 0x12, 0x40, block, 0x16, value, *_] if block >> 4 == 1:
            channels[_GS_CHANNELS[block & 0xF]].tunings["key shift"] = value - 64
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
