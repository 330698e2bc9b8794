"""Functions that return gradients. Each call records on a tape of its own, so they nest."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from functools import partial
from typing import Any

from sporeling import _checks, _dump, _native, _state
from sporeling._compile import GraphCache
from sporeling._gradient_marks import marked
from sporeling._hooks import apply_hooks
from sporeling._native import Function, Tensor
from sporeling._structure import map_tensors, results_in, tensors_in
from sporeling.common.parameter import Parameter

_full_like = Function("full_like")
_stop_gradient = Function("stop_gradient")

Weights = Tensor | Iterable[Tensor] | None
Positions = int | tuple[int, ...] | None


def grad(
    fn: Callable[..., Any],
    grad_position: Positions = 0,
    weights: Weights | bool = None,
    has_aux: bool = False,
    return_ids: bool = False,
    sens_param: bool = False,
) -> Callable[..., Any]:
    """A function that takes the arguments of `fn` and returns gradients of its outputs' sum.

    They are taken for the arguments at `grad_position`, for `weights`, or for both as a pair.
    With `has_aux`, only the first output counts, and the result is `(gradients, other outputs)`.
    """
    if isinstance(weights, bool):  # MindSpore 1.6 has `sens_param` in this place.
        weights, sens_param = None, weights or sens_param
    positions = _checked_positions(grad_position, weights)
    return Gradient(
        fn, positions, weights, has_aux=has_aux, with_ids=return_ids, takes_seed=sens_param
    )


def value_and_grad(
    fn: Callable[..., Any],
    grad_position: Positions = 0,
    weights: Weights = None,
    has_aux: bool = False,
    return_ids: bool = False,
    sens_param: bool = False,
) -> Callable[..., Any]:
    """As `grad`, but the function returns `(outputs of fn, gradients)` from one forward pass."""
    return Gradient(
        fn,
        _checked_positions(grad_position, weights),
        weights,
        has_aux=has_aux,
        with_ids=return_ids,
        takes_seed=sens_param,
        with_value=True,
    )


class Gradient:
    """The gradient of `fn`. `positions` is `None` for no argument and `"all"` for every tensor."""

    def __init__(
        self,
        fn: Callable[..., Any],
        positions: tuple[int, ...] | str | None,
        weights: Weights,
        *,
        has_aux: bool = False,
        with_ids: bool = False,
        with_value: bool = False,
        takes_seed: bool = False,
    ) -> None:
        if not callable(fn):
            raise _checks.wrong_type("grad", "fn", "a function or a Cell", fn)
        self.__name__ = f"grad({getattr(fn, '__name__', type(fn).__name__)})"
        self._fn, self._positions, self._with_value = fn, positions, with_value
        self._has_aux = _checks.instance("grad", "has_aux", has_aux, bool)
        self._with_ids = _checks.instance("grad", "return_ids", with_ids, bool)
        self._takes_seed = _checks.instance("grad", "sens_param", takes_seed, bool)
        self._has_weights, self._has_one_weight = weights is not None, isinstance(weights, Tensor)
        self._weights = _checked_weights(weights)
        self._graphs: GraphCache | None = None

    def __call__(self, /, *args: Any, **kwargs: Any) -> Any:
        recording = _state.thread.recording
        if recording is not None:
            recording.watch(self)
        elif _state.compiles:
            if self._graphs is None:
                self._graphs = GraphCache(self._run)
            return self._graphs.call(args, kwargs)
        elif (_state.dump or _state.DUMP_VARIABLE in _state.environment) and _dump.is_due():
            call = partial(self._run, *args, **kwargs)
            return _dump.iterate(self, call, (args, kwargs), self._weights, is_eager=True)
        return self._run(*args, **kwargs)

    def __getstate__(self) -> dict[str, object]:
        return vars(self) | {"_graphs": None}

    def __repr__(self) -> str:
        return self.__name__

    def _own_graphs(self) -> list[GraphCache | None]:
        return [self._graphs]

    def _traced_state(self) -> object:
        return self._fn, self._weights

    def _run(self, /, *args: Any, **kwargs: Any) -> Any:
        seed = None
        if self._takes_seed:
            if "sens" in kwargs:
                seed = kwargs.pop("sens")
            elif args:
                args, seed = args[:-1], args[-1]
            else:
                raise TypeError("With sens_param=True, the last argument must be the seed.")
        values = [*args, *kwargs.values()]
        positions = self._tensor_positions(values)
        given = [values[position] for position in positions]
        with _native.Tape() as tape:
            for position in positions:
                values[position] = tape.watch_argument(values[position])
            frozen = watch_weights(tape, self._weights)
            keywords = dict(zip(kwargs, values[len(args) :], strict=True))
            result = self._fn(*values[: len(args)], **keywords)
        outputs = results_in(self._differentiated(result))
        found = tape.gradients(outputs, None if seed is None else _seeds(seed, outputs))
        of_weights = with_zeros_for(frozen, self._weights, found[len(positions) :])
        gradients = self._arrange(positions, apply_hooks(given, found[: len(given)]), of_weights)
        if not self._has_aux:
            return (result, gradients) if self._with_value else gradients
        aux = map_tensors(lambda tensors: [*map(_stop_gradient, tensors)], tuple(result[1:]))
        return ((result[0], *aux), gradients) if self._with_value else (gradients, aux)

    def _tensor_positions(self, values: list[Any]) -> list[int]:
        wanted = range(len(values)) if isinstance(self._positions, str) else self._positions or ()
        if wanted and max(wanted) >= len(values):
            raise RuntimeError(
                f"A gradient is asked for the argument at position {max(wanted)}, but the call has "
                f"{len(values)} arguments. For weights alone, pass grad_position=None."
            )
        return [position for position in wanted if isinstance(values[position], Tensor)]

    def _differentiated(self, result: Any) -> Any:
        if not self._has_aux:
            return result
        if not isinstance(result, tuple | list) or len(result) < 2:
            raise ValueError("With has_aux=True, the function must return more than one output.")
        return result[0]

    def _arrange(self, positions: list[int], of_inputs: list[Any], of_weights: list[Any]) -> Any:
        if self._with_ids:
            of_inputs = [*zip(positions, of_inputs, strict=True)]
            names = [getattr(weight, "name", None) for weight in self._weights]
            of_weights = [*zip(names, of_weights, strict=True)]
        is_bare = len(of_inputs) == 1 and self._positions != "all"
        inputs = of_inputs[0] if is_bare else tuple(of_inputs)
        if not self._has_weights:
            return inputs
        weights = of_weights[0] if self._has_one_weight else tuple(of_weights)
        return weights if self._positions is None else (inputs, weights)


def watch_weights(tape: _native.Tape, weights: Sequence[Tensor]) -> list[int]:
    """Watches the weights that are not frozen, and returns the positions of those that are."""
    frozen = []
    for position, weight in enumerate(weights):
        if isinstance(weight, Parameter) and not weight.requires_grad:
            frozen.append(position)
        else:
            tape.watch(weight)
    return frozen


def with_zeros_for(
    frozen: list[int], weights: Sequence[Tensor], gradients: list[Tensor]
) -> list[Tensor]:
    """The weights' finished gradients, given those of the weights that were watched."""
    if _state.hooked:
        apply_hooks([w for at, w in enumerate(weights) if at not in frozen], gradients)
    for position in frozen:
        gradients.insert(position, _full_like(weights[position], 0, None))
    return marked(weights, gradients) if _state.sharded else gradients


