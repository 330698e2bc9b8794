"""Losses that are one `ops` function each, or a short formula."""

from __future__ import annotations

from math import log, pi, prod
from typing import Any

from sporeling import _checks, _limits
from sporeling._native import Tensor
from sporeling._operators import engine
from sporeling._operators import loss_formulas as formulas
from sporeling._operators.arguments import require_alike
from sporeling._operators.ctc import Lengths, ctc_loss
from sporeling._operators.losses import binary_cross_entropy_with_logits
from sporeling.nn.layer.activation import get_activation
from sporeling.nn.loss._base import LossBase

__all__ = [
    "BCELoss",
    "BCEWithLogitsLoss",
    "CTCLoss",
    "CosineEmbeddingLoss",
    "DiceLoss",
    "FocalLoss",
    "GaussianNLLLoss",
    "HingeEmbeddingLoss",
    "HuberLoss",
    "KLDivLoss",
    "MarginRankingLoss",
    "MultiClassDiceLoss",
    "MultiLabelSoftMarginLoss",
    "MultiMarginLoss",
    "NLLLoss",
    "PoissonNLLLoss",
    "RMSELoss",
    "SmoothL1Loss",
    "SoftMarginLoss",
    "TripletMarginLoss",
]


def _optional(loss: LossBase, name: str, weight: Tensor | None) -> Tensor | None:
    return None if weight is None else _checks.instance(loss.cls_name, name, weight, Tensor)


class SmoothL1Loss(LossBase):
    """Quadratic for differences within `beta`, and linear beyond. By default it is not reduced."""

    def __init__(self, beta: float = 1.0, reduction: str = "none") -> None:
        super().__init__(reduction)
        self.beta = _checks.number("SmoothL1Loss", "beta", beta, 0)

    def construct(self, logits: Tensor, labels: Tensor) -> Any:
        return formulas.smooth_l1_loss(logits, labels, self.beta, self.reduction)


class HuberLoss(LossBase):
    """`delta` times the `SmoothL1Loss` with `beta=delta`."""

    def __init__(self, reduction: str = "mean", delta: float = 1.0) -> None:
        super().__init__(reduction)
        self.delta = _checks.number("HuberLoss", "delta", delta, 0, exclusive=True)

    def construct(self, logits: Tensor, labels: Tensor) -> Any:
        self._check_inputs(logits, labels)
        return formulas.huber_loss(logits, labels, self.reduction, self.delta)


class RMSELoss(LossBase):
    """The root of the mean squared difference."""

    def __init__(self) -> None:
        super().__init__()

    def construct(self, logits: Tensor, label: Tensor) -> Any:
        self._check_inputs(logits, label)
        return engine.sqrt(self.get_loss(engine.square(logits - label)))


class BCELoss(LossBase):
    """The binary cross-entropy of probabilities, each times its `weight`."""

    def __init__(self, weight: Tensor | None = None, reduction: str = "mean") -> None:
        super().__init__(reduction)
        self.weight = _optional(self, "weight", weight)

    def construct(self, logits: Tensor, labels: Tensor) -> Any:
        return formulas.binary_cross_entropy(logits, labels, self.weight, self.reduction)


class BCEWithLogitsLoss(LossBase):
    """The binary cross-entropy of logits. `pos_weight` scales only the positive term."""

    def __init__(
        self,
        reduction: str = "mean",
        weight: Tensor | None = None,
        pos_weight: Tensor | None = None,
    ) -> None:
        super().__init__(reduction)
        self.weight = _optional(self, "weight", weight)
        self.pos_weight = _optional(self, "pos_weight", pos_weight)

    def construct(self, input: Tensor, target: Tensor) -> Any:
        weights = self.weight, self.pos_weight
        return binary_cross_entropy_with_logits(input, target, *weights, self.reduction)


class NLLLoss(LossBase):
    """As `CrossEntropyLoss` with class indices, for inputs that have been through `LogSoftmax`."""

    def __init__(
        self, weight: Tensor | None = None, ignore_index: int = -100, reduction: str = "mean"
    ) -> None:
        super().__init__(reduction)
        self.weight = _optional(self, "weight", weight)
        self.ignore_index = _checks.integer("NLLLoss", "ignore_index", ignore_index)

    def construct(self, logits: Tensor, labels: Tensor) -> Any:
        return formulas.nll_loss(logits, labels, self.weight, self.ignore_index, self.reduction)


class KLDivLoss(LossBase):
    """The divergence of log-probabilities from `labels`. It also reduces by `'batchmean'`."""

    def __init__(self, reduction: str = "mean") -> None:
        super().__init__()
        choices = "mean", "batchmean", "sum", "none"
        self.reduction = _checks.choice("KLDivLoss", "reduction", reduction, choices)

    def construct(self, logits: Tensor, labels: Tensor) -> Any:
        return formulas.kl_div(logits, labels, self.reduction)


