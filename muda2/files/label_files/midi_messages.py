"""Decode and encode the messages of a standard MIDI file.

No library's reader is used. mido drops the time of a meta event that it does not know, which makes
the rest of the track early, and refuses a file over an odd key signature or an unknown chunk.
symusic and pretty_midi keep neither system exclusive messages nor the file's own tracks.
"""

import io
import struct
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from muda2.errors import InputError, LabelError
from muda2.files.opening import open_input
from muda2.labels import general_midi as gm
from muda2.labels.midi_events import MidiEvents, TempoMap
from muda2.labels.midi_part import MAX_PORTS

MAX_MIDI_BYTES = 4 * 2**20
_WITH_ONE_DATA_BYTE = range(gm.PROGRAM, gm.BEND)
_LONGEST_NUMBER_BYTES = 4
_SEVEN_BITS = bytes(min(byte, 127) for byte in range(256))
_TEMPO, _END_OF_TRACK = (bytes([gm.META, type]) for type in (gm.TEMPO, gm.END_OF_TRACK))

type Track = Sequence[tuple[int, bytes]]  # Ticks from the start, and messages.


class MidiFile(NamedTuple):
    file_type: int
    ticks_per_beat: int
    n_tracks: int
    events: MidiEvents


def read_midi_file(path: Path) -> MidiFile:
    """Read every event of a MIDI file, in the order of playing."""
    with open_input(path) as file:
        content = file.read(MAX_MIDI_BYTES + 1)
    if len(content) > MAX_MIDI_BYTES:
        raise InputError(f"{path}: is over {MAX_MIDI_BYTES >> 20} MiB of MIDI; split it")
    try:
        if not content.startswith(b"MThd"):
            raise ValueError("it does not start with MThd")
        stream = io.BytesIO(content)
        type, n_tracks, ticks_per_beat = struct.unpack_from(">HHh", _read_chunk(stream, b"MThd"))
        tracks = [list(_read_events(_read_chunk(stream, b"MTrk"))) for _ in range(n_tracks)]
    except (ValueError, IndexError, struct.error) as error:
        cause = error if isinstance(error, ValueError) else "it ends too soon"
        raise InputError(f"{path}: is not a whole MIDI file ({cause}); check the layout") from error
    if type == 2 or ticks_per_beat <= 0:
        raise InputError(f"{path}: is type 2 or SMPTE-timed MIDI; save it as type 1, in beats")
    events = _merge_tracks(tracks, ticks_per_beat)
    return MidiFile(min(type, 1), ticks_per_beat, max(n_tracks, 1), events)


def encode_midi_file(file_type: int, ticks_per_beat: int, tracks: Sequence[Track]) -> bytes:
    """Write the content of a MIDI file. Each track ends once, with the last of its events."""
    if len(tracks) >= 2**16:
        raise LabelError("the notes need more tracks than a MIDI file holds; use csv")
    chunks = [(b"MThd", struct.pack(">3H", file_type, len(tracks), ticks_per_beat))]
    chunks += [(b"MTrk", b"".join(_encode_events(track))) for track in tracks]
    return b"".join(kind + struct.pack(">I", len(body)) + body for kind, body in chunks)


def _merge_tracks(tracks: Sequence[Track], ticks_per_beat: int) -> MidiEvents:
    """Merge the tracks, and convert ticks to seconds by the tempo changes."""
    devices: dict[bytes, int] = {}
    ticks = np.array([tick for track in tracks for tick, _ in track], np.int64)
    events = MidiEvents.of(
        0,
        [message for track in tracks for _, message in track],
        np.repeat(np.arange(len(tracks)), list(map(len, tracks))),
        [port for track in tracks for port in _assign_ports(track, devices)],
    )
    # Within a tick, tracks that set the synthesizer up go first: a reset must not undo the others.
    places = ticks * len(tracks) + events.tracks
    order = np.lexsort((~np.isin(places, places[events.kinds == gm.SYSEX]), ticks))
    events, ticks = events.take(order), ticks[order]
    changes = events.is_meta(gm.TEMPO)
    events.tempos[changes] = [max(int.from_bytes(m[2:5]), 1) for m in events.messages[changes]]
    beats = np.append(0, ticks[changes]) / ticks_per_beat
    tempos = np.append(gm.USUAL_TEMPO, events.tempos[changes])
    times = np.append(0, np.cumsum(np.diff(beats) * tempos[:-1] / 1e6))
    events.times[:] = TempoMap(times, beats, tempos).times_at(ticks / ticks_per_beat)
    events.orders[:] = np.arange(len(events))
    return events


