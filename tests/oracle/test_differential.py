"""Every row of the `*_rows.py` tables gives the same record here and on real MindSpore."""

import os
import pickle
import subprocess
import sys

import differential
import numpy as np
import pytest

MINDSPORE = os.environ.get("MINDSPORE_PYTHON")
ROWS = differential.rows()

pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif(not MINDSPORE, reason="MINDSPORE_PYTHON is not set"),
]


@pytest.fixture(scope="module")
def records(request, tmp_path_factory):
    """Ours and MindSpore's, from one process each, for the families that were selected."""
    selected = [item for item in request.session.items if item.module is request.module]
    families = sorted({item.callspec.params["key"].rpartition("-")[0] for item in selected})

    def run(*command):
        folder = tmp_path_factory.mktemp("records")
        arguments = [*command, differential.__file__, "records.pickle", *families]
        finished = subprocess.run(arguments, capture_output=True, text=True, cwd=folder)
        assert finished.returncode == 0, finished.stderr[-3000:]
        return pickle.loads((folder / "records.pickle").read_bytes())

    return run(sys.executable, "-m", "sporeling", "run"), run(MINDSPORE)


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
    row, (found, wanted) = ROWS[key], (side[key] for side in records)
    assert not isinstance(found, Exception), found
    if row.differs:
        with pytest.raises(AssertionError):
            assert_same(found, wanted, row.tolerance)
    else:
        assert not isinstance(wanted, Exception), f"MindSpore: {wanted}"
        assert_same(found, wanted, row.tolerance)
