"""Strategy and group files, and the checkpoints of single ranks that they help to join."""

import os
import subprocess
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import sporeling as ms
from sporeling import Parameter, Tensor, nn, ops
from sporeling.common.api import _cell_graph_executor as executor
from sporeling.parallel import _tensor

# MindSpore 2.10's own protobuf classes wrote it, from the strategies in CUTS.
STORED = Path(__file__).with_name("strategy.pb")
CUTS = [[2, 2], [2, 2]], [[1, 8], [8]]
X = Tensor(np.random.default_rng(1).normal(size=(8, 4)).astype(np.float32))


class Net(nn.Cell):
    def __init__(self, product=None, scale=None):
        super().__init__()
        self.w1 = Parameter(Tensor(np.arange(32, dtype=np.float32).reshape(4, 8)))
        self.w2 = Parameter(Tensor(np.arange(8, dtype=np.float32)))
        self.matmul, self.mul = ops.MatMul().shard(product), ops.Mul().shard(scale)

    def construct(self, x):
        return self.mul(self.matmul(x, self.w1), self.w2)


def annotated():
    return Net(*(tuple(map(tuple, cuts)) for cuts in CUTS))


def shard(mode="semi_auto_parallel", device_num=8, **settings):
    ms.reset_auto_parallel_context()
    ms.set_auto_parallel_context(
        parallel_mode=mode, device_num=device_num, full_batch=True, **settings
    )


def strategies(net):
    net.compile(X)
    return tuple(executor._get_shard_strategy(net).values())


def test_compiling_writes_what_mindspore_would(tmp_path):
    shard(strategy_ckpt_save_file=tmp_path / "new" / "saved.ckpt")
    ms.explain(annotated(), X)
    assert not any((tmp_path / "new").iterdir())
    annotated().compile(X)
    assert [path.read_bytes() for path in (tmp_path / "new").iterdir()] == [STORED.read_bytes()]
    layout = ms.build_searched_strategy(STORED)["w1"]
    assert (layout.dev_matrix[0].dim, layout.tensor_map[0].dim) == ([2, 2, 2], [1, 0])


@pytest.mark.parametrize("mode", ["semi_auto_parallel", "auto_parallel"])
@pytest.mark.parametrize("name", ["saved.ckpt", "saved.json"])
def test_a_loaded_file_cuts_a_plain_network_but_shard_wins(tmp_path, name, mode):
    net = Net()
    expected = net(X).asnumpy()
    shard(strategy_ckpt_save_file=tmp_path / name)
    annotated().compile(X)
    shard()
    assert strategies(net) != CUTS
    shard(mode, strategy_ckpt_load_file=tmp_path / name)
    assert strategies(net) == CUTS
    assert_allclose(net(X).asnumpy(), expected, rtol=1e-5)
    assert strategies(Net(scale=((8, 1), (1,)))) == (CUTS[0], [[8, 1], [1]])


def test_a_file_for_more_ranks_is_refused():
    shard(device_num=4, strategy_ckpt_load_file=STORED)
    with pytest.raises(RuntimeError, match=r"'MatMul'.*strategy\.pb.*4 ranks"):
        Net().compile(X)


@pytest.mark.parametrize("name", ["bad.ckpt", "bad.json"])
@pytest.mark.parametrize(
    "contents",
    [
        None,
        b"",
        b"[1, 2]",
        STORED.read_bytes()[:-3],
        STORED.read_bytes().replace(b"\x08\x02", b"\x08\x00"),
        b'{"current_stage": 0, "parallel_layout_item": {"w": {"dev_matrix": [2], '
        b'"tensor_map": [1]}}}',
    ],
    ids=["missing", "empty", "other", "cut off", "zero cuts", "wrong axis"],
)
def test_a_damaged_file_is_named(tmp_path, name, contents):
    if contents is not None:
        (tmp_path / name).write_bytes(contents)
    for read in ms.build_searched_strategy, ms.restore_group_info_list:
        with pytest.raises(ValueError, match=name):
            read(tmp_path / name)
    shard(strategy_ckpt_load_file=tmp_path / name)
    with pytest.raises(RuntimeError, match=name):
        Net().compile(X)


@pytest.mark.parametrize("level", [None, "level1", "level3"])
def test_the_ranks_checkpoints_join_into_the_trained_weights(tmp_path, level):
    config = {"optimizer_level": level or "level1"}
    shard(
        strategy_ckpt_save_file=tmp_path / "strategy.ckpt",
        enable_parallel_optimizer=level is not None,
        parallel_optimizer_config=config,
    )
    net = annotated()
    step = nn.TrainOneStepCell(net, nn.Momentum(net.trainable_params(), 0.01, 0.9))
    step(X)
    files = [tmp_path / f"rank{rank}.ckpt" for rank in range(8)]
    for rank, path in enumerate(files):
        ms.set_auto_parallel_context(global_rank=rank)
        ms.save_checkpoint(step, path, integrated_save=False)
    strategy = ms.build_searched_strategy(tmp_path / "strategy.ckpt")
    assert set(strategy) == {"w1", "w2", "moments.w1", "moments.w2"}
    for name in strategy:
        merged = ms.merge_sliced_parameter([ms.load_checkpoint(f)[name] for f in files], strategy)
        assert_array_equal(merged.asnumpy(), step.parameters_dict()[name].asnumpy(), strict=True)
    ms.reset_auto_parallel_context()
    fresh = Net()
    ms.load_distributed_checkpoint(fresh, files, None, tmp_path / "strategy.ckpt")
    assert_array_equal(fresh.w1.asnumpy(), net.w1.asnumpy())


