//! Checks the invariant of [`crate::ir`]. Debug builds run this after every pass.

use ops::{Op, Operator};

use crate::Graph;

/// The first fault, if there is one.
pub fn verify(graph: &Graph) -> Result<(), String> {
    let mut devices = vec![None; graph.types.len()];
    for input in &graph.inputs {
        devices[input.id] = Some(input.device);
    }
    for node in &graph.nodes {
        let name = node.op.name();
        for &id in &node.inputs {
            let device = devices[id].ok_or(format!("{name} uses %{id} before it is defined"))?;
            if device != node.device && !matches!(node.op, Op::Transfer(_)) {
                return Err(format!("{name} runs on {}, but %{id} is on {device}", node.device));
            }
        }
        let types =
            node.op.infer(&graph.types_of(&node.inputs)).map_err(|error| error.to_string())?;
        if !types.iter().eq(graph.types_of(&node.outputs)) {
            return Err(format!("the outputs of {name} should be {types:?}"));
        }
        if let Some(id) =
            node.outputs.iter().find(|&&id| devices[id].replace(node.device).is_some())
        {
            return Err(format!("%{id} is defined twice"));
        }
    }
    for output in &graph.outputs {
        devices[output.id].ok_or(format!("the output %{} is not defined", output.id))?;
        if output
            .writes
            .is_some_and(|at| graph.types[graph.inputs[at].id] != graph.types[output.id])
        {
            return Err(format!("%{} is written to an input of another type", output.id));
        }
    }
    Ok(())
}
