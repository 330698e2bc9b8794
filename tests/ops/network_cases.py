"""Activations, windows, resizing, norms and losses, as rows for `operator_cases`."""

from functools import partial

import network_references as ref
import numpy as np
from operator_harness import Case, given, real, whole

X, ROW, SIGNAL, IMAGE, VOLUME = (
    real(4, 2),
    real(2),
    real(4, 1, 5),
    real(4, 1, 2, 3),
    real(4, 1, 2, 2, 3),
)
CHANCES, FACTORS = real(4, 2, low=0.1, high=0.9), real(2, low=0.5)
SIGNS, LABELS = given(np.resize([1.0, -1.0, -1.0], (4, 2))), whole(4, low=0, high=2)
NO_PAD, CUBE = [(0, 0)] * 2, (1, 2, 2)

ACTIVATIONS = [
    Case("celu", lambda x: np.where(x > 0, x, np.expm1(2 * x) / 2), X, alpha=0.5),
    Case(
        "selu",
        lambda x: 1.0507009873554805 * np.where(x > 0, x, 1.6732632423543772 * np.expm1(x)),
        X,
    ),
    Case("fast_gelu", lambda x: x * ref.sigmoid(1.702 * x), X),
    Case("glu", lambda x: x[:, :1] * ref.sigmoid(x[:, 1:]), X),
    Case("swiglu", lambda x: x[:2] * ref.sigmoid(x[:2]) * x[2:], X, 0),
    Case("hardtanh", lambda x: x.clip(-1, 1), X),
    Case("hardshrink", lambda x: x * (abs(x) > 0.5), X),
    Case("softshrink", lambda x: x - x.clip(-0.5, 0.5), X),
    Case("tanhshrink", lambda x: x - np.tanh(x), X),
    Case("softmin", lambda x: np.exp(-x) / np.exp(-x).sum(0), X, 0),
    Case("threshold", lambda x: np.where(x > 0.5, x, 9), X, 0.5, 9),
    Case("rrelu", lambda x: np.maximum(x, x / 4), X, 0.25, 0.25),
]

WINDOWS = [
    Case("conv1d", partial(ref.convolve, stride=2), SIGNAL, real(2, 1, 3), stride=2),
    Case(
        "conv3d",
        partial(ref.convolve, stride=2, padding=1),
        *(real(4, 2, 2, 1, 2), real(1, 2, 2, 1, 3)),
        stride=2,
        pad_mode="pad",
        padding=1,
    ),
    Case("Conv3D", ref.convolve, VOLUME, real(1, 1, 2, 1, 3), out_channel=1, kernel_size=(2, 1, 3)),
    Case(
        "conv3d_transpose",
        partial(ref.convolve_transposed, stride=2),
        *(real(4, 1, 2, 1, 2), real(1, 2, 3, 2, 2)),
        stride=2,
    ),
    Case("avg_pool1d", lambda x: ref.windows(x, 3, 2, 1).mean(-1), SIGNAL, 3, 2, 1),
    Case("avg_pool3d", lambda x: ref.windows(x, 2, 2, 1).mean(-1), VOLUME, 2, 2, 1),
    Case(
        "AvgPool3D",
        lambda x: ref.windows(x, 2).sum(-1) / 3,
        VOLUME,
        kernel_size=2,
        divisor_override=3,
    ),
    Case("max_pool3d", lambda x: ref.largest(x, 2, 2, 1), VOLUME, 2, 2, 1, return_indices=True),
    Case("MaxPool3D", lambda x: ref.largest(x, CUBE)[0], VOLUME, kernel_size=CUBE),
    Case(
        "MaxPoolWithArgmax",
        lambda x: ref.largest(x, 2, flat_from=1, dtype=np.int32),
        real(4, 2, 2, 3),
        kernel_size=2,
    ),
    Case("MaxPoolWithArgmaxV2", lambda x: ref.largest(x, 2, 2, 1), IMAGE, kernel_size=2, pads=1),
    *(
        Case(
            f"max_unpool{count}d",
            partial(ref.unpooled, planes=(2,) * count),
            real(4, *[1] * (count + 1)),
            whole(4, *[1] * (count + 1), low=0, high=2**count),
            2,
        )
        for count in (1, 2, 3)
    ),
    Case("lp_pool1d", lambda x: np.linalg.norm(ref.windows(x, 2, 2), axis=-1), SIGNAL, 2, 2),
    Case("lp_pool2d", lambda x: np.linalg.norm(ref.windows(x, 2), 4, -1), IMAGE, 4, 2, 1),
    *(
        Case(
            f"adaptive_max_pool{len(sizes)}d", partial(ref.adaptive, np.max, sizes=sizes), x, sizes
        )
        for x, sizes in [(SIGNAL, (3,)), (IMAGE, (1, 2)), (VOLUME, (1, 2, 2))]
    ),
    Case("adaptive_avg_pool1d", partial(ref.adaptive, np.mean, sizes=(3,)), SIGNAL, 3),
    Case(
        "adaptive_avg_pool2d",
        partial(ref.adaptive, np.mean, sizes=(1, 2)),
        IMAGE,
        output_size=(1, 2),
    ),
    Case(
        "adaptive_avg_pool3d",
        partial(ref.adaptive, np.mean, sizes=(1, 2, 1)),
        VOLUME,
        output_size=(1, None, 1),
    ),
    Case("unfold", partial(ref.columns, size=2), IMAGE, 2),
    Case("fold", ref.folded, real(4, 4, 2), (2, 3), 2),
    Case("bidense", partial(np.einsum, "ni,nj,kij->nk"), X, real(4, 3), real(2, 2, 3)),
]

