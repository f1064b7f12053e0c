"""``muda2 demo``."""

import os
import shlex
import subprocess
from pathlib import Path
from typing import Annotated

from typer import Argument

from muda2.cli.output import note, say
lazy from muda2.corpus.demo import RUN, SOURCE, write_demo


def demo(out: Annotated[Path, Argument(metavar="OUT", help="The folder to write.")]) -> None:
    """Synthesize a short annotated piece, deform it twelve ways, and show how its labels moved."""
    note("Making the demo. The first run compiles the audio code, which takes a while.")
    described = write_demo(out)
    rows = [tuple(described[0]), *(tuple(row.values()) for row in described)]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    rows.insert(1, tuple("-" * width for width in widths))
    source, run = _quote(out / SOURCE.parent), _quote(out / RUN)
    page, keys = _quote(out / "report.html"), _quote(out / "all-keys")

    say(f"Wrote {out / SOURCE} and {len(rows) - 3} variants in {out / RUN / SOURCE.stem}.")
    say("Each has a .jams beside it, whose labels followed the audio (notes are MIDI numbers):\n")
    for row in rows:
        say("  ".join(map(str.ljust, row, widths, strict=True)).rstrip())
    for purpose, command in {
        "See and hear them, after pip install 'muda2[report]'": f"report {run} --out {page}",
        "Check the labels against the audio": f"validate {run} --against-audio",
        "Try a recipe, here or on your own folder (muda2 list has more)": (
            f"augment {source} --recipe all-keys --out {keys}"
        ),
    }.items():
        say(f"\n{purpose}:\n  muda2 {command}")


def _quote(path: Path) -> str:
    """Quote a path for this system's shell. Windows' cmd takes no single quotes."""
    return (subprocess.list2cmdline if os.name == "nt" else shlex.join)([path.as_posix()])
