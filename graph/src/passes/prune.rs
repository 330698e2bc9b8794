//! Removes nodes that need not run.

use devices::Result;
use eager::{Phase, Runtime};
use ops::Op;
use rustc_hash::FxHashMap;

use crate::Graph;
use crate::checks::has_check;

/// Drops nodes that no result, write, guard or check of indices depends on.
pub fn remove_dead_nodes(mut graph: Graph, _: &Runtime) -> Result<Graph> {
    let mut live = vec![false; graph.types.len()];
    graph.outputs.iter().for_each(|output| live[output.id] = true);
    let mut nodes = std::mem::take(&mut graph.nodes);
    nodes.reverse();
    nodes.retain(|node| {
        let needed = matches!(node.op, Op::Guard(_))
            || node.outputs.iter().any(|&id| live[id])
            || has_check(&node.op, &graph.types_of(&node.inputs));
        if needed {
            node.inputs.iter().for_each(|&id| live[id] = true);
        }
        needed
    });
    nodes.reverse();
    graph.nodes = nodes;
    Ok(graph)
}

/// Keeps the first of the nodes that apply one operator to the same inputs on one device.
pub fn merge_repeated_nodes(graph: Graph, _: &Runtime) -> Result<Graph> {
    merge(graph, false)
}

/// As [`merge_repeated_nodes`], but floats that a gradient computes again are not kept for it.
pub fn merge_within_directions(graph: Graph, _: &Runtime) -> Result<Graph> {
    merge(graph, true)
}

#[allow(clippy::mutable_key_type, reason = "the array of a constant is never written")]
fn merge(graph: Graph, by_direction: bool) -> Result<Graph> {
    let mut positions = FxHashMap::default();
    graph.rewrite(|graph, node| {
        let has_floats = || node.outputs.iter().any(|&id| graph.types[id].dtype.is_float());
        let is_apart = by_direction && node.origin.phase == Phase::Backward && has_floats();
        let key = (node.op.clone(), node.inputs.clone(), node.device, node.origin.stage, is_apart);
        let first = *positions.entry(key).or_insert(graph.nodes.len());
        Ok(graph.nodes.get_mut(first).map(|earlier| {
            earlier.inherit_mark(node);
            earlier.outputs.clone()
        }))
    })
}
