"""Receipts: which files were made of an input, and how to recognise that input again.

They are stored as JSON, and later versions read them, so no field or hash may change its meaning.
"""

import json
import os
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import xxhash

from muda2 import __version__
from muda2.corpus.manifest import Row, is_inside
from muda2.errors import InputError
from muda2.files.identity import hash_file
from muda2.files.opening import open_input

_READ_ATTEMPTS = 3


def digest(value: Any) -> str:
    """Hash a JSON value."""
    return xxhash.xxh3_128_hexdigest(json.dumps(value, sort_keys=True).encode())


def status_digest(paths: list[Path], options: Any = None) -> str:
    """Hash the sizes and times of some files, without reading them."""
    return digest([options, list(map(_status, paths))])


def content_digest(paths: list[Path], options: Any = None) -> str:
    """Hash the bytes of some files."""
    return digest([options, list(map(hash_file, paths))])


def bytes_digest(content: bytes) -> str:
    """Compute the `content_digest` that a file of these bytes would have."""
    return digest([None, [xxhash.xxh3_128_hexdigest(content)]])


@dataclass(frozen=True)
class Stamp:
    """Digests of an input's files, and of the options that they are read with."""

    status: str  # spares reading files that were not touched
    content: str
    # Where the input lies (a digest, as the folder may be published), and its first file alone.
    first_place: str = ""
    first_content: str = ""

    @classmethod
    def of(cls, place: Path, paths: list[Path], options: Any) -> Stamp:
        status, hashes = status_digest(paths, options), list(map(hash_file, paths))
        return cls(status, digest([options, hashes]), _place(place), digest([None, hashes[:1]]))

    def matches(self, paths: list[Path], options: Any) -> bool:
        """Tell whether these files still hold what was stamped."""
        with suppress(InputError):
            is_untouched = self.status == status_digest(paths, options)
            return is_untouched or self.content == content_digest(paths, options)
        return False

    def is_of_namesake(self, place: Path, first_file: Path) -> bool:
        """Tell whether another input was stamped, and not this one before it moved or changed."""
        is_elsewhere = self.first_place not in ("", _place(place))
        return is_elsewhere and self.first_content != content_digest([first_file])


def read_and_stamp[T](
    place: Path, paths: list[Path], options: Any, read: Callable[[], T]
) -> tuple[Stamp, T]:
    """Call `read`, and stamp the very content that it saw, though the files may be rewritten."""
    for _ in range(_READ_ATTEMPTS):
        stamp, result = Stamp.of(place, paths, options), read()
        # Times are coarse on some disks, so the content is compared too.
        if stamp == Stamp.of(place, paths, options):
            return stamp, result
    raise InputError(f"{place}: it or its labels changed while being read; run this again")


@dataclass
class Receipt:
    """The record of one finished input: its stamp, its rows of the manifest and its outputs."""

    name: str
    stamp: Stamp
    rows: list[Row]
    files: dict[str, int] = field(default_factory=dict)  # sizes, by path in the output folder
    facts: dict[str, Any] = field(default_factory=dict)  # whatever else its command must recall
    label_hashes: dict[str, str] = field(default_factory=dict)  # of the files that are not audio
    version: str = __version__  # of the muda2 that made the files or last checked them
    context: str = ""  # a digest of what else they depended on then, such as the status of assets
    is_listed: bool = True  # False keeps the files, and leaves their rows out of the manifest

    @classmethod
    def read(cls, path: Path) -> Receipt | None:
        """Read a receipt, if there is one."""
        try:
            fields = json.loads(path.read_bytes())
            receipt = cls(**{"version": ""} | fields | {"stamp": Stamp(**fields["stamp"])})
            if all(map(is_inside, receipt.files)):
                return receipt
        except FileNotFoundError:
            return None
        except ValueError, TypeError, KeyError:
            pass
        raise InputError(f"{path}: this record of earlier outputs is damaged; remove it")


def _status(path: Path) -> tuple[int, int, int]:
    """Get a file's size and times, which unlike a `FileVersion` hold under any path or mount.

    The time of its last change of status betrays a file that was replaced under its old date.
    """
    with open_input(path) as file:
        status = os.fstat(file.fileno())
    return status.st_size, status.st_mtime_ns, status.st_ctime_ns


def _place(path: Path) -> str:
    return digest(str(path.resolve()))
