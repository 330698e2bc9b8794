"""Python objects as the bytes of a request, and the bytes of a reply as Python objects.

An item is a letter and then little-endian data. Counts take 4 bytes, and numbers and handles 8.

    N T F .   None, True, False, Ellipsis     t   a tensor's handle
    i u f     int, unsigned int, float        d   a dtype's index, in 1 byte
    s b       counted text, counted bytes     a   an array: dtype, shape, and address or handle
    ( [       counted tuple, counted list     :   a slice's three bounds
    o         a lent object's key             =   the call's first argument

A request is `x` and a handle for each object that Python has dropped, `s` and the call's name, and
the arguments. A reply is one item, which `!` marks as an error, and `x` and a key for each object
that the engine has released. `>` stands for a reply that is too long for the mailbox.
"""

from __future__ import annotations

import operator
from collections.abc import Callable
from enum import Enum, auto
from struct import Struct
from typing import Any

from sporeling import _glue

from ._handles import Packed, lent

COUNTED, SIGNED, UNSIGNED, REAL = map(Struct, ("<cI", "<cq", "<cQ", "<cd"))
TARGET = object()
"""What a reply holds in place of the call's first argument."""

_MOST_LISTED = 1 << 24  # Each takes 16 bytes or more, three times over, on its way into a tensor.
_DEEPEST = 32
_LARGEST = (1 << 63) - 1


class Numpy(Enum):
    """Which of NumPy's objects count as arguments."""

    NOTHING = auto()
    SCALARS = auto()
    ARRAYS = auto()


class Unpackable(TypeError):
    """An object, or one inside it, is of no kind that the engine knows."""


class Request:
    """Arguments as bytes. It keeps alive the arrays whose addresses those hold."""

    __slots__ = ("_arrays", "_numpy", "parts")

    dtype_of: Callable[[object], Packed]

    def __init__(self, numpy: Numpy = Numpy.SCALARS) -> None:
        self.parts: list[bytes] = []
        self._numpy = numpy
        self._arrays: tuple[object, ...] = ()

    def add(self, value: Any, depth: int = 0, siblings: int = 1) -> None:
        """`siblings` estimates how many objects lie as deep as this one."""
        if isinstance(value, Packed):
            self.parts.append(value._packed)
        elif type(value) is float:
            self.parts.append(REAL.pack(b"f", value))
        elif type(value) is bool:
            self.parts.append(b"T" if value else b"F")
        elif isinstance(value, int):
            self.parts.append(_integer(value))
        elif value is None:
            self.parts.append(b"N")
        elif isinstance(value, (tuple, list, range)):
            siblings *= len(value)
            if depth > _DEEPEST or siblings > _MOST_LISTED:
                raise _glue.too_nested(_DEEPEST, _MOST_LISTED)
            items = tuple(value)
            self.parts.append(COUNTED.pack(b"(", len(items)))
            for item in items:
                self.add(item, depth + 1, siblings)
        elif isinstance(value, str):
            self.parts.append(text(value))
        else:
            self._add_rare(value)

    def add_array(self, value: object) -> None:
        """The engine copies the elements into a tensor as it reads the request."""
        import numpy

        array = numpy.asarray(_glue.to_array(value), order="C")
        self._arrays += (array,)
        self.parts.append(b"a")
        self.add((Request.dtype_of(array.dtype), array.shape, address_of_array(array)), -1)

    def _add_rare(self, value: Any) -> None:
        if isinstance(value, slice):
            self.parts.append(b":")
            self.add([_bound(each) for each in (value.start, value.stop, value.step)])
        elif value is Ellipsis:
            self.parts.append(b".")
        elif self._numpy is Numpy.NOTHING:
            raise Unpackable(f"the engine takes no {type(value).__name__}")
        elif self._numpy is Numpy.ARRAYS and _glue.is_array(value):
            self.add_array(value)
        elif isinstance(value, float):
            self.add(float(value))
        elif (number := _glue.plain_number(value)) is not None:
            self.add(number)
        else:
            raise Unpackable(f"the engine takes no {type(value).__name__}")


def text(value: str) -> bytes:
    encoded = value.encode(errors="replace")
    return COUNTED.pack(b"s", len(encoded)) + encoded


def address_of_array(array: Any) -> int:
    return int(array.__array_interface__["data"][0])


def _integer(value: int) -> bytes:
    if -_LARGEST - 1 <= value <= _LARGEST:
        return SIGNED.pack(b"i", value)
    if 0 <= value < 1 << 64:
        return UNSIGNED.pack(b"u", value)
    raise _glue.too_large_int()


def _bound(bound: Any) -> int | None:
    """A slice's bound. One past any size means the same however far it is."""
    return None if bound is None else max(-_LARGEST, min(operator.index(bound), _LARGEST))


class Reply:
    """Reads items in turn. The modules that own tensors, dtypes and arrays say how to make them."""

    __slots__ = ("_at", "_bytes")

    make_tensor: Callable[[int], object]
    make_array: Callable[[Any, list[int], int], object]
    dtypes: tuple[Packed, ...]

    def __init__(self, packed: bytes | bytearray, at: int) -> None:
        self._bytes, self._at = packed, at

    def read(self) -> Any:
        packed, at = self._bytes, self._at
        letter = packed[at]
        if (layout := _LAYOUTS.get(letter)) is None:
            self._at = at + 1
            return _CONSTANTS[letter] if letter in _CONSTANTS else Reply.make_array(*self.read())
        kind, number = layout.unpack_from(packed, at)
        self._at = start = at + layout.size
        if kind in b"uif":
            return number
        if kind == b"t":
            return Reply.make_tensor(number)
        if kind in b"([":
            items = [self.read() for _ in range(number)]
            return tuple(items) if kind == b"(" else items
        if kind in b"sb":
            self._at = end = start + number
            return packed[start:end].decode() if kind == b"s" else bytes(packed[start:end])
        return Reply.dtypes[number] if kind == b"d" else lent[number]

    def release_lent(self) -> None:
        """Reads what follows the reply's item."""
        if self._at < len(self._bytes):
            for _, key in UNSIGNED.iter_unpack(self._bytes[self._at :]):
                del lent[key]


_CONSTANTS = {ord("N"): None, ord("T"): True, ord("F"): False, ord("="): TARGET}
_LAYOUTS = {
    **dict.fromkeys(b"uto", UNSIGNED),
    **dict.fromkeys(b"sb([", COUNTED),
    ord("i"): SIGNED,
    ord("f"): REAL,
    ord("d"): Struct("<cB"),
}
