"""Fused kernels give the bits that eager operators give, and really are fused."""

import re

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import sporeling as ms
from sporeling import Tensor, _services, nn, ops

SHAPES = [(), (3,), (2, 3, 4), (70, 10), (130, 65), (5, 3, 49), (67, 1030), (2, 20000), (0, 3)]
FLOATS, INTEGERS = [ms.float32] * 3 + [ms.float16, ms.bfloat16, ms.float64], [ms.int8, ms.int64]
UNARY = [ops.neg, ops.abs, ops.square, ops.relu, lambda x: x * 3, lambda x: 7 - x]
CURVES = [ops.tanh, ops.sigmoid, ops.exp, ops.log, ops.sin, ops.gelu, lambda x: x / 3]
BINARY = [
    ops.add,
    ops.sub,
    ops.mul,
    ops.maximum,
    ops.floor_div,
    lambda x, y: ops.where(x > y, x, y),
]


def assert_same_bits(results, expected):
    for result, wanted in zip(results, expected, strict=True):
        assert result.dtype == wanted.dtype
        if result.dtype.is_floating_point:
            result, wanted = result.astype(ms.float64), wanted.astype(ms.float64)
        result, wanted = result.asnumpy(), wanted.asnumpy()
        assert_array_equal(result, wanted, strict=True)
        assert_array_equal(np.signbit(result) & (result == 0), np.signbit(wanted) & (wanted == 0))


def operand(rng, shape, dtype):
    """Something that broadcasts to `shape`, at times with NaN and infinity."""
    if rng.random() < 0.6:
        shape = [n if rng.random() < 0.6 else 1 for n in shape][rng.integers(2) :]
    values = np.array(rng.normal(size=shape) * (2 if dtype.is_floating_point else 50))
    if dtype.is_floating_point and values.size > 9 and rng.random() < 0.3:
        values.flat[rng.integers(values.size, size=3)] = np.nan, np.inf, -0.0
    return Tensor(values).astype(dtype)


def random_step(rng, values, dtypes):
    def pick(options):
        return options[rng.integers(len(options))]

    x, y, kind = pick(values[-3:]), pick(values), rng.integers(12)
    is_float, axes = x.dtype.is_floating_point, range(x.ndim)
    if kind < 5:
        return pick(BINARY)(x, y.astype(x.dtype))
    if kind == 5:
        return x.astype(pick(dtypes))
    if kind == 6:
        return x.reshape(-1 if x.size else 0).abs().reshape(x.shape)
    if kind == 7 and x.ndim > 1:
        return x.swapaxes(0, -1).square().swapaxes(0, -1)
    if kind == 8 and is_float and x.ndim and x.size:
        return pick([ops.softmax, ops.log_softmax])(x, pick([-1, -1, 0]))
    if kind == 9 and is_float and x.ndim and x.size:
        some = tuple(axis for axis in axes if rng.random() < 0.5)
        return pick([ops.sum, ops.mean, ops.amax])(x, pick([some or 0, -1]), True)
    return pick(UNARY + CURVES * is_float)(x)


