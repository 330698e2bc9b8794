"""What `export` and `load` share: the loaded graph, and how a file says that values are nested."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any, NamedTuple

from sporeling._glue import plain_number
from sporeling._native import Tensor


class StoredTensor(NamedTuple):
    value: Tensor
    name: str
    """Empty for a constant."""
    trainable: bool


class Graph:
    """A network that `load` has read. `nn.GraphCell` runs it."""

    def __init__(
        self, code: Tensor, signature: dict[str, Any], tensors: list[StoredTensor]
    ) -> None:
        self._code, self._signature, self._tensors = code, signature, tensors

    def __repr__(self) -> str:
        return f"Graph(parameters={sum(bool(stored.name) for stored in self._tensors)})"


def nesting(value: object, tensors: list[Tensor]) -> Any:
    """Appends the tensors in `value` to `tensors`, and describes the rest in JSON's terms."""
    if isinstance(value, Tensor):
        tensors.append(value)
        return "tensor"
    if isinstance(value, tuple | list):
        kind = "tuple" if isinstance(value, tuple) else "list"
        return {kind: [nesting(part, tensors) for part in value]}
    if isinstance(value, dict) and all(isinstance(key, str | int) for key in value):
        return {"dict": [[key, nesting(part, tensors)] for key, part in value.items()]}
    if value is None or isinstance(value, int | float | str):
        return {"value": value}
    if (number := plain_number(value)) is not None:
        return {"value": number}
    raise TypeError(
        "A model's inputs and results are tensors, numbers and strings, in tuples, lists and "
        f"dicts, but one is of type {type(value).__name__}."
    )


def nested(description: Any, tensors: Iterator[Tensor]) -> Any:
    """The reverse of `nesting`."""
    match description:
        case {"tuple": parts}:
            return tuple([nested(part, tensors) for part in parts])
        case {"list": parts}:
            return [nested(part, tensors) for part in parts]
        case {"dict": pairs}:
            return {key: nested(part, tensors) for key, part in pairs}
        case {"value": value}:
            return value
    return next(tensors)
