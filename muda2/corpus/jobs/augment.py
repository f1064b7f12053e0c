"""Augment a corpus into a folder. The same call finishes an interrupted run."""

import logging
import re
from collections import Counter
from collections.abc import Iterable
from contextlib import nullcontext
from dataclasses import replace
from functools import partial
from numbers import Integral
from pathlib import Path, PurePosixPath
from typing import Any

import numpy as np
import pandas as pd

from muda2.arguments import AnyPath, Paths, as_list
from muda2.core.recipe import Recipe, is_built_in
from muda2.corpus.discovery import find_sources, select_sources
from muda2.corpus.inputs.leaks import refuse_mixing_splits
from muda2.corpus.inputs.song_listing import Stems
from muda2.corpus.inputs.song_pools import SongPools
from muda2.corpus.inputs.source import Source
from muda2.corpus.inputs.unread_labels import point_out_unread_files
from muda2.corpus.jobs.convert import parse_export_kinds
from muda2.corpus.manifest import columns_of
from muda2.corpus.outputs import recipe_files, resuming
from muda2.corpus.outputs.folder import OutputFolder
from muda2.corpus.outputs.receipts import Receipt, digest
from muda2.corpus.outputs.settings import ASSETS_SETTING, OUR_FILES, check_settings, claim_folder
from muda2.corpus.outputs.track_writer import TrackWriter, refuse_too_many
from muda2.corpus.workers.plugins import load_plugins
from muda2.corpus.workers.runner import Progress, Runner
from muda2.errors import ParameterError
from muda2.files.audio.reader import is_audio_file
from muda2.files.audio.writer import deepest_subtype
from muda2.files.folders import composed
from muda2.jams_io.loading import load_labels
from muda2.model import LoadOptions
from muda2.recipes import load_recipe

log = logging.getLogger("muda2")

# Windows drops the dots and spaces that end a name, and takes some names for devices.
_DROPPED_END = re.compile(r"[. ](?=[. ]*(/|$))")
_DEVICE = re.compile(r"(?i)(?<![^/])(con|prn|aux|nul|(com|lpt)[0-9\xb9\xb2\xb3])(?= *(\.|/|$))")


