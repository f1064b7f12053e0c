"""Decide which finished tracks a run keeps, and which it makes again.

A track is made again if one of its outputs is missing, or if its files or options have changed. One
that was made by another version of muda2, or with other assets, is worked out again without
rendering, and is made again only if its draws or its labels would differ.
"""

import json
import logging
import math
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from muda2 import __version__
from muda2.corpus.inputs.source import Source
from muda2.corpus.inputs.splits import fold_cell
from muda2.corpus.outputs.folder import OutputFolder
from muda2.corpus.outputs.receipts import Receipt, bytes_digest
from muda2.corpus.outputs.recipe_files import ASSETS_SETTING
from muda2.corpus.outputs.settings import settings_error
from muda2.corpus.outputs.track_writer import TrackWriter, count_outputs, encode_jams
from muda2.corpus.workers.runner import Runner
from muda2.errors import ReplayError
from muda2.jams_io.documents import stored_history
from muda2.jams_io.reader import read_document
from muda2.model import Recording
from muda2.model.history import Json

log = logging.getLogger("muda2")

_ASSET_CHANGED = "asset changed"
_TOLERANCE = 1e-6
_DECIMAL = re.compile(rb"(-?\d+\.\d+(?:e[-+]?\d+)?)")
_SOURCE_FIELDS = ("step", "name", "sr", "n_samples", "hash", "load")
# A fingerprint counts half decibels down from +20 dB, so this is -60 dB.
_SILENT_LEVEL = 160


@dataclass(frozen=True)
class TrackSelection:
    """The tracks that a run was asked for."""

    corpus: list[Source]
    chosen: list[Source]  # those that `only` keeps
    sources: list[Source]  # this shard's share of those
    only: list[str]
    has_table: bool  # whether a table is among the inputs


@dataclass(frozen=True)
class Review:
    """A run's finished tracks, by name: those that still hold, and those to make again."""

    current: dict[str, Receipt]
    stale: list[Source]


def review_finished(writer: TrackWriter, runner: Runner, sources: list[Source]) -> Review:
    """Check each finished track, and write nothing.

    A receipt vouches for its track only under the version, settings and assets that it was written
    with. Any other track is worked out again in the workers, and compared with its outputs.
    """
    receipts, current, doubted = writer.folder.receipts(), {}, []
    # A source that is missing may only be on a disk that is not mounted.
    finished = [source for source in sources if source.name in receipts and source.audio.exists()]
    for source in finished:
        receipt = receipts[source.name]
        if source.problem or not writer.folder.has_files_of(receipt):
            continue
        if (receipt.version, receipt.context) != (__version__, writer.context):
            doubted.append((source, receipt))
        elif receipt.stamp.matches(source.paths, writer.options_for(source)):
            current[source.name] = replace(receipt, is_listed=True)
    if doubted:
        log.info("checking tracks made by another version or with other files: %d", len(doubted))
    names = [source.audio for source, _ in doubted]
    recheck = partial(recheck_track, writer)
    for index, result, _ in runner.run(recheck, doubted, names, is_small=len(doubted) == 1):
        source, receipt = doubted[index]
        if isinstance(result, Receipt):
            current[source.name] = replace(result, is_listed=True)
        elif result == _ASSET_CHANGED and receipt.version != __version__:
            raise settings_error(writer.folder.path, f"different {ASSETS_SETTING}")
    return Review(current, [source for source in finished if source.name not in current])


def recheck_track(writer: TrackWriter, task: tuple[Source, Receipt]) -> Receipt | str | None:
    """Work a finished track out again, rendering only what the draws need.

    Return its renewed receipt if its outputs would be the same, `_ASSET_CHANGED` if a file that
    they used is no longer among the recipe's, and otherwise None.
    """
    source, receipt = task
    stamp, recording = writer.load_and_stamp(source)
    stored = [StoredOutput.read(writer.folder, receipt, row["jams"]) for row in receipt.rows]
    n_earlier = len(recording.history.entries)
    try:
        for asset in _assets_in([output.history["history"][n_earlier:] for output in stored]):
            writer.assets.find(asset)
    except ReplayError:
        return _ASSET_CHANGED
    if count_outputs(writer.recipe, recording) != len(stored):
        return None
    rows, names = [], set[str]()
    for earlier, output in zip(stored, writer.iter_outputs(source, recording), strict=True):
        if earlier.is_silent:  # It may come of a fault that is refused only as it is rendered.
            _ = output.mixture.y
        base = earlier.name.removesuffix(".jams")
        files = writer.label_files(output, base)
        if not earlier.matches(output) or not all(
            map(earlier.holds, files, files.values(), strict=True)
        ):
            return None
        rows.append(writer.manifest_row(source, output, base))
        names.update(files, writer.file_names(base).values() if writer.audio else [earlier.name])
    if names != receipt.files.keys():
        return None
    return replace(receipt, stamp=stamp, rows=rows, version=__version__, context=writer.context)


