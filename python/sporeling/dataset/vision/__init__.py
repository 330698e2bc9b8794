"""Transforms for images."""

from sporeling.dataset.vision import c_transforms, py_transforms, transforms
from sporeling.dataset.vision.transforms import *  # noqa: F403

__all__ = ["c_transforms", "py_transforms"]
__all__ += transforms.__all__
