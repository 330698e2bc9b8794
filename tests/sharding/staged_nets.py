"""A small network with every feature that stages, micro-batches and cut updates must keep."""

from dataclasses import dataclass, field

import numpy as np

import sporeling as ms
from sporeling import Parameter, Tensor, nn, ops

WIDTH = 12


@dataclass
class Case:
    stages: int = 1
    data: int = 1
    model: int = 1
    micro: int = 1
    level: int = 0
    """Of the parallel optimizer, which is off at 0."""
    placement: tuple = (0, 0, 0, 0)
    """The stage of each block."""
    optimizer: str = "adam"
    features: tuple = ()
    """Any of skip, tied, dropout, norm, clip and log."""
    context: dict = field(default_factory=dict)

    @property
    def rows(self):
        return 2 * self.data * self.model * self.micro

    def enter(self):
        ms.set_auto_parallel_context(
            parallel_mode="semi_auto_parallel",
            device_num=self.stages * self.data * self.model,
            pipeline_stages=self.stages,
            full_batch=True,
        )
        if self.level:
            config = {"optimizer_level": f"level{self.level}"}
            ms.set_auto_parallel_context(
                enable_parallel_optimizer=True, parallel_optimizer_config=config
            )
        ms.set_auto_parallel_context(**self.context)


def drawn(rng, *shape):
    return Tensor(rng.standard_normal(shape) / 3)


class Block(nn.Cell):
    def __init__(self, case, rng, up=None):
        super().__init__()
        self.up = Parameter(drawn(rng, WIDTH, WIDTH)) if up is None else up
        self.down = Parameter(drawn(rng, WIDTH, WIDTH))
        self.bias = Parameter(drawn(rng, WIDTH))
        data, model = case.data, case.model
        self.widen = ops.MatMul().shard(((data, 1), (1, model)))
        self.narrow = ops.MatMul().shard(((data, model), (model, 1)))
        self.dropout = nn.Dropout(p=0.25) if "dropout" in case.features else None
        has_norm = "norm" in case.features
        self.norm = nn.BatchNorm1d(WIDTH, dtype=ms.float64) if has_norm else None

    def construct(self, x):
        y = self.narrow(ops.tanh(self.widen(x, self.up)), self.down) + self.bias
        for layer in self.dropout, self.norm:
            y = y if layer is None else layer(y)
        return x + y


class Net(nn.Cell):
    def __init__(self, case):
        super().__init__()
        rng, self.skips = np.random.default_rng(1), "skip" in case.features
        blocks = [Block(case, rng) for _ in case.placement[:-1]]
        blocks.append(Block(case, rng, blocks[0].up if "tied" in case.features else None))
        self.blocks = nn.CellList(blocks)
        for block, stage in zip(blocks, case.placement, strict=True):
            block.pipeline_stage = stage

    def construct(self, x):
        first = x = self.blocks[0](x)
        for block in self.blocks[1:-1]:
            x = block(x)
        return self.blocks[-1](x * first if self.skips else x)


class Handmade(nn.Optimizer):
    """An update that is written in operators, with a norm of each weight as LAMB has."""

    def __init__(self, weights):
        super().__init__(0.01, weights)
        self.means = self.parameters.clone("mean", "zeros")

    def construct(self, gradients):
        for weight, mean, gradient in zip(self.parameters, self.means, gradients, strict=True):
            new = 0.9 * mean + gradient + 0.01 * weight
            ops.assign(mean, new)
            ops.assign(weight, weight - 0.01 * new / ((new * new).sum().sqrt() + 1))


OPTIMIZERS = {
    "adam": lambda weights: nn.Adam(weights, 0.01, eps=1e-4),
    "momentum": lambda weights: nn.Momentum(weights, [0.01, 0.02, 0.03], 0.9, weight_decay=0.1),
    "sgd": lambda weights: nn.SGD(weights, 0.01, 0.5),
    "handmade": Handmade,
    "lamb": lambda weights: nn.Lamb(weights, 0.01, eps=1e-4, weight_decay=0.1),
}


class Logarithm(nn.Cell):
    """No micro-batch's gradient is known before the loss of all of them is."""

    def __init__(self, network):
        super().__init__(auto_prefix=False)
        self.network = network

    def construct(self, *inputs):
        return ops.log(self.network(*inputs))


class Clipped(nn.TrainOneStepCell):
    def construct(self, *inputs):
        loss, gradients = ms.value_and_grad(self.network, None, self.weights)(*inputs)
        gradients = self.grad_reducer(gradients)
        norm = sum((gradient * gradient).sum() for gradient in gradients).sqrt()
        self.optimizer([gradient / (norm + 1) for gradient in gradients])
        return loss


def training_step(case):
    net = Net(case).set_train()
    loss = nn.PipelineCell(nn.WithLossCell(net, nn.MSELoss()), case.micro)
    loss = Logarithm(loss) if "log" in case.features else loss
    step = Clipped if "clip" in case.features else nn.TrainOneStepCell
    return step(loss, OPTIMIZERS[case.optimizer](net.trainable_params()))


def batch(case, seed=0):
    rng = np.random.default_rng(seed)
    return drawn(rng, case.rows, WIDTH), drawn(rng, case.rows, WIDTH)


def train(case, step, steps=2):
    """The losses, and then all parameters, by name."""
    ms.set_seed(5)
    losses = {f"loss {at}": step(*batch(case, at)).asnumpy() for at in range(steps)}
    return losses | {p.name: p.asnumpy().copy() for p in step.get_parameters()}


def assert_alike(got, expected):
    assert got.keys() == expected.keys()
    for name, value in expected.items():
        np.testing.assert_allclose(got[name], value, rtol=1e-7, atol=1e-9, err_msg=name)


def check(case):
    """Trains on one device and as the case says, compares the two, and gives the second step."""
    ms.reset_auto_parallel_context()
    expected = train(case, training_step(case))
    case.enter()
    step = training_step(case)
    assert_alike(train(case, step), expected)
    return step
