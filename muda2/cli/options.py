"""Options that several commands share, so that each is spelled and explained once."""

from collections import Counter
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Exit, Option
from typer.core import TyperCommand

from muda2.cli.output import WRONG_CALL, note


class StrictCommand(TyperCommand):
    """Refuses a second value for an option that takes one; typer would silently keep the last."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        _, _, given = self.make_parser(ctx).parse_args(args=list(args))
        for option, count in Counter(given).items():
            if count > 1 and not (option.multiple or getattr(option, "is_flag", False)):
                flag, fix = option.opts[0], "keep one"
                if flag in ("--annotations", "--noise", "--source"):
                    fix = "give one folder that holds them all, or links to them"
                note(f"error: {flag} takes one value, and was given more than once; {fix}")
                raise Exit(WRONG_CALL)
        return super().parse_args(ctx, args)


JamsPaths = Annotated[
    list[Path], Argument(metavar="PATH...", help="JAMS files, folders of them, or manifests.")
]
Out = Annotated[Path, Option("--out", "-o", metavar="DIR", help="The folder to write.")]
RecipeName = Annotated[
    str,
    Option("--recipe", "-r", metavar="NAME|FILE", help="See `muda2 list`; or a YAML or JSON file."),
]
Noise = Annotated[Path | None, Option(metavar="DIR", help="Background recordings for the recipe.")]
Seed = Annotated[int | None, Option(metavar="N", help="The same seed gives the same outputs.")]
Workers = Annotated[
    int | None, Option(metavar="N", help="Processes to use; by default, one a core.")
]
Annotations = Annotated[
    Path | None, Option(metavar="FILE|DIR", help="Where labels are, if not beside the audio.")
]
Labels = Annotated[
    list[str] | None,
    Option(
        metavar="SUFFIX=LAYOUT",
        help="Label files to read, as in .lab=chords or 'labels/{name}.txt=beats'.",
    ),
]
Stems = Annotated[bool, Option("--stems", help="Take each folder of audio files as one song.")]
Stem = Annotated[
    list[str] | None,
    Option(metavar="NAME=GLOB", help="Sum these files of each song into a stem; implies --stems."),
]
Separate = Annotated[
    bool, Option("--separate", help="Take a song's files as recordings of their own.")
]
AudioColumn = Annotated[str | None, Option(metavar="NAME", help="The CSV's column of files.")]
Tags = Annotated[
    str | None, Option(metavar="folders|irmas|CSV", help="Where tags of whole tracks come from.")
]
Only = Annotated[
    list[str] | None,
    Option(metavar="COLUMN=VALUE", help="Keep these rows of a CSV, as in split=train."),
]
Scheduler = Annotated[str | None, Option(metavar="ADDRESS", help="Run on this Dask cluster.")]
Plugins = Annotated[
    list[str] | None,
    Option("--plugin", metavar="MODULE", help="A module or .py file of custom deformers or rules."),
]
