"""A small training step, and a reader of dumps that uses only NumPy and the names of files."""

import csv
from pathlib import Path

import numpy as np

from sporeling import Tensor, nn, ops

BACKBONE = "Default/network-WithLossCell/_backbone-Net"
LOSS = "Default/network-WithLossCell/_loss_fn-SoftmaxCrossEntropyWithLogits"
RATE, MOMENTUM = 0.1, 0.9
E2E = {"enable": True, "trans_flag": True}


class Net(nn.Cell):
    def __init__(self, weight, bias):
        super().__init__()
        self.relu = ops.ReLU()
        self.mean = ops.ReduceMean()
        self.dense = nn.Dense(4, 3, Tensor(weight), Tensor(bias))

    def construct(self, x):
        pooled = self.mean(self.relu(x), (2, 3))
        return self.relu(self.dense(pooled))


class Training:
    def __init__(self):
        rng = np.random.default_rng(1)
        self.weight, self.bias, self.x = (
            rng.normal(size=shape).astype(np.float32) for shape in [(3, 4), (3,), (8, 4, 2, 5)]
        )
        self.labels = np.eye(3, dtype=np.float32)[rng.integers(3, size=8)]
        self.net = Net(self.weight, self.bias)
        optimizer = nn.Momentum(self.net.trainable_params(), RATE, MOMENTUM)
        loss = nn.WithLossCell(self.net, nn.SoftmaxCrossEntropyWithLogits())
        self.cell = nn.TrainOneStepCell(loss, optimizer)

    def step(self):
        return self.cell(Tensor(self.x), Tensor(self.labels))

    def expected(self):
        """The first output of each kernel of the first compiled step, in order."""
        positive = np.maximum(self.x, 0)
        pooled = positive.mean((2, 3))
        product = pooled @ self.weight.T + self.bias
        logits = np.maximum(product, 0)
        softmax = np.exp(logits) / np.exp(logits).sum(1, keepdims=True)
        slope = (softmax - self.labels) * (product > 0)
        dense = f"{BACKBONE}/dense-Dense"
        return {
            f"{BACKBONE}/ReLU-op0": positive,
            f"{BACKBONE}/ReduceMean-op0": pooled,
            f"{dense}/MatMul-op0": product,
            f"{BACKBONE}/ReLU-op1": logits,
            f"{LOSS}/SoftmaxCrossEntropyWithLogits-op0": -(np.log(softmax) * self.labels).sum(1),
            f"Gradients/{BACKBONE}/Grad_ReLU/ReluGrad-op0": slope,
            f"Gradients/{dense}/Grad_BiasAdd/BiasAddGrad-op0": slope.sum(0),
            f"Gradients/{dense}/Grad_MatMul/MatMul-op0": slope.T @ pooled,
            "Default/optimizer-Momentum/ApplyMomentum-op0": self.weight - RATE * slope.T @ pooled,
            "Default/optimizer-Momentum/ApplyMomentum-op1": self.bias - RATE * slope.sum(0),
        }


class Apply(nn.Cell):
    def __init__(self, function):
        super().__init__()
        self.function = function

    def construct(self, *inputs):
        return self.function(*inputs)


def escaped(name):
    return name.translate(str.maketrans("/.\\ ", "____"))


def folder_of(root, iteration=0, graph=0, rank=0):
    return Path(root, f"rank_{rank}", "Net", str(graph), str(iteration))


def kernels(root, **place):
    """Each kernel's arrays by port, under its escaped name, in the order of the files' times."""
    found = {}
    files = [path for path in folder_of(root, **place).iterdir() if path.suffix != ".csv"]
    for path in sorted(files, key=lambda path: int(path.name.split(".")[4])):
        _, name, _, _, _, *rest = path.name.split(".")
        arrays = {".".join(rest[:2]): np.load(path)} if rest else dict(np.load(path))
        assert not arrays.keys() & found.setdefault(name, {}).keys(), f"{name} is there twice"
        found[name] |= arrays
    return found


def operators(root, **place):
    return [name.rsplit("_", 1)[-1].split("-op")[0] for name in kernels(root, **place)]


def table(path):
    with open(path, newline="", encoding="utf-8") as file:
        return list(csv.reader(file))
