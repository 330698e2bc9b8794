"""A small regression problem, a duck-typed dataset, and a NumPy model of its training."""

import numpy as np

from sporeling import Tensor, nn
from sporeling.train import Callback, Model

RATE = 0.1


class Rows:
    """Its own iterator, which stays at the end until `reset`."""

    def __init__(self, rows):
        self.rows, self.position, self.iterators_made = rows, 0, 0

    def get_dataset_size(self):
        return len(self.rows)

    def create_tuple_iterator(self, num_epochs=-1, do_copy=True):
        self.iterators_made += 1
        return self

    def __iter__(self):
        return self

    def __next__(self):
        if self.position == len(self.rows):
            raise StopIteration
        self.position += 1
        return tuple(map(Tensor, self.rows[self.position - 1]))

    def reset(self):
        self.position = 0


class Recorder(Callback):
    """Lists the old-style hooks that fire, with the mode and the step."""

    def __init__(self):
        self.events = []
        for name in ("begin", "epoch_begin", "step_begin", "step_end", "epoch_end", "end"):
            setattr(self, name, lambda run, name=name: self.record(name, run.original_args()))

    def record(self, name, fields):
        self.events.append((fields.mode, name, fields.cur_step_num))

    def steps(self, name="step_end", mode="train"):
        return [step for *event, step in self.events if event == [mode, name]]


def batches(count=3, size=4):
    rng = np.random.default_rng(1)
    return [
        (rng.normal(size=(size, 3)).astype("f4"), rng.normal(size=(size, 2)).astype("f4"))
        for _ in range(count)
    ]


def linear_model(rate=RATE, **options):
    network = nn.Dense(3, 2, weight_init="ones", has_bias=False)
    optimizer = nn.SGD(network.trainable_params(), rate)
    return Model(network, nn.MSELoss(), optimizer, **options), network


def descend(rows, rates=None):
    """The weights after plain gradient descent over `rows`, and the loss before each step."""
    weights, losses = np.ones((2, 3)), []
    for (x, y), rate in zip(rows, rates or [RATE] * len(rows), strict=True):
        error = x @ weights.T - y
        losses.append((error**2).mean())
        weights -= rate * 2 / error.size * error.T @ x
    return weights, losses
