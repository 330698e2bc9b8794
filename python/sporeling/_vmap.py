"""`vmap`: the engine records the function for one example, and plays that on the whole batch."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from typing import Any

from sporeling import _checks, _glue, _services
from sporeling._native import Tensor
from sporeling._operators import engine
from sporeling._recorded import run_inline
from sporeling._structure import Structure, flatten, rebuild, tensors_in

Axes = int | Sequence[Any] | dict[Any, Any] | None

_Rows = list[tuple[Tensor, bool]]
"""Each tensor of a result, and whether it has a row for each example or is the same for all."""

_noted: set[str] = set()


def vmap(fn: Callable[..., Any], in_axes: Axes = 0, out_axes: Axes = 0) -> Callable[..., Any]:
    """A function that applies `fn` to each example of a batch, and stacks the results.

    `in_axes` says along which axis each argument holds its examples, with `None` for one that all
    share. `out_axes` says where the batch goes in each result. Both may be nested as the values
    are. If `fn` is a `CellList`, each of its cells takes one example.
    """
    return Batched(fn, in_axes, out_axes)


class Batched:
    def __init__(self, fn: Callable[..., Any], in_axes: Axes, out_axes: Axes) -> None:
        if not callable(fn):
            raise _checks.wrong_type("vmap", "fn", "a function or a Cell", fn)
        self.__name__ = f"vmap({getattr(fn, '__name__', type(fn).__name__)})"
        self._fn, self._in_axes, self._out_axes = fn, in_axes, out_axes

    def __call__(self, /, *args: Any) -> Any:
        tensors: list[Tensor] = []
        structure, axes = flatten(args, tensors), [*_axes_of(self._in_axes, args, "in_axes")]
        batches = {
            at: _moved(x, _wrapped(axis, x.ndim, "in_axes"), 0)
            for at, (x, axis) in enumerate(zip(tensors, axes, strict=True))
            if axis is not None
        }

        def arguments(examples: Sequence[Tensor]) -> tuple[Any, ...]:
            own = dict(zip(batches, examples, strict=True))
            return rebuild(structure, (own.get(at, x) for at, x in enumerate(tensors)))  # type: ignore[no-any-return]

        cells, rows = _cells_of(self._fn), [*batches.values()]
        size = _common_size([len(x) for x in rows] + ([] if cells is None else [len(cells)]))
        found = None if cells is not None else self._at_once(arguments, rows, size)
        if found is None:
            functions = [self._fn] * size if cells is None else cells
            found = _stacked(
                [f(*arguments([x[at] for x in rows])) for at, f in enumerate(functions)]
            )
        return self._arranged(*found, size)

    def __repr__(self) -> str:
        return self.__name__

    def _traced_state(self) -> object:
        return self._fn, self._in_axes, self._out_axes

    def _at_once(
        self,
        arguments: Callable[[Sequence[Tensor]], tuple[Any, ...]],
        rows: list[Tensor],
        size: int,
    ) -> tuple[Structure, _Rows] | None:
        """`None` if the function must run once for each example."""
        outputs: list[Tensor] = []
        outer = _services.call("open_recordings")
        try:
            examples = _services.call("open_batch", rows)
            structure = flatten(_with_tensors(run_inline(self._fn, arguments(examples))), outputs)
            found = _services.call("vmap", outputs, size)
        except BaseException as error:
            found = _services.call("drop_recording", outer)
            if found is None or not isinstance(error, Exception):
                raise
        if not isinstance(found, str):
            return structure, [*found]
        if found not in _noted:
            _noted.add(found)
            _glue.note(f"{self.__name__} takes one example at a time, because it {found}.")
        return None

    def _arranged(self, structure: Structure, rows: _Rows, size: int) -> Any:
        result = rebuild(structure, (y for y, _ in rows))
        arranged = []
        for (y, is_batched), axis in zip(
            rows, _axes_of(self._out_axes, result, "out_axes"), strict=True
        ):
            if axis is not None:
                all_rows = (
                    y if is_batched else engine.copy(engine.broadcast_to(y, (size, *y.shape)))
                )
                arranged.append(_moved(all_rows, 0, _wrapped(axis, all_rows.ndim, "out_axes")))
            elif is_batched:
                raise RuntimeError(
                    "For 'vmap', 'out_axes' is None for a result that differs between examples."
                )
            else:
                arranged.append(y)
        return rebuild(structure, iter(arranged))


def _cells_of(fn: object) -> list[Callable[..., Any]] | None:
    """The cells of a `CellList`. There can be none unless `nn` has been imported."""
    if not hasattr(fn, "_cells"):
        return None
    from sporeling.nn import CellList

    return [*fn] if isinstance(fn, CellList) else None


def _common_size(sizes: list[int]) -> int:
    if not sizes:
        raise RuntimeError("For 'vmap', 'in_axes' must give an axis for at least one tensor.")
    if len(set(sizes)) > 1:
        raise RuntimeError(f"For 'vmap', the mapped axes must have one size, but have {sizes}.")
    return sizes[0]


def _axes_of(axes: Axes, value: object, name: str) -> Iterator[int | None]:
    """The axis of each tensor in `value`, whose nesting `axes` follows as far as it goes."""
    if isinstance(axes, tuple | list):
        parts = value if isinstance(value, tuple | list) else (value,)
        if len(parts) != len(axes):
            raise RuntimeError(
                f"For 'vmap', '{name}' has {len(axes)} axes for {len(parts)} values."
            )
        for axis, part in zip(axes, parts, strict=True):
            yield from _axes_of(axis, part, name)
    elif isinstance(axes, dict) and isinstance(value, dict) and axes.keys() == value.keys():
        for key, part in value.items():
            yield from _axes_of(axes[key], part, name)
    elif axes is not None and (isinstance(axes, bool) or not isinstance(axes, int)):
        raise RuntimeError(f"For 'vmap', '{name}' must hold ints or None, but holds {axes!r}.")
    elif axes is not None and isinstance(value, tuple | list | dict):
        for part in value.values() if isinstance(value, dict) else value:
            yield from _axes_of(axes, part, name)
    elif axes is not None and name == "in_axes" and not isinstance(value, Tensor | None):
        raise RuntimeError(
            f"For 'vmap', a value of type {type(value).__name__} has no axis {axes}. "
            "Pass a Tensor, or give it None in 'in_axes'."
        )
    else:
        yield from [axes] * len(tensors_in(value))


def _wrapped(axis: int, rank: int, name: str) -> int:
    if not -rank <= axis < rank:
        raise RuntimeError(f"For 'vmap', '{name}' has axis {axis} for a tensor of {rank} axes.")
    return axis % rank


def _moved(x: Tensor, source: int, target: int) -> Tensor:
    order = [axis for axis in range(x.ndim) if axis != source]
    order.insert(target, source)
    return x if source == target else engine.transpose(x, order)


def _with_tensors(result: Any) -> Any:
    """`result`, with its numbers as tensors, which can be stacked."""
    if type(result) in (tuple, list):
        return type(result)(map(_with_tensors, result))
    if type(result) is dict:
        return {key: _with_tensors(value) for key, value in result.items()}
    is_numeric = isinstance(result, int | float) or _glue.plain_number(result) is not None
    return Tensor(result) if is_numeric or _glue.is_array(result) else result


def _stacked(results: list[Any]) -> tuple[Structure, _Rows]:
    if not results:
        raise RuntimeError("For 'vmap', a function that takes one example at a time needs one.")
    tensors: list[list[Tensor]] = [[] for _ in results]
    structures = {*map(flatten, map(_with_tensors, results), tensors)}
    if len(structures) > 1:
        raise RuntimeError("For 'vmap', the results of the examples are arranged differently.")
    return structures.pop(), [
        (first, False) if all(y is first for y in rest) else (engine.stack([first, *rest], 0), True)
        for first, *rest in zip(*tensors, strict=True)
    ]
