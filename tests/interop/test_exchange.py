"""The buffer protocol and DLPack, and copies of whole networks."""

import copy
import gc
import hashlib
import os
import pickle
import subprocess
import sys
import weakref
from pathlib import Path

import numpy as np
import pytest

import sporeling as ms
from sporeling import Tensor, nn, ops
from sporeling.utils import dlpack

DTYPES = ["bool", "int8", "uint16", "int32", "int64", "uint64", "float16", "float32", "float64"]
VIEWS = [lambda x: x, lambda x: x.T, lambda x: x[1:, ::-2], lambda x: x[2, 1, ...]]


@pytest.mark.parametrize("read", [np.from_dlpack, lambda x: np.asarray(memoryview(x))])
@pytest.mark.parametrize("view", VIEWS)
def test_a_reader_shares_the_tensor_s_memory_and_outlives_it(read, view):
    values = np.arange(12.0).reshape(3, 4)
    tensor = Tensor(values)
    array = read(view(tensor))
    array[...] = view(values)[...] = -1
    tensor[0, 0] = values[0, 0] = 9
    assert tensor.tolist() == values.tolist()
    del tensor
    np.testing.assert_array_equal(array, view(values), strict=True)


@pytest.mark.parametrize("view", VIEWS)
def test_a_tensor_shares_a_producer_s_memory_and_gives_it_back(view):
    values, array = np.arange(12.0).reshape(3, 4), np.arange(12.0).reshape(3, 4).copy()
    tensor, alive = ms.from_dlpack(view(array)), weakref.ref(array)
    array += 1
    tensor[...] = tensor * 2
    values += 1
    view(values)[...] *= 2
    assert array.tolist() == values.tolist() and (tensor + 0).tolist() == view(values).tolist()
    del array
    assert alive() is not None
    del tensor
    gc.collect()
    assert alive() is None


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("shape", [(2, 3), (0, 2)])
def test_types_and_shapes_survive_both_ways(dtype, shape):
    array = np.ones(shape, dtype)
    tensor = ms.from_dlpack(array)
    for back in np.from_dlpack(tensor), np.asarray(memoryview(tensor)):
        np.testing.assert_array_equal(back, array, strict=True)


def test_a_capsule_carries_bfloat16_and_is_used_once():
    tensor = Tensor([1.5, -2.0], ms.bfloat16)
    capsule = dlpack.to_dlpack(tensor)
    twin = dlpack.from_dlpack(capsule)
    twin[0] = 3
    assert twin.dtype is ms.bfloat16 and tensor.tolist() == [3, -2]
    with pytest.raises(TypeError, match="not used yet"):
        dlpack.from_dlpack(capsule)
    with pytest.raises(BufferError, match="bfloat16"):
        memoryview(tensor)
    assert np.asarray(tensor).dtype == np.float32


@pytest.mark.parametrize(
    "protect",
    [
        lambda x: np.broadcast_to(x, x.shape),
        lambda x: np.lib.stride_tricks.sliding_window_view(x, 2, writeable=True),
    ],
)
def test_memory_that_is_read_only_or_overlaps_is_copied(protect):
    array = np.arange(4.0)
    tensor = ms.from_dlpack(protect(array))
    assert tensor.tolist() == protect(array).tolist()
    tensor[...] = 0
    assert array.tolist() == [0, 1, 2, 3]


def test_a_gradient_does_not_see_a_later_write_by_the_other_library():
    array = np.array([3.0])
    _, pullback = ms.vjp(lambda x: x * x, ms.from_dlpack(array))
    array[0] = 100
    assert pullback(Tensor(np.ones(1)))[0].item() == 6


def test_a_compiled_function_sees_each_write_by_the_other_library():
    array = np.zeros((2, 2))
    shared = ms.from_dlpack(array.T)
    total = ms.jit(lambda: shared[0].sum())
    for value in 1, 2:
        array[1, 0] = value
        assert total().item() == value


def test_dlpack_s_options_are_honoured():
    tensor = ops.zeros(2)
    np.from_dlpack(tensor, copy=True)[0] = 1
    assert tensor.tolist() == [0, 0]
    assert not np.from_dlpack(ops.broadcast_to(tensor, (3, 2))).flags.writeable
    with pytest.raises(BufferError, match="only on the CPU"):
        tensor.__dlpack__(dl_device=(2, 0))
    with pytest.raises(BufferError, match="must be copied"):
        np.from_dlpack(tensor.move_to("GPU"), copy=False)
    with pytest.raises(TypeError, match="type 5 of 64 bits"):
        ms.from_dlpack(np.ones(2, np.complex64))


def test_a_reader_of_plain_bytes_needs_a_contiguous_tensor():
    array = np.arange(6, dtype=np.int16).reshape(2, 3)
    assert hashlib.sha1(Tensor(array)).digest() == hashlib.sha1(array).digest()
    with pytest.raises(BufferError, match="not contiguous"):
        hashlib.sha1(Tensor(array).T)


_WITH_TORCH = """
import importlib.util, sys
if not importlib.util.find_spec("torch"):
    sys.exit(3)
import torch, sporeling as ms
for dtype in torch.float32, torch.bfloat16, torch.int64:
    theirs = torch.zeros(2, 3, dtype=dtype)
    for ours in ms.from_dlpack(theirs.T), ms.from_dlpack(torch.to_dlpack(theirs.T)):
        ours[2, 0] += 1
    back = torch.from_dlpack(ours)
    assert back.data_ptr() == theirs.data_ptr() and back.dtype == dtype
    assert theirs.tolist() == [[0, 0, 2], [0, 0, 0]] == back.T.tolist()
    own = ours + 1
    torch.from_dlpack(own.to_dlpack()).mul_(2)
    assert own.tolist() == [[2, 2], [2, 2], [6, 2]]
"""


@pytest.mark.slow
def test_pytorch_shares_memory_both_ways(tmp_path):
    (tmp_path / "sporeling").symlink_to(Path(ms.__file__).parent)
    command = [os.environ.get("TORCH_PYTHON", sys.executable), "-c", _WITH_TORCH]
    status = subprocess.run(command, cwd=tmp_path, check=False).returncode
    if status == 3:
        pytest.skip("TORCH_PYTHON names no Python that has torch")
    assert status == 0


@pytest.mark.parametrize("duplicate", [copy.deepcopy, lambda x: pickle.loads(pickle.dumps(x))])
@pytest.mark.parametrize(
    "optimizer",
    [
        lambda weights: nn.Adam([{"params": weights[:2], "lr": 0.1}, {"params": weights[2:]}]),
        lambda weights: nn.Momentum(weights, nn.ExponentialDecayLR(0.1, 0.5, 2), 0.9),
        lambda weights: nn.AdamWeightDecay(weights, [0.1, 0.2, 0.3, 0.4], weight_decay=0.1),
    ],
)
def test_a_copy_of_a_training_step_goes_on_by_itself(duplicate, optimizer, rng):
    net = nn.SequentialCell(nn.Dense(3, 4), nn.BatchNorm1d(4), nn.Tanh(), nn.Dense(4, 1))
    step = nn.TrainOneStepCell(
        nn.WithLossCell(net, nn.MSELoss()), optimizer(net.trainable_params())
    )
    batch = [Tensor(rng.normal(size=(8, width)), ms.float32) for width in (3, 1)]
    first = step.set_train()(*batch).item()
    twin = duplicate(step)
    losses = [step(*batch).item() for _ in range(3)]
    assert [twin(*batch).item() for _ in range(3)] == losses
    assert len({first, *losses}) == 4
