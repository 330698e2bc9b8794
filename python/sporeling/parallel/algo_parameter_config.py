"""The settings of the strategy search."""

from __future__ import annotations

from typing import Any

from sporeling.context import _algorithm, _change

__all__ = ["get_algo_parameters", "reset_algo_parameters", "set_algo_parameters"]


def set_algo_parameters(**kwargs: Any) -> None:
    """Sets `fully_use_devices` and the other keys that steer `auto_parallel`."""
    _change(_algorithm, _algorithm.checked("set_algo_parameters", kwargs))


def get_algo_parameters(attr_key: str) -> Any:
    """The current value of a key of `set_algo_parameters`."""
    return _algorithm.get("get_algo_parameters", attr_key)


def reset_algo_parameters() -> None:
    """Returns every key of `set_algo_parameters` to its default."""
    _change(_algorithm, None)
