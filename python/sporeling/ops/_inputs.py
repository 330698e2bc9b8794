"""The primitives through which a parallel program takes its inputs."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from sporeling import _checks, _state
from sporeling._native import Tensor
from sporeling._operators import engine
from sporeling.context import get_auto_parallel_context
from sporeling.ops._declared import PrimitiveWithInfer, prim_attr_register
from sporeling.ops.primitive import Primitive


class GetNext(PrimitiveWithInfer):
    """A device queue's next row. There are no such queues, so it compiles but does not run."""

    @prim_attr_register
    def __init__(
        self,
        types: Sequence[object],
        shapes: Sequence[Sequence[int]],
        output_num: int,
        shared_name: str,
    ) -> None:
        if not len(types) == len(shapes) == _checks.integer("GetNext", "output_num", output_num):
            raise ValueError(f"For 'GetNext', 'types' and 'shapes' need {output_num} items each.")

    def infer_shape(self, *shapes: Any) -> Any:
        return tuple(self.attrs["shapes"])

    def infer_dtype(self, *dtypes: Any) -> Any:
        return tuple(self.attrs["types"])


class _VirtualDataset(Primitive):
    """Gives its inputs back, cut as its strategy says, or else as the dataset's are."""

    def __init__(self) -> None:
        super().__init__("_VirtualDataset")

    def __call__(self, *inputs: Any) -> Any:  # type: ignore[override]
        outputs = self._cut(inputs)
        return outputs[0] if len(outputs) == 1 else outputs

    def _cut(self, inputs: tuple[Any, ...]) -> tuple[Any, ...]:
        if not _state.sharded:
            return inputs
        tensors = [x for x in inputs if isinstance(x, Tensor)]
        strategy = self._attrs.get("in_strategy") or _dataset_strategy(tensors)
        if len(strategy) != len(tensors):
            raise RuntimeError(
                f"For '{self.name}', the strategy {strategy} needs one tuple for each of the "
                f"{len(tensors)} inputs."
            )
        cuts = iter(strategy)
        return tuple(_Cut(self.name, next(cuts))(x) if isinstance(x, Tensor) else x for x in inputs)


class _Cut(Primitive):
    def __init__(self, name: str, cuts: object) -> None:
        self._restore(name, {"in_strategy": (cuts,)})
        self._bind(engine.copy, 1, ())  # type: ignore[arg-type]


def _dataset_strategy(tensors: list[Tensor]) -> Sequence[tuple[int, ...]]:
    setting = get_auto_parallel_context("dataset_strategy")
    if isinstance(setting, tuple):
        return setting
    ranks = get_auto_parallel_context("device_num") // get_auto_parallel_context("pipeline_stages")

    def cut(axis: int, size: int) -> int:
        return ranks if setting == "data_parallel" and axis == 0 and size % ranks == 0 else 1

    return [tuple(cut(axis, size) for axis, size in enumerate(x.shape)) for x in tensors]
