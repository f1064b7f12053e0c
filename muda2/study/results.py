"""Summarize predictions in tables. Each change compares a recipe with none, split by split."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from muda2.core.combinators import ByLabel, Bypass, Union
from muda2.core.recipe import Recipe
from muda2.study import metrics
from muda2.study.metrics import Predictions
from muda2.study.splits import SplitIndices
from muda2.study.study_data import CHANCE, NONE, VALIDATION

# By recipe, then split, then the name of the set that was predicted.
type AllPredictions = dict[str, list[dict[str, Predictions]]]

_CLASS_COLUMNS = ["test", "recipe", "split", "metric", "class", "value", "examples"]
_CELL_COLUMNS = ["test", "recipe", "true", "said", "share", "change"]
_CHANGE_COLUMNS = ["change", "change_low", "change_high", "p_value"]


@dataclass(frozen=True)
class Study:
    """The results of `run_study`. Each table is also written as a CSV of the same name.

    Attributes
    ----------
    scores, classes
        The scores overall and of each class, with their changes from the recipe "none".
    confusion, split_scores
        The confusion between classes, and the overall scores of each split.
    helped
        For each class, the recipes that helped it on validation data.
    recipe
        A `ByLabel` that augments each class with those recipes.
    """

    scores: pd.DataFrame
    classes: pd.DataFrame
    confusion: pd.DataFrame
    split_scores: pd.DataFrame
    helped: dict[str, list[str]]
    recipe: ByLabel


def summarize(
    predictions: AllPredictions,
    classes: Sequence[str],
    rules: Sequence[str],
    splits: Sequence[SplitIndices],
    recipes: Mapping[str, Recipe],
) -> Study:
    """Build the tables of a study, and the recipe that its validation scores suggest."""
    ratio = float(np.mean([len(split.test) / len(split.training) for split in splits]))
    split_scores = pd.DataFrame(_overall_rows(predictions, rules))
    trained = {recipe: runs for recipe, runs in predictions.items() if recipe != CHANCE}
    by_class, confusion = _class_tables(trained, classes, rules[0])
    scores = _compare_recipes(split_scores, ["test", "rule", "metric"], ratio)
    counts = by_class[by_class.recipe == NONE].groupby(["test", "metric", "class"]).examples.sum()
    helped = _helpful_recipes(by_class, classes, list(recipes))
    by_class = _compare_recipes(by_class, ["test", "metric", "class"], ratio)
    by_class = by_class.join(counts, counts.index.names)
    suggested = {
        name: Bypass(Union({key: recipes[key] for key in kept})) if kept else None
        for name, kept in helped.items()
    }
    return Study(scores, by_class, confusion, split_scores, helped, ByLabel(suggested))


def _overall_rows(predictions: AllPredictions, rules: Sequence[str]) -> Iterator[dict]:
    for recipe, runs in predictions.items():
        for split, sets in enumerate(runs):
            for test, (truth, scores) in sets.items():
                ranking = {"ranking_precision": metrics.ranking_precision(truth, scores)}
                for rule in rules:
                    # A fixed threshold would make the guess say nothing, and be too easy to beat.
                    used = "tuned" if recipe == CHANCE and rule != "top" else rule
                    predicted = metrics.decide(used, scores, sets[VALIDATION])
                    where = {"test": test, "rule": rule, "recipe": recipe, "split": split + 1}
                    overall = metrics.overall_scores(truth, predicted) | ranking
                    for metric, value in overall.items():
                        yield where | {"metric": metric, "value": value}


def _class_tables(
    predictions: AllPredictions, classes: Sequence[str], rule: str
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Tabulate each class's scores in each split that has it, and the confusion over all."""
    rows, cells = [], []
    for test in predictions[NONE][0]:
        matrices = {}
        for recipe, runs in predictions.items():
            decided = [
                (sets[test].truth, metrics.decide(rule, sets[test].scores, sets[VALIDATION]))
                for sets in runs
            ]
            for split, (truth, predicted) in enumerate(decided):
                for metric, values in metrics.class_scores(truth, predicted).items():
                    scored = zip(classes, values, truth.sum(0), strict=True)
                    rows += [(test, recipe, split, metric, *each) for each in scored if each[2]]
            matrices[recipe] = metrics.confusion(*map(np.concatenate, zip(*decided, strict=True)))
            cells += [
                (test, recipe, classes[i], classes[j], share, share - matrices[NONE][i, j])
                for (i, j), share in np.ndenumerate(matrices[recipe])
            ]
    return pd.DataFrame(rows, columns=_CLASS_COLUMNS), pd.DataFrame(cells, columns=_CELL_COLUMNS)


def _compare_recipes(
    by_split: pd.DataFrame, keys: list[str], test_to_training: float
) -> pd.DataFrame:
    """Estimate each recipe's mean score, and its mean change from none, for each set of `keys`."""
    rows = []
    for values, part in by_split.groupby(keys, sort=False):
        table = part.pivot(index="split", columns="recipe", values="value")
        for recipe in part.recipe.unique():
            score = metrics.estimate(table[recipe], test_to_training)
            changes = [] if recipe == NONE else table[recipe] - table[NONE]
            change = metrics.estimate(changes, test_to_training)
            bounded = score.mean, max(score.low, 0), min(score.high, 1)
            rows.append((*values, recipe, *bounded, *change))
    return pd.DataFrame(rows, columns=[*keys, "recipe", "score", "low", "high", *_CHANGE_COLUMNS])


def _helpful_recipes(
    by_class: pd.DataFrame, classes: Sequence[str], recipes: Sequence[str]
) -> dict[str, list[str]]:
    """List the recipes that raised each class's validation F1 by more than a standard error."""
    validation = by_class[(by_class.test == VALIDATION) & (by_class.metric == "f1")]
    helped: dict[str, list[str]] = {name: [] for name in classes}
    for name, part in validation.groupby("class"):
        table = part.pivot(index="split", columns="recipe", values="value")
        changes = table[recipes].sub(table[NONE], axis=0)
        helped[name] = changes.columns[changes.mean() > changes.sem().fillna(0)].tolist()
    return helped
