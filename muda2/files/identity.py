"""Tell whether a file is still the same: at once by its status, or by its bytes or its samples."""

from pathlib import Path
from typing import Any, NamedTuple

import xxhash

from muda2.dsp.identity import probes_match
from muda2.errors import InputError
from muda2.files.audio.old_reading import is_old_reading, old_reading
from muda2.files.opening import open_input
from muda2.files.stem_streams import file_of


class FileVersion(NamedTuple):
    """A key for caches, which changes when the file does."""

    name: str
    is_old_reading: bool
    inode: int
    size: int
    mtime_ns: int

    @classmethod
    def of(cls, path: str | Path) -> FileVersion:
        try:
            status = file_of(path).stat()
        except OSError as error:
            raise InputError(f"{path}: cannot be read: {error.strerror}") from error
        return cls(
            str(path), is_old_reading(path), status.st_ino, status.st_size, status.st_mtime_ns
        )

    @property
    def path(self) -> Path:
        return old_reading(self.name) if self.is_old_reading else Path(self.name)


def hash_file(path: str | Path) -> str:
    """Compute the XXH3-128 of a file's bytes."""
    hasher = xxhash.xxh3_128()
    with open_input(path) as file:
        while block := file.read(2**20):
            hasher.update(block)
    return hasher.hexdigest()


def same_samples(recorded: Any, found: Any) -> bool:
    """Tell whether two sources or assets agree by `hash` or, for lossy files, by `probe`."""
    return recorded.hash == found.hash or probes_match(recorded.probe or [], found.probe or [])
