"""Random programs give the same values, gradients, errors and state in both modes."""

from collections import Counter

import numpy as np
import pytest
from compare_modes import check

SEEDS_IN_A_BATCH = 100


@pytest.mark.parametrize("first", range(0, 400, SEEDS_IN_A_BATCH))
def test_random_programs_agree(first):
    with np.errstate(all="ignore"):
        counts = sum(map(check, range(first, first + SEEDS_IN_A_BATCH)), Counter())
    # Agreeing would be easy for programs that run eagerly, fail, or are traced for every call.
    assert counts["whole"] >= 0.75 * counts["programs"]
    assert counts["guarded"] >= 0.15 * counts["programs"]
    assert 0 < counts["errors"] <= 0.25 * counts["calls"]
    assert counts["traces"] <= 0.65 * counts["calls"]
