//! Turns a graph of whole tensors into the graph that every rank runs on its own slices.
//!
//! Invariant: every operand reaches its node in the layout that the node's factors ask for. So
//! any choice of cuts gives the same values, and the choice decides only what is sent.
//!
//! `choose` picks the cuts, and `planner` finds the collectives between two layouts.

mod attach;
mod choose;
mod planner;
mod strategy;

use std::sync::Arc;

use devices::ranks::{Collective, Cut, Layout, MeshAxis};
use devices::{Binary, Result, TensorType, error};
use eager::{Origin, Parallel, Phase, Strategy};
use ops::{Communicate, Fill, Op, Operator};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::Graph;
use crate::ir::{Id, Ids, Node, Output, Role};
pub use attach::attach_strategy;
use choose::{Choice, Preference};

/// Each rank holds its own rows.
pub fn batch_layout(ranks: usize, dimensions: usize) -> Layout {
    let mut layout = Layout::replicated(ranks, dimensions);
    layout.cuts[0] = Cut::along(MeshAxis { stride: 1, size: ranks });
    layout
}

pub fn shard(global: &Graph, parallel: Parallel) -> Result<Graph> {
    let mut sharder = Sharder::new(global, parallel);
    for (position, input) in global.inputs.iter().enumerate() {
        match input.role {
            Role::Batch => {
                let layout = batch_layout(parallel.device_num, global.types[input.id].rank());
                sharder.decide(position, layout);
                sharder.follows_batch.insert(input.id);
            }
            Role::Replicated => sharder.decide(position, sharder.replicated(input.id)),
            Role::Free | Role::Parameter => {}
        }
    }
    global.nodes.iter().try_for_each(|node| sharder.visit(node))?;
    global.outputs.iter().try_for_each(|output| sharder.give(output))?;
    for (position, input) in global.inputs.iter().enumerate() {
        if sharder.copies[input.id].is_empty() {
            sharder.decide(position, sharder.natural_layout(input.id));
        }
    }
    Ok(sharder.local)
}

struct Sharder<'a> {
    global: &'a Graph,
    parallel: Parallel,
    local: Graph,
    /// For each global value, the layouts in which ranks hold it, first as it was made.
    /// An input that has none is not decided yet.
    copies: Vec<Vec<(Layout, Id)>>,
    producers: Vec<Option<&'a Node>>,
    input_positions: FxHashMap<Id, usize>,
    /// The layouts in which each call saw its inputs and outputs, for its gradient to reuse.
    seen: FxHashMap<*const Origin, Vec<(Id, Layout)>>,
    /// The values that are computed from the ranks' batches, and not summed up into a weight's
    /// gradient or into one number.
    follows_batch: FxHashSet<Id>,
}

impl<'a> Sharder<'a> {
    fn new(global: &'a Graph, parallel: Parallel) -> Self {
        let mut producers = vec![None; global.types.len()];
        for node in &global.nodes {
            node.outputs.iter().for_each(|&id| producers[id] = Some(node));
        }
        Self {
            global,
            parallel,
            local: Graph { inputs: global.inputs.clone(), ..Graph::default() },
            copies: vec![Vec::new(); global.types.len()],
            producers,
            input_positions: global
                .inputs
                .iter()
                .enumerate()
                .map(|(at, input)| (input.id, at))
                .collect(),
            seen: FxHashMap::default(),
            follows_batch: FxHashSet::default(),
        }
    }

    fn replicated(&self, id: Id) -> Layout {
        Layout::replicated(self.parallel.device_num, self.global.types[id].rank())
    }

    /// The cuts with which a value was made or, for an undecided input, is stored.
    fn natural_layout(&self, id: Id) -> Layout {
        let stored = || {
            let layout = self.global.inputs[*self.input_positions.get(&id)?].layout.clone();
            layout.filter(|layout| layout.ranks == self.parallel.device_num)
        };
        let made = self.copies[id].first().map(|(layout, _)| layout.settled());
        made.or_else(stored).unwrap_or_else(|| self.replicated(id))
    }

    fn decide(&mut self, position: usize, layout: Layout) {
        let global = self.global.inputs[position].id;
        let id = self.local.new_value(layout.slice_type(&self.global.types[global]));
        self.local.inputs[position].id = id;
        self.local.inputs[position].layout = Some(layout.clone());
        self.copies[global].push((layout, id));
    }

