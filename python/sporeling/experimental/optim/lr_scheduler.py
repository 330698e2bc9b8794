"""Schedulers, which set the rates of an optimizer's groups each time that `step` is called."""

from __future__ import annotations

from bisect import bisect_right
from collections.abc import Callable, Sequence
from math import cos, inf, pi
from typing import Any

from sporeling import _checks
from sporeling._compile_trace import refuse_replay
from sporeling._native import Tensor
from sporeling._operators import engine
from sporeling.common.dtype import float32
from sporeling.experimental.optim.optimizer import Optimizer

__all__ = [
    "ConstantLR",
    "CosineAnnealingLR",
    "CosineAnnealingWarmRestarts",
    "CyclicLR",
    "ExponentialLR",
    "LRScheduler",
    "LambdaLR",
    "LinearLR",
    "MultiStepLR",
    "MultiplicativeLR",
    "PolynomialLR",
    "ReduceLROnPlateau",
    "SequentialLR",
    "StepLR",
]

_OfEpoch = Callable[[int], float]


class _Scheduler:
    def __init__(self, optimizer: Optimizer) -> None:
        self.optimizer = _checks.instance(type(self).__name__, "optimizer", optimizer, Optimizer)

    def get_last_lr(self) -> list[Tensor]:
        """Each group's rate."""
        return [Tensor(rate, float32) for rate in self._rates()]

    def _rates(self) -> list[float]:
        refuse_replay("uses a scheduler of the learning rate")
        return [float(group["lr"]) for group in self.optimizer.param_groups]

    def _set(self, rates: Sequence[Any]) -> None:
        refuse_replay("uses a scheduler of the learning rate")
        groups = zip(self.optimizer.param_groups, self.optimizer.lrs, rates, strict=True)
        for group, held, rate in groups:
            group["lr"] = held
            engine.assign(held, rate)

    def _for_each_group(self, name: str, given: Any) -> list[Any]:
        count = len(self.optimizer.param_groups)
        values = [*given] if isinstance(given, tuple | list) else [given] * count
        if len(values) != count:
            raise ValueError(f"For '{type(self).__name__}', '{name}' needs one value, or {count}.")
        return values


class LRScheduler(_Scheduler):
    """The base class. A subclass's `get_lr` gives each group's rate for the epoch `last_epoch`.

    To resume, pass the last epoch, and give each group its first rate as `initial_lr`.
    """

    def __init__(self, optimizer: Optimizer, last_epoch: int = -1) -> None:
        super().__init__(optimizer)
        self.last_epoch = _checks.integer(type(self).__name__, "last_epoch", last_epoch, -1)
        for group in optimizer.param_groups:
            if last_epoch >= 0 and "initial_lr" not in group:
                raise KeyError(
                    f"For '{type(self).__name__}', resuming needs each group's 'initial_lr'."
                )
            group.setdefault("initial_lr", float(group["lr"]))
        self.base_lrs = [float(group["initial_lr"]) for group in optimizer.param_groups]
        self.step()

    def get_lr(self) -> Sequence[Any]:
        """The rates to set."""
        raise NotImplementedError(f"{type(self).__name__} must define 'get_lr'.")

    def step(self, epoch: float | None = None) -> None:
        """Moves on by one epoch, or to `epoch`."""
        self.last_epoch = self.last_epoch + 1 if epoch is None else epoch  # type: ignore[assignment]
        self._set(self.get_lr() if epoch is None else self._closed_form())

    def _closed_form(self) -> Sequence[Any]:
        return self.get_lr()


class _Scaling(LRScheduler):
    """Multiplies the present rates by the change in a factor, so that schedulers can be chained."""

    def _at(self, epoch: int) -> float:
        raise NotImplementedError

    def get_lr(self) -> list[float]:
        before = self._at(self.last_epoch - 1) if self.last_epoch else 1
        if not before:
            return self._closed_form()
        return [rate * self._at(self.last_epoch) / before for rate in self._rates()]

    def _closed_form(self) -> list[float]:
        return [base * self._at(self.last_epoch) for base in self.base_lrs]


