//! Gives every node a pipeline stage.
//!
//! Invariant: the choice decides only what is sent, never a value. A node runs on its cell's stage
//! or else follows its operands. One that follows from inputs alone runs wherever it is needed.

use std::sync::Arc;

use devices::{Result, error};
use eager::{Origin, Phase};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use crate::ir::{Id, Ids, Node};
use crate::{Graph, micro};

/// In ascending order.
type Stages = SmallVec<[usize; 2]>;

pub fn place(mut graph: Graph, count: usize) -> Result<Graph> {
    let fixed = fixed_stages(&graph, count)?;
    let mut needs = vec![Stages::new(); graph.types.len()];
    spread_needs(&graph, &fixed, &mut needs, false);
    // A write that no stage has a claim on happens where its target is used.
    let home = |output: &crate::ir::Output| {
        let used = output.writes.map_or(output.id, |input| graph.inputs[input].id);
        needs[used].first().copied().unwrap_or(0)
    };
    let homes: Vec<usize> = graph.outputs.iter().map(home).collect();
    graph.outputs.iter().zip(&homes).for_each(|(output, &home)| add(&mut needs[output.id], home));
    let stages = spread_needs(&graph, &fixed, &mut needs, true);

    let mut copies = FxHashMap::<(Id, usize), Id>::default();
    let mut origins = FxHashMap::default();
    let nodes = std::mem::take(&mut graph.nodes);
    for (node, stages) in nodes.iter().zip(stages) {
        for (number, stage) in stages.into_iter().enumerate() {
            let own = |&id: &Id| copies.get(&(id, stage)).copied().unwrap_or(id);
            let inputs: Ids = node.inputs.iter().map(own).collect();
            let mut outputs = node.outputs.clone();
            for id in outputs.iter_mut().filter(|_| number > 0) {
                let copy = graph.new_value(graph.types[*id].clone());
                copies.insert((std::mem::replace(id, copy), stage), copy);
            }
            let moved = || Arc::new(Origin { stage: Some(stage), ..Origin::clone(&node.origin) });
            let origin = match node.origin.stage == Some(stage) {
                true => node.origin.clone(),
                false => {
                    origins.entry((Arc::as_ptr(&node.origin), stage)).or_insert_with(moved).clone()
                }
            };
            graph.nodes.push(Node { inputs, outputs, origin, ..node.clone() });
        }
    }
    for (output, home) in graph.outputs.iter_mut().zip(homes) {
        output.id = copies.get(&(output.id, home)).copied().unwrap_or(output.id);
    }
    Ok(graph)
}

/// Each node's stage, or `None` if it runs wherever it is needed.
fn fixed_stages(graph: &Graph, count: usize) -> Result<Vec<Option<usize>>> {
    let mut values: Vec<Option<usize>> = vec![None; graph.types.len()];
    let mut calls = FxHashMap::<*const Origin, usize>::default();
    let mut choose = |node: &Node| {
        if let Some(stage) = node.origin.stage.filter(|&stage| stage >= count) {
            let error = error!(
                Runtime,
                "its cell has pipeline_stage {stage}, but pipeline_stages is {count}"
            );
            return Err(node.blame(error.with_help("stages count from 0")));
        }
        // Data flows on to later stages, but an update stays with its largest tensor.
        let weight =
            |id: Id| if node.origin.phase == Phase::Forward { 0 } else { graph.types[id].count() };
        let operands = node.inputs.iter().filter_map(|&id| Some((weight(id), values[id]?)));
        let followed = operands.max().map(|(_, stage)| stage);
        let of_forward = || calls.get(&Arc::as_ptr(node.origin.forward.as_ref()?)).copied();
        let stage = match micro::of(node) {
            Some(_) => followed,
            None if node.inputs.is_empty() => None,
            None => node.origin.stage.or_else(of_forward).or(followed),
        };
        node.outputs.iter().for_each(|&id| values[id] = stage);
        if let Some(stage) =
            stage.filter(|_| node.origin.stage.is_none() && super::collective(node).is_none())
        {
            calls.insert(Arc::as_ptr(&node.origin), stage);
        }
        Ok(stage)
    };
    graph.nodes.iter().map(&mut choose).collect()
}

/// Notes the stages on which each value is needed, and gives those on which each node runs.
fn spread_needs(
    graph: &Graph,
    fixed: &[Option<usize>],
    needs: &mut [Stages],
    keeps_unneeded: bool,
) -> Vec<Stages> {
    let mut all = vec![Stages::new(); graph.nodes.len()];
    for ((node, fixed), stages) in graph.nodes.iter().zip(fixed).zip(&mut all).rev() {
        match *fixed {
            Some(stage) => stages.push(stage),
            None => node.outputs.iter().flat_map(|&id| &needs[id]).for_each(|&at| add(stages, at)),
        }
        if stages.is_empty() && keeps_unneeded {
            stages.push(0);
        }
        for &id in &node.inputs {
            stages.iter().for_each(|&stage| add(&mut needs[id], stage));
        }
    }
    all
}

fn add(stages: &mut Stages, stage: usize) {
    if let Err(at) = stages.binary_search(&stage) {
        stages.insert(at, stage);
    }
}
