"""Read what surrounds an MP3's audio: its tags, and the header frame that states its length."""

import re
from typing import BinaryIO

# A frame's four bytes, empty side information, and the name of the header that it holds.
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
