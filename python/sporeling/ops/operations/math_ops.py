"""Primitives for arithmetic, comparison, reduction and matrix products."""

from sporeling.ops._classes import classes as _classes

globals().update(_classes("math_ops"))
