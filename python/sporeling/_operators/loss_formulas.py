"""Losses for regression, probabilities and margins. `losses` has the cross-entropies of logits."""

from __future__ import annotations

from math import inf, log, pi

from sporeling import _checks
from sporeling._native import Tensor
from sporeling._operators import engine
from sporeling._operators.arguments import checked_tensor, converted, require_alike, widened
from sporeling._operators.losses import (
    as_rows,
    binary_cross_entropy_with_logits,
    check_class_weights,
    reduced,
)
from sporeling._operators.magnitudes import vector_norm
from sporeling._operators.table import Table
from sporeling.common.dtype import int64

table = Table()

_LEAST_PROBABILITY = 1e-12


def _huber(difference: Tensor, delta: float) -> Tensor:
    size = engine.abs(difference)
    return engine.select(size < delta, 0.5 * engine.square(difference), delta * (size - delta / 2))


@table.row("SmoothL1Loss", "smooth_l1_loss", attributes="beta reduction")
def smooth_l1_loss(
    input: Tensor, target: Tensor, beta: float = 1.0, reduction: str = "none"
) -> Tensor:
    """Of the difference `d`: `d ** 2 / (2 * beta)` within `beta`, else `abs(d) - beta / 2`."""
    require_alike("smooth_l1_loss", input, target)
    beta = _checks.number("smooth_l1_loss", "beta", beta, 0)
    losses = _huber(input - target, beta) / beta if beta else engine.abs(input - target)
    return reduced("smooth_l1_loss", losses, reduction)


@table.row(function="huber_loss")
def huber_loss(
    input: Tensor, target: Tensor, reduction: str = "mean", delta: float = 1.0
) -> Tensor:
    """`delta` times `smooth_l1_loss` with `beta=delta`."""
    delta = _checks.number("huber_loss", "delta", delta, 0, exclusive=True)
    return reduced("huber_loss", _huber(engine.sub(input, target), delta), reduction)


@table.row("BinaryCrossEntropy", "binary_cross_entropy", attributes="reduction")
def binary_cross_entropy(
    logits: Tensor, labels: Tensor, weight: Tensor | None = None, reduction: str = "mean"
) -> Tensor:
    """The loss of each probability in `logits` against that in `labels`, times its `weight`."""
    require_alike("binary_cross_entropy", logits, labels)
    p, y = widened(logits), widened(labels)
    surprises = engine.log(p + _LEAST_PROBABILITY), engine.log(1 - p + _LEAST_PROBABILITY)
    losses = -(y * surprises[0] + (1 - y) * surprises[1])
    losses = losses if weight is None else losses * weight
    return engine.cast(reduced("binary_cross_entropy", losses, reduction), logits.dtype)


@table.row("KLDivLoss", "kl_div", attributes="reduction")
def kl_div(logits: Tensor, labels: Tensor, reduction: str = "mean") -> Tensor:
    """`labels * (log(labels) - logits)`, where `logits` are logarithms of probabilities.

    The reduction `'batchmean'` divides the sum by the size of axis 0.
    """
    _checks.choice("kl_div", "reduction", reduction, ("mean", "batchmean", "sum", "none"))
    require_alike("kl_div", logits, labels)
    is_void = labels <= 0
    terms = labels * (engine.log(engine.select(is_void, 1, labels)) - logits)
    losses = engine.select(is_void, 0, terms)
    if reduction == "batchmean":
        return reduced("kl_div", losses, "sum") / (logits.shape[0] if logits.ndim else 1)
    return reduced("kl_div", losses, reduction)


