"""Train scikit-learn models on the mean and log variance of each descriptor over a clip."""

from collections.abc import Callable, Sequence
from functools import cache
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

from muda2.study.metrics import Predictions
from muda2.study.splits import grouped_folds
from muda2.study.study_data import FeatureFile, TrainingSet

INNER_FOLDS = 3
KEPT_PERCENT = 75
QUANTILES = 8
GRID = {"svc__C": [1, 10, 100], "svc__gamma": [0.001, 0.003, 0.01]}
_VARIANCE_FLOOR = 1e-6


def svm() -> GridSearchCV:
    """Build an RBF SVM on the most informative features, with a search for C and gamma."""
    select = SelectPercentile(mutual_information, percentile=KEPT_PERCENT)
    steps = [("scale", StandardScaler()), ("select", select), ("svc", SVC())]
    return GridSearchCV(Pipeline(steps), GRID, scoring="f1_macro", error_score="raise")


def mutual_information(examples: np.ndarray, classes: np.ndarray) -> np.ndarray:
    """Compute the mutual information of the class and each feature's quantile, in nats.

    `mutual_info_classif` counts nearest neighbours, which here are variants of the same clip, and
    `mutual_info_score` takes one feature at a time, which is too slow inside a search.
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


class EstimatorLearner:
    def __init__(self, estimator: Any, is_multi_label: bool) -> None:
        self.estimator, self.is_multi_label = estimator, is_multi_label
        self.rules = ("tuned",) if is_multi_label else ("top",)
        self.identity = joblib.hash(clone(estimator)), is_multi_label
        self._summarize = cache(_summarize)

    def fit(
        self, training_set: TrainingSet, advance: Callable[[float], None]
    ) -> Callable[[Sequence[FeatureFile]], Predictions]:
        """Fit a copy, or one for each class of a multi-label corpus, and return its predictor."""
        files = [file for variants in training_set.variants for file in variants]
        examples, truth = self._examples(files)
        # For each example: its clip's group, and which of that clip's variants it is from.
        origins = [
            (group, index)
            for group, variants in zip(training_set.groups, training_set.variants, strict=True)
            for index, file in enumerate(variants)
            for _ in self._summarize(file)[0]
        ]
        groups, variant = np.transpose(origins)

        def fit_copy(rows: Any, classes: np.ndarray) -> Any:
            estimator = self._clone(classes, groups[rows], variant[rows] == 0, training_set.seed)
            return estimator.fit(examples[rows], classes)

        if self.is_multi_label:
            models = [fit_copy(slice(None), column.astype(int)) for column in truth.T]
        else:
            models = [fit_copy(*truth.nonzero())]

        def predict(tested: Sequence[FeatureFile]) -> Predictions:
            examples, truth = self._examples(tested)
            if self.is_multi_label:
                columns = [_scores(model, examples, 2)[:, 1] for model in models]
                return Predictions(truth, np.transpose(columns))
            return Predictions(truth, _scores(models[0], examples, truth.shape[1]))

        return predict

    def _clone(
        self, classes: np.ndarray, groups: np.ndarray, is_original: np.ndarray, seed: int
    ) -> Any:
        """Make a seeded copy. If it searches, its folds keep groups whole and score originals."""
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

    def _examples(self, files: Sequence[FeatureFile]) -> tuple[np.ndarray, np.ndarray]:
        examples, truth = zip(*map(self._summarize, files), strict=True)
        return np.concatenate(examples), np.concatenate(truth)


def _inner_folds(
    classes: np.ndarray, groups: np.ndarray, is_original: np.ndarray, seed: int
) -> list[tuple[np.ndarray, np.ndarray]]:
    """Split by the originals, so that all recipes get the same folds, of two classes or more."""
    originals, rng = is_original.nonzero()[0], np.random.default_rng(seed)
    folds = []
    for _, fold in grouped_folds(classes[originals], groups[originals], INNER_FOLDS, rng):
        rest = np.isin(groups, groups[originals[fold]], invert=True).nonzero()[0]
        if len(set(classes[rest])) > 1:
            folds.append((rest, originals[fold]))
    return folds


def _summarize(file: FeatureFile) -> tuple[np.ndarray, np.ndarray]:
    values, labels = file.examples()
    return np.hstack([values.mean(1), np.log(values.var(1) + _VARIANCE_FLOOR)]), labels


def _scores(model: Any, examples: np.ndarray, n_classes: int) -> np.ndarray:
    """Score every class from 0 to 1, with 0 for one that the model was not trained on."""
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
