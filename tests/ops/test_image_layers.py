"""Convolution, pooling, batch normalisation and dropout as layers."""

import layer_references as ref
import numpy as np
import pytest
from operator_harness import assert_matches, central_difference

import sporeling as ms
from sporeling import Tensor, nn, ops


def arrays(parameters):
    return [parameter.asnumpy().copy() for parameter in parameters]


@pytest.mark.parametrize(
    ("options", "window"),
    [
        ({}, {"padding": "same"}),
        ({"stride": 2, "dilation": (1, 2)}, {"padding": "same", "stride": 2, "dilation": (1, 2)}),
        ({"pad_mode": "valid", "group": 2, "has_bias": True}, {"groups": 2}),
        ({"pad_mode": "pad", "padding": (0, 1, 2, 3)}, {"padding": (0, 1, 2, 3)}),
    ],
)
def test_conv_value_and_weight_gradients(options, window, mode, rng):
    layer = nn.Conv2d(4, 6, (2, 3), dtype=ms.float64, **options)
    x, weights = rng.normal(size=(2, 4, 5, 6)), arrays(layer.trainable_params())
    assert_matches(mode(layer)(Tensor(x)), ref.conv2d(x, *weights, **window))
    gradient = ms.grad(lambda x: layer(x).square().sum(), None, layer.trainable_params())
    slopes = [
        central_difference(lambda *w: (ref.conv2d(x, *w, **window) ** 2).sum(), weights, at)
        for at in range(len(weights))
    ]
    assert_matches(mode(gradient)(Tensor(x)), slopes, tolerance=1e-6)


def test_conv_defaults():
    assert nn.Conv2d(8, 4, 3).bias is None
    layer = nn.Conv2d(8, 400, 5, group=2, has_bias=True)
    assert (layer.weight.shape, layer.bias.shape) == ((400, 4, 5, 5), (400,))
    for values in arrays([layer.weight, layer.bias]):
        assert 0.09 < abs(values).max() <= 0.1


@pytest.mark.parametrize(
    ("layer", "reference"),
    [
        (nn.MaxPool2d(2), lambda x: ref.max_pool(x, 2)),
        (nn.MaxPool2d(3, 2, "same"), lambda x: ref.max_pool(x, 3, 2, "same")),
        (nn.MaxPool2d(2, 2, ceil_mode=True), lambda x: ref.max_pool(x, 2, 2, (0, 1, 0, 0))),
        (
            nn.MaxPool2d(3, 2, "pad", 1, return_indices=True),
            lambda x: ref.max_pool_with_indices(x, 3, 2, (1, 1, 1, 1)),
        ),
        (nn.AvgPool2d(2), lambda x: ref.mean_pool(x, 2)),
        (nn.AvgPool2d(3, 2, "same"), lambda x: ref.mean_pool(x, 3, 2, "same")),
        (nn.AvgPool2d(3, 1, "pad", (1, 0)), lambda x: ref.sum_pool(x, 3, 1, (1, 1, 0, 0)) / 9),
        (nn.AvgPool2d(2, divisor_override=5), lambda x: ref.sum_pool(x, 2) / 5),
    ],
)
def test_pooling(layer, reference, mode, rng):
    x = rng.normal(size=(3, 5, 7, 6))
    assert_matches(mode(layer)(Tensor(x)), reference(x))


def test_max_pool_gives_the_gradient_to_the_first_of_equal_elements():
    gradient = ms.grad(nn.MaxPool2d(2, 2))(ops.ones((1, 1, 2, 4)))
    assert gradient.tolist() == [[[[1, 0, 1, 0], [0, 0, 0, 0]]]]


@pytest.mark.parametrize(
    ("kind", "shape"),
    [(nn.BatchNorm1d, (6, 3)), (nn.BatchNorm1d, (2, 3, 40)), (nn.BatchNorm2d, (2, 3, 5, 7))],
)
def test_batch_norm_trains_its_statistics_and_then_uses_them(kind, shape, mode, rng):
    gamma, beta = rng.normal(size=(2, 3))
    layer = kind(3, 1e-3, 0.8, True, Tensor(gamma), Tensor(beta), dtype=ms.float64).set_train()
    run, running = mode(layer), np.array([np.zeros(3), np.ones(3)])
    for _ in range(3):
        x = rng.normal(2, 3, shape)
        assert_matches(run(Tensor(x)), ref.batch_norm(x, gamma, beta, *ref.moments(x), 1e-3))
        running = 0.8 * running + 0.2 * np.array(ref.moments(x, ddof=1))
    layer.set_train(False)
    assert_matches(run(Tensor(x)), ref.batch_norm(x, gamma, beta, *running, 1e-3))
    assert_matches([layer.moving_mean, layer.moving_variance], list(running))


