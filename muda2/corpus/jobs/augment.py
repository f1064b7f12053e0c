"""Augment a corpus into a folder. The same call finishes an interrupted run."""

import logging
import re
import unicodedata
from collections import Counter
from collections.abc import Iterable
from contextlib import ExitStack
from dataclasses import dataclass, field, replace
from numbers import Integral
from pathlib import Path, PurePosixPath
from typing import TYPE_CHECKING, Any

from muda2.arguments import AnyPath, as_list
from muda2.core.recipe import Recipe, is_built_in
from muda2.corpus.discovery import find_sources, selected
from muda2.corpus.inputs.leaks import refuse_mixing_splits
from muda2.corpus.inputs.unread_labels import point_out_unread_files
from muda2.corpus.jobs.convert import checked_kinds
from muda2.corpus.manifest import Row, as_frame
from muda2.corpus.outputs import recipe_files
from muda2.corpus.outputs.folder import OutputFolder
from muda2.corpus.outputs.receipts import Receipt, digest
from muda2.corpus.outputs.resuming import (
    Review,
    Selection,
    apply_review,
    review_finished,
    withdraw_departed,
)
from muda2.corpus.outputs.settings import (
    OUR_FILES,
    agreed_settings,
    claimed,
    manifest_on_failure,
    refuse_inputs_inside,
    write_manifest,
)
from muda2.corpus.outputs.track_writer import TrackWriter, checked_count
from muda2.corpus.workers.plugins import load_plugins
from muda2.corpus.workers.runner import Progress, Runner
from muda2.errors import ParameterError
from muda2.files.audio.reader import is_audio_file
from muda2.files.audio.writer import deepest_subtype
from muda2.jams_io.loading import read_labels
from muda2.model import LoadOptions
from muda2.recipes import load_recipe

if TYPE_CHECKING:
    import pandas as pd

log = logging.getLogger("muda2")

# Windows drops the dots and spaces that end a name, and takes some names for devices.
_DROPPED_END = re.compile(r"[. ](?=[. ]*(/|$))")
_DEVICE = re.compile(r"(?i)(?<![^/])(con|prn|aux|nul|(com|lpt)[0-9\xb9\xb2\xb3])(?= *(\.|/|$))")


@dataclass
class Summary:
    """What a run did or, for a dry run, would do. Tracks that failed are in no other count."""

    seed: int
    n_tracks: int = 0
    n_outputs: int = 0
    n_done_before: int = 0
    n_without_jams: int = 0
    n_without_labels: int = 0
    estimated_bytes: float = 0
    failures: dict[str, str] = field(default_factory=dict)
    rows: list[Row] = field(default_factory=list)  # the whole folder's manifest


def augment_corpus(
    inputs: AnyPath | Iterable[AnyPath], recipe: Any, out: AnyPath, **options: Any
) -> "pd.DataFrame":
    """Augment every recording of a corpus, as ``muda2 augment`` does.

    A track that fails is logged and stops no other. Calling again finishes what is left.

    Parameters
    ----------
    inputs
        Audio files, folders, CSVs of files, or manifests.
    recipe
        A deformer or a combination, a list of them, or a recipe's name or file.
    out
        The folder to write.
    **options
        ``seed``, ``workers``, ``noise``, ``format``, ``sr``, ``mono``, ``annotations``, ``labels``,
        ``tags``, ``only``, ``export``, ``on_unknown``, ``plugins``, ``shard``, ``scheduler`` and
        ``dry_run``, as the command's; ``audio=False`` for ``--no-audio``; and ``progress``, a
        function of the number of tracks done and their total.

    Returns
    -------
    pandas.DataFrame
        The manifest. Its ``attrs`` hold the ``seed``, the ``failures`` (each cause by its track's
        name), and the ``n_outputs`` made; after a dry run, their ``estimated_bytes`` and no rows.
    """
    summary = run_corpus(inputs, recipe, out, **options)
    frame = as_frame(summary.rows)
    frame.attrs = {key: value for key, value in vars(summary).items() if key != "rows"}
    return frame


