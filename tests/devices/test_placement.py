"""Where operators run, and what is copied to get their inputs there."""

import os
import subprocess
import sys

import numpy as np
import pytest
from numpy.testing import assert_allclose

import sporeling as ms
from sporeling import Tensor, nn, ops, runtime

CPU, GPU, ASCEND = "CPU", "GPU (simulated)", "Ascend (simulated)"


@pytest.fixture(autouse=True)
def fresh_counts():
    runtime.reset_copies()


def copies():
    counted = {(each.source, each.target): (each.copies, each.bytes) for each in runtime.copies()}
    runtime.reset_copies()
    return counted


class Gate(nn.Cell):
    def __init__(self, device):
        super().__init__()
        self.placed, self.relu, self.mul = ops.ReLU().set_device(device), ops.ReLU(), ops.Mul()

    def construct(self, x, y):
        return self.mul(self.placed(x), self.relu(y))


def test_only_what_crosses_devices_is_copied(mode, rng):
    ms.set_context(device_target="Ascend")
    a, b = rng.normal(size=(2, 8, 8)).astype(np.float32)
    x, y, net = Tensor(a), Tensor(b), mode(Gate("CPU"))
    assert net(x, y).device == ASCEND
    assert copies() == {(CPU, ASCEND): (2, 512)}
    result = net(x, y)
    assert copies() == {(CPU, ASCEND): (1, 256)}, "the copy of y is kept"
    assert_allclose(result.asnumpy(), np.maximum(a, 0) * np.maximum(b, 0))
    assert copies() == {(ASCEND, CPU): (1, 256)}


def test_a_placed_operator_fetches_its_input_and_its_result_moves_on(mode):
    result = mode(Gate("GPU"))(Tensor([1.0, -1.0]), Tensor([2.0, 2.0]))
    assert (result.device, result.tolist()) == (CPU, [2, 0])
    assert copies() == {(CPU, GPU): (1, 8), (GPU, CPU): (1, 8)}


def test_gradients_cross_devices_too(mode):
    x, y = Tensor([1.0, -1.0]), Tensor([2.0, 3.0])
    of_x, of_y = mode(ms.grad(Gate("GPU"), (0, 1)))(x, y)
    assert copies() == {(CPU, GPU): (2, 16), (GPU, CPU): (2, 16)}
    assert (of_x.device, of_x.tolist(), of_y.tolist()) == (CPU, [2, 0], [1, 0])


def test_a_kept_copy_goes_when_its_source_changes(mode):
    ms.set_context(device_target="GPU")
    x, double = Tensor(np.ones(40, np.float32)), mode(lambda x: x * 2)
    double(x)
    x.asnumpy()[0] = 5
    assert double(x).tolist()[0] == 10
    x[1] = 7
    assert double(x).tolist()[:2] == [10, 14]


def test_memory_that_numpy_shares_is_copied_every_time(mode):
    ms.set_context(device_target="GPU")
    array, double = np.ones(3, np.float32), mode(lambda x: x * 2)
    x = Tensor.from_numpy(array)
    double(x)
    array[0] = 4
    assert double(x).tolist() == [8, 2, 2]


def test_weights_settle_on_the_device_that_trains_them(mode):
    ms.set_context(device_target="Ascend")
    net = nn.Dense(8, 8)
    step = mode(nn.TrainOneStepCell(net, nn.Momentum(net.trainable_params(), 0.1, 0.9)))
    x = ops.ones((4, 8))
    step(x)
    assert net.weight.device == ASCEND
    copies()
    step(x)
    assert copies() == {}


def test_a_simulated_device_has_memory_of_its_own():
    ms.set_context(device_target="GPU")
    before = runtime.memory_allocated()
    x = ops.ones(1 << 16)
    assert runtime.memory_allocated() - before == x.nbytes
    x.asnumpy()[0] = 9
    assert float(x[0]) == 1
    assert GPU in repr(x[:2])


def run(code, **variables):
    command = [sys.executable, "-m", "sporeling", "run", "-c", f"import mindspore as ms\n{code}"]
    return subprocess.run(command, capture_output=True, text=True, env=os.environ | variables)


def test_simulation_is_announced_once_or_refused():
    code = "ms.set_device('GPU'); ms.ops.Neg().set_device('GPU')(ms.Tensor(1))"
    assert run(code).stderr.count("the GPU device is simulated") == 1
    strict = run(code, SPORELING_STRICT_DEVICES="1")
    assert strict.returncode == 1
    assert "RuntimeError: There is no real GPU device" in strict.stderr


def test_the_memory_limit_counts_live_tensors_and_frees_the_cache():
    code = """
held = ms.ops.ones(40 << 18)
try:
    ms.ops.ones(41 << 18)
except MemoryError as error:
    print(error)
del held
print(ms.ops.ones(50 << 18).sum())
"""
    lines = run(code, SPORELING_MEMORY_MIB="64").stdout.splitlines()
    assert "no room for a Float32[10747904] tensor" in lines[0]
    assert float(lines[-1]) == 50 << 18
