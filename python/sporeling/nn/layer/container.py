"""Cells that hold other cells."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, KeysView
from typing import Any, Self

from sporeling import _checks
from sporeling._compile import Jitted
from sporeling.nn.cell import Cell

__all__ = ["CellDict", "CellList", "SequentialCell"]


class _Container(Cell):
    def _check(self, cell: object) -> None:
        child = cell.__wrapped__ if isinstance(cell, Jitted) else cell
        _checks.instance(type(self).__name__, "each element", child, Cell)

    def _own_path(self) -> str:
        """What a parent has put before the names of this container's parameters."""
        named = self.parameters_and_names()
        return next((p.name.removesuffix(path) for path, p in named if p.name.endswith(path)), "")

    def _adopt(self, name: str, cell: Cell, path: str) -> None:
        self._check(cell)
        setattr(self, name, cell)
        if path and self._auto_prefix:
            cell.update_parameters_name(f"{path}{name}.")


class _CellSequence(_Container):
    """Children in order. One without a name of its own is named by its index."""

    _sequence: tuple[Cell, ...] = ()

    def __init__(self, auto_prefix: bool = True) -> None:
        super().__init__(auto_prefix)
        self._sequence = ()

    def __setattr__(self, name: str, value: Any) -> None:
        is_replacement = name in vars(self).get("_cells", ())
        super().__setattr__(name, value)
        if is_replacement:
            self._refresh()

    def __delattr__(self, name: str) -> None:
        was_child = name in self._cells
        super().__delattr__(name)
        if was_child:
            self._refresh()

    def __len__(self) -> int:
        return len(self._sequence)

    def __iter__(self) -> Iterator[Cell]:
        return iter(self._sequence)

    def __getitem__(self, index: int | slice) -> Any:
        if not isinstance(index, slice):
            return self._sequence[self._position(index)]
        # The slice borrows the children, so their parameters keep their names.
        part = type(self).__new__(type(self))
        _CellSequence.__init__(part, auto_prefix=False)
        part._extend([(name, getattr(self, name)) for name in list(self._cells)[index]])
        return part

    def __setitem__(self, index: int, cell: Cell) -> None:
        self._adopt(list(self._cells)[self._position(index)], cell, self._own_path())

    def __delitem__(self, index: int | slice) -> None:
        entries = self._entries()
        del entries[index if isinstance(index, slice) else self._position(index)]
        self._rearrange(entries)

    def append(self, cell: Cell) -> None:
        """Adds a cell at the end."""
        self._extend([(None, cell)])

    def _position(self, index: object) -> int:
        position = _checks.integer(type(self).__name__, "index", index)
        if not -len(self) <= position < len(self):
            raise IndexError(
                f"For '{type(self).__name__}', index {index} is out of range for {len(self)} cells."
            )
        return position

    def _entries(self) -> list[tuple[str | None, Cell]]:
        return [(None if name.isdigit() else name, getattr(self, name)) for name in self._cells]

    def _extend(self, entries: Iterable[tuple[str | None, Cell]]) -> None:
        entries = list(entries)
        for _, cell in entries:
            self._check(cell)
        path = self._own_path()
        for name, cell in entries:
            index = len(self._cells)
            while str(index) in self._cells:  # A slice keeps the indices that it came with.
                index += 1
            self._adopt(name or str(index), cell, path)
        self._refresh()

    def _rearrange(self, entries: list[tuple[str | None, Cell]]) -> None:
        old_paths = {id(p): path for path, p in self.parameters_and_names()}
        for name in list(self._cells):
            Cell.__delattr__(self, name)
        auto_prefix, self._auto_prefix = self._auto_prefix, False
        self._extend(entries)
        self._auto_prefix = auto_prefix
        if auto_prefix:
            for path, parameter in self.parameters_and_names():
                parameter.name = parameter.name.removesuffix(old_paths[id(parameter)]) + path

    def _refresh(self) -> None:
        self._sequence = tuple([vars(self)[name] for name in self._cells])


class SequentialCell(_CellSequence):
    """Passes its input through each cell in turn. Takes cells, a list of them, or a dict."""

    def __init__(self, *args: Any) -> None:
        super().__init__()
        cells = args[0] if len(args) == 1 and isinstance(args[0], list | tuple | dict) else args
        self._extend(cells.items() if isinstance(cells, dict) else [(None, c) for c in cells])

    def construct(self, input_data: Any) -> Any:
        for cell in self._sequence:
            input_data = cell(input_data)
        return input_data


class CellList(_CellSequence):
    """A list whose cells belong to the network. Those in a plain list do not."""

    def __init__(self, cells: Iterable[Cell] | None = None, auto_prefix: bool = True) -> None:
        super().__init__(auto_prefix)
        self.extend(() if cells is None else cells)

    def __setattr__(self, name: str, value: Any) -> None:
        count = len(vars(self).get("_cells", ()))
        super().__setattr__(name, value)
        # As in MindSpore, a child that is added by name is an item here, but no step of a sequence.
        if len(vars(self).get("_cells", ())) > count:
            self._sequence += (value,)

    def __iadd__(self, cells: Iterable[Cell]) -> Self:
        return self.extend(cells)

    def extend(self, cells: Iterable[Cell]) -> Self:
        """Adds cells at the end."""
        self._extend((None, cell) for cell in cells)
        return self

    def insert(self, index: int, cell: Cell) -> None:
        """Adds a cell before position `index`."""
        _checks.integer("CellList", "index", index)
        self.append(cell)
        *entries, added = self._entries()
        entries.insert(index, added)
        self._rearrange(entries)


class CellDict(_Container):
    """A dict whose cells belong to the network. Takes a dict, or pairs of a name and a cell."""

    def __init__(self, cells: Any = (), auto_prefix: bool = True) -> None:
        super().__init__(auto_prefix)
        self.update(cells)

    def __len__(self) -> int:
        return len(self._cells)

    def __iter__(self) -> Iterator[str]:
        return iter(self._cells)

    def __contains__(self, key: object) -> bool:
        return key in self._cells

    def __getitem__(self, key: str) -> Any:
        if key not in self._cells:
            raise KeyError(f"CellDict has no cell {key!r}.{_checks.suggestion(key, self._cells)}")
        return vars(self)[key]

    def __setitem__(self, key: str, cell: Cell) -> None:
        if not _checks.instance("CellDict", "each key", key, str) or "." in key:
            raise KeyError(f"For 'CellDict', a key cannot be empty or hold a dot, but got {key!r}.")
        if hasattr(self, key) and key not in self._cells:
            raise KeyError(f"For 'CellDict', {key!r} is the name of one of its attributes.")
        self._adopt(key, cell, self._own_path())

    def __delitem__(self, key: str) -> None:
        self.pop(key)

    def keys(self) -> KeysView[str]:
        """The names, in the order of their insertion."""
        return self._cells.keys()

    def values(self) -> list[Cell]:
        """The cells, in the order of `keys`."""
        return [self[key] for key in self]

    def items(self) -> list[tuple[str, Cell]]:
        """Each name with its cell."""
        return [(key, self[key]) for key in self]

    def pop(self, key: str) -> Any:
        """Removes a cell, and returns it."""
        cell = self[key]
        delattr(self, key)
        return cell

    def clear(self) -> None:
        """Removes every cell."""
        for key in list(self):
            delattr(self, key)

    def update(self, cells: Any) -> None:
        """Adds or replaces the cells of a dict, a `CellDict` or a list of pairs."""
        for key, cell in cells.items() if hasattr(cells, "items") else cells:
            self[key] = cell
