"""Tells the engine on which pipeline stage each operator is called."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

from sporeling import _state, context
from sporeling._native import Function

if TYPE_CHECKING:
    from sporeling.nn.cell import Cell

_set_stage = Function("set_stage")


class Stages:
    """The stages of the cells within one outermost call."""

    def __init__(self) -> None:
        count = context.get_auto_parallel_context("pipeline_stages")
        self._is_pipeline = _state.sharded and count > 1
        self._below: dict[int, dict[int, int | None]] = {}

    def of(self, cell: Cell, callers: Sequence[Cell]) -> int | None:
        """The stage of `cell`, or `None` if that is its caller's."""
        if not self._is_pipeline:
            return None
        if cell._pipeline_stage is not None or not callers:
            return cell._pipeline_stage
        caller = callers[-1]
        if id(caller) not in self._below:
            self._below[id(caller)] = _stages_below(caller)
        return self._below[id(caller)].get(id(cell))

    def call(self, stage: int, method: Callable[..., Any], args: Any, kwargs: Any) -> Any:
        outer = _set_stage(stage)
        try:
            return method(*args, **kwargs)
        finally:
            _set_stage(outer)


def _stages_below(root: Cell) -> dict[int, int | None]:
    """A container, such as a `CellList`, is never called, yet it passes its stage on."""
    stages: dict[int, int | None] = {id(root): None}
    pending = deque([root])
    while pending:
        parent = pending.popleft()
        for child in parent._cells.values():
            if id(child) not in stages:
                own = child._pipeline_stage
                stages[id(child)] = stages[id(parent)] if own is None else own
                pending.append(child)
    return stages
