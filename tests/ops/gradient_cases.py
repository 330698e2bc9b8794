"""The primitives of `_grad_ops` beside derivatives in closed form, as rows for `operator_cases`."""

import layer_references as ref
import numpy as np
from operator_harness import Case, given, real

X, ROW, BLOCK, WIDE = real(4, 3), real(3), real(4, 2), real(4, 3, low=-8, high=8)
POSITIVE, UNIT = real(4, 3, low=0.5), real(4, 3, low=-0.9, high=0.9)


def sigmoid(x):
    return 1 / (1 + np.exp(-x))


def gelu_slope(x):
    scale = (2 / np.pi) ** 0.5
    t = np.tanh(scale * (x + 0.044715 * x**3))
    return (1 + t + x * (1 - t * t) * scale * (1 + 3 * 0.044715 * x * x)) / 2


def extreme(wins):
    return lambda x, y, dy: (dy * wins(x, y), (dy * wins(y, x)).sum(0))


def spread(dy, index):
    np.add.at(result := np.zeros((4, 3)), index, dy)
    return result


def adjoint(forward, dy, shape):
    """The gradient of a linear function, from what it makes of every unit input."""
    units = np.eye(np.prod(shape)).reshape(-1, *shape)
    return np.reshape([(forward(unit) * dy).sum() for unit in units], shape)


def of_largest(x, dy):
    """For one window that covers each plane."""
    return (x == x.max((2, 3), keepdims=True)) * dy


def normalized(axis, epsilon):
    """The gradients of a normalisation along one axis of a matrix, by its Jacobian."""

    def reference(x, dy, variance, mean, gamma):
        scale = np.expand_dims(np.ravel(variance) + epsilon, axis) ** -0.5
        unit, count = (x - np.expand_dims(np.ravel(mean), axis)) * scale, x.shape[axis]
        lines, seeds = (np.moveaxis(each, axis, 1) for each in (unit, dy * gamma))
        jacobian = np.eye(count) - (1 + lines[:, :, None] * lines[:, None]) / count
        dx = np.moveaxis(np.einsum("nij,nj->ni", jacobian, seeds), 1, axis) * scale
        return dx, (dy * unit).sum(0), dy.sum(0)

    return reference


def l2_slope(x, y, dy):
    unit = x / (size := np.linalg.norm(x, axis=1, keepdims=True))
    return (dy - unit * (dy * unit).sum(1, keepdims=True)) / size


IMAGES, CELLS, CHANCES = real(4, 1, 2, 2), real(4, 1, 1, 1), real(4, 3, low=0.1, high=0.9)
LAYERS = [
    Case("FastGeLUGrad", lambda dy, x: dy * sigmoid(z := 1.702 * x) * (1 + z * sigmoid(-z)), X, X),
    Case("BiasAddGrad", lambda dy: dy.sum((0, 2)), real(4, 3, 2)),
    Case("DropoutGrad", lambda dy, m: dy * m / 0.8, X, given([[1, 0, 1]] * 4, "u1"), keep_prob=0.8),
    Case("L2NormalizeGrad", l2_slope, X, X, X, axis=1),
    Case("LayerNormGrad", normalized(1, 1e-12), X, X, real(4, 1, low=0.5), real(4, 1), ROW),
    Case(
        "BatchNormGrad",
        lambda dy, x, gamma, mean, variance: normalized(0, 1e-5)(x, dy, variance, mean, gamma),
        *(X, X, ROW, ROW, real(3, low=0.5)),
        is_training=True,
    ),
    Case(
        "Conv2DBackpropFilter",
        lambda dy, x: adjoint(
            lambda w: ref.conv2d(x, w, stride=2, padding="same"), dy, (1, 1, 2, 2)
        ),
        *(IMAGES, real(4, 1, 3, 3), (1, 1, 2, 2)),
        out_channel=1,
        kernel_size=2,
        pad_mode="same",
        stride=2,
    ),
    Case("MaxPoolGrad", lambda x, y, dy: of_largest(x, dy), IMAGES, CELLS, CELLS, kernel_size=2),
    Case("AvgPoolGrad", lambda x, y, dy: dy / 4 + 0 * x, IMAGES, CELLS, CELLS, kernel_size=2),
    Case(
        "MaxPoolGradWithArgmax",
        lambda x, dy, argmax: of_largest(x, dy),
        *(IMAGES, CELLS, given(np.zeros((4, 1, 1, 1), np.int32))),
        kernel_size=2,
    ),
    Case(
        "ResizeBilinearGrad",
        lambda dy, x: dy @ np.array([[1, 0], [0.5, 0.5], [0, 1]]),
        *(real(4, 1, 2, 3), IMAGES),
        align_corners=True,
    ),
    Case("ResizeNearestNeighborGrad", lambda dy: dy.sum(3, keepdims=True), IMAGES, (2, 1)),
    Case(
        "MirrorPadGrad",
        lambda dy: adjoint(lambda x: np.pad(x, ((0, 0), (1, 0)), "reflect"), dy, (4, 2)),
        *(X, ((0, 0), (1, 0))),
    ),
    Case("SigmoidCrossEntropyWithLogitsGrad", lambda x, t, dy: dy * (sigmoid(x) - t), X, UNIT, X),
    Case("SmoothL1LossGrad", lambda x, t, dy: dy * ((x - t) / 2).clip(-1, 1), X, X, X, beta=2.0),
    Case(
        "BinaryCrossEntropyGrad",
        lambda p, t, dy: dy * (p - t) / (p * (1 - p)) / 12,
        *(CHANCES, CHANCES, real()),
    ),
    Case("KLDivLossGrad", lambda dy, x, t: -dy * t, X, X, CHANCES, reduction="none"),
    Case(
        "NLLLossGrad",
        lambda x, dy, t, w, total: -dy * np.eye(3)[t] * w / total,
        *(X, real(), given([2, 0, 1, 1]), ROW, real(low=0.5)),
    ),
]

