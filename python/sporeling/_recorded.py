"""Runs a function while the engine records its operators, for `vmap` and `export`."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from sporeling import _state
from sporeling._compile_trace import Recording


def run_inline(function: Callable[..., Any], args: tuple[Any, ...]) -> Any:
    """Calls `function`, within which cells and compiled functions just run."""
    outer = _state.thread.recording
    if outer is None:
        return Recording(None, []).run(function, args, {})
    # A surrounding graph could not print tensors that exist only in the engine's recording.
    printer, outer.printer = outer.printer, None
    try:
        return function(*args)
    finally:
        outer.printer = printer
