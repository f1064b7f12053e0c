"""Tell an audio file's container from its first bytes, and read what it says of its length.

Decoders read a truncated file short without a word, so each container's own record is checked.
"""

import os
import re
from collections.abc import Iterator
from typing import BinaryIO, Literal, NamedTuple

from muda2.errors import InputError
from muda2.files.audio.formats import CONTAINERS

_SIGNATURE = re.compile(
    b"|".join(b"(?P<%s>%s)" % (name.encode(), each.signature) for name, each in CONTAINERS.items()),
    re.S,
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

# An MP3 frame's four bytes, empty side information, and the name of the header that it holds.
HEADER_FRAME = re.compile(rb"(?s).{4,6}\0{7,32}(Xing|Info|VBRI)")

_ID3V1_BYTES = 128
_ID3V2_HEADER_BYTES = 10
_ID3V2_HAS_FOOTER = 0x10
_APE_HEADER_BYTES = 32
_APE_IS_HEADER = 0x20
# FFmpeg looks this far for the first frame.
_SEARCHED_BYTES = 2**16
_XING = re.compile(rb"(?s)(?:Xing|Info)\0\0\0([\0-\x0f])(.{4})")
_VBRI = re.compile(rb"(?s)VBRI\x00\x01.{8}(.{4})")
# The optional fields after the frame count, by their flags: size, seek table and quality.
_XING_FIELD_BYTES = {2: 4, 4: 100, 8: 4}
_LAME = re.compile(rb"(?s)(?:LAME|Lavf|Lavc).{17}(.{3})")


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


def truncation_error(name: str) -> InputError:
    return InputError(f"{name}: the audio is truncated or damaged; copy or download it again")


def no_samples_error(name: str) -> InputError:
    return InputError(f"{name}: the audio has no samples; remove the file or export it again")


def container_of(file: BinaryIO, name: str) -> str | None:
    """Name a file's container, or return None for one that is not in `CONTAINERS`."""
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
                raise no_samples_error(name)
            return


def _check_extent(name: str, start: int, length: int, size: int) -> None:
    is_open_ended = length in _OPEN_ENDED_SIZES or any(length in r for r in _OPEN_ENDED_RANGES)
    if start + length > size and not is_open_ended:
        raise truncation_error(name)


def _check_last_page(file: BinaryIO, name: str, page: bytes) -> None:
    """Refuse an Ogg file unless a whole page closes the stream that the file opens with."""
    file.seek(14)
    serial = file.read(4)
    if len(page) < _OGG_HEADER_BYTES or not page[5] & _OGG_END_OF_STREAM:
        raise truncation_error(name)
    body = _OGG_HEADER_BYTES + page[26]
    if len(page) < body + sum(page[_OGG_HEADER_BYTES:body]):
        raise truncation_error(name)
    if page[14:18] != serial:
        raise InputError(f"{name}: holds several OGG streams; convert it to one, or to FLAC")


def skip_tags(file: BinaryIO, position: int) -> int:
    """Return the place after any ID3 and APE tags that start at `position`."""
    while True:
        file.seek(position)
        head = file.read(_APE_HEADER_BYTES).ljust(_APE_HEADER_BYTES, b"\0")
        if head.startswith(b"ID3"):
            position += sum((byte & 0x7F) << 7 * i for i, byte in enumerate(reversed(head[6:10])))
            position += _ID3V2_HEADER_BYTES * (2 if head[5] & _ID3V2_HAS_FOOTER else 1)
        elif head.startswith(b"APETAGEX") and head[23] & _APE_IS_HEADER:
            position += _APE_HEADER_BYTES + int.from_bytes(head[12:16], "little")
        elif head.startswith(b"TAG"):
            position += _ID3V1_BYTES
        else:
            return position


def stated_samples(file: BinaryIO, sr: int) -> int | None:
    """Read the length in an MP3's Xing or VBRI header, less the encoder's delay and padding.

    FFmpeg does not serve for this: it gives a guess from the bit rate in its place once a file
    outgrows its header, as with cover art at its end.
    """
    file.seek(skip_tags(file, 0))
    head = file.read(_SEARCHED_BYTES)
    frame_samples = 1152 if sr >= 32_000 else 576
    if (xing := _XING.search(head)) and (flags := ord(xing[1])) & 1:
        skipped = sum(size for flag, size in _XING_FIELD_BYTES.items() if flags & flag)
        lame = _LAME.match(head, xing.end() + skipped)
        delay, padding = divmod(int.from_bytes(lame[1]), 2**12) if lame else (0, 0)
        return int.from_bytes(xing[2]) * frame_samples - delay - padding
    vbri = _VBRI.search(head)
    return int.from_bytes(vbri[1]) * frame_samples if vbri else None
