"""Cells that join a network with its loss and its optimizer. They keep parameter names."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Any

from sporeling import _checks, _native, _state
from sporeling._autodiff import Gradient, Weights, watch_weights, with_zeros_for
from sporeling._native import Function, Tensor
from sporeling._structure import map_tensors, results_in
from sporeling.common.parameter import Parameter, ParameterTuple
from sporeling.context import get_auto_parallel_context
from sporeling.nn.cell import Cell
from sporeling.nn.optim.optimizer import Optimizer
from sporeling.nn.wrap._pipeline import GradAccumulationCell as GradAccumulationCell
from sporeling.nn.wrap._pipeline import MicroBatched, added, micro_batches, summed
from sporeling.nn.wrap._pipeline import MicroBatchInterleaved as MicroBatchInterleaved
from sporeling.nn.wrap._pipeline import PipelineCell as PipelineCell
from sporeling.nn.wrap._virtual_dataset import VirtualDatasetCellTriple as VirtualDatasetCellTriple
from sporeling.nn.wrap._virtual_dataset import _VirtualDatasetCell as _VirtualDatasetCell
from sporeling.nn.wrap.grad_reducer import REPLICATING_MODES, reduce_gradients
from sporeling.ops.composite import GradOperation, HyperMap

__all__ = [
    "ForwardValueAndGrad",
    "GradAccumulationCell",
    "MicroBatchInterleaved",
    "ParameterUpdate",
    "PipelineCell",
    "TrainOneStepCell",
    "VirtualDatasetCellTriple",
    "WithEvalCell",
    "WithGradCell",
    "WithLossCell",
]

_assign = Function("assign")
_full_like = Function("full_like")


class WithLossCell(Cell):
    """Takes data and labels, and returns `loss_fn(backbone(data), label)`."""

    def __init__(self, backbone: Cell, loss_fn: Cell) -> None:
        super().__init__(auto_prefix=False)
        self._backbone = backbone
        self._loss_fn = loss_fn

    def construct(self, data: Any, label: Any) -> Any:
        return self._loss_fn(self._backbone(data), label)

    @property
    def backbone_network(self) -> Cell:
        return self._backbone


class WithEvalCell(Cell):
    """Takes data and labels, and returns the loss, the network's output and the labels."""

    def __init__(self, network: Cell, loss_fn: Cell, add_cast_fp32: bool = False) -> None:
        super().__init__(auto_prefix=False)
        self._network = network
        self._loss_fn = loss_fn
        self.add_cast_fp32 = _checks.instance("WithEvalCell", "add_cast_fp32", add_cast_fp32, bool)

    def construct(self, data: Any, label: Any) -> Any:
        outputs = self._network(data)
        if self.add_cast_fp32:
            outputs = outputs.astype("float32")
            label = label.astype("float32") if label.dtype.is_floating_point else label
        return self._loss_fn(outputs, label), outputs, label


class ForwardValueAndGrad(Cell):
    """Returns the network's output and the gradients that `GradOperation` gives for these flags."""

    def __init__(
        self,
        network: Callable[..., Any],
        weights: Weights = None,
        get_all: bool = False,
        get_by_list: bool = False,
        sens_param: bool = False,
    ) -> None:
        super().__init__(auto_prefix=False)
        owner = "ForwardValueAndGrad"
        self.get_all = _checks.instance(owner, "get_all", get_all, bool)
        self.get_by_list = _checks.instance(owner, "get_by_list", get_by_list, bool)
        if get_by_list and not isinstance(weights, tuple | list):
            raise _checks.wrong_type(owner, "weights", "a ParameterTuple", weights)
        self.network, self.weights, self.sens_param = network, weights, sens_param
        positions = "all" if get_all else None if get_by_list else (0,)
        watched = weights if get_by_list else None
        self._both = Gradient(network, positions, watched, with_value=True, takes_seed=sens_param)

    def construct(self, *inputs: Any) -> Any:
        return self._both(*inputs)


class WithGradCell(Cell):
    """Returns the gradients of the trainable weights, seeded with `sens`. It turns training on."""

    def __init__(self, network: Cell, loss_fn: Cell | None = None, sens: Any = None) -> None:
        super().__init__(auto_prefix=False)
        self.network, self.loss_fn, self.sens = network, loss_fn, sens
        self.weights = ParameterTuple(network.trainable_params())
        self.network_with_loss = network if loss_fn is None else WithLossCell(network, loss_fn)
        self.network_with_loss.set_train()

    def construct(self, *inputs: Any) -> Any:
        seeds = () if self.sens is None else (self.sens,)
        gradient = Gradient(self.network_with_loss, None, self.weights, takes_seed=bool(seeds))
        return gradient(*inputs, *seeds)


