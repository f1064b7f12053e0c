"""Replay many histories into a folder, keeping their layout and their manifest."""

import os
import threading
from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path, PurePath, PurePosixPath

from muda2 import __version__
from muda2.arguments import as_list
from muda2.corpus.inputs.label_lookup import jams_pairings
from muda2.corpus.inputs.listing import absolute, list_jams
from muda2.corpus.manifest import (
    MANIFEST,
    Row,
    drawn_columns,
    is_file_column,
    is_manifest,
    read_manifest,
    stem_columns,
)
from muda2.corpus.outputs import resuming
from muda2.corpus.outputs.folder import OutputFolder
from muda2.corpus.outputs.receipts import Receipt, Stamp, digest, read_and_stamp, status_digest
from muda2.corpus.outputs.settings import claim_folder
from muda2.corpus.workers.runner import Runner
from muda2.errors import InputError, ReplayError
from muda2.files.pairing import Pairing
from muda2.files.songs import MIXTURE, Song
from muda2.jams_io.documents import stored_history
from muda2.jams_io.reader import read_document
from muda2.jams_io.saving import save_recording
from muda2.model import LoadOptions, Recording, SourceInfo
from muda2.replaying import (
    AssetFinder,
    Published,
    SourceFinder,
    load_source,
    locate_source,
    rebuild,
)

NO_HISTORY = "no history"
# So few outputs of one track are rebuilt sooner than a worker starts.
_FEW_OUTPUTS = 32


@dataclass(frozen=True)
class ReplayTask:
    name: str
    place: Path
    row: Row | None  # from the manifest of its tree
    was_named: bool  # and not found in a folder, where sources' own JAMS may lie too

    @property
    def paths(self) -> list[Path]:
        return [self.place]


@dataclass
class ReplayJob:
    """What is done to every JAMS of a replay."""

    folder: OutputFolder
    source: Path
    assets: list[Path]
    annotations: Path | None
    load: LoadOptions  # for histories that record none
    verify: bool
    approximate: bool

    def options_for(self, task: ReplayTask) -> list:
        """List all that an output depends on, besides its JAMS."""
        places = [self.source, *self.assets, self.annotations]
        paths = [path and str(absolute(path)) for path in places]
        return [digest([paths, vars(self.load), self.verify, self.approximate]), task.row]

    def context_for(self, receipt: Receipt) -> str | None:
        """Give the status of an output's source, which only an unverified output depends on."""
        with suppress(InputError):
            facts = receipt.facts
            paths = [self.source / name for name in as_list(facts["source"])]
            return "" if facts["verified"] else self._status(paths)
        return None

    def write(self, task: ReplayTask) -> str | None:
        """Rebuild one output. Return the check that held: "hash", "fingerprint" or None."""
        try:
            stamp, published = self._read(task)
        except ReplayError:
            if task.was_named or "history" in stored_history(read_document(task.place)):
                raise
            return NO_HISTORY
        name, history = PurePosixPath(task.name), published.history
        output, facts, context = self._rebuild(published, name)
        subtype: str | None
        if history.output:
            format, subtype = history.output.format, history.output.subtype
        else:  # Whole numbers would need a gain that muda's output did not have.
            format, subtype = "wav", "FLOAT" if abs(output.mixture.y).max() > 1 else None
        audio = name.with_suffix(f".{format}")
        first = history.sources[0].name if history.sources else None
        row = task.row or {"source": first or Path(str(self._latest.audio)).name} | drawn_columns(
            history
        )
        files = {"audio": str(audio), "jams": task.name} | stem_columns(str(audio), output.stems)
        rows = [row | files]
        with self.folder.stage(str(name.parent)) as staged:
            save_recording(staged / audio.name, staged / name.name, output, subtype=subtype)
            receipt = Receipt(task.name, stamp, rows, facts=facts, context=context)
            self.folder.commit(receipt, staged, str(name.parent))
        return facts["verified"]

    def recheck(self, finished: tuple[ReplayTask, Receipt]) -> Receipt | None:
        """Return the renewed receipt of an output that is in doubt, or None if it would differ."""
        task, receipt = finished
        stamp, published = self._read(task)
        facts, context = receipt.facts, ""
        # Verified audio is the published audio, and has the published labels.
        if not (facts["verified"] and stamp.content == receipt.stamp.content):
            output, facts, context = self._rebuild(published, PurePosixPath(task.name))
            if not resuming.StoredOutput(self.folder, receipt, task.name).matches(output):
                return None
        (row,) = receipt.rows
        files = {column: cell for column, cell in row.items() if is_file_column(column)}
        rows = [(task.row or row) | files]
        return replace(receipt, stamp=stamp, rows=rows, facts=facts, context=context)

    def _status(self, paths: list[Path]) -> str:
        """Digest the status of a source's one file and its JAMS, or of a song's files."""
        labels = self._labels_for(paths[0]) if len(paths) == 1 else None
        return status_digest([*paths, *filter(None, [labels])])

    def _labels_for(self, source: Path | Song) -> Path | None:
        if self.annotations and self.annotations.is_file():
            return self.annotations
        return source.jams if isinstance(source, Song) else self._pairing_for(source).find(source)

    def _read(self, task: ReplayTask) -> tuple[Stamp, Published]:
        return read_and_stamp(
            task.place, task.paths, self.options_for(task), lambda: Published.read(task.place)
        )

    def _rebuild(self, published: Published, name: PurePosixPath) -> tuple[Recording, dict, str]:
        """Rebuild an output, and give it with the facts and the context for its receipt."""
        # A source is loaded once for the outputs of a track that follow each other.
        key, latest = (_track_folder(name), published.history.sources), self._latest
        if getattr(latest, "key", None) != key or not published.history.sources:
            audio, info = self._locate(published, name)
            # Taken first, so that a change while loading shows later.
            status = self._status(_files_of(audio))
            recording = load_source(audio, self._labels_for(audio), info, self.load)
            latest.key, latest.audio, latest.status, latest.source = key, audio, status, recording
        output, verified = rebuild(
            published,
            latest.source,
            self._assets,
            verify=self.verify,
            approximate=self.approximate,
            prefers_given=not published.recording.labels,
        )
        names = [Path(os.path.relpath(p, self.source)).as_posix() for p in _files_of(latest.audio)]
        facts = {"verified": verified, "source": names if len(names) > 1 else names[0]}
        return output, facts, "" if verified else latest.status

    def _locate(
        self, published: Published, name: PurePosixPath
    ) -> tuple[Path | Song, SourceInfo | None]:
        """Look first where `augment` would have found it: corpora repeat their files' names."""
        if (source := published.history.source) and source.name:
            likely = self.source / _track_folder(name).parent / Path(source.name).name
            if likely.exists() if source.stems else likely.is_file():
                with suppress(ReplayError):
                    return locate_source(SourceFinder(likely), published, self.verify)
        return locate_source(self._sources, published, self.verify)

    @cached_property
    def _latest(self) -> threading.local:
        """The source that this thread loaded last; the threads of a Dask worker share a job."""
        return threading.local()

    @cached_property
    def _sources(self) -> SourceFinder:
        return SourceFinder(self.source)

    @cached_property
    def _assets(self) -> AssetFinder:
        return AssetFinder([*self.assets, *filter(None, [self.annotations])], sources=self._sources)

    @cached_property
    def _pairing_for(self) -> Callable[[Path], Pairing]:
        return jams_pairings(self.annotations)


