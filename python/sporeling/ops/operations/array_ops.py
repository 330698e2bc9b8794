"""Primitives that make, convert, rearrange and pick from tensors."""

from sporeling.ops._classes import classes as _classes

globals().update(_classes("array_ops"))