def test_an_evaluation_in_other_layouts_does_not_spoil_the_ranks_checkpoints(tmp_path):
    shard(strategy_ckpt_save_file=tmp_path / "strategy.ckpt")
    net, mesh = Net(((1, 2), (2, 4))), ms.Layout((4, 2), ("columns", "rows"))
    step = nn.TrainOneStepCell(net, nn.Momentum(net.trainable_params(), 0.01, 0.9))
    step(X)
    # Its slices have the shapes of the step's, on other ranks.
    other = ops.MatMul().shard((mesh("None", "rows"), mesh("rows", "columns")))
    ms.jit(lambda x: other(x, net.w1))(X)
    files = [tmp_path / f"rank{rank}.ckpt" for rank in range(8)]
    for rank, path in enumerate(files):
        ms.set_auto_parallel_context(global_rank=rank)
        ms.save_checkpoint(step, path, integrated_save=False)
    strategy = ms.build_searched_strategy(tmp_path / "strategy.ckpt")
    for name in "w1", "moments.w1":
        merged = ms.merge_sliced_parameter([ms.load_checkpoint(f)[name] for f in files], strategy)
        assert_array_equal(merged.asnumpy(), step.parameters_dict()[name].asnumpy(), strict=True)


def test_merging_without_a_strategy_and_its_refusals():
    rows = [Parameter(Tensor([[float(rank), 0]]), "w1") for rank in range(3)]
    assert ms.parallel.merge_sliced_parameter(rows).tolist() == [[0, 0], [1, 0], [2, 0]]
    strategy = ms.build_searched_strategy(STORED)
    with pytest.raises(ValueError, match="8 ranks"):
        ms.merge_sliced_parameter(rows, strategy)
    with pytest.raises(KeyError, match="w3"):
        ms.merge_sliced_parameter([Parameter(X, "w3")], strategy)
    with pytest.raises(ValueError, match="no slice"):
        ms.merge_sliced_parameter([*rows, Parameter(X, "w1")])
    with pytest.raises(TypeError, match="Parameter"):
        ms.merge_sliced_parameter([X])


def test_the_group_file_lists_the_ranks_with_equal_slices(tmp_path):
    shard(global_rank=5, group_ckpt_save_file=tmp_path / "groups.pb")
    net = Net(((2, 1), (1, 4)), ((2, 4), (4,)))
    net(X)
    slices = [held.tolist() for held in net.w1.slices()]
    equal = [rank for rank in range(8) if slices[rank] == slices[5]]
    assert ms.restore_group_info_list(tmp_path / "groups.pb") == equal == [1, 5]


def test_blocks_by_tensor_map_are_those_that_ranks_hold():
    shard()
    net = annotated()
    net(X)
    layout, held = net.parameter_layout_dict["w1"], net.w1.slices()
    for rank in range(8):
        assert _tensor._load_tensor_by_layout(net.w1, layout, rank).tolist() == held[rank].tolist()
    assert _tensor._reshape_param_data(ops.concat(held), *layout[:2]).tolist() == net.w1.tolist()


@pytest.mark.parametrize("axis", [0, 1])
@pytest.mark.parametrize("runs", [False, True])
def test_a_cut_out_of_rank_order_is_merged_rightly_or_left_out(tmp_path, capfd, axis, runs):
    shard(device_num=4, strategy_ckpt_save_file=tmp_path / "strategy.ckpt")
    layout, names = ms.Layout((2, 2), ("a", "b")), ["None"] * 3
    names[axis + 1] = ("b", "a")
    net = Net((layout(*names[:2]), layout(*names[1:])))
    (net if runs else net.compile)(X)
    assert net.parameter_layout_dict["w1"][1][axis] == (0, 1)
    slices = []
    for rank in range(4):
        ms.set_auto_parallel_context(global_rank=rank)
        ms.save_checkpoint(net, tmp_path / "own.ckpt", integrated_save=False)
        slices.append(ms.load_checkpoint(tmp_path / "own.ckpt")["w1"])
    assert ops.concat([slices[r] for r in (0, 2, 1, 3)], axis).tolist() == net.w1.tolist()
    strategy = ms.build_searched_strategy(tmp_path / "strategy.ckpt")
    if axis == 0:
        assert ms.merge_sliced_parameter(slices, strategy).tolist() == net.w1.tolist()
    else:
        assert "w1" not in strategy and "leaves out w1" in capfd.readouterr().err


READER = """
import mindspore as ms
for name in "saved.ckpt", "saved.json":
    slices = [ms.load_checkpoint(f"rank{rank}.ckpt")["w1"] for rank in range(8)]
    print(ms.merge_sliced_parameter(slices, ms.build_searched_strategy(name)).tolist())
print(list(ms.restore_group_info_list("groups.pb")))
"""


@pytest.mark.skipif("MINDSPORE_PYTHON" not in os.environ, reason="MINDSPORE_PYTHON is not set")
def test_mindspore_merges_by_our_files(tmp_path):
    net = annotated()
    for name in "saved.ckpt", "saved.json":
        shard(strategy_ckpt_save_file=tmp_path / name, group_ckpt_save_file=tmp_path / "groups.pb")
        net(X)
    for rank in range(8):
        ms.set_auto_parallel_context(global_rank=rank)
        ms.save_checkpoint(net, tmp_path / f"rank{rank}.ckpt", integrated_save=False)
    command = [os.environ["MINDSPORE_PYTHON"], "-c", READER]
    run = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert run.stdout.splitlines() == [str(net.w1.tolist())] * 2 + ["[0]"], run.stderr
