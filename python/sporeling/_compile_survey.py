"""Finds the Python state that a traced function can have read, so that a change is noticed.

Attributes of cells, primitives and parameters announce their changes through `_state.touch`.
Containers, arrays, other objects and variables cannot, so each gets a probe that runs on every
call. A network that holds none of those has no probes.
"""

from __future__ import annotations

import sys
from collections import deque
from collections.abc import Collection, Hashable, Iterable, Iterator
from functools import partial
from operator import is_
from types import CellType, CodeType, FunctionType, MethodType, ModuleType, SimpleNamespace
from typing import Any, Protocol, cast

from sporeling import context
from sporeling._native import Tensor
from sporeling._structure import is_array, value_key

_UNBOUND = object()


class Survey:
    """Everything reachable from some roots. Equal `marks` mean that a trace would be the same."""

    def __init__(self, roots: Iterable[object], ignored: Collection[Hashable]) -> None:
        self.marks: list[object] = [context.get_context("reserve_class_name_in_scope")]
        self.probes: dict[Hashable, Probe] = {}
        self._ignored = ignored
        self._muted: dict[Hashable, Probe] = {}
        self._seen: dict[int, object] = {}
        for root in roots:
            self.add(root)

    def __contains__(self, value: object) -> bool:
        return id(value) in self._seen

    def add(self, root: object) -> None:
        pending = [root]
        while pending:
            pending.extend(self._visit(pending.pop()))

    def changes(self) -> Iterator[tuple[Probe, list[Hashable]]]:
        """Each probe that fails, with the keys under which later surveys can ignore it."""
        for key, probe in self.probes.items():
            if not probe.is_unchanged():
                entries = probe.changed_entries() if isinstance(probe, _Container) else ()
                yield probe, [key, *((key, entry) for entry in entries)]

    def restore(self) -> None:
        """Puts back every container, array and variable that has changed since it was seen."""
        for probe in (self.probes | self._muted).values():
            if not probe.is_unchanged():
                probe.restore()

    def _visit(self, value: Any) -> Iterable[object]:
        """Marks `value`, and returns what it leads to."""
        if type(value) is str:  # Half of all values are the names of attributes.
            self.marks.append(value)
            return ()
        if is_array(value):
            array = _Array(value)
            self.marks.append(array.before if self._follows(id(value), array) else None)
            return ()
        if (key := value_key(value)) is not None:
            self.marks.append(key)
            return ()
        if isinstance(value, tuple | frozenset):
            self.marks.append((type(value), len(value)))
            return value
        if isinstance(value, MethodType):
            return value.__self__, value.__func__
        is_container = isinstance(value, list | set | dict | deque)
        if value in self or not is_container:
            self.marks.append(id(value))
        if value in self:
            return ()
        self._seen[id(value)] = value
        if not is_container:
            return self._visit_object(value)
        container = _Container(value)
        if self._follows(id(value), container):
            self.marks.append((type(value), len(value)))
            return container.before
        # The function writes to some entries of this dict, and may still read the others.
        is_dict = isinstance(value, dict)
        return self._values_of(_Variable(value, key) for key in value) if is_dict else ()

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
        elif hasattr(kind, "__dataclass_fields__") and _is_users(kind.__module__):
            fields = (_Slot(value, name) for name in kind.__dataclass_fields__)
            return (*self._values_of(fields), *methods_of(kind))
        return ()

    def _visit_variables(self, function: FunctionType) -> Iterator[object]:
        code, namespace = function.__code__, function.__globals__
        variables = [_Variable(namespace, n) for n in _global_names(code) if n in namespace]
        variables += map(_Variable, function.__closure__ or (), code.co_freevars)
        yield from self._values_of(variables)
        yield function.__defaults__
        yield function.__kwdefaults__

    def _values_of(self, variables: Iterable[_Variable]) -> Iterator[object]:
        for variable in variables:
            value = variable.before
            is_library_class = isinstance(value, type) and not _is_users(value.__module__)
            is_fixed = is_library_class or isinstance(value, ModuleType)
            if not is_fixed and self._follows((id(variable.holder), variable.name), variable):
                yield variable.before

    def _follows(self, key: Hashable, probe: Probe) -> bool:
        is_followed = key not in self._ignored
        (self.probes if is_followed else self._muted).setdefault(key, probe)
        return is_followed


class Probe(Protocol):
    """Remembers a value that can change unannounced. It keeps the holder alive."""

    description: str

    def is_unchanged(self) -> bool: ...
    def restore(self) -> None: ...


class _Array:
    description = "a NumPy array"

    def __init__(self, array: Any) -> None:
        self.holder, self.before = array, value_key(array)

    def is_unchanged(self) -> bool:
        return value_key(self.holder) == self.before

    def restore(self) -> None:
        import numpy as np

        _, dtype, shape, data = cast(Any, self.before)
        self.holder[...] = np.frombuffer(data, dtype).reshape(shape)


class _Container:
    def __init__(self, container: Any) -> None:
        self.holder, self.before = container, _contents(container)
        self.description = f"a {type(container).__name__}"

    def is_unchanged(self) -> bool:
        now = _contents(self.holder)
        return len(now) == len(self.before) and all(map(is_, now, self.before))

    def changed_entries(self) -> list[Hashable]:
        if not isinstance(self.holder, dict):
            return []
        before = self._entries()
        return [key for key, value in self.holder.items() if before.get(key, _UNBOUND) is not value]

    def restore(self) -> None:
        self.holder.clear()
        if isinstance(self.holder, dict):
            self.holder.update(self._entries())
        elif isinstance(self.holder, list | deque):
            self.holder.extend(self.before)
        else:
            self.holder.update(self.before)

    def _entries(self) -> dict[object, object]:
        half = len(self.before) // 2
        return dict(zip(self.before[:half], self.before[half:], strict=True))


class _Variable:
    """An entry of a dict, such as a global, or a variable of a closure."""

    def __init__(self, holder: dict[str, object] | CellType, name: str) -> None:
        self.holder, self.name = holder, name
        self.before = self._read()
        self.description = f"the variable {name!r}"

    def is_unchanged(self) -> bool:
        return self._read() is self.before

    def restore(self) -> None:
        if isinstance(self.holder, dict):
            self.holder[self.name] = self.before
        elif self.before is not _UNBOUND:
            self.holder.cell_contents = self.before

    def _read(self) -> object:
        if isinstance(self.holder, dict):
            return self.holder.get(self.name, _UNBOUND)
        try:
            return self.holder.cell_contents
        except ValueError:
            return _UNBOUND


class _Slot(_Variable):
    """A field of a dataclass that has no `__dict__`."""

    def __init__(self, holder: Any, name: str) -> None:
        super().__init__(holder, name)

    def restore(self) -> None:
        object.__setattr__(self.holder, self.name, self.before)

    def _read(self) -> object:
        return getattr(self.holder, self.name, _UNBOUND)


def methods_of(kind: type) -> Iterator[object]:
    """The methods that the user wrote for `kind`. They can read globals and closures."""
    for base in kind.__mro__:
        if _is_users(base.__module__):
            for name, member in vars(base).items():
                if isinstance(member, property):
                    member = member.fget
                elif isinstance(member, staticmethod | classmethod):
                    member = member.__func__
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
