"""`Layout`, `shard` and `Cell.shard`."""

import copy

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from plans import assert_as_on_one_device, kinds, planned, shard_over

import sporeling as ms
from sporeling import Layout, Parameter, Tensor, nn, ops

MESH = Layout((2, 4), ("dp", "mp"))


def test_to_dict_counts_device_axes_from_the_right():
    found = MESH("dp", "None", ("mp",)).to_dict()
    assert (found["device_matrix"], found["tensor_map"]) == ((2, 4), (1, -1, (0,)))
    assert MESH(("mp", "dp")).to_dict()["tensor_map"] == ((0, 1),)


@pytest.mark.parametrize(
    ("make", "error", "cause"),
    [
        (lambda: Layout([2], ("a",)), TypeError, "device_matrix"),
        (lambda: Layout((0,), ("a",)), ValueError, "device_matrix"),
        (lambda: Layout((2, 2), ("a",)), ValueError, "one name"),
        (lambda: Layout((2, 2), ("a", "a")), ValueError, "must differ"),
        (lambda: Layout((2,), ("None",)), ValueError, "must differ"),
        (lambda: Layout((2,), ("a",), [1, 0]), NotImplementedError, "rank_list"),
        (lambda: MESH("tp"), ValueError, "'tp' is not"),
        (lambda: MESH("dp", ("mp", "dp")), ValueError, "only once"),
        (lambda: ops.ReLU().shard((MESH,)), ValueError, "Call it with a name"),
        (lambda: ms.shard(ops.relu, [(2,)]), TypeError, "in_strategy"),
        (lambda: ms.shard(ops.relu, (2, 1)), TypeError, "in_strategy"),
        (lambda: ms.shard(ops.relu, (), parameter_plan={}), TypeError, "a cell"),
    ],
)
def test_bad_arguments(make, error, cause):
    with pytest.raises(error, match=cause):
        make()


@pytest.mark.parametrize(
    ("layout", "block"),
    [
        (MESH("mp", "dp"), np.s_[4:6, 4:8]),
        (MESH(("dp", "mp"), "None"), np.s_[6:7]),
        (MESH(("mp", "dp"), "None"), np.s_[5:6]),
        (Layout((4,), ("mp",))("None", "mp"), np.s_[:, 4:6]),
    ],
)
def test_the_block_that_rank_six_holds(layout, block, rng):
    whole = rng.normal(size=(8, 8))
    weight, tanh = Parameter(Tensor(whole.copy()), "weight"), ops.Tanh().shard((layout,))
    assert_as_on_one_device(lambda: tanh(weight))
    assert_array_equal(weight.slices()[6].asnumpy(), whole[block])


def test_a_layout_may_cut_an_axis_that_the_operator_needs_whole(rng):
    weight = Parameter(Tensor(rng.normal(size=(8, 8))), "weight")
    top = ops.TopK().shard((MESH("dp", "mp"),))
    assert_as_on_one_device(lambda: top(weight, 3))
    assert weight.layout.slice_shape == [4, 2]


def test_an_output_layout_scatters_the_sum(rng):
    product = ops.MatMul().shard((MESH("dp", "mp"), MESH("mp", "None")), (MESH("dp", "mp"),))
    x, y = Tensor(rng.normal(size=(8, 8))), Tensor(rng.normal(size=(8, 8)))
    assert_as_on_one_device(lambda x, y: product(x, y), x, y)
    assert kinds(ms.jit(lambda x, y: product(x, y)), x, y) == ["ReduceScatter"]


@pytest.mark.parametrize(
    ("strategy", "cause"),
    [
        ((MESH("dp", "mp"), MESH("dp", "None")), "must be cut as the axis that it meets"),
        ((MESH("dp", "None"), MESH("None", "dp")), "cut over the same ranks"),
        ((MESH("dp"), MESH("None", "mp")), "input 0 has 2 axes"),
        ((MESH("mp", "None"), MESH("None", "None")), "size 6, which 4 does not divide"),
        ((MESH("dp", "None"), (1, 1)), "input 1 has a tuple"),
        ((Layout((16,), ("a",))("None", "None"),) * 2, "16 ranks, and there are only 8"),
    ],
)
def test_a_wrong_layout_is_refused(strategy, cause):
    shard_over(8)
    product = ops.MatMul().shard(strategy)
    with pytest.raises(RuntimeError, match=rf"(?s)MatMul.*layout\(.*{cause}.*would work"):
        ms.jit(lambda x, y: product(x, y))(ops.ones((6, 8)), ops.ones((8, 8)))


