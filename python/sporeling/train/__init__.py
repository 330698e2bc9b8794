"""Training: `Model`, its callbacks and its metrics."""

from sporeling.context import ParallelMode as ParallelMode
from sporeling.train import callback, loss_scale_manager, metrics, serialization
from sporeling.train.amp import build_train_network
from sporeling.train.callback import *  # noqa: F403
from sporeling.train.dataset_helper import DatasetHelper, data_sink
from sporeling.train.loss_scale_manager import *  # noqa: F403
from sporeling.train.metrics import *  # noqa: F403
from sporeling.train.model import Model
from sporeling.train.serialization import *  # noqa: F403

__all__ = ["DatasetHelper", "Model", "build_train_network", "data_sink"]
__all__ += loss_scale_manager.__all__
__all__ += callback.__all__
__all__ += metrics.__all__
__all__ += serialization.__all__
