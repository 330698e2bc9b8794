"""Feeding a training step of one's own from a dataset. Rows always pass through Python."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from itertools import islice
from typing import Any

from sporeling import _checks
from sporeling._checks import NoEffect
from sporeling.train._run import Feed, Row

__all__ = ["DatasetHelper", "data_sink"]


def _endless(feed: Feed) -> Iterator[Row]:
    with feed:
        yield from feed.endless()


def data_sink(
    fn: Callable[..., Any],
    dataset: Any,
    sink_size: int = 1,
    jit_config: object = None,
    input_signature: object = None,
) -> Callable[[], Any]:
    """A function that calls `fn` on the next `sink_size` rows, and returns the last result.

    The dataset starts again when it ends. With a `jit_config`, `fn` is compiled.
    """
    from sporeling.common.api import jit

    if not callable(fn):
        raise _checks.wrong_type("data_sink", "fn", "callable", fn)
    count = _checks.integer("data_sink", "sink_size", sink_size, 1)
    rows = _endless(Feed("data_sink", "dataset", dataset, -1))
    step = fn if jit_config is None else jit(fn)

    def run() -> Any:
        for row in islice(rows, count):
            result = step(*row)
        return result

    return run


class DatasetHelper:
    """Each loop over it gives an epoch of rows as tuples, or in sink mode `sink_size` of them."""

    def __init__(
        self,
        dataset: Any,
        dataset_sink_mode: bool = True,
        sink_size: int = -1,
        epoch_num: NoEffect[int] = 1,
    ) -> None:
        owner = "DatasetHelper"
        sinks = _checks.instance(owner, "dataset_sink_mode", dataset_sink_mode, bool)
        _checks.positive_or_all(owner, "sink_size", sink_size)
        self._dataset, feed = dataset, Feed(owner, "dataset", dataset, -1)
        self._count = sink_size if sinks and sink_size > 0 else feed.size
        self._rows = _endless(feed)

    def __iter__(self) -> Iterator[Row]:
        return islice(self._rows, self._count)

    def sink_size(self) -> int:
        """How many rows a loop gives."""
        return self._count
