"""The little that `Cell.__call__` and the graph cache read on every call."""

from __future__ import annotations

import os
from _thread import _local
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from sporeling._compile_trace import Recording
    from sporeling._hooks import TensorHook
    from sporeling._native import Dump
    from sporeling._scopes import Scopes

epoch = 0
"""Moves whenever an attribute of a cell, a primitive or a parameter changes."""

groups_changed = 0
"""Moves whenever the name of a communication group changes its meaning."""

compiles = False
"""Whether the context makes top-level calls compile."""

sharded = False
"""Whether the compiler cuts programs over ranks, so that they must not run eagerly."""

intercepts: set[object] = set()
"""Empty while calling a cell means only calling its `construct`, on every thread."""

hooked: dict[int, list[TensorHook]] = {}
"""The hooks that stay on tensors, by each tensor's `id`."""

dump: Dump | None = None
"""The dump that is on."""

profiles: set[object] = set()
"""The profiles that are open, on any thread."""

# Nothing announces a change to the environment, and asking `os.environ` would cost several times
# as much as the call of a cell. So its own dict is read.
environment: dict[str | bytes, str | bytes] = vars(os.environ)["_data"]
DUMP_VARIABLE = os.environ.encodekey("MINDSPORE_DUMP_CONFIG")


class _Thread(_local):
    recording: Recording | None = None
    scopes: Scopes | None = None  # Set during an iteration of a dump.
    profiled_scopes: Scopes | None = None
    joined_ranks = 1  # How many ranks' batches lie one below the other in a step's arguments.


thread = _Thread()


def touch() -> None:
    """Makes every compiled function look at the attributes it depends on before it replays."""
    global epoch
    epoch += 1


def set_execution(*, graph_mode: bool, is_sharded: bool) -> None:
    global compiles, sharded
    compiles, sharded = graph_mode or is_sharded, is_sharded
    if compiles:
        intercepts.add("context")
    else:
        intercepts.discard("context")
    touch()
