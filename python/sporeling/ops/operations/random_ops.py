"""Primitives that draw random numbers."""

from sporeling.ops._classes import classes as _classes

globals().update(_classes("random_ops"))
