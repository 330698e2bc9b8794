"""Diagonals, triangles and bands of matrices. A positive offset lies above the main diagonal."""

from __future__ import annotations

from sporeling import _checks
from sporeling._native import Tensor
from sporeling._operators import engine
from sporeling._operators.arguments import checked_tensor, converted
from sporeling._operators.parts import distinct_axes, flat, moved_last, places, ramp, with_rank
from sporeling._operators.table import Table
from sporeling.common.dtype import int32, int64

table = Table()


def offsets(rows: int, columns: int) -> Tensor:
    """The diagonal on which each element of such a matrix lies."""
    return ramp(columns) - ramp(rows, 1)


def _offsets_of(operator: str, x: Tensor) -> Tensor:
    return offsets(*with_rank(operator, x, 2).shape[-2:])


def _kept(mask: Tensor, x: Tensor) -> Tensor:
    return engine.select(mask, x, False)


@table.row("Tril", "tril", True, attributes="diagonal")
def tril(input: Tensor, diagonal: int = 0) -> Tensor:
    """The matrices on the last two axes, with zeros above `diagonal`."""
    return _kept(_offsets_of("Tril", input) <= _checks.integer("Tril", "diagonal", diagonal), input)


@table.row("Triu", "triu", True, attributes="diagonal")
def triu(input: Tensor, diagonal: int = 0) -> Tensor:
    """The matrices on the last two axes, with zeros below `diagonal`."""
    return _kept(_offsets_of("Triu", input) >= _checks.integer("Triu", "diagonal", diagonal), input)


@table.row("MatrixBandPart", "matrix_band_part")
def matrix_band_part(x: Tensor, lower: Tensor | int, upper: Tensor | int) -> Tensor:
    """Keeps `lower` diagonals below the main one and `upper` above. A negative count keeps all."""
    own = _offsets_of("MatrixBandPart", x)
    return _kept(((-own <= lower) | (lower < 0)) & ((own <= upper) | (upper < 0)), x)


def _add_indices(side: str, word: str) -> None:
    name = f"tri{side}_indices"

    def function(row: int, col: int, offset: int = 0, *, dtype: object = int64) -> Tensor:
        own = offsets(_checks.integer(name, "row", row, 0), _checks.integer(name, "col", col, 0))
        offset = _checks.integer(name, "offset", offset)
        found = engine.nonzero(own <= offset if side == "l" else own >= offset)
        return engine.copy(converted(engine.transpose(found, None), dtype))

    def primitive(row: int, col: int, offset: int = 0, dtype: object = int32) -> Tensor:
        return function(row, col, offset, dtype=dtype)

    function.__doc__ = primitive.__doc__ = f"The rows, then the columns, of a {word} triangle."
    table.row(function=name)(function)
    table.row(f"Tri{side}Indices", attributes="row col offset dtype")(primitive)


_add_indices("l", "matrix's lower")
_add_indices("u", "matrix's upper")


@table.row(function="diagonal")
def diagonal(input: Tensor, offset: int = 0, dim1: int = 0, dim2: int = 1) -> Tensor:
    """A copy of diagonal `offset` of the matrices on two axes, as a last axis in their place."""
    axes = distinct_axes("diagonal", with_rank("diagonal", input, 2), (dim1, dim2))
    x = moved_last(input, axes)
    *batch, rows, columns = x.shape
    row, column = max(-_checks.integer("diagonal", "offset", offset), 0), max(offset, 0)
    count = max(min(rows - row, columns - column), 0)
    positions = ramp(count) * (columns + 1) + (row * columns + column)
    return engine.gather(engine.reshape(x, (*batch, rows * columns)), positions, -1)


@table.row(method="diagonal")
def diagonal_method(
    self: Tensor,
    offset: int = 0,
    axis1: int = 0,
    axis2: int = 1,
    *,
    dim1: int | None = None,
    dim2: int | None = None,
) -> Tensor:
    """A copy of diagonal `offset` of the matrices on two axes, as a last axis in their place."""
    return diagonal(self, offset, axis1 if dim1 is None else dim1, axis2 if dim2 is None else dim2)