    /// The local value that holds `id` in `layout`. Collectives are charged to `user`.
    fn require(&mut self, id: Id, layout: &Layout, user: &Node) -> Result<Id> {
        if self.copies[id].is_empty() {
            self.decide(self.input_positions[&id], layout.clone());
        }
        if let Some((_, local)) = self.copies[id].iter().find(|(held, _)| held == layout) {
            return Ok(*local);
        }
        let (ty, producer) = (&self.global.types[id], self.producers[id]);
        if let Some(node @ Node { op: Op::Fill(fill), .. }) = producer {
            let fill = Fill { value: fill.value, ty: layout.slice_type(ty) };
            return Ok(self.local.emit(fill.into(), &[], node)?[0]);
        }
        let route =
            |(from, local): &(Layout, Id)| (planner::plan(ty, from, layout), from.clone(), *local);
        let routes = self.copies[id].iter().map(route);
        let cheapest =
            routes.min_by_key(|(steps, from, _)| (bytes_sent(ty, from, steps), steps.len()));
        let (steps, _, mut local) = cheapest.expect("the value has been made");
        let device = producer.map_or_else(
            || self.global.inputs[self.input_positions[&id]].device,
            |node| node.device,
        );
        for planner::Step { collective, layout } in steps {
            // Finishing a reduction is part of the operator that began it.
            let finishes = matches!(
                collective,
                Collective::AllReduce { .. } | Collective::ReduceScatter { .. }
            );
            let charged = Node { device, ..producer.filter(|_| finishes).unwrap_or(user).clone() };
            local =
                self.local.emit(Communicate(Arc::new(collective)).into(), &[local], &charged)?[0];
            self.copies[id].push((layout, local));
        }
        Ok(local)
    }

    fn visit(&mut self, node: &Node) -> Result<()> {
        // A gradient follows the batch if the value that it belongs to does.
        let sources = &node.inputs[usize::from(matches!(node.op, Op::ShardLike(_)))..];
        if sources.iter().any(|id| self.follows_batch.contains(id)) {
            let types = &self.global.types;
            self.follows_batch.extend(node.outputs.iter().filter(|&&id| types[id].rank() > 0));
        }
        match node.op {
            Op::ShardLike(_) => return self.tie_gradient(node),
            Op::Communicate(_) => {
                return Err(node.blame(error!(
                    Runtime,
                    "a sharded graph cannot hold a collective of the user's"
                )));
            }
            _ => {}
        }
        let choice = self.choose(node).map_err(|error| node.blame(error))?;
        let mut inputs = Ids::new();
        for (&id, layout) in node.inputs.iter().zip(&choice.inputs) {
            inputs.push(self.require(id, layout, node)?);
        }
        let mut op = node.op.clone();
        if let Some((&id, layout)) = node.outputs.first().zip(choice.outputs.first()) {
            op.localize(&layout.slice_type(&self.global.types[id]).shape);
        }
        let outputs = self.local.emit(op, &inputs, node)?;
        let counts = |layout: &Layout| layout.cuts.iter().map(|cut| cut.count() as i64).collect();
        let got = Strategy { inputs: choice.inputs.iter().map(counts).collect(), outputs: None };
        self.local.nodes.last_mut().expect("it was just added").strategy =
            (!inputs.is_empty()).then(|| Arc::new(got));
        for ((&id, layout), local) in node.outputs.iter().zip(&choice.outputs).zip(outputs) {
            self.copies[id].push((layout.clone(), local));
        }
        for (&id, layout) in node.outputs.iter().zip(&choice.delivered) {
            self.require(id, layout, node)?;
            self.copies[id].retain(|(held, _)| held == layout);
        }
        for &id in node.outputs.iter().filter(|&&id| self.global.types[id].rank() == 0) {
            // One number can only be all-reduced, so that happens at once, where users expect it.
            self.require(id, &self.replicated(id), node)?;
        }
        let made = node.outputs.iter().copied().zip(choice.outputs.iter().map(Layout::settled));
        let seen =
            node.inputs.iter().copied().zip(choice.inputs.iter().map(Layout::settled)).chain(made);
        self.seen.entry(Arc::as_ptr(&node.origin)).or_default().extend(seen);
        Ok(())
    }

