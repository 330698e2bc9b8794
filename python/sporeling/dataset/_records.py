"""MindRecord files as a source, and a pipeline's rows as MindRecord files."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from sporeling import _checks
from sporeling.dataset._arguments import read_names
from sporeling.dataset._chunks import Array, Pass, Row, Stream, pack, rows_of
from sporeling.dataset._pipeline import Dataset
from sporeling.dataset._sources import Shuffle, Source
from sporeling.dataset.samplers import Sampler
from sporeling.mindrecord._reader import Path, Records
from sporeling.mindrecord._writer import FileWriter

# A file has only these four types of number.
_WIDER = {"bool": "int32", "uint32": "int64", "float16": "float32"}
_WIDER |= dict.fromkeys(("int8", "uint8", "int16", "uint16"), "int32")


class MindDataset(Source):
    """The rows of a MindRecord file and its sibling shards, or of a list of files."""

    def __init__(
        self,
        dataset_files: Path | Sequence[Path] | None = None,
        columns_list: Sequence[str] | None = None,
        num_parallel_workers: int | None = None,
        shuffle: bool | Shuffle | None = None,
        num_shards: int | None = None,
        shard_id: int | None = None,
        sampler: Sampler | None = None,
        padded_sample: None = None,
        num_padded: None = None,
        num_samples: int | None = None,
        cache: None = None,
        *,
        dataset_file: Path | Sequence[Path] | None = None,
    ) -> None:
        refused = {"padded_sample": padded_sample, "num_padded": num_padded, "cache": cache}
        super().__init__(num_samples, shuffle, num_shards, shard_id, sampler, **refused)
        owner, files = "MindDataset", dataset_file if dataset_files is None else dataset_files
        if files is None:
            raise _checks.wrong_type(owner, "dataset_files", "a path or a list of paths", files)
        self._records = Records(owner, files)
        names = read_names(owner, "columns_list", columns_list)
        self._columns = self._records.columns(owner, names)

    def _total(self) -> int:
        return len(self._records)

    def _read(self, indices: Array, this: Pass) -> Stream:
        return pack(map(self._as_row, self._records.read(indices)), this)

    def _as_row(self, values: dict[str, Any]) -> Row:
        def array(name: str) -> Array:
            kind, value = self._records.schema[name]["type"], values[name]
            if kind == "bytes":
                return np.array([value])
            return np.asarray(value, None if kind == "string" else kind)

        return tuple(map(array, self._columns))


def save(dataset: Dataset, file_name: Path, num_files: int) -> None:
    """An array's first axis may differ from row to row."""
    writer, fields = FileWriter(file_name, num_files), dict[str, dict[str, Any]]()
    for chunk in dataset._guarded(Pass(dataset._draw_seed())):
        if not fields:
            fields = {
                name: _field(rows) for name, rows in zip(dataset._columns, chunk, strict=True)
            }
            writer.add_schema(fields)
        cells = (map(_cell, fields.values(), row) for row in rows_of(chunk))
        writer.write_raw_data([dict(zip(fields, row, strict=True)) for row in cells])
    if not fields:
        raise RuntimeError("For 'save', the dataset has no rows.")
    writer.commit()


def _field(rows: Array) -> dict[str, Any]:
    if rows.dtype.kind in "SU":
        if rows[0].size > 1:
            raise RuntimeError("For 'save', a column of strings must have one in each row.")
        return {"type": "bytes" if rows.dtype.kind == "S" else "string"}
    kind = {"type": _WIDER.get(rows.dtype.name, rows.dtype.name)}
    return kind if rows.ndim == 1 else {**kind, "shape": [-1, *rows.shape[2:]]}


def _cell(field: dict[str, Any], value: Array) -> object:
    if "shape" not in field:
        return value.tobytes() if field["type"] == "bytes" else value.item()
    if list(value.shape[1:]) != field["shape"][1:]:
        raise RuntimeError(f"For 'save', a row of shape {value.shape} is not {field['shape']}.")
    return value