def test_batch_norm_is_accurate_far_from_zero(rng):
    x = rng.normal(1000, 1, (8, 2, 30, 30)).astype(np.float32)
    expected = ref.batch_norm(np.float64(x), 1, 0, *ref.moments(np.float64(x)))
    y = nn.BatchNorm2d(2, use_batch_statistics=True)(Tensor(x))
    assert_matches(y, np.float32(expected), tolerance=5e-4)


def test_batch_norm_parameters():
    names = ["0.moving_mean", "0.moving_variance", "0.gamma", "0.beta"]
    net = nn.SequentialCell(nn.BatchNorm2d(2), nn.BatchNorm2d(2, affine=False))
    assert [each.name for each in net.get_parameters()][:4] == names
    assert [each.name for each in net.trainable_params()] == names[2:]


def test_dropout_masks_value_and_gradient_alike_and_only_in_training(mode):
    x = ops.ones((100, 100))
    for layer in nn.Dropout(0.8), nn.Dropout(0.1, p=0.2):
        assert_matches(mode(layer)(x), x)
        y, gradient = mode(ms.value_and_grad(layer.set_train()))(x)
        assert_matches(gradient, y)
        assert np.unique(y.asnumpy()).tolist() == [0, 1.25]
        assert y.asnumpy().mean() == pytest.approx(1, abs=0.02)


def network(dtype):
    ms.set_seed(1)
    return nn.SequentialCell(
        nn.Conv2d(4, 8, 3, has_bias=True, dtype=dtype),
        nn.BatchNorm2d(8, dtype=dtype),
        nn.MaxPool2d(2, 2),
        nn.Dropout(p=0.25),
        nn.AvgPool2d(2, 1, "pad", 1),
        nn.Flatten(),
        nn.Dense(128, 3, dtype=dtype),
    )


def trained(net):
    rng = np.random.default_rng(0)
    optimizer = nn.Momentum(net.trainable_params(), 0.01, 0.9)
    step = nn.TrainOneStepCell(nn.WithLossCell(net, nn.CrossEntropyLoss()), optimizer).set_train()
    for _ in range(3):
        step(Tensor(rng.normal(size=(8, 4, 6, 6))), Tensor(rng.integers(0, 3, 8)))
    return arrays(net.get_parameters())


@pytest.mark.parametrize("cuts", [None, (4, 1, 1), (1, 4, 1), (1, 1, 4), (2, 1, 2), (1, 2, 2)])
def test_training_on_four_ranks_equals_one_device(cuts):
    expected, net = trained(network(ms.float64)), network(ms.float64)
    if cuts:
        batch, channels, filters = cuts
        images = (batch, filters, 1, 1)
        net[0].conv2d.shard(((batch, channels, 1, 1), (filters, channels, 1, 1)))
        net[1].bn_train.shard((images, *[(filters,)] * 4))
        for primitive in net[2].max_pool, net[3].dropout, net[4].avg_pool:
            primitive.shard((images,))
    ms.set_context(mode=ms.GRAPH_MODE)
    ms.set_auto_parallel_context(parallel_mode="semi_auto_parallel", device_num=4, full_batch=True)
    for actual, wanted in zip(trained(net), expected, strict=True):
        np.testing.assert_allclose(actual, wanted, rtol=1e-9, atol=1e-12)


@pytest.mark.parametrize(("dtype", "tolerance"), [(ms.float16, 0.01), (ms.bfloat16, 0.08)])
def test_narrow_floats_keep_float32_statistics(dtype, tolerance, mode, rng):
    x = Tensor(rng.normal(size=(8, 4, 6, 6)), ms.float32)
    expected = network(ms.float32).set_train()(x)
    net = network(ms.float32).set_train().to_float(dtype)
    y = mode(net)(x)
    assert (y.dtype, net[1].moving_mean.dtype) == (dtype, ms.float32)
    assert_matches(y.float(), expected, tolerance)


