"""Real MindSpore loads what Sporeling saves, and the reverse.

Starting MindSpore takes seconds, so one run of it serves every test.
"""

import os
import pickle
import subprocess
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import sporeling as ms

MINDSPORE = os.environ.get("MINDSPORE_PYTHON")
pytestmark = pytest.mark.skipif(not MINDSPORE, reason="MINDSPORE_PYTHON is not set")

# Both libraries run this. `ms` is the one, and `own` and `other` are their names in files.
PROGRAM = """
import numpy as np

TYPES = "bool int8 int16 int32 int64 uint8 uint16 uint32 uint64 float16 float32 float64".split()
EXTRAS = {"epoch": 3, "rate": 0.5, "done": True, "note": "n\\u00e9\\U0001f331", "blank": ""}
ARRAYS = {
    f"{dtype}.{len(shape)}": np.random.RandomState(0).uniform(0, 99, shape).astype(dtype)
    for dtype in TYPES
    for shape in [(), (1,), (3, 50)]
}


def save(ms, own):
    tensors = {name: ms.Tensor(array) for name, array in ARRAYS.items()}
    listed = [{"name": name, "data": tensor} for name, tensor in tensors.items()]
    half = [{"name": "half", "data": ms.Tensor([1.5, -2.0], ms.bfloat16)}]
    ms.save_checkpoint(listed + half, own, append_dict=dict(EXTRAS), crc_check=True)
    ms.save_checkpoint(listed, own, crc_check=True, format="safetensors")
    step = training_step(ms)
    losses = [train(ms, step), train(ms, step)]
    ms.save_checkpoint(step, own + "-adam")
    return losses + [train(ms, step), train(ms, step)]


def load(ms, other):
    def plain(value):
        if isinstance(value, str):
            return value
        array = (value.float() if value.dtype == ms.bfloat16 else value).asnumpy()
        return str(value.dtype), array.tolist()

    found = {}
    for format in ("ckpt", "safetensors"):
        loaded = ms.load_checkpoint(f"{other}.{format}", crc_check=True, format=format)
        found[format] = {name: plain(value) for name, value in loaded.items()}
    step = training_step(ms)
    found["left"] = ms.load_param_into_net(step, ms.load_checkpoint(other + "-adam.ckpt"), True)
    found["losses"] = [train(ms, step), train(ms, step)]
    return found


def training_step(ms):
    nn = ms.nn
    net = nn.SequentialCell(nn.Dense(3, 4), nn.Tanh(), nn.Dense(4, 2))
    optimizer = nn.Adam(net.trainable_params(), 0.1)
    return nn.TrainOneStepCell(nn.WithLossCell(net, nn.MSELoss()), optimizer)


def train(ms, step):
    batch = np.random.RandomState(1).normal(size=(8, 5)).astype("float32")
    return float(step(ms.Tensor(batch[:, :3].copy()), ms.Tensor(batch[:, 3:].copy())))
"""
OURS = {}
exec(PROGRAM, OURS)


def in_mindspore(code, folder):
    """The value that `code` gives to `result`."""
    start = "import pickle, mindspore as ms\nms.set_seed(1)\n"
    end = "\nwith open('result', 'wb') as file: pickle.dump(result, file)"
    command = [MINDSPORE, "-I", "-c", start + PROGRAM + code + end]
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return pickle.loads(Path(folder, "result").read_bytes())


@pytest.fixture(scope="module")
def exchange(tmp_path_factory):
    """By who saved: the losses of its four steps, and what the other library made of its files."""
    folder = tmp_path_factory.mktemp("exchange")
    ours = OURS["save"](ms, str(folder / "ours"))
    theirs, loaded = in_mindspore("result = save(ms, 'theirs'), load(ms, 'ours')", folder)
    return {
        "sporeling": (ours, loaded),
        "mindspore": (theirs, OURS["load"](ms, str(folder / "theirs"))),
        "folder": folder,
    }


@pytest.mark.parametrize("saver", ["sporeling", "mindspore"])
@pytest.mark.parametrize("format", ["ckpt", "safetensors"])
def test_every_type_crosses(exchange, saver, format):
    arrays = OURS["ARRAYS"].items()
    expected = {name: (str(ms.Tensor(array).dtype), array.tolist()) for name, array in arrays}
    if format == "ckpt":
        expected |= OURS["EXTRAS"] | {"half": ("BFloat16", [1.5, -2])}
        expected |= {"epoch": ("Int64", 3), "rate": ("Float32", 0.5), "done": ("Bool", True)}
    assert exchange[saver][1][format] == expected


def test_both_write_the_same_bytes(exchange):
    folder = exchange["folder"]
    assert (folder / "ours.ckpt").read_bytes() == (folder / "theirs.ckpt").read_bytes()


@pytest.mark.parametrize("saver", ["sporeling", "mindspore"])
def test_adam_resumes_in_the_other_library(exchange, saver):
    losses, loaded = exchange[saver]
    assert loaded["left"] == ([], [])
    assert_allclose(loaded["losses"], losses[2:], rtol=1e-4)


@pytest.mark.slow
def test_a_tensor_in_pieces_crosses(tmp_path):
    array = np.arange((512 << 20) // 4 + 5, dtype=np.int32).reshape(-1, 1)
    ms.save_checkpoint({"w": ms.Tensor.from_numpy(array)}, tmp_path / "ours")
    in_mindspore("result = ms.save_checkpoint(ms.load_checkpoint('ours.ckpt'), 'theirs')", tmp_path)
    assert_array_equal(ms.load_checkpoint(tmp_path / "theirs.ckpt")["w"].asnumpy(), array)
    for file in tmp_path.glob("*.ckpt"):
        file.unlink()
