"""The checks that programs borrow from `_checkparam`, the logger, and the compiler's hints."""

import os
import subprocess
import sys

import numpy as np
import pytest

import sporeling as ms
from sporeling import _checkparam, nn
from sporeling._checkparam import Rel, Validator


def test_both_eras_spell_the_same_checks():
    assert Validator.check_int(3, 3, Rel.GE) == _checkparam.check_int(3, 3, _checkparam.GE) == 3
    assert Validator.check_float_range(1.0, 0, 1, Rel.INC_RIGHT) == 1
    assert Validator.check_string("same", ("same", "valid")) == "same"
    assert _checkparam.twice(3) == (3, 3)


@pytest.mark.parametrize(
    ("call", "error", "text"),
    [
        ("check_positive_int(0, 'k', 'Pool')", ValueError, "For 'Pool', 'k' must be above 0"),
        ("check_positive_int(True)", TypeError, "The value must be of type int, but got bool"),
        ("check_float_range(1.0, 0, 1, Rel.INC_LEFT, 'p')", ValueError, r"in \[0, 1\)"),
        ("check_is_float(float('nan'))", ValueError, "finite"),
        ("check_string('full', ['same'], 'mode')", ValueError, "one of"),
        ("check('rank', 2, 'that of y', 3, Rel.EQ, 'Op', TypeError)", TypeError, "that of y"),
        ("check_tensor_dtype_valid('x', ms.int8, [ms.float32], 'Op')", TypeError, "int8"),
        (
            "check_types_same_and_valid(dict(x=ms.int8, y=ms.uint8), [ms.int8, ms.uint8], 'Op')",
            TypeError,
            "the type of 'x'",
        ),
    ],
)
def test_a_failed_check_names_the_argument_and_the_rule(call, error, text):
    with pytest.raises(error, match=text):
        eval(f"Validator.{call}", {"Validator": Validator, "Rel": Rel, "ms": ms})


def test_a_program_with_compiler_hints_computes_as_without():
    @ms.jit_class
    class Settings:
        scale = 3

    class Scaled(nn.Cell):
        @ms.lazy_inline
        def __init__(self):
            super().__init__()
            self.settings = Settings()

        @ms.jit(jit_config=ms.JitConfig(jit_level="O1"))
        def construct(self, pair):
            return ms.no_inline(sum)(pair) * self.settings.scale

    net, array = Scaled(), np.ones(1, np.float32)
    for value in 1.0, 2.0:
        array[0] = value
        result = net(ms.mutable((ms.from_numpy(array), ms.Tensor([1.0]))))
        assert ms.is_tensor(result) and result.tolist() == [(value + 1) * 3]


def test_the_logger_shows_the_levels_that_glog_v_asks_for():
    program = (
        "from mindspore import log, run_check\n"
        "log.debug('hidden'); log.info('%d rows', 3); run_check(); print(log.get_level())"
    )
    command = [sys.executable, "-m", "sporeling", "run", "-c", program]
    done = subprocess.run(command, capture_output=True, text=True, env=os.environ | {"GLOG_v": "1"})
    assert done.stderr == "[INFO] <string>:2: 3 rows\n"
    assert done.stdout.endswith("works on CPU.\n1\n")