def test_cuts_spread_through_a_sharded_function(rng):
    x = Tensor(rng.normal(size=(8, 16)))
    squash = ms.shard(lambda x, scale: ops.tanh(x * scale).exp(), ((2, 4), None))
    expected = np.exp(np.tanh(3 * x.asnumpy()))
    assert_allclose(squash(x, 3).asnumpy(), expected)
    shard_over(8)
    assert_allclose(squash(x, 3).asnumpy(), expected)
    plan = planned(squash, x, 3)
    assert [op["output_shapes"] for op in plan["operators"]] == [[(4, 4)]] * 3
    assert plan["collectives"] == []
    with pytest.raises(ValueError, match="2 entries, but the call has 1"):
        squash(x)
    with pytest.raises(RuntimeError, match=r"(?s)'shard'.*\(8, 6\).*would work"):
        squash(x[:, :6], 3)


def test_reshard_fixes_one_tensors_layout(rng):
    def turn(x):
        return ms.reshard(ms.reshard(x, MESH("mp", "None")) * 2, MESH("None", "mp"))

    x = Tensor(rng.normal(size=(8, 8)))
    assert_as_on_one_device(turn, x)
    assert_as_on_one_device(ms.grad(lambda x: turn(x).sin()), x)
    moved = ms.jit(lambda x: ms.reshard(ms.reshard(x, MESH("mp", "None")), MESH("None", "mp")))
    assert kinds(moved, x) == ["AllToAll"]


def test_a_write_inside_a_sharded_function_reaches_its_argument():
    def bump(x, weight):
        x[1:] += 1
        ops.assign_add(weight, x)
        return x * weight

    def run():
        x, weight = ops.ones((4, 8)), Parameter(ops.ones((4, 8)), "weight")
        y = ms.shard(bump, ((1, 8), (4, 2)))(x, weight)
        return weight, [each.tolist() for each in (x, weight, y)]

    _, expected = run()
    shard_over(8)
    weight, found = run()
    assert found == expected
    assert weight.layout.slice_shape == [1, 4]


def test_a_split_inside_a_sharded_function_has_no_default():
    shard_over(8)
    halves = ms.shard(lambda x: ops.Split(0, 2)(x * 2), ((1, 1, 8),))
    assert kinds(halves, ops.ones((2, 8, 8))) == []


class Block(nn.Cell):
    def __init__(self):
        super().__init__()
        self.up, self.down = nn.Dense(8, 16), nn.Dense(16, 8)

    def construct(self, x):
        return self.down(ops.relu(self.up(x)))


PLAN = {"self.up.weight": MESH("mp", "None"), "down.weight": MESH("None", "mp")}


@pytest.mark.parametrize("shard", [ms.shard, nn.Cell.shard])
def test_a_parameter_plan_makes_a_block_tensor_parallel(shard, rng):
    block, x = Block(), Tensor(rng.standard_normal((8, 8), dtype=np.float32))
    sharded = shard(block, (MESH("dp", "None"),), parameter_plan=PLAN)
    gradient = ms.value_and_grad(lambda x: sharded(x).sum(), 0, block.trainable_params())
    assert_as_on_one_device(gradient, x, tolerance=1e-5)
    assert kinds(sharded, x) == ["AllReduce"]
    assert block.up.weight.layout.slice_shape == [4, 8]
    assert block.down.weight.layout.slice_shape == [8, 4]


def test_a_cell_can_be_sharded_again_and_copied(rng):
    block, x = Block(), Tensor(rng.standard_normal((8, 8), dtype=np.float32))
    twin = copy.deepcopy(block.shard(((8, 1),)))
    shard_over(8)
    assert kinds(block, x) == []
    assert "AllReduce" in kinds(block.shard(((1, 8),)), x)
    twin.down.bias.set_data(block.down.bias + 1)
    assert_allclose(twin(x).asnumpy(), block(x).asnumpy() + 1, atol=1e-5)


def test_an_unknown_name_in_a_plan_gets_a_note(capfd):
    Block().shard((None,), parameter_plan={"up.wieght": (2, 1)})
    assert "Did you mean 'up.weight'" in capfd.readouterr().err
