"""The datasets, under the path that early programs import."""

from sporeling.dataset import *  # noqa: F403
from sporeling.dataset import __all__ as __all__
