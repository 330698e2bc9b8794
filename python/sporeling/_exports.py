"""Lists a module's public functions where they are defined."""

from collections.abc import Callable
from typing import Any, TypeVar

_Function = TypeVar("_Function", bound=Callable[..., Any])


def exporter(names: list[str], home: str) -> Callable[[_Function], _Function]:
    """A decorator that adds a function to `names`, as a member of the module `home`."""

    def export(function: _Function) -> _Function:
        function.__module__ = f"sporeling.{home}"
        names.append(function.__name__)
        return function

    return export
