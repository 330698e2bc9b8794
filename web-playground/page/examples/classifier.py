# Train a classifier to tell two spirals apart.
import numpy as np

import mindspore as ms
from mindspore import Tensor, nn
from mindspore.dataset import NumpySlicesDataset


def spirals(count):
    labels = np.random.randint(2, size=count).astype(np.int32)
    radius = np.sqrt(np.random.rand(count))
    angle = 9 * radius + np.pi * labels
    points = radius * np.array([np.cos(angle), np.sin(angle)])
    points = 3 * points.T + 0.08 * np.random.randn(count, 2)
    data = points.astype(np.float32), labels
    return NumpySlicesDataset(data).batch(64)


ms.set_seed(0)
ms.set_context(mode=ms.GRAPH_MODE)
net = nn.SequentialCell(
    nn.Dense(2, 64, activation="tanh"),
    nn.Dense(64, 64, activation="tanh"),
    nn.Dense(64, 2),
)
optimizer = nn.Adam(net.trainable_params(), 0.003)
model = ms.Model(net, nn.CrossEntropyLoss(), optimizer, {"accuracy"})
model.train(40, spirals(2048))

accuracy = model.eval(spirals(512))["accuracy"]
print(f"accuracy on new points: {accuracy:.1%}")

# The file appears under the output. Click it to download it.
ms.save_checkpoint(net, "spirals.ckpt")

# Which class it picks, at each point of the plane.
axis = np.linspace(-3, 3, 96, dtype=np.float32)
plane = np.stack(np.meshgrid(axis, axis), axis=-1).reshape(-1, 2)
scores = net(Tensor(plane))
(scores[:, 1] - scores[:, 0]).tanh().reshape(96, 96)
