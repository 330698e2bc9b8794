"""Primitives for activations, losses and layers."""

from sporeling.ops._classes import classes as _classes

globals().update(_classes("nn_ops"))
