"""MindSpore's rules for `shard` tuples: what each operator takes, refuses, and does by default."""

import re
from ast import literal_eval

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from plans import assert_as_on_one_device, kinds, planned, shard_over

import sporeling as ms
from sporeling import Parameter, Tensor, nn, ops

_rng = np.random.default_rng(0)


def floats(*shape):
    return Tensor(_rng.normal(size=shape))


def ints(stop, *shape):
    return Tensor(_rng.integers(stop, size=shape))


X, CUBE, IMAGES, ROW = floats(16, 8), floats(8, 8, 8), floats(8, 4, 16, 16), floats(8)
FILTERS, MASK, ON, OFF = floats(8, 4, 3, 3), X > 0, Tensor(1.0), Tensor(0.0)
NORM = floats(8, 4, 4, 4), floats(4), floats(4), floats(4), floats(4).abs()
WHOLE = 1, 1, 1, 1


def conv(**options):
    return ops.Conv2D(8, 3, **options)


# The primitive, its arguments, and a strategy that it takes.
TAKEN = [
    (ops.Mul(), (X, floats(1, 8)), ((2, 4), (1, 4))),
    (ops.Mul(), (X, 2.0), ((2, 4), ())),
    (ops.Mul(), (2.0, X), ((2, 4),)),
    (ops.MatMul(), (CUBE[0], CUBE[1]), ((2, 2), (2, 2))),
    (ops.MatMul(transpose_a=True), (X, X + 1), ((4, 2), (4, 1))),
    (ops.MatMul(transpose_a=True), (X, X + 1), ((2, 4), (4, 1))),
    (ops.MaskedFill(), (X, MASK[:1], 0.5), ((2, 4), (1, 4))),
    (ops.SigmoidCrossEntropyWithLogits(), (X, X.sigmoid()), ((2, 4), (2, 4))),
    (ops.SquaredDifference(), (X, ROW), ((2, 4), (4,))),
    (ops.Split(1, 2), (CUBE,), ((2, 1, 4),)),
    (ops.Unstack(1), (CUBE,), ((2, 1, 4),)),
    (ops.GatherD(), (X, 1, ints(8, 16, 3)), ((8, 1), (8, 1))),
    (ops.Concat(1), ((X, X),), ((8, 1), (8, 1))),
    (ops.Tile(), (ROW, (4, 1)), ((4, 2),)),
    (ops.OneHot(), (ints(8, 16), 8, ON, OFF), ((2, 4), (), ())),
    (ops.Gather(), (X, ints(16, 8, 3), 0), ((4, 1), (2, 1))),
    (ops.Gather(), (X, ints(8, 5), 1), ((2, 4), (1,))),
    (ops.Flatten(), (CUBE,), ((2, 1, 4),)),
    (ops.ExpandDims(), (X, 1), ((2, 4),)),
    (ops.Argmax(1), (X,), ((2, 4),)),
    (ops.ReduceMean(), (ints(99, 16, 8), 0), ((4, 2),)),
    (ops.Dropout(0.5), (X,), ((2, 4),)),
    (conv(pad_mode="same"), (IMAGES, FILTERS), ((1, 2, 2, 2), (1, 2, 1, 1))),
    (conv(group=2), (IMAGES, floats(8, 2, 3, 3)), ((4, 1, 1, 1), (2, 1, 1, 1))),
    (ops.MaxPool(2, 2), (IMAGES,), ((1, 1, 4, 2),)),
    (ops.BatchNorm(), NORM, ((2, 2, 2, 1), (2,), (2,), (2,), (2,))),
    (ops.Cast(), (X, ms.float32), ((5, 7, 9),)),
]

