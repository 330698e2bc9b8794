"""Arithmetic, reductions and products, for the differential suite."""

from expressions import calls, errors, values

ARITHMETIC = """
ops.Add()(col, v); ops.Sub()(s, c); ops.Mul()(x, 2); ops.Div()(x, p); ops.RealDiv()(col, p)
ops.Add()(empty, v); x + i; x - big; i * 0.5; i + big; mask + mask; mask * 3; i / divisors; 2 / p
ops.RealDiv()(i, divisors); ops.FloorDiv()(i, divisors); ops.Mod()(i, divisors)
ops.FloorMod()(i, divisors); ops.FloorDiv()(x, p); ops.FloorMod()(x, -p); x // 0.7; x % -0.7
7 % divisors; tiny + 100; tiny - i; wide * x; x + [1, 2, 3, 4]; ops.Pow()(p, v); x ** 2; 2 ** x
i ** 2; p ** -0.5; ops.pow(ties, 3); ops.pow(i, 2.0); ops.Neg()(x); ops.Abs()(ties); ops.Square()(x)
ops.Sqrt()(p); ops.Exp()(x); ops.Log()(p); ops.Reciprocal()(p); ops.Floor()(x); ops.Round()(x)
ops.Sign()(ties); ops.Ceil()(x); ops.Rsqrt()(p); ops.Maximum()(x, v); ops.Minimum()(col, x)
ops.maximum(ties, 2); ops.minimum(ties, ties); ops.maximum(i, x); ops.AddN()((x, y, x))
ops.addn([i, j]); ops.Sin()(x); ops.Cos()(x); ops.Tan()(unit); ops.Asin()(unit); ops.ACos()(unit)
ops.Atan()(x); ops.Sinh()(x); ops.Cosh()(x); ops.Atan2()(x, v); ops.Asinh()(x); ops.Acosh()(p + 1)
ops.Atanh()(unit); ops.Erf()(x); ops.Erfc()(x * 3); ops.Erfinv()(unit); ops.Expm1()(x)
ops.Log1p()(p); ops.lgamma(p); ops.digamma(p); ops.tanh(x); ops.sigmoid(x); ops.Inv()(p)
ops.sqrt(i * i); ops.abs(i); ops.square(i); ops.sign(i); ops.neg(i); ops.log2(p); p.log10()
ops.exp2(x); ops.logaddexp(x, v); ops.logaddexp2(x, y); ops.sinc(ties / 3); ops.logit(share)
ops.logit(share, 0.3); ops.hypot(x, v); ops.deg2rad(x); x.rad2deg(); ops.frac(x); ops.xlogy(x, p)
ops.xdivy(x, p); ops.DivNoNan()(x, ties); ops.MulNoNan()(x, ties); ops.lerp(x, y, 0.3); x.lerp(y, z)
ops.addcmul(x, y, v, 0.5); ops.copysign(x, v); ops.ldexp(x, i); ops.float_power(p, 2)
ops.fmax(x, v); ops.div(x, p, rounding_mode='floor'); ops.div(i, divisors, rounding_mode='trunc')
ops.truncate_mod(i, divisors); ops.truncate_div(i, divisors); ops.remainder(x, p); ops.fmod(x, -p)
x.add(y, alpha=2); ops.subtract(x, v, alpha=3); ops.SquaredDifference()(x, v); ops.trunc(x)
ops.clamp(x, -1, 0.5); ties.clip(0, 2); ops.clamp(i, max=2.5); ops.clip_by_value(x, -s * s, s * s)
ops.clip_by_value([x, v], 0.0); abs(-x); +x; x.sgn()
"""

