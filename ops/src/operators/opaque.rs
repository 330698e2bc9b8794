//! Operators that users declare by their types alone.

use std::fmt;
use std::sync::Arc;

use super::prelude::*;

/// It can be traced, sharded and explained. Running it is an error.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Opaque {
    pub name: &'static str,
    pub outputs: Arc<Vec<TensorType>>,
    /// For each output, whether it has the first input's shape and cuts. The others are then sums
    /// over the ranks. With `None`, nothing is known, and each rank does all of the work.
    pub like_input: Option<Arc<Vec<bool>>>,
}

impl fmt::Debug for Opaque {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Opaque")
    }
}

impl Operator for Opaque {
    fn name(&self) -> &'static str {
        self.name
    }

    fn infer(&self, inputs: &[&TensorType]) -> Result<Types> {
        let mut outputs: Types = self.outputs.iter().cloned().collect();
        for (ty, &is_like) in
            outputs.iter_mut().zip(self.like_input.iter().flat_map(|all| &all[..]))
        {
            if is_like {
                ty.shape = inputs[0].shape.clone();
            }
        }
        Ok(outputs)
    }

    fn form(&self) -> Form {
        Form::Kernel(Kernel::Missing)
    }

    fn factors(&self, inputs: &[&TensorType], outputs: &[&TensorType]) -> Option<Factors> {
        self.like_input.as_ref()?;
        let dims = |ty: &&TensorType| match ty.shape == inputs[0].shape {
            true => Factors::in_order(ty.rank()),
            false => vec![None; ty.rank()],
        };
        let [inputs, outputs] = [inputs, outputs].map(|types| types.iter().map(dims).collect());
        Some(Factors::new(inputs, outputs).following())
    }
}
