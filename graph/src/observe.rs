//! Runs a simplified graph for an observer, and writes down what an eager call does as a graph.
//!
//! Invariant: each node runs as a unit and overwrites nothing, so a run that fails has changed
//! nothing. The observer sees no node until the last guard has passed, so it sees none twice.

use std::sync::Arc;

use devices::Result;
use eager::{Data, KernelNames, Launch, Listing, Observer, Session, Value};
use ops::{Op, Typed};
use rustc_hash::FxHashMap;

use crate::Graph;
use crate::bind::Arrays;
use crate::compiled::Miss;
use crate::interpret::run_node;
use crate::ir::{Id, Input, Node, Output, Role};
use crate::processes::Ballot;

/// One run of a program's simplified graph, on all ranks in step.
pub struct ObservedRun<'a> {
    session: &'a Session,
    observer: &'a dyn Observer,
    graph: &'a Graph,
    ranks: usize,
    values: Vec<Option<Value>>,
    /// How many uses of each value the observer has yet to see.
    uses_left: Vec<usize>,
}

impl<'a> ObservedRun<'a> {
    /// `inputs` has no arrays for an input that is not used.
    pub fn new(
        session: &'a Session,
        observer: &'a dyn Observer,
        graph: &'a Graph,
        ranks: usize,
        inputs: Vec<Arrays>,
    ) -> Self {
        let (mut values, mut uses_left) = (vec![None; graph.types.len()], graph.use_counts());
        for (input, mut arrays) in graph.inputs.iter().zip(inputs) {
            let data = match arrays.len() {
                0 => continue,
                1 => Data::Array(arrays.remove(0)),
                _ => Data::PerRank(arrays.into_vec().into()),
            };
            values[input.id] =
                Some(Value::new(0, graph.types[input.id].clone(), input.device, data));
            uses_left[input.id] += 1;
        }
        Self { session, observer, graph, ranks, values, uses_left }
    }

    /// Each rank's array for each output, unless a guard fails.
    pub fn finish(
        mut self,
        program: u64,
        ballot: Option<&Ballot>,
    ) -> Result<Result<Vec<Arrays>, Miss>> {
        let nodes = &self.graph.nodes;
        let last_guard = nodes.iter().rposition(|node| matches!(node.op, Op::Guard(_)));
        let (guarded, rest) = nodes.split_at(last_guard.map_or(0, |at| at + 1));
        for node in guarded {
            self.compute(node)?;
            let mut miss = self.miss(node)?;
            if let Some(ballot) = ballot.filter(|_| matches!(node.op, Op::Guard(_))) {
                miss.into_iter().for_each(|miss| ballot.note_miss(miss));
                miss = ballot.close(self.session.machine())?;
            }
            if let Some(miss) = miss {
                return Ok(Err(miss));
            }
        }
        self.observer.enter_program(program, self.graph);
        guarded.iter().for_each(|node| self.show(node));
        let outcome = rest.iter().try_for_each(|node| self.compute(node).map(|()| self.show(node)));
        let inputs = if outcome.is_ok() { self.inputs_after_writes() } else { Vec::new() };
        self.observer.exit_program(&inputs);
        outcome?;
        self.graph.outputs.iter().map(|y| self.arrays(y.id)).collect::<Result<_>>().map(Ok)
    }

    fn value(&self, id: Id) -> &Value {
        self.values[id].as_ref().expect("a value is kept until its last use")
    }

    fn arrays(&self, id: Id) -> Result<Arrays> {
        let (machine, value) = (self.session.machine(), self.value(id));
        (0..self.ranks).map(|rank| value.data().whole(machine, value.ty(), rank)).collect()
    }

    fn compute(&mut self, node: &Node) -> Result<()> {
        let inputs: Vec<&Value> = node.inputs.iter().map(|&id| self.value(id)).collect();
        let results = run_node(self.session, self.graph, node, &inputs, self.ranks)?;
        for (&id, value) in node.outputs.iter().zip(results) {
            self.values[id] = Some(value);
        }
        Ok(())
    }

