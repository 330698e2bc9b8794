# Written by scripts/describe_api.py. Do not edit.
# ruff: noqa
# mypy: disable-error-code="override"
"""Primitives through which ranks exchange tensors."""

from collections.abc import Sequence
from sporeling._native import Tensor
from sporeling._operators.collectives import ReduceOp as ReduceOp
from sporeling.ops._inputs import _VirtualDataset as _VirtualDataset
from sporeling.ops.primitive import Primitive

class AllGather(Primitive):
    """The group's tensors joined along axis 0, on each of its ranks.

    Call it as `AllGather(...)(x)`.
    """

    group: str
    def __init__(self, group: str = "hccl_world_group") -> None: ...
    def __call__(self, x: Tensor) -> Tensor: ...

class AllReduce(Primitive):
    """The sum, maximum, minimum or product of the group's tensors, on each of its ranks.

    Call it as `AllReduce(...)(x)`.
    """

    op: str
    group: str
    def __init__(self, op: str = "sum", group: str = "hccl_world_group") -> None: ...
    def __call__(self, x: Tensor) -> Tensor: ...

class AlltoAll(Primitive):
    """Sends block i of `split_dim` to rank i, and joins what arrives along `concat_dim`.

    Call it as `AlltoAll(...)(x)`.
    """

    split_count: int
    split_dim: int
    concat_dim: int
    group: str
    def __init__(
        self, split_count: int, split_dim: int, concat_dim: int, group: str = "hccl_world_group"
    ) -> None: ...
    def __call__(self, x: Tensor) -> Tensor: ...

class Broadcast(Primitive):
    """The tuple of tensors that the group's rank `root_rank` passed, on each of its ranks.

    Call it as `Broadcast(...)(xs)`.
    """

    root_rank: int
    group: str
    def __init__(self, root_rank: int, group: str = "hccl_world_group") -> None: ...
    def __call__(self, xs: Sequence[Tensor]) -> tuple[Tensor, ...]: ...

class ReduceScatter(Primitive):
    """As `AllReduce`, but each rank gets only its own block of axis 0.

    Call it as `ReduceScatter(...)(x)`.
    """

    op: str
    group: str
    def __init__(self, op: str = "sum", group: str = "hccl_world_group") -> None: ...
    def __call__(self, x: Tensor) -> Tensor: ...

__all__ = [
    "AllGather", "AllReduce", "AlltoAll", "Broadcast", "ReduceOp", "ReduceScatter"
]  # fmt: skip
