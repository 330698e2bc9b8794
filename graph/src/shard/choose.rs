//! Chooses how each of an operator's factors is cut.
//!
//! The user's strategy comes first. A forward operator with none cuts its batch over all ranks.
//! Everything else takes the cuts that its operands already have.

use std::cmp::Reverse;

use devices::ranks::{Cut, Layout, MeshAxis, Pending};
use devices::{Result, TensorType};
use eager::Phase;
use ops::{Factor, Factors, Op, Operator};

use super::strategy;
use crate::Graph;
use crate::ir::Node;

/// The layout in which an operand comes for free.
pub struct Preference {
    pub layout: Layout,
    /// Whether the forward call, whose gradient this is, used it so.
    pub from_forward: bool,
}

pub struct Choice {
    pub inputs: Vec<Layout>,
    pub outputs: Vec<Layout>,
    /// The layouts that the user asked the outputs to have, or none.
    pub delivered: Vec<Layout>,
}

/// An operator's factors, with the types that carry them.
pub struct Rule<'a> {
    pub factors: Factors,
    pub inputs: &'a [&'a TensorType],
    pub outputs: &'a [&'a TensorType],
    pub ranks: usize,
}

pub fn choose(
    graph: &Graph,
    node: &Node,
    ranks: usize,
    preferences: &[Preference],
) -> Result<Choice> {
    let (inputs, outputs) = (&graph.types_of(&node.inputs)[..], &graph.types_of(&node.outputs)[..]);
    let whole = |types: &[&TensorType]| types.iter().map(|ty| vec![None; ty.rank()]).collect();
    let no_rule = || Factors::new(whole(inputs), whole(outputs));
    let rule = Rule {
        factors: node.op.factors(inputs, outputs).unwrap_or_else(no_rule),
        inputs,
        outputs,
        ranks,
    };
    let follows_operands = node.origin.phase != Phase::Forward
        || node.op.is_plumbing()
        || matches!(node.op, Op::BroadcastTo(_));
    let cuts = match &node.strategy {
        Some(strategy) => strategy::input_cuts(&rule, &node.op, strategy)?,
        // An update happens where the weight is.
        None if matches!(node.op, Op::Optimizer(_)) => rule.propagate(&preferences[..1]),
        None => rule
            .cut_batch()
            .filter(|_| !follows_operands)
            .unwrap_or_else(|| rule.propagate(preferences)),
    };
    let mut choice = rule.layouts(&cuts);
    if let Some(wanted) = node.strategy.as_ref().and_then(|strategy| strategy.outputs.as_ref()) {
        choice.delivered = strategy::output_layouts(&rule, &choice.outputs, wanted)?;
    }
    Ok(choice)
}

impl Rule<'_> {
    /// The sizes of the dimensions that carry `factor`.
    pub fn sizes(&self, factor: Factor) -> impl Iterator<Item = usize> {
        let dims = self.factors.inputs.iter().chain(&self.factors.outputs);
        let types = self.inputs.iter().chain(self.outputs);
        let all = dims.zip(types).flat_map(|(dims, ty)| dims.iter().zip(&ty.shape));
        all.filter(move |(carried, _)| **carried == Some(factor)).map(|(_, &size)| size)
    }

    fn divides(&self, factor: Factor, count: usize) -> bool {
        self.sizes(factor).all(|size| size > 0 && size.is_multiple_of(count))
    }

    /// Cuts axis 0 of the first input over all ranks, or of a later one if the first is broadcast.
    fn cut_batch(&self) -> Option<Vec<Cut>> {
        let first = self.factors.inputs.first()?.first().copied().flatten();
        let leading = self.factors.outputs.first()?.first().copied().flatten();
        let is_broadcast = self.inputs[0].rank() < self.outputs[0].rank() || first.is_none();
        let factor = if is_broadcast { leading } else { first }?;
        let mut cuts = vec![Cut::WHOLE; self.factors.count()];
        cuts[factor] = Cut::along(MeshAxis { stride: 1, size: self.ranks });
        self.divides(factor, self.ranks).then_some(cuts)
    }

    /// Takes each cut that is offered, if it fits with those before. Large operands choose first.
    fn propagate(&self, preferences: &[Preference]) -> Vec<Cut> {
        let mut order: Vec<usize> = (0..preferences.len()).collect();
        order.sort_by_key(|&at| (!preferences[at].from_forward, Reverse(self.inputs[at].count())));
        let mut cuts = vec![Cut::WHOLE; self.factors.count()];
        for at in order {
            for (factor, cut) in self.factors.inputs[at].iter().zip(&preferences[at].layout.cuts) {
                if let Some(factor) = *factor
                    && cuts[factor].is_whole()
                    && self.divides(factor, cut.count())
                    && cuts.iter().all(|taken| taken.independent_of(cut))
                {
                    cuts[factor] = cut.clone();
                }
            }
        }
        cuts
    }

    fn layouts(&self, cuts: &[Cut]) -> Choice {
        let layout = |dims: &Vec<Option<Factor>>| Layout {
            ranks: self.ranks,
            cuts: dims
                .iter()
                .map(|factor| factor.map_or(Cut::WHOLE, |f| cuts[f].clone()))
                .collect(),
            pending: None,
        };
        let output = |dims: &Vec<Option<Factor>>| {
            let lost = (0..cuts.len()).filter(|&factor| !dims.contains(&Some(factor)));
            let over = lost.fold(Cut::WHOLE, |over, factor| over.then(&cuts[factor]));
            Layout { pending: Pending::new(self.factors.reduction, over), ..layout(dims) }
        };
        let inputs = self.factors.inputs.iter().map(layout).collect();
        Choice {
            inputs,
            outputs: self.factors.outputs.iter().map(output).collect(),
            delivered: Vec::new(),
        }
    }
}
