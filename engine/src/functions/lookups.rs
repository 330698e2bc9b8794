//! Functions that find, collect or order elements by index.

use devices::{DType, Reduction, Result, Shape, bail};
use eager::Value;
use ops::shapes::spliced;
use ops::{
    Builder, GatherNd, Lookup, Order, Scatter, ScatterNd, SegmentReduce, Sort, TakeAlong, Typed,
    WrapIndices,
};

use super::{Function, function};
use crate::{Arg, Call};

const SEGMENTS: &str = "x segment_ids num_segments";
const UPDATES: &str = "x indices updates";

pub const FUNCTIONS: &[Function] = &[
    function("embedding_lookup", "params indices offset", |c| {
        c.give(c.session.apply(Lookup { offset: c.int(2)? }, &[&c.value(0)?, &c.value(1)?])?)
    }),
    function("segment_sum", SEGMENTS, |c| segments(c, Reduction::Sum)),
    function("segment_max", SEGMENTS, |c| segments(c, Reduction::Max)),
    function("segment_min", SEGMENTS, |c| segments(c, Reduction::Min)),
    function("gather_nd", "x indices", |c| {
        c.give(c.session.apply(GatherNd, &[&c.value(0)?, &c.value(1)?])?)
    }),
    function("gather_elements", "x dim index", |c| {
        let x = c.value(0)?;
        c.give(c.session.apply(TakeAlong { axis: c.axis(1, x.shape())? }, &[&x, &c.value(2)?])?)
    }),
    function("tensor_scatter_update", UPDATES, |c| scatter_nd(c, false)),
    function("tensor_scatter_add", UPDATES, |c| scatter_nd(c, true)),
    function("scatter_update", UPDATES, |c| scatter_rows(c, false)),
    function("scatter_add", UPDATES, |c| scatter_rows(c, true)),
    function("topk", "x k axis largest", |c| sort(c, 2, Some(c.size(1)?))),
    function("sort", "x axis descending", |c| sort(c, 1, None)),
    function("argsort", "x axis descending", |c| {
        let (x, order) = order(c, 1, None)?;
        c.give(c.session.cast(&c.session.apply(order, &[&x])?, DType::Int32)?)
    }),
];

fn segments(c: &Call, reduction: Reduction) -> Result<Arg> {
    let segments = c.size(2)?;
    if segments == 0 {
        bail!(Value, "'num_segments' must be above zero");
    }
    let op = SegmentReduce { reduction, segments, offset: 0, strict: true };
    c.give(c.session.apply(op, &[&c.value(0)?, &c.value(1)?])?)
}

fn scatter_nd(c: &Call, add: bool) -> Result<Arg> {
    c.give(c.session.apply(ScatterNd { add }, &[&c.value(0)?, &c.value(1)?, &c.value(2)?])?)
}

/// Writes rows of the first argument, and gives it back.
fn scatter_rows(c: &Call, add: bool) -> Result<Arg> {
    let (s, target) = (c.session, c.tensor(0)?);
    let ty = target.ty();
    ops::shapes::check_axis(0, &ty)?;
    let rows = s.apply(WrapIndices { size: ty.shape[0], negatives: false }, &[&c.value(1)?])?;
    let mut updates = s.cast(&c.value(2)?, ty.dtype)?;
    if updates.rank() == 0 {
        updates = s.broadcast(&updates, &spliced::<_, Shape>(&ty.shape, 0, rows.shape()))?;
    }
    s.update(Scatter { axis: 0, add }.into(), &[target], &[&rows, &updates])?;
    Ok(c.args[0].clone())
}

/// Reads the axis from argument `at`, and the direction after it.
fn order(c: &Call, at: usize, count: Option<usize>) -> Result<(Value, Order)> {
    let x = c.value(0)?;
    let order = Order { axis: c.axis(at, x.shape())?, descending: c.flag(at + 1)?, count };
    Ok((x, order))
}

fn sort(c: &Call, at: usize, count: Option<usize>) -> Result<Arg> {
    let (x, order) = order(c, at, count)?;
    c.give_all(c.session.emit(Sort(order).into(), &[&x])?)
}
