"""Layers and losses against NumPy."""

import math

import numpy as np
import pytest
from numpy.testing import assert_allclose

import sporeling as ms
from sporeling import Tensor, nn, ops


def log_softmax(x, axis=-1):
    return x - np.log(np.exp(x).sum(axis, keepdims=True))


def sigmoid(x):
    return 1 / (1 + np.exp(-x))


def tanh_gelu(x):
    return x / 2 * (1 + np.tanh(math.sqrt(2 / math.pi) * (x + 0.044715 * x**3)))


def check(result, expected):
    assert result.shape == np.shape(expected)
    assert result.dtype == ms.float32
    assert_allclose(result.asnumpy(), expected, rtol=1e-4, atol=1e-5)


def floats(array):
    return Tensor(array, ms.float32)


BY_NAME = {
    "relu": lambda x: np.maximum(x, 0),
    "relu6": lambda x: np.clip(x, 0, 6),
    "sigmoid": sigmoid,
    "tanh": np.tanh,
    "softmax": lambda x: np.exp(log_softmax(x)),
    "logsoftmax": log_softmax,
    "gelu": tanh_gelu,
    "leakyrelu": lambda x: np.where(x > 0, x, 0.2 * x),
    "elu": lambda x: np.where(x > 0, x, np.expm1(x)),
    "silu": lambda x: x * sigmoid(x),
    "hsigmoid": lambda x: np.clip(x + 3, 0, 6) / 6,
    "hswish": lambda x: x * np.clip(x + 3, 0, 6) / 6,
    "mish": lambda x: x * np.tanh(np.log1p(np.exp(x))),
    "softsign": lambda x: x / (1 + abs(x)),
    "logsigmoid": lambda x: np.log(sigmoid(x)),
}


@pytest.mark.parametrize("name", BY_NAME)
def test_activation_by_name(name, mode, rng):
    x = rng.normal(size=(3, 7)) * 4
    check(mode(nn.get_activation(name))(floats(x)), BY_NAME[name](x))


@pytest.mark.parametrize(
    "make, reference",
    [
        (lambda: nn.Softmax(0), lambda x: np.exp(log_softmax(x, 0))),
        (lambda: nn.LogSoftmax(1), lambda x: log_softmax(x, 1)),
        (lambda: nn.LeakyReLU(0.5), lambda x: np.where(x > 0, x, 0.5 * x)),
        (lambda: nn.GELU(False), lambda x: x / 2 * (1 + np.vectorize(math.erf)(x / 2**0.5))),
        (lambda: nn.Flatten(), lambda x: x.reshape(2, 12)),
        (lambda: nn.Flatten(0, 1), lambda x: x.reshape(6, 4)),
        (lambda: nn.Identity(), lambda x: x),
    ],
)
def test_layer_settings(make, reference, mode, rng):
    x = rng.normal(size=(2, 3, 4)) * 2
    check(mode(make())(floats(x)), reference(x))


@pytest.mark.parametrize("batch", [(), (5,), (2, 5), (2, 1, 5), (0,)])
@pytest.mark.parametrize("has_bias", [False, True])
def test_dense(batch, has_bias, mode, rng):
    x, w, b = rng.normal(size=(*batch, 4)), rng.normal(size=(3, 4)), rng.normal(size=3)
    dense = nn.Dense(4, 3, floats(w), floats(b), has_bias, "tanh")
    check(mode(dense)(floats(x)), np.tanh(x @ w.T + b * has_bias))
    assert [p.name for p in dense.trainable_params()] == ["weight", "bias"][: 1 + has_bias]


@pytest.mark.eager_only("counts the copies of eager operators")
@pytest.mark.filterwarnings("ignore:.*simulated")
def test_dense_as_one_kernel_equals_its_primitives_and_yields_to_changed_ones():
    layer, x = nn.Dense(300, 1100), ops.randn(2, 130, 300)

    def spelled_out(x):
        return layer.bias_add(layer.matmul(x.reshape(260, 300), layer.weight), layer.bias)

    found, expected = (
        ms.grad(lambda x, f=f: f(x).square().sum(), 0, layer.trainable_params())(x)
        for f in (layer, spelled_out)
    )
    for a, b in zip((found[0], *found[1]), (expected[0], *expected[1]), strict=True):
        np.testing.assert_array_equal(a.asnumpy(), b.asnumpy())
    layer.bias_add.set_device("Ascend")
    assert "Ascend" in str(layer(x[0]).device)
    layer.bias_add = ops.Mul()
    assert ops.equal(layer(x[0]), ops.matmul(x[0], layer.weight.T) * layer.bias).all()


