//! Makes a rank add up its micro-batches by itself, so that gradients are reduced once a step.

use devices::{Binary, Result, TensorType};
use ops::{Cast, Micro, Op, Operator};
use rustc_hash::FxHashMap;
use smallvec::smallvec;

use super::{stage, summed_over};
use crate::Graph;
use crate::ir::{Id, Ids, Node};

/// Gives a weight that a stage uses several times one sum over the micro-batches, and not several.
pub fn share_sums(graph: Graph) -> Result<Graph> {
    let uses = graph.use_counts();
    let mut sums = FxHashMap::<Id, Node>::default();
    graph.rewrite(|graph, node| {
        let mut made = None;
        if let (Op::Binary(Binary::Add), [x, y]) = (&node.op, &node.inputs[..])
            && let (Some(x), Some(y)) = (sums.get(x), sums.get(y))
            && (&x.op, stage(x), &graph.types[x.inputs[0]])
                == (&y.op, stage(y), &graph.types[y.inputs[0]])
        {
            let both = graph.emit(Binary::Add.into(), &[x.inputs[0], y.inputs[0]], y)?;
            graph.emit(y.op.clone(), &both, y)?;
            made = graph.nodes.last().cloned();
        }
        let sum = made.as_ref().unwrap_or(node);
        if matches!(sum.op, Op::Micro(Micro::Sum { .. })) && uses[node.outputs[0]] == 1 {
            sums.insert(sum.outputs[0], sum.clone());
        }
        Ok(made.map(|sum| sum.outputs))
    })
}

/// A value that is the all-reduce of `partial`, which may be of a wider type.
#[derive(Clone)]
struct Owed {
    partial: Id,
    reducer: Node,
    /// Whether a sum over micro-batches lies between the all-reduce and the value.
    is_summed: bool,
}

/// Moves all-reduces past the sums over micro-batches, through the linear operators between them.
/// Each value on the way is made in both ways, and those that nothing uses are dead afterwards.
pub fn reduce_once(graph: Graph) -> Result<Graph> {
    let uses = graph.use_counts();
    let mut owed = FxHashMap::<Id, Owed>::default();
    graph.rewrite(|graph, node| {
        let debt = match summed_over(node) {
            Some(_) => {
                Some(Owed { partial: node.inputs[0], reducer: node.clone(), is_summed: false })
            }
            None => pass_on(graph, node, &owed)?,
        };
        let Some(debt) = debt else { return Ok(None) };
        let mut value = node.outputs[0];
        if debt.is_summed {
            let (reducer, dtype) =
                (Node { device: node.device, ..debt.reducer.clone() }, graph.types[value].dtype);
            value = graph.new_value(graph.types[debt.partial].clone());
            graph.nodes.push(Node {
                inputs: smallvec![debt.partial],
                outputs: smallvec![value],
                ..reducer
            });
            if graph.types[value].dtype != dtype {
                value = graph.emit(Cast { dtype }.into(), &[value], node)?[0];
            }
        }
        let replaced = debt.is_summed.then(|| smallvec![value]);
        if uses[node.outputs[0]] == 1 {
            owed.insert(value, debt);
        }
        Ok(replaced)
    })
}

/// Applies `node` to partial sums, if it is linear in the operands that have them.
fn pass_on(graph: &mut Graph, node: &Node, owed: &FxHashMap<Id, Owed>) -> Result<Option<Owed>> {
    let Some(first) = node.inputs.first().and_then(|id| owed.get(id)) else { return Ok(None) };
    let ty = |id: Id| &graph.types[id];
    let (mut inputs, mut is_summed) = (Ids::from_slice(&node.inputs), first.is_summed);
    inputs[0] = first.partial;
    let is_linear = match &node.op {
        Op::Micro(Micro::Sum { .. }) => {
            is_summed = true;
            true
        }
        // Past the sum, an all-reduce goes on only to meet another.
        Op::Binary(Binary::Add) => owed.get(&inputs[1]).is_some_and(|second| {
            (inputs[1], is_summed) = (second.partial, is_summed | second.is_summed);
            (&second.reducer.op, stage(&second.reducer), ty(inputs[1]))
                == (&first.reducer.op, stage(node), ty(inputs[0]))
        }),
        _ if is_summed || !ty(inputs[0]).dtype.is_float() => false,
        // Only the finished sum is rounded.
        Op::Cast(cast) if cast.dtype.size() <= ty(inputs[0]).dtype.size() => {
            return Ok(cast.dtype.is_float().then(|| first.clone()));
        }
        Op::Cast(cast) => cast.dtype.is_float(),
        Op::Binary(Binary::Mul | Binary::Div) => {
            *ty(inputs[1]) == TensorType::new(&[], ty(inputs[0]).dtype)
        }
        op => matches!(op, Op::Reshape(_) | Op::Transpose(_) | Op::SliceGrad(_) | Op::Transfer(_)),
    };
    if !is_linear || stage(&first.reducer) != stage(node) {
        return Ok(None);
    }
    let ty = node.op.infer(&graph.types_of(&inputs))?.remove(0);
    let partial = graph.new_value(ty);
    graph.nodes.push(Node { inputs, outputs: smallvec![partial], ..node.clone() });
    Ok(Some(Owed { partial, reducer: first.reducer.clone(), is_summed }))
}
