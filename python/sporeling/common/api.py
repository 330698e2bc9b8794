"""The ways to compile: `jit`, and the executor that compiles a cell without running it."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from sporeling import _checks, _services
from sporeling._compile import Jitted

if TYPE_CHECKING:
    from sporeling.nn.cell import Cell

__all__ = ["jit", "ms_function"]

# These steer MindSpore's compiler, and cannot change a result.
_TUNING_OPTIONS = (
    "backend",
    "capture_mode",
    "compile_once",
    "dynamic",
    "hash_args",
    "input_signature",
    "jit_config",
    "jit_level",
    "mode",
)


def jit(function: Callable[..., Any] | None = None, **options: Any) -> Any:
    """Compiles a function, a method or a cell. As a decorator, it may take options.

    The first call traces the Python code. Later calls replay the graph for as long as the shapes,
    the other arguments and the attributes of the cells involved stay the same.
    """
    function = options.pop("fn", function)
    if options.pop("fullgraph", False):
        raise _checks.unsupported("jit", "fullgraph", True)
    for name in options:
        if name not in _TUNING_OPTIONS:
            hint = _checks.suggestion(name, _TUNING_OPTIONS)
            raise TypeError(f"For 'jit', the option {name!r} is not recognized.{hint}")
    if function is None:
        return jit
    if isinstance(function, Jitted):
        return function
    if isinstance(function, type) and hasattr(function, "construct"):
        function.construct = jit(function.construct)
        return function
    if not callable(function):
        raise _checks.wrong_type("jit", "function", "a function or a Cell", function)
    return Jitted(function)


ms_function = jit


class _CellGraphExecutor:
    def compile(
        self,
        obj: Cell,
        *args: Any,
        phase: str = "predict",
        do_convert: bool = True,
        auto_parallel_mode: bool = False,
        **kwargs: Any,
    ) -> tuple[str, bool]:
        """Compiles `obj` for inputs of global shapes. Returns the phase, and whether it is new."""
        if not hasattr(obj, "_graph_cache"):
            raise _checks.wrong_type("compile", "obj", "a Cell", obj)
        return phase, obj._graph_cache().compile(args, kwargs)

    def __call__(self, obj: Cell, *args: Any, phase: str = "predict", **kwargs: Any) -> Any:
        """Runs `obj` compiled, whatever the mode."""
        return obj._graph_cache().call(args, kwargs)

    def _get_shard_strategy(self, obj: Cell) -> dict[str, list[list[int]]]:
        """By full name, the cuts of each forward operator in the graph that was compiled last."""
        return dict(_ask(obj, "operator_cuts"))

    _get_strategy = _get_shard_strategy

    def _get_num_parallel_ops(self, obj: Cell) -> int:
        """How many operators `_get_shard_strategy` lists."""
        return len(self._get_shard_strategy(obj))

    def _get_allreduce_fusion(self, obj: Cell) -> dict[str, int]:
        """By name, which all-reduce carries each weight's gradient, counted from 1."""
        return dict(_ask(obj, "gradient_buckets"))


def _ask(cell: Cell, topic: str) -> Any:
    if not hasattr(cell, "_graph_cache"):
        raise _checks.wrong_type("_cell_graph_executor", "obj", "a Cell", cell)
    if (program := cell._graph_cache().latest) is None:
        raise RuntimeError(
            f"{type(cell).__name__} has not been compiled, or only inside another cell."
        )
    return _services.ask(program, topic)


_executor = _cell_graph_executor = _CellGraphExecutor()
