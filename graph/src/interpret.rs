//! Runs a graph that is still being traced, for when Python needs a value from it.
//!
//! Invariant: a value is kept while a node that has not run uses it, or while its slot is held, so
//! that a node which is yet to be traced could. So no node runs twice, and a loop takes no more
//! memory than it does eagerly.

use devices::Result;
use eager::{Session, Value, execute};
use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;

use crate::Graph;
use crate::ir::{Id, Node};

/// How many nodes may run out of turn, and so twice, to find some indices.
const MOST_AHEAD: usize = 16;

#[derive(Clone, Copy)]
pub enum Maker {
    Input(usize),
    Node(usize),
}

/// What the interpreter needs to know of the trace.
pub trait Subject {
    fn graph(&self) -> &Graph;
    fn maker(&self, id: Id) -> Maker;
    fn is_held(&self, id: Id) -> bool;
    fn input(&self, session: &Session, position: usize) -> Result<Value>;
}

#[derive(Default)]
pub struct Interpreter {
    values: FxHashMap<Id, Value>,
    nodes_run: usize,
    /// How many values were left by the last search for those that are no longer held.
    swept_to: usize,
}

impl Interpreter {
    /// `id` must be held, or be the input or output of a node that has not run.
    pub fn value(&mut self, session: &Session, subject: &impl Subject, id: Id) -> Result<Value> {
        if matches!(subject.maker(id), Maker::Node(at) if at >= self.nodes_run) {
            self.run_until(session, subject, subject.graph().nodes.len())?;
        }
        self.known(session, subject, id)
    }

    /// The value, if it is known or a few operators on integers away from what is.
    pub fn value_if_cheap(
        &mut self,
        session: &Session,
        subject: &impl Subject,
        id: Id,
    ) -> Result<Option<Value>> {
        self.look_ahead(session, subject, id, &mut { MOST_AHEAD })
    }

    fn look_ahead(
        &mut self,
        session: &Session,
        subject: &impl Subject,
        id: Id,
        budget: &mut usize,
    ) -> Result<Option<Value>> {
        let graph = subject.graph();
        let node = match subject.maker(id) {
            Maker::Node(at) if at >= self.nodes_run => &graph.nodes[at],
            _ => return self.known(session, subject, id).map(Some),
        };
        if *budget == 0 || node.inputs.iter().any(|&x| graph.types[x].dtype.is_float()) {
            return Ok(None);
        }
        *budget -= 1;
        let inputs = node.inputs.iter().map(|&x| self.look_ahead(session, subject, x, budget));
        let Some(inputs) = inputs.collect::<Result<Option<Vec<_>>>>()? else { return Ok(None) };
        let outputs = run(session, graph, node, &inputs)?;
        Ok(node.outputs.iter().zip(outputs).find(|(y, _)| **y == id).map(|(_, value)| value))
    }

    /// Runs the nodes before position `end`.
    pub fn run_until(
        &mut self,
        session: &Session,
        subject: &impl Subject,
        end: usize,
    ) -> Result<()> {
        let graph = subject.graph();
        let mut last_uses = FxHashMap::default();
        for (at, node) in graph.nodes.iter().enumerate().skip(self.nodes_run) {
            last_uses.extend(node.inputs.iter().map(|&id| (id, at)));
        }
        // If the trace is abandoned, an observer is shown all that has run.
        let keeps_all = session.is_observed();
        let is_needed = |id: Id, next: usize| {
            keeps_all || last_uses.get(&id).is_some_and(|&last| last >= next) || subject.is_held(id)
        };
        if self.values.len() > 2 * self.swept_to {
            self.values.retain(|&id, _| is_needed(id, self.nodes_run));
            self.swept_to = self.values.len();
        }
        while self.nodes_run < end {
            let node = &graph.nodes[self.nodes_run];
            let inputs = node.inputs.iter().map(|&id| self.known(session, subject, id));
            let outputs = run(session, graph, node, &inputs.collect::<Result<Vec<_>>>()?)?;
            self.values.extend(node.outputs.iter().copied().zip(outputs));
            self.nodes_run += 1;
            for id in node.inputs.iter().chain(&node.outputs) {
                if !is_needed(*id, self.nodes_run) {
                    self.values.remove(id);
                }
            }
        }
        Ok(())
    }

