//! Spells compositions out in the operators that devices have kernels for.

use std::cell::RefCell;

use devices::{Result, TensorType};
use eager::Runtime;
use ops::{Builder, Form, Op, Operator, Typed, Values};

use crate::Graph;
use crate::ir::{Id, Node};

pub fn expand_compositions(graph: Graph, _: &Runtime) -> Result<Graph> {
    graph.rewrite(|graph, node| {
        if !matches!(node.op.form(), Form::Composition) {
            return Ok(None);
        }
        let expansion = Expansion { graph: RefCell::new(graph), whole: node };
        let inputs: Vec<Part> = node.inputs.iter().map(|&id| expansion.part(id)).collect();
        let outputs = expansion.emit(node.op.clone(), &inputs.iter().collect::<Vec<_>>())?;
        Ok(Some(outputs.iter().map(|part| part.id).collect()))
    })
}

struct Expansion<'a> {
    graph: RefCell<&'a mut Graph>,
    whole: &'a Node,
}

#[derive(Clone)]
struct Part {
    id: Id,
    ty: TensorType,
}

impl Typed for Part {
    fn ty(&self) -> &TensorType {
        &self.ty
    }
}

impl Expansion<'_> {
    fn part(&self, id: Id) -> Part {
        Part { id, ty: self.graph.borrow().types[id].clone() }
    }
}

impl Builder for Expansion<'_> {
    type Value = Part;

    fn emit(&self, op: Op, inputs: &[&Part]) -> Result<Values<Part>> {
        if matches!(op.form(), Form::Composition) {
            return op.expand(self, inputs);
        }
        let ids: Vec<Id> = inputs.iter().map(|part| part.id).collect();
        let outputs = self.graph.borrow_mut().emit(op, &ids, self.whole)?;
        Ok(outputs.into_iter().map(|id| self.part(id)).collect())
    }
}
