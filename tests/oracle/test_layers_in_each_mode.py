"""The rows that MindSpore confirms eagerly give the same in a graph and cut over ranks."""

import numpy as np
import pytest
from differential import Row, evaluated, floats, is_float, plain
from layers_rows import ROWS
from test_differential import assert_same

import sporeling as ms
from sporeling import Tensor, nn


def results(row, prepare):
    """The outputs, their gradients, and then the parameters, among which are running means."""
    ms.set_seed(0)
    target, rng = evaluated(row.source, ms), np.random.default_rng(0)
    inputs = [Tensor(draw(rng)) for draw in row.inputs]
    held = list(target.get_parameters()) if isinstance(target, nn.Cell) else []
    positions = tuple(at for at, x in enumerate(inputs) if is_float(x))

    def forward(*values):
        outputs = target(*values)
        return sum((y.sin().sum() for y in floats(outputs)), Tensor(0.0)), outputs

    weights = [parameter for parameter in held if parameter.requires_grad]
    if positions or weights:
        forward = ms.value_and_grad(forward, positions or None, weights or None, has_aux=True)
    return plain([prepare(forward)(*inputs), held])


def on_two_ranks(function):
    ms.set_auto_parallel_context(parallel_mode="semi_auto_parallel", device_num=2, full_batch=True)
    return ms.jit(function)


@pytest.mark.parametrize("row", [row for row in ROWS if type(row) is Row], ids=repr)
def test_a_graph_and_two_ranks_give_the_eager_results(row, capfd):
    expected = results(row, lambda function: function)
    for prepare in ms.jit, on_two_ranks:
        assert_same(results(row, prepare), expected, row.tolerance)
    assert "eagerly" not in capfd.readouterr().err
