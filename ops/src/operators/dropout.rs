//! Dropout.

use devices::Real;

use super::prelude::*;

/// Takes a tensor and uniform draws from `0..1` in its shape. Gives the elements whose draw is
/// below `keep`, divided by it, and the mask of ones and zeros.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Dropout {
    pub keep: Real,
}

impl Operator for Dropout {
    fn name(&self) -> &'static str {
        "Dropout"
    }

    fn infer(&self, inputs: &[&TensorType]) -> Result<Types> {
        check_float(inputs[0])?;
        check_broadcasts_to(&inputs[1].shape, &inputs[0].shape)?;
        Ok(smallvec![inputs[0].clone(); 2])
    }

    fn expand<B: Builder>(&self, b: &B, inputs: &[&B::Value]) -> Result<Values<B::Value>> {
        let (x, keep) = (inputs[0], self.keep.0);
        let kept = b.broadcast(&b.with(Binary::Less, inputs[1], keep)?, x.shape())?;
        let gain = if keep > 0.0 { keep.recip() } else { 0.0 };
        let scaled = b.cast(&b.with(Binary::Mul, &b.widen(x)?, gain)?, x.dtype())?;
        Ok(smallvec![b.masked(&kept, &scaled)?, b.cast(&kept, x.dtype())?])
    }

    super::elementwise_factors!();
}
