//! A graph as the search sees it: calls, whose cuts are to be chosen, and the flows between them.
//!
//! A gradient is cut as its forward operator is, and an update as its weight is. So only forward
//! operators are calls, and each answers for the work and the memory that follow from its cuts.

use std::sync::Arc;

use devices::TensorType;
use devices::ranks::Layout;
use eager::Phase;
use ops::Op;
use rustc_hash::FxHashMap;
use smallvec::{SmallVec, smallvec};

use super::burden::{self, Burden};
use crate::Graph;
use crate::ir::{Id, Ids, Node, Role};
use crate::shard::rows::following_rows;
use crate::shard::{Pin, Rule, batch_layout};

pub struct Network<'a> {
    pub graph: &'a Graph,
    pub ranks: usize,
    pub calls: Vec<Call>,
    /// Calls that differ only in their place share a kind.
    pub kinds: Vec<Kind>,
    pub flows: Vec<Flow>,
    /// Whether operators keep their default cuts, except inside a function given to `shard`.
    pub keeps_defaults: bool,
}

pub struct Call {
    /// The positions of its nodes, of which all but the first repeat that one.
    pub nodes: SmallVec<[usize; 1]>,
    pub kind: usize,
}

pub struct Kind {
    pub subject: Subject,
    pub burden: Burden,
}

#[derive(Clone)]
pub enum Subject {
    /// The position of a node of this kind.
    Node(usize),
    /// A value whose layout is not a matter of choice.
    Given(Layout),
}

