"""scikit-learn models. An example is the mean and log variance of each descriptor over a clip."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

import joblib
import numpy as np
from scipy.special import expit, xlogy
from sklearn.base import clone
from sklearn.dummy import DummyClassifier
from sklearn.feature_selection import SelectPercentile
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

from muda2.study.learner import Lesson, Predictor
from muda2.study.metrics import Predictions
from muda2.study.splits import grouped_folds
from muda2.study.store import Table

INNER_FOLDS = 3
KEPT_PERCENT = 75
QUANTILES = 8
GRID = {"svc__C": [1, 10, 100], "svc__gamma": [0.001, 0.003, 0.01]}
_VARIANCE_FLOOR = 1e-6


def svm() -> GridSearchCV:
    select = SelectPercentile(mutual_information, percentile=KEPT_PERCENT)
    steps = [("scale", StandardScaler()), ("select", select), ("svc", SVC())]
    return GridSearchCV(Pipeline(steps), GRID, scoring="f1_macro", error_score="raise")


def mutual_information(examples: np.ndarray, classes: np.ndarray) -> np.ndarray:
    """Between the class and each feature's quantile, in nats.

    scikit-learn's estimate counts nearest neighbours, which here are variants of the same clip.
    """
    edges = np.quantile(examples, np.linspace(0, 1, QUANTILES + 1)[1:-1], axis=0)
    quantiles = (examples > edges[:, None]).sum(0)
    members = (classes == np.unique(classes)[:, None]) / len(classes)
    joint = np.stack([members @ (quantiles == quantile) for quantile in range(QUANTILES)])
    by_class, by_quantile, together = (
        -xlogy(shares, shares).sum((0, 1))
        for shares in (joint.sum(0, keepdims=True), joint.sum(1, keepdims=True), joint)
    )
    return by_class + by_quantile - together


@dataclass
class EstimatorLearner:
    estimator: Any
    is_multi_label: bool
    _known: dict[Table, tuple[np.ndarray, np.ndarray]] = field(default_factory=dict)

    @property
    def rules(self) -> tuple[str, ...]:
        return ("tuned",) if self.is_multi_label else ("top",)

    @property
    def identity(self) -> Any:
        return joblib.hash(clone(self.estimator)), self.is_multi_label

    def fit(self, lesson: Lesson, advance: Callable[[float], None]) -> Predictor:
        tables = [table for variants in lesson.variants for table in variants]
        examples, truth = self._examples(tables)
        # For each example: its clip's group, and which of that clip's variants it is from.
        origins = [
            (group, index)
            for group, variants in zip(lesson.groups, lesson.variants, strict=True)
            for index, table in enumerate(variants)
            for _ in self._known[table][0]
        ]
        groups, variant = np.transpose(origins)

        def fitted(rows: Any, classes: np.ndarray) -> Any:
            estimator = self._fresh(classes, groups[rows], variant[rows] == 0, lesson.seed)
            return estimator.fit(examples[rows], classes)

        if self.is_multi_label:
            models = [fitted(slice(None), column.astype(int)) for column in truth.T]
        else:
            models = [fitted(*truth.nonzero())]

        def predict(tested: Sequence[Table]) -> Predictions:
            examples, truth = self._examples(tested)
            if self.is_multi_label:
                return Predictions(
                    truth, np.transpose([_scores(m, examples, 2)[:, 1] for m in models])
                )
            return Predictions(truth, _scores(models[0], examples, truth.shape[1]))

        return predict

    def _fresh(
        self, classes: np.ndarray, groups: np.ndarray, is_original: np.ndarray, seed: int
    ) -> Any:
        """A seeded copy. If it searches, its folds keep groups whole and score originals only."""
        if len(set(classes)) < 2:
            return DummyClassifier()
        estimator = clone(self.estimator)
        settings = estimator.get_params()
        seeds = [name for name in settings if name.endswith("random_state")]
        estimator.set_params(**{name: seed for name in seeds if settings[name] is None})
        if searches := [name for name in settings if name.rpartition("__")[2] == "cv"]:
            folds = _inner_folds(classes, groups, is_original, seed)
            if not folds:
                return DummyClassifier()
            estimator.set_params(**dict.fromkeys(searches, folds))
        return estimator

    def _examples(self, tables: Sequence[Table]) -> tuple[np.ndarray, np.ndarray]:
        self._known |= {table: _summaries(table) for table in tables if table not in self._known}
        examples, truth = zip(*(self._known[table] for table in tables), strict=True)
        return np.concatenate(examples), np.concatenate(truth)


def _inner_folds(
    classes: np.ndarray, groups: np.ndarray, is_original: np.ndarray, seed: int
) -> list[tuple[np.ndarray, np.ndarray]]:
    """Dealt on the originals, so that every recipe gets the same; each has two classes to learn."""
    originals, rng = is_original.nonzero()[0], np.random.default_rng(seed)
    folds = []
    for _, fold in grouped_folds(classes[originals], groups[originals], INNER_FOLDS, rng):
        rest = np.isin(groups, groups[originals[fold]], invert=True).nonzero()[0]
        if len(set(classes[rest])) > 1:
            folds.append((rest, originals[fold]))
    return folds


def _summaries(table: Table) -> tuple[np.ndarray, np.ndarray]:
    values, labels = table.examples()
    return np.hstack([values.mean(1), np.log(values.var(1) + _VARIANCE_FLOOR)]), labels


def _scores(model: Any, examples: np.ndarray, n_classes: int) -> np.ndarray:
    """From 0 to 1 for every class, and 0 for one that the model never met."""
    if hasattr(model, "predict_proba"):
        known = model.predict_proba(examples)
    elif hasattr(model, "decision_function"):
        margins = model.decision_function(examples)
        known = expit(np.c_[-margins, margins] if margins.ndim == 1 else margins)
    else:
        known = model.predict(examples)[:, None] == model.classes_
    scores = np.zeros((len(examples), n_classes))
    scores[:, model.classes_] = known
    return scores
