//! The layout of each tensor that a step takes, reads or makes.

use std::sync::Arc;

use devices::TensorType;
use devices::ranks::Layout;
use eager::Origin;
use ops::{Op, Operator};

use crate::Graph;
use crate::ir::{Id, Node};

pub struct TensorReport<'a> {
    pub role: TensorRole<'a>,
    /// As one rank holds it.
    pub slice: &'a TensorType,
    /// `None` if the program is not sharded, and for what the compiler adds to one that is.
    pub layout: Option<&'a Layout>,
}

pub enum TensorRole<'a> {
    /// An argument or a parameter, by its name.
    Named(&'a str),
    /// `is_output` and `index` say which of an operator's tensors it is.
    Operand { operator: &'static str, origin: &'a Arc<Origin>, is_output: bool, index: usize },
}

impl Graph {
    pub fn tensors(&self) -> impl Iterator<Item = TensorReport<'_>> {
        let named = self.inputs.iter().map(|input| TensorReport {
            role: TensorRole::Named(&input.name),
            slice: &self.types[input.id],
            layout: input.layout.as_ref(),
        });
        let is_sharded = self.inputs.iter().any(|input| input.layout.is_some());
        let is_users = move |node: &&Node| match is_sharded {
            true => node.layouts.is_some(),
            false => !matches!(node.op, Op::Constant(_) | Op::CountStep(_)),
        };
        let operands = self.nodes.iter().filter(is_users).flat_map(|node| {
            self.operands(node, &node.inputs, false).chain(self.operands(node, &node.outputs, true))
        });
        named.chain(operands)
    }

    fn operands<'a>(
        &'a self,
        node: &'a Node,
        ids: &'a [Id],
        is_output: bool,
    ) -> impl Iterator<Item = TensorReport<'a>> {
        let layouts =
            node.layouts.as_ref().map(|all| if is_output { &all.outputs } else { &all.inputs });
        // A bias that has joined its product has no layout on that node.
        let listed = ids.iter().take(layouts.map_or(ids.len(), Vec::len));
        listed.enumerate().map(move |(index, &id)| {
            let (operator, origin) = (node.op.name(), &node.origin);
            TensorReport {
                role: TensorRole::Operand { operator, origin, is_output, index },
                slice: &self.types[id],
                layout: layouts.map(|all| &all[index]),
            }
        })
    }
}
