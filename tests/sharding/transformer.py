"""A small GPT, and the Megatron-LM strategies for it."""

import numpy as np

import sporeling as ms
from sporeling import Tensor, nn, ops


class Block(nn.Cell):
    def __init__(self, width, heads):
        super().__init__()
        self.heads = heads
        self.norm1, self.norm2 = nn.LayerNorm((width,)), nn.LayerNorm((width,))
        self.query, self.key, self.value, self.out = (nn.Dense(width, width) for _ in range(4))
        self.up, self.down = nn.Dense(width, 4 * width), nn.Dense(4 * width, width)
        self.split, self.join = ops.Transpose(), ops.Transpose()
        self.score, self.mix = ops.BatchMatMul(transpose_b=True), ops.BatchMatMul()
        self.softmax, self.gelu, self.add = ops.Softmax(), ops.GeLU(), ops.Add()

    def construct(self, x, batch):
        normed, by_head = self.norm1(x), (batch, x.shape[0] // batch, self.heads, -1)
        query = self.split(self.query(normed).reshape(by_head), (0, 2, 1, 3))
        key = self.split(self.key(normed).reshape(by_head), (0, 2, 1, 3))
        value = self.split(self.value(normed).reshape(by_head), (0, 2, 1, 3))
        mixed = self.mix(self.softmax(self.score(query, key)), value)
        x = self.add(x, self.out(self.join(mixed, (0, 2, 1, 3)).reshape(x.shape)))
        return self.add(x, self.down(self.gelu(self.up(self.norm2(x)))))

    def shard_products(self, data, model):
        for widening in self.query, self.key, self.value, self.up:
            widening.matmul.shard(((data, 1), (model, 1)))
        for narrowing in self.out, self.down:
            narrowing.matmul.shard(((data, model), (1, model)))

    def shard_all(self, data, model):
        self.shard_products(data, model)
        rows, by_head = (data, 1), (data, model, 1, 1)
        for widening in self.query, self.key, self.value, self.up:
            widening.bias_add.shard(((data, model), (model,)))
        for narrowing in self.out, self.down:
            narrowing.bias_add.shard((rows, (1,)))
        for norm in self.norm1, self.norm2:
            norm.layer_norm.shard((rows, (1,), (1,)))
        self.split.shard(((data, 1, model, 1),))
        self.join.shard((by_head,))
        self.score.shard((by_head, by_head))
        self.mix.shard((by_head, by_head))
        self.softmax.shard((by_head,))
        self.gelu.shard(((data, model),))
        self.add.shard((rows, rows))


class Transformer(nn.Cell):
    """Gives the loss, which is the sum of the squares of the last block's output."""

    def __init__(self, layers, width, heads):
        super().__init__()
        self.blocks = nn.CellList([Block(width, heads) for _ in range(layers)])
        self.square, self.total = ops.Square(), ops.ReduceSum()

    def construct(self, x):
        batch, _, width = x.shape
        x = x.reshape(-1, width)
        for block in self.blocks:
            x = block(x, batch)
        return self.total(self.square(x))

    def megatron(self, data, model):
        for block in self.blocks:
            block.shard_all(data, model)
        self.square.shard(((data, 1),))
        self.total.shard(((data, 1),))
        return self


def training(net, optimizer=nn.Adam):
    return nn.TrainOneStepCell(net, optimizer(net.trainable_params(), 1e-3))


def shaped(*shape):
    """A tensor that takes no memory."""
    return ms.common.initializer.initializer("zeros", shape, ms.float32)


def drawn(*shape):
    return Tensor(np.random.default_rng(0).standard_normal(shape, dtype=np.float32))
