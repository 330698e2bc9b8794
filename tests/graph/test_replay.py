"""A compiled step gives eager mode's answers, with no Python inside."""

import signal
import sys

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import sporeling as ms
from sporeling import Parameter, Tensor, _native, nn, ops


class Counter:
    """Counts without the graph cache seeing a change."""

    __slots__ = ("count",)

    def __init__(self):
        self.count = 0


def counted(function):
    traces = Counter()

    def counting(*args):
        traces.count += 1
        return function(*args)

    return ms.jit(counting), traces


def training_step(width=32):
    net = nn.SequentialCell(nn.Dense(width, width), nn.ReLU(), nn.Dense(width, 4))
    loss = nn.SoftmaxCrossEntropyWithLogits(sparse=True, reduction="mean")
    return nn.TrainOneStepCell(nn.WithLossCell(net, loss), nn.Adam(net.trainable_params()))


def test_a_training_step_replays_with_no_python_and_one_arena(rng):
    ms.set_context(mode=ms.GRAPH_MODE)
    step, x, y = training_step(), ops.rand(16, 32), Tensor(rng.integers(0, 4, 16))
    step(x, y)
    called, requests = [], _native.memory("CPU")["requests"]
    sys.setprofile(lambda frame, event, _: called.append(frame.f_code.co_name))
    step(x, y)
    sys.setprofile(None)
    assert "construct" not in called
    assert _native.memory("CPU")["requests"] - requests <= 3


def test_memory_is_reused_along_a_chain():
    def chain(x):
        for _ in range(50):
            x = ops.tanh(x @ x)
        return x

    x = ops.ones((64, 64))
    assert ms.explain(ms.jit(chain), x).to_dict()["peak_bytes_per_rank"] <= 4 * x.nbytes


def test_results_survive_later_calls():
    double = ms.jit(lambda x: x * 2)
    first, second = double(ops.ones(100)), double(ops.zeros(100))
    assert (float(first.sum()), float(second.sum())) == (200, 0)


def test_a_constant_result_can_be_written_without_changing_the_graph():
    constant = ms.jit(lambda: ops.arange(40) + 1)
    constant()[0] = -1
    constant().asnumpy()[1] = -1
    assert constant().tolist()[:2] == [1, 2]


def test_each_branch_is_traced_once():
    compiled, traces = counted(lambda x: x * 2 if x.sum() > 0 else x - 1)
    assert [float(compiled(Tensor(x))) for x in (1.0, -1.0, 3.0, -3.0)] == [2, -2, 6, -4]
    assert traces.count == 2


def test_a_failed_guard_repeats_no_write_and_no_draw(mode):
    total = Parameter(Tensor(0.0))

    def step(x):
        ops.assign_add(total, 1)
        noise = ops.rand(())
        return noise if x > 0 else -noise

    ms.set_seed(5)
    expected = [float(ops.rand(())) * sign for sign in (1, -1, 1, -1)]
    ms.set_seed(5)
    compiled = mode(step)
    assert [float(compiled(Tensor(sign))) for sign in (1, -1, 1, -1)] == expected
    assert float(total) == 4


def test_a_value_that_never_settles_runs_eagerly_with_one_note(capsys):
    compiled = ms.jit(lambda x: x * float(x))
    assert [float(compiled(Tensor(float(x)))) for x in range(30)] == [x * x for x in range(30)]
    assert capsys.readouterr().err.count("runs eagerly") == 1


def test_asnumpy_finishes_the_call_eagerly_and_names_its_line(capsys):
    weight = Parameter(Tensor([1.0]))

    def step(x):
        ops.assign_add(weight, x)
        x[0] += 1
        return Tensor(np.sqrt((weight * weight).asnumpy())) + x

    compiled, x = ms.jit(step), Tensor([2.0])
    assert [float(compiled(x)), float(compiled(x)), float(weight)] == [6, 10, 6]
    notes = capsys.readouterr().err
    assert notes.count("runs eagerly") == 1
    assert f"test_replay.py:{step.__code__.co_firstlineno + 3}" in notes


def test_a_gradient_survives_a_trace_that_is_abandoned_halfway():
    def loss(x):
        y = ops.sin(x)
        y.tolist()
        return y * x

    x = Tensor(np.array([0.5, 2.0]))
    expected = np.sin(x.asnumpy()) + np.cos(x.asnumpy()) * x.asnumpy()
    assert_allclose(ms.jit(ms.grad(loss))(x).asnumpy(), expected)


def test_writes_reach_arguments_views_and_numpy(mode):
    def step(x, row):
        column = x[:, 1]
        x[0] = 5
        row *= 1
        row[...] = column
        return column * 1

    array, other = np.zeros((2, 2), np.float32), ops.zeros((3, 2))
    assert mode(step)(Tensor.from_numpy(array), other[1]).tolist() == [5, 0]
    assert array.tolist() == [[5, 5], [0, 0]]


def test_swapping_two_parameters(mode):
    a, b = Parameter(ops.ones(40)), Parameter(ops.zeros(40))

    def swap():
        old = a + 0
        ops.assign(a, b)
        ops.assign(b, old)
        ops.assign_add(a, 10)

    compiled = mode(swap)
    compiled(), compiled(), compiled()
    assert (float(a[0]), float(b[0])) == (20, 11)


