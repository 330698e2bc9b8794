"""MindRecord files: our own round trip, bad input, and exchange with real MindSpore."""

import os
import pickle
import subprocess

import numpy as np
import pytest

import sporeling.dataset as ds
from sporeling import mindrecord

MINDSPORE = os.environ.get("MINDSPORE_PYTHON")

# Both libraries run this. Small pages make both kinds of page overflow.
PROGRAM = """
import numpy as np

FIELDS = {
    "name": {"type": "string"},
    "label": {"type": "int32"},
    "big": {"type": "int64"},
    "rate": {"type": "float64"},
    "data": {"type": "bytes"},
    "ids": {"type": "int64", "shape": [-1]},
    "grid": {"type": "int32", "shape": [2, 2]},
    "x": {"type": "float32", "shape": [2]},
}
SCHEMAS = {"all": list(FIELDS), "plain": ["label", "name"], "blob": ["ids"], "one": ["big", "data"]}


def make_row(n):
    return {
        "name": "\\u00e9" * (7 * n),
        "label": -300 * n,
        "big": 2**40 + n,
        "rate": n / 10,
        "data": bytes([n + 1]) * (1 + 40 * (100 - n)),
        "ids": np.array([n, -128, 128, -70000, 2**40, -(2**63)][: 1 + n % 6], np.int64),
        "grid": np.array([[0, 32768], [-(2**31), n]], np.int32),
        "x": np.float32([n, 0.1]),
    }


def write(mindrecord, prefix, small_pages=True):
    for kind, names in SCHEMAS.items():
        writer = mindrecord.FileWriter(f"{prefix}-{kind}", shard_num=2)
        writer.add_schema({name: FIELDS[name] for name in names}, "about")
        if small_pages:
            writer.set_header_size(1 << 14)
            writer.set_page_size(1 << 15)
        for start in 0, 50:
            rows = map(make_row, range(start, start + 50))
            writer.write_raw_data([{name: row[name] for name in names} for row in rows])
        writer.commit()


def read(mindrecord, ds, prefix):
    found = {}
    for kind in SCHEMAS:
        path = f"{prefix}-{kind}0"
        rows = ds.MindDataset(path, shuffle=False).create_dict_iterator(output_numpy=True)
        found[kind] = [{k: (v.dtype.str, v.tolist()) for k, v in row.items()} for row in rows]
    return found
"""
shared = {}
exec(PROGRAM, shared)


def test_rows_come_back_as_they_were_written(tmp_path):
    shared["write"](mindrecord, tmp_path / "ours")
    order = [*range(25), *range(50, 75), *range(25, 50), *range(75, 100)]
    reader = mindrecord.FileReader(tmp_path / "ours-all1")
    assert (reader.len(), reader.schema()) == (100, shared["FIELDS"])
    np.testing.assert_equal(list(reader.get_next()), [shared["make_row"](n) for n in order])
    shard = ds.MindDataset([tmp_path / "ours-all1"], ["label"], shuffle=False).batch(50)
    assert next(iter(shard))[0].tolist() == [-300 * n for n in order[50:]]
    assert not [name for name in os.listdir(tmp_path) if name.startswith(".")]


@pytest.mark.skipif(not MINDSPORE, reason="MINDSPORE_PYTHON is not set")
def test_real_mindspore_reads_ours_and_we_read_its(tmp_path):
    shared["write"](mindrecord, tmp_path / "ours")
    shared["write"](mindrecord, tmp_path / "fitted", small_pages=False)
    theirs = """
import pickle, mindspore.dataset as ds, mindspore.mindrecord as mindrecord
write(mindrecord, "theirs")
found = [read(mindrecord, ds, prefix) for prefix in ("theirs", "ours", "fitted")]
pickle.dump(found, open("found", "wb"))
"""
    subprocess.run([MINDSPORE, "-c", PROGRAM + theirs], cwd=tmp_path, check=True)
    expected, *ours = pickle.loads((tmp_path / "found").read_bytes())
    assert len(expected["all"]) == 100
    assert ours == [expected, expected]
    assert shared["read"](mindrecord, ds, tmp_path / "theirs") == expected


def test_a_pipeline_is_saved(tmp_path):
    columns = {"image": np.arange(24, dtype=np.uint8).reshape(4, 2, 3), "word": list("abcd")}
    ds.NumpySlicesDataset(columns, shuffle=False).save(tmp_path / "saved")
    loaded = ds.MindDataset(tmp_path / "saved", shuffle=False).batch(4)
    np.testing.assert_equal(next(loaded.create_dict_iterator(output_numpy=True)), columns)


@pytest.mark.parametrize(
    ("row", "problem"),
    [
        ({}, "is missing"),
        ({"n": 2**31, "x": [1, 2]}, "is out of range"),
        ({"n": 1.5, "x": [1, 2]}, "has the type float"),
        ({"n": 1, "x": [1, 2, 3]}, "has the shape"),
    ],
)
def test_a_wrong_row_is_refused_and_the_old_file_stays(tmp_path, row, problem):
    (tmp_path / "f").write_text("old")
    writer = mindrecord.FileWriter(tmp_path / "f", overwrite=True)
    writer.add_schema({"n": {"type": "int32"}, "x": {"type": "int32", "shape": [2]}})
    writer.write_raw_data([{"n": 0, "x": [0, 0]}])
    with pytest.raises(RuntimeError, match=f"in row 1 {problem}"):
        writer.write_raw_data([{"n": 1, "x": [1, 1]}, row])
    assert (tmp_path / "f").read_text() == "old"
    writer.commit()
    assert mindrecord.FileReader(tmp_path / "f").len() == 1
    with pytest.raises(RuntimeError, match="overwrite=True"):
        ds.NumpySlicesDataset([1]).save(tmp_path / "f")


def test_damage_is_an_error_that_names_the_file_or_goes_unseen(tmp_path, rng):
    path = tmp_path / "damaged"
    ds.NumpySlicesDataset({"ids": np.eye(3, dtype=int), "word": list("abc")}).save(path)
    whole = np.fromfile(path, np.uint8)
    used, refused = np.flatnonzero(whole), 0
    for _ in range(300):
        changed = whole.copy()
        changed[rng.choice(used, 2)] = rng.integers(256, size=2)
        changed[: rng.choice([len(whole), rng.choice(used)])].tofile(path)
        try:
            list(ds.MindDataset(path))
        except RuntimeError as error:
            assert "damaged'" in str(error)
            refused += 1
    assert refused > 250


def test_a_schema_with_no_column_is_refused(tmp_path):
    path, column = tmp_path / "empty", b'"n":{"type":"int64"}'
    ds.NumpySlicesDataset({"n": [1]}).save(path)
    path.write_bytes(path.read_bytes().replace(column, b" " * len(column)))
    with pytest.raises(RuntimeError, match="no schema with a column"):
        list(ds.MindDataset(path))
