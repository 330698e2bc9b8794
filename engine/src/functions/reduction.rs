//! Functions that run along axes.

use Reduction::*;
use devices::{Axes, Binary, DType, Reduction, Result, Scalar, Shape, Unary, bail};
use eager::Value;
use ops::shapes::{check_float, reduced};
use ops::{ArgExtreme, ArgExtremeWithValue, Builder, CumSum, Mean, Reduce, Typed};

use super::{Function, function};
use crate::{Arg, Call, promote};

const ALONG: &str = "x axis keep_dims";

pub const FUNCTIONS: &[Function] = &[
    function("sum", ALONG, |c| {
        reduce(c, Sum, |dtype| if dtype.is_float() { dtype } else { DType::Int64 })
    }),
    function("reduce_sum", ALONG, |c| reduce(c, Sum, |dtype| dtype)),
    function("prod", ALONG, |c| reduce(c, Prod, |dtype| dtype)),
    function("amax", ALONG, |c| reduce(c, Max, |dtype| dtype)),
    function("amin", ALONG, |c| reduce(c, Min, |dtype| dtype)),
    function("all", ALONG, |c| reduce(c, Prod, |_| DType::Bool)),
    function("any", ALONG, |c| reduce(c, Sum, |_| DType::Bool)),
    function("mean", ALONG, mean),
    function("logsumexp", ALONG, logsumexp),
    function("var", "x axis keep_dims ddof", variance),
    function("argmax", "x axis keep_dims dtype", |c| arg_extreme(c, true)),
    function("argmin", "x axis keep_dims dtype", |c| arg_extreme(c, false)),
    function("arg_max_with_value", ALONG, |c| with_value(c, true)),
    function("arg_min_with_value", ALONG, |c| with_value(c, false)),
    function("cumsum", "x axis", cumsum),
];

fn along(c: &Call) -> Result<(Value, Axes, bool)> {
    let x = c.value(0)?;
    let axes = c.axes(1, x.shape())?;
    Ok((x, axes, c.flag(2)?))
}

fn reduce(c: &Call, reduction: Reduction, dtype: fn(DType) -> DType) -> Result<Arg> {
    let (x, axes, keep_dims) = along(c)?;
    let x = c.session.cast(&x, dtype(x.dtype()))?;
    c.give(c.session.apply(Reduce { reduction, axes, keep_dims }, &[&x])?)
}

fn mean(c: &Call) -> Result<Arg> {
    let (x, axes, keep_dims) = along(c)?;
    c.give(c.session.apply(Mean::over(x.shape(), axes, keep_dims), &[&x])?)
}

fn logsumexp(c: &Call) -> Result<Arg> {
    let (s, (x, axes, keep_dims)) = (c.session, along(c)?);
    let dtype = promote::to_float(x.dtype());
    let x = s.widen(&s.cast(&x, dtype)?)?;
    let peak = match x.ty().count() {
        0 => s.number(0.0, &x)?,
        _ => s.apply(Reduce { reduction: Max, axes, keep_dims: true }, &[&s.detach(&x)])?,
    };
    // Shifting by an infinite peak would give NaN.
    let shift = s.masked(&s.unary(Unary::IsFinite, &peak)?, &peak)?;
    let total = s.sum(&s.unary(Unary::Exp, &s.sub(&x, &shift)?)?, axes, true)?;
    let kept = s.cast(&s.add(&s.unary(Unary::Log, &total)?, &shift)?, dtype)?;
    c.give(s.reshape(&kept, &reduced::<_, Shape>(x.shape(), axes, keep_dims.then_some(1)))?)
}

fn variance(c: &Call) -> Result<Arg> {
    let (s, (x, axes, keep_dims)) = (c.session, along(c)?);
    check_float(x.ty())?;
    let ddof = match c.args[3] {
        Arg::Scalar(Scalar::Bool(flag)) => usize::from(flag),
        _ => c.size(3)?,
    };
    let (wide, mean) = (s.widen(&x)?, Mean::over(x.shape(), axes, true));
    let deviation = s.apply(Binary::Sub, &[&wide, &s.apply(mean.clone(), &[&wide])?])?;
    let spread = Mean { keep_dims, divisor: mean.divisor.saturating_sub(ddof), axes };
    c.give(s.cast(&s.apply(spread, &[&s.unary(Unary::Square, &deviation)?])?, x.dtype())?)
}

/// The input and the operator, with the shape that the result must be given. With no axis, or no
/// axes at all, the elements count as one row.
fn extreme_along(c: &Call, largest: bool) -> Result<(Value, ArgExtreme, Shape)> {
    let (x, keep_dims) = (c.value(0)?, c.flag(2)?);
    let axes = c.axes(1, x.shape())?;
    let shape = reduced(x.shape(), axes, keep_dims.then_some(1));
    if c.is_none(1) || x.rank() == 0 {
        let row = c.session.reshape(&x, &[x.ty().count()])?;
        return Ok((row, ArgExtreme { largest, axis: 0, keep_dims: false }, shape));
    }
    let axis = c.axis(1, x.shape())?;
    Ok((x, ArgExtreme { largest, axis, keep_dims }, shape))
}

fn arg_extreme(c: &Call, largest: bool) -> Result<Arg> {
    let (x, op, shape) = extreme_along(c, largest)?;
    let dtype = c.dtype(3)?.unwrap_or(DType::Int64);
    if !matches!(dtype, DType::Int32 | DType::Int64) {
        bail!(Type, "indices are Int32 or Int64, not {dtype}");
    }
    c.give(c.session.cast(&c.session.reshape(&c.session.apply(op, &[&x])?, &shape)?, dtype)?)
}

fn with_value(c: &Call, largest: bool) -> Result<Arg> {
    let (x, op, shape) = extreme_along(c, largest)?;
    let outputs = c.session.emit(ArgExtremeWithValue(op).into(), &[&x])?;
    c.give_all(outputs.iter().map(|y| c.session.reshape(y, &shape)).collect::<Result<Vec<_>>>()?)
}

fn cumsum(c: &Call) -> Result<Arg> {
    let x = c.value(0)?;
    let x = if x.dtype() == DType::Bool { c.session.cast(&x, DType::Int64)? } else { x };
    let Some(axis) = c.axes(1, x.shape())?.iter().next() else { return c.give(x) };
    c.int(1)?;
    c.give(c.session.apply(CumSum { axis }, &[&x])?)
}
