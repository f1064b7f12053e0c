"""Receipts: which files were made of an input, and how to recognise that input again."""

import json
import os
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TypeVar

import xxhash

from muda2 import __version__
from muda2.corpus.manifest import Row
from muda2.errors import InputError
from muda2.files.opening import open_input

_READ_ATTEMPTS = 3


T = TypeVar("T")


def digest(value: Any) -> str:
    return xxhash.xxh3_128_hexdigest(json.dumps(value, sort_keys=True).encode())


def file_status(path: Path) -> tuple[int, int, int]:
    """Return a file's size and times, which change whenever it is written."""
    with open_input(path) as file:
        status = os.fstat(file.fileno())
    return status.st_size, status.st_mtime_ns, status.st_ctime_ns


def file_hash(path: Path) -> str:
    hasher = xxhash.xxh3_128()
    with open_input(path) as file:
        while block := file.read(2**20):
            hasher.update(block)
    return hasher.hexdigest()


def label_hash(content: bytes) -> str:
    """Hash a label file's content as its receipt does."""
    return digest([None, [xxhash.xxh3_128_hexdigest(content)]])


@dataclass(frozen=True)
class Stamp:
    """Recognises some files, and the options that they are read with."""

    status: str  # of their sizes and times, which spares reading files that were not touched
    content: str
    # Of the first file alone. The place is a digest, as the folder may be published.
    first_place: str = ""
    first_content: str = ""

    @classmethod
    def of(cls, paths: list[Path], options: Any) -> "Stamp":
        status, hashes = _status(paths, options), list(map(file_hash, paths))
        return cls(status, digest([options, hashes]), _place(paths[0]), digest([None, hashes[:1]]))

    def is_of_namesake(self, path: Path) -> bool:
        """Whether it was made of another file altogether, and not of this one moved or changed."""
        is_elsewhere = self.first_place not in ("", _place(path))
        return is_elsewhere and self.first_content != _content([path], None)

    def matches(self, paths: list[Path], options: Any) -> bool:
        try:
            return self.status == _status(paths, options) or self.content == _content(
                paths, options
            )
        except InputError:
            return False


def stamped_read(paths: list[Path], options: Any, read: Callable[[], T]) -> tuple[Stamp, T]:
    """Call `read`, and stamp the very content that it saw, though the files may be rewritten."""
    for _ in range(_READ_ATTEMPTS):
        stamp, result = Stamp.of(paths, options), read()
        is_untouched = stamp.status == _status(paths, options)
        # Times are coarse on some disks, so the content is compared too.
        if is_untouched and stamp.content == _content(paths, options):
            return stamp, result
    raise InputError(f"{paths[0]}: it or its labels changed while being read; run this again")


@dataclass
class Receipt:
    """The files made of one input, by their path within the output folder, with their sizes."""

    name: str
    stamp: Stamp
    rows: list[Row]
    files: dict[str, int] = field(default_factory=dict)
    facts: dict[str, Any] = field(default_factory=dict)  # whatever else its command must recall
    label_hashes: dict[str, str] = field(default_factory=dict)  # of the files that are not audio
    version: str = __version__  # of the muda2 that made the files or last checked them
    context: str = ""  # a digest of the run's settings and the status of its assets at that time
    is_listed: bool = True  # False keeps the files, and leaves their rows out of the manifest

    def is_repeated_by(self, other: "Receipt") -> bool:
        """A JAMS holds the hash of its audio, so equal labels mean equal outputs."""
        return (self.stamp, self.label_hashes) == (other.stamp, other.label_hashes)


def _place(path: Path) -> str:
    return digest(str(path.resolve()))


def _status(paths: list[Path], options: Any) -> str:
    return digest([options, list(map(file_status, paths))])


def _content(paths: list[Path], options: Any) -> str:
    return digest([options, list(map(file_hash, paths))])
