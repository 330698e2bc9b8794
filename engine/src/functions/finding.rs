//! Functions whose results have a size that depends on elements. In a graph, it becomes a guard.

use devices::{Axes, Binary, DType, Result, Scalar, TensorType, bail};
use eager::{Session, Value};
use ops::{Builder, CumSum, FirstEqual, Gather, NonZero, Range, Stack, Typed, shapes};

use super::{Function, function};
use crate::{Arg, Call};

pub const FUNCTIONS: &[Function] = &[
    function("nonzero", "x", nonzero),
    function("masked_select", "x mask", masked_select),
    function("unique", "x", unique),
];

/// The row-major positions of the true elements.
fn flat_positions(session: &Session, mask: &Value) -> Result<Value> {
    let total = session.sum(&session.cast(mask, DType::Int64)?, Axes::all(mask.rank()), false)?;
    let count = session.item(&session.wrap(total.clone())?)?;
    if total.data().per_rank().is_some_and(|own| own.iter().any(|other| other.get(0) != count)) {
        bail!(Runtime, "ranks find different numbers of elements, so their shapes would differ");
    }
    session.apply(NonZero { count: count.to_i64() as usize }, &[mask])
}

/// For each axis, the indices of the true elements.
pub fn true_positions(session: &Session, mask: &Value) -> Result<Vec<Value>> {
    let (mut rest, mut columns) = (flat_positions(session, mask)?, Vec::new());
    for &size in mask.shape()[1..].iter().rev() {
        let size = session.scalar(Scalar::Int(size as i64), DType::Int64)?;
        columns.push(session.apply(Binary::FloorMod, &[&rest, &size])?);
        rest = session.apply(Binary::FloorDiv, &[&rest, &size])?;
    }
    Ok(columns.into_iter().chain([rest]).rev().collect())
}

fn flattened(session: &Session, value: &Value) -> Result<Value> {
    session.reshape(value, &[value.ty().count()])
}

fn nonzero(c: &Call) -> Result<Arg> {
    let s = c.session;
    let mask = s.cast(&c.value(0)?, DType::Bool)?;
    if mask.rank() == 0 {
        let rows = flat_positions(s, &mask)?.shape()[0];
        return c.give(s.full(0, &TensorType::new(&[rows, 0], DType::Int64))?);
    }
    c.give(s.apply(Stack { axis: 1 }, &true_positions(s, &mask)?.iter().collect::<Vec<_>>())?)
}

fn masked_select(c: &Call) -> Result<Arg> {
    let (s, x, mask) = (c.session, c.value(0)?, c.value(1)?);
    if mask.dtype() != DType::Bool {
        bail!(Type, "a mask must hold booleans, but is {}", mask.ty());
    }
    let shape = shapes::broadcast(x.shape(), mask.shape())?;
    let positions = flat_positions(s, &s.broadcast(&mask, &shape)?)?;
    c.give(s.apply(Gather { axis: 0 }, &[&flattened(s, &s.broadcast(&x, &shape)?)?, &positions])?)
}

/// The distinct elements in the order in which they first appear, and each element's place there.
fn unique(c: &Call) -> Result<Arg> {
    let (s, x) = (c.session, c.value(0)?);
    let flat = flattened(s, &x)?;
    let firsts = s.apply(FirstEqual, &[&s.detach(&flat)])?;
    let own = s.apply(Range::indices(x.ty().count()), &[])?;
    let is_first = s.apply(Binary::Equal, &[&firsts, &own])?;
    let values = s.apply(Gather { axis: 0 }, &[&flat, &flat_positions(s, &is_first)?])?;
    let dtype = if x.dtype() == DType::Int64 { DType::Int64 } else { DType::Int32 };
    let seen = s.apply(CumSum { axis: 0 }, &[&s.cast(&is_first, dtype)?])?;
    let places = s.with(Binary::Sub, &s.apply(Gather { axis: 0 }, &[&seen, &firsts])?, 1.0)?;
    c.give_all([values, s.reshape(&places, x.shape())?])
}
