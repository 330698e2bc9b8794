"""What `explain` says of time, memory, layouts and costly changes of layout."""

import pytest
from transformer import Transformer, drawn, shaped, training

import sporeling as ms
from sporeling import Parameter, nn, ops

MIB = 1 << 20


def use(ranks, **settings):
    ms.set_auto_parallel_context(
        parallel_mode="semi_auto_parallel", device_num=ranks, full_batch=True, **settings
    )


class Chain(nn.Cell):
    """Two products that are cut as Megatron-LM cuts them, with three operators between."""

    def __init__(self):
        super().__init__()
        self.up, self.down = Parameter(shaped(512, 2048)), Parameter(shaped(2048, 512))
        self.widen = ops.MatMul().shard(((2, 1), (1, 4)))
        self.narrow = ops.MatMul().shard(((2, 4), (4, 1)))
        self.relu, self.tanh, self.square = ops.ReLU(), ops.Tanh(), ops.Square()

    def construct(self, x):
        x = self.relu(self.widen(x, self.up))
        x = self.tanh(x.reshape(8, -1, 2048))
        return self.narrow(self.square(x.reshape(-1, 2048)), self.down)


FIRST_LINE = Chain.construct.__code__.co_firstlineno + 1


def test_the_estimate_of_a_product_and_its_all_reduce_is_the_formulas():
    def estimate(**figures):
        use(8, cluster=ms.Cluster(flops=1e12, latency=1e-3, host_bandwidth=1e9, **figures))
        product = ops.MatMul().shard(((1, 8), (8, 1)))
        return ms.explain(product, shaped(512, 4096), shaped(4096, 512)).to_dict()["estimate"]

    near = estimate()
    assert near["compute"] == pytest.approx(2 * 512**3 / 1e12)
    assert near["communication"] == pytest.approx(6e-3 + 2 * 7 / 8 * MIB / 1e9)
    assert near["seconds"] == near["compute"] + near["communication"]
    # Fours reduce within their hosts, and then pairs reduce a quarter each between the hosts.
    far = estimate(ranks_per_host=4, bandwidth=1e8)
    assert far["communication"] == pytest.approx(6e-3 + 2 * 3 / 4 * MIB / 1e9 + MIB / 4 / 1e8)
    assert estimate(memory_bandwidth=1e9)["compute"] == pytest.approx(3 * MIB / 1e9)


def test_training_counts_the_backward_pass_and_the_gradients_traffic():
    use(4, cluster=ms.Cluster(flops=1e12, memory_bandwidth=1e30, host_bandwidth=1e9, latency=0))
    net = nn.SequentialCell([nn.Dense(512, 512, has_bias=False) for _ in range(2)])
    plan = ms.explain(training(net), shaped(2048, 512)).to_dict()
    assert plan["estimate"]["compute"] == pytest.approx(5 * 2 * 512**3 / 1e12, rel=0.01)
    assert plan["estimate"]["communication"] == pytest.approx(2 * 2 * 3 / 4 * MIB / 1e9)


@pytest.mark.parametrize(
    ("level", "weights", "state"), [(None, 1, 2), ("level1", 1, 2 / 8), ("level3", 1 / 8, 2 / 8)]
)
def test_memory_is_divided_by_its_use(level, weights, state):
    use(8, enable_parallel_optimizer=bool(level))
    ms.set_auto_parallel_context(parallel_optimizer_config={"optimizer_level": level or "level1"})
    net = nn.SequentialCell([nn.Dense(1024, 1024, has_bias=False) for _ in range(4)])
    plan = ms.explain(training(net), shaped(8, 1024)).to_dict()
    memory, whole = plan["memory"], 16 * MIB
    assert sum(memory.values()) == plan["peak_bytes_per_rank"]
    assert memory["weights"] == weights * whole
    assert memory["optimizer_state"] == pytest.approx(state * whole, abs=64)
    assert memory["gradients"] == (whole / 8 if level else whole)


@pytest.mark.parametrize("mode", ["semi_auto_parallel", "data_parallel"])
@pytest.mark.parametrize(("level", "share"), [(None, 1), ("level1", 1), ("level2", 1 / 8)])
def test_the_running_sums_of_micro_batches_count_as_gradients(mode, level, share):
    ms.set_auto_parallel_context(
        parallel_mode=mode,
        device_num=8,
        gradients_mean=True,
        grad_accumulation_step=3,
        enable_parallel_optimizer=bool(level),
        parallel_optimizer_config={"optimizer_level": level or "level1"},
    )
    net = nn.SequentialCell([nn.Dense(1024, 1024, has_bias=False) for _ in range(4)])
    memory = ms.explain(training(net), shaped(3, 1024)).to_dict()["memory"]
    assert memory["gradients"] == share * 16 * MIB


