"""What the stages of a pipeline do to a stream of chunks."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from sporeling.dataset._chunks import (
    Array,
    Chunk,
    Pass,
    Reader,
    Stream,
    are_alike,
    failure,
    fitting_rows,
    join,
    length,
    name_of,
    pack,
    rows_of,
    select,
)
from sporeling.dataset._transform import Transform, apply_in_turn


def batch(stream: Stream, size: int, drop_remainder: bool, names: Sequence[str]) -> Stream:
    reader = Reader(stream)
    while ready := reader.ready():
        count = max(1, ready // size)
        parts = list(reader.take(count * size))
        rows = sum(map(length, parts)) // count
        if rows == size or not drop_remainder:
            _require_stackable(parts, names)
            yield tuple([column.reshape(count, rows, *column.shape[1:]) for column in join(parts)])


def _require_stackable(parts: list[Chunk], names: Sequence[str]) -> None:
    for name, (first, *others) in zip(names, zip(*parts, strict=True), strict=True):
        for other in others:
            are_texts = first.dtype.kind == other.dtype.kind and first.dtype.kind in "SU"
            if first.shape[1:] != other.shape[1:] or not (are_texts or first.dtype == other.dtype):
                raise RuntimeError(
                    f"For 'batch', the rows of column {name!r} must have one shape and type, but "
                    f"one is {first.dtype} {first.shape[1:]} and another {other.dtype} "
                    f"{other.shape[1:]}."
                )


def shuffle(stream: Stream, size: int, random: np.random.Generator) -> Stream:
    """Fills a buffer, sends a random half of it on, and fills those places again."""
    reader = Reader(stream)
    if not reader.ready():
        return
    buffer = _Buffer([*reader.take(size)])
    held = np.arange(buffer.size)
    while len(held) == size:
        leaving, staying = np.split(random.permutation(size), [size // 2])
        yield from buffer.read(leaving)
        filled = 0
        for chunk in reader.take(len(leaving)):
            buffer.write(leaving[filled : filled + length(chunk)], chunk)
            filled += length(chunk)
        held = np.concatenate([leaving[:filled], staying])
    yield from buffer.read(random.permutation(held))


class _Buffer:
    """Rows in numbered places: one chunk while they are alike, and else a chunk for each."""

    def __init__(self, chunks: list[Chunk]) -> None:
        self.size = sum(map(length, chunks))
        self._table = join(chunks) if are_alike(chunks) else None
        self._rows = [] if self._table else [row for chunk in chunks for row in _split(chunk)]

    def read(self, places: Array) -> Stream:
        if self._table is None:
            yield from (self._rows[place] for place in places)
            return
        step = fitting_rows(self._table)
        for start in range(0, len(places), step):
            yield select(self._table, places[start : start + step])

    def write(self, places: Array, chunk: Chunk) -> None:
        if self._table and not are_alike([self._table, chunk]):
            self._rows, self._table = _split(self._table), None
        if self._table:
            for column, new in zip(self._table, chunk, strict=True):
                column[places] = new
        else:
            for place, row in zip(places, _split(chunk), strict=True):
                self._rows[place] = row


def _split(chunk: Chunk) -> list[Chunk]:
    return [select(chunk, slice(at, at + 1)) for at in range(length(chunk))]


def skip(stream: Stream, count: int) -> Stream:
    for chunk in stream:
        if count < length(chunk):
            yield select(chunk, slice(count, None))
        count = max(0, count - length(chunk))


def rows_at(stream: Stream, numbers: Array) -> Stream:
    """The rows with these numbers, in the stream's order."""
    numbers, start = np.sort(numbers), 0
    for chunk in stream:
        first, end = np.searchsorted(numbers, [start, start + length(chunk)])
        if first < end:
            yield select(chunk, numbers[first:end] - start)
        if end == len(numbers):
            return
        start += length(chunk)


def keep(stream: Stream, predicate: Callable[..., object], inputs: Sequence[int]) -> Stream:
    for chunk in stream:
        try:
            kept = [bool(predicate(*row)) for row in rows_of(tuple(chunk[at] for at in inputs))]
        except Exception as error:
            raise failure(f"the filter {name_of(predicate)}", error) from error
        if any(kept):
            yield select(chunk, np.array(kept))


def call_for_each_row(
    stream: Stream, steps: list[tuple[Any, np.random.Generator]], bystanders: int, this: Pass
) -> Stream:
    """Replaces all but the first `bystanders` columns with what `steps` make of them."""
    rows = (row for chunk in stream for row in rows_of(chunk))
    results = ((*row[:bystanders], *apply_in_turn(steps, *row[bystanders:])) for row in rows)
    return pack((tuple(map(np.asarray, row)) for row in results), this)


def transform(
    stream: Stream, operation: Transform, bystanders: int, random: np.random.Generator
) -> Stream:
    """As `call_for_each_row`, for many rows at once. It takes fewer if the rows grow."""
    reader, count = Reader(stream), 1
    while ready := reader.ready():
        # Cutting a chunk that is only a little too large would leave slivers.
        (chunk,) = reader.take(ready if ready < 2 * count else count)
        if len(chunk) != bystanders + 1:
            raise RuntimeError(
                f"For 'map', {name_of(operation)} takes one column, but got "
                f"{len(chunk) - bystanders}. Map each column in a call of its own."
            )
        result = (*chunk[:bystanders], operation._apply_checked(chunk[-1], random))
        count = fitting_rows(result)
        yield result
