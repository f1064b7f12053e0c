"""Open a user's file for reading, with the system's errors turned into ours."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from muda2.errors import InputError


@contextmanager
def open_input(path: str | Path) -> Iterator[BinaryIO]:
    """Open a regular local file. A pipe or a device, which could block or never end, is refused."""
    try:
        if not Path(path).is_file():
            cause = "is not a file" if Path(path).exists() else "no such file"
            raise InputError(f"{path}: {cause}; check the path")
        with Path(path).open("rb") as file:
            yield file
    except OSError as error:
        raise InputError(f"{path}: cannot be read: {error.strerror or error}") from error
