# Written by scripts/describe_api.py. Do not edit.
# ruff: noqa
# mypy: disable-error-code="override"
"""The operators as functions, which programs import as `F`."""

from collections.abc import Sequence
from sporeling._autodiff import grad as grad, value_and_grad as value_and_grad
from sporeling._native import DType, Tensor
from sporeling._transforms import (
    get_grad as get_grad, jacfwd as jacfwd, jacrev as jacrev, jvp as jvp,
    linearize as linearize, vjp as vjp
)  # fmt: skip
from sporeling._vmap import vmap as vmap
from sporeling.common._companions import is_tensor as is_tensor
from sporeling.ops._mapping import partial as partial
from typing import Any

def abs(input: Tensor | float | Sequence[Any]) -> Tensor:
    """The magnitude of each element. Its slope at 0 is 0."""

absolute = abs

def accumulate_n(x: Sequence[Tensor]) -> Tensor:
    """The elementwise sum of a list of tensors."""

def acos(input: Tensor | float | Sequence[Any]) -> Tensor:
    """The inverse cosine of each element, in radians."""

def acosh(input: Tensor) -> Tensor:
    """The inverse hyperbolic cosine of each element."""

def adaptive_avg_pool1d(input: Tensor, output_size: int | Sequence[int | None]) -> Tensor:
    """The means of windows that cover the last axis evenly."""

def adaptive_avg_pool2d(input: Tensor, output_size: int | Sequence[int | None]) -> Tensor:
    """The means of windows that cover the last two axes evenly. None keeps an axis's size."""

def adaptive_avg_pool3d(input: Tensor, output_size: int | Sequence[int | None]) -> Tensor:
    """The means of windows that cover the last three axes evenly. None keeps an axis's size."""

def adaptive_max_pool1d(input: Tensor, output_size: int | Sequence[int | None]) -> Any:
    """The largest element of windows that cover the last axis evenly."""

def adaptive_max_pool2d(
    input: Tensor, output_size: int | Sequence[int | None], return_indices: bool = False
) -> Any:
    """The largest element of windows that cover the last two axes evenly.

    `return_indices` adds where each lies in its flattened plane.
    """

def adaptive_max_pool3d(
    input: Tensor, output_size: int | Sequence[int | None], return_indices: bool = False
) -> Any:
    """As `adaptive_max_pool2d`, over the last three axes, and with int32 indices."""

def add(input: Tensor | float | Sequence[Any], other: Tensor | float | Sequence[Any]) -> Tensor:
    """`input + other`."""

def add_flags(fn: Any | None = None, **flags: bool) -> Any:
    """Has no effect: a decorator whose flags guide MindSpore's parser."""

def addbmm(
    input: Tensor, batch1: Tensor, batch2: Tensor, *, beta: float = 1, alpha: float = 1
) -> Tensor:
    """`beta * input + alpha * bmm(batch1, batch2).sum(0)`."""

def addcdiv(
    input: Tensor, tensor1: Tensor, tensor2: Tensor, value: Tensor | float | Sequence[Any] = 1
) -> Tensor:
    """`input + value * tensor1 / tensor2`."""

def addcmul(
    input: Tensor, tensor1: Tensor, tensor2: Tensor, value: Tensor | float | Sequence[Any] = 1
) -> Tensor:
    """`input + value * tensor1 * tensor2`."""

def addmm(
    input: Tensor, mat1: Tensor, mat2: Tensor, *, beta: float = 1, alpha: float = 1
) -> Tensor:
    """`beta * input + alpha * mm(mat1, mat2)`."""

def addmv(input: Tensor, mat: Tensor, vec: Tensor, *, beta: float = 1, alpha: float = 1) -> Tensor:
    """`beta * input + alpha * mv(mat, vec)`."""

addn = accumulate_n

def addr(x: Tensor, vec1: Tensor, vec2: Tensor, beta: float = 1, alpha: float = 1) -> Tensor:
    """`beta * x + alpha * outer(vec1, vec2)`."""

def adjoint(x: Tensor) -> Tensor:
    """A view with the last two axes exchanged."""

def affine_grid(theta: Tensor, size: Sequence[int], align_corners: bool = False) -> Tensor:
    """The grid for `grid_sample` that maps outputs of shape `size` through the matrices `theta`."""

def all(
    input: Tensor,
    axis: int | Sequence[int] | None = None,
    keep_dims: bool = False,
    *,
    dim: int | Sequence[int] | None = None,
    keepdim: bool = False,
) -> Tensor:
    """Whether every element over `axis` is true or not zero."""

def amax(
    input: Tensor,
    axis: int | Sequence[int] | None = None,
    keepdims: bool = False,
    *,
    initial: float | None = None,
    where: Tensor | float | Sequence[Any] | None = None,
) -> Tensor:
    """The largest element over `axis`, among `initial` and those that `where` marks."""

def amin(
    input: Tensor,
    axis: int | Sequence[int] | None = None,
    keepdims: bool = False,
    *,
    initial: float | None = None,
    where: Tensor | float | Sequence[Any] | None = None,
) -> Tensor:
    """The smallest element over `axis`, among `initial` and those that `where` marks."""

def aminmax(
    input: Tensor, *, axis: int | Sequence[int] | None = 0, keepdims: bool = False
) -> tuple[Tensor, Tensor]:
    """The smallest and the largest elements over `axis`."""

def any(
    input: Tensor,
    axis: int | Sequence[int] | None = None,
    keep_dims: bool = False,
    *,
    dim: int | Sequence[int] | None = None,
    keepdim: bool = False,
) -> Tensor:
    """Whether some element over `axis` is true or not zero."""

def approximate_equal(
    x: Tensor, y: Tensor | float | Sequence[Any], tolerance: float = 1e-05
) -> Tensor:
    """Whether `abs(x - y) < tolerance`."""

def arange(
    start: Tensor | float = 0,
    end: Tensor | float | None = None,
    step: Tensor | float = 1,
    *,
    dtype: object = None,
) -> Tensor:
    """`start`, `start + step` and so on, short of `end`. Ints give int64, and floats float32."""

arccos = acos
arccosh = acosh

def arcsin(input: Tensor | float | Sequence[Any]) -> Tensor:
    """The inverse sine of each element, in radians."""

def arcsinh(input: Tensor) -> Tensor:
    """The inverse hyperbolic sine of each element."""

def arctan(input: Tensor | float | Sequence[Any]) -> Tensor:
    """The inverse tangent of each element, in radians."""

def arctan2(input: Tensor | float | Sequence[Any], other: Tensor | float | Sequence[Any]) -> Tensor:
    """The angle of the point (`other`, `input`)."""

def arctanh(input: Tensor) -> Tensor:
    """The inverse hyperbolic tangent of each element."""

def argmax(
    input: Tensor,
    axis: int | None = None,
    keepdims: bool = False,
    *,
    dim: int | None = None,
    keepdim: bool = False,
) -> Tensor:
    """The index of the first largest element along `axis`, or in the flattened tensor."""

def argmin(
    input: Tensor,
    axis: int | None = None,
    keepdims: bool = False,
    *,
    dim: int | None = None,
    keepdim: bool = False,
) -> Tensor:
    """The index of the first smallest element along `axis`, or in the flattened tensor."""

def argsort(
    input: Tensor,
    axis: int = -1,
    descending: bool = False,
    stable: bool = False,
    *,
    dim: int | None = None,
) -> Tensor:
    """The int32 indices that `sort` gives."""

def argwhere(input: Tensor | float | Sequence[Any]) -> Tensor:
    """The int64 position of each element that is not zero, a row each."""

asin = arcsin
asinh = arcsinh

def assign(
    variable: Tensor | float | Sequence[Any], value: Tensor | float | Sequence[Any]
) -> Tensor:
    """Writes `value`, cast and broadcast, into `variable`."""

def assign_add(
    variable: Tensor | float | Sequence[Any], value: Tensor | float | Sequence[Any]
) -> Tensor:
    """Adds `value` to `variable` in place."""

def assign_sub(
    variable: Tensor | float | Sequence[Any], value: Tensor | float | Sequence[Any]
) -> Tensor:
    """Subtracts `value` from `variable` in place."""

atan = arctan
atan2 = arctan2
atanh = arctanh

def atleast_1d(inputs: Tensor | tuple[Tensor, ...] | list[Tensor]) -> Any:
    """A tensor, or each of a list, with axes of size 1 added until it has 1."""

def atleast_2d(inputs: Tensor | tuple[Tensor, ...] | list[Tensor]) -> Any:
    """A tensor, or each of a list, with axes of size 1 added until it has 2."""

def atleast_3d(inputs: Tensor | tuple[Tensor, ...] | list[Tensor]) -> Any:
    """A tensor, or each of a list, with axes of size 1 added until it has 3."""

def avg_pool1d(
    input_x: Tensor,
    kernel_size: int = 1,
    stride: int = 1,
    padding: int | Sequence[int] = 0,
    ceil_mode: bool = False,
    count_include_pad: bool = True,
) -> Tensor:
    """The mean of each window along the last axis."""

def avg_pool2d(
    input_x: Tensor,
    kernel_size: int | Sequence[int] = 1,
    stride: int | Sequence[int] = 1,
    padding: int | Sequence[int] = 0,
    ceil_mode: bool = False,
    count_include_pad: bool = True,
    divisor_override: int | None = 0,
) -> Tensor:
    """The mean of each window or, unless `divisor_override` is 0, its sum divided by that."""

def avg_pool3d(
    input_x: Tensor,
    kernel_size: int | Sequence[int] = 1,
    stride: int | Sequence[int] = 1,
    padding: int | Sequence[int] = 0,
    ceil_mode: bool = False,
    count_include_pad: bool = True,
    divisor_override: int | None = 0,
) -> Tensor:
    """As `avg_pool2d`, over the last three axes."""

def baddbmm(
    input: Tensor, batch1: Tensor, batch2: Tensor, beta: float = 1, alpha: float = 1
) -> Tensor:
    """`beta * input + alpha * bmm(batch1, batch2)`."""

def batch_dot(x1: Tensor, x2: Tensor, axes: Any = None) -> Tensor:
    """For each index of axis 0, the sum over one axis of each: by default, as `dot` does."""

def batch_norm(
    input_x: Tensor,
    running_mean: Tensor,
    running_var: Tensor,
    weight: Tensor,
    bias: Tensor,
    training: bool = False,
    momentum: float = 0.1,
    eps: float = 1e-05,
) -> Tensor:
    """`(x - mean) / sqrt(variance + eps) * weight + bias` for each channel, which is axis 1.

    In training, the mean and the variance are the batch's, and the running ones move towards them
    by the share `momentum`. The running variance is unbiased.
    """

def bernoulli(input: Tensor, p: Tensor | float = 0.5, seed: int | None = None) -> Tensor:
    """Ones with probability `p`, else zeros, in the shape and the type of `input`."""

def bias_add(input_x: Tensor, bias: Tensor, *, data_format: str = "NCHW") -> Tensor:
    """Adds `bias` along the channel axis: axis 1, or the last one for `'NHWC'`."""

