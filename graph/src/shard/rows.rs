//! Finds the values whose rows belong to the ranks in turn, as those of the batches do.

use devices::TensorType;
use ops::Op;
use smallvec::{SmallVec, smallvec};

use super::Rule;
use crate::Graph;
use crate::ir::Role;

/// In row-major order, a value is some number of blocks, each with a part for each rank in turn.
/// This has that number for each way in which it follows the batches. A reshape changes none.
type Blocks = SmallVec<[usize; 1]>;

/// For a value whose layout no rule explains. It is taken to follow the batches' rows.
const UNKNOWN: usize = 0;

/// For each value, whether it has as many rows for each rank's batch.
pub fn following_rows(graph: &Graph, ranks: usize) -> Vec<bool> {
    let mut blocks = vec![Blocks::new(); graph.types.len()];
    for input in graph.inputs.iter().filter(|input| input.role == Role::Batch) {
        blocks[input.id] = smallvec![1];
    }
    for node in &graph.nodes {
        match node.op {
            // A gradient follows the batch if the value that it belongs to does.
            Op::ShardLike(_) => blocks[node.outputs[0]] = blocks[node.inputs[1]].clone(),
            Op::Reshape(_) => blocks[node.outputs[0]] = blocks[node.inputs[0]].clone(),
            _ if node.inputs.iter().all(|&id| blocks[id].is_empty()) => {}
            _ => {
                let rule = Rule::of(graph, node, ranks);
                for (output, &id) in node.outputs.iter().enumerate() {
                    let mut found = Blocks::new();
                    for (input, &from) in node.inputs.iter().enumerate() {
                        let passed = |&count: &usize| pass(&rule, [input, output], count);
                        found.extend(blocks[from].iter().filter_map(passed));
                    }
                    found.sort_unstable();
                    found.dedup();
                    blocks[id] = found;
                }
            }
        }
    }
    let follows = |(blocks, ty): (&Blocks, &TensorType)| {
        ty.shape.first().is_some_and(|rows| rows.is_multiple_of(ranks))
            && (blocks.contains(&1) || blocks[..] == [UNKNOWN])
    };
    blocks.iter().zip(&graph.types).map(follows).collect()
}

/// The blocks of an output, from an input's. `None` if the operator joins the ranks' parts.
fn pass(rule: &Rule, [input, output]: [usize; 2], blocks: usize) -> Option<usize> {
    let (from, to) = (&rule.inputs[input].shape, &rule.outputs[output].shape);
    if to.is_empty() {
        return None;
    }
    let before = |shape: &[usize], axis: usize| shape[..axis].iter().product::<usize>();
    let axis = (0..from.len()).find(|&axis| before(from, axis + 1) > blocks);
    let fits = |&axis: &usize| blocks != UNKNOWN && blocks.is_multiple_of(before(from, axis));
    let Some(axis) = axis.filter(fits) else { return Some(UNKNOWN) };
    let own = match rule.factors.inputs[input][axis] {
        Some(factor) => rule.factors.outputs[output].iter().position(|&of| of == Some(factor))?,
        None if to.get(axis) == Some(&from[axis]) => axis,
        None if to.len() == from.len() && !to[axis].is_multiple_of(rule.ranks) => return None,
        None => return Some(UNKNOWN),
    };
    Some(before(to, own) * (blocks / before(from, axis)))
}
