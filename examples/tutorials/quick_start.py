"""Data, a network, a training loop, a test, and a checkpoint. The pictures are bars in noise.

sporeling run examples/tutorials/quick_start.py [--jit]
"""

import sys
import tempfile
from pathlib import Path

import numpy as np

import mindspore
from mindspore import nn
from mindspore.dataset import GeneratorDataset, transforms, vision

SIDE = 8


class Bars:
    """The label says which row of the picture is bright."""

    def __init__(self, count, seed):
        rng = np.random.default_rng(seed)
        self.labels = rng.integers(0, SIDE, count)
        self.images = rng.integers(0, 160, (count, SIDE, SIDE, 1), np.uint8)
        self.images[np.arange(count), self.labels] += 90

    def __getitem__(self, index):
        return self.images[index], self.labels[index]

    def __len__(self):
        return len(self.labels)


def batches(source):
    prepare = [vision.Rescale(1 / 255, 0), vision.Normalize((0.35,), (0.2,)), vision.HWC2CHW()]
    dataset = GeneratorDataset(source, ["image", "label"]).map(prepare, "image")
    return dataset.map(transforms.TypeCast(mindspore.int32), "label").batch(32)


class Network(nn.Cell):
    def __init__(self):
        super().__init__()
        self.flatten = nn.Flatten()
        self.layers = nn.SequentialCell(nn.Dense(SIDE * SIDE, 32), nn.ReLU(), nn.Dense(32, SIDE))

    def construct(self, images):
        return self.layers(self.flatten(images))


def accuracy(network, dataset):
    network.set_train(False)
    hits = [(network(images).argmax(1) == labels).asnumpy() for images, labels in dataset]
    return np.concatenate(hits).mean()


mindspore.set_seed(1)
train_set, test_set = batches(Bars(320, seed=1)), batches(Bars(128, seed=2))
model, loss_fn = Network(), nn.CrossEntropyLoss()
optimizer = nn.SGD(model.trainable_params(), learning_rate=0.2)


def forward(images, labels):
    logits = model(images)
    return loss_fn(logits, labels), logits


grad_fn = mindspore.value_and_grad(forward, None, optimizer.parameters, has_aux=True)


def train_step(images, labels):
    (loss, _), gradients = grad_fn(images, labels)
    optimizer(gradients)
    return loss


if "--jit" in sys.argv:
    train_step = mindspore.jit(train_step)

for epoch in range(1, 4):
    model.set_train()
    for images, labels in train_set.create_tuple_iterator():
        loss = train_step(images, labels)
    print(f"epoch {epoch}: loss {loss.asnumpy():.4f}, accuracy {accuracy(model, test_set):.1%}")

with tempfile.TemporaryDirectory() as folder:
    path = str(Path(folder, "bars.ckpt"))
    mindspore.save_checkpoint(model, path)
    restored = Network()
    not_loaded, _ = mindspore.load_param_into_net(restored, mindspore.load_checkpoint(path))
score = accuracy(restored, test_set)
print(f"restored all but {not_loaded}: accuracy {score:.1%}")
