"""Inverses, determinants and linear systems, of the square matrices on the last two axes.

They eliminate one column at a time in float64, so a matrix of `n` rows takes `n` steps.
"""

from __future__ import annotations

from sporeling import _checks
from sporeling._native import Tensor
from sporeling._operators import engine
from sporeling._operators.diagonals import offsets
from sporeling._operators.parts import ramp, span, with_rank
from sporeling._operators.table import Table
from sporeling.common.dtype import float64

table = Table()


def _side(operator: str, x: Tensor, *, floats: bool = True) -> int:
    rows, columns = with_rank(operator, x, 2).shape[-2:]
    if rows != columns:
        raise ValueError(f"For '{operator}', the matrices of shape {x.shape} must be square.")
    if floats and not x.dtype.is_floating_point:
        raise TypeError(f"For '{operator}', the elements must be floats, not {x.dtype}.")
    return rows


def _identity_like(x: Tensor) -> Tensor:
    return engine.broadcast_to(engine.cast(offsets(*x.shape[-2:]) == 0, x.dtype), x.shape)


def _eliminated(work: Tensor, side: int) -> tuple[Tensor, Tensor]:
    """Gauss-Jordan elimination of the first `side` columns, with the largest pivot each time.

    Gives what the other columns become, and the pivots, negated where rows were exchanged.
    """
    work, rows = engine.cast(work, float64), ramp(side, 1)
    pivots = [engine.full((*work.shape[:-2], 1, 0), 1, float64)]
    is_square = work.shape[-1] == side
    for step in range(side):
        work = _with_zeros_deferred(work, step) if is_square else work
        best = engine.argmax(abs(work[..., step:, :1]), -2, True, None) + step
        chosen = engine.reduce_sum(engine.select(rows == best, work, 0), -2, True)
        work = engine.select(rows == best, span(work, -2, step, step + 1), work)
        pivot = chosen[..., :1]
        pivots.append(engine.select(best == step, pivot, -pivot))
        scaled = chosen[..., 1:] / engine.select(pivot == 0, 1, pivot)
        work = engine.select(rows == step, scaled, work[..., 1:] - work[..., :1] * scaled)
    return work, engine.concat(pivots, -1)[..., 0, :]


def _with_zeros_deferred(work: Tensor, step: int) -> Tensor:
    """Moves the first column to the end if it offers no pivot, and keeps the determinant's sign.

    The gradient reaches all of such a column only if it is eliminated last.
    """
    first, rest = work[..., :1], work[..., 1:]
    moved = engine.concat([rest, -first if rest.shape[-1] % 2 else first], -1)
    return engine.select(engine.any(first[..., step:, :] != 0, -2, True), work, moved)


def _solved(operator: str, matrix: Tensor, rhs: Tensor, adjoint: bool) -> Tensor:
    side = _side(operator, matrix)
    matrix = engine.swapaxes(matrix, -1, -2) if adjoint else matrix
    solution, pivots = _eliminated(engine.concat([matrix, rhs], -1), side)
    if engine.any(pivots == 0, None, False):
        raise ValueError(f"For '{operator}', a matrix is singular.")
    return engine.cast(solution, matrix.dtype)


@table.row("MatrixSolve", "matrix_solve", attributes="adjoint")
def matrix_solve(matrix: Tensor, rhs: Tensor, adjoint: bool = False) -> Tensor:
    """The `x` for which `matrix @ x` is `rhs`. With `adjoint`, the matrix is transposed first."""
    return _solved("MatrixSolve", matrix, rhs, adjoint)


@table.row("MatrixInverse", "inverse", True, attributes="adjoint")
def inverse(input: Tensor, *, adjoint: bool = False) -> Tensor:
    """The inverse of each matrix, or with `adjoint` of its transpose."""
    _side("MatrixInverse", input)
    return _solved("MatrixInverse", input, _identity_like(input), adjoint)


@table.row("MatrixDeterminant", "det matrix_determinant", True)
def det(input: Tensor) -> Tensor:
    """The determinant of each matrix."""
    _, pivots = _eliminated(input, _side("MatrixDeterminant", input))
    return engine.cast(engine.prod(pivots, -1, False), input.dtype)


@table.row("LogMatrixDeterminant", "slogdet log_matrix_determinant", True)
def slogdet(input: Tensor) -> tuple[Tensor, Tensor]:
    """The sign of each matrix's determinant, and the logarithm of its magnitude."""
    _, pivots = _eliminated(input, _side("LogMatrixDeterminant", input))
    sign = engine.prod(engine.sign(pivots), -1, False)
    size = engine.reduce_sum(engine.log(abs(pivots)), -1, False)
    return engine.cast(sign, input.dtype), engine.cast(size, input.dtype)


@table.row(function="logdet", method=True)
def logdet(input: Tensor) -> Tensor:
    """The logarithm of each matrix's determinant, which is NaN if that is negative."""
    sign, size = slogdet(input)
    return size + engine.log(engine.stop_gradient(sign))


@table.row("Cholesky", "cholesky", True, attributes="upper")
def cholesky(input_x: Tensor, upper: bool = False) -> Tensor:
    """The lower triangle `L` for which `L @ L.T` is the input, or with `upper` its transpose.

    The input must be symmetric, and so is the gradient.
    """
    side, rest = _side("Cholesky", input_x), engine.cast(input_x, float64)
    rest = (rest + engine.swapaxes(rest, -1, -2)) / 2
    columns = [rest[..., :0]]
    for step in range(side):
        column = rest[..., :1] * engine.rsqrt(rest[..., :1, :1])
        above = engine.full((*rest.shape[:-2], step, 1), 0, float64)
        columns.append(engine.concat([above, column], -2))
        below = column[..., 1:, :]
        rest = rest[..., 1:, 1:] - below * engine.swapaxes(below, -1, -2)
    factor = engine.concat(columns, -1)
    if not engine.all(engine.isfinite(factor), None, False):
        raise ValueError("For 'Cholesky', a matrix is not positive definite.")
    return engine.cast(engine.swapaxes(factor, -1, -2) if upper else factor, input_x.dtype)


@table.row("MatrixPower", "matrix_power", True, attributes="n")
def matrix_power(input: Tensor, n: int) -> Tensor:
    """Each matrix multiplied by itself `n` times, or its inverse `-n` times."""
    _side("MatrixPower", input, floats=False)
    base = inverse(input) if _checks.integer("MatrixPower", "n", n) < 0 else input
    result = engine.copy(base if n else _identity_like(input))
    for bit in f"{abs(n):b}"[1:]:
        result = engine.matmul(result, result)
        result = engine.matmul(result, base) if bit == "1" else result
    return result
