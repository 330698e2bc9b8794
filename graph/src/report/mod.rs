//! What a program will do, for people to read. It is found from shapes alone, in a time that does
//! not depend on the number of ranks.

mod advice;
mod estimate;
mod memory;
mod tensors;
mod text;
pub(crate) mod words;

use std::sync::Arc;

use devices::ranks::{Collective, Layout};
use devices::{Device, Result, TensorType};
use eager::{Context, Origin, Phase, Strategy};
use ops::{Communicate, Form, Op, Operator};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::ir::{Input, Node, Role};
use crate::shard::{Cause, Reason};
use crate::strategies::is_part;
use crate::{Graph, cost};
pub use advice::{Advice, advise, saved_by_propagation};
pub use estimate::Estimate;
pub use memory::Memory;
use memory::Purpose;
pub use tensors::{TensorReport, TensorRole};

/// Compiles a trace as its program would be, and reports on that.
pub type Judge<'a> = &'a dyn Fn(Graph) -> Result<Report>;

pub struct Report {
    pub context: Context,
    /// One if there is no pipeline.
    pub stages: Vec<StageReport>,
    pub estimate: Estimate,
    pub parameters: Vec<ParameterReport>,
    pub operators: Vec<OperatorReport>,
    pub collectives: Vec<CollectiveReport>,
    pub advice: Vec<Advice>,
    /// The seconds that `sharding_propagation` would save, if that is worth saying.
    pub saved_by_propagation: Option<f64>,
}

pub struct StageReport {
    pub ranks: std::ops::Range<usize>,
    pub memory: Memory,
    pub estimate: Estimate,
}

pub struct ParameterReport {
    pub name: Arc<str>,
    pub whole: TensorType,
    pub slice: TensorType,
    /// `None` if the program is not sharded, and for an optimizer's single numbers.
    pub layout: Option<Layout>,
    pub is_optimizer_state: bool,
    is_weight: bool,
}

/// Where an operator or a collective stands in a step.
pub struct Place {
    /// Its place in the order, which operators and collectives share.
    pub position: usize,
    pub stage: usize,
    /// How often a call runs it: once, or once for each micro-batch.
    pub repeats: usize,
    pub origin: Arc<Origin>,
    /// The estimate for all the repeats.
    pub seconds: f64,
}

pub struct OperatorReport {
    pub place: Place,
    pub name: &'static str,
    pub device: Device,
    pub strategy: Option<Arc<Strategy>>,
    /// As one rank holds them.
    pub outputs: Vec<TensorType>,
    /// The user's operator that it stands for, unless it is only a step in a rank's share of one.
    called: Option<&'static str>,
}

pub struct CollectiveReport {
    pub place: Place,
    pub kind: &'static str,
    pub group_size: usize,
    /// The ranks that join the stage's first.
    pub group: String,
    /// The most that one rank sends, in all the repeats.
    pub bytes: u64,
    /// What a rank holds before and after.
    pub input: TensorType,
    pub output: TensorType,
    pub reason: String,
    /// The sharder's own account, if it made this collective.
    inserted: Option<Arc<Reason>>,
    /// Whether it carries weights or their gradients, so that most weights have one like it.
    serves_update: bool,
}

/// A part of a step that the ranks of one stage run.
pub struct Piece<'a> {
    pub graph: &'a Graph,
    pub stage: usize,
    pub repeats: usize,
    pub sends: Vec<Handover>,
}

/// A slice that each rank sends to its partner in another stage.
pub struct Handover {
    pub to: usize,
    pub ty: TensorType,
    pub origin: Arc<Origin>,
}

/// A compiled step, as a report reads it.
pub struct Parts<'a> {
    /// The simplified graph of all stages.
    pub whole: &'a Graph,
    pub pieces: Vec<Piece<'a>>,
    /// The most that a rank of each stage holds.
    pub peaks: Vec<u64>,
}

impl<'a> Parts<'a> {
    /// A step that every rank runs whole, once.
    pub fn single(whole: &'a Graph, peak: u64) -> Self {
        let piece = Piece { graph: whole, stage: 0, repeats: 1, sends: Vec::new() };
        Self { whole, pieces: vec![piece], peaks: vec![peak] }
    }

