"""`Dataset`: a description of a stream of rows. Each method gives a new one and reads nothing."""

from __future__ import annotations

import itertools
import os
import secrets
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from sporeling import _checks, _missing, _processes, _state
from sporeling.dataset import _combining, _stages, config
from sporeling.dataset._arguments import (
    Names,
    distinct,
    read_names,
    refuse_options,
    split_sizes,
)
from sporeling.dataset._chunks import Chunk, Pass, Reader, Row, Stream, failure, length
from sporeling.dataset._iterators import DictIterator, TupleIterator
from sporeling.dataset._transform import flattened, takes_chunks

_WITHOUT_END = 2**62


class Dataset:
    """Rows with named columns. Iterating gives lists of tensors."""

    _columns: tuple[str, ...]
    _seeds_drawn = 0
    _shard: tuple[int, int] | None = None  # The source's `shard_id` and `num_shards`.
    _depth = 0  # The stages since the source. It keeps their random streams apart.
    _batch_size = _repeat_count = 1
    _is_endless = False
    _counted: int | None = None
    _classes: dict[str, int] | None = None

    def _stream(self, this: Pass) -> Stream:
        raise NotImplementedError

    def _count(self, turns: int) -> int:
        """The rows in a pass, if an endless `repeat` makes `turns`. By default, it makes a pass."""
        if self._counted is None:
            self._counted = sum(map(length, self._stream(Pass(self._draw_seed()))))
        return self._counted

    def map(
        self,
        operations: Any,
        input_columns: Names | None = None,
        output_columns: Names | None = None,
        num_parallel_workers: int | None = None,
        *,
        column_order: Names | None = None,
        **kwargs: object,
    ) -> Dataset:
        """Passes `input_columns`, by default the first, through one operation or a list of them.

        The outputs take the places of the inputs. If there are more or fewer, they come first.
        """
        refuse_options("map", kwargs)
        steps = flattened("map", "operations", operations)
        inputs = self._places("map", "input_columns", input_columns) or [0]
        outputs = read_names("map", "output_columns", output_columns)
        read = [self._columns[at] for at in inputs]
        outputs = outputs or tuple(read)
        others = [at for at in range(len(self._columns)) if at not in inputs]
        # While the operations run, a chunk holds the other columns and then theirs.
        names = [*(self._columns[at] for at in others), *outputs]
        if len(outputs) == len(inputs):
            order = [[*others, *inputs].index(at) for at in range(len(names))]
        else:
            order = [*range(len(others), len(names)), *range(len(others))]

        def rearranged(chunk: Chunk) -> Chunk:
            if len(chunk) != len(names):
                raise RuntimeError(
                    f"For 'map', the operations give {len(chunk) - len(others)} columns, but the "
                    f"output columns are {list(outputs)}. Name each in 'output_columns'."
                )
            return tuple([chunk[at] for at in order])

        def run(this: Pass) -> Stream:
            stream = _columns_at(self._stream(this), [*others, *inputs])
            drawing = this.outer or this
            seeded = [(step, drawing.random(self._depth + 1, at)) for at, step in enumerate(steps)]
            while seeded and takes_chunks(seeded[0][0]):
                step, random = seeded.pop(0)
                stream = _stages.transform(stream, step, len(others), random)
            if seeded:
                stream = _stages.call_for_each_row(stream, seeded, len(others), this)
            return (rearranged(chunk) for chunk in stream)

        columns = distinct("map", [names[at] for at in order])
        mapped = _Stage(self, run, self._count, columns)
        mapped._from_part = lambda *part: self._part(*part).map(steps, read, outputs)
        return mapped if column_order is None else mapped.project(column_order)

    def batch(
        self,
        batch_size: int | Callable[[Any], int],
        drop_remainder: bool = False,
        num_parallel_workers: int | None = None,
        *,
        per_batch_map: Callable[..., Any] | None = None,
        input_columns: Names | None = None,
        output_columns: Names | None = None,
        pad_info: _combining.Padding | None = None,
        **kwargs: object,
    ) -> Dataset:
        """Stacks each `batch_size` rows into one. The last batch may be smaller.

        `per_batch_map` takes a list of rows for each of `input_columns`, and an object with
        `get_epoch_num()` and `get_batch_num()`. It gives a tuple of such lists. `batch_size` may
        be a function of that object.
        """
        refuse_options("batch", kwargs)
        size = -1 if callable(batch_size) else _checks.integer("batch", "batch_size", batch_size, 1)
        _checks.instance("batch", "drop_remainder", drop_remainder, bool)
        if per_batch_map is None and (input_columns or output_columns):
            raise ValueError("For 'batch', the columns are those of a 'per_batch_map'.")
        if per_batch_map is not None and pad_info is not None:
            raise ValueError("For 'batch', 'per_batch_map' and 'pad_info' exclude each other.")
        self._places("batch", "pad_info", [*(pad_info or ())])
        inputs = self._places("batch", "input_columns", input_columns) or range(len(self._columns))
        outputs = read_names("batch", "output_columns", output_columns)
        others = [name for at, name in enumerate(self._columns) if at not in inputs]
        names = (*(outputs or [self._columns[at] for at in inputs]), *others)

        def run(this: Pass) -> Stream:
            if per_batch_map is None and pad_info is None and size > 0:
                yield from _stages.batch(self._stream(this), size, drop_remainder, self._columns)
                return
            groups = _combining.groups(
                self._stream(this), batch_size, drop_remainder, this.number[0]
            )
            for info, rows in groups:
                if per_batch_map is None:
                    yield _combining.padded_batch(rows, self._columns, pad_info)
                    continue
                row = _combining.mapped_batch(rows, per_batch_map, inputs, info)
                if len(row) != len(names):
                    raise ValueError(f"'per_batch_map' makes {len(row)} columns, not {names}")
                yield tuple([column[None] for column in row])

        def count(turns: int) -> int:
            return (self._count(turns) + (0 if drop_remainder else size - 1)) // size

        batched = _Stage(self, run, count if size > 0 else None, names)
        batched._batch_size = size
        is_in_order = names == self._columns or sorted(names) != sorted(self._columns)
        return batched if is_in_order else batched.project(self._columns)

    def padded_batch(
        self,
        batch_size: int,
        drop_remainder: bool = False,
        num_parallel_workers: int | None = None,
        pad_info: _combining.Padding | None = None,
    ) -> Dataset:
        """As `batch`. `pad_info` has a shape and a value for columns; `{}` pads all with zeros."""
        return self.batch(batch_size, drop_remainder, pad_info=pad_info)

    def bucket_batch_by_length(
        self,
        column_names: Names,
        bucket_boundaries: Sequence[int],
        bucket_batch_sizes: Sequence[int],
        element_length_function: Callable[..., int] | None = None,
        pad_info: _combining.Padding | None = None,
        pad_to_bucket_boundary: bool = False,
        drop_remainder: bool = False,
    ) -> Dataset:
        """Batches rows of like lengths, and pads them as `padded_batch` does."""
        owner = "bucket_batch_by_length"
        places = self._places(owner, "column_names", column_names)
        sizes = [_checks.integer(owner, "bucket_batch_sizes", n, 1) for n in bucket_batch_sizes]
        bounds = [_checks.integer(owner, "bucket_boundaries", n, 1) for n in bucket_boundaries]
        if len(sizes) != len(bounds) + 1 or bounds != sorted(set(bounds)):
            raise ValueError(f"For '{owner}', the boundaries must rise, and the sizes be one more.")
        if element_length_function is None and len(places) != 1:
            raise ValueError(f"For '{owner}', several columns need an 'element_length_function'.")

        def measure(row: Row) -> int:
            return int((element_length_function or len)(*(row[at] for at in places)))

        def run(this: Pass) -> Stream:
            stream, padding = self._stream(replace(this, outer=None)), pad_info or {}
            for bucket, rows in _combining.buckets(stream, measure, bounds, sizes, drop_remainder):
                if pad_to_bucket_boundary:
                    if bucket == len(bounds):
                        raise ValueError("a row lies past the last boundary, so none can pad it")
                    padding = {
                        name: (shape and [size or bounds[bucket] - 1 for size in shape], value)
                        for name, (shape, value) in (pad_info or {}).items()
                    }
                yield _combining.padded_batch(rows, self._columns, padding)

        return _Stage(self, run, None)

    def shuffle(self, buffer_size: int) -> Dataset:
        """Mixes the rows in a buffer. One that holds them all gives every order the same chance."""
        size = _checks.integer("shuffle", "buffer_size", buffer_size, 2)

        def run(this: Pass) -> Stream:
            return _stages.shuffle(self._stream(this), size, this.random(self._depth + 1))

        return _Stage(self, run, self._count)

    def repeat(self, count: int | None = None) -> Dataset:
        """Makes `count` passes in a row, or with `None` or -1 passes without end."""
        count = _checks.positive_or_all("repeat", "count", -1 if count is None else count)

        def run(this: Pass) -> Stream:
            for turn in itertools.count() if count == -1 else range(count):
                stream = self._stream(this.turn(turn))
                if (first := next(stream, None)) is None:
                    return
                yield from itertools.chain([first], stream)

        repeated = _Stage(self, run, lambda n: self._count(n) * (n if count == -1 else count))
        repeated._repeat_count, repeated._is_endless = count, count == -1 or self._is_endless
        return repeated

    def take(self, count: int = -1) -> Dataset:
        """The first `count` rows, or with -1 all."""
        if _checks.positive_or_all("take", "count", count) == -1:
            return self
        taken = _Stage(
            self,
            lambda this: Reader(self._stream(this)).take(count),
            lambda _: min(count, self._count(_WITHOUT_END)),
        )
        taken._is_endless = False
        return taken

    def skip(self, count: int) -> Dataset:
        """All but the first `count` rows."""
        _checks.integer("skip", "count", count, 0)
        return _Stage(
            self,
            lambda this: _stages.skip(self._stream(this), count),
            lambda turns: max(0, self._count(turns) - count),
        )

    def filter(
        self,
        predicate: Callable[..., object],
        input_columns: Names | None = None,
        num_parallel_workers: int | None = None,
    ) -> Dataset:
        """The rows for which `predicate` is true. It gets `input_columns`, by default all."""
        if not callable(predicate):
            raise _checks.wrong_type("filter", "predicate", "callable", predicate)
        inputs = self._places("filter", "input_columns", input_columns) or range(len(self._columns))

        def run(this: Pass) -> Stream:
            # A later split needs the same rows to pass in every epoch.
            return _stages.keep(self._stream(replace(this, outer=None)), predicate, inputs)

        return _Stage(self, run, None)

    def flat_map(self, func: Callable[..., Dataset]) -> Dataset:
        """The rows of the datasets that `func` makes, one from the columns of each row."""
        if not callable(func):
            raise _checks.wrong_type("flat_map", "func", "callable", func)
        rows = self.create_tuple_iterator(num_epochs=1, output_numpy=True)
        first, *others = _read_datasets("flat_map", [func(*row) for row in rows])
        return first.concat(others) if others else first

    def project(self, columns: Names) -> Dataset:
        """Only these columns, in this order."""
        if not (places := self._places("project", "columns", columns)):
            raise ValueError("For 'project', 'columns' cannot be empty.")
        names = tuple(self._columns[at] for at in places)
        return _Stage(
            self, lambda this: _columns_at(self._stream(this), places), self._count, names
        )

    def rename(self, input_columns: Names, output_columns: Names) -> Dataset:
        """Gives `input_columns` the names `output_columns`."""
        places = self._places("rename", "input_columns", input_columns)
        new = read_names("rename", "output_columns", output_columns)
        if len(new) != len(places):
            raise ValueError(f"For 'rename', {len(places)} columns cannot be named {list(new)}.")
        names = dict(enumerate(self._columns)) | dict(zip(places, new, strict=True))
        columns = distinct("rename", [*names.values()])
        return _Stage(self, self._stream, self._count, columns)

    def zip(self, datasets: Dataset | Sequence[Dataset]) -> Dataset:
        """This dataset's columns and those of `datasets`, until the shortest ends."""
        parts = [self, *_read_datasets("zip", datasets)]
        columns = [name for part in parts for name in part._columns]

        def run(this: Pass) -> Stream:
            return _combining.side_by_side([*_streams(parts, this)])

        def count(turns: int) -> int:
            finite = [part._count(turns) for part in parts if not part._is_endless]
            return min(finite or [part._count(turns) for part in parts])

        zipped = _Stage(self, run, count, distinct("zip", columns))
        zipped._shard, zipped._is_endless = _shard_of(parts), all(p._is_endless for p in parts)
        return zipped

    def concat(self, datasets: Dataset | Sequence[Dataset]) -> Dataset:
        """This dataset's rows, and then those of `datasets`, which have the same columns."""
        others = _read_datasets("concat", datasets)
        for other in others:
            if sorted(other._columns) != sorted(self._columns):
                raise RuntimeError(f"For 'concat', {other._columns} are not {self._columns}.")
        parts = [self, *(other.project(self._columns) for other in others)]
        joined = _Stage(
            self,
            lambda this: itertools.chain.from_iterable(_streams(parts, this)),
            lambda turns: sum(part._count(turns) for part in parts),
        )
        joined._shard, joined._is_endless = _shard_of(parts), any(p._is_endless for p in parts)
        return joined

    __add__ = concat

    def split(self, sizes: Sequence[float], randomize: bool = True) -> tuple[Dataset, ...]:
        """Parts that share no row, by their counts or their shares. No epoch changes them."""
        if self._shard is not None:
            raise RuntimeError("For 'split', the dataset must not be sharded yet.")
        total, fixed = len(self), Pass(self._draw_common_seed())
        ends = np.cumsum(split_sizes(sizes, total))
        shuffles = _checks.instance("split", "randomize", randomize, bool)
        order = fixed.random(0).permutation(total) if shuffles else np.arange(total)
        return tuple(self._part(rows, fixed) for rows in np.split(order, ends[:-1]))

    def _part(self, rows: Any, fixed: Pass) -> Dataset:
        """The same pass is made for every part and epoch, so that no row changes sides."""

        def run(this: Pass) -> Stream:
            same = replace(fixed, outer=this.outer or this, cancelled=this.cancelled)
            return _stages.rows_at(self._stream(same), rows)

        part = _Stage(self, run, lambda _: len(rows))
        part._is_endless = False
        return part

    def apply(self, apply_func: Callable[[Dataset], Dataset]) -> Dataset:
        """`apply_func(self)`."""
        return _checks.instance("apply", "the result", apply_func(self), Dataset)

    def save(
        self, file_name: str | os.PathLike[str], num_files: int = 1, file_type: str = "mindrecord"
    ) -> None:
        """Writes the rows of one epoch as MindRecord files."""
        from sporeling.dataset import _records

        _checks.choice("save", "file_type", file_type, ["mindrecord"])
        _records.save(self, file_name, num_files)

    def num_classes(self) -> int | None:
        """How many classes the source has, if it knows."""
        return None if self._classes is None else len(self._classes)

    def get_class_indexing(self) -> dict[str, int]:
        """The label of each class, by its name."""
        return dict(self._classes or {})

    def create_tuple_iterator(
        self,
        columns: Names | None = None,
        num_epochs: int = -1,
        output_numpy: bool = False,
        do_copy: bool = False,
    ) -> TupleIterator:
        """Gives lists of tensors, or of arrays, for `num_epochs` epochs. They are always copies."""
        dataset = self if columns is None else self.project(columns)
        return TupleIterator(dataset, num_epochs, output_numpy)

    def create_dict_iterator(
        self, num_epochs: int = -1, output_numpy: bool = False, do_copy: bool = False
    ) -> DictIterator:
        """As `create_tuple_iterator`, with rows that are dicts."""
        return DictIterator(self, num_epochs, output_numpy)

    def __iter__(self) -> TupleIterator:
        return self.create_tuple_iterator(num_epochs=1)

    def __len__(self) -> int:
        return self.get_dataset_size()

    def __bool__(self) -> bool:
        return True  # Counting the rows may take a whole pass.

    def get_dataset_size(self) -> int:
        """The rows, or batches, in an epoch. An endless `repeat` counts as one pass."""
        try:
            return self._count(1)
        except RuntimeError:
            raise
        except Exception as error:
            raise failure("counting its rows", error) from error

    def get_batch_size(self) -> int:
        """The size of the last `batch`, or 1."""
        return self._batch_size

    def get_repeat_count(self) -> int:
        """The count of the last `repeat`, or 1."""
        return self._repeat_count

    def get_col_names(self) -> list[str]:
        """The names of the columns, in order."""
        return list(self._columns)

    def output_shapes(self) -> list[list[int]]:
        """The shapes in the first row."""
        return [list(column.shape[1:]) for column in self._first_chunk()]

    def output_types(self) -> list[np.dtype[Any]]:
        """The NumPy types in the first row."""
        return [column.dtype for column in self._first_chunk()]

    def reset(self) -> None:
        """Has no effect: an iterator starts again by itself."""

    if not TYPE_CHECKING:

        def __getattr__(self, name: str) -> object:
            raise _missing.no_member(type(self), name)

    def __deepcopy__(self, memo: dict[int, object]) -> Self:
        return self  # Nothing changes a dataset.

    def _first_chunk(self) -> Chunk:
        return next(self._guarded(Pass(self._draw_seed())), ())

    def _guarded(self, this: Pass) -> Stream:
        """The stream, with every failure as a `RuntimeError`."""
        try:
            yield from self._stream(this)
        except RuntimeError:
            raise
        except Exception as error:
            raise failure("its pipeline", error) from error

    def _draw_seed(self) -> int:
        # Shards must agree on an order, even in different processes.
        is_fixed = config._is_seeded() or self._shard is not None
        return config.get_seed() if is_fixed else secrets.randbits(64)

    def _draw_common_seed(self) -> int:
        # The processes of a sharded step must read the same rows, as its virtual ranks do.
        if _processes.job is None or not _state.sharded or config._is_seeded() or self._shard:
            return self._draw_seed()
        self._seeds_drawn += 1
        return (_processes.job.seed + self._seeds_drawn) % 2**64

    def _places(self, owner: str, argument: str, names: Names | None) -> list[int]:
        wanted = read_names(owner, argument, names)
        for name in wanted:
            if name not in self._columns:
                raise RuntimeError(
                    f"For '{owner}', there is no column {name!r} among {list(self._columns)}."
                    + _checks.suggestion(name, self._columns)
                )
        return [self._columns.index(name) for name in wanted]


