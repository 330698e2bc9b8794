"""`Dataset`: a description of a stream of rows. Each method gives a new one and reads nothing."""

from __future__ import annotations

import itertools
import secrets
from collections.abc import Callable, Iterable, Sequence
from typing import Any, Self

import numpy as np

from sporeling import _checks
from sporeling.dataset import _stages, config
from sporeling.dataset._chunks import Chunk, Pass, Reader, Stream, failure, length
from sporeling.dataset._iterators import DictIterator, TupleIterator
from sporeling.dataset._transform import is_built_in
from sporeling.dataset.transforms.transforms import flattened

Names = str | Sequence[str]

# These steer MindSpore's worker processes, and cannot change a row.
_TUNING = ("num_parallel_workers", "python_multiprocessing", "max_rowsize", "offload")
_WITHOUT_END = 2**62


class Dataset:
    """Rows with named columns. Iterating gives lists of tensors."""

    _columns: tuple[str, ...]
    _shard: tuple[int, int] | None = None  # The source's `shard_id` and `num_shards`.
    _depth = 0  # The stages since the source. It keeps their random streams apart.
    _batch_size = _repeat_count = 1
    _counted: int | None = None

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
        outputs = outputs or tuple(self._columns[at] for at in inputs)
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
            for place, step in enumerate(steps):
                if is_built_in(step):
                    random = this.random(self._depth + 1, place)
                    stream = _stages.transform(stream, step, len(others), random)
                else:
                    stream = _stages.call_for_each_row(stream, step, len(others), this)
            return (rearranged(chunk) for chunk in stream)

        columns = read_names("map", "the resulting columns", [names[at] for at in order])
        mapped = _Stage(self, run, self._count, columns)
        return mapped if column_order is None else mapped.project(column_order)

    def batch(
        self,
        batch_size: int,
        drop_remainder: bool = False,
        num_parallel_workers: int | None = None,
        **kwargs: object,
    ) -> Dataset:
        """Stacks each `batch_size` rows into one. The last batch may be smaller."""
        refuse_options("batch", kwargs)
        if callable(batch_size):
            raise _checks.unsupported("batch", "batch_size", batch_size)
        size = _checks.integer("batch", "batch_size", batch_size, 1)
        _checks.instance("batch", "drop_remainder", drop_remainder, bool)
        batched = _Stage(
            self,
            lambda this: _stages.batch(self._stream(this), size, drop_remainder, self._columns),
            lambda turns: (self._count(turns) + (0 if drop_remainder else size - 1)) // size,
        )
        batched._batch_size = size
        return batched

    def shuffle(self, buffer_size: int) -> Dataset:
        """Mixes the rows in a buffer. One that holds them all gives every order the same chance."""
        size = _checks.integer("shuffle", "buffer_size", buffer_size, 2)

        def run(this: Pass) -> Stream:
            return _stages.shuffle(self._stream(this), size, this.random(self._depth + 1))

        return _Stage(self, run, self._count)

    def repeat(self, count: int | None = None) -> Dataset:
        """Makes `count` passes in a row, or with `None` or -1 passes without end."""
        count = _read_count("repeat", -1 if count is None else count)

        def run(this: Pass) -> Stream:
            for turn in itertools.count() if count == -1 else range(count):
                stream = self._stream(this.turn(turn))
                if (first := next(stream, None)) is None:
                    return
                yield from itertools.chain([first], stream)

        repeated = _Stage(self, run, lambda n: self._count(n) * (n if count == -1 else count))
        repeated._repeat_count = count
        return repeated

    def take(self, count: int = -1) -> Dataset:
        """The first `count` rows, or with -1 all."""
        if _read_count("take", count) == -1:
            return self
        return _Stage(
            self,
            lambda this: Reader(self._stream(this)).take(count),
            lambda _: min(count, self._count(_WITHOUT_END)),
        )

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
        return _Stage(self, lambda this: _stages.keep(self._stream(this), predicate, inputs), None)

    def project(self, columns: Names) -> Dataset:
        """Only these columns, in this order."""
        if not (places := self._places("project", "columns", columns)):
            raise ValueError("For 'project', 'columns' cannot be empty.")
        names = tuple(self._columns[at] for at in places)
        return _Stage(
            self, lambda this: _columns_at(self._stream(this), places), self._count, names
        )

    def rename(self, input_columns: Names, output_columns: Names) -> Dataset:
        places = self._places("rename", "input_columns", input_columns)
        new = read_names("rename", "output_columns", output_columns)
        if len(new) != len(places):
            raise ValueError(f"For 'rename', {len(places)} columns cannot be named {list(new)}.")
        names = dict(enumerate(self._columns)) | dict(zip(places, new, strict=True))
        columns = read_names("rename", "the resulting columns", [*names.values()])
        return _Stage(self, self._stream, self._count, columns)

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
        return self._batch_size

    def get_repeat_count(self) -> int:
        return self._repeat_count

    def get_col_names(self) -> list[str]:
        return list(self._columns)

    def output_shapes(self) -> list[list[int]]:
        """The shapes in the first row."""
        return [list(column.shape[1:]) for column in self._first_chunk()]

    def output_types(self) -> list[np.dtype[Any]]:
        """The NumPy types in the first row."""
        return [column.dtype for column in self._first_chunk()]

    def reset(self) -> None:
        """Has no effect: an iterator starts again by itself."""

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
    def __init__(
        self,
        before: Dataset,
        run: Callable[[Pass], Stream],
        count: Callable[[int], int] | None,
        columns: tuple[str, ...] | None = None,
    ) -> None:
        self._run, self._known_count = run, count
        self._columns, self._shard = columns or before._columns, before._shard
        self._depth = before._depth + 1
        self._batch_size, self._repeat_count = before._batch_size, before._repeat_count

    def _stream(self, this: Pass) -> Stream:
        return self._run(this)

    def _count(self, turns: int) -> int:
        if self._known_count is not None:
            return self._known_count(turns)
        if self._repeat_count == -1:
            raise RuntimeError("Rows that are filtered after an endless 'repeat' have no count.")
        return super()._count(turns)


def read_names(owner: str, argument: str, names: Names | None) -> tuple[str, ...]:
    if names is None:
        return ()
    listed = tuple(names) if isinstance(names, list | tuple) else (names,)
    checked = tuple(_checks.instance(owner, argument, name, str) for name in listed)
    if len(set(checked)) != len(checked) or "" in checked:
        raise ValueError(f"For '{owner}', {argument} must be distinct names, but got {names!r}.")
    return checked


def refuse_options(owner: str, options: dict[str, object]) -> None:
    for name, value in options.items():
        if value is not None and name not in _TUNING:
            raise _checks.unsupported(owner, name, value)


def _read_count(owner: str, count: int) -> int:
    if _checks.integer(owner, "count", count, -1) == 0:
        raise ValueError(f"For '{owner}', 'count' must be -1 or positive, but got 0.")
    return int(count)


def _columns_at(stream: Stream, places: Iterable[int]) -> Stream:
    return (tuple([chunk[at] for at in places]) for chunk in stream)
