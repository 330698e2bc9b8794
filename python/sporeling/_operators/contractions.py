"""Products over any axes. Each becomes transposes around one matrix product for each pair."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from math import prod
from typing import Any

from sporeling import _checks
from sporeling._native import Tensor
from sporeling._operators import engine
from sporeling._operators.arguments import checked_axis, checked_tensor, is_integer
from sporeling._operators.diagonals import diagonal
from sporeling._operators.parts import as_list, distinct_axes, promoted, with_rank
from sporeling._operators.table import Table

table = Table()

# An axis goes by a letter, or under `...` by its place from the right.
_Label = str | int
_Labelled = tuple[Tensor, list[_Label]]


def _labels(term: str, rank: int, equation: str) -> list[_Label]:
    before, dots, after = term.partition("...")
    letters = before + after
    if letters and not (letters.isascii() and letters.isalpha()):
        raise ValueError(f"For 'Einsum', {term!r} in {equation!r} may hold letters and one '...'.")
    if len(letters) > rank or (not dots and len(letters) != rank):
        raise ValueError(f"For 'Einsum', {term!r} in {equation!r} does not name {rank} axes.")
    return [*before, *range(len(letters) - rank, 0), *after]


def _parsed(equation: str, operands: Sequence[Tensor]) -> tuple[list[_Labelled], list[_Label]]:
    text = _checks.instance("Einsum", "equation", equation, str)
    left, arrow, right = "".join(text.split()).partition("->")
    terms = left.split(",")
    if len(terms) != len(operands):
        raise ValueError(
            f"For 'Einsum', {equation!r} names {len(terms)} operands, but got {len(operands)}."
        )
    inputs = [
        (x, _labels(term, checked_tensor("Einsum", x).ndim, equation))
        for x, term in zip(operands, terms, strict=True)
    ]
    counts = Counter(label for _, labels in inputs for label in labels)
    if not arrow:
        lone = [label for label, count in counts.items() if count == 1 and isinstance(label, str)]
        right = "..." + "".join(sorted(lone))
    unnamed = sum(isinstance(label, int) for label in counts) if "..." in right else 0
    output = _labels(right, len(right.replace("...", "", 1)) + unnamed, equation)
    if len(set(output)) != len(output) or not set(output) <= counts.keys():
        raise ValueError(
            f"For 'Einsum', the result of {equation!r} must name axes of the operands, each once."
        )
    return inputs, output


def _arranged(x: Tensor, labels: list[_Label], *groups: list[_Label]) -> Tensor:
    """`x` with one axis for each group of its labels."""
    sizes = dict(zip(labels, x.shape, strict=True))
    moved = engine.transpose(x, [labels.index(label) for group in groups for label in group])
    shape = tuple(prod(sizes[label] for label in group) for group in groups)
    return moved if moved.shape == shape else engine.reshape(moved, shape)


def _summed(x: Tensor, labels: list[_Label], needed: set[_Label]) -> _Labelled:
    axes = [axis for axis, label in enumerate(labels) if label not in needed]
    x = engine.reduce_sum(x, axes, False) if axes else x
    return x, [label for label in labels if label in needed]


def _simplified(x: Tensor, labels: list[_Label], sizes: dict[_Label, int]) -> _Labelled:
    """Takes the diagonals that repeated labels ask for, and drops the axes that broadcast."""
    for label in dict.fromkeys(labels):
        while labels.count(label) > 1:
            first = labels.index(label)
            pair = first, labels.index(label, first + 1)
            if x.shape[pair[0]] != x.shape[pair[1]]:
                raise ValueError(f"For 'Einsum', the axes {label!r} of shape {x.shape} differ.")
            x = diagonal(x, 0, *pair)
            labels = [*(each for axis, each in enumerate(labels) if axis not in pair), label]
    kept = [label for label, size in zip(labels, x.shape, strict=True) if size == sizes[label]]
    return x if kept == labels else engine.reshape(x, [sizes[label] for label in kept]), kept


def _contracted(inputs: list[_Labelled], output: list[_Label], operator: str) -> Tensor:
    """Multiplies the operands from left to right, and sums each axis as soon as it can."""
    sizes: dict[_Label, int] = {}
    for x, labels in inputs:
        for label, size in zip(labels, x.shape, strict=True):
            known = sizes.get(label, 1)
            if size != known and 1 not in (size, known):
                shapes = " and ".join(str(each.shape) for each, _ in inputs)
                raise ValueError(
                    f"For '{operator}', shapes {shapes} do not fit: {known} meets {size}."
                )
            sizes[label] = size if known == 1 else known
    (x, left), *waiting = [_simplified(x, labels, sizes) for x, labels in inputs]
    for at, (y, right) in enumerate(waiting):
        needed = {*output, *(label for _, labels in waiting[at + 1 :] for label in labels)}
        x, left = _summed(x, left, {*needed, *right})
        y, right = _summed(y, right, {*needed, *left})
        batch = [label for label in left if label in right and label in needed]
        inner = [label for label in left if label not in needed]
        rows = [label for label in left if label not in right]
        columns = [label for label in right if label not in left]
        leading = [[label] for label in batch]
        x = _arranged(x, left, *leading, rows, inner)
        y = _arranged(y, right, *leading, inner, columns)
        left = [*batch, *rows, *columns]
        product = engine.matmul(x, y) if inner else x * y
        x = engine.reshape(product, [sizes[label] for label in left])
    x, left = _summed(x, left, set(output))
    result = _arranged(x, left, *([label] for label in output))
    return result if waiting else engine.copy(result)


@table.row(function="einsum")
def einsum(equation: str, *operands: Any) -> Tensor:
    """Sums of products in Einstein's notation, such as `'bik,bkj->bij'`, as NumPy reads it.

    Operands are multiplied from left to right, so their order decides the cost.
    """
    tensors = as_list(operands[0]) if len(operands) == 1 else operands
    if len({checked_tensor("Einsum", x).dtype for x in tensors}) > 1:
        tensors = promoted(*tensors)
    return _contracted(*_parsed(equation, tensors), "Einsum")


@table.row("Einsum", attributes="equation")
def einsum_primitive(x: Sequence[Tensor], *, equation: str) -> Tensor:
    """`einsum` of a tuple of tensors."""
    return einsum(equation, *x)


def _paired(operator: str, x: Tensor, y: Tensor, axes: Sequence[Any], batch: int = 0) -> Tensor:
    """Sums over the pairs of `axes`. The first `batch` axes of both are shared."""
    if len(axes) != 2:
        raise ValueError(f"For '{operator}', 'axes' must be an int or a pair, not {axes}.")
    first, second = distinct_axes(operator, x, axes[0]), distinct_axes(operator, y, axes[1])
    first, second = [*range(batch), *first], [*range(batch), *second]
    if [x.shape[axis] for axis in first] != [y.shape[axis] for axis in second]:
        raise ValueError(
            f"For '{operator}', axes {first} of shape {x.shape} and {second} of shape {y.shape} "
            "must have equal sizes."
        )
    if x.dtype is not y.dtype:
        raise TypeError(f"For '{operator}', the types {x.dtype} and {y.dtype} must be equal.")
    shared = dict(zip(second, first, strict=True))
    left: list[_Label] = [*range(x.ndim)]
    right: list[_Label] = [shared.get(axis, x.ndim + axis) for axis in range(y.ndim)]
    output = [*left[:batch], *(label for label in left + right if label not in first)]
    return _contracted([(x, left), (y, right)], output, operator)


@table.row(function="tensor_dot")
def tensor_dot(x1: Tensor, x2: Tensor, axes: Any) -> Tensor:
    """Sums over two lists of axes, or over the last `axes` of `x1` and the first of `x2`."""
    if is_integer(axes):
        count = _checks.integer(
            "tensor_dot", "axes", axes, 0, checked_tensor("tensor_dot", x1).ndim
        )
        axes = [*range(-count, 0)], [*range(count)]
    return _paired("tensor_dot", x1, x2, axes)


@table.row(function="batch_dot")
def batch_dot(x1: Tensor, x2: Tensor, axes: Any = None) -> Tensor:
    """For each index of axis 0, the sum over one axis of each: by default, as `dot` does."""
    if axes is None:
        axes = -1, max(checked_tensor("batch_dot", x2).ndim - 2, 1)
    axes = (axes, axes) if is_integer(axes) else axes
    if 0 in [checked_axis("batch_dot", *pair) for pair in zip((x1, x2), axes, strict=False)]:
        raise ValueError("For 'batch_dot', 'axes' cannot name the batch axis.")
    result = _paired("batch_dot", x1, x2, axes, batch=1)
    return engine.expand_dims(result, 1) if result.ndim == 1 else result


@table.row(function="inner", method=True)
def inner(input: Tensor, other: Tensor) -> Tensor:
    """Sums over the last axis of both. A tensor with no axes just multiplies."""
    if 0 in (checked_tensor("inner", input).ndim, checked_tensor("inner", other).ndim):
        return input * other
    return _paired("inner", input, other, (-1, -1))


@table.row("Ger", "outer ger", True)
def outer(input: Tensor, vec2: Tensor) -> Tensor:
    """The matrix of all products of two vectors' elements."""
    return engine.expand_dims(with_rank("outer", input, 1, 1), 1) * with_rank("outer", vec2, 1, 1)


