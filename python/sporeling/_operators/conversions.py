"""Operators that keep the values and change the type, the storage, the device or the gradient."""

from __future__ import annotations

from typing import Any, TypeVar

from sporeling import _native
from sporeling._native import DType, Tensor
from sporeling._operators import engine
from sporeling._operators.arguments import checked_tensor
from sporeling._operators.table import Operand, Table
from sporeling.common import dtype as dtypes

_Value = TypeVar("_Value")

table = Table()

table.direct(
    engine.copy,
    "",
    "",
    "The same values in storage of their own. Gradients pass through.",
    method="copy clone",
)
table.direct(
    engine.copy,
    "",
    "deepcopy",
    "A copy. Gradients pass through.",
    method=False,
    parameters="input_x",
)
table.direct(
    engine.contiguous,
    "",
    "",
    "The same values in row-major order, copied only if they are not so already.",
    method="contiguous",
)


@table.row("Cast", "cast", native=engine.cast)
def cast(input: Operand, dtype: object) -> Tensor:
    """`input` in `dtype`. Floats become integers by rounding towards zero."""
    return engine.cast(input, _native.dtype(dtype))


@table.row(method="astype")
def astype(self: Tensor, dtype: object, copy: bool = True) -> Tensor:
    """A copy in `dtype`. Without `copy`, a tensor that has that type is returned itself."""
    dtype = _native.dtype(dtype)
    if dtype is not self.dtype:
        return engine.cast(self, dtype)
    return engine.copy(self) if copy else self


@table.row(method="type")
def type_(self: Tensor, dtype: object = None) -> Tensor | str:
    """This tensor in `dtype`, or without one the name of its own type."""
    return str(self.dtype) if dtype is None else astype(self, dtype, copy=False)


@table.row(method="value")
def value(self: Tensor) -> Tensor:
    """A plain tensor with the elements that this one has now."""
    return engine.copy(self)


@table.row(function="type_as", method=True)
def type_as(input: Tensor, other: Tensor) -> Tensor:
    """`input` in the type of `other`."""
    return engine.cast(input, checked_tensor("type_as", other).dtype)


def _cast_method(name: str, dtype: DType) -> None:
    def method(self: Tensor) -> Tensor:
        return engine.cast(self, dtype)

    method.__doc__ = f"This tensor in {dtype}."
    table.row(method=name)(method)


_cast_method("bool", dtypes.bool_)
_cast_method("byte", dtypes.uint8)
_cast_method("short", dtypes.int16)
_cast_method("int", dtypes.int32)
_cast_method("long", dtypes.int64)
_cast_method("half", dtypes.float16)
_cast_method("bfloat16", dtypes.bfloat16)
_cast_method("float", dtypes.float32)
_cast_method("double", dtypes.float64)


@table.row(function="move_to", method=True)
def move_to(input: Tensor, to: str = "CPU", blocking: bool = True) -> Tensor:
    """`input` on the device `to`: `'CPU'`, `'GPU'` or `'Ascend'`. The move always blocks."""
    return engine.move_to(input, to)


@table.row(method="to")
def to(
    self: Tensor,
    *targets: object,
    device: str | None = None,
    dtype: object = None,
    non_blocking: bool = False,
    copy: bool = False,
) -> Tensor:
    """This tensor on a device, in a type, or both. Another tensor stands for its own two."""
    for target in targets:
        if isinstance(target, Tensor):
            device, dtype = target.device, target.dtype
        elif isinstance(target, str):
            device = target
        else:
            dtype = target
    result = self if dtype is None else astype(self, dtype, copy=False)
    if device is not None:
        result = engine.move_to(result, device.removesuffix(" (simulated)"))
    return engine.copy(result) if copy else result


@table.row("StopGradient", "stop_gradient")
def stop_gradient(value: Any) -> Any:
    """The same value, with no gradient. It reaches into tuples, lists and dicts."""
    if isinstance(value, Tensor):
        return engine.stop_gradient(value)
    if isinstance(value, tuple | list):
        return (list if isinstance(value, list) else tuple)(map(stop_gradient, value))
    if isinstance(value, dict):
        return {key: stop_gradient(each) for key, each in value.items()}
    return value


@table.row("Identity", "identity")
def identity(x: _Value) -> _Value:
    """Its argument."""
    return x


@table.row("DType", "dtype")
def dtype_of(x: Tensor) -> DType:
    """The type of the elements."""
    return checked_tensor("DType", x).dtype


@table.row(function="is_floating_point", method=True)
def is_floating_point(input: Tensor) -> bool:
    """Whether the elements have a float type."""
    return checked_tensor("is_floating_point", input).dtype.is_floating_point


@table.row(method="is_signed")
def is_signed(self: Tensor) -> bool:
    """Whether the type holds negative numbers."""
    return self.dtype.is_signed or self.dtype.is_floating_point


@table.row(function="is_complex", method=True)
def is_complex(input: Tensor) -> bool:
    """False for every tensor, since no type here is complex."""
    checked_tensor("is_complex", input)
    return False


@table.row(method="item")
def item(self: Tensor, index: int | tuple[int, ...] | None = None) -> bool | int | float:
    """The only element as a Python number, or the one at a flat or a full `index`."""
    if index is None:
        return engine.item(self)
    return engine.item(self[index] if isinstance(index, tuple) else engine.reshape(self, -1)[index])
