"""Splits nested arguments and results into their tensors and a hashable rest, and joins them."""

from __future__ import annotations

import sys
from collections import OrderedDict
from collections.abc import Callable, Iterator, Mapping
from typing import Any

from sporeling._glue import is_array
from sporeling._native import DType, Tensor

Structure = Any
"""`None` for a tensor, a `Static`, or a tuple: the container's type, its keys, its elements."""

_BY_VALUE = frozenset({type(None), bool, int, str, bytes, range, type(...), DType})


class Static:
    """A value that is not a tensor. Plain data compares by type and value, the rest by identity."""

    __slots__ = ("_key", "is_plain", "value")

    def __init__(self, value: Any) -> None:
        key = value_key(value)
        self.is_plain = key is not None
        self._key = id(value) if key is None else key
        self.value = value.copy() if is_array(value) else value

    def __hash__(self) -> int:
        return hash(self._key)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Static) and self._key == other._key


def value_key(value: Any) -> tuple[object, ...] | None:
    """What tells plain data apart, or `None` if `value` is not plain data."""
    kind = type(value)
    if kind in _BY_VALUE:
        return kind, value
    if kind in (float, complex):
        return kind, repr(value)  # `==` would part NaN from itself, and join 0.0 with -0.0.
    if kind is slice:
        parts = tuple(map(value_key, (value.start, value.stop, value.step)))
        return None if None in parts else (kind, parts)
    numpy = sys.modules.get("numpy")
    if numpy is not None and isinstance(value, numpy.ndarray | numpy.generic):
        return kind, value.dtype, value.shape, value.tobytes()
    return None


def flatten(value: Any, tensors: list[Tensor], kept: type | tuple[()] = ()) -> Structure:
    """Appends the tensors in `value` to `tensors`, and returns what `rebuild` needs beside them.

    Tensors of the class `kept` stay in the structure, as themselves.
    """
    if isinstance(value, Tensor) and not isinstance(value, kept):
        tensors.append(value)
        return None
    kind = type(value)
    if kind is list or isinstance(value, tuple):
        return kind, None, tuple([flatten(element, tensors, kept) for element in value])
    if kind is dict or kind is OrderedDict:
        keys = tuple(map(Static, value))
        return kind, keys, tuple([flatten(element, tensors, kept) for element in value.values()])
    return Static(value)


def rebuild(structure: Structure, tensors: Iterator[Tensor]) -> Any:
    if structure is None:
        return next(tensors)
    if type(structure) is Static:
        return structure.value.copy() if is_array(structure.value) else structure.value
    kind, keys, parts = structure
    elements = [rebuild(part, tensors) for part in parts]
    if keys is not None:
        return kind(zip([key.value for key in keys], elements, strict=True))
    if hasattr(kind, "_fields"):
        return kind._make(elements)
    # Other subclasses of tuple may insist on elements that stand-ins are not.
    return elements if kind is list else tuple(elements)


def tensors_in(value: object) -> list[Tensor]:
    tensors: list[Tensor] = []
    flatten(value, tensors)
    return tensors


def results_in(value: object) -> list[Tensor]:
    """As `tensors_in`, and it also opens mappings and data classes, which it need not rebuild."""
    if isinstance(value, Tensor):
        return [value]
    if isinstance(value, Mapping):
        value = [*value.values()]
    elif hasattr(type(value), "__dataclass_fields__"):
        from dataclasses import fields

        value = [getattr(value, field.name, None) for field in fields(value)]  # type: ignore[arg-type]
    return (
        [y for part in value for y in results_in(part)] if isinstance(value, tuple | list) else []
    )


def map_tensors(function: Callable[[list[Tensor]], list[Tensor]], value: object) -> Any:
    """`value` with its tensors replaced by what `function` makes of them."""
    tensors: list[Tensor] = []
    structure = flatten(value, tensors)
    return rebuild(structure, iter(function(tensors)))


def objects_in(structure: Structure) -> Iterator[object]:
    """The values in `structure` that are neither tensors nor plain data."""
    if type(structure) is Static:
        if not structure.is_plain:
            yield structure.value
    elif structure is not None:
        for part in structure[2]:
            yield from objects_in(part)
