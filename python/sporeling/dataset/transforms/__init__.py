"""Transforms for columns of any kind."""

from sporeling.dataset.transforms import c_transforms, py_transforms
from sporeling.dataset.transforms.transforms import Compose, OneHot, TypeCast

__all__ = ["Compose", "OneHot", "TypeCast", "c_transforms", "py_transforms"]
