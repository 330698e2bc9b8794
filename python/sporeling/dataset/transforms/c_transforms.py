"""The transforms, under the path that they have before MindSpore 1.8."""

from sporeling.dataset.transforms.transforms import *  # noqa: F403
from sporeling.dataset.transforms.transforms import __all__ as __all__
