"""What Python sees of the values inside micro-batches."""

import pytest

import sporeling as ms
from sporeling import Parameter, Tensor, nn, ops


class Body(nn.Cell):
    def __init__(self, function):
        super().__init__()
        self.function, self.count = function, Parameter(Tensor([0.0]), requires_grad=False)

    def construct(self, x):
        return self.function(self, x)


@pytest.mark.parametrize(
    "function",
    [
        lambda _, x: x.sum() if x.sum() > 8 else -x.sum(),
        lambda _, x: x[x > 2].sum(),
        lambda _, x: x.sum() / x.max().item(),
    ],
)
def test_micro_batches_must_agree_on_what_python_asks(function):
    net, same = nn.GradAccumulationCell(Body(function), 2), Tensor([3.0] * 8)
    expected = float(net(same))
    ms.set_auto_parallel_context(parallel_mode="semi_auto_parallel", device_num=4, full_batch=True)
    for _ in "traced", "replayed":
        with pytest.raises(RuntimeError, match=r"micro-batches disagree(?s:.*)test_micro_batch"):
            net(Tensor([1.0] * 4 + [3.0] * 4))
        assert float(net(same)) == expected


def test_a_micro_batchs_result_is_taken_before_the_next_writes_to_it(mode):
    net = nn.GradAccumulationCell(Body(lambda cell, _: cell.count.add_(1)), 2)
    assert mode(net)(ops.ones(2)).tolist() == [1 + 2]
