//! Functions of one tensor that keep its shape.

use Activation::*;
use Unary::*;
use devices::{DType, Real, Result, Unary, bail};
use ops::{Activation, AddN, Builder, Duplicate, Op, Softmax, Typed};

use super::{Function, function};
use crate::{Arg, Call, members, promote};

pub const FUNCTIONS: &[Function] = &[
    function("neg", "x", |c| as_it_is(c, Neg)),
    function("abs", "x", |c| on_numbers(c, Abs)),
    function("sign", "x", |c| on_numbers(c, Sign)),
    function("square", "x", |c| on_numbers(c, Square)),
    function("relu", "x", |c| as_it_is(c, Relu)),
    function("invert", "x", |c| as_it_is(c, Not)),
    function("reciprocal", "x", |c| on_floats(c, Reciprocal)),
    function("sqrt", "x", |c| on_floats(c, Sqrt)),
    function("rsqrt", "x", |c| on_floats(c, Rsqrt)),
    function("exp", "x", |c| on_floats(c, Exp)),
    function("log", "x", |c| on_floats(c, Log)),
    function("tanh", "x", |c| on_floats(c, Tanh)),
    function("sigmoid", "x", |c| on_floats(c, Sigmoid)),
    function("erf", "x", |c| on_floats(c, Erf)),
    function("isnan", "x", |c| on_floats(c, IsNan)),
    function("isinf", "x", |c| on_floats(c, IsInf)),
    function("isfinite", "x", |c| on_floats(c, IsFinite)),
    function("floor", "x", |c| rounding(c, Floor)),
    function("ceil", "x", |c| rounding(c, Ceil)),
    function("trunc", "x", |c| rounding(c, Trunc)),
    function("round", "x", |c| rounding(c, Round)),
    function("logical_not", "x", |c| {
        c.give(c.session.unary(Not, &c.session.cast(&c.value(0)?, DType::Bool)?)?)
    }),
    function("gelu", "x tanh_form", |c| on_floats(c, Gelu { tanh_form: c.flag(1)? })),
    function("leaky_relu", "x alpha", |c| on_floats(c, LeakyRelu { alpha: Real(c.float(1)?) })),
    function("elu", "x alpha", |c| on_floats(c, Elu { alpha: Real(c.float(1)?) })),
    function("silu", "x", |c| on_floats(c, Silu)),
    function("softplus", "x", |c| on_floats(c, Softplus)),
    function("relu6", "x", |c| on_floats(c, Relu6)),
    function("hsigmoid", "x", |c| on_floats(c, HSigmoid)),
    function("hswish", "x", |c| on_floats(c, HSwish)),
    function("mish", "x", |c| on_floats(c, Mish)),
    function("softsign", "x", |c| on_floats(c, Softsign)),
    function("logsigmoid", "x", |c| on_floats(c, LogSigmoid)),
    function("softmax", "x axis", |c| softmax(c, false)),
    function("log_softmax", "x axis", |c| softmax(c, true)),
    function("add_n", "tensors", |c| {
        c.give(c.session.apply(AddN, &c.listed_values(0)?.iter().collect::<Vec<_>>())?)
    }),
    function("cast", "x dtype", cast),
    function("copy", "x", |c| as_it_is(c, Duplicate)),
    function("contiguous", "x", contiguous),
    function("stop_gradient", "x", |c| c.give(c.session.detach(&c.value(0)?))),
    function("move_to", "x device", move_to),
    function("item", "x", |c| c.session.item(c.tensor(0)?).map(Arg::Scalar)),
];

macro_rules! on_floats {
    ($($variant:ident $name:literal $c_name:ident $function:path;)+) => {
        &[$(function(stringify!($c_name), "x", |c| on_floats(c, $variant))),+]
    };
}
pub const LIBRARY: &[Function] = devices::library_functions!(on_floats);

#[inline]
fn as_it_is(c: &Call, op: impl Into<Op>) -> Result<Arg> {
    c.give(c.session.apply(op, &[&c.value(0)?])?)
}

/// For functions that leave zero and one as they are, and so booleans too.
fn on_numbers(c: &Call, op: Unary) -> Result<Arg> {
    let x = c.value(0)?;
    c.give(if x.dtype() == DType::Bool { x } else { c.session.unary(op, &x)? })
}

fn on_floats(c: &Call, op: impl Into<Op>) -> Result<Arg> {
    let x = c.value(0)?;
    c.give(c.session.apply(op, &[&c.session.cast(&x, promote::to_float(x.dtype()))?])?)
}

fn rounding(c: &Call, op: Unary) -> Result<Arg> {
    let x = c.value(0)?;
    c.give(if x.dtype().is_float() { c.session.unary(op, &x)? } else { c.session.detach(&x) })
}

fn softmax(c: &Call, log: bool) -> Result<Arg> {
    let x = c.value(0)?;
    let row = if x.rank() == 0 { c.session.reshape(&x, &[1])? } else { x.clone() };
    let &[axis] = &c.ints(1)?[..] else { bail!(Value, "exactly one axis must be given") };
    let axis = crate::arg::wrap_axis(axis, row.rank(), x.shape())?;
    c.give(c.session.reshape(&c.session.apply(Softmax { axis, log }, &[&row])?, x.shape())?)
}

fn cast(c: &Call) -> Result<Arg> {
    let Some(dtype) = c.dtype(1)? else { return Err(c.mismatch(1, &Arg::None, "a dtype")) };
    let x = c.value_or_numbers(0, Some(dtype))?;
    // A value of its own keeps its gradient apart from that of the tensor it came from.
    c.give(if x.dtype() == dtype { c.session.alias(&x)? } else { c.session.cast(&x, dtype)? })
}

fn contiguous(c: &Call) -> Result<Arg> {
    let x = c.tensor(0)?;
    if x.stands_for().unwrap_or(x).window().is_contiguous() {
        Ok(c.args[0].clone())
    } else {
        as_it_is(c, Duplicate)
    }
}

fn move_to(c: &Call) -> Result<Arg> {
    members::placed(c.session, c.tensor(0)?, c.text(1)?).map(Arg::Tensor)
}