    fn miss(&self, node: &Node) -> Result<Option<Miss>> {
        let Op::Guard(guard) = &node.op else { return Ok(None) };
        Ok(self.arrays(node.inputs[0])?.iter().find_map(|array| Miss::of(guard, array.get(0))))
    }

    /// Shows the node to the observer, and lets go of what is no longer needed.
    fn show(&mut self, node: &Node) {
        show(self.observer, node, |id| self.value(id));
        node.inputs.iter().for_each(|&id| self.uses_left[id] -= 1);
        for &id in node.inputs.iter().chain(&node.outputs) {
            if self.uses_left[id] == 0 {
                self.values[id] = None;
            }
        }
    }

    fn inputs_after_writes(&self) -> Vec<(Arc<str>, Value)> {
        let mut latest: Vec<Id> = self.graph.inputs.iter().map(|input| input.id).collect();
        for output in &self.graph.outputs {
            output.writes.into_iter().for_each(|input| latest[input] = output.id);
        }
        let named =
            |(input, id): (&Input, Id)| Some((input.name.clone(), self.values[id].clone()?));
        self.graph.inputs.iter().zip(latest).filter_map(named).collect()
    }
}

pub(crate) fn show<'a>(observer: &dyn Observer, node: &Node, value: impl Fn(Id) -> &'a Value) {
    let inputs: Vec<&Value> = node.inputs.iter().map(|&id| value(id)).collect();
    let outputs: Vec<Value> = node.outputs.iter().map(|&id| value(id).clone()).collect();
    let Node { op, origin, device, .. } = node;
    observer.operator_ran(&Launch {
        op,
        origin,
        device: *device,
        inputs: &inputs,
        outputs: &outputs,
    });
}

impl Listing for Graph {
    fn text(&self) -> String {
        format!("{self:#}")
    }

    fn protobuf(&self) -> Vec<u8> {
        crate::protobuf::encode(self)
    }

    fn kernel_names(&self) -> Vec<String> {
        let mut names = KernelNames::default();
        self.nodes.iter().filter_map(|node| names.next(&node.op, &node.origin)).collect()
    }
}

/// The operators of an eager call as a graph. A value that none of them made is an input.
#[derive(Default)]
pub struct Transcript {
    graph: Graph,
    /// These two are keyed by [`Value::id`].
    ids: FxHashMap<u64, Id>,
    names: FxHashMap<u64, Arc<str>>,
}

impl Transcript {
    /// Says what to call `value`, should it become an input.
    pub fn name(&mut self, value: &Value, name: Arc<str>) {
        self.names.insert(value.id(), name);
    }

    pub fn append(&mut self, launch: &Launch) {
        let inputs = launch.inputs.iter().map(|x| self.id_of(x)).collect();
        let outputs = launch.outputs.iter().map(|y| self.define(y)).collect();
        let (op, origin) = (launch.op.clone(), launch.origin.clone());
        self.graph.nodes.push(Node::new(op, inputs, outputs, launch.device, origin));
    }

    /// The graph, whose results are the values that no operator used.
    pub fn finish(self) -> Graph {
        let (uses, mut graph) = (self.graph.use_counts(), self.graph);
        let made = graph.nodes.iter().flat_map(|node| node.outputs.iter().copied());
        let result = |id| Output { id, writes: None, layout: None, per_rank: false };
        graph.outputs = made.filter(|&id| uses[id] == 0).map(result).collect();
        graph
    }

    fn define(&mut self, value: &Value) -> Id {
        let id = self.graph.new_value(value.ty().clone());
        self.ids.insert(value.id(), id);
        id
    }

    fn id_of(&mut self, value: &Value) -> Id {
        if let Some(&id) = self.ids.get(&value.id()) {
            return id;
        }
        let unnamed = || format!("captured{}", self.graph.inputs.len()).into();
        let name = self.names.remove(&value.id()).unwrap_or_else(unnamed);
        let (id, role, device) = (self.define(value), Role::Replicated, value.device());
        self.graph.inputs.push(Input { id, name, role, device, layout: None, is_watched: false });
        id
    }
}
