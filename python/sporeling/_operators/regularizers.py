"""Normalisation and dropout."""

from __future__ import annotations

from sporeling import _checks
from sporeling._native import Tensor
from sporeling._operators import engine
from sporeling._operators.arguments import checked_tensor
from sporeling._operators.images import check_format
from sporeling._operators.random import joined_seed, uniform_real
from sporeling._operators.table import Shape, Table
from sporeling.common.dtype import uint8

table = Table()


def _norm_attributes(
    is_training: bool, epsilon: float, momentum: float, data_format: str
) -> tuple[object, ...]:
    check_format("BatchNorm", data_format)
    epsilon = _checks.number("BatchNorm", "epsilon", epsilon, 0)
    return is_training, epsilon, _checks.number("BatchNorm", "momentum", momentum, 0, 1)


@table.row(
    "BatchNorm",
    attributes="is_training epsilon momentum data_format",
    native=engine.batch_norm,
    trailing=_norm_attributes,
)
def batch_norm_primitive(
    input_x: Tensor,
    scale: Tensor,
    bias: Tensor,
    mean: Tensor,
    variance: Tensor,
    *,
    is_training: bool = False,
    epsilon: float = 1e-5,
    momentum: float = 0.1,
    data_format: str = "NCHW",
) -> tuple[Tensor, ...]:
    """Gives `batch_norm`'s result, then the mean and variance that it used, then both again."""
    attributes = _norm_attributes(is_training, epsilon, momentum, data_format)
    return engine.batch_norm(input_x, scale, bias, mean, variance, *attributes)


@table.row(function="batch_norm")
def batch_norm(
    input_x: Tensor,
    running_mean: Tensor,
    running_var: Tensor,
    weight: Tensor,
    bias: Tensor,
    training: bool = False,
    momentum: float = 0.1,
    eps: float = 1e-5,
) -> Tensor:
    """`(x - mean) / sqrt(variance + eps) * weight + bias` for each channel, which is axis 1.

    In training, the mean and the variance are the batch's, and the running ones move towards them
    by the share `momentum`. The running variance is unbiased.
    """
    eps = _checks.number("batch_norm", "eps", eps, 0)
    momentum = _checks.number("batch_norm", "momentum", momentum, 0, 1)
    parameters = weight, bias, running_mean, running_var
    return engine.batch_norm(input_x, *parameters, training, eps, momentum)[0]


def _dropout_attributes(keep_prob: float, first: int, second: int) -> tuple[object, ...]:
    if _checks.number("Dropout", "keep_prob", keep_prob, 0, 1) == 0:
        raise ValueError("For 'Dropout', 'keep_prob' must be above 0.")
    seeds = _checks.integer("Dropout", "Seed0", first), _checks.integer("Dropout", "Seed1", second)
    return keep_prob, joined_seed(*seeds)


@table.row(
    "Dropout",
    attributes="keep_prob Seed0 Seed1",
    native=engine.dropout,
    trailing=_dropout_attributes,
)
def dropout_primitive(
    x: Tensor, *, keep_prob: float = 0.5, Seed0: int = 0, Seed1: int = 0
) -> tuple[Tensor, ...]:
    """Keeps each element with probability `keep_prob`, divided by that. Gives the mask too."""
    return engine.dropout(x, *_dropout_attributes(keep_prob, Seed0, Seed1))


@table.row(function="dropout")
def dropout(
    input: Tensor, p: float = 0.5, training: bool = True, seed: int | None = None
) -> Tensor:
    """In training, zeroes each element with probability `p`, and divides the rest by `1 - p`."""
    p = _checks.number("dropout", "p", p, 0, 1)
    if not _checks.instance("dropout", "training", training, bool):
        return checked_tensor("dropout", input)
    return engine.dropout(input, 1 - p, seed)[0]


@table.row("DropoutGenMask", attributes="Seed0 Seed1")
def dropout_gen_mask(
    shape: Shape, keep_prob: Tensor | float, *, Seed0: int = 0, Seed1: int = 0
) -> Tensor:
    """A uint8 mask of `shape` for `DropoutDoMask`, each element 1 with probability `keep_prob`."""
    if isinstance(keep_prob, Tensor):
        keep_prob = engine.reshape(keep_prob, ())
    else:
        _checks.number("DropoutGenMask", "keep_prob", keep_prob, 0, 1)
    return engine.cast(uniform_real(shape, seed=Seed0, seed2=Seed1) < keep_prob, uint8)


@table.row("DropoutDoMask", native=engine.dropout_do_mask)
def dropout_do_mask(input_x: Tensor, mask: Tensor, keep_prob: Tensor | float) -> Tensor:
    """`input_x / keep_prob` where the mask from `DropoutGenMask` is 1, and else 0."""
    return engine.dropout_do_mask(input_x, mask, keep_prob)


def _l2_attributes(axis: Shape, epsilon: float) -> tuple[object, ...]:
    axes = axis if isinstance(axis, tuple | list) else [axis]
    if len(axes) != 1:
        raise TypeError(f"For 'L2Normalize', 'axis' must name one axis, but is {axis}.")
    axis = _checks.integer("L2Normalize", "axis", axes[0])
    return axis, _checks.number("L2Normalize", "epsilon", epsilon, 0)


@table.row(
    "L2Normalize", attributes="axis epsilon", native=engine.l2_normalize, trailing=_l2_attributes
)
def l2_normalize(x: Tensor, *, axis: Shape = 0, epsilon: float = 1e-4) -> Tensor:
    """`x / sqrt(max(sum(x ** 2), epsilon))` along `axis`."""
    return engine.l2_normalize(x, *_l2_attributes(axis, epsilon))
