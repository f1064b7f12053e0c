"""``muda2 import``"""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from muda2.cli.output import counted, each_on_its_own, say
from muda2.errors import ParameterError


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
        Path | None, Option("--audio", metavar="FILE", help="The recording, for its length.")
    ] = None,
    duration: Annotated[
        float | None, Option("--duration", metavar="SECONDS", help="Or that length itself.")
    ] = None,
) -> None:
    """Turn label files into JAMS."""
    from muda2.corpus.jobs.convert import import_to, planned_imports

    planned = planned_imports(paths, layout, out)
    if len(planned) > 1 and (audio or duration is not None):
        raise ParameterError("--audio and --duration are for one recording; end --out in .jams")

    def convert(target: Path) -> None:
        jam = import_to(target, planned[target], layout, audio, duration)
        found = (f"{a.namespace} ({counted(len(a.data), 'row')})" for a in jam.annotations)
        say(f"Wrote {target}: {', '.join(found)}.")

    each_on_its_own(convert, planned)
