"""Gradients of functions and of cells, stopping them, second derivatives, and descent by hand.

sporeling run examples/tutorials/autodiff.py [--jit]
"""

import sys

import numpy as np

import mindspore
from mindspore import Parameter, Tensor, nn, ops

rng = np.random.default_rng(0)
points = rng.normal(size=(64, 3)).astype(np.float32)
x, y = Tensor(points), Tensor(points @ [[2.0], [-1.0], [0.5]] > 0, mindspore.float32)
w, b = Parameter(ops.zeros((3, 1)), name="w"), Parameter(ops.ones((1,)), name="b")


def loss_and_logits(x, y, w, b):
    logits = ops.matmul(x, w) + b
    ones = ops.ones_like(logits)
    return ops.binary_cross_entropy_with_logits(logits, y, ones, ones), logits


def loss_and_stopped_logits(x, y, w, b):
    loss, logits = loss_and_logits(x, y, w, b)
    return loss, ops.stop_gradient(logits)


# Every output is differentiated, unless it is stopped or declared auxiliary.
of_both = mindspore.grad(loss_and_logits, 3)(x, y, w, b)
stopped = mindspore.grad(loss_and_stopped_logits, 3)(x, y, w, b)
auxiliary, (logits,) = mindspore.grad(loss_and_logits, 3, has_aux=True)(x, y, w, b)
print("the bias's gradient:", of_both, stopped, auxiliary)

curvature = mindspore.grad(mindspore.grad(ops.sin))(Tensor(1.0))
print("sin''(1) =", curvature)

# A cell holds its weights, so they are named by `weights` and not by position.
classifier, loss_fn = nn.Dense(3, 1, "zeros", "zeros"), nn.BCEWithLogitsLoss()
weights = classifier.trainable_params()


def forward(x, y):
    return loss_fn(classifier(x), y)


grad_fn = mindspore.value_and_grad(forward, None, weights=weights)


def train_step(x, y):
    loss, gradients = grad_fn(x, y)
    for at in range(len(weights)):
        ops.assign_sub(weights[at], 2.0 * gradients[at])
    return loss


if "--jit" in sys.argv:
    train_step = mindspore.jit(train_step)

losses = [float(train_step(x, y)) for _ in range(40)]
score = ((classifier(x) > 0) == (y > 0)).asnumpy().mean()
print(f"loss {losses[0]:.4f} -> {losses[-1]:.4f}, accuracy {score:.1%}")