def apply_review(writer: TrackWriter, review: Review, selection: TrackSelection) -> bool:
    """Remove stale outputs and renew the other receipts. Return whether anything changed."""
    folder, receipts = writer.folder, writer.folder.receipts()
    stale = [source for source in review.stale if source.name in receipts]
    for source in stale:
        folder.refuse_loss(receipts[source.name], source.audio)
    for source in stale:
        folder.remove(source.name)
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
            renewed.append(replace(receipt, facts=receipt.facts | writer.facts_of(source)))
    others = _review_unchosen(writer, receipts, selection)
    return _write_changed(folder, receipts, renewed + others) or bool(stale)


def withdraw_departed(writer: TrackWriter, selection: TrackSelection) -> None:
    """Take out of the manifest the tracks whose row was deleted or whose recording was moved.

    Tracks of other inputs stay, as several runs may fill one folder.
    """
    folder = writer.folder
    receipts, names = folder.receipts(), {source.name for source in selection.corpus}
    recordings = {r.stamp.first_content for name, r in receipts.items() if name in names}
    absent = {name: r for name, r in receipts.items() if name not in names and r.is_listed}
    departed = [
        replace(receipt, is_listed=False)
        for receipt in absent.values()
        if receipt.facts.get("inputs") == writer.inputs
        and (selection.has_table or receipt.stamp.first_content in recordings)
    ]
    _write_changed(folder, receipts, departed)
    if kept := absent.keys() - {receipt.name for receipt in departed}:
        log.warning(
            "%s keeps the outputs of %d earlier tracks that are not among these inputs, such as %s",
            *(folder.path, len(kept), min(kept)),
        )


def _review_unchosen(
    writer: TrackWriter, receipts: dict[str, Receipt], selection: TrackSelection
) -> list[Receipt]:
    """Renew the receipts of the tracks that `only` leaves out. Their files are never removed."""
    chosen = {source.name for source in selection.chosen}
    named = {fold_cell(condition.partition("=")[0]) for condition in selection.only}

    def named_cells(columns: dict[str, str]) -> dict[str, str]:
        cells = {fold_cell(key): fold_cell(cell) for key, cell in columns.items()}
        return {key: cells[key] for key in named & cells.keys()}

    renewed = []
    for source in selection.corpus:
        if source.name in chosen or not (receipt := receipts.get(source.name)):
            continue
        has_moved = named_cells(receipt.facts["columns"]) != named_cells(source.columns)
        has_changed = source.audio.exists() and not receipt.stamp.matches(
            source.paths, writer.options_for(source)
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


def _write_changed(
    folder: OutputFolder, before: dict[str, Receipt], receipts: Iterable[Receipt]
) -> bool:
    """Write the receipts that changed, and return whether there were any."""
    changed = [receipt for receipt in receipts if receipt != before.get(receipt.name, receipt)]
    for receipt in changed:
        folder.write_receipt(receipt)
    if gone := [r.name for r in changed if before[r.name].is_listed and not r.is_listed]:
        log.warning(
            "the outputs of tracks that changed and are not in this run leave the manifest: %d, "
            "such as %s; their files stay in %s until you delete them",
            *(len(gone), min(gone), folder.path),
        )
    return bool(changed)


@dataclass(frozen=True)
class StoredOutput:
    """One output of a receipt. `name` is the path of its JAMS within the output folder."""

    folder: OutputFolder
    receipt: Receipt
    name: str
    history: Json  # as the JAMS has it, so that the same labels encode to the same bytes

    @classmethod
    def read(cls, folder: OutputFolder, receipt: Receipt, name: str) -> StoredOutput:
        return cls(folder, receipt, name, stored_history(read_document(folder.path / name)))

    @property
    def is_silent(self) -> bool:
        levels = bytes.fromhex(self.history.get("output", {}).get("fingerprint", ""))
        return min(levels, default=0) > _SILENT_LEVEL

    def matches(self, output: Recording) -> bool:
        """Tell whether `output` has the same sources, draws and labels."""
        is_compressed = not self.name.lower().endswith(".jams")
        return _is_same_history(self.history, output.history.to_json()) and self.holds(
            self.name, encode_jams(output, self.history, is_compressed)
        )

    def holds(self, name: str, content: bytes) -> bool:
        """Tell whether a label file was written with this content, even if it was edited since."""
        if bytes_digest(content) == self.receipt.label_hashes.get(name):
            return True
        if name not in self.receipt.label_hashes:
            return False
        stored = (self.folder.path / name).read_bytes()
        if name.lower().endswith(".jams"):
            return _agree(json.loads(stored), json.loads(content))
        return _agree(_split_numbers(stored), _split_numbers(content))


def _assets_in(value: Any) -> Iterator[Json]:
    """Yield the records of the files that a history identifies by hash."""
    if isinstance(value, dict) and {"asset", "hash"} <= value.keys():
        yield value
    elif isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _assets_in(item)


def _is_same_history(stored: Json, fresh: Json) -> bool:
    def essentials(history: Json) -> list[Any]:
        sources = [[source.get(key) for key in _SOURCE_FIELDS] for source in history["sources"]]
        return json.loads(json.dumps([sources, history.get("inherited"), history["history"]]))

    old, new = essentials(stored), essentials(fresh)
    for asset in _assets_in(old):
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


def _split_numbers(text: bytes) -> list[bytes | float]:
    return [float(part) if i % 2 else part for i, part in enumerate(_DECIMAL.split(text))]
