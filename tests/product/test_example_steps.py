"""The examples learn the same in both modes, and in graph mode each step compiles whole."""

import runpy
import sys
from pathlib import Path

import numpy as np
import pytest

import sporeling as ms
from sporeling import nn

EXAMPLES = Path(__file__).parents[2] / "examples"


def train_mnist(context_mode, folder, patch):
    example = runpy.run_path(EXAMPLES / "mnist.py")
    ms.set_context(mode=context_mode)
    data = example["made_up_digits"](3 * example["BATCH"], seed=1)
    example["train"]("test", data, data, epochs=1)


def train_lenet(context_mode, folder, patch):
    rng = np.random.default_rng(0)
    for part in "train", "t10k":
        for kind, shape in ("images-idx3", (256, 28, 28)), ("labels-idx1", (256,)):
            header = bytes([0, 0, 8, len(shape)]) + np.array(shape, ">u4").tobytes()
            elements = rng.integers(0, 10, shape, np.uint8).tobytes()
            (folder / f"{part}-{kind}-ubyte").write_bytes(header + elements)
    patch.setattr(sys, "argv", ["lenet.py", str(folder), "--epochs", "1"])
    patch.setattr(ms, "set_context", lambda mode: ms.context.set_context(mode=context_mode))
    runpy.run_path(EXAMPLES / "lenet.py", run_name="__main__")


@pytest.mark.parametrize("train", [train_mnist, train_lenet])
def test_the_training_step_compiles_whole_and_learns_the_same(train, tmp_path, capfd):
    steps, initialize = [], nn.TrainOneStepCell.__init__

    def keep(step, *args, **kwargs):
        initialize(step, *args, **kwargs)
        steps.append(step)

    for context_mode in ms.PYNATIVE_MODE, ms.GRAPH_MODE:
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(nn.TrainOneStepCell, "__init__", keep)
            train(context_mode, tmp_path, patch)
    eager, graph = steps
    assert ms.compilations(eager) == []
    assert [(entry.guards, entry.eager) for entry in ms.compilations(graph)] == [(0, None)]
    assert "eagerly" not in capfd.readouterr().err
    for expected, found in zip(eager.weights, graph.weights, strict=True):
        np.testing.assert_allclose(found.asnumpy(), expected.asnumpy(), atol=1e-5)
