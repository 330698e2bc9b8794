"""Follows `MINDSPORE_DUMP_CONFIG`, and runs each outermost call as one iteration of the dump.

Callers come here only if the variable is in the environment or a dump is on.
"""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable
from functools import partial
from itertools import count
from typing import TYPE_CHECKING, Any

from sporeling import _native, _state, context
from sporeling._native import Tensor
from sporeling._scopes import Scopes
from sporeling._structure import tensors_in

if TYPE_CHECKING:
    from sporeling.nn.cell import Cell

# The variable's value as the environment holds it. Each assignment makes a new object.
_last_value: object = None
# What the engine knows each live function by. An `id` would not do, since those are used again.
_keys: dict[int, int] = {}
_new_keys = count()


def is_due() -> bool:
    """Whether a call that starts now is an iteration."""
    if _state.thread.scopes is not None:
        return False
    _follow_variable()
    return _state.dump is not None


def iterate(
    function: object,
    call: Callable[[], Any],
    arguments: object,
    parameters: Iterable[Tensor],
    *,
    is_eager: bool,
) -> Any:
    """Makes `call`, which calls `function` with `arguments`, as the next iteration."""
    dump = _state.dump
    if dump is None:  # Another thread has ended it.
        return call()
    inputs = [(f"argument{position}", x) for position, x in enumerate(tensors_in(arguments))]
    inputs += [(getattr(weight, "name", "weight"), weight) for weight in parameters]
    _state.thread.scopes = Scopes()
    try:
        return dump.iterate(
            call, _key(function), is_eager, inputs, context.get_context("device_id")
        )
    finally:
        _state.thread.scopes = None


def call_cell(cell: Cell, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
    """Runs `cell` eagerly."""
    if is_due():
        call = partial(call_cell, cell, args, kwargs)
        return iterate(cell, call, (args, kwargs), cell.get_parameters(), is_eager=True)
    if (scopes := _state.thread.scopes) is None:
        return cell._run_uncompiled(*args, **kwargs)
    return scopes.call(cell, cell._run_uncompiled, args, kwargs)


def _follow_variable() -> None:
    global _last_value
    value = _state.environment.get(_state.DUMP_VARIABLE)
    if value is _last_value:
        return
    if value:
        fallback = os.environ.get("MS_DIAGNOSTIC_DATA_PATH")
        dump = _native.Dump(os.fsdecode(value), os.path.abspath(fallback) if fallback else None)
        if _state.dump is None or not dump.is_like(_state.dump):
            _state.dump = dump
        _state.intercepts.add("dump")
    else:
        _state.dump = None
        _state.intercepts.discard("dump")
    _last_value = value


def _key(function: object) -> int:
    import weakref

    if id(function) not in _keys:
        _keys[id(function)] = next(_new_keys)
        weakref.finalize(function, _keys.pop, id(function), None)
    return _keys[id(function)]