def test_one_tensor_under_two_names_sees_its_own_write(mode):
    def step(x, y):
        x[0] = 7
        return y * 1

    x = ops.zeros(2)
    assert mode(step)(x, x).tolist() == [7, 0]


def test_a_failed_step_changes_nothing():
    ms.set_context(mode=ms.GRAPH_MODE)
    step, x = training_step(), ops.rand(2, 32)
    step(x, Tensor([0, 1]))
    before = [weight.asnumpy().copy() for weight in step.get_parameters()]
    with pytest.raises(RuntimeError, match="index -1 is out of range"):
        step(x, Tensor([0, -1]))
    for weight, expected in zip(step.get_parameters(), before, strict=True):
        assert_array_equal(weight.asnumpy(), expected)


def test_an_interrupt_stops_a_long_replay_before_it_writes():
    weight = Parameter(ops.zeros(1))

    def step(x):
        ops.assign_add(weight, 1)
        for _ in range(4000):
            x = ops.tanh(x @ x)
        return x

    compiled, x = ms.jit(step), ops.ones((1024, 1024))
    ms.explain(compiled, x)
    outer = signal.signal(signal.SIGVTALRM, signal.default_int_handler)
    signal.setitimer(signal.ITIMER_VIRTUAL, 1.5)
    try:
        with pytest.raises(KeyboardInterrupt):
            compiled(x)
    finally:
        signal.setitimer(signal.ITIMER_VIRTUAL, 0)
        signal.signal(signal.SIGVTALRM, outer)
    assert float(weight) == 0


def test_saved_graphs_show_each_stage_with_scopes_and_lines(tmp_path, rng):
    ms.set_context(mode=ms.GRAPH_MODE, save_graphs=True, save_graphs_path=str(tmp_path))
    training_step()(ops.rand(2, 32), Tensor([0, 1]))
    traced, simplified, lowered = (path.read_text() for path in sorted(tmp_path.glob("*.ir")))
    assert "BiasAdd(" in traced
    assert "BiasAdd(" not in simplified
    assert "Gradients/Default/network-WithLossCell/_backbone-SequentialCell/0-Dense" in simplified
    assert "test_replay.py:" in simplified
    assert "CrossEntropyWithLogits(" in simplified
    assert "CrossEntropyWithLogits(" not in lowered


def test_a_shared_tensor_that_the_function_makes_starts_afresh_on_each_call(mode):
    def step(x):
        total = Tensor.from_numpy(np.zeros(2, np.float32))
        total[0] += x
        return total * 1

    compiled = mode(step)
    assert [compiled(Tensor(3.0)).tolist() for _ in range(3)] == [[3, 0]] * 3


def test_passes_keep_nan_zeros_overflow_and_later_draws():
    def function(x, n):
        ops.rand(3)
        floats = x * 0, x - x, x / x, x + 0, 0 - x, x * 1, x**1, x * 1e30 * 1e-30, x + 1e8 - 1e8
        return *floats, x == x, n * 2 // 2, n + 1 > n, -n, ops.rand(2), ops.rand(2)

    x, n = Tensor([np.nan, np.inf, -0.0, 0.0, 1.0, 1e20]), Tensor(np.int32([2**31 - 1, -(2**31)]))
    results = []
    for each in function, ms.jit(function):
        ms.set_seed(1)
        results.append([repr(y.tolist()) for _ in range(2) for y in each(x, n)])
    assert results[0] == results[1]


def test_a_cell_that_replays_without_python_still_sees_every_change():
    factor = [2.0]

    class Scaled(nn.Cell):
        def __init__(self):
            super().__init__()
            self.shift = 0.0

        def construct(self, x=None, times=1):
            return (ops.ones(2) if x is None else x) * factor[0] * times + self.shift

    def thrice(*args, **kwargs):
        results = [net(*args, **kwargs).tolist() for _ in range(3)]
        assert results[0] == results[1] == results[2]
        return results[0]

    ms.set_context(mode=ms.GRAPH_MODE)
    net, x = Scaled(), Tensor([1.0, 2.0])
    assert thrice(x) == [2, 4]
    called = []
    sys.setprofile(lambda frame, event, _: event == "call" and called.append(frame.f_code.co_name))
    net(x)
    sys.setprofile(None)
    # The browser's binding has no native slots.
    assert ("_call_intercepted" in called) == (sys.platform == "emscripten")
    assert thrice(x[:1]) == [2]
    assert (thrice(x, 3), thrice(x, times=4), thrice(x, x)) == ([6, 12], [8, 16], [2, 8])
    assert (thrice(times=5), thrice(), thrice(x)) == ([10, 10], [2, 2], [2, 4])
    factor[0] = 3.0
    assert thrice(x) == [3, 6]
    net.shift = 1.0
    assert thrice(x) == [4, 7]
    assert ms.grad(net)(x).tolist() == [3, 3]
    assert ms.jit(lambda x: net(x) * 2)(x).tolist() == [8, 14]
