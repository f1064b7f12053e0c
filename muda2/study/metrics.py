"""Scores and their uncertainty. Arrays are (examples, classes); a ratio of 0 to 0 is 0."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from scipy import stats
lazy from sklearn import metrics as sklearn_metrics

S1_THRESHOLD = 0.2
THRESHOLDS = np.linspace(0.01, 0.99, 99)
CONFIDENCE = 0.95
_ROUNDING = 1e-12
_MEASURES = ("precision", "recall", "f1")


class Predictions(NamedTuple):
    truth: np.ndarray
    scores: np.ndarray  # from 0 to 1; of a clip, the mean over its patches


class Estimate(NamedTuple):
    mean: float
    low: float
    high: float
    p_value: float  # two-sided, against a mean of 0


def decide(rule: str, scores: np.ndarray, validation: Predictions) -> np.ndarray:
    """Decide which classes are present.

    "top" takes the best class, and "s1" those that reach 0.2. "s2" divides by the best score first;
    its threshold, like that of "tuned", is the one with the best micro F1 on the validation data.
    """
    if rule == "top":
        return np.eye(scores.shape[1], dtype=bool)[scores.argmax(1)]
    if rule == "s1":
        return scores >= S1_THRESHOLD
    truth, tuning = validation
    if rule == "s2":
        scores, tuning = (_ratio(s, s.max(1, keepdims=True)) for s in (scores, tuning))
    # Counted here, as 99 calls of scikit-learn's f1_score would spend their time on its checks.
    hits, n_said = np.array([[(s >= t).sum() for t in THRESHOLDS] for s in (tuning[truth], tuning)])
    f1 = _ratio(2 * hits, truth.sum() + n_said)
    best = THRESHOLDS[f1 == f1.max()]
    return scores >= best[len(best) // 2]


def class_scores(
    truth: np.ndarray, predicted: np.ndarray, average: str | None = None, labels: Any = None
) -> dict[str, Any]:
    """Compute the precision, recall and F1 of each class, or scikit-learn's average of them."""
    scores = sklearn_metrics.precision_recall_fscore_support(
        truth, predicted, average=average, labels=labels, zero_division=0
    )
    return dict(zip(_MEASURES, scores[:3], strict=True))


def overall_scores(truth: np.ndarray, predicted: np.ndarray) -> dict[str, float]:
    """Compute micro averages, and macro averages over the classes that have examples."""
    return {
        f"{average}_{name}": float(score)
        for average, labels in (("micro", None), ("macro", np.flatnonzero(truth.any(0))))
        for name, score in class_scores(truth, predicted, average, labels).items()
    }


def ranking_precision(truth: np.ndarray, scores: np.ndarray) -> float:
    """Compute label-ranking average precision over the examples that have a label."""
    truth, scores = truth[truth.any(1)], scores[truth.any(1)]
    if not len(truth) or not np.isfinite(scores).all():
        return math.nan
    return float(sklearn_metrics.label_ranking_average_precision_score(truth, scores))


def confusion(truth: np.ndarray, predicted: np.ndarray) -> np.ndarray:
    """Compute the share of each class's examples (rows) in which another was wrongly predicted.

    The diagonal is the recall. A class without examples has a row of NaN.
    """
    counts = truth.T.astype(float) @ (predicted & ~truth) + np.diag((truth & predicted).sum(0))
    return counts / np.where(truth.any(0), truth.sum(0), np.nan)[:, None]


def estimate(values: Sequence[float] | np.ndarray, test_to_training: float) -> Estimate:
    """Estimate the mean over splits, by Nadeau and Bengio's (2003) corrected resampled t-test.

    Splits share most of their training data, so they vary less than fresh data would. The
    correction adds the ratio of test to training size to the usual 1 / n. NaNs are left out.
    """
    known = np.array([value for value in values if not math.isnan(value)])
    mean = float(known.mean()) if len(known) else math.nan
    if len(known) < 2:
        return Estimate(mean, math.nan, math.nan, math.nan)
    error = math.sqrt(known.var(ddof=1) * (1 / len(known) + test_to_training))
    margin = error * stats.t.ppf((1 + CONFIDENCE) / 2, len(known) - 1)
    p_value = math.nan if mean else 1.0  # Splits that agree exactly give nothing to test against.
    if error > _ROUNDING:
        p_value = 2 * stats.t.sf(abs(mean) / error, len(known) - 1)
    return Estimate(mean, mean - margin, mean + margin, p_value)


def _ratio(part: np.ndarray, whole: np.ndarray) -> np.ndarray:
    return part / np.where(whole > 0, whole, 1)
