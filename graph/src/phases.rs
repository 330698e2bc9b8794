//! Finds the part of an update that reads no gradient, such as Adam's bias correction.
//!
//! While it is traced, such work looks like the forward pass. Only its users show what it is.

use std::sync::Arc;

use eager::{Origin, Phase};

use crate::Graph;

/// Moves to the update each forward node that follows the gradients and serves only the update.
pub fn complete_update(graph: &mut Graph) {
    let last_backward = graph.nodes.iter().rposition(|node| node.origin.phase == Phase::Backward);
    // The earliest phase that uses each value. A result counts as the forward pass's.
    let mut needed_by = vec![None; graph.types.len()];
    for write in graph.outputs.iter().filter(|_| last_backward.is_some()) {
        needed_by[write.id] = Some(Phase::Update);
    }
    for result in graph.outputs.iter().filter(|output| output.writes.is_none()) {
        needed_by[result.id] = Some(Phase::Forward);
    }
    for node in graph.nodes[last_backward.map_or(0, |at| at + 1)..].iter_mut().rev() {
        let earliest = node.outputs.iter().filter_map(|&id| needed_by[id]).min();
        if node.origin.phase == Phase::Forward && earliest == Some(Phase::Update) {
            node.origin = Arc::new(Origin { phase: Phase::Update, ..Origin::clone(&node.origin) });
        }
        for &id in &node.inputs {
            let phase = node.origin.phase;
            needed_by[id] = Some(needed_by[id].map_or(phase, |other| phase.min(other)));
        }
    }
}
