"""Every primitive refuses a wrong strategy with one that works."""

import re
from ast import literal_eval

import pytest
from operator_cases import CASES
from operator_harness import assert_matches, tensors

import sporeling as ms

# `Reshape` takes no tuple, `Cast` ignores its own, and `NonZero` cannot be sharded.
EXEMPT = {"Reshape", "Cast", "NonZero"}
SHARDED = [case for case in CASES if case.inputs and {*case.row.primitives[:1]} - EXEMPT]


@pytest.mark.parametrize("case", SHARDED, ids=repr)
def test_the_suggested_strategy_works(case, rng):
    name, arrays = case.row.primitives[0], case.arrays(rng)
    ms.set_auto_parallel_context(parallel_mode="semi_auto_parallel", device_num=4, full_batch=True)
    with pytest.raises(RuntimeError, match=f"For '{name}', the strategy") as raised:
        ms.jit(case.operator(name, ((7,) * 9,)))(*tensors(arrays))
    if name == "Gather" and arrays[0].ndim > 2 and "batch_dims" not in case.kwargs:
        assert "give it a Layout" in str(raised.value)
        return
    suggested = literal_eval(re.search(r"help: (.*) would work on 4 ranks", str(raised.value))[1])
    found = ms.jit(case.operator(name, suggested))(*tensors(arrays))
    assert_matches(found, case.reference(*arrays))