# The same with a strategy that it refuses, and a part of the cause.
REFUSED = [
    (ops.ReLU(), (X,), ((2, 1), (1, 1)), "it needs one tuple"),
    (ops.ReLU(), (X,), ((2, 1), (), ()), "it needs one tuple"),
    (ops.ReLU(), (X,), ((-2, 1),), "which -2 does not divide"),
    (ops.Mul(), (X, ROW), ((2, 4), (2,)), "axis 0 of input 1 must be cut as the axis"),
    (ops.Mul(), (X, floats(1, 8)), ((2, 1), (2, 1)), "has size 1, which 2 does not divide"),
    (ops.BiasAdd(), (X, ROW), ((2, 4), (1,)), "must be cut as the axis"),
    (ops.BatchMatMul(), (CUBE, CUBE), ((2, 1, 1), (4, 1, 1)), "must be cut as the axis"),
    (ops.MaskedFill(), (X, MASK[:1], 0.5), ((1, 4), (2, 4)), "axis 0 of input 1 has size 1"),
    (ops.ReduceAny(), (MASK, 0), ((2, 1),), "axis 0 of input 0 must stay whole"),
    (ops.LogSoftmax(0), (X,), ((2, 1),), "axis 0 of input 0 must stay whole"),
    (ops.L2Normalize(1), (X,), ((1, 2),), "must stay whole"),
    (ops.CumSum(), (X, 0), ((2, 1),), "must stay whole"),
    (ops.TopK(), (X, 2), ((1, 2),), "must stay whole"),
    (ops.LayerNorm(1, 1), (X, ROW, ROW), ((2, 2), (2,), (2,)), "must stay whole"),
    (ops.StridedSlice(), (X, (0, 0), (8, 8), (1, 1)), ((2, 1),), "must stay whole"),
    (ops.StridedSlice(), (X, (0, 0), (16, 8), (1, 2)), ((1, 2),), "must stay whole"),
    (ops.StridedSlice(shrink_axis_mask=1), (X, (0,), (1,), (1,)), ((1, 2),), "shrink_axis_mask"),
    (ops.StridedSlice(new_axis_mask=1), (X, (0,), (1,), (1,)), ((1, 2),), "new_axis_mask"),
    (ops.Slice(), (X, (0, 0), (8, 8)), ((2, 1),), "must stay whole"),
    (ops.Concat(0), ((X, X + 1),), ((2, 1), (2, 1)), "must stay whole"),
    (ops.Stack(), ((X, X + 1),), ((2, 1), (1, 2)), "must be cut as the axis"),
    (ops.Split(0, 2), (X,), ((2, 1),), "axis 0 of input 0 must stay whole"),
    (ops.Gather(), (X, ints(16, 8), 0), ((2, 1), (2,)), "a cut gather axis needs whole indices"),
    (ops.Gather(), (X, ints(16, 8, 3), 0), ((2, 1), (2, 1)), r"a \* b = 8"),
    (ops.OneHot(), (ints(8, 16), 8, ON, OFF), ((2,), (), ()), "the output has 2 axes"),
    (ops.OneHot(), (ints(6, 16), 6, ON, OFF), ((2, 4), (), ()), "6, which 4 does not divide"),
    (ops.OneHot(), (ints(8, 4, 4), 8, ON, OFF), ((2, 1, 2), (), ()), "must stay whole"),
    (ops.SoftmaxCrossEntropyWithLogits(), (X, X + 1), ((2, 2), (2, 2)), "must stay whole"),
    (conv(pad_mode="pad", pad=1), (IMAGES, FILTERS), ((1, 1, 2, 1), WHOLE), "pad_mode='pad'"),
    (conv(), (IMAGES, FILTERS), ((1, 1, 2, 1), WHOLE), "kernel exceeds its stride"),
    (conv(stride=3), (IMAGES, FILTERS), ((1, 1, 2, 1), WHOLE), "5, which 2 does not divide"),
    (conv(dilation=2), (IMAGES, FILTERS), ((1, 2, 1, 1), (1, 2, 1, 1)), "groups or dilation"),
    (conv(group=2), (IMAGES, floats(8, 2, 3, 3)), ((1, 2, 1, 1), WHOLE), "must stay whole"),
    (ops.BatchNorm(), NORM, ((1, 2, 1, 1), (2,), (2,), (1,), (2,)), "axis 0 of input 3"),
    (ops.MaxPool(3, 2, "same"), (IMAGES,), ((1, 1, 2, 1),), "no larger than the stride"),
    (ops.AvgPool(2, 5, "same"), (IMAGES,), ((1, 1, 2, 1),), "slices that the stride divides"),
    (ops.Tile(), (X, (2, 1)), ((4, 1),), "2, which 4 does not divide"),
    (ops.Select(), (MASK, X, ROW), ((2, 1), (2, 1), (1,)), "have one shape"),
]


def name_of(value):
    return getattr(value, "name", "")


@pytest.mark.parametrize(("primitive", "inputs", "strategy"), TAKEN, ids=name_of)
def test_any_primitive_takes_a_strategy_for_the_tensors_passed(primitive, inputs, strategy):
    primitive.shard(strategy)
    assert_as_on_one_device(lambda: primitive(*inputs))


@pytest.mark.parametrize(("primitive", "inputs", "strategy", "cause"), REFUSED, ids=name_of)
def test_a_refusal_suggests_a_strategy_that_works(primitive, inputs, strategy, cause):
    def run():
        return primitive(*inputs)

    primitive.shard(strategy)
    shard_over(8)
    with pytest.raises(RuntimeError, match=cause) as raised:
        ms.jit(run)()
    text, first = str(raised.value), inputs[0][0] if isinstance(inputs[0], tuple) else inputs[0]
    for part in f"'{primitive.name}'", str(first.shape), "return primitive(*inputs)":
        assert part in text
    primitive.shard(literal_eval(re.search(r"help: (.*) would work on 8 ranks", text)[1]))
    assert_as_on_one_device(run)


def test_a_reshape_is_sharded_through_its_neighbours():
    shard_over(8)
    reshape = ops.Reshape().shard(((2, 1),))
    with pytest.raises(RuntimeError, match=r"(?s)takes no strategy.*help: shard the operators"):
        ms.jit(lambda: reshape(X, (8, 16)))()


