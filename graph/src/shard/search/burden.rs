//! The work and the memory that depend on each call's cuts: its own, its gradient's, and the
//! update's of the weights that it stores.
//!
//! Every dimension of those tensors is traced back to a factor of the call, once. A rank's share
//! under any cuts then follows by division.

use std::sync::Arc;

use devices::TensorType;
use devices::ranks::Cut;
use eager::{Origin, Phase};
use ops::{Dims, Form, Op, Operator};
use rustc_hash::FxHashMap;

use super::network::{End, Outline, Port, Subject, is_tie, repeats};
use crate::cost;
use crate::ir::{Id, Node};

#[derive(Clone, Default, PartialEq, Eq, Hash)]
pub struct Burden {
    pub work: Vec<Work>,
    /// What is alive when the whole graph holds most. A rank's peak is no less than its share.
    pub held: Vec<Tensor>,
    pub is_differentiated: bool,
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Work {
    pub op: Op,
    pub repeats: usize,
    pub inputs: Vec<Tensor>,
    pub outputs: Vec<Tensor>,
}

/// A whole tensor, with the call's factor on each dimension.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Tensor {
    ty: TensorType,
    dims: Dims,
}

impl Tensor {
    pub fn share(&self, cuts: &[Cut]) -> TensorType {
        let count = |factor: &Option<usize>| factor.map_or(1, |factor| cuts[factor].count());
        let sizes = self.ty.shape.iter().zip(&self.dims);
        let shape = sizes.map(|(size, factor)| size.div_ceil(count(factor))).collect();
        TensorType { shape, dtype: self.ty.dtype }
    }
}

struct Ledger<'a> {
    outline: &'a Outline<'a>,
    burdens: Vec<Burden>,
    calls: FxHashMap<*const Origin, usize>,
    /// The factors of each call's inputs.
    operands: Vec<Vec<Dims>>,
    /// For each value, the call that decides how it is made.
    owners: Vec<Option<(usize, Dims)>>,
    /// For each value, the one whose memory it lies in.
    bases: Vec<Id>,
    /// For each base, how its last reader has it, which is the copy that stays alive.
    kept: Vec<Option<(usize, Tensor)>>,
}

pub fn of_calls<'a>(outline: &'a Outline<'a>) -> Vec<Burden> {
    let Outline { graph, calls, original, .. } = outline;
    let mut ledger = Ledger {
        outline,
        burdens: vec![Burden::default(); calls.len()],
        calls: FxHashMap::default(),
        operands: vec![Vec::new(); calls.len()],
        owners: vec![None; graph.types.len()],
        bases: original.clone(),
        kept: vec![None; graph.types.len()],
    };
    graph.nodes.iter().enumerate().for_each(|(at, node)| ledger.enter(at, node));
    ledger.charge_memory();
    ledger.burdens
}

impl<'a> Ledger<'a> {
    fn enter(&mut self, at: usize, node: &'a Node) {
        let Outline { graph, original, is_live, .. } = self.outline;
        if matches!(node.op, Op::ShardLike(_) | Op::GradientOf(_))
            || matches!(node.op.form(), Form::View)
        {
            self.bases[node.outputs[0]] = self.bases[node.inputs[0]];
        }
        if is_tie(node) {
            self.owners[node.outputs[0]] = self.owners[original[node.inputs[1]]].clone();
            return;
        }
        let found = match self.outline.call_of_node[at] {
            Some(call) => self.as_call(node, call),
            None if is_live[at] => self.as_follower(node),
            None => None,
        };
        let Some((call, inputs, outputs)) = found else { return };
        for (&id, dims) in node.outputs.iter().zip(&outputs) {
            self.owners[id] = Some((call, dims.clone()));
        }
        if !is_live[at] {
            return;
        }
        self.burdens[call].is_differentiated |= node.origin.phase == Phase::Backward;
        if cost::is_free(&node.op) {
            return;
        }
        let tensors = |ids: &[Id], dims: Vec<Dims>| -> Vec<Tensor> {
            let tensor = |(&id, dims): (&Id, Dims)| Tensor { ty: graph.types[id].clone(), dims };
            ids.iter().zip(dims).map(tensor).collect()
        };
        let (inputs, outputs) = (tensors(&node.inputs, inputs), tensors(&node.outputs, outputs));
        for (&id, tensor) in node.inputs.iter().zip(&inputs) {
            let base = self.bases[id];
            let is_first_or_earlier =
                node.origin.phase != Phase::Update || self.kept[base].is_none();
            if is_first_or_earlier && graph.types[base].count() == tensor.ty.count() {
                self.kept[base] = Some((call, tensor.clone()));
            }
        }
        self.burdens[call].work.push(Work {
            op: node.op.clone(),
            repeats: repeats(node),
            inputs,
            outputs,
        });
    }

