"""Branches, loops and sizes that depend on values compile, and cost no more than they must."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import sporeling as ms
from sporeling import Parameter, Tensor, nn, ops


def halve(x):
    while x.sum() > 1:
        x = x * 0.5
    return x


def operators_run(call):
    with ms.profile() as profile:
        call()
    return sum(row["calls"] for row in profile.to_dict()["operator"])


def test_a_loop_finds_its_graph_without_trying_every_other():
    compiled, starts = ms.jit(halve), [Tensor(2.0**n) for n in range(20, 32)]
    for x in starts:
        compiled(x)
    compiled(starts[-2])
    alone = operators_run(lambda: compiled(starts[-2]))
    compiled(starts[0])
    assert operators_run(lambda: compiled(starts[-2])) <= 3 * alone
    assert [float(compiled(x)) for x in starts] == [1] * len(starts)
    assert len(ms.compilations(compiled)) == len(starts)


def test_tracing_a_loop_keeps_no_more_than_eager_mode_does():
    def count_down(x):
        held = []
        while x[0] > 0:
            x = x - 1
            held.append(ms.runtime.memory_allocated())
        return max(held)

    x = ops.full((1 << 16,), 200.0)
    assert ms.jit(count_down)(x) <= ms.runtime.memory_allocated() + 16 * x.nbytes


def test_a_guard_protects_the_index_behind_it(mode):
    compiled = mode(lambda x, i: x[i] if i < len(x) else x[0] * 0)
    assert [float(compiled(Tensor([5.0, 6.0]), Tensor(i))) for i in (1, 7, 0)] == [6, 0, 5]


def test_only_the_branch_that_needs_it_runs_eagerly():
    compiled = ms.jit(lambda x: Tensor(x.asnumpy() * 2) if x < 0 else x + 1)
    assert [float(compiled(Tensor(x))) for x in (-1.0, 1.0, -2.0, 2.0, 3.0)] == [-2, 2, -4, 3, 4]
    assert [bool(entry.eager) for entry in ms.compilations(compiled)] == [True, False]


@pytest.mark.parametrize(
    ("function", "reference"),
    [
        (lambda x: x[x > 0], lambda x: x[x > 0]),
        (lambda x: x[x[:, 0] > 0, 1:], lambda x: x[x[:, 0] > 0, 1:]),
        (lambda x: ops.nonzero(x > 0), lambda x: np.argwhere(x > 0)),
        (lambda x: ops.unique(x.abs())[0], lambda x: np.float32([*{*np.abs(x).flat}])),
    ],
)
def test_results_of_one_size_share_a_graph(function, reference):
    compiled = ms.jit(function)
    for rows in [[1, -1], [-1, 1]], [[-2, 2], [2, -2]], [[3, -3], [-3, 3]]:
        x = np.float32(rows)
        assert_array_equal(compiled(Tensor(x)).asnumpy(), reference(x), strict=True)
    assert [(entry.guards, entry.eager) for entry in ms.compilations(compiled)] == [(1, None)]


def test_a_size_that_keeps_changing_runs_eagerly_with_one_note(capfd):
    compiled, x = ms.jit(lambda x: x[x < 0]), ops.arange(50)
    assert [len(compiled(x - n)) for n in range(40)] == list(range(40))
    notes = capfd.readouterr().err
    assert notes.count("runs eagerly") == 1 and "test_control_flow.py:" in notes
    assert len(ms.compilations(compiled)) == 17


def test_sizes_that_come_again_stay_compiled(rng):
    compiled, x = ms.jit(lambda x: x[x < 0]), ops.arange(50)
    for n in rng.integers(0, 20, 200).tolist():
        assert len(compiled(x - n)) == n
    assert [entry.eager for entry in ms.compilations(compiled)] == [None] * 20


def test_a_tensor_can_give_a_shape():
    compiled = ms.jit(lambda x, shape: x.reshape(shape))
    assert [compiled(ops.ones(6), Tensor(s)).shape for s in ([2, 3], [3, 2])] == [(2, 3), (3, 2)]
    assert not any(entry.eager for entry in ms.compilations(compiled))


@pytest.mark.parametrize(
    ("pick", "name"),
    [
        (lambda x, i: x[i], "Index"),
        (lambda x, i: ops.gather(x, i, 0), "Gather"),
        (lambda x, i: x[(i * x[0]).astype(ms.int32)], "Index"),
        (nn.SoftmaxCrossEntropyWithLogits(sparse=True).construct, "CrossEntropy"),
    ],
)
def test_a_bad_index_raises_even_if_unused_and_can_be_caught(pick, name, mode):
    count = Parameter(Tensor(0))

    def careless(x, i):
        pick(x, i)
        return x + 1

    def careful(x, i):
        try:
            return careless(x, i).sum()
        except RuntimeError:
            return ops.assign_add(count, 1) * -1

    x, good, bad = ops.ones((2, 2)), Tensor([0, 1]), Tensor([0, 2])
    compiled = mode(careful)
    assert [float(compiled(x, i)) for i in (bad, good, bad, good)] == [-1, 8, -2, 8]
    compiled = mode(careless)
    for _ in range(2):
        with pytest.raises(RuntimeError, match=f"{name}.*index 2 is out of range"):
            compiled(x, bad)
        compiled(x, good)


def test_a_graph_of_100_000_nodes_compiles_runs_and_is_freed():
    def chain(x):
        for _ in range(34_000):
            x = ops.sin(x)
        return x

    compiled, x = ms.jit(ms.grad(chain)), Tensor(np.float64(1))
    assert float(compiled(x)) == pytest.approx(float(ms.grad(chain)(x)))
    assert ms.compilations(compiled)[0].operators > 100_000
    del compiled
