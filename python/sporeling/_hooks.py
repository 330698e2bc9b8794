"""Hooks on the gradients of tensors."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

from sporeling import _checks, _native, _state
from sporeling._native import Function, Tensor

_abandon = Function("abandon_trace")


class TensorHook:
    """Stands for one hook on a tensor."""

    def __init__(self, function: Callable[[Tensor], Tensor | None], key: int) -> None:
        self._function: Callable[[Tensor], Tensor | None] | None = function
        self._key = key

    def remove(self) -> None:
        """Takes the hook off its tensor."""
        self._function = None
        if self in (hooks := _state.hooked.get(self._key, [])):
            hooks.remove(self)
            if not hooks:
                del _state.hooked[self._key]
            _state.touch()

    def _apply(self, gradient: Tensor) -> Tensor:
        result = None if self._function is None else self._function(gradient)
        if result is None:
            return gradient
        _checks.instance("register_hook", "the hook's result", result, Tensor)
        if result.shape != gradient.shape:
            raise ValueError(
                f"A hook returned shape {result.shape} for a gradient of shape {gradient.shape}."
            )
        return result if result.dtype is gradient.dtype else result.astype(gradient.dtype)


def register_hook(self: Tensor, hook: Callable[[Tensor], Tensor | None]) -> TensorHook:
    """Calls `hook` with this tensor's whole gradient. A result replaces that.

    On a parameter, or outside a gradient function, the hook stays until it is removed. On a tensor
    inside one, it is for that gradient.
    """
    if not callable(hook):
        raise _checks.wrong_type("register_hook", "hook", "callable", hook)
    _abandon("puts a hook on a tensor")
    handle = TensorHook(hook, id(self))
    if _native.is_recording() and not hasattr(self, "layerwise_parallel"):
        _native.custom_gradient([], [self], lambda gradients: [handle._apply(gradients[0])])
        return handle
    if id(self) not in _state.hooked:
        from weakref import finalize

        finalize(self, _state.hooked.pop, id(self), None)
    _state.hooked.setdefault(id(self), []).append(handle)
    _state.touch()
    return handle


def apply_hooks(tensors: Sequence[Any], gradients: list[Tensor]) -> list[Tensor]:
    """Passes each gradient through the lasting hooks of its tensor."""
    for position, tensor in enumerate(tensors if _state.hooked else ()):
        for hook in [*_state.hooked.get(id(tensor), ())]:
            _abandon("differentiates a tensor that has a hook")
            gradients[position] = hook._apply(gradients[position])
    return gradients
