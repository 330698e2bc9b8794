"""Layer normalisation."""

from __future__ import annotations

from sporeling import _checks
from sporeling._native import Tensor
from sporeling._operators import engine
from sporeling._operators.arguments import checked_tensor
from sporeling._operators.table import Shape, Table

table = Table()


def _attributes(norm_axis: int, params_axis: int, epsilon: float) -> tuple[object, ...]:
    return (
        _checks.integer("LayerNorm", "begin_norm_axis", norm_axis),
        _checks.integer("LayerNorm", "begin_params_axis", params_axis),
        _checks.number("LayerNorm", "epsilon", epsilon, 0),
    )


@table.row(
    "LayerNorm",
    attributes="begin_norm_axis begin_params_axis epsilon",
    native=engine.layer_norm,
    trailing=_attributes,
)
def layer_norm_primitive(
    input_x: Tensor,
    gamma: Tensor,
    beta: Tensor,
    *,
    begin_norm_axis: int = 1,
    begin_params_axis: int = 1,
    epsilon: float = 1e-7,
) -> tuple[Tensor, ...]:
    """Normalises over the axes from `begin_norm_axis` on, and gives the mean and variance too.

    `gamma` and `beta` have the shape of the axes from `begin_params_axis` on.
    """
    attributes = _attributes(begin_norm_axis, begin_params_axis, epsilon)
    return engine.layer_norm(input_x, gamma, beta, *attributes)


@table.row(function="layer_norm")
def layer_norm(
    input: Tensor,
    normalized_shape: Shape,
    weight: Tensor | None = None,
    bias: Tensor | None = None,
    eps: float = 1e-5,
) -> Tensor:
    """`(x - mean) / sqrt(variance + eps) * weight + bias` over the last axes, of that shape."""
    sizes = normalized_shape if isinstance(normalized_shape, tuple | list) else (normalized_shape,)
    shape = tuple(_checks.integer("layer_norm", "normalized_shape", size, 0) for size in sizes)
    if not shape or checked_tensor("layer_norm", input).shape[-len(shape) :] != shape:
        raise ValueError(
            f"For 'layer_norm', 'normalized_shape' {shape} must be the end of shape {input.shape}."
        )
    weight = engine.full(shape, 1, input.dtype) if weight is None else weight
    bias = engine.full(shape, 0, input.dtype) if bias is None else bias
    eps = _checks.number("layer_norm", "eps", eps, 0)
    return engine.layer_norm(input, weight, bias, -len(shape), -len(shape), eps)[0]
