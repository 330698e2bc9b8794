"""Programs with strategies give one device's numbers, through the collectives they should."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from plans import shard_over, traffic

import sporeling as ms
from sporeling import Parameter, Tensor, nn, ops


def normal(rng, *shape):
    return Tensor(rng.standard_normal(shape, dtype=np.float32))


class Then(nn.Cell):
    def __init__(self, first, second):
        super().__init__()
        self.first, self.second = ops.Tanh().shard((first,)), ops.Square().shard((second,))

    def construct(self, x):
        return self.second(self.first(x))


@pytest.mark.parametrize(
    ("ranks", "first", "second", "expected"),
    [
        (8, (1, 1), (8, 1), []),
        (8, (8, 1), (8, 1), []),
        (8, (8, 1), (1, 1), [("forward", "AllGather", 8, 7 * 3 * 24 * 4)]),
        (8, (8, 1), (1, 8), [("forward", "AllToAll", 8, 7 * 3 * 3 * 4)]),
        (8, (2, 4), (2, 1), [("forward", "AllGather", 4, 3 * 12 * 6 * 4)]),
    ],
)
def test_changing_a_cut_takes_the_cheapest_collective(ranks, first, second, expected, rng):
    shard_over(ranks)
    x, net = normal(rng, 24, 24), Then(first, second)
    assert traffic(net, x) == expected
    assert_allclose(net(x).asnumpy(), np.tanh(x.asnumpy()) ** 2, rtol=1e-5)


def test_meshes_with_no_common_refinement_still_meet(rng):
    shard_over(6)
    x, net = normal(rng, 12, 12), Then((2, 3), (3, 2))
    slope = 2 * np.tanh(x.asnumpy()) / np.cosh(x.asnumpy()) ** 2
    assert_allclose(ms.grad(net)(x).asnumpy(), slope, atol=1e-6)


class SumOfAddRelu(nn.Cell):
    def __init__(self, add, relu):
        super().__init__()
        self.add, self.relu = ops.Add().shard((add, add)), ops.ReLU().shard((relu,))

    def construct(self, x, y):
        return self.relu(self.add(x, y)).sum()


@pytest.mark.parametrize(
    ("add", "relu", "kinds"),
    [
        ((1, 1), (8, 1), [("forward", "AllReduce"), ("backward", "AllGather")]),
        ((8, 1), (1, 1), [("forward", "AllGather"), ("forward", "AllReduce")]),
    ],
)
def test_value_and_gradients_across_a_redistribution(add, relu, kinds, rng):
    shard_over(8, global_rank=7)
    x, y = normal(rng, 128, 32), normal(rng, 128, 32)
    both = ms.value_and_grad(SumOfAddRelu(add, relu), (0, 1))
    assert [each[:2] for each in traffic(both, x, y)][:2] == kinds
    loss, gradients = both(x, y)
    total = x.asnumpy() + y.asnumpy()
    assert_allclose(float(loss), np.maximum(total, 0).sum(dtype=np.float64), rtol=1e-6)
    for gradient in gradients:
        assert_array_equal(gradient.asnumpy(), total > 0)


class TwoLayers(nn.Cell):
    """A layer cut by columns, then one cut by rows."""

    def __init__(self, batch=2, hidden=4, out_strategy=None):
        super().__init__()
        rng = np.random.default_rng(1)
        self.up, self.down = Parameter(normal(rng, 8, 16)), Parameter(normal(rng, 16, 8))
        self.widen = ops.MatMul().shard(((batch, 1), (1, hidden)))
        self.tanh = ops.Tanh().shard(((batch, hidden),))
        self.narrow = ops.MatMul().shard(((batch, hidden), (hidden, 1)), out_strategy)

    def construct(self, x):
        return self.narrow(self.tanh(self.widen(x, self.up)), self.down)


def trainer(net, optimizer=nn.Adam, **options):
    update = optimizer(net.trainable_params(), 0.01, **options)
    return nn.TrainOneStepCell(nn.WithLossCell(net, nn.MSELoss()), update)


def test_tensor_parallel_layers_need_one_all_reduce_each_way(rng):
    shard_over(4)
    gradient = ms.value_and_grad(TwoLayers(batch=1), 0)
    sent = 2 * 3 * (16 * 8 * 4) // 4
    assert sorted(traffic(gradient, normal(rng, 16, 8))) == [
        ("backward", "AllReduce", 4, sent),
        ("forward", "AllReduce", 4, sent),
    ]


def test_an_output_strategy_turns_the_all_reduce_into_a_reduce_scatter(rng):
    x = normal(rng, 16, 8)
    expected = TwoLayers()(x).asnumpy()
    shard_over(8)
    net = TwoLayers(out_strategy=((8, 1),))
    assert [each[1] for each in traffic(net, x)] == ["ReduceScatter"]
    assert_allclose(net(x).asnumpy(), expected, atol=1e-5)


@pytest.mark.parametrize(
    ("optimizer", "options"), [(nn.Adam, {}), (nn.SGD, {}), (nn.Momentum, {"momentum": 0.9})]
)
def test_training_leaves_each_rank_its_slice_of_one_devices_weights(optimizer, options, rng):
    x, y = normal(rng, 16, 8), normal(rng, 16, 8)
    alone, cut = TwoLayers(), TwoLayers()
    step = trainer(alone, optimizer, **options)
    expected = [float(step(x, y)) for _ in range(3)]
    shard_over(8)
    step = trainer(cut, optimizer, **options)
    assert "update" not in [each[0] for each in traffic(step, x, y)]
    assert_allclose([float(step(x, y)) for _ in range(3)], expected, rtol=1e-5)
    assert_allclose(cut.down.asnumpy(), alone.down.asnumpy(), atol=1e-5)
    assert cut.up.layout == ([2, 4], [-1, 0], [8, 4])
    for rank, held in enumerate(cut.up.slices()):
        start = rank % 4 * 4
        assert_allclose(held.asnumpy(), alone.up.asnumpy()[:, start : start + 4], atol=1e-5)


def test_without_full_batch_every_rank_brings_the_input_as_its_own_batch(rng):
    x, y = normal(rng, 2, 8), normal(rng, 2, 8)
    alone, cut = TwoLayers(), TwoLayers()
    expected = trainer(alone, nn.SGD)(x.tile((8, 1)), y.tile((8, 1)))
    shard_over(8, full_batch=False, global_rank=3)
    assert_allclose(float(trainer(cut, nn.SGD)(x, y)), float(expected), rtol=1e-5)
    assert_allclose(cut.up.asnumpy(), alone.up.asnumpy(), atol=1e-5)
    assert cut(x).shape == (2, 8)


def test_a_result_shows_the_share_of_global_rank():
    shard_over(4, full_batch=False, global_rank=2)
    numbered = ms.jit(lambda x: x + ops.arange(8))(ops.zeros(2, ms.int64))
    assert numbered.tolist() == [4, 5]
    assert ms.jit(ops.sum)(numbered * 2).item() == 2 * sum(range(8))


def test_gradients_mean_divides_by_the_replicas(rng):
    x, net = normal(rng, 16, 8), TwoLayers()
    expected = ms.grad(net, None, net.up)(x).asnumpy()
    shard_over(8, gradients_mean=True)
    assert_allclose(ms.grad(net, None, net.up)(x).asnumpy(), expected / 2, atol=1e-5)


def test_a_lazy_parameter_is_drawn_in_slices_that_make_up_one_devices_draw(rng):
    def build():
        ms.set_seed(3)
        return nn.Dense(8, 16)

    expected, net = build().weight.asnumpy(), build()
    net.matmul.shard(((1, 2), (4, 2)))
    shard_over(8)
    net(normal(rng, 8, 8))
    assert net.weight.layout.slice_shape == [4, 4]
    assert_array_equal(net.weight.asnumpy(), expected)


def test_explain_needs_no_memory_for_the_weights():
    shard_over(64)
    net = nn.Dense(1 << 20, 1 << 20)
    net.matmul.shard(((1, 1), (64, 1)))
    plan = ms.explain(net, ops.ones((64, 1 << 20), ms.float32)[:1]).to_dict()
    assert 1 << 36 <= plan["peak_bytes_per_rank"] < 1.01 * (1 << 36)
    assert net.weight.has_init


def test_the_plan_names_the_users_line(rng):
    shard_over(8)
    plan = ms.explain(Then((8, 1), (1, 8)), normal(rng, 8, 8))
    line = Then.construct.__code__.co_firstlineno + 1
    assert plan.to_dict()["collectives"][0]["source"] == f"{__file__}:{line}"
    assert f"test_strategies.py:{line}" in str(plan)
    assert "AllToAll" in str(plan)


@pytest.mark.parametrize(
    ("strategy", "cause"),
    [
        (((8, 1), (1, 1)), "axis 0 of input 0 has size 12, which 8 does not divide"),
        (((3, 1), (1, 1)), "it needs 3 ranks, and that does not divide 8"),
        (((4, 4), (4, 1)), "it needs 16 ranks, and there are only 8"),
        (((1, 2), (4, 1)), "axis 0 of input 1 must be cut as the axis that it meets is"),
        (((2, 1),), "it needs one tuple for each of the 2 inputs"),
        (((2,), (1, 1)), "input 0 has 2 axes"),
        (((0, 1), (1, 1)), "which 0 does not divide"),
    ],
)
def test_a_bad_strategy_is_refused_with_one_that_works(strategy, cause, rng):
    shard_over(8)
    x, y, product = normal(rng, 12, 8), normal(rng, 8, 6), ops.MatMul().shard(strategy)
    compiled = ms.jit(lambda x, y: product(x, y))
    with pytest.raises(RuntimeError) as raised:
        compiled(x, y)
    for part in (cause, "MatMul", "(12, 8) and (8, 6)", "product(x, y)", "((4, 2), (2, 1)) would"):
        assert part in str(raised.value)
    product.shard(((4, 2), (2, 1)))
    assert_allclose(compiled(x, y).asnumpy(), x.asnumpy() @ y.asnumpy(), atol=1e-5)


def test_a_working_axis_must_stay_whole(rng):
    shard_over(2)
    with pytest.raises(RuntimeError, match="axis 1 of input 0 must stay whole"):
        ms.jit(ops.Softmax().shard(((1, 2),)))(normal(rng, 4, 4))


def test_a_step_that_cannot_be_replayed_is_refused_and_not_run_unsharded(rng):
    shard_over(2)
    with pytest.raises(RuntimeError, match=r"(?s)cannot be compiled.*x\.asnumpy"):
        ms.jit(lambda x: Tensor(x.asnumpy()))(normal(rng, 4))


def test_one_ranks_bad_label_changes_no_ranks_weights(rng):
    shard_over(4)
    net = nn.Dense(4, 3)
    loss = nn.SoftmaxCrossEntropyWithLogits(sparse=True, reduction="mean")
    step = nn.TrainOneStepCell(nn.WithLossCell(net, loss), nn.SGD(net.trainable_params()))
    x = normal(rng, 4, 4)
    step(x, Tensor([0, 1, 2, 0]))
    before = [held.asnumpy().copy() for held in net.weight.slices()]
    with pytest.raises(RuntimeError, match="index 3 is out of range"):
        step(x, Tensor([0, 1, 2, 3]))
    assert_array_equal([held.asnumpy() for held in net.weight.slices()], before)


def test_one_ranks_share_is_not_taken_for_a_constant_of_all():
    shard_over(4, full_batch=False)
    numbered = ms.jit(lambda x: x + ops.arange(8))(ops.zeros(2, ms.int64))
    with pytest.raises(RuntimeError, match="same on all ranks"):
        ms.jit(lambda: numbered.sum())()


def test_a_loop_of_the_users_own_can_clip_gradients_between_compiled_calls(rng):
    def train(x):
        net = TwoLayers()
        optimizer = nn.SGD(net.trainable_params(), 0.5)
        gradient = ms.grad(lambda x: net(x).square().mean(), None, optimizer.parameters)
        halve = ms.jit(lambda gradients: [each * 0.5 for each in gradients])
        for _ in range(2):
            optimizer(tuple(each.clip(-0.1, 0.1) for each in halve(gradient(x))))
        return net.up.asnumpy()

    x = normal(rng, 2, 8)
    expected = train(x.tile((8, 1)))
    shard_over(8, full_batch=False)
    assert_allclose(train(x), expected, atol=1e-5)


def test_a_training_result_that_is_cut_by_columns_comes_back_as_rows(rng):
    net, x = nn.Dense(4, 4), normal(rng, 4, 4)
    expected = net(x).asnumpy()
    net.matmul.shard(((1, 1), (2, 1)))
    net.bias_add.shard(((1, 2), (2,)))
    shard_over(2, full_batch=False)
    logits, _ = ms.value_and_grad(net, None, net.weight)(x)
    assert_allclose(logits.asnumpy(), expected, atol=1e-6)


def test_a_tied_weight_can_be_a_view_that_was_made_outside(rng):
    weight, x = Parameter(normal(rng, 6, 4)), normal(rng, 2, 4)
    tied, product = weight.T, ops.MatMul().shard(((1, 1), (1, 2)))
    shard_over(2)
    result = ms.jit(lambda x: product(x, tied))(x)
    assert_allclose(result.asnumpy(), x.asnumpy() @ weight.asnumpy().T, atol=1e-5)
