"""The layers that hold parameters, under the names that PyTorch gives those."""

from __future__ import annotations

from math import prod
from typing import Any, ClassVar

from sporeling import _checks
from sporeling._native import Tensor
from sporeling._operators import engine
from sporeling._operators.layer_norm import layer_norm
from sporeling._operators.norms import group_norm
from sporeling._operators.parts import as_list, with_rank
from sporeling._operators.selection import embedding
from sporeling._operators.table import Shape
from sporeling.common.dtype import float32, int64
from sporeling.common.initializer import Normal, initializer
from sporeling.common.parameter import Parameter
from sporeling.mint.nn import functional
from sporeling.mint.nn._windows import convolution_padding, for_each_axis
from sporeling.nn.cell import Cell
from sporeling.nn.layer._weights import in_compute_type, weight_or_bias
from sporeling.nn.layer.basic import Dense

__all__ = [
    "BatchNorm1d",
    "BatchNorm2d",
    "BatchNorm3d",
    "Conv1d",
    "Conv2d",
    "Conv3d",
    "ConvTranspose2d",
    "Embedding",
    "GroupNorm",
    "Identity",
    "LayerNorm",
    "Linear",
    "PReLU",
]


def _filled(name: str, value: float, shape: Shape, dtype: object, trains: bool = True) -> Parameter:
    return Parameter(engine.full(shape, value, dtype or float32), name, requires_grad=trains)


class Identity(Cell):
    """Its input. It takes any arguments, so that it can stand in for another layer."""

    def __init__(self, *args: object, **kwargs: object) -> None:
        super().__init__()

    def construct(self, input: Any) -> Any:
        return input


class Linear(Dense):
    """`input @ weight.T + bias` over the last axis. It is sharded as `nn.Dense` is."""

    def __init__(
        self,
        in_features: int,
        out_features: int,
        bias: bool = True,
        weight_init: Any = None,
        bias_init: Any = None,
        dtype: object = None,
    ) -> None:
        inits = weight_init, bias_init
        super().__init__(in_features, out_features, *inits, bias, dtype=dtype or float32)
        self.in_features, self.out_features = in_features, out_features

    def extend_repr(self) -> str:
        return super().extend_repr().replace("_channels", "_features")


class Embedding(Cell):
    """A table with a row for each index, standard normal at first. See `ops.embedding`."""

    def __init__(
        self,
        num_embeddings: int,
        embedding_dim: int,
        padding_idx: int | None = None,
        max_norm: float | None = None,
        norm_type: float = 2.0,
        scale_grad_by_freq: bool = False,
        sparse: bool = False,
        _weight: Tensor | None = None,
        _freeze: bool = False,
        dtype: object = None,
    ) -> None:
        super().__init__()
        count = self.num_embeddings = _checks.integer(
            "Embedding", "num_embeddings", num_embeddings, 1
        )
        self.embedding_dim = _checks.integer("Embedding", "embedding_dim", embedding_dim, 1)
        if padding_idx is not None:
            _checks.integer("Embedding", "padding_idx", padding_idx, -count, count - 1)
        self.padding_idx, self.max_norm, self.norm_type = padding_idx, max_norm, norm_type
        self.scale_grad_by_freq = scale_grad_by_freq
        shape = (count, embedding_dim)
        if _weight is not None and _weight.shape != shape:
            raise ValueError(
                f"For 'Embedding', '_weight' needs shape {shape}, not {_weight.shape}."
            )
        start = initializer(Normal(1.0), shape, dtype or float32) if _weight is None else _weight
        self.weight = Parameter(start, "weight", requires_grad=not _freeze)
        if _weight is None and padding_idx is not None:
            self.weight[padding_idx] = 0

    def construct(self, input: Tensor) -> Any:
        norm = self.max_norm, self.norm_type
        return embedding(input, self.weight, self.padding_idx, *norm, self.scale_grad_by_freq)

    def extend_repr(self) -> str:
        return f"num_embeddings={self.num_embeddings}, embedding_dim={self.embedding_dim}"


class PReLU(Cell):
    """`input` where it is positive, and else times its channel's slope, which starts as `init`."""

    def __init__(self, num_parameters: int = 1, init: float = 0.25, dtype: object = None) -> None:
        super().__init__()
        self.num_parameters = _checks.integer("PReLU", "num_parameters", num_parameters, 1)
        self.weight = _filled(
            "weight", _checks.number("PReLU", "init", init), num_parameters, dtype
        )

    def construct(self, input: Tensor) -> Any:
        return engine.prelu(input, *in_compute_type(self, self.weight))


