"""``muda2 import`` and ``muda2 export``"""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from muda2.cli import options
from muda2.cli.output import format_count, run_each, say
from muda2.errors import ParameterError
lazy from muda2.corpus.inputs.listing import list_jams
lazy from muda2.corpus.jobs import convert


def import_files(
    paths: Annotated[list[Path], Argument(metavar="FILE...", help="Label tables or MIDI files.")],
    layout: Annotated[
        str, Option("--as", metavar="LAYOUT", help="See `muda2 list`; or NAMESPACE:COLUMNS.")
    ],
    out: Annotated[
        Path,
        Option("--out", "-o", metavar="PATH", help="One .jams for all, or a folder for one each."),
    ],
    audio: Annotated[
        Path | None, Option(metavar="FILE", help="The recording, for its length.")
    ] = None,
    duration: Annotated[
        float | None, Option(metavar="SECONDS", help="Or that length itself.")
    ] = None,
) -> None:
    """Turn label files into JAMS."""
    planned = convert.plan_imports(paths, layout, out)
    if len(planned) > 1 and (audio or duration is not None):
        raise ParameterError("--audio and --duration are for one recording; end --out in .jams")

    def write(target: Path) -> None:
        tables = convert.import_to(target, planned[target], layout, audio, duration)
        found = (f"{table.namespace} ({format_count(len(table), 'row')})" for table in tables)
        say(f"Wrote {target}: {', '.join(found)}.")

    run_each(write, planned)


def export(
    paths: options.JamsPaths,
    kinds: Annotated[
        list[str], Option("--as", metavar="same|lab|csv|midi", help="The kind of label file.")
    ],
    out: options.Out,
) -> None:
    """Write the labels of JAMS files as lab, CSV or MIDI files."""
    wanted, files, counts = convert.parse_export_kinds(kinds), list_jams(paths), []

    def write(name: str) -> None:
        counts.append(convert.export_to(out / Path(name).with_suffix(""), files[name], wanted))

    try:
        run_each(write, files)
    finally:
        say(f"Wrote {format_count(sum(counts), 'label file')} of {len(counts):,} JAMS to {out}.")
