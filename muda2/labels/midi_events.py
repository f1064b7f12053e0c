"""MIDI events as columns, with an index of what is in force at any of them.

A message is its bytes as a file holds them, less the length of a meta or system exclusive one.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from muda2.labels import general_midi as gm
from muda2.labels.time_map import SAME_TIME_S, Times

type Rows = NDArray[np.intp]

# Events of one moment are played by their order, which is their place in the source's file. What
# a cut adds comes before those: note-offs, then the file's settings, then the channels'.
CUT_NOTE_ORDER, FILE_SETTING_ORDER, CHANNEL_SETTING_ORDER = -3, -2, -1
NAMES = gm.COPYRIGHT, gm.TRACK_NAME, gm.INSTRUMENT_NAME, gm.DEVICE_NAME, gm.PORT

_COLUMNS = "times", "messages", "tracks", "ports", "orders", "tempos"
_SELECTORS = gm.PARAMETER_NUMBER + gm.OTHER_PARAMETER_NUMBER
# These controllers act once, and set nothing. 96 and 97 step a parameter, and 84 starts a glide.
_ACTIONS = 84, 96, 97, gm.ALL_SOUND_OFF, gm.ALL_NOTES_OFF[0]


class _Settings(NamedTuple):
    """The rows that set something, sorted by what they set and then by time."""

    keys: NDArray[np.int64]  # the setting's number times the number of events, plus the row
    firsts: Rows  # where each setting begins among the keys
    # The rows that gave a program its bank, or that chose the parameter for a value.
    needs: dict[int, list[int]]
    parameters: dict[int, tuple[int, int]]  # the registered parameter that a value sets


@dataclass(frozen=True, eq=False)
class MidiEvents:
    """Events in the order of playing."""

    times: Times
    messages: NDArray[np.object_]
    tracks: NDArray[np.int64]
    ports: NDArray[np.int64]
    orders: NDArray[np.int64]
    tempos: Times  # microseconds for each beat, unrounded; 0 for events that set no tempo

    @classmethod
    def of(
        cls,
        times: ArrayLike,
        messages: Sequence[bytes],
        tracks: ArrayLike = 0,
        ports: ArrayLike = 0,
        orders: ArrayLike = FILE_SETTING_ORDER,
        tempos: ArrayLike = 0.0,
    ) -> MidiEvents:
        """Build events from their messages. Each other column may be one number for all."""
        n = len(messages)
        whole = (np.full(n, column, np.int64) for column in (tracks, ports, orders))
        columns: list[Any] = [np.full(n, times, float), np.fromiter(messages, object, n), *whole]
        return cls(*columns, np.full(n, tempos, float))  # type: ignore[call-arg]

    @classmethod
    def join(cls, parts: Sequence[MidiEvents]) -> MidiEvents:
        """Put events one after another."""
        return cls(*(np.concatenate([getattr(part, name) for part in parts]) for name in _COLUMNS))

    def __len__(self) -> int:
        return len(self.times)

    def take(self, rows: Any) -> MidiEvents:
        return MidiEvents(*(getattr(self, name)[rows] for name in _COLUMNS))

    def in_time_order(self) -> MidiEvents:
        return self.take(self.times.argsort(kind="stable"))

    def row_at(self, time: float) -> int:
        """Find the first row that is no earlier than a time."""
        return int(self.times.searchsorted(time - SAME_TIME_S))

    @cached_property
    def heads(self) -> NDArray[np.uint8]:
        """The first three bytes of the messages, as three rows."""
        return self.messages.astype("S3").view(np.uint8).reshape(-1, 3).T

    @cached_property
    def kinds(self) -> NDArray[np.uint8]:
        """Each message's first byte, without a channel's number."""
        status = self.heads[0]
        return np.where(status < gm.SYSEX, status & 0xF0, status)

    @cached_property
    def channels(self) -> NDArray[np.int64]:
        """Each event's channel, counted on from port to port; -1 for one that has none."""
        return np.where(self.kinds < gm.SYSEX, self.ports * 16 + (self.heads[0] & 0xF), -1)

    def is_meta(self, *types: int) -> NDArray[np.bool_]:
        return (self.kinds == gm.META) & _is_among(self.heads[1], types)

    def is_control(self, *controllers: int) -> NDArray[np.bool_]:
        return (self.kinds == gm.CONTROL) & _is_among(self.heads[1], controllers)

    @cached_property
    def resets(self) -> Rows:
        """The rows that reset a synthesizer."""
        rows = (self.kinds == gm.SYSEX).nonzero()[0]
        return rows[[bool(gm.RESET.match(message)) for message in self.messages[rows]]]

    @cached_property
    def metres(self) -> MidiEvents:
        return self.take(self.is_meta(gm.METRE) & (self.heads[2] > 0))

    @cached_property
    def tempo_map(self) -> TempoMap:
        changes = self.take(self.tempos > 0)
        times, tempos = np.append(0.0, changes.times), np.append(gm.USUAL_TEMPO, changes.tempos)
        beats = np.append(0, np.cumsum(np.diff(times) * 1e6 / tempos[:-1]))
        return TempoMap(times, beats, tempos, int(changes.tracks[0]) if len(changes) else 0)

    def in_force(self, row: int) -> Rows:
        """List the earlier rows that, played in order, leave all as it is just before this row."""
        keys, firsts, needs, _ = self._settings
        lasts = keys.searchsorted(np.arange(len(firsts)) * len(self) + row) - 1
        rows = keys[lasts[lasts >= firsts]] % max(len(self), 1)
        if needs:
            rows = np.append(rows, [n for at in rows.tolist() for n in needs.get(at, ())])
        rows = np.unique(rows).astype(np.intp)
        for reset in np.intersect1d(rows, self.resets) if len(self.resets) else ():
            is_undone = (rows < reset) & (self.ports[rows] == self.ports[reset])
            rows = rows[~is_undone | (self.kinds[rows] == gm.META)]
        return rows

    def undoing(self, start: int, stop: int) -> MidiEvents:
        """Give the events that take back the settings that these rows are the first to make."""
        keys, firsts, _, parameters = self._settings
        rows = np.sort(keys[firsts] % max(len(self), 1))
        undone = [
            (row, message)
            for row in rows[(rows >= start) & (rows < stop)].tolist()
            for message in _usual_setting(self.messages[row], parameters.get(row))
        ]
        like = self.take([row for row, _ in undone])
        return MidiEvents.of(0, [message for _, message in undone], like.tracks, like.ports)

    @cached_property
    def _settings(self) -> _Settings:
        kinds, (status, number, _) = self.kinds, self.heads.astype(np.int64)
        is_meta = self.is_meta(*NAMES, gm.KEY)
        is_numbered = is_meta | ((kinds == gm.CONTROL) & ~self.is_control(*_ACTIONS))
        names = np.where(is_meta, self.tracks, self.ports) << 16 | status << 8
        names += number * is_numbered
        sets = is_numbered | _is_among(kinds, (gm.PROGRAM, gm.PRESSURE, gm.BEND, gm.SYSEX))

        # What some messages set depends on their content, or on the messages before them.
        depends = self.is_control(*gm.BANK, *_SELECTORS, *gm.PARAMETER_VALUE)
        rows = (depends | (kinds == gm.PROGRAM) | (kinds == gm.SYSEX)).nonzero()[0].tolist()
        others: dict[object, int] = {}
        latest: dict[int, dict[int, int]] = {}
        needs, parameters = {}, {}
        for row in rows:
            message, channel = self.messages[row], int(self.channels[row])
            last = latest.setdefault(channel, {})
            if message[0] == gm.SYSEX:
                names[row] = others.setdefault((self.ports[row], message), -1 - len(others))
            elif message[0] & 0xF0 == gm.PROGRAM:
                needs[row] = [last[control] for control in gm.BANK if control in last]
            elif message[1] not in gm.PARAMETER_VALUE:
                last[message[1]] = row
            else:
                needs[row] = [last[control] for control in _SELECTORS if control in last]
                chooser = max(_SELECTORS, key=lambda control: last.get(control, -1))
                pair = _SELECTORS[:2] if chooser in _SELECTORS[:2] else _SELECTORS[2:]
                high, low = (self.messages[last[c]][2] if c in last else 127 for c in pair)
                name = channel, pair, high, low, message[1]
                names[row] = others.setdefault(name, -1 - len(others))
                if pair == gm.PARAMETER_NUMBER:
                    parameters[row] = high, low
        setting = sets.nonzero()[0]
        distinct, numbers = np.unique(names[setting], return_inverse=True)
        keys = np.sort(numbers * len(self) + setting)
        firsts = keys.searchsorted(np.arange(len(distinct)) * len(self))
        return _Settings(keys, firsts, needs, parameters)


