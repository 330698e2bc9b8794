"""Operators that rescale by a statistic, or drop whole channels. Sums are at least float32."""

from __future__ import annotations

from collections.abc import Sequence
from functools import reduce
from math import inf, prod
from typing import Any

from sporeling import _checks
from sporeling._native import Tensor
from sporeling._operators import engine
from sporeling._operators.arguments import checked_tensor, widened
from sporeling._operators.images import avg_pool2d
from sporeling._operators.layer_norm import layer_norm
from sporeling._operators.table import Table

table = Table()


@table.row(function="group_norm")
def group_norm(
    input: Tensor,
    num_groups: int,
    weight: Tensor | None = None,
    bias: Tensor | None = None,
    eps: float = 1e-5,
) -> Tensor:
    """Normalises each sample's groups of channels, then scales and shifts each channel."""
    _checks.integer("group_norm", "num_groups", num_groups, 1)
    shape = checked_tensor("group_norm", input).shape
    if len(shape) < 2 or shape[1] % num_groups:
        raise ValueError(f"For 'group_norm', {num_groups} groups must divide axis 1 of {shape}.")
    size = prod(shape[1:]) // num_groups
    grouped = engine.reshape(input, (shape[0], num_groups, size))
    y = engine.reshape(layer_norm(grouped, size, eps=eps), shape)
    for name, operand, combine in ("weight", weight, engine.mul), ("bias", bias, engine.add):
        if operand is None:
            continue
        if checked_tensor("group_norm", operand).shape != shape[1:2]:
            raise ValueError(
                f"For 'group_norm', '{name}' must have shape {shape[1:2]}, not {operand.shape}."
            )
        y = combine(y, engine.reshape(engine.cast(operand, y.dtype), (-1, *[1] * (y.ndim - 2))))
    return y


@table.row("RmsNorm", "rms_norm", attributes="epsilon")
def rms_norm(x: Tensor, gamma: Tensor, epsilon: float = 1e-6) -> tuple[Tensor, Tensor]:
    """`x * r * gamma`, and `r = 1 / sqrt(mean(x ** 2) + epsilon)` over the axes of `gamma`."""
    count = checked_tensor("rms_norm", gamma).ndim
    if checked_tensor("rms_norm", x).shape[-count:] != gamma.shape or not count:
        raise ValueError(f"For 'rms_norm', shape {x.shape} must end in gamma's, {gamma.shape}.")
    wide = widened(x)
    squares = engine.mean(engine.square(wide), tuple(range(-count, 0)), True)
    scale = engine.rsqrt(squares + _checks.number("rms_norm", "epsilon", epsilon, 0))
    return engine.cast(wide * scale * gamma, x.dtype), scale


@table.row("LRN", "lrn", attributes="depth_radius bias alpha beta norm_region")
def lrn(
    x: Tensor,
    depth_radius: int = 5,
    bias: float = 1.0,
    alpha: float = 1.0,
    beta: float = 0.5,
    norm_region: str = "ACROSS_CHANNELS",
) -> Tensor:
    """`x / (bias + alpha * s) ** beta`, where `s` sums the squares within so many channels."""
    _checks.choice("lrn", "norm_region", norm_region, ["ACROSS_CHANNELS"])
    radius = _checks.integer("lrn", "depth_radius", depth_radius, 0)
    if checked_tensor("lrn", x).ndim != 4:
        raise ValueError(f"For 'lrn', the input needs four axes, but has shape {x.shape}.")
    batch, channels, height, width = x.shape
    squares = engine.reshape(engine.square(widened(x)), (batch, 1, channels, height * width))
    sums = avg_pool2d(squares, (2 * radius + 1, 1), 1, (radius, 0), divisor_override=1)
    return engine.cast(x * (bias + alpha * engine.reshape(sums, x.shape)) ** -beta, x.dtype)


@table.row(function="dropout1d")
def dropout1d(input: Tensor, p: float = 0.5, training: bool = True) -> Tensor:
    """As `dropout`, but each row along the last axis is kept or zeroed as a whole."""
    return _channels_dropped(1, input, p, training)


@table.row(function="dropout2d")
def dropout2d(input: Tensor, p: float = 0.5, training: bool = True) -> Tensor:
    """As `dropout`, but each plane on the last two axes is kept or zeroed as a whole."""
    return _channels_dropped(2, input, p, training)


@table.row(function="dropout3d")
def dropout3d(input: Tensor, p: float = 0.5, training: bool = True) -> Tensor:
    """As `dropout`, but each volume on the last three axes is kept or zeroed as a whole."""
    return _channels_dropped(3, input, p, training)


def _channels_dropped(count: int, x: Tensor, p: float, training: bool) -> Tensor:
    owner = f"dropout{count}d"
    p = _checks.number(owner, "p", p, 0, 1)
    if checked_tensor(owner, x).ndim - count not in (1, 2):
        raise ValueError(
            f"For '{owner}', the input needs {count + 1} or {count + 2} axes, not shape {x.shape}."
        )
    if not _checks.instance(owner, "training", training, bool) or p == 0:
        return x
    ones = engine.full((*x.shape[:-count], *[1] * count), 1, x.dtype)
    factors = engine.dropout(ones, 1 - p, None)[0]
    return engine.select(factors > 0, x * factors, 0)


@table.row(function="clip_by_global_norm")
def clip_by_global_norm(
    x: Tensor | Sequence[Tensor], clip_norm: float = 1.0, use_norm: None = None
) -> Any:
    """Scales the tensors alike, so that their joint Euclidean norm is at most `clip_norm`."""
    owner = "clip_by_global_norm"
    if use_norm is not None:
        raise ValueError(f"For '{owner}', 'use_norm' must be None.")
    limit = _checks.number(owner, "clip_norm", clip_norm, 0, exclusive=True)
    return _scaled(x, limit / engine.maximum(_joint_norm(owner, x, 2), limit))


@table.row(function="clip_by_norm")
def clip_by_norm(
    x: Tensor | Sequence[Tensor],
    max_norm: float,
    norm_type: float = 2.0,
    error_if_nonfinite: bool = False,
) -> Any:
    """Scales the tensors by `max_norm / (their joint norm + 1e-6)`, if that is below 1."""
    owner = "clip_by_norm"
    limit = _checks.number(owner, "max_norm", max_norm, 0)
    order = _checks.number(owner, "norm_type", norm_type, 0)
    if order == 0:
        raise _checks.unsupported(owner, "norm_type", norm_type)
    norm = _joint_norm(owner, x, order)
    if error_if_nonfinite and not engine.isfinite(norm):
        raise RuntimeError(f"For '{owner}', the norm is not finite, so it cannot be clipped.")
    factor = limit / (norm + 1e-6)
    return _scaled(x, engine.select(factor < 1, factor, 1))


def _joint_norm(owner: str, x: Tensor | Sequence[Tensor], order: float) -> Tensor:
    given = x if isinstance(x, tuple | list) else [x]
    tensors = [widened(checked_tensor(owner, each)) for each in given]
    if not tensors:
        raise ValueError(f"For '{owner}', there must be at least one tensor.")
    if order == inf:
        return reduce(engine.maximum, (engine.amax(abs(each), None, False) for each in tensors))
    powers = (engine.square(each) if order == 2 else abs(each) ** order for each in tensors)
    total = reduce(engine.add, (engine.reduce_sum(each, None, False) for each in powers))
    return total ** (1 / order)


def _scaled(x: Tensor | Sequence[Tensor], factor: Tensor) -> Any:
    if isinstance(x, Tensor):
        return engine.cast(x * factor, x.dtype)
    return tuple(_scaled(each, factor) for each in x)
