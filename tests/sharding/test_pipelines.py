"""Stages and micro-batches: their values, their order, and what each rank holds and sends."""

import gc
import itertools
import json

import numpy as np
import pytest
from staged_nets import WIDTH, Case, Net, assert_alike, batch, check, train, training_step

import sporeling as ms
from sporeling import Parameter, Tensor, nn, ops
from sporeling.runtime import rank_stats, reset_rank_stats

FOUR = {"stages": 4, "placement": (0, 1, 2, 3)}
TWO = {"stages": 2, "placement": (0, 0, 1, 1)}


def collectives(step, *inputs, kind=None):
    listed = ms.explain(step, *inputs).to_dict()["collectives"]
    return [c for c in listed if kind in (None, c["kind"])]


def timeline(step, inputs, tmp_path):
    """For each rank, the profiler's events in order."""
    step(*inputs)
    with ms.profile() as profile:
        step(*inputs)
    profile.save_trace(tmp_path / "trace.json")
    events = json.loads((tmp_path / "trace.json").read_text())["traceEvents"]
    events = sorted((e for e in events if e["ph"] == "X"), key=lambda e: (e["tid"], e["ts"]))
    return [list(own) for _, own in itertools.groupby(events, lambda e: e["tid"])]


def passes(events):
    """Each run of products in one direction, with its length."""
    runs = itertools.groupby(e["cat"][0].upper() for e in events if "MatMul" in e["name"])
    return [(phase, len(list(products))) for phase, products in runs]


