"""Tell an audio file's container from its first bytes, and check that the file is whole.

Decoders read a truncated file short without a word, so each container's own record of its length
is checked here. Containers go by FFmpeg's names for them.
"""

import os
import re
from collections.abc import Iterator
from typing import BinaryIO, Literal, NamedTuple

from muda2.errors import InputError
from muda2.files.audio_info import cut_short, no_samples
from muda2.files.mp3_headers import skip_tags

# None of these can name another file or a URL for FFmpeg to open, as a playlist can.
_SIGNATURES = {
    "wav": rb"RIFF|RIFX|RF64|BW64",
    "w64": rb"riff",
    "aiff": rb"FORM",
    "caf": rb"caff",
    "au": rb"\.snd",
    "flac": rb"fLaC",
    "ogg": rb"OggS",
    "mp4": rb".{4}(?:ftyp|styp|moov|mdat|free|skip|wide)",
    "matroska": rb"\x1aE\xdf\xa3",
    "asf": rb"0&\xb2u",
    "wv": rb"wvpk",
    "aac": rb"\xff[\xf0\xf1\xf8\xf9]",
    "mp3": rb"\xff[\xe2-\xff]",
}
_SIGNATURE = re.compile(
    b"|".join(b"(?P<%s>%s)" % (name.encode(), start) for name, start in _SIGNATURES.items()), re.S
)
# What FFmpeg, sox and arecord leave as the size when they write to a pipe and cannot go back.
_OPEN_ENDED_SIZES = (0xFFFFFFFF, 0x7FFFFFFF, 0x80000000)
_OPEN_ENDED_RANGES = (
    range(0x7FFFE000, 0x7FFFF001),
    range(0x7EFFF000, 0x7F000009),
    range(2**62, 2**64),
)
_CHUNK_NAME = re.compile(rb"[A-Za-z][\w ]{3}")
# The File Properties object of a WMA file: its GUID, its own size, an ID, then the file's size.
_ASF_FILE_SIZE = re.compile(rb"(?s)\xa1\xdc\xab\x8c\x47\xa9\xcf\x11.{32}(.{8})")
_OGG_HEADER_BYTES = 27
_OGG_LONGEST_PAGE_BYTES = 65_307
_OGG_END_OF_STREAM = 4
_OGG_PAGE_START = b"OggS\0"


class _Chunking(NamedTuple):
    """The layout of a container's chunks, in bytes."""

    first: int
    name: int
    size: int
    order: Literal["little", "big"]
    alignment: int
    size_includes_header: bool = False


_CHUNKINGS = {
    **dict.fromkeys([b"RIFF", b"RF64", b"BW64"], _Chunking(12, 4, 4, "little", 2)),
    **dict.fromkeys([b"RIFX", b"FORM"], _Chunking(12, 4, 4, "big", 2)),
    b"riff": _Chunking(40, 16, 8, "little", 8, size_includes_header=True),
    b"caff": _Chunking(8, 4, 8, "big", 1),
}


def container_of(file: BinaryIO, name: str) -> str | None:
    """Name a file's container, or return None for one that is not in `_SIGNATURES`."""
    start = skip_tags(file, 0)
    file.seek(start)
    if found := _SIGNATURE.match(file.read(8)):
        return found.lastgroup
    # An MP3 may have any bytes before its first frame.
    return "mp3" if start or name.lower().endswith(".mp3") else None


def check_whole(file: BinaryIO, name: str) -> None:
    """Refuse a file that ends before its container says it does."""
    size = file.seek(0, os.SEEK_END)
    file.seek(0)
    head = file.read(12)
    if head[:4] in _CHUNKINGS:
        _check_chunks(file, name, size, _CHUNKINGS[head[:4]])
    elif head[:4] == b".snd":
        _check_extent(name, int.from_bytes(head[4:8]), int.from_bytes(head[8:]), size)
    elif head[:4] == b"0&\xb2u" and (stated := _ASF_FILE_SIZE.search(file.read(2**20))):
        _check_extent(name, 0, int.from_bytes(stated[1], "little"), size)
    elif head[:4] == b"OggS":
        _check_last_page(file, name, last_ogg_pages(file)[-1])


def last_ogg_pages(file: BinaryIO) -> tuple[bytes, bytes]:
    """Read the last two pages of an Ogg file."""
    file.seek(max(0, file.seek(0, os.SEEK_END) - 2 * _OGG_LONGEST_PAGE_BYTES))
    tail = file.read()
    last = tail.rfind(_OGG_PAGE_START)
    return tail[tail.rfind(_OGG_PAGE_START, 0, last) : last], tail[last:]


def _chunks(
    file: BinaryIO, position: int, size: int, layout: _Chunking
) -> Iterator[tuple[bytes, int, int]]:
    """Yield the name, the start and the length of each chunk's content, from `position` on."""
    header_bytes = layout.name + layout.size
    while position + header_bytes <= size:
        file.seek(position)
        header = file.read(header_bytes)
        if not header[:4].strip(b"\0"):
            return
        length = int.from_bytes(header[layout.name :], layout.order)
        length = max(0, length - header_bytes * layout.size_includes_header)
        yield header[:4], position + header_bytes, length
        position += header_bytes + length + -length % layout.alignment


def _check_chunks(file: BinaryIO, name: str, size: int, layout: _Chunking) -> None:
    rf64_length = 0
    for kind, start, length in _chunks(file, layout.first, size, layout):
        if kind == b"ds64":
            rf64_length = int.from_bytes(file.read(16)[8:], "little")
        elif kind in (b"data", b"SSND"):
            _check_extent(name, start, rf64_length or length, size)
            # A recorder that never closed its file leaves a length of 0 before the samples.
            # Where another chunk follows instead, there are none.
            after = (
                None if rf64_length or length else next(_chunks(file, start, size, layout), None)
            )
            if after and _CHUNK_NAME.match(after[0]) and after[1] + after[2] <= size:
                raise no_samples(name)
            return


def _check_extent(name: str, start: int, length: int, size: int) -> None:
    is_open_ended = length in _OPEN_ENDED_SIZES or any(length in r for r in _OPEN_ENDED_RANGES)
    if start + length > size and not is_open_ended:
        raise cut_short(name)


def _check_last_page(file: BinaryIO, name: str, page: bytes) -> None:
    """Refuse an Ogg file unless a whole page closes the stream that the file opens with."""
    file.seek(14)
    serial = file.read(4)
    if len(page) < _OGG_HEADER_BYTES or not page[5] & _OGG_END_OF_STREAM:
        raise cut_short(name)
    body = _OGG_HEADER_BYTES + page[26]
    if len(page) < body + sum(page[_OGG_HEADER_BYTES:body]):
        raise cut_short(name)
    if page[14:18] != serial:
        raise InputError(f"{name}: holds several OGG streams; convert it to one, or to FLAC")
