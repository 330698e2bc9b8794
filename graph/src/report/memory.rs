//! What a rank's memory is used for at its peak.

use std::fmt;

use devices::{Binary, Source, TensorType};
use eager::Phase;
use ops::{Form, Micro, Op, Operator};

use super::words;
use crate::Graph;
use crate::ir::{Id, Input, Node, Role};

/// Bytes, which add up to the peak.
#[derive(Clone, Default)]
pub struct Memory {
    pub weights: u64,
    /// The weights' gradients, as they are added up over micro-batches or wait for the update.
    pub gradients: u64,
    pub optimizer_state: u64,
    /// All else: arguments, what the backward pass keeps, working memory and results.
    pub activations: u64,
    pub largest: Option<Largest>,
}

#[derive(Clone)]
pub struct Largest {
    pub what: String,
    /// As a rank holds it.
    pub ty: TensorType,
    pub source: Option<Source>,
}

/// What a parameter is to a step.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Purpose {
    Weight,
    /// Only the update reads it.
    OptimizerState,
}

/// For each input of a step that is a parameter and is read.
pub(super) fn purposes(graph: &Graph) -> Vec<Option<Purpose>> {
    let mut first_read = vec![None; graph.types.len()];
    for node in &graph.nodes {
        for &id in &node.inputs {
            let phase = node.origin.phase;
            first_read[id] = Some(first_read[id].map_or(phase, |other| phase.min(other)));
        }
    }
    let purpose = |input: &Input| match first_read[input.id]? {
        _ if input.role != Role::Parameter => None,
        Phase::Update if !input.is_watched => Some(Purpose::OptimizerState),
        _ => Some(Purpose::Weight),
    };
    graph.inputs.iter().map(purpose).collect()
}

/// The running sums of the micro-batches' gradients, or the finished gradients if those take more.
fn gradient_bytes<'a>(graph: &Graph, nodes: impl Iterator<Item = &'a Node>) -> u64 {
    let (uses, count) = (graph.use_counts(), graph.types.len());
    // For each value that is a gradient of something, the one whose memory it lies in.
    let mut bases: Vec<Option<Id>> = vec![None; count];
    let (mut is_sum, mut is_finished) = (vec![false; count], vec![false; count]);
    for node in nodes.filter(|node| node.origin.phase != Phase::Forward) {
        let is_spent = |&id: &Id| bases[id].is_some() && uses[id] == 1;
        // In the data-parallel mode, gradients are added and reduced after the backward pass.
        let is_late = node.origin.phase == Phase::Update;
        let adds = matches!(node.op, Op::Binary(Binary::Add)) && node.inputs.iter().all(is_spent);
        let reduces = matches!(node.op, Op::Communicate(_) | Op::Cast(_) | Op::Binary(Binary::Div))
            && is_spent(&node.inputs[0]);
        if matches!(node.op.form(), Form::View) {
            bases[node.outputs[0]] = bases[node.inputs[0]];
        } else if is_late && !adds && !reduces {
            node.inputs.iter().filter_map(|&id| bases[id]).for_each(|id| is_finished[id] = true);
        } else {
            node.outputs.iter().for_each(|&id| bases[id] = Some(id));
            if (is_late && adds) || matches!(node.op, Op::Micro(Micro::Sum { .. })) {
                node.inputs.iter().for_each(|&id| is_sum[id] = false);
                is_sum[node.outputs[0]] = true;
            }
        }
    }
    graph.outputs.iter().filter_map(|y| bases[y.id]).for_each(|id| is_finished[id] = true);
    let total = |chosen: Vec<bool>| -> u64 {
        let types = graph.types.iter().zip(chosen).filter(|(_, is_chosen)| *is_chosen);
        types.map(|(ty, _)| ty.bytes() as u64).sum()
    };
    total(is_sum).max(total(is_finished))
}

impl Memory {
    pub fn peak(&self) -> u64 {
        self.weights + self.gradients + self.optimizer_state + self.activations
    }

    /// Divides `peak` among the uses that `graph` has for memory. With a `stage`, only its nodes
    /// count.
    pub(super) fn new(
        graph: &Graph,
        purposes: &[Option<Purpose>],
        stage: Option<usize>,
        peak: u64,
    ) -> Self {
        let bytes = |id: Id| graph.types[id].bytes() as u64;
        let nodes =
            || graph.nodes.iter().filter(|node| stage.is_none() || node.origin.stage == stage);
        let mut is_read = vec![false; graph.types.len()];
        nodes().flat_map(|node| &node.inputs).for_each(|&id| is_read[id] = true);
        let mut memory = Self::default();
        for (input, purpose) in graph.inputs.iter().zip(purposes) {
            match purpose.filter(|_| is_read[input.id]) {
                Some(Purpose::Weight) => memory.weights += bytes(input.id),
                Some(Purpose::OptimizerState) => memory.optimizer_state += bytes(input.id),
                None => {}
            }
        }
        let gradients = gradient_bytes(graph, nodes());
        let rest = peak.saturating_sub(memory.peak());
        memory.gradients = gradients.min(rest);
        memory.activations = rest - memory.gradients;

        let inputs = graph.inputs.iter().filter(|x| is_read[x.id]).map(|x| (x.id, Err(x)));
        let makers = nodes().filter(|node| !matches!(node.op.form(), Form::View));
        let made = makers.flat_map(|node| node.outputs.iter().map(move |&id| (id, Ok(node))));
        let largest = inputs.chain(made).min_by_key(|(id, _)| std::cmp::Reverse(bytes(*id)));
        memory.largest = largest.map(|(id, maker)| Largest {
            what: match maker {
                Ok(node) => format!("a {} result of {}", node.origin.phase.name(), node.label),
                Err(input) => format!("'{}'", input.name.escape_debug()),
            },
            ty: graph.types[id].clone(),
            source: maker.ok().and_then(|node| node.origin.source.clone()),
        });
        memory
    }

    pub fn parts(&self) -> [(&'static str, u64); 4] {
        [
            ("weights", self.weights),
            ("gradients", self.gradients),
            ("optimizer state", self.optimizer_state),
            ("activations", self.activations),
        ]
    }
}

impl fmt::Display for Memory {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let parts = self.parts().into_iter().filter(|(_, bytes)| *bytes > 0);
        let parts: Vec<_> =
            parts.map(|(name, bytes)| format!("{name} {}", words::size(bytes))).collect();
        f.write_str(if parts.is_empty() { "nothing".into() } else { parts.join(", ") }.as_str())
    }
}

impl fmt::Display for Largest {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let size = words::size(self.ty.bytes() as u64);
        write!(f, "{}, of which a rank holds {} ({size})", self.what, self.ty)
    }
}
