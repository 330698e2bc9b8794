"""The engine's functions as callables, and primitives, which call them with annotations."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial
from typing import Any, NoReturn, Self, final

from sporeling import _glue

from ._handles import Held, Packed
from ._link import call, call_around, head, held, send
from ._wire import COUNTED, SIGNED, TARGET, Numpy, Request, Unpackable

_TABLE: dict[str, tuple[str, ...]] = dict(call("functions"))
_INDICES = {name: SIGNED.pack(b"i", index) for index, name in enumerate(_TABLE)}


def functions() -> dict[str, tuple[str, ...]]:
    return dict(sorted(_TABLE.items()))


def refuse(value: object, operator: str) -> NoReturn:
    call("refuse", operator, type(value).__name__, _glue.is_array(value))
    raise AssertionError("the engine raises its refusal")


def pack(values: Sequence[object], operator: str, numpy: Numpy = Numpy.SCALARS) -> Request:
    request = Request(numpy)
    for value in values:
        if isinstance(value, Packed):
            request.parts.append(value._packed)
        elif not try_add(request, value):
            refuse(value, operator)
    return request


def try_add(request: Request, value: object) -> bool:
    try:
        request.add(value)
    except Unpackable:
        return False
    return True


@final
class Function:
    __module__ = "sporeling._native"
    __slots__ = ("_head", "_index", "_name")
    _head: bytes
    _index: bytes
    _name: str

    def __new__(cls, name: str) -> Self:
        self = super().__new__(cls)
        self._name, self._index = name, _INDICES[name]
        self._head = head("function") + self._index
        return self

    def __call__(self, *arguments: object) -> Any:
        packed = b"".join(pack(arguments, self._name).parts)
        result = send(self._head + COUNTED.pack(b"(", len(arguments)) + packed)
        return arguments[0] if result is TARGET else result

    def __reduce__(self) -> tuple[object, ...]:
        return Function, (self._name,)

    def __repr__(self) -> str:
        return f"<engine function {self._name}>"


class _Setup:
    """A primitive's state, apart from its attributes, whose subclass watches every assignment."""

    __slots__ = ("annotation", "function", "has_strategy", "inputs", "name", "packed", "trailing")

    def __init__(self) -> None:
        self.name, self.annotation, self.has_strategy = "", _PLAIN, False
        self.function, self.inputs = b"", -1
        # The objects keep alive the tensors that the bytes name.
        self.trailing: tuple[object, ...] = ()
        self.packed = b""


class Primitive:
    __module__ = "sporeling._native"
    __slots__ = ("_setup",)
    _setup: _Setup

    def __new__(cls, *args: object, **kwargs: object) -> Self:
        self = super().__new__(cls)
        object.__setattr__(self, "_setup", _Setup())
        return self

    def __call__(self, /, *args: object, **kwargs: object) -> Any:
        setup = self._setup
        if kwargs or len(args) != setup.inputs:
            compute = partial(self._compute, *args, **kwargs)  # type: ignore[attr-defined]
            given = (*args, *kwargs.values()) if setup.has_strategy else ()
            operands = [each for each in given if try_add(Request(), each)]
            return call_around("annotated", compute, setup.annotation, operands)
        start = head("primitive"), setup.annotation._packed, setup.function
        result = send(b"".join((*start, *pack(args, setup.name).parts, setup.packed)))
        return (args or setup.trailing)[0] if result is TARGET else result

    def _bind(self, function: Function, inputs: int, trailing: tuple[object, ...]) -> None:
        setup = self._setup
        setup.packed = b"".join(pack(trailing, setup.name).parts)
        setup.function = function._index + COUNTED.pack(b"(", inputs + len(trailing))
        setup.inputs, setup.trailing = inputs, trailing

    def _annotate(
        self,
        name: str,
        device: str | None,
        in_strategy: object,
        out_strategy: object,
        dump: bool | None = None,
    ) -> None:
        self._setup.annotation = _annotation(name, device, in_strategy, out_strategy, dump)
        self._setup.name, self._setup.has_strategy = name, in_strategy is not None


def _annotation(name: str, *settings: object) -> Held:
    packed = b"".join(pack((name, *settings), name, Numpy.NOTHING).parts)
    return held(Held, send(head("annotation") + packed))


_PLAIN = _annotation("", None, None, None, None)