@table.row(function="mv")
def mv(mat: Tensor, vec: Tensor) -> Tensor:
    """The product of a matrix and a vector."""
    return engine.matmul(with_rank("mv", mat, 2, 2), with_rank("mv", vec, 1, 1))


@table.row(function="vecdot")
def vecdot(x: Tensor, y: Tensor, *, axis: int = -1) -> Tensor:
    """The sum of `x * y` along `axis`."""
    return engine.reduce_sum(engine.mul(x, y), axis, False)


@table.row(function="kron")
def kron(input: Tensor, other: Tensor) -> Tensor:
    """The Kronecker product: a copy of `other` for each element of `input`, times that element."""
    rank = max(checked_tensor("kron", input).ndim, checked_tensor("kron", other).ndim)
    coarse, fine = ((*[1] * (rank - x.ndim), *x.shape) for x in (input, other))
    x = engine.reshape(input, [each for size in coarse for each in (size, 1)])
    y = engine.reshape(other, [each for size in fine for each in (1, size)])
    return engine.reshape(x * y, [a * b for a, b in zip(coarse, fine, strict=True)])


@table.row("Cross", "cross", True, attributes="dim")
def cross(input: Tensor, other: Tensor, dim: int | None = None) -> Tensor:
    """The cross products of the vectors along `dim`, or along the first axis of size 3."""
    shape = checked_tensor("Cross", input).shape
    if dim is None:
        dim = shape.index(3) if 3 in shape else 0
    axis = checked_axis("Cross", input, dim)
    if checked_tensor("Cross", other).ndim != len(shape) or {shape[axis], other.shape[axis]} != {3}:
        raise ValueError(
            f"For 'Cross', shapes {shape} and {other.shape} must share an axis of size 3."
        )
    (a, b, c), (x, y, z) = engine.unstack(input, axis), engine.unstack(other, axis)
    return engine.stack([b * z - c * y, c * x - a * z, a * y - b * x], axis)


