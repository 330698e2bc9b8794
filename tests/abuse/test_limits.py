"""Each limit of docs/limits.md admits what lies at it, and refuses by name what lies past it."""

import json
import os
import struct
import subprocess
import sys
from functools import reduce

import numpy as np
import pytest

import sporeling as ms
import sporeling.dataset as ds
from sporeling import Tensor, _native, nn, ops

X = Tensor([1.0, 2.0])
IMAGE = Tensor(np.ones((1, 1, 2, 2), np.float32))
MEMORY = _native.machine()["memory_limit"]


def nested(depth, wrap=lambda inner: [inner], innermost=1.0):
    return reduce(lambda inner, _: wrap(inner), range(depth), innermost)


def ranks(count, **settings):
    ms.set_auto_parallel_context(device_num=count, **settings)


def encoder(layers):
    return nn.TransformerEncoder(nn.Identity(), layers)


# The call, the greatest value that it is tried with, the least that it refuses, and how it does.
LIMITS = {
    "axes": (lambda n: ops.ones((1,) * n), 32, 33, ValueError, "at most 32 axes"),
    "ndmin": (lambda n: ms.numpy.array(1, ndmin=n), 32, 33, ValueError, "'ndmin'.*32"),
    "elements": (lambda n: ops.ones((0, n)), 2**60 - 1, 2**60, MemoryError, r"2\^60"),
    "memory": (lambda n: ops.ones(n) + 1, 2**20, MEMORY // 4 + 1, MemoryError, "no room"),
    "tolist": (lambda n: ops.ones((n, 0)).tolist(), 2**17, MEMORY // 32 + 1, MemoryError, "lists"),
    "rates": (lambda n: nn.warmup_lr(0.1, n, 1, 1), 2**17, MEMORY // 32 + 1, MemoryError, "lists"),
    "depth": (lambda n: Tensor(nested(n)), 32, 33, ValueError, "32"),
    "numbers": (lambda n: Tensor(range(n)), 2**17, 2**27 + 1, ValueError, str(2**27)),
    "int": (Tensor, 2**64 - 1, 2**64, OverflowError, "too large"),
    "pieces": (lambda n: ops.unstack(ops.ones((n, 0))), 2**12, 2**24 + 1, ValueError, str(2**24)),
    "window": (lambda n: ops.max_pool2d(IMAGE, 1, n), 2**31 - 1, 2**31, ValueError, "2147483647"),
    "resizing": (
        lambda n: ops.interpolate(IMAGE, (1, n)),
        2**12,
        2**24 + 1,
        ValueError,
        str(2**24),
    ),
    "recurrence": (lambda n: nn.RNN(1, 1, n), 100, 4097, ValueError, "'num_layers'.*4096"),
    "transformer": (encoder, 4096, 4097, ValueError, "'num_layers'.*4096"),
    "ranks": (ranks, 4096, 4097, ValueError, "'device_num'.*4096"),
    "stages": (lambda n: ranks(4096, pipeline_stages=n), 4096, 4097, ValueError, "stages.*4096"),
}


@pytest.mark.parametrize(("call", "good", "bad", "error", "words"), LIMITS.values(), ids=LIMITS)
def test_a_limit(call, good, bad, error, words):
    call(good)
    with pytest.raises(error, match=words):
        call(bad)


@pytest.mark.parametrize(
    "call",
    [
        lambda n: nested(n, lambda cell: nn.SequentialCell([cell]), nn.ReLU())(X),
        lambda n: nested(n, ms.grad, lambda x: x)(X),
        lambda n: list(nested(n, lambda data: data.take(5), ds.NumpySlicesDataset([1, 2]))),
    ],
    ids=["cells", "gradients", "datasets"],
)
def test_nesting_ends_at_the_recursion_limit(call):
    call(20)
    with pytest.raises(RecursionError):
        call(500)
    assert (X + 1).tolist() == [2, 3]


def test_lists_are_read_within_the_limit_on_memory():
    code = "from sporeling import Tensor; print(Tensor(range(2**18)).size); Tensor(range(2**27))"
    environment = os.environ | {"SPORELING_MEMORY_MIB": "16"}
    done = subprocess.run([sys.executable, "-c", code], env=environment, capture_output=True)
    assert done.stdout == b"262144\n" and b"no room for 134217728 numbers" in done.stderr


def test_a_tensor_of_sizes_is_read_within_the_limit_on_memory():
    with pytest.raises(MemoryError, match=f"no room to read the {2**50} numbers"):
        ops.zeros(Tensor([1]).broadcast_to((2**50,)))


def test_no_kernel_counts_through_the_axes_of_an_empty_tensor():
    empty, no_rows = ops.zeros((2**50, 0)), ops.zeros(0, ms.int32)
    assert empty.copy().index_add_(1, no_rows, empty).shape == empty.shape
    assert ops.concat([empty, empty], 1).cumsum(1).shape == empty.shape


def counting(steps):
    def count(x):
        for _ in range(steps):
            x = x + x * 0 + 1
        return x

    return count


@pytest.mark.slow
@pytest.mark.timeout(3600)
def test_a_call_with_too_many_operators_runs_eagerly_unless_it_is_sharded(capfd):
    steps, words = 2**21 // 3 + 1, "has more than 2097152 operators"
    assert ms.jit(counting(steps))(X).tolist() == [1 + steps, 2 + steps]
    assert words in capfd.readouterr().err
    assert ms.vmap(counting(steps))(X).tolist() == [1 + steps, 2 + steps]
    assert words in capfd.readouterr().err
    ranks(2, parallel_mode="semi_auto_parallel")
    with pytest.raises(RuntimeError, match=words):
        ms.jit(counting(steps))(X)


def sparse(path, size, start=b""):
    with open(path, "wb") as file:
        file.write(start)
        file.truncate(size)
    return path


def test_a_safetensors_header(tmp_path):
    path = sparse(tmp_path / "a.safetensors", 10**8 + 9, struct.pack("<Q", 10**8 + 1) + b"{")
    with pytest.raises(ValueError, match=r"100000001 bytes.*100 MB"):
        ms.load_checkpoint(path, format="safetensors")


def test_the_nesting_of_a_models_results(tmp_path):
    def export(depth):
        function = lambda x: nested(depth, innermost=-x)  # noqa: E731
        ms.export(function, X, file_name=tmp_path / "net", file_format="MINDIR")

    export(100)
    found = nn.GraphCell(ms.load(tmp_path / "net.mindir"))(X)
    assert nested(100, lambda outer: outer[0], found).tolist() == [-1, -2]
    with pytest.raises(ValueError, match="at most 100 deep"):
        export(101)


@pytest.mark.slow
def test_an_onnx_file(tmp_path):
    net = nn.Dense(2**15, 2**14, "zeros", has_bias=False)
    with pytest.raises(ValueError, match="holds 2 GiB"):
        ms.export(net, ops.ones((1, 2**15)), file_name=tmp_path / "net", file_format="ONNX")


@pytest.mark.parametrize("read", [ms.build_searched_strategy, ms.restore_group_info_list])
def test_a_strategy_or_group_file(read, tmp_path):
    with pytest.raises(ValueError, match="at most 256 MiB"):
        read(sparse(tmp_path / "strategy.ckpt", 2**28 + 1))


def test_a_dumps_configuration(tmp_path):
    settings = {"dump_mode": 0, "path": str(tmp_path), "net_name": "Net", "iteration": "all"}
    settings |= {"input_output": 0, "kernels": [], "support_device": [0], "op_debug_mode": 0}
    path, text = tmp_path / "dump.json", json.dumps({"common_dump_settings": settings})
    path.write_text(text.ljust(2**24))
    _native.Dump(str(path), None)
    path.write_text(text.ljust(2**24 + 1))
    with pytest.raises(RuntimeError, match="at most 16 MiB"):
        _native.Dump(str(path), None)
