"""Finds the Python state that a traced function can have read, so that a change is noticed.

Attributes of cells, primitives and parameters announce their changes through `_state.touch`.
Containers, arrays, other objects and variables cannot, so each gets a probe that runs on every
call. A network that holds none of those has no probes.
"""

from __future__ import annotations

import sys
from collections.abc import Callable, Collection, Hashable, Iterable, Iterator
from functools import partial
from operator import is_
from types import CellType, CodeType, FunctionType, MethodType, ModuleType, SimpleNamespace
from typing import Any, NamedTuple

from sporeling import context
from sporeling._native import Tensor
from sporeling._structure import is_array, value_key

_UNBOUND = object()


class Probe(NamedTuple):
    is_unchanged: Callable[[], bool]
    subject: object  # Held, so that the `id` in the probe's key stays its own.
    description: str


class Survey:
    """Everything reachable from some roots. Equal `marks` mean that a trace would be the same."""

    def __init__(self, roots: Iterable[object], ignored: Collection[Hashable]) -> None:
        self.marks: list[object] = [context.get_context("reserve_class_name_in_scope")]
        self.probes: dict[Hashable, Probe] = {}
        self._ignored = ignored
        self._seen: dict[int, object] = {}
        for root in roots:
            self.add(root)

    def __contains__(self, value: object) -> bool:
        return id(value) in self._seen

    def add(self, root: object) -> None:
        pending = [root]
        while pending:
            pending.extend(self._visit(pending.pop()))

    def _visit(self, value: Any) -> Iterable[object]:
        """Marks `value`, and returns what it leads to."""
        if is_array(value):
            return self._visit_array(value)
        if (key := value_key(value)) is not None:
            self.marks.append(key)
            return ()
        if isinstance(value, tuple | frozenset):
            self.marks.append((type(value), len(value)))
            return value
        if isinstance(value, MethodType):
            return value.__self__, value.__func__
        is_container = isinstance(value, list | set | dict)
        if value in self or not is_container:
            self.marks.append(id(value))
        if value in self:
            return ()
        self._seen[id(value)] = value
        return self._visit_container(value) if is_container else self._visit_object(value)

    def _visit_object(self, value: Any) -> Iterable[object]:
        kind = type(value)
        if hasattr(kind, "_traced_state"):
            return (value._traced_state(),)
        if hasattr(kind, "_fingerprint"):
            self.marks.append(value._fingerprint())
        elif isinstance(value, FunctionType):
            return self._visit_variables(value) if _is_users(value.__module__) else ()
        elif isinstance(value, partial):
            return value.func, value.args, value.keywords
        elif _is_record(value):
            return (vars(value), *methods_of(kind))
        return ()

    def _visit_array(self, array: Any) -> Iterable[object]:
        key = value_key(array)
        if self._probe(id(array), lambda: value_key(array) == key, array, "a NumPy array"):
            self.marks.append(key)
        return ()

    def _visit_container(self, container: Any) -> Iterable[object]:
        before = _contents(container)

        def is_unchanged() -> bool:
            now = _contents(container)
            return len(now) == len(before) and all(map(is_, now, before))

        kind = type(container)
        if not self._probe(id(container), is_unchanged, container, f"a {kind.__name__}"):
            return ()
        self.marks.append((kind, len(before)))
        return before

    def _visit_variables(self, function: FunctionType) -> Iterator[object]:
        code, namespace = function.__code__, function.__globals__
        variables: list[tuple[object, str, Callable[[], object]]] = [
            (namespace, name, partial(namespace.get, name, _UNBOUND))
            for name in _global_names(code)
            if name in namespace
        ]
        for name, cell in zip(code.co_freevars, function.__closure__ or (), strict=True):
            variables.append((cell, name, partial(_read_cell, cell)))
        for holder, name, read in variables:
            value = read()
            if isinstance(value, ModuleType | type):
                continue
            is_unchanged = partial(_still_holds, read, value)
            if self._probe((id(holder), name), is_unchanged, holder, f"the variable {name!r}"):
                yield value
        yield function.__defaults__

    def _probe(self, key: Hashable, test: Callable[[], bool], subject: object, what: str) -> bool:
        if key in self._ignored:
            return False
        self.probes.setdefault(key, Probe(test, subject, what))
        return True


def methods_of(kind: type) -> Iterator[object]:
    """The methods that the user wrote for `kind`. They can read globals and closures."""
    for base in kind.__mro__:
        if _is_users(base.__module__):
            for name, member in vars(base).items():
                is_method = isinstance(member, FunctionType) or hasattr(member, "_traced_state")
                if is_method and name != "__init__":
                    yield member


def _is_users(module: str | None) -> bool:
    package = (module or "").partition(".")[0]
    if package == "sporeling" or package in sys.stdlib_module_names:
        return False
    file = getattr(sys.modules.get(module or ""), "__file__", None) or ""
    return "site-packages" not in file and "dist-packages" not in file


def _is_record(value: object) -> bool:
    """Whether `value` is an object, such as a configuration, whose attributes are followed."""
    if isinstance(value, Tensor | type | ModuleType) or not hasattr(value, "__dict__"):
        return False
    module = type(value).__module__
    return isinstance(value, SimpleNamespace) or module == "argparse" or _is_users(module)


def _contents(container: Any) -> tuple[object, ...]:
    return (*container, *container.values()) if isinstance(container, dict) else tuple(container)


_names_by_code: dict[CodeType, tuple[str, ...]] = {}
_MAX_REMEMBERED_CODES = 4096


def _global_names(code: CodeType) -> tuple[str, ...]:
    """The globals that `code` reads. `co_names` would mix them with attribute names."""
    if code not in _names_by_code:
        from dis import get_instructions

        names = [step.argval for step in get_instructions(code) if step.opname == "LOAD_GLOBAL"]
        for constant in code.co_consts:
            if isinstance(constant, CodeType):
                names += _global_names(constant)
        if len(_names_by_code) >= _MAX_REMEMBERED_CODES:
            _names_by_code.clear()
        _names_by_code[code] = tuple(dict.fromkeys(names))
    return _names_by_code[code]


def _read_cell(cell: CellType) -> object:
    try:
        return cell.cell_contents
    except ValueError:
        return _UNBOUND


def _still_holds(read: Callable[[], object], value: object) -> bool:
    return read() is value
