"""Chunks: the runs of rows that flow through a pipeline, so that Python runs once for many rows.

A chunk has one array for each column, with the rows on axis 0. It has at least one row, and its
memory belongs to whoever holds it. Invariant: where a stream is cut into chunks changes no row.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from threading import Event
from typing import Any

import numpy as np
from numpy.typing import NDArray

from sporeling._native import Tensor
from sporeling.dataset import config

Array = NDArray[Any]
Row = tuple[Array, ...]
Chunk = tuple[Array, ...]
Stream = Iterator[Chunk]

_CHUNK_BYTES = 2 << 20  # Small enough to stay in the cache from one transform to the next.
_CHUNK_ROWS = 1024
_PACKED_ROWS = 64


class Cancelled(BaseException):
    """Unwinds a pass that nobody waits for."""


@dataclass(frozen=True)
class Pass:
    """One pass over a pipeline. It decides every random draw."""

    seed: int
    number: tuple[int, ...] = (0,)  # The epoch, and then the turn of each `repeat`.
    shard: int | None = None  # Overrides a sharded source's own.
    # Upstream of a split, whose passes are all alike, this keeps the transforms' draws new.
    outer: Pass | None = None
    cancelled: Event = field(default_factory=Event)
    is_seeded: bool = field(default_factory=config._is_seeded)

    def turn(self, turn: int) -> Pass:
        return replace(
            self, number=(*self.number, turn), outer=self.outer and self.outer.turn(turn)
        )

    def branch(self, at: int) -> Pass:
        """A pass with other draws, for one of several datasets that are joined."""
        seed = int(self.random(0, at).integers(2**63))
        return replace(self, seed=seed, outer=self.outer and self.outer.branch(at))

    def random(self, *place: int) -> np.random.Generator:
        """A stream of its own for the stage at `place`."""
        key = (len(place), *place, *self.number)
        return np.random.default_rng(np.random.SeedSequence(self.seed, spawn_key=key))

    def check(self) -> None:
        if self.cancelled.is_set():
            raise Cancelled


def failure(place: str, cause: Exception) -> RuntimeError:
    return RuntimeError(f"The dataset failed in {place}: {type(cause).__name__}: {cause}")


def name_of(function: object) -> str:
    return repr(getattr(function, "__name__", type(function).__name__))


def as_row(values: Iterable[object]) -> Row:
    """Copies what a user's code gave, since that code may write to it again."""
    row = tuple([np.array(v.asnumpy() if isinstance(v, Tensor) else v) for v in values])
    for array in row:
        if array.dtype.kind == "O":
            kind = type(array.flat[0]).__name__ if array.size else "object"
            raise TypeError(f"a column holds numbers or strings, not {kind}")
    return row


def length(chunk: Chunk) -> int:
    return len(chunk[0])


def select(chunk: Chunk, rows: slice | Array) -> Chunk:
    return tuple([column[rows] for column in chunk])


def rows_of(chunk: Chunk) -> Iterator[Row]:
    """A scalar stays an array."""
    return (tuple([column[at, ...] for column in chunk]) for at in range(length(chunk)))


def fitting_rows(chunk: Chunk) -> int:
    """How many rows like these make a chunk of a good size."""
    row_bytes = sum(column[:1].nbytes for column in chunk)
    return max(1, min(_CHUNK_ROWS, _CHUNK_BYTES // max(1, row_bytes)))


def pack(rows: Iterable[Row], this: Pass) -> Stream:
    """Joins neighbours of like shapes and types. The first chunks are small, so they come soon."""
    waiting: list[Row] = []
    form, wanted = None, 1

    def flush() -> Chunk:
        nonlocal wanted
        chunk = tuple([np.array(column) for column in zip(*waiting, strict=True)])
        wanted = min(2 * wanted, _PACKED_ROWS, fitting_rows(chunk))
        waiting.clear()
        return chunk

    try:
        for row in rows:
            this.check()
            previous, form = form, [(array.shape, array.dtype) for array in row]
            if waiting and form != previous:
                yield flush()
            waiting.append(row)
            if len(waiting) >= wanted:
                yield flush()
    except Exception:
        if waiting:  # The rows before a bad one still arrive.
            yield flush()
        raise
    if waiting:
        yield flush()


def padded(array: Array, shape: Sequence[int | None], value: object) -> Array:
    """`array`, cut or filled up to `shape`, in which None leaves an axis alone."""
    is_text = array.dtype.kind in "SU"
    if value is not None and is_text != isinstance(value, str | bytes):
        raise TypeError(f"{array.dtype} cannot be padded with {value!r}")
    sizes = [own if size is None else size for own, size in zip(array.shape, shape, strict=True)]
    dtype = (
        np.result_type(array, np.array(value or "", array.dtype.kind)) if is_text else array.dtype
    )
    result = np.zeros(sizes, dtype) if value is None else np.full(sizes, value, dtype)
    common = tuple(map(slice, map(min, array.shape, sizes)))
    result[common] = array[common]
    return result


def are_alike(chunks: Iterable[Chunk]) -> bool:
    return len({tuple((c.shape[1:], c.dtype) for c in chunk) for chunk in chunks}) == 1


def join(chunks: Sequence[Chunk]) -> Chunk:
    return chunks[0] if len(chunks) == 1 else tuple(map(np.concatenate, zip(*chunks, strict=True)))


class Reader:
    """Takes rows from a stream by count."""

    def __init__(self, stream: Stream) -> None:
        self._stream = stream
        self._rest: Chunk | None = None

    def ready(self) -> int:
        """How many rows come next in one piece. At the end, none do."""
        self._rest = self._rest or next(self._stream, None)
        return length(self._rest) if self._rest else 0

    def take(self, count: int) -> Stream:
        """The next `count` rows, or all that are left."""
        while count and (ready := self.ready()):
            chunk, taken = self._rest or (), min(count, ready)
            self._rest = select(chunk, slice(taken, None)) if taken < ready else None
            count -= taken
            yield select(chunk, slice(taken))
