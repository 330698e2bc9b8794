"""Gradients where finite differences say nothing, and the errors that bad arguments raise."""

import numpy as np
import pytest
from operator_harness import assert_matches

import sporeling as ms
from sporeling import Tensor, ops


@pytest.mark.parametrize(
    ("function", "at", "slope"),
    [
        (ops.relu, [0, 1], [0, 1]),
        (ops.abs, [0, -1], [0, -1]),
        (ops.amax, [2, 1, 2], [0.5, 0, 0.5]),
        (lambda x: ops.maximum(x, 1), [0, 1, 2], [0, 0.5, 1]),
        (lambda x: x.max(0)[0], [2, 1, 2], [1, 0, 0]),
        (ops.prod, [2, 0, 3], [0, 6, 0]),
        (ops.prod, [0, 0, 3], [0, 0, 0]),
        (lambda x: x**2, [0, -3], [0, -6]),
        (lambda x: x**0, [0, 2], [0, 0]),
        (lambda x: x * ops.stop_gradient(x), [2, 3], [2, 3]),
        (lambda x: x * ops.stop_gradient({"key": (x, 1)})["key"][0], [2, 3], [2, 3]),
        (lambda x: x[Tensor([0, 0, 1])], [5, 6, 7], [2, 1, 0]),
        (lambda x: (x * 1).mul_(x), [2, 3], [4, 6]),
        (lambda x: ops.relu(x * 2, inplace=True), [-1, 1], [0, 2]),
        (lambda x: ops.zeros(2).copy_(x * 3), [1, 1], [3, 3]),
    ],
)
def test_gradient_at_an_awkward_point(function, at, slope, mode):
    assert_matches(mode(ms.grad(function))(Tensor(at, ms.float32)), np.float32(slope))


def test_softmax_cross_entropy_gradient_ignores_that_labels_do_not_sum_to_one(mode):
    loss = ms.value_and_grad(lambda x: ops.SoftmaxCrossEntropyWithLogits()(x, ops.zeros((1, 2)))[0])
    assert_matches(mode(loss)(ops.zeros((1, 2))), (np.float32([0]), np.float32([[0.5, 0.5]])))


def test_axes_and_shapes_may_be_tensors_or_numpy_integers(mode):
    def sums(x):
        return (
            ops.ReduceSum()(x, Tensor([1])),
            x.sum(np.int64(1)),
            ops.reshape(x, Tensor([3, 2])).sum(0),
            x.reshape(np.int32(2), 3).sum(1),
        )

    assert_matches(mode(sums)(ops.ones((2, 3))), [np.float32([3, 3])] * 4)


def test_flipping_no_axes_changes_nothing(mode):
    def flips(x):
        return ops.flip(x, ()), x.flip([]), ops.ReverseV2(())(x)

    x = np.arange(6.0).reshape(2, 3)
    assert_matches(mode(flips)(Tensor(x)), [x] * 3)


def test_logsumexp_of_nothing_is_minus_infinity(mode):
    assert mode(lambda x: ops.logsumexp(x, 0))(ops.ones((0, 2))).tolist() == [-np.inf] * 2


