"""Find what a run's outputs were made from. A run records no absolute path.

A file counts as a source only if its samples have the hash that the history records.
"""

import glob
import os
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from muda2.arguments import as_list
from muda2.core.recipe import BUILT_IN
from muda2.core.step import BaseDeformer
from muda2.corpus.discovery import find_sources
from muda2.corpus.inputs.label_lookup import with_label_files
from muda2.corpus.inputs.listing import absolute
from muda2.corpus.inputs.source import Source
from muda2.corpus.manifest import STEPS_COLUMN, Row
from muda2.errors import InputError, MudaError
from muda2.files.song_layouts import read_song
from muda2.files.songs import MIXTURE, Song
from muda2.model import Entry, LoadOptions, Recording
from muda2.model.sources import AS_IT_IS
from muda2.replaying import AssetFinder, Published, SourceFinder

_NO_LABELS = "The source's labels were not found. Give the run's --annotations, --labels or --tags."
_NOT_NEAR = "The source was not found. Give its folder with --source."
_NOT_IN_PLACES = "No file under --source has this source's samples."
_STAND_IN = (
    "The run's unchanged output stands in for the source, as the source or its labels were not "
    "found (see --source)."
)


@dataclass(frozen=True)
class FoundSource:
    """A source, or an unchanged output that stands in for it; `note` says what is amiss."""

    source: Source | None
    options: LoadOptions = AS_IT_IS
    step: int = 0  # where in its outputs' histories it was loaded
    note: str = ""

    def load(self, audio: bool) -> Recording:
        """Load its labels and, if asked for or if they must be cut, its audio."""
        assert self.source
        if (audio or self.options.cuts) and self.source.audio.exists():
            return self.source.load(self.options)
        return self.source.labels()


class SourceLookup:
    """Looks under `places`, or else in and one level below the folders near the run.

    `label_options` are those of `find_sources`.
    """

    def __init__(
        self, run: Path, rows: list[Row], places: Sequence[Path], label_options: dict[str, Any]
    ) -> None:
        self._run, self._label_options = run, dict(label_options)
        self._requests = as_list(self._label_options.pop("labels", ()))
        self._finder = SourceFinder(places) if places else None
        bases = dict.fromkeys([run.resolve(), run.resolve().parent, Path.cwd()])
        self._near = [folder for base in bases for folder in (base, *sorted(base.glob("*/")))]
        self._found: dict[tuple[str, str], FoundSource] = {}
        self._unchanged = {row["source"]: row for row in rows if row.get(STEPS_COLUMN) == ""}

    def find(self, row: Row, published: Published) -> FoundSource:
        """Find the source of the output that a row of the manifest names."""
        name = row["source"]
        key = name, repr([(source.hash, source.load) for source in published.history.sources])
        if key not in self._found:
            found = self._find_file(row, published)
            is_whole = found.source and (found.source.has_labels or not published.recording.labels)
            if not is_whole and (unchanged := self._unchanged.get(name)):
                audio, jams = self._run / unchanged["audio"], self._run / unchanged["jams"]
                found = FoundSource(Source(audio, name, name, jams), note=_STAND_IN)
            self._found[key] = found
        return self._found[key]

    def _find_file(self, row: Row, published: Published) -> FoundSource:
        name = row["source"]
        near = [path for folder in self._near if (path := folder / name).exists()]
        is_song = any(source.stems for source in published.history.sources)
        try:
            finder = self._finder or SourceFinder([p for p in near if is_song or p.is_file()])
            audio, info = finder.find(published)
        except MudaError:
            return FoundSource(None, note=_NOT_IN_PLACES if self._finder else _NOT_NEAR)
        if info is None:
            return FoundSource(None, note="This output's history does not identify its source.")
        if isinstance(audio, Song):
            source = self._with_labels(audio, name)
        else:
            (source,) = find_sources(audio, separate=True, **self._label_options)
        source = self._with_label_files(source, row)
        note = _NO_LABELS if published.recording.labels and not source.has_labels else ""
        return FoundSource(source, info.load, info.step, note)

    def _with_label_files(self, source: Source, row: Row) -> Source:
        """Add its label files. Templates start at its corpus, and use its cells of the manifest."""
        above = absolute(source.audio).parents
        root = above[min(row["source"].count("/"), len(above) - 1)]
        source = replace(source, root=root, columns=source.columns | row)
        annotations = self._label_options.get("annotations")
        for request in self._requests:
            with suppress(InputError):  # Others in the run may have such a file.
                (source,) = with_label_files(
                    [source], request, annotations and Path(annotations), []
                )
        return source

    def _with_labels(self, song: Song, name: str) -> Source:
        """Find the labels of a song whose files were found one by one, if they lie together."""
        globs = {stem: [glob.escape(p.name) for p in paths] for stem, paths in song.stems.items()}
        folder = Path(os.path.commonpath([path.parent for path in song.audio_paths]))
        # The outer folder first, as the labels lie above a ``stems/``.
        for place in (*song.stems.get(MIXTURE, ()), folder.parent, folder):
            with suppress(MudaError):
                if {*read_song(place).audio_paths} >= {*song.audio_paths}:
                    source, *_ = find_sources(place, stems=globs, **self._label_options)
                    return replace(source, song=replace(source.song or song, stems=song.stems))
        return Source(folder, name, song=song)


def source_time(entries: Sequence[Entry], time: float = 0.0) -> float:
    """Trace a `time` in an output back to its source, through the built-in deformers."""
    assets = AssetFinder([])
    for entry in reversed(entries):
        cls = BUILT_IN.get(entry.name)
        if cls and issubclass(cls, BaseDeformer) and not (entry.by or entry.stem):
            with suppress(MudaError):  # The deformers that need files move nothing in time.
                deformer = cls.from_history(assets.resolve(entry.params, True))
                if time_map := deformer.effect(assets.resolve(entry.state)).time_map:
                    later = [each for each in time_map.passages if each.output.max() > time]
                    back = (later or time_map.passages[-1:])[0].inverse
                    time = float(back(back.source[:1].clip(time))[0])
    return max(time, 0.0)