@pytest.mark.parametrize("seed", range(360))
def test_a_random_chain_and_its_gradient_give_eager_bits(seed):
    rng, shape = np.random.default_rng(seed), SHAPES[seed % len(SHAPES)]
    dtypes = [FLOATS, [ms.float32], INTEGERS][seed // len(SHAPES) % 3]
    dtype = dtypes[rng.integers(len(dtypes))]
    inputs = [operand(rng, shape, dtype) for _ in range(3)]
    if len(shape) > 1:
        inputs[2] = Tensor(rng.normal(size=shape[::-1])).astype(dtype).T

    def chain(*values):
        rng, values = np.random.default_rng(seed), list(values)
        for _ in range(rng.integers(2, 24)):
            values.append(random_step(rng, values, dtypes))
        return values[-1], *(value for value in values[3:] if rng.random() < 0.15)

    assert_same_bits(ms.jit(chain)(*inputs), chain(*inputs))
    if dtype.is_floating_point:
        gradient = ms.grad(chain, (0, 1, 2))
        assert_same_bits(ms.jit(gradient)(*inputs), gradient(*inputs))


def kernels(function, *inputs):
    """The lines of the lowered graph that compute something."""
    lowered = dict(_services.ask(ms.explain(function, *inputs)._program, "stages"))["lowered"]
    lines = re.findall(r"(?m)^  %.*?= (\w+\(.*)", lowered)
    return [line for line in lines if not line.startswith(("Reshape", "Constant", "Broadcast"))]


def test_a_chain_with_its_sum_is_one_kernel_and_agrees_with_numpy(rng):
    def chain(x, y):
        return (ops.tanh(x * y + 1.0) * ops.sigmoid(x) - y * 0.5).sum(axis=1)

    x, y = rng.standard_normal((2, 40, 3000), np.float32)
    expected = (np.tanh(np.float64(x) * y + 1) / (1 + np.exp(-x)) - y * 0.5).sum(1)
    assert len(kernels(chain, Tensor(x), Tensor(y))) == 1
    assert_allclose(ms.jit(chain)(Tensor(x), Tensor(y)).asnumpy(), expected, rtol=1e-5)


def test_layer_norm_is_one_kernel_in_each_direction():
    layer, x = nn.LayerNorm((32,)), ops.randn(4, 8, 32)
    gradient = ms.grad(layer, 0, layer.trainable_params(), sens_param=True)
    assert len(kernels(layer, x)) == len(kernels(gradient, x, x + 1)) == 1


@pytest.mark.parametrize("dtype", [ms.float32, ms.float16, ms.float64])
@pytest.mark.parametrize(
    "make, shape",
    [
        (lambda dtype: nn.Dense(5, 3, dtype=dtype), (2, 4, 5)),
        (lambda dtype: nn.Dense(256, 400, dtype=dtype), (300, 256)),
        (lambda dtype: nn.Dense(130, 140, dtype=dtype), (8, 130)),
        (lambda dtype: nn.Conv2d(3, 20, 3, has_bias=True, dtype=dtype), (3, 3, 40, 41)),
        (lambda dtype: nn.Conv2d(4, 6, 3, group=2, has_bias=True, dtype=dtype), (9, 4, 3, 5)),
        (lambda dtype: nn.Conv2d(4, 4, 3, group=4, has_bias=True, dtype=dtype), (2, 4, 5, 5)),
    ],
)
def test_bias_and_activation_ride_on_the_product(make, shape, dtype):
    layer, x = make(dtype), ops.randn(*shape).astype(dtype)
    for after in (lambda y: [ops.relu(y)], lambda y: [ops.gelu(y), y], lambda y: [y > 0]):

        def function(x, after=after):
            return after(layer(x))

        assert len(kernels(function, x)) == 1
        assert_same_bits(ms.jit(function)(x), function(x))


@pytest.mark.parametrize("dtype", [ms.float32, ms.float16])
def test_batch_norm_in_inference_rides_on_the_convolution(dtype, rng):
    x, w = (Tensor(rng.normal(size=s)).astype(dtype) for s in [(5, 3, 19, 23), (17, 3, 3, 3)])
    numbers = [Tensor(rng.uniform(0.5, 2, 17)).astype(dtype) for _ in range(4)]

    def function(x):
        y = ops.conv2d(x, w, pad_mode="same")
        return [y, ops.relu(ops.batch_norm(y, *numbers))]

    y, result = (tensor.astype(ms.float64).asnumpy() for tensor in function(x))
    mean, variance, scale, bias = (n.astype(ms.float64).asnumpy()[:, None, None] for n in numbers)
    expected = np.maximum((y - mean) / np.sqrt(variance + 1e-5) * scale + bias, 0)
    tolerance = 1e-5 if dtype == ms.float32 else 4e-3
    assert_allclose(result, expected, rtol=tolerance, atol=tolerance)
    assert sum("[5, 17, 19, 23]" in line for line in kernels(function, x)) == 1
    assert_same_bits(ms.jit(function)(x), function(x))


def test_a_large_activations_gradient_rides_on_the_product_and_leaves_its_total_behind():
    up, down, x = nn.Dense(8, 1030), nn.Dense(1030, 8), ops.randn(520, 8)
    slopes = ms.grad(lambda x: down(ops.gelu(up(x))).square().sum(), None, up.trainable_params())
    assert sum("MatMul" in line and "Erf" in line for line in kernels(slopes, x)) == 2
    assert_same_bits(ms.jit(slopes)(x), slopes(x))


@pytest.mark.parametrize("order", [(1, 2, 0), (2, 0, 1), (1, 0, 2)])
@pytest.mark.parametrize("axis", range(3))
def test_a_concatenation_is_written_in_the_order_of_its_reshape(axis, order, rng):
    arrays = [rng.random([n if at == axis else 3 + at for at in range(3)]) for n in (1, 2, 4)]
    parts = [*map(Tensor, arrays)]

    def joined(*parts):
        return ops.cat(parts, axis).transpose(order).reshape(-1) * 2

    expected = np.concatenate(arrays, axis).transpose(order).reshape(-1) * 2
    assert_array_equal(ms.jit(joined)(*parts).asnumpy(), expected)
    names = [line.split("(")[0] for line in kernels(joined, *parts)]
    assert names == ["Transpose"] * 3 + ["Concat", "Mul"]


def test_a_product_does_not_overwrite_what_its_epilogue_adds():
    def function(x):
        hidden = x * 2
        return [ops.tanh(hidden @ hidden + hidden)]

    x = ops.randn(200, 200) * 0.1
    assert_same_bits(ms.jit(function)(x), function(x))


@pytest.mark.parametrize("dtype", [ms.float32, ms.float16])
@pytest.mark.parametrize("kind", [nn.Momentum, nn.SGD, nn.Adam])
def test_an_optimizer_scales_decays_and_updates_in_one_pass_in_place(kind, dtype, rng):
    values = [Tensor(rng.normal(size=shape)).astype(dtype) for shape in [(50, 70), ()] * 2]

    def train(prepare):
        weights = [ms.Parameter(value, f"w{i}") for i, value in enumerate(values[:2])]
        optimizer = kind(weights, 0.01, 0.9, weight_decay=0.1, loss_scale=8.0)

        def step(*gradients):
            optimizer([gradient.clamp(-1, 1) for gradient in gradients])

        compiled = prepare(step)
        for _ in range(3):
            before = ms._native.memory("CPU")["requests"]
            compiled(*values[2:])
        return weights, step, ms._native.memory("CPU")["requests"] - before

    weights, step, requests = train(ms.jit)
    assert_same_bits(weights, train(lambda step: step)[0])
    assert sum("[50, 70]" in line for line in kernels(step, *values[2:])) == 1
    assert requests <= 1  # The arena of Adam's few numbers.


def test_an_error_between_regions_names_its_own_operator_and_line():
    def function(x, indices):
        picked = ops.gather(x * 2 + 1, indices * 2 + 1, 0)
        return picked * 2 + 1

    messages = []
    for prepared in (function, ms.jit(function)):
        with pytest.raises(RuntimeError, match="index 7") as caught:
            prepared(ops.ones(4), Tensor([3]))
        messages.append(str(caught.value))
    assert messages[0] == messages[1]


@pytest.mark.parametrize(
    "function", [ops.gelu, ops.mish, lambda x: ops.layer_norm(x, 300), lambda x: ops.addn([x] * 3)]
)
def test_a_large_eager_composition_gives_the_bits_of_its_rows_one_by_one(function):
    x = ops.randn(120, 300)
    for each in (function, ms.grad(function)):
        assert_same_bits([each(x)], [ops.stack([each(row) for row in x])])
