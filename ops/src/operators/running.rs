//! Running sums.

use devices::ranks::{Collective, Group};

use super::prelude::*;
use crate::{Range, Slice, SliceGrad, Span};

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct CumSum {
    pub axis: usize,
}

impl Operator for CumSum {
    fn name(&self) -> &'static str {
        "CumSum"
    }

    fn infer(&self, inputs: &[&TensorType]) -> Result<Types> {
        check_axis(self.axis, inputs[0])?;
        like(inputs[0])
    }

    fn form(&self) -> Form {
        Form::Kernel(Kernel::CumSum { axis: self.axis })
    }

    fn reads(&self) -> Option<Reads> {
        Some(Reads::TYPES)
    }

    fn gradient<B: Builder>(&self, b: &B, g: &Backward<B::Value>) -> Result<Gradients<B::Value>> {
        g.only(0, || {
            b.apply(RunningSum { axis: self.axis, exclusive: false, reverse: true }, &[g.seed()])
        })
    }

    fn factors(&self, inputs: &[&TensorType], _: &[&TensorType]) -> Option<Factors> {
        Some(Factors::aligned(inputs, 1, |_| true).guarding([self.axis]))
    }

    fn on_slices<B: Builder>(&self, b: &B, share: &Share, inputs: &[&B::Value]) -> OnSlices<B> {
        with_carry(b, self.clone().into(), self.axis, Binary::Less, share, inputs[0])
    }
}

/// Running sums that may start from the axis's end, and may leave out each element itself.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct RunningSum {
    pub axis: usize,
    pub exclusive: bool,
    pub reverse: bool,
}

impl Operator for RunningSum {
    fn name(&self) -> &'static str {
        "CumSum"
    }

    fn infer(&self, inputs: &[&TensorType]) -> Result<Types> {
        CumSum { axis: self.axis }.infer(inputs)
    }

    fn expand<B: Builder>(&self, b: &B, inputs: &[&B::Value]) -> Result<Values<B::Value>> {
        let (axis, shape) = (self.axis, inputs[0].shape());
        let along = |span| Slice::along(shape, axis, span);
        let flipped = |x: &B::Value| match self.reverse {
            true => b.apply(along(Span::reversed(shape[axis])), &[x]),
            false => Ok(x.clone()),
        };
        let mut sums = b.apply(CumSum { axis }, &[&flipped(inputs[0])?])?;
        if self.exclusive && shape[axis] > 0 {
            // Shifting is exact, where subtracting the input would cancel digits.
            let earlier = b.apply(along(Span::of(0, shape[axis] - 1)), &[&sums])?;
            let slice = along(Span::of(1, shape[axis] - 1));
            sums = b.apply(SliceGrad { slice, shape: shape.into() }, &[&earlier])?;
        }
        Ok(smallvec![flipped(&sums)?])
    }

    fn reads(&self) -> Option<Reads> {
        Some(Reads::TYPES)
    }

    fn gradient<B: Builder>(&self, b: &B, g: &Backward<B::Value>) -> Result<Gradients<B::Value>> {
        g.only(0, || b.apply(Self { reverse: !self.reverse, ..*self }, &[g.seed()]))
    }

    fn factors(&self, inputs: &[&TensorType], outputs: &[&TensorType]) -> Option<Factors> {
        CumSum { axis: self.axis }.factors(inputs, outputs)
    }

    fn on_slices<B: Builder>(&self, b: &B, share: &Share, inputs: &[&B::Value]) -> OnSlices<B> {
        let precedes = if self.reverse { Binary::Greater } else { Binary::Less };
        with_carry(b, self.clone().into(), self.axis, precedes, share, inputs[0])
    }
}

/// Runs `sums` on this rank's block, and adds the totals of the blocks whose number `precedes`
/// its own.
fn with_carry<B: Builder>(
    b: &B,
    sums: crate::Op,
    axis: usize,
    precedes: Binary,
    share: &Share,
    given: &B::Value,
) -> OnSlices<B> {
    let Some(cut) = share.cut(axis) else { return Ok(None) };
    let (x, axes) = (b.widen(given)?, Axes::one(axis));
    let gather = Collective::AllGather { group: Group::Mesh(cut.clone()), dim: axis };
    let totals = b.communicate(gather, &b.sum(&x, axes, true)?)?;
    let mut along = Shape::from_elem(1, x.rank() - axis);
    along[0] = cut.count();
    let blocks = b.reshape(&b.apply(Range::indices(cut.count()), &[])?, &along)?;
    let counted = b.apply(precedes, &[&blocks, &b.block_start(cut, 1)?])?;
    let carry = b.sum(&b.masked(&counted, &totals)?, axes, true)?;
    let y = b.add(&b.apply(sums, &[&x])?, &carry)?;
    Ok(Some(smallvec![b.cast(&y, given.dtype())?]))
}

/// A running sum with a wrong rule: it claims that each rank's block can be summed alone. Tests use
/// it to show that the checks of sharding can fail.
#[cfg(debug_assertions)]
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct MisruledCumSum(pub CumSum);

#[cfg(debug_assertions)]
impl Operator for MisruledCumSum {
    fn name(&self) -> &'static str {
        "MisruledCumSum"
    }

    fn infer(&self, inputs: &[&TensorType]) -> Result<Types> {
        self.0.infer(inputs)
    }

    fn form(&self) -> Form {
        self.0.form()
    }

    fn reads(&self) -> Option<Reads> {
        self.0.reads()
    }

    fn gradient<B: Builder>(&self, b: &B, g: &Backward<B::Value>) -> Result<Gradients<B::Value>> {
        self.0.gradient(b, g)
    }

    super::elementwise_factors!();
}
