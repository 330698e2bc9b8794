//! Functions that rearrange, repeat or join tensors.

use devices::{Axes, Result, Shape, ShapeText, bail, error};
use ops::{
    BroadcastTo, Builder, Concat, Op, Reshape, Slice, Span, Stack, Tile, Transpose, Typed, shapes,
};

use super::{Function, function};
use crate::arg::addressable;
use crate::arg::wrap_axis;
use crate::{Arg, Call};

pub const FUNCTIONS: &[Function] = &[
    function("reshape", "x shape", reshape),
    function("expand_dims", "x axis", expand_dims),
    function("squeeze", "x axis", squeeze),
    function("flatten", "x start_dim end_dim", flatten),
    function("transpose", "x order", transpose),
    function("swapaxes", "x axis0 axis1", swapaxes),
    function("broadcast_to", "x shape", broadcast_to),
    function("flip", "x axes", flip),
    function("tile", "x multiples", tile),
    function("concat", "tensors axis", |c| {
        join(c, |shape| Ok(Concat { axis: c.axis(1, shape)? }.into()))
    }),
    function("stack", "tensors axis", |c| {
        join(c, |shape| Ok(Stack { axis: c.new_axis(1, shape)? }.into()))
    }),
];

fn shape_of(c: &Call) -> Result<Shape> {
    Ok(c.tensor(0)?.ty().shape)
}

fn view(c: &Call, op: impl Into<Op>) -> Result<Arg> {
    c.session.view(c.tensor(0)?, op).map(Arg::Tensor)
}

fn reshape(c: &Call) -> Result<Arg> {
    let (from, sizes) = (c.tensor(0)?.ty(), c.ints(1)?);
    let (text, unknown) = (ShapeText(&sizes), sizes.iter().filter(|&&size| size == -1).count());
    if unknown > 1 || sizes.iter().any(|&size| size < -1) {
        bail!(Value, "the shape {text} may hold one -1, and no other negative size");
    }
    let lengths = sizes.iter().map(|size| addressable(size.unsigned_abs().into()));
    let known = lengths.collect::<Result<Shape>>()?.into_iter().fold(1, usize::saturating_mul);
    if unknown == 1 && (known == 0 || !from.count().is_multiple_of(known)) {
        bail!(
            Value,
            "the {} elements of shape {} cannot take shape {text}",
            from.count(),
            ShapeText(&from.shape)
        );
    }
    let size = |&size: &i64| usize::try_from(size).unwrap_or_else(|_| from.count() / known);
    view(c, Reshape { shape: sizes.iter().map(size).collect() })
}

fn expand_dims(c: &Call) -> Result<Arg> {
    let mut shape = shape_of(c)?;
    shape.insert(c.new_axis(1, &shape)?, 1);
    view(c, Reshape { shape })
}

/// An axis whose size is not one stays.
fn squeeze(c: &Call) -> Result<Arg> {
    let shape = shape_of(c)?;
    let single = c.axes(1, &shape)?.iter().filter(|&axis| shape[axis] == 1).collect();
    view(c, Reshape { shape: shapes::reduced(&shape, single, None) })
}

fn flatten(c: &Call) -> Result<Arg> {
    let mut shape = shape_of(c)?;
    if shape.is_empty() {
        shape.push(1);
    }
    let (start, end) = (c.axis(1, &shape)?, c.axis(2, &shape)?);
    if start > end {
        bail!(
            Value,
            "the first axis, {start}, comes after the last, {end}, in shape {}",
            ShapeText(&shape)
        );
    }
    let merged = shape.drain(start..=end).product();
    shape.insert(start, merged);
    view(c, Reshape { shape })
}

fn transpose(c: &Call) -> Result<Arg> {
    let shape = shape_of(c)?;
    let order = match c.is_none(1) {
        true => (0..shape.len()).rev().collect(),
        false => c
            .ints(1)?
            .into_iter()
            .map(|axis| wrap_axis(axis, shape.len(), &shape))
            .collect::<Result<_>>()?,
    };
    view(c, Transpose { order })
}

fn swapaxes(c: &Call) -> Result<Arg> {
    let shape = shape_of(c)?;
    let mut order: Shape = (0..shape.len()).collect();
    order.swap(c.axis(1, &shape)?, c.axis(2, &shape)?);
    view(c, Transpose { order })
}

/// A size of -1 keeps the input's.
fn broadcast_to(c: &Call) -> Result<Arg> {
    let (from, sizes) = (shape_of(c)?, c.ints(1)?);
    let size = |(axis, &size): (usize, &i64)| {
        let own = (axis + from.len())
            .checked_sub(sizes.len())
            .filter(|_| size == -1)
            .map(|axis| from[axis]);
        let refusal = || {
            error!(Value, "shape {} does not broadcast to {}", ShapeText(&from), ShapeText(&sizes))
        };
        if size < 0 { own.ok_or_else(refusal) } else { addressable(size.into()) }
    };
    view(c, BroadcastTo { shape: sizes.iter().enumerate().map(size).collect::<Result<_>>()? })
}

/// `None` means all axes, but an empty list means none, unlike in a reduction.
fn flip(c: &Call) -> Result<Arg> {
    let x = c.value(0)?;
    let axes = if c.args[1].items().is_empty() { Axes::default() } else { c.axes(1, x.shape())? };
    let span =
        |(axis, &size)| if axes.contains(axis) { Span::reversed(size) } else { Span::of(0, size) };
    c.give(
        c.session
            .apply(Slice { spans: x.shape().iter().enumerate().map(span).collect() }, &[&x])?,
    )
}

fn tile(c: &Call) -> Result<Arg> {
    let (x, multiples) = (c.value(0)?, c.shape(1)?);
    let rank = x.rank().max(multiples.len());
    let padded = |sizes: &[usize]| {
        std::iter::repeat_n(1, rank - sizes.len()).chain(sizes.iter().copied()).collect::<Shape>()
    };
    let x = c.session.reshape(&x, &padded(x.shape()))?;
    c.give(c.session.apply(Tile { multiples: padded(&multiples) }, &[&x])?)
}

fn join(c: &Call, op: impl Fn(&[usize]) -> Result<Op>) -> Result<Arg> {
    let values = c.listed_values(0)?;
    let Some(first) = values.first() else { bail!(Value, "at least one tensor is needed") };
    c.give(c.session.apply(op(first.shape())?, &values.iter().collect::<Vec<_>>())?)
}