/// A value on its way from where it is made to where it is used.
pub struct Flow {
    pub ty: TensorType,
    pub source: Port,
    pub users: SmallVec<[User; 1]>,
    /// How often a step makes it.
    pub repeats: usize,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Port {
    pub call: usize,
    pub end: End,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum End {
    Makes(usize),
    /// A weight, which is kept as this operand needs it.
    Stores(usize),
    Uses(usize),
    /// An output that is a result, with nothing pending.
    Returns(usize),
    /// A result, of which each rank gets the rows of its batch.
    ReturnsRows,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub struct User {
    pub port: Port,
    /// False if only its gradient is needed.
    pub runs: bool,
    pub sends_gradient: bool,
}

/// The calls, before their kinds are known.
pub struct Outline<'a> {
    pub graph: &'a Graph,
    pub ranks: usize,
    /// Whether each node leads to a result, a write or a guard.
    pub is_live: Vec<bool>,
    pub calls: Vec<(Subject, SmallVec<[usize; 1]>)>,
    pub call_of_node: Vec<Option<usize>>,
    is_input: Vec<bool>,
    /// For each value, the first that is sure to equal it.
    pub original: Vec<Id>,
    pub sources: Vec<Option<Port>>,
}

impl<'a> Network<'a> {
    pub fn new(graph: &'a Graph, ranks: usize, keeps_defaults: bool) -> Self {
        let outline = Outline::new(graph, ranks);
        let flows = outline.flows();
        let burdens = burden::of_calls(&outline);
        let (mut kinds, mut calls) = (Vec::new(), Vec::new());
        #[allow(clippy::mutable_key_type, reason = "the array of a constant is never written")]
        let mut known = FxHashMap::default();
        for ((subject, nodes), burden) in outline.calls.into_iter().zip(burdens) {
            let likeness = match &subject {
                Subject::Node(at) => {
                    let node = &graph.nodes[*at];
                    let types = [&node.inputs, &node.outputs].map(|ids| graph.types_of(ids));
                    Ok((&node.op, types, node.pin.as_deref(), node.is_interior))
                }
                Subject::Given(layout) => Err(layout.clone()),
            };
            let kind = *known.entry((likeness, burden)).or_insert_with_key(|(_, burden)| {
                kinds.push(Kind { subject, burden: burden.clone() });
                kinds.len() - 1
            });
            calls.push(Call { nodes, kind });
        }
        Self { graph, ranks, calls, kinds, flows, keeps_defaults }
    }

    /// The node that stands for a kind, unless that is a given value.
    pub fn node(&self, kind: usize) -> Option<&'a Node> {
        let Subject::Node(at) = self.kinds[kind].subject else { return None };
        Some(&self.graph.nodes[at])
    }

    /// The graph with one pin for each call. The user's own stay as they are, and a reshape needs
    /// none: it takes the layout that its user asks for.
    pub fn pinned(&self, pins: &[Arc<Pin>]) -> Graph {
        let mut graph = self.graph.clone();
        for (call, pin) in self.calls.iter().zip(pins) {
            for &at in call.nodes.iter().filter(|&&at| !is_open_reshape(&self.graph.nodes[at])) {
                graph.nodes[at].pin.get_or_insert_with(|| pin.clone());
            }
        }
        graph
    }
}

impl<'a> Outline<'a> {
    fn new(graph: &'a Graph, ranks: usize) -> Self {
        let mut outline = Self {
            graph,
            ranks,
            is_live: live_nodes(graph, false),
            calls: Vec::new(),
            call_of_node: vec![None; graph.nodes.len()],
            is_input: vec![false; graph.types.len()],
            original: (0..graph.types.len()).collect(),
            sources: vec![None; graph.types.len()],
        };
        for input in &graph.inputs {
            let dimensions = graph.types[input.id].rank();
            outline.is_input[input.id] = true;
            let layout = match input.role {
                Role::Free | Role::Parameter => continue,
                Role::Batch => input
                    .layout
                    .clone()
                    .filter(|layout| layout.ranks == ranks)
                    .unwrap_or_else(|| batch_layout(ranks, dimensions)),
                Role::Replicated => Layout::replicated(ranks, dimensions),
            };
            outline.give(input.id, layout);
        }
        // A layout that the user gave a weight itself counts for more than its first user's.
        for (at, node) in graph.nodes.iter().enumerate() {
            if matches!((&node.op, &node.pin), (Op::Constrain(_), Some(_)))
                && outline.is_input[node.inputs[0]]
            {
                outline.add_node(at, outline.calls.len());
            }
        }
        #[allow(clippy::mutable_key_type, reason = "the array of a constant is never written")]
        let mut earlier = FxHashMap::default();
        let matters = live_nodes(graph, true);
        for (at, node) in graph.nodes.iter().enumerate().filter(|(at, _)| matters[*at]) {
            match node.op {
                Op::Constant(_) => {
                    let dimensions = graph.types[node.outputs[0]].rank();
                    outline.give(node.outputs[0], Layout::replicated(ranks, dimensions));
                }
                // Ranks make these in whatever layout they are needed.
                Op::Fill(_) | Op::Range(_) | Op::Random(_) => {}
                _ if node.origin.phase != Phase::Forward || is_tie(node) => {}
                _ if outline.call_of_node[at].is_some() => {}
                _ => {
                    let inputs: Ids = node.inputs.iter().map(|&id| outline.original[id]).collect();
                    let key =
                        (&node.op, inputs, node.pin.as_deref(), node.device, node.origin.stage);
                    let call = *earlier.entry(key).or_insert(outline.calls.len());
                    outline.add_node(at, call);
                }
            }
        }
        outline
    }

    fn give(&mut self, id: Id, layout: Layout) {
        self.sources[id] = Some(Port { call: self.calls.len(), end: End::Makes(0) });
        self.calls.push((Subject::Given(layout), SmallVec::new()));
    }

    fn add_node(&mut self, at: usize, call: usize) {
        let node = &self.graph.nodes[at];
        self.call_of_node[at] = Some(call);
        if let Some((_, nodes)) = self.calls.get_mut(call) {
            nodes.push(at);
            let first = &self.graph.nodes[nodes[0]].outputs;
            node.outputs.iter().zip(first).for_each(|(&id, &first)| self.original[id] = first);
            return;
        }
        self.calls.push((Subject::Node(at), smallvec![at]));
        for (index, &id) in node.outputs.iter().enumerate() {
            self.sources[id] = Some(Port { call, end: End::Makes(index) });
        }
        for (index, &id) in node.inputs.iter().enumerate().filter(|(_, id)| self.is_input[**id]) {
            self.sources[id].get_or_insert(Port { call, end: End::Stores(index) });
        }
    }

