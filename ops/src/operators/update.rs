//! Optimizer steps, as pure operators. The caller writes the outputs back.

use devices::Optimizer;

use super::prelude::*;

impl Operator for Optimizer {
    fn name(&self) -> &'static str {
        match self {
            Self::Momentum { .. } => "ApplyMomentum",
            Self::Sgd { .. } => "SGD",
            Self::Adam { .. } => "Adam",
        }
    }

    fn infer(&self, inputs: &[&TensorType]) -> Result<Types> {
        let (tensors, numbers) = inputs.split_at(self.updated() + 1);
        let weight = tensors[0];
        check_float(weight)?;
        common_dtype(tensors)?;
        if let Some(other) = tensors.iter().find(|other| other.shape != weight.shape) {
            let (weight, other) = (ShapeText(&weight.shape), ShapeText(&other.shape));
            bail!(Value, "a weight of shape {weight} meets a gradient or state of shape {other}");
        }
        if let Some(other) = numbers.iter().find(|ty| ty.count() != 1 || !ty.dtype.is_float()) {
            bail!(Value, "the rate and the momentum must be single floats, but one is {other}");
        }
        Ok(smallvec![weight.clone(); self.updated()])
    }

    fn form(&self) -> Form {
        Form::Kernel(Kernel::Optimizer(*self))
    }

    fn factors(&self, inputs: &[&TensorType], outputs: &[&TensorType]) -> Option<Factors> {
        let (tensors, numbers) = inputs.split_at(self.updated() + 1);
        let mut factors = Factors::elementwise(tensors, outputs);
        factors.inputs.extend(numbers.iter().map(|number| vec![None; number.rank()]));
        Some(factors)
    }
}

/// Adds one to an optimizer's count of steps. It is bookkeeping, and not one of the user's kernels.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct CountStep;

impl Operator for CountStep {
    fn name(&self) -> &'static str {
        "CountStep"
    }

    fn infer(&self, inputs: &[&TensorType]) -> Result<Types> {
        like(inputs[0])
    }

    fn expand<B: Builder>(&self, b: &B, inputs: &[&B::Value]) -> Result<Values<B::Value>> {
        Ok(smallvec![b.with(Binary::Add, inputs[0], 1.0)?])
    }
}
