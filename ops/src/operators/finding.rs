//! Operators that find elements by their values. A size that depends on those is an attribute.

use super::prelude::*;

/// The row-major positions of the true elements, of which there must be `count`.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct NonZero {
    pub count: usize,
}

impl Operator for NonZero {
    fn name(&self) -> &'static str {
        "NonZero"
    }

    fn infer(&self, inputs: &[&TensorType]) -> Result<Types> {
        if inputs[0].dtype != DType::Bool {
            bail!(Type, "a mask must hold booleans, but is {}", inputs[0]);
        }
        one(smallvec![self.count], DType::Int64)
    }

    fn form(&self) -> Form {
        Form::Kernel(Kernel::NonZero)
    }
}

/// For each element, the row-major position of the first that equals it. A NaN gets its own.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct FirstEqual;

impl Operator for FirstEqual {
    fn name(&self) -> &'static str {
        "Unique"
    }

    fn infer(&self, inputs: &[&TensorType]) -> Result<Types> {
        one(inputs[0].shape.clone(), DType::Int64)
    }

    fn form(&self) -> Form {
        Form::Kernel(Kernel::FirstEqual)
    }
}
