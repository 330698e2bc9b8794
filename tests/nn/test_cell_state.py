"""`state_dict`, buffers, and feeding a step from a dataset."""

import copy

import numpy as np
import pytest

import sporeling as ms
from sporeling import Tensor, nn, ops
from sporeling.common.initializer import Dirac, Sparse, initializer
from sporeling.dataset import NumpySlicesDataset


class Shifted(nn.Cell):
    def __init__(self):
        super().__init__()
        self.first = self.second = nn.Dense(1, 1, has_bias=False)
        self.register_buffer("shift", ops.zeros((1,)))
        self.register_buffer("cache", ops.zeros((1,)), persistent=False)

    def construct(self, x):
        return self.second(self.first(x)) + self.shift


def test_a_loaded_state_reaches_a_cell_that_has_run_and_not_its_copy():
    net, x = Shifted(), ops.ones((1, 1))
    twin, before = copy.deepcopy(net), net(x).tolist()
    assert [*net.state_dict()] == ["shift", "first.weight", "second.weight"]
    assert [name for name, _ in net.named_buffers("net")] == ["net.shift", "net.cache"]
    keys = net.load_state_dict({"shift": Tensor([1]), "first.weight": x * 3, "y": x}, strict=False)
    assert (keys.missing_keys, keys.unexpected_keys) == (["second.weight"], ["y"])
    assert net(x).tolist() == net.compile_and_run(x).tolist() == [[10]]
    assert twin(x).tolist() == before
    assert net.get_buffer("shift") is net.shift and net.get_sub_cell("second") is net.first


@pytest.mark.parametrize(
    "change, words",
    [({"y": Tensor(1)}, r"\['y'\] are unexpected"), ({"first.weight": Tensor([1.0])}, "shape")],
)
def test_a_state_that_does_not_fit_changes_nothing(change, words):
    net = Shifted()
    with pytest.raises(RuntimeError, match=words):
        net.load_state_dict({**net.state_dict(), "shift": Tensor([5.0]), **change})
    assert net.shift.tolist() == [0]


def test_sinking_goes_on_through_the_epochs():
    rows = NumpySlicesDataset(np.arange(3), shuffle=False)
    run = ms.data_sink(lambda x: x * 10, rows, sink_size=2, jit_config=ms.JitConfig())
    assert [int(run()) for _ in range(3)] == [10, 0, 20]
    helper = ms.DatasetHelper(rows, sink_size=2)
    assert [[int(x) for (x,) in helper] for _ in range(2)] == [[0, 1], [2, 0]]


def test_dirac_filters_pass_their_input_and_sparse_columns_hold_their_share(rng):
    x = Tensor(rng.normal(size=(1, 4, 3, 3)), ms.float32)
    assert nn.Conv2d(4, 4, 3, group=2, weight_init=Dirac(2))(x).tolist() == x.tolist()
    is_zero = initializer(Sparse(0.25), (10, 30)).asnumpy() == 0
    assert (is_zero.sum(0) == 3).all() and is_zero.any(1).all()