def _seeds(given: object, outputs: list[Tensor]) -> list[Tensor]:
    if isinstance(given, int | float):
        return [_full_like(output, given, None) for output in outputs]
    seeds = tensors_in(given)
    if len(seeds) != len(outputs):
        raise ValueError(
            f"The seed has {len(seeds)} tensors, but the function has {len(outputs)} outputs."
        )
    return seeds


def _checked_positions(positions: object, weights: object) -> tuple[int, ...] | None:
    if positions is None:
        if weights is None:
            raise ValueError("For 'grad', 'grad_position' and 'weights' cannot both be None.")
        return None
    given = positions if isinstance(positions, tuple) else (positions,)
    checked = tuple(_checks.integer("grad", "grad_position", position, 0) for position in given)
    if len(set(checked)) != len(checked):
        raise ValueError(f"For 'grad', 'grad_position' names a position twice: {positions}.")
    return checked


def _checked_weights(weights: Weights) -> tuple[Tensor, ...]:
    if weights is None:
        return ()
    if isinstance(weights, Tensor):
        return (weights,)
    if not isinstance(weights, Iterable):
        raise _checks.wrong_type("grad", "weights", "a Parameter or several", weights)
    return tuple([_checks.instance("grad", "each weight", weight, Tensor) for weight in weights])
