"""Write a study's files: its tables as CSV, the recipe that it suggests, and a page of charts."""

import json
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
lazy from matplotlib.figure import Figure

from muda2.corpus.outputs.recipe_files import published_recipe
from muda2.files.atomic import write_bytes
from muda2.files.spreadsheet import as_text
from muda2.study.clips import Corpus
from muda2.study.results import Study
from muda2.study.splits import SplitIndices
from muda2.study.study_data import CHANCE, NONE, VALIDATION
lazy from muda2.report.page import figure_uri, render

PAGE, RECIPE, SETTINGS = "study.html", "by-label.json", "settings.json"
TABLES = ("scores", "classes", "confusion", "split_scores", "splits")
FILES = (PAGE, RECIPE, SETTINGS, *(f"{name}.csv" for name in TABLES))
_MAX_INCHES = 20


def write_study(
    study: Study,
    corpus: Corpus,
    splits: Sequence[SplitIndices],
    settings: dict[str, Any],
    noise: Path | None,
    out: Path,
) -> None:
    """Write all of `FILES` to the folder `out`."""
    tables = dict(vars(study))
    tables["splits"] = pd.DataFrame(
        [
            (index + 1, part, corpus.clips[clip].group, corpus.clips[clip].source.name)
            for index, split in enumerate(splits)
            for part, clips in split._asdict().items()
            for clip in clips
        ],
        columns=["split", "part", "group", "source"],
    )
    for name in TABLES:
        safe = tables[name].map(lambda cell: as_text(cell) if isinstance(cell, str) else cell)
        _write(out / f"{name}.csv", safe.to_csv(index=False, float_format="%.4g"))
    write_bytes(out / RECIPE, published_recipe(study.recipe, noise))
    _write(out / SETTINGS, json.dumps(settings, indent=2))
    tests = [_section(study, test) for test in study.scores.test.unique() if test != VALIDATION]
    values = {"corpus": corpus.name, "settings": settings, "tests": tests, "helped": study.helped}
    _write(out / PAGE, render("study.html", __package__, **values, recipe_file=RECIPE))


def _write(path: Path, text: str) -> None:
    write_bytes(path, text.encode(errors="backslashreplace"))


def _section(study: Study, test: str) -> dict[str, Any]:
    """Gather the tables and charts that the page shows of one test set."""
    scores, classes, confusion = (
        table[table.test == test] for table in (study.scores, study.classes, study.confusion)
    )
    recipes = [name for name in classes.recipe.unique() if name != NONE]
    guess = scores[(scores.recipe == CHANCE) & (scores.metric == "ranking_precision")].iloc[0]
    return {
        "name": test,
        "beats_chance": guess.change_high < 0,
        "scores": {
            rule: _grid(part, "recipe", "metric")
            for rule, part in scores.groupby("rule", sort=False)
        },
        "classes": _grid(classes[classes.metric == "f1"], "class", "recipe"),
        "changes": figure_uri(_plot_class_changes(classes, recipes)) if recipes else None,
        "confusions": {
            recipe: figure_uri(_plot_confusion_change(confusion[confusion.recipe == recipe]))
            for recipe in recipes
        },
    }


def _grid(table: pd.DataFrame, rows: str, columns: str) -> dict[str, dict[str, dict]]:
    """Index a table's records by two of its columns, with None for what is unknown."""
    grid: dict[str, dict[str, dict]] = {}
    for record in table.astype(object).where(table.notna(), None).to_dict("records"):
        grid.setdefault(record[rows], {})[record[columns]] = record
    return dict(sorted(grid.items())) if rows == "class" else grid


def _plot_class_changes(classes: pd.DataFrame, recipes: Sequence[str]) -> Figure:
    """Draw bars of the change in recall, which Bhardwaj (2017) calls the accuracy of a class."""
    recall = classes[classes.metric == "recall"]
    changes = recall.pivot(index="class", columns="recipe", values="change")
    figure = Figure((12, 4), layout="constrained")
    axes, places, width = figure.subplots(), np.arange(len(changes)), 0.8 / len(recipes)
    bars = [
        axes.bar(places - 0.4 + (index + 0.5) * width, changes[recipe], width)[0]
        for index, recipe in enumerate(recipes)
    ]
    axes.axhline(0, color="black", linewidth=0.8)
    axes.set_xticks(places, _tick_labels(changes.index), rotation=30, ha="right")
    axes.set_ylabel("change in recall")
    axes.spines[["top", "right"]].set_visible(False)
    figure.legend(bars, _tick_labels(recipes), loc="outside right upper", frameon=False)
    return figure


def _plot_confusion_change(cells: pd.DataFrame) -> Figure:
    """Draw a heat map of the change in the confusion matrix."""
    change = cells.pivot(index="true", columns="said", values="change")
    side = min(3 + 0.15 * len(change), _MAX_INCHES)
    figure = Figure((side + 0.8, side), layout="constrained")
    axes, limit = figure.subplots(), max(0.05, cells.change.abs().max())
    figure.colorbar(axes.imshow(change, cmap="RdBu", vmin=-limit, vmax=limit), shrink=0.8)
    axes.set_xticks(range(len(change)), _tick_labels(change.columns), rotation=90)
    axes.set_yticks(range(len(change)), _tick_labels(change.index))
    axes.set(xlabel="said", ylabel="true")
    return figure


def _tick_labels(names: Iterable[str]) -> list[str]:
    """Shorten names, and keep matplotlib from reading them as mathematics."""
    return [name[:30].encode(errors="replace").decode().replace("$", r"\$") for name in names]
