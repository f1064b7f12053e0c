"""``muda2 validate``"""

import json
from collections import Counter
from pathlib import Path
from typing import Annotated

from typer import Exit, Option

from muda2.cli import options
from muda2.cli.output import FAILED, format_count, progress_bar, say


def validate(
    paths: options.JamsPaths,
    against_audio: Annotated[
        bool, Option("--against-audio", help="Measure the labels' offset and transposition too.")
    ] = False,
    audio: Annotated[
        Path | None,
        Option("--audio", metavar="FILE", help="The recording, if it is not beside the JAMS."),
    ] = None,
    as_json: Annotated[bool, Option("--json", help="Print the findings as a JSON list.")] = False,
    workers: options.Workers = None,
    plugins: options.Plugins = None,
    scheduler: options.Scheduler = None,
) -> None:
    """Check JAMS files against their schemas, against sense and against their audio."""
    from muda2.corpus.jobs.validate import validate_files
    from muda2.corpus.workers.plugins import load_plugins
    from muda2.corpus.workers.runner import Runner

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
