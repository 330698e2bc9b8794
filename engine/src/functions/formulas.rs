//! Functions for the short formulas that are operators of their own.

use devices::{DType, Real, Result};
use eager::Value;
use ops::{Builder, Difference, DropoutDoMask, L2Normalize, PRelu, RunningSum, Typed};

use super::arithmetic::joint_dtype;
use super::{Function, function};
use crate::{Arg, Call, construct};

pub const FUNCTIONS: &[Function] = &[
    function("l2_normalize", "x axis epsilon", |c| {
        let x = c.value(0)?;
        let op = L2Normalize { axis: c.axis(1, x.shape())?, epsilon: Real(c.float(2)?) };
        c.give(c.session.apply(op, &[&x])?)
    }),
    function("prelu", "x weight", |c| {
        c.give(c.session.apply(PRelu, &[&c.value(0)?, &c.value(1)?])?)
    }),
    function("squared_difference", "x y", |c| difference(c, Difference::Squared)),
    function("approximate_equal", "x y tolerance", |c| {
        difference(c, Difference::Below(Real(c.float(2)?)))
    }),
    function("dropout_do_mask", "x mask keep_prob", |c| {
        let keep = single(c, c.value_or_numbers(2, Some(DType::Float64))?)?;
        c.give(c.session.apply(DropoutDoMask, &[&c.value(0)?, &c.value(1)?, &keep])?)
    }),
    function("running_sum", "x axis exclusive reverse", |c| {
        let x = c.value(0)?;
        let x = if x.dtype() == DType::Bool { c.session.cast(&x, DType::Int64)? } else { x };
        let axis = c.axis(1, x.shape())?;
        let op = RunningSum { axis, exclusive: c.flag(2)?, reverse: c.flag(3)? };
        c.give(c.session.apply(op, &[&x])?)
    }),
];

fn single(c: &Call, value: Value) -> Result<Value> {
    if value.ty().count() == 1 { c.session.reshape(&value, &[]) } else { Ok(value) }
}

fn difference(c: &Call, op: Difference) -> Result<Arg> {
    let dtype = Some(joint_dtype(&[&c.args[0], &c.args[1]])?);
    let [x, y] = [0, 1].map(|at| construct::operand(c.session, &c.args[at], dtype));
    c.give(c.session.apply(op, &[&x?, &y?])?)
}
