"""Who keeps what alive across the binding: the engine's objects by handle, and Python's by key."""

from __future__ import annotations

from itertools import count
from typing import NoReturn
from weakref import ref

# A `__del__` would run Python code, in which an interrupt is printed and lost. A list's `append`
# runs none. The engine frees what has gathered here when it is next called.
_dropped: list[ref[object]] = []
_claims: dict[int, tuple[ref[object], int]] = {}
_on_drop = _dropped.append

lent: dict[int, object] = {}
_keys = count()


class Packed:
    """An object that knows its own bytes in a request."""

    __slots__ = ("__weakref__", "_packed")
    _packed: bytes


class Held(Packed):
    """Stands for one of the engine's objects."""

    __slots__ = ()

    def __reduce__(self) -> NoReturn:
        raise TypeError(f"cannot pickle '{type(self).__name__}' object")


def claim(owner: object, handle: int) -> None:
    """Keeps the engine's object for as long as `owner` lives."""
    watcher = ref(owner, _on_drop)
    _claims[id(watcher)] = watcher, handle


def take_dropped() -> bytes:
    """The items that tell the engine what to free."""
    if not _dropped:
        return b""
    items = []
    while _dropped:
        items.append(b"x" + _claims.pop(id(_dropped.pop()))[1].to_bytes(8, "little"))
    return b"".join(items)


def lend(value: object) -> int:
    """Keeps `value` until the engine releases the key."""
    key = next(_keys)
    lent[key] = value
    return key
