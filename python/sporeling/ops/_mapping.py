"""Applies functions across tuples of tensors, and chooses functions by their arguments' types."""

from __future__ import annotations

import functools
from collections.abc import Callable
from numbers import Number
from typing import Any, TypeVar

from sporeling import _checks, _state
from sporeling._native import DType, Tensor
from sporeling.common.sparse_tensor import RowTensor
from sporeling.ops.primitive import Primitive

_Function = TypeVar("_Function", bound=Callable[..., Any])


def _is_sequence(value: object) -> bool:
    return isinstance(value, tuple | list) and not isinstance(value, RowTensor)


_KINDS: dict[str, Callable[[Any], bool]] = {
    "Tensor": lambda value: isinstance(value, Tensor),
    "RowTensor": lambda value: isinstance(value, RowTensor),
    "Number": lambda value: isinstance(value, Number),
    "Bool": lambda value: isinstance(value, bool),
    "Int": lambda value: isinstance(value, int) and not isinstance(value, bool),
    "Float": lambda value: isinstance(value, float),
    "String": lambda value: isinstance(value, str),
    "Tuple": lambda value: isinstance(value, tuple) and _is_sequence(value),
    "List": lambda value: isinstance(value, list),
    "Dictionary": lambda value: isinstance(value, dict),
    "Slice": lambda value: isinstance(value, slice),
    "Ellipsis": lambda value: value is ...,
    "None": lambda value: value is None,
    "Function": callable,
    "TypeType": lambda value: isinstance(value, DType),
}
# Programs register these beside the rest. No value here has such a type.
_ABSENT_KINDS = ("COOTensor", "CSRTensor", "MapTensor", "SparseTensor")


class MultitypeFuncGraph:
    """A function with several bodies, of which the types of the arguments choose one.

    Where several fit, the first that was registered runs, though `'Number'` yields to the rest.
    """

    def __init__(self, name: str, read_value: bool = False) -> None:
        self.name = name
        self.entries: list[tuple[tuple[str, ...], Callable[..., Any]]] = []

    def register(self, *type_names: str) -> Callable[[_Function], _Function]:
        """A decorator that adds a body for such types as `'Tensor'`, `'Number'` or `'Tuple'`."""
        for kind in type_names:
            _checks.instance(self.name, "each type", kind, str)
            _checks.choice(self.name, "each type", kind, [*_KINDS, *_ABSENT_KINDS])

        def add(function: _Function) -> _Function:
            self.entries.append((type_names, function))
            self.entries.sort(key=lambda entry: entry[0].count("Number"))
            _state.touch()
            return function

        return add

    def __call__(self, *args: Any) -> Any:
        if len(self.entries) == 1:  # As in MindSpore, a lone body takes whatever it is given.
            return self.entries[0][1](*args)
        for kinds, function in self.entries:
            if len(kinds) == len(args) and all(
                kind in _KINDS and _KINDS[kind](value)
                for kind, value in zip(kinds, args, strict=True)
            ):
                return function(*args)
        given = tuple(type(value).__name__ for value in args)
        known = [kinds for kinds, _ in self.entries]
        raise ValueError(f"'{self.name}' has no body for the types {given}. It has {known}.")


class Map:
    """`Map()(function, xs, ys)` is the tuple of `function(x, y)` for each pair.

    The function may be given once, as `ops`. With `reverse`, the calls start at the end, and the
    results keep their places.
    """

    def __init__(self, ops: Callable[..., Any] | None = None, reverse: bool = False) -> None:
        if ops is not None and not callable(ops):
            raise _checks.wrong_type(type(self).__name__, "ops", "callable", ops)
        self.ops = ops
        self.reverse = _checks.instance(type(self).__name__, "reverse", reverse, bool)

    def __call__(self, *args: Any) -> Any:
        given = args if self.ops is None else (self.ops, *args)
        if len(given) < 2 or not callable(given[0]):
            raise TypeError(f"'{type(self).__name__}' needs a function and what to apply it to.")
        return self._apply(*given)

    def _apply(self, function: Callable[..., Any], *columns: Any) -> Any:
        return self._across(function, columns)

    def _across(self, function: Callable[..., Any], columns: tuple[Any, ...]) -> tuple[Any, ...]:
        owner = type(self).__name__
        for column in columns:
            if not _is_sequence(column):
                raise _checks.wrong_type(owner, "each argument", "a tuple or a list", column)
        if len(lengths := {len(column) for column in columns}) > 1:
            raise ValueError(f"For '{owner}', the sequences differ in length: {sorted(lengths)}.")
        step = -1 if self.reverse else 1
        rows = [*zip(*columns, strict=True)][::step]
        return tuple([function(*row) for row in rows][::step])


class HyperMap(Map):
    """As `Map`, but it descends into nested tuples and lists, and calls the function on leaves."""

    def _apply(self, function: Callable[..., Any], *columns: Any) -> Any:
        if not _is_sequence(columns[0]):
            return function(*columns)
        return self._across(functools.partial(self._apply, function), columns)


def partial(function: Callable[..., Any], *args: Any) -> Callable[..., Any]:
    """`function` with its first arguments fixed."""
    return functools.partial(function, *args)


class Partial(Primitive):
    """`Partial()(function, *args)` is `function` with its first arguments fixed."""

    def __init__(self) -> None:
        super().__init__("Partial")

    def __call__(self, function: Callable[..., Any], *args: Any) -> Any:  # type: ignore[override]
        return partial(function, *args)
