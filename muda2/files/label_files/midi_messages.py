"""Decode the messages of a standard MIDI file, with their times in seconds.

mido's file reader is not used. It drops the time of a meta event that it does not know, which makes
the rest of the track early, and it refuses a file over an odd key signature or an unknown chunk.
Of system exclusive messages, those of General MIDI, GS and XG that decide which notes sound count.
"""

import io
import struct
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple, TypeAlias

import mido

from muda2.errors import InputError
from muda2.files.label_files.general_midi import DRUM_CHANNEL
from muda2.files.opening import open_input

MAX_MIDI_BYTES = 4 * 2**20
MAX_PORTS = 256
_USUAL_MICROSECONDS_PER_BEAT = 500_000
_META, _SYSEX, _SYSEX_END = 0xFF, 0xF0, 0xF7
_TRACK_NAME, _DEVICE_NAME, _PORT, _SET_TEMPO = 0x03, 0x09, 0x21, 0x51
_WITH_ONE_DATA_BYTE = range(0xC0, 0xE0)
_LONGEST_NUMBER_BYTES = 4

# A channel or system exclusive message, or else a meta event's type and data.
_Event: TypeAlias = mido.Message | tuple[int, bytes]

_UNIVERSAL, _REAL_TIME, _ROLAND, _YAMAHA = 0x7E, 0x7F, 0x41, 0x43
# GS gives its first block of addresses to the drum channel.
_GS_CHANNELS = [DRUM_CHANNEL, *range(DRUM_CHANNEL), *range(DRUM_CHANNEL + 1, 16)]


@dataclass(frozen=True)
class MidiEvents:
    """`messages` holds (seconds, track, port, message), in the order of playing."""

    messages: list[tuple[float, int, int, mido.Message]]
    track_names: list[str]
    end_s: float


def read_events(path: Path) -> MidiEvents:
    with open_input(path) as file:
        content = file.read(MAX_MIDI_BYTES + 1)
    if len(content) > MAX_MIDI_BYTES:
        raise InputError(f"{path}: is over {MAX_MIDI_BYTES >> 20} MiB of MIDI; split it")
    try:
        if not content.startswith(b"MThd"):
            raise ValueError("it does not start with MThd")
        stream = io.BytesIO(content)
        type, n_tracks, ticks_per_beat = struct.unpack(">HHh", _take(_chunk(stream, b"MThd"), 6))
        tracks = [list(_events(_chunk(stream, b"MTrk"))) for _ in range(n_tracks)]
    except ValueError as error:
        raise InputError(f"{path}: is not a whole MIDI file ({error}); check the layout") from error
    if type == 2 or ticks_per_beat <= 0:
        raise InputError(f"{path}: is type 2 or SMPTE-timed MIDI; save it as type 1, in beats")
    return _played(tracks, ticks_per_beat)


