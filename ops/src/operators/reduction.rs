//! Operators that run along axes.

use devices::ranks::Cut;

use super::prelude::*;
use crate::OneHot;

fn reduced_type(x: &TensorType, axes: Axes, keep_dims: bool, dtype: DType) -> Result<Types> {
    axes.iter().try_for_each(|axis| check_axis(axis, x))?;
    one(reduced(&x.shape, axes, keep_dims.then_some(1)), dtype)
}

fn check_not_empty(x: &TensorType, axes: Axes) -> Result<()> {
    if let Some(axis) = axes.iter().find(|&axis| x.shape.get(axis) == Some(&0)) {
        bail!(Value, "axis {axis} of shape {} is empty, so it has no extreme", ShapeText(&x.shape));
    }
    Ok(())
}

/// With no reduction `by` which to join partial results later, the operator joins them itself.
fn reduced_factors(rank: usize, axes: Axes, keep_dims: bool, by: Option<Reduction>) -> Factors {
    let input = Factors::in_order(rank);
    let output = reduced(&input, axes, keep_dims.then_some(None));
    let partials = if by.is_some() { Partials::Pending } else { Partials::Finished };
    let reduction = by.unwrap_or(Reduction::Sum);
    Factors { reduction, partials, ..Factors::new(vec![input], vec![output]) }
}

/// Gives a reduction's result the axes that it lost, with size one.
fn with_axes<B: Builder>(b: &B, y: &B::Value, x: &B::Value, axes: Axes) -> Result<B::Value> {
    b.reshape(y, &reduced::<_, Shape>(x.shape(), axes, Some(1)))
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Reduce {
    pub reduction: Reduction,
    pub axes: Axes,
    pub keep_dims: bool,
}

impl Operator for Reduce {
    fn name(&self) -> &'static str {
        match self.reduction {
            Reduction::Sum => "ReduceSum",
            Reduction::Prod => "ReduceProd",
            Reduction::Max => "ReduceMax",
            Reduction::Min => "ReduceMin",
        }
    }

    fn infer(&self, inputs: &[&TensorType]) -> Result<Types> {
        if matches!(self.reduction, Reduction::Max | Reduction::Min) {
            check_not_empty(inputs[0], self.axes)?;
        }
        reduced_type(inputs[0], self.axes, self.keep_dims, inputs[0].dtype)
    }

    fn form(&self) -> Form {
        Form::Kernel(Kernel::Reduce { reduction: self.reduction, axes: self.axes })
    }

    fn reads(&self) -> Option<Reads> {
        Some(if self.reduction == Reduction::Sum { Reads::TYPES } else { Reads::ALL })
    }

    fn gradient<B: Builder>(&self, b: &B, g: &Backward<B::Value>) -> Result<Gradients<B::Value>> {
        let x = &g.inputs[0];
        let dy = with_axes(b, g.seed(), x, self.axes)?;
        g.only(0, || match self.reduction {
            Reduction::Sum => b.broadcast(&dy, x.shape()),
            Reduction::Prod => b.mul(&dy, &product_of_others(b, x, self.axes)?),
            Reduction::Max | Reduction::Min => {
                let extreme = with_axes(b, &g.outputs[0], x, self.axes)?;
                let ties = b.apply(Binary::Equal, &[x, &extreme])?;
                // There may be more ties than a `Float16` can count.
                let wide = b.widen(&dy)?;
                let count = b.sum(&b.cast(&ties, wide.dtype())?, self.axes, true)?;
                b.masked(&ties, &b.cast(&b.div(&wide, &count)?, x.dtype())?)
            }
        })
    }

    fn factors(&self, inputs: &[&TensorType], _: &[&TensorType]) -> Option<Factors> {
        let by = Some(self.reduction);
        let factors = reduced_factors(inputs[0].rank(), self.axes, self.keep_dims, by);
        Some(if inputs[0].dtype == DType::Bool {
            factors.guarding(self.axes.iter())
        } else {
            factors
        })
    }
}

