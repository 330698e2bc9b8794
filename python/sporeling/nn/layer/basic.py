"""The fully connected layer, dropout, and layers that only rearrange their input."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from sporeling import _checks, _native
from sporeling._native import Function, Tensor
from sporeling.nn.cell import Cell
from sporeling.nn.layer._weights import weight_or_bias
from sporeling.nn.layer.activation import get_activation
from sporeling.ops import operations as P

__all__ = ["Dense", "Dropout", "Flatten", "Identity"]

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
        shape = (out_channels, in_channels)
        self.weight = weight_or_bias("Dense", "weight", weight_init, shape, in_channels, dtype)
        self.bias = (
            weight_or_bias("Dense", "bias", bias_init, shape[:1], in_channels, dtype)
            if has_bias
            else None
        )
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

    def _as_matrix(self, x: Tensor) -> Any:
        if x.ndim == 0:
            raise ValueError("For 'Dense', the input must have at least one axis.")
        return _reshape(x, (1, x.size)) if x.ndim == 1 else _flatten(x, 0, x.ndim - 2)


class Dropout(Cell):
    """In training, zeroes each element with probability `p`, and scales the rest to keep the mean.

    The first argument is `keep_prob`, the probability of staying; it counts only without `p`.
    The result has the input's type, whatever `dtype` is. To shard the layer, shard its `dropout`.
    """

    def __init__(
        self, keep_prob: float = 0.5, p: float | None = None, dtype: object = _FLOAT32
    ) -> None:
        super().__init__()
        if p is not None and _checks.number("Dropout", "p", p, 0, 1) == 1:
            raise ValueError("For 'Dropout', 'p' must be below 1.")
        _native.dtype(dtype)
        self.keep_prob, self.p = keep_prob, p
        self.dropout = P.Dropout(keep_prob if p is None else 1.0 - p)

    def construct(self, x: Tensor) -> Any:
        return self.dropout(x)[0] if self.training and self.dropout.keep_prob < 1 else x

    def extend_repr(self) -> str:
        return f"keep_prob={self.keep_prob}" if self.p is None else f"p={self.p}"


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
