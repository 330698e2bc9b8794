"""Sources of rows in memory and in Python code, and the order in which a source is read."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sized
from copy import copy
from enum import StrEnum
from itertools import count, islice
from threading import Lock
from types import FunctionType
from typing import Any

import numpy as np

from sporeling import _checks, _native
from sporeling.dataset._arguments import Names, read_names, refuse_options
from sporeling.dataset._chunks import (
    Array,
    Chunk,
    Pass,
    Row,
    Stream,
    as_row,
    failure,
    fitting_rows,
    name_of,
    pack,
    select,
)
from sporeling.dataset._pipeline import Dataset
from sporeling.dataset.samplers import (
    DistributedSampler,
    Sampler,
    SubsetRandomSampler,
    SubsetSampler,
    _as_sampler,
)


class Shuffle(StrEnum):
    """The values of `shuffle` besides bools. `ADAPTIVE` and `PARTIAL` shuffle as `GLOBAL` does."""

    FALSE = "false"
    GLOBAL = "global"
    ADAPTIVE = "adaptive"
    PARTIAL = "partial"
    FILES = "files"
    INFILE = "infile"


class Source(Dataset):
    """Rows that can be read by index. They are shuffled, then dealt to shards, then limited."""

    def __init__(
        self,
        num_samples: int | None,
        shuffle: bool | Shuffle | None,
        num_shards: int | None,
        shard_id: int | None,
        sampler: Sampler | None,
        **refused: object,
    ) -> None:
        owner = type(self).__name__
        refuse_options(owner, refused)
        if sampler is not None and (shuffle, num_shards, shard_id) != (None, None, None):
            raise RuntimeError(f"For '{owner}', a 'sampler' excludes 'shuffle' and the shards.")
        limits = (
            [] if num_samples is None else [_checks.integer(owner, "num_samples", num_samples, 0)]
        )
        if isinstance(sampler, DistributedSampler):
            limits.append(sampler.num_samples or 0)
            shuffle = sampler.shuffle
            num_shards, shard_id, sampler = sampler.num_shards, sampler.shard_id, None
        self._sampler = None if sampler is None else _as_sampler(owner, sampler)
        self._limit = min(filter(None, limits), default=None)
        if isinstance(shuffle, Shuffle):
            if shuffle in (Shuffle.FILES, Shuffle.INFILE):
                raise _checks.unsupported(owner, "shuffle", shuffle)
            shuffle = shuffle != Shuffle.FALSE
        self._shuffles = shuffle is None or _checks.instance(owner, "shuffle", shuffle, bool)
        if (num_shards is None) != (shard_id is None):
            raise RuntimeError(
                f"For '{owner}', 'num_shards' and 'shard_id' must be given together."
            )
        if num_shards is not None:
            shards = _checks.integer(owner, "num_shards", num_shards, 1)
            self._shard = _checks.integer(owner, "shard_id", shard_id, 0, shards - 1), shards

    def _total(self) -> int:
        raise NotImplementedError

    def _read(self, indices: Array, this: Pass) -> Stream:
        raise NotImplementedError

    def _count(self, turns: int) -> int:
        if self._sampler is not None:
            return len(self._indices(Pass(0)))
        share = -(-self._total() // (self._shard[1] if self._shard else 1))
        return min(share, self._limit or share)

    def _indices(self, this: Pass) -> Array:
        total, (shard, shards) = self._total(), self._shard or (0, 1)
        if self._sampler is not None:
            return self._sampler._checked(total, this.random())[: self._limit]
        shard = shard if this.shard is None else this.shard % shards
        places = (np.arange(self._count(1)) * shards + shard) % max(total, 1)
        return this.random().permutation(total)[places] if self._shuffles else places

    def _stream(self, this: Pass) -> Stream:
        if len(indices := self._indices(this)):
            yield from self._read(indices, this)

    def _is_indexed(self) -> bool:
        return True

    def _part(self, rows: Array, fixed: Pass) -> Dataset:
        if not self._is_indexed():
            return super()._part(rows, fixed)
        part = copy(self)
        is_whole = self._sampler is None and self._limit is None
        chosen = rows if is_whole else self._indices(fixed)[rows]
        kind = SubsetRandomSampler if self._shuffles and self._sampler is None else SubsetSampler
        part._sampler, part._limit = kind(chosen.tolist()), None
        return part


class Table(Source):
    """A source with one array for each column."""

    def _arrays(self) -> Chunk:
        raise NotImplementedError

    def _total(self) -> int:
        return len(self._arrays()[0])

    def _read(self, indices: Array, this: Pass) -> Stream:
        arrays = self._arrays()
        step = fitting_rows(arrays)
        for start in range(0, len(indices), step):
            this.check()
            yield select(arrays, indices[start : start + step])


class NumpySlicesDataset(Table):
    """The slices of `data` along axis 0. A tuple or a dict gives several columns."""

    def __init__(
        self,
        data: Any,
        column_names: Names | None = None,
        num_samples: int | None = None,
        num_parallel_workers: int = 1,
        shuffle: bool | None = None,
        sampler: Sampler | None = None,
        num_shards: int | None = None,
        shard_id: int | None = None,
    ) -> None:
        super().__init__(num_samples, shuffle, num_shards, shard_id, sampler)
        owner = "NumpySlicesDataset"
        if isinstance(data, Mapping):
            defaults, columns = list(data), list(data.values())
        else:
            columns = list(data) if isinstance(data, tuple) else [data]
            defaults = [f"column_{at}" for at in range(len(columns))]
        self._columns = read_names(owner, "column_names", column_names or defaults)
        self._data = tuple(map(_as_column, columns))
        if len(self._columns) != len(columns):
            raise ValueError(
                f"For '{owner}', the data has {len(columns)} columns, but their names are "
                f"{list(self._columns)}. Several columns come as a tuple or a dict."
            )
        lengths = [len(column) for column in self._data]
        if len(set(lengths)) != 1 or 0 in lengths:
            raise ValueError(
                f"For '{owner}', the columns must have one length above 0, but have {lengths}."
            )

    def _arrays(self) -> Chunk:
        return self._data

    def _read(self, indices: Array, this: Pass) -> Stream:
        if all(column.dtype.kind != "O" for column in self._data):
            return super()._read(indices, this)
        return pack((as_row(column[at] for column in self._data) for at in indices), this)


def _as_column(data: Any) -> Array:
    """An array, of objects if the rows differ in shape."""
    try:
        column = np.asarray(data.asnumpy() if isinstance(data, _native.Tensor) else data)
    except ValueError:
        return np.fromiter(data, object)
    if column.ndim == 0:
        raise _checks.wrong_type("NumpySlicesDataset", "each column", "an array or a list", data)
    return column


class GeneratorDataset(Source):
    """The rows that Python code gives: each a tuple or a list of columns, or one value.

    A `source` with `__getitem__` and `__len__` is shuffled by default and can be sharded. Any other
    iterable, or a function that returns one, is read in order.
    """

    def __init__(
        self,
        source: Any,
        column_names: Names | None = None,
        column_types: list[object] | None = None,
        schema: None = None,
        num_samples: int | None = None,
        num_parallel_workers: int = 1,
        shuffle: bool | None = None,
        sampler: Sampler | None = None,
        num_shards: int | None = None,
        shard_id: int | None = None,
        python_multiprocessing: bool = True,
        max_rowsize: int | None = None,
        batch_sampler: None = None,
        collate_fn: None = None,
    ) -> None:
        refused = {"schema": schema, "batch_sampler": batch_sampler, "collate_fn": collate_fn}
        super().__init__(num_samples, shuffle, num_shards, shard_id, sampler, **refused)
        owner, self.source = "GeneratorDataset", source
        self._columns = read_names(owner, "column_names", column_names)
        if not self._columns:
            raise ValueError(f"For '{owner}', 'column_names' must name the columns.")
        self._types = column_types and [str(_native.dtype(t)).lower() for t in column_types]
        self._has_indices = hasattr(type(source), "__getitem__") and isinstance(source, Sized)
        if not (callable(source) or hasattr(source, "__iter__") or hasattr(source, "__getitem__")):
            raise _checks.wrong_type(owner, "source", "callable, iterable or indexable", source)
        if (self._shard is not None or self._sampler is not None) and not self._has_indices:
            raise ValueError(
                f"For '{owner}', shards and samplers need a source with __getitem__ and __len__."
            )
        self._cursor = _Cursor(source) if isinstance(source, Iterator) else None

    def _total(self) -> int:
        return len(self.source)

    def _is_indexed(self) -> bool:
        return self._has_indices

    def _count(self, turns: int) -> int:
        is_sized = isinstance(self.source, Sized)
        return super()._count(turns) if is_sized else Dataset._count(self, turns)

    def _stream(self, this: Pass) -> Stream:
        if self._has_indices:
            return super()._stream(this)
        return pack(self._checked(islice(self._in_order(), self._limit)), this)

    def _read(self, indices: Array, this: Pass) -> Stream:
        return pack(self._checked(self.source[int(at)] for at in indices), this)

    def _in_order(self) -> Iterator[object]:
        if self._cursor is not None:
            yield from self._cursor.new_pass()
        elif isinstance(self.source, Iterable) or not callable(self.source):
            yield from self.source
        else:
            yield from self.source()

    def _checked(self, items: Iterator[object]) -> Iterator[Row]:
        try:
            for item in items:
                row = _item_as_row(item)
                if len(row) != len(self._columns):
                    raise ValueError(
                        f"a row has {len(row)} values, but the columns are {list(self._columns)}"
                    )
                if self._types and (types := [array.dtype.name for array in row]) != self._types:
                    raise TypeError(f"a row has the types {types}, not {self._types}")
                yield row
        except Exception as error:
            raise failure(f"the source {name_of(self.source)}", error) from error


def _item_as_row(item: object) -> Row:
    return as_row(item if isinstance(item, tuple | list) else (item,))


class _Cursor:
    """Makes passes over a source that is its own iterator, and so has only one position."""

    def __init__(self, source: Iterator[object]) -> None:
        self._source, self._lock = source, Lock()
        self._newest_pass: object = None
        self._kept: list[Row | Exception] = []

    def new_pass(self) -> Iterator[object]:
        can_rewind = isinstance(type(self._source).__iter__, FunctionType)
        return self._rewound() if can_rewind else self._replayed()

    def _rewound(self) -> Iterator[object]:
        with self._lock:
            this_pass = self._newest_pass = object()
            items = iter(self._source)
        while True:
            with self._lock:
                if self._newest_pass is not this_pass:
                    raise RuntimeError(
                        "it is its own iterator, and another pass has restarted it. Make its "
                        "__iter__ a generator, so that each pass has its own position"
                    )
                item = next(items, this_pass)
            if item is this_pass:
                return
            yield item

    def _replayed(self) -> Iterator[Row]:
        """A generator object runs once, so its rows are kept, and so is its error."""
        for at in count():
            with self._lock:
                if at == len(self._kept):
                    try:
                        self._kept.append(_item_as_row(next(self._source)))
                    except Exception as error:
                        self._kept.append(error)
            row = self._kept[at]
            if isinstance(row, StopIteration):
                return
            if isinstance(row, Exception):
                raise row
            yield row
