"""Settings and tools of sharding."""

from sporeling._layout import Layout
from sporeling._shard import shard
from sporeling.parallel.algo_parameter_config import (
    get_algo_parameters,
    reset_algo_parameters,
    set_algo_parameters,
)

__all__ = ["get_algo_parameters", "reset_algo_parameters", "set_algo_parameters"]
__all__ += ["Layout", "shard"]
