"""Operators that move, scatter and make elements, as rows for `operator_cases`."""

import numpy as np
from operator_harness import Case, given, mask, real, whole

import sporeling as ms

X, ROW, CUBE, SQUARE, FOUR = real(4, 3), real(3), real(4, 3, 2), real(4, 4), real(4)
POSITIVE, INTS, MASK = real(4, 3, low=0.5), whole(4, 3), mask(4, 3)
ROWS, PAIRS = given([3, 1, 3, 3]), given([[0, 1], [3, 2], [0, 1], [0, 1]])
COLUMNS, DISTINCT = given([[0, 2], [1, 1], [2, 0], [0, 0]]), given([2, 0])
LENGTHS, SORTED_IDS = given([3, 0, 2, 1]), given([0, 0, 2, 2])


def put(x, index, values):
    result = x.copy()
    result[index] = values
    return result


def joined(join, index=lambda indices: indices):
    """The reference for one way to scatter."""

    def reference(x, indices, updates):
        if join is None:
            return put(x, index(indices), updates)
        join.at(result := x.copy(), index(indices), updates)
        return result

    return reference


def positions(indices):
    return tuple(indices.T)


def in_rows(indices):
    return np.arange(4)[:, None], indices


def on_columns(indices):
    return slice(None), indices


def segments(reduce, empty):
    return lambda x, ids: np.stack([reduce(x[:2], 0), np.full(3, empty), reduce(x[2:], 0)])


JOINS = {"sub": np.subtract, "mul": np.multiply, "div": np.divide}
JOINS |= {"max": np.maximum, "min": np.minimum}
SOME, BLOCK = real(4, low=0.5), real(4, 2)
SCATTERS = [
    *(
        Case(f"tensor_scatter_{kind}", joined(join, positions), X, PAIRS, SOME)
        for kind, join in JOINS.items()
    ),
    Case(
        "tensor_scatter_elements",
        joined(np.add, in_rows),
        *(X, COLUMNS, BLOCK),
        axis=-1,
        reduction="add",
    ),
    Case("scatter", lambda x, i, y: put(x, in_rows(i), y[:, :2]), X, 1, COLUMNS, X),
    Case("scatter", lambda x, i: put(x, in_rows(i), 7), X, dim=1, index=COLUMNS, value=7),
    Case(".scatter_add", joined(np.add, in_rows), X, 1, COLUMNS, BLOCK),
    Case(".scatter_add", joined(np.add, positions), X, PAIRS, FOUR),
    Case(".index_add", lambda x, i, y: joined(np.add)(x, i, 2 * y), X, 0, ROWS, X, alpha=2),
    Case("index_fill", lambda x, i: put(x, on_columns(i), 7), X, 1, given([-1, 0]), 7),
    Case(".index_put", lambda x, i, y: joined(np.add)(x, i, y), X, [ROWS], ROW, True),
    Case(".masked_scatter", lambda x, m, y: put(x, m, y.ravel()[: m.sum()]), X, MASK, SQUARE),
    Case(".itemset", lambda x: put(x, (1, 2), 7), X, 5, 7),
    Case(".itemset", lambda x: put(x, (1, -1), 7), INTS, (1, -1), 7),
    Case("inplace_update", lambda x, v: put(x, [2, 0], v), X, real(2, 3), indices=(2, 0)),
    Case("inplace_add", lambda x, v: put(x, 1, x[1] + v), X, real(1, 3), indices=1),
    Case("inplace_sub", lambda x, v: put(x, [3, 1], x[[3, 1]] - v), X, real(2, 3), indices=(3, 1)),
    Case("slice_scatter", lambda x, y: put(x, np.s_[:, ::2], y), X, BLOCK, 1, step=2),
    Case("select_scatter", lambda x, y: put(x, np.s_[:, -1], y), X, FOUR, 1, -1),
    Case(
        "unsorted_segment_prod",
        lambda x, i: np.stack([x[3], np.ones(3), x[0] * x[2]]),
        *(X, given([2, -1, 2, 0]), 3),
    ),
    Case("SegmentSum", segments(np.sum, 0), X, SORTED_IDS),
    Case("SegmentMean", segments(np.mean, 0), X, SORTED_IDS),
    Case("SegmentMax", segments(np.max, 0), X, SORTED_IDS),
    Case("SegmentMin", segments(np.min, 0), X, SORTED_IDS),
    Case("SegmentProd", segments(np.prod, 1), X, SORTED_IDS),
]

