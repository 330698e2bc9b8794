"""Operators on functions, and the other names that MindSpore 1.x programs take from `C`."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from sporeling import _checks
from sporeling._autodiff import Gradient, Weights
from sporeling.ops._mapping import HyperMap, Map, MultitypeFuncGraph
from sporeling.ops._plain import add_flags as core
from sporeling.ops.functional import (
    add_flags,
    batch_dot,
    clip_by_global_norm,
    clip_by_value,
    count_nonzero,
    cummin,
    dot,
    gamma,
    hyper_add,
    laplace,
    matmul,
    mm,
    multinomial,
    normal,
    ones_like,
    repeat_elements,
    repeat_interleave,
    sequence_mask,
    tensor_dot,
    uniform,
    vecdot,
    zeros_like,
)

__all__ = [
    "GradOperation",
    "HyperMap",
    "Map",
    "MultitypeFuncGraph",
    "add_flags",
    "batch_dot",
    "clip_by_global_norm",
    "clip_by_value",
    "core",
    "count_nonzero",
    "cummin",
    "dot",
    "gamma",
    "grad",
    "grad_all",
    "grad_all_with_sens",
    "grad_by_list",
    "grad_by_list_with_sens",
    "grad_with_sens",
    "hyper_add",
    "laplace",
    "matmul",
    "mm",
    "multinomial",
    "normal",
    "ones_like",
    "repeat_elements",
    "repeat_interleave",
    "sequence_mask",
    "tensor_dot",
    "uniform",
    "vecdot",
    "zeros_like",
]


class GradOperation:
    """Makes gradient functions: `GradOperation(...)(fn, weights)(*inputs)`.

    The gradient is that of the first input, or with `get_all` a tuple over all tensor inputs.
    With `get_by_list` it is a tuple over `weights`, and with both flags a pair of the two. With
    `sens_param`, the last argument of the call is the gradient of the outputs.
    """

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        # Before MindSpore 1.0, a name comes first.
        kwargs.pop("name", None)
        self._configure(*(args[1:] if args and isinstance(args[0], str) else args), **kwargs)

    def _configure(
        self, get_all: bool = False, get_by_list: bool = False, sens_param: bool = False
    ) -> None:
        self.get_all = _checks.instance("GradOperation", "get_all", get_all, bool)
        self.get_by_list = _checks.instance("GradOperation", "get_by_list", get_by_list, bool)
        self.sens_param = _checks.instance("GradOperation", "sens_param", sens_param, bool)

    def __call__(self, fn: Callable[..., Any], weights: Weights = None) -> Callable[..., Any]:
        if not self.get_by_list:
            weights = None
        elif weights is None:
            if not hasattr(fn, "trainable_params"):
                raise ValueError("With get_by_list=True, pass the weights after the function.")
            weights = fn.trainable_params()
        positions = "all" if self.get_all else None if self.get_by_list else (0,)
        return Gradient(fn, positions, weights, takes_seed=self.sens_param)


grad = GradOperation()
grad_all = GradOperation(get_all=True)
grad_by_list = GradOperation(get_by_list=True)
grad_with_sens = GradOperation(sens_param=True)
grad_all_with_sens = GradOperation(get_all=True, sens_param=True)
grad_by_list_with_sens = GradOperation(get_by_list=True, sens_param=True)
