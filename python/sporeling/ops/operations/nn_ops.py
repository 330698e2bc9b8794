"""Primitives for activations, losses and layers."""

from sporeling.ops._classes import classes as _classes
from sporeling.ops._inputs import GetNext as GetNext

globals().update(_classes("nn_ops"))
