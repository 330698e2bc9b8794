"""Metrics of overlap, ranking, similarity and translation."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Sequence
from functools import reduce
from operator import or_
from typing import Any

import numpy as np
from numpy.typing import NDArray

from sporeling import _checks
from sporeling.train.metrics._means import _Mean
from sporeling.train.metrics.metric import Metric, rearrange_inputs

_Array = NDArray[Any]


class Dice(_Mean):
    """Each batch's `2 * sum(x * y) / (sum(x ** 2) + sum(y ** 2) + smooth)`, summed over samples.

    As in MindSpore, a batch adds one score, and the sum is divided by the number of samples.
    """

    def __init__(self, smooth: float = 1e-5) -> None:
        super().__init__()
        self.smooth = _checks.number("Dice", "smooth", smooth, 0, exclusive=True)

    @rearrange_inputs
    def update(self, *inputs: Any) -> None:
        x, y = (
            each.astype(np.float64) for each in self._as_arrays(inputs, "predictions", "labels")
        )
        if x.shape != y.shape or not x.ndim:
            raise ValueError(f"For 'Dice', the inputs need one shape, not {x.shape} and {y.shape}.")
        self._add(2 * x * y / (np.sum(x**2 + y**2) + self.smooth), len(y))


class ROC(Metric):
    """The false and true positive rates at each threshold, and those thresholds, highest first.

    Scores have the labels' shape, and `pos_label` is the positive class. Or they have a column for
    each class, and each of the three results is a list with one curve for each.
    """

    def __init__(self, class_num: int | None = None, pos_label: int | None = None) -> None:
        for name, value in ("class_num", class_num), ("pos_label", pos_label):
            if value is not None:
                _checks.integer("ROC", name, value)
        self.class_num, self.pos_label = class_num, pos_label
        self.clear()

    def clear(self) -> None:
        self._batches: list[tuple[_Array, _Array]] = []

    @rearrange_inputs
    def update(self, *inputs: Any) -> None:
        scores, labels = self._as_arrays(inputs, "scores", "labels")
        if scores.shape == labels.shape:
            self._batches.append((scores.flatten(), labels.flatten()))
            return
        fits = scores.ndim > 1 and labels.shape == (scores.shape[0], *scores.shape[2:])
        if not fits or self.class_num not in (None, scores.shape[1]):
            raise ValueError(
                f"For 'ROC', scores of shape {scores.shape} do not fit labels of shape "
                f"{labels.shape} and class_num={self.class_num}."
            )
        rows = np.moveaxis(scores, 1, -1).reshape(-1, scores.shape[1])
        self._batches.append((rows.copy(), labels.flatten()))

    def eval(self) -> Any:
        self._require_samples(sum(labels.size for _, labels in self._batches))
        scores, labels = map(np.concatenate, zip(*self._batches, strict=True))
        if scores.ndim == 1:
            return _curve(scores, labels == (1 if self.pos_label is None else self.pos_label))
        curves = [_curve(column, labels == at) for at, column in enumerate(scores.T)]
        return tuple(map(list, zip(*curves, strict=True)))


def _curve(scores: _Array, is_positive: _Array) -> tuple[_Array, _Array, _Array]:
    if is_positive.all() or not is_positive.any():
        raise ValueError("For 'ROC', each curve needs both positive and negative samples.")
    thresholds = np.unique(scores)[::-1]
    groups = np.sort(scores[~is_positive]), np.sort(scores[is_positive])
    false, true = (1 - np.searchsorted(group, thresholds) / len(group) for group in groups)
    # The curve starts above every score, even where adding 1 is lost in rounding.
    highest = thresholds[:1].astype(thresholds.dtype if scores.dtype.kind == "f" else np.int64)
    return np.append(0, false), np.append(0, true), np.append(highest + 1, thresholds)


def auc(x: _Array, y: _Array, reorder: bool = False) -> float:
    """The area under a curve, by trapezoids. Without `reorder`, `x` must only rise or only fall."""
    x, y = (_checks.instance("auc", *named, np.ndarray).ravel() for named in (("x", x), ("y", y)))
    if len(x) != len(y) or len(x) < 2:
        raise ValueError(
            f"For 'auc', 'x' and 'y' need one length from 2 on, not {len(x)}, {len(y)}."
        )
    if reorder:
        order = np.lexsort((y, x))
        x, y = x[order], y[order]
    widths = np.diff(x.astype(np.float64))
    if (widths < 0).any() and (widths > 0).any():
        raise ValueError("For 'auc', 'x' both rises and falls. Pass reorder=True.")
    return float(np.sum(abs(widths) * np.add(y[1:], y[:-1], dtype=np.float64) / 2))


class CosineSimilarity(Metric):
    """The `'cosine'` or `'dot'` similarity of each pair of rows in the latest batch.

    `reduction` takes the `'sum'` or the `'mean'` of each row of that matrix.
    """

    def __init__(
        self, similarity: str = "cosine", reduction: str = "none", zero_diagonal: bool = True
    ) -> None:
        owner = "CosineSimilarity"
        self.similarity = _checks.choice(owner, "similarity", similarity, ("cosine", "dot"))
        self.reduction = _checks.choice(owner, "reduction", reduction, ("none", "sum", "mean"))
        self.zero_diagonal = _checks.instance(owner, "zero_diagonal", zero_diagonal, bool)
        self.clear()

    def clear(self) -> None:
        self._products: _Array = np.zeros((0, 0))

    @rearrange_inputs
    def update(self, *inputs: Any) -> None:
        (rows,) = self._as_arrays(inputs, "a matrix")
        if rows.ndim != 2:
            raise ValueError(f"For 'CosineSimilarity', the input needs 2 axes, not {rows.shape}.")
        if self.similarity == "cosine":
            rows = rows / np.linalg.norm(rows, axis=1, keepdims=True)
        self._products = rows @ rows.T
        if self.zero_diagonal:
            np.fill_diagonal(self._products, 0)

    def eval(self) -> Any:
        self._require_samples(self._products.size)
        if self.reduction == "none":
            return self._products.copy()
        return self._products.sum(1) if self.reduction == "sum" else self._products.mean(1)


class BleuScore(Metric):
    """BLEU over all updates. Each takes translations, and a list of references for each of them.

    A sentence is a list of tokens. `smooth` adds 1 to the matches and to the count of each length.
    """

    def __init__(self, n_gram: int = 4, smooth: bool = False) -> None:
        self.n_gram = _checks.integer("BleuScore", "n_gram", n_gram, 1, 4)
        self.smooth = _checks.instance("BleuScore", "smooth", smooth, bool)
        self.clear()

    def clear(self) -> None:
        self._matches, self._counts = np.zeros((2, self.n_gram))
        self._sentences = self._reference_length = 0

    @rearrange_inputs
    def update(self, *inputs: Any) -> None:
        if len(inputs) != 2 or len(inputs[0]) != len(inputs[1]) or not all(map(len, inputs[1])):
            raise ValueError(
                "For 'BleuScore', 'update' takes translations, and as many lists of references."
            )
        for said, references in zip(*inputs, strict=True):
            self._sentences += 1
            self._reference_length += min(map(len, references), key=lambda n: abs(n - len(said)))
            for at in range(self.n_gram):
                grams = _grams(said, at + 1)
                allowed = reduce(or_, (_grams(reference, at + 1) for reference in references))
                self._matches[at] += (grams & allowed).total()
                self._counts[at] += grams.total()

    def eval(self) -> float:
        self._require_samples(self._sentences)
        if not self._matches.all():
            return 0.0
        precisions = (self._matches + self.smooth) / (self._counts + self.smooth)
        brevity = min(1 - self._reference_length / self._counts[0], 0)
        return math.exp(brevity + np.log(precisions).mean())


def _grams(tokens: Sequence[object], length: int) -> Counter[tuple[object, ...]]:
    return Counter(tuple(tokens[at : at + length]) for at in range(len(tokens) - length + 1))
