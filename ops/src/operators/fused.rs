//! Several operators that run as one kernel. [`crate::fusion`] makes these.

use std::fmt;
use std::sync::Arc;

use devices::region::Region;

use super::prelude::*;

/// It stands for operators whose gradients have been taken and whose cuts are made.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Fused {
    pub region: Arc<Region>,
    pub types: Vec<TensorType>,
}

impl fmt::Debug for Fused {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Fused {{ {:?} }}", self.region)
    }
}

impl Operator for Fused {
    fn name(&self) -> &'static str {
        "Fused"
    }

    fn infer(&self, _: &[&TensorType]) -> Result<Types> {
        Ok(self.types.iter().cloned().collect())
    }

    fn form(&self) -> Form {
        Form::Kernel(Kernel::Fused(self.region.clone()))
    }
}
