"""Find what a run's outputs were made from. A run records no absolute path.

A file counts as a source only if its samples have the hash that the history records.
"""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

import jams

from muda2.core.loading import LoadOptions
from muda2.core.recipe import BUILT_IN
from muda2.core.transformer import BaseTransformer
from muda2.corpus.discovery import Source, find_sources
from muda2.corpus.manifest import STEPS_COLUMN, Row
from muda2.errors import MudaError
from muda2.replaying import AssetFinder, Published, SourceFinder

_NO_LABELS = "The source's labels were not found. Give the run's --annotations, --labels or --tags."
_STAND_IN = (
    "The run's unchanged output stands in for the source, as the source or its labels were not "
    "found (see --source)."
)


@dataclass(frozen=True)
class Original:
    """A source, or an unchanged output that stands in for it; `note` says what is amiss."""

    source: Source | None
    options: LoadOptions = field(default_factory=LoadOptions)
    step: int = 0  # where in its outputs' histories it was loaded
    note: str = ""

    def load(self, audio: bool) -> jams.JAMS:
        assert self.source
        is_cut = self.options.offset or self.options.duration
        if (audio or is_cut) and self.source.audio.is_file():
            return self.source.load(self.options).to_jams(audio)
        return self.source.labels().to_jams()


class Originals:
    """Looks under `places`, or else in and one level below the folders near the run.

    `label_options` are those of `find_sources`.
    """

    def __init__(
        self,
        run: Path,
        rows: list[Row],
        places: Sequence[Path],
        label_options: dict[str, Any],
    ) -> None:
        self._run, self._label_options = run, label_options
        self._finder = SourceFinder(places) if places else None
        self._found: dict[tuple[str, str], Original] = {}
        self._unchanged = {row["source"]: row for row in rows if row.get(STEPS_COLUMN) == ""}

    def of(self, row: Row, published: Published) -> Original:
        key = row["source"], repr([(s["hash"], s["load"]) for s in published.sources])
        if key not in self._found:
            found = self._from_file(row["source"], published)
            is_whole = found.source and (found.source.has_labels or not published.jam.annotations)
            self._found[key] = found if is_whole else self._stand_in(row["source"]) or found
        return self._found[key]

    def _from_file(self, name: str, published: Published) -> Original:
        near = (
            [path for folder in self._near if (path := folder / name).is_file()]
            if not self._finder
            else []
        )
        try:
            path, record = (self._finder or SourceFinder(near)).find(published)
        except MudaError:
            if self._finder:
                return Original(None, note="No file under --source has this source's samples.")
            return Original(None, note="The source was not found. Give its folder with --source.")
        if record is None:
            return Original(None, note="This output's history does not identify its source.")
        (source,) = find_sources(path, **self._label_options)
        note = ""
        if published.jam.annotations and not source.has_labels:
            note = _NO_LABELS
        return Original(source, LoadOptions(**record["load"]), int(record["step"]), note)

    def _stand_in(self, name: str) -> Original | None:
        if not (row := self._unchanged.get(name)):
            return None
        copy = Source(self._run / row["audio"], name, name, self._run / row["jams"])
        return Original(copy, note=_STAND_IN)

    @cached_property
    def _near(self) -> list[Path]:
        bases = dict.fromkeys([self._run.resolve(), self._run.resolve().parent, Path.cwd()])
        return [folder for base in bases for folder in (base, *_readable_folders(base))]


def source_time(history: list[dict[str, Any]], time: float = 0.0) -> float:
    """The moment of the source that is at `time` in an output, as far as our own deformers tell."""
    assets = AssetFinder([])
    for entry in reversed(history):
        cls = BUILT_IN.get(entry["transformer"]["__class__"])
        if cls and issubclass(cls, BaseTransformer) and "by" not in entry:
            with suppress(MudaError):  # The deformers that need files move nothing in time.
                deformer = cls._for_replay(assets.resolved(entry["transformer"]["params"], True))
                if time_map := deformer.effect(assets.resolved(entry["state"])).time_map:
                    runs = [run for run in time_map.runs if run.output.max() > time]
                    back = (runs or time_map.runs[-1:])[0].inverse
                    time = float(back(back.source[:1].clip(time))[0])
    return max(time, 0.0)


def _readable_folders(parent: Path) -> Iterator[Path]:
    for folder in sorted(parent.glob("*/")):
        with suppress(OSError):
            if any(folder.iterdir()):
                yield folder