class _Conv(Cell):
    _axes: ClassVar[int]
    _is_transposed = False

    def __init__(
        self,
        in_channels: int,
        out_channels: int,
        kernel_size: Shape,
        stride: Shape = 1,
        padding: Shape | str = 0,
        dilation: Shape = 1,
        groups: int = 1,
        bias: bool = True,
        padding_mode: str = "zeros",
        dtype: object = None,
    ) -> None:
        super().__init__()
        owner = type(self).__name__
        self.in_channels = _checks.integer(owner, "in_channels", in_channels, 1)
        self.out_channels = _checks.integer(owner, "out_channels", out_channels, 1)
        self.groups = _checks.integer(owner, "groups", groups, 1)
        if in_channels % groups or out_channels % groups:
            raise ValueError(f"For '{owner}', groups={groups} must divide both counts of channels.")
        self.kernel_size = for_each_axis(owner, "kernel_size", kernel_size, self._axes)
        self.stride = for_each_axis(owner, "stride", stride, self._axes)
        self.dilation = for_each_axis(owner, "dilation", dilation, self._axes)
        ends = convolution_padding(owner, padding, self.kernel_size, stride, dilation)
        self.padding = padding if isinstance(padding, str) else tuple(end for end, _ in ends)
        self._amounts = sum(reversed(ends), ())
        modes = ["zeros"] if self._is_transposed else ["zeros", "reflect", "replicate", "circular"]
        self.padding_mode = _checks.choice(owner, "padding_mode", padding_mode, modes)
        major, minor = (out_channels, in_channels)[:: -1 if self._is_transposed else 1]
        shape, dtype = (major, minor // groups, *self.kernel_size), dtype or float32
        self.weight = weight_or_bias(owner, "weight", None, shape, prod(shape[1:]), dtype)
        self.bias = None
        if _checks.instance(owner, "bias", bias, bool):
            self.bias = weight_or_bias(owner, "bias", None, (out_channels,), prod(shape[1:]), dtype)

    def construct(self, input: Tensor) -> Any:
        padding: Any = self.padding
        if self.padding_mode != "zeros":
            input, padding = functional.pad(input, self._amounts, self.padding_mode), 0
        convolve = getattr(functional, f"conv{self._axes}d")
        window = self.stride, padding, self.dilation
        weight, bias = in_compute_type(self, self.weight, self.bias)
        return convolve(input, weight, bias, *window, self.groups)

    def extend_repr(self) -> str:
        return (
            f"input_channels={self.in_channels}, output_channels={self.out_channels}, "
            f"kernel_size={self.kernel_size}, stride={self.stride}, padding={self.padding}, "
            f"dilation={self.dilation}, groups={self.groups}, bias={self.bias is not None}"
        )


class Conv1d(_Conv):
    """As `Conv2d`, over (batch, channels, length)."""

    _axes = 1


class Conv2d(_Conv):
    """Slides filters over (batch, channels, height, width). Unlike `nn.Conv2d`, it has a bias and
    no padding by default. `padding_mode` is `'zeros'`, `'reflect'`, `'replicate'` or `'circular'`.
    """

    _axes = 2


class Conv3d(_Conv):
    """As `Conv2d`, over (batch, channels, depth, height, width)."""

    _axes = 3


class ConvTranspose2d(_Conv):
    """The gradient of `Conv2d`'s input, as a layer. The weight's first axis is `in_channels`."""

    _axes, _is_transposed = 2, True

    def __init__(
        self,
        in_channels: int,
        out_channels: int,
        kernel_size: Shape,
        stride: Shape = 1,
        padding: Shape = 0,
        output_padding: Shape = 0,
        groups: int = 1,
        bias: bool = True,
        dilation: Shape = 1,
        padding_mode: str = "zeros",
        dtype: object = None,
    ) -> None:
        window = kernel_size, stride, padding, dilation
        super().__init__(in_channels, out_channels, *window, groups, bias, padding_mode, dtype)
        self.output_padding = for_each_axis(
            "ConvTranspose2d", "output_padding", output_padding, 2, 0
        )

    def construct(self, input: Tensor) -> Any:
        padding: Any = self.padding
        window = self.stride, padding, self.output_padding, self.groups, self.dilation
        weight, bias = in_compute_type(self, self.weight, self.bias)
        return functional.conv_transpose2d(input, weight, bias, *window)


class _Affine(Cell):
    def __init__(self, shape: Shape, eps: float, scales: bool, shifts: bool, dtype: object) -> None:
        super().__init__()
        self.eps = _checks.number(type(self).__name__, "eps", eps, 0)
        self.weight = _filled("weight", 1, shape, dtype) if scales else None
        self.bias = _filled("bias", 0, shape, dtype) if scales and shifts else None


class LayerNorm(_Affine):
    """Gives the last axes, of `normalized_shape`, the mean `bias` and the deviation `weight`."""

    def __init__(
        self,
        normalized_shape: Shape,
        eps: float = 1e-5,
        elementwise_affine: bool = True,
        bias: bool = True,
        dtype: object = None,
    ) -> None:
        super().__init__(normalized_shape, eps, elementwise_affine, bias, dtype)
        self.normalized_shape = tuple(as_list(normalized_shape))

    def construct(self, input: Tensor) -> Any:
        return layer_norm(input, self.normalized_shape, self.weight, self.bias, self.eps)

    def extend_repr(self) -> str:
        return f"normalized_shape={self.normalized_shape}, eps={self.eps}"


class GroupNorm(_Affine):
    """Normalises each sample's groups of channels, then scales and shifts each channel."""

    def __init__(
        self,
        num_groups: int,
        num_channels: int,
        eps: float = 1e-5,
        affine: bool = True,
        dtype: object = None,
    ) -> None:
        super().__init__(num_channels, eps, affine, affine, dtype)
        if num_channels % _checks.integer("GroupNorm", "num_groups", num_groups, 1):
            raise ValueError(f"For 'GroupNorm', {num_groups} must divide {num_channels} channels.")
        self.num_groups, self.num_channels = num_groups, num_channels

    def construct(self, input: Tensor) -> Any:
        return group_norm(input, self.num_groups, self.weight, self.bias, self.eps)

    def extend_repr(self) -> str:
        return f"num_groups={self.num_groups}, num_channels={self.num_channels}, eps={self.eps}"


class _BatchNorm(_Affine):
    _ranks: ClassVar[tuple[int, int]]

    def __init__(
        self,
        num_features: int,
        eps: float = 1e-5,
        momentum: float = 0.1,
        affine: bool = True,
        track_running_stats: bool = True,
        dtype: object = None,
    ) -> None:
        super().__init__(num_features, eps, affine, affine, dtype)
        if momentum is None:
            raise _checks.unsupported("BatchNorm", "momentum", momentum)
        self.momentum = _checks.number(type(self).__name__, "momentum", momentum, 0, 1)
        self.num_features, self.track_running_stats = num_features, track_running_stats
        self.running_mean = self.running_var = self.num_batches_tracked = None
        if track_running_stats:
            self.running_mean = _filled("running_mean", 0, num_features, dtype, False)
            self.running_var = _filled("running_var", 1, num_features, dtype, False)
            self.num_batches_tracked = _filled("num_batches_tracked", 0, (), int64, False)

    def construct(self, input: Tensor) -> Any:
        with_rank(type(self).__name__, input, *self._ranks)
        if self.training and self.track_running_stats:
            engine.assign_add(self.num_batches_tracked, 1)
        uses_batch = self.training or not self.track_running_stats
        tensors = self.running_mean, self.running_var, self.weight, self.bias
        return functional.batch_norm(input, *tensors, uses_batch, self.momentum, self.eps)

    def extend_repr(self) -> str:
        return f"num_features={self.num_features}, eps={self.eps}, momentum={self.momentum}"


class BatchNorm1d(_BatchNorm):
    """As `BatchNorm2d`, for (batch, features) or (batch, features, length)."""

    _ranks = (2, 3)


class BatchNorm2d(_BatchNorm):
    """Normalises each channel of images. Unlike `nn.BatchNorm2d`'s, `momentum` weighs the batch."""

    _ranks = (4, 4)


class BatchNorm3d(_BatchNorm):
    """As `BatchNorm2d`, for (batch, features, depth, height, width)."""

    _ranks = (5, 5)
