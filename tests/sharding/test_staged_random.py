"""Seeded mixtures of stages, micro-batches, data and tensor parallel, and cut updates."""

import random

import pytest
from staged_nets import OPTIMIZERS, Case, check

FEATURES = ("skip", "tied", "dropout", "norm", "clip", "log")
SETTINGS = (
    {},
    {"parallel_mode": "auto_parallel"},
    {"parallel_mode": "auto_parallel", "search_mode": "sharding_propagation"},
    {"optimizer_weight_shard_size": 2},
    {"pipeline_config": {"pipeline_scheduler": "gpipe"}},
    {"comm_fusion": {"openstate": False}},
    {"all_reduce_fusion_config": [2, 5]},
)


def random_case(seed):
    draw = random.Random(seed)
    stages = draw.choice([1, 2, 2, 3, 4])
    placement = [draw.randrange(stages) for _ in range(4)]
    data, model = draw.choice([(1, 1), (2, 1), (1, 2), (2, 2), (3, 1), (3, 2), (2, 3), (4, 1)])
    return Case(
        stages=stages,
        data=data,
        model=model,
        micro=draw.choice([1, 2, 3, 5]),
        level=draw.randrange(4),
        placement=tuple(sorted(placement) if draw.random() < 0.75 else placement),
        optimizer=draw.choice(sorted(OPTIMIZERS)),
        features=tuple(feature for feature in FEATURES if draw.random() < 0.3),
        context=draw.choice(SETTINGS),
    )


@pytest.mark.parametrize("seed", range(60))
def test_a_random_case_trains_as_one_device_does(seed):
    check(random_case(seed))


@pytest.mark.slow
@pytest.mark.parametrize("first", range(60, 2060, 100))
def test_many_more_random_cases(first):
    for seed in range(first, first + 100):
        check(random_case(seed))
