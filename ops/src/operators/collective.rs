//! Collectives as operators.

use std::sync::Arc;

use Collective::*;
use devices::ranks::Collective;

use super::prelude::*;

/// A collective, on each rank's own value.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Communicate(pub Arc<Collective>);

impl Operator for Communicate {
    fn name(&self) -> &'static str {
        self.0.kind()
    }

    fn infer(&self, inputs: &[&TensorType]) -> Result<Types> {
        Ok(smallvec![self.0.output_type(inputs[0])?])
    }

    fn form(&self) -> Form {
        Form::Builtin
    }

    fn reads(&self) -> Option<Reads> {
        let is_nonlinear =
            matches!(*self.0, AllReduce { reduction, .. } if reduction != Reduction::Sum);
        Some(if is_nonlinear { Reads::ALL } else { Reads::TYPES })
    }

    /// The gradient of the sum of all ranks' outputs, except for a broadcast, which passes each
    /// rank's own gradient on as MindSpore's does.
    fn gradient<B: Builder>(&self, b: &B, g: &Backward<B::Value>) -> Result<Gradients<B::Value>> {
        let (x, y, dy) = (&g.inputs[0], &g.outputs[0], g.seed());
        let send = |collective, value: &B::Value| b.apply(Self(Arc::new(collective)), &[value]);
        g.only(0, || match Collective::clone(&self.0) {
            AllReduce { group, reduction } => {
                let sum = AllReduce { group, reduction: Reduction::Sum };
                match reduction {
                    Reduction::Sum => send(sum, dy),
                    Reduction::Prod => b.div(&send(sum, &b.mul(dy, y)?)?, x),
                    _ => b.masked(&b.apply(Binary::Equal, &[x, y])?, &send(sum, dy)?),
                }
            }
            AllGather { group, dim } => {
                send(ReduceScatter { group, dim, reduction: Reduction::Sum }, dy)
            }
            ReduceScatter { group, dim, reduction: Reduction::Sum } => {
                send(AllGather { group, dim }, dy)
            }
            AllToAll { group, split, concat } => {
                send(AllToAll { group, split: concat, concat: split }, dy)
            }
            Broadcast { .. } => Ok(dy.clone()),
            other => bail!(Runtime, "{other} has no gradient"),
        })
    }
}
