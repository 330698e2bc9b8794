"""The expressions that the peers check, run without them: against NumPy, and compiled."""

from types import SimpleNamespace

import mint_program
import numpy as np
import numpy_rows
import pytest
from expressions import INPUTS, lines, named
from mint_program import arrays

import sporeling as ms
from sporeling import Tensor, mint, nn

TABLES = [text for name, text in vars(numpy_rows).items() if name.isupper() and name != "ROWS"]
NUMPY = SimpleNamespace(
    **vars(np)
    | {name: getattr(np.linalg, name) for name in ("matrix_power", "multi_dot", "norm")}
    | {"sometrue": np.any, "in1d": np.isin, "asfarray": np.float32}
    | {"trapz": getattr(np, "trapezoid", None) or np.trapz}
)


def evaluated(expression, rng, wrap, **modules):
    names = named(expression)
    function = eval(f"lambda {', '.join(names)}: {expression}", modules)
    return function, [wrap(INPUTS[name](rng)) for name in names]


@pytest.mark.parametrize("expression", [e for e in lines("".join(TABLES)) if "unique" not in e])
@pytest.mark.parametrize(
    "mode", [lambda f: f, pytest.param(ms.jit, marks=pytest.mark.slow)], ids=["eager", "graph"]
)
def test_numpy_function_gives_the_values_of_numpy(expression, mode):
    function, inputs = evaluated(expression, np.random.default_rng(0), np.asarray, mnp=NUMPY)
    wanted = function(*inputs)
    function, inputs = evaluated(expression, np.random.default_rng(0), Tensor, mnp=ms.numpy)
    found = mode(function)(*inputs)
    wanted = list(wanted) if isinstance(found, tuple) else wanted
    for ours, theirs in zip(arrays(found), arrays(wanted), strict=True):
        assert ours.shape == theirs.shape
        np.testing.assert_allclose(np.float64(ours), np.float64(theirs), rtol=1e-5, atol=1e-5)


@pytest.mark.slow
@pytest.mark.parametrize("expression", [e for e in mint_program.EXPRESSIONS if e[:3] != "nn."])
def test_mint_function_is_the_same_when_compiled(expression, rng, capfd):
    function, inputs = evaluated(expression, rng, Tensor, m=mint, F=mint.nn.functional)
    results = []
    for run in function, ms.jit(function):
        ms.set_seed(0)
        results.append(arrays(run(*inputs)))
    for eager, compiled in zip(*results, strict=True):
        np.testing.assert_array_equal(compiled, eager, strict=True)
    assert "runs eagerly" not in capfd.readouterr().err


def test_a_network_of_mint_layers_learns(rng):
    net = nn.SequentialCell(
        mint.nn.Conv2d(1, 4, 3, padding="same"),
        mint.nn.BatchNorm2d(4),
        mint.nn.ReLU(),
        mint.nn.MaxPool2d(2),
        mint.nn.Dropout(0.1),
        mint.nn.Flatten(),
        mint.nn.Linear(16, 2),
    )
    labels = rng.integers(0, 2, 32)
    images = Tensor(rng.normal(size=(32, 1, 4, 4)) + 2 * labels[:, None, None, None], ms.float32)
    loss = nn.WithLossCell(net, mint.nn.CrossEntropyLoss())
    step = nn.TrainOneStepCell(loss, nn.Adam(net.trainable_params(), 0.02)).set_train()
    for _ in range(40):
        step(images, Tensor(labels))
    assert net[1].num_batches_tracked.item() == 40
    assert mint.argmax(net.set_train(False)(images), 1).tolist() == labels.tolist()


def test_a_setting_can_change_after_a_layer_is_made():
    layer = mint.nn.Threshold(0.0, value=7.0)
    assert layer(Tensor([-1.0, 1])).tolist() == [7, 1]
    layer.threshold = 2.0
    assert layer(Tensor([-1.0, 1])).tolist() == [7, 7]
    assert repr(layer) == "Threshold(threshold=2.0, value=7.0, inplace=False)"
    with pytest.raises(TypeError, match="For 'Threshold', missing a required argument: 'value'"):
        mint.nn.Threshold(0.0)


def test_embedding_limits_the_norms_of_the_rows_that_it_reads():
    layer = mint.nn.Embedding(3, 2, max_norm=1.0, _weight=Tensor([[3.0, 4], [0.3, 0.4], [6, 8]]))
    assert layer(Tensor([0, 1, 0])).asnumpy() == pytest.approx(np.outer([2, 1, 2], [0.3, 0.4]))
    assert layer.weight.asnumpy() == pytest.approx(np.outer([2, 1, 20], [0.3, 0.4]))


@pytest.mark.parametrize(
    "name, values",
    [
        ("cumsum", np.int8([100, 100, 100])),
        ("cumprod", np.int8([100, 100, 100])),
        ("cumprod", np.uint8([200, 200])),
        ("nanvar", np.float16([300, -300, 0])),
        ("average", np.float16([6e4, 6e4])),
    ],
)
def test_narrow_types_do_not_overflow_on_the_way(name, values):
    found = getattr(ms.numpy, name)(Tensor(values))
    assert found.tolist() == getattr(np, name)(np.float64(values)).tolist()


def test_a_dtype_of_numpy_keeps_its_width():
    assert ms.numpy.array([0.1], np.dtype("float64")).tolist() == [0.1]
    assert ms.numpy.array([2**40], np.dtype("int64")).tolist() == [2**40]


def test_a_lone_row_is_one_variable_whatever_rowvar_says():
    assert ms.numpy.cov([[1.0, 2, 3]], rowvar=False).item() == 1


def test_mint_bicubic_repeats_the_edges_and_uses_the_sharp_kernel():
    row = mint.nn.functional.interpolate(Tensor([[[[0.0, 256]]]]), (1, 4), mode="bicubic")
    assert row.tolist() == [[[[-27, 58, 198, 283]]]]


def test_mint_output_padding_may_exceed_the_stride():
    x, weight = Tensor([[[[1.0, 2]]]]), Tensor([[[[1.0, 10]]]])
    for padding, expected in (0, [1, 2, 10, 20, 0]), (1, [2, 10, 20]):
        y = mint.nn.functional.conv_transpose2d(x, weight, None, 1, (0, padding), (0, 1), 1, 2)
        assert y.tolist() == [[[expected]]]
