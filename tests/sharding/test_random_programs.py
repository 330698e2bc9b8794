"""Seeded random programs with random strategies train as they do on one device."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

import sporeling as ms
from sporeling import Parameter, Tensor, nn, ops

SIZE = 24


def random_cuts(rng, ranks, count):
    """`count` cuts whose product divides `ranks`."""
    cuts = []
    for _ in range(count):
        cuts.append(int(rng.choice([cut for cut in range(1, ranks + 1) if ranks % cut == 0])))
        ranks //= cuts[-1]
    return [cuts[at] for at in rng.permutation(count)]


def random_stage(rng, ranks):
    """A function of the running matrix and one other, both square."""
    (a, b), (m, k, n) = random_cuts(rng, ranks, 2), random_cuts(rng, ranks, 3)
    product = ops.MatMul().shard(((m, k), (k, n)))
    flipped = ops.MatMul(transpose_b=True).shard(((m, k), (n, k)))
    tanh, mul = ops.Tanh().shard(((a, b),)), ops.Mul().shard(((a, b), (a, b)))
    peak, mean = ops.ReduceMax(True).shard(((a, b),)), ops.ReduceMean().shard(((a, b),))
    softmax, turn = ops.Softmax().shard(((a * b, 1),)), ops.Transpose().shard(((a, b),))
    stages = [
        lambda x, other: product(x, other) / SIZE,
        lambda x, other: flipped(other, x) / SIZE,
        lambda x, other: tanh(x) + other,
        lambda x, other: mul(x, other),
        lambda x, other: x - peak(x + other, 1),
        lambda x, other: x * mean(other, 0),
        lambda x, other: softmax(x) * other,
        lambda x, other: turn(x, (1, 0)),
        lambda x, other: tanh(x).reshape(6, 4, SIZE).swapaxes(0, 1).reshape(SIZE, SIZE),
        lambda x, other: ops.concat([tanh(x)[::2], other[1::2]]),
        lambda x, other: tanh(x).cumsum(0) / SIZE,
        lambda x, other: x * (ops.rand(SIZE, SIZE, dtype=ms.float64) > 0.3),
        lambda x, other: ops.gather(tanh(x), other.argmax(1), 0),
    ]
    return stages[rng.integers(len(stages))]


class Program(nn.Cell):
    def __init__(self, seed, ranks):
        super().__init__()
        rng = np.random.default_rng(seed)
        weights = [Parameter(Tensor(rng.normal(size=(SIZE, SIZE))), f"w{at}") for at in range(2)]
        self.weights = ms.ParameterTuple(weights)
        self.stages = [(random_stage(rng, ranks), int(rng.integers(at + 3))) for at in range(5)]

    def construct(self, x):
        values = [*self.weights, x * self.weights[0]]
        for stage, other in self.stages:
            values.append(stage(values[-1], values[other]))
        return ops.sin(values[-1]).mean()


def run(seed, ranks):
    ms.set_seed(seed)
    net, x = Program(seed, ranks), Tensor(np.random.default_rng(seed).normal(size=(SIZE, SIZE)))
    step = nn.TrainOneStepCell(net, nn.Momentum(net.weights, 0.5, 0.9))
    results = [step(x), step(x), ms.grad(net)(x), *net.weights]
    return [result.asnumpy() for result in results]


@pytest.mark.parametrize("ranks", [2, 3, 4, 6, 8])
@pytest.mark.parametrize("seed", range(30))
def test_losses_gradients_and_weights_are_one_devices(seed, ranks):
    expected = run(seed * 10 + ranks, ranks)
    ms.set_auto_parallel_context(
        parallel_mode="semi_auto_parallel", device_num=ranks, full_batch=True
    )
    for found, wanted in zip(run(seed * 10 + ranks, ranks), expected, strict=True):
        assert_allclose(found, wanted, rtol=1e-8, atol=1e-10)
