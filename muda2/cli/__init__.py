"""The command line. It parses and prints; the work is done in the layers below.

Each command is one function, and imports the library lazily so that ``muda2 --help`` is quick.
"""

import atexit
import gc
from typing import Annotated

import typer

from muda2 import __version__
from muda2.cli.convert import export, import_files
from muda2.cli.corpus_commands import augment, replay, validate
from muda2.cli.demo import demo
from muda2.cli.list_names import list_names
from muda2.cli.options import StrictCommand
from muda2.cli.output import report_errors, say
from muda2.cli.report import report
from muda2.cli.study import WithLists, study

_YOUNG_OBJECTS = 100_000

app = typer.Typer(
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)


class _StudyCommand(WithLists, StrictCommand):
    pass


COMMANDS: dict = {
    "demo": demo,
    "augment": augment,
    "replay": replay,
    "validate": validate,
    "import": import_files,
    "export": export,
    "list": list_names,
    "report": report,
}
for name, command in COMMANDS.items():
    app.command(name, cls=StrictCommand)(report_errors(command))
app.command(cls=_StudyCommand)(report_errors(study))


def _show_version(asked: bool) -> None:
    if asked:
        say(f"muda2 {__version__}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool,
        typer.Option("--version", callback=_show_version, is_eager=True, help="Show the version."),
    ] = False,
) -> None:
    """Music data augmentation that keeps annotations true."""


def main() -> None:
    # The libraries make many lasting objects. Scanning them again and again as they load, and
    # once more at exit, would be a sixth of a short run.
    gc.set_threshold(_YOUNG_OBJECTS)
    atexit.register(gc.freeze)
    app(prog_name="muda2")
