//! Runs a graph that is still being traced, for when Python needs a value from it.

use devices::Result;
use eager::{Data, Session, Value, execute};

use crate::Graph;
use crate::ir::Id;

/// Remembers what it has computed, so that no node runs twice.
#[derive(Default)]
pub struct Interpreter {
    values: Vec<Option<Value>>,
    nodes_run: usize,
}

impl Interpreter {
    pub fn knows(&self, id: Id) -> bool {
        self.values.get(id).is_some_and(Option::is_some)
    }

    pub fn define(&mut self, id: Id, value: Value) {
        self.values.resize(self.values.len().max(id + 1), None);
        self.values[id] = Some(value);
    }

    /// An interpreter that has run nothing, for a graph with the inputs of `graph`.
    pub fn clone_inputs(&self, graph: &Graph) -> Self {
        let mut fresh = Self::default();
        graph.inputs.iter().for_each(|input| fresh.define(input.id, self.known(input.id).clone()));
        fresh
    }

    /// Runs nodes in order until `id` is known. The inputs must be defined.
    pub fn value(&mut self, session: &Session, graph: &Graph, id: Id) -> Result<Value> {
        while !self.knows(id) {
            self.run_next(session, graph)?;
        }
        Ok(self.known(id).clone())
    }

    pub fn run_all(&mut self, session: &Session, graph: &Graph) -> Result<()> {
        (self.nodes_run..graph.nodes.len()).try_for_each(|_| self.run_next(session, graph))
    }

    /// Shows the nodes that have run to the session's observer, as if they had run eagerly.
    pub fn show(&self, session: &Session, graph: &Graph) {
        let Some(observer) = session.observer().filter(|_| session.is_observed()) else { return };
        let distinct = |value: &Option<Value>| value.as_ref().map(|value| session.detach(value));
        let distinct = Self { values: self.values.iter().map(distinct).collect(), nodes_run: 0 };
        for node in &graph.nodes[..self.nodes_run] {
            crate::observe::show(&*observer, node, |id| distinct.known(id));
        }
    }

    fn known(&self, id: Id) -> &Value {
        self.values[id].as_ref().expect("a value is defined before its uses")
    }

    fn run_next(&mut self, session: &Session, graph: &Graph) -> Result<()> {
        session.runtime().host().check_interrupt()?;
        let node = &graph.nodes[self.nodes_run];
        let inputs: Vec<&Value> = node.inputs.iter().map(|&id| self.known(id)).collect();
        let types: Vec<_> = graph.types_of(&node.outputs).into_iter().cloned().collect();
        let ranks = session.runtime().context().parallel.device_num;
        let results: Vec<Data> =
            execute(session.machine(), &node.op, &inputs, &types, node.device, ranks)
                .map_err(|error| node.blame(error))?
                .into_vec();
        for ((&id, ty), data) in node.outputs.iter().zip(types).zip(results) {
            self.define(id, Value::new(0, ty, node.device, data));
        }
        self.nodes_run += 1;
        Ok(())
    }
}
