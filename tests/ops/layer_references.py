"""Plain NumPy definitions of convolution, pooling and normalisation."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view


def windows(x, size, stride=1, padding=(0, 0, 0, 0), dilation=1, fill=0.0):
    """Axes: image, channel, row, column, then the window's own two."""
    size, stride, dilation = (np.broadcast_to(each, 2) for each in (size, stride, dilation))
    span = (size - 1) * dilation + 1
    if padding == "same":
        total = np.maximum(
            (-(-np.array(x.shape[2:]) // stride) - 1) * stride + span - x.shape[2:], 0
        )
        padding = [amount for both in total for amount in (both // 2, both - both // 2)]
    padded = np.pad(x, [(0, 0), (0, 0), padding[:2], padding[2:]], constant_values=fill)
    every = sliding_window_view(padded, span, (2, 3))
    return every[:, :, :: stride[0], :: stride[1], :: dilation[0], :: dilation[1]]


def conv2d(x, weight, bias=None, groups=1, **window):
    pairs = zip(np.split(x, groups, 1), np.split(weight, groups), strict=True)
    parts = [np.einsum("ncyxij,fcij->nfyx", windows(x, w.shape[2:], **window), w) for x, w in pairs]
    y = np.concatenate(parts, 1)
    return y if bias is None else y + bias[:, None, None]


def max_pool(x, *args, **window):
    return windows(x, *args, fill=-np.inf, **window).max((4, 5))


def max_pool_with_indices(x, *args, **window):
    values = windows(x, *args, fill=-np.inf, **window)
    places = np.broadcast_to(np.arange(x[0, 0].size).reshape(x.shape[2:]), x.shape)
    flat = (*values.shape[:4], -1)
    best = values.reshape(flat).argmax(4)[..., None]
    indices = np.take_along_axis(windows(places, *args, **window).reshape(flat), best, 4)
    return values.max((4, 5)), indices[..., 0]


def sum_pool(x, *args, **window):
    return windows(x, *args, **window).sum((4, 5))


def mean_pool(x, *args, **window):
    """The padding does not count."""
    return sum_pool(x, *args, **window) / sum_pool(np.ones_like(x), *args, **window)


def moments(x, ddof=0):
    axes = (0, *range(2, x.ndim))
    return x.mean(axes), x.var(axes, ddof=ddof)


def batch_norm(x, scale, bias, mean, variance, eps=1e-5):
    return ((x.swapaxes(1, -1) - mean) / np.sqrt(variance + eps) * scale + bias).swapaxes(1, -1)


def layer_norm(x, gamma=1, beta=0, axis=-1, eps=1e-5):
    axes = tuple(range(axis % x.ndim, x.ndim))
    mean, variance = x.mean(axes, keepdims=True), x.var(axes, keepdims=True)
    return (x - mean) / np.sqrt(variance + eps) * gamma + beta, mean, variance
