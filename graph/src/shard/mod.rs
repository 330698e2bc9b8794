//! Turns a graph of whole tensors into the graph that every rank runs on its own slices.
//!
//! Invariant: every operand reaches its node in the layout that the node's factors ask for. So
//! any choice of cuts gives the same values, and the choice decides only what is sent.
//!
//! `attach` turns the user's strategies into pins while the graph is traced, and `choose` picks the
//! other cuts. `supply` brings a value into a layout, by the collectives that `planner` finds.

mod attach;
mod call;
mod carry;
mod choose;
mod local;
pub mod planner;
mod reason;
pub mod reshape;
mod routes;
mod rows;
mod rule;
pub mod search;
mod strategy;
mod sums;
mod supply;

use std::sync::Arc;

use devices::ranks::{Cut, Layout, MeshAxis};
use devices::{Binary, Result, error};
use eager::{Origin, Parallel};
use ops::{Builder, Op, Partials};
use rustc_hash::FxHashMap;

use crate::Graph;
use crate::emitter::Emitter;
use crate::ir::{Id, Ids, Node, Output, Role};
use crate::training::makers;
pub use attach::annotate;
pub use reason::{Cause, Party, Reason};
pub use routes::Routes;
pub use rule::{Layouts, Pin, Rule};
use sums::Flow;
use supply::{Held, Piece};

/// For each value of the graph of whole tensors, the local values that hold it with nothing
/// pending, first as it was made.
pub type Copies = Vec<Vec<(Layout, Id)>>;

/// Each rank holds its own rows.
pub fn batch_layout(ranks: usize, dimensions: usize) -> Layout {
    let mut layout = Layout::replicated(ranks, dimensions);
    layout.cuts[0] = Cut::along(MeshAxis { stride: 1, size: ranks });
    layout
}

pub fn shard(global: &Graph, parallel: Parallel) -> Result<Graph> {
    Ok(shard_mapped(global, parallel)?.0)
}

pub fn shard_mapped(global: &Graph, parallel: Parallel) -> Result<(Graph, Copies)> {
    let mut sharder = Sharder::new(global, parallel);
    // Where the dataset is cut in another way, results are whole.
    let mut tuples = parallel.feeding.dataset_cuts.into_iter().flatten();
    let cuts_rows = tuples.all(|cuts| cuts.first().is_none_or(|&rows| rows == parallel.device_num));
    if cuts_rows {
        sharder.follows_rows = rows::following_rows(global, parallel.device_num);
    }
    for (position, input) in global.inputs.iter().enumerate() {
        match input.role {
            Role::Batch => sharder.decide(position, sharder.natural_layout(input.id)),
            Role::Replicated => sharder.decide(position, sharder.replicated(input.id)),
            Role::Free | Role::Parameter => {}
        }
    }
    sharder.follow_parameter_plans();
    (0..global.nodes.len()).try_for_each(|position| sharder.visit(position))?;
    global.outputs.iter().try_for_each(|output| sharder.give(output))?;
    for input in &global.inputs {
        sharder.store_if_undecided(input.id, &sharder.natural_layout(input.id));
    }
    let settled = |&source: &Id| {
        let pieces = sharder.held[source].copies.iter().filter(|p| p.layout.pending.is_none());
        pieces.map(|piece| (piece.layout.clone(), piece.local)).collect()
    };
    let copies = sharder.sources.iter().map(settled).collect();
    Ok((sharder.local, copies))
}

struct Sharder<'a> {
    global: &'a Graph,
    parallel: Parallel,
    local: Graph,
    /// For each global value, how ranks hold it.
    held: Vec<Held>,
    /// For each global value, the one whose copies it shares: a tied gradient has none of its own.
    sources: Vec<Id>,
    /// For each global value, the position of the node that makes it.
    producers: Vec<Option<usize>>,
    input_positions: FxHashMap<Id, usize>,
    flow: Flow,
    routes: Routes,
    /// The layouts in which each call saw its inputs and outputs, for its gradient to reuse.
    seen: FxHashMap<*const Origin, Vec<(Id, Layout)>>,
    /// For each global value, whether each rank gets its own rows if that is a result.
    follows_rows: Vec<bool>,
}

