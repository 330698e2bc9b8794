"""Trains one network on MNIST three times: eagerly, as a graph, and cut over eight ranks.

    sporeling run examples/mnist.py [DIR] [--epochs N]

DIR holds MNIST's four IDX files, gzipped or not. Without it, the digits are made up.
"""

import argparse
import gzip
import time
from collections import Counter
from pathlib import Path

import numpy as np

import mindspore as ms
from mindspore import Tensor, nn, ops

BATCH, RANKS, COMPARED_STEPS = 128, 8, 20

Data = tuple[np.ndarray, np.ndarray]


class Net(nn.Cell):
    """The `shard` tuples say how many ways each axis of each input is cut.

    They do nothing until a parallel mode is set.
    """

    def __init__(self) -> None:
        super().__init__()
        self.first, self.second, self.last = (
            nn.Dense(784, 256),
            nn.Dense(256, 128),
            nn.Dense(128, 10),
        )
        self.first_relu, self.second_relu = ops.ReLU(), ops.ReLU()

        # Each rank computes an eighth of the features, for the whole batch.
        self.first.matmul.shard(((1, 1), (8, 1)))
        self.first.bias_add.shard(((1, 8), (8,)))
        # Moving the cut from the features to the batch is an all-to-all.
        self.first_relu.shard(((8, 1),))
        # Two halves of the batch by four quarters of the features: an all-gather.
        self.second.matmul.shard(((2, 1), (4, 1)))
        self.second.bias_add.shard(((2, 4), (4,)))
        self.second_relu.shard(((2, 4),))
        # Cutting the axis that is summed over leaves partial sums: an all-reduce.
        self.last.matmul.shard(((2, 4), (1, 4)))
        self.last.bias_add.shard(((2, 1), (1,)))

    def construct(self, x: Tensor) -> Tensor:
        x = self.first_relu(self.first(x))
        x = self.second_relu(self.second(x))
        return self.last(x)


def read_idx(folder: Path, part: str, kind: str) -> np.ndarray:
    found = [path for path in sorted(folder.rglob(f"{part}-{kind}*ubyte*")) if path.is_file()]
    if not found:
        raise SystemExit(f"There is no {part}-{kind} file in {folder}.")
    raw = found[0].read_bytes()
    raw = gzip.decompress(raw) if raw.startswith(b"\x1f\x8b") else raw
    shape = np.frombuffer(raw, ">u4", count=raw[3], offset=4)
    return np.frombuffer(raw, np.uint8, offset=4 + shape.nbytes).reshape(shape)


def read_mnist(folder: Path, part: str) -> Data:
    images, labels = read_idx(folder, part, "images"), read_idx(folder, part, "labels")
    return (images.reshape(-1, 784) / np.float32(255) - 0.13) / 0.31, labels.astype(np.int32)


def made_up_digits(count: int, seed: int) -> Data:
    """Ten fixed patterns under noise."""
    patterns = np.random.default_rng(0).standard_normal((10, 784), np.float32)
    rng = np.random.default_rng(seed)
    labels = rng.integers(0, 10, count, np.int32)
    return 0.25 * patterns[labels] + rng.standard_normal((count, 784), np.float32), labels


def train(name: str, data: Data, test: Data, epochs: int) -> np.ndarray:
    """Trains a new network in the current context, and gives the loss of each step."""
    ms.set_seed(1)
    (images, labels), order = data, np.random.default_rng(1)
    net, steps = Net(), epochs * (len(labels) // BATCH)
    rates = np.linspace(0.08, 0, steps, endpoint=False).tolist()
    loss = nn.SoftmaxCrossEntropyWithLogits(sparse=True, reduction="mean")
    optimizer = nn.Momentum(net.trainable_params(), rates, momentum=0.9)
    step = nn.TrainOneStepCell(nn.WithLossCell(net, loss), optimizer).set_train()
    if ms.get_auto_parallel_context("device_num") > 1:
        plan = ms.explain(step, Tensor(images[:BATCH]), Tensor(labels[:BATCH])).to_dict()
        kinds = Counter(collective["kind"] for collective in plan["collectives"])
        print("each sharded step has", ", ".join(f"{n} {kind}" for kind, n in kinds.items()))

    losses, start = [], time.perf_counter()
    for _ in range(epochs):
        shuffled = order.permutation(len(labels))[: len(labels) // BATCH * BATCH]
        for rows in shuffled.reshape(-1, BATCH):
            losses.append(float(step(Tensor(images[rows]), Tensor(labels[rows]))))
    seconds = time.perf_counter() - start

    predicted = net(Tensor(test[0])).argmax(axis=1).asnumpy()
    accuracy = np.mean(predicted == test[1])
    print(f"{name:8} test accuracy {accuracy:.2%} after {steps} steps in {seconds:.1f} s")
    return np.array(losses)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", nargs="?", type=Path, metavar="DIR")
    parser.add_argument("--epochs", type=int, default=3)
    options = parser.parse_args()
    if options.folder is None:
        print("No folder was given, so the data is generated, and is not MNIST.")
        data, test = made_up_digits(6400, seed=1), made_up_digits(1600, seed=2)
    else:
        data, test = read_mnist(options.folder, "train"), read_mnist(options.folder, "t10k")

    eager = train("eager", data, test, options.epochs)
    ms.set_context(mode=ms.GRAPH_MODE)
    graph = train("graph", data, test, options.epochs)
    ms.set_auto_parallel_context(
        parallel_mode="semi_auto_parallel", device_num=RANKS, full_batch=True
    )
    sharded = train(f"{RANKS} ranks", data, test, options.epochs)

    gap = np.ptp([losses[:COMPARED_STEPS] for losses in (eager, graph, sharded)], axis=0).max()
    print(f"the first {COMPARED_STEPS} losses of the three runs differ by at most {gap:.1e}")


if __name__ == "__main__":
    main()