def bidense(input1: Tensor, input2: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
    """`input1 @ weight[k] @ input2 + bias[k]` for each output `k`, over the last axes."""

def binary_cross_entropy(
    logits: Tensor, labels: Tensor, weight: Tensor | None = None, reduction: str = "mean"
) -> Tensor:
    """The loss of each probability in `logits` against that in `labels`, times its `weight`."""

def binary_cross_entropy_with_logits(
    input: Tensor,
    target: Tensor,
    weight: Tensor | None = None,
    pos_weight: Tensor | None = None,
    reduction: str = "mean",
) -> Tensor:
    """The loss of each logit against the probability in `target`.

    `weight` scales each loss, and `pos_weight` only its positive term.
    """

def bincount(input: Tensor, weights: Tensor | None = None, minlength: int = 0) -> Tensor:
    """How often each integer from 0 up occurs, as float32, or the sum of its `weights`."""

def bitwise_and(
    input: Tensor | float | Sequence[Any], other: Tensor | float | Sequence[Any]
) -> Tensor:
    """`input & other`."""

def bitwise_left_shift(
    input: Tensor | float | Sequence[Any], other: Tensor | float | Sequence[Any]
) -> Tensor:
    """`input << other`."""

def bitwise_or(
    input: Tensor | float | Sequence[Any], other: Tensor | float | Sequence[Any]
) -> Tensor:
    """`input | other`."""

def bitwise_right_shift(
    input: Tensor | float | Sequence[Any], other: Tensor | float | Sequence[Any]
) -> Tensor:
    """`input >> other`, which keeps the sign."""

def bitwise_xor(
    input: Tensor | float | Sequence[Any], other: Tensor | float | Sequence[Any]
) -> Tensor:
    """`input ^ other`."""

def blackman_window(window_length: int, periodic: bool = True, *, dtype: object = None) -> Tensor:
    """The sum of cosines with the weights (0.42, -0.5, 0.08), over one period.

    It is Float32 by default. `periodic` leaves out the last point, which repeats the first.
    """

def block_diag(*inputs: Tensor) -> Tensor:
    """A matrix with the inputs along its diagonal. A vector counts as a row."""

def bmm(
    input_x: Tensor, mat2: Tensor, *, transpose_a: bool = False, transpose_b: bool = False
) -> Tensor:
    """The products of the matrices on the last two axes, which can be transposed first."""

def bool_and(a: Any, b: Any, /) -> Any:
    """Same as a & b."""

def bool_not(a: Any, /) -> Any:
    """Same as not a."""

def bool_or(a: Any, b: Any, /) -> Any:
    """Same as a | b."""

def broadcast_to(input: Tensor, shape: int | Sequence[int]) -> Tensor:
    """`input` stretched to `shape` without a copy. A size of -1 keeps the input's."""

def bucketize(
    input: Tensor, boundaries: Tensor | Sequence[float], *, right: bool = False
) -> Tensor:
    """How many of the sorted `boundaries` each element exceeds, or with `right` reaches."""

def cartesian_prod(*inputs: Tensor) -> Tensor:
    """A row for each way to take one element from each vector."""

def cast(input: Tensor | float | Sequence[Any], dtype: object) -> Tensor:
    """`input` in `dtype`. Floats become integers by rounding towards zero."""

def cat(tensors: Sequence[Tensor], axis: int = 0) -> Tensor:
    """Joins tensors of one type along an axis that they have."""

def cdist(x1: Tensor, x2: Tensor, p: float = 2.0) -> Tensor:
    """The `p`-norm of the difference between each row of `x1` and each row of `x2`."""

def ceil(input: Tensor | float | Sequence[Any]) -> Tensor:
    """Each element rounded up."""

def celu(x: Tensor, alpha: float = 1.0) -> Tensor:
    """`x` where it is positive, else `alpha * (exp(x / alpha) - 1)`."""

def channel_shuffle(x: Tensor, groups: int) -> Tensor:
    """Deals out the channels of `groups` equal groups in turn, one from each."""

def cholesky(input_x: Tensor, upper: bool = False) -> Tensor:
    """The lower triangle `L` for which `L @ L.T` is the input, or with `upper` its transpose.

    The input must be symmetric, and so is the gradient.
    """

def chunk(
    input: Tensor, chunks: int, axis: int = 0, *, dim: int | None = None
) -> tuple[Tensor, ...]:
    """At most `chunks` pieces along `axis`, all of one size but the last."""

def clamp(
    input: Tensor,
    min: Tensor | float | Sequence[Any] | None = None,
    max: Tensor | float | Sequence[Any] | None = None,
) -> Tensor:
    """Each element raised to `min`, then lowered to `max`. One of the two may be None."""

clip = clamp

def clip_by_global_norm(
    x: Tensor | Sequence[Tensor], clip_norm: float = 1.0, use_norm: None = None
) -> Any:
    """Scales the tensors alike, so that their joint Euclidean norm is at most `clip_norm`."""

def clip_by_norm(
    x: Tensor | Sequence[Tensor],
    max_norm: float,
    norm_type: float = 2.0,
    error_if_nonfinite: bool = False,
) -> Any:
    """Scales the tensors by `max_norm / (their joint norm + 1e-6)`, if that is below 1."""

def clip_by_value(
    x: Tensor | Sequence[Tensor],
    clip_value_min: Tensor | float | Sequence[Any] | None = None,
    clip_value_max: Tensor | float | Sequence[Any] | None = None,
) -> Any:
    """`clamp` of a tensor, or of each in a list."""

def column_stack(tensors: Sequence[Tensor]) -> Tensor:
    """Joins tensors along axis 1. A vector counts as a column."""

concat = cat

def conv1d(
    input: Tensor,
    weight: Tensor,
    bias: Tensor | None = None,
    stride: int | Sequence[int] = 1,
    pad_mode: str = "valid",
    padding: int | Sequence[int] = 0,
    dilation: int | Sequence[int] = 1,
    groups: int = 1,
) -> Tensor:
    """As `conv2d`, with a weight of shape (out_channels, channels / groups, kernel_size)."""

def conv2d(
    input: Tensor,
    weight: Tensor,
    bias: Tensor | None = None,
    stride: int | Sequence[int] = 1,
    pad_mode: str = "valid",
    padding: int | Sequence[int] = 0,
    dilation: int | Sequence[int] = 1,
    groups: int = 1,
) -> Tensor:
    """Slides each filter of `weight` over the images, with no flip, and adds its `bias`.

    `pad_mode` is `'valid'` for no padding, `'same'` for one output for each stride, or `'pad'` for
    `padding`: one amount, (height, width), or (top, bottom, left, right).
    """

def conv3d(
    input: Tensor,
    weight: Tensor,
    bias: Tensor | None = None,
    stride: int | Sequence[int] = 1,
    pad_mode: str = "valid",
    padding: int | Sequence[int] = 0,
    dilation: int | Sequence[int] = 1,
    groups: int = 1,
) -> Tensor:
    """As `conv2d`, with a weight of shape (out_channels, channels / groups, depth, height, width).

    `padding` is one amount, one for each axis, or (front, back, top, bottom, left, right).
    """

def conv3d_transpose(
    inputs: Tensor,
    weight: Tensor,
    pad_mode: str = "valid",
    padding: int | Sequence[int] = 0,
    stride: int | Sequence[int] = 1,
    dilation: int | Sequence[int] = 1,
    group: int = 1,
    output_padding: int | Sequence[int] = 0,
) -> Tensor:
    """The gradient of `conv3d` for its input. `output_padding` makes the result that much larger.

    The weight has shape (channels, out_channels / group, depth, height, width).
    """

def copysign(x: Tensor, other: Tensor | float | Sequence[Any]) -> Tensor:
    """The magnitude of `x` with the sign of `other`."""

def cos(input: Tensor | float | Sequence[Any]) -> Tensor:
    """The cosine of each element, taken in radians."""

def cosh(input: Tensor | float | Sequence[Any]) -> Tensor:
    """The hyperbolic cosine of each element."""

def cosine_embedding_loss(
    input1: Tensor, input2: Tensor, target: Tensor, margin: float = 0.0, reduction: str = "mean"
) -> Tensor:
    """Of two rows' cosine: `1 - cos` where the target is 1, `max(0, cos - margin)` at -1."""

def cosine_similarity(x1: Tensor, x2: Tensor, dim: int = 1, eps: float = 1e-08) -> Tensor:
    """The cosine of the angle between the vectors along `dim`. The divisor is at least `eps`."""

def count_nonzero(
    x: Tensor,
    axis: int | Sequence[int] | None = (),
    keep_dims: bool = False,
    dtype: object = ...,
    *,
    dim: int | Sequence[int] | None = None,
) -> Tensor:
    """How many elements over `axis` are not zero."""

def cov(
    input: Tensor,
    *,
    correction: int = 1,
    fweights: Tensor | None = None,
    aweights: Tensor | None = None,
) -> Tensor:
    """The covariances of the rows. `fweights` counts each column, and `aweights` weighs it."""

def cross(input: Tensor, other: Tensor, dim: int | None = None) -> Tensor:
    """The cross products of the vectors along `dim`, or along the first axis of size 3."""

def cross_entropy(
    input: Tensor,
    target: Tensor,
    weight: Tensor | None = None,
    ignore_index: int = -100,
    reduction: str = "mean",
    label_smoothing: float = 0.0,
) -> Tensor:
    """The loss of logits, with classes on axis 1, against class indices or probabilities.

    Args:
        input: logits of shape (C,), (N, C) or (N, C, ...).
        target: integer indices in that shape without C, or probabilities in the same shape.
        weight: a factor for each class. With indices, the mean divides by the factors' sum.
        ignore_index: an index that adds nothing to the loss or to the count.
        reduction: `'mean'`, `'sum'` or `'none'`.
        label_smoothing: the share of each target that is spread evenly over the classes.
    """

def ctc_loss(
    log_probs: Tensor,
    targets: Tensor,
    input_lengths: Tensor | Sequence[int],
    target_lengths: Tensor | Sequence[int],
    blank: int = 0,
    reduction: str = "mean",
    zero_infinity: bool = False,
) -> tuple[Tensor, Tensor]:
    """The loss of (time, batch, classes) against padded (batch, length), and the forward table.

    `'mean'` divides each loss by its target's length first. A target that its input is too short
    for has an infinite loss, or 0 with `zero_infinity`.
    """

def cummax(input: Tensor, axis: int) -> tuple[Tensor, Tensor]:
    """The largest elements so far along `axis`, and the int64 index of the last of each."""

def cummin(input: Tensor, axis: int) -> tuple[Tensor, Tensor]:
    """The smallest elements so far along `axis`, and the int32 index of the last of each."""

def cumprod(input: Tensor, dim: int, dtype: object = None) -> Tensor:
    """Running products along `dim`, in `dtype`. Without one, integers and booleans give int64."""

def cumsum(
    x: Tensor, axis: int | None = None, dtype: object = None, *, dim: int | None = None
) -> Tensor:
    """Running sums along `axis`, or over the flattened tensor, in `dtype`."""

def deepcopy(input_x: Tensor | float | Sequence[Any]) -> Tensor:
    """A copy. Gradients pass through."""

def deg2rad(x: Tensor) -> Tensor:
    """Degrees as radians."""

def dense(input: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
    """`input @ weight.T + bias`."""

def depend(value: Any, expr: object) -> Any:
    """`value`. Writes take effect in program order in both modes, so `expr` has already run."""

def det(input: Tensor) -> Tensor:
    """The determinant of each matrix."""

def diag(input: Tensor) -> Tensor:
    """A tensor with the input's axes twice over, that holds it where both indices are equal."""

def diag_embed(input: Tensor, offset: int = 0, dim1: int = -2, dim2: int = -1) -> Tensor:
    """Square matrices on two axes, with the input's last axis as their diagonal `offset`."""

def diagflat(input: Tensor, offset: int = 0) -> Tensor:
    """A square matrix with all the elements as its diagonal `offset`."""

def diagonal(input: Tensor, offset: int = 0, dim1: int = 0, dim2: int = 1) -> Tensor:
    """A copy of diagonal `offset` of the matrices on two axes, as a last axis in their place."""

def diagonal_scatter(
    input: Tensor, src: Tensor, offset: int = 0, dim1: int = 0, dim2: int = 1
) -> Tensor:
    """A copy with `src` where `diagonal` would look."""

def diff(
    x: Tensor,
    n: int = 1,
    axis: int = -1,
    prepend: Tensor | None = None,
    append: Tensor | None = None,
) -> Tensor:
    """Each slice along `axis` less the one before, `n` times over, once the ends are joined on."""

def digamma(input: Tensor) -> Tensor:
    """The derivative of `lgamma`."""

def dist(input: Tensor, other: Tensor, p: float = 2) -> Tensor:
    """The `p`-norm of all of `input - other`."""

def div(
    input: Tensor | float | Sequence[Any],
    other: Tensor | float | Sequence[Any],
    *,
    rounding_mode: str | None = None,
) -> Tensor:
    """`input / other`. `rounding_mode` is None for true division, `'floor'` or `'trunc'`."""

divide = div

def dot(input: Tensor, other: Tensor) -> Tensor:
    """NumPy's `dot`: sums over the last axis of `input` and the last but one of `other`."""

def dropout(
    input: Tensor, p: float = 0.5, training: bool = True, seed: int | None = None
) -> Tensor:
    """In training, zeroes each element with probability `p`, and divides the rest by `1 - p`."""

def dropout1d(input: Tensor, p: float = 0.5, training: bool = True) -> Tensor:
    """As `dropout`, but each row along the last axis is kept or zeroed as a whole."""

def dropout2d(input: Tensor, p: float = 0.5, training: bool = True) -> Tensor:
    """As `dropout`, but each plane on the last two axes is kept or zeroed as a whole."""

def dropout3d(input: Tensor, p: float = 0.5, training: bool = True) -> Tensor:
    """As `dropout`, but each volume on the last three axes is kept or zeroed as a whole."""

def dsplit(input: Tensor, indices_or_sections: Any) -> tuple[Tensor, ...]:
    """`tensor_split` along axis 2."""

def dstack(tensors: Sequence[Tensor]) -> Tensor:
    """Joins tensors along axis 2, as `atleast_3d` shapes them."""

def dtype(x: Tensor) -> DType:
    """The type of the elements."""

def dyn_shape(input_x: Tensor) -> Tensor:
    """The size of each axis, as an int64 vector."""

def einsum(equation: str, *operands: Any) -> Tensor:
    """Sums of products in Einstein's notation, such as `'bik,bkj->bij'`, as NumPy reads it.

    Operands are multiplied from left to right, so their order decides the cost.
    """

def elu(input_x: Tensor, alpha: float = 1.0) -> Tensor:
    """`input_x` where it is positive, else `alpha * (exp(input_x) - 1)`."""

def embedding(
    input: Tensor,
    weight: Tensor,
    padding_idx: int | None = None,
    max_norm: float | None = None,
    norm_type: float = 2.0,
    scale_grad_by_freq: bool = False,
) -> Tensor:
    """The row of `weight` for each index. Row `padding_idx` gets no gradient.

    With `max_norm`, the chosen rows are first scaled down to that norm, in place.
    """

def eps(x: Tensor) -> Tensor:
    """The gap between 1 and the next number of `x`'s float type, in the shape of `x`."""

def eq(input: Tensor | float | Sequence[Any], other: Tensor | float | Sequence[Any]) -> Tensor:
    """`input == other`, for each pair of elements."""

equal = eq

def erf(input: Tensor | float | Sequence[Any]) -> Tensor:
    """Gauss's error function of each element."""

def erfc(input: Tensor | float | Sequence[Any]) -> Tensor:
    """`1 - erf(input)`, accurate where that is tiny."""

def erfinv(input: Tensor) -> Tensor:
    """The number whose `erf` each element is."""

def exp(input: Tensor | float | Sequence[Any]) -> Tensor:
    """e to the power of each element."""

def exp2(input: Tensor) -> Tensor:
    """2 to the power of each element."""

def expand_as(input: Tensor, other: Tensor) -> Tensor:
    """`input` stretched to the shape of `other`."""

def expand_dims(
    input_x: Tensor | float | Sequence[Any], axis: Tensor | float | Sequence[Any]
) -> Tensor:
    """A view with a new axis of size 1 at `axis`."""

def expm1(input: Tensor | float | Sequence[Any]) -> Tensor:
    """`exp(input) - 1`, accurate near 0."""

def eye(n: int, m: int | None = None, dtype: object = None) -> Tensor:
    """An `n` by `m` matrix with ones on its diagonal, float32 by default."""

def fast_gelu(x: Tensor) -> Tensor:
    """`x * sigmoid(1.702 * x)`."""

def fill(type: object, shape: int | Sequence[int], value: Tensor | float) -> Tensor:
    """A tensor of the given type that holds `value` everywhere."""

def fills(x: Tensor, value: float) -> Tensor:
    """A new tensor of `value`, in the shape and the type of `x`."""

def flatten(input: Tensor, order: str = "C", *, start_dim: int = 1, end_dim: int = -1) -> Tensor:
    """Merges the axes from `start_dim` to `end_dim`. Order `'F'` reverses all axes first."""

def flip(input: Tensor, dims: int | Sequence[int] | None) -> Tensor:
    """The elements in reverse order along each of `dims`."""

def fliplr(input: Tensor) -> Tensor:
    """The elements in reverse order along axis 1."""

def flipud(input: Tensor) -> Tensor:
    """The elements in reverse order along axis 0."""

def float_power(
    input: Tensor | float | Sequence[Any], exponent: Tensor | float | Sequence[Any]
) -> Tensor:
    """`input ** exponent`, in float64."""

def floor(input: Tensor | float | Sequence[Any]) -> Tensor:
    """Each element rounded down."""

def floor_div(x: Tensor | float | Sequence[Any], y: Tensor | float | Sequence[Any]) -> Tensor:
    """`x // y`."""

def floor_divide(
    input: Tensor | float | Sequence[Any], other: Tensor | float | Sequence[Any]
) -> Tensor:
    """`input // other`, which rounds down."""

def floor_mod(x: Tensor | float | Sequence[Any], y: Tensor | float | Sequence[Any]) -> Tensor:
    """`x % y`."""

floordiv = floor_div
floormod = floor_mod

def fmax(input: Tensor, other: Tensor | float | Sequence[Any]) -> Tensor:
    """The larger of each pair of elements, where a NaN loses."""

def fmin(input: Tensor, other: Tensor | float | Sequence[Any]) -> Tensor:
    """The smaller of each pair of elements, where a NaN loses."""

def fmod(input: Tensor | float | Sequence[Any], other: Tensor | float | Sequence[Any]) -> Tensor:
    """The remainder that has the sign of `input`."""

def fold(
    input: Tensor,
    output_size: int | Sequence[int] | Tensor,
    kernel_size: int | Sequence[int],
    dilation: int | Sequence[int] = 1,
    padding: int | Sequence[int] = 0,
    stride: int | Sequence[int] = 1,
) -> Tensor:
    """Adds the columns that `unfold` gives back into images of size `output_size`."""

def frac(x: Tensor) -> Tensor:
    """What lies after the point of each element, with the element's sign."""

def full(size: int | Sequence[int], fill_value: Tensor | float, *, dtype: object = None) -> Tensor:
    """A tensor that holds `fill_value` everywhere, by default in that value's type."""

def full_like(input: Tensor, fill_value: float, *, dtype: object = None) -> Tensor:
    """A new tensor of `fill_value`, in the shape of `input`, and by default in its type."""

def gamma(shape: tuple[int, ...], alpha: Tensor, beta: Tensor, seed: int | None = None) -> Tensor:
    """Float32 draws from the gamma distribution of shape `alpha` and scale `beta`."""

def gather(input_params: Tensor, input_indices: Tensor, axis: int, batch_dims: int = 0) -> Tensor:
    """The slices along `axis` that the indices name, as NumPy's `take` gives them.

    The first `batch_dims` axes of both are shared, so each entry of the batch has its own indices.
    """

def gather_d(input: Tensor, dim: int, index: Tensor) -> Tensor:
    """For each position of `index`, the element there, with its place on `dim` replaced by it."""

gather_elements = gather_d

def gather_nd(
    input_x: Tensor | float | Sequence[Any], indices: Tensor | float | Sequence[Any]
) -> Tensor:
    """The blocks of `input_x` at the positions that lie along the last axis of `indices`."""

def gaussian_nll_loss(
    x: Tensor,
    target: Tensor,
    var: Tensor,
    full: bool = False,
    eps: float = 1e-06,
    reduction: str = "mean",
) -> Tensor:
    """The surprise of `target` under a normal distribution. `full` adds the constant term."""

def gcd(input: Tensor, other: Tensor) -> Tensor:
    """The greatest common divisor of each pair of integers."""

def ge(input: Tensor | float | Sequence[Any], other: Tensor | float | Sequence[Any]) -> Tensor:
    """`input >= other`."""

def gelu(input: Tensor, approximate: str = "none") -> Tensor:
    """`input` times the normal distribution function: exact, or in the `'tanh'` approximation."""

def ger(input: Tensor, vec2: Tensor) -> Tensor:
    """The matrix of all products of two vectors' elements."""

def glu(x: Tensor, axis: int = -1) -> Tensor:
    """The first half along `axis`, times the sigmoid of the second."""

def greater(input: Tensor | float | Sequence[Any], other: Tensor | float | Sequence[Any]) -> Tensor:
    """`input > other`."""

greater_equal = ge

def grid_sample(
    input: Tensor,
    grid: Tensor,
    mode: str = "bilinear",
    padding_mode: str = "zeros",
    align_corners: bool | None = None,
) -> Tensor:
    """Reads `input` at each (x, y) or (x, y, z) of `grid`, where -1 and 1 are its edges.

    `mode` is `'bilinear'` or `'nearest'`. Beyond the edges lie `'zeros'`, the `'border'`, or a
    `'reflection'`. With `align_corners`, the edges pass through the centres of the corner pixels.
    """

def group_norm(
    input: Tensor,
    num_groups: int,
    weight: Tensor | None = None,
    bias: Tensor | None = None,
    eps: float = 1e-05,
) -> Tensor:
    """Normalises each sample's groups of channels, then scales and shifts each channel."""

gt = greater

def gumbel_softmax(logits: Tensor, tau: float = 1.0, hard: bool = False, dim: int = -1) -> Tensor:
    """`softmax((logits + Gumbel noise) / tau)`. `hard` makes it one-hot, with the same gradient."""

def hann_window(window_length: int, periodic: bool = True, *, dtype: object = None) -> Tensor:
    """The sum of cosines with the weights (0.5, -0.5), over one period.

    It is Float64 by default. `periodic` leaves out the last point, which repeats the first.
    """

def hardshrink(input: Tensor, lambd: float = 0.5) -> Tensor:
    """0 within `lambd` of 0, and else `input`."""

def hardsigmoid(input: Tensor | float | Sequence[Any]) -> Tensor:
    """`relu6(input + 3) / 6`."""

def hardswish(input: Tensor | float | Sequence[Any]) -> Tensor:
    """`input * hardsigmoid(input)`."""

def hardtanh(input: Tensor, min_val: float = -1.0, max_val: float = 1.0) -> Tensor:
    """Each element, held between the two bounds."""

def heaviside(input: Tensor, values: Tensor) -> Tensor:
    """0 where `input` is negative, 1 where it is positive, and `values` where it is 0."""

def hinge_embedding_loss(
    inputs: Tensor, targets: Tensor, margin: float = 1.0, reduction: str = "mean"
) -> Tensor:
    """`inputs` where the target is 1, and `max(0, margin - inputs)` where it is -1."""

def histc(input: Tensor, bins: int = 100, min: float = 0.0, max: float = 0.0) -> Tensor:
    """The counts in equal bins from `min` to `max`, or if those are equal, over all elements."""

def hsplit(input: Tensor, indices_or_sections: Any) -> tuple[Tensor, ...]:
    """`tensor_split` along axis 1."""

def hstack(tensors: Sequence[Tensor]) -> Tensor:
    """Joins tensors along axis 1, or vectors end to end."""

def huber_loss(
    input: Tensor, target: Tensor, reduction: str = "mean", delta: float = 1.0
) -> Tensor:
    """`delta` times `smooth_l1_loss` with `beta=delta`."""

def hyper_add(x: Any, y: Any) -> Any:
    """Adds two values, or the leaves of two nested tuples."""

def hypot(input: Tensor, other: Tensor) -> Tensor:
    """`sqrt(input ** 2 + other ** 2)`, without overflow."""

def identity(x: Any) -> Any:
    """Its argument."""

def index_add(
    x: Tensor,
    indices: Tensor,
    y: Tensor,
    axis: int,
    use_lock: bool = True,
    check_index_bound: bool = True,
) -> Tensor:
    """Adds `y`, in place, to the slices of `x` along `axis` that `indices` names."""

def index_fill(x: Tensor, axis: int, index: Tensor, value: Tensor | float) -> Tensor:
    """A copy with `value` in the slices along `axis` that `index` names."""

def index_select(
    input: Tensor, axis: int | None = None, index: Tensor | None = None, *, dim: int | None = None
) -> Tensor:
    """The slices along `axis` that `index` names."""

def inner(input: Tensor, other: Tensor) -> Tensor:
    """Sums over the last axis of both. A tensor with no axes just multiplies."""

def inplace_add(x: Tensor, v: Tensor, indices: Tensor | int | Sequence[int]) -> Tensor:
    """Despite the name, a copy of `x` whose rows `indices` are increased by `v`."""

def inplace_sub(x: Tensor, v: Tensor, indices: Tensor | int | Sequence[int]) -> Tensor:
    """Despite the name, a copy of `x` whose rows `indices` are decreased by `v`."""

def inplace_update(x: Tensor, v: Tensor, indices: Tensor | int | Sequence[int]) -> Tensor:
    """Despite the name, a copy of `x` whose rows `indices` are replaced by `v`."""

def interpolate(
    input: Tensor,
    size: int | Sequence[int] | None = None,
    scale_factor: float | Sequence[float] | None = None,
    mode: str = "nearest",
    align_corners: bool | None = None,
    recompute_scale_factor: bool | None = None,
) -> Tensor:
    """Resizes the axes after the batch and the channels, to `size` or by `scale_factor`.

    `mode` is `'nearest'`, `'nearest-exact'`, `'area'`, `'linear'`, `'bilinear'`, `'bicubic'` or
    `'trilinear'`. With `align_corners`, the last four map the corner samples onto each other.
    With `recompute_scale_factor`, the factor only decides the size.
    """

def intopk(x1: Tensor, x2: Tensor, k: int) -> Tensor:
    """For each row of scores, whether fewer than `k` beat that of its class in `x2`."""

def inv(input: Tensor | float | Sequence[Any]) -> Tensor:
    """One over each element."""

def inverse(input: Tensor, *, adjoint: bool = False) -> Tensor:
    """The inverse of each matrix, or with `adjoint` of its transpose."""

def invert(x: Tensor | float | Sequence[Any]) -> Tensor:
    """Each integer with its bits flipped."""

def is_complex(input: Tensor) -> bool:
    """False for every tensor, since no type here is complex."""

def is_floating_point(input: Tensor) -> bool:
    """Whether the elements have a float type."""

def is_nonzero(input: Tensor) -> bool:
    """Whether the only element is not zero."""

def isclose(
    input: Tensor, other: Tensor, rtol: float = 1e-05, atol: float = 1e-08, equal_nan: bool = False
) -> Tensor:
    """Whether `abs(input - other) <= atol + rtol * abs(other)`. An infinity is close to itself."""

def isfinite(input: Tensor | float | Sequence[Any]) -> Tensor:
    """Whether each element is neither infinite nor NaN."""

def isinf(input: Tensor | float | Sequence[Any]) -> Tensor:
    """Whether each element is infinite."""

def isnan(input: Tensor | float | Sequence[Any]) -> Tensor:
    """Whether each element is NaN."""

def isneginf(input: Tensor) -> Tensor:
    """Whether each element is negative infinity."""

def isposinf(input: Tensor) -> Tensor:
    """Whether each element is positive infinity."""

def kl_div(logits: Tensor, labels: Tensor, reduction: str = "mean") -> Tensor:
    """`labels * (log(labels) - logits)`, where `logits` are logarithms of probabilities.

    The reduction `'batchmean'` divides the sum by the size of axis 0.
    """

def kron(input: Tensor, other: Tensor) -> Tensor:
    """The Kronecker product: a copy of `other` for each element of `input`, times that element."""

def l1_loss(input: Tensor, target: Tensor, reduction: str = "mean") -> Tensor:
    """The absolute differences."""

def laplace(
    shape: int | Sequence[int],
    mean: Tensor | float,
    lambda_param: Tensor | float,
    seed: int | None = None,
) -> Tensor:
    """`standard_laplace(shape) * lambda_param + mean`."""

def layer_norm(
    input: Tensor,
    normalized_shape: int | Sequence[int],
    weight: Tensor | None = None,
    bias: Tensor | None = None,
    eps: float = 1e-05,
) -> Tensor:
    """`(x - mean) / sqrt(variance + eps) * weight + bias` over the last axes, of that shape."""

def lcm(input: Tensor, other: Tensor) -> Tensor:
    """The least common multiple of each pair of integers."""

def ldexp(x: Tensor, other: Tensor) -> Tensor:
    """`x * 2 ** other`."""

def le(input: Tensor | float | Sequence[Any], other: Tensor | float | Sequence[Any]) -> Tensor:
    """`input <= other`."""

def leaky_relu(input: Tensor, alpha: float = 0.2) -> Tensor:
    """`input` where it is positive, else `alpha * input`."""

def lerp(input: Tensor, end: Tensor, weight: Tensor | float) -> Tensor:
    """`input + weight * (end - input)`."""

def less(input: Tensor | float | Sequence[Any], other: Tensor | float | Sequence[Any]) -> Tensor:
    """`input < other`."""

less_equal = le

def lgamma(input: Tensor) -> Tensor:
    """The logarithm of the gamma function's magnitude."""

def linspace(start: Tensor | float, end: Tensor | float, steps: Tensor | int) -> Tensor:
    """`steps` evenly spaced numbers from `start` to `end`: float32, or in `start`'s float type."""

def list_getitem(a: Any, b: Any, /) -> Any:
    """Same as a[b]."""

def list_len(obj: Any, /) -> Any:
    """Return the number of items in a container."""

def log(input: Tensor | float | Sequence[Any]) -> Tensor:
    """The natural logarithm of each element."""

def log10(input: Tensor) -> Tensor:
    """The logarithm of each element to base 10. It is exact for the powers of 10."""

def log1p(input: Tensor | float | Sequence[Any]) -> Tensor:
    """`log(1 + input)`, accurate near 0."""

def log2(input: Tensor) -> Tensor:
    """The logarithm of each element to base 2. It is exact for the powers of 2."""

def log_matrix_determinant(input: Tensor) -> tuple[Tensor, Tensor]:
    """The sign of each matrix's determinant, and the logarithm of its magnitude."""

def log_softmax(logits: Tensor, axis: int = -1) -> Tensor:
    """`log(softmax(logits, axis))`, without overflow."""

def logaddexp(input: Tensor, other: Tensor) -> Tensor:
    """`log(exp(input) + exp(other))`, without overflow."""

def logaddexp2(input: Tensor, other: Tensor) -> Tensor:
    """`log2(2 ** input + 2 ** other)`, without overflow."""

def logcumsumexp(input: Tensor, axis: int) -> Tensor:
    """`log(cumsum(exp(input), axis))`, without overflow."""

def logdet(input: Tensor) -> Tensor:
    """The logarithm of each matrix's determinant, which is NaN if that is negative."""

def logical_and(
    input: Tensor | float | Sequence[Any], other: Tensor | float | Sequence[Any]
) -> Tensor:
    """Whether both of each pair are true."""

def logical_not(input: Tensor | float | Sequence[Any]) -> Tensor:
    """Whether each element is false or zero."""

def logical_or(
    input: Tensor | float | Sequence[Any], other: Tensor | float | Sequence[Any]
) -> Tensor:
    """Whether either of each pair is true."""

def logical_xor(
    input: Tensor | float | Sequence[Any], other: Tensor | float | Sequence[Any]
) -> Tensor:
    """Whether just one of each pair is true."""

def logit(input: Tensor, eps: float | None = None) -> Tensor:
    """`log(x / (1 - x))`, where `x` is `input` held between `eps` and `1 - eps`."""

def logsigmoid(x: Tensor | float | Sequence[Any]) -> Tensor:
    """`log(sigmoid(x))`, without overflow."""

def logspace(
    start: Tensor | float,
    end: Tensor | float,
    steps: int = 10,
    base: float = 10,
    *,
    dtype: object = ...,
) -> Tensor:
    """`base` to the power of each number that `linspace` gives."""

def logsumexp(
    input: Tensor,
    dim: int | Sequence[int] | None = None,
    keepdim: bool = False,
    *,
    axis: int | Sequence[int] | None = None,
    keep_dims: bool = False,
) -> Tensor:
    """`log(sum(exp(input)))` over `dim`, without overflow."""

def lp_pool1d(
    x: Tensor,
    norm_type: float,
    kernel_size: int,
    stride: int | None = None,
    ceil_mode: bool = False,
) -> Tensor:
    """`sum(x ** norm_type) ** (1 / norm_type)` over each window along the last axis."""

def lp_pool2d(
    x: Tensor,
    norm_type: float,
    kernel_size: int | Sequence[int],
    stride: int | Sequence[int] | None = None,
    ceil_mode: bool = False,
) -> Tensor:
    """`sum(x ** norm_type) ** (1 / norm_type)` over each window of the last two axes.

    A window that overhangs is scaled up to the area of a whole one.
    """

def lrn(
    x: Tensor,
    depth_radius: int = 5,
    bias: float = 1.0,
    alpha: float = 1.0,
    beta: float = 0.5,
    norm_region: str = "ACROSS_CHANNELS",
) -> Tensor:
    """`x / (bias + alpha * s) ** beta`, where `s` sums the squares within so many channels."""

lt = less

def make_range(*bounds: int) -> tuple[int, ...]:
    """Python's `range`, as a tuple."""

def make_tuple(*items: Any) -> tuple[Any, ...]:
    """The arguments as a tuple."""

def margin_ranking_loss(
    input1: Tensor, input2: Tensor, target: Tensor, margin: float = 0.0, reduction: str = "mean"
) -> Tensor:
    """`max(0, margin - target * (input1 - input2))`, for targets of 1 and -1."""

def masked_fill(input_x: Tensor, mask: Tensor, value: Tensor | float) -> Tensor:
    """`input_x` with `value`, cast to its type, where `mask` is true."""

def masked_select(input: Tensor, mask: Tensor) -> Tensor:
    """A vector of the elements where `mask` is true. The two broadcast."""

def matmul(input: Tensor | float | Sequence[Any], other: Tensor | float | Sequence[Any]) -> Tensor:
    """`input @ other`, by NumPy's rules: vectors are allowed, and leading axes broadcast."""

def matrix_band_part(x: Tensor, lower: Tensor | int, upper: Tensor | int) -> Tensor:
    """Keeps `lower` diagonals below the main one and `upper` above. A negative count keeps all."""

matrix_determinant = det

def matrix_norm(
    A: Tensor,
    ord: Any = "fro",
    axis: int | Sequence[int] | None = (-2, -1),
    keepdims: bool = False,
    *,
    dtype: object = None,
) -> Tensor:
    """The norm of the matrices on two axes.

    `ord` is `'fro'`, 2 for the largest singular value, 1 or -1 for the largest or smallest sum of
    a column's magnitudes, or `inf` or `-inf` for that of a row's.
    """

def matrix_power(input: Tensor, n: int) -> Tensor:
    """Each matrix multiplied by itself `n` times, or its inverse `-n` times."""

def matrix_solve(matrix: Tensor, rhs: Tensor, adjoint: bool = False) -> Tensor:
    """The `x` for which `matrix @ x` is `rhs`. With `adjoint`, the matrix is transposed first."""

def max(
    input: Tensor,
    axis: int | Sequence[int] | None = None,
    keepdims: bool = False,
    *,
    initial: float | None = None,
    where: Tensor | float | Sequence[Any] | None = None,
    keep_dims: bool | None = None,
) -> tuple[Tensor, Tensor]:
    """The largest elements along `axis`, and their indices. With no axis, the index is 0.

    `keep_dims` selects MindSpore 1.x's form: (indices, values), along axis 0 by default.
    """

def max_pool2d(
    x: Tensor,
    kernel_size: int | Sequence[int],
    stride: int | Sequence[int] | None = None,
    padding: int | Sequence[int] = 0,
    dilation: int | Sequence[int] = 1,
    return_indices: bool = False,
    ceil_mode: bool = False,
) -> Any:
    """The largest element of each window. The stride is the kernel's size by default.

    `return_indices` adds where each lies in its flattened plane. `ceil_mode` keeps a last window
    that reaches past the padding.
    """

def max_pool3d(
    x: Tensor,
    kernel_size: int | Sequence[int],
    stride: int | Sequence[int] | None = None,
    padding: int | Sequence[int] = 0,
    dilation: int | Sequence[int] = 1,
    ceil_mode: bool = False,
    return_indices: bool = False,
) -> Any:
    """As `max_pool2d`, over the last three axes."""

def max_unpool1d(
    x: Tensor,
    indices: Tensor,
    kernel_size: int | Sequence[int],
    stride: int | Sequence[int] | None = None,
    padding: int | Sequence[int] = 0,
    output_size: Sequence[int] | None = None,
) -> Tensor:
    """Zeros, with each of `x` back where max pooling in 1-D found it."""

def max_unpool2d(
    x: Tensor,
    indices: Tensor,
    kernel_size: int | Sequence[int],
    stride: int | Sequence[int] | None = None,
    padding: int | Sequence[int] = 0,
    output_size: Sequence[int] | None = None,
) -> Tensor:
    """Zeros, with each of `x` back where max pooling in 2-D found it."""

def max_unpool3d(
    x: Tensor,
    indices: Tensor,
    kernel_size: int | Sequence[int],
    stride: int | Sequence[int] | None = None,
    padding: int | Sequence[int] = 0,
    output_size: Sequence[int] | None = None,
) -> Tensor:
    """Zeros, with each of `x` back where max pooling in 3-D found it."""

def maximum(input: Tensor | float | Sequence[Any], other: Tensor | float | Sequence[Any]) -> Tensor:
    """The larger of each pair of elements."""

def mean(
    x: Tensor,
    axis: int | Sequence[int] | None = None,
    keep_dims: bool = False,
    *,
    dim: int | Sequence[int] | None = None,
    keepdim: bool = False,
    dtype: object = None,
) -> Tensor:
    """The mean over `axis`, in `dtype`. Without one, integers stay integers."""

def median(
    input: Tensor,
    axis: int = -1,
    keepdims: bool = False,
    *,
    dim: int | None = None,
    keepdim: bool = False,
) -> tuple[Tensor, Tensor]:
    """The middle elements along `axis`, or the lower of two, and their indices. NaN wins."""

def meshgrid(*inputs: Any, indexing: str = "xy") -> tuple[Tensor, ...]:
    """Each vector spread over a grid with an axis for each. `'xy'` exchanges the first two axes."""

def min(
    input: Tensor,
    axis: int | Sequence[int] | None = None,
    keepdims: bool = False,
    *,
    initial: float | None = None,
    where: Tensor | float | Sequence[Any] | None = None,
    keep_dims: bool | None = None,
) -> tuple[Tensor, Tensor]:
    """The smallest elements along `axis`, and their indices. With no axis, the index is 0.

    `keep_dims` selects MindSpore 1.x's form: (indices, values), along axis 0 by default.
    """

def minimum(input: Tensor | float | Sequence[Any], other: Tensor | float | Sequence[Any]) -> Tensor:
    """The smaller of each pair of elements."""

def mirror_pad(
    input_x: Tensor, paddings: Sequence[Sequence[int]] | Tensor, mode: str = "REFLECT"
) -> Tensor:
    """Pads each axis with its mirror image. Only `'SYMMETRIC'` repeats the edge."""

def mish(x: Tensor | float | Sequence[Any]) -> Tensor:
    """`x * tanh(softplus(x))`."""

def mixed_precision_cast(dst_dtype: DType, x: Any) -> Any:
    """`x` with each float tensor in it cast to `dst_dtype`."""

def mm(
    input: Tensor, mat2: Tensor, *, transpose_a: bool = False, transpose_b: bool = False
) -> Tensor:
    """The product of two matrices, either of which can be transposed first."""

def move_to(input: Tensor, to: str = "CPU", blocking: bool = True) -> Tensor:
    """`input` on the device `to`: `'CPU'`, `'GPU'` or `'Ascend'`. The move always blocks."""

def moveaxis(x: Tensor, source: int | Sequence[int], destination: int | Sequence[int]) -> Tensor:
    """A view with the axes `source` at the places `destination`, and the others in their order."""

movedim = moveaxis

def mse_loss(input: Tensor, target: Tensor, reduction: str = "mean") -> Tensor:
    """The squared differences."""

def msort(input: Tensor) -> Tensor:
    """The elements sorted along axis 0."""

def mul(input: Tensor | float | Sequence[Any], other: Tensor | float | Sequence[Any]) -> Tensor:
    """`input * other`."""

def multi_margin_loss(
    input: Tensor,
    target: Tensor,
    p: int = 1,
    margin: float = 1,
    weight: Tensor | None = None,
    reduction: str = "mean",
) -> Tensor:
    """`max(0, margin - x[target] + x[i]) ** p`, summed over the other classes, divided by all."""

def multilabel_soft_margin_loss(
    input: Tensor, target: Tensor, weight: Tensor | None = None, reduction: str = "mean"
) -> Tensor:
    """Each row's mean of the binary cross-entropies of its logits."""

def multinomial(
    input: Tensor, num_samples: int, replacement: bool = True, seed: int | None = None
) -> Tensor:
    """Draws int32 indices of a vector, or of each row, in proportion to the elements."""

multiply = mul

def mv(mat: Tensor, vec: Tensor) -> Tensor:
    """The product of a matrix and a vector."""

def mvlgamma(input: Tensor, p: int) -> Tensor:
    """The logarithm of the gamma function of dimension `p`. It is NaN up to `(p - 1) / 2`."""

def nan_to_num(
    input: Tensor,
    nan: float | None = None,
    posinf: float | None = None,
    neginf: float | None = None,
) -> Tensor:
    """Replaces NaN, by default with 0, and the infinities, by default with the finite extremes."""

def nanmean(
    input: Tensor,
    axis: int | Sequence[int] | None = None,
    keepdims: bool = False,
    *,
    dtype: object = None,
) -> Tensor:
    """The mean over `axis` of the elements that are not NaN."""

def nanmedian(input: Tensor, axis: int = -1, keepdims: bool = False) -> tuple[Tensor, Tensor]:
    """`median` of the elements that are not NaN."""

def nanquantile(
    input: Tensor, q: Tensor | float, axis: int | None = None, keepdims: bool = False
) -> Tensor:
    """The values below which the shares `q` of the elements other than NaN along `axis` lie.

    They are interpolated linearly. A vector `q` adds a first axis.
    """

def nansum(
    input: Tensor,
    axis: int | Sequence[int] | None = None,
    keepdims: bool = False,
    *,
    dtype: object = None,
    dim: int | Sequence[int] | None = None,
    keepdim: bool = False,
) -> Tensor:
    """The sum over `axis` of the elements that are not NaN, in `dtype` or the input's type."""

def narrow(input: Tensor, axis: int, start: int, length: int) -> Tensor:
    """`length` slices along `axis`, from `start` on."""

def ne(input: Tensor | float | Sequence[Any], other: Tensor | float | Sequence[Any]) -> Tensor:
    """`input != other`, for each pair of elements."""

def neg(input: Tensor | float | Sequence[Any]) -> Tensor:
    """Each element with its sign reversed."""

negative = neg

def nll_loss(
    inputs: Tensor,
    target: Tensor,
    weight: Tensor | None = None,
    ignore_index: int = -100,
    reduction: str = "mean",
    label_smoothing: float = 0.0,
) -> Tensor:
    """As `cross_entropy` with class indices, for `inputs` that have been through `log_softmax`."""

def nonzero(input: Tensor, *, as_tuple: bool = False) -> Any:
    """The int64 positions of the elements that are not zero: a row each, or a vector per axis."""

def norm(
    A: Tensor,
    ord: Any = None,
    dim: int | Sequence[int] | None = None,
    keepdim: bool = False,
    *,
    dtype: object = None,
) -> Tensor:
    """`vector_norm` over one axis, or `matrix_norm` over two. With no `ord`, the 2-norm of all."""

def normal(
    shape: int | Sequence[int],
    mean: Tensor | float,
    stddev: Tensor | float,
    seed: int | None = None,
) -> Tensor:
    """`standard_normal(shape) * stddev + mean`."""

not_equal = ne

def numel(input_x: Tensor) -> int:
    """The number of elements."""

def one_hot(
    indices: Tensor,
    depth: int,
    on_value: Tensor | float = 1,
    off_value: Tensor | float = 0,
    axis: int = -1,
) -> Tensor:
    """A new axis of size `depth` that is on at each index. An index outside it is off all along."""

def ones(shape: int | Sequence[int], dtype: object = None) -> Tensor:
    """A tensor of ones, float32 by default."""

def ones_like(input: Tensor, *, dtype: object = None) -> Tensor:
    """Ones in the shape of `input`, and by default in its type."""

outer = ger

def pad(
    input_x: Tensor,
    padding: Sequence[int] | Tensor,
    mode: str = "constant",
    value: Tensor | float | None = None,
) -> Tensor:
    """Pads the last axes. `padding` is (before, after) for the last one, then the one before it.

    `mode` is `'constant'`, `'reflect'`, `'replicate'` or `'circular'`. A negative amount crops.
    """

def pdist(input: Tensor, p: float = 2.0) -> Tensor:
    """The `p`-norm of the difference between each row and each later one."""

def permute(input: Tensor | float | Sequence[Any], axis: Tensor | float | Sequence[Any]) -> Tensor:
    """A view with the axes in order."""

def pixel_shuffle(input: Tensor, upscale_factor: int) -> Tensor:
    """Spreads each `upscale_factor ** 2` channels over a square of that many pixels."""

def pixel_unshuffle(input: Tensor, downscale_factor: int) -> Tensor:
    """The inverse of `pixel_shuffle`."""

def positive(input: Tensor) -> Tensor:
    """`+input`."""

def pow(input: Tensor | float | Sequence[Any], exponent: Tensor | float | Sequence[Any]) -> Tensor:
    """`input ** exponent`."""

pows = pow

def prelu(input: Tensor | float | Sequence[Any], weight: Tensor | float | Sequence[Any]) -> Tensor:
    """`input` where it is positive, else times `weight`: one slope, or one for each of axis 1."""

def print_(*input_x: object) -> None:
    """Prints each argument on a line of its own, on every call in graph mode too."""

def prod(
    input: Tensor,
    axis: int | Sequence[int] | None = None,
    keep_dims: bool = False,
    dtype: object = None,
    *,
    dim: int | Sequence[int] | None = None,
    keepdim: bool = False,
) -> Tensor:
    """The product over `axis`, in `dtype`. Without one, integers and booleans give int64."""

def quantile(
    input: Tensor, q: Tensor | float, axis: int | None = None, keepdims: bool = False
) -> Tensor:
    """The values below which the shares `q` of the elements along `axis` lie.

    They are interpolated linearly. A vector `q` adds a first axis.
    """

def rad2deg(x: Tensor) -> Tensor:
    """Radians as degrees."""

def rand(*size: int | Sequence[int], dtype: object = None, seed: int | None = None) -> Tensor:
    """Uniform draws from [0, 1)."""

def rand_like(input: Tensor, seed: int | None = None, *, dtype: object = None) -> Tensor:
    """`rand` in the shape of `input`, and by default in its type."""

def randint(
    low: int, high: int, size: int | Sequence[int], seed: int | None = None, *, dtype: object = None
) -> Tensor:
    """Uniform draws of integers from [`low`, `high`), int64 by default."""

def randint_like(
    input: Tensor, low: int, high: int, seed: int | None = None, *, dtype: object = None
) -> Tensor:
    """`randint` in the shape of `input`, and by default in its type."""

def randn(*size: int | Sequence[int], dtype: object = None, seed: int | None = None) -> Tensor:
    """Normal draws with mean 0 and standard deviation 1."""

def randn_like(input: Tensor, seed: int | None = None, *, dtype: object = None) -> Tensor:
    """`randn` in the shape of `input`, and by default in its type."""

def random_categorical(
    logits: Tensor, num_sample: int, seed: int = 0, dtype: object = ...
) -> Tensor:
    """Draws indices of each row, with the row's softmax as their probabilities."""

def randperm(n: Tensor | int, seed: int = 0, offset: int = 0, dtype: object = ...) -> Tensor:
    """The integers below `n` in a random order."""

def range(
    start: Tensor | float, end: Tensor | float, step: Tensor | float, maxlen: int = 1000000
) -> Tensor:
    """`arange` with at most `maxlen` elements."""

def rank(input_x: Tensor) -> int:
    """The number of axes."""

def ravel(input: Tensor) -> Tensor:
    """All the elements as a vector."""

reciprocal = inv

def reduce_max(
    x: Tensor, axis: int | Sequence[int] | None = (), *, keep_dims: bool = False
) -> Tensor:
    """The largest element over `axis`. With `keep_dims`, those axes stay, with size 1."""

def reduce_mean(
    x: Tensor, axis: int | Sequence[int] | None = (), *, keep_dims: bool = False
) -> Tensor:
    """The mean over `axis`. With `keep_dims`, those axes stay, with size 1."""

def reduce_min(
    x: Tensor, axis: int | Sequence[int] | None = (), *, keep_dims: bool = False
) -> Tensor:
    """The smallest element over `axis`. With `keep_dims`, those axes stay, with size 1."""

def reduce_sum(
    x: Tensor,
    axis: int | Sequence[int] | None = (),
    *,
    keep_dims: bool = False,
    skip_mode: bool = False,
) -> Tensor:
    """The sum over `axis`, in the type of `x`. With `skip_mode`, an empty `axis` sums nothing."""

def relu(input: Tensor, inplace: bool = False) -> Tensor:
    """`maximum(input, 0)`, with slope 0 at 0. With `inplace`, it is written to `input`."""

def relu6(x: Tensor | float | Sequence[Any]) -> Tensor:
    """Each element, held between 0 and 6."""

def remainder(
    input: Tensor | float | Sequence[Any], other: Tensor | float | Sequence[Any]
) -> Tensor:
    """`input % other`, which has the sign of `other`."""

def renorm(input: Tensor, p: float, axis: int, maxnorm: float) -> Tensor:
    """Scales down each slice along `axis` whose `p`-norm is above `maxnorm`."""

def repeat_elements(x: Tensor, rep: int, axis: int = 0) -> Tensor:
    """Repeats each slice along `axis` `rep` times."""

def repeat_interleave(
    input: Tensor,
    repeats: Tensor | int | Sequence[int],
    axis: int | None = None,
    *,
    dim: int | None = None,
    output_size: int | None = None,
) -> Tensor:
    """Repeats each slice along `axis`, or each element: all alike, or each by its own count."""

def reshape(input: Tensor | float | Sequence[Any], shape: Tensor | float | Sequence[Any]) -> Tensor:
    """The same elements in `shape`, where one size may be -1. It is a view where it can be."""

def reverse(x: Tensor, axis: Sequence[int]) -> Tensor:
    """The elements in reverse order along each of the axes in `axis`."""

def reverse_sequence(x: Tensor, seq_lengths: Tensor, seq_dim: int, batch_dim: int = 0) -> Tensor:
    """Reverses the first `seq_lengths[i]` steps along `seq_dim` of slice `i` along `batch_dim`."""

def rms_norm(x: Tensor, gamma: Tensor, epsilon: float = 1e-06) -> tuple[Tensor, Tensor]:
    """`x * r * gamma`, and `r = 1 / sqrt(mean(x ** 2) + epsilon)` over the axes of `gamma`."""

def roll(
    input: Tensor, shifts: int | Sequence[int], dims: int | Sequence[int] | None = None
) -> Tensor:
    """Shifts the slices along `dims`, or all elements. What leaves one end enters the other."""

def rot90(input: Tensor, k: int, dims: Sequence[int]) -> Tensor:
    """`k` quarter turns, from the first of the two axes `dims` towards the second."""

def round(input: Tensor, decimals: int = 0) -> Tensor:
    """Each element rounded to `decimals` places. Halves go to the even neighbour."""

def row_stack(inputs: Sequence[Tensor]) -> Tensor:
    """Joins tensors along axis 0. A vector counts as a row."""

def rrelu(input: Tensor, lower: float = 0.125, upper: float = 0.3333333333333333) -> Tensor:
    """`leaky_relu`, with a slope for each element that is drawn between `lower` and `upper`."""

def rsqrt(input: Tensor | float | Sequence[Any]) -> Tensor:
    """One over the square root of each element."""

def same_type_shape(x: Tensor, y: Tensor) -> Tensor:
    """`x`, if `y` has its type and its shape."""

def scalar_add(a: Any, b: Any, /) -> Any:
    """Same as a + b."""

def scalar_cast(input_x: Tensor | float, input_y: DType) -> Any:
    """A number, or a tensor's only element, as the Python number that stands for that type."""

def scalar_div(a: Any, b: Any, /) -> Any:
    """Same as a / b."""

def scalar_floordiv(a: Any, b: Any, /) -> Any:
    """Same as a // b."""

def scalar_mod(a: Any, b: Any, /) -> Any:
    """Same as a % b."""

def scalar_mul(a: Any, b: Any, /) -> Any:
    """Same as a * b."""

def scalar_pow(a: Any, b: Any, /) -> Any:
    """Same as a ** b."""

def scalar_sub(a: Any, b: Any, /) -> Any:
    """Same as a - b."""

def scalar_to_array(input_x: float, dtype: object = ...) -> Tensor:
    """A Python number as a tensor with no axes."""

scalar_to_tensor = scalar_to_array

def scatter(
    input: Tensor,
    axis: int | None = None,
    index: Any = None,
    src: Any = None,
    *,
    dim: int | None = None,
    value: float | None = None,
    reduce: str | None = None,
) -> Tensor:
    """A copy with `src` or `value` put where `gather_elements(input, axis, index)` would look.

    With `reduce`, it is joined with what is there, by `'add'` or `'multiply'`.
    """

def scatter_add(
    input_x: Tensor, indices: Tensor, updates: Tensor, *, use_locking: bool = False
) -> Tensor:
    """Adds `updates`, in place, to the rows of `input_x` that `indices` names."""

def scatter_div(
    input_x: Tensor, indices: Tensor, updates: Tensor, *, use_locking: bool = False
) -> Tensor:
    """In place, the rows of `input_x` that `indices` names are divided by `updates`."""

def scatter_max(
    input_x: Tensor, indices: Tensor, updates: Tensor, *, use_locking: bool = False
) -> Tensor:
    """In place, the rows of `input_x` that `indices` names are raised to at least `updates`."""

def scatter_min(
    input_x: Tensor, indices: Tensor, updates: Tensor, *, use_locking: bool = False
) -> Tensor:
    """In place, the rows of `input_x` that `indices` names are lowered to at most `updates`."""

def scatter_mul(
    input_x: Tensor, indices: Tensor, updates: Tensor, *, use_locking: bool = False
) -> Tensor:
    """In place, the rows of `input_x` that `indices` names are multiplied by `updates`."""

def scatter_nd(indices: Tensor, updates: Tensor, shape: Sequence[int]) -> Tensor:
    """Zeros of `shape`, with `updates` added where `gather_nd` would look."""

def scatter_nd_add(
    input_x: Tensor, indices: Tensor, updates: Tensor, use_locking: bool = False
) -> Tensor:
    """In place, `input_x` is increased by `updates` where `gather_nd` would look."""

def scatter_nd_div(
    input_x: Tensor, indices: Tensor, updates: Tensor, use_locking: bool = False
) -> Tensor:
    """In place, `input_x` is divided by `updates` where `gather_nd` would look."""

def scatter_nd_max(
    input_x: Tensor, indices: Tensor, updates: Tensor, use_locking: bool = False
) -> Tensor:
    """In place, `input_x` is raised to at least `updates` where `gather_nd` would look."""

def scatter_nd_min(
    input_x: Tensor, indices: Tensor, updates: Tensor, use_locking: bool = False
) -> Tensor:
    """In place, `input_x` is lowered to at most `updates` where `gather_nd` would look."""

def scatter_nd_mul(
    input_x: Tensor, indices: Tensor, updates: Tensor, use_locking: bool = False
) -> Tensor:
    """In place, `input_x` is multiplied by `updates` where `gather_nd` would look."""

def scatter_nd_sub(
    input_x: Tensor, indices: Tensor, updates: Tensor, use_locking: bool = False
) -> Tensor:
    """In place, `input_x` is decreased by `updates` where `gather_nd` would look."""

def scatter_nd_update(
    input_x: Tensor, indices: Tensor, updates: Tensor, use_locking: bool = False
) -> Tensor:
    """In place, `input_x` is replaced by `updates` where `gather_nd` would look."""

def scatter_sub(
    input_x: Tensor, indices: Tensor, updates: Tensor, *, use_locking: bool = False
) -> Tensor:
    """In place, the rows of `input_x` that `indices` names are decreased by `updates`."""

def scatter_update(
    input_x: Tensor, indices: Tensor, updates: Tensor, *, use_locking: bool = True
) -> Tensor:
    """Writes `updates` into the rows of `input_x` that `indices` names. The last one wins."""

def searchsorted(
    sorted_sequence: Tensor,
    values: Tensor | float | Sequence[Any],
    *,
    out_int32: bool = False,
    right: bool = False,
    side: str | None = None,
    sorter: Tensor | None = None,
) -> Tensor:
    """Where each value would go in the sorted last axis: before its equals, or `right` after them.

    The leading axes of both must be equal, unless the sequence is a vector.
    """

def select(
    condition: Tensor, input: Tensor | float | Sequence[Any], other: Tensor | float | Sequence[Any]
) -> Tensor:
    """`input` where `condition` is true, else `other`."""

def select_scatter(input: Tensor, src: Tensor, axis: int, index: int) -> Tensor:
    """A copy with `src` as slice `index` along `axis`."""

def selu(input_x: Tensor) -> Tensor:
    """`1.0507 * elu(input_x, 1.6733)`, which keeps a mean of 0 and a variance of 1."""

def sequence_mask(lengths: Tensor, maxlen: int | None = None) -> Tensor:
    """A last axis that is true before each length. It has `maxlen` places, or the most needed."""

def sgn(input: Tensor | float | Sequence[Any]) -> Tensor:
    """-1, 0 or 1, by the sign of each element."""

def shape(input_x: Tensor) -> tuple[int, ...]:
    """The size of each axis, as Python ints."""

def shape_mul(shape: Sequence[int]) -> int:
    """The number of elements that `shape` has."""

def shuffle(x: Tensor, seed: int | None = None) -> Tensor:
    """The slices along axis 0 in a random order."""

def sigmoid(input: Tensor | float | Sequence[Any]) -> Tensor:
    """`1 / (1 + exp(-input))`."""

sign = sgn

def signbit(input: Tensor) -> Tensor:
    """Whether each element is negative, as -0.0 is."""

def silu(input: Tensor | float | Sequence[Any]) -> Tensor:
    """`input * sigmoid(input)`."""

def sin(input: Tensor | float | Sequence[Any]) -> Tensor:
    """The sine of each element, taken in radians."""

def sinc(input: Tensor) -> Tensor:
    """`sin(pi * x) / (pi * x)`, and 1 at 0."""

def sinh(input: Tensor | float | Sequence[Any]) -> Tensor:
    """The hyperbolic sine of each element."""

size = numel

def slice(input_x: Tensor, begin: Sequence[int], size: Sequence[int]) -> Tensor:
    """The block of shape `size` that starts at `begin`. A size of -1 runs to the axis's end."""

def slice_scatter(
    input: Tensor,
    src: Tensor,
    axis: int = 0,
    start: int | None = None,
    end: int | None = None,
    step: int = 1,
) -> Tensor:
    """A copy with `src` in the slices `start:end:step` along `axis`."""

slogdet = log_matrix_determinant

def smooth_l1_loss(
    input: Tensor, target: Tensor, beta: float = 1.0, reduction: str = "none"
) -> Tensor:
    """Of the difference `d`: `d ** 2 / (2 * beta)` within `beta`, else `abs(d) - beta / 2`."""

def soft_margin_loss(input: Tensor, target: Tensor, reduction: str = "mean") -> Tensor:
    """`log(1 + exp(-target * input))`, for targets of 1 and -1."""

def soft_shrink(input: Tensor, lambd: float = 0.5) -> Tensor:
    """Each element, moved towards 0 by `lambd` but not past it."""

def softmax(input: Tensor, axis: int | Sequence[int] = -1, dtype: object = None) -> Tensor:
    """`exp(input)`, scaled to sum to 1 along `axis`. The input is first cast to `dtype`."""

def softmin(x: Tensor, axis: int = -1, *, dtype: object = None) -> Tensor:
    """`softmax(-x)`."""

def softplus(input: Tensor, beta: float = 1, threshold: float = 20) -> Tensor:
    """`log(1 + exp(beta * input)) / beta`, or `input` where `beta * input > threshold`."""

softshrink = soft_shrink

def softsign(x: Tensor | float | Sequence[Any]) -> Tensor:
    """`x / (1 + abs(x))`."""

def sort(input_x: Tensor, axis: int = -1, descending: bool = False) -> tuple[Tensor, ...]:
    """The sorted elements and their int32 indices. Ties keep their order, and NaN is largest."""

def split(
    tensor: Tensor,
    split_size_or_sections: int | Sequence[int] | None = None,
    axis: int = 0,
    *,
    split_size: int | Sequence[int] | None = None,
    dim: int | None = None,
    output_num: int | None = None,
) -> tuple[Tensor, ...]:
    """Pieces along `axis`, of one size (the last may be smaller) or of the listed sizes.

    `output_num` selects MindSpore 1.x's form, `split(x, axis, output_num=n)`: n equal pieces.
    """

def sqrt(x: Tensor | float | Sequence[Any]) -> Tensor:
    """The square root of each element."""

def square(input: Tensor | float | Sequence[Any]) -> Tensor:
    """Each element times itself."""

def squeeze(input: Tensor, axis: int | Sequence[int] | None = ()) -> Tensor:
    """A view without the axes of size 1: all of them, or those among `axis`."""

def stack(tensors: Sequence[Tensor], axis: int = 0) -> Tensor:
    """Joins tensors of one shape and type along a new axis."""

def standard_laplace(shape: int | Sequence[int], seed: int | None = None) -> Tensor:
    """Float32 draws with density `exp(-abs(x)) / 2`."""

def standard_normal(shape: int | Sequence[int], seed: int | None = None) -> Tensor:
    """Normal float32 draws with mean 0 and standard deviation 1."""

def std(
    input: Tensor,
    axis: int | Sequence[int] | None = None,
    ddof: int | None = None,
    keepdims: bool = False,
    *,
    dim: int | Sequence[int] | None = None,
    correction: int | None = None,
    keepdim: bool | None = None,
) -> Tensor:
    """The standard deviation over `axis`, with the count less `ddof` as the divisor.

    `correction` means `ddof`. It is 0 by default, and 0 when `dim` or `keepdim` is used.
    """

def std_mean(
    input: Tensor, axis: int | Sequence[int] | None = None, ddof: int = 0, keepdims: bool = False
) -> tuple[Tensor, Tensor]:
    """The square root of the variance that `var_mean` gives, and the mean."""

def stop_gradient(value: Any) -> Any:
    """The same value, with no gradient. It reaches into tuples, lists and dicts."""

def strided_slice(
    input_x: Tensor,
    begin: Sequence[int],
    end: Sequence[int],
    strides: Sequence[int],
    begin_mask: int = 0,
    end_mask: int = 0,
    ellipsis_mask: int = 0,
    new_axis_mask: int = 0,
    shrink_axis_mask: int = 0,
) -> Tensor:
    """`input_x[begin[0]:end[0]:strides[0], ...]`, where bit `i` of a mask changes entry `i`.

    `begin_mask` and `end_mask` leave that bound out. `ellipsis_mask` makes the entry `...`,
    `new_axis_mask` makes it None, and `shrink_axis_mask` makes it the plain index `begin[i]`.
    """

def sub(input: Tensor | float | Sequence[Any], other: Tensor | float | Sequence[Any]) -> Tensor:
    """`input - other`."""

def subtract(
    input: Tensor | float | Sequence[Any],
    other: Tensor | float | Sequence[Any],
    *,
    alpha: float = 1,
) -> Tensor:
    """`input - alpha * other`."""

def sum(
    input: Tensor,
    dim: int | Sequence[int] | None = None,
    keepdim: bool = False,
    *,
    dtype: object = None,
) -> Tensor:
    """The sum over `dim`, in `dtype`. Without one, integers and booleans give int64."""

def swapaxes(input: Tensor, axis0: int, axis1: int) -> Tensor:
    """A view with two axes exchanged."""

def swapdims(input: Tensor, dim0: int, dim1: int) -> Tensor:
    """A view with two axes exchanged."""

def swiglu(input: Tensor, dim: int = -1) -> Tensor:
    """The `silu` of the first half along `dim`, times the second."""

def t(input: Tensor) -> Tensor:
    """The transpose of a matrix. A vector or a scalar stays as it is."""

def take(input: Tensor, index: Tensor) -> Tensor:
    """The elements at the row-major positions in `index`."""

def tan(input: Tensor | float | Sequence[Any]) -> Tensor:
    """The tangent of each element, taken in radians."""

def tanh(input: Tensor | float | Sequence[Any]) -> Tensor:
    """The hyperbolic tangent of each element."""

def tanhshrink(input: Tensor) -> Tensor:
    """`input - tanh(input)`."""

tensor_add = add

def tensor_div(x: Tensor | float | Sequence[Any], y: Tensor | float | Sequence[Any]) -> Tensor:
    """`x / y`. Integers are truncated."""

def tensor_dot(x1: Tensor, x2: Tensor, axes: Any) -> Tensor:
    """Sums over two lists of axes, or over the last `axes` of `x1` and the first of `x2`."""

tensor_exp = exp
tensor_expm1 = expm1
tensor_floordiv = floor_div
tensor_ge = ge
tensor_gt = greater
tensor_le = le
tensor_lt = less
tensor_mod = floor_mod
tensor_mul = mul
tensor_pow = pow

def tensor_scatter_add(input_x: Tensor, indices: Tensor, updates: Tensor) -> Tensor:
    """A copy of `input_x` with `updates` added where `gather_nd` would look."""

def tensor_scatter_div(input_x: Tensor, indices: Tensor, updates: Tensor) -> Tensor:
    """A copy of `input_x` that is divided by `updates` where `gather_nd` would look."""

def tensor_scatter_elements(
    input_x: Tensor, indices: Tensor, updates: Tensor, axis: int = 0, reduction: str = "none"
) -> Tensor:
    """A copy with `updates` put, or with `'add'` added, where `gather_elements` would look."""

def tensor_scatter_max(input_x: Tensor, indices: Tensor, updates: Tensor) -> Tensor:
    """A copy of `input_x` that is raised to at least `updates` where `gather_nd` would look."""

def tensor_scatter_min(input_x: Tensor, indices: Tensor, updates: Tensor) -> Tensor:
    """A copy of `input_x` that is lowered to at most `updates` where `gather_nd` would look."""

def tensor_scatter_mul(input_x: Tensor, indices: Tensor, updates: Tensor) -> Tensor:
    """A copy of `input_x` that is multiplied by `updates` where `gather_nd` would look."""

def tensor_scatter_sub(input_x: Tensor, indices: Tensor, updates: Tensor) -> Tensor:
    """A copy of `input_x` that is decreased by `updates` where `gather_nd` would look."""

def tensor_scatter_update(input_x: Tensor, indices: Tensor, updates: Tensor) -> Tensor:
    """A copy of `input_x` with `updates` where `gather_nd` would look. The last one wins."""

tensor_slice = slice

def tensor_split(input: Tensor, indices_or_sections: Any, axis: int = 0) -> tuple[Tensor, ...]:
    """Views along `axis`: so many of nearly one size, or those between the listed indices."""

tensor_sub = sub

def threshold(input: Tensor, thr: float, value: float) -> Tensor:
    """`input` where it is above `thr`, and else `value`."""

def tile(input: Tensor | float | Sequence[Any], dims: Tensor | float | Sequence[Any]) -> Tensor:
    """`input` repeated whole, `dims[i]` times along each axis, aligned at the right."""

def top_k(input_x: Tensor, k: int, sorted: bool = True) -> tuple[Tensor, ...]:
    """The `k` largest elements along the last axis, largest first, and their int32 indices."""

def topk(
    input: Tensor, k: int, dim: int | None = None, largest: bool = True, sorted: bool = True
) -> tuple[Tensor, ...]:
    """The `k` largest or smallest elements along `dim` or the last axis, and int32 indices."""

def trace(input: Tensor) -> Tensor:
    """The sum of a matrix's main diagonal, in its type."""

def transpose(
    input: Tensor,
    dims: int | Sequence[int] | None = None,
    *,
    input_perm: int | Sequence[int] | None = None,
) -> Tensor:
    """A view whose axis `i` is the input's axis `dims[i]`. `input_perm` is the older keyword."""

def trapz(y: Tensor, x: Tensor | None = None, *, dx: float = 1.0, dim: int = -1) -> Tensor:
    """The integral along `dim` by trapezoids, between the points `x` or in steps of `dx`."""

def tril(input: Tensor, diagonal: int = 0) -> Tensor:
    """The matrices on the last two axes, with zeros above `diagonal`."""

def tril_indices(row: int, col: int, offset: int = 0, *, dtype: object = ...) -> Tensor:
    """The rows, then the columns, of a matrix's lower triangle."""

def triplet_margin_loss(
    anchor: Tensor,
    positive: Tensor,
    negative: Tensor,
    margin: Tensor | float = 1.0,
    p: float = 2,
    eps: float = 1e-06,
    swap: bool = False,
    reduction: str = "mean",
) -> Tensor:
    """`max(0, margin + d(anchor, positive) - d(anchor, negative))`, in the `p`-norm on axis 1.

    With `swap`, `d(positive, negative)` counts in place of the last, where it is smaller.
    """

def triu(input: Tensor, diagonal: int = 0) -> Tensor:
    """The matrices on the last two axes, with zeros below `diagonal`."""

def triu_indices(row: int, col: int, offset: int = 0, *, dtype: object = ...) -> Tensor:
    """The rows, then the columns, of a matrix's upper triangle."""

def true_divide(
    dividend: Tensor | float | Sequence[Any], divisor: Tensor | float | Sequence[Any]
) -> Tensor:
    """`dividend / divisor`. Integers give float32."""

def trunc(input: Tensor | float | Sequence[Any]) -> Tensor:
    """Each element rounded towards zero."""

def truncate_div(x: Tensor | float | Sequence[Any], y: Tensor | float | Sequence[Any]) -> Tensor:
    """`x / y`, rounded towards zero."""

truncate_mod = fmod

def tuple_div(first: Sequence[int], second: Sequence[int]) -> tuple[int, ...]:
    """The quotients of two shapes' sizes, which must divide."""

tuple_getitem = list_getitem
tuple_len = list_len

def tuple_reversed(items: Sequence[Any]) -> tuple[Any, ...]:
    """The items in reverse order."""

def tuple_to_array(input_x: Sequence[float]) -> Tensor:
    """A tuple of numbers as a vector: int32 for ints, else float32."""

def type_as(input: Tensor, other: Tensor) -> Tensor:
    """`input` in the type of `other`."""

def unbind(input: Tensor, dim: int = 0) -> tuple[Tensor, ...]:
    """The slices along `dim`, each without that axis."""

def unfold(
    input: Tensor,
    kernel_size: int | Sequence[int],
    dilation: int | Sequence[int] = 1,
    padding: int | Sequence[int] = 0,
    stride: int | Sequence[int] = 1,
) -> Tensor:
    """Each window of the images as a column: (batch, channels * kernel area, windows)."""

def uniform(
    shape: int | Sequence[int],
    minval: Tensor | float,
    maxval: Tensor | float,
    seed: int | None = None,
    dtype: object = ...,
) -> Tensor:
    """Uniform draws from [`minval`, `maxval`), of floats or of integers as `dtype` says."""

def unique(input: Tensor) -> tuple[Tensor, ...]:
    """The distinct elements in order of first appearance, and each element's place among them.

    Each NaN is distinct. The places have the input's shape, and are int64 if it is, else int32.
    """

def unique_consecutive(
    input: Tensor, return_inverse: bool = False, return_counts: bool = False, dim: int | None = None
) -> Any:
    """One of each run of equal elements, or of equal slices along `dim`.

    The flags add which run each belongs to, and the runs' lengths.
    """

def unique_with_pad(x: Tensor, pad_num: int) -> tuple[Tensor, Tensor]:
    """`unique` of a vector, with `pad_num` after the distinct elements up to the input's length."""

def unsorted_segment_max(x: Tensor, segment_ids: Tensor, num_segments: int) -> Tensor:
    """Row `i` is the maximum of the rows whose id is `i`, and of the lowest finite number."""

def unsorted_segment_min(x: Tensor, segment_ids: Tensor, num_segments: int) -> Tensor:
    """Row `i` is the minimum of the rows whose id is `i`, and of the highest finite number."""

def unsorted_segment_prod(x: Tensor, segment_ids: Tensor, num_segments: int) -> Tensor:
    """Row `i` is the product of the rows whose id is `i`. Rows with a negative id are left out."""

def unsorted_segment_sum(input_x: Tensor, segment_ids: Tensor, num_segments: int) -> Tensor:
    """Row `i` is the sum of the rows whose id is `i`. Rows with a negative id are left out."""

def unsqueeze(input: Tensor | float | Sequence[Any], dim: Tensor | float | Sequence[Any]) -> Tensor:
    """A view with a new axis of size 1 at `dim`."""

def unstack(input_x: Tensor, axis: int = 0, *, num: int | None = None) -> tuple[Tensor, ...]:
    """The slices along `axis`, each without that axis. There must be `num`, if it is given."""

upsample = interpolate

def vander(x: Tensor, N: int | None = None) -> Tensor:
    """A row for each element of a vector, with its powers from `N - 1` down to 0."""

def var(
    input: Tensor,
    axis: int | Sequence[int] | None = None,
    ddof: int | None = None,
    keepdims: bool = False,
    *,
    dim: int | Sequence[int] | None = None,
    correction: int | None = None,
    keepdim: bool | None = None,
) -> Tensor:
    """The variance over `axis`, with the count less `ddof` as the divisor.

    `correction` means `ddof`. It is 0 by default, and 1 when `dim` or `keepdim` is used.
    """

def var_mean(
    input: Tensor, axis: int | Sequence[int] | None = None, ddof: int = 0, keepdims: bool = False
) -> tuple[Tensor, Tensor]:
    """The variance over `axis`, with the count less `ddof` as the divisor, and the mean."""

def vecdot(x: Tensor, y: Tensor, *, axis: int = -1) -> Tensor:
    """The sum of `x * y` along `axis`."""

def vector_norm(
    x: Tensor,
    ord: float = 2,
    axis: int | Sequence[int] | None = None,
    keepdims: bool = False,
    *,
    dtype: object = None,
) -> Tensor:
    """`sum(abs(x) ** ord) ** (1 / ord)` over `axis`, or that formula's limit. 0 counts elements."""

def view_as(input: Tensor, other: Tensor) -> Tensor:
    """The same elements in the shape of `other`."""

def vsplit(input: Tensor, indices_or_sections: Any) -> tuple[Tensor, ...]:
    """`tensor_split` along axis 0."""

vstack = row_stack
where = select

def xdivy(x: Tensor | float | Sequence[Any], y: Tensor | float | Sequence[Any]) -> Tensor:
    """`x / y`, and 0 where both are 0."""

def xlogy(input: Tensor | float | Sequence[Any], other: Tensor | float | Sequence[Any]) -> Tensor:
    """`input * log(other)`, and 0 where `input` is 0 and `other` is not NaN."""

def zeros(
    size: int | Sequence[int] | None = None,
    dtype: object = None,
    *,
    shape: int | Sequence[int] | None = None,
) -> Tensor:
    """A tensor of zeros, float32 by default. `shape` is the older keyword for `size`."""

def zeros_like(input: Tensor, *, dtype: object = None) -> Tensor:
    """Zeros in the shape of `input`, and by default in its type."""

__all__ = [
    "abs", "absolute", "accumulate_n", "acos", "acosh", "adaptive_avg_pool1d",
    "adaptive_avg_pool2d", "adaptive_avg_pool3d", "adaptive_max_pool1d", "adaptive_max_pool2d",
    "adaptive_max_pool3d", "add", "add_flags", "addbmm", "addcdiv", "addcmul", "addmm", "addmv",
    "addn", "addr", "adjoint", "affine_grid", "all", "amax", "amin", "aminmax", "any",
    "approximate_equal", "arange", "arccos", "arccosh", "arcsin", "arcsinh", "arctan", "arctan2",
    "arctanh", "argmax", "argmin", "argsort", "argwhere", "asin", "asinh", "assign", "assign_add",
    "assign_sub", "atan", "atan2", "atanh", "atleast_1d", "atleast_2d", "atleast_3d", "avg_pool1d",
    "avg_pool2d", "avg_pool3d", "baddbmm", "batch_dot", "batch_norm", "bernoulli", "bias_add",
    "bidense", "binary_cross_entropy", "binary_cross_entropy_with_logits", "bincount",
    "bitwise_and", "bitwise_left_shift", "bitwise_or", "bitwise_right_shift", "bitwise_xor",
    "blackman_window", "block_diag", "bmm", "bool_and", "bool_not", "bool_or", "broadcast_to",
    "bucketize", "cartesian_prod", "cast", "cat", "cdist", "ceil", "celu", "channel_shuffle",
    "cholesky", "chunk", "clamp", "clip", "clip_by_global_norm", "clip_by_norm", "clip_by_value",
    "column_stack", "concat", "conv1d", "conv2d", "conv3d", "conv3d_transpose", "copysign", "cos",
    "cosh", "cosine_embedding_loss", "cosine_similarity", "count_nonzero", "cov", "cross",
    "cross_entropy", "ctc_loss", "cummax", "cummin", "cumprod", "cumsum", "deepcopy", "deg2rad",
    "dense", "depend", "det", "diag", "diag_embed", "diagflat", "diagonal", "diagonal_scatter",
    "diff", "digamma", "dist", "div", "divide", "dot", "dropout", "dropout1d", "dropout2d",
    "dropout3d", "dsplit", "dstack", "dtype", "dyn_shape", "einsum", "elu", "embedding", "eps",
    "eq", "equal", "erf", "erfc", "erfinv", "exp", "exp2", "expand_as", "expand_dims", "expm1",
    "eye", "fast_gelu", "fill", "fills", "flatten", "flip", "fliplr", "flipud", "float_power",
    "floor", "floor_div", "floor_divide", "floor_mod", "floordiv", "floormod", "fmax", "fmin",
    "fmod", "fold", "frac", "full", "full_like", "gamma", "gather", "gather_d", "gather_elements",
    "gather_nd", "gaussian_nll_loss", "gcd", "ge", "gelu", "ger", "get_grad", "glu", "grad",
    "greater", "greater_equal", "grid_sample", "group_norm", "gt", "gumbel_softmax", "hann_window",
    "hardshrink", "hardsigmoid", "hardswish", "hardtanh", "heaviside", "hinge_embedding_loss",
    "histc", "hsplit", "hstack", "huber_loss", "hyper_add", "hypot", "identity", "index_add",
    "index_fill", "index_select", "inner", "inplace_add", "inplace_sub", "inplace_update",
    "interpolate", "intopk", "inv", "inverse", "invert", "is_complex", "is_floating_point",
    "is_nonzero", "is_tensor", "isclose", "isfinite", "isinf", "isnan", "isneginf", "isposinf",
    "jacfwd", "jacrev", "jvp", "kl_div", "kron", "l1_loss", "laplace", "layer_norm", "lcm", "ldexp",
    "le", "leaky_relu", "lerp", "less", "less_equal", "lgamma", "linearize", "linspace",
    "list_getitem", "list_len", "log", "log10", "log1p", "log2", "log_matrix_determinant",
    "log_softmax", "logaddexp", "logaddexp2", "logcumsumexp", "logdet", "logical_and",
    "logical_not", "logical_or", "logical_xor", "logit", "logsigmoid", "logspace", "logsumexp",
    "lp_pool1d", "lp_pool2d", "lrn", "lt", "make_range", "make_tuple", "margin_ranking_loss",
    "masked_fill", "masked_select", "matmul", "matrix_band_part", "matrix_determinant",
    "matrix_norm", "matrix_power", "matrix_solve", "max", "max_pool2d", "max_pool3d",
    "max_unpool1d", "max_unpool2d", "max_unpool3d", "maximum", "mean", "median", "meshgrid", "min",
    "minimum", "mirror_pad", "mish", "mixed_precision_cast", "mm", "move_to", "moveaxis", "movedim",
    "mse_loss", "msort", "mul", "multi_margin_loss", "multilabel_soft_margin_loss", "multinomial",
    "multiply", "mv", "mvlgamma", "nan_to_num", "nanmean", "nanmedian", "nanquantile", "nansum",
    "narrow", "ne", "neg", "negative", "nll_loss", "nonzero", "norm", "normal", "not_equal",
    "numel", "one_hot", "ones", "ones_like", "outer", "pad", "partial", "pdist", "permute",
    "pixel_shuffle", "pixel_unshuffle", "positive", "pow", "pows", "prelu", "print_", "prod",
    "quantile", "rad2deg", "rand", "rand_like", "randint", "randint_like", "randn", "randn_like",
    "random_categorical", "randperm", "range", "rank", "ravel", "reciprocal", "reduce_max",
    "reduce_mean", "reduce_min", "reduce_sum", "relu", "relu6", "remainder", "renorm",
    "repeat_elements", "repeat_interleave", "reshape", "reverse", "reverse_sequence", "rms_norm",
    "roll", "rot90", "round", "row_stack", "rrelu", "rsqrt", "same_type_shape", "scalar_add",
    "scalar_cast", "scalar_div", "scalar_floordiv", "scalar_mod", "scalar_mul", "scalar_pow",
    "scalar_sub", "scalar_to_array", "scalar_to_tensor", "scatter", "scatter_add", "scatter_div",
    "scatter_max", "scatter_min", "scatter_mul", "scatter_nd", "scatter_nd_add", "scatter_nd_div",
    "scatter_nd_max", "scatter_nd_min", "scatter_nd_mul", "scatter_nd_sub", "scatter_nd_update",
    "scatter_sub", "scatter_update", "searchsorted", "select", "select_scatter", "selu",
    "sequence_mask", "sgn", "shape", "shape_mul", "shuffle", "sigmoid", "sign", "signbit", "silu",
    "sin", "sinc", "sinh", "size", "slice", "slice_scatter", "slogdet", "smooth_l1_loss",
    "soft_margin_loss", "soft_shrink", "softmax", "softmin", "softplus", "softshrink", "softsign",
    "sort", "split", "sqrt", "square", "squeeze", "stack", "standard_laplace", "standard_normal",
    "std", "std_mean", "stop_gradient", "strided_slice", "sub", "subtract", "sum", "swapaxes",
    "swapdims", "swiglu", "t", "take", "tan", "tanh", "tanhshrink", "tensor_add", "tensor_div",
    "tensor_dot", "tensor_exp", "tensor_expm1", "tensor_floordiv", "tensor_ge", "tensor_gt",
    "tensor_le", "tensor_lt", "tensor_mod", "tensor_mul", "tensor_pow", "tensor_scatter_add",
    "tensor_scatter_div", "tensor_scatter_elements", "tensor_scatter_max", "tensor_scatter_min",
    "tensor_scatter_mul", "tensor_scatter_sub", "tensor_scatter_update", "tensor_slice",
    "tensor_split", "tensor_sub", "threshold", "tile", "top_k", "topk", "trace", "transpose",
    "trapz", "tril", "tril_indices", "triplet_margin_loss", "triu", "triu_indices", "true_divide",
    "trunc", "truncate_div", "truncate_mod", "tuple_div", "tuple_getitem", "tuple_len",
    "tuple_reversed", "tuple_to_array", "type_as", "unbind", "unfold", "uniform", "unique",
    "unique_consecutive", "unique_with_pad", "unsorted_segment_max", "unsorted_segment_min",
    "unsorted_segment_prod", "unsorted_segment_sum", "unsqueeze", "unstack", "upsample",
    "value_and_grad", "vander", "var", "var_mean", "vecdot", "vector_norm", "view_as", "vjp",
    "vmap", "vsplit", "vstack", "where", "xdivy", "xlogy", "zeros", "zeros_like"
]  # fmt: skip
