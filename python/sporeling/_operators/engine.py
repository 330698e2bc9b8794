"""The engine's functions, as attributes of this module. Each takes every argument by position."""

from collections.abc import Callable
from typing import TYPE_CHECKING

from sporeling._native import Function, Tensor, functions

globals().update({name: Function(name) for name in functions()})

ARITY: dict[object, int] = {globals()[name]: len(names) for name, names in functions().items()}

if TYPE_CHECKING:
    _Several = Callable[..., tuple[Tensor, ...]]
    arg_max_with_value: _Several
    arg_min_with_value: _Several
    batch_norm: _Several
    dropout: _Several
    layer_norm: _Several
    opaque: _Several
    softmax_cross_entropy: _Several
    sort: _Several
    split: _Several
    split_evenly: _Several
    topk: _Several
    unique: _Several
    unstack: _Several
    item: Callable[[Tensor], bool | int | float]

    def __getattr__(name: str) -> Callable[..., Tensor]: ...
