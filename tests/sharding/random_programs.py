"""Seeded random programs with random valid strategies, compared with one device.

To run a range of seeds: `sporeling run tests/sharding/random_programs.py FIRST STOP`.
"""

import sys
from math import gcd, prod

import numpy as np
from numpy.testing import assert_allclose

import sporeling as ms
from sporeling import Parameter, Tensor, nn, ops

RANKS = (2, 3, 4, 6, 8)
SIZES = (2, 3, 4, 6, 8, 12, 24)
MOST_ELEMENTS = 4096
AXES = "abcdef"
STAGES = []


def stage(function):
    """Registers `function(draft, x)`, which adds operators after `x` and gives their result."""
    STAGES.append(function)
    return function


def prime_factors(number):
    return [p for p in (2, 3) for power in range(1, 13) if number % p**power == 0]


class Draft:
    """A program being written. Values are numbered, and computed at once for their shapes."""

    def __init__(self, seed, ranks):
        self.rng, self.ranks = np.random.default_rng(seed), ranks
        self.values = [Tensor(self.rng.normal(size=self.some_shape()))]
        self.steps, self.weights, self.state, self.operands = [], [], [], set()

    def choose(self, options):
        return options[self.rng.integers(len(options))]

    def flip(self, chance=0.5):
        return bool(self.rng.random() < chance)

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
            self.weights.append(Parameter(Tensor(self.rng.normal(size=shape)), name))
            alike = self.weights[-1:]
        return self.held(self.choose(alike))

    def other(self, *shape):
        """An earlier value or a weight."""
        alike = [
            at for at, y in enumerate(self.values) if y.shape == shape and y.dtype == ms.float64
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
        noise = self.held(Tensor(self.rng.normal(size=self.shape(x))))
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


def without(word, axis):
    return word[:axis] + "." + word[axis + 1 :]


def product(d, x, columns):
    inner, turned = d.shape(x)[1], d.flip()
    w = d.other(*((columns, inner) if turned else (inner, columns)))
    return d.call(ops.MatMul(False, turned), "mk nk" if turned else "mk kn", x, w, result="mn")


@stage
def dense(d, x):
    y = product(d, d.with_rank(x, 2), d.choose(SIZES))
    return d.call(ops.BiasAdd(), "mn n", y, d.weight(d.shape(y)[1])) if d.flip() else y


@stage
def several_products(d, x):
    """Pending sums meet each other and settled values, forwards and backwards."""
    columns, shape = d.choose(SIZES), d.factored(prod(d.shape(x)), 2)
    terms = [product(d, d.reshaped(x, *shape), columns) for _ in range(3)]
    return d.call(ops.Mul(), "mn mn", d.call(ops.Add(), "mn mn", *terms[:2]), terms[2])


@stage
def batched_product(d, x):
    x = d.with_rank(x, 3)
    y = d.other(d.shape(x)[0], d.shape(x)[1], d.choose(SIZES[:4]))
    return d.call(ops.BatchMatMul(transpose_a=True), "bkm bkn", x, y, result="bmn")


@stage
def unary(d, x):
    kind = d.choose([ops.Tanh, ops.Sigmoid, ops.GeLU, ops.Neg, ops.Softplus, ops.Cos])
    return d.call(kind(), d.letters(x), x, result=d.letters(x))


@stage
def binary(d, x):
    shape = [size if d.flip(0.7) else 1 for size in d.shape(x)][d.axis(x) :]
    letters = d.letters(x)[-len(shape) :]
    word = "".join(
        "." if size == 1 else letter for letter, size in zip(letters, shape, strict=True)
    )
    kind = d.choose([ops.Add, ops.Sub, ops.Mul, ops.SquaredDifference])
    return d.call(kind(), f"{d.letters(x)} {word}", x, d.other(*shape))


@stage
def several_operators(d, x):
    words, shape = f"{d.letters(x)} " * 2, d.shape(x)
    if d.flip():
        return d.call(ops.SigmoidCrossEntropyWithLogits(), words, x, d.other(*shape))
    fill, mask = ops.MaskedFill(), d.held(Tensor(d.rng.random(shape) < 0.3))
    return d.call(fill, words, x, mask, then=lambda x, mask: fill(x, mask, 0.5))


@stage
def reduction(d, x):
    kind = d.choose([ops.ReduceSum, ops.ReduceMean, ops.ReduceMax, ops.ReduceMin, ops.ReduceProd])
    x = d.untied(x) if kind in (ops.ReduceMax, ops.ReduceMin) else x
    source = d.apply(lambda x: 1 + x.sin() / 64, x) if kind is ops.ReduceProd else x
    reduce, axes = kind(True), tuple({d.axis(x), d.axis(x)})
    y = d.call(reduce, d.letters(x), source, then=lambda x: reduce(x, axes))
    return d.apply(lambda x, y: x * y.sin(), x, y)


@stage
def extreme_with_index(d, x):
    x = d.untied(x)
    find = d.choose([ops.ArgMaxWithValue, ops.ArgMinWithValue])(d.axis(x), True)
    y = d.call(find, d.letters(x), x, then=lambda x: (both := find(x))[1] + both[0])
    return d.apply(ops.mul, x, y)


@stage
def running_sum(d, x):
    axis, sums = d.axis(x), ops.CumSum(d.flip(0.3), d.flip(0.3))
    return d.call(sums, d.letters(x), x, then=lambda x: sums(x, axis), guarded=AXES[axis])


@stage
def softmax(d, x):
    axis = d.axis(x)
    kind = d.choose([ops.Softmax, ops.LogSoftmax])
    return d.call(kind(axis), d.letters(x), x, guarded=AXES[axis])


@stage
def cross_entropy(d, x):
    x = d.with_rank(x, 2)
    (rows, classes), labels = d.shape(x), d.indices(d.shape(x)[1], d.shape(x)[0])
    if d.flip():
        loss = d.call(ops.SparseSoftmaxCrossEntropyWithLogits(), "nc n", x, labels, guarded="c")
        return d.apply(ops.mul, x, loss)
    hot, dense = ops.OneHot(), ops.SoftmaxCrossEntropyWithLogits()
    d.annotate(hot, ["nc"], [(rows, classes)])
    on, off = Tensor(0.9, ms.float64), Tensor(0.01, ms.float64)
    shares = d.apply(lambda labels: hot(labels, classes, on, off), labels)
    loss = d.call(dense, "nc nc", x, shares, then=lambda *xs: dense(*xs)[0], guarded="c")
    return d.apply(lambda x, loss: x * loss[:, None], x, loss)


@stage
def reshape(d, x):
    return d.reshaped(x, *d.factored(prod(d.shape(x)), d.choose([1, 2, 3, 4])))


@stage
def reshaped_weight(d, x):
    """The weight has no layout until the product asks for one, through a reshape or a broadcast."""
    shape, words = d.shape(x), f"{d.letters(x)} " * 2
    if d.flip():
        return d.call(
            ops.Mul(), words, x, d.reshaped(d.weight(*d.factored(prod(shape), 2)), *shape)
        )
    return d.call(
        ops.Mul(), words, x, d.apply(lambda w: w.broadcast_to(shape), d.weight(shape[-1]))
    )


@stage
def write_through_view(d, x):
    parts = [np.s_[:], np.s_[:], np.s_[1:], np.s_[::2], np.s_[::-1], np.s_[-1:]]
    index, order = tuple(d.choose(parts) for _ in d.shape(x)), d.rng.permutation(len(d.shape(x)))
    new = d.other(*d.values[x][index].shape[d.axis(x) :])

    def write(x, new):
        base = x * 2
        turned = base.permute(*map(int, order))
        base[index] = new
        return turned * 1

    layout, _ = d.spread(dict(zip(d.letters(x), d.shape(x), strict=True)))
    return d.apply(ms.shard(write, (layout(d.letters(x)), None)) if d.flip() else write, x, new)


@stage
def segments(d, x):
    x, count = d.untied(d.with_rank(x, 2)), d.choose([2, 4, 6])
    collect = d.choose([ops.UnsortedSegmentSum, ops.UnsortedSegmentMax])()
    ids = d.held(Tensor(d.rng.permutation(d.shape(x)[0]) % count))
    count = min(count, d.shape(x)[0])
    return d.call(collect, "ab a", x, ids, then=lambda x, ids: collect(x, ids, count))


@stage
def transpose(d, x):
    turn, order = ops.Transpose(), tuple(map(int, d.rng.permutation(len(d.shape(x)))))
    return d.call(turn, d.letters(x), x, then=lambda x: turn(x, order))


@stage
def split_and_join(d, x):
    axis = d.axis(x)
    count = d.choose([1, *prime_factors(d.shape(x)[axis])])
    word, split = without(d.letters(x), axis), ops.Split(axis, count)
    d.annotate(split, [word], [d.shape(x)])
    join = d.choose([ops.Concat, ops.Stack])(axis)
    d.annotate(join, [word] * count, [d.shape(x)] * count)
    return d.apply(lambda x: join(split(x)[::-1]), x)


@stage
def strided_slice(d, x):
    axis, take, shape = d.axis(x), ops.StridedSlice(), d.shape(x)
    steps = tuple(2 if at == axis else 1 for at in range(len(shape)))
    bounds = (0,) * len(shape), shape, steps
    return d.call(take, without(d.letters(x), axis), x, then=lambda x: take(x, *bounds))


@stage
def tile(d, x):
    axis, repeat = d.axis(x), ops.Tile()
    multiples = tuple(d.choose([2, 3, 4]) if at == axis else 1 for at in range(len(d.shape(x))))
    sizes = [
        times if times > 1 else size for times, size in zip(multiples, d.shape(x), strict=True)
    ]
    d.annotate(repeat, [d.letters(x)], [sizes])
    return d.apply(lambda x: repeat(x, multiples), x)


@stage
def lookup(d, x):
    table, by_rows = d.with_rank(x, 2), d.flip(0.3)
    axis = 0 if by_rows else d.axis(table)
    indices = d.indices(d.shape(table)[axis], *d.choose([(12,), (6, 4), (8,)]))
    word, pick = "ij"[: len(d.shape(indices))], ops.EmbeddingLookup() if by_rows else ops.Gather()
    # A tuple cuts the gather axis or the indices, and a layout may cut both.
    guarded = d.choose([word, "ab"[axis]])
    return d.call(
        pick, f"ab {word}", table, indices, then=lambda *xs: pick(*xs, axis), guarded=guarded
    )


@stage
def gather_elements(d, x):
    axis, pick = d.axis(x), ops.GatherD()
    words, indices = f"{without(d.letters(x), axis)} " * 2, d.indices(d.shape(x)[axis], *d.shape(x))
    return d.call(pick, words, x, indices, then=lambda x, indices: pick(x, axis, indices))


@stage
def dropout(d, x):
    drop, shape = ops.Dropout(0.7), d.shape(x)
    if d.flip(0.3):
        return d.call(
            ops.Mul(),
            f"{d.letters(x)} " * 2,
            x,
            d.apply(lambda: ops.randn(shape, dtype=ms.float64)),
        )
    return d.call(drop, d.letters(x), x, then=lambda x: drop(x)[0])


@stage
def layer_norm(d, x):
    norm, width = ops.LayerNorm(-1, -1, 0.1), d.shape(x)[-1]
    operands = x, d.weight(width), d.weight(width)
    return d.call(norm, f"{d.letters(x)[:-1]}. . .", *operands, then=lambda *xs: norm(*xs)[0])


@stage
def batch_norm(d, x):
    x = d.with_rank(x, d.choose([2, 4]))
    norm, channels = ops.BatchNorm(True, 0.1), d.shape(x)[1]
    if prod(d.shape(x)) == channels:
        return x
    running = [Parameter(ops.ones(channels, ms.float64), f"s{len(d.state)}.{at}") for at in "mv"]
    d.state += running
    operands = x, d.weight(channels), d.weight(channels), *map(d.held, running)
    return d.call(norm, f"{d.letters(x)} b b b b", *operands, then=lambda *xs: norm(*xs)[0])


def images(d, x):
    """`x` as images whose planes are large enough to cut."""
    count = prod(d.shape(x))
    height = gcd(count, d.choose([8, 12, 24]))
    width = gcd(count // height, d.choose([4, 6, 12]))
    return d.reshaped(x, *d.factored(count // height // width, 2), height, width)


@stage
def convolution(d, x):
    x = images(d, x)
    _, channels, *plane = d.shape(x)
    groups = gcd(channels, d.choose([1, 1, 2, 6]))
    size, stride, dilation = d.choose([1, 2, 3, 5]), d.choose([1, 1, 2, 3]), d.choose([1, 1, 2])
    fits = (size - 1) * dilation < min(plane)
    mode = d.choose(["same", "same", "valid", "pad"] if fits else ["same"])
    filters, pad = (
        groups * d.choose([1, 2, 3]),
        d.choose([1, 2, (0, 2, 3, 1)]) if mode == "pad" else 0,
    )
    convolve = ops.Conv2D(filters, size, 1, mode, pad, stride, dilation, groups)
    w = d.weight(filters, channels // groups, size, size)
    *_, height, width = convolve(d.values[x], d.values[w]).shape
    also = {"h": height, "w": width, "o": groups if groups > 1 else 0}
    has_halos = mode == "same" or (mode == "valid" and size <= stride)
    guarded = "ihw" if groups > 1 or dilation > 1 else "" if has_halos else "hw"
    spec = "nihw oi.." if groups == 1 else "n.hw o..."
    return d.call(convolve, spec, x, w, also=also, guarded=guarded)


@stage
def transposed_convolution(d, x):
    x = images(d, x)
    batch, channels, height, width = d.shape(x)
    size, stride, made = d.choose([1, 2, 3]), d.choose([1, 2]), d.choose([1, 2])
    spread = ops.Conv2DTranspose(channels, size, pad_mode="same", stride=stride)
    shape, w = (batch, made, height * stride, width * stride), d.weight(channels, made, size, size)
    return d.call(spread, "nihw io..", x, w, then=lambda x, w: spread(x, w, shape))


@stage
def pooling(d, x):
    x = d.untied(images(d, x))
    size, stride, plane = d.choose([1, 2, 3, 5]), d.choose([1, 2, 3]), d.shape(x)[2:]
    mode = d.choose(["same", "valid"] if size <= min(plane) else ["same"])
    pool = d.choose([ops.MaxPool, ops.AvgPool])(size, stride, mode)
    *_, height, width = pool(d.values[x]).shape
    aligned = [letter for letter, side in zip("hw", plane, strict=True) if side % stride == 0]
    guarded = "".join(letter for letter in "hw" if size > stride or letter not in aligned)
    return d.call(pool, "nchw", x, also={"h": height, "w": width}, guarded=guarded)


@stage
def sharded_function(d, x):
    layout, counts = d.spread(dict(zip(d.letters(x), d.shape(x), strict=True)))
    cuts, axis = d.choose([layout(d.letters(x)), tuple(counts.values())]), d.axis(x)
    interior = d.choose(
        [
            lambda x, y: ops.softmax(x * y, axis),
            lambda x, y: x.cumsum(axis) + y,
            lambda x, y: x * y.mean(axis, True),
        ]
    )
    return d.apply(ms.shard(interior, (cuts, None)), x, d.other(*d.shape(x)))


class Program(nn.Cell):
    """Gives a loss that every element of every loose end weighs on, and the last value."""

    def __init__(self, seed, ranks, stages):
        super().__init__()
        d = Draft(seed, ranks)
        x = d.call(ops.Mul(), f"{d.letters(0)} " * 2, 0, d.weight(*d.shape(0)))
        chain = [x]
        for _ in range(d.choose([3, 4, 5, 6])):
            x = d.choose(stages)(d, chain[-1] if d.flip(0.8) else d.choose(chain))
            x = d.tamed(x)
            if 1 < prod(d.shape(x)) <= MOST_ELEMENTS:
                chain.append(x)
        loose = [at for at in range(len(d.values)) if at not in d.operands]
        self.ends = [(at, Tensor(d.rng.normal(size=d.shape(at)))) for at in loose]
        self.steps, self.x = d.steps, d.values[0]
        self.weights, self.state = ms.ParameterTuple(d.weights), ms.ParameterTuple(d.state)

    def construct(self, x):
        values = [x]
        for function, operands in self.steps:
            values.append(function(*(values[at] for at in operands)))
        return sum((values[at] * weights).mean() for at, weights in self.ends), values[-1]


class Step(nn.Cell):
    def __init__(self, program):
        super().__init__(auto_prefix=False)
        self.program, self.update = program, nn.Momentum(program.weights, 0.01, 0.9)
        self.differentiate = ms.value_and_grad(program, 0, program.weights, has_aux=True)

    def construct(self, x):
        results, (of_input, of_weights) = self.differentiate(x)
        self.update(of_weights)
        return *results, of_input, *of_weights


def train(seed, ranks, stages, *, sharded):
    """The values and gradients of two steps, then the weights and the running statistics."""
    ms.reset_auto_parallel_context()
    ms.set_seed(seed)
    program = Program(seed, ranks, stages)
    step = Step(program)
    if sharded:
        ms.set_auto_parallel_context(
            parallel_mode="semi_auto_parallel", device_num=ranks, full_batch=True
        )
    results = [*step(program.x), *step(program.x), *program.weights, *program.state]
    return [result.asnumpy() for result in results]


def check(seed, stages=STAGES):
    ranks = RANKS[seed % len(RANKS)]
    expected = train(seed, ranks, stages, sharded=False)
    for found, wanted in zip(train(seed, ranks, stages, sharded=True), expected, strict=True):
        assert np.isfinite(wanted).all()
        scale = max(1, np.abs(wanted).max(initial=0))
        assert_allclose(found, wanted, rtol=0, atol=1e-9 * scale, strict=True)


if __name__ == "__main__":
    seeds, failed = range(*map(int, sys.argv[1:])), 0
    for seed in seeds:
        try:
            check(seed)
        except Exception as error:
            failed += 1
            print(
                f"seed {seed}: {type(error).__name__}: {' '.join(str(error).split())[:400]}",
                flush=True,
            )
    print(f"{len(seeds) - failed} of {len(seeds)} programs agree with one device")
    sys.exit(failed > 0)
