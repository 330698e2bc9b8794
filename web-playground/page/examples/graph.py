# Eager against graph. Eager mode runs your Python on each call.
# Graph mode runs it once, and replays the operators that it saw.
from time import perf_counter

import mindspore as ms
from mindspore import nn, ops


def train(mode, steps=300):
    ms.set_context(mode=mode)
    ms.set_seed(0)
    net = nn.SequentialCell(
        nn.Dense(16, 32), nn.Tanh(), nn.Dense(32, 4)
    )
    loss = nn.WithLossCell(net, nn.MSELoss())
    optimizer = nn.SGD(net.trainable_params(), 0.05)
    step = nn.TrainOneStepCell(loss, optimizer)
    x, y = ops.randn(32, 16), ops.randn(32, 4)

    step(x, y)  # In graph mode, the first call compiles.
    start = perf_counter()
    for _ in range(steps):
        value = step(x, y)
    time = (perf_counter() - start) / steps * 1e6
    return f"loss {float(value):.4f}, {time:.0f} µs a step"


print("eager:", train(ms.PYNATIVE_MODE))
print("graph:", train(ms.GRAPH_MODE))


# `jit` compiles one function. Find what its plan leaves out.
@ms.jit
def wasteful(x):
    ops.exp(x)  # Never used.
    return ops.tanh(x) @ ops.tanh(x)  # The same work twice.


ms.explain(wasteful, ops.randn(8, 8))
