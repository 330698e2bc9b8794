"""Primitives that MindSpore keeps for itself, and that programs call all the same."""

from sporeling.ops._classes import classes as _classes

globals().update(_classes("_inner_ops"))
