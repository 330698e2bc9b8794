"""`explain`: the plan of a call, without running it."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from sporeling import _checks, _display, _services
from sporeling._compile import GraphCache
from sporeling._native import Program


class Explanation:
    """A compiled plan. It prints as text, shows as a diagram, and `to_dict` gives plain data."""

    def __init__(self, program: Program) -> None:
        self._program = program

    def __repr__(self) -> str:
        return str(_services.ask(self._program, "text"))

    _repr_html_ = _display.repr_html
    _repr_mimebundle_ = _display.repr_mimebundle

    def to_dict(self) -> dict[str, Any]:
        """The plan's `collectives` and `peak_bytes_per_rank`, among other keys."""
        return dict(_services.ask(self._program, "report"))


def explain(net: Callable[..., Any], /, *inputs: Any, **kwargs: Any) -> Explanation:
    """Compiles the call `net(*inputs)` under the current context, and runs nothing."""
    if not callable(net):
        raise _checks.wrong_type("explain", "net", "a Cell or a function", net)
    return Explanation(GraphCache(net).plan(inputs, kwargs))