    /// Shows the nodes that have run to the session's observer, as if they had run eagerly.
    pub fn show(&self, session: &Session, graph: &Graph) {
        let Some(observer) = session.observer().filter(|_| session.is_observed()) else { return };
        let distinct: FxHashMap<Id, Value> =
            self.values.iter().map(|(&id, value)| (id, session.detach(value))).collect();
        for node in &graph.nodes[..self.nodes_run] {
            crate::observe::show(&*observer, node, |id| &distinct[&id]);
        }
    }

    fn known(&mut self, session: &Session, subject: &impl Subject, id: Id) -> Result<Value> {
        if let (Maker::Input(position), false) = (subject.maker(id), self.values.contains_key(&id))
        {
            self.values.insert(id, subject.input(session, position)?);
        }
        Ok(self.values.get(&id).expect("a value is kept while it can be used").clone())
    }
}

/// Another form of a trace's graph, with the same inputs and ids, of which some values are wanted.
struct Variant<'a, S> {
    graph: &'a Graph,
    makers: FxHashMap<Id, Maker>,
    wanted: FxHashSet<Id>,
    original: &'a S,
}

/// Runs `graph`, which has the inputs and the ids of the subject's own, from its start.
pub fn values_in(
    session: &Session,
    subject: &impl Subject,
    graph: &Graph,
    ids: &[Id],
) -> Result<Vec<Value>> {
    let inputs = graph.inputs.iter().enumerate().map(|(at, input)| (input.id, Maker::Input(at)));
    let nodes = graph.nodes.iter().enumerate();
    let made =
        nodes.flat_map(|(at, node)| node.outputs.iter().map(move |&id| (id, Maker::Node(at))));
    let (makers, wanted) = (inputs.chain(made).collect(), ids.iter().copied().collect());
    let (variant, mut fresh) =
        (Variant { graph, makers, wanted, original: subject }, Interpreter::default());
    ids.iter().map(|&id| fresh.value(session, &variant, id)).collect()
}

impl<S: Subject> Subject for Variant<'_, S> {
    fn graph(&self) -> &Graph {
        self.graph
    }

    fn maker(&self, id: Id) -> Maker {
        self.makers[&id]
    }

    fn is_held(&self, id: Id) -> bool {
        self.wanted.contains(&id)
    }

    fn input(&self, session: &Session, position: usize) -> Result<Value> {
        self.original.input(session, position)
    }
}

/// Runs `node` on as many ranks as the context has.
fn run(
    session: &Session,
    graph: &Graph,
    node: &Node,
    inputs: &[Value],
) -> Result<SmallVec<[Value; 1]>> {
    let ranks = session.runtime().context().parallel.device_num;
    run_node(session, graph, node, &inputs.iter().collect::<SmallVec<[_; 3]>>(), ranks)
}

/// Runs one node at once, with no plan, and gives its outputs.
pub fn run_node(
    session: &Session,
    graph: &Graph,
    node: &Node,
    inputs: &[&Value],
    ranks: usize,
) -> Result<SmallVec<[Value; 1]>> {
    let runtime = session.runtime();
    runtime.host().check_interrupt()?;
    let types: Vec<_> = graph.types_of(&node.outputs).into_iter().cloned().collect();
    let sizes = node.inputs.iter().chain(&node.outputs).map(|&id| graph.types[id].count());
    let work = || execute(runtime.machine(), &node.op, inputs, &types, node.device, ranks);
    let results = runtime.run_sized(sizes.fold(0, usize::saturating_add), work);
    let results = results.map_err(|error| node.blame(error))?;
    Ok(types
        .into_iter()
        .zip(results)
        .map(|(ty, data)| Value::new(0, ty, node.device, data))
        .collect())
}
