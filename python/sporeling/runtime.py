"""What the devices hold, and what has been copied between them."""

from __future__ import annotations

from typing import NamedTuple

from sporeling import _native, context

__all__ = [
    "Copies",
    "copies",
    "empty_cache",
    "max_memory_allocated",
    "memory_allocated",
    "reset_copies",
    "synchronize",
]


class Copies(NamedTuple):
    """The traffic from one device to another."""

    source: str
    target: str
    copies: int
    bytes: int


def copies() -> list[Copies]:
    """What was copied since the start or `reset_copies`: one record for each direction."""
    return [Copies(*route, *totals) for route, totals in sorted(_native.traffic().items())]


def reset_copies() -> None:
    """Starts the counts of `copies` again."""
    _native.reset_traffic()


def memory_allocated() -> int:
    """The bytes that tensors hold on the current device."""
    return _memory()["in_use"]


def max_memory_allocated() -> int:
    """The most bytes that tensors have held on the current device."""
    return _memory()["peak"]


def empty_cache() -> None:
    """Returns the memory that is kept for reuse to the system."""
    _native.empty_cache()


def synchronize() -> None:
    """Returns at once: an operator has finished by the time its call returns."""


def _memory() -> dict[str, int]:
    return _native.memory(context.get_context("device_target"))
