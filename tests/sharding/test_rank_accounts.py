"""What `explain` predicts is what the ranks send and hold, up to a thousand ranks."""

import gc
import os
import subprocess
import sys

import numpy as np
import pytest
from staged_nets import batch, training_step
from test_staged_random import random_case

import sporeling as ms
from sporeling import Parameter, Tensor, nn, ops
from sporeling.common.initializer import Normal, initializer
from sporeling.runtime import rank_stats, reset_rank_stats


def compare_traffic(function, *inputs, exact=True):
    """Gives the kinds of collectives. Without `exact`, some ranks may send less than others."""
    plan = ms.explain(function, *inputs).to_dict()
    reset_rank_stats()
    function(*inputs)
    sent = np.array([rank.bytes_sent for rank in rank_stats()]).reshape(len(plan["stages"]), -1)
    for stage, own in enumerate(sent):
        listed = [c for c in plan["collectives"] if c["stage"] == stage]
        predicted = sum(c["bytes"] for c in listed)
        assert predicted == plan["stages"][stage]["bytes_sent"]
        assert not exact or own.min() == predicted
        # Where ranks fetch pieces, the one that sends most may be another in each collective.
        fetches = sorted(c["bytes"] for c in listed if c["kind"] in ("Permute", "AllToAll"))
        assert predicted - sum(fetches[:-1]) <= own.max() <= predicted
    return {c["kind"] for c in plan["collectives"]}


@pytest.mark.parametrize("seed", range(100, 130))
def test_mixtures_of_parallelism_send_what_is_predicted(seed):
    case = random_case(seed)
    case.enter()
    compare_traffic(training_step(case), *batch(case), exact=False)


@pytest.mark.parametrize(
    "ranks, first, second, kind",
    [
        (4, (4, 1), (1, 1), "AllGather"),
        (4, (4, 1), (1, 4), "AllToAll"),
        (6, (2, 3), (3, 2), "AllToAll"),
        (4, (2, 1), (4, 1), None),
        (64, (64, 1), (1, 1), "AllGather"),
    ],
)
def test_redistributions_send_what_is_predicted(ranks, first, second, kind):
    ms.set_auto_parallel_context(
        parallel_mode="semi_auto_parallel", device_num=ranks, full_batch=True
    )
    one, two = ops.Tanh().shard((first,)), ops.Exp().shard((second,))
    kinds = compare_traffic(ms.jit(lambda x: two(one(x))), ops.ones((192, 12)), exact=ranks != 6)
    assert kinds == {kind} - {None}


def test_halos_send_what_is_predicted():
    ms.set_auto_parallel_context(parallel_mode="semi_auto_parallel", device_num=4, full_batch=True)
    conv = nn.Conv2d(2, 2, 3)
    conv.conv2d.shard(((1, 1, 4, 1), (1, 1, 1, 1)))
    gradient = ms.jit(ms.grad(conv, 0, conv.trainable_params()))
    assert "Permute" in compare_traffic(gradient, ops.ones((1, 2, 16, 8)), exact=False)


@pytest.mark.parametrize(
    "collective, exact",
    [
        (lambda x: ops.AllReduce("max")(x), True),
        (lambda x: ops.AllGather()(x), True),
        (lambda x: ops.ReduceScatter()(x), True),
        (lambda x: ops.AlltoAll(4, 0, 1)(x), True),
        (lambda x: ops.Broadcast(2)((x,)), False),
    ],
)
def test_the_users_collectives_send_what_is_predicted(collective, exact):
    ms.set_auto_parallel_context(parallel_mode="hybrid_parallel", device_num=4)
    assert len(compare_traffic(ms.jit(collective), ops.ones((8, 3)), exact=exact)) == 1


@pytest.mark.parametrize("level", [0, 1, 3])
def test_no_rank_of_a_pipeline_holds_more_than_predicted(level):
    ms.set_auto_parallel_context(
        parallel_mode="semi_auto_parallel",
        device_num=6,
        pipeline_stages=3,
        enable_parallel_optimizer=level > 0,
        parallel_optimizer_config={"optimizer_level": f"level{level or 1}"},
    )
    net = nn.SequentialCell([nn.Dense(64, 64, activation="tanh") for _ in range(6)])
    for at, layer in enumerate(net):
        layer.pipeline_stage = at // 2
    loss = nn.PipelineCell(nn.WithLossCell(net, nn.MSELoss()), 6)
    step, x = nn.TrainOneStepCell(loss, nn.Adam(net.trainable_params())), ops.ones((6 * 64, 64))
    gc.collect()
    before = np.array([rank.memory_allocated for rank in rank_stats()])
    reset_rank_stats()
    step(x, x + 1)
    peaks = np.array([rank.max_memory_allocated for rank in rank_stats()]) - before
    predicted = [
        stage["peak_bytes_per_rank"] for stage in ms.explain(step, x, x).to_dict()["stages"]
    ]
    assert (peaks <= np.repeat(predicted, 2)).all()
    assert (peaks >= 0.85 * np.repeat(predicted, 2)).all()


