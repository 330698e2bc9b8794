"""Operators that index, collect and sort, and short formulas, as rows for `operator_cases`."""

import layer_references as ref
import numpy as np
from operator_harness import Case, given, real, whole

TABLE, CUBE, TWO = real(6, 4), real(4, 4, 2), real(2)
IDS, PAIRS = given([2, -1, 0, 2], np.int32), given([[0, 1], [3, 3], [0, 1], [2, 0]])
PLACES, TIES = whole(4, 2, low=0, high=6), whole(4, 6, low=0, high=3)
LARGEST = np.finfo(np.float64).max


def lookup(table, indices):
    return np.where(((indices >= 2) & (indices < 8))[..., None], table[(indices - 2) % 6], 0)


def segments(combine, start):
    def reference(x, ids):
        result = np.full((4, *x.shape[ids.ndim :]), start, x.dtype)
        combine.at(result, ids[ids >= 0], x[ids >= 0])
        return result

    return reference


def placed(x, indices, updates, add=False):
    result = x.copy()
    for index, update in zip(indices, updates, strict=True):
        index = tuple(np.atleast_1d(index))
        result[index] = update + (result[index] if add else 0)
    return result


def ordered(x, axis=-1, count=None, sign=1):
    indices = np.argsort(sign * x, axis, "stable").take(range(count or x.shape[axis]), axis)
    return np.take_along_axis(x, indices, axis), np.int32(indices)


def transposed(shape, **window):
    """The adjoint of the convolution, found by convolving every unit image."""

    def reference(y, weight):
        units = np.eye(np.prod(shape[1:])).reshape(-1, *shape[1:])
        return np.einsum("nfyx,ufyx->nu", y, ref.conv2d(units, weight, **window)).reshape(shape)

    return reference


LOOKUPS = [
    Case("EmbeddingLookup", lookup, TABLE, whole(4, 2, low=-1, high=11), 2),
    Case("SparseGatherV2", lambda x, i: x[i], TABLE, PLACES, 0),
    Case("gather_nd", lambda x, i: x[tuple(i.T)], CUBE, PAIRS),
    Case("gather_elements", lambda x, i: np.take_along_axis(x[:, :2], i, 0), TABLE, 0, PLACES),
    Case("unsorted_segment_sum", segments(np.add, 0), CUBE, IDS, 4),
    Case("unsorted_segment_sum", segments(np.add, 0), CUBE, whole(4, 4, low=-1, high=4), 4),
    # Huge numbers in empty segments would drown the finite differences, so these have none.
    Case("unsorted_segment_max", segments(np.maximum, -9), TABLE, given([3, 0, -1, 1, 2, 0]), 4),
    Case("unsorted_segment_min", segments(np.minimum, 9), real(8, 2), given([3, 0, 1, 2] * 2), 4),
    Case("unsorted_segment_max", segments(np.maximum, -LARGEST), CUBE.fixed(), IDS, 4),
    Case("unsorted_segment_min", segments(np.minimum, 2**31 - 1), TIES, IDS, 4),
    Case("tensor_scatter_update", placed, CUBE, PAIRS, real(4, 2)),
    Case("tensor_scatter_add", lambda *all: placed(*all, add=True), CUBE, PAIRS, real(4, 2)),
    Case("scatter_nd", lambda i, x: placed(np.zeros((4, 4)), i, x, True), PAIRS, real(4), (4, 4)),
    Case("TopK", lambda x: ordered(x, count=2, sign=-1), CUBE, 2),
    Case("TopK", lambda x: ordered(x, count=4, sign=-1), TIES, 4),
    Case("topk", lambda x: ordered(x, 0, 3), TABLE, 3, 0, False),
    Case("sort", lambda x: ordered(x, 1), CUBE, axis=1),
    Case("sort", lambda x: ordered(x, sign=-1), TIES, descending=True),
    Case("sort", ordered, given([[np.nan, 1, -np.inf, np.nan, np.inf, 0]] * 4)),
    Case("argsort", lambda x: ordered(x, 0)[1], TIES, 0),
    Case("L2Normalize", lambda x: x / np.linalg.norm(x, axis=1, keepdims=True), CUBE, axis=1),
    Case("L2Normalize", lambda x: x / 10, CUBE, epsilon=100.0),
    Case("prelu", lambda x, w: np.where(x > 0, x, x * w[:, None]), CUBE, real(4)),
    Case("prelu", lambda x, w: np.where(x > 0, x, x * w), real(4), real(1)),
    Case("approximate_equal", lambda x, y: abs(x - y) < 1.5, CUBE, TWO, tolerance=1.5),
    Case(
        "DropoutDoMask",
        lambda x, mask: x * mask / 0.8,
        *(real(4, 2), whole(4, 2, low=0, high=2, dtype=np.uint8), 0.8),
    ),
    Case(
        "Conv2DTranspose",
        transposed((4, 2, 4, 5), stride=2, padding="same"),
        *(real(4, 2, 2, 3), real(2, 2, 3, 2), (4, 2, 4, 5)),
        out_channel=2,
        kernel_size=(3, 2),
        pad_mode="same",
        stride=2,
    ),
    Case(
        "Conv2DTranspose",
        transposed((1, 4, 3, 3), groups=2),
        *(real(1, 2, 2, 2), real(2, 2, 2, 2), (1, 4, 3, 3)),
        out_channel=2,
        kernel_size=2,
        group=2,
    ),
]

ROWS = given([5, 1, 5, 0])
LOOKUP_WRITES = [
    Case("scatter_update", placed, TABLE, ROWS, real(4, 4)),
    Case("scatter_add", lambda *all: placed(*all, add=True), TABLE, ROWS, real(4, 4)),
]

LOOKUP_DRAWS = [Case("DropoutGenMask", lambda: ("uint8", 0.8, 0.4), (200, 100), 0.8)]
