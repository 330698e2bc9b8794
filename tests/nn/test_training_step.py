"""A whole step: forward, backward and update."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

import sporeling as ms
from sporeling import Parameter, Tensor, nn


class Scale(nn.Cell):
    def __init__(self):
        super().__init__()
        self.w = Parameter(Tensor([1.0, 2.0]))

    def construct(self, x):
        return self.w * x


def test_mlp_follows_backpropagation_in_numpy(mode, rng):
    net = nn.SequentialCell(nn.Dense(5, 7), nn.ReLU(), nn.Dense(7, 3))
    weights = [p.asnumpy().astype(np.float64) for p in net.trainable_params()]
    velocities = [np.zeros_like(w) for w in weights]
    loss = nn.SoftmaxCrossEntropyWithLogits(sparse=True, reduction="mean")
    optimizer = nn.Momentum(net.trainable_params(), 0.1, 0.9)
    step = mode(nn.TrainOneStepCell(nn.WithLossCell(net, loss), optimizer))
    for _ in range(5):
        x, labels = rng.normal(size=(8, 5)), rng.integers(0, 3, 8)
        w1, b1, w2, b2 = weights
        hidden = np.maximum(x @ w1.T + b1, 0)
        odds = np.exp(hidden @ w2.T + b2)
        chances = odds / odds.sum(1, keepdims=True)
        of_logits = (chances - np.eye(3)[labels]) / 8
        of_hidden = of_logits @ w2 * (hidden > 0)
        gradients = of_hidden.T @ x, of_hidden.sum(0), of_logits.T @ hidden, of_logits.sum(0)
        velocities = [0.9 * v + g for v, g in zip(velocities, gradients, strict=True)]
        weights = [w - 0.1 * v for w, v in zip(weights, velocities, strict=True)]

        result = step(Tensor(x, ms.float32), Tensor(labels, ms.int32))
        assert_allclose(result.asnumpy(), -np.log(chances[range(8), labels]).mean(), rtol=1e-5)
        for parameter, expected in zip(net.trainable_params(), weights, strict=True):
            assert_allclose(parameter.asnumpy(), expected, atol=1e-5)


def test_loss_is_from_before_the_update_and_sens_stays_in(mode):
    net = Scale()
    step = nn.TrainOneStepCell(net, nn.SGD(net.trainable_params(), 0.5), sens=4.0)
    assert mode(step)(Tensor([1.0, 3.0])).asnumpy().tolist() == [1.0, 6.0]
    assert net.w.asnumpy().tolist() == [-1.0, -4.0]
    assert not net.training


def test_return_grad(mode):
    net = Scale()
    step = nn.TrainOneStepCell(net, nn.SGD(net.trainable_params()), return_grad=True)
    _, gradients = mode(step)(Tensor([1.0, 3.0]))
    assert {name: g.asnumpy().tolist() for name, g in gradients.items()} == {"w": [1.0, 3.0]}


def test_forward_runs_once_in_a_step(mode):
    class Counting(Scale):
        def __init__(self):
            super().__init__()
            self.calls = Parameter(0, requires_grad=False)

        def construct(self, x):
            ms.ops.assign_add(self.calls, Tensor(1, ms.int32))
            return self.w * x

    net = Counting()
    step = mode(nn.TrainOneStepCell(net, nn.SGD(net.trainable_params())))
    for _ in range(3):
        step(Tensor([1.0, 3.0]))
    assert int(net.calls) == 3


def test_freezing_a_weight_stops_its_training(mode):
    net = Scale()
    step = mode(nn.TrainOneStepCell(net, nn.SGD(net.trainable_params(), 1.0)))
    for requires_grad in True, False, True:
        net.w.requires_grad = requires_grad
        step(Tensor([1.0, 1.0]))
    assert net.w.asnumpy().tolist() == [-1.0, 0.0]


def test_subclass_writes_its_own_step(mode):
    class Clipping(nn.TrainOneStepCell):
        def construct(self, x):
            loss = self.network(x)
            seed = ms.ops.ones_like(loss) * self.sens
            gradients = self.grad_reducer(self.grad(self.network, self.weights)(x, seed))
            self.optimizer(tuple(g.clamp(-2.0, 2.0) for g in gradients))
            return loss

    net = Scale()
    mode(Clipping(net, nn.SGD(net.trainable_params(), 1.0)))(Tensor([1.0, 3.0]))
    assert net.w.asnumpy().tolist() == [0.0, 0.0]


@pytest.mark.parametrize("context_mode", [ms.PYNATIVE_MODE, ms.GRAPH_MODE])
def test_functional_step_fits_a_line(context_mode, mode, rng):
    ms.set_context(mode=context_mode)
    net, loss = nn.Dense(2, 1), nn.MSELoss()
    optimizer = nn.Adam(net.trainable_params(), 0.1)
    both = ms.value_and_grad(lambda x, y: loss(net(x), y), None, optimizer.parameters)

    @mode
    def step(x, y):
        value, gradients = both(x, y)
        optimizer(gradients)
        return value

    x = rng.normal(size=(32, 2)).astype(np.float32)
    for _ in range(200):
        step(Tensor(x), Tensor(x @ np.float32([[2], [-1]]) + 0.5))
    assert_allclose(net.weight.asnumpy(), [[2, -1]], atol=1e-2)
    assert_allclose(net.bias.asnumpy(), [0.5], atol=1e-2)
