"""The one directory walk, so that every command sees the same files in the same order."""

import os
from pathlib import Path

from muda2.errors import InputError


def files_under(folder: str | Path) -> list[Path]:
    """List the files under a folder, sorted. Links are followed; hidden names are left out."""
    if not Path(folder).is_dir():
        raise InputError(f"{folder}: no such folder")
    found: list[Path] = []
    for parent, folders, names in os.walk(folder, followlinks=True):
        here = Path(parent)
        if here.is_symlink() and here != Path(folder):
            above = here.relative_to(folder).parents
            if any(here.samefile(folder / step) for step in above):  # A link that loops.
                folders.clear()
                continue
        folders[:] = [name for name in folders if not name.startswith(".")]
        found += [here / name for name in names if not name.startswith(".")]
    # By parts as text: Windows paths compare without case, so a seed would draw other files there.
    return sorted(found, key=lambda path: path.parts)
