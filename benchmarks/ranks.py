"""Measures what a rank holds under the parallel optimizer, and times training on many ranks.

sporeling run benchmarks/ranks.py
"""

import gc
import time

import sporeling as ms
from sporeling import nn, ops, runtime


def enter(ranks: int, level: int = 0, stages: int = 1) -> None:
    gc.collect()
    ms.reset_auto_parallel_context()
    ms.set_auto_parallel_context(
        parallel_mode="semi_auto_parallel",
        device_num=ranks,
        pipeline_stages=stages,
        enable_parallel_optimizer=level > 0,
        parallel_optimizer_config={"optimizer_level": f"level{level or 1}"},
    )


def training(layers: int, width: int, micro: int, stages: int = 1) -> nn.TrainOneStepCell:
    net = nn.SequentialCell([nn.Dense(width, width, activation="tanh") for _ in range(layers)])
    for position, layer in enumerate(net):
        layer.pipeline_stage = position * stages // layers
    loss = nn.PipelineCell(nn.WithLossCell(net, nn.MSELoss()), micro)
    return nn.TrainOneStepCell(loss, nn.Adam(net.trainable_params(), 0.01))


def bytes_per_weight(level: int) -> float:
    enter(4, level)
    step, x = training(16, 256, 3), ops.randn(3, 256)
    runtime.reset_rank_stats()
    step(x, x)
    peak = max(rank.max_memory_allocated for rank in runtime.rank_stats())
    return peak / sum(weight.size for weight in step.weights)


def seconds_per_step(ranks: int, level: int, stages: int) -> float:
    enter(ranks, level, stages)
    step, x = training(4, 32, 2, stages), ops.randn(4, 32)
    first, start = float(step(x, x)), time.perf_counter()
    last = [float(step(x, x)) for _ in range(3)][-1]
    if not last < first:
        raise SystemExit(f"the loss went from {first} to {last}")
    return (time.perf_counter() - start) / 3


for level, bound in enumerate([16, 8 + 8 / 4, 4 + 12 / 4, 16 / 4]):
    print(f"level {level}: a rank holds {bytes_per_weight(level):.2f}P, of it state {bound:g}P")
for name, level, stages in ("data parallel", 0, 1), ("4 stages", 0, 4), ("4 stages, level 3", 3, 4):
    times = (
        f"{ranks} ranks {seconds_per_step(ranks, level, stages):.3f} s" for ranks in (64, 256, 1024)
    )
    print(f"{name}: {', '.join(times)}")
