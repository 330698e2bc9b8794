"""Training in float16 with a loss scale, first by hand and then through `Model`.

sporeling run examples/tutorials/mixed_precision.py [--jit]
"""

import sys

import numpy as np

import mindspore
from mindspore import amp, nn
from mindspore.dataset import NumpySlicesDataset
from mindspore.train import Model

mindspore.set_seed(1)
points = np.random.default_rng(0).normal(size=(256, 2)).astype(np.float32)
is_far = (np.hypot(*points.T) > 1.2).astype(np.int32)
dataset = NumpySlicesDataset((points, is_far), ["point", "label"], shuffle=False).batch(32)
loss_fn = nn.CrossEntropyLoss()


def classifier():
    return nn.SequentialCell(nn.Dense(2, 32), nn.BatchNorm1d(32), nn.ReLU(), nn.Dense(32, 2))


# At level O2, all but the batch norm computes in float16. The weights stay float32.
network = amp.auto_mixed_precision(classifier(), "O2").set_train()
optimizer = nn.Adam(network.trainable_params(), 0.03)
# The first scale is too large on purpose: the steps overflow until it has come down.
scaler = amp.DynamicLossScaler(scale_value=2**22, scale_factor=4, scale_window=100)


def scaled_loss(points, labels):
    return scaler.scale(loss_fn(network(points), labels))


grad_fn = mindspore.value_and_grad(scaled_loss, None, optimizer.parameters)


def train_step(points, labels):
    loss, gradients = grad_fn(points, labels)
    loss, is_finite = scaler.unscale(loss), amp.all_finite(gradients)
    if is_finite:
        optimizer(scaler.unscale(gradients))
    scaler.adjust(is_finite)
    return loss, is_finite


if "--jit" in sys.argv:
    train_step = mindspore.jit(train_step)

steps = [train_step(*batch) for _ in range(6) for batch in dataset]
skipped = sum(not is_finite for _, is_finite in steps)
print(f"loss {float(steps[0][0]):.3f} -> {float(steps[-1][0]):.3f}; {skipped} steps were skipped")
print(f"the scale is down to {float(scaler.scale_value):.0f}")

# This manager skips no step, and leaves it to the optimizer to divide the scale out.
network = classifier()
model = Model(
    network,
    loss_fn,
    nn.Adam(network.trainable_params(), 0.03, loss_scale=1024.0),
    metrics={"accuracy"},
    amp_level="O2",
    loss_scale_manager=amp.FixedLossScaleManager(1024.0, drop_overflow_update=False),
)
model.train(6, dataset)
score = model.eval(dataset)["accuracy"]
print(f"Model's accuracy: {score:.1%}")
