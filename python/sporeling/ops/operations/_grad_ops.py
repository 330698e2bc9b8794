"""Gradient primitives that programs call directly."""

from sporeling.ops._classes import classes as _classes

globals().update(_classes("_grad_ops"))
