"""Metrics that are a sum divided by a count."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from sporeling import _checks
from sporeling.train.metrics._classification import within_classes
from sporeling.train.metrics.metric import Metric, rearrange_inputs


class _Mean(Metric):
    def __init__(self) -> None:
        self.clear()

    def clear(self) -> None:
        self._sum, self._count = 0.0, 0

    def eval(self) -> float:
        self._require_samples(self._count)
        return self._sum / self._count

    def _add(self, terms: NDArray[Any], count: int) -> None:
        self._sum += float(terms.sum(dtype=np.float64))
        self._count += count

    def _differences(self, inputs: Sequence[object]) -> NDArray[np.float64]:
        predicted, labels = self._as_arrays(inputs, "predictions", "labels")
        if predicted.size != labels.size:
            raise ValueError(
                f"For '{type(self).__name__}', predictions of shape {predicted.shape} do not fit "
                f"labels of shape {labels.shape}."
            )
        return np.atleast_1d(predicted.reshape(labels.shape).astype(np.float64) - labels)


class Loss(_Mean):
    """The mean over the batches of each batch's mean loss."""

    @rearrange_inputs
    def update(self, *inputs: Any) -> None:
        (loss,) = self._as_arrays(inputs, "a loss")
        self._add(np.asarray(loss.mean(dtype=np.float64)), 1)


class MAE(_Mean):
    """The absolute errors, summed within each sample and averaged over the samples."""

    @rearrange_inputs
    def update(self, *inputs: Any) -> None:
        differences = self._differences(inputs)
        self._add(np.abs(differences), len(differences))


class MSE(_Mean):
    """The squared errors, summed within each sample and averaged over the samples."""

    @rearrange_inputs
    def update(self, *inputs: Any) -> None:
        differences = self._differences(inputs)
        self._add(np.square(differences), len(differences))


class Perplexity(_Mean):
    """The exponential of the mean cross-entropy, from probabilities along the last axis."""

    def __init__(self, ignore_label: int | None = None) -> None:
        super().__init__()
        if ignore_label is not None:
            _checks.integer("Perplexity", "ignore_label", ignore_label)
        self.ignore_label = ignore_label

    @rearrange_inputs
    def update(self, *inputs: Any) -> None:
        probabilities, labels = self._as_arrays(inputs, "probabilities", "labels")
        if probabilities.ndim == 0 or math.prod(probabilities.shape[:-1]) != labels.size:
            raise ValueError(
                f"For 'Perplexity', probabilities of shape {probabilities.shape} do not fit "
                f"labels of shape {labels.shape}."
            )
        classes, labels = probabilities.shape[-1], labels.ravel()
        rows = np.flatnonzero(labels != self.ignore_label)
        columns = within_classes(self, labels[rows], classes)
        chosen = probabilities.reshape(-1, classes)[rows, columns].astype(np.float64)
        self._add(-np.log(np.maximum(chosen, 1e-10)), len(rows))

    def eval(self) -> float:
        return math.exp(super().eval())
