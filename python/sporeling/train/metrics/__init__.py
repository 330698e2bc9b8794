"""Metrics: scores that accumulate over the batches of an evaluation."""

from typing import Any

from sporeling import _checks
from sporeling.train.metrics._classification import (
    F1,
    Accuracy,
    ConfusionMatrix,
    Fbeta,
    Precision,
    Recall,
    Top1CategoricalAccuracy,
    Top5CategoricalAccuracy,
    TopKCategoricalAccuracy,
)
from sporeling.train.metrics._comparisons import ROC, BleuScore, CosineSimilarity, Dice, auc
from sporeling.train.metrics._means import MAE, MSE, Loss, Perplexity
from sporeling.train.metrics.metric import Metric, rearrange_inputs

__all__ = [
    "F1",
    "MAE",
    "MSE",
    "ROC",
    "Accuracy",
    "BleuScore",
    "ConfusionMatrix",
    "CosineSimilarity",
    "Dice",
    "Fbeta",
    "Loss",
    "Metric",
    "Perplexity",
    "Precision",
    "Recall",
    "Top1CategoricalAccuracy",
    "Top5CategoricalAccuracy",
    "TopKCategoricalAccuracy",
    "auc",
    "get_metric_fn",
    "names",
    "rearrange_inputs",
]

_BY_NAME: dict[str, type[Metric]] = {
    "F1": F1,
    "acc": Accuracy,
    "accuracy": Accuracy,
    "confusion_matrix": ConfusionMatrix,
    "bleu_score": BleuScore,
    "cosine_similarity": CosineSimilarity,
    "dice": Dice,
    "roc": ROC,
    "loss": Loss,
    "mae": MAE,
    "mse": MSE,
    "perplexity": Perplexity,
    "precision": Precision,
    "recall": Recall,
    "top_1_accuracy": Top1CategoricalAccuracy,
    "top_5_accuracy": Top5CategoricalAccuracy,
    "topk": TopKCategoricalAccuracy,
}


def names() -> list[str]:
    """The names that `get_metric_fn` and `Model` know."""
    return sorted(_BY_NAME)


def get_metric_fn(name: str, *args: Any, **kwargs: Any) -> Metric:
    """Makes the metric of this name."""
    if name not in _BY_NAME:
        hint = _checks.suggestion(name, _BY_NAME)
        raise KeyError(f"There is no metric {name!r}. The names are {names()}.{hint}")
    return _BY_NAME[name](*args, **kwargs)