SPECIAL = """
half + 1.5; half + s; half + i; ops.exp(half); half.sum(); ops.asinh(half); ops.Round()(odd)
ops.Floor()(odd); ops.Abs()(odd); ops.Sqrt()(odd); ops.Log()(odd); ops.Exp()(odd)
ops.Reciprocal()(odd); odd / odd; odd ** 0.5; ops.asinh(odd); ops.acosh(odd); ops.atanh(odd)
ops.erfc(odd); ops.erfinv(odd); ops.log2(odd); ops.lgamma(odd); ops.sinc(odd); ops.hypot(odd, v)
ops.nan_to_num(odd); odd.nan_to_num(1.0, 2.0, -3.0); ops.IsNan()(odd); ops.IsFinite()(odd)
ops.IsInf()(odd); ops.isnan(i); ops.isposinf(odd); odd.isneginf(); ops.signbit(x)
ops.heaviside(ties, v); ops.fmax(gaps, v); ops.eps(x); ops.Equal()(ties, 2)
ops.NotEqual()(odd, odd); ops.Less()(col, v); ops.LessEqual()(ties, i); ops.Greater()(odd, 0)
ops.GreaterEqual()(i, 0.5); ops.less(empty, v); ops.equal(mask, other)
ops.LogicalAnd()(mask, other); ops.LogicalOr()(mask, True); ops.LogicalNot()(mask)
ops.logical_xor(mask, other); ops.logical_and(i, ties); ~mask; mask & other; i | j; i ^ 5
ops.isclose(x, y, 0.5, 0.3); ops.isclose(odd, odd, equal_nan=True); x.allclose(x + 1e-3)
ops.approximate_equal(x, y, 1.0); ops.gcd(i, j); ops.lcm(i, divisors); ops.bitwise_left_shift(i, 3)
ops.bitwise_right_shift(i, rows[0]); ops.invert(i)
"""

REDUCTIONS = """
ops.ReduceSum()(c); ops.ReduceSum(True)(c, (0, -1)); ops.ReduceSum()(i, 1)
ops.ReduceSum()(empty, 0); ops.ReduceMean()(c, -2); ops.ReduceMean(True)(c, [])
ops.ReduceMean()(i, 0); ops.ReduceMean()(s); ops.ReduceMax()(ties, 1); ops.ReduceMin(True)(ties)
ops.ReduceProd()(x, -1); ops.ReduceProd()(i, 0); ops.ReduceProd()(ties, 1); ops.ReduceAll()(mask, 1)
ops.ReduceAny(True)(mask, (0, 1)); ops.sum(i); ops.sum(mask, 0); ops.sum(c, (1, 2), True)
x.sum(axis=-1, keepdims=True); x.sum(dim=0); i.sum(dtype=ms.float32); x.sum(0, initial=2)
ops.mean(c, 1, True); x.mean(); i.mean(1); x.mean(dim=0, keepdim=True); ops.prod(i, 1); x.prod(0)
ops.amax(c, (0, 2)); ties.amin(1, True); ops.amax(x, 1, initial=1.0, where=mask); x.max()
ties.max(1); ties.min(dim=0); x.min(axis=0, keepdims=True); ties.max(axis=1, return_indices=True)
ops.max(ties); ops.min(ties, -1); ops.ArgMaxWithValue(1)(ties); ops.ArgMinWithValue(-2, True)(c)
ties.argmax_with_value(1); x.argmin_with_value(); ops.Argmax()(ties); ops.Argmin(0, ms.int64)(ties)
ties.argmax(); ties.argmax(1, True); ties.argmin(0); ops.argmax(ties, -1); ops.argmin(ties); x.var()
c.var((0, 1), 1, True); x.std(1); ops.var(x, 0, True); ops.std(x, -1, 1); ops.var_mean(x, 1)
ops.std_mean(c, 0, 1, True); ops.ReduceStd(1)(x); ops.logsumexp(c, 1)
ops.logsumexp(x * 50, -1, True); mask.all(); mask.any(1); ops.all(mask, 0, True); ops.any(i)
ops.aminmax(x, axis=1); x.ptp(0); ops.CumSum()(x, -1); ops.CumSum(True, True)(c, 1)
ops.cumsum(i, 0); x.cumsum(); mask.cumsum(1); ops.cumprod(x, 1); ops.CumProd(True, True)(x, 0)
i.cumprod(-1); ops.logcumsumexp(c, 1); ops.diff(x); ops.diff(x, 1, 0, y, z); ops.trapz(x, v)
ops.trapz(x, dx=2.0, dim=0); ops.count_nonzero(ties, 1, True); ties.count_nonzero()
ops.nansum(gaps, 1); ops.nanmean(gaps, 0); ops.median(x, 0); x.median(); ops.median(c, 1, True)
ops.nanmedian(gaps, 1); ops.cov(x); ops.norm(c); ops.norm(x, 1); ops.norm(x, float('inf'))
ops.norm(x, 'fro'); ops.norm(v, 3); ops.norm(x, 2); x.norm(2, 1, True); ops.norm(c, -1, (2, 0))
ops.vector_norm(c, 1, (0, 1)); ops.vector_norm(ties, 0); ops.matrix_norm(c); ops.LpNorm(1)(x)
ops.dist(x, v); ops.cdist(x, y); ops.pdist(x); ops.cosine_similarity(x, y); ops.renorm(x, 2, 0, 2.0)
ops.SquareSumAll()(x, y); ops.bincount(runs); ops.bincount(rows, three, 5)
ops.searchsorted(rising, ties[0]); ops.searchsorted(rising, v, right=True)
ops.searchsorted(x.sort()[0], y); ops.Bucketize([0.0, 2.0])(ties)
ops.EqualCount()(runs, runs * runs)
"""

