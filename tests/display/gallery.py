"""One of each display, in its ordinary and its extreme forms."""

import numpy as np

import sporeling as ms
from sporeling import Parameter, Tensor, nn, ops
from sporeling._display.curve import LossCurve


class Net(nn.Cell):
    def __init__(self):
        super().__init__()
        self.first, self.last, self.relu = nn.Dense(64, 128), nn.Dense(128, 16), ops.ReLU()
        self.first.matmul.shard(((2, 1), (4, 1)))
        self.first.bias_add.shard(((2, 4), (4,)))
        self.relu.shard(((8, 1),))
        self.last.matmul.shard(((2, 4), (1, 4)))

    def construct(self, x):
        hidden = self.relu(self.first(x))
        return self.last(hidden)


def use_ranks(count):
    ms.set_auto_parallel_context(
        parallel_mode="semi_auto_parallel", device_num=count, full_batch=True
    )


def cut(array, cuts, ranks):
    """`array` as a tensor that is cut over ranks."""
    use_ranks(ranks)
    negate = ops.Neg().shard((cuts,))
    try:
        return ms.jit(lambda x: negate(x))(Tensor(-array))
    finally:
        ms.reset_auto_parallel_context()


def training_plan(net=None):
    use_ranks(8)
    net = net or Net()
    optimizer = nn.Momentum(net.trainable_params(), 0.1, 0.9)
    step = nn.TrainOneStepCell(nn.WithLossCell(net, nn.MSELoss()), optimizer)
    try:
        return ms.explain(step, ops.ones((32, 64)), ops.ones((32, 16)))
    finally:
        ms.reset_auto_parallel_context()


def curve(losses, steps=None):
    drawn = LossCurve(steps or len(losses))
    for step, loss in enumerate(losses, 1):
        drawn.add(step, float(loss))
    return drawn.draw(f"step {len(losses)}")


def subjects():
    rng = np.random.default_rng(0)
    wave = np.sin(np.arange(300)[:, None] / 30) * np.cos(np.arange(500) / 40)
    broken = wave.astype(np.float32)
    broken[100, 201], broken[250, 33:36] = np.nan, np.inf
    blocks = [nn.SequentialCell(nn.Dense(64, 256), nn.ReLU(), nn.Dense(256, 64)) for _ in range(12)]
    net = Net()
    return {
        "scalar": Tensor(0.6931472),
        "tiny": Tensor(rng.normal(size=(3, 4)), ms.float32),
        "tiny stack": ops.arange(24).reshape(2, 3, 4),
        "mask": Tensor(np.tri(4) > 0),
        "vector": Tensor(wave[40]),
        "column": Tensor(wave[:, :2]),
        "constant": ops.ones((16, 16)),
        "empty": ops.ones((0, 3)),
        "with NaNs": Tensor(broken),
        "filters": Parameter(Tensor(rng.normal(size=(16, 3, 5, 5)), ms.float32), "conv.weight"),
        "photo": Tensor((wave[:200, :300, None] * [120, 60, 30] + 128).astype(np.uint8)),
        "lazy": nn.Dense(4096, 4096).weight,
        "blocks": cut(wave[:256, :256], (2, 4), 8),
        "replicas": cut(rng.normal(size=(64, 32)), (4, 1), 8),
        "cube": cut(rng.normal(size=(4, 16, 16)), (2, 2, 2), 8),
        "many ranks": cut(wave[:256, :256], (16, 16), 1024),
        "cell": net,
        "training step": nn.TrainOneStepCell(net, nn.Adam(net.trainable_params())),
        "deep cell": nn.SequentialCell(nn.Dense(784, 64), *blocks, nn.Dense(64, 10)),
        "plan": training_plan(),
        "plan for one device": ms.explain(Net(), ops.ones((32, 64))),
    }


def pictures():
    """The HTML of each subject, and of some loss curves."""
    rng = np.random.default_rng(0)
    falling = 2 * np.exp(-np.arange(2000) / 400) * rng.uniform(0.8, 1.2, 2000) + 0.1
    curves = {
        "curve": curve(falling, 3000),
        "steep curve": curve(0.8 ** np.arange(60)),
        "diverging curve": curve([*falling[:1000:20], 3, 9, np.inf, np.nan], 80),
    }
    drawn = {name: subject._repr_html_() for name, subject in subjects().items()}
    return drawn | {name: picture.html for name, picture in curves.items()}
