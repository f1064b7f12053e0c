"""``muda2 augment``, ``muda2 replay`` and ``muda2 validate``: the commands that use workers."""

import json
import time
from collections import Counter
from pathlib import Path
from types import SimpleNamespace
from typing import Annotated

from typer import Argument, Context, Exit, Option
lazy from rich.filesize import decimal

from muda2.cli import options
from muda2.cli.output import FAILED, format_count, note, progress_bar, say
lazy from muda2.corpus.jobs.augment import augment_corpus
lazy from muda2.corpus.jobs.replay import NO_HISTORY, ReplayJob, replay_files
lazy from muda2.corpus.jobs.validate import validate_files
lazy from muda2.corpus.outputs.folder import OutputFolder
lazy from muda2.corpus.workers.plugins import load_plugins
lazy from muda2.corpus.workers.runner import Runner
lazy from muda2.model import LoadOptions


def augment(
    context: Context,
    inputs: Annotated[
        list[Path], Argument(metavar="INPUT...", help="Audio files, folders, or CSVs of files.")
    ],
    recipe: options.RecipeName,
    out: options.Out,
    seed: options.Seed = None,
    workers: options.Workers = None,
    noise: options.Noise = None,
    format: Annotated[str, Option(metavar="wav|flac|ogg|mp3|aiff", help="Of the outputs.")] = "wav",
    sr: Annotated[int | None, Option(metavar="HZ", help="Resample the sources.")] = None,
    mono: Annotated[bool, Option("--mono", help="Mix the sources' channels down.")] = False,
    no_audio: Annotated[
        bool, Option("--no-audio", help="Write only JAMS and the manifest, to replay later.")
    ] = False,
    annotations: options.Annotations = None,
    labels: options.Labels = None,
    tags: options.Tags = None,
    only: options.Only = None,
    stems: options.Stems = False,
    stem: options.Stem = None,
    separate: options.Separate = False,
    audio_column: options.AudioColumn = None,
    export: Annotated[
        list[str] | None, Option(metavar="same|lab|csv|midi", help="Write label files too.")
    ] = None,
    on_unknown: Annotated[
        str | None, Option(metavar="drop|keep", help="For labels that have no rule.")
    ] = None,
    plugins: options.Plugins = None,
    shard: Annotated[str | None, Option(metavar="I/N", help="Do one Nth of the tracks.")] = None,
    scheduler: options.Scheduler = None,
    dry_run: Annotated[
        bool, Option("--dry-run", help="Count the outputs and their size; write nothing.")
    ] = False,
) -> None:
    """Augment recordings and their labels. Run it again to finish an interrupted run."""
    started = time.monotonic()
    # The options have the names of `augment_corpus`'s parameters.
    given = {name: value for name, value in context.params.items() if value is not None}
    given["audio"] = not given.pop("no_audio")
    given["stems"] = given.pop("stem", None) or stems
    with progress_bar("Counting" if dry_run else "Augmenting") as progress:
        frame = augment_corpus(**given, progress=progress)
    run = SimpleNamespace(frame.attrs)
    made = f"{format_count(run.n_outputs, 'output')} of {format_count(run.n_tracks, 'track')}"
    if dry_run:
        say(f"Would write {made} to {out}: about {decimal(round(run.estimated_bytes))}.")
    else:
        say(f"Wrote {made} to {out} in {time.monotonic() - started:.1f} s (seed {run.seed}).")
    if run.n_done_before:
        say(f"Already done: {format_count(run.n_done_before, 'track')}.")
    if run.n_without_jams:
        n_others = run.n_without_jams - run.n_without_labels
        others = f" ({n_others:,} of them had label files or tags)" if n_others else ""
        say(f"{format_count(run.n_without_jams, 'track')} had no JAMS{others}.")
    _exit_if_failed(run.failures, "track")


def replay(
    paths: options.JamsPaths,
    source: Annotated[Path, Option(metavar="FILE|DIR", help="The audio that they were made from.")],
    out: options.Out,
    assets: Annotated[
        list[Path] | None, Option(metavar="DIR", help="Where their noise and other files now lie.")
    ] = None,
    annotations: options.Annotations = None,
    approximate: Annotated[
        bool, Option("--approximate", help="Draw afresh what muda did not record.")
    ] = False,
    no_verify: Annotated[
        bool, Option("--no-verify", help="Apply the histories to other audio on purpose.")
    ] = False,
    sr: Annotated[
        int | None, Option(metavar="HZ", help="The rate at which muda loaded the source.")
    ] = None,
    mono: Annotated[bool, Option("--mono", help="muda loaded the source as mono.")] = False,
    workers: options.Workers = None,
    plugins: options.Plugins = None,
    scheduler: options.Scheduler = None,
) -> None:
    """Rebuild outputs from their JAMS and their sources, and check them."""
    with progress_bar("Replaying", "outputs") as progress:
        runner = Runner(workers, scheduler, load_plugins(plugins or ()), progress)
        job = ReplayJob(
            OutputFolder(runner.locate(out)),
            runner.locate(source),
            [runner.locate(path) for path in assets or ()],
            annotations and runner.locate(annotations),
            LoadOptions(sr, mono),
            verify=not no_verify,
            approximate=approximate,
        )
        checks, n_done_before, failures = replay_files([*map(runner.locate, paths)], job, runner)
    n_without_history = checks.pop(NO_HISTORY, 0)
    held = f"{checks['hash']:,} by hash and {checks['fingerprint']:,} by fingerprint"
    unchecked = f"; {checks[None]:,} had nothing to check against" if checks[None] else ""
    say(f"Rebuilt {format_count(checks.total(), 'output')} in {out}. Verified: {held}{unchecked}.")
    if n_done_before:
        say(f"Of those, {n_done_before:,} had been rebuilt before.")
    if n_without_history:
        say(f"Passed over {format_count(n_without_history, 'file')} with no history.")
    _exit_if_failed(failures, "output")


def validate(
    paths: options.JamsPaths,
    against_audio: Annotated[
        bool, Option("--against-audio", help="Measure the labels' offset and transposition too.")
    ] = False,
    audio: Annotated[
        Path | None, Option(metavar="FILE|DIR", help="The audio, if it is not beside the JAMS.")
    ] = None,
    as_json: Annotated[bool, Option("--json", help="Print the findings as a JSON list.")] = False,
    workers: options.Workers = None,
    plugins: options.Plugins = None,
    scheduler: options.Scheduler = None,
) -> None:
    """Check JAMS files against their schemas, against sense and against their audio."""
    with progress_bar("Validating", "files") as progress:
        runner = Runner(workers, scheduler, load_plugins(plugins or ()), progress)
        by_file = validate_files(paths, runner, against_audio=against_audio, audio=audio)
    findings = [finding for found in by_file.values() for finding in found]
    counts = Counter(finding.severity for finding in findings)
    if as_json:
        say(json.dumps([vars(finding) for finding in findings], indent=2))
    else:
        for finding in findings:
            say(finding)
        found = ", ".join(format_count(counts[kind], kind) for kind in ("error", "warning", "note"))
        say(f"Checked {format_count(len(by_file), 'file')}: {found}.")
    if counts["error"]:
        raise Exit(FAILED)


def _exit_if_failed(failures: dict[str, str], noun: str) -> None:
    if failures:
        note(f"{format_count(len(failures), noun)} failed, as listed above.")
        raise Exit(FAILED)