PICKING = [
    Case("gather", lambda x, i: x[in_rows(i)], CUBE, COLUMNS, 1, batch_dims=1),
    Case("take", np.take, X, given([[11, -2], [0, 0]])),
    Case(".take", lambda x, i: x[:, [2, 2, 0]], X, given([7, -1, -9]), 1),
    Case(".take", lambda x, i: x.take(i, mode="wrap"), X, given([13, -1]), mode="wrap"),
    Case("embedding", lambda i, x: x[i], COLUMNS, X),
    Case(".narrow", lambda x: x[:, 1:], X, 1, -2, 2),
    Case("argwhere", np.argwhere, given([[0, 2], [1, 0], [0, 0], [3, 3]])),
    Case(".sort", lambda x: (np.sort(x, 0), np.int32(x.argsort(0))), X, dim=0),
    Case(".select", lambda x: x[:, -1], X.fixed(), dim=1, index=-1),
    Case("unique_with_pad", lambda x: (np.array([3, 1, -1, -1]), np.array([0, 1, 0, 0])), ROWS, -1),
    Case("msort", lambda x: np.sort(x, 0), X),
    Case(".squeeze", lambda x: x[:, 0, :, 0], real(4, 1, 1, 1), 1, -1),
]

DIAGONALS = [
    Case("tril", lambda x: np.tril(x, -1), CUBE, diagonal=-1),
    Case("triu", np.triu, MASK),
    Case("matrix_band_part", lambda x: np.triu(x, -1), X, 1, -1),
    Case("tril_indices", lambda: np.stack(np.tril_indices(4, -1, 3)), 4, 3, -1),
    Case("triu_indices", lambda: np.stack(np.triu_indices(4, 1, 3)), 4, 3, 1),
    Case("TrilIndices", lambda: np.int32(np.tril_indices(2, 0, 3)), row=2, col=3),
    Case("TriuIndices", lambda: np.int32(np.triu_indices(2, 0, 3)), row=2, col=3),
    Case("diagonal", lambda x: x.diagonal(1, 2, 0), CUBE, 1, -1, 0),
    Case(".diagonal", lambda x: x.diagonal(-2), X, -2),
    Case("diagonal_scatter", lambda x, y: put(x, ([1, 2, 3], [0, 1, 2]), y), X, ROW, -1),
    Case("diag_embed", lambda x: np.stack([np.diag(row, 1).T for row in x], 1), X, 1, 2, 0),
    Case("diagflat", lambda x: np.diagflat(x, -1), BLOCK, -1),
    Case("diag", lambda x: np.diagflat(x).reshape(4, 2, 4, 2), BLOCK),
    Case(".diag", lambda x: np.diag(x, 1), X, 1),
    Case("DiagPart", np.diag, SQUARE),
    Case("trace", np.trace, X),
    Case(".trace", lambda x: x.trace(1, 1, 2), whole(4, 3, 3), 1, 1, 2),
    Case(
        ".fill_diagonal",
        lambda x: put(x, ([0, 1, 3], [0, 1, 0]), 5),
        BLOCK,
        fill_value=5,
        wrap=True,
    ),
    Case("block_diag", lambda x, y: np.block([[x, 0 * x], [0 * y, y]]), X, ROW),
]


def reversed_starts(x, lengths):
    return np.stack([np.r_[row[:n][::-1], row[n:]] for row, n in zip(x, lengths, strict=True)])


def blocks_as_channels(x):
    return np.concatenate([x[..., i::2, j::2] for i in (0, 1) for j in (0, 1)], 1)


