"""Runs ONNX files in ONNX Runtime, under the Python that `TORCH_PYTHON` names."""

import os
import pickle
import subprocess
import sys

import pytest

_MISSING = 3
_PROGRAM = f"""
import pickle, sys
try:
    import onnx, onnxruntime
except ImportError:
    sys.exit({_MISSING})

def run(path, arrays):
    try:
        onnx.checker.check_model(path, full_check=True)
        session = onnxruntime.InferenceSession(path)
        return session.run(None, dict(zip([x.name for x in session.get_inputs()], arrays)))
    except Exception as error:
        return str(error)

jobs = pickle.load(open("jobs", "rb"))
pickle.dump([run(*job) for job in jobs], open("results", "wb"))
"""


def run_in_onnx_runtime(jobs, folder):
    """For each file and its inputs, the outputs, or why the checker or the runtime refuses it."""
    (folder / "jobs").write_bytes(pickle.dumps([(str(path), x) for path, x in jobs.items()]))
    python = os.environ.get("TORCH_PYTHON", sys.executable)
    done = subprocess.run([python, "-c", _PROGRAM], cwd=folder, check=False)
    if done.returncode == _MISSING:
        pytest.skip("TORCH_PYTHON names no Python that has onnx and onnxruntime")
    done.check_returncode()
    return dict(zip(jobs, pickle.loads((folder / "results").read_bytes()), strict=True))