class GaussianNLLLoss(LossBase):
    """The surprise of `labels` under normal distributions with means `logits`, variances `var`."""

    def __init__(self, *, full: bool = False, eps: float = 1e-6, reduction: str = "mean") -> None:
        super().__init__(reduction)
        self.full = _checks.instance("GaussianNLLLoss", "full", full, bool)
        self.eps = _checks.number("GaussianNLLLoss", "eps", eps, 0, exclusive=True)

    def construct(self, logits: Tensor, labels: Tensor, var: Tensor) -> Any:
        return formulas.gaussian_nll_loss(logits, labels, var, self.full, self.eps, self.reduction)


class PoissonNLLLoss(LossBase):
    """The surprise of counts under Poisson rates. `full` adds Stirling's `log(target!)`."""

    def __init__(
        self, log_input: bool = True, full: bool = False, eps: float = 1e-8, reduction: str = "mean"
    ) -> None:
        super().__init__(reduction)
        self.log_input = _checks.instance("PoissonNLLLoss", "log_input", log_input, bool)
        self.full = _checks.instance("PoissonNLLLoss", "full", full, bool)
        self.eps = _checks.number("PoissonNLLLoss", "eps", eps, 0)

    def construct(self, input: Tensor, target: Tensor) -> Any:
        self._check_inputs(input, target)
        counts = target.type_as(input)
        if self.log_input:
            losses = engine.exp(input) - counts * input
        else:
            losses = input - counts * engine.log(input + self.eps)
        if self.full:
            n = engine.maximum(counts, 1)
            stirling = (n + 0.5) * engine.log(n) - n + log(2 * pi) / 2
            losses = losses + engine.select(counts > 1, stirling, 0)
        return self.get_loss(losses)


class DiceLoss(LossBase):
    """`1 - 2 * sum(x * y) / (sum(x ** 2) + sum(y ** 2) + smooth)`."""

    def __init__(self, smooth: float = 1e-5) -> None:
        super().__init__("sum")
        self.smooth = _checks.number("DiceLoss", "smooth", smooth, 0, exclusive=True)

    def construct(self, logits: Tensor, label: Tensor) -> Any:
        require_alike("DiceLoss", logits, label)
        sizes = self.get_loss(engine.square(logits) + engine.square(label))
        return 1 - 2 * self.get_loss(logits * label) / (sizes + self.smooth)


class MultiClassDiceLoss(LossBase):
    """The mean `DiceLoss` of the classes on axis 1, after `activation`.

    Row `i` of `weights` multiplies the loss of class `i`. The class `ignore_indiex` adds nothing.
    """

    def __init__(
        self,
        weights: Tensor | None = None,
        ignore_indiex: int | None = None,
        activation: Any = "softmax",
    ) -> None:
        super().__init__()
        self.weights, self.ignore_indiex = _optional(self, "weights", weights), ignore_indiex
        self.binarydiceloss = DiceLoss()
        self.activation = get_activation(activation) if isinstance(activation, str) else activation

    def construct(self, logits: Tensor, label: Tensor) -> Any:
        require_alike("MultiClassDiceLoss", logits, label)
        if logits.ndim < 2:
            raise ValueError(f"For 'MultiClassDiceLoss', shape {logits.shape} has no axis 1.")
        _limits.require_room("MultiClassDiceLoss", label.shape[1])
        shares = logits if self.activation is None else self.activation(logits)
        losses = [
            self.binarydiceloss(shares[:, at], label[:, at])
            * (1 if self.weights is None else self.weights[at])
            for at in range(label.shape[1])
            if at != self.ignore_indiex
        ]
        return sum(losses) / label.shape[1]


class FocalLoss(LossBase):
    """The cross-entropy, scaled by `(1 - p) ** gamma` so that easy samples count for less.

    Classes lie on axis 1. There `labels` has one class index, or a probability for each class.
    """

    def __init__(
        self, weight: Tensor | None = None, gamma: float = 2.0, reduction: str = "mean"
    ) -> None:
        super().__init__(reduction)
        self.weight = _optional(self, "weight", weight)
        self.gamma = _checks.number("FocalLoss", "gamma", gamma, 0)

    def construct(self, logits: Tensor, labels: Tensor) -> Any:
        self._check_inputs(logits, labels)
        shape = logits.shape
        if len(shape) < 2 or labels.shape not in (shape, (shape[0], 1, *shape[2:])):
            raise ValueError(
                f"For 'FocalLoss', labels of shape {labels.shape} do not fit logits of {shape}."
            )
        labels = engine.reshape(labels, (*labels.shape[:2], prod(shape[2:])))
        logs = engine.log_softmax(engine.reshape(logits, (*shape[:2], prod(shape[2:]))), 1)
        losses = -((1 - engine.exp(logs)) ** self.gamma) * logs
        if self.weight is not None:
            losses = losses * engine.reshape(self.weight, (shape[1], 1))
        if labels.shape[1] > 1:
            return self.get_loss(engine.mean(losses * labels, -1, False))
        chosen = engine.gather_elements(losses, 1, labels.astype("int64"))
        return self.get_loss(engine.mean(chosen, (1, 2), False))


