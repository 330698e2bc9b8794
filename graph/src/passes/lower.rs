//! Spells compositions out in the operators that devices have kernels for.

use devices::Result;
use eager::Runtime;
use ops::{Builder, Form, Operator};

use crate::Graph;
use crate::emitter::Emitter;

pub fn expand_compositions(graph: Graph, _: &Runtime) -> Result<Graph> {
    graph.rewrite(|graph, node| {
        if !matches!(node.op.form(), Form::Composition) {
            return Ok(None);
        }
        let b = Emitter::expanding(graph, node);
        let inputs: Vec<_> = node.inputs.iter().map(|&id| b.value(id)).collect();
        let outputs = b.emit(node.op.clone(), &inputs.iter().collect::<Vec<_>>())?;
        Ok(Some(outputs.iter().map(|part| part.id).collect()))
    })
}
