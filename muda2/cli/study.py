"""``muda2 study``."""

from contextlib import ExitStack
from functools import partial
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option
from typer.core import TyperCommand

from muda2.cli import options
from muda2.cli.output import progress_bar, say
from muda2.report import require_extra
lazy from muda2.study import read_corpus, run_study
lazy from muda2.study.result_files import PAGE
lazy from muda2.study.study_data import VALIDATION

_LISTS = ("--recipes", "--test", "--degrade")


class WithLists(TyperCommand):
    """A command that reads ``--recipes A B`` as ``--recipes A --recipes B``."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        spelled_out: list[str] = []
        for word in args:
            if len(spelled_out) > 1 and spelled_out[-2] in _LISTS and not word.startswith("-"):
                spelled_out.append(spelled_out[-2])
            spelled_out.append(word)
        return super().parse_args(ctx, spelled_out)


def _option(metavar: str, help: str) -> Any:
    return Option(metavar=metavar, help=help)


def study(
    corpus: Annotated[
        Path, Argument(metavar="CORPUS", help="A folder, or a CSV of files and tags.")
    ],
    model: Annotated[str, _option("NAME", "svm, timbre-single, timbre-multi or mcfee2015.")],
    recipes: Annotated[list[str], _option("NAME|FILE...", "Each is compared with none.")],
    out: options.Out,
    layout: Annotated[str, _option("NAME", "tags, folders, irmas or medleydb.")] = "tags",
    group_by: Annotated[
        str | None, _option("WHAT", "artist, song, folder, file, or a CSV's column.")
    ] = None,
    namespace: Annotated[str | None, _option("NAME", "The JAMS tags to learn.")] = None,
    stems: options.Stems = False,
    stem: options.Stem = None,
    separate: options.Separate = False,
    audio_column: options.AudioColumn = None,
    classes: Annotated[int | None, _option("N", "Only the N commonest classes.")] = None,
    test: Annotated[list[Path] | None, _option("DIR...", "Other corpora to test on.")] = None,
    test_layout: Annotated[str | None, _option("NAME", "Theirs, if it differs.")] = None,
    degrade: Annotated[
        list[str] | None, _option("NAME|FILE...", "Also test on audio spoiled by each.")
    ] = None,
    noise: options.Noise = None,
    splits: Annotated[int | None, _option("N", "How many splits to train on.")] = None,
    updates: Annotated[int | None, _option("N", "A network's training steps.")] = None,
    learning_rate: Annotated[float | None, _option("X", "A network's first.")] = None,
    width: Annotated[float, _option("X", "Scales a network's layers.")] = 1.0,
    seed: Annotated[int, _option("N", "For splits, recipes and training.")] = 0,
    cache: Annotated[Path | None, _option("DIR", "For features; by default, in --out.")] = None,
    workers: options.Workers = None,
    plugins: options.Plugins = None,
) -> None:
    """Measure which recipes help which classes."""
    require_extra("study", "sklearn")
    read = partial(read_corpus, namespace=namespace, stems=stem or stems, separate=separate)
    clips = read(corpus, layout, group_by=group_by, audio_column=audio_column)
    tests = [read(path, test_layout or layout) for path in test or ()]
    with ExitStack() as stack:
        bars = {}

        def progress(stage: str, done: int, total: int) -> None:
            if stage not in bars:
                stack.close()
                bars[stage] = stack.enter_context(progress_bar(stage, "steps"))
            bars[stage](done, total)

        scores = run_study(
            clips,
            model,
            recipes,
            out,
            tests=tests,
            degradations=degrade or (),
            noise=noise,
            n_classes=classes,
            splits=splits,
            updates=updates,
            learning_rate=learning_rate,
            width=width,
            seed=seed,
            cache=cache,
            workers=workers,
            plugins=plugins or (),
            progress=progress,
        ).scores
    main = (scores.rule == scores.rule[0]) & (scores.metric == "micro_f1")
    shown = scores[main & (scores.test != VALIDATION)].drop(columns=["rule", "metric"])
    shown = shown.rename(columns={"score": "micro F1"})
    say(shown.to_string(index=False, na_rep="", float_format="{:.3f}".format))
    say(f"Wrote {out / PAGE}, with its tables beside it.")
