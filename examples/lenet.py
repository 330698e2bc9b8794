"""Trains LeNet-5 on MNIST through `Model` and `MnistDataset`, and tests it after each epoch.

    sporeling run examples/lenet.py DIR [--epochs N] [--save FOLDER]

DIR holds MNIST's four IDX files, gzipped or not.
"""

import argparse
import time

import numpy as np

import mindspore as ms
from mindspore import nn
from mindspore.dataset import Dataset, MnistDataset, transforms, vision
from mindspore.train import Callback, CheckpointConfig, Model, ModelCheckpoint, RunContext

BATCH, RATE = 64, 0.05


def lenet() -> nn.Cell:
    return nn.SequentialCell(
        nn.Conv2d(1, 6, 5, pad_mode="valid"),
        nn.ReLU(),
        nn.MaxPool2d(kernel_size=2, stride=2),
        nn.Conv2d(6, 16, 5, pad_mode="valid"),
        nn.ReLU(),
        nn.MaxPool2d(kernel_size=2, stride=2),
        nn.Flatten(),
        nn.Dense(16 * 5 * 5, 120, activation="relu"),
        nn.Dense(120, 84, activation="relu"),
        nn.Dense(84, 10),
    )


def digits(folder: str, usage: str) -> Dataset:
    prepare = [
        vision.Resize((32, 32)),
        vision.Rescale(1 / 255, 0),
        vision.Normalize(mean=(0.1307,), std=(0.3081,)),
        vision.HWC2CHW(),
    ]
    dataset = MnistDataset(folder, usage).map(prepare, "image")
    return dataset.map(transforms.TypeCast(ms.int32), "label").batch(BATCH)


class Report(Callback):
    def on_train_epoch_begin(self, run_context: RunContext) -> None:
        self.start = time.perf_counter()

    def on_eval_begin(self, run_context: RunContext) -> None:
        self.seconds = time.perf_counter() - self.start

    def on_train_epoch_end(self, run_context: RunContext) -> None:
        run = run_context.original_args()
        accuracy = run.metrics["accuracy"]
        print(f"epoch {run.cur_epoch_num}: test accuracy {accuracy:.2%} in {self.seconds:.1f} s")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", metavar="DIR")
    parser.add_argument("--epochs", type=int, default=2)
    parser.add_argument("--save", metavar="FOLDER", help="write a checkpoint after each epoch")
    options = parser.parse_args()
    ms.set_seed(1)
    ms.set_context(mode=ms.GRAPH_MODE)

    start = time.perf_counter()
    try:
        train, test = digits(options.folder, "train"), digits(options.folder, "test")
        images = sum(len(labels) for _, labels in train)
        print(f"reading and transforming {images} images takes {time.perf_counter() - start:.2f} s")
        test.get_dataset_size()
    except (ValueError, RuntimeError) as error:
        raise SystemExit(error) from None

    net = lenet()
    rates = np.linspace(RATE, 0, options.epochs * len(train), endpoint=False).tolist()
    optimizer = nn.Momentum(net.trainable_params(), rates, momentum=0.9)
    model = Model(net, nn.CrossEntropyLoss(), optimizer, metrics={"accuracy"})
    callbacks: list[Callback] = [Report()]
    if options.save:
        config = CheckpointConfig(save_checkpoint_steps=len(train))
        callbacks.append(ModelCheckpoint("lenet", options.save, config))
    model.fit(options.epochs, train, test, callbacks=callbacks)


if __name__ == "__main__":
    main()
