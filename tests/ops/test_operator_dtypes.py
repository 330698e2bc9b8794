"""Operators on every element type."""

import numpy as np
import operator_references as ref
import pytest
from operator_harness import assert_matches

import sporeling as ms
from sporeling import Tensor, ops

FLOATS = ["float16", "float32", "float64"]
NUMBERS = [f"{kind}int{bits}" for kind in ("", "u") for bits in (8, 16, 32, 64)] + FLOATS
ALL = ["bool", *NUMBERS]

ON_NUMBERS = {
    "add": (ops.add, np.add),
    "sub": (ops.sub, np.subtract),
    "mul": (ops.mul, np.multiply),
    "floor_div": (ops.floor_div, np.floor_divide),
    "floor_mod": (ops.floor_mod, np.remainder),
    "maximum": (ops.maximum, np.maximum),
    "less": (ops.less, np.less),
    "abs": (lambda x, y: ops.abs(x - y), lambda x, y: abs(x - y)),
    "relu": (lambda x, y: ops.relu(x - y), lambda x, y: np.maximum(x - y, 0)),
    "reduce_sum": (lambda x, y: ops.ReduceSum()(x, 1), lambda x, y: x.sum(1, x.dtype)),
    "cumsum": (lambda x, y: ops.cumsum(x, 0), lambda x, y: x.cumsum(0, x.dtype)),
    "amin": (lambda x, y: x.amin(0), lambda x, y: x.min(0)),
    "argmax": (lambda x, y: x.argmax(1), lambda x, y: x.argmax(1)),
    "matmul": (lambda x, y: x @ y.T, lambda x, y: x @ y.T),
}

ON_FLOATS = {
    "exp": (ops.exp, np.exp),
    "log": (lambda x: x.abs().log(), lambda x: np.log(abs(x))),
    "tanh": (ops.tanh, np.tanh),
    "erf": (ops.erf, ref.erf),
    "sigmoid": (ops.sigmoid, ref.sigmoid),
    "gelu": (ops.GeLU(), ref.gelu_tanh),
    "softmax": (ops.softmax, ref.softmax),
    "log_softmax": (ops.log_softmax, ref.log_softmax),
    "mean": (lambda x: x.mean(0), lambda x: x.mean(0)),
    "var": (lambda x: x.var(1), lambda x: x.var(1)),
}


@pytest.mark.parametrize("dtype", NUMBERS)
@pytest.mark.parametrize("name", ON_NUMBERS)
def test_arithmetic_keeps_the_type_and_wraps_as_numpy_does(name, dtype, mode, rng):
    operator, reference = ON_NUMBERS[name]
    x, y = rng.integers(1, 14, (2, 5, 37)).astype(dtype)
    assert_matches(mode(operator)(Tensor(x), Tensor(y)), reference(x, y))


@pytest.mark.parametrize("dtype", [*FLOATS, "bfloat16"])
@pytest.mark.parametrize("name", ON_FLOATS)
def test_float_functions_are_accurate_to_their_type(name, dtype, mode, rng):
    operator, reference = ON_FLOATS[name]
    x = Tensor(rng.uniform(-4, 4, (5, 37))).astype(dtype)
    result, gradient = mode(ms.value_and_grad(operator))(x)
    assert result.dtype is gradient.dtype is x.dtype
    bound = 4 * (2**-7 if dtype == "bfloat16" else np.finfo(dtype).eps)
    assert_matches(result.double(), reference(x.double().asnumpy()), tolerance=bound)


@pytest.mark.parametrize("dtype", ALL)
def test_moving_elements_works_on_every_type(dtype, mode, rng):
    def moves(x, indices):
        joined = ops.concat([x.T, x.T.flip((0,))]).tile((1, 2))
        return joined, x[indices], ops.where(x == x[0], x, ops.ones_like(x))

    x, indices = rng.integers(0, 3, (4, 3)).astype(dtype), np.array([3, 0, 3])
    joined = np.tile(np.concatenate([x.T, x.T[::-1]]), (1, 2))
    expected = joined, x[indices], np.where(x == x[0], x, np.ones_like(x))
    assert_matches(mode(moves)(Tensor(x), Tensor(indices)), expected)


@pytest.mark.parametrize("source", ALL)
def test_casts_agree_with_numpy(source, mode):
    x = np.array([0, 0.75, 1, 2.5, 100.25, 127]).astype(source)
    casts = mode(lambda x: [x.astype(target) for target in ALL])(Tensor(x))
    assert_matches(casts, [x.astype(target) for target in ALL])


def test_bfloat16_keeps_eight_bits_and_rounds_to_even():
    x = Tensor([257.0, 259.0, 1e38]).bfloat16()
    assert x.dtype is ms.bfloat16 and x.itemsize == 2
    assert x.tolist() == [256, 260, pytest.approx(1e38, rel=2**-8)]


def test_gradient_of_a_cast_has_the_type_of_the_input(mode):
    gradient = mode(ms.grad(lambda x: x.half() * 3))(Tensor([1.0, 2.0]))
    assert_matches(gradient, np.float32([3, 3]))


def test_64_bit_integers_stay_exact(mode):
    large = 2**62 + 1
    assert mode(lambda x: (x + 2, x.sum(), x // 1))(Tensor([large]))[0].tolist() == [large + 2]
    assert ops.full((1,), large).item() == large
    assert Tensor(np.uint64([2**64 - 1])).max().item() == 2**64 - 1


@pytest.mark.parametrize(("dtype", "count"), [("float16", 50_000), ("float32", 3_000_000)])
def test_long_sums_stay_accurate(dtype, count, mode):
    x = np.full((count, 2), 0.1, dtype)
    sums = mode(lambda x: (x.sum(), x.sum(0), x.mean()))(Tensor(x))
    exact = np.float64(x).sum(), np.float64(x).sum(0), np.float64(x).mean()
    assert_matches(sums, [each.astype(dtype) for each in exact], tolerance=2e-6)


@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize("name", ["exp", "log", "sqrt", "tanh", "sin", "abs", "sign", "floor"])
def test_special_values_follow_numpy(name, dtype, mode):
    x = np.array([np.nan, np.inf, -np.inf, 0, -0.0, -1, 1e-30, 1000, -1000], dtype)
    with np.errstate(all="ignore"):
        assert_matches(mode(getattr(ops, name))(Tensor(x)), getattr(np, name)(x))


def test_large_logits_do_not_overflow(mode):
    def results(x):
        return ops.softmax(x), ops.log_softmax(x), ops.sigmoid(x), ops.softplus(x), x.logsumexp(0)

    expected = [1, 0], [0, -2000], [1, 0], [1000, 0], 1000
    assert_matches(mode(results)(Tensor([1000.0, -1000.0])), [np.float32(e) for e in expected])


@pytest.mark.parametrize(
    "function",
    [
        lambda xp, x: xp.tanh(x.T * x[:, 0]) - x.T,
        lambda xp, x: (x.sum(axis=0), x.T.mean(axis=0), x[::2, ::-1].max(axis=1), x.argmax()),
        lambda xp, x: x[:257] @ x[:301].T,
        lambda xp, x: (x.cumsum(0), x[x > 2], xp.stack([x, x], -1).reshape(-1, 2)[:, 1]),
    ],
)
def test_tensors_large_enough_for_threads_and_of_odd_size(function, mode, rng):
    x = rng.normal(size=(1021, 517))
    assert_matches(mode(lambda x: function(ops, x))(Tensor(x)), function(np, x))
