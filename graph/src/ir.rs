//! The graph: pure operators in an order in which they can run.
//!
//! Invariant: each value is defined once, before its uses, and a node's inputs live on the node's
//! device unless it is a transfer. [`crate::verify`] checks this.

use std::sync::Arc;

use devices::ranks::Layout;
use devices::{Device, Result, TensorType};
use eager::{Origin, Strategy};
use ops::{Op, Operator};
use smallvec::SmallVec;

use crate::shard::{Layouts, Pin, Reason};

/// A value's position in [`Graph::types`].
pub type Id = usize;
pub type Ids = SmallVec<[Id; 3]>;

#[derive(Clone, Default)]
pub struct Graph {
    pub(crate) types: Vec<TensorType>,
    pub(crate) inputs: Vec<Input>,
    pub(crate) nodes: Vec<Node>,
    /// The function's results, then its writes.
    pub(crate) outputs: Vec<Output>,
    pub(crate) optimizer_cuts: Vec<crate::training::OptimizerCut>,
}

#[derive(Clone)]
pub struct Input {
    pub id: Id,
    pub name: Arc<str>,
    pub role: Role,
    pub device: Device,
    /// How it is cut. Before sharding, how it is cut where it is stored.
    pub layout: Option<Layout>,
    /// Whether the function asks for its gradient as a weight.
    pub is_watched: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Role {
    /// Each rank brings its own rows.
    Batch,
    /// Every rank has all of it.
    Replicated,
    /// It is cut as its first user needs it.
    Free,
    /// As `Free`, and it stays cut between calls.
    Parameter,
}

#[derive(Clone)]
pub struct Node {
    pub op: Op,
    /// The name that errors use: the operator's own, or that of the composition it is part of.
    pub label: &'static str,
    pub inputs: Ids,
    pub outputs: Ids,
    pub device: Device,
    pub origin: Arc<Origin>,
    /// Before sharding, the cuts that the user or the search chose.
    pub pin: Option<Arc<Pin>>,
    /// Whether it lies inside a function given to `shard`, and so has no default cut.
    pub is_interior: bool,
    /// After sharding, the cuts that it got.
    pub strategy: Option<Arc<Strategy>>,
    pub layouts: Option<Arc<Layouts>>,
    /// Why the sharder inserted this collective.
    pub reason: Option<Arc<Reason>>,
    /// For a fused node, the label and origin of each node whose work it does.
    pub parts: Vec<(&'static str, Arc<Origin>)>,
}

#[derive(Clone)]
pub struct Output {
    pub id: Id,
    /// The position of the input whose new value this is.
    pub writes: Option<usize>,
    pub layout: Option<Layout>,
    /// Whether the user sees only their rank's slice.
    pub per_rank: bool,
}

impl Graph {
    pub(crate) fn new_value(&mut self, ty: TensorType) -> Id {
        self.types.push(ty);
        self.types.len() - 1
    }

    pub(crate) fn types_of(&self, ids: &[Id]) -> SmallVec<[&TensorType; 3]> {
        ids.iter().map(|&id| &self.types[id]).collect()
    }

    /// Appends `op`, with the device and origin of `beside`.
    pub(crate) fn emit(&mut self, op: Op, inputs: &[Id], beside: &Node) -> Result<Ids> {
        let types = op.infer(&self.types_of(inputs)).map_err(|error| beside.blame(error))?;
        let outputs: Ids = types.into_iter().map(|ty| self.new_value(ty)).collect();
        let (inputs, origin) = (Ids::from_slice(inputs), beside.origin.clone());
        let (label, device) = (beside.label, beside.device);
        self.nodes.push(Node { label, ..Node::new(op, inputs, outputs.clone(), device, origin) });
        Ok(outputs)
    }

    /// How many nodes and outputs use each value.
    pub(crate) fn use_counts(&self) -> Vec<usize> {
        let mut counts = vec![0; self.types.len()];
        let used = self.nodes.iter().flat_map(|node| node.inputs.iter().copied());
        used.chain(self.outputs.iter().map(|output| output.id)).for_each(|id| counts[id] += 1);
        counts
    }

    /// Visits the nodes in order. `visit` appends what replaces a node, and gives the values that
    /// stand for its outputs; or it gives `None`, and the node stays.
    pub(crate) fn rewrite(
        mut self,
        mut visit: impl FnMut(&mut Self, &Node) -> Result<Option<Ids>>,
    ) -> Result<Self> {
        let mut renamed: Vec<Id> = (0..self.types.len()).collect();
        for mut node in std::mem::take(&mut self.nodes) {
            node.inputs.iter_mut().for_each(|id| *id = renamed[*id]);
            match visit(&mut self, &node)? {
                Some(ids) => {
                    node.outputs.iter().zip(ids).for_each(|(&old, new)| renamed[old] = new)
                }
                None => self.nodes.push(node),
            }
        }
        self.outputs.iter_mut().for_each(|output| output.id = renamed[output.id]);
        Ok(self)
    }
}

impl Node {
    pub fn new(op: Op, inputs: Ids, outputs: Ids, device: Device, origin: Arc<Origin>) -> Self {
        Self {
            label: op.name(),
            op,
            inputs,
            outputs,
            device,
            origin,
            pin: None,
            is_interior: false,
            strategy: None,
            layouts: None,
            reason: None,
            parts: Vec::new(),
        }
    }

    /// Takes on the `set_dump` mark of a node whose work it takes over.
    pub fn inherit_mark(&mut self, other: &Self) {
        if other.origin.is_marked {
            self.origin = Arc::new(Origin { is_marked: true, ..Origin::clone(&self.origin) });
        }
    }

    /// Names this node's operator and line in `error`.
    pub fn blame(&self, error: devices::Error) -> devices::Error {
        error.in_operator(self.label).at(self.origin.source.as_ref())
    }
}
