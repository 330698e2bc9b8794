"""Finds the Python state that a traced function can have read, so that a change is noticed.

Attributes of cells, primitives and parameters announce their changes through `_state.touch`.
Containers, arrays, other objects and variables cannot, so each gets a probe that runs on every
call. A network that holds none of those has no probes.
"""

from __future__ import annotations

import sys
from collections import ChainMap, UserDict, UserList, deque
from collections.abc import Collection, Hashable, Iterable, Iterator
from functools import lru_cache, partial
from types import (
    BuiltinMethodType,
    CodeType,
    FunctionType,
    MemberDescriptorType,
    MethodType,
    ModuleType,
    SimpleNamespace,
)
from typing import Any

from sporeling import _state, context
from sporeling._compile_history import change
from sporeling._compile_probes import (
    ArrayProbe,
    Attribute,
    ContainerProbe,
    Probe,
    Source,
    Variable,
)
from sporeling._glue import is_array
from sporeling._native import Tensor
from sporeling._processes import whole_shape
from sporeling._structure import value_key

_STATE_OF = "the state of "
_RECORDS = SimpleNamespace, UserDict, UserList, ChainMap
_SIMPLE = frozenset({bool, int, type(None)})


class Survey:
    """Everything reachable from some roots. Equal `marks` mean that a trace would be the same."""

    def __init__(self, roots: Iterable[object], ignored: Collection[Hashable]) -> None:
        self.marks: list[object] = [context.get_context("reserve_class_name_in_scope")]
        self.probes: dict[Hashable, Probe] = {}
        self.sources: list[Source] = []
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

    def change_to(self, roots: Iterable[object]) -> str | None:
        """Says what differs in a new survey of `roots`, if anything does."""
        new = Survey((), self._ignored)
        if new.marks[0] != self.marks[0]:
            return "the context changed"
        pending: list[tuple[str, object]] = [("what it reads", root) for root in roots][::-1]
        while pending:
            (label, value), start = pending.pop(), len(new.marks)
            children = [*new._visit(value)]
            before, after = self.marks[start : len(new.marks)], new.marks[start:]
            if before != after:
                values = (_value_of(marks[0]) if marks else ... for marks in (before, after))
                return f"{label} {change(*values)}"
            pending += _labelled(label, value, children)
        return None

    def changes(self) -> Iterator[tuple[Probe, list[Hashable]]]:
        """Each probe that fails, with the keys under which later surveys can ignore it."""
        for key, probe in self.probes.items():
            if not probe.is_unchanged():
                entries = probe.changed_entries() if isinstance(probe, ContainerProbe) else ()
                yield probe, [key, *((key, entry) for entry in entries)]

    def stored_tensors(self) -> list[Probe]:
        """The places where a tensor has been put since they were seen."""
        probes = (self.probes | self._muted).values()
        return [probe for probe in probes if not probe.is_unchanged() and probe.took_tensor()]

    def restore(self) -> None:
        """Puts back every container, array and variable that has changed since it was seen."""
        for probe in (self.probes | self._muted).values():
            if not probe.is_unchanged():
                probe.restore()

    def _visit(self, value: Any) -> Iterable[object]:
        """Marks `value`, and returns what it leads to."""
        # The first three kinds are most of what a network holds.
        if type(value) is str:
            self.marks.append(value)
            return ()
        if type(value) is tuple:
            self.marks.append((tuple, len(value)))
            return value
        if type(value) in _SIMPLE:
            self.marks.append((type(value), value))
            return ()
        if isinstance(value, Variable):
            return (value.before,)
        if is_array(value):
            array = ArrayProbe(value)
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
        if isinstance(value, BuiltinMethodType) and not isinstance(value.__self__, ModuleType):
            self.marks.append(value.__name__)
            return (value.__self__,)
        is_container = isinstance(value, list | set | dict | deque)
        if value in self or not is_container:
            self.marks.append(id(value))
        if value in self:
            return ()
        self._seen[id(value)] = value
        if not is_container:
            return self._visit_object(value)
        entries = self._visit_entries(value)
        has_attributes = type(value).__module__ != "builtins" and _is_record(value)
        return (*entries, *self._visit_object(value)) if has_attributes else entries

    def _visit_entries(self, value: Any) -> Iterable[object]:
        container = ContainerProbe(value)
        if self._follows(id(value), container):
            self.marks.append((type(value), len(value)))
            return container.before
        # The function writes to some entries of this dict, and may still read the others.
        is_dict = isinstance(value, dict)
        return self._values_of(Variable(value, key) for key in value) if is_dict else ()

    def _visit_object(self, value: Any) -> Iterable[object]:
        kind = type(value)
        if isinstance(value, Tensor):
            self.marks.append((whole_shape(value), id(value) in _state.hooked))
        if hasattr(kind, "_traced_state"):
            return (value._traced_state(),)
        if hasattr(kind, "_fingerprint"):
            self.marks.append(value._fingerprint())
        elif isinstance(value, FunctionType):
            # `functools.wraps` gives a function the module of another.
            modules = value.__module__, value.__globals__.get("__name__", value.__module__)
            return self._visit_variables(value) if any(map(_is_users, modules)) else ()
        elif isinstance(value, partial):
            return value.func, value.args, value.keywords
        elif isinstance(value, type):
            return self._visit_class(value)
        elif _is_source(kind):
            self.sources.append(Source(value))
        elif _is_record(value) or _is_users(kind.__module__):
            slots = self._values_of(Attribute(value, name) for name in _slots_of(kind))
            return (*([vars(value)] if _is_record(value) else ()), *slots, kind)
        return ()

    def _visit_class(self, kind: type) -> Iterator[object]:
        """Follows the methods and the plain attributes that the user wrote for `kind`."""
        for base in kind.__mro__:
            for name, member in vars(base).items() if _is_users(base.__module__) else ():
                if isinstance(member, property):
                    member = member.fget
                elif isinstance(member, staticmethod | classmethod):
                    member = member.__func__
                if isinstance(member, FunctionType):
                    yield from (member,) if name != "__init__" else ()
                elif hasattr(type(member), "_traced_state") and hasattr(type(member), "__get__"):
                    yield member
                elif not name.startswith(("__", "_abc_")) and not hasattr(type(member), "__get__"):
                    yield from self._values_of([Attribute(base, name)])

    def _visit_variables(self, function: FunctionType) -> Iterator[object]:
        code, namespace = function.__code__, function.__globals__
        global_names, attribute_names = _names(code)
        variables = [Variable(namespace, name) for name in global_names if name in namespace]
        variables += map(Variable, function.__closure__ or (), code.co_freevars)
        modules: set[ModuleType] = set()
        for variable in variables:  # It grows, as modules lead to their attributes.
            if isinstance(module := variable.before, ModuleType) and module not in modules:
                modules.add(module)
                if _is_users(module.__name__):
                    members = vars(module)
                    variables += (Variable(members, n) for n in attribute_names if n in members)
                else:
                    yield from _generators_of(module, attribute_names)
        yield from self._values_of(variables)
        yield function.__defaults__
        yield function.__kwdefaults__
        yield vars(function) or None

    def _values_of(self, variables: Iterable[Variable]) -> Iterator[Variable]:
        for variable in variables:
            value = variable.before
            is_library_class = isinstance(value, type) and not _is_users(value.__module__)
            is_fixed = is_library_class or isinstance(value, ModuleType)
            if not is_fixed and self._follows((id(variable.holder), variable.name), variable):
                yield variable

    def _follows(self, key: Hashable, probe: Probe) -> bool:
        is_followed = key not in self._ignored
        (self.probes if is_followed else self._muted).setdefault(key, probe)
        return is_followed


