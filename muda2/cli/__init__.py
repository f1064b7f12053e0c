"""The command line. It parses and prints; the work is done in the layers below.

Each command is one function in a module of its own. So that ``muda2 --help`` is quick, a command
imports the library inside its body.
"""

from typing import Annotated

import typer

from muda2.cli.output import reporting_errors, say
from muda2.cli.report import report

app = typer.Typer(
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)

COMMANDS: dict = {
    # "name": function, in the order that --help lists them.
    "report": report,
}
for name, command in COMMANDS.items():
    app.command(name)(reporting_errors(command))


def _show_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        say(f"muda2 {version('muda2')}")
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
    app(prog_name="muda2")
