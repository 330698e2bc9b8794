//! Has the gradient make marked values again, so that their memory is free until then.

use std::sync::Arc;

use devices::Result;
use eager::{Origin, Phase, Recompute, Runtime};
use ops::{Form, Op, Operator};

use crate::Graph;
use crate::ir::{Id, Node};

/// Copies each marked node to just before the first backward node that needs it. The copies are
/// backward nodes, which later passes do not merge with forward ones.
pub fn recompute_marked(mut graph: Graph, _: &Runtime) -> Result<Graph> {
    if graph.nodes.iter().all(|node| mark(node).is_none()) {
        return Ok(graph);
    }
    let makers = droppable(&graph);
    let nodes = std::mem::take(&mut graph.nodes);
    let mut copies: Vec<Option<Id>> = vec![None; graph.types.len()];
    for node in &nodes {
        if node.origin.phase != Phase::Backward {
            graph.nodes.push(node.clone());
            continue;
        }
        let mut waiting = vec![node];
        while let Some(&next) = waiting.last() {
            let lacking = next.inputs.iter().filter(|&&id| copies[id].is_none());
            let depth = waiting.len();
            waiting.extend(lacking.rev().filter_map(|&id| Some(&nodes[makers[id]?])));
            if waiting.len() > depth {
                continue;
            }
            waiting.pop();
            if next.outputs.iter().any(|&id| copies[id].is_some()) {
                continue;
            }
            let mut next = next.clone();
            next.inputs.iter_mut().for_each(|id| *id = copies[*id].unwrap_or(*id));
            if !waiting.is_empty() {
                for id in &mut next.outputs {
                    let copy = graph.new_value(graph.types[*id].clone());
                    copies[std::mem::replace(id, copy)] = Some(copy);
                }
                let (phase, forward) = (Phase::Backward, Some(next.origin.clone()));
                next.origin = Arc::new(Origin { phase, forward, ..Origin::clone(&next.origin) });
            }
            graph.nodes.push(next);
        }
    }
    Ok(graph)
}

fn mark(node: &Node) -> Option<Recompute> {
    let mark = node.origin.recompute.filter(|_| node.origin.phase == Phase::Forward)?;
    match node.op {
        Op::Communicate(_) => mark.collectives.then_some(mark),
        Op::Transfer(_) => Some(mark),
        _ => (!matches!(node.op.form(), Form::Builtin)).then_some(mark),
    }
}

/// For each value that is not to be kept for the gradient, the position of the node that makes it.
fn droppable(graph: &Graph) -> Vec<Option<usize>> {
    let mut makers: Vec<Option<usize>> = vec![None; graph.types.len()];
    for (position, node) in graph.nodes.iter().enumerate() {
        for &id in node.inputs.iter().filter(|_| node.origin.phase != Phase::Backward) {
            let stays_inside = |&maker: &usize| {
                let (from, to) = (&graph.nodes[maker].origin, &node.origin);
                let call = to.recompute.map(|mark| mark.call);
                let is_kept = |mark: Recompute| !mark.outputs && Some(mark.call) != call;
                from.stage == to.stage && !from.recompute.is_some_and(is_kept)
            };
            makers[id] = makers[id].filter(stays_inside);
        }
        if mark(node).is_some() {
            node.outputs.iter().for_each(|&id| makers[id] = Some(position));
        }
    }
    graph.outputs.iter().for_each(|output| makers[output.id] = None);
    makers
}
