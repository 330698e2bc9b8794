"""Tells the engine which cell each operator is called in, for a trace or a dump to note."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from sporeling import _native, context
from sporeling._stages import Stages

if TYPE_CHECKING:
    from sporeling.nn.cell import Cell


class Scopes:
    """The cells that are running within one outermost call."""

    def __init__(self) -> None:
        self._callers: list[Cell] = []
        self._stages = Stages()
        self._below: dict[int, dict[int, tuple[str, ...]]] = {}

    def call(
        self, cell: Cell, method: Callable[..., Any], args: Any, kwargs: dict[str, Any]
    ) -> Any:
        """Calls a method of `cell` in the cell's scope."""
        callers, levels = self._callers, "/".join(self._levels_to(cell))
        outer_mark = bool(callers) and callers[-1]._is_marked_for_dump
        changes_mark = cell._is_marked_for_dump != outer_mark
        stage = self._stages.of(cell, callers)
        try:
            self._callers = [*callers, cell]
            if levels:
                _native.enter_scope(levels)
            if changes_mark:
                _native.mark_for_dump(not outer_mark)
            if stage is not None:
                return self._stages.call(stage, method, args, kwargs)
            return method(*args, **kwargs)
        finally:
            self._callers = callers
            try:
                if levels:
                    _native.exit_scope()
            finally:  # Ctrl-C can strike after any call.
                if changes_mark:
                    _native.mark_for_dump(outer_mark)

    def _levels_to(self, cell: Cell) -> tuple[str, ...]:
        if not self._callers or self._callers[-1] is cell:
            return ()
        caller = self._callers[-1]
        if id(caller) not in self._below:
            self._below[id(caller)] = _scopes_below(caller)
        return self._below[id(caller)].get(id(cell), (type(cell).__name__,))


def _scopes_below(root: Cell) -> dict[int, tuple[str, ...]]:
    """The shortest path of `attribute-ClassName` levels from `root` to each cell below it."""
    with_class = context.get_context("reserve_class_name_in_scope")
    scopes: dict[int, tuple[str, ...]] = {id(root): ()}
    pending = deque([root])
    while pending:
        parent = pending.popleft()
        for name, child in parent._cells.items():
            if id(child) not in scopes:
                level = f"{name}-{type(child).__name__}" if with_class else name
                scopes[id(child)] = (*scopes[id(parent)], level)
                pending.append(child)
    return scopes
