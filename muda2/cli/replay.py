"""``muda2 replay``"""

from pathlib import Path
from typing import Annotated

from typer import Exit, Option

from muda2.cli import options
from muda2.cli.output import FAILED, format_count, note, progress_bar, say

_CHECKS = {"hash": "by hash", "fingerprint": "by fingerprint"}


def replay(
    paths: options.JamsPaths,
    source: Annotated[
        Path, Option("--source", metavar="FILE|DIR", help="The audio that they were made from.")
    ],
    out: options.Out,
    assets: Annotated[
        list[Path] | None,
        Option("--assets", metavar="DIR", help="Where their noise and other files now lie."),
    ] = None,
    annotations: options.Annotations = None,
    approximate: Annotated[
        bool, Option("--approximate", help="Draw afresh what muda did not record.")
    ] = False,
    no_verify: Annotated[
        bool, Option("--no-verify", help="Apply the histories to other audio on purpose.")
    ] = False,
    sr: Annotated[
        int | None, Option("--sr", metavar="HZ", help="The rate at which muda loaded the source.")
    ] = None,
    mono: Annotated[bool, Option("--mono", help="muda loaded the source as mono.")] = False,
    workers: options.Workers = None,
    plugins: options.Plugins = None,
    scheduler: options.Scheduler = None,
) -> None:
    """Rebuild outputs from their JAMS and their sources, and check them."""
    from muda2.corpus.jobs.replay import ReplayJob, replay_files
    from muda2.corpus.outputs.folder import OutputFolder
    from muda2.corpus.workers.plugins import load_plugins
    from muda2.corpus.workers.runner import Runner
    from muda2.model import LoadOptions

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
        counts = replay_files([runner.locate(path) for path in paths], job, runner)
    checks = counts.checks
    held = " and ".join(f"{checks[check]:,} {words}" for check, words in _CHECKS.items())
    unchecked = f"; {checks[None]:,} had nothing to check against" if checks[None] else ""
    say(f"Rebuilt {format_count(checks.total(), 'output')} in {out}. Verified: {held}{unchecked}.")
    if counts.n_done_before:
        say(f"Of those, {counts.n_done_before:,} had been rebuilt before.")
    if counts.n_without_history:
        say(f"Passed over {format_count(counts.n_without_history, 'file')} with no history.")
    if counts.failures:
        note(f"{format_count(len(counts.failures), 'output')} failed, as listed above.")
        raise Exit(FAILED)