    fn choose(&self, node: &Node) -> Result<Choice> {
        if let Some(choice) = self.sum_of_partial_sums(node) {
            return Ok(choice);
        }
        let forward =
            node.origin.forward.as_ref().and_then(|call| self.seen.get(&Arc::as_ptr(call)));
        let prefer = |&id: &Id| match forward.into_iter().flatten().find(|(seen, _)| *seen == id) {
            Some((_, layout)) => Preference { layout: layout.clone(), from_forward: true },
            None => Preference { layout: self.natural_layout(id), from_forward: false },
        };
        let preferences: Vec<_> = node.inputs.iter().map(prefer).collect();
        choose::choose(self.global, node, self.parallel.device_num, &preferences)
    }

    /// Gradients that await the same reduction are added first, so that it happens once.
    fn sum_of_partial_sums(&self, node: &Node) -> Option<Choice> {
        let (Op::Binary(Binary::Add), Phase::Backward) = (&node.op, node.origin.phase) else {
            return None;
        };
        let [x, y] =
            [0, 1].map(|at| self.copies[node.inputs[at]].first().map(|(layout, _)| layout));
        let same_types = self.global.types[node.inputs[0]] == self.global.types[node.inputs[1]];
        let is_partial_sum = x?.pending.as_ref()?.reduction == devices::Reduction::Sum;
        let layout = x.filter(|_| x == y && same_types && is_partial_sum)?.clone();
        Some(Choice {
            inputs: vec![layout.clone(); 2],
            outputs: vec![layout],
            delivered: Vec::new(),
        })
    }

    /// Gives a gradient the layout of the value that it belongs to.
    fn tie_gradient(&mut self, node: &Node) -> Result<()> {
        let (gradient, value, tied) = (node.inputs[0], node.inputs[1], node.outputs[0]);
        let layout = self.natural_layout(value);
        let mut local = self.require(gradient, &layout, node)?;
        if self.parallel.gradients_mean && self.is_parameter(value) {
            let ty = TensorType::new(&[], self.global.types[value].dtype);
            let replicas = Fill { value: (layout.replicas() as i64).into(), ty };
            let replicas = self.local.emit(replicas.into(), &[], node)?[0];
            local = self.local.emit(Binary::Div.into(), &[local, replicas], node)?[0];
        }
        self.copies[tied].push((layout, local));
        Ok(())
    }

    fn is_parameter(&self, id: Id) -> bool {
        self.input_positions
            .get(&id)
            .is_some_and(|&at| self.global.inputs[at].role == Role::Parameter)
    }

    fn give(&mut self, output: &Output) -> Result<()> {
        let (id, ranks) = (output.id, self.parallel.device_num);
        let target = output.writes.map(|position| self.global.inputs[position].id);
        let shape = &self.global.types[id].shape;
        let mut per_rank =
            target.is_none() && self.follows_batch.contains(&id) && shape[0].is_multiple_of(ranks);
        let layout = match target {
            Some(target) if !self.copies[target].is_empty() => self.natural_layout(target),
            _ if per_rank => batch_layout(ranks, shape.len()),
            _ => self.natural_layout(id),
        };
        if let Some(position) = output.writes {
            per_rank = self.global.inputs[position].role == Role::Batch;
            if self.copies[self.global.inputs[position].id].is_empty() {
                self.decide(position, layout.clone());
            }
        }
        let user = self.producers[id].cloned().unwrap_or_else(|| self.stand_in_node());
        let id = self.require(id, &layout, &user)?;
        self.local.outputs.push(Output {
            id,
            writes: output.writes,
            layout: Some(layout),
            per_rank,
        });
        Ok(())
    }

    /// What collectives are charged to when an input is returned as it is.
    fn stand_in_node(&self) -> Node {
        let origin = Origin::new("Default".into(), None);
        let (op, device) = (ops::Duplicate.into(), devices::Device::Cpu);
        Node::new(op, Ids::new(), Ids::new(), device, Arc::new(origin))
    }
}

fn bytes_sent(ty: &TensorType, from: &Layout, steps: &[planner::Step]) -> usize {
    let before = std::iter::once(from).chain(steps.iter().map(|step| &step.layout));
    steps
        .iter()
        .zip(before)
        .map(|(step, layout)| step.collective.bytes_sent(&layout.slice_type(ty)))
        .sum()
}
