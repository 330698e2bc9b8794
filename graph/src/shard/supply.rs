//! Brings a value into the layout that a node asks for.
//!
//! Some values wait until they are asked for, and are then made in that layout. So a rank draws
//! only its own random numbers, and a weight behind a cast is stored as the cast's user needs it.

use std::sync::Arc;

use devices::Result;
use devices::ranks::{Collective, Layout};
use eager::Phase;
use ops::{AcrossRanks, Builder, Form, Op, Operator};

use super::local::held_dtype;
use super::routes::Route;
use super::{Cause, Layouts, Party, Reason, Rule, Sharder, reshape};
use crate::emitter::Emitter;
use crate::ir::{Id, Ids, Node};

/// A chain of waiting values is made by recursion, so its length is bounded.
const LONGEST_WAIT: usize = 32;

#[derive(Clone, Default)]
pub struct Held {
    /// The layout that it takes if none is asked for. `None` for an undecided input.
    pub home: Option<Layout>,
    /// Each is the whole value, first as it was made.
    pub copies: Vec<Piece>,
    /// Until it has a copy: parts, in different layouts, whose sum it is.
    pub terms: Vec<Piece>,
    pub wait: Option<Wait>,
}

#[derive(Clone)]
pub struct Piece {
    pub layout: Layout,
    pub local: Id,
    /// The position of the node that left the reduction which is pending.
    pub began: Option<usize>,
}

/// The value's node has not been written out.
#[derive(Clone, Copy)]
pub struct Wait {
    /// Whether no input that it follows has a layout yet.
    is_open: bool,
    /// Whether it is made again for each layout, since that sends no more than moving it would.
    repeats: bool,
    /// How many waiting values lead up to it.
    depth: usize,
}

