"""`Primitive`: an operator as an object, with attributes, a placement and a sharding strategy.

Invariant: the native base class always reflects `attrs`, so a call reads no Python state.
"""

from __future__ import annotations

from collections.abc import Hashable, Mapping, Sequence
from functools import partial
from types import MappingProxyType
from typing import Any, Self

from sporeling import _native, _state
from sporeling._layout import Layout
from sporeling._recompute import Mark, mark_of

__all__ = ["Primitive"]

Strategy = tuple[tuple[int, ...] | Layout, ...]

_DEVICES = ("CPU", "GPU", "Ascend")
_ANNOTATIONS = ("primitive_target", "in_strategy", "out_strategy")
_SHARDING_FLAGS = frozenset({"cross_batch", "propagates"})
# No call has this many arguments, so binding to it sends every call to `_compute`.
_UNREACHABLE_COUNT = 2**31 - 1
_DUMP_MARKS = {"true": True, "false": False}


class Primitive(_native.Primitive):
    """The base of the operator classes. An instance is called like a function.

    Methods that change a primitive return it, so that calls chain: `MatMul().shard(...)`.
    """

    name: str
    _attrs: dict[str, Any]

    def __init__(self, name: str) -> None:
        self._restore(name, {})

    @property
    def attrs(self) -> Mapping[str, Any]:
        """The attributes by name. `add_prim_attr` changes them."""
        return MappingProxyType(self._attrs)

    def add_prim_attr(self, name: str, value: object) -> Self:
        """Sets an attribute. The operator's own ones and `primitive_target` take effect at once."""
        if not isinstance(name, str):
            raise TypeError(f"For '{self.name}', an attribute's name must be a str, not {name!r}.")
        return self._change({**self._attrs, name: value})

    def del_prim_attr(self, name: str) -> Self:
        """Removes an attribute. One of the operator's own goes back to its default."""
        return self._change({key: value for key, value in self._attrs.items() if key != name})

    def set_device(self, device_target: str) -> Self:
        """Runs this operator on `'CPU'`, `'GPU'` or `'Ascend'`, whatever the context's device."""
        return self.add_prim_attr("primitive_target", device_target)

    def shard(
        self, in_strategy: Strategy | None = None, out_strategy: Strategy | None = None
    ) -> Self:
        """Says how to cut this operator over the ranks in the auto-parallel modes.

        Args:
            in_strategy: for each tensor input, a tuple with the number of cuts on each axis,
                or a `Layout`. None leaves the choice to the compiler.
            out_strategy: the same for the outputs. It needs an `in_strategy`.
        """
        given = {"in_strategy": in_strategy, "out_strategy": out_strategy}
        kept = {name: value for name, value in self._attrs.items() if name not in given}
        return self._change(kept | {name: cuts for name, cuts in given.items() if cuts is not None})

    def recompute(self, mode: bool = True) -> Self:
        """Makes the gradient compute this operator's results again, or with False, keep them."""
        return self.add_prim_attr("recompute", mode)

    def set_strategy(self, strategy: Strategy | None) -> Self:
        """The older spelling of `shard`."""
        return self.shard(strategy)

    def set_prim_instance_name(self, instance_name: str) -> Self:
        """Labels this object as `instance_name`."""
        self.instance_name = instance_name
        return self

    def init_prim_io_names(self, inputs: Sequence[str], outputs: Sequence[str]) -> None:
        """Labels the inputs and the outputs."""
        self._change({**self._attrs, "input_names": inputs, "output_names": outputs})

    def __setattr__(self, name: str, value: object) -> None:
        if name in _ANNOTATIONS or name in self.__dict__.get("_attrs", ()):
            self.add_prim_attr(name, value)
        else:
            super().__setattr__(name, value)

    def __repr__(self) -> str:
        attributes = ", ".join(f"{name}={value}" for name, value in self._attrs.items())
        return f"Prim[{self.name}]<{attributes}>" if attributes else f"Prim[{self.name}]"

    def __reduce__(self) -> tuple[object, ...]:
        return _blank, (type(self),), self.__dict__

    def __setstate__(self, state: dict[str, Any]) -> None:
        self.__dict__.update(state)
        self._restore(state["name"], dict(state["_attrs"]))

    def _compute(self, *args: Any, **kwargs: Any) -> Any:
        raise NotImplementedError(f"The primitive '{self.name}' has no implementation.")

    def _fingerprint(self) -> tuple[object, ...]:
        """A hashable of all that affects the result, the placement or the sharding."""
        attrs = tuple((k, _frozen(v)) for k, v in self._attrs.items())
        return type(self), self.name, attrs, "group" in self._attrs and _state.groups_changed

    def _configure(self, attrs: dict[str, Any]) -> None:
        """Checks and binds the operator's own attributes. It may add defaults to `attrs`."""

    def _change(self, attrs: dict[str, Any]) -> Self:
        previous = self._attrs
        self._restore(self.name, attrs)
        for name in previous.keys() - attrs.keys():
            self.__dict__.pop(name, None)
        _state.touch()
        return self

    def _restore(self, name: str, attrs: dict[str, Any]) -> None:
        """Takes on `attrs`, or raises and keeps the present ones."""
        device = attrs.get("primitive_target")
        in_strategy, out_strategy = attrs.get("in_strategy"), attrs.get("out_strategy")
        if device is not None or in_strategy is not None or out_strategy is not None:
            _check_annotations(name, device, in_strategy, out_strategy)
        dump = _DUMP_MARKS.get(str(attrs["dump"])) if "dump" in attrs else None
        mode = attrs.get("recompute")
        mark = None if mode is None else mark_of(mode=mode, output_recompute=True)
        self._annotate(name, device, *_requested(attrs), dump)
        self._configure(attrs)
        self.__dict__.update(attrs, name=name, _attrs=attrs)
        self._route(mark)

    def _route(self, mark: Mark | None) -> None:
        """Sends every call through Python while there is a mark to set around it."""
        self.__dict__.pop("recompute", None)  # The attribute must not hide the method.
        self.__dict__.pop("_compute", None)
        if mark is not None:
            self._bind(_native.Function("exit_recompute"), _UNREACHABLE_COUNT, ())
            self.__dict__["_compute"] = partial(mark.call, self._compute)


