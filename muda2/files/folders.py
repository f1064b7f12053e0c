"""The one directory walk, so that every command sees the same files in the same order."""

import os
import unicodedata
from collections.abc import Callable
from functools import cache
from pathlib import Path

from muda2.errors import InputError


def files_under(folder: str | Path) -> list[Path]:
    """List the files under a folder, sorted. Links are followed; hidden names are left out."""
    if not Path(folder).is_dir():
        raise InputError(f"{folder}: no such folder")
    found: list[Path] = []
    for here, folders, names in Path(folder).walk(follow_symlinks=True):
        if here.is_symlink() and here != Path(folder):
            above = here.relative_to(folder).parents
            if any(here.samefile(folder / step) for step in above):  # A link that loops.
                folders.clear()
                continue
        folders[:] = [name for name in folders if not name.startswith(".")]
        found += _visible(here, names)
    # By parts as text: Windows paths compare without case, so a seed would draw other files there.
    return sorted(found, key=lambda path: path.parts)


def files_in(folder: Path) -> list[Path]:
    """List a folder's own files as `files_under` does; none if it cannot be read."""
    return _visible(folder, next(os.walk(folder), ("", [], []))[2])


def folders_in(folder: Path) -> list[Path]:
    """List a folder's own folders, as `files_in` lists its files."""
    return _visible(folder, next(os.walk(folder), ("", [], []))[1])


def composed(text: str) -> str:
    """Compose the accents of a name, which macOS stores apart from their letters."""
    return unicodedata.normalize("NFC", text)


def spelling_finder() -> Callable[[Path], Path]:
    """Make a function that gives a path as the disk spells its accents. It lists a folder once."""

    @cache
    def names_in(folder: Path) -> dict[str, Path]:
        return {composed(path.name): path for path in [*folders_in(folder), *files_in(folder)]}

    def on_disk(path: Path) -> Path:
        if str(path).isascii() or path == path.parent or path.exists():
            return path
        folder = on_disk(path.parent)
        return names_in(folder).get(composed(path.name), folder / path.name)

    return on_disk


def _visible(folder: Path, names: list[str]) -> list[Path]:
    return [folder / name for name in sorted(names) if not name.startswith(".")]
