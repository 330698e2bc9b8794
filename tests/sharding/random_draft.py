"""The means to write a random program: values, weights, and valid strategies for any primitive."""

from math import gcd, prod

import numpy as np

import sporeling as ms
from sporeling import Parameter, Tensor, ops

SIZES = (2, 3, 4, 6, 8, 12, 24)
AXES = "abcdef"


def prime_factors(number):
    return [p for p in (2, 3) for power in range(1, 13) if number % p**power == 0]


class Draft:
    """A program being written. Values are numbered, and computed at once for their shapes."""

    def __init__(self, seed, ranks, dtype):
        self.rng, self.ranks, self.dtype = np.random.default_rng(seed), ranks, dtype
        self.values = [self.normal(self.some_shape())]
        self.steps, self.weights, self.state, self.operands = [], [], [], set()

    def choose(self, options):
        return options[self.rng.integers(len(options))]

    def flip(self, chance=0.5):
        return bool(self.rng.random() < chance)

    def normal(self, shape):
        return Tensor(self.rng.normal(size=shape), self.dtype)

    def some_shape(self):
        return tuple(self.choose(SIZES[3:]) for _ in range(2)) + self.choose([(), (), (4,), (6,)])

    def shape(self, x):
        return self.values[x].shape

    def axis(self, x):
        return int(self.rng.integers(len(self.shape(x))))

    def letters(self, x):
        return AXES[: len(self.shape(x))]

    def apply(self, function, *operands):
        self.steps.append((function, operands))
        self.operands.update(operands)
        self.values.append(function(*(self.values[at] for at in operands)))
        return len(self.values) - 1

    def held(self, tensor):
        return self.apply(lambda: tensor)

    def weight(self, *shape):
        """A weight, which is one that is in use already if there is one."""
        alike = [weight for weight in self.weights if weight.shape == shape]
        if not alike or self.flip(0.2):
            name = f"w{len(self.weights)}"
            self.weights.append(Parameter(self.normal(shape), name))
            alike = self.weights[-1:]
        return self.held(self.choose(alike))

    def other(self, *shape):
        """An earlier value or a weight."""
        alike = [
            at for at, y in enumerate(self.values) if y.shape == shape and y.dtype == self.dtype
        ]
        return self.choose(alike) if alike and self.flip(0.7) else self.weight(*shape)

    def indices(self, stop, *shape):
        return self.held(Tensor(self.rng.integers(stop, size=shape)))

    def reshaped(self, x, *shape):
        return self.apply(lambda x: x.reshape(shape), x)

    def with_rank(self, x, rank):
        """`x` in some shape of `rank` axes."""
        if len(self.shape(x)) == rank and self.flip(0.8):
            return x
        return self.reshaped(x, *self.factored(prod(self.shape(x)), rank))

    def factored(self, count, rank):
        shape, primes = [1] * rank, prime_factors(count)
        for prime in [*primes, count // prod(primes)]:
            shape[self.rng.integers(rank)] *= prime
        return shape

    def untied(self, x):
        """`x` with no two elements so near that rounding could decide which is the larger."""
        noise = self.held(self.normal(self.shape(x)))
        return self.call(ops.Add(), f"{self.letters(x)} " * 2, x, noise)

    def tamed(self, x):
        """`x` scaled down, since large values magnify rounding until it looks like a fault."""
        largest, divide = float(self.values[x].abs().max()), ops.RealDiv()
        if largest < 4:
            return x
        return self.call(divide, self.letters(x), x, then=lambda x: divide(x, largest / 2))

    def call(self, primitive, spec, *operands, then=None, **rules):
        """Applies `primitive`, or `then` if that calls it, with some strategy."""
        self.annotate(primitive, spec.split(), [self.shape(at) for at in operands], **rules)
        return self.apply(then or primitive, *operands)

    def annotate(self, primitive, words, shapes, guarded="", also=None, result=None):
        """Each word has a letter for each axis of an operand, or `.` for one that stays whole.

        A tuple may not cut the letters in `guarded`. `also` has further sizes that cuts must
        divide, and `result` is the word of a result whose layout may be asked for too.
        """
        room = dict(also or {})
        for word, shape in zip(words, shapes, strict=True):
            for letter, size in zip(word, shape, strict=True):
                room[letter] = 1 if letter == "." else gcd(room.get(letter, 0), size)
        kind = self.choose(["default", "tuple", "tuple", "layout", "layout"])
        if kind == "tuple":
            room.update(dict.fromkeys(guarded, 1))
            _, counts = self.spread(room)
            primitive.shard(tuple(tuple(counts[letter] for letter in word) for word in words))
        elif kind == "layout":
            layout, _ = self.spread(room)
            wanted = None
            if result and self.flip(0.4):
                wanted = (self.spread({letter: room[letter] for letter in result})[0](result),)
            primitive.shard(tuple(map(layout, words)), wanted)

    def spread(self, room):
        """Deals the axes of some mesh out to letters. Gives a maker of layouts, and the counts."""
        matrix = tuple(map(int, self.rng.permutation(prime_factors(self.ranks))))
        names, counts = dict.fromkeys(room, ()), dict.fromkeys(room, 1)
        for at in self.rng.permutation(len(matrix)):
            fitting = [key for key in room if room[key] % (counts[key] * matrix[at]) == 0]
            if fitting and self.flip(0.85):
                letter = self.choose(fitting)
                names[letter] += (f"m{at}",)
                counts[letter] *= matrix[at]
        mesh = ms.Layout(matrix, tuple(f"m{at}" for at in range(len(matrix))))
        return lambda word: mesh(*(names[letter] or "None" for letter in word)), counts
