"""``muda2 report``."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option

from muda2.cli import options
from muda2.cli.output import FAILED, format_count, note, progress_bar, say
lazy from muda2.report import require_extra
lazy from muda2.report.writing import write_report


def report(
    run: Annotated[Path, Argument(metavar="RUN", help="A folder that muda2 augment wrote.")],
    out: Annotated[Path, Option("--out", "-o", metavar="FILE", help="The page to write.")] = Path(
        "report.html"
    ),
    source: Annotated[
        list[Path] | None, Option(metavar="FILE|DIR", help="Where the source recordings are.")
    ] = None,
    annotations: options.Annotations = None,
    labels: options.Labels = None,
    tags: options.Tags = None,
) -> None:
    """Write one page on which to see and hear a run."""
    require_extra()
    with progress_bar("Reporting", "outputs") as update:
        summary = write_report(
            run, out, source or (), update, annotations=annotations, labels=labels or (), tags=tags
        )
    for text in summary.notes:
        note(f"note: {text}")
    say(
        f"Wrote {out} ({out.stat().st_size / 1e6:.1f} MB): it shows {summary.n_shown} of "
        f"{format_count(summary.n_outputs, 'output')}. Of {summary.n_inspected} validated, "
        f"{summary.n_invalid or 'none'} had errors."
    )
    if summary.n_invalid:
        raise Exit(FAILED)
