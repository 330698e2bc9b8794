"""The image transforms, under the path that they have before MindSpore 1.0."""

from sporeling.dataset.vision.py_transforms import *  # noqa: F403
from sporeling.dataset.vision.py_transforms import __all__ as __all__
