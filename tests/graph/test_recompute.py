"""Recomputing changes the memory that a gradient takes, and nothing else."""

import copy
import pickle

import pytest
from numpy.testing import assert_allclose, assert_array_equal

import sporeling as ms
from sporeling import nn, ops

ROWS, WIDTH, DEPTH = 512, 16, 6
HIDDEN_BYTES = ROWS * 8 * WIDTH * 4


class Block(nn.Cell):
    def __init__(self):
        super().__init__()
        self.up, self.down = nn.Dense(WIDTH, 8 * WIDTH), nn.Dense(8 * WIDTH, WIDTH)
        self.norm, self.drop, self.gelu = nn.BatchNorm1d(8 * WIDTH), nn.Dropout(p=0.3), ops.GeLU()

    def construct(self, x):
        return x + self.down(self.gelu(self.drop(self.norm(self.up(x)))))


class Stack(nn.Cell):
    def __init__(self, call):
        super().__init__()
        self.blocks, self.call = nn.CellList([Block() for _ in range(DEPTH)]), call

    def construct(self, x):
        for block in self.blocks:
            x = self.call(block, x)
        return x.square().mean()


def network(mark=lambda block: None, call=lambda block, x: block(x)):
    ms.set_seed(1)
    net = Stack(call).set_train()
    for block in net.blocks:
        mark(block)
    return net


NETWORKS = {
    "cell": lambda: network(lambda block: block.recompute()),
    "outputs": lambda: network(lambda block: block.recompute(output_recompute=True)),
    "primitive": lambda: network(lambda block: block.gelu.recompute()),
    "exempt": lambda: network(lambda block: block.recompute().up.matmul.recompute(False)),
    "nested": lambda: network(lambda block: block.recompute().up.recompute()),
    "function": lambda: network(call=ms.recompute),
}


def train(net, prepare):
    """Losses, weights and statistics after two steps, and the next random draw."""
    x = ops.randn(ROWS, WIDTH)
    step = prepare(nn.TrainOneStepCell(net, nn.Momentum(net.trainable_params(), 0.01, 0.9)))
    return [each.asnumpy() for each in (step(x), step(x), *net.get_parameters(), ops.randn(3))]


@pytest.mark.parametrize("name", NETWORKS)
def test_draws_statistics_and_weights_are_the_same(name, mode):
    for got, wanted in zip(train(NETWORKS[name](), mode), train(network(), mode), strict=True):
        assert_array_equal(got, wanted)


def eager_peak(net):
    """The most that tensors hold as the gradient passes from block to block."""
    x, seen = ops.randn(ROWS, WIDTH), []
    net(x)
    for block in net.blocks:
        block.down.register_backward_pre_hook(lambda *_: seen.append(ms.runtime.memory_allocated()))
        block.norm.register_backward_pre_hook(lambda *_: seen.append(ms.runtime.memory_allocated()))
    before = ms.runtime.memory_allocated()
    ms.grad(net, None, net.trainable_params())(x)
    return max(seen) - before


def graph_peak(net):
    plan = ms.explain(ms.grad(net, None, net.trainable_params()), ops.randn(ROWS, WIDTH))
    return plan.to_dict()["peak_bytes_per_rank"]


@pytest.mark.parametrize(
    "peak",
    [
        pytest.param(eager_peak, marks=pytest.mark.eager_only("it measures eager memory")),
        graph_peak,
    ],
)
def test_peak_memory_drops(peak):
    plain, peaks = peak(network()), {name: peak(make()) for name, make in NETWORKS.items()}
    assert plain > 3 * DEPTH * HIDDEN_BYTES
    assert max(peaks["cell"], peaks["nested"], peaks["function"]) < plain / 3
    assert peaks["primitive"] <= plain - 2 * HIDDEN_BYTES


def test_an_exempt_primitive_is_kept_inside_a_marked_cell():
    def plan(exempt):
        net = network(lambda block: block.recompute().gelu.recompute(not exempt))
        return graph_peak(net), eager_peak(net)

    for kept, dropped in zip(plan(True), plan(False), strict=True):
        assert kept >= dropped + 2 * HIDDEN_BYTES


def test_a_second_derivative_passes_through(mode):
    def curve(x):
        return (x * x).tanh() * x.exp()

    x = ops.randn(5)
    marked = mode(ms.grad(ms.grad(lambda x: ms.recompute(curve, x))))
    inside = mode(ms.grad(lambda x: ms.recompute(ms.grad(curve), x)))
    for function in (marked, inside):
        assert_allclose(function(x).asnumpy(), ms.grad(ms.grad(curve))(x).asnumpy(), rtol=1e-6)


def test_writes_inside_and_after_the_call_do_not_reach_the_gradient(mode):
    def inner(x, scale):
        y = x * scale
        y[0] = 2.0
        y += 1
        return y.sin().sin()

    def gradient(call):
        def function(x, scale):
            y = call(inner, x, scale)
            scale += 1
            return y

        return mode(ms.grad(function))(ops.arange(3.0), ops.ones(3)).asnumpy()

    assert_array_equal(gradient(ms.recompute), gradient(lambda f, *args: f(*args)))


def test_a_value_that_numpy_changed_is_kept():
    def inner(x):
        y = x * 2
        y.asnumpy()[:] = 3
        return y.square()

    x = ops.ones(2)
    assert ms.grad(lambda x: ms.recompute(inner, x))(x).tolist() == ms.grad(inner)(x).tolist()


def test_collectives_run_again_unless_they_are_kept():
    def gathers(**options):
        def mark(block):
            block.up.matmul.shard(((1, 4), (1, 4)))
            block.recompute(**options)

        net = network(mark)
        plan = ms.explain(ms.grad(net, None, net.trainable_params()), ops.randn(ROWS, WIDTH))
        return len(plan.to_dict()["collectives"]), train(net, ms.jit)

    ms.set_auto_parallel_context(parallel_mode="semi_auto_parallel", device_num=4, full_batch=True)
    (again, first), (kept, second) = gathers(), gathers(mp_comm_recompute=False)
    assert again >= kept + DEPTH
    for got, wanted in zip(first + second, gathers(mode=False)[1] * 2, strict=True):
        assert_array_equal(got, wanted)


def test_an_error_ends_the_mark_and_copies_keep_it():
    with pytest.raises(ValueError, match="broadcast"):
        ms.recompute(ops.add, ops.ones(2), ops.ones(3))
    marked = NETWORKS["primitive"]()
    marked.call = None
    for clone in (copy.deepcopy(marked), pickle.loads(pickle.dumps(marked))):
        clone.call = lambda block, x: block(x)
        assert graph_peak(clone) < graph_peak(network())


@pytest.mark.parametrize(
    "call, error, words",
    [
        (lambda: Block().recompute(context_fn=print), NotImplementedError, "context_fn"),
        (lambda: Block().recompute(mp_comm_recompute=1), TypeError, "mp_comm_recompute"),
        (lambda: Block().recompute(slices=True), TypeError, "slices"),
        (lambda: ops.ReLU().recompute("yes"), TypeError, "mode"),
        (lambda: ms.recompute(3), TypeError, "block"),
    ],
)
def test_bad_arguments_are_named(call, error, words):
    with pytest.raises(error, match=words):
        call()