class _Stage(Dataset):
    _from_part: Callable[[Any, Pass], Dataset] | None = None  # If it keeps each row in its place.

    def __init__(
        self,
        before: Dataset,
        run: Callable[[Pass], Stream],
        count: Callable[[int], int] | None,
        columns: tuple[str, ...] | None = None,
    ) -> None:
        self._run, self._known_count = run, count
        self._columns, self._shard = columns or before._columns, before._shard
        self._depth, self._classes = before._depth + 1, before._classes
        self._batch_size, self._repeat_count = before._batch_size, before._repeat_count
        self._is_endless = before._is_endless

    def _stream(self, this: Pass) -> Stream:
        return self._run(this)

    def _part(self, rows: Any, fixed: Pass) -> Dataset:
        return (self._from_part or super()._part)(rows, fixed)

    def _count(self, turns: int) -> int:
        if self._known_count is not None:
            return self._known_count(turns)
        if self._is_endless:
            raise RuntimeError("Rows that are filtered after an endless 'repeat' have no count.")
        return super()._count(turns)


def zip_datasets(datasets: Sequence[Dataset]) -> Dataset:
    """The columns of all `datasets`, until the shortest ends."""
    first, *others = _read_datasets("zip", datasets)
    return first.zip(others)


def _read_datasets(owner: str, given: Dataset | Sequence[Dataset]) -> list[Dataset]:
    listed = given if isinstance(given, list | tuple) else [given]
    if not listed:
        raise ValueError(f"For '{owner}', there are too few datasets.")
    return [_checks.instance(owner, "datasets", each, Dataset) for each in listed]


def _streams(parts: Iterable[Dataset], this: Pass) -> Iterator[Stream]:
    """As in MindSpore, seeded or sharded parts make the same draws, and others their own."""
    for at, part in enumerate(parts):
        yield part._stream(this if this.is_seeded or part._shard else this.branch(at))


def _shard_of(parts: Iterable[Dataset]) -> tuple[int, int] | None:
    return next((part._shard for part in parts if part._shard), None)


def _columns_at(stream: Stream, places: Iterable[int]) -> Stream:
    return (tuple([chunk[at] for at in places]) for chunk in stream)
