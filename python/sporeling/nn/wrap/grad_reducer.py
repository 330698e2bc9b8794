"""Joins the gradients that ranks computed from their own batches."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

from sporeling import _checks
from sporeling._gradient_marks import marked
from sporeling._groups import WORLD_GROUPS, listed_ranks
from sporeling._native import Tensor
from sporeling._operators import engine
from sporeling._operators.arguments import widened
from sporeling.context import ParallelMode, get_auto_parallel_context
from sporeling.nn.cell import Cell

__all__ = ["DistributedGradReducer"]

REPLICATING_MODES = (ParallelMode.DATA_PARALLEL, ParallelMode.HYBRID_PARALLEL)
_OWNER = "DistributedGradReducer"


class DistributedGradReducer(Cell):
    """Takes the gradients of `parameters`, and returns each summed over the ranks.

    With `mean`, the sums are divided by `degree`, which is the group's size by default. The
    gradient of a `layerwise_parallel` parameter stays as each rank computed it.
    """

    def __init__(
        self,
        parameters: Iterable[Tensor],
        mean: bool | None = None,
        degree: int | None = None,
        fusion_type: int = 1,
        group: str = WORLD_GROUPS["hccl"],
    ) -> None:
        super().__init__(auto_prefix=False)
        self._weights = list(parameters)
        if mean is None:
            mean = get_auto_parallel_context("gradients_mean")
        self.mean = _checks.instance(_OWNER, "mean", mean, bool)
        self.degree = None if degree is None else _checks.integer(_OWNER, "degree", degree, 1)
        self._ranks = listed_ranks(_OWNER, group)

    def construct(self, gradients: Sequence[Tensor]) -> tuple[Tensor, ...]:
        return reduce_gradients(self._weights, gradients, self.mean, self.degree, self._ranks)


def reduce_gradients(
    weights: Sequence[Tensor],
    gradients: Sequence[Tensor],
    mean: bool,
    degree: int | None = None,
    ranks: tuple[int, ...] | None = None,
) -> tuple[Tensor, ...]:
    if len(weights) != len(gradients):
        raise ValueError(
            f"For '{_OWNER}', {len(weights)} parameters need as many gradients, "
            f"not {len(gradients)}."
        )
    degree = degree or (len(ranks) if ranks else get_auto_parallel_context("device_num"))

    def reduced(gradient: Tensor) -> Tensor:
        total = engine.all_reduce(widened(gradient), ranks, "sum")
        return engine.cast(total / degree if mean else total, gradient.dtype)

    shared = [at for at, w in enumerate(weights) if not getattr(w, "layerwise_parallel", False)]
    totals = marked([weights[at] for at in shared], [reduced(gradients[at]) for at in shared])
    by_position = dict(zip(shared, totals, strict=True))
    return tuple(by_position.get(at, gradient) for at, gradient in enumerate(gradients))
