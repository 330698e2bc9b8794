"""Metrics, against values that MindSpore 2.10 gives for the same two batches."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from sporeling import Tensor, train

_rng = np.random.default_rng(0)
SCORES, CLASSES = _rng.random((6, 3)), np.array([0, 1, 2, 2, 1, 0])
MARKS, OTHER_MARKS = ((_rng.random((6, 3)) > 0.5) * 1 for _ in range(2))
CONFUSION = np.array([[2, 1, 0], [1, 0, 2], [1, 1, 0]])


@pytest.mark.parametrize(
    "metric, inputs, expected",
    [
        (train.Accuracy(), (SCORES, CLASSES), 0.25),
        (train.Accuracy(), (SCORES, np.eye(3)[CLASSES]), 0.25),
        (train.Accuracy("multilabel"), (MARKS, OTHER_MARKS), 0),
        (train.Accuracy("multilabel"), (MARKS, MARKS), 1),
        (train.Precision(), (SCORES, CLASSES), [0.5, 0, 0]),
        (train.Recall(), (SCORES, CLASSES), [2 / 3, 0, 0]),
        (train.Recall("multilabel"), (MARKS, OTHER_MARKS), [0, 1, 1, 1, 0, 1, 0, 1]),
        (train.Fbeta(2), (SCORES, CLASSES), [0.625, 0, 0]),
        (train.TopKCategoricalAccuracy(2), (SCORES, CLASSES), 0.5),
        (train.MAE(), (SCORES, MARKS), 0.9638102782825676),
        (train.MSE(), (SCORES, MARKS), 0.564876326127093),
        (train.Loss(), (SCORES[:, 0],), 0.4323937823454175),
        (train.Perplexity(), (SCORES, CLASSES), 5.0519561662739285),
        (train.Perplexity(1), (SCORES, CLASSES), 6.235335530639551),
        (train.ConfusionMatrix(3), (SCORES, CLASSES), CONFUSION),
        (train.ConfusionMatrix(3, "target"), (SCORES, CLASSES), CONFUSION / [[3], [3], [2]]),
        (train.ConfusionMatrix(3, "prediction"), (SCORES, CLASSES), CONFUSION / [4, 2, 2]),
        (train.ConfusionMatrix(3, "all"), (SCORES, CLASSES), CONFUSION / 8),
        (train.ConfusionMatrix(2), (SCORES[:, 0], MARKS[:, 0]), [[2, 2], [1, 3]]),
    ],
)
def test_value_over_two_batches(metric, inputs, expected):
    metric.update(*inputs)
    metric.clear()
    with pytest.raises(RuntimeError, match="no samples"):
        metric.eval()
    metric.update(*map(Tensor, inputs))
    metric.update(*(array[:2].tolist() for array in inputs))
    assert_allclose(metric.eval(), expected)


@pytest.mark.parametrize(
    "metric, inputs, message",
    [
        (train.Accuracy(), (SCORES, CLASSES[:, None]), r"\(6, 3\) and \(6, 1\)"),
        (train.Accuracy(), (SCORES,), "got 1 inputs"),
        (train.Accuracy("multilabel"), (SCORES, MARKS), "must hold 0 and 1"),
        (train.Precision(), (SCORES, CLASSES + 1), "3 classes"),
        (train.ConfusionMatrix(3), (SCORES, CLASSES - 1), "from -1 to 1"),
        (train.MSE(), (SCORES, CLASSES), "do not fit"),
    ],
)
def test_inputs_that_do_not_fit_are_refused(metric, inputs, message):
    with pytest.raises(ValueError, match=message):
        metric(*inputs)


def test_the_area_under_roc_is_the_chance_of_ranking_a_pair_rightly(rng):
    scores, labels, roc = rng.integers(0, 9, 60) / 8, rng.integers(0, 2, 60), train.ROC()
    for half in slice(30), slice(30, None):
        roc.update(scores[half], labels[half])
    margins = scores[labels == 1, None] - scores[labels == 0]
    assert train.auc(*roc.eval()[:2]) == pytest.approx((np.sign(margins).mean() + 1) / 2)


def test_bleu_clips_repeats_and_punishes_brevity():
    score = train.BleuScore(2)([[*"aaab"]], [[[*"aabcd"], [*"abcdefg"]]])
    assert score == pytest.approx(np.exp(1 - 5 / 4) * np.sqrt(3 / 4 * 2 / 3))


def test_overlap_and_similarity():
    assert train.Dice()([[1, 1, 0]], [[1, 0, 0]]) == pytest.approx(2 / 3, rel=1e-4)
    np.testing.assert_allclose(train.CosineSimilarity()([[3, 4], [0, 2]]), [[0, 0.8], [0.8, 0]])


@pytest.mark.parametrize("scores", [np.float32([1e8, 0]), np.uint8([255, 0])])
def test_roc_starts_at_the_origin_whatever_the_scores_type(scores):
    false, true, thresholds = train.ROC()(scores, np.array([1, 0]))
    assert (false.tolist(), true.tolist()) == ([0, 0, 1], [0, 1, 1])
    assert thresholds[0] >= thresholds[1] > thresholds[2]


def test_an_area_of_small_integers_does_not_wrap_around():
    assert train.auc(np.array([0, 1]), np.uint8([200, 200])) == 200
