//! Joins chains of kernels into regions, each of which makes one pass over memory.

use devices::Result;
use eager::Runtime;
use ops::fusion::{Fusion, Part, Piece, fuse};

use crate::Graph;
use crate::ir::Node;

pub fn fuse_regions(mut graph: Graph, _: &Runtime) -> Result<Graph> {
    let parts: Vec<Part> = graph.nodes.iter().map(as_part).collect();
    let results: Vec<_> = graph.outputs.iter().map(|output| output.id).collect();
    let pieces = fuse(&parts, &graph.types, &results);
    let mut nodes: Vec<Option<Node>> = graph.nodes.drain(..).map(Some).collect();
    let mut take = |position: usize| nodes[position].take().expect("a node is in one piece");
    for piece in pieces {
        graph.nodes.push(match piece {
            Piece::Part(position) => take(position),
            Piece::Fused(Fusion { op, parts, inputs, outputs }) => {
                let parts: Vec<Node> = parts.into_iter().map(&mut take).collect();
                let Node { label, device, origin, .. } = parts[0].clone();
                let parts = parts.into_iter().map(|part| (part.label, part.origin)).collect();
                Node { label, parts, ..Node::new(op.into(), inputs, outputs, device, origin) }
            }
        });
    }
    Ok(graph)
}

fn as_part(node: &Node) -> Part<'_> {
    Part { op: &node.op, inputs: &node.inputs, outputs: &node.outputs, device: node.device }
}
