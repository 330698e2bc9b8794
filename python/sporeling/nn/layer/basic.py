"""The fully connected layer, and layers that only rearrange their input."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from sporeling import _checks, _native
from sporeling._native import Function, Tensor
from sporeling.common.initializer import Uniform, initializer
from sporeling.common.parameter import Parameter
from sporeling.nn.cell import Cell
from sporeling.nn.layer.activation import get_activation
from sporeling.ops import operations as P

__all__ = ["Dense", "Flatten", "Identity"]

_cast = Function("cast")
_flatten = Function("flatten")
_reshape = Function("reshape")

_FLOAT32 = _native.dtype("float32")


class Dense(Cell):
    """`activation(x @ weight.T + bias)` over the last axis of `x`.

    The weight has shape `(out_channels, in_channels)`. Weight and bias are uniform within
    `1 / sqrt(in_channels)` by default. To shard the layer, shard its `matmul` and `bias_add`.
    """

    def __init__(
        self,
        in_channels: int,
        out_channels: int,
        weight_init: Any = None,
        bias_init: Any = None,
        has_bias: bool = True,
        activation: str | Callable[[Tensor], Tensor] | None = None,
        dtype: object = _FLOAT32,
    ) -> None:
        super().__init__()
        self.in_channels = _checks.integer("Dense", "in_channels", in_channels, 1)
        self.out_channels = _checks.integer("Dense", "out_channels", out_channels, 1)
        self.has_bias = _checks.instance("Dense", "has_bias", has_bias, bool)
        self.weight = self._parameter("weight", weight_init, (out_channels, in_channels), dtype)
        self.bias = self._parameter("bias", bias_init, (out_channels,), dtype) if has_bias else None
        self.matmul = P.MatMul(transpose_b=True)
        self.bias_add = P.BiasAdd()
        if isinstance(activation, str):
            activation = get_activation(activation, "Dense")
        elif activation is not None and (isinstance(activation, type) or not callable(activation)):
            raise _checks.wrong_type("Dense", "activation", "a name or a Cell", activation)
        self.activation = activation

    def construct(self, x: Tensor) -> Any:
        weight, bias = self.weight, self.bias
        if self._compute_type is not None:  # `to_float` leaves frozen parameters to the layer.
            weight = _cast(weight, self._compute_type)
            bias = None if bias is None else _cast(bias, self._compute_type)
        is_matrix = not isinstance(x, Tensor) or x.ndim == 2
        y = self.matmul(x if is_matrix else self._as_matrix(x), weight)
        if bias is not None:
            y = self.bias_add(y, bias)
        if not is_matrix:
            y = _reshape(y, (*x.shape[:-1], y.shape[-1]))
        return y if self.activation is None else self.activation(y)

    def extend_repr(self) -> str:
        text = f"input_channels={self.in_channels}, output_channels={self.out_channels}"
        if self.has_bias:
            text += ", has_bias=True"
        return text if self.activation is None else f"{text}, activation={self.activation}"

    def _parameter(self, name: str, init: Any, shape: tuple[int, ...], dtype: object) -> Parameter:
        if isinstance(init, Tensor) and init.shape != shape:
            raise ValueError(
                f"For 'Dense', '{name}_init' must have shape {shape}, but has {init.shape}."
            )
        if init is None:
            init = Uniform(self.in_channels**-0.5)
        return Parameter(initializer(init, shape, dtype), name)

    def _as_matrix(self, x: Tensor) -> Any:
        if x.ndim == 0:
            raise ValueError("For 'Dense', the input must have at least one axis.")
        return _reshape(x, (1, x.size)) if x.ndim == 1 else _flatten(x, 0, x.ndim - 2)


class Flatten(Cell):
    """Joins the axes from `start_dim` to `end_dim`. By default it keeps only the batch axis."""

    def __init__(self, start_dim: int = 1, end_dim: int = -1) -> None:
        super().__init__()
        self.start_dim = _checks.integer("Flatten", "start_dim", start_dim)
        self.end_dim = _checks.integer("Flatten", "end_dim", end_dim)

    def construct(self, x: Tensor) -> Any:
        return _flatten(x, self.start_dim, self.end_dim)


class Identity(Cell):
    """Returns its input."""

    def __init__(self) -> None:
        super().__init__()

    def construct(self, x: Any) -> Any:
        return x
