"""Eager code differentiates a compiled function, whose forward and backward passes both replay."""

import sys

import numpy as np
import pytest
from numpy.testing import assert_allclose

import sporeling as ms
from sporeling import Parameter, Tensor, nn, ops


class Cube(nn.Cell):
    def construct(self, x):
        return x**3

    def bprop(self, x, out, dout):
        return dout * 3 * out / x


@pytest.mark.parametrize("cube", [lambda x: x * x * x, Cube()], ids=["plain", "bprop"])
def test_two_calls_and_three_orders(cube):
    compiled = ms.jit(cube)
    slopes = [lambda x: compiled(x) + compiled(2 * x)]
    for _ in range(3):
        slopes.append(ms.grad(slopes[-1]))
    for x in 1.0, 2.0, 3.0:
        found = [float(slope(Tensor(np.float64(x)))) for slope in slopes]
        assert found == pytest.approx([9 * x**3, 27 * x**2, 54 * x, 54])
    assert [entry.eager for entry in ms.compilations(compiled)] == [None, None]


class Halved(nn.Cell):
    """Its gradient is half of the true one, so going through `construct` instead would show."""

    def construct(self, x, y):
        return x * y

    def bprop(self, x, y, out, dout):
        return dout * y / 2, dout * x / 2


@pytest.mark.parametrize(
    ("function", "expected"),
    [
        (lambda f, x: f(f(x, x), f(x, x)), 2 * 1.5**2),
        (lambda f, x: f(x, ops.stop_gradient(x * 2)), 0),
    ],
    ids=["chained", "stopped"],
)
def test_a_bprops_inputs_pass_second_derivatives_as_they_do_eagerly(function, expected):
    halved = Halved()
    for wrap in lambda f: f, ms.jit:
        curvature = ms.grad(ms.grad(wrap(lambda x: function(halved, x))))
        assert [float(curvature(Tensor(1.5))) for _ in range(2)] == [expected] * 2


def test_neither_pass_runs_python_again():
    compiled = ms.jit(Cube())
    slope, called = ms.grad(lambda x: compiled(x) * 2), set()
    slope(Tensor(1.0))
    sys.setprofile(lambda frame, *_: called.add(frame.f_code.co_name))
    result = slope(Tensor(2.0))
    sys.setprofile(None)
    assert float(result) == 24 and not called & {"construct", "bprop"}


def test_a_bprop_that_needs_values_gets_those_of_its_own_call(capfd):
    class Square(nn.Cell):
        def construct(self, x):
            return x * x

        def bprop(self, x, out, dout):
            out[...] = 2
            return Tensor(x.asnumpy() * out.asnumpy()) * dout

    slope = ms.grad(ms.jit(Square()))
    assert [float(slope(Tensor(x))) for x in (1.0, 2.0, 3.0)] == [2, 4, 6]
    assert capfd.readouterr().err.count("runs eagerly") == 1


def test_a_call_that_falls_back_halfway_keeps_its_gradient():
    weight = Parameter(Tensor(3.0))

    def function(x):
        y = x * weight
        y.tolist()
        return y * x * weight

    slopes = ms.grad(ms.jit(function), 0, weight)
    assert [[*map(float, slopes(Tensor(2.0)))] for _ in range(2)] == [[36, 24]] * 2


def test_a_call_that_falls_back_halfway_keeps_its_constant_views():
    def function(x):
        y = x * 1
        with ms._no_grad():
            tails = x[1:] + 0, y[1:]
        y.tolist()
        return (tails[0] * tails[1]).sum() + x.sum()

    slopes = ms.grad(ms.jit(function))
    assert [slopes(Tensor([1.0, 2.0, 3.0])).tolist() for _ in range(2)] == [[1, 1, 1]] * 2


def second_of_two(x):
    y = x * 1
    return y, y[:2]


def written_since(x):
    y = x * 0.5
    view = y[:2]
    y.mul_(2)
    return view


VIEWS = {
    "all": lambda x: x[:],
    "part": lambda x: x[:2],
    "reshaped": lambda x: x.reshape(3, 1),
    "beside its base": second_of_two,
    "written since": written_since,
}


@pytest.mark.parametrize("wrap", [lambda f: f, ms.jit], ids=["eager", "compiled"])
@pytest.mark.parametrize("use", [lambda v: v, lambda v: v[:], lambda v: v * 1])
@pytest.mark.parametrize("name", VIEWS)
def test_a_result_that_is_a_view_passes_its_gradient_unless_paused(name, use, wrap):
    def slopes(function):
        def last(x):
            result = function(x)
            return use(result[1] if isinstance(result, tuple) else result)

        return [ms.grad(last)(Tensor([1.0, 2.0, 3.0])).tolist() for _ in range(2)]

    view = VIEWS[name]
    assert slopes(wrap(view)) == [[1, 1, name in ("all", "reshaped")]] * 2
    assert slopes(wrap(ms._no_grad()(view))) == [[0, 0, 0]] * 2
    if name != "all":  # A compiled function gives the argument itself.
        assert slopes(ms._no_grad()(wrap(view))) == [[0, 0, 0]] * 2


def test_other_weights_can_be_asked_for_later():
    a, b = Parameter(Tensor(2.0)), Parameter(Tensor(5.0))
    product = ms.jit(lambda: a * ops.stop_gradient(a) * b)
    assert [float(ms.grad(product, None, weight)()) for weight in (a, b, a)] == [10, 4, 10]


@pytest.mark.parametrize("full_batch", [True, False])
def test_a_sharded_call_has_the_gradient_of_a_sharded_step(full_batch, rng):
    def train(call):
        ms.set_seed(0)
        net = nn.SequentialCell(nn.Dense(4, 8), nn.Tanh(), nn.Dense(8, 2))
        net[0].matmul.shard(((2, 1), (2, 1)))
        net[2].matmul.shard(((1, 4), (1, 4)))
        step = nn.TrainOneStepCell(
            nn.WithLossCell(net, nn.MSELoss()), nn.SGD(net.trainable_params())
        )
        losses = [call(step)(x, y).asnumpy() for _ in range(3)]
        return losses + [weight.asnumpy() for weight in net.get_parameters()]

    x, y = (Tensor(rng.normal(size=(8, width)), ms.float32) for width in (4, 2))
    ms.set_auto_parallel_context(
        parallel_mode="semi_auto_parallel", device_num=4, full_batch=full_batch
    )
    # `construct` itself is not compiled, so it differentiates the sharded network from outside.
    for found, expected in zip(train(lambda s: s.construct), train(lambda s: s), strict=True):
        assert_allclose(found, expected, rtol=1e-4, atol=1e-6)
