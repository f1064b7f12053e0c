"""Decide which finished tracks a run keeps, and which it makes again.

A track is made again if one of its outputs is missing, or if its files or its job's `options_for`
it have changed. One that was made by another version of muda2, or with other assets, is worked out
again without rendering, and is made again only if its draws or its labels would differ. A replay
treats each of its JAMS as a track.
"""

import json
import logging
import math
import re
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import replace
from typing import Any, Protocol

from muda2 import __version__
from muda2.corpus.inputs.source import Source
from muda2.corpus.inputs.splits import fold_cell, folded_columns
from muda2.corpus.outputs.folder import OutputFolder
from muda2.corpus.outputs.receipts import Receipt, bytes_digest
from muda2.corpus.outputs.settings import ASSETS_SETTING, settings_error
from muda2.corpus.outputs.track_writer import TrackWriter, encode_jams
from muda2.corpus.workers.runner import Runner
from muda2.errors import MudaError, ReplayError
from muda2.jams_io.documents import stored_history
from muda2.jams_io.reader import read_document
from muda2.model import Recording
from muda2.model.history import Json

log = logging.getLogger("muda2")

_TOLERANCE = 1e-6
_DECIMAL = re.compile(rb"(-?\d+\.\d+(?:e[-+]?\d+)?)")
_SOURCE_FIELDS = ("step", "name", "sr", "n_samples", "hash", "load", "stems")
# A fingerprint counts half decibels down from +20 dB, so this is -60 dB.
_SILENT_LEVEL = 160


class Job[Track](Protocol):
    """What resuming asks of a job. A track has a `name`, a `place` and `paths` that it reads."""

    @property
    def folder(self) -> OutputFolder: ...

    def options_for(self, track: Track) -> Any:
        """List what a track's outputs depend on, besides its files."""

    def context_for(self, receipt: Receipt) -> str | None:
        """Give the `Receipt.context` that these outputs would have now."""


def still_current(
    job: Job, tracks: Sequence[Any], recheck: Callable, runner: Runner, is_small: bool
) -> dict[str, Receipt]:
    """Return the renewed receipts of the finished tracks that need not be made again.

    A receipt vouches for its track only under the version and context that it was written with.
    Any other goes with its track to `recheck`, in the workers. Nothing is written.
    """
    receipts, current, doubted = job.folder.receipts(), [], []
    for track in tracks:
        if not (receipt := receipts.get(track.name)) or not job.folder.has_files_of(receipt):
            continue
        if receipt.version != __version__ or receipt.context != job.context_for(receipt):
            doubted.append((track, receipt))
        elif receipt.stamp.matches(track.paths, job.options_for(track)):
            current.append(receipt)
    if doubted:
        log.info("checking tracks made by another version or with other files: %d", len(doubted))
    names = [track.place for track, _ in doubted]
    for _, result, _ in runner.run(recheck, doubted, names, is_small=is_small or len(names) == 1):
        if isinstance(result, MudaError):
            raise result
        if result:
            current.append(result)
    return {r.name: replace(r, version=__version__, is_listed=True) for r in current}


def recheck_track(writer: TrackWriter, task: tuple[Source, Receipt]) -> Receipt | MudaError | None:
    """Work a finished track out again, rendering only what the draws need.

    Return its renewed receipt if its outputs would be the same, and None if not; or the error that
    ends the run, if a file that another version drew is no longer among the recipe's.
    """
    source, receipt = task
    stamp, recording = writer.load_and_stamp(source)
    stored = [StoredOutput(writer.folder, receipt, row["jams"]) for row in receipt.rows]
    n_earlier = len(recording.history.entries)
    steps = [step for output in stored for step in output.history["history"][n_earlier:]]
    try:
        # Songs come and go with the corpus, and the draws below tell whether that matters.
        for asset in _assets_in([s for s in steps if s["transformer"]["__class__"] != "Remix"]):
            writer.assets.find(asset)
    except ReplayError:
        refusal = settings_error(writer.folder.path, f"different {ASSETS_SETTING}")
        return refusal if receipt.version != __version__ else None
    if writer.count_outputs(recording) != len(stored):
        return None
    rows, names = [], set[str]()
    for earlier, output in zip(stored, writer.iter_outputs(source, recording), strict=True):
        if earlier.is_silent:  # It may come of a fault that is refused only as it is rendered.
            _ = output.mixture.y
        base = earlier.name.removesuffix(".jams")
        files = writer.label_files(output, base)
        if not (earlier.matches(output) and all(earlier.holds(*f) for f in files.items())):
            return None
        rows.append(writer.manifest_row(source, output, base))
        saved = writer.file_names(output, base).values()
        names.update(saved if writer.settings["audio"] else [earlier.name], files)
    if names != receipt.files.keys():
        return None
    return replace(receipt, stamp=stamp, rows=rows, context=writer.context_for(receipt))


