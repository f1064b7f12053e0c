"""Bring the finished tracks of an output folder into line with the corpus, before a run goes on."""

import json
import logging
import math
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from typing import Any

import jams

from muda2 import __version__
from muda2.core.record import Record, stored_record
from muda2.corpus.inputs.source import Source
from muda2.corpus.outputs.folder import OutputFolder
from muda2.corpus.outputs.receipts import Receipt, label_hash
from muda2.corpus.outputs.recipe_files import ASSETS_SETTING
from muda2.corpus.outputs.settings import other_settings
from muda2.corpus.outputs.track_writer import ASSET_CHANGED, TrackWriter
from muda2.corpus.workers.runner import Runner
from muda2.files.jams_writer import jams_bytes
from muda2.jams_io.reader import read_jams
from muda2.labels.bulk import replaced

log = logging.getLogger("muda2")


@dataclass(frozen=True)
class Selection:
    """The tracks that a run was asked for."""

    corpus: list[Source]
    chosen: list[Source]  # those that `only` keeps
    sources: list[Source]  # this shard's share of those
    only: list[str]
    inputs: str  # a digest of where the inputs are
    has_table: bool  # whether a table is among the inputs


@dataclass(frozen=True)
class Review:
    """A run's finished tracks, by name: those that still hold, and those to make again."""

    current: dict[str, Receipt]
    stale: list[Source]


def review_finished(job: TrackWriter, runner: Runner, sources: list[Source]) -> Review:
    """Check each finished track, and write nothing.

    A receipt vouches for its track only under the version, settings and assets that it was written
    with. Any other track is worked out again in the workers, and compared with its outputs.
    """
    receipts, current, doubted = job.ledger.receipts(), {}, []
    # A source that is missing may only be on a disk that is not mounted.
    finished = [source for source in sources if source.name in receipts and source.audio.exists()]
    for source in finished:
        receipt = receipts[source.name]
        if source.problem or not job.ledger.is_whole(receipt):
            continue
        if (receipt.version, receipt.context) != (__version__, job.context):
            doubted.append((source, receipt))
        elif receipt.stamp.matches(source.paths, job.options_for(source)):
            current[source.name] = replace(receipt, is_listed=True)
    if doubted:
        log.info("checking tracks made by another version or with other files: %d", len(doubted))
    names = [source.audio for source, _ in doubted]
    for index, result, _ in runner.run(job.recheck, doubted, names, is_small=len(doubted) == 1):
        source, receipt = doubted[index]
        if isinstance(result, Receipt):
            current[source.name] = replace(result, is_listed=True)
        elif result == ASSET_CHANGED and receipt.version != __version__:
            raise other_settings(job.ledger.out, f"different {ASSETS_SETTING}")
    return Review(current, [source for source in finished if source.name not in current])


def apply_review(job: TrackWriter, review: Review, selection: Selection) -> bool:
    """Remove stale outputs and renew the other receipts. Return whether anything changed."""
    ledger, receipts = job.ledger, job.ledger.receipts()
    stale = [source for source in review.stale if source.name in receipts]
    for source in stale:
        ledger.refuse_loss(receipts[source.name], source.audio)
    for source in stale:
        ledger.remove(source.name)
    older = [source.name for source in stale if receipts[source.name].version != __version__]
    changed = [source.name for source in stale if receipts[source.name].version == __version__]
    for names, which in (
        (older, "tracks that this version of muda2 reads or labels differently"),
        (changed, "tracks that changed or lack files"),
    ):
        if names:
            log.warning("%s are made again: %d, such as %s", which, len(names), names[0])
    renewed, removed = [], {source.name for source in stale}
    for source in selection.sources:
        if source.name in receipts and source.name not in removed:
            receipt = review.current.get(source.name, receipts[source.name])
            renewed.append(replace(receipt, facts=receipt.facts | job.facts_of(source)))
    others = _reviewed_others(job, receipts, selection)
    return _store(ledger, receipts, renewed + others) or bool(stale)


def withdraw_departed(ledger: OutputFolder, selection: Selection) -> None:
    """Take out of the manifest the tracks whose row was deleted or whose recording was moved.

    Tracks of other inputs stay, as several runs may fill one folder.
    """
    receipts, names = ledger.receipts(), {source.name for source in selection.corpus}
    recordings = {r.stamp.first_content for name, r in receipts.items() if name in names}
    absent = {name: r for name, r in receipts.items() if name not in names and r.is_listed}
    departed = [
        replace(receipt, is_listed=False)
        for receipt in absent.values()
        if receipt.facts.get("inputs") == selection.inputs
        and (selection.has_table or receipt.stamp.first_content in recordings)
    ]
    _store(ledger, receipts, departed)
    if kept := absent.keys() - {receipt.name for receipt in departed}:
        log.warning(
            "%s keeps the outputs of %d earlier tracks that are not among these inputs, such as %s",
            *(ledger.out, len(kept), min(kept)),
        )


