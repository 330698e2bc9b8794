"""The operators behind convolutional layers, as rows for `operator_cases`."""

from functools import partial

import layer_references as ref
import numpy as np
from operator_harness import Case, given, real

IMAGES, FILTERS, FOUR, SPREAD = real(4, 2, 5, 4), real(4, 2, 2, 3), real(4), real(4, low=0.5)
ONE_EACH = (1, 1, 1, 1)


def inference(x, scale, bias, mean, variance):
    return ref.batch_norm(x, scale, bias, mean, variance, 0.1), *(mean, variance) * 2


def training(x, scale, bias, *running):
    return ref.batch_norm(x, scale, bias, *ref.moments(x)), *ref.moments(x) * 2


LAYERS = [
    Case("conv2d", ref.conv2d, IMAGES, FILTERS, FOUR),
    Case(
        "conv2d",
        partial(ref.conv2d, stride=(2, 3), padding="same"),
        *(IMAGES, FILTERS),
        stride=(2, 3),
        pad_mode="same",
    ),
    Case(
        "conv2d",
        partial(ref.conv2d, padding=(1, 1, 2, 2), dilation=2, groups=2),
        *(IMAGES, real(4, 1, 3, 2)),
        pad_mode="pad",
        padding=(1, 2),
        dilation=2,
        groups=2,
    ),
    Case("conv2d", partial(ref.conv2d, groups=2), IMAGES, real(2, 1, 3, 2), groups=2),
    Case(
        "Conv2D",
        partial(ref.conv2d, stride=2, padding=(0, 1, 2, 3)),
        *(IMAGES, FILTERS),
        out_channel=4,
        kernel_size=(2, 3),
        pad_mode="pad",
        pad=(0, 1, 2, 3),
        stride=(1, 1, 2, 2),
    ),
    Case("MaxPool", lambda x: ref.max_pool(x, 2), IMAGES, kernel_size=2),
    Case(
        "MaxPool",
        lambda x: ref.max_pool(x, 3, 2, "same"),
        IMAGES,
        kernel_size=3,
        strides=2,
        pad_mode="SAME",
    ),
    Case("max_pool2d", lambda x: ref.max_pool(x[None], 2, 2)[0], real(4, 5, 4), 2),
    Case("max_pool2d", lambda x: ref.max_pool(x, 2, 2, (0, 1, 0, 0)), IMAGES, 2, ceil_mode=True),
    Case(
        "max_pool2d",
        lambda x: ref.max_pool_with_indices(x, 2, 1, ONE_EACH, 2),
        *(IMAGES, 2, 1, 1, 2),
        return_indices=True,
    ),
    Case(
        "AvgPool",
        lambda x: ref.mean_pool(x, (3, 2), 2, "same"),
        IMAGES,
        kernel_size=(3, 2),
        strides=2,
        pad_mode="same",
    ),
    Case("avg_pool2d", lambda x: ref.sum_pool(x, 3, 2, ONE_EACH) / 9, IMAGES, 3, 2, 1),
    Case(
        "avg_pool2d",
        lambda x: ref.mean_pool(x, 3, 1, (1, 0, 0, 2)),
        *(IMAGES, 3, 1, (1, 0, 0, 2)),
        count_include_pad=False,
    ),
    Case(
        "avg_pool2d", lambda x: ref.mean_pool(x, 2, 2, (0, 1, 0, 0)), IMAGES, 2, 2, ceil_mode=True
    ),
    Case("avg_pool2d", lambda x: ref.sum_pool(x, 2) / 3, IMAGES, 2, divisor_override=3),
    Case("BatchNorm", inference, real(4, 4, 2, 2), FOUR, FOUR, FOUR, SPREAD, epsilon=0.1),
    Case(
        "BatchNorm",
        training,
        *(real(4, 4, 2, 2), FOUR, FOUR, FOUR.fixed(), SPREAD.fixed()),
        is_training=True,
    ),
    Case(
        "batch_norm",
        lambda x, mean, variance, *rest: training(x, *rest)[0],
        *(real(8, 4), FOUR.fixed(), SPREAD.fixed(), FOUR, FOUR),
        training=True,
    ),
    Case(
        "LayerNorm",
        partial(ref.layer_norm, axis=1, eps=1e-7),
        *(real(4, 3, 2), real(3, 2), real(3, 2)),
    ),
    Case(
        "LayerNorm",
        partial(ref.layer_norm, eps=0.1),
        *(real(4, 2, 3), real(2, 3), real(2, 3)),
        begin_norm_axis=-1,
        epsilon=0.1,
    ),
    Case(
        "LayerNorm",
        partial(ref.layer_norm, axis=0, eps=1e-7),
        *(real(3, 4), FOUR, FOUR),
        begin_norm_axis=0,
    ),
    Case("layer_norm", lambda *xs: ref.layer_norm(*xs)[0], real(4, 3, 4), 4, FOUR, FOUR),
    Case("layer_norm", lambda x: ref.layer_norm(x, axis=1)[0], real(4, 3, 2), (3, 2)),
    Case("Dropout", lambda x: (x, np.ones_like(x)), real(4, 3), keep_prob=1.0),
    Case("dropout", lambda x: x, real(4, 3), training=False),
    Case("dropout", np.zeros_like, real(4, 3), p=1.0),
]

LAYER_DRAWS = [Case("dropout", lambda x: ("float64", 1, 0.5), given(np.ones((200, 100))), 0.2)]
