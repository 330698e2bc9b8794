//! Functions that take parts of a tensor.

use devices::{Result, Shape, ShapeText, bail};
use ops::{Builder, Gather, OneHot, Reshape, Slice, Span, Typed, WrapIndices, shapes};

use super::{Function, function};
use crate::arg::addressable;
use crate::{Arg, Call, construct, get_item, promote};

const MOST_PIECES: usize = 1 << 24;

pub const FUNCTIONS: &[Function] = &[
    function("split", "x sizes axis", split),
    function("split_evenly", "x axis output_num", split_evenly),
    function("unstack", "x axis", unstack),
    function("slice", "x begin size", slice),
    function(
        "strided_slice",
        "x begin end strides begin_mask end_mask ellipsis_mask new_axis_mask shrink_axis_mask",
        strided_slice,
    ),
    function("gather", "x indices axis", gather),
    function("one_hot", "indices depth on_value off_value axis", one_hot),
];

/// Views of consecutive parts of `axis`.
fn pieces(
    c: &Call,
    axis: usize,
    sizes: impl Iterator<Item = usize>,
    drop_axis: bool,
) -> Result<Arg> {
    let (x, mut start) = (c.tensor(0)?, 0);
    let shape = x.ty().shape;
    if sizes.size_hint().0 > MOST_PIECES {
        bail!(Value, "a tensor can be split into at most {MOST_PIECES} pieces at once");
    }
    let piece = |size: usize| {
        c.session.runtime().host().check_interrupt()?;
        let mut view = c.session.view(x, Slice::along(&shape, axis, Span::of(start, size)))?;
        start += size;
        if drop_axis {
            view = c.session.view(&view, Reshape { shape: shapes::spliced(&shape, axis, &[]) })?;
        }
        Ok(Arg::Tensor(view))
    };
    sizes.map(piece).collect::<Result<_>>().map(Arg::List)
}

fn split(c: &Call) -> Result<Arg> {
    let shape = c.tensor(0)?.ty().shape;
    let (axis, sizes) = (c.axis(2, &shape)?, c.shape(1)?);
    let total = shape[axis];
    if let Arg::List(_) = c.args[1] {
        if sizes.iter().try_fold(0usize, |sum, &size| sum.checked_add(size)) != Some(total) {
            bail!(
                Value,
                "the sizes {} must add up to axis {axis} of shape {}",
                ShapeText(&sizes),
                ShapeText(&shape)
            );
        }
        return pieces(c, axis, sizes.into_iter(), false);
    }
    let size = c.size(1)?;
    if size == 0 {
        bail!(Value, "the size of a piece must be above zero");
    }
    pieces(c, axis, (0..total.max(1)).step_by(size).map(|start| size.min(total - start)), false)
}

fn split_evenly(c: &Call) -> Result<Arg> {
    let shape = c.tensor(0)?.ty().shape;
    let (axis, count) = (c.axis(1, &shape)?, c.size(2)?);
    if count == 0 || !shape[axis].is_multiple_of(count) {
        bail!(
            Value,
            "axis {axis} of shape {} does not divide into {count} pieces",
            ShapeText(&shape)
        );
    }
    pieces(c, axis, std::iter::repeat_n(shape[axis] / count, count), false)
}

fn unstack(c: &Call) -> Result<Arg> {
    let shape = c.tensor(0)?.ty().shape;
    let axis = c.axis(1, &shape)?;
    pieces(c, axis, std::iter::repeat_n(1, shape[axis]), true)
}

/// A size of -1 takes the rest of its axis.
fn slice(c: &Call) -> Result<Arg> {
    let (x, begin, sizes) = (c.value(0)?, c.shape(1)?, c.ints(2)?);
    if begin.len() != x.rank() || sizes.len() != x.rank() || sizes.iter().any(|&size| size < -1) {
        bail!(
            Value,
            "shape {} needs a start, and a size of -1 or more, for each axis",
            ShapeText(x.shape())
        );
    }
    let span = |axis: usize| {
        let rest = x.shape()[axis].saturating_sub(begin[axis]);
        let size = if sizes[axis] < 0 { rest } else { addressable(sizes[axis].into())? };
        Ok(Span::of(begin[axis], size))
    };
    let spans = (0..x.rank()).map(span).collect::<Result<_>>()?;
    c.give(c.session.apply(Slice { spans }, &[&x])?)
}

fn strided_slice(c: &Call) -> Result<Arg> {
    let (begin, end, strides) = (c.ints(1)?, c.ints(2)?, c.ints(3)?);
    if begin.len() != end.len() || begin.len() != strides.len() {
        bail!(Value, "'begin', 'end' and 'strides' must be equally long");
    }
    let masks = (4..9).map(|at| c.size(at)).collect::<Result<Shape>>()?;
    let item = |at: usize| {
        let bit =
            |mask: usize| masks[mask].checked_shr(at as u32).is_some_and(|bits| bits & 1 == 1);
        let [open_start, open_end, ellipsis, new_axis, shrink] = [0, 1, 2, 3, 4].map(bit);
        let (start, stop) = ((!open_start).then_some(begin[at]), (!open_end).then_some(end[at]));
        match () {
            () if ellipsis => Arg::Ellipsis,
            () if new_axis => Arg::None,
            () if shrink => Arg::Scalar(begin[at].into()),
            () => Arg::Slice(Box::new([start, stop, Some(strides[at])])),
        }
    };
    let (x, index) = (c.tensor(0)?, Arg::List((0..begin.len()).map(item).collect()));
    let part = get_item(c.session, x, &index)?;
    if !part.is(x) {
        return c.give(c.session.read(&part)?);
    }
    // Even a slice of everything is an operator, which may have a placement and a strategy.
    let x = c.value(0)?;
    c.give(
        c.session.apply(
            Slice { spans: x.shape().iter().map(|&size| Span::of(0, size)).collect() },
            &[&x],
        )?,
    )
}

fn gather(c: &Call) -> Result<Arg> {
    let x = c.value(0)?;
    let axis = c.axis(2, x.shape())?;
    let wrap = WrapIndices { size: x.shape()[axis], negatives: true };
    let indices = c.session.apply(wrap, &[&c.indices(1)?]);
    let indices = indices.map_err(|error| error.in_operator("Gather"))?;
    c.give(c.session.apply(Gather { axis }, &[&x, &indices])?)
}

fn one_hot(c: &Call) -> Result<Arg> {
    let (s, indices) = (c.session, c.value(0)?);
    let op = OneHot { depth: c.size(1)?, axis: c.new_axis(4, indices.shape())? };
    let of_tensor =
        |arg: &Arg| if let Arg::Tensor(tensor) = arg { Some(tensor.ty().dtype) } else { None };
    let values = &c.args[2..4];
    let mut weak = values.iter().filter_map(construct::weak_dtype);
    let first = values.iter().find_map(of_tensor).or_else(|| weak.next());
    let dtype = first.map(|first| weak.fold(first, promote::with_weak));
    let single = |at| {
        let mut value = c.value_or_numbers(at, dtype)?;
        if let Some(dtype) = dtype.filter(|&joint| Some(joint) != first) {
            value = s.cast(&value, dtype)?;
        }
        if value.ty().count() == 1 { s.reshape(&value, &[]) } else { Ok(value) }
    };
    c.give(s.apply(op, &[&indices, &single(2)?, &single(3)?])?)
}
