"""Convolution and pooling on (batch, channels, depth, height, width), by the kernels for images.

A convolution moves its steps along the depth into the batch, and its kernel's depth into the
channels. Pooling takes each plane first, and then the depth.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from sporeling import _checks
from sporeling._native import Tensor
from sporeling._operators import engine
from sporeling._operators.arguments import checked_tensor, widened
from sporeling._operators.images import checked_mode
from sporeling._operators.padding import pad
from sporeling._operators.patches import same_padding, taps
from sporeling._operators.table import Shape, Table

table = Table()

Sizes = tuple[int, ...]


def triple(owner: str, name: str, value: object, low: int = 1) -> Sizes:
    """A size for the depth, the height and the width. Primitives also take `(1, 1, d, h, w)`."""
    sizes = tuple(value) if isinstance(value, tuple | list) else (value,)
    sizes = sizes[2:] if len(sizes) == 5 and sizes[:2] == (1, 1) else sizes
    if len(sizes) not in (1, 3):
        raise ValueError(f"For '{owner}', '{name}' must be an int or 3 ints, not {value}.")
    return tuple(_checks.integer(owner, name, size, low) for size in sizes) * (3 // len(sizes))


def faces(owner: str, pad_mode: object, padding: object) -> Sizes | None:
    """Padding for the front, back, top, bottom, left and right, or None for `'same'`."""
    mode = checked_mode(owner, pad_mode, ("valid", "same", "pad"))
    if isinstance(padding, tuple | list) and len(padding) == 6:
        amounts = tuple(_checks.integer(owner, "padding", each, 0) for each in padding)
    else:
        amounts = tuple(each for each in triple(owner, "padding", padding, 0) for _ in range(2))
    if mode != "pad" and any(amounts):
        raise ValueError(f"For '{owner}', padding={padding} needs pad_mode='pad', not {mode!r}.")
    return None if mode == "same" else amounts


def _shape(owner: str, name: str, x: Tensor) -> Sizes:
    if checked_tensor(owner, x).ndim != 5:
        raise ValueError(f"For '{owner}', the {name} needs five axes, but has shape {x.shape}.")
    return x.shape


@table.row(function="conv3d")
def conv3d(
    input: Tensor,
    weight: Tensor,
    bias: Tensor | None = None,
    stride: Shape = 1,
    pad_mode: str = "valid",
    padding: Shape = 0,
    dilation: Shape = 1,
    groups: int = 1,
) -> Tensor:
    """As `conv2d`, with a weight of shape (out_channels, channels / groups, depth, height, width).

    `padding` is one amount, one for each axis, or (front, back, top, bottom, left, right).
    """
    owner = "conv3d"
    (batch, channels, depth, *_), shape = (
        _shape(owner, "input", input),
        _shape(owner, "weight", weight),
    )
    if channels != shape[1] * _checks.integer(owner, "groups", groups, 1):
        raise ValueError(
            f"For '{owner}', a weight of shape {shape} in {groups} groups needs "
            f"{shape[1] * groups} channels, but the input has shape {input.shape}."
        )
    steps, gaps = triple(owner, "stride", stride), triple(owner, "dilation", dilation)
    amounts, along = faces(owner, pad_mode, padding), (shape[2], steps[0], gaps[0])
    padded = pad(input, (0, 0, 0, 0, *(amounts[:2] if amounts else same_padding(depth, *along))))
    windows = engine.gather(padded, taps(owner, padded.shape[2], *along), 2)
    images = engine.flatten(engine.flatten(engine.swapaxes(windows, 1, 2), 2, 3), 0, 1)
    window = shape[3:], steps[1:], gaps[1:], amounts and amounts[2:]
    y = engine.conv2d(images, engine.flatten(weight, 1, 2), shape[0], groups, *window)
    y = engine.swapaxes(engine.reshape(y, (batch, windows.shape[2], *y.shape[1:])), 1, 2)
    return engine.copy(y) if bias is None else engine.bias_add(y, bias)


@table.row(
    "Conv3D",
    attributes="out_channel kernel_size mode pad_mode pad stride dilation group data_format",
)
def conv3d_primitive(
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
    data_format: str = "NCDHW",
) -> Tensor:
    """`conv3d` with a weight of shape `(out_channel, channels / group, *kernel_size)`."""
    _checks.choice("Conv3D", "mode", mode, [1])
    _checks.choice("Conv3D", "data_format", data_format, ["NCDHW"])
    shape, sizes = _shape("Conv3D", "weight", weight), triple("Conv3D", "kernel_size", kernel_size)
    if (shape[0], shape[2:]) != (out_channel, sizes):
        raise ValueError(
            f"For 'Conv3D', shape {shape} is not that of {out_channel} filters of size {sizes}."
        )
    return conv3d(x, weight, None, stride, pad_mode, pad, dilation, group)


@table.row(function="conv3d_transpose")
def conv3d_transpose(
    inputs: Tensor,
    weight: Tensor,
    pad_mode: str = "valid",
    padding: Shape = 0,
    stride: Shape = 1,
    dilation: Shape = 1,
    group: int = 1,
    output_padding: Shape = 0,
) -> Tensor:
    """The gradient of `conv3d` for its input. `output_padding` makes the result that much larger.

    The weight has shape (channels, out_channels / group, depth, height, width).
    """
    owner = "conv3d_transpose"
    (batch, _, *lengths), shape = _shape(owner, "input", inputs), _shape(owner, "weight", weight)
    steps, gaps = triple(owner, "stride", stride), triple(owner, "dilation", dilation)
    extras, amounts = (
        triple(owner, "output_padding", output_padding, 0),
        faces(owner, pad_mode, padding),
    )
    mode, filters = pad_mode.lower(), shape[1] * _checks.integer(owner, "group", group, 1)
    full, crops = [], []
    for axis, (length, size, step, gap) in enumerate(
        zip(lengths, shape[2:], steps, gaps, strict=True)
    ):
        if extras[axis] >= (max(step, gap) if mode == "pad" else 1):
            raise ValueError(
                f"For '{owner}', output_padding={output_padding} needs pad_mode='pad', and a "
                "larger stride or dilation."
            )
        span = gap * (size - 1) + 1
        full.append((length - 1) * step + span)
        if mode == "pad" and amounts:
            crops.append((-amounts[2 * axis], extras[axis] - amounts[2 * axis + 1]))
        else:
            before, after = (0, 0) if amounts else same_padding(length * step, size, step, gap)
            crops.append((-before, max(step - span, 0) - after))
    images = engine.flatten(engine.swapaxes(inputs, 1, 2), 0, 1)
    grown = (images.shape[0], filters * shape[2], *full[1:])
    window = shape[3:], steps[1:], gaps[1:], (0, 0, 0, 0)
    y = engine.conv2d_transpose(images, engine.flatten(weight, 1, 2), grown, group, *window)
    y = engine.reshape(y, (batch, lengths[0], filters, shape[2], *full[1:]))
    places = taps(owner, full[0], shape[2], steps[0], gaps[0])
    sums = engine.segment_sum(engine.transpose(y, (1, 3, 0, 2, 4, 5)), places, full[0])
    return pad(engine.transpose(sums, (1, 2, 0, 3, 4)), (*crops[2], *crops[1], *crops[0]))


def _in_two_passes(
    owner: str,
    pool: Callable[..., Any],
    x: Tensor,
    window: tuple[Shape, Shape, Shape],
    amounts: Sizes | None,
) -> Tensor:
    """`pool(images, size, stride, dilation, padding)` is called for the planes, then the depth."""
    if checked_tensor(owner, x).ndim not in (4, 5):
        raise ValueError(f"For '{owner}', the input needs 4 or 5 axes, but has shape {x.shape}.")
    names = "kernel_size", "stride", "dilation"
    sizes = [triple(owner, *named) for named in zip(names, window, strict=True)]
    *leading, channels, depth, height, width = x.shape
    batch = leading[0] if leading else 1
    images = engine.reshape(x, (batch, channels * depth, height, width))
    planes = pool(images, *(each[1:] for each in sizes), amounts and amounts[2:])
    rows, columns = planes.shape[2:]
    stacks = engine.reshape(planes, (batch, channels, depth, rows * columns))
    y = pool(stacks, *((each[0], 1) for each in sizes), amounts and (*amounts[:2], 0, 0))
    return engine.reshape(y, (*leading, channels, y.shape[2], rows, columns))


def max_pooled(
    owner: str,
    x: Tensor,
    window: tuple[Shape, Shape, Shape],
    amounts: Sizes | None,
    ceil_mode: bool,
    return_indices: bool,
) -> Any:
    """`window` is the kernel's size, the stride and the dilation."""
    found: list[Tensor] = []

    def pool(images: Tensor, *sliding: object) -> Any:
        result: Any = engine.max_pool2d(images, *sliding, ceil_mode, return_indices)
        if return_indices:
            result, places = result
            found.append(places)
        return result

    y = _in_two_passes(owner, pool, x, window, amounts)
    if not return_indices:
        return y
    in_plane, in_stack = found
    flat, count = engine.flatten(in_stack, 2, 3), in_stack.shape[3]
    within = engine.gather_elements(
        engine.reshape(in_plane, (*flat.shape[:2], x.shape[-3] * count)), 2, flat
    )
    return y, engine.reshape(flat // count * (x.shape[-2] * x.shape[-1]) + within, y.shape)


def mean_pooled(
    owner: str,
    x: Tensor,
    window: tuple[Shape, Shape],
    amounts: Sizes | None,
    ceil_mode: bool,
    count_include_pad: bool,
    divisor: int | None,
) -> Tensor:
    """`window` is the kernel's size and the stride."""
    counts = _checks.instance(owner, "count_include_pad", count_include_pad, bool)
    divisor = _checks.integer(owner, "divisor_override", divisor or 0, 0)

    def pool(images: Tensor, *sliding: object) -> Tensor:
        return engine.avg_pool2d(images, *sliding, ceil_mode, counts, min(divisor, 1))

    y = _in_two_passes(owner, pool, widened(checked_tensor(owner, x)), (*window, 1), amounts)
    return engine.cast(y / divisor if divisor else y, x.dtype)


@table.row(function="max_pool3d")
def max_pool3d(
    x: Tensor,
    kernel_size: Shape,
    stride: Shape | None = None,
    padding: Shape = 0,
    dilation: Shape = 1,
    ceil_mode: bool = False,
    return_indices: bool = False,
) -> Any:
    """As `max_pool2d`, over the last three axes."""
    window = kernel_size, kernel_size if stride is None else stride, dilation
    amounts = faces("max_pool3d", "pad", padding)
    return max_pooled("max_pool3d", x, window, amounts, ceil_mode, return_indices)


@table.row("MaxPool3D", attributes="kernel_size strides pad_mode pad_list ceil_mode data_format")
def max_pool3d_primitive(
    x: Tensor,
    *,
    kernel_size: Shape = 1,
    strides: Shape = 1,
    pad_mode: str = "VALID",
    pad_list: Shape = 0,
    ceil_mode: bool | None = None,
    data_format: str = "NCDHW",
) -> Any:
    """The largest element of each window over the last three axes."""
    _checks.choice("MaxPool3D", "data_format", data_format, ["NCDHW"])
    amounts = faces("MaxPool3D", pad_mode, pad_list)
    return max_pooled("MaxPool3D", x, (kernel_size, strides, 1), amounts, bool(ceil_mode), False)


@table.row(function="avg_pool3d")
def avg_pool3d(
    input_x: Tensor,
    kernel_size: Shape = 1,
    stride: Shape = 1,
    padding: Shape = 0,
    ceil_mode: bool = False,
    count_include_pad: bool = True,
    divisor_override: int | None = 0,
) -> Tensor:
    """As `avg_pool2d`, over the last three axes."""
    options = faces("avg_pool3d", "pad", padding), ceil_mode, count_include_pad, divisor_override
    return mean_pooled("avg_pool3d", input_x, (kernel_size, stride), *options)


@table.row(
    "AvgPool3D",
    attributes="kernel_size strides pad_mode pad ceil_mode count_include_pad divisor_override "
    "data_format",
)
def avg_pool3d_primitive(
    x: Tensor,
    *,
    kernel_size: Shape = 1,
    strides: Shape = 1,
    pad_mode: str = "valid",
    pad: Shape = 0,
    ceil_mode: bool = False,
    count_include_pad: bool = True,
    divisor_override: int = 0,
    data_format: str = "NCDHW",
) -> Tensor:
    """The mean of each window over the last three axes."""
    _checks.choice("AvgPool3D", "data_format", data_format, ["NCDHW"])
    options = faces("AvgPool3D", pad_mode, pad), ceil_mode, count_include_pad, divisor_override
    return mean_pooled("AvgPool3D", x, (kernel_size, strides), *options)
