"""Communication groups by name."""

from __future__ import annotations

from sporeling import _checks, _state

WORLD_GROUPS = {"hccl": "hccl_world_group", "nccl": "nccl_world_group", "mccl": "mccl_world_group"}

_created: dict[str, tuple[int, ...]] = {}


def listed_ranks(owner: str, group: object) -> tuple[int, ...] | None:
    """The ranks of `group` in order, or `None` for the world."""
    name = _checks.instance(owner, "group", group, str)
    if name in WORLD_GROUPS.values():
        return None
    if name not in _created:
        hint = _checks.suggestion(name, _created) or " Make it with create_group."
        raise ValueError(f"For '{owner}', there is no group {name!r}.{hint}")
    return _created[name]


def create(name: str, ranks: tuple[int, ...]) -> bool:
    """Says whether the group is new."""
    if name in WORLD_GROUPS.values() or _created.get(name, ranks) != ranks:
        raise ValueError(f"For 'create_group', the group {name!r} exists, with other ranks.")
    is_new = name not in _created
    _created[name] = ranks
    return is_new


def destroy(name: str | None = None) -> None:
    """Forgets one group, or all."""
    if name is None:
        _created.clear()
    else:
        del _created[name]
    _state.groups_changed += 1
    _state.touch()
