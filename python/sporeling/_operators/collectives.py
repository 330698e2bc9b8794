"""Collectives that the user writes. Each rank passes its own tensor, and gets its own result."""

from __future__ import annotations

from collections.abc import Sequence

from sporeling import _checks, _state
from sporeling._groups import WORLD_GROUPS, listed_ranks
from sporeling._native import Tensor, is_tracing
from sporeling._operators import engine
from sporeling._operators.table import Table

_WORLD = WORLD_GROUPS["hccl"]

table = Table()


class ReduceOp:
    """How `AllReduce` and `ReduceScatter` join the ranks' tensors."""

    SUM = "sum"
    MAX = "max"
    MIN = "min"
    PROD = "prod"


@table.row("AllReduce", attributes="op group")
def all_reduce(x: Tensor, *, op: str = ReduceOp.SUM, group: str = _WORLD) -> Tensor:
    """The sum, maximum, minimum or product of the group's tensors, on each of its ranks."""
    return engine.all_reduce(x, listed_ranks("AllReduce", group), op)


@table.row("AllGather", attributes="group")
def all_gather(x: Tensor, *, group: str = _WORLD) -> Tensor:
    """The group's tensors joined along axis 0, on each of its ranks."""
    return engine.all_gather(x, listed_ranks("AllGather", group))


@table.row("ReduceScatter", attributes="op group")
def reduce_scatter(x: Tensor, *, op: str = ReduceOp.SUM, group: str = _WORLD) -> Tensor:
    """As `AllReduce`, but each rank gets only its own block of axis 0."""
    return engine.reduce_scatter(x, listed_ranks("ReduceScatter", group), op)


@table.row("Broadcast", attributes="root_rank group")
def broadcast(xs: Sequence[Tensor], *, root_rank: int, group: str = _WORLD) -> tuple[Tensor, ...]:
    """The tuple of tensors that the group's rank `root_rank` passed, on each of its ranks."""
    if not isinstance(xs, tuple | list):
        raise _checks.wrong_type("Broadcast", "xs", "a tuple of tensors", xs)
    if _state.sharded and is_tracing():  # All ranks stand for the same whole tensors there.
        return tuple(xs)
    return tuple([engine.broadcast(x, listed_ranks("Broadcast", group), root_rank) for x in xs])


@table.row("AlltoAll", attributes="split_count split_dim concat_dim group")
def all_to_all(
    x: Tensor, *, split_count: int, split_dim: int, concat_dim: int, group: str = _WORLD
) -> Tensor:
    """Sends block i of `split_dim` to rank i, and joins what arrives along `concat_dim`."""
    return engine.all_to_all(x, listed_ranks("AlltoAll", group), split_count, split_dim, concat_dim)
