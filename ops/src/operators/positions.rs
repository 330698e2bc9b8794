//! Operators that address single elements or blocks by their positions on several axes.

use super::prelude::*;
use crate::{Gather, GatherGrad, Range, Scatter, Slice, Span, WrapIndices};

fn check_positions(x: &TensorType, indices: &TensorType) -> Result<Shape> {
    check_integers(indices)?;
    match indices.shape.split_last() {
        Some((&depth, batch)) if depth <= x.rank() => {
            Ok([batch, &x.shape[depth..]].concat().into())
        }
        _ => {
            let (x, indices) = (ShapeText(&x.shape), ShapeText(&indices.shape));
            bail!(Value, "the last axis of indices of shape {indices} must list axes of shape {x}")
        }
    }
}

/// `x` with the indexed axes merged into axis 0, and the row that each position has there.
fn merged<B: Builder>(b: &B, x: &B::Value, indices: &B::Value) -> Result<[B::Value; 2]> {
    let (&depth, batch) = indices.shape().split_last().expect("the indices have an axis");
    let mut row = b.full(0, &TensorType::new(batch, DType::Int64))?;
    for (axis, &size) in x.shape()[..depth].iter().enumerate() {
        let column = Slice::along(indices.shape(), batch.len(), Span::of(axis, 1));
        let column =
            b.apply(WrapIndices { size, negatives: false }, &[&b.apply(column, &[indices])?])?;
        row = b.add(&b.with(Binary::Mul, &row, size as f64)?, &b.reshape(&column, batch)?)?;
    }
    let (leading, rest) = x.shape().split_at(depth);
    Ok([b.reshape(x, &[&[leading.iter().product()], rest].concat())?, row])
}

/// The blocks of the first input at the positions along the last axis of the second.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct GatherNd;

impl Operator for GatherNd {
    fn name(&self) -> &'static str {
        "GatherNd"
    }

    fn infer(&self, inputs: &[&TensorType]) -> Result<Types> {
        one(check_positions(inputs[0], inputs[1])?, inputs[0].dtype)
    }

    fn expand<B: Builder>(&self, b: &B, inputs: &[&B::Value]) -> Result<Values<B::Value>> {
        let [table, rows] = merged(b, inputs[0], inputs[1])?;
        b.emit(Gather { axis: 0 }.into(), &[&table, &rows])
    }

    fn factors(&self, inputs: &[&TensorType], outputs: &[&TensorType]) -> Option<Factors> {
        let batch =
            |rank| (0..rank).map(|dim| (dim + 1 < inputs[1].rank()).then_some(dim)).collect();
        let table = vec![None; inputs[0].rank()];
        Some(Factors::new(vec![table, batch(inputs[1].rank())], vec![batch(outputs[0].rank())]))
    }
}

/// Takes a base, positions as [`GatherNd`] does, and the blocks to add or put there.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct ScatterNd {
    pub add: bool,
}

impl Operator for ScatterNd {
    fn name(&self) -> &'static str {
        if self.add { "TensorScatterAdd" } else { "TensorScatterUpdate" }
    }

    fn infer(&self, inputs: &[&TensorType]) -> Result<Types> {
        common_dtype(&[inputs[0], inputs[2]])?;
        let picked = check_positions(inputs[0], inputs[1])?;
        if inputs[2].shape != picked {
            let (needed, given) = (ShapeText(&picked), ShapeText(&inputs[2].shape));
            bail!(Value, "the updates must have shape {needed}, but have {given}");
        }
        like(inputs[0])
    }

    fn expand<B: Builder>(&self, b: &B, inputs: &[&B::Value]) -> Result<Values<B::Value>> {
        let [table, rows] = merged(b, inputs[0], inputs[1])?;
        let table = b.apply(Scatter { axis: 0, add: self.add }, &[&table, &rows, inputs[2]])?;
        Ok(smallvec![b.reshape(&table, inputs[0].shape())?])
    }

    fn factors(&self, inputs: &[&TensorType], _: &[&TensorType]) -> Option<Factors> {
        let (&depth, batch) = inputs[1].shape.split_last()?;
        let base: Vec<_> = (0..inputs[0].rank()).map(|dim| (dim >= depth).then_some(dim)).collect();
        let updates = [&vec![None; batch.len()], &base[depth..]].concat();
        Some(Factors::new(vec![base.clone(), vec![None; inputs[1].rank()], updates], vec![base]))
    }
}

