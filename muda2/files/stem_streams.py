"""Give each stream of a ``.stem.mp4`` a path of its own, such as ``song.stem.mp4#drums``.

Whatever opens, identifies or decodes a file takes such a path, so the code above treats a stream as
a file. The plain path is the first stream, which is the mixture.
"""

import os
import re
from pathlib import Path

# In the order of MUSDB18's streams, after the mixture.
STREAM_STEMS = ("drums", "bass", "other", "vocals")
_STEM_FILE = re.compile(rf"(?is)(.*\.stem\.(?:mp4|m4a))(?:#(?-i:({'|'.join(STREAM_STEMS)})))?")


def is_stem_file(path: Path) -> bool:
    """Tell whether a name is that of a whole ``.stem.mp4``."""
    return bool((found := _STEM_FILE.fullmatch(path.name)) and not found[2])


def stream_paths(path: Path) -> dict[str, Path]:
    """Give the path of each stem in a ``.stem.mp4``; other files have none."""
    stems = STREAM_STEMS if is_stem_file(path) else ()
    return {stem: path.with_name(f"{path.name}#{stem}") for stem in stems}


def file_of(path: str | Path) -> Path:
    """Give the file on disk that holds what a path names."""
    if found := _STEM_FILE.fullmatch(os.fspath(path)):
        return Path(found[1])
    return path if isinstance(path, Path) else Path(path)


def stream_of(path: str | Path) -> int:
    """Give the number of the audio stream that a path names."""
    found = _STEM_FILE.fullmatch(os.fspath(path))
    return STREAM_STEMS.index(found[2]) + 1 if found and found[2] else 0
