"""The parallel optimizer, gradient accumulation, and gradients that share an all-reduce."""

import gc

import numpy as np
import pytest
from staged_nets import OPTIMIZERS, WIDTH, Case, Net, assert_alike, batch, check, training_step

import sporeling as ms
from sporeling import Tensor, nn, ops
from sporeling.runtime import rank_stats, reset_rank_stats

MODES = ["semi_auto_parallel", "data_parallel"]


def enter(mode, ranks, level=0, **config):
    ms.set_context(mode=ms.GRAPH_MODE)
    ms.set_auto_parallel_context(
        parallel_mode=mode,
        device_num=ranks,
        enable_parallel_optimizer=level > 0,
        parallel_optimizer_config={"optimizer_level": f"level{level or 1}", **config},
    )


def dense_step(layers, width, micro=1, optimizer=nn.Adam):
    net = nn.SequentialCell([nn.Dense(width, width, activation="tanh") for _ in range(layers)])
    loss = nn.WithLossCell(net, nn.MSELoss())
    loss = nn.GradAccumulationCell(loss, micro) if micro > 1 else loss
    return nn.TrainOneStepCell(loss, optimizer(net.trainable_params(), 1e-3))


def measured(step, x):
    """The most that a rank holds during a step and after it, and what `explain` predicts."""
    gc.collect()
    before = np.array([rank.memory_allocated for rank in rank_stats()])
    reset_rank_stats()
    step(x, x), step(x, x)
    after, peak, _ = np.array(rank_stats()).T
    predicted = ms.explain(step, x, x).to_dict()["peak_bytes_per_rank"]
    return (peak - before).max(), (after - before).max(), predicted


@pytest.mark.parametrize("level", [0, 1, 2, 3])
@pytest.mark.parametrize(
    "mode, ranks, micro",
    [(MODES[0], 4, 1), (MODES[0], 8, 3), (MODES[1], 4, 1), (MODES[1], 4, 6)],
)
def test_model_state_stays_within_the_bounds_of_zero(mode, ranks, micro, level):
    enter(mode, ranks, level)
    layers, layer = 12, 256 * 257
    peak, at_rest, predicted = measured(dense_step(layers, 256, micro), ops.randn(micro, 256))
    bound = [16, 8 + 8 / ranks, 4 + 12 / ranks, 16 / ranks][level]
    if mode == "data_parallel" and micro > 1 and level:
        bound += 4 / ranks  # The finished shards of the gradients lie beside their running sums.
    stored = [12, 4 + 8 / ranks, 4 + 8 / ranks, 12 / ranks][level]
    assert at_rest == pytest.approx(stored * layers * layer, rel=0.01)
    # Beside the model's state, one layer's weight and gradient are at work whole.
    assert peak <= bound * layers * layer + 2.5 * 4 * layer
    assert peak == pytest.approx(predicted, rel=0.01)


@pytest.mark.parametrize("mode", MODES)
def test_an_update_in_ordinary_operators_gathers_the_weights_in_place(mode):
    enter(mode, 8, 1)
    step = dense_step(12, 128, optimizer=nn.AdamWeightDecay)
    peak, _, predicted = measured(step, ops.randn(1, 128))
    assert peak < 8 * 12 * 128 * 129  # Two copies of the weights would take that much.
    assert peak == pytest.approx(predicted, rel=0.01)


def keeping_the_old_weight(weight, spare, gradient):
    ops.assign(spare, weight)
    ops.assign(weight, weight - gradient)
    return spare[1:]


def swapping(weight, spare, gradient):
    old = spare * 1
    ops.assign(spare, weight - gradient)
    ops.assign(weight, old + gradient)
    return old


def writing_one_value_twice(weight, spare, gradient):
    new = weight - gradient + spare
    ops.assign(spare, new)
    ops.assign(weight, new)
    return gradient


@pytest.mark.parametrize("update", [keeping_the_old_weight, swapping, writing_one_value_twice])
@pytest.mark.parametrize("level", [1, 3])
def test_a_gather_in_place_spoils_no_other_value(update, level):
    def results():
        ms.set_seed(0)
        weight, spare = (ms.Parameter(ops.randn(4, 4), name) for name in ("weight", "spare"))
        gradient = ms.grad(lambda x: ops.tanh(x @ weight).mean(), None, weight)
        step = ms.jit(lambda x: update(weight, spare, gradient(x)))
        returned = [step(ops.randn(4, 4)).tolist() for _ in range(2)]
        return *returned, weight.tolist(), spare.tolist()

    expected = results()
    enter(MODES[0], 4, level)
    ms.set_auto_parallel_context(full_batch=True)
    for found, wanted in zip(results(), expected, strict=True):
        np.testing.assert_allclose(found, wanted, atol=1e-5)


