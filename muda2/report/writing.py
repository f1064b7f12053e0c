"""Write the report of a run: one page that holds no path outside the run's folder."""

import os
import random
from collections import defaultdict
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import count, islice
from pathlib import Path
from typing import Any

from muda2.corpus.manifest import MANIFEST, Row, read_manifest
from muda2.errors import InputError, MudaError, ParameterError
from muda2.files.atomic import write_bytes
from muda2.replaying import Published
from muda2.report import counts, examples, spectrogram
from muda2.report.examples import InspectedOutput
from muda2.report.page import render
from muda2.report.source_lookup import SourceLookup
from muda2.validation import validate
from muda2.validation.findings import file_finding

N_INSPECTED = 200

_MOST_FINDINGS = 50
_MOST_PARAMETERS = 48
_LONGEST_MESSAGE = 400
_NO_AUDIO = "The run has no audio, so its labels are shown alone. muda2 replay makes the audio."


@dataclass(frozen=True)
class ReportSummary:
    n_outputs: int
    n_inspected: int
    n_shown: int
    n_invalid: int
    notes: list[str]  # what the page lacks, and why


def write_report(
    run: Path,
    out: Path,
    sources: Sequence[Path] = (),
    progress: Callable[[int, int], None] = lambda done, total: None,
    **label_options: Any,
) -> ReportSummary:
    """Write one self-contained HTML page about a run.

    Parameters
    ----------
    run
        The folder that ``muda2 augment`` wrote, or its manifest.
    sources
        Files or folders in which to find the source recordings.
    **label_options
        The ``annotations``, ``labels`` and ``tags`` of `find_sources`, if the run was given any.
    """
    if out.suffix.lower() not in (".html", ".htm"):
        raise ParameterError(f"{out}: the report is a page; end its name with .html")
    manifest = run / MANIFEST if run.is_dir() else run
    if not manifest.is_file():
        raise InputError(f"{manifest}: no such file; give a folder that muda2 augment wrote")
    run, rows = manifest.parent, read_manifest(manifest)
    if not rows:
        raise InputError(f"{manifest}: it lists no outputs, so there is nothing to report")
    lookup = SourceLookup(run, rows, sources, label_options)
    sample = random.Random(0).sample(rows, min(N_INSPECTED, len(rows)))
    steps, n_steps = count(1), len(sample) + min(len(sample), examples.N_EXAMPLES)

    def done() -> None:
        progress(next(steps), n_steps)

    before, after, outputs = counts.LabelTotals(), counts.LabelTotals(), []
    for row in sample:
        outputs.append(_inspect(run, row, lookup, after))
        done()
    used = {id(o.original): o.original for o in outputs if o.original}.values()
    for original in used:
        if original.source and original.source.has_labels:
            with suppress(MudaError):
                before.add(original.load(audio=False))
    groups = examples.render_examples(run, examples.choose_examples(outputs), done)

    notes = list(dict.fromkeys(original.note for original in used if original.note))
    if not any((run / row["audio"]).exists() for row in sample):
        notes.append(_NO_AUDIO)
    n_shown = sum(len(group.examples) for group in groups)
    n_invalid = sum(not output.findings.ok for output in outputs)
    summary = ReportSummary(len(rows), len(sample), n_shown, n_invalid, notes)
    findings, parameters = _summarize_findings(run, outputs), counts.parameter_counts(rows)
    page = render(
        "report.html",
        name=run.resolve().name,
        summary=summary,
        n_sources=len({row["source"] for row in rows}),
        groups=groups,
        axis=(spectrogram.LEFT, spectrogram.RIGHT),
        parameters=dict(islice(parameters.items(), _MOST_PARAMETERS)),
        n_parameters=len(parameters),
        balance=counts.balance(before, after),
        n_before=before.n_recordings,
        n_used=len(used),
        findings=findings[:_MOST_FINDINGS],
        n_findings=len(findings),
    )
    write_bytes(out, page.encode(errors="replace"))
    return summary


def _inspect(
    run: Path, row: Row, lookup: SourceLookup, totals: counts.LabelTotals
) -> InspectedOutput:
    audio = run / row["audio"]
    findings = validate(run / row["jams"], audio=audio if audio.exists() else None)
    try:
        published = Published.read(run / row["jams"])
    except MudaError as error:
        if findings.ok:
            findings.append(file_finding("error", str(error)))
        return InspectedOutput(row, findings)
    totals.add(published.recording)
    entries, duration = published.history.entries, published.recording.shape.duration
    return InspectedOutput(row, findings, entries, duration, lookup.find(row, published))


def _summarize_findings(
    run: Path, outputs: list[InspectedOutput]
) -> list[tuple[str, str, str, int]]:
    """List errors, then warnings, as (severity, message, first file, number of files)."""
    files = defaultdict(list)
    for output in sorted(outputs, key=lambda output: output.row["jams"]):
        for finding in output.findings:
            message = finding.message.replace(f"{run}{os.sep}", "")[:_LONGEST_MESSAGE]
            if finding.severity != "note":
                files[finding.severity, message].append(output.row["jams"])
    rows = [(*key, names[0], len(set(names))) for key, names in files.items()]
    return sorted(rows, key=lambda row: (row[0], -row[3]))
