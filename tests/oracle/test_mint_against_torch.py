"""`mint` gives PyTorch's values, types, shapes, gradients, and parameters' names."""

import os
import pickle
import subprocess
import sys

import mint_program
import pytest
from test_differential import assert_same

TORCH = os.environ.get("TORCH_PYTHON")

pytestmark = [pytest.mark.slow, pytest.mark.skipif(not TORCH, reason="TORCH_PYTHON is not set")]


@pytest.fixture(scope="module")
def records(tmp_path_factory):
    def run(side, *command):
        results = tmp_path_factory.mktemp(side) / "records.pickle"
        subprocess.run([*command, mint_program.__file__, side, results], check=True)
        return pickle.loads(results.read_bytes())

    return run("mint", sys.executable, "-m", "sporeling", "run"), run("torch", TORCH)


@pytest.mark.parametrize("expression", mint_program.EXPRESSIONS)
def test_expression_agrees_with_torch(expression, records):
    found, wanted = (side[expression] for side in records)
    assert not isinstance(found, Exception), found
    assert not isinstance(wanted, Exception), f"PyTorch: {wanted}"
    assert_same(found, wanted, 1e-4)
