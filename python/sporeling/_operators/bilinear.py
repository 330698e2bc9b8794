"""The bilinear layer's product."""

from __future__ import annotations

from math import prod

from sporeling._native import Tensor
from sporeling._operators import engine
from sporeling._operators.arguments import checked_tensor
from sporeling._operators.table import Table

table = Table()


@table.row(function="bidense")
def bidense(input1: Tensor, input2: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
    """`input1 @ weight[k] @ input2 + bias[k]` for each output `k`, over the last axes."""
    first, second, shape = (checked_tensor("bidense", x).shape for x in (input1, input2, weight))
    if len(shape) != 3 or first[:-1] != second[:-1] or first[-1:] + second[-1:] != shape[1:]:
        raise ValueError(
            f"For 'bidense', the shapes must be (..., a), (..., b) and (out, a, b), not {first}, "
            f"{second} and {shape}."
        )
    rows = prod(first[:-1])
    right = engine.reshape(input2, (rows, shape[2]))
    halves = engine.reshape(
        engine.mat_mul(right, engine.flatten(weight, 0, 1), False, True), (rows, *shape[:2])
    )
    y = engine.reduce_sum(halves * engine.reshape(input1, (rows, 1, shape[1])), 2, False)
    return engine.reshape(y if bias is None else engine.bias_add(y, bias), (*first[:-1], shape[0]))