def channels_as_blocks(x):
    sources = blocks_as_channels(np.arange(x.size).reshape(4, 2, 2, 4))
    return put(x.ravel(), sources, x).reshape(4, 2, 2, 4)


ARRANGING = [
    Case("movedim", lambda x: np.moveaxis(x, (0, 2), (2, 1)), CUBE, (0, -1), (2, 1)),
    Case("adjoint", lambda x: x.swapaxes(1, 2), CUBE),
    Case("fliplr", np.fliplr, CUBE),
    Case("flipud", np.flipud, CUBE),
    Case("rot90", lambda x: np.rot90(x, -1, (2, 0)), CUBE, -1, (2, 0)),
    Case("roll", lambda x: np.roll(x, (-5, 1), (0, 2)), CUBE, shifts=(-5, 1), dims=(0, -1)),
    Case("roll", lambda x: np.roll(x, 2), X, shifts=2),
    Case("repeat_interleave", lambda x: x.repeat(2), X, 2),
    Case("repeat_interleave", lambda x, n: x.repeat(n, 0), X, LENGTHS, dim=0),
    Case("repeat_elements", lambda x: x.repeat(2, 1), CUBE, 2, 1),
    Case("meshgrid", np.meshgrid, ROW, FOUR, real(2)),
    Case("Meshgrid", lambda *x: np.meshgrid(*x, indexing="ij"), (FOUR, ROW), indexing="ij"),
    Case("cartesian_prod", lambda x, y: np.array([(a, b) for a in x for b in y]), FOUR, ROW),
    Case("atleast_1d", np.atleast_1d, real()),
    Case("atleast_2d", np.atleast_2d, [FOUR, X]),
    Case("atleast_3d", np.atleast_3d, [FOUR, X]),
    Case("hstack", lambda *x: np.hstack(x), [X, BLOCK]),
    Case("vstack", lambda *x: np.vstack(x), [X, ROW]),
    Case("dstack", lambda *x: np.dstack(x), [X, CUBE]),
    Case("column_stack", lambda *x: np.column_stack(x), [X, FOUR]),
    Case("tensor_split", lambda x: np.array_split(x, 3), X, 3),
    Case("SplitV", lambda x: np.hsplit(x, [2]), X, size_splits=[-1, 1], split_dim=1, num_split=2),
    Case("vsplit", lambda x: np.vsplit(x, [1, -1, 9]), X, [1, -1, 9]),
    Case("hsplit", lambda x: np.hsplit(x, 3), X, 3),
    Case("dsplit", lambda x: np.dsplit(x, 2), CUBE, 2),
    Case(".sum_to_size", lambda x: x.sum((0, 2))[:, None], CUBE, 3, 1),
    Case(".resize", lambda x: np.r_[x, 0, 0].reshape(2, 3), FOUR, 2, 3),
    Case("sequence_mask", lambda n: np.arange(3) < n[:, None], LENGTHS),
    Case("reverse_sequence", reversed_starts, CUBE, LENGTHS, seq_dim=1),
    Case("SpaceToDepth", blocks_as_channels, real(4, 2, 2, 4), block_size=2),
    Case("DepthToSpace", channels_as_blocks, real(4, 8, 1, 2), block_size=2),
    Case("InvertPermutation", lambda: (1, 2, 0), (2, 0, 1)),
    Case("dyn_shape", lambda x: np.array(x.shape), X),
]

MAKING = [
    Case("linspace", lambda: np.linspace(2, -1, 4, dtype="f"), 2, -1, 4),
    Case("linspace", lambda a, b: np.linspace(a, b, 4), real(), real(), 4),
    Case("logspace", lambda: np.logspace(0, 2, 4, base=2, dtype="f"), 0, 2, steps=4, base=2),
    Case("hann_window", lambda: np.hanning(9)[:8], 8),
    Case("blackman_window", lambda: np.blackman(8), 8, False, dtype=ms.float64),
    Case("vander", lambda x: np.vander(x, 3), FOUR, 3),
    Case(".new_full", lambda x: np.full((4, 2), 7, x.dtype), INTS, (4, 2), 7),
    Case("fills", lambda x: np.full_like(x, 7), INTS, value=7),
    Case(".byte", np.uint8, whole(4, low=0)),
    Case(".short", np.int16, INTS),
    Case(".type", np.int32, X, ms.int32),
    Case(".value", np.copy, X),
    Case("deepcopy", np.copy, X),
    Case(".is_signed", lambda x: True, X),
    Case("is_complex", lambda x: False, X),
]

