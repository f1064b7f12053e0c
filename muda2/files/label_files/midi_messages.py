"""Decode the messages of a standard MIDI file, with their times in seconds.

mido's file reader is not used. It drops the time of a meta event that it does not know, which makes
the rest of the track early, and it refuses a file over an odd key signature or an unknown chunk.
"""

import io
import struct
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import mido

from muda2.errors import InputError
from muda2.files.opening import open_input

MAX_MIDI_BYTES = 4 * 2**20
MAX_PORTS = 256
_USUAL_MICROSECONDS_PER_BEAT = 500_000
_META, _SYSEX, _SYSEX_END = 0xFF, 0xF0, 0xF7
_TRACK_NAME, _DEVICE_NAME, _PORT, _SET_TEMPO = 0x03, 0x09, 0x21, 0x51
_WITH_ONE_DATA_BYTE = range(0xC0, 0xE0)
_LONGEST_NUMBER_BYTES = 4

# A channel or system exclusive message, or else a meta event's type and data.
type _Event = mido.Message | tuple[int, bytes]


class MidiMessages(NamedTuple):
    """A file's (seconds, track, port, message) in the order of playing, its names and its end."""

    messages: list[tuple[float, int, int, mido.Message]]
    track_names: list[str]
    end_s: float


def read_messages(path: Path) -> MidiMessages:
    """Read the channel and system exclusive messages of a MIDI file."""
    with open_input(path) as file:
        content = file.read(MAX_MIDI_BYTES + 1)
    if len(content) > MAX_MIDI_BYTES:
        raise InputError(f"{path}: is over {MAX_MIDI_BYTES >> 20} MiB of MIDI; split it")
    try:
        if not content.startswith(b"MThd"):
            raise ValueError("it does not start with MThd")
        stream = io.BytesIO(content)
        type, n_tracks, ticks_per_beat = struct.unpack(
            ">HHh", _take(_read_chunk(stream, b"MThd"), 6)
        )
        tracks = [list(_read_events(_read_chunk(stream, b"MTrk"))) for _ in range(n_tracks)]
    except ValueError as error:
        raise InputError(f"{path}: is not a whole MIDI file ({error}); check the layout") from error
    if type == 2 or ticks_per_beat <= 0:
        raise InputError(f"{path}: is type 2 or SMPTE-timed MIDI; save it as type 1, in beats")
    return _merge_tracks(tracks, ticks_per_beat)


def _merge_tracks(tracks: list[list[tuple[int, _Event]]], ticks_per_beat: int) -> MidiMessages:
    """Merge the tracks, and convert ticks to seconds by the tempo changes."""
    devices: dict[bytes, int] = {}
    events = [
        (tick, number, port, event)
        for number, track in enumerate(tracks)
        for tick, port, event in _assign_ports(track, devices)
    ]
    # Within a tick, tracks that set the synthesizer up go first: a reset must not undo the others.
    setting_up = {
        (tick, number)
        for tick, number, _, event in events
        if isinstance(event, mido.Message) and event.type == "sysex"
    }
    events.sort(key=lambda event: (event[0], event[:2] not in setting_up))
    messages, names = [], [""] * len(tracks)
    tempo, tempo_tick, tempo_s, now = _USUAL_MICROSECONDS_PER_BEAT, 0, 0.0, 0.0
    for tick, number, port, event in events:
        now = tempo_s + mido.tick2second(tick - tempo_tick, ticks_per_beat, tempo)
        if isinstance(event, mido.Message):
            messages.append((now, number, port, event))
        elif event[0] == _SET_TEMPO and len(event[1]) >= 3:
            tempo, tempo_tick, tempo_s = int.from_bytes(event[1][:3]), tick, now
        elif event[0] == _TRACK_NAME:
            names[number] = names[number] or event[1].decode("latin-1")
    return MidiMessages(messages, names, now)


def _assign_ports(
    track: list[tuple[int, _Event]], devices: dict[bytes, int]
) -> Iterator[tuple[int, int, _Event]]:
    """Give each event the port that its track names, by number or else by a device's name."""
    metas = [(at, event) for at, (_, event) in enumerate(track) if isinstance(event, tuple)]
    ports = {at: data[0] for at, (kind, data) in metas if kind == _PORT and data} or {
        at: devices.setdefault(data, len(devices) % MAX_PORTS)
        for at, (kind, data) in metas
        if kind == _DEVICE_NAME
    }
    # The first holds from the start, as some programs write it after the track's program change.
    port = next(iter(ports.values()), 0)
    for at, (tick, event) in enumerate(track):
        port = ports.get(at, port)
        yield tick, port, event


def _read_events(track: io.BytesIO) -> Iterator[tuple[int, _Event]]:
    tick, status, size = 0, 0, len(track.getvalue())
    while track.tell() < size:
        tick += _read_varint(track)
        (first,) = _take(track, 1)
        if first == _META:
            yield tick, (_take(track, 1)[0], _take(track, _read_varint(track)))
        elif first in (_SYSEX, _SYSEX_END):
            body = _take(track, _read_varint(track)).removesuffix(bytes([_SYSEX_END]))
            if first == _SYSEX and body.isascii():
                yield tick, mido.Message("sysex", data=body)
        else:
            # A message that starts with data has the status of the one before.
            status, data = (first, []) if first >= 0x80 else (status, [first])
            if not 0x80 <= status < 0xF0:
                raise ValueError(f"a track holds the stray byte {first:#04x}")
            data += _take(track, (1 if status in _WITH_ONE_DATA_BYTE else 2) - len(data))
            yield tick, mido.Message.from_bytes([status, *(min(byte, 127) for byte in data)])


def _read_chunk(stream: io.BytesIO, wanted: bytes) -> io.BytesIO:
    """Read the next chunk of a kind. The standard has readers skip any other."""
    while True:
        kind, size = struct.unpack(">4sI", _take(stream, 8))
        body = _take(stream, size)
        if kind == wanted:
            return io.BytesIO(body)


def _read_varint(stream: io.BytesIO) -> int:
    """Read seven bits from each byte, up to the first whose high bit is clear."""
    number = 0
    for _ in range(_LONGEST_NUMBER_BYTES):
        (byte,) = _take(stream, 1)
        number = number << 7 | byte & 0x7F
        if byte < 0x80:
            return number
    raise ValueError("a time or a length is too long")


def _take(stream: io.BytesIO, size: int) -> bytes:
    data = stream.read(size)
    if len(data) < size:
        raise ValueError("it ends too soon")
    return data
