"""What Python keeps track of while a compiled function's own code runs.

Inside a recording, cells and compiled functions just run, so a program is compiled as one graph.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from sporeling import _glue, _native, _state
from sporeling._compile_survey import Survey
from sporeling._scopes import Scopes
from sporeling._structure import tensors_in, value_key

if TYPE_CHECKING:
    from sporeling._compile_print import Printer
    from sporeling.nn.cell import Cell

_ABSENT = object()
_abandon = _native.Function("abandon_trace")


class Recording:
    """One run of a compiled function's code. Without a survey, the run is eager."""

    def __init__(
        self, survey: Survey | None, roots: list[object], printer: Printer | None = None
    ) -> None:
        self.printer = printer
        self._survey = survey
        self._roots = roots
        self._scopes = _state.thread.scopes or (None if survey is None else Scopes())
        self._born: dict[int, Cell] = {}
        self._overwritten: dict[tuple[int, str], tuple[Cell, object]] = {}

    def run(self, function: Callable[..., Any], args: Any, kwargs: dict[str, Any]) -> Any:
        outer, _state.thread.recording = _state.thread.recording, self
        try:
            _state.intercepts.add(self)
            return function(*args, **kwargs)
        finally:
            _state.thread.recording = outer
            _state.intercepts.discard(self)

    def watch(self, value: object) -> None:
        """Makes the graph depend on the state of `value`, however the function came by it."""
        if self._survey is not None and value not in self._survey and id(value) not in self._born:
            self._roots.append(value)
            self._survey.add(value)

    def call_cell(
        self, cell: Cell, method: Callable[..., Any], args: Any, kwargs: dict[str, Any]
    ) -> Any:
        """Calls a method of `cell` in the cell's scope."""
        if self._scopes is None:
            return method(*args, **kwargs)
        self.watch(cell)
        return self._scopes.call(cell, method, args, kwargs)

    def cell_created(self, cell: Cell) -> None:
        self._born[id(cell)] = cell

    def before_assignment(self, cell: Cell, name: str, value: object) -> None:
        if self._survey is None or id(cell) in self._born:
            return
        self.watch(cell)
        before = vars(cell).get(name, _ABSENT)
        if value is before:
            return
        if tensors_in(value) or hasattr(value, "_cells"):
            refuse_replay(f"stores tensors in the attribute {name!r} of {type(cell).__name__}")
        self._overwritten.setdefault((id(cell), name), (cell, before))

    def changed_attributes(self) -> bool:
        """Whether the function left a cell different, so that its next call would be too."""
        return any(
            not _is_same(vars(cell).get(name, _ABSENT), before)
            for (_, name), (cell, before) in self._overwritten.items()
        )

    def restore_attributes(self) -> None:
        for (_, name), (cell, before) in self._overwritten.items():
            if before is _ABSENT:
                vars(cell).pop(name, None)
            else:
                vars(cell)[name] = before
            _state.touch()


def refuse_replay(reason: str) -> None:
    """Goes on eagerly, if a trace is being taken. `reason` completes "because it"."""
    _abandon(reason)


def users_line() -> str:
    file, line = _glue.users_line()
    return f"{file}:{line}"


def _is_same(a: object, b: object) -> bool:
    return a is b or (value_key(a) is not None and value_key(a) == value_key(b))
