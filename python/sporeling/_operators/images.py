"""Convolution and pooling, on images laid out as (batch, channels, height, width)."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from sporeling import _checks
from sporeling._native import Tensor
from sporeling._operators import engine
from sporeling._operators.arguments import checked_tensor
from sporeling._operators.table import Shape, Table

table = Table()

Pair = tuple[int, int]
_ONES = (1, 1)


def _sizes(owner: str, name: str, value: object, low: int, most: int) -> tuple[int, ...]:
    given = value if isinstance(value, tuple | list) else [value]
    if not 0 < len(given) <= most or len(given) == 3:
        counts = "2 or 4" if most == 4 else "2"
        raise ValueError(f"For '{owner}', '{name}' must be an int or {counts} ints, not {value}.")
    return tuple(_checks.integer(owner, name, size, low) for size in given)


def pair(owner: str, name: str, value: object) -> Pair:
    """A size for the height and one for the width. Primitives also take `(1, 1, h, w)`."""
    if isinstance(value, tuple | list) and len(value) == 4 and tuple(value[:2]) == _ONES:
        value = value[2:]
    sizes = _sizes(owner, name, value, 1, 2)
    return sizes[0], sizes[-1]


def sides(owner: str, name: str, value: object) -> tuple[int, ...]:
    """Padding for the top, bottom, left and right."""
    sizes = _sizes(owner, name, value, 0, 4)
    return tuple(size for size in sizes for _ in range(4 // len(sizes)))


def checked_mode(owner: str, pad_mode: object, modes: Sequence[str]) -> str:
    return _checks.choice(
        owner, "pad_mode", _checks.instance(owner, "pad_mode", pad_mode, str).lower(), modes
    )


def check_format(owner: str, data_format: object) -> None:
    if _checks.choice(owner, "data_format", data_format, ("NCHW", "NHWC")) != "NCHW":
        raise _checks.unsupported(owner, "data_format", data_format)


def padding_of(owner: str, pad_mode: object, name: str, padding: object) -> tuple[int, ...] | None:
    """The padding as the engine takes it, where None stands for `'same'`."""
    mode = checked_mode(owner, pad_mode, ("valid", "same", "pad"))
    amounts = sides(owner, name, padding)
    if mode != "pad" and any(amounts):
        raise ValueError(f"For '{owner}', {name}={padding} needs pad_mode='pad', not {pad_mode!r}.")
    return None if mode == "same" else amounts


def _conv_attributes(*attributes: Any) -> tuple[object, ...]:
    filters, kernel_size, mode, pad_mode, pad, stride, dilation, group, data_format = attributes
    _checks.choice("Conv2D", "mode", mode, [1])
    check_format("Conv2D", data_format)
    return (
        _checks.integer("Conv2D", "out_channel", filters, 1),
        _checks.integer("Conv2D", "group", group, 1),
        pair("Conv2D", "kernel_size", kernel_size),
        pair("Conv2D", "stride", stride),
        pair("Conv2D", "dilation", dilation),
        padding_of("Conv2D", pad_mode, "pad", pad),
    )


@table.row(
    "Conv2D",
    attributes="out_channel kernel_size mode pad_mode pad stride dilation group data_format",
    native=engine.conv2d,
    trailing=_conv_attributes,
)
def conv2d_primitive(
    x: Tensor,
    weight: Tensor,
    *,
    out_channel: int,
    kernel_size: Shape,
    mode: int = 1,
    pad_mode: str = "valid",
    pad: Shape = 0,
    stride: Shape = 1,
    dilation: Shape = 1,
    group: int = 1,
    data_format: str = "NCHW",
) -> Tensor:
    """`conv2d` with a weight of shape `(out_channel, channels / group, *kernel_size)`."""
    attributes = out_channel, kernel_size, mode, pad_mode, pad, stride, dilation, group, data_format
    return engine.conv2d(x, weight, *_conv_attributes(*attributes))


@table.row(function="conv2d")
def conv2d(
    input: Tensor,
    weight: Tensor,
    bias: Tensor | None = None,
    stride: Shape = 1,
    pad_mode: str = "valid",
    padding: Shape = 0,
    dilation: Shape = 1,
    groups: int = 1,
) -> Tensor:
    """Slides each filter of `weight` over the images, with no flip, and adds its `bias`.

    `pad_mode` is `'valid'` for no padding, `'same'` for one output for each stride, or `'pad'` for
    `padding`: one amount, (height, width), or (top, bottom, left, right).
    """
    shape = checked_tensor("conv2d", weight).shape
    if len(shape) != 4:
        raise ValueError(f"For 'conv2d', the weight needs four axes, but has shape {shape}.")
    y = engine.conv2d(
        input,
        weight,
        shape[0],
        _checks.integer("conv2d", "groups", groups, 1),
        shape[2:],
        pair("conv2d", "stride", stride),
        pair("conv2d", "dilation", dilation),
        padding_of("conv2d", pad_mode, "padding", padding),
    )
    return y if bias is None else engine.bias_add(y, bias)


def _transpose_attributes(*attributes: Any) -> tuple[object, ...]:
    owner = "Conv2DTranspose"
    filters, kernel, pad_mode, pad, pad_list, mode, stride, dilation, group, layout = attributes
    _checks.integer(owner, "out_channel", filters, 1)
    _checks.choice(owner, "mode", mode, [1])
    check_format(owner, layout)
    padding = padding_of(owner, pad_mode, "pad", pad)
    return (
        _checks.integer(owner, "group", group, 1),
        pair(owner, "kernel_size", kernel),
        pair(owner, "stride", stride),
        pair(owner, "dilation", dilation),
        sides(owner, "pad_list", pad_list) if pad_list else padding,
    )


@table.row(
    "Conv2DTranspose Conv2DBackpropInput",
    attributes="out_channel kernel_size pad_mode pad pad_list mode stride dilation group "
    "data_format",
    native=engine.conv2d_transpose,
    trailing=_transpose_attributes,
)
def conv2d_transpose(
    dout: Tensor,
    weight: Tensor,
    input_size: Sequence[int],
    *,
    out_channel: int,
    kernel_size: Shape,
    pad_mode: str = "valid",
    pad: Shape = 0,
    pad_list: Sequence[int] | None = None,
    mode: int = 1,
    stride: Shape = 1,
    dilation: Shape = 1,
    group: int = 1,
    data_format: str = "NCHW",
) -> Tensor:
    """The gradient of `Conv2D`'s input, of shape `input_size`, when its result's is `dout`."""
    window = kernel_size, pad_mode, pad, pad_list, mode, stride, dilation
    attributes = _transpose_attributes(out_channel, *window, group, data_format)
    return engine.conv2d_transpose(dout, weight, input_size, *attributes)


def pool_window(
    owner: str, kernel_size: object, strides: object, pad_mode: object, data_format: object
) -> tuple[object, ...]:
    check_format(owner, data_format)
    padding = padding_of(owner, checked_mode(owner, pad_mode, ("valid", "same")), "padding", 0)
    return pair(owner, "kernel_size", kernel_size), pair(owner, "strides", strides), _ONES, padding


def _max_attributes(*attributes: object) -> tuple[object, ...]:
    return *pool_window("MaxPool", *attributes), False, False


def _mean_attributes(*attributes: object) -> tuple[object, ...]:
    return *pool_window("AvgPool", *attributes), False, False, 0


_POOLING = "kernel_size strides pad_mode data_format"


@table.row("MaxPool", attributes=_POOLING, native=engine.max_pool2d, trailing=_max_attributes)
def max_pool(
    x: Tensor,
    *,
    kernel_size: Shape = 1,
    strides: Shape = 1,
    pad_mode: str = "valid",
    data_format: str = "NCHW",
) -> Tensor:
    """The largest element of each window. `pad_mode` is `'valid'` or `'same'`."""
    return engine.max_pool2d(x, *_max_attributes(kernel_size, strides, pad_mode, data_format))


@table.row("AvgPool", attributes=_POOLING, native=engine.avg_pool2d, trailing=_mean_attributes)
def avg_pool(
    x: Tensor,
    *,
    kernel_size: Shape = 1,
    strides: Shape = 1,
    pad_mode: str = "VALID",
    data_format: str = "NCHW",
) -> Tensor:
    """The mean of each window. With `pad_mode='same'`, the padding does not count."""
    return engine.avg_pool2d(x, *_mean_attributes(kernel_size, strides, pad_mode, data_format))


@table.row(function="max_pool2d")
def max_pool2d(
    x: Tensor,
    kernel_size: Shape,
    stride: Shape | None = None,
    padding: Shape = 0,
    dilation: Shape = 1,
    return_indices: bool = False,
    ceil_mode: bool = False,
) -> Any:
    """The largest element of each window. The stride is the kernel's size by default.

    `return_indices` adds where each lies in its flattened plane. `ceil_mode` keeps a last window
    that reaches past the padding.
    """
    return engine.max_pool2d(
        x,
        pair("max_pool2d", "kernel_size", kernel_size),
        pair("max_pool2d", "stride", kernel_size if stride is None else stride),
        pair("max_pool2d", "dilation", dilation),
        sides("max_pool2d", "padding", padding),
        ceil_mode,
        return_indices,
    )


@table.row(function="avg_pool2d")
def avg_pool2d(
    input_x: Tensor,
    kernel_size: Shape = 1,
    stride: Shape = 1,
    padding: Shape = 0,
    ceil_mode: bool = False,
    count_include_pad: bool = True,
    divisor_override: int | None = 0,
) -> Tensor:
    """The mean of each window or, unless `divisor_override` is 0, its sum divided by that."""
    return engine.avg_pool2d(
        input_x,
        pair("avg_pool2d", "kernel_size", kernel_size),
        pair("avg_pool2d", "stride", stride),
        _ONES,
        sides("avg_pool2d", "padding", padding),
        ceil_mode,
        count_include_pad,
        0 if divisor_override is None else divisor_override,
    )