def _added(input: Tensor, product: Tensor, beta: float, alpha: float) -> Tensor:
    product = product if alpha == 1 else product * alpha
    if beta == 0:  # Even a NaN in the input is left out then.
        return engine.full_like(input, 0, None) + product
    return (input if beta == 1 else input * beta) + product


@table.row(function="addmm", method=True)
def addmm(
    input: Tensor, mat1: Tensor, mat2: Tensor, *, beta: float = 1, alpha: float = 1
) -> Tensor:
    """`beta * input + alpha * mm(mat1, mat2)`."""
    return _added(input, engine.mat_mul(mat1, mat2, False, False), beta, alpha)


@table.row(function="addmv", method=True)
def addmv(input: Tensor, mat: Tensor, vec: Tensor, *, beta: float = 1, alpha: float = 1) -> Tensor:
    """`beta * input + alpha * mv(mat, vec)`."""
    return _added(input, mv(mat, vec), beta, alpha)


@table.row(function="addr", method=True)
def addr(x: Tensor, vec1: Tensor, vec2: Tensor, beta: float = 1, alpha: float = 1) -> Tensor:
    """`beta * x + alpha * outer(vec1, vec2)`."""
    return _added(x, outer(vec1, vec2), beta, alpha)


@table.row(function="baddbmm", method=True)
def baddbmm(
    input: Tensor, batch1: Tensor, batch2: Tensor, beta: float = 1, alpha: float = 1
) -> Tensor:
    """`beta * input + alpha * bmm(batch1, batch2)`."""
    return _added(input, engine.batch_mat_mul(batch1, batch2, False, False), beta, alpha)


@table.row(function="addbmm", method=True)
def addbmm(
    input: Tensor, batch1: Tensor, batch2: Tensor, *, beta: float = 1, alpha: float = 1
) -> Tensor:
    """`beta * input + alpha * bmm(batch1, batch2).sum(0)`."""
    return _added(input, _paired("addbmm", batch1, batch2, ((0, 2), (0, 1))), beta, alpha)
