import math

import numpy as np
import pytest
from sklearn import metrics as reference

from muda2.study import metrics
from muda2.study.estimators import mutual_information
from muda2.study.metrics import Predictions

TRUTH = np.array([[1, 0, 0], [1, 1, 0], [0, 1, 0], [1, 0, 0]], bool)
SAID = np.array([[1, 0, 0], [1, 0, 1], [0, 1, 0], [0, 1, 1]], bool)


def test_scores_worked_by_hand():
    # Hits 2, 1, 0; true 3, 2, 0; said 2, 2, 2. The third class has no examples.
    assert metrics.class_scores(TRUTH, SAID)["f1"] == pytest.approx([4 / 5, 1 / 2, 0])
    assert metrics.overall_scores(TRUTH, SAID) == pytest.approx(
        {"micro_precision": 3 / 6, "micro_recall": 3 / 5, "micro_f1": 6 / 11}
        | {"macro_precision": 3 / 4, "macro_recall": 7 / 12, "macro_f1": 13 / 20}
    )


def test_confusion_worked_by_hand():
    expected = [[2 / 3, 1 / 3, 2 / 3], [0, 1 / 2, 1 / 2], [math.nan] * 3]
    np.testing.assert_allclose(metrics.confusion(TRUTH, SAID), expected)


def test_ranking_precision_by_hand_and_with_ties():
    truth = np.array([[1, 0, 1], [0, 0, 1], [0, 0, 0]], bool)
    scores = np.array([[0.9, 0.5, 0.1], [0.2, 0.9, 0.5], [0.1, 0.2, 0.3]])
    assert metrics.ranking_precision(truth, scores) == pytest.approx((5 / 6 + 1 / 2) / 2)
    rng = np.random.default_rng(0)
    truth, scores = rng.random((50, 6)) < 0.4, rng.integers(3, size=(50, 6))
    truth[:, 0] |= ~truth.any(1)
    expected = reference.label_ranking_average_precision_score(truth, scores)
    assert metrics.ranking_precision(truth, scores) == pytest.approx(expected)


@pytest.mark.parametrize(
    ("rule", "expected"),
    [("top", [1, 0, 0, 0]), ("s1", [1, 1, 1, 0]), ("s2", [1, 1, 0, 0]), ("tuned", [0, 0, 0, 0])],
)
def test_decisions_take_their_thresholds_from_validation(rule, expected):
    # The best thresholds are 0.6, or 0.75 of the maximum.
    validation = Predictions(np.array([[1, 0, 0, 0]], bool), np.array([[0.8, 0.4, 0.1, 0.1]]))
    said = metrics.decide(rule, np.array([[0.4, 0.35, 0.2, 0.05]]), validation)
    assert said.tolist() == [expected]


def test_corrected_t_test_worked_by_hand():
    # The variance is 1 and the error sqrt(1/3 + 2/3); with 2 degrees, p = 1 - t / sqrt(2 + t^2).
    found = metrics.estimate([1, 2, math.nan, 3], test_to_training=2 / 3)
    assert found == pytest.approx((2, 2 - 4.302653, 2 + 4.302653, 1 - 2 / math.sqrt(6)))
    assert metrics.estimate([0, 0], 0.25).p_value == 1
    assert math.isnan(metrics.estimate([0.1, 0.1], 0.25).p_value)
    assert math.isnan(metrics.estimate([0.5], 0.25).low)


def test_mutual_information_of_a_telling_and_a_useless_feature():
    examples = np.c_[np.arange(64), np.tile(np.arange(32), 2)]
    assert mutual_information(examples, np.arange(64) // 32) == pytest.approx([math.log(2), 0])
