"""Follow the state of one MIDI channel, as a synthesizer does, and collect the notes it plays."""

from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

import mido

from muda2.files.label_files.drums import DRUM_CHANNEL
from muda2.files.label_files.midi_note_ends import KeyEvent, PedalPress, note_ends
from muda2.files.label_files.midi_sysex import fine_semitones

BEND_PER_SEMITONE = 4096
_USUAL_BEND_RANGE = 2

_BANK, _SUSTAIN_PEDAL, _ALL_SOUND_OFF, _RESET_CONTROLLERS = 0, 64, 120, 121
_ALL_NOTES_OFF = range(123, 128)  # A change of mode releases the keys too.
_PEDAL_DOWN_FROM = 64
# Controllers 101 and 100 choose a registered parameter, 99 and 98 another; 6 and 38 then set it.
PARAMETER_NUMBER, _OTHER_PARAMETER_NUMBER, PARAMETER_VALUE = (101, 100), (99, 98), (6, 38)
_BEND_RANGE, FINE_TUNING, _COARSE_TUNING, _NO_PARAMETER = (0, 0), (0, 1), (0, 2), (127, 127)

_DRUM_BANKS = (120, 126, 127)  # General MIDI 2's, and XG's two. In GS, 126 and 127 are melodic.
_GM2_MELODIC_BANK = 121


class Note(NamedTuple):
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


class Channel:
    def __init__(self, number: int, obeys_pedal: bool) -> None:
        self.number, self.obeys_pedal = number, obeys_pedal
        self.struck: list[Note] = []
        self.key_events: dict[int, list[KeyEvent]] = defaultdict(list)
        self.keys_down: set[int] = set()
        self.pedal: PedalPress | None = None
        self.parameter = list(_NO_PARAMETER)
        self.reset("GM", 0.0)

    def notes(self) -> Iterator[tuple[Note, float]]:
        """Yield each note with its end, which is infinite if nothing ends it."""
        ends = {key: note_ends(events) for key, events in self.key_events.items()}
        return ((note, next(ends[note.key])) for note in self.struck)

    def reset(self, standard: str, now: float) -> None:
        self._reset_controllers(now)
        self._release_keys(now)
        self.standard, self.program = standard, 0
        self.set_drum_mode(self.number == DRUM_CHANNEL)
        self.tunings: dict[str, float] = {}
        self.parameters: dict[tuple[int, ...], list[int]] = {
            _BEND_RANGE: [_USUAL_BEND_RANGE, 0],
            FINE_TUNING: [64, 0],
            _COARSE_TUNING: [64, 0],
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
        coarse, fine = self.parameters[_COARSE_TUNING], self.parameters[FINE_TUNING]
        tuning = coarse[0] - 64 + fine_semitones(*fine) + sum(self.tunings.values())
        self.bends_heard.add(self._bend_in_semitones())
        self.struck.append(
            Note(track, self.program, self.is_drums, key, velocity, now, tuning, self.bends_heard)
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
        elif control in PARAMETER_NUMBER:
            self.parameter[PARAMETER_NUMBER.index(control)] = value
        elif control in _OTHER_PARAMETER_NUMBER:
            self.parameter = list(_NO_PARAMETER)
        elif control in PARAMETER_VALUE and tuple(self.parameter) in self.parameters:
            self.parameters[tuple(self.parameter)][PARAMETER_VALUE.index(control)] = value

    def _reset_controllers(self, now: float) -> None:
        """Reset what RP-015 lists. The program, bank, bend range and tuning stay."""
        self._set_pedal(False, now)
        self.bend = 0
        self.bends_heard: set[float] = set()
        self.parameter = list(_NO_PARAMETER)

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
        semitones, cents = self.parameters[_BEND_RANGE]
        return self.bend / BEND_PER_SEMITONE * (semitones + cents / 100) / _USUAL_BEND_RANGE
