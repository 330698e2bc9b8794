"""Gradients where two features meet. The expected values are worked out in closed form."""

from collections import UserDict, defaultdict
from dataclasses import dataclass

import numpy as np
import pytest
from numpy.testing import assert_allclose

import sporeling as ms
from sporeling import Parameter, Tensor, nn, ops


def pair():
    return Tensor([1.0, 2.0])


def test_second_derivatives_pass_through_recomputing_inside_a_jacobian():
    hessian = ms.jacrev(ms.jacrev(lambda a: ms.recompute(lambda b: b.exp().sum(), a)))
    assert_allclose(hessian(pair()).asnumpy(), np.diag(np.exp([1, 2])), rtol=1e-6)

    def scaled(b):
        return b.sum() * b

    inside = ms.jacrev(lambda a: ms.recompute(scaled, a))
    for jacobian in inside, lambda a: ms.recompute(ms.jacrev(scaled), a):
        assert ms.grad(lambda a, f=jacobian: (f(a) ** 2).sum())(pair()).tolist() == [28, 32]


def test_a_bprop_replaces_the_gradient_of_a_write_to_its_input(mode):
    class Doubled(nn.Cell):
        def construct(self, a):
            return a.mul_(2)

        def bprop(self, a, out, dout):
            return (dout * a,)

    assert mode(ms.grad(lambda t: Doubled()(t * 1)))(pair()).tolist() == [1, 2]


def test_an_operator_with_nothing_to_do_still_gives_a_value_of_its_own(mode):
    def function(a):
        with ms._no_grad():
            constant = ops.tile(a, (1,))
        return constant * a

    assert mode(ms.grad(function))(pair()).tolist() == [1, 2]


class Entries(dict):
    pass


@dataclass
class Record:
    loss: Tensor


@pytest.mark.parametrize("kind", [Entries, UserDict, Record, lambda **it: defaultdict(int, it)])
def test_a_result_may_be_any_mapping_or_a_data_class(kind):
    assert float(ms.grad(lambda a: kind(loss=a * a))(Tensor(3.0))) == 6


def test_a_compute_type_keeps_a_write_to_a_weight(mode):
    class Clipped(nn.Cell):
        def __init__(self):
            super().__init__()
            self.weight = Parameter(Tensor([3.0, 0.5 + 2**-20]))

        def construct(self, x):
            ops.assign(self.weight, self.weight.clamp(-1, 1))
            return x * self.weight

    net = Clipped().to_float(ms.float16)
    assert mode(net)(pair()).tolist() == [1, 1]
    assert net.weight.tolist() == [1, 0.5 + 2**-20]


@pytest.mark.eager_only("a hook is not compiled")
def test_a_lasting_hook_acts_in_every_reverse_transform():
    weight = Parameter(Tensor(3.0))
    handle = weight.register_hook(lambda gradient: gradient * 10)
    (pulled,) = ms.vjp(ops.square, weight)[1](Tensor(1.0))
    found = ms.grad(ops.square)(weight), pulled, ms.jacrev(ops.square)(weight)
    handle.remove()
    assert [*map(float, found)] == [60] * 3
