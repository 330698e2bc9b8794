//! Lets an operator's rules, which are written for any [`Builder`], append nodes to a graph.

use std::cell::RefCell;

use devices::{Result, TensorType};
use ops::{Builder, Form, Op, Operator, Typed, Values};

use crate::Graph;
use crate::ir::{Id, Ids, Node};

/// Appends operators to a graph, with the device and origin of one node.
pub struct Emitter<'a> {
    graph: RefCell<&'a mut Graph>,
    beside: &'a Node,
    expands: bool,
}

#[derive(Clone)]
pub struct Local {
    pub id: Id,
    ty: TensorType,
}

impl Typed for Local {
    fn ty(&self) -> &TensorType {
        &self.ty
    }
}

impl<'a> Emitter<'a> {
    pub fn new(graph: &'a mut Graph, beside: &'a Node) -> Self {
        Self { graph: RefCell::new(graph), beside, expands: false }
    }

    /// One that appends a composition's parts in its place.
    pub fn expanding(graph: &'a mut Graph, beside: &'a Node) -> Self {
        Self { expands: true, ..Self::new(graph, beside) }
    }

    pub fn value(&self, id: Id) -> Local {
        Local { id, ty: self.graph.borrow().types[id].clone() }
    }
}

impl Builder for Emitter<'_> {
    type Value = Local;

    fn emit(&self, op: Op, inputs: &[&Local]) -> Result<Values<Local>> {
        if self.expands && matches!(op.form(), Form::Composition) {
            return op.expand(self, inputs);
        }
        let ids: Ids = inputs.iter().map(|x| x.id).collect();
        let outputs = self.graph.borrow_mut().emit(op, &ids, self.beside)?;
        Ok(outputs.into_iter().map(|id| self.value(id)).collect())
    }
}
