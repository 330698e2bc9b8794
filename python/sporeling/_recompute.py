"""Calls whose intermediate tensors the gradient makes again, and does not keep."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, NamedTuple

from sporeling import _checks
from sporeling._native import Function

# Called directly, since Ctrl-C could strike at the start of a Python function in between.
_enter, _exit = Function("enter_recompute"), Function("exit_recompute")


class Mark(NamedTuple):
    """Whether a call is recomputed, and whether that goes for its outputs and collectives too."""

    is_recomputed: bool = True
    outputs: bool = False
    collectives: bool = True

    def call(self, function: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
        try:
            _enter(*self)
            return function(*args, **kwargs)
        finally:
            _exit()


def mark_of(
    *,
    use_reentrant: bool = True,
    output_recompute: bool = False,
    early_stop: bool = True,
    context_fn: object = None,
    mp_comm_recompute: bool = True,
    parallel_optimizer_comm_recompute: bool = False,
    mode: bool = True,
) -> Mark:
    if context_fn is not None:
        raise _checks.unsupported("recompute", "context_fn", context_fn)
    flags = {name: value for name, value in locals().items() if name != "context_fn"}
    for name, value in flags.items():
        _checks.instance("recompute", name, value, bool)
    return Mark(mode, output_recompute, mp_comm_recompute)


def recompute(
    block: Callable[..., Any],
    *args: Any,
    use_reentrant: bool = True,
    output_recompute: bool = False,
    early_stop: bool = True,
    context_fn: object = None,
    **kwargs: Any,
) -> Any:
    """Calls `block(*args, **kwargs)` as if it were a cell marked with `Cell.recompute`."""
    if not callable(block):
        raise _checks.wrong_type("recompute", "block", "a Cell or a function", block)
    mark = mark_of(
        use_reentrant=use_reentrant,
        output_recompute=output_recompute,
        early_stop=early_stop,
        context_fn=context_fn,
    )
    return mark.call(block, *args, **kwargs)
