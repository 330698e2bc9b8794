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

    super::elementwise_factors!(following);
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

    super::elementwise_factors!(following);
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

/// The input, in the layout that the user asked for. Only a graph that will be sharded holds one.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Constrain;

impl Operator for Constrain {
    fn name(&self) -> &'static str {
        "Reshard"
    }

    fn infer(&self, inputs: &[&TensorType]) -> Result<Types> {
        like(inputs[0])
    }

    fn form(&self) -> Form {
        Form::View
    }

    fn view(&self, input: &Geometry) -> Option<Geometry> {
        Some(input.clone())
    }

    fn reads(&self) -> Option<Reads> {
        Duplicate.reads()
    }

    fn gradient<B: Builder>(&self, b: &B, g: &Backward<B::Value>) -> Result<Gradients<B::Value>> {
        Duplicate.gradient(b, g)
    }

    super::elementwise_factors!();

    fn on_slices<B: Builder>(&self, _: &B, _: &Share, inputs: &[&B::Value]) -> OnSlices<B> {
        Ok(Some(smallvec![inputs[0].clone()]))
    }
}

/// Stops a replay unless the input is what Python saw when the graph was traced.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Guard {
    pub expected: Scalar,
    /// How many guards come before it.
    pub number: usize,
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

/// How many ranks hold each slice of the input, in its element type. On one device, that is one.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct CountReplicas;

impl Operator for CountReplicas {
    fn name(&self) -> &'static str {
        "CountReplicas"
    }

    fn infer(&self, inputs: &[&TensorType]) -> Result<Types> {
        one(Shape::new(), inputs[0].dtype)
    }

    fn expand<B: Builder>(&self, b: &B, inputs: &[&B::Value]) -> Result<Values<B::Value>> {
        Ok(smallvec![b.number(1.0, inputs[0])?])
    }
}
