"""The programs in examples/tutorials learn the same in each mode, and their steps compile whole."""

import os
import re
import runpy
import subprocess
import sys
from pathlib import Path

import pytest

import sporeling as ms

TUTORIALS = sorted((Path(__file__).parents[2] / "examples/tutorials").glob("*.py"))
MINDSPORE = os.environ.get("MINDSPORE_PYTHON")

each_tutorial = pytest.mark.parametrize("path", TUTORIALS, ids=lambda path: path.stem)


def numbers(output):
    return [float(number) for number in re.findall(r"-?\d+\.?\d*", output)]


@each_tutorial
def test_it_learns_the_same_eagerly_and_compiled(path, monkeypatch, capfd):
    printed = []
    for context_mode, options in (ms.PYNATIVE_MODE, []), (ms.GRAPH_MODE, ["--jit"]):
        ms.set_context(mode=context_mode)
        monkeypatch.setattr(sys, "argv", [path.name, *options])
        program = runpy.run_path(path)
        assert program["score"] > 0.9
        output, notes = capfd.readouterr()
        assert "eagerly" not in notes
        printed.append(numbers(output))
    assert printed[1] == pytest.approx(printed[0], rel=0.01, abs=0.002)
    # A step that asks whether its gradients are finite has a graph for each answer.
    graphs = [(entry.guards, entry.eager) for entry in ms.compilations(program["train_step"])]
    assert graphs == ([(1, None)] * 2 if path.stem == "mixed_precision" else [(0, None)])


@pytest.mark.slow
@pytest.mark.skipif(not MINDSPORE, reason="MINDSPORE_PYTHON is not set")
@each_tutorial
def test_it_learns_on_mindspore_too(path, tmp_path):
    code = f"import runpy; assert runpy.run_path({str(path)!r})['score'] > 0.8"
    finished = subprocess.run([MINDSPORE, "-c", code], capture_output=True, text=True, cwd=tmp_path)
    assert finished.returncode == 0, finished.stdout + finished.stderr[-3000:]
