"""Prints, as JSON, values and gradients of operators that index and sort, and of their layers."""

import json

import numpy as np

from mindspore import Parameter, Tensor, nn, ops

rng = np.random.default_rng(0)


def real(*shape):
    return Tensor(rng.normal(size=shape).astype(np.float32))


def ints(*values):
    return Tensor(np.int32(values))


def enlarge(*args, group=1, **options):
    weights = {"weight_init": real(4, 6 // group, args[0], args[0]), "bias_init": real(6)}
    return nn.Conv2dTranspose(4, 6, *args, group=group, has_bias=True, **weights, **options)


IDS, ROWS, TABLE = ints(2, -1, 0, 2), ints([1, 3], [0, 3]), real(4, 3)
DIFFERENTIABLE = {
    "gather_nd": (lambda x: ops.gather_nd(x, ROWS), real(2, 4, 3)),
    "gather_elements": (lambda x: ops.gather_elements(x, 1, ROWS), real(2, 4)),
    "segment_sum": (lambda x: ops.unsorted_segment_sum(x, IDS, 4), TABLE),
    "segment_max": (lambda x: ops.unsorted_segment_max(x, ints(1, 0, 0, 1), 2), TABLE),
    "segment_min": (lambda x: ops.unsorted_segment_min(x, ints(0, 0, 0), 1), Tensor([1.0, 1, 2])),
    "tensor_scatter_add": (lambda x: ops.tensor_scatter_add(x, ROWS, TABLE[:2]), real(2, 4, 3)),
    "scatter_nd": (lambda x: ops.scatter_nd(ROWS, x, (2, 4)), real(2)),
    "topk": (lambda x: ops.topk(x, 2, 0, False)[0], TABLE),
    "sort": (lambda x: ops.sort(x, 0, True)[0], TABLE),
    "L2Normalize": (lambda x: ops.L2Normalize(1)(x), TABLE),
    "CumSum": (lambda x: ops.CumSum(True, True)(x, 0), TABLE),
    "PReLU": (nn.PReLU(3, [0.1, 0.2, 0.3]), Tensor([[0.0, -1, 2], [-3, 4, -5]])),
    "same": (enlarge(3, 2), real(2, 4, 3, 4)),
    "valid": (enlarge(3, 2, "valid", dilation=2, group=2), real(2, 4, 3, 4)),
    "sparse valid": (enlarge(1, 3, "valid"), real(2, 4, 3, 4)),
    "pad": (enlarge(3, 2, "pad", (0, 1, 2, 1), 1), real(2, 4, 3, 4)),
}
results = {
    "EmbeddingLookup": [ops.EmbeddingLookup()(TABLE, ints(5, 2, 8, 4), 4)],
    "nn.EmbeddingLookup": [nn.EmbeddingLookup(4, 3, TABLE, max_norm=1.0)(ints(3))],
    "nn.OneHot": [nn.OneHot(0, 4, 2.0, -1.0)(IDS)],
    "empty segments": [ops.unsorted_segment_max(TABLE, IDS, 4)],
    "TopK": ops.TopK()(Tensor([1.0, 5, 5, 2]), 3),
    "ApproximateEqual": [ops.ApproximateEqual(2.0)(Tensor([1.0, 2, 3]), Tensor([2.0, 4, 6]))],
    "ScatterUpdate": [ops.ScatterUpdate()(Parameter(real(4, 3)), ints(3, 3), real(2, 3))],
    "ScatterAdd": [ops.ScatterAdd()(Parameter(real(4, 3)), ints(3, 3), real(2, 3))],
}
for name, (function, x) in DIFFERENTIABLE.items():
    y = function(x)
    results[name] = [y, ops.GradOperation(sens_param=True)(function)(x, real(*y.shape))]
print(
    json.dumps({k: [(str(y.dtype), y.asnumpy().tolist()) for y in v] for k, v in results.items()})
)
