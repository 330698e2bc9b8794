"""Slow and plain NumPy definitions of windows, resampling and losses, on any number of axes."""

import itertools

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view


def sigmoid(x):
    return 1 / (1 + np.exp(-x))


def windows(x, size, stride=1, padding=0, fill=0.0):
    """Axes: sample, channel, the window's place, and its elements in one last axis."""
    axes = tuple(range(2, x.ndim))
    padded = np.pad(x, [(0, 0)] * 2 + [(padding, padding)] * len(axes), constant_values=fill)
    every = sliding_window_view(padded, np.broadcast_to(size, len(axes)), axes)
    every = every[:, :, *[slice(None, None, stride)] * len(axes)]
    return every.reshape(*every.shape[: x.ndim], -1)


def convolve(x, weight, stride=1, padding=0):
    patches = windows(x, weight.shape[2:], stride, padding)
    return np.einsum("nc...k,fck->nf...", patches, weight.reshape(*weight.shape[:2], -1))


def convolve_transposed(x, weight, stride):
    size = np.array(weight.shape[2:])
    y = np.zeros((len(x), weight.shape[1], *((np.array(x.shape[2:]) - 1) * stride + size)))
    for place in np.ndindex(x.shape[2:]):
        box = [slice(at * stride, at * stride + n) for at, n in zip(place, size, strict=True)]
        y[:, :, *box] += np.tensordot(x[:, :, *place], weight, 1)
    return y


def largest(x, *window, flat_from=2, dtype=np.int64):
    """The maxima, and their places among the axes from `flat_from` on."""
    counted = np.arange(np.prod(x.shape[flat_from:])).reshape(x.shape[flat_from:])
    values, places = windows(x, *window, fill=-np.inf), windows(counted + 0 * x, *window)
    best = np.take_along_axis(places, values.argmax(-1)[..., None], -1)[..., 0]
    return values.max(-1), best.astype(dtype)


def unpooled(x, indices, planes):
    y = np.zeros((*x.shape[:2], np.prod(planes)))
    np.put_along_axis(y, indices.reshape(*x.shape[:2], -1), x.reshape(*x.shape[:2], -1), 2)
    return y.reshape(*x.shape[:2], *planes)


def adaptive(reduce, x, sizes):
    y = np.zeros((*x.shape[:2], *sizes))
    for place in np.ndindex(*sizes):
        axes = zip(place, x.shape[2:], sizes, strict=True)
        box = [slice(at * old // new, int(np.ceil((at + 1) * old / new))) for at, old, new in axes]
        y[:, :, *place] = reduce(x[:, :, *box], tuple(range(2, x.ndim)))
    return y


def interpolated(x, *places):
    """Linear interpolation at the given places along each of the last axes."""
    for axis, wanted in enumerate(places, x.ndim - len(places)):
        known = np.arange(x.shape[axis])
        x = np.tensordot(
            x, [np.interp(wanted, known, row) for row in np.eye(len(known))], (axis, 0)
        )
        x = np.moveaxis(x, -1, axis)
    return x


def sampled(x, grid):
    """Bilinear, with zeros outside: each pixel counts by a tent around it."""
    tents = [
        np.maximum(1 - abs(((along[..., None] + 1) * n - 1) / 2 - np.arange(n)), 0)
        for along, n in [(grid[..., 1], x.shape[2]), (grid[..., 0], x.shape[3])]
    ]
    return np.einsum("nchw,nijh,nijw->ncij", x, *tents)


def affine_grid(theta):
    """For two rows and three columns, with aligned corners."""
    points = [[[x, y, 1] for x in (-1, 0, 1)] for y in (-1, 1)]
    return np.einsum("ijk,nlk->nijl", points, theta)


def columns(x, size):
    return np.moveaxis(windows(x, size), -1, 2).reshape(len(x), x.shape[1] * size**2, -1)


def folded(patches):
    """Windows of 2 by 2, added into images of 2 by 3."""
    parts = patches.reshape(len(patches), -1, 2, 2, 2)
    return sum(np.pad(parts[..., at], [(0, 0)] * 3 + [(at, 1 - at)]) for at in range(2))


def group_norm(x, weight, bias):
    groups = x.reshape(len(x), 2, -1)
    normal = (groups - groups.mean(2, keepdims=True)) / np.sqrt(groups.var(2, keepdims=True) + 1e-5)
    return normal.reshape(x.shape) * weight[:, None] + bias[:, None]


def rms_norm(x, gamma):
    scale = (np.mean(x**2, -1, keepdims=True) + 1e-6) ** -0.5
    return x * scale * gamma, scale


def lrn(x):
    sums = [np.sum(x[:, max(at - 1, 0) : at + 2] ** 2, 1) for at in range(x.shape[1])]
    return x / np.sqrt(1 + np.stack(sums, 1))


def clipped(limit, slack, *tensors):
    norm = np.sqrt(sum(np.sum(x**2) for x in tensors))
    return tuple(x * min(limit / (norm + slack), 1) for x in tensors)


def huber(difference, delta):
    size = abs(difference)
    return np.where(size < delta, size**2 / 2, delta * (size - delta / 2))


def binary_surprise(p, y):
    return -y * np.log(p) - (1 - y) * np.log(1 - p)


def own(x, labels):
    return x[np.arange(len(x)), labels]


def cosine_loss(a, b, sign):
    cosines = (a * b).sum(1) / np.linalg.norm(a, axis=1) / np.linalg.norm(b, axis=1)
    return np.where(sign == 1, 1 - cosines, np.maximum(cosines, 0)).mean()


def triplet_loss(anchor, positive, negative):
    near, far = (np.linalg.norm(anchor - other + 1e-6, axis=1) for other in (positive, negative))
    return np.maximum(near - far + 1, 0).mean()


def ctc(logs, targets):
    """Tries every path. Also gives, for each time, the chance of each prefix and last symbol."""
    steps, batch, classes = logs.shape
    table = np.zeros((batch, steps, 2 * targets.shape[1] + 1))
    for sample, time in np.ndindex(batch, steps):
        for path in itertools.product(range(classes), repeat=time + 1):
            said = [symbol for symbol, _ in itertools.groupby(path) if symbol]
            if said == [*targets[sample, : len(said)]]:
                chance = np.exp(logs[range(time + 1), sample, path].sum())
                table[sample, time, 2 * len(said) - (path[-1] != 0)] += chance
    with np.errstate(divide="ignore"):
        return -np.log(table[:, -1, -2:].sum(1)), np.log(table)
