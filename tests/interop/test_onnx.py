"""Exported networks, run by a reader in NumPy and by ONNX Runtime."""

import sys
from importlib import import_module
from pathlib import Path

import numpy as np
import onnx_reader
import pytest
from numpy.testing import assert_allclose
from onnx_runtime import run_in_onnx_runtime

import sporeling as ms
from sporeling import Tensor, nn, ops

sys.path.append(str(Path(__file__).parents[2] / "examples"))


def lenet():
    return import_module("lenet").lenet()


def test_lenet_s_file_gives_our_outputs_under_the_given_names(rng, tmp_path):
    net, x = lenet(), rng.normal(size=(2, 1, 32, 32)).astype(np.float32)
    names = {"input_names": ["image"], "output_names": ["logits"]}
    ms.onnx.export(net, Tensor(x), file_name=tmp_path / "lenet", **names)
    free = {"image": {0: "batch"}, "logits": {0: "batch"}}
    ms.onnx.export(net, Tensor(x[:1]), file_name=tmp_path / "free", dynamic_axes=free, **names)
    for name in "lenet.onnx", "free.onnx":
        found = onnx_reader.run(tmp_path / name, image=x)
        assert_allclose(found["logits"], net(Tensor(x)).asnumpy(), atol=1e-5, strict=True)


@pytest.mark.parametrize(
    ("net", "message"),
    [
        (lambda x: ops.atan2(x, x), r"(?s)'Atan2' has no form in ONNX.*test_onnx.py:\d+: .*atan2"),
        (lambda x: sum(row for row in x), "'rows' cannot be dynamic"),
        (nn.BatchNorm1d(2).set_train(), r"(?s)writes to '.*mean'.*set_train\(False\)"),
    ],
)
def test_what_onnx_cannot_hold_is_refused_by_name(net, message, tmp_path):
    free = {"input": {0: "rows"}}
    with pytest.raises(RuntimeError, match=message):
        ms.onnx.export(net, ops.ones((3, 2)), file_name=tmp_path / "net", dynamic_axes=free)
    assert [*tmp_path.iterdir()] == []


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"input_names": ["a", "b"]}, ValueError, "1 inputs, but 2 are named"),
        ({"input_names": ["a"], "output_names": ["a"]}, ValueError, "'a' is empty, or given twice"),
        ({"dynamic_axes": {"input": [0, -1]}}, NotImplementedError, "exactly one size"),
        ({"dynamic_axes": {"inpt": [0]}}, ValueError, "Did you mean 'input'"),
    ],
)
def test_options_that_cannot_be_honoured_are_refused(options, error, message, tmp_path):
    with pytest.raises(error, match=message):
        ms.onnx.export(ops.relu, ops.ones(2), file_name=tmp_path / "net", **options)


def resnet(rng):
    """With statistics that differ by channel, as trained ones do."""
    net = import_module("resnet").ResNet18(1000)
    for parameter in net.get_parameters():
        if parameter.ndim == 1:
            parameter.set_data(Tensor(rng.uniform(0.5, 1.5, parameter.shape)))
    return net


def networks(rng):
    def real(*shape):
        return rng.normal(size=shape).astype(np.float32)

    encoder = nn.TransformerEncoderLayer(16, 4, 32, activation="gelu", batch_first=True)
    yield "lenet", lenet(), [real(2, 1, 32, 32)]
    yield "resnet", resnet(rng), [real(1, 3, 224, 224)]
    yield (
        "transformer",
        nn.SequentialCell(nn.Embedding(9, 16), encoder),
        [rng.integers(9, size=(2, 5))],
    )
    yield "lstm", lambda x, lstm=nn.LSTM(3, 4, 2, bidirectional=True): lstm(x)[0], [real(5, 2, 3)]  # noqa: B008


@pytest.mark.slow
def test_onnx_runtime_gives_our_outputs(rng, tmp_path):
    jobs, expected = {}, {}
    for name, net, arrays in networks(rng):
        path, inputs = tmp_path / f"{name}.onnx", [*map(Tensor, arrays)]
        ms.export(net, *inputs, file_name=path, file_format="ONNX")
        jobs[path], expected[path] = arrays, net(*inputs).asnumpy()
        axis, free = int(name in ("transformer", "lstm")), path.with_stem(f"{name}-free")
        ms.onnx.export(net, *inputs, file_name=free, dynamic_axes={"input": [axis]})
        jobs[free] = [np.concatenate([x, x[::-1]], axis) for x in arrays]
        expected[free] = net(*map(Tensor, jobs[free])).asnumpy()
    for path, found in run_in_onnx_runtime(jobs, tmp_path).items():
        assert not isinstance(found, str), found
        assert_allclose(found[0], expected[path], rtol=1e-4, atol=1e-4, err_msg=path.name)
