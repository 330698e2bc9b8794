"""A dump changes no result, shows nothing twice, and covers every rank."""

import threading

import numpy as np
import pytest
from dump_helpers import E2E, Apply, Training, folder_of, kernels, operators
from numpy.testing import assert_allclose, assert_array_equal

import sporeling as ms
from sporeling import Parameter, Tensor, _native, communication, nn, ops


class Residual(nn.Cell):
    def __init__(self):
        super().__init__()
        self.first, self.second, self.gelu = nn.Dense(6, 6), nn.Dense(6, 3), nn.GELU()
        self.calls = Parameter(Tensor([0.0, 0.0]), requires_grad=False)

    def construct(self, x):
        self.calls[1] += 1
        hidden = self.first(x + ops.randn(4, 6))
        return self.second(self.gelu(hidden) * ops.tanh(hidden) + hidden)


def train_residual():
    ms.set_seed(0)
    net, rng = Residual(), np.random.default_rng(0)
    loss = nn.WithLossCell(net, nn.CrossEntropyLoss())
    step = nn.TrainOneStepCell(loss, nn.Adam(net.trainable_params(), 0.1))
    x, labels = Tensor(rng.normal(size=(4, 6)), ms.float32), Tensor([0, 1, 2, 0])
    losses = [step(x, labels) for _ in range(4)]
    return [tensor.asnumpy().copy() for tensor in [*losses, *step.get_parameters()]]


@pytest.mark.parametrize("ranks", [1, 2])
@pytest.mark.parametrize("device", ["CPU", "GPU"])
def test_training_gives_the_same_bits(ranks, device, execution, start_dump):
    ms.set_context(device_target=device)
    if ranks > 1:
        ms.set_auto_parallel_context(
            parallel_mode="semi_auto_parallel", device_num=ranks, full_batch=True
        )
    plain = train_residual()
    root = start_dump(iteration="0|2", e2e=E2E)
    for dumped, expected in zip(train_residual(), plain, strict=True):
        assert_array_equal(dumped, expected, strict=True)
    assert "GeLU" in operators(root, iteration=2, rank=ranks - 1)


def test_a_write_reaches_memory_that_numpy_shares(execution, start_dump):
    root, array = start_dump(), np.float32([1, 2])
    Apply(lambda x: ops.assign_add(x, x))(Tensor.from_numpy(array))
    saved = kernels(root)["Default_Add-op0"]
    assert (saved["input.0"].tolist(), saved["output.0"].tolist()) == ([1, 2], [2, 4])
    assert array.tolist() == [2, 4]


def test_a_replay_that_a_guard_turns_down_leaves_no_file(start_dump):
    root, branch = start_dump(), ms.jit(lambda x: ops.exp(x) if x.sum() > 0 else ops.neg(x))
    for value in 1.0, -1.0, 1.0:
        branch(Tensor([value]))
    for iteration, (graph, last) in enumerate([(0, "Exp"), (1, "Neg"), (0, "Exp")]):
        assert operators(root, iteration=iteration, graph=graph) == ["ReduceSum", "Greater", last]
        assert not folder_of(root, iteration=iteration, graph=1 - graph).exists()


def test_a_step_that_falls_back_to_eager_mode_is_dumped_whole(start_dump):
    def peek(x):
        x.asnumpy()
        return ops.neg(x)

    root, net = start_dump(), ms.jit(nn.SequentialCell(nn.Tanh(), Apply(peek)))
    for iteration in range(2):
        net(Tensor([0.5]))
        found = kernels(root, iteration=iteration)
        assert list(found) == ["Default_0-Tanh_Tanh-op0", "Default_1-Apply_Neg-op0"]
        assert_allclose(found["Default_1-Apply_Neg-op0"]["output.0"], -np.tanh([0.5]), rtol=1e-6)


def test_a_failed_step_writes_no_weight_and_keeps_the_kernels_that_ran(start_dump):
    root, weight = start_dump(), Parameter(Tensor([1.0, 2.0]))

    @ms.jit
    def step(index):
        ops.assign_add(weight, 1)
        return ops.gather(weight, index, 0)

    with pytest.raises(RuntimeError, match="out of range"):
        step(Tensor([5]))
    assert weight.tolist() == [1, 2]
    assert operators(root) == ["Add"]
    assert step(Tensor([1])).tolist() == [3]


def test_a_file_that_cannot_be_written_leaves_the_step_whole(execution, start_dump):
    plain, dumped = Training(), Training()
    plain.step()
    root = start_dump()
    (root / "rank_0").mkdir(parents=True)
    (root / "rank_0/Net").write_text("a file, where a folder is needed")
    with pytest.raises(OSError, match=r"(?s)Cannot write .*rank_0/Net.*dump is incomplete"):
        dumped.step()
    for ours, theirs in zip(dumped.cell.get_parameters(), plain.cell.get_parameters(), strict=True):
        assert_array_equal(ours.asnumpy(), theirs.asnumpy())


def test_operators_of_other_threads_stay_out(start_dump):
    def construct(x):
        loader = threading.Thread(target=ops.exp, args=(x,))
        loader.start(), loader.join()
        return ops.neg(x)

    root = start_dump()
    Apply(construct)(Tensor([1.0]))
    assert operators(root) == ["Neg"]


def test_each_rank_of_a_sharded_graph_dumps_its_slices(start_dump, rng):
    ms.set_auto_parallel_context(parallel_mode="semi_auto_parallel", device_num=4, full_batch=True)
    root, x, w = start_dump(e2e=E2E), rng.normal(size=(4, 6)), rng.normal(size=(6, 3))
    matmul, weight = ops.MatMul().shard(((2, 2), (2, 1))), Parameter(Tensor(w), "w")
    assert_allclose(Apply(lambda x: matmul(x, weight))(Tensor(x)).asnumpy(), x @ w)
    for rank in range(4):
        rows, inner = np.split(x, 2)[rank // 2], slice(rank % 2 * 3, rank % 2 * 3 + 3)
        found = kernels(root, rank=rank)
        assert_allclose(found["Default_MatMul-op0"]["output.0"], rows[:, inner] @ w[inner])
        assert_allclose(found["Default_AllReduce-op0"]["output.0"], rows @ w)
        assert_array_equal(found["w"]["output.0"], w[inner])
        assert (root / f"rank_{rank}/graphs/ms_output_trace_code_graph_0.pb").is_file()


def test_each_rank_of_a_data_parallel_run_dumps_its_batch(execution, start_dump, rng):
    ms.set_auto_parallel_context(parallel_mode="data_parallel", device_num=3)
    communication.init()
    try:
        root, xs, total = start_dump(), rng.normal(size=(3, 2)), ops.AllReduce()
        Apply(lambda x: total(ops.exp(x)))(_native.from_ranks([Tensor(x) for x in xs]))
    finally:
        communication.release()
    for rank, x in enumerate(xs):
        found = kernels(root, rank=rank)
        assert_allclose(found["Default_Exp-op0"]["output.0"], np.exp(x))
        assert_allclose(found["Default_AllReduce-op0"]["output.0"], np.exp(xs).sum(0))