def test_an_empty_batch(mode):
    net = nn.SequentialCell(list(network(ms.float32))[:5])
    y, gradients = mode(ms.value_and_grad(net, None, net.trainable_params()))(
        ops.ones((0, 4, 6, 6))
    )
    assert y.shape == (0, 8, 4, 4)
    assert not any(gradient.asnumpy().any() for gradient in gradients)


X = ops.ones((2, 3, 4, 4))
HUGE = 2**31 - 1


@pytest.mark.parametrize(
    ("call", "error", "words"),
    [
        (lambda: nn.Conv2d(3, 4, 3, padding=1), ValueError, "needs pad_mode='pad'"),
        (lambda: nn.Conv2d(3, 4, 3, pad_mode="full"), ValueError, "'pad_mode'"),
        (lambda: nn.Conv2d(3, 4, 3, group=2), ValueError, "'group' must divide"),
        (lambda: nn.Conv2d(3, 4, (3, 3, 3)), ValueError, "'kernel_size'"),
        (lambda: nn.Conv2d(3, 4, 3.0), TypeError, "'kernel_size'"),
        (lambda: nn.Conv2d(3, 4, 3, 0), ValueError, "'stride'"),
        (lambda: nn.Conv2d(3, 4, 3, weight_init=X), ValueError, "'weight_init'"),
        (lambda: nn.Conv2d(3, 4, 3, data_format="NHWC"), NotImplementedError, "data_format"),
        (lambda: nn.Conv2d(2, 4, 3)(X), ValueError, r"needs a weight of shape \(4, 3, 3, 3\)"),
        (lambda: nn.Conv2d(3, 4, 3)(X[0]), ValueError, "four axes"),
        (lambda: nn.Conv2d(3, 4, 3)(X.half()), TypeError, "one dtype"),
        (lambda: nn.Conv2d(3, 4, 5, pad_mode="valid")(X), ValueError, "kernel spans 5"),
        (lambda: nn.Conv2d(3, 4, 3)(X[:, :, :0]), ValueError, "height is 0"),
        (lambda: nn.Conv2d(3, 4, 3, 2**40)(X), ValueError, "'stride'"),
        (lambda: nn.Conv2d(3, 4, 3, dilation=HUGE)(X), (MemoryError, ValueError), "Conv2D"),
        (lambda: ops.Conv2D(5, 4)(X, X), ValueError, "'out_channel' is 5"),
        (lambda: ops.Conv2D(2, 3)(X, X), ValueError, r"\(2, 3, 3, 3\)"),
        (lambda: ops.Conv2D(2, 3, mode=0), ValueError, "'mode'"),
        (lambda: ops.conv2d(X, X, X), ValueError, "bias"),
        (lambda: ops.conv2d(X, X, groups=3), ValueError, "3 groups"),
        (lambda: ops.MaxPool(pad_mode="pad"), ValueError, "'pad_mode'"),
        (lambda: nn.MaxPool2d(2, 2, "same", ceil_mode=True), ValueError, "ceil_mode"),
        (lambda: nn.MaxPool2d(2, padding=1), ValueError, "needs pad_mode='pad'"),
        (lambda: nn.MaxPool2d(2)(X.int()), TypeError, "floats"),
        (lambda: nn.AvgPool2d(2)(X[0, 0]), ValueError, "three or four axes"),
        (lambda: ops.max_pool2d(X, 2, padding=2), ValueError, "'padding'"),
        (lambda: ops.avg_pool2d(X, divisor_override=-1), ValueError, "'divisor_override'"),
        (lambda: nn.BatchNorm2d(3, momentum=2), ValueError, "'momentum'"),
        (lambda: nn.BatchNorm2d(4)(X), ValueError, r"parameters of shape \(3,\)"),
        (lambda: nn.BatchNorm1d(3)(X), ValueError, "2 or 3 axes"),
        (lambda: nn.Dropout(0.0), ValueError, "'keep_prob'"),
        (lambda: nn.Dropout(p=1.0), ValueError, "'p'"),
        (lambda: ops.dropout(X.int()), TypeError, "floats"),
    ],
)
def test_bad_input_is_refused_by_name(call, error, words):
    with pytest.raises(error, match=words):
        call()
