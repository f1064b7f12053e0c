"""Which JAMS belongs to which recording: the one of the same stem, and never a near match."""

import difflib
import time
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Iterable
from functools import cached_property, lru_cache
from pathlib import Path

from muda2.errors import InputError
from muda2.files.audio_reader import is_audio_file
from muda2.files.jams_reader import JAMS_SUFFIXES

# GuitarSet names each take's recordings after its JAMS, plus one of these.
TAKE_SUFFIXES = ("_hex_cln", "_hex", "_mic", "_mix")
_NEAR_RATIO = 0.8
_MOST_COMPARED = 200
_SETTLED_S = 2.0


def is_jams_file(path: Path) -> bool:
    return path.suffix.lower() in JAMS_SUFFIXES and not path.name.startswith(".")


def jams_files(folder: Path) -> list[Path]:
    """Every JAMS under a folder, hidden ones aside."""
    return [
        path
        for path in sorted(folder.rglob("*"))
        if is_jams_file(path) and not any(p.startswith(".") for p in path.relative_to(folder).parts)
    ]


def stems_for(audio: Path) -> list[str]:
    """The stems that a recording's labels may have, best first."""
    stem = _stem(audio)
    return [stem, *(stem.removesuffix(end) for end in TAKE_SUFFIXES if stem.endswith(end))]


class Pairing:
    """Finds the labels of recordings among some files."""

    def __init__(self, paths: Iterable[Path]) -> None:
        self.by_stem: dict[str, list[Path]] = defaultdict(list)
        for path in paths:
            self.by_stem[_stem(path)].append(path)

    @classmethod
    def beside(cls, audio: Path) -> "Pairing":
        """Among the JAMS in a recording's own folder."""
        return cls(_listing(audio.parent, is_jams_file))

    def find(self, audio: Path) -> Path | None:
        """The file of this recording's stem; of several, the one whose folders match best."""
        found = next((self.by_stem[s] for s in stems_for(audio) if s in self.by_stem), [])
        if len(found) > 1:
            scores = [shared_folders(audio, path) for path in found]
            found = [
                path for path, score in zip(found, scores, strict=True) if score == max(scores)
            ]
        if len(found) > 1:
            raise InputError(
                f"{audio}: both {found[0]} and {found[1]} could be its labels; move one away"
            )
        return found[0] if found else None

    def near_match(self, audio: Path, taken: Iterable[Path] = ()) -> Path | None:
        """A file whose name is close to this recording's, to point out to the user."""
        stem, used = _stem(audio).casefold(), set(taken)
        free = {s: path for s, path in self._folded.items() if path not in used}
        close = [s for s in free if s.startswith(stem) or stem.startswith(s)]
        if not close and len(free) <= _MOST_COMPARED:
            close = difflib.get_close_matches(stem, free, 1, _NEAR_RATIO)
        return free[close[0]] if close else None

    @cached_property
    def _folded(self) -> dict[str, Path]:
        return {stem.casefold(): paths[0] for stem, paths in self.by_stem.items()}


def audio_for(jams_path: Path) -> Path | None:
    """The recording beside a JAMS that pairs with it."""
    folder, stem = jams_path.parent, _stem(jams_path)
    if not folder.is_dir():
        return None
    status = folder.stat()
    # A folder that has only just changed may change again within one tick of its clock.
    is_settled = time.time() - status.st_mtime > _SETTLED_S
    index = _recordings_by_stem if is_settled else _recordings_by_stem.__wrapped__
    paired = index(folder, (status.st_dev, status.st_ino, status.st_mtime_ns)).get(stem, [])
    return min(paired, key=lambda path: stems_for(path).index(stem), default=None)


@lru_cache(maxsize=4)
def _recordings_by_stem(folder: Path, version: tuple[int, ...]) -> dict[str, list[Path]]:
    """`version` only keys the cache, which spares listing a folder once for each of its JAMS."""
    found = defaultdict(list)
    for path in _listing(folder, is_audio_file):
        for stem in stems_for(path):
            found[stem].append(path)
    return found


def _listing(folder: Path, wanted: Callable[[Path], bool]) -> list[Path]:
    return sorted(filter(wanted, folder.glob("*")))


def _stem(path: Path) -> str:
    # macOS stores accents decomposed, and other systems composed.
    return unicodedata.normalize("NFC", path.stem)


def shared_folders(audio: Path, labels: Path) -> tuple[bool, int]:
    """How near two files lie: whether in one folder, and how many folder names they share."""
    ours, theirs = audio.absolute().parent, labels.absolute().parent
    return ours == theirs, len(set(ours.parts) & set(theirs.parts))
