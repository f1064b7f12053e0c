"""Which JAMS belongs to which recording: the one of the same name, and never a near match."""

import difflib
import time
from collections import defaultdict
from collections.abc import Callable, Iterable
from functools import cached_property, lru_cache
from pathlib import Path

from muda2.errors import InputError
from muda2.files.audio.reader import is_audio_file
from muda2.files.folders import composed, files_in, files_under
from muda2.files.identity import FileVersion
from muda2.files.json_reader import JAMS_SUFFIXES

# GuitarSet names each take's recordings after its JAMS, plus one of these.
TAKE_SUFFIXES = ("_hex_cln", "_hex", "_mic", "_mix")
_NEAR_RATIO = 0.8
_MOST_COMPARED = 200
_SETTLED_S = 2.0


def is_jams_file(path: Path) -> bool:
    return path.suffix.lower() in JAMS_SUFFIXES and not path.name.startswith(".")


def jams_files(folder: Path) -> list[Path]:
    """List every JAMS under a folder, hidden ones aside."""
    return list(filter(is_jams_file, files_under(folder)))


def stems_for(audio: Path) -> list[str]:
    """List the stems that a recording's labels may have, best first."""
    stem = _stem(audio)
    return [stem, *(stem.removesuffix(end) for end in TAKE_SUFFIXES if stem.endswith(end))]


class Pairing:
    """Finds the labels of recordings among some files. `stems_of` says what a file may label."""

    def __init__(
        self, paths: Iterable[Path], stems_of: Callable[[Path], Iterable[str]] | None = None
    ) -> None:
        self.by_stem: dict[str, list[Path]] = defaultdict(list)
        for path in paths:
            for stem in stems_of(path) if stems_of else [_stem(path)]:
                self.by_stem[stem].append(path)
        self._namesakes: dict[str, _Namesakes] = {}
        self._recordings: dict[Path, dict[str, Path]] = {}

    @classmethod
    def beside(cls, audio: Path) -> Pairing:
        """Return the pairing among the JAMS in a recording's folder, cached until that changes."""
        # A folder that has only just changed may change again within one tick of its clock.
        version = FileVersion.of(audio.parent) if audio.parent.is_dir() else None
        if version and time.time() - version.mtime_ns / 1e9 > _SETTLED_S:
            return _cached_pairing(version)
        return cls.in_folder(audio.parent)

    @classmethod
    def in_folder(cls, folder: Path) -> Pairing:
        """List a folder's own JAMS, and return the pairing among them."""
        return cls(filter(is_jams_file, files_in(folder)))

    def find(self, audio: Path) -> Path | None:
        """Return the file of this recording's stem; of several, that whose folders match best.

        ``song_mix.wav`` has none if ``song.wav`` lies beside it or beside ``song.jams``.
        """
        stem = next((stem for stem in stems_for(audio) if stem in self.by_stem), None)
        if stem is None:
            return None
        found = self.by_stem[stem]
        if len(found) > 1:
            if stem not in self._namesakes:
                self._namesakes[stem] = _Namesakes(found)
            found = self._namesakes[stem].nearest(audio)
        if stem != _stem(audio):
            owners = (self.recording_in(path.parent, stem) for path in [audio, *found])
            if any(owner and _stem(owner) == stem for owner in owners):
                return None
        if len(found) > 1:
            raise InputError(
                f"{audio}: both {found[0]} and {found[1]} could be its labels; move one away"
            )
        return found[0]

    def recording_in(self, folder: Path, stem: str) -> Path | None:
        """Return the recording in a folder that labels of this stem fit best."""
        if folder not in self._recordings:
            paths = list(filter(is_audio_file, files_in(folder)))[::-1]
            takes = {stem: path for path in paths for stem in stems_for(path)}
            self._recordings[folder] = takes | {_stem(path): path for path in paths}
        return self._recordings[folder].get(stem)

    def near_match(self, audio: Path, taken: Iterable[Path] = ()) -> Path | None:
        """Find a file whose name is close to this recording's, to point out to the user."""
        stem, used = _stem(audio).casefold(), set(taken)
        free = {s: path for s, path in self._folded.items() if path not in used}
        close = [s for s in free if s.startswith(stem) or stem.startswith(s)]
        if not close and len(free) <= _MOST_COMPARED:
            close = difflib.get_close_matches(stem, free, 1, _NEAR_RATIO)
        return free[close[0]] if close else None

    @cached_property
    def _folded(self) -> dict[str, Path]:
        return {stem.casefold(): paths[0] for stem, paths in self.by_stem.items()}


class _Namesakes:
    """Files of one stem, indexed by their folders so that a search need not visit them all."""

    def __init__(self, paths: list[Path]) -> None:
        self.paths = paths
        self.in_folder: dict[Path, list[Path]] = defaultdict(list)
        self.under_name: dict[str, list[Path]] = defaultdict(list)
        for path in paths:
            folder = path.absolute().parent
            self.in_folder[folder].append(path)
            for name in set(folder.parts):
                self.under_name[name].append(path)

    def nearest(self, audio: Path) -> list[Path]:
        """List the file with the best `shared_folders`, or two that tie. Links to one are one."""
        folder = audio.absolute().parent
        if folder in self.in_folder:
            return list({path.resolve(): path for path in self.in_folder[folder]}.values())
        names = [name for name in dict.fromkeys(folder.parts) if name in self.under_name]
        rarest_first = sorted((self.under_name[name] for name in names), key=len)
        best, found = -1, dict[Path, Path]()
        for n_passed, paths in enumerate([*rarest_first, self.paths]):
            most_possible = len(names) - n_passed  # for a file that lacks the names passed so far
            for path in paths:
                if best > most_possible or (best == most_possible and len(found) > 1):
                    return list(found.values())
                n_shared = shared_folders(audio, path)[1]
                if n_shared > best:
                    best, found = n_shared, {}
                if n_shared == best:
                    found.setdefault(path.resolve(), path)
        return list(found.values())


def audio_for(jams_path: Path) -> Path | None:
    """Return the recording beside a JAMS that pairs with it."""
    return Pairing.beside(jams_path).recording_in(jams_path.parent, _stem(jams_path))


@lru_cache(maxsize=256)
def _cached_pairing(folder: FileVersion) -> Pairing:
    return Pairing.in_folder(folder.path)


def _stem(path: Path) -> str:
    return composed(path.stem)


def shared_folders(audio: Path, labels: Path) -> tuple[bool, int]:
    """Rank how near two files lie: whether in one folder, then how many folder names they share."""
    ours, theirs = audio.absolute().parent, labels.absolute().parent
    return ours == theirs, len(set(ours.parts) & set(theirs.parts))
