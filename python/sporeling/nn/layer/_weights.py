"""How layers make their parameters."""

from __future__ import annotations

from typing import Any

from sporeling._native import Tensor
from sporeling._operators import engine
from sporeling.common.initializer import Uniform, initializer
from sporeling.common.parameter import Parameter
from sporeling.nn.cell import Cell


def initial(owner: str, argument: str, init: Any, shape: tuple[int, ...], dtype: object) -> Any:
    """The first value of a parameter, from the layer's `argument`."""
    if isinstance(init, Tensor) and init.shape != shape:
        raise ValueError(
            f"For '{owner}', '{argument}' must have shape {shape}, but has {init.shape}."
        )
    return initializer(init, shape, dtype)


def weight_or_bias(
    owner: str, name: str, init: Any, shape: tuple[int, ...], fan_in: int, dtype: object
) -> Parameter:
    """Uniform within `1 / sqrt(fan_in)` if `init` is None."""
    init = Uniform(fan_in**-0.5) if init is None else init
    return Parameter(initial(owner, f"{name}_init", init, shape, dtype), name)


def in_compute_type(layer: Cell, *parameters: Tensor | None) -> tuple[Any, ...]:
    """`to_float` leaves frozen parameters to the layer, since they may be state that it writes."""
    if (dtype := layer._compute_type) is None:
        return parameters
    return tuple(None if each is None else engine.cast(each, dtype) for each in parameters)
