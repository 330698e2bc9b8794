"""Loss functions. A `reduction` is `'mean'`, `'sum'` or `'none'`."""

from __future__ import annotations

from sporeling import _checks
from sporeling._native import Tensor
from sporeling._operators import engine
from sporeling._operators.arguments import checked_tensor, converted, require_alike
from sporeling._operators.parts import floating
from sporeling._operators.table import Table
from sporeling.common.dtype import int64

table = Table()


def reduced(operator: str, losses: Tensor, reduction: str) -> Tensor:
    if _checks.choice(operator, "reduction", reduction, ("mean", "sum", "none")) == "none":
        return losses
    if reduction == "sum":
        return engine.reduce_sum(losses, None, False)
    return engine.mean(floating(operator, losses), None, False)


@table.row("SoftmaxCrossEntropyWithLogits", native=engine.softmax_cross_entropy)
def softmax_cross_entropy(logits: Tensor, labels: Tensor) -> tuple[Tensor, ...]:
    """The loss of each row against a distribution, and its gradient `softmax(logits) - labels`."""
    return engine.softmax_cross_entropy(logits, labels)


@table.row("SparseSoftmaxCrossEntropyWithLogits", attributes="is_grad")
def sparse_softmax_cross_entropy(
    logits: Tensor, labels: Tensor, *, is_grad: bool = False
) -> Tensor:
    """The mean loss of the rows against class indices, or with `is_grad` its gradient."""
    losses = engine.sparse_softmax_cross_entropy(logits, labels)  # It checks the labels, too.
    if not is_grad:
        return engine.mean(losses, None, False)
    rows, classes = logits.shape
    chosen = engine.cast(engine.one_hot(labels, classes, 1, 0, -1), logits.dtype)
    return (engine.softmax(logits, -1) - chosen) / rows


@table.row("SigmoidCrossEntropyWithLogits")
def sigmoid_cross_entropy(logits: Tensor, label: Tensor) -> Tensor:
    """The loss of each logit against the probability in `label`."""
    return binary_cross_entropy_with_logits(logits, label, reduction="none")


@table.row(function="binary_cross_entropy_with_logits")
def binary_cross_entropy_with_logits(
    input: Tensor,
    target: Tensor,
    weight: Tensor | None = None,
    pos_weight: Tensor | None = None,
    reduction: str = "mean",
) -> Tensor:
    """The loss of each logit against the probability in `target`.

    `weight` scales each loss, and `pos_weight` only its positive term.
    """
    operator = "binary_cross_entropy_with_logits"
    require_alike(operator, input, target)
    positive = target if pos_weight is None else target * pos_weight
    losses = positive * engine.softplus(-input) + (1 - target) * engine.softplus(input)
    return reduced(operator, losses if weight is None else losses * weight, reduction)


@table.row(function="mse_loss")
def mse_loss(input: Tensor, target: Tensor, reduction: str = "mean") -> Tensor:
    """The squared differences."""
    return reduced("mse_loss", engine.square(engine.sub(input, target)), reduction)


@table.row(function="l1_loss")
def l1_loss(input: Tensor, target: Tensor, reduction: str = "mean") -> Tensor:
    """The absolute differences."""
    return reduced("l1_loss", engine.abs(engine.sub(input, target)), reduction)


@table.row(function="cross_entropy")
def cross_entropy(
    input: Tensor,
    target: Tensor,
    weight: Tensor | None = None,
    ignore_index: int = -100,
    reduction: str = "mean",
    label_smoothing: float = 0.0,
) -> Tensor:
    """The loss of logits, with classes on axis 1, against class indices or probabilities.

    Args:
        input: logits of shape (C,), (N, C) or (N, C, ...).
        target: integer indices in that shape without C, or probabilities in the same shape.
        weight: a factor for each class. With indices, the mean divides by the factors' sum.
        ignore_index: an index that adds nothing to the loss or to the count.
        reduction: `'mean'`, `'sum'` or `'none'`.
        label_smoothing: the share of each target that is spread evenly over the classes.
    """
    if not 0 <= label_smoothing <= 1:
        raise ValueError(
            f"For 'cross_entropy', 'label_smoothing' must lie in [0, 1], not {label_smoothing}."
        )
    shape = checked_tensor("cross_entropy", input).shape
    axis = min(len(shape) - 1, 1)
    positions = shape[:axis] + shape[axis + 1 :]
    has_probabilities = checked_tensor("cross_entropy", target).dtype.is_floating_point
    if not shape or target.shape != (shape if has_probabilities else positions):
        raise ValueError(
            f"For 'cross_entropy', logits of shape {shape} need integer targets of shape "
            f"{positions} or float ones of shape {shape}, not {target.dtype} {target.shape}."
        )
    check_class_weights("cross_entropy", weight, shape[axis])

    logits = as_rows(input)
    if has_probabilities:
        smoothed = as_rows(target) * (1 - label_smoothing) + label_smoothing / shape[axis]
        losses = _expected_surprise(logits, smoothed, weight)
        return reduced("cross_entropy", engine.reshape(losses, positions), reduction)

    losses, factors = _indexed_losses(logits, target, weight, ignore_index, label_smoothing)
    if reduction == "mean":
        # In float16, a sum over many rows would overflow where their mean does not.
        return engine.mean(losses, None, False) / engine.mean(factors, None, False)
    return reduced("cross_entropy", engine.reshape(losses, positions), reduction)


def check_class_weights(owner: str, weight: Tensor | None, classes: int) -> None:
    if weight is not None and checked_tensor(owner, weight).shape != (classes,):
        raise ValueError(
            f"For '{owner}', 'weight' must have shape {(classes,)}, not {weight.shape}."
        )


def as_rows(x: Tensor) -> Tensor:
    """A matrix with a row for each position and a column for each class."""
    if x.ndim > 2:
        x = engine.transpose(x, (0, *range(2, x.ndim), 1))
    return x if x.ndim == 2 else engine.reshape(x, (-1, x.shape[-1]))


def _expected_surprise(logits: Tensor, shares: Tensor | float, weight: Tensor | None) -> Tensor:
    terms = engine.log_softmax(logits, -1) * (shares if weight is None else weight * shares)
    return -engine.reduce_sum(terms, -1, False)


def _indexed_losses(
    logits: Tensor, target: Tensor, weight: Tensor | None, ignore_index: int, smoothing: float
) -> tuple[Tensor, Tensor]:
    """Each row's loss, and what the row counts for in the mean."""
    labels = engine.reshape(converted(target, int64), -1)
    counted = labels != ignore_index
    labels = engine.select(counted, labels, 0)
    losses = engine.sparse_softmax_cross_entropy(logits, labels)
    factors = engine.cast(counted, losses.dtype)
    if weight is not None:
        factors = factors * engine.gather(weight, labels, 0)
        losses = losses * factors
    if smoothing:
        spread = _expected_surprise(logits, smoothing / logits.shape[1], weight)
        losses = losses * (1 - smoothing) + spread
    return engine.select(counted, losses, 0), factors