@pytest.mark.parametrize("mode", ["semi_auto_parallel", "data_parallel"])
def test_the_parallel_optimizers_collectives_say_so_and_share_their_rows(mode):
    ms.set_auto_parallel_context(
        parallel_mode=mode,
        device_num=4,
        enable_parallel_optimizer=True,
        parallel_optimizer_config={"optimizer_level": "level3"},
    )
    net = nn.SequentialCell([nn.Dense(4 * n, 4 * n + 4) for n in range(1, 6)])
    plan = ms.explain(training(net), shaped(2, 4))
    gathers = [c for c in plan.to_dict()["collectives"] if c["kind"] == "AllGather"]
    assert {c["reason"] for c in gathers} == {"gathers a weight that the parallel optimizer cut"}
    (row,) = [row for row in str(plan).splitlines() if "ReduceScatter" in row]
    assert row.startswith("10 ") and "the part of a gradient that it updates" in row


def test_the_text_lists_the_users_operators_and_not_a_ranks_steps_in_them():
    use(4)
    pick, drop, table = ops.Gather().shard(((4, 1), (1,))), ops.Dropout(0.5), shaped(64, 8)
    softmax = ops.Softmax().shard((ms.Layout((4,), ("x",))("None", "x"),))
    text = str(ms.explain(lambda at: softmax(drop(pick(table, at, 0))[0]), ops.arange(8)))
    (rows,) = [part for part in text.split("\n\n") if "forward operator" in part]
    assert [row.split()[0] for row in rows.splitlines()[1:]] == ["Gather", "Dropout", "Softmax"]


def test_a_parameter_that_nothing_reads_is_neither_counted_nor_listed():
    use(2)
    spare = Parameter(shaped(1024, 1024), "spare")
    plan = ms.explain(lambda x: (spare * 2, x * 2)[1], shaped(2, 2))
    assert plan.to_dict()["peak_bytes_per_rank"] < MIB and "spare" not in str(plan)


def test_a_view_that_the_backward_pass_reads_is_listed_once():
    use(2, grad_accumulation_step=4)
    plan = ms.explain(training(Transformer(1, 8, 2)), shaped(8, 4, 8)).to_dict()
    turns = [
        op for op in plan["operators"] if (op["name"], op["phase"]) == ("Transpose", "forward")
    ]
    assert [op["repeats"] for op in turns] == [4] * 4


def test_adams_bias_correction_belongs_to_the_update():
    operators = ms.explain(training(nn.Dense(4, 4)), shaped(2, 4)).to_dict()["operators"]
    assert [op["name"] for op in operators if op["phase"] == "forward"] == ["MatMul"]
    assert "Sqrt" in [op["name"] for op in operators if op["phase"] == "update"]


def test_each_collective_has_its_group_and_its_reason():
    use(8)
    first, *_, last = ms.explain(Chain(), shaped(4096, 512)).to_dict()["collectives"]
    assert (first["kind"], first["group"]) == ("AllToAll", "0, 1, 2, 3")
    assert first["reason"] == "moves MatMul's result from [2@4, 4@1] to [8@1, -] for ReLU"
    assert (last["kind"], last["reason"]) == ("AllReduce", "joins MatMul's partial results")


def test_layouts_are_found_by_name_line_and_operator():
    use(8)
    plan = ms.explain(training(Chain()), shaped(4096, 512))
    weight, *moments = plan.layouts("up")
    assert (weight["name"], weight["shape"], weight["slice_shape"]) == (
        "up",
        (512, 2048),
        (512, 512),
    )
    assert (weight["cuts"], weight["replicas"], len(moments)) == ([1, 4], 2, 2)
    assert [(each["name"], each["cuts"]) for each in plan.layouts(line=FIRST_LINE)] == [
        *(("MatMul input 0", [2, 1]), ("MatMul input 1", [1, 4]), ("MatMul output 0", [2, 4])),
        *(("ReLU input 0", [8, 1]), ("ReLU output 0", [8, 1])),
    ]
    assert plan.layouts(line=f"test_explain.py:{FIRST_LINE}") == plan.layouts(line=FIRST_LINE)
    assert plan.layouts(operator="MatMul")[-1]["is_partial"]
    assert plan.layouts(operator="Tanh", phase="backward")[-1]["slice_shape"] == (1, 512, 2048)
    assert "[2@4, -] sum 4@1" in repr(plan.layouts())
    with pytest.raises(ValueError, match="no tensor with name 'sideways'"):
        plan.layouts("sideways")


