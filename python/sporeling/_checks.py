"""Argument checks that raise the classes MindSpore raises, in one wording."""

from __future__ import annotations

import os
from collections.abc import Collection, Iterable
from math import inf
from numbers import Integral, Real
from typing import Annotated, TypeAlias, TypeVar

_T = TypeVar("_T")

# The type of an argument that is checked or stored but changes no result: `NoEffect[bool]`.
# docs/support.md lists those, and every public argument that its function never reads.
NoEffect: TypeAlias = Annotated[_T, "no effect"]


def suggestion(name: object, known: Iterable[object]) -> str:
    """A sentence naming the closest of `known`, or nothing if none is close."""
    from difflib import get_close_matches

    spellings = {str(candidate).lower(): candidate for candidate in known}
    matches = get_close_matches(str(name).lower(), spellings, n=1)
    return f" Did you mean {spellings[matches[0]]!r}?" if matches else ""


def wrong_type(owner: str, name: str, expected: str, value: object) -> TypeError:
    return TypeError(f"For '{owner}', '{name}' must be {expected}, but got {type(value).__name__}.")


def unsupported(owner: str, name: str, value: object) -> NotImplementedError:
    return NotImplementedError(f"For '{owner}', Sporeling does not support {name}={value!r}.")


def instance(owner: str, name: str, value: object, kind: type[_T]) -> _T:
    if not isinstance(value, kind):
        raise wrong_type(owner, name, f"of type {kind.__name__}", value)
    return value


def integer(owner: str, name: str, value: object, low: float = -inf, high: float = inf) -> int:
    if isinstance(value, bool) or not isinstance(value, Integral):
        raise wrong_type(owner, name, "an int", value)
    _in_range(owner, name, int(value), low, high, exclusive=False)
    return int(value)


def number(
    owner: str,
    name: str,
    value: object,
    low: float = -inf,
    high: float = inf,
    *,
    exclusive: bool = False,
) -> float:
    if isinstance(value, bool) or not isinstance(value, Real):
        raise wrong_type(owner, name, "a number", value)
    _in_range(owner, name, float(value), low, high, exclusive=exclusive)
    return float(value)


def positive_or_all(owner: str, name: str, value: object) -> int:
    """A count, in which -1 stands for no limit."""
    if (count := integer(owner, name, value, -1)) == 0:
        raise ValueError(f"For '{owner}', '{name}' must be -1 or positive, but got 0.")
    return count


def path(owner: str, name: str, value: object) -> str:
    if not isinstance(value, str | os.PathLike):
        raise wrong_type(owner, name, "a path", value)
    return os.fsdecode(value)


def choice(owner: str, name: str, value: _T, choices: Collection[_T]) -> _T:
    if value not in choices:
        raise ValueError(
            f"For '{owner}', '{name}' must be one of {list(choices)}, but got {value!r}."
            + suggestion(value, choices)
        )
    return value


def _in_range(
    owner: str, name: str, value: float, low: float, high: float, *, exclusive: bool
) -> None:
    if low < value < high if exclusive else low <= value <= high:
        return
    if high == inf:
        allowed = f"{'above' if exclusive else 'at least'} {low}"
    else:
        allowed = f"in ({low}, {high})" if exclusive else f"in [{low}, {high}]"
    raise ValueError(f"For '{owner}', '{name}' must be {allowed}, but got {value}.")
