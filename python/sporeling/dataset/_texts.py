"""Text files and tables of comma-separated values as sources."""

from __future__ import annotations

import codecs
import csv
import glob
import io
import os
from collections.abc import Iterable, Sequence

import numpy as np

from sporeling import _checks
from sporeling.dataset._arguments import read_names
from sporeling.dataset._chunks import Array, Pass, Stream, pack
from sporeling.dataset._sources import Shuffle, Source

_Files = str | os.PathLike[str] | Sequence[str | os.PathLike[str]]
_MARKS = {codecs.BOM_UTF16_LE: "utf-16", codecs.BOM_UTF16_BE: "utf-16"}


class _Lines(Source):
    """The files are read whole when the dataset is made."""

    _rows: list[tuple[object, ...]]

    def _total(self) -> int:
        return len(self._rows)

    def _read(self, indices: Array, this: Pass) -> Stream:
        return pack((tuple(map(np.array, self._rows[at])) for at in indices), this)


class TextFileDataset(_Lines):
    """Each line of some files that is not empty, in the column `text`."""

    _columns = ("text",)

    def __init__(
        self,
        dataset_files: _Files,
        num_samples: int | None = None,
        num_parallel_workers: int | None = None,
        shuffle: bool | Shuffle = Shuffle.GLOBAL,
        num_shards: int | None = None,
        shard_id: int | None = None,
        cache: None = None,
    ) -> None:
        super().__init__(num_samples, shuffle, num_shards, shard_id, None, cache=cache)
        texts = map(read_text, _matching("TextFileDataset", dataset_files))
        self._rows = [(line,) for text in texts for line in lines_of(text) if line]


class CSVDataset(_Lines):
    """The rows of CSV files. Without `column_names`, each file's first row names the columns.

    `column_defaults` has an int, a float or a string for each column. It sets the column's type,
    which is else a string, and stands in for an empty cell.
    """

    def __init__(
        self,
        dataset_files: _Files,
        field_delim: str = ",",
        column_defaults: Sequence[int | float | str] | None = None,
        column_names: Sequence[str] | None = None,
        num_samples: int | None = None,
        num_parallel_workers: int | None = None,
        shuffle: bool | Shuffle = Shuffle.GLOBAL,
        num_shards: int | None = None,
        shard_id: int | None = None,
        cache: None = None,
    ) -> None:
        super().__init__(num_samples, shuffle, num_shards, shard_id, None, cache=cache)
        owner = "CSVDataset"
        if len(_checks.instance(owner, "field_delim", field_delim, str)) != 1:
            raise ValueError(f"For '{owner}', 'field_delim' is one character, not {field_delim!r}.")
        self._columns, self._rows = read_names(owner, "column_names", column_names), []
        for path in _matching(owner, dataset_files):
            table = csv.reader(io.StringIO(read_text(path), newline=""), delimiter=field_delim)
            try:
                rows = filter(None, table)
                if not column_names:
                    header = read_names(owner, "the columns", next(rows, self._columns))
                    if header != (self._columns or header):
                        raise ValueError(f"its columns are {header}, not {self._columns}")
                    self._columns = header
                defaults = column_defaults or [""] * len(self._columns)
                self._rows += (_typed(row, defaults, len(self._columns)) for row in rows)
            except (ValueError, OverflowError, csv.Error) as error:
                raise RuntimeError(f"For '{owner}', {path}:{table.line_num}: {error}.") from None


def _typed(row: list[str], defaults: Sequence[object], columns: int) -> tuple[object, ...]:
    def cell(text: str, default: object) -> object:
        if isinstance(default, str):
            return text or default
        if isinstance(default, float):
            return np.float32(text.strip() or default)
        number = int(text) if text.strip() else int(str(default))
        if not -(2**31) <= number < 2**31:
            raise OverflowError(f"{number} does not fit int32")
        return np.int32(number)

    if not len(row) == len(defaults) == columns:
        raise ValueError(
            f"there are {len(row)} cells, {columns} names and {len(defaults)} defaults"
        )
    return tuple(map(cell, row, defaults))


def _matching(owner: str, files: _Files) -> list[str]:
    """A name that is no file is a pattern."""
    listed = [*files] if isinstance(files, Iterable) and not isinstance(files, str) else [files]
    if not listed:
        raise ValueError(f"For '{owner}', 'dataset_files' cannot be empty.")
    found = []
    for file in listed:
        name = os.path.expanduser(_checks.path(owner, "dataset_files", file))
        matches = [name] if os.path.isfile(name) else [*filter(os.path.isfile, glob.glob(name))]
        if not matches:
            raise ValueError(f"For '{owner}', no file matches '{name}'.")
        found += matches
    return sorted(found)


def read_text(path: str | os.PathLike[str]) -> str:
    """UTF-8, or UTF-16 with its mark."""
    with open(path, "rb") as file:
        data = file.read()
    try:
        return data.decode(_MARKS.get(data[:2], "utf-8-sig"))
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise RuntimeError(f"{os.fspath(path)}:{line} is not UTF-8. Save the file so.") from None


def lines_of(text: str) -> list[str]:
    """Unlike `splitlines`, it leaves form feeds and Unicode's separators inside a line."""
    return text.replace("\r\n", "\n").replace("\r", "\n").split("\n")
