"""Data and hybrid parallel programs against NumPy models of the ranks."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import sporeling as ms
from sporeling import Parameter, Tensor, _native, communication, nn, ops

RANKS = 4


@pytest.fixture(autouse=True)
def world(clean_context):
    ms.set_auto_parallel_context(parallel_mode="hybrid_parallel", device_num=RANKS)
    communication.init()
    yield
    communication.release()


def spread(arrays):
    return _native.from_ranks([Tensor(array) for array in arrays])


def by_rank(tensor):
    return np.array([held.asnumpy() for held in _native.slices(tensor)])


def everywhere(array):
    return np.array([array] * RANKS)


COLLECTIVES = {
    "sum": (ops.AllReduce(), lambda xs: everywhere(xs.sum(0))),
    "max": (ops.AllReduce(ops.ReduceOp.MAX), lambda xs: everywhere(xs.max(0))),
    "min": (ops.AllReduce(ops.ReduceOp.MIN), lambda xs: everywhere(xs.min(0))),
    "prod": (ops.AllReduce(ops.ReduceOp.PROD), lambda xs: everywhere(xs.prod(0))),
    "gather": (ops.AllGather(), lambda xs: everywhere(np.concatenate(xs))),
    "scatter": (ops.ReduceScatter(), lambda xs: np.array(np.split(xs.sum(0), RANKS))),
    "all_to_all": (
        ops.AlltoAll(RANKS, 0, -1),
        lambda xs: np.array([np.hstack(block) for block in np.split(xs, RANKS, axis=1)]),
    ),
}


@pytest.mark.parametrize("name", COLLECTIVES)
def test_collective_and_the_gradient_of_all_ranks_outputs(name, mode, rng):
    primitive, model = COLLECTIVES[name]
    xs = rng.normal(size=(RANKS, 4, 2))
    assert_allclose(by_rank(mode(primitive)(spread(xs))), model(xs), strict=True)
    weights, slopes = rng.normal(size=model(xs).shape), np.zeros_like(xs)
    for index in np.ndindex(xs.shape):
        step = np.zeros_like(xs)
        step[index] = 1e-6
        slopes[index] = ((model(xs + step) - model(xs - step)) * weights).sum() / 2e-6
    gradient = mode(ms.grad(lambda x, weight: primitive(x) * weight))
    assert_allclose(by_rank(gradient(spread(xs), spread(weights))), slopes, atol=1e-7)


def test_broadcast_takes_and_gives_a_tuple(mode, rng):
    xs = rng.normal(size=(RANKS, 3))
    (result,) = mode(ops.Broadcast(2))((spread(xs),))
    assert_array_equal(by_rank(result), everywhere(xs[2]))


def test_a_plain_tensor_is_every_ranks_own(mode):
    assert mode(ops.AllReduce())(Tensor([1, 2])).tolist() == [4, 8]


def test_reading_gives_the_value_of_global_rank():
    ms.set_auto_parallel_context(global_rank=3)
    assert (spread([[0], [1], [2], [3]]) * 2).tolist() == [6]
    assert (communication.get_rank(), communication.get_group_size()) == (3, RANKS)


@pytest.mark.parametrize(("ranks", "sums"), [([0, 1], [1, 1, 5, 5]), ([1, 3], [2, 4, 2, 4])])
def test_a_group_stands_for_all_groups_of_its_pattern(ranks, sums, mode, capsys):
    communication.create_group("pair", ranks)
    assert "for the other virtual ranks" in capsys.readouterr().err
    assert communication.get_world_rank_from_group_rank("pair", 1) == ranks[1]
    assert by_rank(mode(ops.AllReduce(group="pair"))(spread(range(RANKS)))).tolist() == sums


def test_a_name_that_is_given_to_other_ranks_does_not_replay_the_old_group():
    total, x = ms.jit(ops.AllReduce(group="pair")), spread(range(RANKS))
    for ranks, expected in [([0, 1], 1), ([0, 2], 2)]:
        communication.create_group("pair", ranks)
        assert int(total(x)) == expected
        communication.destroy_group("pair")


@pytest.mark.parametrize(
    ("call", "error"),
    [
        (lambda: communication.create_group("g", []), ValueError),
        (lambda: communication.create_group("g", [0, 0]), ValueError),
        (lambda: communication.create_group("g", [0, 4]), ValueError),
        (lambda: communication.create_group("g", (0, 1)), TypeError),
        (lambda: communication.create_group("g", [0, 1, 2]), RuntimeError),
        (lambda: communication.create_group("g", [0, 3]), RuntimeError),
        (lambda: communication.get_rank(0), TypeError),
        (lambda: communication.init("mpi4"), RuntimeError),
        (lambda: ops.AllReduce(group="unknown")(ops.ones(4)), ValueError),
        (lambda: ops.AllReduce("mean")(ops.ones(4)), ValueError),
        (lambda: ops.ReduceScatter()(ops.ones(6)), ValueError),
        (lambda: ops.AlltoAll(2, 0, 0)(ops.ones(4)), ValueError),
        (lambda: ops.Broadcast(4)((ops.ones(4),)), ValueError),
    ],
)
def test_bad_groups_and_arguments_are_refused(call, error):
    with pytest.raises(error):
        call()


def test_ranks_are_asked_for_only_after_init():
    communication.release()
    with pytest.raises(RuntimeError, match="init"):
        communication.get_group_size()


def test_a_collective_of_the_users_is_refused_in_a_sharded_graph():
    ms.set_auto_parallel_context(parallel_mode="semi_auto_parallel")
    with pytest.raises(RuntimeError, match="AllReduce"):
        ms.jit(ops.AllReduce())(ops.ones(4))


class Hybrid(nn.Cell):
    """A shared layer, then one that is private to each rank."""

    def __init__(self, shared, private):
        super().__init__()
        self.dense = nn.Dense(5, 4, Tensor(shared), has_bias=False, dtype=ms.float64)
        self.private = Parameter(Tensor(private), layerwise_parallel=True)
        self.product = ops.MatMul(transpose_b=True)

    def construct(self, x):
        return self.product(self.dense(x), self.private)


@pytest.mark.parametrize("mean", [False, True])
def test_hybrid_training_matches_a_model_of_the_ranks(mean, mode, rng):
    ms.set_auto_parallel_context(gradients_mean=mean)
    shared, private = rng.normal(size=(4, 5)), rng.normal(size=(3, 4))
    net = Hybrid(shared, private)
    held_before = net.private.asnumpy()
    optimizer = nn.Momentum(net.trainable_params(), 0.125, 0.5)
    loss = nn.WithLossCell(net, nn.SoftmaxCrossEntropyWithLogits())
    step = mode(nn.TrainOneStepCell(loss, optimizer))
    private, shared_speed, private_speed = everywhere(private), 0, 0
    for _ in range(3):
        x, y = rng.normal(size=(RANKS, 6, 5)), np.eye(3)[rng.integers(3, size=(RANKS, 6))]
        step(spread(x), spread(y))
        hidden = x @ shared.T
        odds = np.exp(hidden @ private.swapaxes(1, 2))
        slope = odds / odds.sum(2, keepdims=True) - y
        of_shared = ((slope @ private).swapaxes(1, 2) @ x).sum(0) / (RANKS if mean else 1)
        shared_speed = 0.5 * shared_speed + of_shared
        private_speed = 0.5 * private_speed + slope.swapaxes(1, 2) @ hidden
        shared, private = shared - 0.125 * shared_speed, private - 0.125 * private_speed
    assert_allclose(by_rank(net.dense.weight), everywhere(shared), rtol=1e-9)
    assert_allclose(by_rank(net.private), private, rtol=1e-9)
    assert held_before.shape == (3, 4)


def test_the_plan_all_reduces_only_the_shared_weight(rng):
    net = Hybrid(rng.normal(size=(4, 5)), rng.normal(size=(3, 4)))
    step = nn.TrainOneStepCell(net, nn.SGD(net.trainable_params()))
    (only,) = ms.explain(step, Tensor(np.ones((6, 5)))).to_dict()["collectives"]
    assert (only["kind"], only["group_size"], only["input_shape"]) == ("AllReduce", RANKS, (4, 5))


def test_a_reducer_of_the_users_takes_a_degree(mode):
    reducer = nn.DistributedGradReducer([Parameter(ops.ones(1))], mean=True, degree=2)
    (reduced,) = mode(reducer)((spread(np.arange(4, dtype=np.float16)),))
    assert (reduced.dtype, float(reduced)) == (ms.float16, 3)


def test_broadcasting_parameters_skips_private_ones(rng):
    net = Hybrid(np.zeros((4, 5)), np.zeros((3, 4)))
    shared, private = rng.normal(size=(RANKS, 4, 5)), rng.normal(size=(RANKS, 3, 4))
    net.dense.weight.set_data(spread(shared))
    net.private.set_data(spread(private))
    communication._broadcast_parameters(net)
    assert_array_equal(by_rank(net.dense.weight), everywhere(shared[0]))
    assert_array_equal(by_rank(net.private), private)


def test_a_compiled_step_refuses_a_branch_on_which_ranks_disagree():
    with pytest.raises(RuntimeError, match="disagree"):
        ms.jit(lambda x: x + 1 if x > 1 else x)(spread(range(RANKS)))
