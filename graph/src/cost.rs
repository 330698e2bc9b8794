//! The cost model: how long one operator or one collective takes a rank on a cluster.
//!
//! The search adds these up over the cuts that it considers, and a report over a compiled graph.
//! Nothing overlaps, and nothing here depends on how many ranks there are.

use devices::ranks::{Collective, Cut, Group, MeshAxis};
use devices::{ConvolutionPart, TensorType};
use eager::Cluster;
use ops::{Form, Op, Operator};

/// The longer of its arithmetic and of its memory traffic. The types are one rank's.
pub fn operator_seconds(
    cluster: &Cluster,
    op: &Op,
    inputs: &[&TensorType],
    outputs: &[&TensorType],
) -> f64 {
    if is_free(op) {
        return 0.0;
    }
    if let (Op::MatMul(_), [a, b, bias]) = (op, inputs) {
        // A bias costs the same whether or not a pass has joined it to its product.
        let add = operator_seconds(cluster, &ops::BiasAdd.into(), &[outputs[0], bias], outputs);
        return operator_seconds(cluster, op, &[a, b], outputs) + add;
    }
    let touched: f64 = inputs.iter().chain(outputs).map(|ty| ty.bytes() as f64).sum();
    (flops(op, inputs, outputs) / cluster.flops.0).max(touched / cluster.memory_bandwidth.0)
}

/// Views, and what is known before the step runs.
pub fn is_free(op: &Op) -> bool {
    matches!(op.form(), Form::View)
        || matches!(
            op,
            Op::Constant(_) | Op::Fill(_) | Op::Range(_) | Op::ShardLike(_) | Op::GradientOf(_)
        )
}

pub fn is_product(op: &Op) -> bool {
    matches!(op, Op::MatMul(_) | Op::Convolution(_) | Op::ConvolutionTranspose(_))
}

fn flops(op: &Op, inputs: &[&TensorType], outputs: &[&TensorType]) -> f64 {
    let count = |ty: &TensorType| ty.count() as f64;
    match op {
        _ if is_free(op) => 0.0,
        Op::MatMul(product) => {
            let summed = inputs[0].rank() - 1 - usize::from(product.transpose_a);
            2.0 * count(outputs[0]) * inputs[0].shape[summed] as f64
        }
        Op::ConvolutionTranspose(transposed) => {
            flops(&transposed.0.clone().into(), &[inputs[1], inputs[0]], outputs)
        }
        Op::Convolution(convolution) => {
            let part = |wanted| {
                let given = convolution.gives.sources().iter().position(|&part| part == wanted);
                given.map_or(outputs[0], |at| inputs[at])
            };
            let window: usize = part(ConvolutionPart::Weight).shape[1..].iter().product();
            2.0 * count(part(ConvolutionPart::Output)) * window as f64
        }
        _ => inputs.iter().chain(outputs).map(|ty| count(ty)).fold(0.0, f64::max),
    }
}

/// The two parts of a collective's time.
#[derive(Clone, Copy, Default)]
pub struct Delay {
    /// What any message takes, which collectives that are fused pay once.
    pub latency: f64,
    pub transfer: f64,
}

impl Delay {
    pub fn seconds(self) -> f64 {
        self.latency + self.transfer
    }
}

/// `bytes` is what one rank sends. Reductions and gathers work within each host first, so that
/// little crosses between hosts.
pub fn collective_delay(cluster: &Cluster, collective: &Collective, bytes: f64) -> Delay {
    if !collective.communicates() {
        return Delay::default();
    }
    let size = collective.group_size() as f64;
    let near = match collective.group() {
        Some(Group::Mesh(cut)) => members_on_a_host(cut, cluster.ranks_per_host) as f64,
        Some(Group::Ranks(ranks)) => {
            let host = |rank: usize| rank / cluster.ranks_per_host;
            ranks.iter().filter(|&&rank| host(rank) == host(ranks[0])).count() as f64
        }
        None => size.min(cluster.ranks_per_host as f64),
    };
    let doublings = size.log2().ceil();
    let by_host = (size / near - 1.0) / (size - 1.0);
    let (rounds, crossing) = match collective {
        Collective::AllReduce { .. } => (2.0 * doublings, by_host),
        Collective::AllGather { .. }
        | Collective::ReduceScatter { .. }
        | Collective::Broadcast { .. } => (doublings, by_host),
        Collective::AllToAll { .. } => (doublings, (size - near) / (size - 1.0)),
        // Some rank's only partner is far away, and the others wait for it.
        _ => (1.0, f64::from(near < size)),
    };
    let per_byte = crossing / cluster.bandwidth.0 + (1.0 - crossing) / cluster.host_bandwidth.0;
    Delay { latency: rounds * cluster.latency.0, transfer: bytes * per_byte }
}

/// From one rank to another.
pub fn send_seconds(cluster: &Cluster, from: usize, to: usize, bytes: f64) -> f64 {
    let is_near = from / cluster.ranks_per_host == to / cluster.ranks_per_host;
    cluster.latency.0 + bytes / if is_near { cluster.host_bandwidth } else { cluster.bandwidth }.0
}

/// How many members of a group along `cut` are sure to share a host.
fn members_on_a_host(cut: &Cut, ranks_per_host: usize) -> usize {
    let reach = cut.axes().iter().map(|axis| axis.period()).max().unwrap_or(1);
    if reach <= ranks_per_host {
        return cut.count();
    }
    let near = |axis: &MeshAxis| (ranks_per_host / axis.stride).clamp(1, axis.size);
    cut.axes().iter().map(near).product()
}
