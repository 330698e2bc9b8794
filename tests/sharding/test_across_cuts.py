"""Operators that work across a cut axis give one device's numbers, and send only what they must."""

from math import prod

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from plans import arrays, assert_as_on_one_device, kinds, planned, shard_over, traffic
from transformer import Transformer, drawn, shaped

import sporeling as ms
from sporeling import Layout, Parameter, Tensor, _native, nn, ops

LINE = Layout((4,), ("a",))
COLUMNS, ROWS = LINE("None", "a"), LINE("a", "None")


def with_gradient(function, count=1):
    """The result, and the gradients of a sum in which each of its elements counts differently."""

    def weighed(*inputs):
        y = function(*inputs)
        return (y * ops.arange(y.size).reshape(y.shape).astype(y.dtype).sin()).sum(), y

    return ms.value_and_grad(weighed, tuple(range(count)), has_aux=True)


@pytest.mark.parametrize(("data", "model"), [(1, 4), (2, 4)])
def test_a_tensor_parallel_layer_has_two_all_reduces_each_way(data, model):
    net, x = Transformer(1, 32, 4).megatron(data, model), drawn(4, 8, 32)
    gradient = ms.value_and_grad(net, 0, net.trainable_params())
    assert_as_on_one_device(gradient, x, ranks=data * model, tolerance=2e-3)
    found = [each for each in traffic(gradient, x) if each[2] != data]
    each = "AllReduce", model, 2 * (model - 1) * (x.size // data * 4) // model
    assert sorted(found) == [("backward", *each)] * 2 + [("forward", *each)] * 2


@pytest.mark.parametrize("dtype", [ms.float32, ms.float16])
def test_pending_gradients_are_added_first_through_reshapes_casts_and_beside_a_residual(dtype):
    layers = [nn.Dense(8, 8, has_bias=False).to_float(dtype) for _ in range(3)]
    add, total = ops.Add().shard(((1, 1, 4),) * 2), ops.ReduceSum().shard(((1, 1, 1),))
    for layer in layers:
        layer.matmul.shard(((1, 1), (4, 1)))

    def loss(x):
        query, key, value = (layer(x) for layer in layers)
        return total(add(add(query, key), value)) + total(x)

    gradient = ms.grad(loss)
    assert_as_on_one_device(gradient, drawn(2, 3, 8), ranks=4, tolerance=1e-2)
    assert kinds(gradient, drawn(2, 3, 8)) == ["AllReduce"]


@pytest.mark.parametrize("kind", [ops.Gather, ops.EmbeddingLookup])
def test_a_split_table_is_never_sent_and_nor_is_its_gradient(kind, rng):
    table, ids = Parameter(Tensor(rng.normal(size=(400, 6))), "table"), Tensor([3, 399, 100, 3])
    pick = kind().shard(((4, 1), (1,)))
    gradient = ms.value_and_grad(lambda ids: pick(table, ids, 0).sin(), None, table)
    assert_as_on_one_device(gradient, ids, ranks=4)
    moved = 3 * 6 * 8
    expected = [("forward", "ReduceScatter", 4, moved), ("backward", "AllGather", 4, moved)]
    assert traffic(gradient, ids) == expected


def test_a_split_table_still_refuses_an_index_outside_it():
    shard_over(4)
    pick = ops.Gather().shard(((4, 1), (1,)))
    with pytest.raises(RuntimeError, match="index 8 is out of range"):
        ms.jit(lambda table, ids: pick(table, ids, 0))(ops.ones((8, 2)), Tensor([1, 8]))


def test_a_class_split_loss_sends_numbers_for_rows_and_no_logits(rng):
    logits, labels = rng.normal(size=(3, 400)) * 300, Tensor([0, 399, 150])
    logits[:, 200:300] = -np.inf
    loss = ops.SparseSoftmaxCrossEntropyWithLogits().shard((COLUMNS, LINE("None")))
    weight = Parameter(Tensor(logits), "logits")
    gradient = ms.value_and_grad(lambda labels: loss(weight, labels), None, weight)
    assert_as_on_one_device(gradient, labels, ranks=4)
    assert kinds(gradient, labels) == ["AllReduce"] * 3
    assert sum(each[3] for each in traffic(gradient, labels)) <= 3 * 2 * 3 * 8


def test_the_first_extreme_wins_among_ties_and_nan_wins_over_all():
    x = np.array([[1, 5, 2, 5, 0, 5, 1, 1], [9, 1, 1, np.nan, 1, 1, np.nan, 1], [-np.inf] * 8])
    find = ops.ArgMaxWithValue(1).shard(((1, 4),))
    shard_over(4)
    index, value = arrays(ms.jit(lambda x: find(x))(Tensor(x)))
    assert_array_equal(index, x.argmax(1))
    assert_array_equal(value, x.max(1))


def test_a_running_sum_sends_one_total_for_each_rank(rng):
    x, sums = Tensor(rng.normal(size=(400, 3))), ops.CumSum().shard((ROWS,))
    assert_as_on_one_device(with_gradient(lambda x: sums(x, 0)), x, ranks=4)
    assert traffic(ms.jit(lambda x: sums(x, 0)), x) == [("forward", "AllGather", 4, 3 * 3 * 8)]


def test_a_convolution_cut_over_space_sends_one_row_to_each_side(rng):
    x, w = Tensor(rng.normal(size=(2, 3, 16, 5))), Tensor(rng.normal(size=(4, 3, 3, 3)))
    convolve = ops.Conv2D(4, 3, pad_mode="same").shard(((1, 1, 4, 1), (1, 1, 1, 1)))
    assert_as_on_one_device(with_gradient(convolve, 2), x, w, ranks=4)
    assert (
        traffic(ms.jit(lambda x: convolve(x, w)), x)
        == [("forward", "Permute", 4, 2 * 3 * 5 * 8)] * 2
    )


@pytest.mark.parametrize(
    "slide",
    [
        lambda x: ops.conv2d(x, ops.ones((2, 2, 7, 3), x.dtype), pad_mode="same", dilation=2),
        lambda x: ops.conv2d(x, ops.ones((2, 1, 5, 1), x.dtype), groups=2),
        lambda x: ops.max_pool2d(x, 3, 2, 1),
        lambda x: ops.max_pool2d(x.round(), 3, 1, 1),
        lambda x: ops.max_pool2d(x, 3, 2, ceil_mode=True),
        lambda x: ops.max_pool2d(x, 2, 1, 1, dilation=2),
        lambda x: ops.avg_pool2d(x, 3, 2, 1, count_include_pad=False),
        lambda x: ops.avg_pool2d(x, 3, 2, ceil_mode=True),
        lambda x: ops.avg_pool2d(x, 5, 1, 2, divisor_override=3),
    ],
)
def test_windows_at_edges_ties_and_halos_wider_than_a_slice(slide, rng):
    mesh = Layout((4, 2), ("h", "w"))
    cut = ms.shard(slide, (mesh("None", "None", "h", "w"),))
    x = Tensor(rng.normal(size=(1, 2, 8, 8)) - 3)
    assert_as_on_one_device(with_gradient(cut), x)
    twice = ms.grad(lambda x: ms.grad(lambda x: cut(x).square().sum())(x).sin().sum())
    assert_as_on_one_device(twice, x)


def test_a_depthwise_convolution_cut_by_channels_sends_nothing(rng):
    x, w = (Parameter(Tensor(rng.normal(size=shape))) for shape in [(2, 8, 5, 5), (16, 1, 3, 3)])
    convolve = ops.Conv2D(16, 3, group=8).shard(((1, 1, 1, 1), (4, 1, 1, 1)))
    assert_as_on_one_device(with_gradient(convolve, 2), x, w, ranks=4)
    assert kinds(ms.grad(convolve, (0, 1)), x, w) == []


@pytest.mark.parametrize(
    ("before", "cuts", "after", "then"),
    [
        ((16, 6), (8, 1), (2, 8, 6), (2, 4, 1)),
        ((2, 4, 6), (2, 4, 1), (8, 6), (8, 1)),
        ((4, 24), (2, 4), (4, 4, 6), (2, 4, 1)),
    ],
)
def test_a_reshape_that_keeps_each_ranks_elements_sends_nothing(before, cuts, after, then, rng):
    first, second = ops.Tanh().shard((cuts,)), ops.Exp().shard((then,))
    both = ms.value_and_grad(lambda x: second(first(x).reshape(after)))
    x = Parameter(Tensor(rng.normal(size=before)))
    assert_as_on_one_device(both, x)
    assert kinds(both, x) == []


def test_a_reshape_across_a_cut_moves_it_and_gathers_nothing(rng):
    first = ops.Tanh().shard(((1, 4),))
    flat, x = ms.jit(lambda x: first(x).reshape(-1)), Tensor(rng.normal(size=(8, 12)))
    assert_as_on_one_device(flat, x, ranks=4)
    assert kinds(flat, x) == ["AllToAll"]


@pytest.mark.parametrize(
    ("primitive", "strategy", "other"),
    [
        (ops.ReduceSum(), ((1, 4),), 1),
        (ops.MatMul(), ((1, 4), (4, 1)), ops.ones((8, 2), ms.float16)),
    ],
)
def test_float16_partial_sums_do_not_overflow(primitive, strategy, other):
    x = Tensor([[6e4, 6e4, 1, 2, -6e4, -6e4, 3, 4]], ms.float16)
    primitive.shard(strategy)
    shard_over(4)
    y = ms.jit(lambda x: primitive(x, other))(x)
    assert y.dtype == ms.float16
    assert (y.asnumpy() == 10).all()


def test_dropout_draws_only_a_ranks_own_slice():
    shard_over(1024)
    drop = ops.Dropout(0.9).shard(((128, 8, 1, 1),))
    scores = Parameter(shaped(1024, 96, 2048, 2048), "scores")
    plan = planned(ms.jit(lambda: drop(scores)[0]))
    assert plan["peak_bytes_per_rank"] <= 4 * scores.size * 4 // 1024
    assert plan["collectives"] == []


def test_a_language_models_head_holds_nothing_whole_while_it_trains():
    """GPT-3's vocabulary and width, with one table for the embedding and the logits."""
    shard_over(1024)
    mesh, tokens, words, width = Layout((128, 8), ("dp", "mp")), 1024 * 2048, 51200, 12288
    table = Parameter(shaped(words, width), "table")
    embed = ops.Gather().shard((mesh("mp", "None"), mesh("dp")))
    drop = ops.Dropout(0.9).shard((mesh("dp", "None"),))
    score = ops.MatMul(transpose_b=True).shard((mesh("dp", "None"), mesh("mp", "None")))
    loss = ops.SparseSoftmaxCrossEntropyWithLogits().shard((mesh("dp", "mp"), mesh("dp")))
    gradient = ms.grad(
        lambda ids: loss(score(drop(embed(table, ids, 0))[0], table), ids), None, table
    )
    plan = planned(gradient, ops.zeros(tokens, ms.int32))
    largest = max(prod(shape) for op in plan["operators"] for shape in op["output_shapes"])
    assert largest == tokens // 128 * width
    backward = [each for each in plan["collectives"] if each["phase"] == "backward"]
    found = [(each["kind"], each["group_size"]) for each in backward]
    assert found == [("AllReduce", 8), ("AllReduce", 128)]


def normalised(layer, x):
    """A training step's result and gradients, and the running statistics after it."""
    layer.set_train()
    loss = ms.value_and_grad(lambda x: layer(x).sin(), 0, layer.trainable_params())
    y, (of_input, of_weights) = loss(x)
    return y, of_input, *of_weights, layer.moving_mean, layer.moving_variance


@pytest.mark.parametrize("kind", [nn.BatchNorm2d, nn.SyncBatchNorm])
def test_batch_norm_over_a_cut_batch_has_the_whole_batchs_statistics(kind, rng):
    x = Tensor(rng.normal(size=(8, 3, 2, 2)))
    expected = arrays(normalised(nn.BatchNorm2d(3, dtype=ms.float64), x))
    shard_over(4)
    for found, wanted in zip(
        arrays(normalised(kind(3, dtype=ms.float64), x)), expected, strict=True
    ):
        assert_allclose(found, wanted, atol=1e-12)


@pytest.mark.parametrize("groups", [None, [[0, 1], [2, 3]], [[3, 1], [0, 2]]])
def test_sync_batch_norm_in_data_parallel(groups, mode, rng):
    batches, members = rng.normal(size=(4, 2, 3, 2, 2)), sorted(groups[0]) if groups else range(4)
    joined = Tensor(np.concatenate(batches[members]))
    expected = arrays(normalised(nn.BatchNorm2d(3, dtype=ms.float64), joined))
    ms.set_auto_parallel_context(parallel_mode="data_parallel", device_num=4)
    layer = nn.SyncBatchNorm(3, process_groups=groups, dtype=ms.float64).set_train()
    results = mode(lambda x: normalised(layer, x))(_native.from_ranks([*map(Tensor, batches)]))
    found = [np.array(arrays(_native.slices(result)))[members] for result in results]
    joins = [np.concatenate] * 2 + [sum] * 2 + [lambda own: own[-1]] * 2
    for own, join, wanted in zip(found, joins, expected, strict=True):
        assert_allclose(join(own), wanted, atol=1e-12)


@pytest.mark.parametrize(
    ("groups", "error", "cause"),
    [([[0, 1]], ValueError, "each of the 4 ranks once"), ([[0], [1, 2, 3]], RuntimeError, "alike")],
)
def test_sync_batch_norm_refuses_groups_that_do_not_tile_the_ranks(groups, error, cause):
    ms.set_auto_parallel_context(parallel_mode="data_parallel", device_num=4)
    with pytest.raises(error, match=cause):
        nn.SyncBatchNorm(3, process_groups=groups).set_train()(ops.ones((2, 3)))
