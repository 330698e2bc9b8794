"""Probes, which tell whether a piece of Python's state has changed unannounced."""

from __future__ import annotations

from collections import OrderedDict, deque
from collections.abc import Hashable, Iterator
from itertools import count
from operator import is_, length_hint
from types import CellType, GeneratorType
from typing import Any, Protocol, cast

from sporeling._glue import is_array
from sporeling._native import Tensor
from sporeling._structure import tensors_in, value_key

_UNBOUND = object()


class Probe(Protocol):
    """Remembers a value that can change unannounced. It keeps the holder alive."""

    @property
    def description(self) -> str: ...
    def is_unchanged(self) -> bool: ...
    def restore(self) -> None: ...
    def took_tensor(self) -> bool:
        """Whether a tensor has been stored, where a later call may read it."""

    def was_filled(self) -> bool:
        """Whether all that changed had been absent or `None`."""


class ArrayProbe:
    description = "a NumPy array"

    def __init__(self, array: Any) -> None:
        self.holder, self.before = array, value_key(array)

    def is_unchanged(self) -> bool:
        return value_key(self.holder) == self.before

    def took_tensor(self) -> bool:
        return False

    def was_filled(self) -> bool:
        return False

    def restore(self) -> None:
        import numpy as np

        _, dtype, shape, data = cast(Any, self.before)
        self.holder[...] = np.frombuffer(data, dtype).reshape(shape)


class ContainerProbe:
    def __init__(self, container: Any) -> None:
        self.holder, self.before = container, _contents(container)

    @property
    def description(self) -> str:
        names = [key for key in self.changed_entries() if isinstance(key, str)]
        return (
            f"the attribute or entry {names[0]!r}" if names else f"a {type(self.holder).__name__}"
        )

    def is_unchanged(self) -> bool:
        now = _contents(self.holder)
        return len(now) == len(self.before) and all(map(is_, now, self.before))

    def took_tensor(self) -> bool:
        if isinstance(self.holder, dict):
            return any(tensors_in(self.holder[key]) for key in self.changed_entries())
        # What is appended is taken for a log.
        pairs = zip(self.before, self.holder if isinstance(self.holder, list) else (), strict=False)
        return any(new is not old and isinstance(new, Tensor) for old, new in pairs)

    def was_filled(self) -> bool:
        entries = self.changed_entries()
        return bool(entries) and all(it is None for it in map(self._entries().get, entries))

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


class Variable:
    """An entry of a dict, such as a global, or a variable of a closure."""

    def __init__(self, holder: dict[str, object] | CellType, name: str) -> None:
        self.holder, self.name = holder, name
        self.before = self._read()
        self.description = f"the variable {name!r}"

    def is_unchanged(self) -> bool:
        return self._read() is self.before

    def took_tensor(self) -> bool:
        return bool(tensors_in(self._read()))

    def was_filled(self) -> bool:
        return self.before is None or self.before is _UNBOUND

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


class Attribute(Variable):
    """A slot of an object, or an attribute of a class."""

    def __init__(self, holder: Any, name: str) -> None:
        super().__init__(holder, name)
        owner = holder if isinstance(holder, type) else type(holder)
        self.description = f"attribute {name} of {owner.__name__}"

    def restore(self) -> None:
        kind: Any = type if isinstance(self.holder, type) else object
        if self.before is _UNBOUND:
            kind.__delattr__(self.holder, self.name)
        else:
            kind.__setattr__(self.holder, self.name, self.before)

    def _read(self) -> object:
        if isinstance(self.holder, type):
            return vars(self.holder).get(self.name, _UNBOUND)
        return getattr(self.holder, self.name, _UNBOUND)


class ArgumentCopies:
    """The lists, dicts and arrays that a function gets in place of those in its arguments."""

    def __init__(self, *arguments: object) -> None:
        self._probes: list[ArrayProbe | ContainerProbe] = [
            ArrayProbe(copy) if is_array(copy) else ContainerProbe(copy)
            for copy in _mutable_parts(arguments)
        ]

    def have_changed(self) -> bool:
        return not all(probe.is_unchanged() for probe in self._probes)

    def write_back(self, *arguments: object) -> None:
        """Makes the originals hold what their copies hold now."""
        if not self.have_changed():
            return
        pairs = [*zip(self._probes, _mutable_parts(arguments), strict=True)]
        originals = {id(probe.holder): original for probe, original in pairs}
        for probe, original in pairs:
            copy = probe.holder
            if probe.is_unchanged():
                continue
            if isinstance(copy, dict):
                original.clear()
                original.update({key: originals.get(id(x), x) for key, x in copy.items()})
            elif isinstance(copy, list):
                original[:] = [originals.get(id(x), x) for x in copy]
            else:
                original[...] = copy


def _mutable_parts(value: Any) -> Iterator[Any]:
    is_dict = type(value) in (dict, OrderedDict)
    if is_dict or type(value) is list or is_array(value):
        yield value
    if is_dict or type(value) is list or isinstance(value, tuple):
        for element in value.values() if is_dict else value:
            yield from _mutable_parts(element)


class Source:
    """A generator of random numbers, or an iterator. Only the function's own use of it matters."""

    def __init__(self, holder: Any) -> None:
        self.holder = holder
        self.before = self.state()
        draws = "draws from Python's or NumPy's random numbers"
        self.use = "advances an iterator" if hasattr(holder, "__next__") else draws

    def state(self) -> object:
        """As much of its position as can be seen."""
        holder = self.holder
        if isinstance(holder, GeneratorType):
            frame = holder.gi_frame
            return frame and (frame.f_lasti, [*map(id, frame.f_locals.values())])
        if hasattr(holder, "__next__"):
            return repr(holder) if isinstance(holder, count) else length_hint(holder)
        if hasattr(holder, "getstate"):
            return holder.getstate()
        return _frozen((getattr(holder, "bit_generator", None) or holder._bit_generator).state)


def _frozen(state: object) -> object:
    return [*map(_frozen, state.values())] if isinstance(state, dict) else value_key(state)


def _contents(container: Any) -> tuple[object, ...]:
    return (*container, *container.values()) if isinstance(container, dict) else tuple(container)
