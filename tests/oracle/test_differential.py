"""Every row of the `*_rows.py` tables gives the same record here and on real MindSpore."""

import os
import pickle
import subprocess
import sys
from functools import cache

import differential
import numpy as np
import pytest

MINDSPORE = os.environ.get("MINDSPORE_PYTHON")
ROWS = differential.rows()

pytestmark = [
    pytest.mark.slow,
    pytest.mark.timeout(900),
    pytest.mark.skipif(not MINDSPORE, reason="MINDSPORE_PYTHON is not set"),
]


@pytest.fixture(scope="module")
def records(tmp_path_factory):
    """Gives a family's records, ours and MindSpore's, or why a process failed.

    Each family has processes of its own, so that a crash or a changed context stays within it.
    """

    def run(family, *command):
        folder = tmp_path_factory.mktemp(family)
        arguments = [*command, differential.__file__, "records.pickle", family]
        finished = subprocess.run(arguments, capture_output=True, text=True, cwd=folder)
        if finished.returncode:
            return finished.stderr[-3000:]
        return pickle.loads((folder / "records.pickle").read_bytes())

    ours = sys.executable, "-m", "sporeling", "run"
    return cache(lambda family: (run(family, *ours), run(family, MINDSPORE)))


def assert_same(found, wanted, tolerance, where="record"):
    if isinstance(wanted, dict):
        assert found.keys() == wanted.keys(), where
        for key in wanted:
            assert_same(found[key], wanted[key], tolerance, key)
    elif isinstance(wanted, list | tuple):
        assert isinstance(found, list | tuple) and len(found) == len(wanted), where
        for at, pair in enumerate(zip(found, wanted, strict=True)):
            assert_same(*pair, tolerance, f"{where}[{at}]")
    elif isinstance(wanted, np.ndarray) and wanted.dtype.kind in "SU":
        assert (found.dtype.kind, found.tolist()) == (wanted.dtype.kind, wanted.tolist()), where
    elif isinstance(wanted, np.ndarray):
        relative = 0 if wanted.dtype.kind in "biu" else tolerance
        np.testing.assert_allclose(found, wanted, relative, tolerance, err_msg=where, strict=True)
    else:
        assert found == (pytest.approx(wanted) if isinstance(wanted, float) else wanted), where


@pytest.mark.parametrize("key", ROWS, ids=lambda key: f"{key} {ROWS[key]}")
def test_row_agrees_with_mindspore(key, records):
    sides = records(key.rpartition("-")[0])
    for side in sides:
        assert isinstance(side, dict), side
    row, (found, wanted) = ROWS[key], (side[key] for side in sides)
    assert not isinstance(found, Exception), found
    if row.differs:
        with pytest.raises(AssertionError):
            assert_same(found, wanted, row.tolerance)
    else:
        assert not isinstance(wanted, Exception), f"MindSpore: {wanted}"
        assert_same(found, wanted, row.tolerance)
