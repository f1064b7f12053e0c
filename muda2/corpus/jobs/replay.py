"""Replay many histories into a folder, keeping their layout and their manifest."""

import logging
import os
import threading
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path, PurePosixPath
from typing import Any

import jams

from muda2 import __version__
from muda2.core.record import Record, stored_record
from muda2.corpus.inputs.label_lookup import jams_pairings
from muda2.corpus.inputs.listing import absolute, list_jams
from muda2.corpus.manifest import MANIFEST, Row, drawn_columns, is_manifest, read_manifest
from muda2.corpus.outputs.folder import OutputFolder
from muda2.corpus.outputs.receipts import Receipt, Stamp, digest, file_status, stamped_read
from muda2.corpus.outputs.resuming import StoredOutput
from muda2.corpus.outputs.settings import (
    claimed,
    manifest_on_failure,
    refuse_inputs_inside,
    write_manifest,
)
from muda2.corpus.workers.runner import Runner
from muda2.errors import InputError, ReplayError
from muda2.jams_io.loading import get_audio
from muda2.jams_io.reader import read_jams
from muda2.jams_io.saving import save
from muda2.model import LoadOptions, Recording
from muda2.replaying import (
    AssetFinder,
    Published,
    SourceFinder,
    load_source,
    locate_source,
    rebuild,
)

log = logging.getLogger("muda2")

NO_HISTORY = "no history"
# So few outputs of one track are rebuilt sooner than a worker starts.
_FEW_OUTPUTS = 32