impl Sharder<'_> {
    /// Leaves a node that adapts to its neighbours until its result is asked for, if that can help.
    pub(super) fn put_off(&mut self, rule: &Rule) -> bool {
        let node = rule.node;
        // An optimizer's state has no layout until it meets a gradient, as in `0.9 * state + gradient`.
        let is_formula = node.origin.phase == Phase::Update
            && matches!(node.op, Op::Unary(_) | Op::Binary(_) | Op::Select(_));
        let adapts = rule.factors.follows || is_formula;
        let (&[id], None, true) = (&node.outputs[..], &node.pin, adapts) else {
            return false;
        };
        let can_be_cut = |&at: &usize| rule.factors.inputs[at].iter().any(Option::is_some);
        let carriers = || (0..node.inputs.len()).filter(can_be_cut).map(|at| node.inputs[at]);
        let wait_of = |id: Id| self.held[self.sources[id]].wait;
        let is_open =
            |id: Id| self.is_undecided(id) || wait_of(id).is_some_and(|wait| wait.is_open);
        let is_view = matches!(node.op.form(), Form::View);
        let wait = Wait {
            is_open: if is_view { is_open(node.inputs[0]) } else { carriers().all(is_open) },
            repeats: is_view || carriers().next().is_none(),
            depth: node
                .inputs
                .iter()
                .filter_map(|&id| wait_of(id))
                .map(|w| w.depth + 1)
                .max()
                .unwrap_or(0),
        };
        let is_single = rule.outputs[0].count() <= 1 && !node.inputs.is_empty();
        // The borders of a loop over micro-batches stay where they were traced.
        let stays = is_single || matches!(node.op, Op::Micro(_));
        if !(wait.is_open || wait.repeats) || wait.depth > LONGEST_WAIT || stays {
            return false;
        }
        self.held[id].home = Some(match node.op {
            Op::Reshape(_) => {
                let natural = self.natural_layout(node.inputs[0]);
                let [_, carried] =
                    reshape::nearest(&rule.inputs[0].shape, &rule.outputs[0].shape, &natural);
                carried
            }
            _ => rule.layouts(&self.choose(rule)).outputs.swap_remove(0),
        });
        self.held[id].wait = Some(wait);
        true
    }

    /// The local value that holds `id` in `layout`. Collectives are charged to `user`.
    pub(super) fn require(&mut self, id: Id, layout: &Layout, user: &Node) -> Result<Id> {
        let id = self.sources[id];
        self.store_if_undecided(id, layout);
        if self.copy_in(id, layout).is_none() {
            if let Some(wait) = self.held[id].wait {
                self.make(id, wait, layout, user)?;
            } else if self.held[id].copies.is_empty() {
                self.add_terms(id, layout, user)?;
            }
        }
        if let Some(local) = self.copy_in(id, layout) {
            return Ok(local);
        }
        let (ty, routes) = (&self.global.types[id], &mut self.routes);
        let offers = self.held[id]
            .copies
            .iter()
            .map(|from| (routes.between(ty, &from.layout, layout), from));
        let cheapest = offers.min_by_key(|(route, _)| (route.bytes, route.steps.len()));
        let (route, from) =
            cheapest.map(|(route, from)| (route, from.clone())).expect("it has been made");
        let passed = self.travel(id, &from, &route, user)?;
        self.held[id].copies.extend(passed);
        Ok(self.held[id].copies.last().expect("the route has a step").local)
    }

    fn copy_in(&self, id: Id, layout: &Layout) -> Option<Id> {
        self.held[id].copies.iter().find(|piece| piece.layout == *layout).map(|piece| piece.local)
    }

    /// Writes out a waiting value's node, for a layout as near to `wanted` as it can give.
    fn make(&mut self, id: Id, wait: Wait, wanted: &Layout, user: &Node) -> Result<()> {
        let rule = self.rule(self.producers[id].expect("only results wait"));
        let (node, mut cuts) = (rule.node, rule.adopt([(&rule.factors.outputs[0], wanted)]));
        let mut layouts = rule.layouts(&cuts);
        if let Op::Reshape(_) = node.op {
            let (from, to) = (&rule.inputs[0].shape, &rule.outputs[0].shape);
            let [mut made, mut operand] = reshape::nearest(to, from, wanted);
            if made != *wanted && !wait.is_open {
                [made, operand] = reshape::nearest(to, from, &self.natural_layout(id));
            }
            cuts = rule.adopt([(&rule.factors.inputs[0], &operand)]);
            layouts = Layouts { inputs: vec![operand], outputs: vec![made] };
        }
        let (made, layouts) = (layouts.outputs[0].clone(), Arc::new(layouts));
        if self.copy_in(id, &made).is_some() {
            return Ok(());
        }
        let (start, mut inputs) = (self.local.nodes.len(), Ids::new());
        for (&operand, layout) in node.inputs.iter().zip(&layouts.inputs) {
            inputs.push(self.require(operand, layout, user)?);
        }
        // It cannot stand in an earlier phase or stage than the collectives that feed it.
        let is_users = |made: &Node| Arc::ptr_eq(&made.origin, &user.origin);
        let is_late = node.origin.phase != user.origin.phase
            || self.local.nodes[start..].iter().any(is_users);
        let origin = if is_late { &user.origin } else { &node.origin };
        let beside = Node { origin: origin.clone(), ..node.clone() };
        let local = rule.emit(&mut self.local, &beside, (&cuts, &layouts), &inputs)?[0];
        self.remember(node, &layouts);
        let held = &mut self.held[id];
        if wait.is_open {
            held.home = Some(made.clone());
        }
        held.wait = wait.repeats.then_some(Wait { is_open: false, ..wait });
        held.copies.push(Piece { layout: made, local, began: None });
        Ok(())
    }

    /// Takes a piece of `id` along `route`, and gives it as it is after each step.
    pub(super) fn travel(
        &mut self,
        id: Id,
        from: &Piece,
        route: &Route,
        user: &Node,
    ) -> Result<Vec<Piece>> {
        let (global, mut local, mut passed) = (self.global, from.local, Vec::new());
        let device = match self.producers[id] {
            Some(position) => global.nodes[position].device,
            None => global.inputs[self.input_positions[&id]].device,
        };
        for step in &route.steps {
            // Finishing a reduction is part of the operator that began it.
            let finishes = matches!(
                step.collective,
                Collective::AllReduce { .. } | Collective::ReduceScatter { .. }
            );
            let began = from.began.filter(|_| finishes);
            let charged = Node { device, ..began.map_or(user, |at| &global.nodes[at]).clone() };
            let (position, b) = (self.local.nodes.len(), Emitter::new(&mut self.local, &charged));
            let moved = b.communicate(step.collective.clone(), &b.value(local))?;
            local = b.cast(&moved, held_dtype(global.types[id].dtype, &step.layout))?.id;
            self.local.nodes[position].reason = Some(Arc::new(Reason {
                cause: if finishes { Cause::Finishes } else { Cause::Moves },
                value: id,
                producer: began.or(self.producers[id]).map(|at| self.party(at)),
                consumer: self.position_of(user).map(|at| self.party(at)),
                from: from.layout.clone(),
                to: route.steps[route.steps.len() - 1].layout.clone(),
            }));
            passed.push(Piece { layout: step.layout.clone(), local, began: from.began });
        }
        Ok(passed)
    }

    /// Gives a reason to the collectives among the local nodes from `start` on, which one node made.
    pub(super) fn explain_own_traffic(&mut self, start: usize, position: usize, layouts: &Layouts) {
        for at in start..self.local.nodes.len() {
            if let Op::Communicate(_) = self.local.nodes[at].op {
                let value = self.global.nodes[position].inputs[0];
                self.local.nodes[at].reason = Some(Arc::new(Reason {
                    cause: Cause::Serves,
                    value,
                    producer: self.producers[value].map(|at| self.party(at)),
                    consumer: Some(self.party(position)),
                    from: layouts.inputs[0].clone(),
                    to: layouts.inputs[0].clone(),
                }));
            }
        }
    }

    /// `None` for a stand-in, and for the node that ties a gradient.
    fn position_of(&self, user: &Node) -> Option<usize> {
        let is_itself = |&at: &usize| std::ptr::eq(&self.global.nodes[at], user);
        let position = self.producers.get(*user.outputs.first()?)?.filter(is_itself);
        position.filter(|_| !matches!(user.op, Op::ShardLike(_)))
    }

    fn party(&self, position: usize) -> Party {
        let node = &self.global.nodes[position];
        Party { operator: node.label, origin: node.origin.clone(), position }
    }
}