class SoftMarginLoss(LossBase):
    """`log(1 + exp(-labels * logits))`, for labels of 1 and -1."""

    def construct(self, logits: Tensor, labels: Tensor) -> Any:
        return formulas.soft_margin_loss(logits, labels, self.reduction)


class MultiLabelSoftMarginLoss(LossBase):
    """Each row's mean of the binary cross-entropies of its logits."""

    def __init__(self, weight: Tensor | None = None, reduction: str = "mean") -> None:
        super().__init__(reduction)
        self.weight = _optional(self, "weight", weight)

    def construct(self, x: Tensor, target: Tensor) -> Any:
        return formulas.multilabel_soft_margin_loss(x, target, self.weight, self.reduction)


class MarginRankingLoss(LossBase):
    """`max(0, margin - target * (input1 - input2))`."""

    def __init__(self, margin: float = 0.0, reduction: str = "mean") -> None:
        super().__init__(reduction)
        self.margin = _checks.number("MarginRankingLoss", "margin", margin)

    def construct(self, input1: Tensor, input2: Tensor, target: Tensor) -> Any:
        return formulas.margin_ranking_loss(input1, input2, target, self.margin, self.reduction)


class HingeEmbeddingLoss(LossBase):
    """`logits` where the label is 1, and `max(0, margin - logits)` where it is -1."""

    def __init__(self, margin: float = 1.0, reduction: str = "mean") -> None:
        super().__init__(reduction)
        self.margin = _checks.number("HingeEmbeddingLoss", "margin", margin)

    def construct(self, logits: Tensor, labels: Tensor) -> Any:
        return formulas.hinge_embedding_loss(logits, labels, self.margin, self.reduction)


class CosineEmbeddingLoss(LossBase):
    """Pulls two rows together where the label is 1, and apart where it is -1."""

    def __init__(self, margin: float = 0.0, reduction: str = "mean") -> None:
        super().__init__(reduction)
        self.margin = _checks.number("CosineEmbeddingLoss", "margin", margin, -1, 1)

    def construct(self, logits_x1: Tensor, logits_x2: Tensor, labels: Tensor) -> Any:
        options = self.margin, self.reduction
        return formulas.cosine_embedding_loss(logits_x1, logits_x2, labels, *options)


class TripletMarginLoss(LossBase):
    """As `ops.triplet_margin_loss`. The call's `margin` counts if the constructor's is 1."""

    def __init__(
        self,
        p: float = 2,
        swap: bool = False,
        eps: float = 1e-6,
        reduction: str = "mean",
        margin: Tensor | float = 1.0,
    ) -> None:
        super().__init__(reduction)
        self.p, self.swap, self.eps, self.margin = p, swap, eps, margin

    def construct(
        self, x: Tensor, positive: Tensor, negative: Tensor, margin: Tensor | float = 1.0
    ) -> Any:
        if isinstance(self.margin, Tensor) or self.margin != 1:
            margin = self.margin
        options = margin, self.p, self.eps, self.swap, self.reduction
        return formulas.triplet_margin_loss(x, positive, negative, *options)


class MultiMarginLoss(LossBase):
    """The hinge loss of each class against the right one, as `ops.multi_margin_loss`."""

    def __init__(
        self, p: int = 1, margin: float = 1.0, reduction: str = "mean", weight: Tensor | None = None
    ) -> None:
        super().__init__(reduction)
        self.p = _checks.choice("MultiMarginLoss", "p", p, (1, 2))
        self.margin = _checks.number("MultiMarginLoss", "margin", margin)
        self.weight = _optional(self, "weight", weight)

    def construct(self, x: Tensor, target: Tensor, weight: Tensor | None = None) -> Any:
        weight = self.weight if weight is None else weight
        return formulas.multi_margin_loss(x, target, self.p, self.margin, weight, self.reduction)


class CTCLoss(LossBase):
    """The loss of `ops.ctc_loss`. It also takes one sequence, as (time, classes)."""

    def __init__(
        self, blank: int = 0, reduction: str = "mean", zero_infinity: bool = False
    ) -> None:
        super().__init__(reduction)
        self.blank = _checks.integer("CTCLoss", "blank", blank, 0)
        self.zero_infinity = _checks.instance("CTCLoss", "zero_infinity", zero_infinity, bool)

    def construct(
        self, log_probs: Tensor, targets: Tensor, input_lengths: Lengths, target_lengths: Lengths
    ) -> Any:
        self._check_inputs(log_probs, targets)
        options = self.blank, self.reduction, self.zero_infinity
        if log_probs.ndim != 2:
            return ctc_loss(log_probs, targets, input_lengths, target_lengths, *options)[0]
        batch = engine.expand_dims(log_probs, 1), engine.reshape(targets, (1, targets.size))
        durations, lengths = (
            engine.reshape(Tensor(n), (1,)) for n in (input_lengths, target_lengths)
        )
        return engine.reshape(ctc_loss(batch[0], batch[1], durations, lengths, *options)[0], ())
