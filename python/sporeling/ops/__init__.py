"""Operators, each as a primitive class (`ops.Add()(x, y)`) and as a function (`ops.add(x, y)`)."""

from sporeling.ops import composite, functional, operations
from sporeling.ops._declared import (
    PrimitiveWithCheck,
    PrimitiveWithInfer,
    constexpr,
    prim_attr_register,
)
from sporeling.ops.composite import GradOperation, HyperMap, Map, MultitypeFuncGraph
from sporeling.ops.functional import *  # noqa: F403
from sporeling.ops.operations import *  # noqa: F403
from sporeling.ops.primitive import Primitive

__all__ = ["GradOperation", "Primitive", "composite", "functional", "operations"]
__all__ += ["PrimitiveWithCheck", "PrimitiveWithInfer", "constexpr", "prim_attr_register"]
__all__ += ["HyperMap", "Map", "MultitypeFuncGraph"]
__all__ += functional.__all__
__all__ += operations.__all__
