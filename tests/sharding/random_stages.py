"""The pieces that random programs are made of. A new sharding rule is a new stage."""

from math import gcd, prod

import numpy as np
from random_draft import AXES, SIZES, prime_factors

import sporeling as ms
from sporeling import Parameter, Tensor, ops

STAGES = []


def stage(function):
    """Registers `function(draft, x)`, which adds operators after `x` and gives their result."""
    STAGES.append(function)
    return function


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
    on, off = Tensor(0.9, d.dtype), Tensor(0.01, d.dtype)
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
            d.apply(lambda: ops.randn(shape, dtype=d.dtype)),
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
    running = [Parameter(ops.ones(channels, d.dtype), f"s{len(d.state)}.{at}") for at in "mv"]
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