impl<'a> Sharder<'a> {
    fn new(global: &'a Graph, parallel: Parallel) -> Self {
        let producers = makers(global);
        let positions = global.inputs.iter().enumerate().map(|(at, input)| (input.id, at));
        Self {
            global,
            parallel,
            local: Graph { inputs: global.inputs.clone(), ..Graph::default() },
            held: vec![Held::default(); global.types.len()],
            sources: (0..global.types.len()).collect(),
            producers,
            input_positions: positions.collect(),
            flow: Flow::new(global),
            routes: Routes::default(),
            seen: FxHashMap::default(),
            follows_rows: vec![false; global.types.len()],
        }
    }

    fn rule(&self, position: usize) -> Rule<'a> {
        Rule::of(self.global, &self.global.nodes[position], self.parallel.device_num)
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
        self.held[id].home.clone().or_else(stored).unwrap_or_else(|| self.replicated(id))
    }

    /// Fixes the layout in which an input is stored.
    fn decide(&mut self, position: usize, layout: Layout) {
        let global = self.global.inputs[position].id;
        let id = self.local.new_value(layout.slice_type(&self.global.types[global]));
        self.local.inputs[position].id = id;
        self.local.inputs[position].layout = Some(layout.clone());
        self.held[global].home = Some(layout.clone());
        self.held[global].copies.push(Piece { layout, local: id, began: None });
    }

    fn store_if_undecided(&mut self, id: Id, layout: &Layout) {
        if self.is_undecided(id) {
            self.decide(self.input_positions[&id], layout.clone());
        }
    }

    fn is_undecided(&self, id: Id) -> bool {
        self.producers[id].is_none() && self.held[id].copies.is_empty()
    }

    /// A layout that the user gave a weight itself counts for more than its first user's.
    fn follow_parameter_plans(&mut self) {
        for (position, node) in self.global.nodes.iter().enumerate() {
            if let (Op::Constrain(_), Some(pin)) = (&node.op, &node.pin) {
                let layouts = self.rule(position).layouts(&pin.cuts);
                self.store_if_undecided(node.inputs[0], &layouts.inputs[0]);
            }
        }
    }

    fn visit(&mut self, position: usize) -> Result<()> {
        let node = &self.global.nodes[position];
        match node.op {
            Op::ShardLike(_) => return self.tie_gradient(node),
            Op::Micro(ops::Micro::Last { .. }) => return self.close_carry(node),
            Op::CountReplicas(_) => return self.count_replicas(node),
            Op::Communicate(_) => {
                let cause =
                    error!(Runtime, "a sharded graph cannot hold a collective of the user's");
                return Err(node.blame(cause));
            }
            _ => {}
        }
        let rule = self.rule(position);
        if self.keep_pending(&rule)? || self.put_off(&rule) {
            return Ok(());
        }
        for (at, layout) in node.pin.iter().flat_map(|pin| &pin.stored) {
            self.store_if_undecided(node.inputs[*at], layout);
        }
        let cuts = self.choose(&rule);
        let layouts = Arc::new(rule.layouts(&cuts));
        let mut inputs = Ids::new();
        for (&id, layout) in node.inputs.iter().zip(&layouts.inputs) {
            inputs.push(self.require(id, layout, node)?);
        }
        let start = self.local.nodes.len();
        let outputs = rule.emit(&mut self.local, node, (&cuts, &layouts), &inputs)?;
        self.explain_own_traffic(start, position, &layouts);
        for ((&id, layout), local) in node.outputs.iter().zip(&layouts.outputs).zip(outputs) {
            let shares_rows = rule.factors.partials == Partials::Disjoint;
            self.held[id].home = Some(self.home_for(id, layout, shares_rows));
            self.held[id].copies.push(Piece {
                layout: layout.clone(),
                local,
                began: Some(position),
            });
        }
        self.remember(node, &layouts);
        self.deliver(node)
    }

    /// Where a result settles if nobody asks for a layout.
    fn home_for(&self, id: Id, made: &Layout, shares_rows: bool) -> Layout {
        let (mut home, shape) = (made.settled(), &self.global.types[id].shape);
        if let (Some(pending), Some(rows), true) =
            (&made.pending, home.cuts.first_mut(), shares_rows)
            && rows.is_whole()
            && shape[0].is_multiple_of(pending.over.count())
        {
            *rows = pending.over.clone();
        }
        home
    }

    /// Brings the results into the layouts that the user asked for.
    fn deliver(&mut self, node: &Node) -> Result<()> {
        for (at, layout) in node.pin.iter().flat_map(|pin| &pin.delivered) {
            let id = node.outputs[*at];
            self.require(id, layout, node)?;
            self.held[id].copies.retain(|piece| piece.layout == *layout);
            self.held[id].home = Some(layout.clone());
        }
        let stays_partial = node.pin.as_ref().is_some_and(|pin| pin.stays_partial);
        for &id in &node.outputs {
            // One number can only be all-reduced, so that happens at once, where users expect it.
            if self.global.types[id].rank() == 0 && !stays_partial && !self.flow.awaits_sum[id] {
                self.require(id, &self.replicated(id), node)?;
            }
        }
        Ok(())
    }

    /// Makes a gradient prefer the layout of the value that it belongs to. Only a weight's is moved
    /// there at once. Any other goes straight to where it is needed.
    fn tie_gradient(&mut self, node: &Node) -> Result<()> {
        let (gradient, value, tied) = (node.inputs[0], node.inputs[1], node.outputs[0]);
        let layout = self.natural_layout(value);
        self.held[tied].home = Some(layout.clone());
        if !self.flow.finishes_weight[tied] {
            self.sources[tied] = self.sources[gradient];
            return Ok(());
        }
        let mut local = self.require(gradient, &layout, node)?;
        if self.parallel.gradients_mean {
            let b = Emitter::new(&mut self.local, node);
            local = b.with(Binary::Div, &b.value(local), layout.replicas() as f64)?.id;
        }
        self.held[tied].copies.push(Piece { layout, local, began: None });
        Ok(())
    }

    fn count_replicas(&mut self, node: &Node) -> Result<()> {
        let (loss, id) = (node.inputs[0], node.outputs[0]);
        let (replicas, layout) = (self.natural_layout(loss).replicas() as i64, self.replicated(id));
        let local = Emitter::new(&mut self.local, node).full(replicas, &self.global.types[id])?.id;
        self.held[id].home = Some(layout.clone());
        self.held[id].copies.push(Piece { layout, local, began: None });
        Ok(())
    }

    fn give(&mut self, output: &Output) -> Result<()> {
        if let Some(own) = self.own_parts(output)? {
            self.local.outputs.push(own);
            return Ok(());
        }
        let (id, ranks) = (output.id, self.parallel.device_num);
        let target = output.writes.map(|position| self.global.inputs[position].id);
        let shape = &self.global.types[id].shape;
        let mut per_rank = target.is_none() && self.follows_rows[id];
        let layout = match target {
            Some(target) if !self.is_undecided(target) => self.natural_layout(target),
            _ if per_rank => batch_layout(ranks, shape.len()),
            _ => self.natural_layout(id),
        };
        if let Some((position, target)) = output.writes.zip(target) {
            per_rank = self.global.inputs[position].role == Role::Batch;
            self.store_if_undecided(target, &layout);
        }
        let id = self.require(id, &layout, &self.stand_in_user(id))?;
        let (writes, layout) = (output.writes, Some(layout));
        self.local.outputs.push(Output { id, writes, layout, per_rank });
        Ok(())
    }

    /// What collectives are charged to when a value is returned.
    fn stand_in_user(&self, id: Id) -> Node {
        let for_input = || {
            let origin = Arc::new(Origin::new("Default".into(), None));
            Node::new(ops::Duplicate.into(), Ids::new(), Ids::new(), devices::Device::Cpu, origin)
        };
        self.producers[id].map_or_else(for_input, |at| self.global.nodes[at].clone())
    }
}