PRODUCTS = """
ops.MatMul()(x, y.T); ops.MatMul(True, False)(x, y); ops.MatMul(False, True)(empty, x); i @ j.T
ops.BatchMatMul(transpose_b=True)(c, d); ops.bmm(square, c); ops.matmul(c, v); ops.matmul(three, c)
u @ v; square @ x; ops.mm(x.T, y); ops.dot(x, y.T); ops.dot(x.T, c); ops.dense(c, x, three)
ops.tensor_dot(c, x, 2); ops.tensor_dot(c, d, ((0, 2), (0, 2))); ops.batch_dot(square, c)
ops.batch_dot(x, y); ops.batch_dot(c, d, (2, 2)); ops.inner(c, x); ops.outer(three, v)
ops.ger(u, v); ops.mv(x, v); ops.vecdot(x, v); ops.kron(x, c); ops.cross(x, y)
ops.cross(square, square ** 2, -1); ops.addmm(three, x, y.T, beta=0.5, alpha=2)
ops.addmv(three, x, v); ops.addr(x, three, v); ops.baddbmm(c, square, d, 2, 3)
ops.addbmm(x, square, c); ops.inverse(square); ops.det(square); ops.slogdet(square)
ops.matrix_solve(square, c); ops.matrix_power(square, 3); ops.logdet(x @ x.T)
"""

MINT = """
mint.nn.functional.softmax(c); mint.nn.functional.softmax(images); mint.max(ties, 1); mint.sum(i)
mint.flatten(c); mint.cat([x, y], 1); mint.mean(x, 1)
"""

ERRORS = """
x + three; ops.Add()(x, np.ones(4)); ops.Add()(x, 'a'); ops.ReduceSum()(x, 2); ops.ReduceSum(1)(x)
ops.ReduceMax()(x, 1.0); x.sum(-3); x.max(2); ops.Argmax(2)(x); ops.MatMul()(x, y)
ops.MatMul()(c, d); ops.MatMul()(x, i.T); ops.bmm(c, d); ops.matmul(s, s); ops.AddN()((x, v))
ops.AddN()(x); ops.cumsum(x, 2); ops.cumprod(x, 2); ops.cummax(x, -3); ops.clamp(x)
ops.div(x, y, rounding_mode='up'); ops.norm(v, 'fro'); ops.norm(x, 3); ops.cross(u, v)
ops.inverse(x); ops.tensor_dot(x, y, 1); ops.median(x, 2); ops.gcd(x, y); bool(x); ops.Sqrt()('a')
"""

# MindSpore has no gradient for these on a CPU.
FORWARD_ONLY = """
ops.cummax(x, 1); ops.cummin(x, 0); ops.histc(x, 4, -1.0, 1.0); ops.histc(ties, 3)
ops.cholesky(x @ x.T)
"""

ROWS = [
    *calls(ARITHMETIC),
    *values(SPECIAL),
    *calls(REDUCTIONS),
    *calls(PRODUCTS),
    *calls(MINT),
    *errors(ERRORS),
    *values(FORWARD_ONLY),
    *calls("ops.Mod()(x, p)", differs="MindSpore's gradient disagrees with finite differences"),
    *values(
        "half * s; half / s", differs="a tensor with no axes promotes in * and / as it does in +"
    ),
    *values("ops.Sign()(odd); ops.logaddexp(odd, odd)", differs="NaN and infinity follow NumPy"),
    *calls("ties.max(axis=1)", differs="ties share the gradient, as they do in amax"),
    *errors(
        "ops.ReduceMean()(x, (0, 0)); ops.diff(s)",
        differs="a bad shape or axis is a ValueError, and a bad type a TypeError",
    ),
]
