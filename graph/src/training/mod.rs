//! Arranges a parallel training step: its stages, its gradients' collectives and its updates.
//!
//! These passes work on the graph that one rank runs, after sharding. So they know nothing of
//! strategies, and serve `data_parallel` programs, which the sharder never sees, as well.

mod buckets;
mod defer;
mod optimizer;
mod order;
mod stages;
mod storage;

use devices::ranks::{Collective, Cut, Group, Layout};
use devices::{Reduction, Result};
use eager::{Parallel, ParallelMode, Runtime};
use ops::Op;
use smallvec::smallvec;

use crate::ir::Node;
use crate::passes::{checked, remove_dead_nodes};
use crate::{Graph, micro};
pub use buckets::may_fuse;
pub use storage::passes_weight_on;

/// How the parallel optimizer cuts a rank's slice of a weight again, over that slice's replicas.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Shard {
    pub dim: usize,
    pub cut: Cut,
}

/// An input whose update the parallel optimizer cuts.
#[derive(Clone)]
pub struct OptimizerCut {
    pub input: usize,
    /// The layout without that cut, in which operators use the input.
    pub layout: Layout,
    pub shard: Shard,
}

impl Shard {
    fn slice(&self) -> Collective {
        Collective::Slice { dim: self.dim, cut: self.cut.clone() }
    }

    fn gather(&self) -> Collective {
        Collective::AllGather { group: Group::Mesh(self.cut.clone()), dim: self.dim }
    }

    fn refine(&self, layout: &Layout) -> Layout {
        let mut refined = layout.clone();
        refined.cuts[self.dim] = layout.cuts[self.dim].then(&self.cut);
        refined
    }
}

/// Takes the layouts in which weights are stored out of a trace, since those hold the parallel
/// optimizer's cuts, which the sharder must not take for the operators' own.
pub fn take_stored_layouts(traced: &mut Graph, parallel: Parallel) -> Vec<Option<Layout>> {
    if parallel.training.optimizer.is_none() {
        return Vec::new();
    }
    let is_weight = |role| role == crate::ir::Role::Parameter;
    traced.inputs.iter_mut().map(|input| input.layout.take_if(|_| is_weight(input.role))).collect()
}

pub fn arrange(
    mut graph: Graph,
    stored: &[Option<Layout>],
    parallel: Parallel,
    runtime: &Runtime,
) -> Result<Graph> {
    if parallel.mode == ParallelMode::StandAlone {
        return Ok(graph);
    }
    let prune =
        |graph, after| Ok::<_, devices::Error>(checked(remove_dead_nodes(graph, runtime)?, after));
    if parallel.stages() > 1 {
        graph = checked(stages::place(graph, parallel.stages())?, "place stages");
    }
    let accumulates = micro::has_loops(&graph);
    if accumulates {
        graph = prune(defer::share_sums(graph)?, "share sums")?;
        graph = prune(defer::reduce_once(graph)?, "reduce once")?;
    }
    let sharding = parallel.training.optimizer.filter(|_| parallel.mode != ParallelMode::Hybrid);
    if let Some(sharding) = sharding {
        let cutter = optimizer::Settings { sharding, ranks: parallel.stage_ranks() };
        graph = prune(optimizer::cut_updates(graph, cutter)?, "cut updates")?;
        graph = prune(storage::store_shards(graph, stored, cutter)?, "store shards")?;
    }
    let is_mark = |node: &Node| matches!(node.op, Op::GradientOf(_));
    if !(accumulates || sharding.is_some() || graph.nodes.iter().any(is_mark)) {
        return Ok(graph);
    }
    buckets::fuse(&mut graph, parallel.training.fusion)?;
    graph = graph.rewrite(|_, node| Ok(is_mark(node).then(|| smallvec![node.inputs[0]])))?;
    Ok(checked(order::sort(graph), "arrange training"))
}

pub fn stage(node: &Node) -> usize {
    node.origin.stage.unwrap_or(0)
}

pub fn collective(node: &Node) -> Option<&Collective> {
    if let Op::Communicate(collective) = &node.op { Some(&collective.0) } else { None }
}

/// The group over which the node adds its input up, if that is what it does.
fn summed_over(node: &Node) -> Option<&Group> {
    match collective(node)? {
        Collective::AllReduce { group, reduction: Reduction::Sum } => Some(group),
        _ => None,
    }
}

/// For each value, the position of the node that makes it.
pub fn makers(graph: &Graph) -> Vec<Option<usize>> {
    let mut makers = vec![None; graph.types.len()];
    for (position, node) in graph.nodes.iter().enumerate() {
        node.outputs.iter().for_each(|&id| makers[id] = Some(position));
    }
    makers
}

fn communicate(collective: Collective) -> Op {
    ops::Communicate(std::sync::Arc::new(collective)).into()
}