@dataclass
class Replayed:
    """How many outputs held by "hash", by "fingerprint" or had no check (None); and the rest."""

    checks: Counter[str | None] = field(default_factory=Counter)
    n_done_before: int = 0
    n_without_history: int = 0
    failures: dict[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Task:
    name: str
    path: Path
    row: Row | None  # from the manifest of its tree
    was_named: bool  # and not found in a folder, where sources' own JAMS may lie too


@dataclass(frozen=True)
class LoadedSource:
    path: Path
    status: str  # of its audio and its JAMS, just before they were read
    recording: Recording


@dataclass
class ReplayJob:
    ledger: OutputFolder
    source: Path
    assets: list[Path]
    annotations: Path | None = None
    load: LoadOptions = field(default_factory=LoadOptions)  # for histories that record none
    verify: bool = True
    approximate: bool = False

    @property
    def options(self) -> str:
        places = [self.source, *self.assets, self.annotations]
        paths = [path and str(absolute(path)) for path in places]
        return digest([paths, vars(self.load), self.verify, self.approximate])

    def write(self, task: Task) -> str | None:
        """Rebuild one output, and say which check held."""
        try:
            stamp, published = self._read(task)
        except ReplayError:
            if task.was_named or "history" in stored_record(read_jams(task.path)):
                raise
            return NO_HISTORY
        name = PurePosixPath(task.name)
        source, jam = self._rebuilt(published, name)
        output = published.record.get("output", {})
        audio = name.with_suffix(f".{output.get('format', 'wav')}")
        first = published.sources[0].get("name") if published.sources else None
        row = task.row or {"source": first or source.path.name} | drawn_columns(published.history)
        rows = [row | {"audio": str(audio), "jams": task.name}]
        verified = jam.sandbox.muda.verified
        subtype = output.get("subtype")
        if not output and abs(get_audio(jam)[0]).max() > 1:
            subtype = "FLOAT"  # Whole numbers would need a gain that muda's output did not have.
        with self.ledger.stage(str(name.parent)) as staged:
            save(staged / audio.name, staged / name.name, jam, subtype=subtype)
            receipt = Receipt(task.name, stamp, rows, facts=self._facts(source, verified))
            self.ledger.commit(receipt, staged, str(name.parent))
        return verified

    def recheck(self, finished: tuple[Task, Receipt]) -> Receipt | None:
        """Return the renewed receipt of an output that is in doubt, or None if it would differ."""
        task, receipt = finished
        stamp, published = self._read(task)
        facts = receipt.facts
        # Verified audio is the published audio, and has the published labels.
        if not (facts["verified"] and stamp.content == receipt.stamp.content):
            source, jam = self._rebuilt(published, PurePosixPath(task.name))
            if not StoredOutput.read(self.ledger, receipt, task.name).matches(jam):
                return None
            facts = self._facts(source, jam.sandbox.muda.verified)
        rows = [
            (task.row or row) | {"audio": row["audio"], "jams": task.name} for row in receipt.rows
        ]
        renewed = replace(receipt, stamp=stamp, rows=rows, facts=facts)
        return replace(renewed, version=__version__, is_listed=True)

    def is_source_untouched(self, receipt: Receipt) -> bool:
        """Check the files of an output's source, which only an unverified output depends on."""
        if receipt.facts["verified"]:
            return True
        with suppress(InputError, KeyError):
            path = self.source / receipt.facts["source"]
            return bool(self._status(path) == receipt.facts["source_status"])
        return False

    def _facts(self, source: LoadedSource, verified: str | None) -> dict[str, Any]:
        name = Path(os.path.relpath(source.path, self.source)).as_posix()
        return {"verified": verified, "source": name, "source_status": source.status}

    def _status(self, source: Path) -> str:
        return digest([file_status(path) for path in (source, self._labels_for(source)) if path])

    def _labels_for(self, source: Path) -> Path | None:
        if self.annotations and self.annotations.is_file():
            return self.annotations
        return self._pairing_for(source).find(source)

    def _read(self, task: Task) -> tuple[Stamp, Published]:
        options = [self.options, task.row]
        return stamped_read([task.path], options, lambda: Published.read(task.path))

    def _rebuilt(self, published: Published, name: PurePosixPath) -> tuple[LoadedSource, jams.JAMS]:
        source = self._source_of(published, name)
        options = {"verify": self.verify, "approximate": self.approximate}
        return source, rebuild(published, source.recording, self._assets, **options)

    def _source_of(self, published: Published, name: PurePosixPath) -> LoadedSource:
        """The source, which is loaded once for the outputs of a track that follow each other."""
        key, latest = (name.parent, published.sources), self._latest
        if getattr(latest, "key", None) != key or not published.sources:
            path, record = self._located(published, name)
            status = self._status(path)
            recording = load_source(path, self._labels_for(path), record, self.load)
            latest.source, latest.key = LoadedSource(path, status, recording), key
        return latest.source

    def _located(self, published: Published, name: PurePosixPath) -> tuple[Path, Record | None]:
        """Look first where `augment` would have found it: corpora repeat their files' names."""
        for source in published.sources[-1:]:
            likely = self.source / name.parent.parent / Path(source.get("name", "")).name
            if likely.is_file():
                try:
                    return locate_source(SourceFinder(likely), published, self.verify)
                except ReplayError:
                    break
        return locate_source(self._sources, published, self.verify)

    @cached_property
    def _latest(self) -> threading.local:
        return threading.local()

    @cached_property
    def _sources(self) -> SourceFinder:
        return SourceFinder(self.source)

    @cached_property
    def _assets(self) -> AssetFinder:
        return AssetFinder(self.assets)

    @cached_property
    def _pairing_for(self) -> Any:
        return jams_pairings(self.annotations, [])


def replay_files(paths: Sequence[Path], job: ReplayJob, runner: Runner) -> Replayed:
    """Rebuild every JAMS of these files and folders. One that fails stops no other."""
    ledger = job.ledger
    for place in filter(None, [job.source, *job.assets, job.annotations]):
        if not place.exists():
            raise InputError(f"{place}: no such file or folder; check the path")
    found = list_jams(paths, exclude=[ledger.out])
    refuse_inputs_inside(ledger.out, [*found.values(), job.source / "*"])
    rows, named = _manifest_rows(paths), set(paths)
    tasks = [Task(n, path, rows.get(absolute(path)), path in named) for n, path in found.items()]
    withdrawn = _withdrawn_files(paths)
    left_out = [task for task in tasks if absolute(task.path) in withdrawn]
    tasks = [task for task in tasks if absolute(task.path) not in withdrawn]
    is_small = len(tasks) <= _FEW_OUTPUTS and len({t.path.parent for t in tasks}) == 1
    replayed = Replayed()
    with claimed(ledger, {"command": "replay"}):
        with manifest_on_failure(ledger):
            done = _finished(job, runner, tasks, is_small)
            receipts, pending = ledger.receipts(), [t for t in tasks if t.name not in done]
            for task in pending:
                if task.name in receipts:
                    ledger.refuse_loss(receipts[task.name], task.path)
            older = [
                t for t in pending if t.name in receipts and receipts[t.name].version != __version__
            ]
            if older:
                log.warning(
                    "outputs of another version of muda2 are made again: %d, such as %s",
                    *(len(older), older[0].name),
                )
            for task in [*left_out, *older]:  # Those made again come back, unless they fail.
                if task.name in receipts:
                    ledger.write(replace(receipts[task.name], is_listed=False))
            replayed.n_done_before = len(done)
            replayed.checks.update(receipt.facts["verified"] for receipt in done.values())
            names = [task.path for task in pending]
            for index, check, error in runner.run(job.write, pending, names, is_small=is_small):
                if error:
                    log.error("%s", error)
                    replayed.failures[pending[index].name] = error
                elif check == NO_HISTORY:
                    replayed.n_without_history += 1
                else:
                    replayed.checks[check] += 1
        write_manifest(ledger)
    if replayed.n_without_history == len(found):
        raise ReplayError(f"{paths[0]}: no JAMS there has a history; give what muda2 or muda wrote")
    return replayed


def _finished(
    job: ReplayJob, runner: Runner, tasks: list[Task], is_small: bool
) -> dict[str, Receipt]:
    """Return the receipts of the outputs that still hold, after checking those in doubt."""
    receipts, options = job.ledger.receipts() if job.verify else {}, job.options
    done, doubted = {}, []
    for task in tasks:
        if not (receipt := receipts.get(task.name)) or not job.ledger.is_whole(receipt):
            continue
        if receipt.version != __version__ or not job.is_source_untouched(receipt):
            doubted.append((task, receipt))
        elif receipt.is_listed and receipt.stamp.matches([task.path], [options, task.row]):
            done[task.name] = receipt
    names = [task.path for task, _ in doubted]
    for _, renewed, _ in runner.run(job.recheck, doubted, names, is_small=is_small):
        if renewed:
            job.ledger.write(renewed)
            done[renewed.name] = renewed
    return done


def _withdrawn_files(paths: Sequence[Path]) -> set[Path]:
    """Return the files in these output folders that were taken out of their manifests."""
    return {
        absolute(folder / name)
        for folder in filter(Path.is_dir, paths)
        for receipt in OutputFolder(folder).receipts().values()
        if not receipt.is_listed
        for name in receipt.files
    }


def _manifest_rows(paths: Sequence[Path]) -> dict[Path, Row]:
    """The rows of the folders' manifests, by the path of their JAMS."""
    manifests = [path / MANIFEST if path.is_dir() else path for path in paths]
    return {
        absolute(path.parent / row["jams"]): row
        for path in manifests
        if path.suffix.lower() == ".csv" and path.is_file() and is_manifest(path)
        for row in read_manifest(path)
    }
