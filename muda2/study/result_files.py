"""Write a study's files: its tables as CSV, the recipe that it suggests, and one HTML page."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from muda2.corpus.outputs.recipe_files import published_recipe
from muda2.files.atomic import write_bytes
from muda2.files.spreadsheet import as_text
from muda2.report.page import figure_uri, render
from muda2.study.charts import plot_class_changes, plot_confusion_change
from muda2.study.clips import Corpus
from muda2.study.results import Study
from muda2.study.splits import SplitIndices
from muda2.study.study_data import CHANCE, NONE, VALIDATION

PAGE, RECIPE, SETTINGS = "study.html", "by-label.json", "settings.json"
TABLES = ("scores", "classes", "confusion", "split_scores", "splits")
FILES = (PAGE, RECIPE, SETTINGS, *(f"{name}.csv" for name in TABLES))


def write_study(
    study: Study,
    corpus: Corpus,
    splits: Sequence[SplitIndices],
    settings: dict[str, Any],
    noise: Path | None,
    out: Path,
) -> None:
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
    _write(out / PAGE, _page(study, corpus.name, settings))


def _write(path: Path, text: str) -> None:
    write_bytes(path, text.encode(errors="backslashreplace"))


def _page(study: Study, corpus: str, settings: dict[str, Any]) -> str:
    tests = [_section(study, test) for test in study.scores.test.unique() if test != VALIDATION]
    values = {"corpus": corpus, "settings": settings, "tests": tests, "helped": study.helped}
    return render("study.html", __package__, **values, recipe_file=RECIPE)


def _section(study: Study, test: str) -> dict[str, Any]:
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
        "changes": figure_uri(plot_class_changes(classes, recipes)) if recipes else None,
        "confusions": {
            recipe: figure_uri(plot_confusion_change(confusion[confusion.recipe == recipe]))
            for recipe in recipes
        },
    }


def _grid(table: pd.DataFrame, rows: str, columns: str) -> dict[str, dict[str, dict]]:
    """Index a table's records by two of its columns, with None for what is unknown."""
    grid: dict[str, dict[str, dict]] = {}
    for record in table.astype(object).where(table.notna(), None).to_dict("records"):
        grid.setdefault(record[rows], {})[record[columns]] = record
    return dict(sorted(grid.items())) if rows == "class" else grid
