//! How long a step would take on a cluster, by the cost model.

use eager::Cluster;
use ops::{Communicate, Op};

use super::{Handover, Parts};
use crate::Graph;
use crate::cost;
use crate::ir::Node;

/// The seconds of the busiest stage. Nothing overlaps, so they add up to the step's.
#[derive(Clone, Copy, Default)]
pub struct Estimate {
    pub compute: f64,
    pub communication: f64,
    /// Waiting for other stages.
    pub bubble: f64,
}

impl Estimate {
    pub fn seconds(&self) -> f64 {
        self.compute + self.communication + self.bubble
    }

    /// The whole step's, and each stage's.
    pub(super) fn of(cluster: &Cluster, parts: &Parts, stage_ranks: usize) -> (Self, Vec<Self>) {
        let (pieces, count) = (&parts.pieces, parts.peaks.len());
        let mut stages = vec![Self::default(); count];
        // For each stage, the seconds of one micro-batch, and of what happens only once.
        let (mut turns, mut rests) = (vec![0.0; count], vec![0.0; count]);
        for piece in pieces {
            let mut once = Self::default();
            for node in &piece.graph.nodes {
                let is_collective = matches!(node.op, Op::Communicate(_));
                let part = if is_collective { &mut once.communication } else { &mut once.compute };
                *part += node_seconds(cluster, piece.graph, node);
            }
            for Handover { to, ty, .. } in &piece.sends {
                let [from, to] = [piece.stage, *to].map(|stage| stage * stage_ranks);
                once.communication += cost::send_seconds(cluster, from, to, ty.bytes() as f64);
            }
            let stage = &mut stages[piece.stage];
            stage.compute += once.compute * piece.repeats as f64;
            stage.communication += once.communication * piece.repeats as f64;
            (if piece.repeats > 1 { &mut turns } else { &mut rests })[piece.stage] +=
                once.seconds();
        }
        let micro_batches = pieces.iter().map(|piece| piece.repeats).max().unwrap_or(1);
        let longest = |all: &[f64]| all.iter().copied().fold(0.0, f64::max);
        // The first micro-batch passes every stage, and the others follow at the slowest one's pace.
        let step = match micro_batches {
            1 => rests.iter().sum(),
            _ => {
                let pace = longest(&turns) * (micro_batches - 1) as f64;
                turns.iter().sum::<f64>() + pace + longest(&rests)
            }
        };
        if count > 1 {
            stages.iter_mut().for_each(|stage| stage.bubble = (step - stage.seconds()).max(0.0));
        }
        let busiest = stages.iter().min_by(|a, b| a.bubble.total_cmp(&b.bubble));
        (busiest.copied().unwrap_or_default(), stages)
    }
}

pub(super) fn node_seconds(cluster: &Cluster, graph: &Graph, node: &Node) -> f64 {
    let (inputs, outputs) = (graph.types_of(&node.inputs), graph.types_of(&node.outputs));
    match &node.op {
        Op::Communicate(Communicate(collective)) => {
            let bytes = collective.bytes_sent(inputs[0]) as f64;
            cost::collective_delay(cluster, collective, bytes).seconds()
        }
        op => cost::operator_seconds(cluster, op, &inputs, &outputs),
    }
}