def run(code):
    prelude = "import sporeling as ms; from sporeling import nn, ops\n"
    environment = os.environ | {"SPORELING_MEMORY_MIB": "64"}
    command = [sys.executable, "-c", prelude + code]
    return subprocess.run(command, env=environment, capture_output=True, text=True, check=True)


@pytest.mark.parametrize("settings", ["", "pipeline_stages=2"])
def test_a_run_too_large_for_this_machine_is_refused_before_weights_are_drawn(settings):
    printed = run(f"""
ms.set_auto_parallel_context(parallel_mode="semi_auto_parallel", device_num=8, {settings})
net, x = nn.Dense(1024, 1280), ops.ones((2, 1024))
step = nn.TrainOneStepCell(net, nn.Adam(net.trainable_params()))
try:
    step(x)
except MemoryError as error:
    print(error)
print(ms.runtime.max_memory_allocated())
print(ms.explain(step, x).to_dict()["peak_bytes_per_rank"])
""").stdout
    assert "for its 8 virtual ranks" in printed and "sporeling.explain" in printed
    held, predicted = map(int, printed.splitlines()[-2:])
    assert held < 1 << 16 and predicted > 20 << 20


def test_a_run_that_nearly_fills_the_machine_goes_on():
    run("""
ms.set_auto_parallel_context(
    parallel_mode="semi_auto_parallel", device_num=2, enable_parallel_optimizer=True)
net = nn.SequentialCell([nn.Dense(512, 512) for _ in range(10)])
step = nn.TrainOneStepCell(net, nn.Adam(net.trainable_params()))
for _ in range(3):
    step(ops.ones((2, 512)))
assert ms.runtime.max_memory_allocated() > 48 << 20
""")


def test_a_weight_is_drawn_slice_by_slice_with_one_devices_numbers():
    def weight():
        ms.set_seed(3)
        return Parameter(initializer(Normal(), (2048, 4096), ms.float32), "weight")

    product, x = ops.MatMul().shard(((1, 1), (1, 8))), Tensor(np.eye(1, 2048, dtype=np.float32))
    ms.set_auto_parallel_context(parallel_mode="semi_auto_parallel", device_num=8, full_batch=True)
    lazy = weight()
    row = ms.jit(lambda x: product(x, lazy))(x).asnumpy()
    ms.reset_auto_parallel_context()
    np.testing.assert_array_equal(row[0], weight().asnumpy()[0])
    # Its 32 MiB would not fit twice.
    printed = run("""
ms.set_auto_parallel_context(parallel_mode="semi_auto_parallel", device_num=8, full_batch=True)
net = nn.Dense(2048, 4096, has_bias=False)
net.matmul.shard(((1, 1), (8, 1)))
net(ops.ones((1, 2048)))
print(ms.runtime.max_memory_allocated() >> 20)
""").stdout
    assert printed == "32\n"


def test_a_small_network_trains_on_1024_ranks():
    def losses():
        ms.set_seed(2)
        net = nn.SequentialCell([nn.Dense(8, 8, activation="tanh") for _ in range(4)])
        for stage, layer in enumerate(net):
            layer.pipeline_stage = stage
            layer.matmul.shard(((128, 1), (2, 1)))
        loss = nn.PipelineCell(nn.WithLossCell(net, nn.MSELoss()), 2)
        step, x = (
            nn.TrainOneStepCell(loss, nn.Adam(net.trainable_params(), 0.05)),
            ops.randn(512, 8),
        )
        return [float(step(x, x)) for _ in range(3)]

    expected = losses()
    ms.set_auto_parallel_context(
        parallel_mode="semi_auto_parallel",
        device_num=1024,
        pipeline_stages=4,
        full_batch=True,
        enable_parallel_optimizer=True,
        optimizer_weight_shard_size=4,
    )
    assert losses() == pytest.approx(expected, rel=1e-4)
    assert expected[2] < expected[1] < expected[0]
