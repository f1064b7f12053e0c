"""Decode the system exclusive messages of General MIDI, GS and XG that decide which notes sound."""

from collections.abc import Sequence
from typing import NamedTuple

from muda2.files.label_files.drums import DRUM_CHANNEL

_UNIVERSAL, _REAL_TIME, _ROLAND, _YAMAHA = 0x7E, 0x7F, 0x41, 0x43
# GS gives its first block of addresses to the drum channel.
_GS_CHANNELS = [DRUM_CHANNEL, *range(DRUM_CHANNEL), *range(DRUM_CHANNEL + 1, 16)]


class Reset(NamedTuple):
    standard: str


class DrumMode(NamedTuple):
    channel: int
    is_drums: bool


class Tuning(NamedTuple):
    """One of the tunings that add up to a channel's. With no `channel`, it applies to all."""

    name: str
    semitones: float
    channel: int | None = None


def fine_semitones(msb: int, lsb: int) -> float:
    return (msb - 64 + lsb / 128) / 64


def decode_sysex(data: Sequence[int]) -> Reset | DrumMode | Tuning | None:
    """Decode the bytes between F0 and F7. The second is a device number, and any is accepted."""
    if len(data) < 2:
        return None
    maker, _, *body = data
    if maker == _UNIVERSAL and body[:2] in ([0x09, 0x01], [0x09, 0x03]):
        return Reset("GM")
    decode = {_REAL_TIME: _decode_real_time, _ROLAND: _decode_gs, _YAMAHA: _decode_xg}.get(maker)
    return decode(body) if decode else None


def _decode_real_time(body: list[int]) -> Tuning | None:
    match body:
        case [0x04, 0x03, lsb, msb]:
            return Tuning("master fine", fine_semitones(msb, lsb))
        case [0x04, 0x04, _, msb]:
            return Tuning("master coarse", msb - 64)
    return None


def _decode_gs(body: list[int]) -> Reset | DrumMode | Tuning | None:
    if body[:2] != [0x42, 0x12]:
        return None
    match body[2:]:  # Three bytes of address, the value, and a checksum.
        case [0x40 | 0x00, 0x00, 0x7F, 0x00 | 0x01, *_]:
            return Reset("GS")
        case [0x40, 0x00, 0x00, *digits, _] if len(digits) == 4:
            return _master_tuning(digits)
        case [0x40, 0x00, 0x05, value, *_]:
            return Tuning("master coarse", value - 64)
        case [0x40, block, 0x15, value, *_] if block >> 4 == 1:
            return DrumMode(_GS_CHANNELS[block & 0xF], value > 0)
        case [0x40, block, 0x16, value, *_] if block >> 4 == 1:
            return Tuning("key shift", value - 64, _GS_CHANNELS[block & 0xF])
    return None


def _decode_xg(body: list[int]) -> Reset | DrumMode | Tuning | None:
    match body:  # The model, three bytes of address, and the value.
        case [0x4C, 0x00, 0x00, 0x7E | 0x7F, 0x00]:
            return Reset("XG")
        case [0x4C, 0x00, 0x00, 0x00, *digits] if len(digits) == 4:
            return _master_tuning(digits)
        case [0x4C, 0x00, 0x00, 0x06, value]:
            return Tuning("master coarse", value - 64)
        case [0x4C, 0x08, channel, 0x07, value] if channel < 16:
            return DrumMode(channel, value > 0)
        case [0x4C, 0x08, channel, 0x08, value] if channel < 16:
            return Tuning("key shift", value - 64, channel)
    return None


def _master_tuning(digits: list[int]) -> Tuning:
    """Decode four hexadecimal digits that count tenths of a cent from 0x400."""
    value = sum((digit & 0xF) << shift for digit, shift in zip(digits, (12, 8, 4, 0), strict=True))
    return Tuning("master fine", (value - 0x400) / 1000)
