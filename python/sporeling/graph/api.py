"""The names of `common.api`, under their newer path."""

from sporeling.common.api import _cell_graph_executor as _cell_graph_executor
from sporeling.common.api import jit as jit
