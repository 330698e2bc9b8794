//! The factors of a primitive's whole call, however many operators it is made of.
//!
//! Two factors are one if a value that passes between their nodes, or an operand that both read,
//! has a dimension that carries both. So the call is one operator to a strategy, whose tuples
//! belong to the tensors that the user passed.

use devices::TensorType;
use devices::ranks::Cut;
use ops::{Dims, Factor};
use rustc_hash::FxHashMap;

use super::Rule;
use crate::Graph;
use crate::ir::Id;

/// A tensor that the user passed.
pub struct Argument {
    pub ty: TensorType,
    /// The values that stand for it. A constant is a new one at each use.
    pub ids: Vec<Id>,
}

/// The number of a set of factors and dimensions that are cut alike.
pub type Class = usize;

pub struct Call<'a> {
    pub rules: Vec<Rule<'a>>,
    pub operands: Vec<Operand<'a>>,
    /// For each rule, the class of each of its factors.
    pub classes: Vec<Vec<Class>>,
    /// The classes that the operands carry, in the order of MindSpore's device matrix.
    pub order: Vec<Class>,
    /// The rule that carries most of those.
    pub principal: Option<usize>,
    /// The classes that some operator needs whole.
    whole: Vec<Class>,
}

pub struct Operand<'a> {
    pub ty: &'a TensorType,
    /// The rule and the position of each use.
    pub uses: Vec<(usize, usize)>,
    /// The class of each entry of its tuple.
    pub entries: Vec<Class>,
    /// Whether the entries stand for something other than its own axes.
    pub is_described: bool,
}

/// Disjoint sets.
#[derive(Default)]
struct Sets(Vec<usize>);

impl Sets {
    fn add(&mut self, count: usize) -> Vec<usize> {
        let added = self.0.len()..self.0.len() + count;
        self.0.extend(added.clone());
        added.collect()
    }

    fn find(&self, mut item: usize) -> usize {
        while self.0[item] != item {
            item = self.0[item];
        }
        item
    }

    fn join(&mut self, dims: &Dims, factors: &[usize], axes: &[usize]) {
        for (factor, &axis) in dims.iter().zip(axes) {
            if let Some(factor) = *factor {
                let (a, b) = (self.find(factors[factor]), self.find(axis));
                self.0[a.max(b)] = a.min(b);
            }
        }
    }
}

impl<'a> Call<'a> {
    /// The call recorded the nodes from `start` on.
    pub fn new(graph: &'a Graph, start: usize, arguments: &'a [Argument], ranks: usize) -> Self {
        let rules: Vec<_> =
            graph.nodes[start..].iter().map(|node| Rule::of(graph, node, ranks)).collect();
        let (mut sets, mut whole) = (Sets::default(), Vec::new());
        let operand = |Argument { ty, .. }: &'a Argument| Operand {
            ty,
            uses: Vec::new(),
            entries: sets.add(ty.rank()),
            is_described: false,
        };
        let mut operands: Vec<_> = arguments.iter().map(operand).collect();
        let mut classes: Vec<_> = rules.iter().map(|rule| sets.add(rule.count())).collect();
        // The axes of each value that the call makes, and the operand that it is a plain form of.
        let mut made: FxHashMap<Id, (Vec<usize>, Option<usize>)> = FxHashMap::default();
        let mut described = Vec::new();
        for (index, rule) in rules.iter().enumerate() {
            let mut first = None;
            for (at, (id, dims)) in rule.node.inputs.iter().zip(&rule.factors.inputs).enumerate() {
                // A tensor that is passed twice is used in the order in which it was passed.
                let passed = (0..arguments.len()).filter(|&k| arguments[k].ids.contains(id));
                let (axes, source) = match passed.min_by_key(|&k| operands[k].uses.len()) {
                    Some(k) => {
                        operands[k].uses.push((index, at));
                        (operands[k].entries.clone(), Some(k))
                    }
                    None => made.get(id).cloned().unwrap_or_default(),
                };
                sets.join(dims, &classes[index], &axes);
                if rule.is_stated && !rule.factors.follows {
                    whole.extend(
                        dims.iter()
                            .zip(&axes)
                            .filter(|(of, _)| of.is_none())
                            .map(|(_, &axis)| axis),
                    );
                }
                first = first.or(source.filter(|_| at == 0));
            }
            described.extend(first.zip(rule.factors.described.as_ref()).map(|pair| (pair, index)));
            for (&id, dims) in rule.node.outputs.iter().zip(&rule.factors.outputs) {
                let axes = sets.add(dims.len());
                sets.join(dims, &classes[index], &axes);
                made.insert(id, (axes, first.filter(|_| rule.factors.follows)));
            }
        }
        for ((k, dims), index) in described {
            let entries = sets.add(dims.len());
            sets.join(dims, &classes[index], &entries);
            whole.extend(
                dims.iter().zip(&entries).filter(|(of, _)| of.is_none()).map(|(_, &axis)| axis),
            );
            (operands[k].entries, operands[k].is_described) = (entries, true);
        }
        for operand in &mut operands {
            if operand.uses.iter().any(|&(index, at)| rules[index].factors.unlisted == Some(at)) {
                operand.entries.clear();
            }
        }
        let entries = operands.iter_mut().flat_map(|operand| &mut operand.entries);
        for item in classes.iter_mut().flatten().chain(entries).chain(&mut whole) {
            *item = sets.find(*item);
        }
        let mut call = Self { rules, operands, classes, order: Vec::new(), principal: None, whole };
        call.arrange();
        call
    }

    fn arrange(&mut self) {
        let is_listed =
            |class: &&Class| self.operands.iter().any(|operand| operand.entries.contains(class));
        let weight = |&index: &usize| {
            (
                !self.rules[index].factors.follows,
                self.classes[index].iter().filter(is_listed).count(),
            )
        };
        let principal = (0..self.rules.len()).max_by_key(weight);
        let mut order = Vec::new();
        let ranked = principal.iter().map(|&index| &self.classes[index]).chain(&self.classes);
        for class in ranked.flatten().filter(is_listed) {
            if !order.contains(class) {
                order.push(*class);
            }
        }
        (self.principal, self.order) = (principal, order);
    }

    /// Each rule that has a factor of `class`, with that factor.
    pub fn members(&self, class: Class) -> impl Iterator<Item = (&Rule<'a>, Factor)> {
        self.rules.iter().zip(&self.classes).flat_map(move |(rule, classes)| {
            (0..classes.len()).filter(move |&at| classes[at] == class).map(move |at| (rule, at))
        })
    }

    pub fn must_stay_whole(&self, class: Class) -> bool {
        self.whole.contains(&class)
    }

    /// The cut of each factor of a rule, from the cuts of the classes in [`Self::order`].
    pub fn cuts_of(&self, index: usize, cuts: &[Cut]) -> Vec<Cut> {
        let rule = &self.rules[index];
        let mut own = vec![Cut::WHOLE; rule.count()];
        for (factor, class) in self.classes[index].iter().enumerate() {
            if let Some(at) = self.order.iter().position(|listed| listed == class) {
                rule.offer(&mut own, factor, &cuts[at]);
            }
        }
        own
    }
}
