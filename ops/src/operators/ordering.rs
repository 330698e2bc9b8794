//! Operators that sort along an axis. Ties keep their order, and NaN is above every number.

use super::prelude::*;
use crate::{TakeAlong, TakeAlongGrad};

/// The `Int64` indices of the first `count` elements in sorted order, or else of all.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Order {
    pub axis: usize,
    pub descending: bool,
    pub count: Option<usize>,
}

impl Operator for Order {
    fn name(&self) -> &'static str {
        "ArgSort"
    }

    fn infer(&self, inputs: &[&TensorType]) -> Result<Types> {
        check_axis(self.axis, inputs[0])?;
        let size = inputs[0].shape[self.axis];
        let count = self.count.unwrap_or(size);
        if count > size {
            let shape = ShapeText(&inputs[0].shape);
            bail!(Value, "'k' is {count}, but axis {} of shape {shape} has fewer", self.axis);
        }
        one(spliced(&inputs[0].shape, self.axis, &[count]), DType::Int64)
    }

    fn form(&self) -> Form {
        Form::Kernel(Kernel::Order { axis: self.axis, descending: self.descending })
    }

    fn factors(&self, inputs: &[&TensorType], _: &[&TensorType]) -> Option<Factors> {
        Some(Factors::aligned(inputs, 1, |axis| axis != self.axis))
    }
}

/// Gives the elements in that order, then their `Int32` indices.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Sort(pub Order);

impl Operator for Sort {
    fn name(&self) -> &'static str {
        if self.0.count.is_some() { "TopK" } else { "Sort" }
    }

    fn infer(&self, inputs: &[&TensorType]) -> Result<Types> {
        let shape = self.0.infer(inputs)?.remove(0).shape;
        if i32::try_from(inputs[0].shape[self.0.axis]).is_err() {
            bail!(Value, "axis {} of {} is too long for Int32 indices", self.0.axis, inputs[0]);
        }
        Ok([inputs[0].dtype, DType::Int32].iter().map(|&of| TensorType::new(&shape, of)).collect())
    }

    fn expand<B: Builder>(&self, b: &B, inputs: &[&B::Value]) -> Result<Values<B::Value>> {
        let indices = b.apply(self.0, inputs)?;
        let values = b.apply(TakeAlong { axis: self.0.axis }, &[inputs[0], &indices])?;
        Ok(smallvec![values, b.cast(&indices, DType::Int32)?])
    }

    fn reads(&self) -> Option<Reads> {
        Some(Reads::OUTPUTS)
    }

    fn gradient<B: Builder>(&self, b: &B, g: &Backward<B::Value>) -> Result<Gradients<B::Value>> {
        let Some(dy) = &g.seeds[0] else { return Ok(smallvec![None]) };
        let spread = TakeAlongGrad { axis: self.0.axis, shape: g.inputs[0].shape().into() };
        g.only(0, || b.apply(spread.clone(), &[dy, &g.outputs[1]]))
    }

    fn factors(&self, inputs: &[&TensorType], _: &[&TensorType]) -> Option<Factors> {
        Some(Factors::aligned(inputs, 2, |axis| axis != self.0.axis))
    }
}
