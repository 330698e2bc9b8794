"""The base class of the built-in transforms, which work on many rows at once."""

from __future__ import annotations

from typing import Any

import numpy as np

from sporeling.dataset import config
from sporeling.dataset._chunks import Array, as_row, failure, name_of


class Transform:
    """`map` gives it chunks. Calling it on one array gives the same as a row of a chunk."""

    _own_random: tuple[int, np.random.Generator] | None = None

    def __call__(self, data: Any) -> Array:
        seed = config.get_seed()
        if self._own_random is None or self._own_random[0] != seed:
            self._own_random = seed, np.random.default_rng(seed if config._is_seeded() else None)
        return self._apply_checked(as_row([data])[0][None], self._own_random[1])[0, ...]

    def _apply_checked(self, rows: Array, random: np.random.Generator) -> Array:
        try:
            return self._apply(rows, random)
        except Exception as error:
            raise failure(name_of(self), error) from error

    def _apply(self, rows: Array, random: np.random.Generator) -> Array:
        """Transforms each row, perhaps in place. It draws the same count of numbers for each."""
        raise NotImplementedError


def is_built_in(operation: object) -> bool:
    """A subclass that defines `__call__` is the user's code."""
    return isinstance(operation, Transform) and type(operation).__call__ is Transform.__call__
