"""Draws that the table's check of mean and deviation cannot cover."""

import numpy as np
import pytest

import sporeling as ms
from sporeling import Tensor, ops

FILLS = {
    "uniform_": ((1, 7), 4, 3**0.5),
    "normal_": ((3, 2), 3, 2),
    "bernoulli_": ((0.2,), 0.2, 0.4),
    "exponential_": ((4,), 0.25, 0.25),
    "random_": ((-2, 3), 0, 2**0.5),
}
ORDERS = {"randperm": lambda: ops.randperm(3), "shuffle": lambda: ops.shuffle(ops.arange(3))}
SPELLINGS = [*ORDERS, *(f".{name}" for name in FILLS)]


@pytest.mark.parametrize("name", FILLS)
def test_fill_writes_draws_into_a_view(name, mode):
    arguments, mean, deviation = FILLS[name]
    base = ops.full((2, 20000), 99.0)
    mode(lambda x: getattr(x[1], name)(*arguments))(base)
    untouched, drawn = base.asnumpy()
    assert (untouched == 99).all()
    assert (drawn.mean(), drawn.std()) == pytest.approx((mean, deviation), abs=0.04 * deviation)


@pytest.mark.parametrize("name", ORDERS)
def test_every_order_is_equally_likely(name, mode):
    draw = mode(ORDERS[name])
    orders, counts = np.unique([draw().tolist() for _ in range(600)], axis=0, return_counts=True)
    assert (np.sort(orders) == [0, 1, 2]).all()
    assert counts == pytest.approx([100] * 6, abs=35)


def test_draws_without_replacement_are_distinct_and_follow_the_weights():
    drawn = ops.multinomial(Tensor([[1.0, 0, 3, 4]] * 8000), 2, False).asnumpy()
    assert (drawn[:, 0] != drawn[:, 1]).all()
    # The second is 0 after a 2 with chance 3/8 * 1/5, and after a 3 with chance 4/8 * 1/4.
    shares = [np.bincount(column) / 8000 for column in drawn.T]
    assert shares[0] == pytest.approx([1 / 8, 0, 3 / 8, 4 / 8], abs=0.02)
    assert shares[1][:2] == pytest.approx([0.2, 0], abs=0.02)


def test_gamma_of_a_small_shape_has_its_mean():
    assert float(ops.gamma((20000,), Tensor(0.2), Tensor(5.0)).mean()) == pytest.approx(1, abs=0.06)


@pytest.mark.parametrize("weights", [[1.0, -1], [0.0, 0], [1.0, np.nan], [1.0, np.inf]])
def test_multinomial_refuses_what_is_no_distribution(weights, mode):
    draw = mode(lambda x: ops.multinomial(x, 1))
    assert draw(Tensor([0.0, 1])).tolist() == [1]
    with pytest.raises(ValueError, match="weights"):
        draw(Tensor(weights))


def test_a_generator_is_refused_by_name():
    with pytest.raises(NotImplementedError, match="generator"):
        ops.zeros(2, ms.float32).normal_(generator=object())