@pytest.mark.parametrize("optimizer", [nn.AdamWeightDecay, nn.Lamb, nn.RMSProp])
@pytest.mark.parametrize("level", [0, 3])
def test_state_that_ordinary_operators_update_is_cut_as_its_weight_is(optimizer, level):
    enter(MODES[0], 8, level)
    step, x = dense_step(1, 16, optimizer=optimizer), ops.ones((1, 16))
    step.network.backbone_network[0].matmul.shard(((2, 1), (4, 1)))
    plan = ms.explain(step, x, x)
    assert {each["slice_shape"] for each in plan.layouts("0.weight")} == {(2 if level else 4, 16)}
    assert "update" not in [c["phase"] for c in listed(step, (x, x), "AllGather")]


def listed(step, inputs, kind):
    return [c for c in ms.explain(step, *inputs).to_dict()["collectives"] if c["kind"] == kind]


def test_level_3_gathers_each_weight_for_each_pass_that_reads_it():
    enter(MODES[0], 4, 3)
    x = ops.ones((2, 8))
    plan = ms.explain(dense_step(3, 8), x, x).to_dict()
    steps = sorted(plan["collectives"] + plan["operators"], key=lambda step: step["position"])
    letters = {"AllGather": "g", "ReduceScatter": "s", "MatMul": "M"}
    is_bias = lambda step: len(step.get("input_shape", (0, 0))) < 2  # noqa: E731
    order = [letters.get(s.get("kind") or s["name"], "") for s in steps if not is_bias(s)]
    assert "".join(order) == "gMgMgM" + "gMMs" * 2 + "Ms"