    /// The call with the factors of the node's inputs and outputs, unless it repeats another.
    fn as_call(&mut self, node: &'a Node, call: usize) -> Option<(usize, Vec<Dims>, Vec<Dims>)> {
        self.calls.insert(Arc::as_ptr(&node.origin), call);
        if node.outputs.first().is_some_and(|&id| self.outline.original[id] != id) {
            return None;
        }
        let factors = self.outline.rule(node).factors;
        for (index, (&id, dims)) in node.inputs.iter().zip(&factors.inputs).enumerate() {
            if self.outline.sources[id] == Some(Port { call, end: End::Stores(index) }) {
                self.owners[id] = Some((call, dims.clone()));
            }
        }
        self.operands[call] = factors.inputs.clone();
        Some((call, factors.inputs, factors.outputs))
    }

    /// As [`Self::as_call`], for a node that takes its cuts from its operands.
    fn as_follower(&self, node: &'a Node) -> Option<(usize, Vec<Dims>, Vec<Dims>)> {
        let Outline { graph, original, calls, .. } = self.outline;
        let owner = |id: &Id| self.owners[original[*id]].as_ref();
        let forward = std::iter::successors(node.origin.forward.as_ref(), |o| o.forward.as_ref());
        let call = forward.filter_map(|origin| self.calls.get(&Arc::as_ptr(origin))).next();
        let first_cut = node.inputs.iter().filter_map(owner).find(|(_, dims)| !dims.is_empty());
        let call = *call.or(first_cut.map(|(call, _)| call))?;
        let call_inputs = &graph.nodes[*calls[call].1.first()?].inputs;
        let factors = self.outline.rule(node).factors;
        let mut meanings = vec![None; factors.count()];
        for (id, own) in node.inputs.iter().zip(&factors.inputs) {
            let operand = call_inputs.iter().position(|&input| original[input] == original[*id]);
            let made = owner(id).filter(|(by, _)| *by == call).map(|(_, dims)| dims);
            let dims = operand.map(|index| &self.operands[call][index]).or(made);
            for (own, &meaning) in own.iter().zip(dims.into_iter().flatten()) {
                if let Some(own) = *own {
                    meanings[own] = meanings[own].or(meaning);
                }
            }
        }
        let translate = |all: &[Dims]| -> Vec<Dims> {
            all.iter().map(|dims| dims.iter().map(|own| meanings[(*own)?]).collect()).collect()
        };
        Some((call, translate(&factors.inputs), translate(&factors.outputs)))
    }

    fn charge_memory(&mut self) {
        let Outline { graph, calls, sources, .. } = self.outline;
        for id in self.alive_at_peak() {
            let ty = graph.types[id].clone();
            let given = sources[id].and_then(|Port { call, .. }| match &calls[call].0 {
                Subject::Given(layout) => Some((call, layout.slice_type(&ty))),
                Subject::Node(_) => None,
            });
            let given = given.map(|(call, ty)| (call, Tensor { dims: vec![None; ty.rank()], ty }));
            let made = self.owners[id].take().map(|(call, dims)| (call, Tensor { ty, dims }));
            if let Some((call, tensor)) = given.or(self.kept[id].take()).or(made) {
                self.burdens[call].held.push(tensor);
            }
        }
    }

    /// The inputs that are read, and the bases that are alive between two nodes when most is.
    fn alive_at_peak(&self) -> Vec<Id> {
        let Outline { graph, is_live, .. } = self.outline;
        let mut lives: Vec<Option<(usize, usize)>> = vec![None; graph.types.len()];
        graph.inputs.iter().for_each(|input| lives[input.id] = Some((0, 0)));
        for (at, node) in graph.nodes.iter().enumerate().filter(|(at, _)| is_live[*at]) {
            for &id in &node.inputs[..if is_tie(node) { 1 } else { node.inputs.len() }] {
                if let Some((first, last)) = &mut lives[self.bases[id]] {
                    *last = if *first == 0 { graph.nodes.len() + 1 } else { at + 1 };
                }
            }
            if !cost::is_free(&node.op) {
                node.outputs.iter().for_each(|&id| lives[id] = Some((at + 1, at + 1)));
            }
        }
        for result in graph.outputs.iter().filter(|output| output.writes.is_none()) {
            if let Some(life) = &mut lives[self.bases[result.id]] {
                *life = (0, graph.nodes.len() + 1);
            }
        }
        let mut changes = vec![0.0; graph.nodes.len() + 2];
        for (life, ty) in lives.iter().zip(&graph.types) {
            if let Some((first, last)) = *life {
                changes[first] += ty.bytes() as f64;
                changes[last] -= ty.bytes() as f64;
            }
        }
        let (mut held, mut most, mut peak) = (0.0, 0.0, 0);
        for (moment, change) in changes.into_iter().enumerate() {
            held += change;
            if held > most {
                (most, peak) = (held, moment);
            }
        }
        let is_alive =
            |id: &Id| lives[*id].is_some_and(|(first, last)| (first..last).contains(&peak));
        (0..lives.len()).filter(is_alive).collect()
    }
}
