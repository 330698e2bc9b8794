"""Random programs of views and writes, under each transform, against NumPy and its differences."""

import random

import numpy as np
import pytest
from numpy.testing import assert_allclose

import sporeling as ms
from sporeling import Parameter, Tensor, nn, ops

# Each keeps two axes, and means the same for an array and a tensor.
VIEWS = [
    lambda x: x,
    lambda x: x[:],
    lambda x: x.T,
    lambda x: x[:1],
    lambda x: x[:, -1:],
    lambda x: x[::2],
    lambda x: x[0][None],
]
COPIES = [lambda x: x * 0.5, lambda x: x * x, lambda x: x + 1, lambda x: x[[0, 0]]]


def program(seed):
    """A function of an argument and a weight, which writes to neither, and gives some tensors."""

    def run(x, weight):
        rng, values = random.Random(seed), [(x, False), (weight, False)]
        for _ in range(rng.randint(1, 8)):
            (a, is_own), (b, _), kind = rng.choice(values), rng.choice(values), rng.random()
            if kind < 0.4:
                values.append((rng.choice(VIEWS)(a), is_own))
            elif kind < 0.6:
                values.append((rng.choice(COPIES)(a), True))
            elif kind < 0.75 or not is_own:
                values.append((a * b[:1, :1], True))
            else:
                a[-1:] = a[:1] * b[:1, :1]
        return tuple(rng.choice(values[-4:])[0] for _ in range(rng.randint(1, 3)))

    return run


class Holder(nn.Cell):
    def __init__(self, run, weight):
        super().__init__()
        self.run, self.weight = run, Parameter(Tensor(weight), "weight")

    def construct(self, x):
        return self.run(x, self.weight)


def differences(function, array):
    steps = 1e-6 * np.eye(array.size).reshape(-1, *array.shape)
    slopes = [(function(array + step) - function(array - step)) / 2e-6 for step in steps]
    return np.reshape(slopes, array.shape)


def transforms(net):
    """Ways to get the gradients of the sum of all results, for the argument and the weight."""

    def both(function):
        return ms.grad(function, 0, net.weight)

    def pulled(function):
        def pull(x):
            results, back = ms.vjp(function, x, weights=net.weight)
            (of_x,), of_weight = back(*map(ops.ones_like, results))
            return of_x, of_weight

        return pull

    def used(function):
        return lambda x: sum((y * 1).sum() for y in function(x))

    def mapped(function):
        return lambda x: ms.vmap(function)(x[None])

    def recomputed(x):
        return ms.recompute(net, x)

    inner = [net, ms.jit(net), recomputed, mapped(net), ms.jit(mapped(net)), ms.jit(recomputed)]
    outer = [both, pulled, lambda f: both(used(f)), lambda f: ms.jit(both(f))]
    return [way(function) for function in inner for way in outer]


@pytest.mark.eager_only("chooses its own modes")
@pytest.mark.parametrize(
    "seeds", [range(60), pytest.param(range(60, 1000), marks=pytest.mark.slow)], ids=["few", "many"]
)
def test_every_transform_gives_the_gradient_of_what_numpy_computes(seeds):
    for seed in seeds:
        run, (x, weight) = program(seed), np.random.default_rng(seed).uniform(0.5, 1, (2, 3, 2))

        def total(x, weight, run=run):
            return sum(y.sum() for y in run(x, weight))

        expected = [
            differences(lambda x, weight=weight: total(x, weight), x),
            differences(lambda weight, x=x: total(x, weight), weight),
        ]
        for way, slopes in enumerate(transforms(Holder(run, weight))):
            for _ in "traced", "replayed":
                found = [slope.asnumpy() for slope in slopes(Tensor(x))]
                assert_allclose(found, expected, 1e-5, 1e-7, err_msg=f"seed {seed}, way {way}")
