"""The primitive classes, which programs import as `P`."""

from importlib import import_module
from typing import Any

from sporeling._operators import FAMILIES as _FAMILIES
from sporeling._operators.collectives import ReduceOp as ReduceOp
from sporeling.ops._classes import classes as _classes
from sporeling.ops._inputs import GetNext as GetNext
from sporeling.ops._inputs import _VirtualDataset as _VirtualDataset
from sporeling.ops._mapping import Partial as Partial

_public = {
    name: primitive
    for family in _FAMILIES
    if not family.startswith("_")
    for name, primitive in _classes(family).items()
}
globals().update(_public)
__all__ = sorted([*_public, "GetNext", "Partial", "ReduceOp"])


def __getattr__(name: str) -> Any:
    """Each family's module is imported on first use."""
    if name not in _FAMILIES:
        raise AttributeError(name)
    return import_module(f"{__name__}.{name}")