class StepLR(_Scaling):
    """Multiplies by `gamma` every `step_size` epochs."""

    def __init__(
        self, optimizer: Optimizer, step_size: int, gamma: float = 0.1, last_epoch: int = -1
    ) -> None:
        self.step_size = _checks.integer("StepLR", "step_size", step_size, 1)
        self.gamma = _checks.number("StepLR", "gamma", gamma)
        super().__init__(optimizer, last_epoch)

    def _at(self, epoch: int) -> float:
        return self.gamma ** (epoch // self.step_size)


class ExponentialLR(StepLR):
    """Multiplies by `gamma` in each epoch."""

    def __init__(self, optimizer: Optimizer, gamma: float, last_epoch: int = -1) -> None:
        super().__init__(optimizer, 1, gamma, last_epoch)


class MultiStepLR(StepLR):
    """Multiplies by `gamma` at each of `milestones`."""

    def __init__(
        self,
        optimizer: Optimizer,
        milestones: Sequence[int],
        gamma: float = 0.1,
        last_epoch: int = -1,
    ) -> None:
        self.milestones = sorted(
            _checks.integer("MultiStepLR", "milestones", m) for m in milestones
        )
        super().__init__(optimizer, 1, gamma, last_epoch)

    def _at(self, epoch: int) -> float:
        return self.gamma ** bisect_right(self.milestones, epoch)


class LinearLR(_Scaling):
    """A factor that moves evenly from `start_factor` to `end_factor` in `total_iters` epochs."""

    def __init__(
        self,
        optimizer: Optimizer,
        start_factor: float = 1 / 3,
        end_factor: float = 1.0,
        total_iters: int = 5,
        last_epoch: int = -1,
    ) -> None:
        self.start_factor = _checks.number("LinearLR", "start_factor", start_factor, 0, 1)
        self.end_factor = _checks.number("LinearLR", "end_factor", end_factor, 0, 1)
        self.total_iters = _checks.integer("LinearLR", "total_iters", total_iters, 1)
        super().__init__(optimizer, last_epoch)

    def _at(self, epoch: int) -> float:
        done = min(epoch / self.total_iters, 1)
        return self.start_factor + (self.end_factor - self.start_factor) * done


class ConstantLR(_Scaling):
    """Multiplies by `factor` for the first `total_iters` epochs."""

    def __init__(
        self,
        optimizer: Optimizer,
        factor: float = 1 / 3,
        total_iters: int = 5,
        last_epoch: int = -1,
    ) -> None:
        self.factor = _checks.number("ConstantLR", "factor", factor, 0, 1)
        self.total_iters = _checks.integer("ConstantLR", "total_iters", total_iters, 0)
        super().__init__(optimizer, last_epoch)

    def _at(self, epoch: int) -> float:
        return self.factor if epoch < self.total_iters else 1


class PolynomialLR(_Scaling):
    """Falls to 0 as `(1 - epoch / total_iters) ** power`."""

    def __init__(
        self, optimizer: Optimizer, total_iters: int = 5, power: float = 1.0, last_epoch: int = -1
    ) -> None:
        self.total_iters = _checks.integer("PolynomialLR", "total_iters", total_iters, 1)
        self.power = _checks.number("PolynomialLR", "power", power, 0)
        super().__init__(optimizer, last_epoch)

    def _at(self, epoch: int) -> float:
        return float(max(1 - epoch / self.total_iters, 0) ** self.power)


class LambdaLR(LRScheduler):
    """The first rate times `lr_lambda(epoch)`. A list has a function for each group."""

    def __init__(
        self, optimizer: Optimizer, lr_lambda: _OfEpoch | Sequence[_OfEpoch], last_epoch: int = -1
    ) -> None:
        _Scheduler.__init__(self, optimizer)
        self.lr_lambdas = self._for_each_group("lr_lambda", lr_lambda)
        super().__init__(optimizer, last_epoch)

    def get_lr(self) -> list[float]:
        return self._times(self.base_lrs)

    def _times(self, rates: list[float]) -> list[float]:
        return [rate * f(self.last_epoch) for rate, f in zip(rates, self.lr_lambdas, strict=True)]


class MultiplicativeLR(LambdaLR):
    """Multiplies the present rate by `lr_lambda(epoch)`, from epoch 1 on."""

    def get_lr(self) -> list[float]:
        return self._times(self._rates()) if self.last_epoch else self._rates()


class CosineAnnealingLR(LRScheduler):
    """Follows a cosine from the first rate down to `eta_min` in `T_max` epochs, and up again."""

    def __init__(
        self, optimizer: Optimizer, T_max: int, eta_min: float = 0.0, last_epoch: int = -1
    ) -> None:
        self.T_max = _checks.integer(type(self).__name__, "the period", T_max, 1)
        self.eta_min = _checks.number(type(self).__name__, "eta_min", eta_min)
        super().__init__(optimizer, last_epoch)

    def get_lr(self) -> list[float]:
        share = (1 + cos(pi * self._phase())) / 2
        return [self.eta_min + (base - self.eta_min) * share for base in self.base_lrs]

    def _phase(self) -> float:
        return self.last_epoch / self.T_max


class CosineAnnealingWarmRestarts(CosineAnnealingLR):
    """Falls along a cosine in `T_0` epochs, and starts again, each time `T_mult` times slower."""

    def __init__(
        self,
        optimizer: Optimizer,
        T_0: int,
        T_mult: int = 1,
        eta_min: float = 0,
        last_epoch: int = -1,
    ) -> None:
        self.T_mult = _checks.integer("CosineAnnealingWarmRestarts", "T_mult", T_mult, 1)
        super().__init__(optimizer, T_0, eta_min, last_epoch)

    def _phase(self) -> float:
        left, period = self.last_epoch, self.T_max
        while self.T_mult > 1 and left >= period:
            left, period = left - period, period * self.T_mult
        return left % period / period


class CyclicLR(LRScheduler):
    """Rises evenly from `base_lr` to `max_lr`, falls back, and does so again.

    `'triangular2'` halves the height in each cycle, and `'exp_range'` multiplies it by `gamma` in
    each step. `scale_fn` gives it from the number of the cycle or of the `'iterations'`.
    """

    def __init__(
        self,
        optimizer: Optimizer,
        base_lr: float | Sequence[float],
        max_lr: float | Sequence[float],
        step_size_up: int = 2000,
        step_size_down: int | None = None,
        mode: str = "triangular",
        gamma: float = 1.0,
        scale_fn: _OfEpoch | None = None,
        scale_mode: str = "cycle",
        last_epoch: int = -1,
    ) -> None:
        _Scheduler.__init__(self, optimizer)
        owner = "CyclicLR"
        self._lows = self._for_each_group("base_lr", base_lr)
        self.max_lrs = self._for_each_group("max_lr", max_lr)
        self._up = _checks.integer(owner, "step_size_up", step_size_up, 1)
        self._down = _checks.integer(owner, "step_size_down", step_size_down or step_size_up, 1)
        self.mode = _checks.choice(owner, "mode", mode, ("triangular", "triangular2", "exp_range"))
        self.scale_mode = _checks.choice(owner, "scale_mode", scale_mode, ("cycle", "iterations"))
        self.gamma, self._scale_fn = _checks.number(owner, "gamma", gamma), scale_fn
        super().__init__(optimizer, last_epoch)

    def get_lr(self) -> list[float]:
        cycle, within = divmod(self.last_epoch, self._up + self._down)
        height = min(within / self._up, (self._up + self._down - within) / self._down)
        if self._scale_fn is not None:
            height *= self._scale_fn(cycle + 1 if self.scale_mode == "cycle" else self.last_epoch)
        elif self.mode != "triangular":
            height *= 0.5**cycle if self.mode == "triangular2" else self.gamma**self.last_epoch
        return [
            low + (high - low) * height for low, high in zip(self._lows, self.max_lrs, strict=True)
        ]


class SequentialLR(_Scheduler):
    """Hands over from each of `schedulers` to the next at its one of `milestones`."""

    def __init__(
        self,
        optimizer: Optimizer,
        schedulers: Sequence[LRScheduler],
        milestones: Sequence[int],
        last_epoch: int = -1,
    ) -> None:
        super().__init__(optimizer)
        for scheduler in schedulers:
            if (
                _checks.instance("SequentialLR", "schedulers", scheduler, LRScheduler).optimizer
                is not optimizer
            ):
                raise ValueError("For 'SequentialLR', all schedulers must have its optimizer.")
        if len(milestones) != len(schedulers) - 1:
            raise ValueError(
                "For 'SequentialLR', a milestone must lie between each two schedulers."
            )
        self._schedulers, self._starts = [*schedulers], [0, *milestones]
        self.last_epoch = _checks.integer("SequentialLR", "last_epoch", last_epoch, -1)
        self._advance(is_new=True)

    def step(self) -> None:
        """Moves on by one epoch."""
        self._advance(is_new=False)

    def _advance(self, is_new: bool) -> None:
        self.last_epoch += 1
        at = bisect_right(self._starts, self.last_epoch) - 1
        scheduler, own_epoch = self._schedulers[at], self.last_epoch - self._starts[at]
        if own_epoch and not is_new:
            scheduler.step()
        else:
            self._set(scheduler.base_lrs)
            scheduler.step(own_epoch)


class ReduceLROnPlateau(_Scheduler):
    """Multiplies by `factor` once a metric has not improved for more than `patience` steps.

    An improvement must exceed `threshold`, as a share of the best value or in `'abs'` terms.
    `cooldown` steps after a cut do not count. A cut smaller than `eps` is left out.
    """

    def __init__(
        self,
        optimizer: Optimizer,
        mode: str = "min",
        factor: float = 0.1,
        patience: int = 10,
        threshold: float = 1e-4,
        threshold_mode: str = "rel",
        cooldown: int = 0,
        min_lr: float | Sequence[float] = 0,
        eps: float = 1e-8,
    ) -> None:
        super().__init__(optimizer)
        owner = "ReduceLROnPlateau"
        self.mode = _checks.choice(owner, "mode", mode, ("min", "max"))
        self.factor = _checks.number(owner, "factor", factor, 0, 1, exclusive=True)
        self.patience = _checks.integer(owner, "patience", patience, 0)
        self.threshold = _checks.number(owner, "threshold", threshold, 0)
        self.threshold_mode = _checks.choice(
            owner, "threshold_mode", threshold_mode, ("rel", "abs")
        )
        self.cooldown = _checks.integer(owner, "cooldown", cooldown, 0)
        self.min_lrs, self.eps = self._for_each_group("min_lr", min_lr), eps
        self._lowest, self._waited, self._cooling = inf, 0, 0

    def step(self, metrics: Tensor | float) -> None:
        """Takes the latest value of the metric."""
        rates, cost = self._rates(), float(metrics) * (1 if self.mode == "min" else -1)
        margin = self.threshold * (abs(self._lowest) if self.threshold_mode == "rel" else 1)
        improves = cost < (inf if self._lowest == inf else self._lowest - margin)
        self._lowest = cost if improves else self._lowest
        self._waited = 0 if improves or self._cooling else self._waited + 1
        self._cooling = max(self._cooling - 1, 0)
        if self._waited > self.patience:
            cuts = (
                max(rate * self.factor, least)
                for rate, least in zip(rates, self.min_lrs, strict=True)
            )
            self._set(
                [
                    cut if rate - cut > self.eps else rate
                    for rate, cut in zip(rates, cuts, strict=True)
                ]
            )
            self._waited, self._cooling = 0, self.cooldown