def _assign_ports(track: Track, devices: dict[bytes, int]) -> Iterator[int]:
    """Give each event the port that its track names, by number or else by a device's name."""
    metas = [(at, m[1], m[2:]) for at, (_, m) in enumerate(track) if m[0] == gm.META]
    ports = {at: data[0] for at, kind, data in metas if kind == gm.PORT and data} or {
        at: devices.setdefault(data, len(devices) % MAX_PORTS)
        for at, kind, data in metas
        if kind == gm.DEVICE_NAME
    }
    # The first holds from the start, as some programs write it after the track's program change.
    port = next(iter(ports.values()), 0)
    for at in range(len(track)):
        yield (port := ports.get(at, port))


def _read_events(track: bytes) -> Iterator[tuple[int, bytes]]:
    tick, status, at = 0, b"", 0
    while at < len(track):
        wait, at = _read_varint(track, at)
        tick, first = tick + wait, track[at]
        if first in (gm.META, gm.SYSEX, gm.SYSEX_END):
            head = track[at : at + 1 + (first == gm.META)]
            size, at = _read_varint(track, at + len(head))
            message = head + track[at : at + size]
        else:
            if first >= 0x80:  # A message that starts with data has the status of the one before.
                status, at = track[at : at + 1], at + 1
            if not status or first >= gm.SYSEX:
                raise ValueError(f"a track holds the stray byte {first:#04x}")
            size = 1 if status[0] in _WITH_ONE_DATA_BYTE else 2
            message = status + track[at : at + size].translate(_SEVEN_BITS)
        if (at := at + size) > len(track):
            raise ValueError("it ends too soon")
        if size >= 3 or not message.startswith(_TEMPO):
            yield tick, message


def _read_chunk(stream: io.BytesIO, wanted: bytes) -> bytes:
    """Read the next chunk of a kind. The standard has readers skip any other."""
    while True:
        kind, size = struct.unpack(">4sI", stream.read(8))
        if len(body := stream.read(size)) < size:
            raise ValueError("it ends too soon")
        if kind == wanted:
            return body


def _read_varint(data: bytes, start: int) -> tuple[int, int]:
    """Read seven bits from each byte, up to one whose high bit is clear; say where it ends."""
    number = 0
    for at in range(start, start + _LONGEST_NUMBER_BYTES):
        number = number << 7 | data[at] & 0x7F
        if data[at] < 0x80:
            return number, at + 1
    raise ValueError("a time or a length is too long")


def _encode_events(track: Track) -> Iterator[bytes]:
    now, last = 0, track[-1][0] if track else 0
    for tick, message in [*(e for e in track if e[1][:2] != _END_OF_TRACK), (last, _END_OF_TRACK)]:
        if message[0] >= gm.SYSEX:
            head = 1 + (message[0] == gm.META)
            message = message[:head] + _encode_varint(len(message) - head) + message[head:]
        yield _encode_varint(tick - now) + message
        now = tick


def _encode_varint(number: int) -> bytes:
    if number >> 7 * _LONGEST_NUMBER_BYTES:
        raise LabelError("a pause is longer than a MIDI file can hold; use csv")
    digits = [number & 0x7F]
    while number := number >> 7:
        digits.append(number & 0x7F | 0x80)
    return bytes(reversed(digits))
