"""Without `full_batch`, a result is a rank's own rows only if its first axis is the batch."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

import sporeling as ms
from sporeling import Tensor, nn, ops

RANKS = 4
# Every size divides by the ranks, so that no shape tells the two kinds apart.
BATCH = np.arange(64.0).reshape(4, 4, 4)


def joined(*parts):
    return (ops.concat if isinstance(parts[0], Tensor) else np.concatenate)(parts)


OWN_ROWS = {
    "mapped": lambda x: x * 2,
    "centred": lambda x: x - x.mean(0),
    "merged": lambda x: x.reshape(-1, 4),
    "there and back": lambda x: x.swapaxes(0, 1).reshape(-1, 4).reshape(4, -1, 4).swapaxes(0, 1),
    "last step": lambda x: x.swapaxes(0, 1)[-1],
    "picked": lambda x: x[:, [0, 2]],
    "one from each": lambda x: x[[*range(len(x))], -1],
    "rejoined": lambda x: joined(x[:3], x[3:]),
}
WHOLE = {
    "mean": lambda x: x.mean(0),
    "transposed": lambda x: x.swapaxes(0, 1),
    "time first": lambda x: x.swapaxes(0, 1).reshape(-1, 4),
    "gram": lambda x: x[:, 0].T @ x[:, 0],
    "doubled": lambda x: joined(x, x * 2),
    "mean of some": lambda x: x[::2].reshape(-1, 16).mean(0),
    "first row": lambda x: x[0] * 2,
}


@pytest.mark.parametrize("parallel_mode", ["semi_auto_parallel", "auto_parallel"])
@pytest.mark.parametrize("name", OWN_ROWS | WHOLE)
def test_a_result(name, parallel_mode):
    ms.set_auto_parallel_context(parallel_mode=parallel_mode, device_num=RANKS)
    function = (OWN_ROWS | WHOLE)[name]
    expected = function(BATCH if name in OWN_ROWS else np.concatenate([BATCH] * RANKS))
    assert_allclose(ms.jit(function)(Tensor(BATCH)).asnumpy(), expected, strict=True)


def test_a_recurrent_layer_gives_its_own_outputs_and_the_states_of_all_layers():
    ms.set_auto_parallel_context(parallel_mode="semi_auto_parallel", device_num=RANKS)
    outputs, states = nn.GRU(4, 3, num_layers=4, batch_first=True)(ops.ones((2, 5, 4)))
    assert (outputs.shape, states.shape) == ((2, 5, 3), (4, 8, 3))
