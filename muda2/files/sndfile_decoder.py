"""Decode WAV, AIFF, FLAC and OGG through libsndfile, as ``(channels, n)`` float32.

libsndfile reads a truncated file short without a word, so each container's own record of its
length is checked first.
"""

import io
import os
import struct
from collections.abc import Iterator
from contextlib import contextmanager
from typing import BinaryIO

import numpy as np
import soundfile

from muda2.dsp import Samples
from muda2.errors import InputError
from muda2.files.audio_info import AudioInfo, cut_short

_BLOCK_FRAMES = 65_536
_16_BIT_STEP = np.float32(2**-15)
_LOSSLESS_SUBTYPES = ("PCM_", "FLOAT", "DOUBLE")
# What FFmpeg, sox and arecord leave as the size when they write to a pipe and cannot go back.
_OPEN_ENDED_SIZES = (0xFFFFFFFF, 0x7FFFFFFF, 0x80000000)
_SOX_OPEN_ENDED_SIZES = (range(0x7FFFE000, 0x7FFFF001), range(0x7EFFF000, 0x7F000009))
_OGG_HEADER_BYTES = 27
_OGG_LONGEST_PAGE_BYTES = 65_307
_OGG_END_OF_STREAM = 4
_OGG_PAGE_START = b"OggS\0"
_VORBIS_LONGEST_BLOCK = 8192


class _SequentialFile(soundfile.SoundFile):
    """soundfile follows each read of a seekable file with a seek, which upsets the Opus decoder."""

    def seekable(self) -> bool:
        return False


def inspect(file: BinaryIO, name: str) -> AudioInfo:
    with _opened(file, name) as (sound, info, _):
        if sound.format == "FLAC" and info.n_samples:
            sound.seek(info.n_samples - 1)  # Fails if the last block is missing.
        return info


def decode(file: BinaryIO, name: str, start: int, stop: int | None) -> tuple[Samples, AudioInfo]:
    with _opened(file, name) as (sound, info, last_exact_seek):
        frames = range(info.n_samples)[start:stop]
        y = np.empty((info.channels, len(frames)), np.float32)
        if not frames:
            return y, info
        landing = min(frames.start, last_exact_seek)
        if landing:
            sound.seek(landing)
        # numpy converts 16-bit samples several times as fast as libsndfile, to the same floats.
        is_16_bit = info.subtype == "PCM_16"
        buffer = np.empty(
            (min(_BLOCK_FRAMES, frames.stop - landing), info.channels),
            np.int16 if is_16_bit else np.float32,
        )
        for position in range(landing, frames.start, _BLOCK_FRAMES):
            sound.read(out=buffer[: frames.start - position])
        for position in range(0, len(frames), _BLOCK_FRAMES):
            target = y[:, position : position + _BLOCK_FRAMES]
            block = sound.read(out=buffer[: target.shape[1]])
            if len(block) < target.shape[1]:
                raise cut_short(name)
            target[:] = block.T
            if is_16_bit:
                target *= _16_BIT_STEP
        return y, info


def _last_exact_seek(sound: soundfile.SoundFile, last_pages: tuple[bytes, ...]) -> int:
    """The last frame at which a seek gives the very samples that reading from the start does."""
    if sound.subtype.startswith((*_LOSSLESS_SUBTYPES, "ULAW", "ALAW")):
        return int(sound.frames)
    if sound.subtype != "VORBIS" or not last_pages:
        return 0  # The other codecs carry state.
    # libsndfile lands in the wrong place within the last page.
    before, last = (int.from_bytes(page[6:14], "little", signed=True) for page in last_pages)
    return max(0, int(sound.frames) - (last - before) - _VORBIS_LONGEST_BLOCK)


def _rewound(file: BinaryIO) -> BinaryIO | int:
    """The file for libsndfile, which takes it over: as a descriptor, unless it is in memory.

    soundfile reads a Python file through callbacks that swallow exceptions, Ctrl-C among them.
    """
    if isinstance(file, io.BytesIO):
        file.seek(0)
        return file
    os.lseek(file.fileno(), 0, os.SEEK_SET)
    return os.dup(file.fileno())


@contextmanager
def _opened(file: BinaryIO, name: str) -> Iterator[tuple[soundfile.SoundFile, AudioInfo, int]]:
    size = file.seek(0, os.SEEK_END)
    file.seek(0)
    magic = file.read(4)
    last_pages = _last_pages(file) if magic == b"OggS" else ()
    if magic in (b"RIFF", b"RIFX", b"RF64", b"FORM"):
        _check_chunks(file, name, size, "<" if magic in (b"RIFF", b"RF64") else ">")
    elif last_pages:
        _check_last_page(file, name, last_pages[-1])
    try:
        sound = _SequentialFile(_rewound(file))
    except soundfile.LibsndfileError as error:
        raise InputError(
            f"{name}: cannot be read as audio ({error.error_string.rstrip('.')}); "
            "check that the file is whole and that its suffix is right"
        ) from error
    with sound:
        if sound.subtype.startswith("MPEG"):
            raise InputError(f"{name}: holds MP3 audio; rename it to .mp3")
        if sound.frames == np.iinfo(np.int64).max:
            raise InputError(f"{name}: its header gives no length; encode it again, to a file")
        lossless = sound.subtype.startswith(_LOSSLESS_SUBTYPES)
        subtype = sound.subtype if lossless else None
        info = AudioInfo(sound.samplerate, sound.channels, sound.frames, subtype, lossless)
        try:
            yield sound, info, _last_exact_seek(sound, last_pages)
        except soundfile.LibsndfileError as error:
            raise cut_short(name) from error


def _check_chunks(file: BinaryIO, name: str, size: int, byte_order: str) -> None:
    """Refuse a WAV or AIFF file whose sample chunk runs past the end of the file."""
    position, rf64_length = 12, None
    while position + 8 <= size:
        file.seek(position)
        kind, length = struct.unpack(f"{byte_order}4sI", file.read(8))
        if kind == b"ds64":
            rf64_length = int.from_bytes(file.read(16)[8:], "little")
        elif kind in (b"data", b"SSND"):
            length = rf64_length or length
            open_ended = length in _OPEN_ENDED_SIZES or any(
                length in sizes for sizes in _SOX_OPEN_ENDED_SIZES
            )
            if position + 8 + length > size and not open_ended:
                raise cut_short(name)
            return
        elif not kind.strip(b"\0"):
            return
        position += 8 + length + length % 2


def _last_pages(file: BinaryIO) -> tuple[bytes, bytes]:
    """The last two pages of an OGG file."""
    file.seek(max(0, file.seek(0, os.SEEK_END) - 2 * _OGG_LONGEST_PAGE_BYTES))
    tail = file.read()
    last = tail.rfind(_OGG_PAGE_START)
    return tail[tail.rfind(_OGG_PAGE_START, 0, last) : last], tail[last:]


def _check_last_page(file: BinaryIO, name: str, page: bytes) -> None:
    """Refuse an OGG file unless a whole page closes the stream that the file opens with."""
    file.seek(14)
    serial = file.read(4)
    if len(page) < _OGG_HEADER_BYTES or not page[5] & _OGG_END_OF_STREAM:
        raise cut_short(name)
    body = _OGG_HEADER_BYTES + page[26]
    if len(page) < body + sum(page[_OGG_HEADER_BYTES:body]):
        raise cut_short(name)
    if page[14:18] != serial:
        raise InputError(f"{name}: holds several OGG streams; convert it to one, or to FLAC")
