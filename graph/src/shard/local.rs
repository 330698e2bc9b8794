//! Writes one node's work on a rank's slices into the local graph.

use std::mem::discriminant;
use std::sync::Arc;

use devices::ranks::{Collective, Cut, Layout};
use devices::{DType, Reduction, Result, TensorType};
use eager::Strategy;
use ops::{Builder, Communicate, Op, Operator, Partials, Share, Typed};

use super::{Layouts, Rule};
use crate::Graph;
use crate::emitter::{Emitter, Local};
use crate::ir::{Id, Ids, Node};

/// The element type in which ranks hold a tensor. One device adds `Float16` up in `Float32` and
/// rounds once, so partial results stay that wide: rounded, they could overflow where it does not.
pub fn held_dtype(dtype: DType, layout: &Layout) -> DType {
    let reduction = layout.pending.as_ref().map(|pending| pending.reduction);
    match (dtype, reduction) {
        (DType::Float16, Some(Reduction::Sum | Reduction::Prod)) => DType::Float32,
        _ => dtype,
    }
}

impl Rule<'_> {
    /// Appends the node's work on `inputs` to `local`, with the device and origin of `beside`.
    pub(super) fn emit(
        &self,
        local: &mut Graph,
        beside: &Node,
        (cuts, layouts): (&[Cut], &Arc<Layouts>),
        inputs: &[Id],
    ) -> Result<Ids> {
        let start = local.nodes.len();
        let outputs = self.spell(&Emitter::new(local, beside), cuts, layouts, inputs)?;
        let made = &mut local.nodes[start..];
        let is_same = |node: &Node| discriminant(&node.op) == discriminant(&self.node.op);
        if let Some(main) = made.iter().rposition(is_same).or(made.len().checked_sub(1)) {
            let got = || Arc::new(Strategy { inputs: self.tuple(cuts), outputs: None });
            made[main].strategy = (!inputs.is_empty()).then(got);
            made[main].layouts = Some(layouts.clone());
        }
        Ok(outputs)
    }

    fn spell(&self, b: &Emitter, cuts: &[Cut], layouts: &Layouts, inputs: &[Id]) -> Result<Ids> {
        let outputs = || self.outputs.iter().zip(&layouts.outputs);
        let widens = self.factors.partials == Partials::Pending
            && outputs().any(|(ty, layout)| held_dtype(ty.dtype, layout) != ty.dtype);
        let operand = |&id: &Id| if widens { b.widen(&b.value(id)) } else { Ok(b.value(id)) };
        let operands = inputs.iter().map(operand).collect::<Result<Vec<_>>>()?;
        let operands: Vec<&Local> = operands.iter().collect();
        let share = Share { cuts, inputs: &self.inputs, outputs: &self.outputs };
        let results = match self.node.op.on_slices(b, &share, &operands)? {
            Some(results) => results,
            None => {
                let mut op = self.node.op.clone();
                if let Some((ty, layout)) = outputs().next() {
                    op.localize(&layout.slice_type(ty).shape);
                }
                b.emit(op, &operands)?
            }
        };
        let as_held = |(y, (ty, layout)): (&Local, (&&TensorType, &Layout))| {
            debug_assert_eq!(y.shape(), &layout.slice_type(ty).shape[..], "{:?}", self.node.op);
            Ok(b.cast(y, held_dtype(ty.dtype, layout))?.id)
        };
        results.iter().zip(outputs()).map(as_held).collect()
    }

    /// What the operator itself sends under `cuts`, such as halos, each with a rank's input to it.
    pub fn own_traffic(&self, cuts: &[Cut]) -> Vec<(Collective, TensorType)> {
        let (mut scratch, layouts) = (Graph::default(), self.layouts(cuts));
        let slices = self.inputs.iter().zip(&layouts.inputs);
        let inputs: Ids =
            slices.map(|(ty, layout)| scratch.new_value(layout.slice_type(ty))).collect();
        // Cuts that cannot be spelled fail again, with their line, when the graph is sharded.
        self.spell(&Emitter::new(&mut scratch, self.node), cuts, &layouts, &inputs).ok();
        let sent = |node: &Node| match &node.op {
            Op::Communicate(Communicate(collective)) if collective.communicates() => {
                Some((Collective::clone(collective), scratch.types[node.inputs[0]].clone()))
            }
            _ => None,
        };
        scratch.nodes.iter().filter_map(sent).collect()
    }
}