def test_where_no_tuple_works_the_help_says_what_does():
    primitive, inputs, strategy = ops.Gather(), (CUBE, ints(8, 4), 0), ((1, 2, 1), (1,))
    shard_over(8)
    primitive.shard(strategy)
    with pytest.raises(RuntimeError, match=r"(?s)one or two axes.*give it a Layout"):
        ms.jit(lambda: primitive(*inputs))()
    mesh = ms.Layout((2, 4), ("a", "b"))
    primitive.shard(tuple(mesh(*("a" if n > 1 else "None" for n in cuts)) for cuts in strategy))
    assert_as_on_one_device(lambda: primitive(*inputs))


def test_a_tensor_passed_twice_is_cut_by_each_tuple():
    product, x = ops.MatMul().shard(((2, 4), (4, 1))), floats(8, 8)
    assert_as_on_one_device(lambda x: product(x, x), x)
    operators = planned(ms.jit(lambda x: product(x, x)), x)["operators"]
    assert [op["strategy"] for op in operators] == [[[2, 4], [4, 1]]]


def test_a_tensor_made_inside_the_step_takes_its_tuple():
    add = ops.Add().shard(((2, 4), (4,)))
    assert_as_on_one_device(lambda x: add(x, Tensor(np.arange(8.0))), X)


@pytest.mark.parametrize(
    ("primitive", "inputs", "expected"),
    [
        (ops.ReLU(), (X,), [[8, 1]]),
        (ops.Mul(), (ROW, X), [[1], [8, 1]]),
        (ops.Mul(), (floats(1, 8), X), [[1, 1], [8, 1]]),
        (ops.MatMul(), (X, CUBE[0]), [[8, 1], [1, 1]]),
        (ops.MatMul(transpose_a=True), (X, X + 1), [[1, 8], [1, 1]]),
        (ops.BatchMatMul(), (CUBE, CUBE + 1), [[8, 1, 1], [8, 1, 1]]),
        (ops.Concat(1), ((X, X + 1),), [[8, 1], [8, 1]]),
        (ops.Split(0, 2), (X,), [[1, 8]]),
        (ops.Gather(), (X, ints(16, 8), 0), [[1, 1], [8]]),
        (ops.OneHot(), (ints(8, 16), 8, ON, OFF), [[8, 1], [], []]),
        (ops.SoftmaxCrossEntropyWithLogits(), (X, X + 1), [[8, 1], [8, 1]]),
        (conv(), (IMAGES, FILTERS), [[8, 1, 1, 1], [1, 1, 1, 1]]),
        (ops.Softmax(0), (X,), [[1, 1]]),
        (ops.ReLU(), (floats(3, 8),), [[1, 1]]),
    ],
    ids=name_of,
)
def test_default_strategies(primitive, inputs, expected):
    shard_over(8)
    assert planned(ms.jit(lambda: primitive(*inputs)))["operators"][-1]["strategy"] == expected


@pytest.mark.parametrize(
    ("primitive", "others", "strategy", "block"),
    [
        (ops.ReLU(), (), ((2, 4),), np.s_[32:64, 8:16]),
        (ops.ReLU(), (), ((2, 1),), np.s_[32:64]),
        (ops.MatMul(), (floats(32, 4),), ((2, 2), (2, 2)), np.s_[32:64, 0:16]),
        (ops.Gather(), (ints(64, 3), 0), ((4, 1), (1,)), np.s_[16:32]),
        (ops.Flatten(), (), ((4, 1),), np.s_[32:48]),
    ],
    ids=name_of,
)
def test_the_block_that_rank_five_holds(primitive, others, strategy, block):
    whole = _rng.normal(size=(64, 32))
    weight = Parameter(Tensor(whole.copy()), "weight")
    primitive.shard(strategy)
    shard_over(8)
    ms.jit(lambda: primitive(weight, *others))()
    assert_array_equal(weight.slices()[5].asnumpy(), whole[block])


def test_a_weight_behind_a_cast_is_stored_as_its_product_needs_it():
    dense = nn.Dense(8, 16).to_float(ms.float16)
    dense.matmul.shard(((1, 2), (4, 2)))
    shard_over(8)
    dense(X.astype(ms.float32))
    assert dense.weight.layout.slice_shape == [4, 4]


@pytest.mark.parametrize(
    ("kind", "reference"), [(ops.ReduceSum, np.sum), (ops.ReduceMean, np.mean)]
)
def test_cross_batch_leaves_each_rank_its_own_result_and_the_gradient_whole(kind, reference):
    reduce = kind().add_prim_attr("cross_batch", True)
    loss = ms.jit(lambda x: reduce(x * x))
    slope = ms.grad(loss)(X).asnumpy()
    shard_over(8, global_rank=3)
    assert kinds(loss, X) == []
    assert_allclose(float(loss(X)), reference(X.asnumpy()[6:8] ** 2))
    assert_allclose(ms.grad(loss)(X).asnumpy(), slope)
    assert_as_on_one_device(lambda x: x * reduce(x * x), X)


def test_gradients_mean_divides_once_where_a_composition_reads_the_weight():
    weight = Parameter(floats(3, 8), "weight")
    gradient = ms.grad(lambda: ops.silu(weight).sum(), None, weight)
    expected = gradient().asnumpy()
    shard_over(8, gradients_mean=True)
    assert_allclose(gradient().asnumpy(), expected / 8)