class ParameterUpdate(Cell):
    """Writes its input into `param`, and returns the input."""

    def __init__(self, param: Parameter) -> None:
        super().__init__(auto_prefix=False)
        self._param = _checks.instance("ParameterUpdate", "param", param, Parameter)

    def construct(self, x: Tensor) -> Any:
        _assign(self._param, x)
        return x


class TrainOneStepCell(Cell):
    """Takes the inputs of `network`, updates the weights, and returns the loss from before that.

    `sens` multiplies the gradients. With `return_grad`, the result is the loss and a dict of the
    gradients by name. The cell does not call `set_train`.
    """

    def __init__(
        self,
        network: Cell,
        optimizer: Optimizer,
        sens: float | None = None,
        return_grad: bool = False,
    ) -> None:
        super().__init__(auto_prefix=False)
        owner = type(self).__name__
        if not callable(network):
            raise _checks.wrong_type(owner, "network", "a Cell", network)
        if not hasattr(optimizer, "parameters"):
            raise _checks.wrong_type(owner, "optimizer", "an Optimizer", optimizer)
        self.network = network
        self.optimizer = optimizer
        self.weights = optimizer.parameters
        self.sens = 1.0 if sens is None else _checks.number(owner, "sens", sens)
        self.return_grad = _checks.instance(owner, "return_grad", return_grad, bool)
        # Subclasses that write their own step use these.
        self.hyper_map, self.parallel_mode = HyperMap(), get_auto_parallel_context("parallel_mode")
        self.reducer_flag = self.parallel_mode in REPLICATING_MODES
        self.grad = GradOperation(get_by_list=True, sens_param=True)

    def construct(self, *inputs: Any) -> Any:
        weights = self.weights
        loss, gradients = self._loss_and_gradients(inputs)
        reduced = self.grad_reducer(tuple(gradients))
        self.optimizer(reduced)
        if self.return_grad:
            return loss, {w.name: gradient for w, gradient in zip(weights, reduced, strict=True)}
        return loss

    def _loss_and_gradients(self, inputs: tuple[Any, ...]) -> tuple[Any, list[Tensor]]:
        if isinstance(self.network, MicroBatched):
            return self._accumulate(inputs)
        if (steps := get_auto_parallel_context("grad_accumulation_step")) > 1:
            return self._accumulate(inputs, steps)
        return self._differentiate(self.network, inputs)

    def _seeds(self, outputs: list[Tensor]) -> list[Tensor] | None:
        return None if self.sens == 1.0 else [_full_like(y, self.sens, None) for y in outputs]

    def _differentiate(
        self, network: Callable[..., Any], inputs: tuple[Any, ...]
    ) -> tuple[Any, list[Tensor]]:
        with _native.Tape() as tape:
            frozen = watch_weights(tape, self.weights)
            loss = network(*inputs)
        outputs = results_in(loss)
        seeds = self._seeds(outputs)
        return loss, with_zeros_for(frozen, self.weights, tape.gradients(outputs, seeds))

    def _accumulate(self, inputs: tuple[Any, ...], steps: int = 0) -> tuple[Any, list[Tensor]]:
        """The network's own micro-batches are added, and the context's `steps` are averaged."""
        network: Any = self.network
        if not steps and (_state.sharded or not network._only_adds()):
            return self._differentiate(network, inputs)
        body, count = (
            (self._share(steps), steps) if steps else (network.network, network.micro_size)
        )
        if _state.sharded:
            return self._differentiate(partial(summed, body, count), inputs)
        # One tape for each micro-batch lets go of its activations before the next begins.
        loss, gradients = added(self._differentiate(body, x) for x in micro_batches(inputs, count))
        return loss, gradients

    def _share(self, steps: int) -> Callable[..., Any]:
        def share(*inputs: Any) -> Any:
            return map_tensors(lambda losses: [y / steps for y in losses], self.network(*inputs))

        return share

    def grad_reducer(self, gradients: tuple[Tensor, ...]) -> tuple[Tensor, ...]:
        """Sums or averages the gradients over the ranks, in the data and hybrid modes.

        In the semi-auto mode they are those of the whole batch already.
        """
        if get_auto_parallel_context("parallel_mode") not in REPLICATING_MODES:
            return gradients
        mean = get_auto_parallel_context("gradients_mean")
        return reduce_gradients(self.weights, gradients, mean=mean)
