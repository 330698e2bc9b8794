//! Joins a bias to its matrix product, which a dump then shows as one operator.

use devices::{DType, Result, TensorType};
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
            (Op::MatMul(_), [_, _]) if takes_bias(&graph.types[node.outputs[0]]) => {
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

/// The kernel would round a 16-bit result once, where the two operators round it twice.
fn takes_bias(product: &TensorType) -> bool {
    product.rank() == 2 && !matches!(product.dtype, DType::Float16 | DType::BFloat16)
}