/// For each element, the product of the others along `axes`. It never divides by a zero.
fn product_of_others<B: Builder>(b: &B, x: &B::Value, axes: Axes) -> Result<B::Value> {
    let is_zero = b.with(Binary::Equal, x, 0.0)?;
    let nonzero = b.select(&is_zero, &b.number(1.0, x)?, x)?;
    let product = Reduce { reduction: Reduction::Prod, axes, keep_dims: true };
    let of_nonzero = b.div(&b.apply(product, &[&nonzero])?, &nonzero)?;
    let counted = b.cast(&is_zero, DType::Int64)?;
    let other_zeros = b.sub(&b.sum(&counted, axes, true)?, &counted)?;
    // A lone other zero is kept as a factor, since the second derivative flows through it.
    let zeros = b.masked(&is_zero, x)?;
    let lone_zero = b.sub(&b.sum(&zeros, axes, true)?, &zeros)?;
    let of_zeros = b.masked(&b.with(Binary::Equal, &other_zeros, 1.0)?, &lone_zero)?;
    let no_zero = b.with(Binary::Equal, &other_zeros, 0.0)?;
    b.select(&no_zero, &of_nonzero, &b.mul(&of_nonzero, &of_zeros)?)
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Mean {
    pub axes: Axes,
    pub keep_dims: bool,
    /// The count of the whole tensor, so that ranks' partial means add up to the mean.
    pub divisor: usize,
}

impl Mean {
    pub fn over(shape: &[usize], axes: Axes, keep_dims: bool) -> Self {
        Self { axes, keep_dims, divisor: axes.iter().filter_map(|axis| shape.get(axis)).product() }
    }
}

impl Operator for Mean {
    fn name(&self) -> &'static str {
        "ReduceMean"
    }

    fn infer(&self, inputs: &[&TensorType]) -> Result<Types> {
        if inputs[0].dtype == DType::Bool {
            bail!(Type, "the input must hold numbers, but is {}", inputs[0]);
        }
        reduced_type(inputs[0], self.axes, self.keep_dims, inputs[0].dtype)
    }

    fn form(&self) -> Form {
        Form::Kernel(Kernel::Mean { axes: self.axes, divisor: self.divisor })
    }

    fn reads(&self) -> Option<Reads> {
        Some(Reads::TYPES)
    }

    fn gradient<B: Builder>(&self, b: &B, g: &Backward<B::Value>) -> Result<Gradients<B::Value>> {
        let x = &g.inputs[0];
        let share = b.with(Binary::Div, &b.widen(g.seed())?, self.divisor as f64)?;
        let share = with_axes(b, &b.cast(&share, x.dtype())?, x, self.axes)?;
        g.only(0, || b.broadcast(&share, x.shape()))
    }

    fn factors(&self, inputs: &[&TensorType], _: &[&TensorType]) -> Option<Factors> {
        // Truncated partial means of integers would not add up.
        let by = inputs[0].dtype.is_float().then_some(Reduction::Sum);
        Some(reduced_factors(inputs[0].rank(), self.axes, self.keep_dims, by))
    }

    fn on_slices<B: Builder>(&self, b: &B, share: &Share, inputs: &[&B::Value]) -> OnSlices<B> {
        let over = self.axes.iter().fold(Cut::WHOLE, |over, axis| over.then(&share.cuts[axis]));
        let dtype = inputs[0].dtype();
        if dtype.is_float() || over.is_whole() {
            return Ok(None);
        }
        let wide = b.cast(inputs[0], if dtype == DType::UInt64 { dtype } else { DType::Int64 })?;
        let sum = b.all_reduce(&b.sum(&wide, self.axes, self.keep_dims)?, &over, Reduction::Sum)?;
        Ok(Some(smallvec![b.cast(&b.with(Binary::Div, &sum, self.divisor as f64)?, dtype)?]))
    }
}

/// The first index of the largest or smallest element along an axis.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct ArgExtreme {
    pub largest: bool,
    pub axis: usize,
    pub keep_dims: bool,
}

impl ArgExtreme {
    fn extreme(self) -> Reduce {
        let reduction = if self.largest { Reduction::Max } else { Reduction::Min };
        Reduce { reduction, axes: Axes::one(self.axis), keep_dims: self.keep_dims }
    }

