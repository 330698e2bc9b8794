"""The functions of `numpy`, for the differential suite."""

from expressions import calls, values

CREATION = """
mnp.array([[1, 2], [3, 4]]); mnp.array([1, 2.5], ndmin=2); mnp.array([u, v]); mnp.asarray(True)
mnp.copy(x); mnp.asarray([1, 2], 'float'); mnp.asfarray(i); mnp.zeros((2, 0)); mnp.ones(3, int)
mnp.full((2, 3), 7); mnp.full((2, 4), v); mnp.full(2, 1.5, mnp.float16); mnp.full_like(i, 2.5)
mnp.ones_like(mask); mnp.zeros_like(x, shape=(2,)); mnp.empty((2, 3)).shape; mnp.empty_like(x).shape
mnp.arange(5); mnp.arange(3, 0, -0.5); mnp.arange(1, 9, 3, mnp.float32); mnp.linspace(0, 1, 5)
mnp.linspace(u, 3, 4, False, axis=1); mnp.linspace(2, 4, 3, retstep=True)
mnp.logspace(0, 2, 3, base=2.0); mnp.geomspace(1, 256, 5); mnp.eye(3, 4, -1)
mnp.identity(2, mnp.int32); mnp.tri(3, k=1); mnp.tril(c, -1); mnp.triu(x, 1)
mnp.tril_indices(3, -1); mnp.triu_indices(2, 0, 3); mnp.diag(v, 1); mnp.diag(x, -1)
mnp.diagflat(col, 1); mnp.vander(v, 3, True); mnp.meshgrid(three, v)
mnp.meshgrid(three, v, sparse=True); mnp.indices((2, 3))
"""

ELEMENTWISE = """
mnp.abs(x); mnp.absolute(i); mnp.fabs(x); mnp.arccos(unit); mnp.arccosh(p + 1); mnp.arcsin(unit)
mnp.arcsinh(x); mnp.arctan(x); mnp.arctanh(unit); mnp.bitwise_not(i); mnp.invert(i); mnp.ceil(x)
mnp.cos(x); mnp.cosh(x); mnp.deg2rad(x); mnp.exp(x); mnp.exp2(x); mnp.expm1(x); mnp.fix(x)
mnp.floor(x); mnp.isfinite(odd); mnp.isinf(odd); mnp.isnan(odd); mnp.isneginf(odd)
mnp.isposinf(odd); mnp.log(p); mnp.log10(p); mnp.log1p(p); mnp.log2(p); mnp.logical_not(mask)
mnp.negative(x); mnp.positive(x); mnp.rad2deg(x); mnp.radians(x); mnp.reciprocal(p); mnp.signbit(x)
mnp.sin(x); mnp.sinh(x); mnp.sqrt(p); mnp.square(i); mnp.tan(unit); mnp.tanh(x); mnp.trunc(x)
mnp.cbrt(x); mnp.add(col, v); mnp.add(1, 2); mnp.add(i, x, dtype=mnp.float64); mnp.arctan2(x, v)
mnp.bitwise_and(i, j); mnp.bitwise_or(i, j); mnp.bitwise_xor(i, j); mnp.copysign(x, v)
mnp.divide(i, divisors); mnp.equal(i, ties); mnp.float_power(p, v); mnp.floor_divide(i, divisors)
mnp.fmod(x, p); mnp.gcd(i, j); mnp.greater(x, v); mnp.greater_equal(ties, i); mnp.heaviside(ties, v)
mnp.hypot(x, v); mnp.lcm(i, divisors); mnp.less(x, v); mnp.less_equal(ties, i); mnp.logaddexp(x, v)
mnp.logaddexp2(x, v); mnp.logical_and(mask, other); mnp.logical_or(mask, other)
mnp.logical_xor(mask, other); mnp.maximum(x, v); mnp.minimum(x, 0); mnp.mod(i, divisors)
mnp.multiply(x, i); mnp.not_equal(i, j); mnp.power(p, v); mnp.remainder(x, p); mnp.subtract(2, x)
mnp.true_divide(x, p); mnp.divmod(i, divisors); mnp.around(x, 1); mnp.round(x); mnp.clip(x, -1, 0.5)
mnp.clip(i, None, 2); mnp.where(mask, x, v); mnp.where(mask, 1, 2); mnp.where(ties, i, 2.5)
mnp.isclose(x, y, 0.5, 0.3); mnp.array_equal(x, x); mnp.array_equal(x, v); mnp.array_equiv(x, three)
mnp.isin(i, runs); mnp.in1d(runs, rows, invert=True); mnp.isscalar(2.0)
"""