GRADIENTS = [
    *LAYERS,
    Case("AbsGrad", lambda x, dy: dy * np.sign(x), X, X),
    Case("ACosGrad", lambda x, dy: -dy / np.sin(np.arccos(x)), UNIT, X),
    Case("AsinGrad", lambda x, dy: dy / np.cos(np.arcsin(x)), UNIT, X),
    Case("AtanGrad", lambda x, dy: dy * np.cos(np.arctan(x)) ** 2, X, X),
    Case("HSigmoidGrad", lambda dy, x: dy * (abs(x) < 3) / 6, X, WIDE),
    Case("HSwishGrad", lambda dy, x: dy * np.where(abs(x) < 3, x / 3 + 0.5, x > 0), X, WIDE),
    Case("ReLU6Grad", lambda dy, x: dy * (abs(x - 3) < 3), X, WIDE),
    Case("SiLUGrad", lambda dy, x: dy * sigmoid(x) * (1 + x * sigmoid(-x)), X, X),
    Case("SoftplusGrad", lambda dy, x: dy * sigmoid(x), X, X),
    Case("AcoshGrad", lambda y, dy: dy / (np.cosh(y) ** 2 - 1) ** 0.5, POSITIVE, X),
    Case("AsinhGrad", lambda y, dy: dy / (np.sinh(y) ** 2 + 1) ** 0.5, X, X),
    Case("EluGrad", lambda dy, y: dy * np.exp(np.log1p(y).clip(None, 0)), X, UNIT),
    Case("InvGrad", lambda y, dy: -dy / (1 / y) ** 2, POSITIVE, X),
    Case("ReciprocalGrad", lambda y, dy: -dy / (1 / y) ** 2, POSITIVE, X),
    Case("RsqrtGrad", lambda y, dy: -dy / 2 * (y**-2) ** -1.5, POSITIVE, X),
    Case("SigmoidGrad", lambda y, dy: dy * (y - y * y), UNIT, X),
    Case("SoftmaxGrad", lambda y, dy: y * dy - np.einsum("ni,nj,nj->ni", y, y, dy), X, X),
    Case("SqrtGrad", lambda y, dy: dy / 2 * (y**2) ** -0.5, POSITIVE, X),
    Case("TanhGrad", lambda y, dy: dy / np.cosh(np.arctanh(y)) ** 2, UNIT, X),
    Case("GeLUGrad", lambda dy, x, y: dy * gelu_slope(x), X, X, X),
    Case("LogSoftmaxGrad", lambda y, dy: dy - np.exp(y) * dy.sum(0), X, X, axis=0),
    Case(
        "PReLUGrad",
        lambda dy, x, w: (np.where(x > 0, dy, dy * w), (dy * x.clip(None, 0)).sum(0)),
        *(X, X, ROW),
    ),
    Case("MaximumGrad", extreme(np.greater), X, ROW, X),
    Case("MinimumGrad", extreme(np.less), X, ROW, X),
    Case("FlattenGrad", lambda dy: dy.reshape(4, 3, 1), X, (4, 3, 1)),
    Case("SliceGrad", lambda dy, x: spread(dy, np.s_[:, 1:]), BLOCK, X, (0, 1), (4, 2)),
    Case(
        "StridedSliceGrad",
        lambda dy: spread(dy, np.s_[:, 2::-2]),
        *(BLOCK, (4, 3), (0, 2), (4, 0), (1, -2)),
        end_mask=2,
    ),
    Case(
        "GatherDGradV2",
        lambda x, i, dy: spread(dy, (np.arange(4)[:, None], i)),
        *(X, 1, given([[0, 2], [1, 1], [2, 0], [0, 0]]), BLOCK),
    ),
]