EYES = given(np.eye(3))
INNER = [
    Case("SiLU", lambda x: x / (1 + np.exp(-x)), X),
    Case("DynamicBroadcastTo", lambda x: np.broadcast_to(x, (4, 3)), ROW, (4, 3)),
    Case("ConvertToDynamic", np.copy, X),
    Case(
        "DynamicBroadcastGradientArgs", lambda: (np.array([1]), np.array([0, 2])), (4, 1, 2), (3, 1)
    ),
    Case("SequenceMask", lambda n: np.arange(2) < n[:, None], LENGTHS, 2),
    Case("Centralization", lambda x: x - x.mean(0), X, 0),
    Case("ClipByNorm", lambda x: x * np.minimum(2 / np.linalg.norm(x, 2, 0), 1), X, 2.0, axis=0),
    Case("MatrixDiag", lambda x, eye: x[..., None] * eye, X, EYES),
    Case("MatrixDiagPart", lambda x, eye: x.diagonal(0, 1, 2), real(4, 3, 3), EYES),
    Case("MatrixSetDiag", lambda x, d, eye: np.where(eye, d[..., None], x), real(4, 3, 3), X, EYES),
]

PLACING = [*SCATTERS, *PICKING, *DIAGONALS, *ARRANGING, *MAKING, *INNER]

ALL_JOINS = {"update": None, "add": np.add} | JOINS
PLACING_WRITES = [
    *(Case(f"scatter_{kind}", joined(join), X, ROWS, POSITIVE) for kind, join in JOINS.items()),
    *(
        Case(f"scatter_nd_{kind}", joined(join, positions), X, PAIRS, SOME)
        for kind, join in ALL_JOINS.items()
    ),
    Case("index_add", joined(np.add, on_columns), X, DISTINCT, BLOCK, axis=1),
    Case(".floor_divide_", lambda x: x // 4, INTS, 4),
    Case(".remainder_", lambda x: x % 4, INTS, 4),
    Case(".clamp_", lambda x: x.clip(None, 1), X, max=1),
    Case(".exp_", np.exp, X),
    Case(".log_", np.log, POSITIVE),
    Case(".tanh_", np.tanh, X),
    Case(".sigmoid_", lambda x: 1 / (1 + np.exp(-x)), X),
    Case(".floor_", np.floor, X),
    Case(".sign_", np.sign, X),
    Case(".erfinv_", lambda x: np.array([0, np.inf, 0.5**0.5]), given([0, 1, 0.6826894921370859])),
    Case(".addmm_", lambda x, y, z: x + y @ z, X, SQUARE, X),
    Case(".masked_fill_", lambda x, m: put(x, m, 7), X, MASK, 7),
    Case(".masked_scatter_", lambda x, m, y: put(x, m, y.ravel()[: m.sum()]), X, MASK, X),
    Case(".fill_diagonal_", lambda x: np.where(np.eye(4, 3), 7, x), X, 7),
    Case(".scatter_", joined(np.multiply, in_rows), X, 1, COLUMNS, BLOCK, reduce="multiply"),
    Case(".scatter_add_", joined(np.add, in_rows), X, 1, COLUMNS, BLOCK),
    Case(".index_add_", joined(np.add), X, 0, ROWS, X),
    Case(".index_copy_", joined(None, on_columns), X, 1, DISTINCT, BLOCK),
    Case(".index_fill_", lambda x, i: put(x, i, 7), X, 0, DISTINCT, 7),
    Case(".index_put_", lambda x, m: put(x, m, 7), X, [given([True, False, False, True])], 7),
]