    /// The whole step's time, and each stage.
    fn stages(&self, context: &Context) -> (Estimate, Vec<StageReport>) {
        let (count, purposes) = (self.peaks.len(), memory::purposes(self.whole));
        let ranks = context.parallel.ranks() / count;
        let (estimate, times) = Estimate::of(&context.parallel.search.cluster, self, ranks);
        let stage = |(stage, (&peak, estimate)): (usize, (&u64, Estimate))| StageReport {
            ranks: stage * ranks..(stage + 1) * ranks,
            memory: Memory::new(self.whole, &purposes, (count > 1).then_some(stage), peak),
            estimate,
        };
        (estimate, self.peaks.iter().zip(times).enumerate().map(stage).collect())
    }
}

impl ParameterReport {
    pub(crate) fn all(graph: &Graph) -> Vec<Self> {
        let forward = graph.nodes.iter().filter(|node| node.origin.phase == Phase::Forward);
        let used_forward: FxHashSet<_> = forward.flat_map(|node| &node.inputs).collect();
        let parameter = |(input, purpose): (&Input, Option<Purpose>)| {
            let slice = graph.types[input.id].clone();
            let is_setting = |layout: &Layout| {
                layout.whole_type(&slice).count() == 1 && !used_forward.contains(&input.id)
            };
            let layout = input.layout.clone().filter(|layout| !is_setting(layout));
            let whole =
                layout.as_ref().map_or_else(|| slice.clone(), |layout| layout.whole_type(&slice));
            let is_optimizer_state = purpose == Some(Purpose::OptimizerState);
            let is_weight = purpose == Some(Purpose::Weight);
            Self { name: input.name.clone(), whole, slice, layout, is_optimizer_state, is_weight }
        };
        let inputs = graph.inputs.iter().zip(memory::purposes(graph));
        inputs.filter(|(input, _)| input.role == Role::Parameter).map(parameter).collect()
    }
}

impl Report {
    pub(crate) fn new(context: Context, parts: &Parts) -> Self {
        let (estimate, stages) = parts.stages(&context);
        let parameters = ParameterReport::all(parts.whole);
        let mut report = Self {
            context,
            stages,
            estimate,
            parameters,
            operators: Vec::new(),
            collectives: Vec::new(),
            advice: Vec::new(),
            saved_by_propagation: None,
        };
        let mut positions = 0..;
        // Each piece that reads a view makes it again, at no cost.
        let mut first_pieces = FxHashMap::default();
        for (at, piece) in parts.pieces.iter().enumerate() {
            let is_first = |node: &&Node| {
                let call = (Arc::as_ptr(&node.origin), node.label);
                !matches!(node.op.form(), Form::View)
                    || *first_pieces.entry(call).or_insert(at) == at
            };
            for (node, position) in piece.graph.nodes.iter().filter(is_first).zip(&mut positions) {
                report.add_node(piece, node, position);
            }
            for (send, position) in piece.sends.iter().zip(&mut positions) {
                report.add_send(piece, send, position);
            }
        }
        report
    }

    /// The memory of the stage that needs most.
    pub fn memory(&self) -> &Memory {
        let all = self.stages.iter().map(|stage| &stage.memory);
        all.max_by_key(|memory| memory.peak()).expect("there is a stage")
    }

    /// What a rank of `stage` sends in a call.
    pub fn bytes_sent(&self, stage: usize) -> u64 {
        self.collectives.iter().filter(|c| c.place.stage == stage).map(|c| c.bytes).sum()
    }

