//! Chooses the order in which nodes run.

use devices::Result;
use eager::Runtime;
use ops::{Form, Operator};

use crate::Graph;
use crate::ir::Node;

/// Moves the kernels that finish writes to the end. There nothing can fail any more, and nothing
/// needs the old values, so they can overwrite those.
pub fn defer_writes(mut graph: Graph, _: &Runtime) -> Result<Graph> {
    let (mut is_read, mut is_written) =
        (vec![false; graph.types.len()], vec![false; graph.types.len()]);
    graph.nodes.iter().flat_map(|node| &node.inputs).for_each(|&id| is_read[id] = true);
    graph.outputs.iter().for_each(|output| is_written[output.id] |= output.writes.is_some());
    let finishes_write = |node: &Node| {
        node.outputs.iter().any(|&id| is_written[id])
            && !node.outputs.iter().any(|&id| is_read[id])
            && matches!(node.op.form(), Form::Kernel(kernel) if !kernel.can_fail())
    };
    graph.nodes.sort_by_cached_key(finishes_write);
    Ok(graph)
}
