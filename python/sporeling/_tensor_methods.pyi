# Written by scripts/describe_api.py. Do not edit.
# ruff: noqa
# mypy: disable-error-code="override"
"""The methods that Python attaches to `Tensor`."""

import builtins
from collections.abc import Callable, Sequence
from sporeling._native import Tensor
from typing import Any

class TensorMethods:
    @property
    def T(self) -> Tensor:
        """A view with the axes in reverse order."""
    def __array__(self, dtype: Any = None, copy: builtins.bool | None = None) -> Any: ...
    def __round__(self, decimals: builtins.int = 0) -> Tensor:
        """Each element rounded to `decimals` places. Halves go to the even neighbour."""
    def abs(self) -> Tensor:
        """The magnitude of each element. Its slope at 0 is 0."""
    def absolute(self) -> Tensor:
        """The magnitude of each element. Its slope at 0 is 0."""
    def acos(self) -> Tensor:
        """The inverse cosine of each element, in radians."""
    def acosh(self) -> Tensor:
        """The inverse hyperbolic cosine of each element."""
    def add(
        self, other: Tensor | builtins.float | Sequence[Any], *, alpha: builtins.float = 1
    ) -> Tensor:
        """`input + alpha * other`."""
    def add_(self, *operands: object, **options: object) -> Tensor:
        """Writes the result of `add`, with its options, into this tensor."""
    def addbmm(
        self, batch1: Tensor, batch2: Tensor, *, beta: builtins.float = 1, alpha: builtins.float = 1
    ) -> Tensor:
        """`beta * input + alpha * bmm(batch1, batch2).sum(0)`."""
    def addcdiv(
        self, tensor1: Tensor, tensor2: Tensor, value: Tensor | builtins.float | Sequence[Any] = 1
    ) -> Tensor:
        """`input + value * tensor1 / tensor2`."""
    def addcmul(
        self, tensor1: Tensor, tensor2: Tensor, value: Tensor | builtins.float | Sequence[Any] = 1
    ) -> Tensor:
        """`input + value * tensor1 * tensor2`."""
    def addmm(
        self, mat1: Tensor, mat2: Tensor, *, beta: builtins.float = 1, alpha: builtins.float = 1
    ) -> Tensor:
        """`beta * input + alpha * mm(mat1, mat2)`."""
    def addmm_(self, *operands: object, **options: object) -> Tensor:
        """Writes the result of `addmm`, with its options, into this tensor."""
    def addmv(
        self, mat: Tensor, vec: Tensor, *, beta: builtins.float = 1, alpha: builtins.float = 1
    ) -> Tensor:
        """`beta * input + alpha * mv(mat, vec)`."""
    def addr(
        self, vec1: Tensor, vec2: Tensor, beta: builtins.float = 1, alpha: builtins.float = 1
    ) -> Tensor:
        """`beta * x + alpha * outer(vec1, vec2)`."""
    def adjoint(self) -> Tensor:
        """A view with the last two axes exchanged."""
    def all(
        self,
        axis: builtins.int | Sequence[builtins.int] | None = None,
        keep_dims: builtins.bool = False,
        *,
        dim: builtins.int | Sequence[builtins.int] | None = None,
        keepdim: builtins.bool = False,
    ) -> Tensor:
        """Whether every element over `axis` is true or not zero."""
    def allclose(
        self,
        other: Tensor,
        rtol: builtins.float = 1e-05,
        atol: builtins.float = 1e-08,
        equal_nan: builtins.bool = False,
    ) -> builtins.bool:
        """Whether `isclose` holds everywhere."""
    def amax(
        self,
        axis: builtins.int | Sequence[builtins.int] | None = None,
        keepdims: builtins.bool = False,
        *,
        initial: builtins.float | None = None,
        where: Tensor | builtins.float | Sequence[Any] | None = None,
    ) -> Tensor:
        """The largest element over `axis`, among `initial` and those that `where` marks."""
    def amin(
        self,
        axis: builtins.int | Sequence[builtins.int] | None = None,
        keepdims: builtins.bool = False,
        *,
        initial: builtins.float | None = None,
        where: Tensor | builtins.float | Sequence[Any] | None = None,
    ) -> Tensor:
        """The smallest element over `axis`, among `initial` and those that `where` marks."""
    def aminmax(
        self,
        *,
        axis: builtins.int | Sequence[builtins.int] | None = 0,
        keepdims: builtins.bool = False,
    ) -> tuple[Tensor, Tensor]:
        """The smallest and the largest elements over `axis`."""
    def any(
        self,
        axis: builtins.int | Sequence[builtins.int] | None = None,
        keep_dims: builtins.bool = False,
        *,
        dim: builtins.int | Sequence[builtins.int] | None = None,
        keepdim: builtins.bool = False,
    ) -> Tensor:
        """Whether some element over `axis` is true or not zero."""
    def approximate_equal(
        self, y: Tensor | builtins.float | Sequence[Any], tolerance: builtins.float = 1e-05
    ) -> Tensor:
        """Whether `abs(x - y) < tolerance`."""
    def arccos(self) -> Tensor:
        """The inverse cosine of each element, in radians."""
    def arccosh(self) -> Tensor:
        """The inverse hyperbolic cosine of each element."""
    def arcsin(self) -> Tensor:
        """The inverse sine of each element, in radians."""
    def arcsinh(self) -> Tensor:
        """The inverse hyperbolic sine of each element."""
    def arctan(self) -> Tensor:
        """The inverse tangent of each element, in radians."""
    def arctan2(self, other: Tensor | builtins.float | Sequence[Any]) -> Tensor:
        """The angle of the point (`other`, `input`)."""
    def arctanh(self) -> Tensor:
        """The inverse hyperbolic tangent of each element."""
    def argmax(
        self,
        axis: builtins.int | None = None,
        keepdims: builtins.bool = False,
        *,
        dim: builtins.int | None = None,
        keepdim: builtins.bool = False,
    ) -> Tensor:
        """The index of the first largest element along `axis`, or in the flattened tensor."""
    def argmax_with_value(
        self, axis: builtins.int | None = 0, keep_dims: builtins.bool = False
    ) -> tuple[Tensor, Tensor]:
        """The largest elements along `axis`, then their indices."""
    def argmin(
        self,
        axis: builtins.int | None = None,
        keepdims: builtins.bool = False,
        *,
        dim: builtins.int | None = None,
        keepdim: builtins.bool = False,
    ) -> Tensor:
        """The index of the first smallest element along `axis`, or in the flattened tensor."""
    def argmin_with_value(
        self, axis: builtins.int | None = 0, keep_dims: builtins.bool = False
    ) -> tuple[Tensor, Tensor]:
        """The smallest elements along `axis`, then their indices."""
    def argsort(
        self,
        axis: builtins.int = -1,
        descending: builtins.bool = False,
        stable: builtins.bool = False,
        *,
        dim: builtins.int | None = None,
    ) -> Tensor:
        """The int32 indices that `sort` gives."""
    def argwhere(self) -> Tensor:
        """The int64 position of each element that is not zero, a row each."""
    def asin(self) -> Tensor:
        """The inverse sine of each element, in radians."""
    def asinh(self) -> Tensor:
        """The inverse hyperbolic sine of each element."""
    def assign_value(self, value: Tensor) -> Tensor:
        """Gives this tensor the shape and the values of `value`, which must have its type."""
    def astype(self, dtype: object, copy: builtins.bool = True) -> Tensor:
        """A copy in `dtype`. Without `copy`, a tensor that has that type is returned itself."""
    def atan(self) -> Tensor:
        """The inverse tangent of each element, in radians."""
    def atan2(self, other: Tensor | builtins.float | Sequence[Any]) -> Tensor:
        """The angle of the point (`other`, `input`)."""
    def atanh(self) -> Tensor:
        """The inverse hyperbolic tangent of each element."""
    def baddbmm(
        self, batch1: Tensor, batch2: Tensor, beta: builtins.float = 1, alpha: builtins.float = 1
    ) -> Tensor:
        """`beta * input + alpha * bmm(batch1, batch2)`."""
    def bernoulli(self, *, generator: None = None) -> Tensor:
        """Ones with each element as the probability, else zeros."""
    def bernoulli_(self, p: Tensor | builtins.float = 0.5, *, generator: None = None) -> Tensor:
        """Fills this tensor with ones with probability `p`, else zeros."""
    def bfloat16(self) -> Tensor:
        """This tensor in BFloat16."""
    def bincount(self, weights: Tensor | None = None, minlength: builtins.int = 0) -> Tensor:
        """How often each integer from 0 up occurs, as float32, or the sum of its `weights`."""
    def bitwise_and(self, other: Tensor | builtins.float | Sequence[Any]) -> Tensor:
        """`input & other`."""
    def bitwise_left_shift(self, other: Tensor | builtins.float | Sequence[Any]) -> Tensor:
        """`input << other`."""
    def bitwise_not(self) -> Tensor:
        """Each integer with its bits flipped."""
    def bitwise_or(self, other: Tensor | builtins.float | Sequence[Any]) -> Tensor:
        """`input | other`."""
    def bitwise_right_shift(self, other: Tensor | builtins.float | Sequence[Any]) -> Tensor:
        """`input >> other`, which keeps the sign."""
    def bitwise_xor(self, other: Tensor | builtins.float | Sequence[Any]) -> Tensor:
        """`input ^ other`."""
    def bmm(
        self,
        mat2: Tensor,
        *,
        transpose_a: builtins.bool = False,
        transpose_b: builtins.bool = False,
    ) -> Tensor:
        """The products of the matrices on the last two axes, which can be transposed first."""
    def bool(self) -> Tensor:
        """This tensor in Bool."""
    def broadcast_to(
        self,
        *sizes: builtins.int | Sequence[builtins.int],
        shape: builtins.int | Sequence[builtins.int] | None = None,
    ) -> Tensor:
        """This tensor stretched to a shape without a copy. A size of -1 keeps its own."""
    def byte(self) -> Tensor:
        """This tensor in UInt8."""
    def ceil(self) -> Tensor:
        """Each element rounded up."""
    def cholesky(self, upper: builtins.bool = False) -> Tensor:
        """The lower triangle `L` for which `L @ L.T` is the input, or with `upper` its transpose.

        The input must be symmetric, and so is the gradient.
        """
    def chunk(
        self, chunks: builtins.int, axis: builtins.int = 0, *, dim: builtins.int | None = None
    ) -> tuple[Tensor, ...]:
        """At most `chunks` pieces along `axis`, all of one size but the last."""
    def clamp(
        self,
        min: Tensor | builtins.float | Sequence[Any] | None = None,
        max: Tensor | builtins.float | Sequence[Any] | None = None,
    ) -> Tensor:
        """Each element raised to `min`, then lowered to `max`. One of the two may be None."""
    def clamp_(self, *operands: object, **options: object) -> Tensor:
        """Writes the result of `clamp`, with its options, into this tensor."""
    def clip(
        self,
        min: Tensor | builtins.float | Sequence[Any] | None = None,
        max: Tensor | builtins.float | Sequence[Any] | None = None,
    ) -> Tensor:
        """Each element raised to `min`, then lowered to `max`. One of the two may be None."""
    def clone(self) -> Tensor:
        """The same values in storage of their own. Gradients pass through."""
    def contiguous(self) -> Tensor:
        """The same values in row-major order, copied only if they are not so already."""
    def copy(self) -> Tensor:
        """The same values in storage of their own. Gradients pass through."""
    def copy_(
        self, src: Tensor | builtins.float | Sequence[Any], non_blocking: builtins.bool = False
    ) -> Tensor:
        """Writes `src`, cast and broadcast, into this tensor."""
    def copysign(self, other: Tensor | builtins.float | Sequence[Any]) -> Tensor:
        """The magnitude of `x` with the sign of `other`."""
    def cos(self) -> Tensor:
        """The cosine of each element, taken in radians."""
    def cosh(self) -> Tensor:
        """The hyperbolic cosine of each element."""
    def count_nonzero(
        self,
        axis: builtins.int | Sequence[builtins.int] | None = (),
        keep_dims: builtins.bool = False,
        dtype: object = ...,
        *,
        dim: builtins.int | Sequence[builtins.int] | None = None,
    ) -> Tensor:
        """How many elements over `axis` are not zero."""
    def cov(
        self,
        *,
        correction: builtins.int = 1,
        fweights: Tensor | None = None,
        aweights: Tensor | None = None,
    ) -> Tensor:
        """The covariances of the rows. `fweights` counts each column, and `aweights` weighs it."""
    def cross(self, other: Tensor, dim: builtins.int | None = None) -> Tensor:
        """The cross products of the vectors along `dim`, or along the first axis of size 3."""
    def cummax(self, axis: builtins.int) -> tuple[Tensor, Tensor]:
        """The largest elements so far along `axis`, and the int64 index of the last of each."""
    def cummin(self, axis: builtins.int) -> tuple[Tensor, Tensor]:
        """The smallest elements so far along `axis`, and the int32 index of the last of each."""
    def cumprod(self, dim: builtins.int, dtype: object = None) -> Tensor:
        """Running products along `dim`, in `dtype`. Without one, integers and booleans give int64."""
    def cumsum(
        self,
        axis: builtins.int | None = None,
        dtype: object = None,
        *,
        dim: builtins.int | None = None,
    ) -> Tensor:
        """`ops.cumsum`, where int8, uint8 and int16 give int32 by default."""
    def deg2rad(self) -> Tensor:
        """Degrees as radians."""
    def det(self) -> Tensor:
        """The determinant of each matrix."""
    def diag(self, diagonal: builtins.int = 0) -> Tensor:
        """The matrix that has a vector as its `diagonal`, or that diagonal of a matrix."""
    def diagflat(self, offset: builtins.int = 0) -> Tensor:
        """A square matrix with all the elements as its diagonal `offset`."""
    def diagonal(
        self,
        offset: builtins.int = 0,
        axis1: builtins.int = 0,
        axis2: builtins.int = 1,
        *,
        dim1: builtins.int | None = None,
        dim2: builtins.int | None = None,
    ) -> Tensor:
        """A copy of diagonal `offset` of the matrices on two axes, as a last axis in their place."""
    def diagonal_scatter(
        self, src: Tensor, offset: builtins.int = 0, dim1: builtins.int = 0, dim2: builtins.int = 1
    ) -> Tensor:
        """A copy with `src` where `diagonal` would look."""
    def diff(
        self,
        n: builtins.int = 1,
        axis: builtins.int = -1,
        prepend: Tensor | None = None,
        append: Tensor | None = None,
    ) -> Tensor:
        """Each slice along `axis` less the one before, `n` times over, once the ends are joined on."""
    def digamma(self) -> Tensor:
        """The derivative of `lgamma`."""
    def dim(self) -> builtins.int:
        """The number of axes."""
    def div(
        self, other: Tensor | builtins.float | Sequence[Any], *, rounding_mode: str | None = None
    ) -> Tensor:
        """`input / other`. `rounding_mode` is None for true division, `'floor'` or `'trunc'`."""
    def div_(self, *operands: object, **options: object) -> Tensor:
        """Writes the result of `div`, with its options, into this tensor."""
    def divide(
        self, other: Tensor | builtins.float | Sequence[Any], *, rounding_mode: str | None = None
    ) -> Tensor:
        """`input / other`. `rounding_mode` is None for true division, `'floor'` or `'trunc'`."""
    def dot(self, other: Tensor) -> Tensor:
        """NumPy's `dot`: sums over the last axis of `input` and the last but one of `other`."""
    def double(self) -> Tensor:
        """This tensor in Float64."""
    def dsplit(self, indices_or_sections: Any) -> tuple[Tensor, ...]:
        """`tensor_split` along axis 2."""
    def eq(self, other: Tensor | builtins.float | Sequence[Any]) -> Tensor:
        """`input == other`, for each pair of elements."""
    def equal(self, other: Tensor | builtins.float | Sequence[Any]) -> Tensor:
        """`input == other`, for each pair of elements."""
    def erf(self) -> Tensor:
        """Gauss's error function of each element."""
    def erfc(self) -> Tensor:
        """`1 - erf(input)`, accurate where that is tiny."""
    def erfinv(self) -> Tensor:
        """The number whose `erf` each element is."""
    def erfinv_(self, *operands: object, **options: object) -> Tensor:
        """Writes the result of `erfinv`, with its options, into this tensor."""
    def exp(self) -> Tensor:
        """e to the power of each element."""
    def exp_(self, *operands: object, **options: object) -> Tensor:
        """Writes the result of `exp`, with its options, into this tensor."""
    def expand(
        self,
        *sizes: builtins.int | Sequence[builtins.int],
        shape: builtins.int | Sequence[builtins.int] | None = None,
    ) -> Tensor:
        """This tensor stretched to a shape without a copy. A size of -1 keeps its own."""
    def expand_as(self, other: Tensor) -> Tensor:
        """`input` stretched to the shape of `other`."""
    def expand_dims(self, axis: Tensor | builtins.float | Sequence[Any]) -> Tensor:
        """A view with a new axis of size 1 at `axis`."""
    def expm1(self) -> Tensor:
        """`exp(input) - 1`, accurate near 0."""
    def exponential_(self, lambd: builtins.float = 1, *, generator: None = None) -> Tensor:
        """Fills this tensor with exponential draws at the rate `lambd`."""
    def fill(self, value: builtins.float) -> Tensor:
        """A new tensor of `value`, in the shape and the type of `x`."""
    def fill_(self, value: Tensor | builtins.float) -> Tensor:
        """Sets every element to `value`."""
    def fill_diagonal(self, fill_value: builtins.float, wrap: builtins.bool = False) -> Tensor:
        """A copy with `fill_value` where all indices are equal. `wrap` goes on down a tall matrix."""
    def fill_diagonal_(self, *operands: object, **options: object) -> Tensor:
        """Writes the result of `fill_diagonal`, with its options, into this tensor."""
    def fills(self, value: builtins.float) -> Tensor:
        """A new tensor of `value`, in the shape and the type of `x`."""
    def flatten(
        self, start_dim: builtins.int | str = 0, end_dim: builtins.int = -1, *, order: str = "C"
    ) -> Tensor:
        """Merges the axes from `start_dim` to `end_dim`. A string in first place is `order`."""
    def flip(self, dims: builtins.int | Sequence[builtins.int] | None) -> Tensor:
        """The elements in reverse order along each of `dims`."""
    def fliplr(self) -> Tensor:
        """The elements in reverse order along axis 1."""
    def flipud(self) -> Tensor:
        """The elements in reverse order along axis 0."""
    def float(self) -> Tensor:
        """This tensor in Float32."""
    def float_power(self, exponent: Tensor | builtins.float | Sequence[Any]) -> Tensor:
        """`input ** exponent`, in float64."""
    def floor(self) -> Tensor:
        """Each element rounded down."""
    def floor_(self, *operands: object, **options: object) -> Tensor:
        """Writes the result of `floor`, with its options, into this tensor."""
    def floor_divide(self, other: Tensor | builtins.float | Sequence[Any]) -> Tensor:
        """`input // other`, which rounds down."""
    def floor_divide_(self, *operands: object, **options: object) -> Tensor:
        """Writes the result of `floor_divide`, with its options, into this tensor."""
    def fmax(self, other: Tensor | builtins.float | Sequence[Any]) -> Tensor:
        """The larger of each pair of elements, where a NaN loses."""
    def fmin(self, other: Tensor | builtins.float | Sequence[Any]) -> Tensor:
        """The smaller of each pair of elements, where a NaN loses."""
    def fmod(self, other: Tensor | builtins.float | Sequence[Any]) -> Tensor:
        """The remainder that has the sign of `input`."""
    def fold(
        self,
        output_size: builtins.int | Sequence[builtins.int] | Tensor,
        kernel_size: builtins.int | Sequence[builtins.int],
        dilation: builtins.int | Sequence[builtins.int] = 1,
        padding: builtins.int | Sequence[builtins.int] = 0,
        stride: builtins.int | Sequence[builtins.int] = 1,
    ) -> Tensor:
        """Adds the columns that `unfold` gives back into images of size `output_size`."""
    def frac(self) -> Tensor:
        """What lies after the point of each element, with the element's sign."""
    @staticmethod
    def from_dlpack(dlpack: Any) -> Tensor:
        """A tensor on the memory of another library's tensor, or of a capsule. Writes show both ways.

        Memory that is read-only, or whose elements overlap, is copied.
        """
    def gather(self, *args: Any, **kwargs: Any) -> Tensor:
        """`gather(indices, axis)` is `ops.gather`, and `gather(dim, index)` `ops.gather_elements`."""
    def gather_elements(self, dim: builtins.int, index: Tensor) -> Tensor:
        """For each position of `index`, the element there, with its place on `dim` replaced by it."""
    def gather_nd(self, indices: Tensor | builtins.float | Sequence[Any]) -> Tensor:
        """The blocks of `input_x` at the positions that lie along the last axis of `indices`."""
    def gcd(self, other: Tensor) -> Tensor:
        """The greatest common divisor of each pair of integers."""
    def ge(self, other: Tensor | builtins.float | Sequence[Any]) -> Tensor:
        """`input >= other`."""
    def ger(self, vec2: Tensor) -> Tensor:
        """The matrix of all products of two vectors' elements."""
    def greater(self, other: Tensor | builtins.float | Sequence[Any]) -> Tensor:
        """`input > other`."""
    def greater_equal(self, other: Tensor | builtins.float | Sequence[Any]) -> Tensor:
        """`input >= other`."""
    def gt(self, other: Tensor | builtins.float | Sequence[Any]) -> Tensor:
        """`input > other`."""
    def half(self) -> Tensor:
        """This tensor in Float16."""
    def heaviside(self, values: Tensor) -> Tensor:
        """0 where `input` is negative, 1 where it is positive, and `values` where it is 0."""
    def histc(
        self, bins: builtins.int = 100, min: builtins.float = 0.0, max: builtins.float = 0.0
    ) -> Tensor:
        """The counts in equal bins from `min` to `max`, or if those are equal, over all elements."""
    def hsplit(self, indices_or_sections: Any) -> tuple[Tensor, ...]:
        """`tensor_split` along axis 1."""
    def hypot(self, other: Tensor) -> Tensor:
        """`sqrt(input ** 2 + other ** 2)`, without overflow."""
    def index_add(self, *args: Any, **kwargs: Any) -> Tensor:
        """`(dim, index, source, alpha=1)` gives a copy. `(indices, y, axis)` is `ops.index_add`."""
    def index_add_(self, *operands: object, **options: object) -> Tensor:
        """Writes the result of `index_add`, with its options, into this tensor."""
    def index_copy_(self, *operands: object, **options: object) -> Tensor:
        """Writes the result of `index_copy`, with its options, into this tensor."""
    def index_fill(
        self, axis: builtins.int, index: Tensor, value: Tensor | builtins.float
    ) -> Tensor:
        """A copy with `value` in the slices along `axis` that `index` names."""
    def index_fill_(self, *operands: object, **options: object) -> Tensor:
        """Writes the result of `index_fill`, with its options, into this tensor."""
    def index_put(
        self,
        indices: Sequence[Tensor],
        values: Tensor | builtins.float | Sequence[Any],
        accumulate: builtins.bool = False,
    ) -> Tensor:
        """A copy with `values` put at `self[indices]`, or with `accumulate` added there."""
    def index_put_(self, *operands: object, **options: object) -> Tensor:
        """Writes the result of `index_put`, with its options, into this tensor."""
    def index_select(
        self,
        axis: builtins.int | None = None,
        index: Tensor | None = None,
        *,
        dim: builtins.int | None = None,
    ) -> Tensor:
        """The slices along `axis` that `index` names."""
    def init_data(self) -> Tensor:
        """Draws the values now, if they are still waiting in an initializer."""
    def inner(self, other: Tensor) -> Tensor:
        """Sums over the last axis of both. A tensor with no axes just multiplies."""
    def int(self) -> Tensor:
        """This tensor in Int32."""
    def inv(self) -> Tensor:
        """One over each element."""
    def inverse(self, *, adjoint: builtins.bool = False) -> Tensor:
        """The inverse of each matrix, or with `adjoint` of its transpose."""
    def invert(self) -> Tensor:
        """Each integer with its bits flipped."""
    def is_complex(self) -> builtins.bool:
        """False for every tensor, since no type here is complex."""
    def is_floating_point(self) -> builtins.bool:
        """Whether the elements have a float type."""
    def is_signed(self) -> builtins.bool:
        """Whether the type holds negative numbers."""
    def isclose(
        self,
        other: Tensor,
        rtol: builtins.float = 1e-05,
        atol: builtins.float = 1e-08,
        equal_nan: builtins.bool = False,
    ) -> Tensor:
        """Whether `abs(input - other) <= atol + rtol * abs(other)`. An infinity is close to itself."""
    def isfinite(self) -> Tensor:
        """Whether each element is neither infinite nor NaN."""
    def isinf(self) -> Tensor:
        """Whether each element is infinite."""
    def isnan(self) -> Tensor:
        """Whether each element is NaN."""
    def isneginf(self) -> Tensor:
        """Whether each element is negative infinity."""
    def isposinf(self) -> Tensor:
        """Whether each element is positive infinity."""
    def item(self, index: builtins.int | tuple[builtins.int, ...] | None = None) -> Any:
        """The only element as a Python number, or the one at a flat or a full `index`."""
    def itemset(self, *args: Any) -> Tensor:
        """`itemset(index, value)` is a copy with another element at that flat or full index.

        A tensor of one element needs no index.
        """
    def kthvalue(
        self, k: builtins.int, dim: builtins.int = -1, keepdim: builtins.bool = False
    ) -> tuple[Tensor, Tensor]:
        """The `k`th smallest elements along `dim`, counted from 1, and their indices."""
    def lcm(self, other: Tensor) -> Tensor:
        """The least common multiple of each pair of integers."""
    def ldexp(self, other: Tensor) -> Tensor:
        """`x * 2 ** other`."""
    def le(self, other: Tensor | builtins.float | Sequence[Any]) -> Tensor:
        """`input <= other`."""
    def lerp(self, end: Tensor, weight: Tensor | builtins.float) -> Tensor:
        """`input + weight * (end - input)`."""
    def less(self, other: Tensor | builtins.float | Sequence[Any]) -> Tensor:
        """`input < other`."""
    def less_equal(self, other: Tensor | builtins.float | Sequence[Any]) -> Tensor:
        """`input <= other`."""
    def lgamma(self) -> Tensor:
        """The logarithm of the gamma function's magnitude."""
    def log(self) -> Tensor:
        """The natural logarithm of each element."""
    def log10(self) -> Tensor:
        """The logarithm of each element to base 10. It is exact for the powers of 10."""
    def log1p(self) -> Tensor:
        """`log(1 + input)`, accurate near 0."""
    def log2(self) -> Tensor:
        """The logarithm of each element to base 2. It is exact for the powers of 2."""
    def log_(self, *operands: object, **options: object) -> Tensor:
        """Writes the result of `log`, with its options, into this tensor."""
    def log_matrix_determinant(self) -> tuple[Tensor, Tensor]:
        """The sign of each matrix's determinant, and the logarithm of its magnitude."""
    def logaddexp(self, other: Tensor) -> Tensor:
        """`log(exp(input) + exp(other))`, without overflow."""
    def logaddexp2(self, other: Tensor) -> Tensor:
        """`log2(2 ** input + 2 ** other)`, without overflow."""
    def logcumsumexp(self, axis: builtins.int) -> Tensor:
        """`log(cumsum(exp(input), axis))`, without overflow."""
    def logdet(self) -> Tensor:
        """The logarithm of each matrix's determinant, which is NaN if that is negative."""
    def logical_and(self, other: Tensor | builtins.float | Sequence[Any]) -> Tensor:
        """Whether both of each pair are true."""
    def logical_not(self) -> Tensor:
        """Whether each element is false or zero."""
    def logical_or(self, other: Tensor | builtins.float | Sequence[Any]) -> Tensor:
        """Whether either of each pair is true."""
    def logical_xor(self, other: Tensor | builtins.float | Sequence[Any]) -> Tensor:
        """Whether just one of each pair is true."""
    def logit(self, eps: builtins.float | None = None) -> Tensor:
        """`log(x / (1 - x))`, where `x` is `input` held between `eps` and `1 - eps`."""
    def logsumexp(
        self,
        dim: builtins.int | Sequence[builtins.int] | None = None,
        keepdim: builtins.bool = False,
        *,
        axis: builtins.int | Sequence[builtins.int] | None = None,
        keep_dims: builtins.bool = False,
    ) -> Tensor:
        """`log(sum(exp(input)))` over `dim`, without overflow."""
    def long(self) -> Tensor:
        """This tensor in Int64."""
    def lt(self, other: Tensor | builtins.float | Sequence[Any]) -> Tensor:
        """`input < other`."""
    @property
    def mT(self) -> Tensor:
        """A view with the last two axes exchanged, if there are two."""
    def masked_fill(self, mask: Tensor, value: Tensor | builtins.float) -> Tensor:
        """`input_x` with `value`, cast to its type, where `mask` is true."""
    def masked_fill_(self, *operands: object, **options: object) -> Tensor:
        """Writes the result of `masked_fill`, with its options, into this tensor."""
    def masked_scatter(self, mask: Tensor, source: Tensor) -> Tensor:
        """A copy with the first elements of `source`, in order, where `mask` is true."""
    def masked_scatter_(self, *operands: object, **options: object) -> Tensor:
        """Writes the result of `masked_scatter`, with its options, into this tensor."""
    def masked_select(self, mask: Tensor) -> Tensor:
        """A vector of the elements where `mask` is true. The two broadcast."""
    def matmul(self, other: Tensor | builtins.float | Sequence[Any]) -> Tensor:
        """`input @ other`, by NumPy's rules: vectors are allowed, and leading axes broadcast."""
    def matrix_determinant(self) -> Tensor:
        """The determinant of each matrix."""
    def matrix_power(self, n: builtins.int) -> Tensor:
        """Each matrix multiplied by itself `n` times, or its inverse `-n` times."""
    def max(
        self,
        dim: builtins.int | Sequence[builtins.int] | None = None,
        keepdim: builtins.bool = False,
        *,
        axis: builtins.int | Sequence[builtins.int] | None = None,
        keepdims: builtins.bool = False,
        initial: builtins.float | None = None,
        where: Tensor | builtins.float | Sequence[Any] | None = None,
        return_indices: builtins.bool = False,
    ) -> Any:
        """The largest element. An int `dim` gives (values, indices), and `axis=` gives values alone."""
    def maximum(self, other: Tensor | builtins.float | Sequence[Any]) -> Tensor:
        """The larger of each pair of elements."""
    def mean(
        self,
        axis: builtins.int | Sequence[builtins.int] | None = None,
        keep_dims: builtins.bool = False,
        *,
        dim: builtins.int | Sequence[builtins.int] | None = None,
        keepdim: builtins.bool = False,
        dtype: object = None,
    ) -> Tensor:
        """The mean over `axis`, in `dtype`. Without one, integers stay integers."""
    def median(
        self,
        axis: builtins.int = -1,
        keepdims: builtins.bool = False,
        *,
        dim: builtins.int | None = None,
        keepdim: builtins.bool = False,
    ) -> tuple[Tensor, Tensor]:
        """The middle elements along `axis`, or the lower of two, and their indices. NaN wins."""
    def min(
        self,
        dim: builtins.int | Sequence[builtins.int] | None = None,
        keepdim: builtins.bool = False,
        *,
        axis: builtins.int | Sequence[builtins.int] | None = None,
        keepdims: builtins.bool = False,
        initial: builtins.float | None = None,
        where: Tensor | builtins.float | Sequence[Any] | None = None,
        return_indices: builtins.bool = False,
    ) -> Any:
        """The smallest element. An int `dim` gives (values, indices), and `axis=` gives values alone."""
    def minimum(self, other: Tensor | builtins.float | Sequence[Any]) -> Tensor:
        """The smaller of each pair of elements."""
    def mm(
        self,
        mat2: Tensor,
        *,
        transpose_a: builtins.bool = False,
        transpose_b: builtins.bool = False,
    ) -> Tensor:
        """The product of two matrices, either of which can be transposed first."""
    def move_to(self, to: str = "CPU", blocking: builtins.bool = True) -> Tensor:
        """`input` on the device `to`: `'CPU'`, `'GPU'` or `'Ascend'`. The move always blocks."""
    def moveaxis(
        self,
        source: builtins.int | Sequence[builtins.int],
        destination: builtins.int | Sequence[builtins.int],
    ) -> Tensor:
        """A view with the axes `source` at the places `destination`, and the others in their order."""
    def movedim(
        self,
        source: builtins.int | Sequence[builtins.int],
        destination: builtins.int | Sequence[builtins.int],
    ) -> Tensor:
        """A view with the axes `source` at the places `destination`, and the others in their order."""
    def msort(self) -> Tensor:
        """The elements sorted along axis 0."""
    def mul(self, other: Tensor | builtins.float | Sequence[Any]) -> Tensor:
        """`input * other`."""
    def mul_(self, *operands: object, **options: object) -> Tensor:
        """Writes the result of `mul`, with its options, into this tensor."""
    def multinomial(
        self,
        num_samples: builtins.int,
        replacement: builtins.bool = True,
        seed: builtins.int | None = None,
    ) -> Tensor:
        """Draws int32 indices of a vector, or of each row, in proportion to the elements."""
    def multiply(self, other: Tensor | builtins.float | Sequence[Any]) -> Tensor:
        """`input * other`."""
    def mvlgamma(self, p: builtins.int) -> Tensor:
        """The logarithm of the gamma function of dimension `p`. It is NaN up to `(p - 1) / 2`."""
    def nan_to_num(
        self,
        nan: builtins.float | None = None,
        posinf: builtins.float | None = None,
        neginf: builtins.float | None = None,
    ) -> Tensor:
        """Replaces NaN, by default with 0, and the infinities, by default with the finite extremes."""
    def nanmean(
        self,
        axis: builtins.int | Sequence[builtins.int] | None = None,
        keepdims: builtins.bool = False,
        *,
        dtype: object = None,
    ) -> Tensor:
        """The mean over `axis` of the elements that are not NaN."""
    def nanmedian(
        self, axis: builtins.int = -1, keepdims: builtins.bool = False
    ) -> tuple[Tensor, Tensor]:
        """`median` of the elements that are not NaN."""
    def nanquantile(
        self,
        q: Tensor | builtins.float,
        axis: builtins.int | None = None,
        keepdims: builtins.bool = False,
    ) -> Tensor:
        """The values below which the shares `q` of the elements other than NaN along `axis` lie.

        They are interpolated linearly. A vector `q` adds a first axis.
        """
    def nansum(
        self,
        axis: builtins.int | Sequence[builtins.int] | None = None,
        keepdims: builtins.bool = False,
        *,
        dtype: object = None,
        dim: builtins.int | Sequence[builtins.int] | None = None,
        keepdim: builtins.bool = False,
    ) -> Tensor:
        """The sum over `axis` of the elements that are not NaN, in `dtype` or the input's type."""
    def narrow(self, dim: builtins.int, start: builtins.int, length: builtins.int) -> Tensor:
        """A view of `length` slices along `dim`, from `start` on."""
    def ndimension(self) -> builtins.int:
        """The number of axes."""
    def ne(self, other: Tensor | builtins.float | Sequence[Any]) -> Tensor:
        """`input != other`, for each pair of elements."""
    def neg(self) -> Tensor:
        """Each element with its sign reversed."""
    def negative(self) -> Tensor:
        """Each element with its sign reversed."""
    def nelement(self) -> builtins.int:
        """The number of elements."""
    def new_empty(
        self, size: builtins.int | Sequence[builtins.int], dtype: object = None
    ) -> Tensor:
        """A tensor of zeros, by default in this tensor's type."""
    def new_full(
        self,
        size: builtins.int | Sequence[builtins.int],
        fill_value: builtins.float,
        *,
        dtype: object = None,
    ) -> Tensor:
        """A tensor that holds `fill_value` everywhere, by default in this tensor's type."""
    def new_ones(self, size: builtins.int | Sequence[builtins.int], dtype: object = None) -> Tensor:
        """A tensor of ones, by default in this tensor's type."""
    def new_zeros(
        self, size: builtins.int | Sequence[builtins.int], dtype: object = None
    ) -> Tensor:
        """A tensor of zeros, by default in this tensor's type."""
    def nonzero(self, *, as_tuple: builtins.bool = False) -> Any:
        """The int64 positions of the elements that are not zero: a row each, or a vector per axis."""
    def norm(
        self,
        ord: Any = None,
        dim: builtins.int | Sequence[builtins.int] | None = None,
        keepdim: builtins.bool = False,
        *,
        dtype: object = None,
    ) -> Tensor:
        """`vector_norm` over one axis, or `matrix_norm` over two. With no `ord`, the 2-norm of all."""
    def normal_(
        self, mean: builtins.float = 0, std: builtins.float = 1, *, generator: None = None
    ) -> Tensor:
        """Fills this tensor with normal draws."""
    def not_equal(self, other: Tensor | builtins.float | Sequence[Any]) -> Tensor:
        """`input != other`, for each pair of elements."""
    def numel(self) -> builtins.int:
        """The number of elements."""
    def numpy(self) -> Any:
        """The elements as a NumPy array, which shares the memory of an unsharded tensor on the CPU."""
    def outer(self, vec2: Tensor) -> Tensor:
        """The matrix of all products of two vectors' elements."""
    def permute(self, *dims: builtins.int | Sequence[builtins.int]) -> Tensor:
        """A view whose axis `i` is this tensor's axis `dims[i]`."""
    def positive(self) -> Tensor:
        """`+input`."""
    def pow(self, exponent: Tensor | builtins.float | Sequence[Any]) -> Tensor:
        """`input ** exponent`."""
    def prod(
        self,
        axis: builtins.int | Sequence[builtins.int] | None = None,
        keep_dims: builtins.bool = False,
        dtype: object = None,
        *,
        dim: builtins.int | Sequence[builtins.int] | None = None,
        keepdim: builtins.bool = False,
    ) -> Tensor:
        """The product over `axis`, in `dtype`. Without one, integers and booleans give int64."""
    def ptp(
        self,
        axis: builtins.int | Sequence[builtins.int] | None = None,
        keepdims: builtins.bool = False,
    ) -> Tensor:
        """The largest element over `axis` less the smallest."""
    def quantile(
        self,
        q: Tensor | builtins.float,
        axis: builtins.int | None = None,
        keepdims: builtins.bool = False,
    ) -> Tensor:
        """The values below which the shares `q` of the elements along `axis` lie.

        They are interpolated linearly. A vector `q` adds a first axis.
        """
    def rad2deg(self) -> Tensor:
        """Radians as degrees."""
    def random_(
        self, from_: builtins.int = 0, to: builtins.int | None = None, *, generator: None = None
    ) -> Tensor:
        """Fills this tensor with integers from [`from_`, `to`), by default all that it can hold."""
    def random_categorical(
        self, num_sample: builtins.int, seed: builtins.int = 0, dtype: object = ...
    ) -> Tensor:
        """Draws indices of each row, with the row's softmax as their probabilities."""
    def ravel(self) -> Tensor:
        """All the elements as a vector."""
    def reciprocal(self) -> Tensor:
        """One over each element."""
    def register_hook(self, hook: Callable[[Tensor], Tensor | None]) -> Any:
        """Calls `hook` with this tensor's whole gradient. A result replaces that.

        On a parameter, or outside a gradient function, the hook stays until it is removed. On a tensor
        inside one, it is for that gradient.
        """
    def remainder(self, other: Tensor | builtins.float | Sequence[Any]) -> Tensor:
        """`input % other`, which has the sign of `other`."""
    def remainder_(self, *operands: object, **options: object) -> Tensor:
        """Writes the result of `remainder`, with its options, into this tensor."""
    def renorm(self, p: builtins.float, axis: builtins.int, maxnorm: builtins.float) -> Tensor:
        """Scales down each slice along `axis` whose `p`-norm is above `maxnorm`."""
    def repeat(
        self, *repeats: builtins.int | Sequence[builtins.int], axis: builtins.int | None = None
    ) -> Tensor:
        """Repeats the whole tensor, as `tile` does. With `axis`, repeats each slice, as NumPy does."""
    def repeat_interleave(
        self,
        repeats: Tensor | builtins.int | Sequence[builtins.int],
        axis: builtins.int | None = None,
        *,
        dim: builtins.int | None = None,
        output_size: builtins.int | None = None,
    ) -> Tensor:
        """Repeats each slice along `axis`, or each element: all alike, or each by its own count."""
    def reshape(self, *shape: builtins.int | Sequence[builtins.int]) -> Tensor:
        """The same elements in `shape`, where one size may be -1. It is a view where it can be."""
    def reshape_as(self, other: Tensor) -> Tensor:
        """The same elements in the shape of `other`."""
    def resize(self, *new_shape: builtins.int | Sequence[builtins.int]) -> Tensor:
        """A new tensor of that shape with this one's first elements, and zeros if they run out."""
    def reverse(self, axis: Sequence[builtins.int]) -> Tensor:
        """The elements in reverse order along each of the axes in `axis`."""
    def reverse_sequence(
        self, seq_lengths: Tensor, seq_dim: builtins.int, batch_dim: builtins.int = 0
    ) -> Tensor:
        """Reverses the first `seq_lengths[i]` steps along `seq_dim` of slice `i` along `batch_dim`."""
    def roll(
        self,
        shifts: builtins.int | Sequence[builtins.int],
        dims: builtins.int | Sequence[builtins.int] | None = None,
    ) -> Tensor:
        """Shifts the slices along `dims`, or all elements. What leaves one end enters the other."""
    def rot90(self, k: builtins.int, dims: Sequence[builtins.int]) -> Tensor:
        """`k` quarter turns, from the first of the two axes `dims` towards the second."""
    def round(self, decimals: builtins.int = 0) -> Tensor:
        """Each element rounded to `decimals` places. Halves go to the even neighbour."""
    def rsqrt(self) -> Tensor:
        """One over the square root of each element."""
    def scatter(
        self,
        axis: builtins.int | None = None,
        index: Any = None,
        src: Any = None,
        *,
        dim: builtins.int | None = None,
        value: builtins.float | None = None,
        reduce: str | None = None,
    ) -> Tensor:
        """A copy with `src` or `value` put where `gather_elements(input, axis, index)` would look.

        With `reduce`, it is joined with what is there, by `'add'` or `'multiply'`.
        """
    def scatter_(self, *operands: object, **options: object) -> Tensor:
        """Writes the result of `scatter`, with its options, into this tensor."""
    def scatter_add(self, *args: Any, **kwargs: Any) -> Tensor:
        """`(dim, index, src)` adds as `scatter` puts; `(indices, updates)` is `tensor_scatter_add`."""
    def scatter_add_(self, *operands: object, **options: object) -> Tensor:
        """Writes the result of `scatter_add`, with its options, into this tensor."""
    def scatter_div(self, indices: Tensor, updates: Tensor) -> Tensor:
        """A copy of `input_x` that is divided by `updates` where `gather_nd` would look."""
    def scatter_max(self, indices: Tensor, updates: Tensor) -> Tensor:
        """A copy of `input_x` that is raised to at least `updates` where `gather_nd` would look."""
    def scatter_min(self, indices: Tensor, updates: Tensor) -> Tensor:
        """A copy of `input_x` that is lowered to at most `updates` where `gather_nd` would look."""
    def scatter_mul(self, indices: Tensor, updates: Tensor) -> Tensor:
        """A copy of `input_x` that is multiplied by `updates` where `gather_nd` would look."""
    def scatter_sub(self, indices: Tensor, updates: Tensor) -> Tensor:
        """A copy of `input_x` that is decreased by `updates` where `gather_nd` would look."""
    def searchsorted(
        self,
        v: Tensor | builtins.float | Sequence[Any],
        side: str = "left",
        sorter: Tensor | None = None,
    ) -> Tensor:
        """The int32 places where `v` would go in this sorted vector."""
    def select(
        self,
        condition: Any = None,
        y: Any = None,
        *,
        dim: builtins.int | None = None,
        index: builtins.int | None = None,
    ) -> Tensor:
        """`select(condition, y)` is `where`. `select(dim, index)`, with ints, is one slice."""
    def select_scatter(self, src: Tensor, axis: builtins.int, index: builtins.int) -> Tensor:
        """A copy with `src` as slice `index` along `axis`."""
    def sgn(self) -> Tensor:
        """-1, 0 or 1, by the sign of each element."""
    def short(self) -> Tensor:
        """This tensor in Int16."""
    def sigmoid(self) -> Tensor:
        """`1 / (1 + exp(-input))`."""
    def sigmoid_(self, *operands: object, **options: object) -> Tensor:
        """Writes the result of `sigmoid`, with its options, into this tensor."""
    def sign(self) -> Tensor:
        """-1, 0 or 1, by the sign of each element."""
    def sign_(self, *operands: object, **options: object) -> Tensor:
        """Writes the result of `sign`, with its options, into this tensor."""
    def signbit(self) -> Tensor:
        """Whether each element is negative, as -0.0 is."""
    def sin(self) -> Tensor:
        """The sine of each element, taken in radians."""
    def sinc(self) -> Tensor:
        """`sin(pi * x) / (pi * x)`, and 1 at 0."""
    def sinh(self) -> Tensor:
        """The hyperbolic sine of each element."""
    def slice_scatter(
        self,
        src: Tensor,
        axis: builtins.int = 0,
        start: builtins.int | None = None,
        end: builtins.int | None = None,
        step: builtins.int = 1,
    ) -> Tensor:
        """A copy with `src` in the slices `start:end:step` along `axis`."""
    def slogdet(self) -> tuple[Tensor, Tensor]:
        """The sign of each matrix's determinant, and the logarithm of its magnitude."""
    def softmax(
        self, axis: builtins.int | Sequence[builtins.int] = -1, dtype: object = None
    ) -> Tensor:
        """`exp(input)`, scaled to sum to 1 along `axis`. The input is first cast to `dtype`."""
    def sort(
        self,
        axis: builtins.int = -1,
        descending: builtins.bool = False,
        stable: builtins.bool = False,
        *,
        dim: builtins.int | None = None,
    ) -> tuple[Tensor, ...]:
        """The sorted elements and their int32 indices. Ties keep their order, and NaN is largest."""
    def split(
        self,
        split_size_or_sections: builtins.int | Sequence[builtins.int] | None = None,
        axis: builtins.int = 0,
        *,
        split_size: builtins.int | Sequence[builtins.int] | None = None,
        dim: builtins.int | None = None,
        output_num: builtins.int | None = None,
    ) -> tuple[Tensor, ...]:
        """Pieces along `axis`, of one size (the last may be smaller) or of the listed sizes.

        `output_num` selects MindSpore 1.x's form, `split(x, axis, output_num=n)`: n equal pieces.
        """
    def sqrt(self) -> Tensor:
        """The square root of each element."""
    def square(self) -> Tensor:
        """Each element times itself."""
    def squeeze(
        self,
        *axes: Any,
        axis: builtins.int | Sequence[builtins.int] | None = None,
        dim: builtins.int | Sequence[builtins.int] | None = None,
    ) -> Tensor:
        """A view without the axes of size 1: all of them, or those among the given ones."""
    def std(
        self,
        axis: builtins.int | Sequence[builtins.int] | None = None,
        ddof: builtins.int | None = None,
        keepdims: builtins.bool = False,
        *,
        dim: builtins.int | Sequence[builtins.int] | None = None,
        correction: builtins.int | None = None,
        keepdim: builtins.bool | None = None,
    ) -> Tensor:
        """The standard deviation over `axis`, with the count less `ddof` as the divisor.

        `correction` means `ddof`. It is 0 by default, and 0 when `dim` or `keepdim` is used.
        """
    def stride(self, dim: builtins.int | None = None) -> Any:
        """The step between neighbours along `dim`, or along each axis, counted in elements."""
    def sub(
        self, other: Tensor | builtins.float | Sequence[Any], *, alpha: builtins.float = 1
    ) -> Tensor:
        """`input - alpha * other`."""
    def sub_(self, *operands: object, **options: object) -> Tensor:
        """Writes the result of `sub`, with its options, into this tensor."""
    def subtract(
        self, other: Tensor | builtins.float | Sequence[Any], *, alpha: builtins.float = 1
    ) -> Tensor:
        """`input - alpha * other`."""
    def sum(
        self,
        axis: builtins.int | Sequence[builtins.int] | None = None,
        dtype: object = None,
        keepdims: builtins.bool = False,
        initial: builtins.float | None = None,
        *,
        dim: builtins.int | Sequence[builtins.int] | None = None,
        keepdim: builtins.bool = False,
    ) -> Tensor:
        """`initial` plus the sum over `axis`. A bool in second place is `keepdim`."""
    def sum_to_size(self, *size: builtins.int | Sequence[builtins.int]) -> Tensor:
        """Sums over the axes along which `size` would be broadcast to this tensor's shape."""
    def swapaxes(self, axis0: builtins.int, axis1: builtins.int) -> Tensor:
        """A view with two axes exchanged."""
    def swapdims(self, dim0: builtins.int, dim1: builtins.int) -> Tensor:
        """A view with two axes exchanged."""
    def t(self) -> Tensor:
        """The transpose of a matrix. A vector or a scalar stays as it is."""
    def take(self, indices: Tensor, axis: builtins.int | None = None, mode: str = "clip") -> Tensor:
        """`gather` along `axis`, or among all elements.

        An index out of range is moved to the nearer end by `'clip'`, is taken modulo the size by
        `'wrap'`, and is an error with `'raise'`. Negative ones count from the end.
        """
    def tan(self) -> Tensor:
        """The tangent of each element, taken in radians."""
    def tanh(self) -> Tensor:
        """The hyperbolic tangent of each element."""
    def tanh_(self, *operands: object, **options: object) -> Tensor:
        """Writes the result of `tanh`, with its options, into this tensor."""
    def tensor_split(self, indices_or_sections: Any, axis: builtins.int = 0) -> tuple[Tensor, ...]:
        """Views along `axis`: so many of nearly one size, or those between the listed indices."""
    def tile(
        self,
        *reps: builtins.int | Sequence[builtins.int],
        dims: builtins.int | Sequence[builtins.int] | None = None,
    ) -> Tensor:
        """This tensor repeated whole, so many times along each axis, aligned at the right."""
    def to(
        self,
        *targets: object,
        device: str | None = None,
        dtype: object = None,
        non_blocking: builtins.bool = False,
        copy: builtins.bool = False,
    ) -> Tensor:
        """This tensor on a device, in a type, or both. Another tensor stands for its own two."""
    def to_dlpack(self) -> object:
        """A capsule that lends the tensor's memory to one consumer."""
    def top_k(self, k: builtins.int, sorted: builtins.bool = True) -> tuple[Tensor, ...]:
        """The `k` largest elements along the last axis, largest first, and their int32 indices."""
    def topk(
        self,
        k: builtins.int,
        dim: builtins.int | None = None,
        largest: builtins.bool = True,
        sorted: builtins.bool = True,
    ) -> tuple[Tensor, ...]:
        """The `k` largest or smallest elements along `dim` or the last axis, and int32 indices."""
    def trace(
        self,
        offset: builtins.int = 0,
        axis1: builtins.int = 0,
        axis2: builtins.int = 1,
        dtype: object = None,
    ) -> Tensor:
        """The sums of what `diagonal` gives, in `dtype`. Without one, integers give int64."""
    def transpose(self, *axes: Any, dim0: Any = None, dim1: Any = None) -> Tensor:
        """A view with axes moved: two ints swap them, an order permutes them, and none reverses."""
    def tril(self, diagonal: builtins.int = 0) -> Tensor:
        """The matrices on the last two axes, with zeros above `diagonal`."""
    def triu(self, diagonal: builtins.int = 0) -> Tensor:
        """The matrices on the last two axes, with zeros below `diagonal`."""
    def true_divide(self, divisor: Tensor | builtins.float | Sequence[Any]) -> Tensor:
        """`dividend / divisor`. Integers give float32."""
    def trunc(self) -> Tensor:
        """Each element rounded towards zero."""
    def type(self, dtype: object = None) -> Any:
        """This tensor in `dtype`, or without one the name of its own type."""
    def type_as(self, other: Tensor) -> Tensor:
        """`input` in the type of `other`."""
    def unbind(self, dim: builtins.int = 0) -> tuple[Tensor, ...]:
        """The slices along `dim`, each without that axis."""
    def unfold(
        self,
        kernel_size: builtins.int | Sequence[builtins.int],
        dilation: builtins.int | Sequence[builtins.int] = 1,
        padding: builtins.int | Sequence[builtins.int] = 0,
        stride: builtins.int | Sequence[builtins.int] = 1,
    ) -> Tensor:
        """Each window of the images as a column: (batch, channels * kernel area, windows)."""
    def uniform_(
        self, from_: builtins.float = 0, to: builtins.float = 1, *, generator: None = None
    ) -> Tensor:
        """Fills this tensor with uniform draws from [`from_`, `to`)."""
    def unique(
        self,
        sorted: builtins.bool = True,
        return_inverse: builtins.bool = False,
        return_counts: builtins.bool = False,
        dim: builtins.int | None = None,
    ) -> Any:
        """The distinct elements, or slices along `dim`, in rising order.

        The flags add each one's place among them, and how often they occur.
        """
    def unique_consecutive(
        self,
        return_inverse: builtins.bool = False,
        return_counts: builtins.bool = False,
        dim: builtins.int | None = None,
    ) -> Any:
        """One of each run of equal elements, or of equal slices along `dim`.

        The flags add which run each belongs to, and the runs' lengths.
        """
    def unique_with_pad(self, pad_num: builtins.int) -> tuple[Tensor, Tensor]:
        """`unique` of a vector, with `pad_num` after the distinct elements up to the input's length."""
    def unsorted_segment_max(self, segment_ids: Tensor, num_segments: builtins.int) -> Tensor:
        """Row `i` is the maximum of the rows whose id is `i`, and of the lowest finite number."""
    def unsorted_segment_min(self, segment_ids: Tensor, num_segments: builtins.int) -> Tensor:
        """Row `i` is the minimum of the rows whose id is `i`, and of the highest finite number."""
    def unsorted_segment_prod(self, segment_ids: Tensor, num_segments: builtins.int) -> Tensor:
        """Row `i` is the product of the rows whose id is `i`. Rows with a negative id are left out."""
    def unsqueeze(self, dim: Tensor | builtins.float | Sequence[Any]) -> Tensor:
        """A view with a new axis of size 1 at `dim`."""
    def value(self) -> Tensor:
        """A plain tensor with the elements that this one has now."""
    def var(
        self,
        axis: builtins.int | Sequence[builtins.int] | None = None,
        ddof: builtins.int | None = None,
        keepdims: builtins.bool = False,
        *,
        dim: builtins.int | Sequence[builtins.int] | None = None,
        correction: builtins.int | None = None,
        keepdim: builtins.bool | None = None,
    ) -> Tensor:
        """The variance over `axis`, with the count less `ddof` as the divisor.

        `correction` means `ddof`. It is 0 by default, and 1 when `dim` or `keepdim` is used.
        """
    def view(self, *shape: builtins.int | Sequence[builtins.int]) -> Tensor:
        """The same elements in `shape`, where one size may be -1. It is a view where it can be."""
    def view_as(self, other: Tensor) -> Tensor:
        """The same elements in the shape of `other`."""
    def vsplit(self, indices_or_sections: Any) -> tuple[Tensor, ...]:
        """`tensor_split` along axis 0."""
    def where(self, condition: Tensor, y: Tensor | builtins.float | Sequence[Any]) -> Tensor:
        """This tensor where `condition` is true, else `y`."""
    def xdivy(self, y: Tensor | builtins.float | Sequence[Any]) -> Tensor:
        """`x / y`, and 0 where both are 0."""
    def xlogy(self, other: Tensor | builtins.float | Sequence[Any]) -> Tensor:
        """`input * log(other)`, and 0 where `input` is 0 and `other` is not NaN."""
    def zero_(self) -> Tensor:
        """Sets every element to zero."""
