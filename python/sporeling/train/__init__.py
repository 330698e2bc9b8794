"""Training: `Model`, its callbacks and its metrics."""

from sporeling.context import ParallelMode as ParallelMode
from sporeling.train import callback, metrics, serialization
from sporeling.train.callback import *  # noqa: F403
from sporeling.train.metrics import *  # noqa: F403
from sporeling.train.model import Model
from sporeling.train.serialization import *  # noqa: F403

__all__ = ["Model"]
__all__ += callback.__all__
__all__ += metrics.__all__
__all__ += serialization.__all__
