"""The metrics, under the path that they have before MindSpore 2.0."""

from sporeling.train.metrics import *  # noqa: F403
from sporeling.train.metrics import __all__ as __all__