BAD_CALLS = [
    (lambda x: x + x.T, ValueError, r"Add.*\(2, 3\).*\(3, 2\)"),
    (lambda x: ops.MatMul()(x, x), ValueError, r"MatMul.*\(2, 3\)"),
    (lambda x: ops.MatMul()(x[None], x.T), ValueError, "MatMul"),
    (lambda x: ops.MatMul()(x, x.T.half()), TypeError, "Float16"),
    (lambda x: ops.concat([x, x.int()]), TypeError, "Int32"),
    (lambda x: ops.concat([x, x.T]), ValueError, r"\(3, 2\)"),
    (lambda x: ops.concat([]), ValueError, "Concat"),
    (lambda x: ops.ReLU()(np.ones(2)), TypeError, "ndarray"),
    (lambda x: ops.add(x, "1"), TypeError, "str"),
    (lambda x: ops.Mul()(x), TypeError, "other"),
    (lambda x: ops.Shape()([1]), TypeError, "Shape"),
    (lambda x: ops.dense(x, x[None]), ValueError, "weight"),
    (lambda x: x.round(400), ValueError, "decimals"),
    (lambda x: x.reshape(4, 2), ValueError, r"\(4, 2\)"),
    (lambda x: x.reshape(-1, -1), ValueError, "-1"),
    (lambda x: x.sum(2), ValueError, "axis"),
    (lambda x: x.sum((0, 0)), ValueError, "axis|axes"),
    (lambda x: x.sum(1.0), TypeError, "float"),
    (lambda x: x.mean(0, 1), TypeError, "bool"),
    (lambda x: x[:0].max(), ValueError, "ReduceMax"),
    (lambda x: ops.softmax(x, -3), ValueError, "axis"),
    (lambda x: ops.transpose(x, (0, 0)), ValueError, "Transpose"),
    (lambda x: ops.broadcast_to(x, (2, 4)), ValueError, r"\(2, 4\)"),
    (lambda x: ops.Split(1, 2)(x), ValueError, "Split"),
    (lambda x: x.split([1, 1], 1), ValueError, "Split"),
    (lambda x: x.chunk(0), ValueError, "chunks"),
    (lambda x: ops.Unstack(0, 3)(x), ValueError, "num"),
    (lambda x: x.narrow(1, 2, 2), ValueError, "length"),
    (lambda x: x.repeat(2), ValueError, "axis"),
    (lambda x: ops.gather(x, Tensor([2]), 0), RuntimeError, "2"),
    (lambda x: ops.gather(x, x, 0), TypeError, "Float32"),
    (lambda x: ops.bias_add(x, x[0, :2]), ValueError, "BiasAdd"),
    (lambda x: ops.bitwise_and(x, x), TypeError, "Float32"),
    (lambda x: ops.clamp(x), ValueError, "min|low|bound"),
    (lambda x: ops.amax(x, where=x > 0), ValueError, "initial"),
    (lambda x: ops.cross_entropy(x, Tensor([0, 3])), (ValueError, RuntimeError), "3"),
    (lambda x: ops.cross_entropy(x, Tensor([0])), ValueError, r"\(2, 3\)"),
    (lambda x: ops.mse_loss(x, x, "average"), ValueError, "reduction"),
    (lambda x: ops.gelu(x, "fast"), ValueError, "approximate"),
    (lambda x: ops.div(x, x, rounding_mode="up"), ValueError, "rounding_mode"),
    (lambda x: ops.ones((2, -1)), ValueError, "-1"),
    (lambda x: ops.ones((2**20, 2**20)).asnumpy(), MemoryError, "memory|allocate"),
    (lambda x: ops.arange(0, 5, 0), ValueError, "step"),
    (lambda x: ops.range(0, 5, 1, maxlen=4), ValueError, "maxlen"),
    (lambda x: ops.rand_like(x.int()), ValueError, "dtype"),
    (lambda x: ops.randint(3, 3, (2,)), ValueError, "3"),
    (lambda x: ops.assign(x, x.T), ValueError, r"\(3, 2\)"),
    (lambda x: x.int().mul_(0.5), TypeError, "Int32"),
    (lambda x: x.astype("float31"), TypeError, "float31"),
    (lambda x: x.move_to("TPU"), ValueError, "TPU"),
    (lambda x: x.view(ms.int32), NotImplementedError, "dtype"),
    (lambda x: ops.Softmax((0, 1))(x), NotImplementedError, "axis"),
    (lambda x: x.var(ddof=0.5), TypeError, "'ddof' must be an int"),
    (lambda x: x.var(ddof=-1), ValueError, "'ddof' must not be negative"),
    (lambda x: ops.arange(0, 2**64 - 1, 2**62), ValueError, "exceeds Int64"),
    (lambda x: ops.gather(x, x.int(), 0, batch_dims=1), ValueError, "batch axes"),
    (
        lambda x: ops.ApplyMomentum(gradient_scale=2.0)(x, x, 0.1, x, 0.9),
        NotImplementedError,
        "gradient_scale",
    ),
]


@pytest.mark.parametrize(("call", "error", "message"), BAD_CALLS)
def test_bad_call_names_its_cause_and_changes_nothing(call, error, message, mode):
    x = ops.ones((2, 3))
    with pytest.raises(error, match=message):
        mode(call)(x)
    assert_matches(x, np.ones((2, 3), np.float32))
