"""What training and evaluation share: firing callbacks, and taking rows from a dataset."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import ExitStack
from typing import Any, Self

from sporeling import _checks
from sporeling.train.callback._callback import EVENTS, Callback, RunContext, _InternalCallbackParam

Row = tuple[Any, ...]


def callback_list(owner: str, callbacks: object) -> list[Callback]:
    if callbacks is None:
        return []
    listed: list[Any] = [*callbacks] if isinstance(callbacks, list | tuple) else [callbacks]
    for callback in listed:
        if not isinstance(callback, Callback):
            raise _checks.wrong_type(owner, "callbacks", "a Callback or a list of them", callback)
    return listed


def enter_all(stack: ExitStack, callbacks: list[Callback]) -> list[Callback]:
    """As in MindSpore, a callback may name another to take its place by returning it."""
    entered = [stack.enter_context(callback) for callback in callbacks]
    return [a if isinstance(a, Callback) else b for a, b in zip(entered, callbacks, strict=True)]


class Run:
    """One training or evaluation, as its callbacks see it."""

    def __init__(self, mode: str, callbacks: list[Callback], fields: dict[str, Any]) -> None:
        self.callbacks = callbacks
        self.fields = _InternalCallbackParam(fields)
        self.fields.update(mode=mode, cur_step_num=0, net_outputs=None, list_callback=callbacks)
        self.context = RunContext(self.fields)
        self._hooks = {
            event: [getattr(callback, f"on_{mode}_{event}") for callback in callbacks]
            for event in EVENTS
        }

    def fire(self, event: str) -> None:
        for hook in self._hooks[event]:
            hook(self.context)

    @property
    def is_stopping(self) -> bool:
        return self.context.get_stop_requested()


class Feed:
    """A dataset's rows, pass after pass, from one iterator. The dataset is duck-typed."""

    def __init__(self, owner: str, name: str, dataset: Any, passes: int, skipped: int = 0) -> None:
        if not all(hasattr(dataset, m) for m in ("get_dataset_size", "create_tuple_iterator")):
            expected = "a dataset, with 'get_dataset_size' and 'create_tuple_iterator'"
            raise _checks.wrong_type(owner, name, expected, dataset)
        self.size: int = dataset.get_dataset_size()
        self._emptiness = f"For '{owner}', '{name}' gives no rows"
        if self.size == 0:
            raise ValueError(f"{self._emptiness}. Does 'drop_remainder' drop its only batch?")
        self.dataset, self._passes, self._skipped = dataset, passes, skipped
        self._is_mid_pass = False

    def __enter__(self) -> Self:
        self._iterator = self.dataset.create_tuple_iterator(num_epochs=self._passes, do_copy=True)
        if hasattr(self._iterator, "_resume_after"):
            self._iterator._resume_after(self._skipped)
        return self

    def __exit__(self, *error: object) -> None:
        if self._iterator is not self.dataset and hasattr(self._iterator, "stop"):
            self._iterator.stop()
        self.rewind()

    def one_pass(self) -> Iterator[Row]:
        self._is_mid_pass, is_empty = True, True
        for row in self._iterator:
            is_empty = False
            yield tuple(row) if isinstance(row, tuple | list) else (row,)
        if is_empty:
            raise RuntimeError(
                f"{self._emptiness} in this epoch. Its iterator must start again after 'reset'."
            )
        self.rewind()

    def endless(self) -> Iterator[Row]:
        while True:
            yield from self.one_pass()

    def rewind(self) -> None:
        if self._is_mid_pass and hasattr(self.dataset, "reset"):
            self.dataset.reset()
        self._is_mid_pass = False
