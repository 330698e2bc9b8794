//! Joins operators that one kernel can do together.

use devices::Result;
use eager::Runtime;
use ops::Op;
use rustc_hash::FxHashMap;

use crate::Graph;

/// Makes a bias the third input of the matrix product that only it uses.
pub fn fuse_biases(graph: Graph, _: &Runtime) -> Result<Graph> {
    let uses = graph.use_counts();
    let mut products = FxHashMap::default();
    graph.rewrite(|graph, node| {
        match (&node.op, &node.inputs[..]) {
            (Op::MatMul(_), [_, _]) if graph.types[node.outputs[0]].rank() == 2 => {
                products.insert(node.outputs[0], node.clone());
            }
            (Op::BiasAdd(_), &[x, bias]) if uses.get(x) == Some(&1) => {
                if let Some(mut fused) = products.remove(&x) {
                    fused.inputs.push(bias);
                    fused.inherit_mark(node);
                    fused.outputs = node.outputs.clone();
                    graph.nodes.push(fused);
                    return Ok(Some(node.outputs.clone()));
                }
            }
            _ => {}
        }
        Ok(None)
    })
}
