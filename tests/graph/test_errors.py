"""Bad input gives one error in both modes: MindSpore's class, operator, shapes and line."""

import pytest

import sporeling as ms
from sporeling import Tensor, ops

CASES = [
    (lambda x: x + ops.ones(4), ValueError, ["'Add'", "(2, 3)", "(4,)"]),
    (lambda x: ops.MatMul()(x, x), ValueError, ["'MatMul'", "(2, 3) and (2, 3)", "transposed"]),
    (lambda x: x @ ops.ones((3, 1), ms.int32), TypeError, ["'MatMul'", "Float32[2, 3]", "Int32"]),
    (lambda x: x.reshape(4, 2), ValueError, ["'Reshape'", "(2, 3)", "(4, 2)"]),
    (lambda x: x.sum(axis=2), ValueError, ["'sum'", "axis 2", "(2, 3)"]),
    (lambda x: x[5], IndexError, ["ndex 5", "(2, 3)"]),
    (lambda x: x[x[0].astype(ms.int32) + 5], RuntimeError, ["index 6", "size 2"]),
    (lambda x: ops.concat([x, x.T]), ValueError, ["'Concat'", "(2, 3)", "(3, 2)"]),
    (lambda x: ops.ones((1 << 20, 1 << 20)), RuntimeError, ["'Fill'", "[1048576, 1048576]"]),
    (lambda x: x.tile((1 << 20, 1 << 20)), MemoryError, ["'Tile'", "GiB"]),
    (lambda x: x.broadcast_to((1 << 40, 1 << 40, 2, 3)), RuntimeError, ["too large"]),
]


@pytest.mark.parametrize(("program", "error", "parts"), CASES)
def test_the_error_names_the_cause_and_the_line(program, error, parts, mode):
    x = ops.ones((2, 3))
    with pytest.raises(error) as raised:
        mode(program)(x)
    for part in (*parts, f"test_errors.py:{program.__code__.co_firstlineno}: (lambda x:"):
        assert part in str(raised.value)
    assert (x + 1).tolist() == [[2] * 3] * 2


def test_lists_that_cannot_be_tensors_are_refused_quickly():
    endless, wide = [], [[[0] * 10_000] * 10_000] * 10_000
    endless.append(endless)
    for data in (endless, wide):
        with pytest.raises(ValueError, match="Nested lists"):
            Tensor(data)