def _generators_of(module: ModuleType, attribute_names: Collection[str]) -> Iterator[object]:
    """The generator behind `random` or `numpy.random`, if code that names `module` may use it."""
    name = module.__name__
    if name == "random":
        yield module.random.__self__
    elif name == "numpy.random" or (name == "numpy" and "random" in attribute_names):
        from numpy import random

        yield random.rand.__self__  # type: ignore[attr-defined]


def _value_of(mark: object) -> object:
    """The plain value that a mark stands for, or `...`."""
    if type(mark) is tuple and len(mark) == 2 and mark[0] in (bool, int, float, type(None)):
        return float(mark[1]) if mark[0] is float else mark[1]
    return mark if type(mark) is str else ...


def _is_users(module: str | None) -> bool:
    package = (module or "").partition(".")[0]
    if package == "sporeling" or package in sys.stdlib_module_names:
        return False
    file = str(getattr(sys.modules.get(module or ""), "__file__", ""))
    return "site-packages" not in file and "dist-packages" not in file


def _is_record(value: object) -> bool:
    """Whether `value` is an object, such as a configuration, whose attributes are followed."""
    if isinstance(value, Tensor | type | ModuleType) or not hasattr(value, "__dict__"):
        return False
    module = type(value).__module__
    return isinstance(value, _RECORDS) or module == "argparse" or _is_users(module)


def _slots_of(kind: type) -> Iterator[str]:
    for base in kind.__mro__:
        if _is_users(base.__module__):
            yield from (
                n for n, member in vars(base).items() if type(member) is MemberDescriptorType
            )


def _is_source(kind: type) -> bool:
    if hasattr(kind, "__next__"):
        return kind.__module__ in ("builtins", "itertools")
    name = kind.__module__.removeprefix("numpy.random."), kind.__name__
    return name in (("random", "Random"), ("mtrand", "RandomState"), ("_generator", "Generator"))


def _labelled(label: str, value: Any, children: list[Any]) -> list[tuple[str, object]]:
    """What to call each of the things that `value`, itself called `label`, leads to."""
    owner = type(value).__name__
    if hasattr(type(value), "construct"):
        return [(f"{_STATE_OF}{owner}", child) for child in children]
    if isinstance(value, Tensor):
        label = f"the parameter {getattr(value, 'name', '')!r}"
    elif _is_record(value):
        label = f"{_STATE_OF}{owner}"
    elif label.startswith(_STATE_OF) and type(value) is tuple and [*map(type, value[:1])] == [str]:
        label = f"attribute {value[0]} of {label.removeprefix(_STATE_OF)}"
    elif isinstance(value, dict) and len(children) == 2 * len(value):
        is_state, owner = label.startswith(_STATE_OF), label.removeprefix(_STATE_OF)
        names = [f"attribute {key} of {owner}" if is_state else label for key in value]
        return [*zip(names * 2, children, strict=True)]
    return [(c.description if isinstance(c, Variable) else label, c) for c in children]


@lru_cache(maxsize=4096)
def _names(code: CodeType) -> tuple[tuple[str, ...], tuple[str, ...]]:
    """The globals that `code` uses, and all its names, among which are those of attributes."""
    from dis import get_instructions

    uses = ("LOAD_GLOBAL", "STORE_GLOBAL")
    globals_ = [step.argval for step in get_instructions(code) if step.opname in uses]
    names = [*code.co_names]
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            globals_ += _names(constant)[0]
            names += _names(constant)[1]
    return tuple(dict.fromkeys(globals_)), tuple(dict.fromkeys(names))
