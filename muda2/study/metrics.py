"""Scores and their uncertainty. Arrays are (examples, classes); a ratio of 0 to 0 is 0."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy import stats

S1_THRESHOLD = 0.2
THRESHOLDS = np.linspace(0.01, 0.99, 99)
CONFIDENCE = 0.95
_ROUNDING = 1e-12


class Predictions(NamedTuple):
    truth: np.ndarray
    scores: np.ndarray  # from 0 to 1; of a clip, the mean over its patches


class Estimate(NamedTuple):
    mean: float
    low: float
    high: float
    p_value: float  # two-sided, against a mean of 0


def decide(rule: str, scores: np.ndarray, validation: Predictions) -> np.ndarray:
    """Which classes are said to be present.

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
    f1 = [class_scores(truth.ravel(), tuning.ravel() >= level)["f1"] for level in THRESHOLDS]
    best = THRESHOLDS[np.equal(f1, max(f1))]
    return scores >= best[len(best) // 2]


def class_scores(truth: np.ndarray, said: np.ndarray) -> dict[str, np.ndarray]:
    hits, n_true, n_said = (truth & said).sum(0), truth.sum(0), said.sum(0)
    return {
        "precision": _ratio(hits, n_said),
        "recall": _ratio(hits, n_true),
        "f1": _ratio(2 * hits, n_true + n_said),
    }


def overall_scores(truth: np.ndarray, said: np.ndarray) -> dict[str, float]:
    """Micro and macro averages; the macro average is over the classes that have examples."""
    micro, present = class_scores(truth.ravel(), said.ravel()), truth.any(0)
    macro = class_scores(truth[:, present], said[:, present])
    return {f"micro_{name}": float(score) for name, score in micro.items()} | {
        f"macro_{name}": float(scores.mean()) for name, scores in macro.items()
    }


def ranking_precision(truth: np.ndarray, scores: np.ndarray) -> float:
    """Label-ranking average precision, over the examples that have a label. Ties count against."""
    labelled = truth.any(1)
    truth, scores = truth[labelled], scores[labelled]
    rank = stats.rankdata(-scores, "max", axis=1)
    rank_among_true = stats.rankdata(np.where(truth, -scores, np.inf), "max", axis=1)
    return float(np.mean((truth * rank_among_true / rank).sum(1) / truth.sum(1)))


def confusion(truth: np.ndarray, said: np.ndarray) -> np.ndarray:
    """Of each class's examples (rows), the share where each other class was wrongly said.

    The diagonal is the recall. A class without examples has a row of NaN.
    """
    counts = truth.T.astype(float) @ (said & ~truth) + np.diag((truth & said).sum(0))
    return counts / np.where(truth.any(0), truth.sum(0), np.nan)[:, None]


def estimate(values: Sequence[float] | np.ndarray, test_to_training: float) -> Estimate:
    """The mean over splits, by the corrected resampled t-test of Nadeau and Bengio (2003).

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
