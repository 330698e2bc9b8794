"""Callbacks that report on a run."""

from __future__ import annotations

import math
from time import perf_counter
from typing import Any

from sporeling import _checks
from sporeling.train.callback._callback import Callback, RunContext, mean_loss, step_in_epoch


class LossMonitor(Callback):
    """Prints the loss every `per_print_times` steps. A loss that is not finite is an error."""

    def __init__(self, per_print_times: int = 1) -> None:
        self._interval = _checks.integer("LossMonitor", "per_print_times", per_print_times, 0)
        self._printed_step = 0

    def step_end(self, run_context: RunContext) -> None:
        fields = run_context.original_args()
        if fields.get("mode") == "eval" and "train_network" in fields:
            return  # `fit` reports its evaluation once, at the end of the epoch.
        loss = mean_loss(fields.net_outputs)
        place = f"epoch: {fields.get('cur_epoch_num', 1)} step: {step_in_epoch(fields)}"
        if loss is not None and not math.isfinite(loss):
            raise ValueError(f"In {place}, the loss is {loss}, so training cannot go on.")
        if fields.cur_step_num <= self._printed_step:
            self._printed_step = 0  # Another run has begun.
        if 0 < self._interval <= fields.cur_step_num - self._printed_step:
            self._printed_step = fields.cur_step_num
            print(f"{place}, loss is {loss}", flush=True)

    def on_train_epoch_end(self, run_context: RunContext) -> None:
        fields = run_context.original_args()
        if metrics := fields.get("metrics"):
            print(f"Eval result: epoch {fields.cur_epoch_num}, metrics: {metrics}", flush=True)
        super().on_train_epoch_end(run_context)


class TimeMonitor(Callback):
    """Prints the time of each epoch, and of its mean step."""

    def __init__(self, data_size: int | None = None, data_time: bool = False) -> None:
        if data_size is not None:
            _checks.integer("TimeMonitor", "data_size", data_size, 1)
        if data_time:
            raise _checks.unsupported("TimeMonitor", "data_time", data_time)
        self.data_size = data_size
        self._starts: dict[str, float] = {}  # By mode: `fit` evaluates inside a training epoch.

    def epoch_begin(self, run_context: RunContext) -> None:
        self._starts[run_context.original_args().get("mode", "")] = perf_counter()

    def epoch_end(self, run_context: RunContext) -> None:
        fields = run_context.original_args()
        mode = fields.get("mode", "")
        total = (perf_counter() - self._starts[mode]) * 1000
        each = total / (fields.get("batch_num") or self.data_size or 1)
        print(
            f"{mode.title()} epoch time: {total:.3f} ms, per step time: {each:.3f} ms", flush=True
        )


class History(Callback):
    """Keeps each epoch's last loss, as `history["net_output"]`, and its metrics by their names."""

    def __init__(self) -> None:
        self.history: dict[str, list[Any]] = {}
        self.epoch: dict[str, list[int]] = {"epoch": []}

    def epoch_end(self, run_context: RunContext) -> None:
        fields = run_context.original_args()
        if fields.get("mode") == "eval" and "train_network" in fields:
            return
        self.epoch["epoch"].append(fields.get("cur_epoch_num", 1))
        results = {"net_output": mean_loss(fields.net_outputs), **fields.get("metrics", {})}
        for name, value in results.items():
            self.history.setdefault(name, []).append(value)
