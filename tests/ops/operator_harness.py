"""What a case of the operator tests is, and how one runs under each spelling of its operator."""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from sporeling import Tensor, ops
from sporeling._operators import ROWS
from sporeling.ops.operations import _grad_ops, _inner_ops

# Methods are spelled with a leading dot.
ROW_NAMED = {
    name: row
    for row in ROWS
    for name in [*row.primitives, *row.functions, *(f".{method}" for method in row.methods)]
}


@dataclass(frozen=True)
class Input:
    """Stands for a random tensor among a case's arguments."""

    draw: object
    differentiable: bool = False

    def fixed(self):
        return replace(self, differentiable=False)


def real(*shape, low=-2.0, high=2.0):
    return Input(lambda rng: np.asarray(rng.uniform(low, high, shape)), differentiable=True)


def whole(*shape, low=-9, high=10, dtype=np.int32):
    return Input(lambda rng: np.asarray(rng.integers(low, high, shape), dtype))


def mask(*shape):
    return Input(lambda rng: np.asarray(rng.random(shape) < 0.5))


def given(values, dtype=None):
    return Input(lambda rng: np.array(values, dtype))


class Case:
    """A call of the operator `name`, and a `reference` that takes its tensors as arrays.

    Keywords that are attributes go to a primitive's constructor. `differentiable_outputs` limits
    the gradient checks to so many leading outputs.
    """

    def __init__(self, name, reference, *args, differentiable_outputs=None, **kwargs):
        self.name, self.reference, self.args, self.kwargs = name, reference, args, kwargs
        self.differentiable_outputs = differentiable_outputs
        self.inputs = []
        _substitute([*args, *kwargs.values()], self.inputs.append)

    def __repr__(self):
        return "-".join([self.name, *self.kwargs])

    @property
    def row(self):
        return ROW_NAMED[self.name]

    @property
    def spellings(self):
        return [name for name, row in ROW_NAMED.items() if row is self.row]

    @property
    def positions(self):
        """The inputs whose gradients are checked."""
        if self.differentiable_outputs == 0:
            return ()
        return tuple(i for i, each in enumerate(self.inputs) if each.differentiable)

    def arrays(self, rng):
        return [each.draw(rng) for each in self.inputs]

    def operator(self, spelling=None, strategy=None):
        """A function of the case's tensors. Only a primitive takes a `strategy`."""
        spelling = spelling or self.name
        attributes = self.row.attributes if spelling in self.row.primitives else ()
        if spelling.startswith("."):
            target = partial(_call_method, spelling[1:])
        else:
            target = (vars(_inner_ops) | vars(_grad_ops) | vars(ops))[spelling]
        if isinstance(target, type):
            target = target(**{k: v for k, v in self.kwargs.items() if k in attributes})
            target.shard(strategy)
        keywords = {k: v for k, v in self.kwargs.items() if k not in attributes}

        def call(*tensors):
            supply = iter(tensors)
            args, values = _substitute([self.args, [*keywords.values()]], lambda _: next(supply))
            return target(*args, **dict(zip(keywords, values, strict=True)))

        return call

    def loss(self, function, arrays, rng, wrap):
        """`function` reduced to a number by random weights, which expose swapped elements."""
        outputs = leaves(self.reference(*arrays))[: self.differentiable_outputs]
        weights = {
            i: wrap(np.asarray(rng.normal(size=np.shape(output))))
            for i, output in enumerate(outputs)
            if np.asarray(output).dtype == np.float64
        }

        def weighted(*values):
            results = leaves(function(*values))
            return sum((results[i] * weight).sum() for i, weight in weights.items())

        return weighted


def _call_method(name, receiver, *args, **kwargs):
    return getattr(receiver, name)(*args, **kwargs)


def _substitute(value, supply):
    if isinstance(value, tuple | list):
        return type(value)(_substitute(each, supply) for each in value)
    return supply(value) if isinstance(value, Input) else value


def leaves(result):
    return list(result) if isinstance(result, tuple | list) else [result]


def tensors(arrays):
    return [Tensor(array) for array in arrays]


def assert_matches(result, expected, tolerance=1e-9):
    """Shapes and types must be equal too. Python values stand for themselves."""
    assert isinstance(result, tuple | list) == isinstance(expected, tuple | list)
    for actual, wanted in zip(leaves(result), leaves(expected), strict=True):
        if isinstance(wanted, Tensor):
            wanted = wanted.asnumpy()
        if not isinstance(wanted, np.ndarray | np.generic):
            assert type(actual) is type(wanted) and actual == wanted
            continue
        actual = actual.asnumpy()
        assert (actual.dtype, actual.shape) == (wanted.dtype, wanted.shape)
        if wanted.dtype.kind == "f":
            bound = max(tolerance, 8 * np.finfo(wanted.dtype).eps)
            np.testing.assert_allclose(actual, wanted, rtol=bound, atol=bound)
        else:
            np.testing.assert_array_equal(actual, wanted)


def central_difference(function, arrays, position, step=1e-6):
    slope = np.zeros_like(arrays[position])
    for index in np.ndindex(slope.shape):
        for direction in (1, -1):
            moved = list(arrays)
            moved[position] = arrays[position].copy()
            moved[position][index] += direction * step
            slope[index] += direction * function(*moved) / (2 * step)
    return slope
