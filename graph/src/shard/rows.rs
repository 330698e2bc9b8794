//! Finds the values whose rows belong to the ranks in turn, as those of the batches do.

use devices::TensorType;
use ops::Op;
use smallvec::{SmallVec, smallvec};

use super::Rule;
use crate::Graph;
use crate::ir::Role;

/// Where the batch lies in a value. A reshape does not change that.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Place {
    /// In row-major order, the value is so many blocks, each with a part for each rank in turn.
    blocks: usize,
    /// False once rows have been picked or joined, and so may be in any order and number.
    is_sure: bool,
}

/// For each value, whether it has as many rows for each rank's batch.
pub fn following_rows(graph: &Graph, ranks: usize) -> Vec<bool> {
    let mut places = vec![SmallVec::<[Place; 1]>::new(); graph.types.len()];
    let batches = || graph.inputs.iter().filter(|input| input.role == Role::Batch);
    batches().for_each(|input| places[input.id] = smallvec![Place { blocks: 1, is_sure: true }]);
    for node in &graph.nodes {
        match node.op {
            // A gradient follows the batch if the value that it belongs to does.
            Op::ShardLike(_) => places[node.outputs[0]] = places[node.inputs[1]].clone(),
            Op::Reshape(_) => places[node.outputs[0]] = places[node.inputs[0]].clone(),
            _ if node.inputs.iter().all(|&id| places[id].is_empty()) => {}
            _ => {
                let rule = Rule::of(graph, node, ranks);
                for (output, &id) in node.outputs.iter().enumerate() {
                    let mut found = SmallVec::new();
                    for (input, &from) in node.inputs.iter().enumerate() {
                        let passed = |&place: &Place| pass(&rule, [input, output], place);
                        found.extend(places[from].iter().filter_map(passed));
                    }
                    found.sort_unstable();
                    found.dedup();
                    places[id] = found;
                }
            }
        }
    }
    let is_batch_size = |rows| batches().any(|x| graph.types[x.id].shape.first() == Some(&rows));
    let follows = |(places, ty): (&SmallVec<[Place; 1]>, &TensorType)| {
        let leads =
            |rows| places.iter().any(|at| at.blocks == 1 && (at.is_sure || is_batch_size(rows)));
        ty.shape.first().is_some_and(|&rows| rows.is_multiple_of(ranks) && leads(rows))
    };
    places.iter().zip(&graph.types).map(follows).collect()
}

/// The batch's place in an output, from that in an input. `None` if the operator leaves it none.
fn pass(
    rule: &Rule,
    [input, output]: [usize; 2],
    Place { blocks, is_sure }: Place,
) -> Option<Place> {
    let (from, to) = (&rule.inputs[input].shape, &rule.outputs[output].shape);
    let before = |shape: &[usize], axis: usize| shape[..axis].iter().product::<usize>();
    let axis = (0..from.len()).find(|&axis| before(from, axis + 1) > blocks)?;
    let guessed =
        |own: usize| (*to.get(own)? > 1).then(|| Place { blocks: before(to, own), is_sure: false });
    let picks = match rule.node.op {
        Op::Gather(_) | Op::Lookup(_) | Op::TakeAlong(_) => input == 0 && to.len() >= from.len(),
        Op::GatherNd(_) => input == 0,
        _ => false,
    };
    let factor = rule.factors.inputs[input][axis];
    let own =
        match factor.map(|it| rule.factors.outputs[output].iter().position(|&of| of == Some(it))) {
            Some(Some(own)) => own,
            _ if picks => return guessed(axis),
            Some(None) => return None,
            None if to.get(axis) == Some(&from[axis]) => axis,
            None => return guessed(axis).filter(|_| to.len() == from.len()),
        };
    let within = blocks.is_multiple_of(before(from, axis)).then(|| blocks / before(from, axis))?;
    Some(Place { blocks: before(to, own) * within, is_sure })
}
