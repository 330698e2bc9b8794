"""Says so when a program asks for a name that we lack, and suggests the nearest one.

Invariant: a lookup that succeeds runs none of this. A class with `__getattr__` would lose the
interpreter's fast paths, so `Tensor` and `Cell` get a placeholder for each of MindSpore's members.
"""

from __future__ import annotations

import sys
from collections.abc import Callable, Iterable
from types import FrameType, ModuleType

from sporeling._checks import suggestion

_LACKING = ": Sporeling does not provide it."
# MindSpore's private modules that programs import all the same.
IMPORTED_THOUGH_PRIVATE = frozenset(
    f"sporeling.{name}"
    for name in (
        "_checkparam",
        "communication._comm_helper",
        "ops.operations._grad_ops",
        "ops.operations._inner_ops",
        "parallel._auto_parallel_context",
        "parallel._cost_model_context",
        "parallel._utils",
    )
)
# Where a name that is asked of the wrong module may be.
_MAIN_MODULES = ("", ".nn", ".ops", ".train", ".dataset", ".dataset.vision", ".dataset.transforms")


def is_public(module_name: str) -> bool:
    return "._" not in module_name or module_name in IMPORTED_THOUGH_PRIVATE


def adopt(module: ModuleType) -> None:
    """Gives these errors to `module` and to those below it, loaded or not."""
    name, namespace = module.__name__, vars(module)
    if not is_public(name) or isinstance(namespace.get("__getattr__"), _Fallback):
        return
    namespace["__getattr__"] = _Fallback(module, namespace.get("__getattr__"))
    if "__path__" in namespace:
        module.__class__ = _Package
        for loaded in [each for each in sys.modules if each.rpartition(".")[0] == name]:
            adopt(sys.modules[loaded])


class _Package(ModuleType):
    def __setattr__(self, name: str, value: object) -> None:
        # This is how the import system tells a package that one of its modules has loaded.
        super().__setattr__(name, value)
        if isinstance(value, ModuleType) and value.__name__ == f"{self.__name__}.{name}":
            adopt(value)


class _Fallback:
    """A module's `__getattr__`. It first tries the one that the module had for its lazy names."""

    def __init__(self, module: ModuleType, lazy: Callable[[str], object] | None) -> None:
        self._module, self._lazy = module, lazy

    def __call__(self, name: str) -> object:
        if self._lazy is not None:
            try:
                return self._lazy(name)
            except AttributeError as error:
                if error.name not in (None, name):
                    raise
        owner = self._module.__name__
        # Python would replace an AttributeError's text in `from module import name`.
        if _is_importing(sys._getframe().f_back) and f"{owner}.{name}" not in sys.modules:
            text = f"cannot import name {name!r} from {owner!r}{self._advice(name)}"
            raise ImportError(text, name=owner)
        headline = f"module {owner!r} has no attribute {name!r}"
        raise AttributeError(_Text(lambda: headline + self._advice(name)), name=name)

    def _advice(self, name: str) -> str:
        if name.startswith("__"):
            return ""
        namespace = vars(self._module)
        is_listed = "__all__" in namespace and "__dir__" not in namespace
        nearest = _nearest(name, namespace["__all__"] if is_listed else dir(self._module))
        for path in _MAIN_MODULES:
            other = sys.modules.get(f"sporeling{path}")
            if other is not self._module and name in getattr(other, "__all__", ()):
                return f". It is in 'sporeling{path}'.{nearest}"
        return _LACKING + nearest


def _is_importing(frame: FrameType | None) -> bool:
    if frame is None or frame.f_code.co_filename.startswith("<frozen importlib"):
        return False
    from opcode import opmap

    return frame.f_code.co_code[frame.f_lasti] == opmap["IMPORT_FROM"]


def _nearest(name: str, known: Iterable[str]) -> str:
    return suggestion(name, [each for each in known if each[0] != "_" or name[0] == "_"])


class _Text:
    """A message that is made only if it is read, since `hasattr` never reads it."""

    def __init__(self, make: Callable[[], str]) -> None:
        self._make = make

    def __str__(self) -> str:
        return self._make()

    def __repr__(self) -> str:
        return repr(str(self))

    def __reduce__(self) -> tuple[object, ...]:
        return str, (str(self),)


def no_member(kind: type, name: str) -> AttributeError:
    def text() -> str:
        nearest = _nearest(name, _without_placeholders(kind, dir(kind)))
        return f"{kind.__name__!r} object has no attribute {name!r}{_LACKING}{nearest}"

    return AttributeError(_Text(text), name=name)


class Placeholder:
    """Stands for a member of MindSpore's class. An instance or a subclass may define the name."""

    __slots__ = ("_name",)

    def __init__(self, name: str) -> None:
        self._name = name

    def __get__(self, instance: object, owner: type) -> object:
        raise no_member(owner, self._name)

    def __repr__(self) -> str:
        return "<not provided by Sporeling>"


def add_placeholders(kind: type, names: str) -> None:
    """Call it once `kind` has all its members."""
    for name in set(names.split()).difference(dir(kind)):
        setattr(kind, name, Placeholder(name))
    kind.__dir__ = _instance_dir  # type: ignore[method-assign, assignment]


def _instance_dir(self: object) -> list[str]:
    return [*{*_without_placeholders(type(self), dir(type(self))), *getattr(self, "__dict__", ())}]


def _without_placeholders(kind: type, names: Iterable[str]) -> list[str]:
    members = {name: member for base in kind.__mro__[::-1] for name, member in vars(base).items()}
    return [name for name in names if not isinstance(members.get(name), Placeholder)]