def test_dense_starts_uniform_within_the_root_of_its_fan_in():
    dense = nn.Dense(100, 500)
    for values in dense.weight.asnumpy(), dense.bias.asnumpy():
        assert 0.095 < values.max() <= 0.1 + 1e-7 and -0.1 - 1e-7 <= values.min() < -0.095


def test_dense_copies_its_first_values():
    first = ms.ops.ones((2, 2))
    nn.Dense(2, 2, first).weight.set_data(ms.ops.zeros((2, 2)))
    assert first.asnumpy().all()


REDUCTIONS = {"mean": np.mean, "sum": np.sum, "none": lambda x: x}


@pytest.mark.parametrize("reduction", REDUCTIONS)
@pytest.mark.parametrize("kind, penalty", [(nn.MSELoss, np.square), (nn.L1Loss, np.abs)])
def test_regression_losses(kind, penalty, reduction, mode, rng):
    x, y = rng.normal(size=(4, 3)), rng.normal(size=3)
    check(mode(kind(reduction))(floats(x), floats(y)), REDUCTIONS[reduction](penalty(x - y)))


@pytest.mark.parametrize("reduction", REDUCTIONS)
@pytest.mark.parametrize("sparse", [False, True])
def test_softmax_cross_entropy(sparse, reduction, mode, rng):
    x, classes = rng.normal(size=(5, 3)), rng.integers(0, 3, 5)
    labels = Tensor(classes, ms.int32) if sparse else floats(np.eye(3)[classes])
    loss = mode(nn.SoftmaxCrossEntropyWithLogits(sparse=sparse, reduction=reduction))
    check(loss(floats(x), labels), REDUCTIONS[reduction](-log_softmax(x)[range(5), classes]))


def test_zero_labels_give_no_loss_but_a_gradient(mode, rng):
    x = rng.normal(size=(2, 3))
    both = mode(ms.value_and_grad(nn.SoftmaxCrossEntropyWithLogits()))
    loss, gradient = both(floats(x), ms.ops.zeros((2, 3)))
    check(loss, np.zeros(2))
    check(gradient, np.exp(log_softmax(x)))


@pytest.mark.parametrize("reduction", REDUCTIONS)
def test_cross_entropy_with_every_setting(reduction, mode, rng):
    x, weight, classes = rng.normal(size=(5, 3)), rng.uniform(1, 2, 3), np.array([0, 2, 1, 2, 0])
    targets, kept = 0.9 * np.eye(3)[classes] + 0.1 / 3, classes != 1
    losses = -(log_softmax(x) * targets * weight).sum(1) * kept
    mean = losses.sum() / weight[classes[kept]].sum()
    loss = mode(nn.CrossEntropyLoss(floats(weight), 1, reduction, 0.1))
    expected = mean if reduction == "mean" else REDUCTIONS[reduction](losses)
    check(loss(floats(x), Tensor(classes, ms.int32)), expected)


def test_loss_subclass_with_weights(mode):
    class Weighted(nn.LossBase):
        def construct(self, logits, labels):
            return self.get_loss(logits - labels, Tensor([1.0, 3.0]))

    check(mode(Weighted("sum"))(Tensor([2.0, 3.0]), Tensor([1.0, 1.0])), 7.0)


@pytest.mark.parametrize(
    "make, error, words",
    [
        (lambda: nn.Dense(0, 1), ValueError, "in_channels"),
        (lambda: nn.Dense(1, 1.0), TypeError, "out_channels"),
        (lambda: nn.Dense(2, 3, ms.ops.ones((2, 3))), ValueError, "weight_init"),
        (lambda: nn.Dense(2, 3, activation="rellu"), KeyError, "Did you mean 'relu'"),
        (lambda: nn.Dense(2, 3, activation=nn.ReLU), TypeError, "activation"),
        (lambda: nn.Dense(2, 3)(ms.ops.ones((4, 5))), ValueError, r"\(4, 5\)"),
        (lambda: nn.Dense(2, 3)(ms.ops.ones((2, 2, 4))), ValueError, "MatMul"),
        (lambda: nn.Dense(2, 3)(np.ones((4, 2), np.float32)), TypeError, "ndarray"),
        (lambda: nn.AdaptiveMaxPool1d(2**31)(ms.ops.ones((1, 1, 4))), ValueError, "output_size"),
        (
            lambda: ms.ops.interpolate(ms.ops.ones((1, 1, 4)), 2**31, None, "linear"),
            ValueError,
            "size",
        ),
        (lambda: nn.MSELoss("average"), ValueError, "reduction"),
        (lambda: nn.MSELoss()(Tensor(1.0), 1.0), TypeError, "labels"),
    ],
)
def test_bad_arguments(make, error, words):
    with pytest.raises(error, match=words):
        make()
