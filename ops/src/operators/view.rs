//! Operators that rearrange elements without copying them.

use std::fmt;

use smallvec::SmallVec;

use super::prelude::*;
use crate::WriteWindow;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Reshape {
    pub shape: Shape,
}

impl Operator for Reshape {
    fn name(&self) -> &'static str {
        "Reshape"
    }

    fn infer(&self, inputs: &[&TensorType]) -> Result<Types> {
        let (x, y) = (inputs[0], TensorType::new(&self.shape, inputs[0].dtype));
        if y.check_size().is_err() || x.count() != y.count() {
            let (count, from, to) = (x.count(), ShapeText(&x.shape), ShapeText(&y.shape));
            y.check_size().or_else(|error| if count == 0 { Err(error) } else { Ok(()) })?;
            bail!(Value, "the {count} elements of shape {from} cannot take shape {to}");
        }
        Ok(smallvec![y])
    }

    fn form(&self) -> Form {
        Form::View
    }

    fn view(&self, input: &Geometry) -> Option<Geometry> {
        input.reshape(&self.shape)
    }

    fn reads(&self) -> Option<Reads> {
        Some(Reads::TYPES)
    }

    fn gradient<B: Builder>(&self, b: &B, g: &Backward<B::Value>) -> Result<Gradients<B::Value>> {
        g.only(0, || b.reshape(g.seed(), g.inputs[0].shape()))
    }

    /// Two dimensions share a factor if equally many elements lie before each: cutting either
    /// then cuts the same run of elements.
    fn factors(&self, inputs: &[&TensorType], _: &[&TensorType]) -> Option<Factors> {
        let starts = |shape: &[usize]| -> Vec<Option<usize>> {
            let before = |dim: usize| shape[..dim].iter().product();
            (0..shape.len()).map(|dim| (shape[dim] > 1).then(|| before(dim))).collect()
        };
        let (from, to) = (starts(&inputs[0].shape), starts(&self.shape));
        let find = |among: &[_], start: &Option<usize>| {
            among.iter().position(|other| start.is_some() && other == start)
        };
        let input = from.iter().enumerate().map(|(dim, start)| find(&to, start).map(|_| dim));
        let output = to.iter().map(|start| find(&from, start));
        let factors = Factors::new(vec![input.collect()], vec![output.collect()]).following();
        (inputs[0].count() > 0).then_some(Factors { is_linear: true, ..factors })
    }

    fn refusal(&self, asked: &Asked) -> Option<String> {
        let is_refused = asked.primitive == self.name();
        mask_refusal(asked).or(is_refused.then(|| "it takes no strategy".into()))
    }

    fn localize(&mut self, shape: &[usize]) {
        self.shape = shape.into();
    }
}

/// Axis `i` of the output is axis `order[i]` of the input.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Transpose {
    pub order: Shape,
}

impl Transpose {
    pub fn inverse(&self) -> Self {
        let mut order = self.order.clone();
        self.order.iter().enumerate().for_each(|(position, &axis)| order[axis] = position);
        Self { order }
    }
}

impl Operator for Transpose {
    fn name(&self) -> &'static str {
        "Transpose"
    }

    fn infer(&self, inputs: &[&TensorType]) -> Result<Types> {
        let x = inputs[0];
        if self.order.len() != x.rank() || !(0..x.rank()).all(|axis| self.order.contains(&axis)) {
            let (order, shape) = (ShapeText(&self.order), ShapeText(&x.shape));
            bail!(Value, "the order {order} must name each axis of shape {shape} once");
        }
        one(self.order.iter().map(|&axis| x.shape[axis]).collect(), x.dtype)
    }

    fn form(&self) -> Form {
        Form::View
    }

    fn view(&self, input: &Geometry) -> Option<Geometry> {
        Some(input.permute(&self.order))
    }

    fn reads(&self) -> Option<Reads> {
        Some(Reads::TYPES)
    }

    fn gradient<B: Builder>(&self, b: &B, g: &Backward<B::Value>) -> Result<Gradients<B::Value>> {
        g.only(0, || b.apply(self.inverse(), &[g.seed()]))
    }

    fn factors(&self, _: &[&TensorType], _: &[&TensorType]) -> Option<Factors> {
        let output = self.order.iter().copied().map(Some).collect();
        let factors = Factors::new(vec![Factors::in_order(self.order.len())], vec![output]);
        Some(Factors { is_linear: true, ..factors })
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct BroadcastTo {
    pub shape: Shape,
}

impl Operator for BroadcastTo {
    fn name(&self) -> &'static str {
        "BroadcastTo"
    }

    fn infer(&self, inputs: &[&TensorType]) -> Result<Types> {
        check_broadcasts_to(&inputs[0].shape, &self.shape)?;
        one(self.shape.clone(), inputs[0].dtype)
    }

    fn form(&self) -> Form {
        Form::View
    }

    fn view(&self, input: &Geometry) -> Option<Geometry> {
        Some(input.broadcast(&self.shape))
    }

    fn reads(&self) -> Option<Reads> {
        Some(Reads::TYPES)
    }

    fn gradient<B: Builder>(&self, b: &B, g: &Backward<B::Value>) -> Result<Gradients<B::Value>> {
        g.only(0, || b.sum_to(g.seed(), g.inputs[0].shape()))
    }

    super::elementwise_factors!(following);

    fn localize(&mut self, shape: &[usize]) {
        self.shape = shape.into();
    }
}

