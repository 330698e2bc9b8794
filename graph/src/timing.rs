//! Reports a replay's steps to the open profiles.

use std::time::Duration;

use eager::{Cost, Profiles, Site};
use ops::Operator;

use crate::Graph;
use crate::plan::{Action, Place, Step};

/// Reports the time since `start`. A collective comes in stretches, and counts once it `is_done`.
#[cold]
pub fn report(
    profiles: &Profiles,
    graph: &Graph,
    step: &Step,
    rank: usize,
    start: Duration,
    is_done: bool,
) {
    let mut cost = Cost { time: profiles.now().saturating_sub(start), ..Cost::default() };
    let node = &graph.nodes[step.node];
    let mut labels = Vec::new();
    for (label, _) in &node.parts {
        labels.extend((!labels.contains(label)).then_some(*label));
    }
    let fused = labels.join("+");
    let mut name = if labels.is_empty() { node.label } else { &fused };
    let bytes = |place: &Place| place.geometry.count() as u64 * place.dtype.size() as u64;
    match &step.action {
        Action::Communicate(collective) => {
            name = collective.kind();
            let sent = collective.bytes_sent(&graph.types[node.inputs[0]]);
            cost.sent_bytes = if is_done { sent as u64 } else { 0 };
        }
        Action::Transfer => {
            name = node.op.name();
            (cost.copies, cost.copied_bytes) = (1, bytes(&step.outputs[0]));
        }
        _ => {}
    }
    if is_done {
        (cost.calls, cost.bytes) = (1, step.inputs.iter().chain(&step.outputs).map(bytes).sum());
    }
    // Nothing tells how a fused kernel's time divides, so its lines get equal shares.
    let mut sites = Vec::new();
    for origin in node.parts.iter().map(|(_, origin)| origin).chain([&node.origin]) {
        let site = Site { phase: node.origin.phase, ..Site::new(name, origin, node.device) };
        if !sites.contains(&site) {
            sites.push(site);
        }
    }
    let (count, mut start) = (sites.len() as u32, start);
    let share =
        Cost { time: cost.time / count, bytes: cost.bytes / u64::from(count), ..Cost::default() };
    let mut next =
        Cost { time: share.time, bytes: cost.bytes - share.bytes * u64::from(count - 1), ..cost };
    for site in sites {
        profiles.report(site, Some(rank), start, next);
        (start, next) = (start + share.time, share);
    }
}