    fn add_node(&mut self, piece: &Piece, node: &Node, position: usize) {
        let seconds =
            estimate::node_seconds(&self.context.parallel.search.cluster, piece.graph, node);
        let place = piece.place(position, &node.origin, seconds);
        let types = &piece.graph.types;
        match &node.op {
            Op::Communicate(Communicate(collective)) if collective.communicates() => {
                let [input, output] = [node.inputs[0], node.outputs[0]].map(|id| types[id].clone());
                let ranks = &self.stages[piece.stage].ranks;
                let all = || format!("among {} to {}", ranks.start, ranks.end - 1);
                let for_update = reason_in_update(&self.context, node, collective);
                self.collectives.push(CollectiveReport {
                    place,
                    kind: collective.kind(),
                    group_size: collective.group_size(),
                    group: collective.group().map_or_else(all, |g| words::members(g, ranks.start)),
                    bytes: collective.bytes_sent(&input) as u64 * piece.repeats as u64,
                    reason: for_update.map_or_else(|| reason(node), String::from),
                    serves_update: for_update.is_some(),
                    inserted: node.reason.clone(),
                    input,
                    output,
                });
            }
            Op::Communicate(_) | Op::Constant(_) | Op::CountStep(_) => {}
            op => self.operators.push(OperatorReport {
                place,
                name: op.name(),
                device: node.device,
                strategy: node.strategy.clone(),
                outputs: node.outputs.iter().map(|&id| types[id].clone()).collect(),
                called: match self.context.parallel.shards() {
                    true => (node.strategy.is_some() && !is_part(op)).then_some(node.label),
                    false => Some(op.name()),
                },
            }),
        }
    }

    fn add_send(&mut self, piece: &Piece, Handover { to, ty, origin }: &Handover, position: usize) {
        let [from_rank, to_rank] = [piece.stage, *to].map(|stage| self.stages[stage].ranks.start);
        let cluster = &self.context.parallel.search.cluster;
        let seconds = cost::send_seconds(cluster, from_rank, to_rank, ty.bytes() as f64);
        let what = if origin.phase == Phase::Backward { "a gradient" } else { "a value" };
        self.collectives.push(CollectiveReport {
            place: piece.place(position, origin, seconds),
            kind: "Send",
            group_size: 2,
            group: format!("{from_rank}, {to_rank}"),
            bytes: ty.bytes() as u64 * piece.repeats as u64,
            input: ty.clone(),
            output: ty.clone(),
            reason: format!("passes {what} to another stage"),
            inserted: None,
            serves_update: false,
        });
    }
}

impl Piece<'_> {
    fn place(&self, position: usize, origin: &Arc<Origin>, seconds_once: f64) -> Place {
        let Self { stage, repeats, .. } = *self;
        let seconds = seconds_once * repeats as f64;
        Place { position, stage, repeats, origin: origin.clone(), seconds }
    }
}

fn reason(node: &Node) -> String {
    let Some(reason) = &node.reason else {
        return match node.origin.phase {
            Phase::Backward => "it is the gradient of a collective that the program calls".into(),
            _ => "the program calls it".into(),
        };
    };
    let gradient = reason.producer.as_ref().filter(|by| by.origin.phase == Phase::Backward);
    // The operators that a gradient is made of mean little to those who wrote the forward one.
    let Some(operator) = gradient.and_then(|by| by.origin.operator) else {
        return reason.to_string();
    };
    let Reason { from, to, .. } = &**reason;
    match reason.cause {
        Cause::Finishes => format!("adds up the ranks' parts of a gradient of {operator}"),
        Cause::Moves => format!("moves a gradient of {operator} from {from} to {to}"),
        Cause::Serves => format!("the gradient of {operator} works across a cut axis"),
    }
}

/// Why a reducer of gradients or the parallel optimizer made the collective, if one of them did.
fn reason_in_update(
    context: &Context,
    node: &Node,
    collective: &Collective,
) -> Option<&'static str> {
    // What the compiler adds is labelled with the operator that it serves.
    let is_called = !context.parallel.shards() && node.label == collective.kind();
    let is_late = node.origin.phase == Phase::Update;
    match collective {
        _ if node.reason.is_some() => None,
        Collective::AllReduce { .. } if is_late && node.label != collective.kind() => {
            Some("joins a reduction over the parallel optimizer's shards")
        }
        Collective::AllReduce { .. } if is_late || !is_called => {
            Some("adds up the ranks' parts of the weights' gradients")
        }
        _ if is_called => None,
        Collective::AllGather { .. } => Some("gathers a weight that the parallel optimizer cut"),
        Collective::ReduceScatter { .. } => {
            Some("gives each rank the part of a gradient that it updates")
        }
        _ => None,
    }
}
