"""How programs run: the mode, the device, and the ranks. A call that fails changes nothing."""

from __future__ import annotations

from typing import Any, ClassVar

from sporeling import _checks, _context_keys, _native, _services, _state

__all__ = [
    "COMPATIBLE",
    "GRAPH_MODE",
    "LAX",
    "PYNATIVE_MODE",
    "STRICT",
    "ParallelMode",
    "get_auto_parallel_context",
    "get_context",
    "reset_auto_parallel_context",
    "set_auto_parallel_context",
    "set_context",
    "set_device",
]

GRAPH_MODE, PYNATIVE_MODE = 0, 1
STRICT, COMPATIBLE, LAX = 0, 1, 2


class ParallelMode:
    """The values of `parallel_mode`."""

    STAND_ALONE = "stand_alone"
    DATA_PARALLEL = "data_parallel"
    HYBRID_PARALLEL = "hybrid_parallel"
    SEMI_AUTO_PARALLEL = "semi_auto_parallel"
    AUTO_PARALLEL = "auto_parallel"
    MODE_LIST: ClassVar[list[str]] = list(_context_keys.PARALLEL_MODES)


class _Settings:
    def __init__(self, keys: dict[str, _context_keys.Key], old_names: dict[str, str]) -> None:
        self._keys, self._old_names = keys, old_names
        self.values = self.defaults()

    def defaults(self) -> dict[str, Any]:
        return {name: key.default for name, key in self._keys.items()}

    def checked(self, owner: str, given: dict[str, Any]) -> dict[str, Any]:
        named = {self._name(owner, name): value for name, value in given.items()}
        return {name: self._keys[name].check(owner, name, value) for name, value in named.items()}

    def get(self, owner: str, name: str) -> Any:
        value = self.values[self._name(owner, name)]
        if isinstance(value, list | dict):
            from copy import deepcopy

            return deepcopy(value)
        return value

    def _name(self, owner: str, name: str) -> str:
        name = self._old_names.get(name, name)
        if name in self._keys:
            return name
        if name in _context_keys.PARALLEL:
            hint = " It is a key of set_auto_parallel_context."
        elif name in _context_keys.CONTEXT:
            hint = " It is a key of set_context."
        else:
            hint = _checks.suggestion(name, self._keys)
        raise ValueError(f"For '{owner}', the key {name!r} is not recognized.{hint}")


_context = _Settings(_context_keys.CONTEXT, {})
_parallel = _Settings(_context_keys.PARALLEL, _context_keys.OLD_PARALLEL_NAMES)


def set_context(**kwargs: Any) -> None:
    """Sets `mode`, `device_target`, `save_graphs` and other keys, for the whole process."""
    _apply(_context.checked("set_context", kwargs))


def get_context(attr_key: str) -> Any:
    """The current value of a key of `set_context`."""
    return _context.get("get_context", attr_key)


def set_device(device_target: str, device_id: int | None = None) -> None:
    """Chooses where operators run: `"CPU"`, `"GPU"` or `"Ascend"`."""
    given: dict[str, object] = {"device_target": device_target}
    if device_id is not None:
        given["device_id"] = device_id
    _apply(_context.checked("set_device", given))


def set_auto_parallel_context(**kwargs: Any) -> None:
    """Sets `parallel_mode`, `device_num`, `full_batch` and the other keys of sharding."""
    changes = _parallel.checked("set_auto_parallel_context", kwargs)
    # The two keys spell one setting.
    if "dataset_strategy" in changes:
        full_batch = changes["dataset_strategy"] == "full_batch"
        if changes.setdefault("full_batch", full_batch) != full_batch:
            raise ValueError(
                "For 'set_auto_parallel_context', 'full_batch' and 'dataset_strategy' disagree."
            )
    elif "full_batch" in changes:
        changes["dataset_strategy"] = "full_batch" if changes["full_batch"] else "data_parallel"
    _apply_parallel(_parallel.values | changes)


def get_auto_parallel_context(attr_key: str) -> Any:
    """The current value of a key of `set_auto_parallel_context`."""
    return _parallel.get("get_auto_parallel_context", attr_key)


def reset_auto_parallel_context() -> None:
    """Returns every key of `set_auto_parallel_context` to its default."""
    _apply_parallel(_parallel.defaults())


def _reset() -> None:
    _apply(_context.defaults())


def _apply(changes: dict[str, Any]) -> None:
    if "device_target" in changes:
        _native.set_device_target(changes["device_target"])
    _context.values.update(changes)
    _publish()


def _apply_parallel(values: dict[str, Any]) -> None:
    _services.tell("set_parallel", values)
    _parallel.values = values
    _publish()


def _publish() -> None:
    _state.set_execution(
        graph_mode=_context.values["mode"] == GRAPH_MODE,
        is_sharded=_parallel.values["parallel_mode"] == ParallelMode.SEMI_AUTO_PARALLEL,
    )