/// `count` indices of one axis: `start`, `start + step` and so on.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Span {
    pub start: usize,
    pub count: usize,
    pub step: isize,
}

impl Span {
    pub fn of(start: usize, count: usize) -> Self {
        Self { start, count, step: 1 }
    }

    pub fn reversed(size: usize) -> Self {
        Self { start: size.saturating_sub(1), count: size, step: -1 }
    }

    fn fits(self, size: usize) -> bool {
        let last = self.start as i128 + (self.count as i128 - 1) * self.step as i128;
        self.count == 0 || (self.start < size && (0..size as i128).contains(&last))
    }
}

impl fmt::Debug for Span {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { start, count, step } = *self;
        let stop = start as i128 + count as i128 * step as i128;
        let stop = if stop < 0 { String::new() } else { stop.to_string() };
        if step == 1 { write!(f, "{start}:{stop}") } else { write!(f, "{start}:{stop}:{step}") }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Slice {
    /// One for each axis.
    pub spans: SmallVec<[Span; 2]>,
}

impl Slice {
    /// Takes `span` of `axis`, and all of the other axes.
    pub fn along(shape: &[usize], axis: usize, span: Span) -> Self {
        let mut spans: SmallVec<_> = shape.iter().map(|&size| Span::of(0, size)).collect();
        spans[axis] = span;
        Self { spans }
    }

    fn is_whole(&self, axis: usize, shape: &[usize]) -> bool {
        self.spans[axis] == Span::of(0, shape[axis])
    }

    fn window(&self, whole: Geometry) -> Geometry {
        let narrow = |view: Geometry, (axis, span): (usize, &Span)| {
            view.slice(axis, span.start, span.count, span.step)
        };
        self.spans.iter().enumerate().fold(whole, narrow)
    }
}

impl Operator for Slice {
    fn name(&self) -> &'static str {
        "StridedSlice"
    }

    fn infer(&self, inputs: &[&TensorType]) -> Result<Types> {
        let (x, spans) = (inputs[0], &self.spans);
        if spans.len() != x.rank() || !spans.iter().zip(&x.shape).all(|(s, &size)| s.fits(size)) {
            bail!(Value, "the slice {spans:?} does not fit shape {}", ShapeText(&x.shape));
        }
        one(spans.iter().map(|span| span.count).collect(), x.dtype)
    }

    fn form(&self) -> Form {
        Form::View
    }

    fn view(&self, input: &Geometry) -> Option<Geometry> {
        Some(self.window(input.clone()))
    }

    fn reads(&self) -> Option<Reads> {
        Some(Reads::TYPES)
    }

    fn gradient<B: Builder>(&self, b: &B, g: &Backward<B::Value>) -> Result<Gradients<B::Value>> {
        let shape = g.inputs[0].shape();
        g.only(0, || b.apply(SliceGrad { slice: self.clone(), shape: shape.into() }, &[g.seed()]))
    }

    fn factors(&self, inputs: &[&TensorType], _: &[&TensorType]) -> Option<Factors> {
        Some(Factors::aligned(inputs, 1, |axis| self.is_whole(axis, &inputs[0].shape)))
    }

    fn refusal(&self, asked: &Asked) -> Option<String> {
        mask_refusal(asked)
    }

    fn localize(&mut self, shape: &[usize]) {
        self.spans.iter_mut().zip(shape).for_each(|(span, &size)| span.count = size);
    }
}

/// A `StridedSlice` with these masks is a slice, a reshape or both.
fn mask_refusal(asked: &Asked) -> Option<String> {
    let is_set = |mask: &&str| asked.attribute(mask).is_some_and(|bits| bits != "0");
    let mask = ["ellipsis_mask", "new_axis_mask", "shrink_axis_mask"].into_iter().find(is_set)?;
    asked.cuts_anything.then(|| format!("with '{mask}', every axis must stay whole"))
}

/// Zeros of `shape`, with the input where `slice` points.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct SliceGrad {
    pub slice: Slice,
    pub shape: Shape,
}

impl Operator for SliceGrad {
    fn name(&self) -> &'static str {
        "StridedSliceGrad"
    }

    fn infer(&self, inputs: &[&TensorType]) -> Result<Types> {
        one(self.shape.clone(), inputs[0].dtype)
    }

    fn expand<B: Builder>(&self, b: &B, inputs: &[&B::Value]) -> Result<Values<B::Value>> {
        let zeros = b.full(0, &TensorType::new(&self.shape, inputs[0].dtype()))?;
        let window = self.slice.window(Geometry::contiguous(&self.shape));
        Ok(smallvec![b.apply(WriteWindow { window }, &[&zeros, inputs[0]])?])
    }

    fn reads(&self) -> Option<Reads> {
        Some(Reads::TYPES)
    }

    fn gradient<B: Builder>(&self, b: &B, g: &Backward<B::Value>) -> Result<Gradients<B::Value>> {
        g.only(0, || b.apply(self.slice.clone(), &[g.seed()]))
    }

    fn factors(&self, inputs: &[&TensorType], _: &[&TensorType]) -> Option<Factors> {
        Some(Factors::aligned(inputs, 1, |axis| self.slice.is_whole(axis, &self.shape)))
    }

    fn localize(&mut self, shape: &[usize]) {
        for axis in (0..shape.len()).filter(|&axis| shape[axis] != self.shape[axis]) {
            self.slice.spans[axis].count = shape[axis];
        }
        self.shape = shape.into();
    }
}