@table.row(function="nll_loss")
def nll_loss(
    inputs: Tensor,
    target: Tensor,
    weight: Tensor | None = None,
    ignore_index: int = -100,
    reduction: str = "mean",
    label_smoothing: float = 0.0,
) -> Tensor:
    """As `cross_entropy` with class indices, for `inputs` that have been through `log_softmax`."""
    owner = "nll_loss"
    smoothing = _checks.number(owner, "label_smoothing", label_smoothing, 0, 1)
    shape = checked_tensor(owner, inputs).shape
    axis = min(len(shape) - 1, 1)
    positions = shape[:axis] + shape[axis + 1 :]
    if checked_tensor(owner, target).dtype.is_floating_point:
        raise TypeError(f"For '{owner}', 'target' must hold class indices, not {target.dtype}.")
    if not shape or target.shape != positions:
        raise ValueError(
            f"For '{owner}', shape {shape} needs targets of shape {positions}, not {target.shape}."
        )
    check_class_weights(owner, weight, shape[axis])
    rows = as_rows(inputs)
    labels = engine.reshape(converted(target, int64), (rows.shape[0], 1))
    counted = labels != _checks.integer(owner, "ignore_index", ignore_index)
    labels, factors = engine.select(counted, labels, 0), engine.cast(counted, rows.dtype)
    if weight is not None:
        rows, factors = rows * weight, factors * engine.gather(weight, labels, 0)
    chosen = engine.gather_elements(rows, 1, labels)
    if smoothing:
        chosen = chosen * (1 - smoothing) + engine.mean(rows, 1, True) * smoothing
    losses = engine.reshape(engine.select(counted, -chosen, 0), positions)
    if reduction == "mean":
        return engine.mean(losses, None, False) / engine.mean(factors, None, False)
    return reduced(owner, losses, reduction)


@table.row(function="gaussian_nll_loss")
def gaussian_nll_loss(
    x: Tensor,
    target: Tensor,
    var: Tensor,
    full: bool = False,
    eps: float = 1e-6,
    reduction: str = "mean",
) -> Tensor:
    """The surprise of `target` under a normal distribution. `full` adds the constant term."""
    owner = "gaussian_nll_loss"
    if checked_tensor(owner, var).shape == checked_tensor(owner, x).shape[:-1]:
        var = engine.expand_dims(var, -1)
    var = engine.maximum(var, _checks.number(owner, "eps", eps, 0, exclusive=True))
    losses = 0.5 * (engine.log(var) + engine.square(x - target) / var)
    return reduced(owner, losses + log(2 * pi) / 2 if full else losses, reduction)


@table.row("SoftMarginLoss", "soft_margin_loss", attributes="reduction")
def soft_margin_loss(input: Tensor, target: Tensor, reduction: str = "mean") -> Tensor:
    """`log(1 + exp(-target * input))`, for targets of 1 and -1."""
    require_alike("soft_margin_loss", input, target)
    return reduced("soft_margin_loss", engine.softplus(-target * input), reduction)


@table.row(function="multilabel_soft_margin_loss")
def multilabel_soft_margin_loss(
    input: Tensor, target: Tensor, weight: Tensor | None = None, reduction: str = "mean"
) -> Tensor:
    """Each row's mean of the binary cross-entropies of its logits."""
    require_alike("multilabel_soft_margin_loss", input, target)
    terms = target * engine.softplus(-input) + (1 - target) * engine.softplus(input)
    losses = engine.mean(terms if weight is None else terms * weight, -1, False)
    return reduced("multilabel_soft_margin_loss", losses, reduction)


@table.row(function="margin_ranking_loss")
def margin_ranking_loss(
    input1: Tensor, input2: Tensor, target: Tensor, margin: float = 0.0, reduction: str = "mean"
) -> Tensor:
    """`max(0, margin - target * (input1 - input2))`, for targets of 1 and -1."""
    require_alike("margin_ranking_loss", input1, input2, target)
    losses = engine.maximum(margin - target * (input1 - input2), 0)
    return reduced("margin_ranking_loss", losses, reduction)


@table.row(function="hinge_embedding_loss")
def hinge_embedding_loss(
    inputs: Tensor, targets: Tensor, margin: float = 1.0, reduction: str = "mean"
) -> Tensor:
    """`inputs` where the target is 1, and `max(0, margin - inputs)` where it is -1."""
    require_alike("hinge_embedding_loss", inputs, targets)
    apart = engine.select(targets != 1, engine.maximum(margin - inputs, 0), 0)
    losses = apart + engine.select(targets != -1, inputs, 0)
    return reduced("hinge_embedding_loss", losses, reduction)


@table.row(function="cosine_embedding_loss")
def cosine_embedding_loss(
    input1: Tensor, input2: Tensor, target: Tensor, margin: float = 0.0, reduction: str = "mean"
) -> Tensor:
    """Of two rows' cosine: `1 - cos` where the target is 1, `max(0, cos - margin)` at -1."""
    owner = "cosine_embedding_loss"
    require_alike(owner, input1, input2)
    margin = _checks.number(owner, "margin", margin, -1, 1)
    lengths = vector_norm(input1, 2, 1) * vector_norm(input2, 2, 1)
    cosines = engine.reduce_sum(input1 * input2, 1, False) / lengths
    require_alike(owner, cosines, target)
    apart = engine.select(target == -1, engine.maximum(cosines - margin, 0), 0)
    return reduced(owner, engine.select(target == 1, 1 - cosines, apart), reduction)


