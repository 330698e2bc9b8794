"""`compilations`: what was compiled for a function, and why it was compiled again."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterator
from typing import Any, NamedTuple

from sporeling import _checks, _services
from sporeling._native import Compiled
from sporeling._structure import Static, Structure


class Compilation(NamedTuple):
    """One call that could not be replayed."""

    reason: str
    """Why no earlier graph served."""
    source: str
    """The `file:line` of the call."""
    operators: int
    """How many operators were traced into the graph."""
    guards: int
    """How many values Python asked for."""
    eager: str | None
    """Why the function ran eagerly, or None if it was compiled."""

    def __str__(self) -> str:
        counts = (self.operators, "operator"), (self.guards, "guard")
        sizes = " and ".join(f"{n} {noun}{'s' * (n != 1)}" for n, noun in counts if n)
        compiled = f"compiled {sizes or 'an empty graph'}"
        outcome = f"ran eagerly: {self.eager}" if self.eager else compiled
        return f"{self.source}: {self.reason}; {outcome}"


class Compilations(list[Compilation]):
    def __repr__(self) -> str:
        return "\n".join(f"{n}. {entry}" for n, entry in enumerate(self, 1)) or "nothing compiled"


def compilations(net: Callable[..., Any], /) -> Compilations:
    """The latest calls that had to trace `net`, the oldest first, each with its reason.

    `net` is a cell, a result of `jit`, or a gradient function. Whatever it calls is part of its
    graphs, and has no entries of its own.
    """
    if not hasattr(type(net), "_own_graphs"):
        wanted = "a Cell, or a function from 'jit' or 'grad'"
        raise _checks.wrong_type("compilations", "net", wanted, net)
    caches = (cache for cache in net._own_graphs() if cache is not None)  # type: ignore[attr-defined]
    return Compilations(entry for _, entry in sorted(e for c in caches for e in c.history()))


def engine_history(
    compiled: Compiled, signature: Hashable, first_reason: str
) -> Iterator[tuple[int, Compilation]]:
    """What the engine has traced for one variant, with numbers that grow over time."""
    for event in _services.ask(compiled, "history")["events"]:
        reason, obstacle = event["cause"] or first_reason, event["obstacle"]
        if event["argument"] is not None:
            reason = f"{[*_tensor_names(signature)][event['argument']]} {reason}"
        eager = obstacle and f"it {obstacle[0]}{f' ({obstacle[1]})' if obstacle[1] else ''}"
        sizes = event["operators"], event["guards"]
        yield event["number"], Compilation(reason, event["caller"] or "", *sizes, eager)


def signature_change(old: Hashable, new: Hashable) -> str:
    """How the arguments that are not tensors differ between two calls."""
    before, after = _arguments(old), _arguments(new)
    if [*before] != [*after]:
        return "it is called with other arguments"
    name = next(name for name in after if before[name] != after[name])
    was, now = before[name], after[name]
    if type(was) is Static and type(now) is Static:
        return f"{name} {change(was.value, now.value)}"
    return f"{name} changed"


def change(before: object, after: object) -> str:
    kinds = bool | int | float | str | None
    if isinstance(before, kinds) and isinstance(after, kinds):
        return f"changed from {before!r:.40} to {after!r:.40}"
    return "changed"


def _arguments(signature: Any) -> dict[str, Structure]:
    if isinstance(signature, int):
        return dict.fromkeys(f"argument {position}" for position in range(signature))
    (_, _, positional), (_, keys, named) = signature[2]
    names = [*range(len(positional)), *(key.value for key in keys)]
    return {f"argument {n!r}": part for n, part in zip(names, (*positional, *named), strict=True)}


def _tensor_names(signature: Hashable) -> Iterator[str]:
    def within(name: str, structure: Structure) -> Iterator[str]:
        if structure is None:
            yield name
        elif type(structure) is not Static:
            _, keys, parts = structure
            for position, part in enumerate(parts):
                yield from within(f"{name}[{keys[position].value if keys else position!r}]", part)

    for name, structure in _arguments(signature).items():
        yield from within(name, structure)
