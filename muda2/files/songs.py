"""A song as files: its stems, its mixture if it has one, and its labels."""

import os
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import Any

from muda2.errors import ParameterError
lazy from muda2.labels import LabelTable

# Among the stems, this name stands for the mixture.
MIXTURE = "mixture"
# The stems of ``take.wav`` are saved in ``take.stems/``.
STEMS_SUFFIX = ".stems"


@dataclass(frozen=True)
class LabelFile:
    path: Path
    layout: str
    suffix: str  # what follows the audio's stem when the file is written back


@dataclass(frozen=True)
class Song:
    """The files of each stem, which are summed. `MIXTURE` may be among the names."""

    stems: Mapping[str, tuple[Path, ...]]
    path: Path | None = None  # the folder or the file that holds it
    jams: Path | None = None
    label_files: tuple[LabelFile, ...] = ()
    split: str = ""  # such as "train", where that is known
    fold: str = ""  # its cells in a table's columns of folds, which divide songs as splits do
    group: str = ""  # what it shares with other takes and outputs of the same performance
    problem: str | None = None  # why it cannot be loaded, where that is known beforehand
    # What each stem that its JAMS may name is now called; None for one that has been divided.
    renamed: Mapping[str, str | None] = field(default_factory=dict)

    @classmethod
    def from_files(cls, files: Mapping[str, Any]) -> Song:
        """Build a song from a user's dict, which has a path or a list of paths for each stem."""
        check_stem_names(files)
        stems = {}
        for name, given in files.items():
            paths = list(given) if isinstance(given, list | tuple) else [given]
            if not paths or not all(isinstance(path, str | PathLike) for path in paths):
                raise ParameterError(
                    f"the stem {name!r} needs a path or a list of paths; for samples in memory, "
                    "use jam_pack"
                )
            stems[name] = tuple(map(Path, paths))
        return cls(stems)

    @property
    def audio_paths(self) -> list[Path]:
        return [path for paths in self.stems.values() for path in paths]

    def __str__(self) -> str:
        return str(self.path or self.audio_paths[0])


class SongPool:
    """Songs to draw from. They can be found by their files, as can all the songs of `known`."""

    def __init__(self, songs: Iterable[Song], known: SongPool | None = None) -> None:
        self.songs, self._known = list(songs), known
        self.splits = {song.split for song in self.songs}

    def find(self, paths: Iterable[str | Path]) -> Song | None:
        """Find the song that holds the first of these files which any song holds."""
        by_file = (self._known or self)._by_file
        return next(filter(None, (by_file.get(os.path.realpath(p)) for p in paths)), None)

    @cached_property
    def _by_file(self) -> dict[str, Song]:
        return {os.path.realpath(path): song for song in self.songs for path in song.audio_paths}


def group_files(named: Iterable[tuple[str, Path]]) -> dict[str, tuple[Path, ...]]:
    """Gather files by their stem's name, in the order given. Letter case tells no names apart."""
    spelled: dict[str, str] = {}
    stems: dict[str, tuple[Path, ...]] = {}
    for name, path in named:
        first = spelled.setdefault(name.casefold(), name)
        stems[first] = (*stems.get(first, ()), path)
    return stems


def with_renamed_stems(
    tables: Iterable[LabelTable], renamed: Mapping[str, str | None]
) -> list[LabelTable]:
    """Give the tables of a song's JAMS to the stems that `Song.renamed` names."""
    return [
        table.with_marks(stem=renamed.get(stem, stem))
        if isinstance(stem := table.marks.get("stem"), str)
        else table
        for table in tables
    ]


def check_stem_names(names: Iterable[Any]) -> None:
    """Refuse names that are not text, that could not be saved apart, or that name no stem."""
    by_file: dict[str, str] = {}
    for name in names:
        if not isinstance(name, str) or not name.strip():
            raise ParameterError(f"a stem's name must be text, not {name!r:.60}")
        if (other := by_file.setdefault(stem_file_name(name).casefold(), name)) != name:
            raise ParameterError(f"the stems {other!r} and {name!r} are too alike; rename one")
    if by_file.get(MIXTURE, MIXTURE) != MIXTURE:
        raise ParameterError(f"write the mixture's name as {MIXTURE!r}")
    if not by_file.keys() - {MIXTURE}:
        raise ParameterError("give at least one stem besides the mixture")


def stem_file_name(name: str) -> str:
    """Turn a stem's name into one that a file may have on any system, before its suffix."""
    safe = re.sub(r'[<>:"/\\|?*\x00-\x1f]|^[. ]|[. ]$', "_", name)
    return f"{safe}_" if re.fullmatch(r"(?i)con|prn|aux|nul|com\d|lpt\d", safe) else safe


def saved_path(audio: Path, name: str) -> Path:
    """Say where a stem is saved: beside ``mixture.wav``, or in ``take.stems/`` for ``take.wav``."""
    if name == MIXTURE:
        return audio
    folder = audio.parent if audio.stem == MIXTURE else audio.with_suffix(STEMS_SUFFIX)
    return folder / f"{stem_file_name(name)}{audio.suffix}"
