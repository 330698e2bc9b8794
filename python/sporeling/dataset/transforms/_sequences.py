"""Transforms of a row's shape, and choices among transforms."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from sporeling import _checks
from sporeling.dataset._chunks import Array, as_row, padded
from sporeling.dataset._transform import Transform, apply_in_turn, flattened

_Random = np.random.Generator


class PadEnd(Transform):
    """Pads each axis at its end to `pad_shape`, or cuts it there. None leaves an axis alone."""

    def __init__(self, pad_shape: Sequence[int | None], pad_value: object = None) -> None:
        self.pad_shape = [
            size if size is None else _checks.integer("PadEnd", "pad_shape", size, 1)
            for size in _checks.instance("PadEnd", "pad_shape", pad_shape, list)
        ]
        self.pad_value = pad_value

    def _apply(self, rows: Array, random: _Random) -> Array:
        if rows.ndim - 1 != len(self.pad_shape):
            raise ValueError(f"a row of shape {rows.shape[1:]} cannot take {self.pad_shape}")
        return padded(rows, [None, *self.pad_shape], self.pad_value)


class Concatenate(Transform):
    """Joins `prepend`, the columns and `append`, which all have one axis."""

    def __init__(
        self, axis: int = 0, prepend: Array | None = None, append: Array | None = None
    ) -> None:
        _checks.choice("Concatenate", "axis", axis, (0, -1))
        self.prepend, self.append = prepend, append

    def _apply_to_row(self, columns: tuple[Any, ...], random: _Random) -> Any:
        return super()._apply_to_row((columns,), random)

    def _row(self, data: Any, random: _Random) -> Array:
        parts = as_row(part for part in (self.prepend, *data, self.append) if part is not None)
        if any(part.ndim != 1 for part in parts):
            raise ValueError(f"each part needs one axis, but they have {[x.shape for x in parts]}")
        return np.concatenate(parts)


class Duplicate(Transform):
    """Gives its column twice."""

    def _row(self, data: Any, random: _Random) -> tuple[Array, ...]:
        return as_row([data, data])


class _Among(Transform):
    def __init__(self, transforms: Sequence[Callable[..., Any]]) -> None:
        owner = type(self).__name__
        listed = _checks.instance(owner, "transforms", transforms, list)
        self._choices = [flattened(owner, "transforms", each) for each in listed or [listed]]

    def _apply_to_row(self, columns: tuple[Any, ...], random: _Random) -> Any:
        steps = [(step, random) for at in self._chosen(random) for step in self._choices[at]]
        results = apply_in_turn(steps, *columns)
        return results[0] if len(results) == 1 else results

    def _chosen(self, random: _Random) -> Sequence[int]:
        raise NotImplementedError


class RandomApply(_Among):
    """Applies all of `transforms` with the chance `prob`, and else none."""

    def __init__(self, transforms: Sequence[Callable[..., Any]], prob: float = 0.5) -> None:
        super().__init__(transforms)
        self.prob = _checks.number("RandomApply", "prob", prob, 0, 1)

    def _chosen(self, random: _Random) -> Sequence[int]:
        return range(len(self._choices) if random.random() < self.prob else 0)


class RandomChoice(_Among):
    """Applies one of `transforms`."""

    def _chosen(self, random: _Random) -> Sequence[int]:
        return [int(random.integers(len(self._choices)))]


class RandomOrder(_Among):
    """Applies all of `transforms`, in a random order."""

    def _chosen(self, random: _Random) -> Sequence[int]:
        return [*random.permutation(len(self._choices))]
