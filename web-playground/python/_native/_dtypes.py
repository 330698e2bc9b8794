"""Element types, one object for each."""

from __future__ import annotations

from functools import cache
from typing import final

from sporeling import _glue

from ._handles import Packed
from ._link import call
from ._wire import Reply, Request


@final
class DType(Packed):
    """The type of a tensor's elements."""

    __module__ = "sporeling._native"
    __slots__ = ("_facts",)
    _facts: tuple[str, int, bool, bool]

    def __new__(cls) -> DType:
        raise TypeError("cannot create 'DType' instances")

    @property
    def itemsize(self) -> int:
        return self._facts[1]

    @property
    def is_floating_point(self) -> bool:
        return self._facts[2]

    @property
    def is_signed(self) -> bool:
        return self._facts[3]

    def __str__(self) -> str:
        return self._facts[0]

    def __repr__(self) -> str:
        return f"mindspore.{str(self).lower()}"

    def __reduce__(self) -> tuple[object, ...]:
        return dtype, (str(self),)


def dtype(spelling: object) -> DType:
    if isinstance(spelling, DType):
        return spelling
    if (found := _BY_NAME.get(_glue.dtype_name(spelling).lower())) is None:
        raise _glue.not_a_dtype(spelling)
    return found


def _make(index: int, facts: tuple[str, int, bool, bool]) -> DType:
    made = object.__new__(DType)
    made._packed, made._facts = b"d" + bytes([index]), facts
    return made


# Pickles name the function, and the native build must be able to read them.
dtype.__module__ = DType.__module__
Reply.dtypes = _ALL = tuple(_make(*row) for row in enumerate(call("dtypes")))
Request.dtype_of = cache(dtype)  # NumPy is slow to name a type.
_BY_NAME = {str(each).lower(): each for each in _ALL}
