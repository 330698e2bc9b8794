"""Reads made-up reviews with a two-way LSTM. "not" turns the verdict round, so order matters.

sporeling run examples/tutorials/lstm_classifier.py [--jit]
"""

import sys

import numpy as np

import mindspore
from mindspore import nn, ops
from mindspore.dataset import GeneratorDataset, text, transforms

FILLERS, PRAISE, BLAME = ["the", "plot", "was", "quite"], ["good", "fine"], ["bad", "dull"]
LENGTH = 6
vocab = text.Vocab.from_list([*FILLERS, *PRAISE, *BLAME, "not"], ["<pad>", "<unk>"], True)


def reviews(count, seed):
    """Each has one "not". It counts only if it comes right before the verdict."""
    rng, rows = np.random.default_rng(seed), []
    for _ in range(count):
        praises, is_negated = rng.integers(0, 2, 2)
        verdict = rng.choice(PRAISE if praises else BLAME)
        words = [*rng.choice(FILLERS, rng.integers(0, 3))]
        words += ["not", verdict] if is_negated else [verdict, "not"]
        words += [*rng.choice(FILLERS, rng.integers(0, 3))]
        rows.append((np.array(words), np.float32([praises != is_negated])))
    to_ids = [
        text.Lookup(vocab, "<unk>"),
        transforms.PadEnd([LENGTH], vocab.tokens_to_ids("<pad>")),
    ]
    return GeneratorDataset(rows, ["text", "label"]).map(to_ids, "text").batch(32)


class Reader(nn.Cell):
    def __init__(self, width):
        super().__init__()
        self.embedding = nn.Embedding(len(vocab.vocab()), width, padding_idx=0)
        self.rnn = nn.LSTM(width, width, num_layers=1, bidirectional=True, batch_first=True)
        self.dropout = nn.Dropout(p=0.1)
        self.verdict = nn.Dense(2 * width, 1)

    def construct(self, ids):
        _, (hidden, _) = self.rnn(self.embedding(ids))
        return self.verdict(self.dropout(ops.concat((hidden[-2], hidden[-1]), axis=1)))


mindspore.set_seed(1)
train_set, test_set = reviews(320, seed=1), reviews(128, seed=2)
model, loss_fn = Reader(16), nn.BCEWithLogitsLoss()
optimizer = nn.Adam(model.trainable_params(), learning_rate=0.03)


def forward(ids, labels):
    return loss_fn(model(ids), labels)


grad_fn = mindspore.value_and_grad(forward, None, optimizer.parameters)


def train_step(ids, labels):
    loss, gradients = grad_fn(ids, labels)
    optimizer(ops.clip_by_global_norm(gradients, 1.0))
    return loss


if "--jit" in sys.argv:
    train_step = mindspore.jit(train_step)

model.set_train()
for epoch in range(1, 7):
    losses = [float(train_step(ids, labels)) for ids, labels in train_set]
    print(f"epoch {epoch}: loss {np.mean(losses):.4f}")

model.set_train(False)
score = np.mean([(ops.round(ops.sigmoid(model(ids))) == y).asnumpy() for ids, y in test_set])
print(f"accuracy {score:.1%}")
