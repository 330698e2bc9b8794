//! Operators that users declare by their types alone.

use std::fmt;
use std::sync::Arc;

use super::prelude::*;

/// It can be traced, sharded and explained. Running it is an error.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Opaque {
    pub name: &'static str,
    pub inputs: Arc<Vec<TensorType>>,
    pub outputs: Arc<Vec<TensorType>>,
    pub sharing: Sharing,
}

impl fmt::Debug for Opaque {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Opaque")
    }
}

/// How ranks share the work of an operator about which nothing else is known.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Sharing {
    /// Each rank does all of it.
    None,
    /// These axes of the inputs are cut alike, and so is axis 0 of each output that is as long as
    /// the first of them. The other outputs are sums over the ranks.
    Along(Arc<Vec<Option<usize>>>),
    /// Operands of the first input's shape keep its cuts. Outputs of other shapes are sums.
    AsInput,
}

impl Operator for Opaque {
    fn name(&self) -> &'static str {
        self.name
    }

    /// Inputs that are smaller than the declared ones are slices, and so give slices.
    fn infer(&self, inputs: &[&TensorType]) -> Result<Types> {
        let mut outputs: Types = self.outputs.iter().cloned().collect();
        let declared: Vec<_> = self.inputs.iter().collect();
        let Some(factors) = self.factors(&declared, &self.outputs.iter().collect::<Vec<_>>())
        else {
            return Ok(outputs);
        };
        let cuts = |factor| {
            let dims = factors.inputs.iter().zip(&declared).zip(inputs);
            let mut all = dims.flat_map(|((dims, whole), part)| {
                dims.iter().zip(whole.shape.iter().zip(&part.shape))
            });
            let (_, (whole, &part)) = all.find(|(carried, _)| **carried == Some(factor))?;
            whole.checked_div(part)
        };
        for (ty, dims) in outputs.iter_mut().zip(&factors.outputs) {
            for (size, factor) in ty.shape.iter_mut().zip(dims) {
                *size /= factor.and_then(cuts).unwrap_or(1);
            }
        }
        Ok(outputs)
    }

    fn form(&self) -> Form {
        Form::Kernel(Kernel::Missing)
    }

    fn factors(&self, inputs: &[&TensorType], outputs: &[&TensorType]) -> Option<Factors> {
        let only = |ty: &TensorType, axis: Option<usize>| {
            (0..ty.rank()).map(|dim| (Some(dim) == axis).then_some(0)).collect()
        };
        match &self.sharing {
            Sharing::None => None,
            Sharing::Along(axes) => {
                let cut = inputs.iter().zip(&axes[..]);
                let size = cut.clone().find_map(|(ty, &axis)| ty.shape.get(axis?));
                let output = |ty: &&TensorType| only(ty, (ty.shape.first() == size).then_some(0));
                let inputs = cut.map(|(ty, &axis)| only(ty, axis)).collect();
                Some(Factors::new(inputs, outputs.iter().map(output).collect()))
            }
            Sharing::AsInput => {
                let shape = &inputs.first()?.shape;
                let dims = |ty: &&TensorType| match ty.shape == *shape {
                    true => Factors::in_order(ty.rank()),
                    false => only(ty, None),
                };
                let inputs = inputs.iter().map(dims).collect();
                Some(Factors::new(inputs, outputs.iter().map(dims).collect()))
            }
        }
    }
}