@table.row(function="triplet_margin_loss")
def triplet_margin_loss(
    anchor: Tensor,
    positive: Tensor,
    negative: Tensor,
    margin: Tensor | float = 1.0,
    p: float = 2,
    eps: float = 1e-6,
    swap: bool = False,
    reduction: str = "mean",
) -> Tensor:
    """`max(0, margin + d(anchor, positive) - d(anchor, negative))`, in the `p`-norm on axis 1.

    With `swap`, `d(positive, negative)` counts in place of the last, where it is smaller.
    """
    _checks.number("triplet_margin_loss", "p", p, 0, inf, exclusive=True)
    near, far = (
        vector_norm(engine.sub(anchor, other) + eps, p, 1) for other in (positive, negative)
    )
    if swap:
        far = engine.minimum(far, vector_norm(positive - negative + eps, p, 1))
    return reduced("triplet_margin_loss", engine.maximum(near - far + margin, 0), reduction)


@table.row(function="multi_margin_loss")
def multi_margin_loss(
    input: Tensor,
    target: Tensor,
    p: int = 1,
    margin: float = 1,
    weight: Tensor | None = None,
    reduction: str = "mean",
) -> Tensor:
    """`max(0, margin - x[target] + x[i]) ** p`, summed over the other classes, divided by all."""
    owner = "multi_margin_loss"
    _checks.choice(owner, "p", p, (1, 2))
    hinges = engine.relu(margin - _own_scores(owner, input, target) + input) ** p
    is_own = engine.arange(0, input.shape[1], 1, target.dtype) == engine.expand_dims(target, 1)
    losses = engine.mean(engine.select(is_own, 0, hinges), 1, False)
    if weight is not None:
        losses = losses * engine.gather(weight, target, 0)
    return reduced(owner, losses, reduction)


@table.row("InTopK", "intopk", attributes="k")
def intopk(x1: Tensor, x2: Tensor, k: int) -> Tensor:
    """For each row of scores, whether fewer than `k` beat that of its class in `x2`."""
    own = _own_scores("intopk", x1, x2)
    beaten = engine.reduce_sum(engine.cast(x1 > own, int64), 1, False)
    is_valid = engine.all(engine.isfinite(x1), 1, False)
    return engine.logical_and(beaten < _checks.integer("intopk", "k", k), is_valid)


def _own_scores(owner: str, scores: Tensor, labels: Tensor) -> Tensor:
    shapes = checked_tensor(owner, scores).shape, checked_tensor(owner, labels).shape
    if scores.ndim != 2 or shapes[1] != shapes[0][:1]:
        raise ValueError(f"For '{owner}', the shapes must be (N, C) and (N,), not {shapes}.")
    return engine.gather_elements(scores, 1, engine.expand_dims(labels, 1))


@table.row("L2Loss")
def l2_loss(input_x: Tensor) -> Tensor:
    """Half the sum of the squares."""
    return engine.reduce_sum(engine.square(input_x), None, False) / 2


@table.row("BCEWithLogitsLoss", attributes="reduction")
def bce_with_logits_primitive(
    input: Tensor,
    target: Tensor,
    weight: Tensor | None = None,
    pos_weight: Tensor | None = None,
    *,
    reduction: str = "mean",
) -> Tensor:
    """`binary_cross_entropy_with_logits`."""
    return binary_cross_entropy_with_logits(input, target, weight, pos_weight, reduction)


@table.row("NLLLoss", attributes="reduction ignore_index")
def nll_loss_primitive(
    logits: Tensor,
    labels: Tensor,
    weight: Tensor,
    *,
    reduction: str = "mean",
    ignore_index: int = -100,
) -> tuple[Tensor, Tensor]:
    """`nll_loss`, and the sum of the weights of the labels that count."""
    loss = nll_loss(logits, labels, weight, ignore_index, reduction)
    counted = labels != ignore_index
    weights = engine.select(counted, engine.gather(weight, engine.select(counted, labels, 0), 0), 0)
    return loss, engine.reduce_sum(weights, None, False)