@table.row(function="diagonal_scatter", method=True)
def diagonal_scatter(
    input: Tensor, src: Tensor, offset: int = 0, dim1: int = 0, dim2: int = 1
) -> Tensor:
    """A copy with `src` where `diagonal` would look."""
    shape = checked_tensor("diagonal_scatter", input).shape
    positions = engine.expand_dims(diagonal(places(shape), offset, dim1, dim2), -1)
    return engine.reshape(engine.tensor_scatter_update(flat(input), positions, src), shape)


@table.row(function="diag_embed")
def diag_embed(input: Tensor, offset: int = 0, dim1: int = -2, dim2: int = -1) -> Tensor:
    """Square matrices on two axes, with the input's last axis as their diagonal `offset`."""
    *batch, count = with_rank("diag_embed", input, 1).shape
    size = count + abs(_checks.integer("diag_embed", "offset", offset))
    zeros = engine.full((*batch, size, size), 0, input.dtype)
    result = diagonal_scatter(zeros, input, offset, -2, -1)
    order = list(range(len(batch)))
    axes = distinct_axes("diag_embed", result, (dim1, dim2))
    for axis, source in sorted(zip(axes, (-2, -1), strict=True)):
        order.insert(axis, source)
    return engine.transpose(result, order)


@table.row(function="diagflat", method=True)
def diagflat(input: Tensor, offset: int = 0) -> Tensor:
    """A square matrix with all the elements as its diagonal `offset`."""
    return diag_embed(flat(input), offset)


@table.row("Diag", "diag")
def diag(input: Tensor) -> Tensor:
    """A tensor with the input's axes twice over, that holds it where both indices are equal."""
    return engine.reshape(diagflat(with_rank("Diag", input, 1)), input.shape * 2)


@table.row(method="diag")
def diag_method(input: Tensor, diagonal: int = 0) -> Tensor:
    """The matrix that has a vector as its `diagonal`, or that diagonal of a matrix."""
    form = diagflat if with_rank("diag", input, 1, 2).ndim == 1 else diagonal_method
    return form(input, diagonal)


@table.row("DiagPart")
def diag_part(input_x: Tensor) -> Tensor:
    """The reverse of `Diag`."""
    half = with_rank("DiagPart", input_x, 2).shape[: input_x.ndim // 2]
    if input_x.shape != half * 2:
        raise ValueError(f"For 'DiagPart', both halves of shape {input_x.shape} must be equal.")
    own = places(half)
    return engine.gather(flat(input_x), own * (own.size + 1), 0)


@table.row("Trace", "trace")
def trace(input: Tensor) -> Tensor:
    """The sum of a matrix's main diagonal, in its type."""
    return engine.reduce_sum(diagonal(with_rank("Trace", input, 2, 2)), None, False)


@table.row(method="trace")
def trace_method(
    self: Tensor, offset: int = 0, axis1: int = 0, axis2: int = 1, dtype: object = None
) -> Tensor:
    """The sums of what `diagonal` gives, in `dtype`. Without one, integers give int64."""
    elements = converted(diagonal(self, offset, axis1, axis2), dtype)
    return converted(engine.sum(elements, -1, False), dtype)


@table.row("FillDiagonal", method="fill_diagonal", attributes="fill_value wrap")
def fill_diagonal(input_x: Tensor, fill_value: float, wrap: bool = False) -> Tensor:
    """A copy with `fill_value` where all indices are equal. `wrap` goes on down a tall matrix."""
    shape = with_rank("FillDiagonal", input_x, 2).shape
    if len(shape) > 2 and len(set(shape)) > 1:
        raise ValueError(f"For 'FillDiagonal', the axes of shape {shape} must be equally long.")
    own, step = places(shape), sum(shape[-1] ** power for power in range(len(shape)))
    mask = (own % step == 0) & (wrap or own < step * shape[-1])
    return engine.select(mask, engine.cast(fill_value, input_x.dtype), input_x)


@table.row(function="block_diag")
def block_diag(*inputs: Tensor) -> Tensor:
    """A matrix with the inputs along its diagonal. A vector counts as a row."""
    blocks = [with_rank("block_diag", x, 0, 2) for x in inputs]
    blocks = [x if x.ndim == 2 else engine.reshape(x, (1, x.size)) for x in blocks]
    bands = [
        [
            x if row == column else engine.full((x.shape[0], other.shape[1]), 0, x.dtype)
            for column, other in enumerate(blocks)
        ]
        for row, x in enumerate(blocks)
    ]
    return engine.concat([engine.concat(band, 1) for band in bands], 0)
