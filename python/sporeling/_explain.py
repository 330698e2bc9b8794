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

    def layouts(
        self,
        name: str | None = None,
        *,
        operator: str | None = None,
        line: int | str | None = None,
        phase: str = "forward",
    ) -> Layouts:
        """How tensors are cut: arguments and parameters by `name`, or the inputs and outputs of
        the operators that have this name or stand on this `line`, such as `12` or `"net.py:12"`.

        `name` may be any run of a dotted name's parts. With no argument, it gives every tensor.
        """
        for key, text in ("name", name), ("operator", operator):
            if text is not None:
                _checks.instance("layouts", key, text, str)
        if line is not None and not isinstance(line, str):
            line = str(_checks.integer("layouts", "line", line, 1))
        _checks.choice("layouts", "phase", phase, ("forward", "backward", "update"))
        asked = {"name": name, "operator": operator, "line": line}
        place = line if line is None or ":" in line else f":{line}"
        found = _services.ask(self._program, "layouts", **asked | {"line": place}, phase=phase)
        if not found:
            terms = " and ".join(f"{key} {value!r}" for key, value in asked.items() if value)
            raise ValueError(f"For 'layouts', the {phase} phase has no tensor with {terms}.")
        return Layouts(found)


class Layouts(list[dict[str, Any]]):
    """A record for each tensor. It prints as a table."""

    def __repr__(self) -> str:
        from sporeling._display import plan

        return plan.layout_table(self)


def explain(net: Callable[..., Any], /, *inputs: Any, **kwargs: Any) -> Explanation:
    """Compiles the call `net(*inputs)` under the current context, and runs nothing."""
    if not callable(net):
        raise _checks.wrong_type("explain", "net", "a Cell or a function", net)
    return Explanation(GraphCache(net).plan(inputs, kwargs))
