"""`shard`: fixes how a function's inputs and weights are cut, and spreads the cuts inside it."""

from __future__ import annotations

from collections.abc import Callable
from functools import lru_cache
from typing import Any

from sporeling import _checks, _glue, _native, _state
from sporeling._checks import NoEffect
from sporeling._compile import Jitted
from sporeling._layout import Layout
from sporeling._native import Tensor
from sporeling._operators import engine
from sporeling.common.parameter import Parameter
from sporeling.ops.primitive import Primitive

Cuts = tuple[int, ...] | Layout


class _Boundary(Primitive):
    """Gives its input back, cut as its strategy says."""

    def __init__(self, cuts: Cuts, name: str = "shard") -> None:
        super().__init__(name)
        self.shard((cuts,))

    def _compute(self, x: Tensor) -> Tensor:
        return engine.constrain(x)


class _Interior(Primitive):
    """Runs a function, whose operators then have no default cut."""

    def __init__(self) -> None:
        super().__init__("shard")
        self.add_prim_attr("propagates", True)

    def _compute(self, run: Callable[[], Any]) -> Any:
        return run()


class Bounded:
    """A function with the cuts of its arguments and weights. Only a sharded trace sees them."""

    def __init__(
        self,
        function: Callable[..., Any],
        owner: Any,
        in_strategy: object,
        out_strategy: object,
        parameter_plan: object,
        device: object,
        level: object,
    ) -> None:
        if out_strategy is not None:
            _checks.instance("shard", "out_strategy", out_strategy, tuple)
        _checks.choice("shard", "device", device, ("Ascend", "GPU", "CPU"))
        _checks.integer("shard", "level", level)
        self.__wrapped__, self._interior = function, _Interior()
        self._inputs = tuple(
            None if cuts is None else _boundary("in_strategy", cuts)
            for cuts in _checks.instance("shard", "in_strategy", in_strategy, tuple)
        )
        self._weights = () if parameter_plan is None else _planned(owner, parameter_plan)

    def __call__(self, /, *args: Any, **kwargs: Any) -> Any:
        if not (_state.sharded and _native.is_tracing()):
            return self.__wrapped__(*args, **kwargs)
        if len(args) != len(self._inputs):
            raise ValueError(
                f"For 'shard', 'in_strategy' has {len(self._inputs)} entries, but the call has "
                f"{len(args)} positional arguments. Give None for one that is not to be cut."
            )
        for weight, boundary in self._weights:
            boundary(weight)
        cut = [*map(_entering, args, self._inputs)]
        return self._interior(lambda: self.__wrapped__(*cut, **kwargs))

    def _traced_state(self) -> object:
        return self.__wrapped__, self._inputs, self._weights


def _entering(x: Any, boundary: _Boundary | None) -> Any:
    if boundary is None:
        return x
    cut = boundary(_checks.instance("shard", "input", x, Tensor))
    # A weight is now stored in that layout, and the function must meet the weight itself.
    return x if isinstance(x, Parameter) else cut


class _Sharded(Jitted):
    """Compiled only in the auto-parallel modes."""

    def __call__(self, /, *args: Any, **kwargs: Any) -> Any:
        return (super().__call__ if _state.sharded else self.__wrapped__)(*args, **kwargs)

    def __reduce__(self) -> tuple[Any, ...]:
        return _Sharded, (self.__wrapped__,)


def shard(
    fn: Callable[..., Any],
    in_strategy: tuple[Cuts | None, ...],
    out_strategy: NoEffect[tuple[Cuts | None, ...] | None] = None,
    parameter_plan: dict[str, Cuts] | None = None,
    device: NoEffect[str] = "Ascend",
    level: NoEffect[int] = 0,
) -> Callable[..., Any]:
    """`fn` with its inputs cut as `in_strategy` says. The operators inside follow those cuts.

    Outside the auto-parallel modes, the result only calls `fn`.

    Args:
        fn: a function or a cell.
        in_strategy: for each positional argument, a tuple with the number of cuts on each axis, a
            `Layout`, or None.
        out_strategy: has no effect, as in MindSpore 2.6.
        parameter_plan: the cuts of a cell's weights, by attribute path or by name.
        device: has no effect.
        level: has no effect.
    """
    if not callable(fn):
        raise _checks.wrong_type("shard", "fn", "a function or a cell", fn)
    return _Sharded(Bounded(fn, fn, in_strategy, out_strategy, parameter_plan, device, level))


def reshard(tensor: Tensor, layout: Layout) -> Tensor:
    """`tensor`, which a sharded step holds in `layout` at this point."""
    boundary = _resharder(_checks.instance("reshard", "layout", layout, Layout))
    result: Tensor = boundary(_checks.instance("reshard", "tensor", tensor, Tensor))
    return result


@lru_cache(maxsize=256)
def _resharder(layout: Layout) -> _Boundary:
    """Kept, since making a primitive has the graph cache look at every compiled function again."""
    return _Boundary(layout, "reshard")


def _boundary(argument: str, cuts: object) -> _Boundary:
    if isinstance(cuts, Layout) or (
        isinstance(cuts, tuple) and all(isinstance(count, int) for count in cuts)
    ):
        return _Boundary(cuts)
    raise TypeError(
        f"For 'shard', '{argument}' must hold tuples of ints or Layouts, such as (2, 1), "
        f"not {cuts!r}."
    )


def _planned(cell: Any, plan: object) -> tuple[tuple[Tensor, _Boundary], ...]:
    entries = _checks.instance("shard", "parameter_plan", plan, dict)
    if not hasattr(cell, "parameters_and_names"):
        raise _checks.wrong_type("shard", "fn", "a cell, as there is a 'parameter_plan'", cell)
    known = {**cell.parameters_dict(), **dict(cell.parameters_and_names())}
    planned = []
    for key, cuts in entries.items():
        name = _checks.instance("shard", "parameter_plan", key, str).removeprefix("self.")
        boundary = _boundary("parameter_plan", cuts)
        if name in known:
            planned.append((known[name], boundary))
        else:
            hint = _checks.suggestion(name, known)
            _glue.note(f"'parameter_plan' names no parameter with {key!r}, so it is skipped.{hint}")
    return tuple(planned)