RESIZING = [
    Case(
        "pad",
        lambda x: np.pad(x[:, 1:], [(2, 0), (0, 1)], constant_values=3),
        X,
        (-1, 1, 2, 0),
        value=3,
    ),
    Case("pad", lambda x: np.pad(x, [*NO_PAD, (2, 3)], "wrap"), SIGNAL, (2, 3), "circular"),
    Case("PadV3", lambda x: np.pad(x, [*NO_PAD, (2, 1)], "edge"), SIGNAL, (2, 1), mode="edge"),
    Case("Pad", lambda x: np.pad(x, [(1, 0), (0, 2)]), X, paddings=((1, 0), (0, 2))),
    Case("mirror_pad", lambda x: np.pad(x, [(2, 0), (1, 1)], "reflect"), X, ((2, 0), (1, 1))),
    Case("interpolate", lambda x: x.repeat(2, 2).repeat(2, 3), IMAGE, scale_factor=2.0),
    Case(
        "interpolate",
        lambda x: ref.interpolated(x, [0.5], [0.25, 1.75]),
        IMAGE,
        (1, 2),
        mode="bilinear",
    ),
    Case(
        "ResizeBilinear",
        lambda x: ref.interpolated(x, [0, 0.5, 1, 1.5], [0, 1.5]),
        IMAGE,
        size=(4, 2),
    ),
    Case(
        "ResizeBilinearV2",
        lambda x: ref.interpolated(x, [0, 0.5, 1], [0, 2]),
        IMAGE,
        (3, 2),
        align_corners=True,
    ),
    Case("ResizeNearestNeighbor", lambda x: x[:, :, [0, 0, 1], :2], IMAGE, size=(3, 2)),
    Case("pixel_shuffle", lambda x: x.reshape(4, 1, 2, 2), real(4, 4, 1, 1), 2),
    Case(
        "pixel_unshuffle",
        lambda x: np.stack([x[:, 0, i::2, j::2] for i, j in np.ndindex(2, 2)], 1),
        real(4, 1, 2, 4),
        2,
    ),
    Case("channel_shuffle", lambda x: x[:, [0, 3, 1, 4, 2, 5]], real(4, 6, 1), 2),
    Case("grid_sample", ref.sampled, IMAGE, real(4, 1, 2, 2, low=-1.3, high=1.3)),
    Case("affine_grid", ref.affine_grid, real(4, 2, 3), (4, 1, 2, 3), True),
]

NORMS = [
    Case("group_norm", ref.group_norm, real(4, 4, 2), 2, real(4), real(4)),
    Case("rms_norm", ref.rms_norm, X, ROW),
    Case("lrn", ref.lrn, real(4, 3, 1, 1), depth_radius=1),
    Case("clip_by_global_norm", partial(ref.clipped, 1, 0), (X, ROW)),
    Case("clip_by_norm", partial(ref.clipped, 2, 1e-6), (X, ROW), 2.0),
]