def augment_corpus(
    inputs: Paths,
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
    stems: Stems = False,
    separate: bool = False,
    audio_column: str | None = None,
    export: str | Iterable[str] = (),
    on_unknown: str | None = None,
    plugins: Paths = (),
    shard: str | None = None,
    scheduler: str | None = None,
    dry_run: bool = False,
    progress: Progress | None = None,
) -> pd.DataFrame:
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
    seed
        The same seed gives the same outputs. By default, the folder's own or a new one.
    workers
        The number of processes: by default one a core, and 0 works in this one.
    noise
        The folder of background recordings that a recipe calls ``$noise``.
    format
        Of the outputs: "wav", "flac", "ogg", "mp3" or "aiff".
    sr, mono
        Resample the sources, and mix their channels down.
    audio
        False writes only the JAMS and the manifest, to replay later.
    annotations, labels, tags, only
        Where the labels are and which recordings to take, as for `find_sources`.
    stems, separate, audio_column
        Whether folders are songs, and a CSV's column of files, as for `find_sources`.
    export
        Label files to write beside each JAMS: "same", "lab", "csv" or "midi".
    on_unknown
        "drop" or "keep" the annotations that have no rule for a change, instead of refusing.
    plugins
        Modules or .py files of custom deformers and rules, which each worker imports.
    shard
        "I/N" does one Nth of the tracks.
    scheduler
        The address of a Dask cluster to run on.
    dry_run
        Count the outputs and estimate their size, and write nothing.
    progress
        Called with the number of tracks done and their total.

    Returns
    -------
    pandas.DataFrame
        The manifest. Its ``attrs`` hold the ``seed``, the ``failures`` (each cause by its track's
        name), and the ``n_outputs`` made; after a dry run, their ``estimated_bytes`` and no rows.

    Examples
    --------
    >>> from muda2.deformers import PitchShift
    >>> manifest = augment_corpus("song.wav", PitchShift([-1, 1]), "shifted", seed=0)
    >>> list(manifest["audio"]), manifest.attrs["failures"]
    (['song/000.wav', 'song/001.wav'], {})
    """
    if not isinstance(seed, Integral | None):
        raise ParameterError(f"seed must be an integer, not {seed!r:.60}")
    format, kinds = format.lower().lstrip("."), parse_export_kinds(as_list(export))
    deepest_subtype(format, None)  # Refuses a format that cannot be written.
    load = LoadOptions(sr, mono, on_unknown=on_unknown or "error")
    index, n_shards = _parse_shard(shard)
    runner = Runner(workers, scheduler, load_plugins(as_list(plugins)), progress)
    out, noise = runner.locate(out), None if noise is None else Path(noise)
    annotations = None if annotations is None else runner.locate(annotations)
    recipe = load_recipe(recipe, noise=noise)
    _check_recipe(recipe, out)

    places, only = list(map(runner.locate, as_list(inputs))), as_list(only)
    exclude = [noise] if noise else []
    corpus = find_sources(
        places,
        annotations=annotations,
        labels=labels,
        tags=tags,
        exclude=exclude,
        stems=stems,
        separate=separate,
        audio_column=audio_column,
    )
    folder = OutputFolder(out, f"{index}-of-{n_shards}" if shard else "all")
    folder.refuse_inputs_inside(path for source in corpus for path in source.paths)
    chosen = select_sources(corpus, only)
    refuse_mixing_splits(recipe, chosen, corpus)
    sources = chosen[index::n_shards]
    point_out_unread_files(sources, corpus, annotations, tags, exclude)

    assets = recipe_files.AssetStamp(recipe, folder)
    recipe_json = recipe_files.published_recipe(recipe, noise)
    wanted = {
        "command": "augment",
        "recipe": digest(recipe_json.decode()),
        ASSETS_SETTING: assets.content,
        "plugins": {plugin.module: plugin.digest for plugin in runner.plugins},
        "seed": None if seed is None else int(seed),
        "format": format,
        "sr": sr and int(sr),
        "mono": bool(mono),
        "audio": bool(audio),
    } | ({"stems": True} if stems else {})
    settings = check_settings(out, wanted)
    where = digest(sorted(str(path.resolve()) for path in places))
    pools = SongPools(recipe, chosen, corpus)
    songs = pools.statuses(sources) if recipe_files.remixes(recipe) else {}
    writer = TrackWriter(
        recipe, folder, settings, load, kinds, on_unknown, assets.status, pools, songs, where
    )
    readable = [source for source in sources if not source.problem]
    recheck = partial(resuming.recheck_track, writer)
    current = resuming.still_current(writer, readable, recheck, runner, len(sources) == 1)
    pending = [source for source in sources if source.name not in current]

    with nullcontext(settings) if dry_run else claim_folder(folder, wanted, recipe_json) as agreed:
        writer = replace(writer, settings=agreed)  # Another shard may have drawn the seed.
        if seed is None:
            log.info("the seed is %s", agreed["seed"])
        if not dry_run:
            assets.store(folder)
            resuming.make_way(writer, current, sources, chosen, corpus, only)
        counts = _run(writer, runner, corpus, pending, len(current), dry_run)
        rows = []
        if not dry_run:
            has_table = any(path.is_file() and not is_audio_file(path) for path in places)
            resuming.withdraw_departed(writer, corpus, has_table)
            rows = folder.write_manifest()
    frame = pd.DataFrame(rows, columns=columns_of(rows))
    frame.attrs.update(counts)
    return frame


def _check_recipe(recipe: Recipe, out: Path) -> None:
    """Refuse, before any track is read, a recipe that cannot be run into `out`."""
    parts = list(recipe_files.parts_of(recipe))
    for part in parts:
        if isinstance(getattr(part, "rng", None), np.random.RandomState | np.random.Generator):
            raise ParameterError(
                f"{type(part).__name__}: a generator as rng would make the outputs depend on the "
                "order of the tracks; give a number, or leave it out"
            )
    if all(is_built_in(type(part)) for part in parts):
        refuse_too_many(recipe.n_outputs(load_labels(None)))
    for folder in recipe_files.pool_folders(recipe):
        if out.resolve().is_relative_to(folder.resolve()):
            raise ParameterError(f"{out}: the recipe draws files from {folder}; write elsewhere")


def _parse_shard(shard: str | None) -> tuple[int, int]:
    """Read "I/N". Shard N is shard 0, so that job arrays may count from 0 or from 1."""
    found = re.fullmatch(r"(\d{1,9})/(\d{1,9})", str(shard or "0/1").strip())
    if not found or not int(found[2]) or int(found[1]) > int(found[2]):
        raise ParameterError(f"--shard takes I/N with I from 0 to N, such as 3/8, not {shard!r}")
    return int(found[1]) % int(found[2]), int(found[2])


def _run(
    writer: TrackWriter,
    runner: Runner,
    corpus: list[Source],
    pending: list[Source],
    n_done: int,
    dry_run: bool,
) -> dict[str, Any]:
    """Write, or only estimate, the pending tracks. Those that fail are in no other count."""
    subfolders = _subfolders(corpus, writer.folder.receipts())
    results, failures = runner.run_all(
        writer.estimate if dry_run else writer.write,
        {source.name: (source, subfolders[source.name]) for source in pending},
        [source.audio for source in pending],
        is_small=len(pending) + n_done == 1,
    )
    made = [source for source in pending if source.name in results]
    return {
        "seed": writer.settings["seed"],
        "n_tracks": len(made),
        "n_outputs": sum(count for count, _ in results.values()),
        "n_done_before": n_done,
        "n_without_jams": sum(source.jams is None for source in made),
        "n_without_labels": sum(not source.has_labels for source in made),
        "estimated_bytes": sum(size for _, size in results.values()),
        "failures": failures,
    }


def _subfolders(corpus: list[Source], receipts: dict[str, Receipt]) -> dict[str, str]:
    """Name each track's folder after its file, with the suffix only where two would clash."""
    bare = {name: PurePosixPath(name).with_suffix("") for name in receipts}
    bare |= {source.name: source.bare_name for source in corpus}
    paths = {name: PurePosixPath(name) for name in bare}
    folders = {name: _make_portable(str(path)) for name, path in bare.items()}
    for marks in (
        {name: path.suffix[1:] for name, path in paths.items()},
        {name: digest(name)[:8] for name in paths},
    ):
        uses = Counter(composed(name).casefold() for name in [*folders.values(), *OUR_FILES])
        for name, folder in folders.items():
            if uses[composed(folder).casefold()] > 1:
                folders[name] = f"{folder}_{marks[name]}"
    return folders | {name: receipt.facts["folder"] for name, receipt in receipts.items()}


def _make_portable(folder: str) -> str:
    """Respell a relative path so that every system keeps it as it is."""
    return _DEVICE.sub(r"\1_", _DROPPED_END.sub("_", folder))
