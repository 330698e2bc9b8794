"""Cells that run a network on micro-batches, for pipelines and for gradient accumulation."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

from sporeling import _checks, _state
from sporeling._native import Function, Tensor
from sporeling._structure import map_tensors, tensors_in
from sporeling.common.parameter import Parameter
from sporeling.nn.cell import Cell

__all__ = ["GradAccumulationCell", "MicroBatchInterleaved", "PipelineCell", "PipelineGradReducer"]

_copy = Function("copy")
_micro_batch = Function("micro_batch")
_open_loop = Function("open_micro_loop")
_in_each = Function("in_each_micro_batch")
_close_loop = Function("close_micro_loop")


class MicroBatched(Cell):
    """Cuts axis 0 of its inputs into micro-batches, and adds the network's results for them."""

    def __init__(self, network: Cell, micro_size: int, count_name: str = "micro_size") -> None:
        super().__init__(auto_prefix=False)
        self.network = _checks.instance(self.cls_name, "network", network, Cell)
        self.micro_size = _checks.integer(self.cls_name, count_name, micro_size, 1, 2**31 - 1)

    def construct(self, *inputs: Any) -> Any:
        return summed(self.network, self.micro_size, *inputs)

    def _only_adds(self) -> bool:
        """Whether a caller may run the micro-batches in this cell's place."""
        return type(self).construct is MicroBatched.construct and not self._is_wrapped


class PipelineCell(MicroBatched):
    """Passes `micro_size` micro-batches through the stages of `network`, and adds the results.

    `stage_config` sets `pipeline_stage` on the cells of `network` that it names by their paths.
    """

    def __init__(
        self,
        network: Cell,
        micro_size: int,
        stage_config: Mapping[str, int] | None = None,
        segment_config: None = None,
    ) -> None:
        super().__init__(network, micro_size)
        if segment_config is not None:
            raise _checks.unsupported(self.cls_name, "segment_config", segment_config)
        if stage_config is not None:
            _checks.instance(self.cls_name, "stage_config", stage_config, dict)
            cells = dict(network.cells_and_names())
            for path in stage_config:
                if path not in cells:
                    hint = _checks.suggestion(str(path), list(cells))
                    raise KeyError(
                        f"For '{self.cls_name}', the network has no cell {path!r}.{hint}"
                    )
            for path, stage in stage_config.items():
                cells[path].pipeline_stage = stage


class GradAccumulationCell(MicroBatched):
    """Adds the results of `network` for `micro_size` micro-batches, and so their gradients."""

    def __init__(self, network: Cell, micro_size: int) -> None:
        super().__init__(network, micro_size)


class MicroBatchInterleaved(MicroBatched):
    """Adds the results of `network` for `interleave_num` parts of the batch."""

    def __init__(self, network: Cell, interleave_num: int = 2) -> None:
        super().__init__(network, interleave_num, "interleave_num")

    @property
    def interleave_num(self) -> int:
        return self.micro_size


class PipelineGradReducer(Cell):
    """Divides gradients by `scale_sense`. They are reduced already, so `opt_shard` is not read."""

    def __init__(
        self, parameters: Iterable[Tensor], scale_sense: float = 1.0, opt_shard: bool | None = None
    ) -> None:
        super().__init__(auto_prefix=False)
        self._count = len(list(parameters))
        self.scale_sense = _checks.number(
            self.cls_name, "scale_sense", scale_sense, 0, exclusive=True
        )

    def construct(self, gradients: Sequence[Tensor]) -> tuple[Tensor, ...]:
        if len(gradients) != self._count:
            raise ValueError(
                f"For '{self.cls_name}', {self._count} parameters need as many gradients, "
                f"not {len(gradients)}."
            )
        if self.scale_sense == 1:
            return tuple(gradients)
        return tuple(gradient / self.scale_sense for gradient in gradients)


def summed(network: Callable[..., Any], count: int, /, *inputs: Any) -> Any:
    """The sum of the results for each micro-batch. A sharded step traces only one of them."""
    parts = _open_loop(_batches_in(inputs), count)
    if parts is None:
        return added(network(*batch) for batch in micro_batches(inputs, count))
    try:
        with _printing_for_each(count):
            result = _checked(network(*_with_batches(inputs, parts)))
        sums = _close_loop(tensors_in(result))
    except BaseException:
        _close_loop(None)
        raise
    return map_tensors(lambda _: sums, result)


@contextmanager
def _printing_for_each(count: int) -> Iterator[None]:
    """Makes what the traced micro-batch prints stand for what each of them prints."""
    recording = _state.thread.recording
    printer = None if recording is None else recording.printer
    if printer is None:
        yield
        return
    lines, tensors = len(printer.lines), len(printer.tensors)
    yield
    each = [*map(_in_each, printer.tensors[tensors:])]
    printer.lines[lines:] *= count
    printer.tensors[tensors:] = [values[index] for index in range(count) for values in each]


def micro_batches(inputs: tuple[Any, ...], count: int) -> Iterator[tuple[Any, ...]]:
    batches, joined = _batches_in(inputs), _state.thread.joined_ranks
    for index in range(count):
        yield _with_batches(inputs, [_micro_batch(x, count, index, joined) for x in batches])


def added(results: Iterable[Any]) -> Any:
    """Adds results that are arranged alike, tensor by tensor."""
    total = None
    for result in map(_checked, results):
        if total is None:
            sums = [*map(_copy, tensors_in(result))]  # The next micro-batch may write to it.
        else:
            sums = [a + b for a, b in zip(tensors_in(total), tensors_in(result), strict=True)]
        total = map_tensors(lambda _, sums=sums: sums, result)  # type: ignore[misc]
    return total


def _checked(result: Any) -> Any:
    if not tensors_in(result):
        raise TypeError(
            f"The results of micro-batches are added, so they must be tensors, not {result!r}."
        )
    return result


def _is_batch(tensor: Tensor) -> bool:
    return tensor.ndim > 0 and not isinstance(tensor, Parameter)


def _batches_in(inputs: tuple[Any, ...]) -> list[Tensor]:
    return [*filter(_is_batch, tensors_in(inputs))]


def _with_batches(inputs: tuple[Any, ...], parts: list[Tensor]) -> tuple[Any, ...]:
    rest = iter(parts)
    return map_tensors(lambda found: [next(rest) if _is_batch(x) else x for x in found], inputs)  # type: ignore[no-any-return]
