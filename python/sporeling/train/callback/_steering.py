"""Callbacks that stop a run or change its learning rate."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from sporeling import _checks, _glue
from sporeling.common.parameter import Parameter
from sporeling.train.callback._callback import Callback, RunContext, mean_loss

_BETTER_WHEN_SMALLER = ("loss", "mae", "mse", "perplexity", "distance", "error")


class _Watching(Callback):
    """Follows one result over the epochs, and counts those since it last improved."""

    def __init__(
        self, monitor: str, min_delta: float, patience: int, verbose: bool, mode: str
    ) -> None:
        owner = type(self).__name__
        self.monitor = _checks.instance(owner, "monitor", monitor, str)
        self.min_delta = abs(_checks.number(owner, "min_delta", min_delta))
        self.patience = _checks.integer(owner, "patience", patience, 0)
        self.verbose = _checks.instance(owner, "verbose", verbose, bool)
        self.mode = _checks.choice(owner, "mode", mode, ("auto", "min", "max"))
        looks_like_error = any(word in monitor.lower() for word in _BETTER_WHEN_SMALLER)
        self._sign = -1 if mode == "min" or (mode == "auto" and looks_like_error) else 1
        self._restart()

    def on_train_begin(self, run_context: RunContext) -> None:
        self._restart()

    def on_train_end(self, run_context: RunContext) -> None:
        if not self._has_watched:
            _glue.note(
                f"{type(self).__name__} never saw {self.monitor!r}: only Model.fit evaluates. "
                "Use fit, or monitor='loss'."
            )

    def _restart(self) -> None:
        self.best, self.wait = -self._sign * math.inf, 0
        self._has_watched = False

    def _has_improved(self, fields: Any) -> bool | None:
        """Takes in this epoch's result. `None` says that the epoch has none."""
        results = fields.get("eval_results", {})
        if self.monitor in results:
            current = float(np.mean(results[self.monitor]))
        elif self.monitor == "loss" and (loss := mean_loss(fields.net_outputs)) is not None:
            current = loss
        elif results:
            raise ValueError(
                f"For '{type(self).__name__}', 'monitor' must be 'loss' or one of {list(results)}, "
                f"but got {self.monitor!r}.{_checks.suggestion(self.monitor, results)}"
            )
        else:
            return None
        self._has_watched = True
        if self._sign * (current - self.best) > self.min_delta:
            self.best, self.wait = current, 0
            return True
        self.wait += 1
        return False


class EarlyStopping(_Watching):
    """Stops training once `monitor` has not improved by `min_delta` for `patience` epochs.

    With a `baseline`, only a result that beats it counts as an improvement.
    """

    def __init__(
        self,
        monitor: str = "eval_loss",
        min_delta: float = 0,
        patience: int = 0,
        verbose: bool = False,
        mode: str = "auto",
        baseline: float | None = None,
        restore_best_weights: bool = False,
    ) -> None:
        owner = "EarlyStopping"
        self.baseline = None if baseline is None else _checks.number(owner, "baseline", baseline)
        self.restore_best_weights = _checks.instance(
            owner, "restore_best_weights", restore_best_weights, bool
        )
        super().__init__(monitor, min_delta, patience, verbose, mode)

    def on_train_epoch_end(self, run_context: RunContext) -> None:
        fields = run_context.original_args()
        has_improved = self._has_improved(fields)
        if has_improved and self.restore_best_weights:
            self._best_weights = [(p, p.clone()) for p in fields.train_network.get_parameters()]
        if has_improved is False and self.wait >= self.patience:
            self.stopped_epoch = fields.cur_epoch_num
            run_context.request_stop()
            for parameter, best in self._best_weights:
                parameter.set_data(best)

    def on_train_end(self, run_context: RunContext) -> None:
        super().on_train_end(run_context)
        self._best_weights = []
        if self.stopped_epoch and self.verbose:
            print(f"Epoch {self.stopped_epoch:05}: early stopping")

    def _restart(self) -> None:
        super()._restart()
        self.stopped_epoch = 0
        self._best_weights = list[tuple[Parameter, Parameter]]()
        if self.baseline is not None:
            self.best = self.baseline


class ReduceLROnPlateau(_Watching):
    """Multiplies the rate by `factor` once `monitor` has not improved for `patience` epochs.

    It then rests for `cooldown` epochs.
    """

    _resting: int

    def __init__(
        self,
        monitor: str = "eval_loss",
        factor: float = 0.1,
        patience: int = 10,
        verbose: bool = False,
        mode: str = "auto",
        min_delta: float = 1e-4,
        cooldown: int = 0,
        min_lr: float = 0,
    ) -> None:
        super().__init__(monitor, min_delta, patience, verbose, mode)
        owner = "ReduceLROnPlateau"
        self.factor = _checks.number(owner, "factor", factor, 0, 1, exclusive=True)
        self.cooldown = _checks.integer(owner, "cooldown", cooldown, 0)
        self.min_lr = _checks.number(owner, "min_lr", min_lr, 0)

    def on_train_epoch_end(self, run_context: RunContext) -> None:
        fields = run_context.original_args()
        rate, has_improved = _fixed_rate(self, fields), self._has_improved(fields)
        if has_improved is not None and self._resting:
            self._resting -= 1
            self.wait = 0
        elif has_improved is False and self.wait >= self.patience and float(rate) > self.min_lr:
            rate.set_data(max(float(rate) * self.factor, self.min_lr))
            self._resting, self.wait = self.cooldown, 0
            if self.verbose:
                print(f"Epoch {fields.cur_epoch_num:05}: the learning rate is {float(rate):g}")

    def _restart(self) -> None:
        super()._restart()
        self._resting = 0


class LearningRateScheduler(Callback):
    """After each step, sets the rate to `learning_rate_function(rate, step)`."""

    def __init__(self, learning_rate_function: Callable[[float, int], float]) -> None:
        if not callable(learning_rate_function):
            raise _checks.wrong_type(
                type(self).__name__, "learning_rate_function", "callable", learning_rate_function
            )
        self.learning_rate_function = learning_rate_function

    def step_end(self, run_context: RunContext) -> None:
        fields = run_context.original_args()
        if fields.mode == "train":
            rate = _fixed_rate(self, fields)
            rate.set_data(float(self.learning_rate_function(float(rate), fields.cur_step_num)))


def _fixed_rate(callback: Callback, fields: Any) -> Parameter:
    optimizer = fields.optimizer or getattr(fields.train_network, "optimizer", None)
    rate = getattr(optimizer, "learning_rate", None)
    if not isinstance(rate, Parameter) or rate.ndim:
        raise ValueError(
            f"'{type(callback).__name__}' needs an optimizer with one fixed learning rate, "
            "not a schedule or a rate for each group."
        )
    return rate
