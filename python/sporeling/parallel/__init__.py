"""Settings and tools of sharding."""

from typing import TYPE_CHECKING

from sporeling.parallel.algo_parameter_config import (
    get_algo_parameters,
    reset_algo_parameters,
    set_algo_parameters,
)
from sporeling.parallel.shard import Layout, shard

if TYPE_CHECKING:
    from sporeling.parallel import nn as nn
    from sporeling.train._sliced_checkpoints import (
        build_searched_strategy,
        load_distributed_checkpoint,
        merge_sliced_parameter,
        restore_group_info_list,
    )

__all__ = [
    "Layout",
    "build_searched_strategy",
    "get_algo_parameters",
    "load_distributed_checkpoint",
    "merge_sliced_parameter",
    "reset_algo_parameters",
    "restore_group_info_list",
    "set_algo_parameters",
    "shard",
]


def __dir__() -> list[str]:
    return [*__all__, "nn"]


if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        """The rest is imported on first use, since cells import this package."""
        from importlib import import_module

        if name == "nn":
            return import_module("sporeling.parallel.nn")
        if name in __all__:
            return getattr(import_module("sporeling.train._sliced_checkpoints"), name)
        raise AttributeError(name)
