"""Settings and tools of sharding."""

from typing import Any

from sporeling._layout import Layout
from sporeling._shard import shard
from sporeling.parallel.algo_parameter_config import (
    get_algo_parameters,
    reset_algo_parameters,
    set_algo_parameters,
)


def __getattr__(name: str) -> object:
    """`nn` is imported on first use, since cells import this package."""
    if name != "nn":
        raise AttributeError(f"module 'sporeling.parallel' has no attribute {name!r}")
    from importlib import import_module

    return import_module("sporeling.parallel.nn")


__all__ = ["get_algo_parameters", "reset_algo_parameters", "set_algo_parameters"]
__all__ += ["Layout", "shard"]

_FILE_FUNCTIONS = (
    "build_searched_strategy",
    "load_distributed_checkpoint",
    "merge_sliced_parameter",
    "restore_group_info_list",
)


def __getattr__(name: str) -> Any:
    """These are imported on first use, since they bring all of `train`."""
    if name not in _FILE_FUNCTIONS:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from sporeling.train import serialization

    return getattr(serialization, name)
