# Hybrid parallel: data and model parallel at once, on 8 ranks.
# The ranks are virtual. Each computes on its own slices only.
import mindspore as ms
from mindspore import Parameter, nn, ops

DATA, MODEL = 2, 4  # Try 8, 1 and 1, 8, and compare the bytes.


class Block(nn.Cell):
    def __init__(self):
        super().__init__()
        self.up = Parameter(0.1 * ops.randn(32, 128))
        self.down = Parameter(0.1 * ops.randn(128, 32))
        # Cut the first weight by columns, the second by rows.
        self.widen = ops.MatMul().shard(((DATA, 1), (1, MODEL)))
        self.relu = ops.ReLU().shard(((DATA, MODEL),))
        self.narrow = ops.MatMul().shard(((DATA, MODEL), (MODEL, 1)))

    def construct(self, x):
        hidden = self.relu(self.widen(x, self.up))
        return self.narrow(hidden, self.down)


def train():
    ms.set_seed(0)
    net, x = Block(), ops.randn(64, 32)
    loss = nn.WithLossCell(net, nn.MSELoss())
    optimizer = nn.SGD(net.trainable_params(), 0.5)
    step = nn.TrainOneStepCell(loss, optimizer)
    print(*(f"{float(step(x, x)):.4f}" for _ in range(5)))
    return net, ms.explain(step, x, x)


print("losses on one device:", end=" ")
train()

ms.set_auto_parallel_context(
    parallel_mode="semi_auto_parallel", device_num=8, full_batch=True
)
print("losses on 8 ranks:   ", end=" ")
net, plan = train()
display(plan, net.up)