def stale_receipts(folder: OutputFolder, pending: Sequence[Any]) -> list[Receipt]:
    """Return the receipts of the pending tracks, or refuse if their outputs must not be lost."""
    stale = []
    for track in pending:
        # An input that is missing may only be on a disk that is not mounted.
        if (receipt := folder.receipt(track.name)) and track.place.exists():
            folder.refuse_loss(receipt, track.place, track.paths[0])
            stale.append(receipt)
    older = [receipt.name for receipt in stale if receipt.version != __version__]
    _note("tracks that this version of muda2 reads or labels differently are made again", older)
    return stale


def make_way(
    writer: TrackWriter,
    current: dict[str, Receipt],
    sources: list[Source],
    chosen: list[Source],
    corpus: list[Source],
    only: list[str],
) -> None:
    """Remove the stale outputs of `sources`, a shard of `chosen`, and renew the other receipts.

    A track that `only` leaves out keeps its files. It leaves the manifest if it has changed, or if
    its cell in a column of `only` has, or if it was remixed with a song now in another split.
    """
    folder = writer.folder
    stale = stale_receipts(folder, [source for source in sources if source.name not in current])
    for receipt in stale:
        folder.remove(receipt)
    changed = [receipt.name for receipt in stale if receipt.version == __version__]
    _note("tracks that changed or lack files are made again", changed)

    before, renewed = folder.receipts(), []
    for source in sources:
        if source.name in before:
            receipt = current.get(source.name, before[source.name])
            renewed.append(replace(receipt, facts=receipt.facts | writer.facts_of(source)))
    unchosen = before.keys() - {source.name for source in chosen}
    kept = [
        _unchosen_receipt(writer, s, before[s.name], only) for s in corpus if s.name in unchosen
    ]
    older = [r.name for r in kept if r.is_listed and r.version != __version__]
    _note("--only leaves out tracks of another version, which are checked once chosen", older)
    if _write_changed(folder, before, renewed + kept) or stale:
        folder.write_manifest()


def _unchosen_receipt(
    writer: TrackWriter, source: Source, receipt: Receipt, only: list[str]
) -> Receipt:
    old, new = folded_columns(receipt.facts["columns"]), folded_columns(source.columns)
    named = (fold_cell(condition.partition("=")[0]) for condition in only)
    has_moved = any(old.get(column) != new.get(column) for column in named)
    options = writer.options_for(source)
    has_changed = source.audio.exists() and not receipt.stamp.matches(source.paths, options)
    is_listed = receipt.is_listed and not has_moved and not has_changed
    is_listed &= writer.pools.are_on_one_side(source.name, receipt.facts.get("remixed_with", ()))
    return replace(receipt, facts=receipt.facts | {"columns": source.columns}, is_listed=is_listed)


def withdraw_departed(writer: TrackWriter, corpus: list[Source], has_table: bool) -> None:
    """Take out of the manifest the tracks whose row was deleted or whose recording was moved.

    Tracks of other inputs stay, as several runs may fill one folder.
    """
    receipts, names = writer.folder.receipts(), {source.name for source in corpus}
    recordings = {r.stamp.first_content for name, r in receipts.items() if name in names}
    absent = {name: r for name, r in receipts.items() if name not in names and r.is_listed}
    departed = [
        replace(receipt, is_listed=False)
        for receipt in absent.values()
        if receipt.facts.get("inputs") == writer.inputs
        and (has_table or receipt.stamp.first_content in recordings)
    ]
    _write_changed(writer.folder, receipts, departed)
    if kept := absent.keys() - {receipt.name for receipt in departed}:
        log.warning(
            "%s keeps the outputs of %d earlier tracks that are not among these inputs, such as %s",
            *(writer.folder.path, len(kept), min(kept)),
        )


def _write_changed(
    folder: OutputFolder, before: dict[str, Receipt], receipts: Iterable[Receipt]
) -> bool:
    """Write the receipts that changed, and return whether there were any."""
    changed = [receipt for receipt in receipts if receipt != before.get(receipt.name, receipt)]
    for receipt in changed:
        folder.write_receipt(receipt)
    _note(
        f"tracks that changed and are not in this run keep their files in {folder.path} until you "
        "delete them, but leave the manifest",
        [r.name for r in changed if before[r.name].is_listed and not r.is_listed],
    )
    return bool(changed)


def _note(text: str, names: Collection[str]) -> None:
    if names:
        log.warning("%s: %d, such as %s", text, len(names), min(names))


class StoredOutput:
    """One output of a receipt. `name` is the path of its JAMS within the output folder."""

    def __init__(self, folder: OutputFolder, receipt: Receipt, name: str) -> None:
        self.folder, self.receipt, self.name = folder, receipt, name
        # As the JAMS has it, so that the same labels encode to the same bytes.
        self.history = stored_history(read_document(folder.path / name))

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