def _reviewed_others(
    job: TrackWriter, receipts: dict[str, Receipt], selection: Selection
) -> list[Receipt]:
    """Renew the receipts of the tracks that `only` leaves out. Their files are never removed."""
    chosen = {source.name for source in selection.chosen}
    named = {condition.partition("=")[0].strip().casefold() for condition in selection.only}

    def named_cells(columns: dict[str, str]) -> dict[str, str]:
        cells = {key.strip().casefold(): cell.strip().casefold() for key, cell in columns.items()}
        return {key: cells[key] for key in named & cells.keys()}

    renewed = []
    for source in selection.corpus:
        if source.name in chosen or not (receipt := receipts.get(source.name)):
            continue
        has_moved = named_cells(receipt.facts["columns"]) != named_cells(source.columns)
        has_changed = source.audio.exists() and not receipt.stamp.matches(
            source.paths, job.options_for(source)
        )
        is_listed = receipt.is_listed and not has_moved and not has_changed
        facts = receipt.facts | {"columns": source.columns}
        renewed.append(replace(receipt, facts=facts, is_listed=is_listed))
    if older := [r.name for r in renewed if r.is_listed and r.version != __version__]:
        log.warning(
            "tracks that --only leaves out were made by another version, and are checked when a "
            "run chooses them: %d, such as %s",
            *(len(older), older[0]),
        )
    return renewed


def _store(ledger: OutputFolder, before: dict[str, Receipt], receipts: Iterable[Receipt]) -> bool:
    """Write the receipts that changed, and return whether there were any."""
    changed = [receipt for receipt in receipts if receipt != before.get(receipt.name, receipt)]
    for receipt in changed:
        ledger.write(receipt)
    if gone := [r.name for r in changed if before[r.name].is_listed and not r.is_listed]:
        log.warning(
            "the outputs of tracks that changed and are not in this run leave the manifest: %d, "
            "such as %s; their files stay in %s until you delete them",
            *(len(gone), min(gone), ledger.out),
        )
    return bool(changed)


_TOLERANCE = 1e-6
_DECIMAL = re.compile(rb"(-?\d+\.\d+(?:e[-+]?\d+)?)")
_SOURCE_FIELDS = ("step", "name", "sr", "n_samples", "hash", "load")
# A fingerprint counts half decibels down from +20 dB, so this is -60 dB.
_SILENT_LEVEL = 160


@dataclass(frozen=True)
class StoredOutput:
    """One output of a receipt. `name` is the path of its JAMS within the output folder."""

    ledger: OutputFolder
    receipt: Receipt
    name: str
    record: Record

    @classmethod
    def read(cls, ledger: OutputFolder, receipt: Receipt, name: str) -> "StoredOutput":
        return cls(ledger, receipt, name, stored_record(read_jams(ledger.out / name)))

    @property
    def is_silent(self) -> bool:
        levels = bytes.fromhex(self.record.get("output", {}).get("fingerprint", ""))
        return min(levels, default=0) > _SILENT_LEVEL

    def matches(self, jam: jams.JAMS) -> bool:
        """Check that `jam` has the same sources, draws and labels."""
        with_stored_record = replaced(jam, sandbox=replaced(jam.sandbox, muda=self.record))
        return _is_same_record(self.record, stored_record(jam)) and self.holds(
            self.name, jams_bytes(with_stored_record, not self.name.lower().endswith(".jams"))
        )

    def holds(self, name: str, content: bytes) -> bool:
        """Check that a label file was written with this content, even if it was edited since."""
        if label_hash(content) == self.receipt.label_hashes.get(name):
            return True
        if name not in self.receipt.label_hashes:
            return False
        stored = (self.ledger.out / name).read_bytes()
        if name.lower().endswith(".jams"):
            return _agree(json.loads(stored), json.loads(content))
        return _agree(_with_numbers_parsed(stored), _with_numbers_parsed(content))


def assets_in(value: Any) -> Iterator[Record]:
    """Yield the records of the files that a history identifies by hash."""
    if isinstance(value, dict) and {"asset", "hash"} <= value.keys():
        yield value
    elif isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from assets_in(item)


def _is_same_record(stored: Record, fresh: Record) -> bool:
    def essentials(record: Record) -> list[Any]:
        sources = [[source.get(key) for key in _SOURCE_FIELDS] for source in record["sources"]]
        return json.loads(json.dumps([sources, record.get("inherited"), record["history"]]))

    old, new = essentials(stored), essentials(fresh)
    for asset in assets_in(old):
        asset.pop("probe", None)
        if "sr" not in asset:  # A JAMS, whose labels are compared in the output.
            del asset["hash"]
    return _agree(old, new, allow_new_fields=True)


def _agree(old: Any, new: Any, allow_new_fields: bool = False) -> bool:
    """Compare two JSON values, allowing for the last digits of their floats."""
    if isinstance(old, dict) and isinstance(new, dict):
        has_fields = old.keys() <= new.keys() if allow_new_fields else old.keys() == new.keys()
        return has_fields and all(_agree(old[key], new[key], allow_new_fields) for key in old)
    if isinstance(old, list) and isinstance(new, list):
        return len(old) == len(new) and all(
            _agree(a, b, allow_new_fields) for a, b in zip(old, new, strict=True)
        )
    if isinstance(old, float) and isinstance(new, float):
        return math.isclose(old, new, rel_tol=_TOLERANCE, abs_tol=_TOLERANCE)
    return bool(old == new)


def _with_numbers_parsed(text: bytes) -> list[bytes | float]:
    return [float(part) if i % 2 else part for i, part in enumerate(_DECIMAL.split(text))]
