//! Chooses how each of an operator's factors is cut.
//!
//! A pin comes first. A forward operator with none cuts its batch over all ranks. A gradient takes
//! the cuts of its forward call, and everything else those that its operands already have.

use std::cmp::Reverse;
use std::sync::Arc;

use devices::ranks::{Cut, Layout};
use eager::Phase;
use ops::Op;

use super::{Layouts, Rule, Sharder};
use crate::ir::{Id, Node};

impl Sharder<'_> {
    pub(super) fn choose(&self, rule: &Rule) -> Vec<Cut> {
        let node = rule.node;
        if let Some(pin) = &node.pin {
            debug_assert!(rule.admits(&pin.cuts), "{:?} is pinned to {:?}", node.op, pin.cuts);
            return pin.cuts.clone();
        }
        let has_default = node.origin.phase == Phase::Forward && !node.is_interior;
        has_default.then(|| rule.default_cuts()).flatten().unwrap_or_else(|| self.propagate(rule))
    }

    /// Operands that the forward call saw choose first, and among equals the larger.
    fn propagate(&self, rule: &Rule) -> Vec<Cut> {
        let node = rule.node;
        let call = node.origin.forward.as_ref().and_then(|call| self.seen.get(&Arc::as_ptr(call)));
        let seen = || call.into_iter().flatten();
        let in_call = |id: Id| {
            let find = |id: Id| seen().find(|(seen, _)| *seen == id);
            find(id).or_else(|| find(self.flow.tied_to[id]?)).map(|(_, layout)| layout.clone())
        };
        // An update happens where the weight is.
        let choosers = if matches!(node.op, Op::Optimizer(_)) { 1 } else { node.inputs.len() };
        let prefer = |(at, &id): (usize, &Id)| {
            let known = in_call(id);
            let order = (known.is_none(), Reverse(rule.inputs[at].count()));
            (order, at, known.unwrap_or_else(|| self.natural_layout(id)))
        };
        let mut offers: Vec<_> = node.inputs[..choosers].iter().enumerate().map(prefer).collect();
        offers.sort_by_key(|(order, ..)| *order);
        // No operand may carry a factor of the result, such as the rows of a table's gradient.
        let of_result = rule.outputs.first().and_then(|result| {
            let is_alike = |(id, _): &&(Id, Layout)| {
                let ty = &self.global.types[*id];
                ty.shape == result.shape && ty.dtype.is_float()
            };
            seen().find(is_alike).map(|(_, layout)| (&rule.factors.outputs[0], layout))
        });
        let of_operands = offers.iter().map(|(_, at, layout)| (&rule.factors.inputs[*at], layout));
        let mut cuts = rule.adopt(of_operands);
        if let Some((dims, layout)) = of_result {
            dims.iter().zip(&layout.cuts).for_each(|(factor, cut)| {
                factor.iter().for_each(|&factor| rule.offer(&mut cuts, factor, cut));
            });
        }
        cuts
    }

    /// Notes how a node saw its operands and results, for its gradient.
    pub(super) fn remember(&mut self, node: &Node, layouts: &Layouts) {
        let ids = node.inputs.iter().chain(&node.outputs).copied();
        let settled = layouts.inputs.iter().chain(&layouts.outputs).map(Layout::settled);
        self.seen.entry(Arc::as_ptr(&node.origin)).or_default().extend(ids.zip(settled));
    }
}
