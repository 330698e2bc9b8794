"""The base class of callbacks, and what they are told about a run."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, Self

import numpy as np

from sporeling import _checks
from sporeling._structure import tensors_in

EVENTS = ("begin", "epoch_begin", "step_begin", "step_end", "epoch_end", "end")


class _InternalCallbackParam(dict[str, Any]):
    """The fields of a run, by key or by attribute. MindSpore's tests import it by this name."""

    def __getattr__(self, name: str) -> Any:
        if name not in self:
            hint = _checks.suggestion(name, self)
            raise AttributeError(f"The run has no field {name!r} at this point.{hint}")
        return self[name]

    def __setattr__(self, name: str, value: object) -> None:
        self[name] = value


class RunContext:
    """What each hook receives: the fields of the run, and a way to stop it."""

    def __init__(self, original_args: dict[str, Any]) -> None:
        self._fields = _checks.instance("RunContext", "original_args", original_args, dict)
        self._stop_requested = False

    def original_args(self) -> Any:
        """The fields, such as `cur_step_num` and `net_outputs`, by key or by attribute."""
        return self._fields

    def request_stop(self) -> None:
        """Ends the run after the current step. The hooks that end the epoch and the run fire."""
        self._stop_requested = True

    def get_stop_requested(self) -> bool:
        """Whether a callback has called `request_stop`."""
        return self._stop_requested


class Callback:
    """The base class. A callback is entered as a context manager for the length of a run.

    Each `on_train_` and `on_eval_` hook calls, by default, the hook without that prefix.
    """

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: Any) -> None: ...
    def begin(self, run_context: RunContext) -> None:
        """Called before a run of either kind."""

    def epoch_begin(self, run_context: RunContext) -> None:
        """Called before each epoch."""

    def step_begin(self, run_context: RunContext) -> None:
        """Called before each step."""

    def step_end(self, run_context: RunContext) -> None:
        """Called after each step."""

    def epoch_end(self, run_context: RunContext) -> None:
        """Called after each epoch."""

    def end(self, run_context: RunContext) -> None:
        """Called after a run of either kind."""

    def on_train_begin(self, run_context: RunContext) -> None:
        """Called before training."""
        self.begin(run_context)

    def on_train_epoch_begin(self, run_context: RunContext) -> None:
        """Called before each epoch of training."""
        self.epoch_begin(run_context)

    def on_train_step_begin(self, run_context: RunContext) -> None:
        """Called before each step of training."""
        self.step_begin(run_context)

    def on_train_step_end(self, run_context: RunContext) -> None:
        """Called after each step of training."""
        self.step_end(run_context)

    def on_train_epoch_end(self, run_context: RunContext) -> None:
        """Called after each epoch of training."""
        self.epoch_end(run_context)

    def on_train_end(self, run_context: RunContext) -> None:
        """Called after training."""
        self.end(run_context)

    def on_eval_begin(self, run_context: RunContext) -> None:
        """Called before an evaluation."""
        self.begin(run_context)

    def on_eval_epoch_begin(self, run_context: RunContext) -> None:
        """Called before each epoch of an evaluation."""
        self.epoch_begin(run_context)

    def on_eval_step_begin(self, run_context: RunContext) -> None:
        """Called before each step of an evaluation."""
        self.step_begin(run_context)

    def on_eval_step_end(self, run_context: RunContext) -> None:
        """Called after each step of an evaluation."""
        self.step_end(run_context)

    def on_eval_epoch_end(self, run_context: RunContext) -> None:
        """Called after each epoch of an evaluation."""
        self.epoch_end(run_context)

    def on_eval_end(self, run_context: RunContext) -> None:
        """Called after an evaluation."""
        self.end(run_context)


class LambdaCallback(Callback):
    """Takes its hooks as keywords, such as `on_train_step_end=lambda run_context: ...`."""

    def __init__(self, **hooks: Callable[[RunContext], object] | None) -> None:
        known = [f"on_{mode}_{event}" for mode in ("train", "eval") for event in EVENTS]
        for name, hook in hooks.items():
            if name not in known:
                hint = _checks.suggestion(name, known)
                raise TypeError(f"For 'LambdaCallback', there is no hook {name!r}.{hint}")
            if callable(hook):
                setattr(self, name, hook)
            elif hook is not None:
                raise _checks.wrong_type("LambdaCallback", name, "callable", hook)


def mean_loss(outputs: object) -> float | None:
    """The mean of the first tensor that a step returned, if it returned one."""
    if tensors := tensors_in(outputs):
        return float(np.mean(tensors[0].asnumpy(), dtype=np.float64))
    first = outputs[0] if isinstance(outputs, tuple | list) and outputs else outputs
    return float(first) if isinstance(first, int | float) else None


def step_in_epoch(fields: Any) -> int:
    """The current step's place in its epoch, counted from 1."""
    return int((fields.cur_step_num - 1) % fields.batch_num + 1)
