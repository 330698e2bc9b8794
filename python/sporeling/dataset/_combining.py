"""Stages that join streams, and that batch rows of unlike lengths."""

from __future__ import annotations

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from itertools import chain, count, islice
from typing import Any

import numpy as np

from sporeling import _checks
from sporeling.dataset._chunks import (
    Array,
    Chunk,
    Reader,
    Row,
    Stream,
    as_row,
    failure,
    name_of,
    padded,
    rows_of,
)

Padding = Mapping[str, tuple[Sequence[int | None] | None, object]]
"""For a column: the shape, in which None is the largest in the batch, and the value to pad with."""


def side_by_side(streams: Sequence[Stream]) -> Stream:
    """Ends with the shortest."""
    readers = [*map(Reader, streams)]
    while ready := min(reader.ready() for reader in readers):
        yield tuple([column for reader in readers for column in next(reader.take(ready))])


def groups(
    stream: Stream, size: int | Callable[[BatchInfo], int], drop_remainder: bool, epoch: int
) -> Iterator[tuple[BatchInfo, list[Row]]]:
    rows = chain.from_iterable(map(rows_of, stream))
    for number in count():
        info = BatchInfo(epoch, number)
        wanted = _checks.integer("batch", "each size", size(info), 1) if callable(size) else size
        group = [*islice(rows, wanted)]
        if not group or (len(group) < wanted and drop_remainder):
            return
        yield info, group


def padded_batch(rows: list[Row], names: Sequence[str], padding: Padding | None) -> Chunk:
    """With an empty `padding`, every column is padded to its largest."""

    def stacked(name: str, cells: Sequence[Array]) -> Array:
        if padding is not None and (name in padding or not padding):
            wanted, value = padding.get(name, (None, None))
            largest = np.max([cell.shape for cell in cells], 0).tolist()
            shape = [*map(lambda size, most: most if size is None else size, wanted or (), largest)]
            if wanted is not None and len(wanted) != len(largest):
                raise ValueError(f"{name!r} has the shape {cells[0].shape}, unlike {wanted}")
            cells = [padded(cell, shape or largest, value) for cell in cells]
        if len(shapes := {cell.shape for cell in cells}) > 1:
            raise ValueError(f"the rows of {name!r} have the shapes {sorted(shapes)}")
        return np.stack(cells)[None]

    return tuple(map(stacked, names, zip(*rows, strict=True)))


def buckets(
    stream: Stream,
    measure: Callable[[Row], int],
    boundaries: Sequence[int],
    sizes: Sequence[int],
    drop_remainder: bool,
) -> Iterator[tuple[int, list[Row]]]:
    """Each bucket's number and rows, as soon as it is full."""
    waiting: dict[int, list[Row]] = defaultdict(list)
    for row in chain.from_iterable(map(rows_of, stream)):
        bucket = bisect_right(boundaries, measure(row))
        waiting[bucket].append(row)
        if len(waiting[bucket]) == sizes[bucket]:
            yield bucket, waiting.pop(bucket)
    if not drop_remainder:
        yield from sorted(waiting.items())


class BatchInfo:
    """What a `per_batch_map` gets last, and a function for `batch_size` gets alone."""

    def __init__(self, epoch: int, batch: int) -> None:
        self._epoch, self._batch = epoch, batch

    def get_epoch_num(self) -> int:
        """The epoch, from 0."""
        return self._epoch

    def get_batch_num(self) -> int:
        """The batch within the epoch, from 0."""
        return self._batch


def mapped_batch(
    rows: list[Row], function: Callable[..., Any], inputs: Sequence[int], info: BatchInfo
) -> Row:
    """Gives `function` a list for each input. Its outputs come before the other columns."""
    columns = [[*cells] for cells in zip(*rows, strict=True)]
    try:
        results = function(*(columns[at] for at in inputs), info)
        outputs = as_row(results if isinstance(results, tuple) else (results,))
    except Exception as error:
        raise failure(f"the per_batch_map {name_of(function)}", error) from error
    return outputs + tuple(
        [np.stack(cells) for at, cells in enumerate(columns) if at not in inputs]
    )
