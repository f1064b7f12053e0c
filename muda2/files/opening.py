"""Open and decode a user's file, with the system's errors turned into ours."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

lazy from charset_normalizer import from_bytes

from muda2.errors import InputError
from muda2.files.stem_streams import file_of

# In order of preference, as nearly all bytes are valid cp1252. UTF-16 needs its byte-order mark.
_ENCODINGS = ["utf_8", "utf_16", "cp1252"]


@contextmanager
def open_input(path: str | Path) -> Iterator[BinaryIO]:
    """Open a regular local file. A pipe or a device, which could block or never end, is refused."""
    on_disk = file_of(path)
    try:
        if not on_disk.is_file():
            cause = "is not a file" if on_disk.exists() else "no such file"
            raise InputError(f"{path}: {cause}; check the path")
        with on_disk.open("rb") as file:
            yield file
    except OSError as error:
        raise InputError(f"{path}: cannot be read: {error.strerror or error}") from error


def decode_text(content: bytes, name: object) -> str:
    """Decode UTF-8, or the UTF-16 and cp1252 of Excel and PowerShell. `name` is for the error."""
    # Its scores are made for prose, and would reject or misread a short table, so none is used.
    matches = from_bytes(
        content, steps=1, threshold=math.inf, cp_isolation=_ENCODINGS, preemptive_behaviour=False
    )
    match = min(matches, key=lambda match: _ENCODINGS.index(match.encoding), default=None)
    if match is None or "\0" in str(match):
        raise InputError(f"{name}: is not text in UTF-8, UTF-16 or cp1252; save it as UTF-8 text")
    return str(match)


def read_text_file(path: Path, max_bytes: int) -> str:
    """Read a text file of at most `max_bytes`."""
    with open_input(path) as file:
        if path.stat().st_size > max_bytes:
            raise InputError(f"{path}: is over the limit of {max_bytes >> 20} MiB; split it")
        return decode_text(file.read(), path)
