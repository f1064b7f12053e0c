"""Have a lossy file read as muda2 0.1.0 read it, for the histories that were made from that.

0.1.0 took 1,105 samples off an MP3 with no LAME header, kept what precedes time 0 in an M4A, and
left Ogg's channels in Vorbis's order. A history identifies its sources and assets by their samples,
so replay uses whichever reading gives those. The choice travels with the path, so that the code
between the finder and the reader need not know of it.
"""

from collections.abc import Iterator
from pathlib import Path
from typing import Any


class _MarkedPath(Path):
    """A path that can take an attribute. Paths that are derived from it start without."""

    is_old_reading = False


def is_old_reading(path: str | Path) -> bool:
    """Tell whether this path asks for the reading of 0.1.0."""
    return getattr(path, "is_old_reading", False)


def old_reading(path: str | Path) -> Path:
    """Return an equal path that asks for the reading of 0.1.0."""
    marked = _MarkedPath(path)
    marked.is_old_reading = True
    return marked


def readings(path: Path, record: Any) -> Iterator[Path]:
    """Yield a path for each way in which a history's source or asset may have been read."""
    yield path
    if record.probe is not None:  # Only the record of a lossy file has one.
        yield old_reading(path)
