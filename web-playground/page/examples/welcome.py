# Train a network that is cut over 8 ranks, in this tab.
# Press Run, then change a shard tuple and run it again.
import mindspore as ms
from mindspore import nn, ops

ms.set_seed(0)
ms.set_auto_parallel_context(
    parallel_mode="semi_auto_parallel", device_num=8, full_batch=True
)


class Net(nn.Cell):
    def __init__(self):
        super().__init__()
        self.hidden, self.last = nn.Dense(24, 32), nn.Dense(32, 8)
        # Cut the batch in 2, and the weight's rows in 4.
        self.hidden.matmul.shard(((2, 1), (4, 1)))

    def construct(self, x):
        x = ops.relu(self.hidden(x))
        return self.last(x)


net = Net()
loss = nn.WithLossCell(net, nn.MSELoss())
optimizer = nn.Adam(net.trainable_params(), 0.02)
step = nn.TrainOneStepCell(loss, optimizer)

x, y = ops.randn(16, 24), ops.randn(16, 8)
for number in range(31):
    value = float(step(x, y))
    if number % 10 == 0:
        print(f"step {number:2}: loss {value:.4f}")

display(net.hidden.weight)  # What each rank holds.
display(ms.explain(step, x, y))  # What the ranks send.
