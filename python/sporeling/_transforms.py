"""Products with a function's Jacobian, and the Jacobian itself.

There is only a backward pass. It is linear in its seeds, so its own backward pass goes forward.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from typing import Any

from sporeling import _checks, _native, _services
from sporeling._autodiff import (
    Weights,
    _checked_positions,
    _checked_weights,
    watch_weights,
    with_zeros_for,
)
from sporeling._hooks import apply_hooks
from sporeling._native import Tensor
from sporeling._operators import engine
from sporeling._structure import flatten, map_tensors, rebuild, tensors_in
from sporeling._vmap import vmap

__all__ = ["get_grad", "jacfwd", "jacrev", "jvp", "linearize", "vjp", "vmap"]


def vjp(
    fn: Callable[..., Any], *inputs: Any, weights: Weights = None, has_aux: bool = False
) -> tuple[Any, ...]:
    """`fn(*inputs)`, and a function from a seed for each output to the gradients of the inputs.

    That function may be called many times. With `weights`, it gives their gradients too, as the
    second of a pair. With `has_aux`, only the first output counts, and the others come third.
    """
    call = _Call("vjp", fn, inputs, weights, has_aux)
    return call.result, _Pullback(call, weights), *call.aux


def jvp(fn: Callable[..., Any], inputs: Any, v: Any, has_aux: bool = False) -> tuple[Any, ...]:
    """`fn` at `inputs`, and the derivative of each output in the direction `v`.

    `inputs` is a tensor or a tuple of them, and `v` is like it. With `has_aux`, only the first
    output counts, and the others come third.
    """
    call = _Call("jvp", fn, _as_tuple(inputs), None, has_aux)
    return call.result, _Pushforward(call)(v), *call.aux


def linearize(fn: Callable[..., Any], inputs: Any) -> tuple[Any, Callable[..., Any]]:
    """`fn` at `inputs`, and a function that gives what `jvp` would for any direction."""
    call = _Call("linearize", fn, _as_tuple(inputs), None, has_aux=False)
    return call.result, _Pushforward(call)


def jacrev(
    fn: Callable[..., Any], grad_position: int | tuple[int, ...] = 0, has_aux: bool = False
) -> Callable[..., Any]:
    """A function that gives the Jacobian of `fn` by rows, which suits few outputs.

    A Jacobian has the axes of the output, then those of the argument at `grad_position`. Several
    outputs give a tuple, as do several positions within it. With `has_aux`, the result is
    `(Jacobians of the first output, other outputs)`.
    """
    return _Jacobian("jacrev", fn, grad_position, has_aux)


def jacfwd(
    fn: Callable[..., Any], grad_position: int | tuple[int, ...] = 0, has_aux: bool = False
) -> Callable[..., Any]:
    """As `jacrev`, but by columns, which suits few inputs."""
    return _Jacobian("jacfwd", fn, grad_position, has_aux)


def get_grad(gradients: Any, identifier: int | Tensor) -> Tensor:
    """Picks the gradient of a position or a parameter from those that have `return_ids=True`."""
    key = getattr(identifier, "name", identifier) if isinstance(identifier, Tensor) else identifier
    if not isinstance(key, int | str):
        raise _checks.wrong_type("get_grad", "identifier", "an int or a Parameter", identifier)
    pending, seen = [gradients], set()
    while pending:
        match pending.pop():
            case (int() | str() as name, Tensor() as gradient):
                if name == key:
                    return gradient
            case [*parts] as whole if id(whole) not in seen:
                seen.add(id(whole))
                pending += parts
    raise RuntimeError(f"For 'get_grad', there is no gradient for {key!r}.")


@contextmanager
def _no_grad() -> Iterator[None]:
    """Makes what is computed within a constant to the gradients that are being taken."""
    _services.call("pause_gradients", True)
    try:
        yield
    finally:
        _services.call("pause_gradients", False)


class _Call:
    """One call of a function, on a tape that watches `inputs` and the weights."""

    def __init__(
        self,
        owner: str,
        fn: Callable[..., Any],
        inputs: tuple[Any, ...],
        weights: Weights,
        has_aux: bool,
    ) -> None:
        if not callable(fn):
            raise _checks.wrong_type(owner, "fn", "a function or a Cell", fn)
        _checks.instance(owner, "has_aux", has_aux, bool)
        self.owner, self.weights = owner, _checked_weights(weights)
        self.inputs: list[Tensor] = []
        self.outputs: list[Tensor] = []
        self.of_inputs = flatten(inputs, self.inputs)
        self.aux: tuple[Any, ...] = ()
        with _native.Tape() as self.tape:
            watched = [*map(self.tape.watch_argument, self.inputs)]
            self.frozen = watch_weights(self.tape, self.weights)
            self.result = fn(*rebuild(self.of_inputs, iter(watched)))
            if has_aux:
                self._set_aux_apart()
            self.of_outputs = flatten(self.result, self.outputs)
            # The caller may write to the result before it asks for gradients.
            self.outputs = [*map(engine.copy, self.outputs)]

    def pull(self, outputs: list[Tensor], seeds: list[Tensor]) -> list[Tensor]:
        return self.tape.copy().gradients(outputs, seeds)

    def fitted(self, given: object, like: list[Tensor], kind: str) -> list[Tensor]:
        """The tensors in `given`, one of the right shape for each of the inputs or outputs."""
        found = tensors_in(given)
        shapes, needed = [x.shape for x in found], [x.shape for x in like]
        if shapes != needed:
            raise ValueError(
                f"For '{self.owner}', {kind} of shapes {needed} need tensors of those shapes, "
                f"but got {shapes}."
            )
        return found

    def _set_aux_apart(self) -> None:
        if not isinstance(self.result, tuple | list) or len(self.result) < 2:
            raise ValueError("With has_aux=True, the function must return more than one output.")
        self.result, *others = self.result
        others = map_tensors(lambda tensors: [*map(engine.stop_gradient, tensors)], others)
        self.aux = (_bare(others),)


class _Pullback:
    def __init__(self, call: _Call, weights: Weights) -> None:
        self._call, self._weights = call, weights

    def __call__(self, *seeds: Any) -> Any:
        call = self._call
        found = call.pull(call.outputs, call.fitted(seeds, call.outputs, "outputs"))
        of_inputs = tuple(apply_hooks(call.inputs, found[: len(call.inputs)]))
        if self._weights is None:
            return of_inputs
        of_weights = with_zeros_for(call.frozen, call.weights, found[len(call.inputs) :])
        return of_inputs, of_weights[0] if isinstance(self._weights, Tensor) else tuple(of_weights)


class _Pushforward:
    def __init__(self, call: _Call) -> None:
        self._call = call
        with _native.Tape() as self._tape:
            seeds = [self._tape.watch_argument(engine.full_like(y, 0, None)) for y in call.outputs]
            self.gradients = call.pull(call.outputs, seeds)

    def __call__(self, *directions: Any) -> Any:
        call = self._call
        found = self.push(self.gradients, call.fitted(directions, call.inputs, "inputs"))
        return rebuild(call.of_outputs, iter(found))

    def push(self, gradients: list[Tensor], directions: list[Tensor]) -> list[Tensor]:
        return self._tape.copy().gradients(gradients, directions)


class _Jacobian:
    def __init__(
        self, owner: str, fn: Callable[..., Any], positions: int | tuple[int, ...], has_aux: bool
    ) -> None:
        if not callable(fn):
            raise _checks.wrong_type(owner, "fn", "a function or a Cell", fn)
        self.__name__ = f"{owner}({getattr(fn, '__name__', type(fn).__name__)})"
        self._owner, self._fn = owner, fn
        self._positions = _checked_positions(positions, None) or ()
        self._has_aux = _checks.instance(owner, "has_aux", has_aux, bool)

    def __call__(self, /, *args: Any, **kwargs: Any) -> Any:
        for position in self._positions:
            if position >= len(args) or not isinstance(args[position], Tensor):
                raise ValueError(f"For '{self._owner}', argument {position} must be a Tensor.")

        def of_inputs(*inputs: Tensor) -> Any:
            own = dict(zip(self._positions, inputs, strict=True))
            return self._fn(*(own.get(at, value) for at, value in enumerate(args)), **kwargs)

        inputs = tuple(args[position] for position in self._positions)
        call = _Call(self._owner, of_inputs, inputs, None, self._has_aux)
        blocks = _by_rows(call) if self._owner == "jacrev" else _by_columns(call)
        jacobians = rebuild(call.of_outputs, map(_bare, blocks))
        return (jacobians, *call.aux) if self._has_aux else jacobians

    def __repr__(self) -> str:
        return self.__name__

    def _traced_state(self) -> object:
        return self._fn


def _by_rows(call: _Call) -> list[list[Tensor]]:
    """For each output, its Jacobian for each input."""

    def pull(y: Tensor, seeds: list[Tensor]) -> list[Tensor]:
        return apply_hooks(call.inputs, call.pull([y], seeds))

    return [
        [
            engine.reshape(rows, y.shape + x.shape)
            for x, rows in zip(call.inputs, _on_basis(partial(pull, y), y), strict=True)
        ]
        for y in call.outputs
    ]


def _by_columns(call: _Call) -> list[list[Tensor]]:
    forward = _Pushforward(call)
    columns = [_on_basis(partial(forward.push, [dx]), dx) for dx in forward.gradients]
    return [
        [
            engine.reshape(engine.transpose(own[at], (*range(1, y.ndim + 1), 0)), y.shape + x.shape)
            for x, own in zip(call.inputs, columns, strict=True)
        ]
        for at, y in enumerate(call.outputs)
    ]


def _on_basis(linear: Callable[[list[Tensor]], list[Tensor]], like: Tensor) -> Sequence[Tensor]:
    """The results of `linear` for each tensor like `like` that has a single one among zeros."""
    places = engine.arange(0, like.size, 1, None)
    is_one = engine.reshape(places, (like.size, 1)) == places
    basis = engine.reshape(engine.cast(is_one, like.dtype), (like.size, *like.shape))
    return vmap(linear)([basis])  # type: ignore[no-any-return]


def _as_tuple(inputs: Any) -> tuple[Any, ...]:
    return tuple(inputs) if isinstance(inputs, tuple | list) else (inputs,)


def _bare(values: Sequence[Any]) -> Any:
    return values[0] if len(values) == 1 else tuple(values)
