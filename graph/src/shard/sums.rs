//! Adds partial sums up before they are reduced, so that one collective finishes them all.
//!
//! A value that feeds several products, as an attention layer's input feeds the queries, keys and
//! values, gets a partial gradient from each. Those are kept pending through the linear operators
//! on their way to the sum. Terms in other layouts wait beside them.

use std::sync::Arc;

use devices::ranks::Layout;
use devices::{Binary, Reduction, Result};
use eager::Phase;
use ops::{Builder, Op, Operator};

use super::{Layouts, Piece, Rule, Sharder, reshape};
use crate::Graph;
use crate::emitter::Emitter;
use crate::ir::{Id, Node, Output, Role};

/// What will become of each value of a graph.
pub struct Flow {
    /// Whether its only use is to be added to other gradients or to be a weight's gradient,
    /// perhaps after linear operators.
    pub awaits_sum: Vec<bool>,
    /// Whether it is a weight's finished gradient.
    pub finishes_weight: Vec<bool>,
    /// For a tied gradient, the value that it belongs to.
    pub tied_to: Vec<Option<Id>>,
}

fn adds_gradients(graph: &Graph, node: &Node) -> bool {
    matches!((&node.op, node.origin.phase), (Op::Binary(Binary::Add), Phase::Backward))
        && graph.types[node.inputs[0]] == graph.types[node.inputs[1]]
}

impl Flow {
    pub fn new(graph: &Graph) -> Self {
        let (count, mut uses) = (graph.types.len(), graph.use_counts());
        let (mut is_weight, mut tied_to) = (vec![false; count], vec![None; count]);
        graph.inputs.iter().for_each(|input| is_weight[input.id] = input.role == Role::Parameter);
        for node in graph.nodes.iter().filter(|node| matches!(node.op, Op::ShardLike(_))) {
            uses[node.inputs[1]] -= 1;
            tied_to[node.outputs[0]] = Some(node.inputs[1]);
        }
        let (mut awaits_sum, mut finishes_weight) = (vec![false; count], vec![false; count]);
        // The value of whose gradient each is a part. A composition's parts tie one more than once.
        let mut part_of: Vec<Option<Id>> = vec![None; count];
        for node in graph.nodes.iter().rev().filter(|node| node.origin.phase == Phase::Backward) {
            let &[y] = &node.outputs[..] else { continue };
            let is_linear = || {
                let [inputs, outputs] =
                    [&node.inputs, &node.outputs].map(|ids| graph.types_of(ids));
                node.op.factors(&inputs, &outputs).is_some_and(|factors| factors.is_linear)
            };
            if let Some(value) = tied_to[y] {
                finishes_weight[y] = is_weight[value] && part_of[y] != Some(value);
                let gradient = node.inputs[0];
                awaits_sum[gradient] = uses[gradient] == 1 && (finishes_weight[y] || awaits_sum[y]);
                part_of[gradient] = Some(value);
            } else if adds_gradients(graph, node) || (awaits_sum[y] && is_linear()) {
                for &x in &node.inputs {
                    (awaits_sum[x], part_of[x]) = (uses[x] == 1, part_of[y]);
                }
            } else if matches!(node.op, Op::Micro(_) | Op::Transfer(_)) {
                part_of[node.inputs[0]] = part_of[y];
            }
        }
        Self { awaits_sum, finishes_weight, tied_to }
    }
}

fn owes_sum(piece: &Piece) -> bool {
    piece.layout.pending.as_ref().is_some_and(|pending| pending.reduction == Reduction::Sum)
}

