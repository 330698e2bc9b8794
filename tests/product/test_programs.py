"""Whole programs, run as users run them: the examples and MindSpore's own tests."""

import re
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
SHARED = ROOT.parent / "shared"
needs_shared = pytest.mark.skipif(
    not SHARED.is_dir(), reason="needs the folder 'shared' beside the checkout"
)


def sporeling_run(*arguments, cwd):
    command = [sys.executable, "-B", "-m", "sporeling", "run", *map(str, arguments)]
    done = subprocess.run(command, capture_output=True, text=True, cwd=cwd)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def check_mnist_output(output):
    accuracies = [float(found) for found in re.findall(r"accuracy ([\d.]+)%", output)]
    assert len(accuracies) == 3
    assert min(accuracies) >= 97
    assert float(re.search(r"at most (\S+)", output)[1]) < 1e-4
    assert all(kind in output for kind in ("AllGather", "AllReduce", "AllToAll"))


def test_mnist_example_makes_up_data_and_says_so(tmp_path):
    output = sporeling_run(ROOT / "examples/mnist.py", cwd=tmp_path)
    assert "the data is generated" in output
    check_mnist_output(output)


@needs_shared
def test_mnist_example_learns_real_digits_in_all_three_ways(tmp_path):
    arguments = SHARED / "data/mnist", "--epochs", 2
    check_mnist_output(sporeling_run(ROOT / "examples/mnist.py", *arguments, cwd=tmp_path))


@needs_shared
def test_acceptance_programs_pass_unchanged_in_one_process(tmp_path):
    output = sporeling_run("-m", "pytest", "-p", "no:cacheprovider", SHARED / "seeds", cwd=tmp_path)
    assert " 11 passed" in output


@needs_shared
def test_lenet_example_reaches_98_percent(tmp_path):
    output = sporeling_run(ROOT / "examples/lenet.py", SHARED / "data/mnist", cwd=tmp_path)
    assert float(re.findall(r"accuracy ([\d.]+)%", output)[-1]) >= 98
