"""`profile`: where the time of a block of code goes."""

from __future__ import annotations

import os
from typing import TYPE_CHECKING, Any, Self

from sporeling import _checks, _display, _services, _state
from sporeling._compile_files import write_atomically
from sporeling._scopes import Scopes

if TYPE_CHECKING:
    from sporeling.nn.cell import Cell

GROUPINGS = ("operator", "cell", "line")


class Profile:
    """What this thread's operators cost within a `with` block. It prints as a table."""

    def __init__(self) -> None:
        self._key: int | None = None
        self._texts: tuple[str, str] | None = None

    def __enter__(self) -> Self:
        if self._key is not None:
            raise RuntimeError("A profile records once. Call sporeling.profile() for another.")
        self._key = _services.call("open_profile")
        _state.profiles.add(self)
        _state.intercepts.add(self)
        return self

    def __exit__(self, *error: object) -> None:
        _state.profiles.discard(self)
        _state.intercepts.discard(self)
        self._texts = _services.call("close_profile", self._key)

    def to_dict(self) -> dict[str, Any]:
        """`elapsed_seconds`, the `total`, and rows by `operator`, by `cell` and by `line`."""
        import json

        return dict(json.loads(self._finished()[0]))

    def table(self, by: str = "operator", rows: int | None = 20) -> str:
        """The costliest `rows` by `"operator"`, `"cell"` or `"line"`; with None, all of them."""
        from sporeling._display import profile

        _checks.choice("table", "by", by, GROUPINGS)
        if rows is not None and (not isinstance(rows, int) or rows < 1):
            raise ValueError(f"For 'table', 'rows' must be a positive int or None, not {rows!r}.")
        return profile.text(self.to_dict(), [by], rows)

    def save_trace(self, path: str | os.PathLike[str]) -> None:
        """Writes the timeline as JSON, which Perfetto opens."""
        write_atomically(os.fspath(path), self._finished()[1].encode())

    def __repr__(self) -> str:
        return "<a profile that has not ended>" if self._texts is None else self._picture().text

    _repr_html_ = _display.repr_html
    _repr_mimebundle_ = _display.repr_mimebundle

    def _picture(self) -> _display.Picture:
        from sporeling._display import profile

        return profile.draw(self.to_dict(), GROUPINGS)

    def _finished(self) -> tuple[str, str]:
        if self._texts is None:
            raise RuntimeError("A profile has results once its 'with' block has ended.")
        return self._texts


def profile() -> Profile:
    """`with profile() as p:` records time, calls, bytes and copies by operator, cell and line."""
    return Profile()


def call_cell(cell: Cell, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
    """Runs `cell` eagerly, and tells the engine which cell each operator is in."""
    outer = _state.thread.profiled_scopes
    scopes = _state.thread.profiled_scopes = outer or Scopes()
    try:
        return scopes.call(cell, cell._run_uncompiled, args, kwargs)
    finally:
        _state.thread.profiled_scopes = outer
