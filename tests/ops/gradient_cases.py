"""The primitives of `_grad_ops` beside derivatives in closed form, as rows for `operator_cases`."""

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


GRADIENTS = [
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