@pytest.mark.parametrize("optimizer", sorted(OPTIMIZERS))
@pytest.mark.parametrize("level", [1, 2, 3])
@pytest.mark.parametrize("features", [(), ("clip", "norm")])
def test_data_parallel_trains_as_it_does_without(optimizer, level, features):
    case = Case(data=3, micro=2, optimizer=optimizer, features=features)

    def trained(level):
        enter(MODES[1], 3, level)
        ms.set_context(mode=ms.PYNATIVE_MODE)
        ms.set_auto_parallel_context(gradients_mean=True)
        step = training_step(case)
        for seed in range(2):
            step(*(ops.ReduceScatter()(x) for x in batch(case, seed)))
        return step, {p.name: p.asnumpy() for p in step.get_parameters()}

    step, got = trained(level)
    assert_alike(got, trained(0)[1])
    state = [p for p in step.optimizer.get_parameters() if p.name.endswith(".blocks.0.up")]
    assert state and all(p.slices()[0].shape == (WIDTH // 3, WIDTH) for p in state)
    assert step.weights[0].slices()[0].shape == (WIDTH // 3 if level == 3 else WIDTH, WIDTH)


@pytest.mark.parametrize("optimizer", ["adam", "handmade"])
def test_clipping_and_norms_gather_no_gradient(optimizer):
    case = Case(data=4, level=2, optimizer=optimizer, features=("clip",))
    step = check(case)
    assert len(listed(step, batch(case), "AllGather")) == len(step.weights)


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize("level", [1, 3])
def test_layouts_omit_the_cut_and_name_its_group(mode, level):
    enter(mode, 4, level)
    step, x = dense_step(1, 8), ops.ones((2, 8))
    step(x, x)
    for name in "0.weight", "moment1.0.weight":
        assert step.parameter_layout_dict[name] == ([4], [-1, -1], [8, 8], 0, True, "4-1")
    assert step.optimizer.moment1[0].layout.slice_shape == [2, 8]


def test_the_cut_joins_that_of_a_strategy():
    step = check(Case(data=2, model=3, level=3))
    assert step.parameter_layout_dict["blocks.0.down"][:3] == ([2, 3], [0, -1], [4, WIDTH])
    assert step.network.network._backbone.blocks[0].down.layout.slice_shape == [2, WIDTH]


@pytest.mark.parametrize("mode", MODES)
def test_settings_choose_what_is_cut_and_over_how_many(mode):
    enter(mode, 8, 1, parallel_optimizer_threshold=1, optimizer_weight_shard_size=2)
    step, x = dense_step(2, 32), ops.ones((2, 32))
    step(x, x)
    shapes = [moment.slices()[0].shape for moment in step.optimizer.moment1]
    assert shapes == [(16, 32), (32,), (16, 32), (32,)]
    step.weights[0].parallel_optimizer = False
    step(x, x)
    assert step.optimizer.moment1[0].slices()[0].shape == (32, 32)


def test_another_axis_is_cut_if_the_first_does_not_divide():
    enter(MODES[0], 4, 1)
    net = nn.Dense(8, 3)
    step = nn.TrainOneStepCell(net, nn.Adam(net.trainable_params()))
    step(ops.ones((2, 8)))
    assert [moment.layout.slice_shape for moment in step.optimizer.moment1] == [[3, 2], [3]]


def test_inference_leaves_weights_of_level_3_in_their_shards():
    case = Case(data=2, model=2, level=3)
    net, x = check(case).network.network._backbone, batch(case)[0]
    shapes = [weight.layout.slice_shape for weight in net.trainable_params()]
    got = net(x).asnumpy()
    assert [weight.layout.slice_shape for weight in net.trainable_params()] == shapes
    ms.reset_auto_parallel_context()
    np.testing.assert_allclose(got, net(x).asnumpy())


@pytest.mark.parametrize("mode", MODES)
def test_a_checkpoint_holds_whole_tensors_and_resumes(mode, tmp_path):
    enter(mode, 4, 3)
    step, resumed, x = dense_step(2, 8), dense_step(2, 8), ops.randn(2, 8)
    step(x, x)
    ms.save_checkpoint(step, tmp_path / "step.ckpt")
    assert ms.load_checkpoint(tmp_path / "step.ckpt", resumed)["moment2.0.weight"].shape == (8, 8)
    step(x, x), resumed(x, x)
    assert_alike(*({p.name: p.asnumpy() for p in s.get_parameters()} for s in (step, resumed)))


@pytest.mark.parametrize("mode", ["stand_alone", "hybrid_parallel"])
def test_modes_without_replicas_refuse_it(mode):
    enter(mode, 2, 1)
    with pytest.raises(RuntimeError, match="enable_parallel_optimizer"):
        dense_step(1, 4)


@pytest.mark.parametrize("features", [(), ("tied",)])
@pytest.mark.parametrize("level", [0, 1])
def test_accumulated_gradients_are_reduced_once(features, level):
    def sent(micro):
        case = Case(data=4, micro=micro, level=level, features=features)
        step = check(case)
        reset_rank_stats()
        step(*batch(case))
        return rank_stats()[0].bytes_sent

    assert sent(5) == sent(1)


def test_gradients_of_half_precision_layers_are_reduced_once():
    enter(MODES[0], 4)
    step, x = dense_step(2, 8, micro=4), ops.ones((4, 8))
    step.network.network._backbone.to_float(ms.float16)
    assert {c["repeats"] for c in listed(step, (x, x), "AllReduce")} == {1}


@pytest.mark.parametrize("parallel_mode", ["stand_alone", *MODES])
def test_accumulation_steps_average_over_the_batch(parallel_mode, mode):
    case = Case(micro=3, optimizer="sgd")

    def trained(steps):
        ms.set_auto_parallel_context(
            parallel_mode=parallel_mode, device_num=2, grad_accumulation_step=steps
        )
        net = Net(case)
        step = nn.TrainOneStepCell(
            nn.WithLossCell(net, nn.MSELoss()), nn.SGD(net.trainable_params())
        )
        loss = mode(step)(*batch(case))
        products = ms.explain(step, *batch(case)).to_dict()["operators"]
        count = sum(op["repeats"] for op in products if op["name"] == "MatMul")
        return count, {"loss": loss.asnumpy()} | {p.name: p.asnumpy() for p in net.get_parameters()}

    (once, expected), (thrice, got) = trained(1), trained(3)
    assert thrice == 3 * once
    assert_alike(got, expected)


def reduced_sizes(mode, prepare=lambda step: None, width=4, **context):
    """The elements in each all-reduce of three layers' gradients, which must not change a value."""
    results = []
    for settings in {"comm_fusion": {"openstate": False}}, context:
        ms.reset_auto_parallel_context()
        enter(mode, 4)
        ms.set_auto_parallel_context(**settings)
        ms.set_seed(1)
        step, x = dense_step(3, width), Tensor(np.eye(2, width, dtype=np.float32))
        prepare(step)
        step(x, x)
        results.append([weight.asnumpy().tolist() for weight in step.weights])
    assert results[0] == results[1]
    shapes = [c["input_shape"] for c in listed(step, (x, x), "AllReduce") if c["input_shape"]]
    return sorted(int(np.prod(shape)) for shape in shapes)


@pytest.mark.parametrize("mode", MODES)
def test_buckets(mode):
    def rule(name, config):
        return {"comm_fusion": {"allreduce": {"mode": name, "config": config}}}

    def by_layer(step):
        layers = step.network._backbone
        layers[0].set_comm_fusion(0), layers[1].set_comm_fusion(2)

    assert reduced_sizes(mode) == [60]
    assert reduced_sizes(mode, comm_fusion={"openstate": False}) == [4, 4, 4, 16, 16, 16]
    assert reduced_sizes(mode, all_reduce_fusion_config=[1, 4]) == [16, 20, 24]
    assert reduced_sizes(mode, **rule("index", [2])) == [20, 40]
    assert reduced_sizes(mode, by_layer) == [4, 16, 20, 20]
    assert reduced_sizes(mode, width=320) == [960] + [320 * 320] * 3
    assert len(sizes := reduced_sizes(mode, width=320, **rule("size", 1))) == 2
    assert max(sizes) * 4 <= 1 << 20
