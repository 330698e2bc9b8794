"""One program gives the same values and gradients here and on real MindSpore."""

import json
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

MINDSPORE = os.environ.get("MINDSPORE_PYTHON")
PROGRAM = Path(__file__).with_name("lookup_program.py")


def results_of(*command, folder):
    run = subprocess.run([*command, PROGRAM], capture_output=True, text=True, cwd=folder)
    assert run.returncode == 0, run.stderr
    return json.loads(run.stdout.splitlines()[-1])


@pytest.mark.skipif(not MINDSPORE, reason="MINDSPORE_PYTHON is not set")
def test_lookups_agree_with_mindspore(tmp_path):
    ours = results_of(sys.executable, "-m", "sporeling", "run", folder=tmp_path)
    for name, expected in results_of(MINDSPORE, folder=tmp_path).items():
        for (dtype, values), (wanted_dtype, wanted) in zip(ours[name], expected, strict=True):
            assert dtype == wanted_dtype, name
            np.testing.assert_allclose(values, wanted, 1e-5, 1e-5, err_msg=name, strict=True)
