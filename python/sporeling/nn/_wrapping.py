"""What can stand around a cell's `construct`: hooks, a compute type, and a custom gradient."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, Any, NamedTuple

from sporeling import _native
from sporeling._compile_trace import refuse_replay
from sporeling._native import DType, Function, Tensor
from sporeling._snapshot import snapshot
from sporeling._structure import map_tensors, tensors_in

if TYPE_CHECKING:
    from sporeling.nn.cell import Cell

_assign = Function("assign")
_cast = Function("cast")
_select = Function("select")
_stop_gradient = Function("stop_gradient")
_was_written = Function("was_written")

_Arguments = tuple[Any, ...]


class Hook(NamedTuple):
    stage: str
    function: Callable[..., Any]
    with_kwargs: bool = False


class HookHandle:
    """Stands for one registered hook."""

    def __init__(self, cell: Cell, hook: Hook) -> None:
        self._cell, self._hook = cell, hook

    def remove(self) -> None:
        """Takes the hook off its cell."""
        self._cell._cell_hooks = tuple(
            hook for hook in self._cell._cell_hooks if hook is not self._hook
        )


def run(cell: Cell, args: _Arguments, kwargs: dict[str, Any]) -> Any:
    if not cell._cell_hooks:
        return _run_with_gradient(cell, args, kwargs)
    refuse_replay(f"calls a {type(cell).__name__} that has a hook")
    for hook in _hooks(cell, "forward_pre"):
        if hook.with_kwargs:
            args, kwargs = hook.function(cell, args, kwargs) or (args, kwargs)
        elif (replacement := hook.function(cell, args)) is not None:
            args = _as_tuple(replacement)
    backward = _BackwardHooks(cell) if _native.is_recording() else None
    if backward is not None:
        args = map_tensors(backward.on_inputs, args)
    output = _run_with_gradient(cell, args, kwargs)
    for hook in _hooks(cell, "forward"):
        inputs = (args, kwargs) if hook.with_kwargs else (args,)
        if (replacement := hook.function(cell, *inputs, output)) is not None:
            output = replacement
    return output if backward is None else map_tensors(backward.on_outputs, output)


class _BackwardHooks:
    """Calls the backward hooks of one call of a cell, as its gradients pass."""

    def __init__(self, cell: Cell) -> None:
        self._cell = cell
        self._before, self._after = _hooks(cell, "backward_pre"), _hooks(cell, "backward")
        self._of_outputs: tuple[Tensor, ...] = ()

    def on_inputs(self, inputs: list[Tensor]) -> list[Tensor]:
        if not self._after:
            return inputs
        # With the weights among its sources, the hook runs even if no input needs a gradient.
        weights = self._cell.trainable_params()
        backward = partial(self._leaving, len(weights))
        return _native.custom_gradient([*inputs, *weights], inputs, backward)

    def on_outputs(self, outputs: list[Tensor]) -> list[Tensor]:
        if not self._before and not self._after:
            return outputs
        return _native.custom_gradient(outputs, outputs, self._entering)

    def _entering(self, gradients: list[Tensor]) -> list[Tensor | None]:
        self._of_outputs = tuple(gradients)
        for hook in self._before:
            replacement = hook.function(self._cell, self._of_outputs)
            self._of_outputs = self._replaced(self._of_outputs, replacement)
        return [*self._of_outputs]

    def _leaving(self, weights: int, gradients: list[Tensor]) -> list[Tensor | None]:
        of_inputs = tuple(gradients)
        for hook in self._after:
            if _has_old_signature(hook.function):
                cell_id = f"{type(self._cell).__name__}({id(self._cell)})"
                replacement = hook.function(cell_id, self._of_outputs, of_inputs)
            else:
                replacement = hook.function(self._cell, of_inputs, self._of_outputs)
            of_inputs = self._replaced(of_inputs, replacement)
        return [*of_inputs, *[None] * weights]

    def _replaced(self, gradients: tuple[Tensor, ...], replacement: object) -> tuple[Tensor, ...]:
        if replacement is None:
            return gradients
        if len(replaced := _as_tuple(replacement)) != len(gradients):
            raise TypeError(
                f"A backward hook of {type(self._cell).__name__} returned {len(replaced)} "
                f"gradients in place of {len(gradients)}."
            )
        return replaced


def _run_with_gradient(cell: Cell, args: _Arguments, kwargs: dict[str, Any]) -> Any:
    if cell.bprop is None or not _native.is_recording():
        return _run_in_compute_type(cell, args, kwargs)
    inputs = args
    if kwargs:
        from inspect import signature

        bound = signature(cell.construct).bind(*args, **kwargs)
        bound.apply_defaults()
        inputs = bound.args
    inputs = snapshot(inputs)  # `construct` may write to them.
    output = _run_in_compute_type(cell, args, kwargs)
    weights: list[Tensor] = [*cell.internal_params]
    backward = partial(_call_bprop, cell, inputs, weights, snapshot(output))
    sources = [*tensors_in(inputs), *weights]
    if not sources:
        return map_tensors(lambda outputs: [*map(_stop_gradient, outputs)], output)
    return map_tensors(lambda outputs: _native.custom_gradient(sources, outputs, backward), output)


def _call_bprop(
    cell: Cell, args: _Arguments, weights: list[Tensor], output: Any, seeds: list[Tensor]
) -> list[Tensor | None]:
    assert cell.bprop is not None
    result = cell.bprop(*args, output, map_tensors(lambda _: seeds, output))
    of_weights: dict[Tensor, Tensor] = {}
    if weights and isinstance(result, tuple) and len(result) == 2 and isinstance(result[1], dict):
        result, of_weights = result
    of_inputs = _as_tuple(result)
    if len(of_inputs) != len(args):
        raise TypeError(
            f"The bprop of {type(cell).__name__} must return one gradient for each of its "
            f"{len(args)} inputs, but returned {len(of_inputs)}."
        )
    gradients: list[Tensor | None] = []
    for argument, gradient in zip(args, of_inputs, strict=True):
        expected, found = tensors_in(argument), tensors_in(gradient)
        if not expected or gradient is None:
            gradients += [None] * len(expected)
        elif len(found) == len(expected):
            gradients += found
        else:
            raise TypeError(
                f"The bprop of {type(cell).__name__} must return tensors arranged as its inputs "
                f"are, but returned a {type(gradient).__name__} for a {type(argument).__name__}."
            )
    return [*gradients, *map(of_weights.get, weights)]


def _run_in_compute_type(cell: Cell, args: _Arguments, kwargs: dict[str, Any]) -> Any:
    if cell._compute_type is None:
        return cell.construct(*args, **kwargs)
    convert = partial(_cast_floats, cell._compute_type)
    args, kwargs = map_tensors(convert, (args, kwargs))
    # Frozen parameters stay as they are: they may be state that `construct` writes to.
    attributes = vars(cell)
    weights = {
        name: attributes[name]
        for name in cell._own_parameters
        if getattr(attributes[name], "requires_grad", False)
    }
    copies = map_tensors(convert, weights)
    try:
        attributes.update(copies)
        output = cell.construct(*args, **kwargs)
    finally:
        attributes.update(weights)
    for weight, copy in zip(weights.values(), copies.values(), strict=True):
        if copy is not weight and _was_written(copy):
            # The elements that it left alone keep their precision.
            is_kept = copy == _cast(weight, copy.dtype)
            _assign(weight, _select(is_kept, weight, _cast(copy, weight.dtype)))
    if cell._output_type is not None:
        return map_tensors(partial(_cast_floats, cell._output_type), output)
    # A child may have a compute type of its own.
    return output if cell._cells else map_tensors(convert, output)


def _cast_floats(dtype: DType, tensors: list[Tensor]) -> list[Tensor]:
    return [
        _cast(tensor, dtype)
        if tensor.dtype.is_floating_point and tensor.dtype is not dtype
        else tensor
        for tensor in tensors
    ]


def _hooks(cell: Cell, stage: str) -> list[Hook]:
    return [hook for hook in cell._cell_hooks if hook.stage == stage]


def _has_old_signature(function: Callable[..., Any]) -> bool:
    """MindSpore 1.x passes an id, and the two tuples of gradients the other way round."""
    from inspect import signature

    return next(iter(signature(function).parameters), None) in ("cell_id", "cell_name")


def _as_tuple(value: Any) -> tuple[Any, ...]:
    return tuple(value) if isinstance(value, tuple | list) else (value,)
