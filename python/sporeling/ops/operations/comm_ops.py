"""Primitives through which ranks exchange tensors."""

from sporeling._operators.collectives import ReduceOp as ReduceOp
from sporeling.ops._classes import classes as _classes
from sporeling.ops._inputs import _VirtualDataset as _VirtualDataset

globals().update(_classes("comm_ops"), _AlltoAll=_classes("comm_ops")["AlltoAll"])