@pytest.mark.parametrize(
    "scheduler, orders",
    [
        ("1f1b", ["FFFFBFBFBBBB", "FFFBFBFBFBBB", "FFBFBFBFBFBB", "FBFBFBFBFBFB"]),
        ("gpipe", ["FFFFFFBBBBBB"] * 4),
    ],
)
def test_each_stage_runs_its_own_block_in_the_order_of_the_schedule(scheduler, orders, tmp_path):
    case = Case(**FOUR, micro=6, context={"pipeline_config": {"pipeline_scheduler": scheduler}})
    case.enter()
    ranks = timeline(training_step(case), batch(case), tmp_path)
    assert len(ranks) == 4
    for stage, (events, order) in enumerate(zip(ranks, orders, strict=True)):
        runs = passes(events)
        each = {way: sum(count for p, count in runs if p == way) // case.micro for way in "FB"}
        assert "".join(p * (count // each[p]) for p, count in runs) == order
        cells = {e["args"]["cell"] for e in events if "MatMul" in e["name"]}
        assert [cell.split("/")[-1] for cell in cells] == [f"{stage}-Block"]


class Chain(nn.Cell):
    """A layer on each stage, whose activations far outweigh its weights."""

    def __init__(self, stages, width=16):
        super().__init__()
        self.layers = nn.CellList(
            [nn.Dense(width, width, activation="tanh") for _ in range(stages)]
        )
        for stage, layer in enumerate(self.layers):
            layer.pipeline_stage = stage

    def construct(self, seed):
        x = seed * ops.ones((4096, self.layers[0].in_channels))
        for layer in self.layers:
            x = layer(x)
        return x.sum()


def activations_held(micro, **context):
    """Each stage's peak, counted in the activations of one micro-batch."""
    ms.set_auto_parallel_context(
        parallel_mode="semi_auto_parallel", device_num=4, pipeline_stages=4, **context
    )
    net = Chain(4)
    step = nn.TrainOneStepCell(nn.PipelineCell(net, micro), nn.SGD(net.trainable_params()))
    gc.collect()
    reset_rank_stats()
    before = [rank.memory_allocated for rank in rank_stats()]
    step(ops.ones((micro, 1)))
    peaks = [rank.max_memory_allocated for rank in rank_stats()]
    return (np.array(peaks) - before) / (4096 * 16 * 4)


def test_activations_are_bounded_by_the_stages_and_not_by_the_micro_batches():
    few, many = activations_held(8), activations_held(32)
    np.testing.assert_allclose(many, few, atol=1.05)  # One may be on its way to the next stage.
    # A micro-batch in flight keeps a layer's input and output, and three more are at work.
    assert (many <= 2 * np.array([4, 3, 2, 1]) + 4.1).all()
    assert (activations_held(32, pipeline_config={"pipeline_scheduler": "gpipe"}) > 32).all()


def test_a_rank_holds_only_its_own_stage():
    ms.set_auto_parallel_context(
        parallel_mode="semi_auto_parallel", device_num=4, pipeline_stages=2, full_batch=True
    )
    net = nn.SequentialCell(nn.Dense(64, 128, has_bias=False), nn.Dense(128, 32, has_bias=False))
    net[0].pipeline_stage, net[1].pipeline_stage = 0, 1
    step = nn.TrainOneStepCell(nn.PipelineCell(net, 2), nn.Adam(net.trainable_params()))
    gc.collect()
    before = np.array([rank.memory_allocated for rank in rank_stats()])
    step(ops.ones((4, 64)))
    held = np.array([rank.memory_allocated for rank in rank_stats()]) - before
    assert held == pytest.approx([12 * 64 * 128] * 2 + [12 * 128 * 32] * 2, abs=256)


def test_sends_carry_activations_up_and_gradients_down():
    case = Case(**TWO, data=2, micro=3)
    sends = collectives(check(case), *batch(case), kind="Send")
    slice_bytes = case.rows // 3 // 2 * WIDTH * 8
    found = [(c["stage"], c["phase"], c["repeats"], c["bytes"], c["group_size"]) for c in sends]
    assert found == [(0, "forward", 3, 3 * slice_bytes, 2), (1, "backward", 3, 3 * slice_bytes, 2)]
    assert all("staged_nets.py" in c["source"] for c in sends)


def test_a_skip_connection_goes_straight_to_its_stage():
    case = Case(**FOUR, micro=2, features=("skip",))
    groups = [c["group"] for c in collectives(check(case), *batch(case), kind="Send")]
    assert "0, 2" in groups and len(groups) == 8


def test_a_tied_weight_is_sent_once_and_its_gradient_comes_back_once():
    case = Case(**FOUR, micro=5, features=("tied",))
    sends = collectives(check(case), *batch(case), kind="Send")
    once = [(c["group"], c["input_shape"]) for c in sends if c["repeats"] == 1]
    assert once == [("0, 3", (WIDTH, WIDTH)), ("3, 0", (WIDTH, WIDTH))]


@pytest.mark.parametrize("wrap", [lambda net: net, lambda net: nn.PipelineCell(net, 2)])
def test_inference_gives_one_devices_results(wrap):
    case = Case(**FOUR, data=2, model=2, micro=2, features=("skip", "tied"))
    x = batch(case)[0]
    expected = wrap(Net(case))(x).asnumpy()
    case.enter()
    np.testing.assert_allclose(wrap(Net(case))(x).asnumpy(), expected)


def test_micro_batches_are_consecutive_rows_whose_results_are_added(mode):
    cell = nn.PipelineCell(nn.ReLU(), 3)
    assert mode(cell)(Tensor([1.0, 2.0, 30.0, 40.0, 500.0, -600.0])).tolist() == [531, 42]


def test_gradients_of_inputs_and_of_weights_used_outside_the_micro_batches():
    case = Case(**TWO, data=2, micro=3)

    def gradients():
        net = Net(case)
        cell, weights = (
            nn.PipelineCell(nn.WithLossCell(net, nn.MSELoss()), 3),
            net.trainable_params(),
        )
        of_inputs, of_weights = ms.grad(
            lambda x, y: cell(2 * x, y) / 3 + (weights[0] ** 2).sum(), (0, 1), weights
        )(*batch(case))
        return {str(at): g.asnumpy() for at, g in enumerate([*of_inputs, *of_weights])}

    expected = gradients()
    case.enter()
    assert_alike(gradients(), expected)


def test_a_second_derivative_passes_through_micro_batches():
    case = Case(**TWO, micro=2)

    def second():
        cell = nn.PipelineCell(nn.WithLossCell(Net(case), nn.MSELoss()), 2)
        return ms.grad(lambda x, y: (ms.grad(cell)(x, y) ** 2).sum())(*batch(case)).asnumpy()

    expected = second()
    case.enter()
    np.testing.assert_allclose(second(), expected)


class TwoCalls(nn.TrainOneStepCell):
    """As steps for MindSpore 1 are written: one call for the loss and one for the gradients."""

    def construct(self, *inputs):
        loss = self.network(*inputs)
        self.optimizer(self.grad(self.network, self.weights)(*inputs, ops.ones_like(loss)))
        return loss


class SkipsLargeLosses(nn.TrainOneStepCell):
    def construct(self, *inputs):
        loss, gradients = ms.value_and_grad(self.network, None, self.weights)(*inputs)
        if loss < 10:
            self.optimizer(nn.PipelineGradReducer(self.weights, 2.0)(gradients))
        return loss


@pytest.mark.parametrize("kind", [TwoCalls, SkipsLargeLosses])
@pytest.mark.parametrize("features", [(), ("norm", "dropout")])
def test_steps_that_users_write(kind, features):
    case = Case(**TWO, data=2, micro=3, level=1, features=features)

    def trained():
        plain = training_step(case)
        step = kind(plain.network, plain.optimizer)
        results = train(case, step)
        step(*(x * 100 for x in batch(case)))
        return results | {f"later {p.name}": p.asnumpy() for p in step.get_parameters()}

    expected = trained()
    case.enter()
    assert_alike(trained(), expected)


def test_calling_the_network_twice_costs_nothing_more():
    case = Case(**TWO, micro=3)
    case.enter()
    plain = training_step(case)
    twice = TwoCalls(plain.network, plain.optimizer)
    once, both = (ms.explain(step, *batch(case)).to_dict() for step in (plain, twice))
    products = [sum(op["name"] == "MatMul" for op in plan["operators"]) for plan in (once, both)]
    assert products[0] == products[1] and len(once["collectives"]) == len(both["collectives"])


def test_interleaved_parts_recomputed_blocks_and_stages_by_name():
    case = Case(stages=2, data=2, micro=4)

    def trained():
        net = Net(case)
        net.blocks[1].recompute(), net.blocks[2].recompute()
        parts = nn.MicroBatchInterleaved(nn.WithLossCell(net, nn.MSELoss()), 2)
        names = {f"network._backbone.blocks.{at}": at // 2 for at in range(4)}
        loss = ms.parallel.nn.Pipeline(parts, 2, stage_config=names)
        assert net.blocks[3].pipeline_stage == 1
        return train(case, nn.TrainOneStepCell(loss, nn.SGD(net.infer_param_pipeline_stage())))

    expected = trained()
    case.enter()
    assert_alike(trained(), expected)


def test_a_container_passes_its_stage_to_its_cells():
    class Halves(nn.Cell):
        def __init__(self):
            super().__init__()
            self.early, self.late = (nn.CellList([nn.Dense(4, 4), nn.Dense(4, 4)]) for _ in "ab")
            self.early.pipeline_stage, self.late.pipeline_stage = 0, 1

        def construct(self, x):
            for layer in *self.early, *self.late:
                x = layer(x)
            return x

    Case(stages=2).enter()
    operators = ms.explain(Halves(), ops.ones((2, 4))).to_dict()["operators"]
    assert [op["stage"] for op in operators if op["name"] == "MatMul"] == [0, 0, 1, 1]


def test_each_rank_brings_its_own_rows_from_a_dataset():
    case = Case(**TWO, data=2, micro=2)
    x, y = (tensor.asnumpy() for tensor in batch(case))

    def fitted(**shards):
        step = training_step(case)
        rows = ms.dataset.NumpySlicesDataset((x, y), shuffle=False, **shards)
        ms.Model(step).train(2, rows.batch(case.rows // shards.get("num_shards", 1)))
        return {p.name: p.asnumpy() for p in step.get_parameters()}

    expected = fitted()
    case.enter()
    ms.set_auto_parallel_context(full_batch=False, global_rank=3)
    assert_alike(fitted(num_shards=2, shard_id=1), expected)
    with pytest.raises(ValueError, match="num_shards=2"):
        fitted(num_shards=4, shard_id=3)


def test_results_by_rank_can_be_used_eagerly_and_passed_on():
    case = Case(**TWO, data=2)
    x = batch(case)[0]
    expected = Net(case)(Net(case)(x) + 1).asnumpy()
    case.enter()
    ms.set_auto_parallel_context(full_batch=False, global_rank=2)
    np.testing.assert_allclose(Net(case)(Net(case)(x) + 1).asnumpy(), expected)


@pytest.mark.parametrize("level", [0, 1, 3])
def test_a_merged_checkpoint_resumes_on_another_arrangement(level, tmp_path):
    case = Case(**TWO, data=2, model=2, micro=2, level=level, features=("tied",))
    step = check(case)
    ms.save_checkpoint(step, tmp_path / "step.ckpt")
    expected = train(case, step)
    other = Case(**FOUR, data=4, micro=2, level=2, features=("tied",))
    ms.reset_auto_parallel_context()
    other.enter()
    resumed = training_step(other)
    ms.load_checkpoint(tmp_path / "step.ckpt", resumed)
    assert_alike(train(other, resumed), expected)


@pytest.mark.parametrize("level", [0, 1, 3])
def test_a_failure_in_the_last_micro_batch_changes_no_stage(level):
    class Picks(nn.Cell):
        def __init__(self, net):
            super().__init__()
            self.net = net

        def construct(self, x, columns):
            return ops.gather(self.net(x), columns, 1).sum()

    case = Case(**TWO, data=2, micro=4, level=level, features=("norm",))
    case.enter()
    net = Net(case).set_train()
    step = nn.TrainOneStepCell(nn.PipelineCell(Picks(net), 4), nn.Adam(net.trainable_params()))
    step(batch(case)[0], Tensor([0, 1, 2, 3]))
    before = {p.name: p.asnumpy().copy() for p in step.get_parameters()}
    with pytest.raises(RuntimeError, match="99"):
        step(batch(case)[0], Tensor([0, 1, 2, 99]))
    for parameter in step.get_parameters():
        np.testing.assert_array_equal(parameter.asnumpy(), before[parameter.name])


def test_a_weight_that_is_returned_keeps_its_old_value():
    case = Case(**TWO, data=2, micro=2, level=1)
    case.enter()
    step = training_step(case)
    weight = step.weights[0]

    def look_then_train(*inputs):
        old, turned = weight + 0, weight.T.copy()
        step(*inputs)
        return old, turned

    for _ in range(3):
        before = weight.asnumpy().copy()
        old, turned = ms.jit(look_then_train)(*batch(case))
        assert (weight.asnumpy() != before).any()
        assert (old.asnumpy() == before).all() and (turned.asnumpy() == before.T).all()


class Counts(nn.Cell):
    def __init__(self, keeps):
        super().__init__()
        self.weight, self.keeps = Parameter(Tensor([2.0])), keeps
        self.state = Parameter(Tensor([1.0]), requires_grad=False)

    def construct(self, x):
        y = x * self.weight * self.state
        ops.assign(self.state, self.keeps(y))
        return y


def test_each_micro_batch_reads_what_the_one_before_wrote():
    Case(stages=2).enter()
    net = Counts(ops.stop_gradient)
    gradient = ms.grad(nn.PipelineCell(net, 3), None, net.weight)(Tensor([1.0, 2.0, 3.0]))
    assert (net.state.tolist(), gradient.tolist()) == ([48], [1 + 2 * 2 + 3 * 8])


def test_every_micro_batch_prints(capsys):
    Case(stages=2, data=2).enter()
    cell = nn.PipelineCell(Counts(lambda y: print("y", y.sum()) or y.sum().reshape(1)), 2)
    cell(Tensor([1.0, 1.0, 3.0, 4.0])), cell(Tensor([0.0, 1.0, 1.0, 1.0]))
    assert capsys.readouterr().out == "y 4.0\ny 56.0\ny 112.0\ny 448.0\n"


def test_a_dump_has_every_micro_batch_and_changes_no_value(tmp_path, monkeypatch):
    case = Case(**TWO, data=2, micro=3, level=1)
    settings = {"path": str(tmp_path), "net_name": "net", "iteration": "0", "input_output": 2}
    settings |= {
        "dump_mode": 1,
        "kernels": ["tanh"],
        "support_device": [0, 1, 2, 3],
        "op_debug_mode": 0,
    }
    config = {
        "common_dump_settings": settings,
        "e2e_dump_settings": {"enable": True, "trans_flag": True},
    }
    expected = train(case, training_step(case))
    (tmp_path / "dump.json").write_text(json.dumps(config))
    monkeypatch.setenv("MINDSPORE_DUMP_CONFIG", str(tmp_path / "dump.json"))
    case.enter()
    assert_alike(train(case, training_step(case)), expected)
    for rank, blocks in enumerate(["01", "01", "23", "23"]):
        names = [path.name for path in (tmp_path / f"rank_{rank}").rglob("Tanh.*.npy")]
        assert sorted(name.split("-Block")[0][-1] for name in names) == sorted(blocks * 3)


def test_a_gradient_between_micro_batches_is_refused():
    Case(stages=2).enter()
    net = Counts(lambda y: y)
    with pytest.raises(RuntimeError, match="stop_gradient"):
        ms.grad(nn.PipelineCell(net, 3), None, net.weight)(Tensor([1.0, 2.0, 3.0]))


def test_a_value_that_leaves_its_micro_batch_by_a_side_door_is_refused():
    kept = []
    cell = nn.PipelineCell(Counts(lambda y: kept.append(y) or ops.stop_gradient(y)), 2)
    Case(stages=2).enter()
    with pytest.raises(RuntimeError, match="belongs to one micro-batch"):
        ms.jit(lambda x: cell(x) + kept[-1])(Tensor([1.0, 2.0]))


@pytest.mark.parametrize(
    "case, settings, error, message",
    [
        (Case(**TWO, micro=3), {}, ValueError, r"shape \(4, 12\) does not divide into 3"),
        (Case(stages=2, placement=(0, 0, 1, 2)), {}, RuntimeError, "pipeline_stage 2, but"),
        (Case(**TWO), {"device_num": 3}, RuntimeError, "3 ranks do not divide into 2"),
    ],
)
def test_refusals(case, settings, error, message):
    case.enter()
    ms.set_auto_parallel_context(**settings)
    with pytest.raises(error, match=message):
        training_step(case)(*batch(Case(micro=2)))
    ms.reset_auto_parallel_context()
    check(Case(**TWO, micro=2))


def test_bad_arguments():
    with pytest.raises(ValueError, match="micro_size"):
        nn.PipelineCell(nn.ReLU(), 0)
    with pytest.raises(TypeError, match="network"):
        nn.GradAccumulationCell(ops.relu, 2)
    with pytest.raises(KeyError, match="no cell 'block'"):
        nn.PipelineCell(Net(Case()), 2, {"block": 0})
    with pytest.raises(ValueError, match="pipeline_stage"):
        nn.ReLU().pipeline_stage = -1


def test_compiling_does_not_grow_with_ranks_or_micro_batches():
    def operators(data, micro):
        case = Case(**FOUR, data=data, micro=micro, level=2)
        case.enter()
        x = ms.common.initializer.initializer("zeros", (case.rows, WIDTH), ms.float64)
        return len(ms.explain(training_step(case), x, x).to_dict()["operators"])

    assert operators(4, 2) == operators(12, 2) == operators(4, 1000)
