//! What a program tells of its inputs' layouts, and of the all-reduces of its weights' gradients.

use devices::ranks::{Collective, Cut, Layout};
use devices::{Binary, Result, Shape};
use eager::Phase;
use ops::Op;
use rustc_hash::FxHashMap;

use crate::Program;
use crate::ir::Id;
use crate::training::{OptimizerCut, collective};

impl Program {
    /// For each input that the parallel optimizer cuts: its name, its layout and the shape of its
    /// slice without that cut, and the cut.
    pub fn optimizer_cuts(&self) -> impl Iterator<Item = (&str, &Layout, Shape, &Cut)> {
        let graph = self.graph();
        graph.optimizer_cuts.iter().map(|OptimizerCut { input, layout, shard }| {
            let input = &graph.inputs[*input];
            let whole = input.layout.as_ref().unwrap_or(layout).whole_type(&graph.types[input.id]);
            (&*input.name, layout, layout.slice_type(&whole).shape, &shard.cut)
        })
    }

    /// For each updated weight whose gradient is all-reduced, which of those all-reduces does it.
    /// They count from 1 in running order.
    pub fn gradient_buckets(&self) -> Result<Vec<(&str, usize)>> {
        let graph = self.simplified()?;
        let names: FxHashMap<Id, _> = graph.inputs.iter().map(|x| (x.id, &*x.name)).collect();
        let (mut carriers, mut found) = (FxHashMap::<Id, usize>::default(), Vec::new());
        for (position, node) in graph.nodes.iter().enumerate() {
            let carrier = |id: &Id| carriers.get(id).copied();
            let passed = match (&node.op, collective(node)) {
                (_, Some(Collective::AllReduce { .. })) if node.origin.phase != Phase::Forward => {
                    Some(position)
                }
                (Op::Optimizer(rule), _) => {
                    let weight = names.get(&node.inputs[0]).copied();
                    found.extend(weight.zip(carrier(&node.inputs[rule.updated()])));
                    None
                }
                (Op::Binary(Binary::Add), _) => node.inputs.iter().filter_map(carrier).max(),
                (Op::Binary(Binary::Mul | Binary::Div) | Op::Cast(_) | Op::Slice(_), _)
                | (Op::Reshape(_) | Op::Transpose(_) | Op::Transfer(_), _) => {
                    carrier(&node.inputs[0])
                }
                _ => None,
            };
            carriers.extend(node.outputs.first().copied().zip(passed));
        }
        let mut used: Vec<usize> = found.iter().map(|&(_, position)| position).collect();
        used.sort_unstable();
        used.dedup();
        let number = |position| used.partition_point(|&other| other <= position);
        Ok(found.into_iter().map(|(name, position)| (name, number(position))).collect())
    }
}
