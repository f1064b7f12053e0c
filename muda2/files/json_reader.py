"""Read JSON within limits that keep memory under 4 GB. NaN and Infinity are read as None."""

import gzip
import json
import zlib
from pathlib import Path
from typing import Any

import numpy as np
import orjson

from muda2.errors import InputError
from muda2.files.opening import decode_text, open_input

JAMS_SUFFIXES = (".jams", ".jamz")
MAX_JSON_BYTES = 128 * 2**20
MAX_JSON_ITEMS = 10_000_000
MAX_JSON_DEPTH = 100

_GZIP_START = b"\x1f\x8b"
_ALL_BUT_STRUCTURE = bytes(set(range(256)) - set(b'[]{},"'))
_DEPTH_CHANGE = np.zeros(256, np.int8)
_DEPTH_CHANGE[list(b"[{")] = 1
_DEPTH_CHANGE[list(b"]}")] = -1


def read_json(path: str | Path) -> Any:
    """Read a JSON file, plain or gzipped, whatever its suffix."""
    with open_input(path) as file:
        is_gzip = file.read(len(_GZIP_START)) == _GZIP_START
        file.seek(0)
        if not is_gzip:
            text = file.read(min(Path(path).stat().st_size, MAX_JSON_BYTES) + 1)
        else:
            try:
                text = gzip.GzipFile(fileobj=file).read(MAX_JSON_BYTES + 1)
            except (gzip.BadGzipFile, EOFError, zlib.error) as error:
                raise InputError(
                    f"{path}: is not a whole gzip file ({error}); copy it again"
                ) from error
    return parse_json(text, str(path))


def parse_json(text: str | bytes, name: str) -> Any:
    """Parse JSON text. `name` says in errors where it came from."""
    content = text.encode(errors="surrogatepass") if isinstance(text, str) else text
    _check_limits(content, name)
    try:
        return orjson.loads(content)
    except orjson.JSONDecodeError:
        pass  # orjson cannot read the literal NaN that many published files hold.
    if isinstance(text, bytes):
        text = decode_text(text, name)
        _check_limits(text.encode(), name)  # UTF-16 hides its escapes from the first check.
    try:
        return json.loads(text, parse_constant=lambda _: None)
    except json.JSONDecodeError as error:
        truncated = error.pos >= len(error.doc.rstrip()) or error.msg.startswith("Unterminated")
        cause = "it ends too soon; copy it again" if truncated else f"{error.msg}; correct it there"
        raise InputError(f"{name}, line {error.lineno}: is not valid JSON: {cause}") from error
    except (ValueError, RecursionError) as error:
        raise InputError(f"{name}: is not valid JSON ({error}); correct it") from error


def _check_limits(content: bytes, name: str) -> None:
    if len(content) > MAX_JSON_BYTES:
        raise InputError(f"{name}: holds over {MAX_JSON_BYTES >> 20} MiB of JSON; split it")
    if b"\\" in content:
        content = content.replace(b"\\\\", b"").replace(b'\\"', b"")
    marks = np.frombuffer(content.translate(None, _ALL_BUT_STRUCTURE), np.uint8)
    marks = marks[~np.logical_xor.accumulate(marks == ord('"'))]  # Those outside strings.
    changes = _DEPTH_CHANGE[marks]
    if np.count_nonzero(marks == ord(",")) + np.count_nonzero(changes > 0) > MAX_JSON_ITEMS:
        raise InputError(f"{name}: holds over {MAX_JSON_ITEMS:,} JSON items; split it")
    if changes[changes != 0].cumsum(dtype=np.int32).max(initial=0) > MAX_JSON_DEPTH:
        raise InputError(f"{name}: is nested over {MAX_JSON_DEPTH} levels deep; flatten it")