class TempoMap(NamedTuple):
    """When each tempo begins, in seconds and in beats. The first is MIDI's usual one, at 0."""

    times: Times
    beats: Times
    tempos: Times
    track: int = 0  # the one that holds the changes

    def beats_at(self, times: Any) -> Any:
        at = self.times[1:].searchsorted(times, "right")
        return self.beats[at] + (times - self.times[at]) * 1e6 / self.tempos[at]

    def times_at(self, beats: Any) -> Any:
        at = self.beats[1:].searchsorted(beats, "right")
        return self.times[at] + (beats - self.beats[at]) * self.tempos[at] / 1e6


def control(channel: int, controllers: Sequence[int], values: Sequence[int]) -> list[bytes]:
    """Build the messages that set some controllers of a channel."""
    pairs = zip(controllers, values, strict=True)
    return [bytes([gm.CONTROL | channel, *pair]) for pair in pairs]


def bend(channel: int, amount: int) -> bytes:
    """Build a pitch bend, whose amount is 0 at the centre."""
    high, low = divmod(min(max(gm.BEND_CENTRE + amount, 0), 2 * gm.BEND_CENTRE - 1), 128)
    return bytes([gm.BEND | channel, low, high])


def _usual_setting(message: bytes, parameter: tuple[int, int] | None) -> list[bytes]:
    """Build the messages that set what this one sets to the value that a synthesizer starts at."""
    kind, channel = message[0] & 0xF0, message[0] & 0xF
    if kind == gm.BEND:
        return [bend(channel, 0)]
    if kind in (gm.PROGRAM, gm.PRESSURE):
        return [bytes([message[0], 0])]
    if kind != gm.CONTROL or message[1] >= gm.ALL_SOUND_OFF:
        return []
    if message[1] not in gm.PARAMETER_VALUE:
        return control(channel, [message[1]], [gm.USUAL_CONTROLS.get(message[1], 0)])
    if parameter is None or parameter not in gm.USUAL_PARAMETERS:
        return []
    value = gm.USUAL_PARAMETERS[parameter][gm.PARAMETER_VALUE.index(message[1])]
    controllers = *gm.PARAMETER_NUMBER, message[1], *gm.PARAMETER_NUMBER
    return control(channel, controllers, (*parameter, value, *gm.NO_PARAMETER))


def _is_among(numbers: NDArray[np.uint8], wanted: Sequence[int]) -> NDArray[np.bool_]:
    """Do `np.isin` for bytes, in a tenth of its time on short arrays."""
    table = np.zeros(256, bool)
    table[list(wanted)] = True
    return table[numbers]
