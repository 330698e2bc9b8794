"""The engine functions behind initializers, parameters and optimizers, which have no table row."""

import numpy as np
import pytest
from operator_harness import assert_matches, tensors

import sporeling as ms
from sporeling import Tensor
from sporeling._operators import engine


@pytest.mark.parametrize(
    ("make", "arguments", "mean", "deviation", "bounds"),
    [
        (engine.lazy_full, (2.5,), 2.5, 0, (2.5, 2.5)),
        (engine.lazy_uniform, (1.0, 7.0), 4, 3**0.5, (1, 7)),
        (engine.lazy_normal, (1.0, 2.0), 1, 2, (-12, 14)),
        (engine.lazy_truncated_normal, (1.0, 2.0, -2.0, 2.0), 1, 2 * 0.8796, (-3, 5)),
    ],
)
def test_lazy_value_is_drawn_on_first_use(make, arguments, mean, deviation, bounds):
    ms.set_seed(0)
    lazy = make((200, 100), *arguments, ms.float32)
    assert lazy.has_init
    values = (lazy * 1).asnumpy()
    assert not lazy.has_init
    assert_matches(lazy, values)
    assert (values.mean(), values.std()) == pytest.approx((mean, deviation), abs=0.06)
    assert bounds[0] <= values.min() and values.max() <= bounds[1]


def test_new_parameter_shares_neither_storage_nor_gradient():
    source = Tensor([1.0, 2.0])
    engine.new_parameter(source)[0] = 5
    assert source.tolist() == [1, 2]
    assert ms.grad(lambda x: x * engine.new_parameter(x))(source).tolist() == [1, 2]


@pytest.mark.parametrize("fresh", [0.0, 1.0])
def test_sgd_step(fresh, mode, rng):
    w, a, g = rng.normal(size=(3, 4, 3))
    weight, accumulator, flags = tensors([w, a, np.full_like(w, fresh)])
    mode(lambda *x: engine.apply_sgd(*x[:3], 0.1, x[3], 0.9, False, 0.25, 0.5))(
        weight, accumulator, flags, Tensor(g)
    )
    decayed = g + 0.5 * w
    a = decayed if fresh else 0.9 * a + 0.75 * decayed
    assert_matches([weight, accumulator, flags], [w - 0.1 * a, a, np.zeros_like(w)])


def test_step_count_rises_on_each_call(mode):
    step = Tensor([0], ms.int32)
    count = mode(lambda: engine.count_step(step))
    assert [count().item() for _ in range(3)] == [1, 2, 3]
    assert_matches(step, np.int32([3]))


def test_adam_step(mode, rng):
    w, m, v, g = rng.uniform(0.5, 2, (4, 4, 3))
    state = tensors([w, m, v])
    mode(lambda *x: engine.apply_adam(*x[:3], 0.1, x[3], 0.9, 0.99, 1e-3, False, 0.0))(
        *state, Tensor(g)
    )
    m, v = 0.9 * m + 0.1 * g, 0.99 * v + 0.01 * g * g
    assert_matches(state, [w - 0.1 * m / (np.sqrt(v) + 1e-3), m, v])
