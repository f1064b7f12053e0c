"""Bring the finished tracks of an output folder into line with the corpus, before a run goes on."""

import logging
from collections.abc import Iterable
from dataclasses import dataclass, replace

from muda2 import __version__
from muda2.corpus.ledger import Ledger, Receipt
from muda2.corpus.out_folder import other_settings
from muda2.corpus.recipe_identity import ASSETS_SETTING
from muda2.corpus.runner import Runner
from muda2.corpus.source import Source
from muda2.corpus.track import ASSET_CHANGED, TrackJob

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


def review_finished(job: TrackJob, runner: Runner, sources: list[Source]) -> Review:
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


def apply_review(job: TrackJob, review: Review, selection: Selection) -> bool:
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


def withdraw_departed(ledger: Ledger, selection: Selection) -> None:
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
    job: TrackJob, receipts: dict[str, Receipt], selection: Selection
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


def _store(ledger: Ledger, before: dict[str, Receipt], receipts: Iterable[Receipt]) -> bool:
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
