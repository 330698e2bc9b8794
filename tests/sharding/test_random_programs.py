"""Seeded random programs with random strategies train as they do on one device."""

import pytest
from random_programs import STAGES, check

import sporeling as ms
from sporeling._operators import engine


@pytest.mark.parametrize("seed", range(300))
def test_values_gradients_and_weights_are_one_devices(seed):
    check(seed)


@pytest.mark.parametrize("seed", range(30))
def test_float16_programs_agree_up_to_rounding(seed):
    check(seed, dtype=ms.float16, tolerance=0.05)


@pytest.mark.slow
@pytest.mark.parametrize("first", range(300, 2300, 100))
def test_many_more_programs(first):
    for seed in range(first, first + 100):
        check(seed)


@pytest.mark.skipif(
    not hasattr(engine, "misruled_cumsum"), reason="only debug builds have the wrong rule"
)
def test_a_planted_wrong_rule_is_caught():
    def planted(draft, x):
        return draft.apply(lambda x: engine.misruled_cumsum(x, 0), x)

    with pytest.raises(AssertionError, match="Not equal to tolerance"):
        for seed in range(50):
            check(seed, [*STAGES, planted])
