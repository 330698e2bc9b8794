"""Reads an optimizer's `params` and `learning_rate` arguments into settings for each weight."""

from __future__ import annotations

from collections.abc import Iterable
from numbers import Real
from typing import Any, NamedTuple

from sporeling import _checks, _native
from sporeling._native import Tensor
from sporeling.common.parameter import Parameter
from sporeling.nn.cell import Cell

_GROUP_KEYS = ("params", "lr", "weight_decay", "order_params", "grad_centralization")

Rate = Parameter | Cell
"""A scalar, a vector with one rate for each step, or a schedule."""


class Member(NamedTuple):
    weight: Parameter
    rate: Rate
    decay: float | Cell
    is_centralized: bool = False


def read(
    owner: str, params: Any, learning_rate: Any, weight_decay: Any, spared: tuple[str, ...]
) -> list[Member]:
    """Without groups, a weight whose name holds one of `spared` does not decay."""
    if params is not None and (
        isinstance(params, Tensor | Cell) or not isinstance(params, Iterable)
    ):
        raise _checks.wrong_type(owner, "params", "a list of Parameters or of groups", params)
    entries = list(params or ())
    if not entries:
        raise ValueError(f"For '{owner}', 'params' must not be empty.")
    rate = _rate(owner, learning_rate, "learning_rate")
    decay = _decay(owner, weight_decay)
    if all(isinstance(entry, dict) for entry in entries):
        members = _read_groups(owner, entries, rate, decay)
    else:
        members = [
            Member(weight, rate, 0.0 if any(part in weight.name for part in spared) else decay)
            for weight in _weights(owner, entries)
        ]
    seen = set()
    for member in members:
        if id(member.weight) in seen:
            raise RuntimeError(f"For '{owner}', {member.weight.name!r} is in 'params' twice.")
        seen.add(id(member.weight))
    return members


def _read_groups(
    owner: str, groups: list[dict[str, Any]], rate: Rate, decay: float | Cell
) -> list[Member]:
    members: list[Member] = []
    order = None
    for index, group in enumerate(groups):
        for key in group:
            if key not in _GROUP_KEYS:
                raise KeyError(
                    f"For '{owner}', a group's keys must be among {_GROUP_KEYS}, but got {key!r}."
                    + _checks.suggestion(key, _GROUP_KEYS)
                )
        if "order_params" in group:
            if len(group) > 1:
                raise ValueError(f"For '{owner}', 'order_params' must be alone in its group.")
            order = _weights(owner, group["order_params"])
            continue
        weights = _weights(owner, group.get("params", ()))
        if not weights:
            raise ValueError(f"For '{owner}', group {index} has no 'params'.")
        settings = (
            _rate(owner, group["lr"], f"learning_rate_group_{index}") if "lr" in group else rate,
            _decay(owner, group.get("weight_decay", decay)),
            _checks.instance(
                owner, "grad_centralization", group.get("grad_centralization", False), bool
            ),
        )
        members += [Member(weight, *settings) for weight in weights]
    if order is not None:
        places = {id(weight): place for place, weight in enumerate(order)}
        if places.keys() != {id(member.weight) for member in members}:
            raise ValueError(f"For '{owner}', 'order_params' must hold the groups' parameters.")
        members.sort(key=lambda member: places[id(member.weight)])
    return members


def _weights(owner: str, entries: Iterable[object]) -> list[Parameter]:
    return [_checks.instance(owner, "each of params", entry, Parameter) for entry in entries]


def _rate(owner: str, given: Any, name: str) -> Rate:
    if isinstance(given, Cell):
        return given
    if isinstance(given, Real):
        given = _checks.number(owner, "learning_rate", given, 0)
    elif isinstance(given, Iterable) and not isinstance(given, Tensor | str):
        given = [float(rate) for rate in given]
    elif not isinstance(given, Tensor):
        expected = "a number, a list, a Tensor or a schedule"
        raise _checks.wrong_type(owner, "learning_rate", expected, given)
    rates = Tensor(given, _native.dtype("float32"))
    if rates.ndim > 1 or rates.size == 0:
        raise ValueError(
            f"For '{owner}', 'learning_rate' must be one rate or one for each step, but has shape "
            f"{rates.shape}."
        )
    return Parameter(rates, name)


def _decay(owner: str, given: Any) -> float | Cell:
    return given if isinstance(given, Cell) else _checks.number(owner, "weight_decay", given, 0)
