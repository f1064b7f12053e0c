"""``muda2 augment``"""

import time
from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option

from muda2.cli import options
from muda2.cli.output import FAILED, format_count, note, progress_bar, say


def augment(
    inputs: Annotated[
        list[Path], Argument(metavar="INPUT...", help="Audio files, folders, or CSVs of files.")
    ],
    recipe: options.RecipeName,
    out: options.Out,
    seed: options.Seed = None,
    workers: options.Workers = None,
    noise: options.Noise = None,
    format: Annotated[
        str, Option("--format", metavar="wav|flac|ogg|mp3|aiff", help="Of the outputs.")
    ] = "wav",
    sr: Annotated[int | None, Option("--sr", metavar="HZ", help="Resample the sources.")] = None,
    mono: Annotated[bool, Option("--mono", help="Mix the sources' channels down.")] = False,
    no_audio: Annotated[
        bool, Option("--no-audio", help="Write only JAMS and the manifest, to replay later.")
    ] = False,
    annotations: options.Annotations = None,
    labels: options.Labels = None,
    tags: options.Tags = None,
    only: options.Only = None,
    export: Annotated[
        list[str] | None,
        Option("--export", metavar="same|lab|csv|midi", help="Write label files too."),
    ] = None,
    on_unknown: Annotated[
        str | None,
        Option("--on-unknown", metavar="drop|keep", help="For labels that have no rule."),
    ] = None,
    plugins: options.Plugins = None,
    shard: Annotated[
        str | None, Option("--shard", metavar="I/N", help="Do one Nth of the tracks.")
    ] = None,
    scheduler: options.Scheduler = None,
    dry_run: Annotated[
        bool, Option("--dry-run", help="Count the outputs and their size; write nothing.")
    ] = False,
) -> None:
    """Augment recordings and their labels. Run it again to finish an interrupted run."""
    started = time.monotonic()
    from muda2.corpus.jobs.augment import AugmentCounts, augment_corpus

    with progress_bar("Counting" if dry_run else "Augmenting") as progress:
        frame = augment_corpus(
            inputs,
            recipe,
            out,
            seed=seed,
            workers=workers,
            noise=noise,
            format=format,
            sr=sr,
            mono=mono,
            audio=not no_audio,
            annotations=annotations,
            labels=labels or (),
            tags=tags,
            only=only or (),
            export=export or (),
            on_unknown=on_unknown,
            plugins=plugins or (),
            shard=shard,
            scheduler=scheduler,
            dry_run=dry_run,
            progress=progress,
        )
    counts = AugmentCounts(**frame.attrs)
    made = f"{format_count(counts.n_outputs, 'output')} of {format_count(counts.n_tracks, 'track')}"
    if dry_run:
        from rich.filesize import decimal

        say(f"Would write {made} to {out}: about {decimal(round(counts.estimated_bytes))}.")
    else:
        say(f"Wrote {made} to {out} in {time.monotonic() - started:.1f} s (seed {counts.seed}).")
    if counts.n_done_before:
        say(f"Already done: {format_count(counts.n_done_before, 'track')}.")
    if counts.n_without_jams:
        n_others = counts.n_without_jams - counts.n_without_labels
        others = f" ({n_others:,} of them had label files or tags)" if n_others else ""
        say(f"{format_count(counts.n_without_jams, 'track')} had no JAMS{others}.")
    if counts.failures:
        note(f"{format_count(len(counts.failures), 'track')} failed, as listed above.")
        raise Exit(FAILED)