def _played(tracks: list[list[tuple[int, _Event]]], ticks_per_beat: int) -> MidiEvents:
    devices: dict[bytes, int] = {}
    events = [
        (tick, number, port, event)
        for number, track in enumerate(tracks)
        for tick, port, event in _with_ports(track, devices)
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
    return MidiEvents(messages, names, now)


def _with_ports(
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


def _events(track: io.BytesIO) -> Iterator[tuple[int, _Event]]:
    tick, status, size = 0, 0, len(track.getvalue())
    while track.tell() < size:
        tick += _number(track)
        (first,) = _take(track, 1)
        if first == _META:
            yield tick, (_take(track, 1)[0], _take(track, _number(track)))
        elif first in (_SYSEX, _SYSEX_END):
            body = _take(track, _number(track)).removesuffix(bytes([_SYSEX_END]))
            if first == _SYSEX and body.isascii():
                yield tick, mido.Message("sysex", data=body)
        else:
            # A message that starts with data has the status of the one before.
            status, data = (first, []) if first >= 0x80 else (status, [first])
            if not 0x80 <= status < 0xF0:
                raise ValueError(f"a track holds the stray byte {first:#04x}")
            data += _take(track, (1 if status in _WITH_ONE_DATA_BYTE else 2) - len(data))
            yield tick, mido.Message.from_bytes([status, *(min(byte, 127) for byte in data)])


def _chunk(stream: io.BytesIO, wanted: bytes) -> io.BytesIO:
    """The next chunk of a kind. The standard has readers skip any other."""
    while True:
        kind, size = struct.unpack(">4sI", _take(stream, 8))
        body = _take(stream, size)
        if kind == wanted:
            return io.BytesIO(body)


def _number(stream: io.BytesIO) -> int:
    """Seven bits from each byte, up to the first whose high bit is clear."""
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


class SystemReset(NamedTuple):
    standard: str


class DrumMode(NamedTuple):
    channel: int
    is_drums: bool


class TuningChange(NamedTuple):
    """One of the tunings that add up to a channel's. With no `channel`, it applies to all."""

    name: str
    semitones: float
    channel: int | None = None


def fine_semitones(msb: int, lsb: int) -> float:
    return (msb - 64 + lsb / 128) / 64


def decode_sysex(data: Sequence[int]) -> SystemReset | DrumMode | TuningChange | None:
    """Decode the bytes between F0 and F7. The second is a device number, and any is accepted."""
    if len(data) < 2:
        return None
    maker, _, *body = data
    if maker == _UNIVERSAL and body[:2] in ([0x09, 0x01], [0x09, 0x03]):
        return SystemReset("GM")
    decode = {_REAL_TIME: _decode_real_time, _ROLAND: _decode_gs, _YAMAHA: _decode_xg}.get(maker)
    return decode(body) if decode else None


def _decode_real_time(body: list[int]) -> TuningChange | None:
    match body:
        case [0x04, 0x03, lsb, msb]:
            return TuningChange("master fine", fine_semitones(msb, lsb))
        case [0x04, 0x04, _, msb]:
            return TuningChange("master coarse", msb - 64)
    return None


def _decode_gs(body: list[int]) -> SystemReset | DrumMode | TuningChange | None:
    if body[:2] != [0x42, 0x12]:
        return None
    match body[2:]:  # Three bytes of address, the value, and a checksum.
        case [0x40 | 0x00, 0x00, 0x7F, 0x00 | 0x01, *_]:
            return SystemReset("GS")
        case [0x40, 0x00, 0x00, *digits, _] if len(digits) == 4:
            return _master_tuning(digits)
        case [0x40, 0x00, 0x05, value, *_]:
            return TuningChange("master coarse", value - 64)
        case [0x40, block, 0x15, value, *_] if block >> 4 == 1:
            return DrumMode(_GS_CHANNELS[block & 0xF], value > 0)
        case [0x40, block, 0x16, value, *_] if block >> 4 == 1:
            return TuningChange("key shift", value - 64, _GS_CHANNELS[block & 0xF])
    return None


def _decode_xg(body: list[int]) -> SystemReset | DrumMode | TuningChange | None:
    match body:  # The model, three bytes of address, and the value.
        case [0x4C, 0x00, 0x00, 0x7E | 0x7F, 0x00]:
            return SystemReset("XG")
        case [0x4C, 0x00, 0x00, 0x00, *digits] if len(digits) == 4:
            return _master_tuning(digits)
        case [0x4C, 0x00, 0x00, 0x06, value]:
            return TuningChange("master coarse", value - 64)
        case [0x4C, 0x08, channel, 0x07, value] if channel < 16:
            return DrumMode(channel, value > 0)
        case [0x4C, 0x08, channel, 0x08, value] if channel < 16:
            return TuningChange("key shift", value - 64, channel)
    return None


def _master_tuning(digits: list[int]) -> TuningChange:
    """Decode four hexadecimal digits that count tenths of a cent from 0x400."""
    value = sum((digit & 0xF) << shift for digit, shift in zip(digits, (12, 8, 4, 0), strict=True))
    return TuningChange("master fine", (value - 0x400) / 1000)
