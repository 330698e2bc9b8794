"""`LayerNorm` and `Embedding` as layers. The operator table checks their gradients."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import sporeling as ms
from sporeling import Tensor, nn, ops


def standardized(x):
    x = x.astype(np.float64)
    return (x - x.mean(-1, keepdims=True)) / np.sqrt(x.var(-1, keepdims=True) + 1e-7)


@pytest.mark.parametrize("shape", [(3, 5), (40, 9, 130), (20, 3000), (3, 20000), (0, 4)])
def test_layer_norm_is_accurate_far_from_zero(shape, mode, rng):
    x = rng.normal(100, 1, shape).astype(np.float32)
    layer = nn.LayerNorm(shape[-1:], gamma_init=2, beta_init=1)
    assert_allclose(mode(layer)(Tensor(x)).asnumpy(), 2 * standardized(x) + 1, atol=2e-4)


def test_layer_norm_computes_half_precision_in_single(mode, rng):
    x = rng.normal(0, 1000, (4, 64)).astype(np.float16)  # Its squares overflow.
    layer = nn.LayerNorm([64])
    y, mean, variance = mode(layer.layer_norm)(Tensor(x), layer.gamma, layer.beta)
    assert (y.dtype, mean.dtype, variance.dtype) == (ms.float16, ms.float32, ms.float32)
    assert_allclose(y.asnumpy(), standardized(x), atol=2e-3)
    of_x, of_weights = mode(ms.grad(layer, 0, layer.trainable_params()))(Tensor(x))
    assert [g.dtype for g in (of_x, *of_weights)] == [ms.float16, ms.float32, ms.float32]


@pytest.mark.parametrize("use_one_hot", [False, True])
def test_embedding_picks_rows_and_adds_up_their_gradients(use_one_hot, mode, rng):
    table, ids = rng.normal(size=(5, 3)).astype(np.float32), np.array([[1, 4], [1, 0]], np.int32)
    given = Tensor(table)
    layer = nn.Embedding(5, 3, use_one_hot, given, padding_idx=4)
    rows, [gradient] = mode(ms.value_and_grad(layer, None, layer.trainable_params()))(Tensor(ids))
    assert_array_equal(given.asnumpy(), table)
    assert_array_equal(rows.asnumpy(), table[ids] * (ids != 4)[..., None], strict=True)
    assert_array_equal(gradient.asnumpy(), np.bincount(ids.ravel())[:, None].repeat(3, 1))


def test_embedding_starts_small_and_normal():
    [table] = nn.Embedding(200, 100).trainable_params()
    assert table.name == "embedding_table"
    assert table.asnumpy().std() == pytest.approx(0.01, rel=0.03)


@pytest.mark.parametrize(
    "call, error, words",
    [
        (lambda: nn.LayerNorm(4), TypeError, "normalized_shape"),
        (lambda: nn.LayerNorm((4,), epsilon=-1.0), ValueError, "epsilon"),
        (lambda: nn.LayerNorm((3, 4))(ops.ones((2, 3, 4))), ValueError, r"\(4,\), not \(3, 4\)"),
        (lambda: nn.LayerNorm((4,), 2)(ops.ones((2, 4))), ValueError, "axis 2"),
        (lambda: nn.LayerNorm((4,))(ops.ones((2, 4), ms.int32)), TypeError, "floats"),
        (lambda: ops.layer_norm(ops.ones((2, 4)), (2,)), ValueError, "normalized_shape"),
        (lambda: nn.Embedding(5, 3, padding_idx=5), ValueError, "padding_idx"),
        (lambda: nn.Embedding(5, 3)(Tensor([5])), RuntimeError, "index 5"),
        (lambda: nn.Embedding(5, 3)(Tensor([1.0])), TypeError, "integers"),
    ],
)
def test_bad_arguments_are_named(call, error, words):
    with pytest.raises(error, match=words):
        call()
