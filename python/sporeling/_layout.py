"""`Layout`: a named mesh of ranks, and which of its axes cut which axes of a tensor."""

from __future__ import annotations

from math import prod
from typing import Any

from sporeling import _checks

Entry = str | tuple[str, ...]

_WHOLE = "None"
_INTERLEAVED = "interleaved_parallel"


class Layout:
    """A device matrix with a name for each axis. Ranks fill it in row-major order.

    Calling it with an entry for each axis of a tensor gives the layout that `shard` takes:
    `Layout((2, 4), ("dp", "mp"))("dp", "None")` cuts the rows in two and keeps the columns whole.
    A tuple of names cuts one axis by several, the first being the major one.
    """

    def __init__(
        self,
        device_matrix: tuple[int, ...],
        alias_name: tuple[str, ...],
        rank_list: list[int] | None = None,
    ) -> None:
        for size in _checks.instance("Layout", "device_matrix", device_matrix, tuple):
            _checks.integer("Layout", "device_matrix", size, 1)
        for name in _checks.instance("Layout", "alias_name", alias_name, tuple):
            _checks.instance("Layout", "alias_name", name, str)
        if len(device_matrix) != len(alias_name):
            raise ValueError(
                f"For 'Layout', each axis of {device_matrix} needs one name, not {alias_name}."
            )
        if len({*alias_name} - {"", _WHOLE}) != len(alias_name):
            raise ValueError(
                f"For 'Layout', the names must differ, and none may be '' or 'None': {alias_name}."
            )
        if _INTERLEAVED in alias_name:
            raise _checks.unsupported("Layout", "alias_name", _INTERLEAVED)
        if rank_list is not None and (
            len(rank_list) != prod(device_matrix) or [*rank_list] != [*range(len(rank_list))]
        ):
            raise _checks.unsupported("Layout", "rank_list", rank_list)
        self._matrix, self._names = device_matrix, alias_name
        self._map: tuple[Entry, ...] | None = None

    def __call__(self, *tensor_map: Entry) -> Layout:
        used = [name for entry in tensor_map for name in _names_in(entry)]
        for name in used:
            if name not in self._names:
                raise ValueError(f"For 'Layout', {name!r} is not 'None' or one of {self._names}.")
            if used.count(name) > 1:
                raise ValueError(f"For 'Layout', {name!r} can cut only one axis, and only once.")
        mapped = Layout(self._matrix, self._names)
        mapped._map = tensor_map
        return mapped

    def to_dict(self) -> dict[str, Any]:
        """The layout in MindSpore's terms, where device axes count from the right."""

        def number(entry: Entry) -> Any:
            if isinstance(entry, tuple):
                return tuple(map(number, entry))
            return -1 if entry == _WHOLE else self._names[::-1].index(entry)

        return {
            "device_matrix": self._matrix,
            "tensor_map": tuple(map(number, self._entries())),
            "interleaved_parallel": False,
            "alias_name": self._names,
            "rank_list": [*range(prod(self._matrix))],
        }

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Layout) and vars(self) == vars(other)

    def __hash__(self) -> int:
        return hash((self._matrix, self._names, self._map))

    def __repr__(self) -> str:
        mesh = f"Layout({self._matrix}, {self._names})"
        return mesh if self._map is None else mesh + self._call_text()

    def _entries(self) -> tuple[Entry, ...]:
        if self._map is None:
            raise ValueError(
                f"{self!r} does not say how to cut a tensor. Call it with a name for each axis."
            )
        return self._map

    def _call_text(self) -> str:
        return f"({', '.join(map(repr, self._entries()))})"

    def _encoded(self) -> tuple[object, ...]:
        """Its text, its matrix, and for each axis of the tensor the matrix's axes that cut it."""
        axes = [[*map(self._names.index, _names_in(entry))] for entry in self._entries()]
        return f"layout{self._call_text()}", self._matrix, axes


def _names_in(entry: Entry) -> list[str]:
    return [name for name in (entry if isinstance(entry, tuple) else [entry]) if name != _WHOLE]