LOSSES = [
    Case("smooth_l1_loss", lambda x, y: ref.huber(x - y, 2) / 2, X, X, beta=2.0),
    Case("huber_loss", lambda x, y: ref.huber(x - y, 2).mean(), X, ROW, delta=2.0),
    Case(
        "binary_cross_entropy",
        lambda p, y, w: np.mean(w * ref.binary_surprise(p, y)),
        *(CHANCES, CHANCES, FACTORS),
    ),
    Case(
        "BCEWithLogitsLoss", lambda x, y: ref.binary_surprise(ref.sigmoid(x), y).mean(), X, CHANCES
    ),
    Case("kl_div", lambda x, y: np.sum(y * (np.log(y) - x)) / 4, X, CHANCES, reduction="batchmean"),
    Case("nll_loss", lambda x, y, w: -np.average(ref.own(x, y), weights=w[y]), X, LABELS, FACTORS),
    Case(
        "NLLLoss",
        lambda x, y, w: (-ref.own(x, y) @ w[y], w[y].sum()),
        *(X, LABELS, FACTORS),
        reduction="sum",
    ),
    Case(
        "gaussian_nll_loss",
        lambda x, y, v: np.mean(np.log(v) + (x - y) ** 2 / v) / 2,
        X,
        X,
        CHANCES,
    ),
    Case("soft_margin_loss", lambda x, y: -np.log(ref.sigmoid(x * y)).mean(), X, SIGNS),
    Case(
        "multilabel_soft_margin_loss",
        lambda x, y: ref.binary_surprise(ref.sigmoid(x), y).mean(),
        *(X, CHANCES),
    ),
    Case("margin_ranking_loss", lambda a, b, y: np.maximum(y * (b - a), 0).mean(), X, X, SIGNS),
    Case(
        "hinge_embedding_loss",
        lambda x, y: np.where(y == 1, x, np.maximum(1 - x, 0)).mean(),
        X,
        SIGNS,
    ),
    Case("cosine_embedding_loss", ref.cosine_loss, X, X, given([1, -1, -1, 1])),
    Case("triplet_margin_loss", ref.triplet_loss, X, X, X),
    Case(
        "multi_margin_loss",
        lambda x, y: np.maximum(1 - ref.own(x, y) + ref.own(x, 1 - y), 0).mean() / 2,
        *(X, LABELS),
    ),
    Case(
        "ctc_loss",
        ref.ctc,
        *(real(3, 2, 3), given([[1, 1], [2, 1]]), (3, 3), (2, 2)),
        reduction="none",
        differentiable_outputs=1,
    ),
    Case("L2Loss", lambda x: np.sum(x**2) / 2, X),
    Case("intopk", lambda x, y: x.argmax(1) == y, X, LABELS, k=1),
]

NETWORKS = [
    *ACTIVATIONS,
    *WINDOWS,
    *RESIZING,
    *NORMS,
    *LOSSES,
    Case("Dropout2D", lambda x: (x, x == x), IMAGE, keep_prob=1.0),
    Case("Dense", lambda x, w, b: x @ w.T + b, X, real(2, 2), ROW),
    Case(
        "DepthwiseConv2dNative",
        lambda x, w: np.einsum("ncij,mcij->ncm", x, w).reshape(4, 4, 1, 1),
        *(real(4, 2, 1, 3), real(2, 2, 1, 3)),
        channel_multiplier=2,
        kernel_size=(1, 3),
    ),
    Case("AdaptiveMaxPool2D", lambda x: ref.largest(x, 2), IMAGE, output_size=(1, 2)),
    Case("GridSampler2D", ref.sampled, IMAGE, real(4, 1, 1, 2, low=-1.3, high=1.3)),
    Case(
        "ResizeNearestNeighborV2",
        lambda x: x[:, :, [0, 1, 1], ::2],
        IMAGE,
        (3, 2),
        half_pixel_centers=True,
    ),
    Case("dropout2d", np.zeros_like, IMAGE, 1.0),
    Case("dropout3d", lambda x: x, VOLUME, training=False),
    Case("dropout1d", lambda x: x, SIGNAL, 0.0),
]

SQUARES = real(4, 2, low=0.5)


def adam_direction(m, v, gradient):
    return (m + gradient) / 2 / (np.sqrt((v + gradient**2) / 2) + 0.1)


def ftrl_weight(w, n, z, g):
    return -(z + g - (np.sqrt(n + g**2) - np.sqrt(n)) * w) / (np.sqrt(n + g**2) + 1)


NETWORK_WRITES = [
    Case("ApplyGradientDescent", lambda w, g: w - g / 2, X, 0.5, X),
    Case("ApplyAdagrad", lambda w, a, g: w - 2 * g / np.sqrt(a + g**2), X, SQUARES, 2.0, X),
    Case(
        "ApplyRMSProp",
        lambda w, s, m, g: w - m / 4 - 2 * g / np.sqrt((s + g**2) / 2 + 0.1),
        *(X, SQUARES, X, 2.0, X, 0.5, 0.25, 0.1),
    ),
    Case("ApplyFtrl", ftrl_weight, X, SQUARES, X, X, 1.0, 0.0, 0.5, -0.5),
    Case(
        "Adam",
        lambda w, *rest: w - 2 * adam_direction(*rest),
        *(X, X, SQUARES, 0.75, 0.75, 1.0, 0.5, 0.5, 0.1, X),
    ),
    Case(
        "AdamWeightDecay",
        lambda w, *rest: w / 2 - 2 * adam_direction(*rest),
        *(X, X, SQUARES, 2.0, 0.5, 0.5, 0.1, 0.25, X),
    ),
    Case(
        "SGD", lambda w, g, a, _: w - (a / 4 + g) / 2, X, X, 0.5, X, 0.25, given(np.zeros((4, 2)))
    ),
]

NETWORK_DRAWS = [
    Case("rrelu", lambda x: ("float64", -0.5, 12**-0.5), given(-np.ones((200, 100))), 0, 1),
    Case(
        "gumbel_softmax",
        lambda x: ("float64", 0.01, 0.0099**0.5),
        given(np.zeros((200, 100))),
        hard=True,
    ),
]
