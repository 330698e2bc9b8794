"""Objects that spell each setting as a pair of methods, `set_key(value)` and `get_key()`."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from sporeling.context import _Settings


class Accessors:
    """Has `set_key(value)`, `get_key()` and `get_key_is_set()` for each key of `settings`."""

    def __init__(self, settings: _Settings, change: Callable[..., None], **renamed: str) -> None:
        self._settings, self._change, self._renamed = settings, change, renamed

    def __getattr__(self, name: str) -> Callable[..., Any]:
        verb, _, rest = name.partition("_")
        if verb in ("get", "set"):
            key = self._renamed.get(rest, rest)
            if key in self._settings.values and verb == "get":
                return lambda: self._settings.get(name, key)
            if key in self._settings.values:
                return lambda value: self._change(**{key: value})
            if verb == "get" and (key := key.removesuffix("_is_set")) in self._settings.values:
                return lambda: key in self._settings.given
        raise AttributeError(f"{type(self).__name__!r} object has no attribute {name!r}")
