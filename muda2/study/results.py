"""From predictions to tables. Every change is paired: a recipe against none, split by split."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from muda2.core.by_label import ByLabel
from muda2.core.combinators import Bypass, Union
from muda2.core.recipe import Recipe
from muda2.study import metrics
from muda2.study.material import CHANCE, NONE, VALIDATION
from muda2.study.metrics import Predictions
from muda2.study.splits import Split

# By recipe, then split, then the name of the set that was predicted.
Outcomes = dict[str, list[dict[str, Predictions]]]


@dataclass(frozen=True)
class Study:
    """What `run_study` found. Each table is also written as a CSV of the same name."""

    scores: pd.DataFrame
    classes: pd.DataFrame
    confusion: pd.DataFrame
    split_scores: pd.DataFrame
    helped: dict[str, list[str]]  # for each class, the recipes that helped on validation data
    recipe: ByLabel


def summarize(
    outcomes: Outcomes,
    classes: Sequence[str],
    rules: Sequence[str],
    splits: Sequence[Split],
    recipes: Mapping[str, Recipe],
) -> Study:
    ratio = float(np.mean([len(split.test) / len(split.training) for split in splits]))
    split_scores = pd.DataFrame(_overall_rows(outcomes, rules))
    trained = {recipe: runs for recipe, runs in outcomes.items() if recipe != CHANCE}
    by_class, confusion = _class_tables(trained, classes, rules[0])
    scores = _compared(split_scores, ["test", "rule", "metric"], ratio)
    counts = by_class[by_class.recipe == NONE].groupby(["test", "metric", "class"]).examples.sum()
    helped = _helped(by_class, classes, list(recipes))
    return Study(
        scores,
        _compared(by_class, ["test", "metric", "class"], ratio).join(counts, counts.index.names),
        confusion,
        split_scores,
        helped,
        ByLabel(
            {
                name: Bypass(Union({key: recipes[key] for key in kept})) if kept else None
                for name, kept in helped.items()
            }
        ),
    )


def _overall_rows(outcomes: Outcomes, rules: Sequence[str]) -> Iterator[dict]:
    for recipe, runs in outcomes.items():
        for split, sets in enumerate(runs):
            for test, (truth, scores) in sets.items():
                ranking = {"ranking_precision": metrics.ranking_precision(truth, scores)}
                for rule in rules:
                    # A fixed threshold would make the guess say nothing, and be too easy to beat.
                    used = "tuned" if recipe == CHANCE and rule != "top" else rule
                    said = metrics.decide(used, scores, sets[VALIDATION])
                    where = {"test": test, "rule": rule, "recipe": recipe, "split": split + 1}
                    for metric, value in (metrics.overall_scores(truth, said) | ranking).items():
                        yield where | {"metric": metric, "value": value}


def _class_tables(
    outcomes: Outcomes, classes: Sequence[str], rule: str
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Each class's scores in each split that has it, and the confusion over all splits."""
    rows, cells = [], []
    for test in outcomes[NONE][0]:
        matrices = {}
        for recipe, runs in outcomes.items():
            where = {"test": test, "recipe": recipe}
            decided = [
                (sets[test].truth, metrics.decide(rule, sets[test].scores, sets[VALIDATION]))
                for sets in runs
            ]
            for split, (truth, said) in enumerate(decided):
                for metric, values in metrics.class_scores(truth, said).items():
                    rows += [
                        where
                        | {
                            "split": split,
                            "metric": metric,
                            "class": name,
                            "value": value,
                            "examples": n,
                        }
                        for name, value, n in zip(classes, values, truth.sum(0), strict=True)
                        if n
                    ]
            matrices[recipe] = metrics.confusion(*map(np.concatenate, zip(*decided, strict=True)))
            cells += [
                where
                | {
                    "true": classes[i],
                    "said": classes[j],
                    "share": share,
                    "change": share - matrices[NONE][i, j],
                }
                for (i, j), share in np.ndenumerate(matrices[recipe])
            ]
    return pd.DataFrame(rows), pd.DataFrame(cells)


def _compared(by_split: pd.DataFrame, keys: list[str], test_to_training: float) -> pd.DataFrame:
    rows = []
    for values, part in by_split.groupby(keys, sort=False):
        table = part.pivot(index="split", columns="recipe", values="value")
        for recipe in part.recipe.unique():
            score = metrics.estimate(table[recipe], test_to_training)
            row = dict(zip(keys, values, strict=True)) | {"recipe": recipe, "score": score.mean}
            row |= {"low": max(score.low, 0), "high": min(score.high, 1)}
            change = metrics.estimate(
                [] if recipe == NONE else table[recipe] - table[NONE], test_to_training
            )
            rows.append(
                row
                | dict(zip(("change", "change_low", "change_high", "p_value"), change, strict=True))
            )
    return pd.DataFrame(rows)


def _helped(
    by_class: pd.DataFrame, classes: Sequence[str], recipes: Sequence[str]
) -> dict[str, list[str]]:
    """The recipes that raised a class's validation F1 by more than the standard error."""
    validation = by_class[(by_class.test == VALIDATION) & (by_class.metric == "f1")]
    helped: dict[str, list[str]] = {name: [] for name in classes}
    for name, part in validation.groupby("class"):
        table = part.pivot(index="split", columns="recipe", values="value")
        changes = table[recipes].sub(table[NONE], axis=0)
        helped[name] = changes.columns[changes.mean() > changes.sem().fillna(0)].tolist()
    return helped