def __getattr__(name: str) -> Any:
    """Programs import the bases of their own primitives from here, and those need this module."""
    if name in ("PrimitiveWithCheck", "PrimitiveWithInfer", "constexpr", "prim_attr_register"):
        from sporeling.ops import _declared

        return getattr(_declared, name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def _blank(cls: type[Primitive]) -> Primitive:
    return cls.__new__(cls)


def _frozen(value: object) -> tuple[object, ...]:
    if isinstance(value, tuple | list):
        return tuple(map(_frozen, value))
    # `==` on a tensor does not give a bool, and 1 equals 1.0 and True.
    if isinstance(value, _native.Tensor) or not isinstance(value, Hashable):
        return type(value), id(value)
    return type(value), value


def _requested(attrs: dict[str, Any]) -> tuple[Any, Any]:
    """The two strategies as the engine takes them. The first brings the attributes along."""
    if attrs.get("in_strategy") is None and not attrs.keys() & _SHARDING_FLAGS:
        return None, None
    inputs, outputs = (
        strategy and [cuts._encoded() if isinstance(cuts, Layout) else cuts for cuts in strategy]
        for strategy in (attrs.get("in_strategy"), attrs.get("out_strategy"))
    )
    plain = [(key, str(value)) for key, value in attrs.items() if isinstance(value, str | int)]
    return (inputs, *plain), outputs


def _check_annotations(name: str, device: object, in_strategy: Any, out_strategy: Any) -> None:
    if device is not None and device not in _DEVICES:
        raise RuntimeError(f"For '{name}', the device must be one of {_DEVICES}, not {device!r}.")
    for argument, strategy in ("in_strategy", in_strategy), ("out_strategy", out_strategy):
        if strategy is not None and not _is_strategy(strategy):
            raise TypeError(
                f"For '{name}', '{argument}' must hold a Layout or a tuple of ints per tensor, "
                f"such as ((2, 1),), not {strategy!r}."
            )
    if in_strategy is None and out_strategy is not None:
        raise ValueError(f"For '{name}', 'out_strategy' needs an 'in_strategy' as well.")


def _is_strategy(strategy: object) -> bool:
    return isinstance(strategy, tuple) and all(
        isinstance(cuts, Layout)
        or (isinstance(cuts, tuple) and all(isinstance(cut, int) for cut in cuts))
        for cuts in strategy
    )