    /// The indices and the extremes of an axis that is cut. The ranks whose blocks hold the extreme
    /// offer its index, and the lowest wins.
    fn across<B: Builder>(self, b: &B, cut: &Cut, x: &B::Value) -> Result<Values<B::Value>> {
        let own = b.apply(self.extreme(), &[x])?;
        let best = b.all_reduce(&own, cut, self.extreme().reduction)?;
        let is_nan = b.apply(Binary::NotEqual, &[&own, &own])?;
        let wins = b.apply(Binary::Or, &[&b.apply(Binary::Equal, &[&own, &best])?, &is_nan])?;
        let first = b.block_start(cut, x.shape()[self.axis] as i64)?;
        let index = b.add(&b.apply(self, &[x])?, &first)?;
        let offer = b.select(&wins, &index, &b.scalar(i64::MAX.into(), DType::Int64)?)?;
        Ok(smallvec![b.all_reduce(&offer, cut, Reduction::Min)?, best])
    }
}

impl Operator for ArgExtreme {
    fn name(&self) -> &'static str {
        if self.largest { "Argmax" } else { "Argmin" }
    }

    fn infer(&self, inputs: &[&TensorType]) -> Result<Types> {
        check_axis(self.axis, inputs[0])?;
        check_not_empty(inputs[0], Axes::one(self.axis))?;
        reduced_type(inputs[0], Axes::one(self.axis), self.keep_dims, DType::Int64)
    }

    fn form(&self) -> Form {
        Form::Kernel(Kernel::ArgExtreme { largest: self.largest, axis: self.axis })
    }

    fn factors(&self, inputs: &[&TensorType], _: &[&TensorType]) -> Option<Factors> {
        Some(reduced_factors(inputs[0].rank(), Axes::one(self.axis), self.keep_dims, None))
    }

    fn on_slices<B: Builder>(&self, b: &B, share: &Share, inputs: &[&B::Value]) -> OnSlices<B> {
        let Some(cut) = share.cut(self.axis) else { return Ok(None) };
        Ok(Some(smallvec![self.across(b, cut, inputs[0])?.remove(0)]))
    }
}

/// Gives the indices, then the values. Among ties, the gradient goes to the index given.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct ArgExtremeWithValue(pub ArgExtreme);

impl Operator for ArgExtremeWithValue {
    fn name(&self) -> &'static str {
        if self.0.largest { "ArgMaxWithValue" } else { "ArgMinWithValue" }
    }

    fn infer(&self, inputs: &[&TensorType]) -> Result<Types> {
        let mut types = self.0.infer(inputs)?;
        types.push(TensorType::new(&types[0].shape, inputs[0].dtype));
        Ok(types)
    }

    fn expand<B: Builder>(&self, b: &B, inputs: &[&B::Value]) -> Result<Values<B::Value>> {
        Ok(smallvec![b.apply(self.0, inputs)?, b.apply(self.0.extreme(), inputs)?])
    }

    fn reads(&self) -> Option<Reads> {
        Some(Reads::OUTPUTS)
    }

    fn gradient<B: Builder>(&self, b: &B, g: &Backward<B::Value>) -> Result<Gradients<B::Value>> {
        let Some(dy) = &g.seeds[1] else { return Ok(smallvec![None]) };
        let (x, axis) = (&g.inputs[0], self.0.axis);
        let indices = b.reshape(&g.outputs[0], &spliced::<_, Shape>(x.shape(), axis, &[]))?;
        let chosen = OneHot { depth: x.shape()[axis], axis }.mask(b, &indices)?;
        g.only(0, || b.masked(&chosen, &with_axes(b, dy, x, Axes::one(axis))?))
    }

    fn factors(&self, inputs: &[&TensorType], outputs: &[&TensorType]) -> Option<Factors> {
        let mut factors = self.0.factors(inputs, outputs)?;
        factors.outputs.push(factors.outputs[0].clone());
        Some(factors)
    }

    fn on_slices<B: Builder>(&self, b: &B, share: &Share, inputs: &[&B::Value]) -> OnSlices<B> {
        share.cut(self.0.axis).map(|cut| self.0.across(b, cut, inputs[0])).transpose()
    }
}