def replay_files(
    paths: Sequence[Path], job: ReplayJob, runner: Runner
) -> tuple[Counter[str | None], int, dict[str, str]]:
    """Rebuild every JAMS of these files and folders. One that fails stops no other.

    Return how often `ReplayJob.write` gave each result, how many of those outputs had been rebuilt
    before, and the failures.
    """
    folder = job.folder
    for place in filter(None, [job.source, *job.assets, job.annotations]):
        if not place.exists():
            raise InputError(f"{place}: no such file or folder; check the path")
    found = list_jams(paths, folder.path)
    folder.refuse_inputs_inside([*found.values(), job.source / "*"])
    rows, named, withdrawn = _rows_by_jams(paths), set(paths), _withdrawn_files(paths)
    tasks = [
        ReplayTask(name, path, rows.get(absolute(path)), path in named)
        for name, path in found.items()
        if absolute(path) not in withdrawn
    ]
    is_small = len(tasks) <= _FEW_OUTPUTS and len({_track_folder(t.place) for t in tasks}) == 1
    with claim_folder(folder, {"command": "replay"}):
        resumable = tasks if job.verify else []
        done = resuming.still_current(job, resumable, job.recheck, runner, is_small)
        pending = {task.name: task for task in tasks if task.name not in done}
        stale, before = resuming.stale_receipts(folder, list(pending.values())), folder.receipts()
        # Outputs of another version come back to the manifest, unless they fail.
        unlisted = [receipt for receipt in stale if receipt.version != __version__]
        unlisted += [before[name] for name in before.keys() & found.keys() - {*done, *pending}]
        for receipt in [*done.values(), *(replace(r, is_listed=False) for r in unlisted)]:
            if receipt != before.get(receipt.name):
                folder.write_receipt(receipt)
        names = [task.place for task in pending.values()]
        results, failures = runner.run_all(job.write, pending, names, is_small=is_small)
        folder.write_manifest()
    checks = Counter([*results.values(), *(r.facts["verified"] for r in done.values())])
    if checks[NO_HISTORY] == len(found):
        raise ReplayError(f"{paths[0]}: no JAMS there has a history; give what muda2 or muda wrote")
    return checks, len(done), failures


def _track_folder[P: PurePath](jams: P) -> P:
    """Give the folder of a track's outputs; with stems, each has a folder of its own in it."""
    return jams.parent.parent if jams.stem == MIXTURE else jams.parent


def _files_of(audio: Path | Song) -> list[Path]:
    return audio.audio_paths if isinstance(audio, Song) else [audio]


def _withdrawn_files(paths: Sequence[Path]) -> set[Path]:
    """Return the files in these output folders that were taken out of their manifests."""
    return {
        absolute(folder / name)
        for folder in filter(Path.is_dir, paths)
        for receipt in OutputFolder(folder).receipts().values()
        if not receipt.is_listed
        for name in receipt.files
    }


def _rows_by_jams(paths: Sequence[Path]) -> dict[Path, Row]:
    """Read the rows of the folders' manifests, by the path of their JAMS."""
    manifests = [path / MANIFEST if path.is_dir() else path for path in paths]
    return {
        absolute(path.parent / row["jams"]): row
        for path in manifests
        if path.suffix.lower() == ".csv" and path.is_file() and is_manifest(path)
        for row in read_manifest(path)
    }
