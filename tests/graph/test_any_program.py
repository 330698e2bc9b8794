"""Random programs give the same values, gradients, errors and state in both modes."""

from collections import Counter
from functools import partial

import numpy as np
import pytest
from compare_modes import check

from sporeling import ops
from sporeling._compile import Jitted
from sporeling._structure import map_tensors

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


def copying_results(compiled, *args, **kwargs):
    return map_tensors(lambda results: [y * 1 for y in results], compiled(*args, **kwargs))


def drawing_once_more(compiled, *args, **kwargs):
    ops.rand(1)
    return compiled(*args, **kwargs)


def dropping_writes(compiled, *args, **kwargs):
    return compiled(*[x * 1 for x in args], **kwargs)


@pytest.mark.parametrize("fault", [copying_results, drawing_once_more, dropping_writes])
def test_a_planted_fault_is_found(fault, monkeypatch):
    call = Jitted.__call__
    monkeypatch.setattr(
        Jitted, "__call__", lambda self, /, *a, **k: fault(partial(call, self), *a, **k)
    )
    with pytest.raises(AssertionError, match="differs"), np.errstate(all="ignore"):
        for seed in range(30):
            check(seed)
