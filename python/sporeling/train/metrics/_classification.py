"""Metrics that compare predicted classes with labels."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from sporeling import _checks
from sporeling.train.metrics.metric import Metric, rearrange_inputs

_Array = NDArray[Any]


def class_indices(metric: Metric, scores: _Array, labels: _Array) -> _Array:
    """`labels`, which are indices or one-hot, as indices into axis 1 of `scores`."""
    if scores.ndim > 1 and labels.shape == scores.shape and _is_one_hot(labels):
        return np.asarray(labels.argmax(1))
    if scores.ndim < 2 or labels.shape != (scores.shape[0], *scores.shape[2:]):
        raise ValueError(
            f"For '{type(metric).__name__}', scores of shape (N, C, ...) need labels of shape "
            f"(N, ...) or one-hot ones, but got {scores.shape} and {labels.shape}."
        )
    return labels


def within_classes(metric: Metric, indices: _Array, classes: int) -> _Array:
    if indices.size and not 0 <= indices.min() <= indices.max() < classes:
        raise ValueError(
            f"For '{type(metric).__name__}', there are {classes} classes, but the indices run "
            f"from {indices.min()} to {indices.max()}."
        )
    return indices.astype(np.intp).ravel()


def _is_binary(array: _Array) -> bool:
    return bool(((array == 0) | (array == 1)).all())


def _is_one_hot(labels: _Array) -> bool:
    return _is_binary(labels) and bool((labels.sum(1) == 1).all())


def _ratio(part: _Array, whole: _Array) -> _Array:
    return np.asarray(np.divide(part, whole, out=np.zeros(part.shape), where=whole != 0))


class _Classifying(Metric):
    def __init__(self, eval_type: str = "classification") -> None:
        kinds = ("classification", "multilabel")
        _checks.choice(type(self).__name__, "eval_type", eval_type, kinds)
        self._is_multilabel = eval_type == "multilabel"
        self.clear()

    def _read(self, inputs: Sequence[object]) -> tuple[_Array, _Array]:
        predicted, labels = self._as_arrays(inputs, "predictions", "labels")
        if not self._is_multilabel:
            return predicted, class_indices(self, predicted, labels)
        is_valid = predicted.ndim > 1 and predicted.shape == labels.shape
        if not (is_valid and _is_binary(predicted) and _is_binary(labels)):
            raise ValueError(
                f"For a multilabel '{type(self).__name__}', predictions and labels must hold 0 "
                f"and 1, in one shape (N, C, ...). Theirs are {predicted.shape}, {labels.shape}."
            )
        return predicted, labels


class Accuracy(_Classifying):
    """The share of samples whose class, or with `"multilabel"` whose every label, is right."""

    def clear(self) -> None:
        self._correct = self._total = 0

    @rearrange_inputs
    def update(self, *inputs: Any) -> None:
        predicted, labels = self._read(inputs)
        if self._is_multilabel:
            is_right = (predicted == labels).all(1)
        else:
            is_right = predicted.argmax(1) == labels
        self._correct += int(is_right.sum())
        self._total += is_right.size

    def eval(self) -> float:
        self._require_samples(self._total)
        return self._correct / self._total


class _Counting(_Classifying):
    """Counts hits, predictions and labels for each class, or with `"multilabel"` each sample."""

    def clear(self) -> None:
        self._counts: list[_Array] = []

    @rearrange_inputs
    def update(self, *inputs: Any) -> None:
        predicted, labels = self._read(inputs)
        if self._is_multilabel:
            marks = (predicted * labels, predicted, labels)
            self._counts.append(np.stack([mark.sum(1, np.int64).ravel() for mark in marks]))
            return
        classes = predicted.shape[1]
        labels, predicted = within_classes(self, labels, classes), predicted.argmax(1).ravel()
        marks = (labels[predicted == labels], predicted, labels)
        counts = np.stack([np.bincount(mark, minlength=classes) for mark in marks])
        if self._counts and (earlier := self._counts[0].shape[1]) != classes:
            raise ValueError(
                f"For '{type(self).__name__}', this batch has {classes} classes, but the earlier "
                f"ones had {earlier}."
            )
        self._counts = [sum(self._counts, counts)]

    def eval(self, average: bool = False) -> Any:
        self._require_samples(len(self._counts))
        scores = self._scores(*np.concatenate(self._counts, axis=1))
        return scores.mean() if average else scores

    def _scores(self, hits: _Array, predicted: _Array, actual: _Array) -> _Array:
        raise NotImplementedError


class Precision(_Counting):
    """For each class, the share of its predictions that are right."""

    def _scores(self, hits: _Array, predicted: _Array, actual: _Array) -> _Array:
        return _ratio(hits, predicted)


class Recall(_Counting):
    """For each class, the share of its samples that are found."""

    def _scores(self, hits: _Array, predicted: _Array, actual: _Array) -> _Array:
        return _ratio(hits, actual)


class Fbeta(_Counting):
    """For each class, the harmonic mean of precision and recall, with recall weighted `beta²`."""

    def __init__(self, beta: float) -> None:
        super().__init__()
        self.beta = _checks.number("Fbeta", "beta", beta, 0, exclusive=True)

    def _scores(self, hits: _Array, predicted: _Array, actual: _Array) -> _Array:
        return _ratio((1 + self.beta**2) * hits, self.beta**2 * actual + predicted)


class F1(Fbeta):
    """For each class, the harmonic mean of precision and recall."""

    def __init__(self) -> None:
        super().__init__(1.0)


class TopKCategoricalAccuracy(Accuracy):
    """The share of samples whose class is among the `k` with the highest scores."""

    def __init__(self, k: int) -> None:
        super().__init__()
        self.k = _checks.integer(type(self).__name__, "k", k, 1)

    @rearrange_inputs
    def update(self, *inputs: Any) -> None:
        scores, labels = self._read(inputs)
        best = np.argsort(-scores.astype(np.float64), axis=1, kind="stable")[:, : self.k]
        self._correct += int((best == labels[:, None]).sum())
        self._total += labels.size


class Top1CategoricalAccuracy(TopKCategoricalAccuracy):
    """The share of rows whose label has the highest score."""

    def __init__(self) -> None:
        super().__init__(1)


class Top5CategoricalAccuracy(TopKCategoricalAccuracy):
    """The share of rows whose label has one of the five highest scores."""

    def __init__(self) -> None:
        super().__init__(5)


class ConfusionMatrix(Metric):
    """Counts samples by label, in rows, and by prediction, in columns.

    Predictions are scores, or for two classes probabilities to compare with `threshold`.
    `normalize` divides by the sums of each `"target"`, each `"prediction"` or `"all"`.
    """

    def __init__(self, num_classes: int, normalize: str = "no_norm", threshold: float = 0.5):
        owner, forms = "ConfusionMatrix", ("no_norm", "target", "prediction", "all")
        self.num_classes = _checks.integer(owner, "num_classes", num_classes, 1)
        self.normalize = _checks.choice(owner, "normalize", normalize, forms)
        self.threshold = _checks.number(owner, "threshold", threshold)
        self.clear()

    def clear(self) -> None:
        self._matrix = np.zeros((self.num_classes, self.num_classes))

    @rearrange_inputs
    def update(self, *inputs: Any) -> None:
        predicted, labels = self._as_arrays(inputs, "predictions", "labels")
        if predicted.shape != labels.shape:
            labels, predicted = class_indices(self, predicted, labels), predicted.argmax(1)
        elif predicted.dtype.kind == "f":
            predicted = predicted >= self.threshold
        rows, columns = (within_classes(self, x, self.num_classes) for x in (labels, predicted))
        np.add.at(self._matrix, (rows, columns), 1)

    def eval(self) -> _Array:
        self._require_samples(self._matrix.sum())
        if self.normalize == "no_norm":
            return self._matrix.copy()
        axis = {"target": 1, "prediction": 0, "all": None}[self.normalize]
        return _ratio(self._matrix, self._matrix.sum(axis, keepdims=True))
