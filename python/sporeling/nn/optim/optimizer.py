"""What optimizers share: groups, rates, weight decay, loss scaling and the step count.

A step first computes all that it needs, and only then writes, so that an error or an interrupt
finds the weights and the state either all before the step or all after it.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from itertools import starmap
from operator import call
from typing import Any, NamedTuple

from sporeling import _checks, _native
from sporeling._native import Function, Tensor
from sporeling.common.parameter import Parameter, ParameterTuple
from sporeling.context import get_auto_parallel_context
from sporeling.nn.cell import Cell
from sporeling.nn.layer.container import CellList
from sporeling.nn.optim import _groups
from sporeling.ops import operations as P
from sporeling.ops.composite import HyperMap, Map

__all__ = ["Optimizer"]

_assign_add = Function("assign_add")
_count_step = Function("count_step")
_gather = Function("gather")
_mean = Function("mean")
_reshape = Function("reshape")

_WITHOUT_REPLICAS = ("stand_alone", "hybrid_parallel")

Write = tuple[Any, ...]
"""An engine function, followed by its arguments."""


class Batch(NamedTuple):
    """Weights that share a rate, and so are updated in one call."""

    rate: _groups.Rate
    positions: tuple[int, ...] | None  # `None` stands for all weights.
    decay: tuple[float, ...]

    def of(self, tensors: Sequence[Tensor]) -> Sequence[Tensor]:
        return tensors if self.positions is None else [tensors[i] for i in self.positions]


class Optimizer(Cell):
    """The base class. Call an optimizer with one gradient for each of its `parameters`.

    `parameters` is a list of weights, or of groups: dicts with `params`, and optionally `lr`,
    `weight_decay` and `grad_centralization`. A rate is a number, a list with one entry for each
    step, or a cell that is called with `global_step`. Without groups, weight decay skips names
    that contain `beta` or `gamma`. Gradients are divided by `loss_scale`.
    """

    _spared: tuple[str, ...] = ("beta", "gamma")
    _counts = False
    _default_decay: float | Cell
    # With these, a subclass that defines `construct` maps its rule over the weights.
    hyper_map = HyperMap()
    map_ = map_reverse = Map()

    def __init__(
        self,
        learning_rate: Any,
        parameters: Iterable[Any],
        weight_decay: float | Cell = 0.0,
        loss_scale: float = 1.0,
    ) -> None:
        super().__init__(auto_prefix=False)
        owner = type(self).__name__
        mode = get_auto_parallel_context("parallel_mode")
        if get_auto_parallel_context("enable_parallel_optimizer") and mode in _WITHOUT_REPLICAS:
            raise RuntimeError(
                f"For '{owner}', enable_parallel_optimizer=True needs the parallel mode "
                f"'data_parallel', 'semi_auto_parallel' or 'auto_parallel', not {mode!r}."
            )
        parameters = [*parameters] if isinstance(parameters, Iterator) else parameters
        members = _groups.read(owner, parameters, learning_rate, weight_decay, self._spared)
        self.is_group = isinstance(next(iter(parameters)), dict)
        vars(self)["_default_decay"] = weight_decay
        self.loss_scale = _checks.number(owner, "loss_scale", loss_scale, 0, exclusive=True)
        self.global_step = Parameter(Tensor([0], _native.dtype("int32")), "global_step")
        # A subclass that defines `construct` counts its steps with these two.
        self.assignadd = P.AssignAdd()
        self.global_step_increase_tensor = Tensor([1], _native.dtype("int32"))
        self._hold_rates([member.rate for member in members])
        self.parameters = ParameterTuple(member.weight for member in members)
        self._decays = tuple(member.decay for member in members)
        self.decay_flags = tuple(map(bool, self._decays))
        self._centralized = tuple(member.is_centralized for member in members)
        has_decay_schedule = any(isinstance(decay, Cell) for decay in self._decays)
        self._kernel_decays = not has_decay_schedule and not any(self._centralized)
        self._reads_step = self.dynamic_lr or has_decay_schedule or self._counts
        self._batches = self._batched(members)
        self._updated = (True,) * len(members)

    def construct(self, gradients: Sequence[Tensor]) -> Any:
        self._require_one_each(gradients)
        if not self._kernel_decays:
            gradients = self.gradients_centralization(self.decay_weight(gradients))
        if self.loss_scale != 1.0:
            gradients = self.scale_grad(gradients)
        if len(self._batches) > 1:
            self._check_gradients(gradients)
        writes = self._writes(gradients)
        if self._reads_step:
            writes.append((_assign_add, self.global_step, 1))
        else:
            writes.append((_count_step, self.global_step))
        # No bytecode runs between these calls, so Python cannot raise KeyboardInterrupt there.
        list(starmap(call, writes))
        return self._updated

    def get_lr(self) -> Any:
        """The rate of the coming step. If groups have their own, a tuple with each weight's."""
        if self.is_group_lr:
            return tuple(map(self._current, self.learning_rate))
        return self._current(self.learning_rate)

    def decay_weight(self, gradients: Sequence[Tensor]) -> tuple[Tensor, ...]:
        """Adds the weight decay to gradients that are still multiplied by `loss_scale`."""
        rows = zip(gradients, self.parameters, self._decays_now(), strict=True)
        return tuple(
            g + weight * (decay * self.loss_scale) if isinstance(decay, Tensor) or decay else g
            for g, weight, decay in rows
        )

    def get_weight_decay(self) -> Any:
        """The decay of the coming step. With groups, a tuple with each weight's."""
        decays = self._decays_now()
        return tuple(decays) if self.is_group else self._now(self._default_decay)

    def get_lr_parameter(self, param: Parameter | Sequence[Parameter]) -> Any:
        """The parameter or the schedule that holds a weight's rate. A list gives a list."""
        if isinstance(param, list | tuple):
            return [*map(self.get_lr_parameter, param)]
        name = _checks.instance("get_lr_parameter", "param", param, Parameter).name
        for at, weight in enumerate(self.parameters):
            if weight is param:
                return self.learning_rate[at] if self.is_group_lr else self.learning_rate
        raise ValueError(f"For 'get_lr_parameter', {name!r} is not in the optimizer.")

    def flatten_gradients(self, gradients: Sequence[Tensor]) -> Sequence[Tensor]:
        """Has no effect: weights are never joined into one buffer."""
        return gradients

    def gradients_centralization(self, gradients: Sequence[Tensor]) -> tuple[Tensor, ...]:
        """Subtracts the mean over all axes but the first, in the groups that ask for it.

        As in MindSpore, that applies only where the second axis is a multiple of 16.
        """
        return tuple(
            g - _mean(g, tuple(range(1, g.ndim)), True)
            if is_centralized and g.ndim > 1 and g.shape[1] % 16 == 0
            else g
            for g, is_centralized in zip(gradients, self._centralized, strict=True)
        )

    def scale_grad(self, gradients: Sequence[Tensor]) -> tuple[Tensor, ...]:
        """Divides the gradients by `loss_scale`."""
        return tuple(gradient * (1 / self.loss_scale) for gradient in gradients)

    def _writes(self, gradients: Sequence[Tensor]) -> list[Write]:
        """The calls that make one step."""
        raise NotImplementedError(f"{type(self).__name__} must define 'construct(gradients)'.")

    def _now(self, decay: float | Cell) -> Any:
        return _reshape(decay(self.global_step), ()) if isinstance(decay, Cell) else decay

    def _decays_now(self) -> list[Any]:
        values = {decay: self._now(decay) for decay in dict.fromkeys(self._decays)}
        return [values[decay] for decay in self._decays]

    def _give_up_decay_and_scale(self) -> tuple[float | Cell, ...]:
        """For a wrapper that applies them itself. Returns each weight's decay."""
        decays, self._decays = self._decays, (0.0,) * len(self._decays)
        self._batches = tuple(b._replace(decay=(0.0,) * len(b.decay)) for b in self._batches)
        self.loss_scale = 1.0
        return decays

    def _rate(self, batch: Batch) -> Any:
        rate = batch.rate if self.is_group_lr else self.learning_rate
        return self._current(rate) if self.dynamic_lr else rate

    def _current(self, rate: Any) -> Any:
        if isinstance(rate, Cell):
            return rate(self.global_step)
        return rate if rate.ndim == 0 else _gather(rate, self.global_step, 0)

    def _hold_rates(self, rates: list[_groups.Rate]) -> None:
        distinct = {id(rate): rate for rate in rates}.values()
        self.dynamic_lr = any(isinstance(rate, Cell) or rate.ndim > 0 for rate in distinct)
        self.is_group_lr = len(distinct) > 1
        self.learning_rate: Any = tuple(rates) if self.is_group_lr else rates[0]
        if self.is_group_lr:
            self._group_rates = ParameterTuple(r for r in distinct if isinstance(r, Parameter))
            if schedules := [rate for rate in distinct if isinstance(rate, Cell)]:
                self._group_schedules = CellList(schedules, auto_prefix=False)

    def _batched(self, members: list[_groups.Member]) -> tuple[Batch, ...]:
        by_rate: dict[int, list[int]] = {}
        for position, member in enumerate(members):
            by_rate.setdefault(id(member.rate), []).append(position)
        decays = [m.decay if self._kernel_decays else 0.0 for m in members]
        return tuple(
            Batch(
                members[positions[0]].rate,
                tuple(positions) if self.is_group_lr else None,
                tuple(decays[position] for position in positions),  # type: ignore[misc]
            )
            for positions in by_rate.values()
        )

    def _require_one_each(self, gradients: Sequence[Tensor]) -> None:
        if not isinstance(gradients, tuple | list):
            raise _checks.wrong_type(type(self).__name__, "gradients", "a tuple", gradients)
        if len(gradients) != len(self.parameters):
            raise RuntimeError(
                f"For '{type(self).__name__}', there are {len(self.parameters)} parameters, but "
                f"{len(gradients)} gradients."
            )

    def _check_gradients(self, gradients: Sequence[Tensor]) -> None:
        """The engine checks each batch, but only after the earlier ones are written."""
        owner = type(self).__name__
        for weight, gradient in zip(self.parameters, gradients, strict=True):
            _checks.instance(owner, "each gradient", gradient, Tensor)
            if gradient.shape != weight.shape:
                raise ValueError(
                    f"For '{owner}', {weight.name!r} has shape {weight.shape}, but its gradient "
                    f"has {gradient.shape}."
                )