    pub fn rule(&self, node: &'a Node) -> Rule<'a> {
        Rule::of(self.graph, node, self.ranks)
    }

    fn flows(&self) -> Vec<Flow> {
        let Self { graph, original, .. } = self;
        let mut has_gradient = vec![false; graph.types.len()];
        for (node, _) in
            graph.nodes.iter().zip(&self.is_live).filter(|(n, live)| **live && is_tie(n))
        {
            has_gradient[original[node.inputs[1]]] = true;
        }
        let follows_rows = following_rows(graph, self.ranks);
        let mut users = vec![SmallVec::<[User; 1]>::new(); graph.types.len()];
        for (call, (_, nodes)) in self.calls.iter().enumerate() {
            let Some(node) = nodes.first().map(|&at| &graph.nodes[at]) else { continue };
            let runs = nodes.iter().any(|&at| self.is_live[at]);
            let is_differentiated = node.outputs.iter().any(|&id| has_gradient[id]);
            for (index, id) in node.inputs.iter().map(|&id| original[id]).enumerate() {
                let port = Port { call, end: End::Uses(index) };
                let sends_gradient = is_differentiated && has_gradient[id];
                users[id].push(User { port, runs, sends_gradient });
            }
        }
        for output in &graph.outputs {
            let id = original[output.id];
            let Some(Port { call, end: End::Makes(index) }) = self.sources[id] else { continue };
            let gives_rows = output.writes.is_none() && follows_rows[output.id];
            let end = if gives_rows { End::ReturnsRows } else { End::Returns(index) };
            users[id].push(User { port: Port { call, end }, runs: true, sends_gradient: false });
        }
        let flow = |(id, users): (Id, SmallVec<[User; 1]>)| {
            let source = self.sources[id].filter(|_| !users.is_empty())?;
            let maker = self.calls[source.call].1.first().filter(|_| !self.is_input[id]);
            let repeats = maker.map_or(1, |&at| repeats(&graph.nodes[at]));
            Some(Flow { ty: graph.types[id].clone(), source, users, repeats })
        };
        users.into_iter().enumerate().filter_map(flow).collect()
    }
}

pub fn is_open_reshape(node: &Node) -> bool {
    matches!((&node.op, &node.pin), (Op::Reshape(_), None))
}

/// Whether the node only gives its first input, a gradient, the layout of its second.
pub fn is_tie(node: &Node) -> bool {
    matches!(node.op, Op::ShardLike(_))
}

/// How often a step runs the node: once, or once for each micro-batch.
pub fn repeats(node: &Node) -> usize {
    match node.op {
        Op::Micro(border) if border.enters() => border.count(),
        _ => node.origin.micro_loop.map_or(1, |micro_loop| micro_loop.count),
    }
}

/// With `through_ties`, a node also counts if only its layout is needed, for its gradient.
fn live_nodes(graph: &Graph, through_ties: bool) -> Vec<bool> {
    let mut is_needed = vec![false; graph.types.len()];
    graph.outputs.iter().for_each(|output| is_needed[output.id] = true);
    let mut is_live = vec![false; graph.nodes.len()];
    for (at, node) in graph.nodes.iter().enumerate().rev() {
        is_live[at] = node.outputs.is_empty() || node.outputs.iter().any(|&id| is_needed[id]);
        let read = if is_tie(node) && !through_ties { 1 } else { node.inputs.len() };
        node.inputs[..read].iter().for_each(|&id| is_needed[id] |= is_live[at]);
    }
    is_live
}
