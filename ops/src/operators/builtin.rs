//! Operators that move or check values, and compute nothing.

use devices::Device;

use super::prelude::*;

/// A contiguous copy.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Duplicate;

impl Operator for Duplicate {
    fn name(&self) -> &'static str {
        "Identity"
    }

    fn infer(&self, inputs: &[&TensorType]) -> Result<Types> {
        like(inputs[0])
    }

    fn form(&self) -> Form {
        Form::Kernel(Kernel::Copy)
    }

    fn reads(&self) -> Option<Reads> {
        Some(Reads::TYPES)
    }

    fn gradient<B: Builder>(&self, _: &B, g: &Backward<B::Value>) -> Result<Gradients<B::Value>> {
        g.only(0, || Ok(g.seed().clone()))
    }

    super::elementwise_factors!();
}

/// A copy on another device. Autodiff moves the gradient back, as it does for every input.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Transfer {
    pub to: Device,
}

impl Operator for Transfer {
    fn name(&self) -> &'static str {
        "MoveTo"
    }

    fn infer(&self, inputs: &[&TensorType]) -> Result<Types> {
        like(inputs[0])
    }

    fn form(&self) -> Form {
        Form::Builtin
    }

    fn reads(&self) -> Option<Reads> {
        Duplicate.reads()
    }

    fn gradient<B: Builder>(&self, b: &B, g: &Backward<B::Value>) -> Result<Gradients<B::Value>> {
        Duplicate.gradient(b, g)
    }

    super::elementwise_factors!();
}

/// The first input, cut as the second is. It ties a gradient to its forward value.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct ShardLike;

impl Operator for ShardLike {
    fn name(&self) -> &'static str {
        "ShardLike"
    }

    fn infer(&self, inputs: &[&TensorType]) -> Result<Types> {
        like(inputs[0])
    }

    fn form(&self) -> Form {
        Form::Builtin
    }

    fn reads(&self) -> Option<Reads> {
        Duplicate.reads()
    }

    fn gradient<B: Builder>(&self, b: &B, g: &Backward<B::Value>) -> Result<Gradients<B::Value>> {
        Duplicate.gradient(b, g)
    }
}

/// Stops a replay unless the input is what Python saw when the graph was traced.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Guard {
    pub expected: Scalar,
}

impl Operator for Guard {
    fn name(&self) -> &'static str {
        "Guard"
    }

    fn infer(&self, _: &[&TensorType]) -> Result<Types> {
        Ok(Types::new())
    }

    fn form(&self) -> Form {
        Form::Builtin
    }
}
