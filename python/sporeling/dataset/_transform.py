"""The base classes of the built-in transforms."""

from __future__ import annotations

import sys
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from sporeling import _checks
from sporeling.dataset import config
from sporeling.dataset._chunks import Array, as_row, failure, name_of


class Transform:
    """`map` gives it chunks. Calling it on one array gives the same as a row of a chunk."""

    _own_random: tuple[int, np.random.Generator] | None = None
    _is_python_only = False  # Whether MindSpore has no C++ form of it, which `Compose` shows.

    def __call__(self, *data: Any) -> Any:
        seed = config.get_seed()
        if self._own_random is None or self._own_random[0] != seed:
            self._own_random = seed, np.random.default_rng(seed if config._is_seeded() else None)
        return self._apply_to_row(data, self._own_random[1])

    def _apply_to_row(self, columns: tuple[Any, ...], random: np.random.Generator) -> Any:
        try:
            if len(columns) != 1:
                raise ValueError(
                    f"it takes one column, but got {len(columns)}. Map each in a call of its own"
                )
            return self._row(columns[0], random)
        except Exception as error:
            raise failure(name_of(self), error) from error

    def _apply_checked(self, rows: Array, random: np.random.Generator) -> Array:
        try:
            return self._apply(rows, random)
        except Exception as error:
            raise failure(name_of(self), error) from error

    def _row(self, data: Any, random: np.random.Generator) -> Any:
        """Transforms one row, which it leaves as it is."""
        return self._apply(as_row([data])[0][None], random)[0, ...]

    def _apply(self, rows: Array, random: np.random.Generator) -> Array:
        """Transforms each row, perhaps in place. It draws the same count of numbers for each."""
        raise NotImplementedError


class Compose:
    """Applies transforms and functions one after another.

    As in MindSpore, a call gives a tuple of columns, even of one, if it takes a Pillow image or
    includes a transform that belongs with those, such as `ToPIL`.
    """

    def __init__(self, transforms: Sequence[Callable[..., Any]]) -> None:
        self.transforms = flattened("Compose", "transforms", transforms)

    def __call__(self, *columns: Any) -> Any:
        gives_tuple = any(map(is_image, columns))
        for operation in self.transforms:
            result = operation(*columns)
            columns = result if isinstance(result, tuple) else (result,)
            gives_tuple |= getattr(operation, "_is_python_only", False)
        return columns if gives_tuple else result


def flattened(owner: str, name: str, operations: object) -> list[Any]:
    """One operation or a list of them as a list, with each `Compose` opened."""
    listed = []
    for operation in operations if isinstance(operations, list | tuple) else [operations]:
        if not callable(operation) or (
            isinstance(operation, type) and issubclass(operation, Transform)
        ):
            raise _checks.wrong_type(owner, name, "transforms or functions", operation)
        listed += operation.transforms if type(operation) is Compose else [operation]
    if not listed:
        raise ValueError(f"For '{owner}', '{name}' cannot be empty.")
    return listed


def is_built_in(operation: object) -> bool:
    """A subclass that defines `__call__` is the user's code."""
    return isinstance(operation, Transform) and type(operation).__call__ is Transform.__call__


def takes_chunks(operation: Any) -> bool:
    """One whose results may differ in shape, or are no arrays, defines only `_row`."""
    return is_built_in(operation) and type(operation)._apply is not Transform._apply


def apply_in_turn(steps: list[tuple[Any, np.random.Generator]], *columns: Any) -> tuple[Any, ...]:
    """Passes one row through `steps`. Between them, a Pillow image stays one."""
    for step, random in steps:
        if is_built_in(step):
            result = step._apply_to_row(columns, random)
            columns = result if isinstance(result, tuple) else (result,)
            continue
        try:
            result = step(*columns)
            given = result if isinstance(result, tuple) and result else (result,)
            columns = tuple([x if is_image(x) else as_row([x])[0] for x in given])
        except Exception as error:
            raise failure(f"the mapped function {name_of(step)}", error) from error
    return columns


def is_image(value: object) -> bool:
    pillow = sys.modules.get("PIL.Image")
    return pillow is not None and isinstance(value, pillow.Image)
