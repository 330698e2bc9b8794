"""The element types, under all of MindSpore's names, and their Python and NumPy counterparts."""

import builtins
from typing import Any

from sporeling import _native

# `bool`, `int` and `float` are left out, so that `import *` does not hide Python's own.
__all__ = [
    "Type",
    "bfloat16",
    "bool_",
    "byte",
    "double",
    "dtype_to_nptype",
    "dtype_to_pytype",
    "float16",
    "float32",
    "float64",
    "float_",
    "get_py_obj_dtype",
    "half",
    "int8",
    "int16",
    "int32",
    "int64",
    "int_",
    "intc",
    "intp",
    "long",
    "pytype_to_dtype",
    "short",
    "single",
    "ubyte",
    "uint",
    "uint8",
    "uint16",
    "uint32",
    "uint64",
    "uintc",
    "uintp",
    "ushort",
]

Type = _native.DType

bool_ = bool = _native.dtype("Bool")
int8 = byte = _native.dtype("Int8")
int16 = short = _native.dtype("Int16")
int32 = intc = int = _native.dtype("Int32")
int64 = intp = long = int_ = _native.dtype("Int64")
uint8 = ubyte = _native.dtype("UInt8")
uint16 = ushort = _native.dtype("UInt16")
uint32 = uintc = _native.dtype("UInt32")
uint64 = uintp = uint = _native.dtype("UInt64")
float16 = half = _native.dtype("Float16")
bfloat16 = _native.dtype("BFloat16")
float32 = single = float = _native.dtype("Float32")
float64 = double = float_ = _native.dtype("Float64")

int_type = (int8, int16, int32, int64)
uint_type = (uint8, uint16, uint32, uint64)
float_type = (float16, float32, float64, bfloat16)
number_type = int_type + uint_type + float_type


def dtype_to_nptype(type_: Type) -> Any:
    """NumPy's scalar type for `type_`. NumPy lacks bfloat16, so that gives float32."""
    import numpy

    dtype = _native.dtype(type_)
    return numpy.dtype(str(float32 if dtype is bfloat16 else dtype).lower()).type


def dtype_to_pytype(type_: Type) -> type:
    """`bool`, `int` or `float`: the Python type of an element."""
    dtype = _native.dtype(type_)
    if dtype is bool_:
        return builtins.bool
    return builtins.float if dtype.is_floating_point else builtins.int


def pytype_to_dtype(obj: object) -> Type:
    """The element type for a Python or NumPy type. `int` is int64, and `float` is float64."""
    return _native.dtype(obj)


def get_py_obj_dtype(obj: object) -> Type:
    """The element type of a tensor, an array or a number."""
    return _native.dtype(obj if isinstance(obj, type) else getattr(obj, "dtype", type(obj)))
