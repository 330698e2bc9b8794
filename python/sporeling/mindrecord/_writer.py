"""Writes MindRecord files. Rows wait in a spool, so each file appears whole at `commit`."""

from __future__ import annotations

import json
import os
import re
import shutil
import tempfile
import weakref
from collections.abc import Mapping, Sequence
from contextlib import closing
from numbers import Integral, Real
from typing import Any

import numpy as np

from sporeling import _checks, _services
from sporeling._native import Tensor

_OWNER = "FileWriter"
_NUMBERS = ("int32", "int64", "float32", "float64")
_SQL_TYPES = {"int32": "INTEGER", "int64": "INTEGER", "string": "TEXT"}
_PLACE_COLUMNS = (
    "ROW_ID PAGE_ID_RAW PAGE_OFFSET_RAW PAGE_OFFSET_RAW_END ROW_GROUP_ID PAGE_ID_BLOB "
    "PAGE_OFFSET_BLOB PAGE_OFFSET_BLOB_END"
)


class FileWriter:
    """Writes rows to `file_name`, or to `shard_num` files whose names add a number to it."""

    def __init__(
        self, file_name: str | os.PathLike[str], shard_num: int = 1, overwrite: bool = False
    ) -> None:
        file_name = _checks.path(_OWNER, "file_name", file_name)
        count = _checks.integer(_OWNER, "shard_num", shard_num, 1, 1000)
        path, digits = os.path.abspath(os.path.expanduser(file_name)), len(str(count - 1))
        self._paths = [path] if count == 1 else [f"{path}{at:0{digits}}" for at in range(count)]
        if not os.path.isdir(os.path.dirname(path)):
            raise ValueError(f"For '{_OWNER}', there is no folder '{os.path.dirname(path)}'.")
        self._overwrite = _checks.instance(_OWNER, "overwrite", overwrite, bool)
        self._schema: dict[str, dict[str, Any]] = {}
        self._header: dict[str, Any] = {}
        self._description = ""
        self._indexed: list[str] | None = None
        self._keys: list[list[list[Any]]] = [[] for _ in self._paths]  # By shard, row and field.
        self._spools: str | None = None
        self._is_committed = False

    def add_schema(self, content: Mapping[str, Mapping[str, Any]], desc: str | None = None) -> int:
        """Names the columns, each with a `type` and, for an array, a `shape` with up to one -1."""
        if self._schema:
            raise RuntimeError(f"For '{_OWNER}', a file has one schema, which is set already.")
        if not isinstance(content, Mapping) or not content:
            raise ValueError(f"For '{_OWNER}', a schema is a dict of columns, not {content!r}.")
        self._schema = {name: _field(name, content[name]) for name in sorted(content, key=str)}
        self._description = desc or ""
        return 0

    def add_index(self, index_fields: Sequence[str]) -> None:
        """Chooses the numbers and strings that MindSpore's index holds; by default, all."""
        self._require_unwritten("add_index")
        for name in _checks.instance(_OWNER, "index_fields", index_fields, list):
            _checks.choice(_OWNER, "index_fields", name, self._plain_columns())
        self._indexed = list(dict.fromkeys(index_fields))

    def set_header_size(self, header_size: int) -> None:
        """Sets the bytes that each file keeps for its header. By default, as many as it needs."""
        self._header["header_size"] = _size("header_size", header_size, 14, 27)

    def set_page_size(self, page_size: int) -> None:
        """Sets the bytes in a page, which must hold any one row. By default, it is made to fit."""
        self._header["page_size"] = _size("page_size", page_size, 15, 28)

    def write_raw_data(
        self, raw_data: Sequence[Mapping[str, Any]], parallel_writer: bool = False
    ) -> None:
        """Adds rows, which are dealt to the shards in runs. If one is wrong, none is added."""
        rows = [
            [_cell(at, row, name, field) for name, field in self._schema.items()]
            for at, row in enumerate(_checks.instance(_OWNER, "raw_data", raw_data, list))
        ]
        spools, share = self._open_spools(), -(-len(rows) // len(self._paths))
        indexed = [list(self._schema).index(name) for name in self._index_fields()]
        for shard, keys in enumerate(self._keys):
            own = rows[shard * share : (shard + 1) * share]
            encoded = _services.call("spool_records", json.dumps(self._schema), own)
            with open(os.path.join(spools, str(shard)), "ab") as spool:
                spool.write(encoded.asnumpy().tobytes())
            keys += ([row[at] for at in indexed] for row in own)

    def commit(self) -> None:
        """Writes the files, each with the index `<name>.db` beside it."""
        if self._is_committed:
            return
        self.write_raw_data([])
        spools, fields = self._open_spools(), self._index_fields()
        header = self._header | {
            "schema": [{"desc": self._description, "schema": self._schema}],
            "index_fields": [{"index_field": name, "schema_id": 0} for name in fields] or None,
            "shard_addresses": [os.path.basename(path) for path in self._paths],
        }
        types = {name: _SQL_TYPES.get(self._schema[name]["type"], "NUMERIC") for name in fields}
        files = [os.path.join(spools, str(shard)) for shard in range(len(self._paths))]
        indices = _services.call("write_records", self._paths, json.dumps(header), files)
        for path, spool, places, keys in zip(self._paths, files, indices, self._keys, strict=True):
            _write_index(f"{spool}.db", os.path.basename(path), types, places.tolist(), keys)
            os.replace(f"{spool}.db", f"{path}.db")
        self._is_committed = True
        self._remove_spools()

    def _plain_columns(self) -> list[str]:
        fields = self._schema.items()
        return [name for name, field in fields if field["type"] != "bytes" and "shape" not in field]

    def _index_fields(self) -> list[str]:
        return self._indexed or self._plain_columns()

    def _require_unwritten(self, method: str) -> None:
        if self._spools is not None:
            raise RuntimeError(f"For '{_OWNER}', '{method}' must come before any row.")

    def _open_spools(self) -> str:
        if self._is_committed or not self._schema:
            problem = "it is committed" if self._schema else "'add_schema' must come first"
            raise RuntimeError(f"For '{_OWNER}', no row can be written: {problem}.")
        if self._spools is None:
            for path in filter(os.path.exists, () if self._overwrite else self._paths):
                raise RuntimeError(f"For '{_OWNER}', '{path}' exists. Pass overwrite=True.")
            self._spools = tempfile.mkdtemp(".partial", ".", os.path.dirname(self._paths[0]))
            self._remove_spools = weakref.finalize(self, shutil.rmtree, self._spools, True)
        return self._spools


def _size(name: str, value: int, least_power: int, most_power: int) -> int:
    if _checks.integer(_OWNER, name, value, 1 << least_power, 1 << most_power) % 4:
        raise ValueError(f"For '{_OWNER}', '{name}' must be a multiple of 4, but got {value}.")
    return value


def _field(name: object, field: Any) -> dict[str, Any]:
    if not isinstance(name, str) or not re.fullmatch(r"[A-Za-z_]\w*", name, re.ASCII):
        raise ValueError(
            f"For '{_OWNER}', a column's name has letters, digits and '_', and no digit first, "
            f"but got {name!r}."
        )
    if not isinstance(field, Mapping) or "type" not in field or field.keys() - {"type", "shape"}:
        raise ValueError(f"For '{_OWNER}', {name!r} needs a 'type', and may have a 'shape'.")
    if "shape" not in field:
        return {"type": _checks.choice(_OWNER, name, field["type"], (*_NUMBERS, "string", "bytes"))}
    shape = [_checks.integer(_OWNER, f"{name}'s shape", size, -1) for size in field["shape"]]
    if shape.count(-1) > 1:
        raise ValueError(f"For '{_OWNER}', {name!r} may have one size of -1, but has {shape}.")
    return {"type": _checks.choice(_OWNER, name, field["type"], _NUMBERS), "shape": shape}


def _cell(at: int, row: Mapping[str, Any], name: str, field: dict[str, Any]) -> object:
    def wrong(problem: str) -> RuntimeError:
        return RuntimeError(f"For '{_OWNER}', {name!r} in row {at} {problem}; it is {field}.")

    if not isinstance(row, Mapping) or name not in row:
        raise wrong("is missing")
    value, kind = row[name], field["type"]
    if "shape" in field:
        array = np.asarray(value)
        if array.dtype.kind not in ("biu" if kind.startswith("int") else "biuf"):
            raise wrong(f"has the type {array.dtype}")
        try:
            stored = array.astype(kind).reshape(field["shape"])
        except ValueError:
            raise wrong(f"has the shape {array.shape}") from None
        if kind.startswith("int") and (stored.ravel() != array.ravel()).any():
            raise wrong("is out of range")
        return Tensor(np.frombuffer(stored.tobytes(), np.uint8))
    if isinstance(value, np.ndarray) and value.ndim == 0:
        value = value.item()
    if kind == "bytes" and isinstance(value, bytes | bytearray | memoryview):
        return Tensor(np.frombuffer(bytes(value), np.uint8))
    if kind == "string" and isinstance(value, str):
        return str(value)
    if kind.startswith("float") and isinstance(value, Real):
        return float(value)
    if kind.startswith("int") and isinstance(value, Integral):
        if not np.iinfo(kind).min <= int(value) <= np.iinfo(kind).max:
            raise wrong("is out of range")
        return int(value)
    raise wrong(f"has the type {type(value).__name__}")


def _write_index(
    path: str, shard: str, types: dict[str, str], places: list[list[int]], keys: list[list[Any]]
) -> None:
    """The tables that MindSpore finds rows by. The fields' names were checked to be plain words."""
    import sqlite3

    columns = [f"{name} INT NOT NULL" for name in _PLACE_COLUMNS.split()]
    for at, (name, kind) in enumerate(types.items()):
        columns += [f"INC_{at} INT", f"{name}_0 {kind}"]
    primary = ", ".join(["ROW_ID", *(f"INC_{at}" for at in range(len(types)))])
    rows = (
        [at, *place[:4], *place[3:], *(part for key in own for part in (0, key))]
        for at, (place, own) in enumerate(zip(places, keys, strict=True))
    )
    with closing(sqlite3.connect(path)) as database, database:
        database.execute(f"CREATE TABLE INDEXES({', '.join(columns)}, PRIMARY KEY({primary}))")
        database.executemany(f"INSERT INTO INDEXES VALUES({', '.join('?' * len(columns))})", rows)
        database.execute("CREATE TABLE SHARD_NAME(NAME TEXT NOT NULL)")
        database.execute("INSERT INTO SHARD_NAME VALUES(?)", [shard])
