"""What a profile counts in eager, graph and sharded runs. Times are only checked for sense."""

import json
import sys
import threading

import numpy as np
import pytest

import sporeling as ms
from sporeling import Tensor, nn, ops


def rows(profile, by):
    return {row["name"]: row for row in profile.to_dict()[by]}


def next_line():
    return f"{__file__}:{sys._getframe(1).f_lineno + 1}"


def ones(*shape):
    return Tensor(np.ones(shape, np.float32))


class Net(nn.Cell):
    def __init__(self):
        super().__init__()
        self.first, self.second = nn.Dense(8, 16), nn.Dense(16, 4)

    def construct(self, x):
        return self.second(self.first(x))


def test_calls_and_bytes_go_to_the_operator_and_its_line(mode):
    lines = []

    def work(x, y):
        if not lines:
            lines.append(next_line())
        return ops.matmul(x, y)

    work, x, y = mode(work), ones(4, 8), ones(8, 2)
    work(x, y)
    with ms.profile() as profile:
        for _ in range(3):
            work(x, y)
    work(x, y)
    for row in rows(profile, "operator")["MatMul"], rows(profile, "line")[lines[0]]:
        assert (row["calls"], row["bytes"]) == (3, 3 * 4 * (32 + 16 + 8))
    facts = profile.to_dict()
    assert 0 < facts["total"]["seconds"] <= facts["elapsed_seconds"]


def test_cells_and_gradients_are_told_apart(mode):
    net, x = Net(), ones(4, 8)
    step = mode(ms.value_and_grad(net, None, net.trainable_params()))
    step(x)
    with ms.profile() as profile:
        step(x)
    assert {"Default/first-Dense", "Default/second-Dense"} <= rows(profile, "cell").keys()
    assert rows(profile, "operator")["MatMul (backward)"]["calls"] == 3
    for by in "operator", "cell", "line":
        total = sum(row["seconds"] for row in rows(profile, by).values())
        assert total == pytest.approx(profile.to_dict()["total"]["seconds"])


def test_a_fused_kernel_is_one_call_that_its_lines_share():
    @ms.jit
    def work(x):
        y = x.exp()
        return y.tanh()

    work(ones(8))
    with ms.profile() as profile:
        work(ones(8))
    assert {name: row["calls"] for name, row in rows(profile, "operator").items()} == {
        "Exp+Tanh": 1
    }
    assert [row["bytes"] for row in rows(profile, "line").values()] == [32, 32]


def test_copies_there_and_back_are_counted(mode):
    on_gpu = ops.ReLU().set_device("GPU")
    work = mode(lambda x: on_gpu(ops.matmul(x, x)).softmax(0))
    work(ones(8, 8))
    with ms.profile() as profile:
        work(ones(8, 8))
    total = profile.to_dict()["total"]
    assert (total["copies"], total["copied_bytes"]) == (2, 2 * 256)
    assert "copied" in profile.table()


def test_a_sharded_run_has_each_ranks_work_and_what_it_sent(tmp_path):
    ms.set_auto_parallel_context(parallel_mode="semi_auto_parallel", device_num=4, full_batch=True)
    product = ops.MatMul().shard(((1, 4), (4, 1)))
    work, x = ms.jit(lambda x, y: product(x, y)), ones(8, 8)
    work(x, x)
    with ms.profile() as profile:
        work(x, x)
    (collective,) = ms.explain(work, x, x).to_dict()["collectives"]
    reduced = rows(profile, "operator")["AllReduce"]
    assert (reduced["calls"], reduced["sent_bytes"]) == (4, 4 * collective["bytes"])
    profile.save_trace(tmp_path / "trace.json")
    events = json.loads((tmp_path / "trace.json").read_text())["traceEvents"]
    tracks = {e["tid"]: e["args"]["name"] for e in events if e["name"] == "thread_name"}
    products = [e for e in events if e["name"] == "MatMul"]
    assert sorted(tracks[e["tid"]] for e in products) == [f"graph, rank {r}" for r in range(4)]
    assert all(e["ph"] == "X" and e["ts"] >= 0 and e["dur"] >= 0 for e in products)


def test_a_profile_changes_no_result(mode):
    def train():
        ms.set_seed(1)
        net = Net()
        optimizer = nn.Adam(net.trainable_params())
        step = mode(nn.TrainOneStepCell(nn.WithLossCell(net, nn.MSELoss()), optimizer))
        return [step(ones(4, 8), ones(4, 4)).item() for _ in range(3)]

    with ms.profile() as profile:
        losses = train()
    assert losses == train()
    assert any("Adam" in name for name in rows(profile, "operator"))


def test_profiles_nest_and_end_on_errors():
    x = ones(2)
    with ms.profile() as outer:
        x + x
        with pytest.raises(ValueError, match="Add"), ms.profile() as inner:
            x + x
            x + ones(3)
        x + x
    assert [rows(p, "operator")["Add"]["calls"] for p in (outer, inner)] == [3, 1]
    assert not ms._state.intercepts


def test_other_threads_are_left_out():
    net = Net()
    with ms.profile() as profile:
        thread = threading.Thread(target=net, args=[ones(4, 8)])
        thread.start()
        thread.join()
    assert profile.to_dict()["total"]["calls"] == 0
    assert "0 calls" in repr(profile)


def test_names_stay_text(tmp_path):
    with ms.profile() as profile:
        exec(compile("x + x", '<b>"quoted"', "exec"), {"x": ones(2)})
    assert "<b>" not in profile._repr_html_() and "&lt;b&gt;" in profile._repr_html_()
    profile.save_trace(tmp_path / "trace.json")
    events = json.loads((tmp_path / "trace.json").read_text())["traceEvents"]
    assert events[-1]["args"]["line"] == '<b>"quoted":1'


def test_misuse_is_named():
    with ms.profile() as profile, pytest.raises(RuntimeError, match="has ended"):
        profile.table()
    with pytest.raises(ValueError, match="'by' must be one of"):
        profile.table("device")
    with pytest.raises(ValueError, match="'rows'"):
        profile.table(rows=0)
    with pytest.raises(RuntimeError, match="records once"), profile:
        pass


def test_a_long_path_keeps_the_cell_that_it_ends_in():
    net = Net()
    for _ in range(6):
        net = nn.SequentialCell(net)
    with ms.profile() as profile:
        net(ones(4, 8))
    for shown in profile.table("cell"), profile._repr_html_():
        assert "…/0-SequentialCell/0-Net/first-Dense" in shown