PRODUCTS = """
mnp.matmul(c, v); mnp.dot(x, y.T); mnp.dot(x.T, c); mnp.dot(s, x); mnp.dot(u, v)
mnp.multi_dot([x, y.T, z]); mnp.inner(c, x); mnp.outer(col, v); mnp.tensordot(c, x)
mnp.tensordot(c, x, (1, 0)); mnp.kron(x, v); mnp.matrix_power(square, 3); mnp.trace(c, 1, 1, 2)
mnp.cross(square, three); mnp.cross(x, y, axis=0); mnp.cov(x); mnp.cov(three, x, False, True)
mnp.corrcoef(x, v); mnp.norm(x); mnp.norm(x, 1, 0, True)
"""

REDUCTIONS = """
mnp.sum(c, (0, -1)); mnp.sum(i); mnp.sum(x, 1, keepdims=True, initial=2); mnp.mean(x, 0)
mnp.mean(c); mnp.average(x); mnp.average(x, 1, p[0], True); mnp.var(x, 1, ddof=1)
mnp.std(c, keepdims=True); mnp.amax(x, 1); mnp.amin(c, (0, 1), keepdims=True); mnp.max(x)
mnp.min(x, 0, initial=0.5, where=mask); mnp.argmax(ties, 1); mnp.argmin(ties); mnp.ptp(x, 0)
mnp.count_nonzero(ties, 1); mnp.nanmax(gaps, 1); mnp.nanmin(gaps); mnp.nansum(gaps, 0)
mnp.nanmean(gaps, 1); mnp.cumsum(x, 1); mnp.cumsum(i); mnp.cumprod(x, 0); mnp.diff(x, 2)
mnp.diff(x, 1, 0, 0.5, y); mnp.trapz(x, v); mnp.unique(runs); mnp.unique(runs, True)
mnp.argwhere(mask); mnp.searchsorted(rising, ties, 'right'); mnp.digitize(ties, rising)
mnp.digitize(ties, -rising, True); mnp.bincount(runs, minlength=7); mnp.bincount(rows, three)
mnp.sometrue(mask, 0)
"""

SHAPES = """
mnp.size(c, -1); mnp.reshape(c, (4, -1)); mnp.ravel(c); mnp.expand_dims(x, -1); mnp.squeeze(col)
mnp.transpose(c); mnp.swapaxes(c, 0, -1); mnp.moveaxis(c, 0, -1); mnp.rollaxis(c, 0, 2)
mnp.rollaxis(c, -1); mnp.broadcast_to(v, (2, 4)); mnp.broadcast_arrays(col, v); mnp.atleast_1d(s)
mnp.atleast_2d(v, x); mnp.atleast_3d(v); mnp.vstack((x, v)); mnp.hstack((x, col))
mnp.dstack((x, y)); mnp.column_stack((three, x)); mnp.concatenate((x, i), -1)
mnp.concatenate((x, v), None); mnp.append(x, v); mnp.stack((x, y), 1); mnp.array_split(x, 3, 1)
mnp.split(x, 2, 1); mnp.split(x, [1]); mnp.vsplit(x, 3); mnp.hsplit(x, 2); mnp.dsplit(c, 2)
mnp.tile(x, (2, 1, 2)); mnp.repeat(x, 2); mnp.repeat(x, (1, 0, 2), 0); mnp.roll(x, 5)
mnp.roll(x, -1, (0, 1)); mnp.diagonal(c, -1, 2, 1); mnp.take(x, places); mnp.take(x, rows, 1)
mnp.take_along_axis(x, places, 1); mnp.take_along_axis(x, places[:1], -1)
mnp.unravel_index(runs, (2, 3)); mnp.apply_along_axis(mnp.diag, 1, c); mnp.pad(x, 1)
mnp.pad(x, ((1, 0), (2, 3)), constant_values=((1, 2), (3, 4))); mnp.pad(x, (1, 2), 'edge')
mnp.pad(x, (4, 1), 'wrap')
"""

# MindSpore has no gradient for these on a CPU.
FORWARD_ONLY = """
mnp.rint(x); mnp.interp(x, [-1, 0, 1.5], three, 5.0); mnp.flip(c); mnp.flip(c, 1); mnp.flipud(x)
mnp.rot90(x); mnp.pad(x, (5, 2), 'reflect')
"""

ROWS = [
    *values(CREATION),
    *calls(ELEMENTWISE),
    *calls(PRODUCTS),
    *calls(REDUCTIONS),
    *calls(SHAPES),
    *values(FORWARD_ONLY),
    *calls(
        "mnp.sign(ties); mnp.nanvar(gaps, 0, ddof=1); mnp.nanstd(gaps)",
        differs="MindSpore's gradient is NaN",
    ),
    *calls(
        "mnp.select([mask, other], [x, y], 7); mnp.fliplr(x); mnp.pad(v, (2, 9), 'symmetric')",
        differs="MindSpore's gradient disagrees with finite differences",
    ),
]
