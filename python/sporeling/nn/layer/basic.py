"""The fully connected layer, dropout, and layers that only rearrange their input."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, ClassVar

from sporeling import _checks, _native
from sporeling._native import Function, Tensor
from sporeling._operators import diagonals, engine, norms
from sporeling._operators.arguments import checked_axis, widened
from sporeling._operators.bilinear import bidense
from sporeling._operators.magnitudes import vector_norm
from sporeling._operators.table import Axes
from sporeling.nn.cell import Cell
from sporeling.nn.layer._resizing import Upsample
from sporeling.nn.layer._weights import in_compute_type, weight_or_bias
from sporeling.nn.layer.activation import read_activation
from sporeling.nn.layer.padding import Pad
from sporeling.ops import operations as P

__all__ = [
    "BiDense",
    "ClipByNorm",
    "Dense",
    "Dropout",
    "Dropout1d",
    "Dropout2d",
    "Dropout3d",
    "Flatten",
    "Identity",
    "L1Regularizer",
    "Moments",
    "Norm",
    "Pad",
    "Tril",
    "Triu",
    "Unflatten",
    "Upsample",
]

_biased_product = Function("biased_product")
_cast = Function("cast")
_flatten = Function("flatten")
_reshape = Function("reshape")

_FLOAT32 = _native.dtype("float32")
# A dense layer whose primitives nobody has changed can run them as one kernel.
_PLAIN_TYPES = Tensor, P.MatMul, P.BiasAdd
_PLAIN_ATTRS = {"transpose_a": False, "transpose_b": True}, {"data_format": "NCHW"}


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
        self.activation = read_activation("Dense", activation)

    def construct(self, x: Tensor) -> Any:
        weight, bias = self.weight, self.bias
        if self._compute_type is not None:
            weight, bias = in_compute_type(self, weight, bias)
        matmul, bias_add, y = self.matmul, self.bias_add, None
        if (
            (type(x), type(matmul), type(bias_add)) == _PLAIN_TYPES
            and (matmul._attrs, bias_add._attrs) == _PLAIN_ATTRS
            and bias is not None
        ):
            y = _biased_product(x, weight, bias)
        if y is None:
            y = self._by_primitives(x, weight, bias)
        return y if self.activation is None else self.activation(y)

    def extend_repr(self) -> str:
        text = f"input_channels={self.in_channels}, output_channels={self.out_channels}"
        if self.has_bias:
            text += ", has_bias=True"
        return text if self.activation is None else f"{text}, activation={self.activation}"

    def _by_primitives(self, x: Tensor, weight: Tensor, bias: Tensor | None) -> Any:
        is_matrix = not isinstance(x, Tensor) or x.ndim == 2
        y = self.matmul(x if is_matrix else self._as_matrix(x), weight)
        if bias is not None:
            y = self.bias_add(y, bias)
        return y if is_matrix else _reshape(y, (*x.shape[:-1], y.shape[-1]))

    def _as_matrix(self, x: Tensor) -> Any:
        if x.ndim == 0:
            raise ValueError("For 'Dense', the input must have at least one axis.")
        return _reshape(x, (1, x.size)) if x.ndim == 1 else _flatten(x, 0, x.ndim - 2)


class BiDense(Cell):
    """`input1 @ weight[k] @ input2 + bias[k]` for each output `k`, over the last axes."""

    def __init__(
        self,
        in1_channels: int,
        in2_channels: int,
        out_channels: int,
        weight_init: Any = None,
        bias_init: Any = None,
        has_bias: bool = True,
        dtype: object = _FLOAT32,
    ) -> None:
        super().__init__()
        self.in1_channels = _checks.integer("BiDense", "in1_channels", in1_channels, 1)
        self.in2_channels = _checks.integer("BiDense", "in2_channels", in2_channels, 1)
        self.out_channels = _checks.integer("BiDense", "out_channels", out_channels, 1)
        self.has_bias = _checks.instance("BiDense", "has_bias", has_bias, bool)
        shape, fan_in = (out_channels, in1_channels, in2_channels), in1_channels
        self.weight = weight_or_bias("BiDense", "weight", weight_init, shape, fan_in, dtype)
        self.bias = (
            weight_or_bias("BiDense", "bias", bias_init, shape[:1], fan_in, dtype)
            if has_bias
            else None
        )

    def construct(self, input1: Tensor, input2: Tensor) -> Any:
        return bidense(input1, input2, *in_compute_type(self, self.weight, self.bias))


class Dropout(Cell):
    """In training, zeroes each element with probability `p`, and scales the rest to keep the mean.

    The first argument is `keep_prob`, the probability of staying; it counts only without `p`.
    The result has the input's type, whatever `dtype` is. To shard the layer, shard its `dropout`.
    """

    def __init__(
        self,
        keep_prob: float = 0.5,
        p: float | None = None,
        dtype: _checks.NoEffect[object] = _FLOAT32,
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


class _ChannelDropout(Cell):
    _drop: ClassVar[Callable[..., Any]]

    def __init__(self, p: float = 0.5) -> None:
        super().__init__()
        self.p = _checks.number(self.cls_name, "p", p, 0, 1)

    def construct(self, x: Tensor) -> Any:
        return type(self)._drop(x, self.p, self.training)

    def extend_repr(self) -> str:
        return f"p={self.p}"


class Dropout1d(_ChannelDropout):
    """In training, zeroes each channel of a sequence with probability `p`."""

    _drop = norms.dropout1d


class Dropout2d(_ChannelDropout):
    """In training, zeroes each channel of an image with probability `p`."""

    _drop = norms.dropout2d


class Dropout3d(_ChannelDropout):
    """In training, zeroes each channel of a volume with probability `p`."""

    _drop = norms.dropout3d


class Flatten(Cell):
    """Joins the axes from `start_dim` to `end_dim`. By default it keeps only the batch axis."""

    def __init__(self, start_dim: int = 1, end_dim: int = -1) -> None:
        super().__init__()
        self.start_dim = _checks.integer("Flatten", "start_dim", start_dim)
        self.end_dim = _checks.integer("Flatten", "end_dim", end_dim)

    def construct(self, x: Tensor) -> Any:
        return _flatten(x, self.start_dim, self.end_dim)


class Unflatten(Cell):
    """Splits `axis` into the axes `unflattened_size`."""

    def __init__(self, axis: int, unflattened_size: Sequence[int]) -> None:
        super().__init__()
        self.axis = _checks.integer("Unflatten", "axis", axis)
        if not isinstance(unflattened_size, tuple | list):
            raise _checks.wrong_type("Unflatten", "unflattened_size", "a tuple", unflattened_size)
        self.unflattened_size = tuple(unflattened_size)

    def construct(self, input_x: Tensor) -> Any:
        axis, shape = checked_axis("Unflatten", input_x, self.axis), input_x.shape
        return _reshape(input_x, (*shape[:axis], *self.unflattened_size, *shape[axis + 1 :]))


class ClipByNorm(Cell):
    """Takes `x` and `clip_norm`, and scales `x` so that its norm over `axis` is at most that."""

    def __init__(self, axis: Axes = None) -> None:
        super().__init__()
        self.axis = axis

    def construct(self, x: Tensor, clip_norm: Tensor | float) -> Any:
        wide = widened(_checks.instance("ClipByNorm", "x", x, Tensor))
        squares = engine.reduce_sum(engine.square(wide), self.axis, True)
        return wide * clip_norm / engine.sqrt(engine.maximum(squares, clip_norm * clip_norm))


class Norm(Cell):
    """The Euclidean norm over `axis`, or over all axes."""

    def __init__(self, axis: Axes = (), keep_dims: bool = False) -> None:
        super().__init__()
        self.axis, self.keep_dims = axis, _checks.instance("Norm", "keep_dims", keep_dims, bool)

    def construct(self, x: Tensor) -> Any:
        return vector_norm(_checks.instance("Norm", "x", x, Tensor), 2, self.axis, self.keep_dims)


class Moments(Cell):
    """The mean and the variance over `axis`, or over all axes."""

    def __init__(self, axis: Axes = None, keep_dims: bool | None = None) -> None:
        super().__init__()
        self.axis, self.keep_dims = axis, bool(keep_dims)

    def construct(self, x: Tensor) -> Any:
        return engine.mean(x, self.axis, self.keep_dims), engine.var(
            x, self.axis, self.keep_dims, 0
        )


class L1Regularizer(Cell):
    """`scale` times the sum of the absolute values."""

    def __init__(self, scale: float) -> None:
        super().__init__()
        self.scale = _checks.number("L1Regularizer", "scale", scale, 0, exclusive=True)

    def construct(self, weights: Tensor) -> Any:
        return self.scale * engine.reduce_sum(_cast(engine.abs(weights), _FLOAT32), None, False)


class Tril(Cell):
    """Zeroes what lies above diagonal `k` of each matrix."""

    def construct(self, x: Tensor, k: int = 0) -> Any:
        return diagonals.tril(x, k)


class Triu(Cell):
    """Zeroes what lies below diagonal `k` of each matrix."""

    def construct(self, x: Tensor, k: int = 0) -> Any:
        return diagonals.triu(x, k)


class Identity(Cell):
    """Returns its input."""

    def __init__(self) -> None:
        super().__init__()

    def construct(self, x: Any) -> Any:
        return x