impl Sharder<'_> {
    /// The parts of `id`, if a sum is still pending in it and nothing else will ask for it.
    fn pending_terms(&self, id: Id) -> Option<Vec<Piece>> {
        let source = self.sources[id];
        let held = &self.held[source];
        let terms = if held.copies.is_empty() { &held.terms } else { &held.copies };
        let is_untouched = held.copies.len() <= 1 && terms.iter().any(owes_sum);
        (self.flow.awaits_sum[id] && self.flow.awaits_sum[source] && is_untouched)
            .then(|| terms.clone())
    }

    /// Runs the node on its operands' terms, if it can. Returns whether it did.
    pub(super) fn keep_pending(&mut self, rule: &Rule) -> Result<bool> {
        let node = rule.node;
        if node.origin.phase != Phase::Backward || node.pin.is_some() {
            return Ok(false);
        }
        let terms = match () {
            () if adds_gradients(self.global, node) => self.joined_terms(node)?,
            () if rule.factors.is_linear => self.mapped_terms(rule)?,
            () => None,
        };
        let Some(terms) = terms else { return Ok(false) };
        let held = &mut self.held[node.outputs[0]];
        held.home = Some(terms[0].layout.settled());
        let place = if terms.len() == 1 { &mut held.copies } else { &mut held.terms };
        *place = terms;
        Ok(true)
    }

    fn joined_terms(&mut self, node: &Node) -> Result<Option<Vec<Piece>>> {
        let operands = [0, 1].map(|at| self.pending_terms(node.inputs[at]));
        let Some(leading) = operands.iter().flatten().flatten().next().cloned() else {
            return Ok(None);
        };
        let mut sum: Vec<Piece> = Vec::new();
        for (&id, terms) in node.inputs.iter().zip(operands) {
            let terms = match terms {
                Some(terms) => terms,
                None => {
                    let copies = &self.held[self.sources[id]].copies;
                    let settled = copies.iter().find(|piece| piece.layout.pending.is_none());
                    let layout = settled.unwrap_or(&leading).layout.settled();
                    vec![Piece { local: self.require(id, &layout, node)?, layout, began: None }]
                }
            };
            for term in terms {
                match sum.iter_mut().find(|earlier| earlier.layout == term.layout) {
                    Some(earlier) => {
                        let operands = [earlier.local, term.local];
                        earlier.local = self.local.emit(node.op.clone(), &operands, node)?[0];
                        earlier.began = earlier.began.max(term.began);
                    }
                    None => sum.push(term),
                }
            }
        }
        Ok(Some(sum))
    }

    fn mapped_terms(&mut self, rule: &Rule) -> Result<Option<Vec<Piece>>> {
        let node = rule.node;
        let Some(terms) = self.pending_terms(node.inputs[0]) else { return Ok(None) };
        let plan = |term: &Piece| {
            let cuts = rule.adopt([(&rule.factors.inputs[0], &term.layout)]);
            let made = match node.op {
                Op::Reshape(_) => {
                    reshape::carry(&rule.inputs[0].shape, &rule.outputs[0].shape, &term.layout)?
                }
                _ => {
                    let Layouts { inputs, mut outputs } = rule.layouts(&cuts);
                    let made =
                        (inputs[0].cuts == term.layout.cuts).then(|| outputs.swap_remove(0))?;
                    Layout { pending: term.layout.pending.clone(), ..made }
                }
            };
            Some((
                cuts,
                Arc::new(Layouts { inputs: vec![term.layout.clone()], outputs: vec![made] }),
            ))
        };
        let Some(plans) = terms.iter().map(plan).collect::<Option<Vec<_>>>() else {
            return Ok(None);
        };
        let apply = |(term, (cuts, layouts)): (&Piece, &(Vec<_>, Arc<Layouts>))| {
            let local = rule.emit(&mut self.local, node, (cuts, layouts), &[term.local])?[0];
            Ok(Piece { layout: layouts.outputs[0].clone(), local, began: term.began })
        };
        terms.iter().zip(&plans).map(apply).collect::<Result<_>>().map(Some)
    }

    /// Gives a value that is held as terms its first copy.
    pub(super) fn add_terms(&mut self, id: Id, layout: &Layout, user: &Node) -> Result<()> {
        let producer = &self.global.nodes[self.producers[id].expect("only results have terms")];
        let beside = Node { device: producer.device, ..user.clone() };
        let mut sum = None;
        for term in std::mem::take(&mut self.held[id].terms) {
            let route = self.routes.between(&self.global.types[id], &term.layout, layout);
            let moved = self.travel(id, &term, &route, user)?.pop().unwrap_or(term).local;
            sum = Some(match sum {
                Some(sum) => self.local.emit(Binary::Add.into(), &[sum, moved], &beside)?[0],
                None => moved,
            });
        }
        let local = sum.expect("a value with no copy has terms");
        self.held[id].copies.push(Piece { layout: layout.clone(), local, began: None });
        Ok(())
    }

    /// The output as each rank's own part, if it is a `cross_batch` reduction that nothing finished.
    pub(super) fn own_parts(&mut self, output: &Output) -> Result<Option<Output>> {
        let node = self.producers[output.id].map(|position| &self.global.nodes[position]);
        let stays = |node: &&Node| node.pin.as_ref().is_some_and(|pin| pin.stays_partial);
        let (Some(node), [piece], None) =
            (node.filter(stays), &self.held[output.id].copies[..], output.writes)
        else {
            return Ok(None);
        };
        let Some(pending) = &piece.layout.pending else { return Ok(None) };
        let b = Emitter::new(&mut self.local, node);
        let mut own = b.value(piece.local);
        if let Op::Mean(_) = node.op {
            // A partial mean is divided by the count of the whole.
            own = b.with(Binary::Mul, &own, pending.over.count() as f64)?;
        }
        let id = b.cast(&own, self.global.types[output.id].dtype)?.id;
        Ok(Some(Output { id, writes: None, layout: Some(piece.layout.settled()), per_rank: true }))
    }
}
