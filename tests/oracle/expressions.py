"""Makes rows of the differential suite from one expression a line.

An expression's tensors are the `INPUTS` that it names. `G` stands for `_grad_ops`, `I` for
`_inner_ops`, `mnp` for MindSpore's `numpy`, `held(x)` for a new parameter with the value `x`, and
`kind(x)` for the shape and the type of `x`.
"""

import re

import numpy as np
from differential import Raises, Row, given, real, whole

INPUTS = {
    **dict.fromkeys("xyz", real(3, 4)),
    **dict.fromkeys("uv", real(4)),
    **dict.fromkeys("cd", real(2, 3, 4)),
    **dict.fromkeys("pq", real(3, 4, low=0.2, high=3)),
    **dict.fromkeys("ij", whole(3, 4, low=-9, high=10)),
    **dict.fromkeys(["mask", "other"], lambda rng: rng.random((3, 4)) < 0.5),
    **dict.fromkeys(["images", "more"], real(2, 4, 4, 6)),
    "s": real(),
    "col": real(3, 1),
    "three": real(3),
    "unit": real(3, 4, low=-0.9, high=0.9),
    "share": real(3, 4, low=0.1, high=0.9),
    "square": real(2, 3, 3),
    "half": real(3, 4, dtype=np.float16),
    "wide": real(3, 4, dtype=np.float64),
    "empty": real(0, 4),
    "ties": given([[3, 1, 3, 0], [0, 2, 2, 2], [-1, -1, 5, 0]]),
    "odd": given([[np.nan, np.inf, -np.inf, 0], [-0.0, 0.5, 1.5, 2.5], [-0.5, -1, 1, 7]]),
    "gaps": given([[1, np.nan, 3, 0], [np.nan, 0, -2, np.nan], [5, 4, 6, 1]]),
    "rising": given([-1, 0, 0, 1.5]),
    "divisors": given([2, -3, 4, -5], np.int32),
    "big": whole(3, 4, low=-9, high=10, dtype=np.int64),
    "tiny": whole(3, 4, high=200, dtype=np.uint8),
    "rows": given([2, 0, 2], np.int32),
    "distinct": given([2, 0, 1], np.int32),
    "places": given([[3, 0], [1, 2], [0, 2]], np.int64),
    "pairs": given([[0, 1], [2, 3], [0, 1], [1, 0]], np.int32),
    "apart": given([[0, 1], [2, 3], [2, 1], [1, 0]], np.int32),
    "runs": given([4, 4, 0, 4, 1, 1, 2], np.int32),
}
_SHORTHANDS = {
    "G.": "ops.operations._grad_ops.",
    "I.": "ops.operations._inner_ops.",
    "mnp.": "ms.numpy.",
    "held(": "(lambda t: ms.Parameter(t.copy(), 'w'))(",
    "kind(": "(lambda t: (t.shape, str(t.dtype)))(",
}


def lines(text):
    return [line.strip() for line in text.replace("; ", "\n").splitlines() if line.strip()]


def named(expression):
    """The names of the inputs that `expression` uses, in order."""
    words = re.findall(r"(?<![\w.'])[a-z]+\b(?!=[^=])", re.sub(r"'[^']*'", "", expression))
    return [word for word in dict.fromkeys(words) if word in INPUTS]


def _function(expression):
    names = named(expression)
    for short, long in _SHORTHANDS.items():
        expression = re.sub(rf"\b{re.escape(short)}", long, expression)
    return f"lambda {', '.join(names)}: ({expression})", [INPUTS[name] for name in names]


def calls(text, **options):
    return [Row(source, *inputs, **options) for source, inputs in map(_function, lines(text))]


def values(text, **options):
    """For results that have no gradient, or none that MindSpore can take on a CPU."""
    return calls(text, gradients=False, **options)


def errors(text, **options):
    rows = []
    for source, inputs in map(_function, lines(text)):
        arrays = [draw(np.random.default_rng(0)) for draw in inputs]
        tensors = ", ".join(f"Tensor(np.ones({a.shape}, '{a.dtype}'))" for a in arrays)
        rows.append(Raises(f"({source})({tensors})", **options))
    return rows