def kinds(net):
    plan = ms.explain(training(net), shaped(4096, 512)).to_dict()
    return plan, {collective["kind"] for collective in plan["collectives"]}


def test_following_the_advice_removes_the_redistribution_and_saves_what_it_said():
    use(8)
    net = Chain()
    before, found = kinds(net)
    assert "AllToAll" in found and "ReLU.shard(((2, 4),))" in str(
        ms.explain(net, shaped(4096, 512))
    )
    (advice,) = before["advice"]
    for each in advice["annotations"]:
        getattr(net, each["operator"].lower()).shard(tuple(map(tuple, each["strategy"])))
    after, found = kinds(net)
    assert found == {"AllReduce"} and after["advice"] == []
    saved = before["estimate"]["seconds"] - after["estimate"]["seconds"]
    assert advice["saved_seconds"] == pytest.approx(saved)


def test_propagation_is_advised_with_what_it_saves():
    def plan(**settings):
        use(8, **settings)
        return ms.explain(training(Chain()), shaped(4096, 512))

    before, after = plan(), plan(sharding_propagation=True).to_dict()
    saved = before.to_dict()["estimate"]["seconds"] - after["estimate"]["seconds"]
    assert before.to_dict()["saved_by_propagation"] == pytest.approx(saved) and saved > 0
    assert "sharding_propagation=True" in str(before)
    assert "sharding_propagation=True" in before._repr_html_()
    assert after["saved_by_propagation"] is None


def test_one_piece_of_advice_serves_every_layer():
    use(8)
    net = Transformer(4, 512, 8).megatron(2, 4)
    for block in net.blocks:
        block.gelu = ops.GeLU()
    (advice,) = ms.explain(training(net), shaped(8, 512, 512)).to_dict()["advice"]
    (each,) = advice["annotations"]
    assert (each["operator"], each["strategy"]) == ("GeLU", [[2, 4]])
    assert each["scope"].endswith("/*-Block")


def test_the_text_does_not_grow_with_the_layers_or_the_ranks():
    def text(layers, ranks):
        use(ranks)
        net = Transformer(layers, 1024, 8).megatron(ranks // 8, 8)
        return str(ms.explain(training(net), shaped(ranks, 16, 1024)))

    deep = text(24, 4096)
    assert len(deep.splitlines()) == len(text(2, 16).splitlines()) < 80
    assert "24     blocks.*.up.weight" in deep and "an estimated" in deep


def test_a_pipeline_is_shown_by_stage_with_its_bubble():
    def plan(micro_batches):
        net = nn.SequentialCell([nn.Dense(1024, 1024) for _ in range(4)])
        for stage, layer in enumerate(net):
            layer.pipeline_stage = stage
        step = nn.PipelineCell(net, micro_batches)
        return ms.explain(step, shaped(512 * micro_batches, 1024))

    use(4, pipeline_stages=4, cluster=ms.Cluster(flops=1e9, latency=0))
    for micro_batches in 1, 2, 8:
        found = plan(micro_batches).to_dict()
        share = found["estimate"]["bubble"] / found["estimate"]["seconds"]
        assert share == pytest.approx(3 / (micro_batches + 3), rel=0.01)
    assert [stage["memory"]["weights"] for stage in found["stages"]] == [4 * MIB + 4096] * 4
    assert [stage["bytes_sent"] for stage in found["stages"]] == [16 * MIB] * 3 + [0]
    assert "pipeline bubble" in str(plan(8))


def test_the_peak_is_compared_with_the_clusters_memory():
    assert "more than" not in str(ms.explain(ops.exp, drawn(1024)))
    ms.set_auto_parallel_context(cluster=ms.Cluster(memory=4096))
    assert "more than the cluster's 4.0 KiB" in str(ms.explain(ops.exp, drawn(1024)))


@pytest.mark.parametrize(
    ("figures", "error"),
    [
        ({"flops": 0}, ValueError),
        ({"bandwidth": float("nan")}, ValueError),
        ({"latency": -1}, ValueError),
        ({"memory": "16GB"}, TypeError),
        ({"ranks_per_host": 2.5}, TypeError),
    ],
)
def test_a_cluster_refuses_figures_by_name(figures, error):
    with pytest.raises(error, match=next(iter(figures))):
        ms.Cluster(**figures)