/// Where, in a flat tensor of `shape`, each index points when it replaces its own place on `axis`.
fn flat_places<B: Builder>(
    b: &B,
    shape: &[usize],
    axis: usize,
    indices: &B::Value,
) -> Result<B::Value> {
    let strides = Geometry::contiguous(shape).strides;
    let checked = b.apply(WrapIndices { size: shape[axis], negatives: true }, &[indices])?;
    let mut places = b.with(Binary::Mul, &checked, strides[axis] as f64)?;
    for other in (0..shape.len()).filter(|&other| other != axis) {
        let count = indices.shape()[other];
        let steps = Range { step: (strides[other] as i64).into(), ..Range::indices(count) };
        let mut along = Shape::from_elem(1, shape.len() - other);
        along[0] = count;
        places = b.add(&places, &b.reshape(&b.apply(steps, &[])?, &along)?)?;
    }
    Ok(places)
}

fn along_factors(whole: &[usize], indices: &TensorType, axis: usize) -> Vec<Option<usize>> {
    let may_cut = |dim: usize| dim != axis && whole[dim] == indices.shape[dim];
    (0..whole.len()).map(|dim| may_cut(dim).then_some(dim)).collect()
}

/// NumPy's `take_along_axis`, where the indices may cover only the start of the other axes.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct TakeAlong {
    pub axis: usize,
}

impl Operator for TakeAlong {
    fn name(&self) -> &'static str {
        "GatherD"
    }

    fn infer(&self, inputs: &[&TensorType]) -> Result<Types> {
        let (x, indices) = (inputs[0], inputs[1]);
        check_axis(self.axis, x)?;
        check_integers(indices)?;
        let (whole, part) = (ShapeText(&x.shape), ShapeText(&indices.shape));
        if x.rank() != indices.rank() {
            bail!(Value, "shapes {whole} and {part} must have equally many axes");
        }
        if (0..x.rank()).any(|dim| dim != self.axis && indices.shape[dim] > x.shape[dim]) {
            bail!(Value, "indices of shape {part} may exceed {whole} on axis {} only", self.axis);
        }
        one(indices.shape.clone(), x.dtype)
    }

    fn expand<B: Builder>(&self, b: &B, inputs: &[&B::Value]) -> Result<Values<B::Value>> {
        let places = flat_places(b, inputs[0].shape(), self.axis, inputs[1])?;
        let flat = b.reshape(inputs[0], &[inputs[0].ty().count()])?;
        b.emit(Gather { axis: 0 }.into(), &[&flat, &places])
    }

    fn reads(&self) -> Option<Reads> {
        Some(Reads::INPUTS)
    }

    fn gradient<B: Builder>(&self, b: &B, g: &Backward<B::Value>) -> Result<Gradients<B::Value>> {
        let spread = TakeAlongGrad { axis: self.axis, shape: g.inputs[0].shape().into() };
        g.only(0, || b.apply(spread.clone(), &[g.seed(), &g.inputs[1]]))
    }

    fn factors(&self, inputs: &[&TensorType], _: &[&TensorType]) -> Option<Factors> {
        let dims = along_factors(&inputs[0].shape, inputs[1], self.axis);
        Some(Factors::new(vec![dims.clone(); 2], vec![dims]))
    }
}

/// Adds the first input into zeros of `shape`, where [`TakeAlong`] would have found it.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct TakeAlongGrad {
    pub axis: usize,
    pub shape: Shape,
}

impl Operator for TakeAlongGrad {
    fn name(&self) -> &'static str {
        "GatherDGrad"
    }

    fn infer(&self, inputs: &[&TensorType]) -> Result<Types> {
        one(self.shape.clone(), inputs[0].dtype)
    }

    fn expand<B: Builder>(&self, b: &B, inputs: &[&B::Value]) -> Result<Values<B::Value>> {
        let places = flat_places(b, &self.shape, self.axis, inputs[1])?;
        let sums = GatherGrad { axis: 0, shape: smallvec![self.shape.iter().product()] };
        Ok(smallvec![b.reshape(&b.apply(sums, &[inputs[0], &places])?, &self.shape)?])
    }

    fn reads(&self) -> Option<Reads> {
        Some(Reads::INPUTS)
    }

    fn gradient<B: Builder>(&self, b: &B, g: &Backward<B::Value>) -> Result<Gradients<B::Value>> {
        g.only(0, || b.apply(TakeAlong { axis: self.axis }, &[g.seed(), &g.inputs[1]]))
    }

    fn factors(&self, inputs: &[&TensorType], _: &[&TensorType]) -> Option<Factors> {
        let dims = along_factors(&self.shape, inputs[1], self.axis);
        Some(Factors::new(vec![dims.clone(); 2], vec![dims]))
    }

    fn localize(&mut self, shape: &[usize]) {
        self.shape = shape.into();
    }
}