def run_corpus(
    inputs: AnyPath | Iterable[AnyPath],
    recipe: Any,
    out: AnyPath,
    *,
    seed: int | None = None,
    workers: int | None = None,
    noise: AnyPath | None = None,
    format: str = "wav",
    sr: int | None = None,
    mono: bool = False,
    audio: bool = True,
    annotations: AnyPath | None = None,
    labels: str | Iterable[str] = (),
    tags: AnyPath | None = None,
    only: str | Iterable[str] = (),
    export: str | Iterable[str] = (),
    on_unknown: str | None = None,
    plugins: AnyPath | Iterable[AnyPath] = (),
    shard: str | None = None,
    scheduler: str | None = None,
    dry_run: bool = False,
    progress: Progress | None = None,
) -> Summary:
    """`augment_corpus`, with its summary in place of a DataFrame."""
    if not isinstance(seed, Integral | None):
        raise ParameterError(f"seed must be an integer, not {seed!r:.60}")
    format, kinds = format.lower().lstrip("."), checked_kinds(as_list(export))
    deepest_subtype(format, None)  # Refuses a format that cannot be written.
    load = LoadOptions(sr, mono, on_unknown=on_unknown or "error")
    index, n_shards = _parsed_shard(shard)
    runner = Runner(workers, scheduler, load_plugins(as_list(plugins)), progress)
    located = runner.located
    out, noise = located(out), None if noise is None else Path(noise)
    annotations = None if annotations is None else located(annotations)
    recipe = _checked_recipe(load_recipe(recipe, noise=noise), out)

    excluded = [noise] if noise else []
    places = [located(path) for path in as_list(inputs)]
    corpus = find_sources(
        places,
        annotations=annotations,
        labels=labels,
        tags=tags,
        exclude=excluded,
    )
    refuse_inputs_inside(out, (path for source in corpus for path in source.paths))
    chosen = selected(corpus, as_list(only))
    refuse_mixing_splits(recipe, chosen, corpus)
    sources = chosen[index::n_shards]
    point_out_unread_files(sources, corpus, annotations, tags, excluded)

    selection = Selection(
        corpus,
        chosen,
        sources,
        as_list(only),
        digest(sorted(str(path.resolve()) for path in places)),
        any(path.is_file() and not is_audio_file(path) for path in places),
    )

    ledger = OutputFolder(out, f"{index}-of-{n_shards}" if shard else "all")
    assets = recipe_files.AssetStamp.of(recipe, ledger)
    document = recipe_files.published_recipe(recipe, noise)
    wanted = {
        "command": "augment",
        "recipe": digest(document.decode()),
        recipe_files.ASSETS_SETTING: assets.content,
        "plugins": {plugin.module: plugin.digest for plugin in runner.plugins},
        "seed": None if seed is None else int(seed),
        "format": format,
        "sr": sr and int(sr),
        "mono": bool(mono),
        "audio": bool(audio),
    }

    def job_for(settings: dict[str, Any]) -> TrackWriter:
        options = load, format, audio, kinds, on_unknown
        context = digest([settings, assets.status])
        return TrackWriter(recipe, settings["seed"], ledger, *options, context, selection.inputs)

    job = job_for(agreed_settings(out, wanted))
    review = review_finished(job, runner, sources)
    with ExitStack() as writing:
        if not dry_run:
            job = job_for(writing.enter_context(claimed(ledger, wanted, document)))
        if seed is None:
            log.info("the seed is %s", job.seed)
        if dry_run:
            return _run(job, runner, selection, review, dry_run=True)
        with manifest_on_failure(ledger):
            assets.store(ledger)
            if apply_review(job, review, selection):
                write_manifest(ledger)
            summary = _run(job, runner, selection, review, dry_run=False)
            withdraw_departed(ledger, selection)
        return replace(summary, rows=write_manifest(ledger))


def _checked_recipe(recipe: Recipe, out: Path) -> Recipe:
    recipe_files.refuse_shared_generators(recipe)
    if all(is_built_in(type(part)) for part in recipe_files.parts_of(recipe)):
        checked_count(recipe, read_labels(None))
    for folder in recipe_files.pool_folders(recipe):
        if out.resolve().is_relative_to(folder.resolve()):
            raise ParameterError(f"{out}: the recipe draws files from {folder}; write elsewhere")
    return recipe


def _parsed_shard(shard: str | None) -> tuple[int, int]:
    """Shard N is shard 0, so that arrays may count from either."""
    found = re.fullmatch(r"(\d{1,9})/(\d{1,9})", str(shard or "0/1").strip())
    if not found or not int(found[2]) or int(found[1]) > int(found[2]):
        raise ParameterError(f"--shard takes I/N with I from 0 to N, such as 3/8, not {shard!r}")
    return int(found[1]) % int(found[2]), int(found[2])


def _run(
    job: TrackWriter, runner: Runner, selection: Selection, review: Review, dry_run: bool
) -> Summary:
    sources = selection.sources
    folders = _output_folders([source.name for source in selection.corpus], job.ledger.receipts())
    pending = [source for source in sources if source.name not in review.current]
    summary = Summary(job.seed, n_done_before=len(sources) - len(pending))
    for index, result, error in runner.run(
        job.estimate if dry_run else job.write,
        [(source, folders[source.name]) for source in pending],
        [source.audio for source in pending],
        is_small=len(sources) == 1,
    ):
        source = pending[index]
        if error:
            log.error("%s", error)
            summary.failures[source.name] = error
            continue
        count, size = result if dry_run else (result, 0)
        summary.n_tracks += 1
        summary.n_outputs += count
        summary.estimated_bytes += size
        summary.n_without_jams += source.jams is None
        summary.n_without_labels += not source.has_labels
    return summary


def _output_folders(names: list[str], receipts: dict[str, Receipt]) -> dict[str, str]:
    """Each source's name without its suffix; with it where two would share a folder."""
    paths = {name: PurePosixPath(name) for name in [*names, *receipts]}
    folders = {name: _portable(str(path.with_suffix(""))) for name, path in paths.items()}
    for marks in (
        {name: path.suffix[1:] for name, path in paths.items()},
        {name: digest(name)[:8] for name in paths},
    ):
        uses = Counter(map(_folded, [*folders.values(), *OUR_FILES]))
        for name, folder in folders.items():
            if uses[_folded(folder)] > 1:
                folders[name] = f"{folder}_{marks[name]}"
    return folders | {name: receipt.facts["folder"] for name, receipt in receipts.items()}


def _portable(folder: str) -> str:
    """Respell a relative path so that every system keeps it as it is."""
    return _DEVICE.sub(r"\1_", _DROPPED_END.sub("_", folder))


def _folded(folder: str) -> str:
    return unicodedata.normalize("NFC", folder).casefold()
