"""Primitives that write into tensors, or order such writes."""

from sporeling.ops._classes import classes as _classes

globals().update(_classes("other_ops"))
