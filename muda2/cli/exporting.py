"""``muda2 export``"""

from pathlib import Path
from typing import Annotated

from typer import Option

from muda2.cli import options
from muda2.cli.output import counted, each_on_its_own, say


def export(
    paths: options.JamsPaths,
    kinds: Annotated[
        list[str], Option("--as", metavar="same|lab|csv|midi", help="The kind of label file.")
    ],
    out: options.Out,
) -> None:
    """Write the labels of JAMS files as lab, CSV or MIDI files."""
    from muda2.corpus.jobs.convert import checked_kinds, export_to, planned_exports

    wanted, planned, counts = checked_kinds(kinds), planned_exports(paths, out), []

    def convert(path: Path) -> None:
        counts.append(export_to(planned[path], path, wanted))

    try:
        each_on_its_own(convert, planned)
    finally:
        say(f"Wrote {counted(sum(counts), 'label file')} of {len(counts):,} JAMS to {out}.")
