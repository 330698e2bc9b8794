"""Cells: layers, losses, optimizers, and the wrappers that make a training step of them."""

from typing import TYPE_CHECKING

from sporeling import _member_names, _missing
from sporeling.nn import dynamic_lr, layer, learning_rate_schedule, loss, optim, wrap
from sporeling.nn._graph_cell import GraphCell
from sporeling.nn.cell import Cell
from sporeling.nn.dynamic_lr import *  # noqa: F403
from sporeling.nn.grad import Jvp, Vjp
from sporeling.nn.layer import *  # noqa: F403
from sporeling.nn.learning_rate_schedule import *  # noqa: F403
from sporeling.nn.loss import *  # noqa: F403
from sporeling.nn.optim import *  # noqa: F403
from sporeling.nn.utils import no_init_parameters
from sporeling.nn.wrap import *  # noqa: F403

__all__ = ["Cell", "GraphCell", "Jvp", "Vjp", "no_init_parameters"]
__all__ += dynamic_lr.__all__
__all__ += learning_rate_schedule.__all__
__all__ += layer.__all__
__all__ += loss.__all__
__all__ += optim.__all__
__all__ += wrap.__all__

if TYPE_CHECKING:
    from sporeling.nn.metrics import *  # noqa: F403
else:

    def __getattr__(name: str) -> object:
        """The metrics are imported on first use, since they bring NumPy and `train`."""
        if not name.startswith("_"):
            from importlib import import_module

            metrics = import_module("sporeling.nn.metrics")
            if name == "metrics" or name in metrics.__all__:
                return getattr(metrics, name, metrics)
        raise AttributeError(name)

    def __dir__() -> list[str]:
        from sporeling.nn import metrics

        return sorted({*globals(), *metrics.__all__})


_missing.add_placeholders(Cell, _member_names.CELL)
