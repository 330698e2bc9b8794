//! Passes: functions from graph to graph that keep every result and every write.

mod biases;
mod constants;
mod joins;
mod lower;
mod order;
mod placement;
mod prune;
mod recompute;
mod regions;
#[cfg(test)]
mod tests;

use devices::Result;
use eager::Runtime;

use crate::Graph;
pub use prune::remove_dead_nodes;

type Pass = fn(Graph, &Runtime) -> Result<Graph>;

/// Afterwards every node is still an operator that the user would recognise.
pub const SIMPLIFY: &[(&str, Pass)] = &[
    ("place inputs", placement::place_inputs),
    ("remove dead nodes", prune::remove_dead_nodes),
    ("fold constants", constants::fold_constants),
    ("merge repeated nodes", prune::merge_repeated_nodes),
    ("fuse biases", biases::fuse_biases),
    ("remove dead nodes", prune::remove_dead_nodes),
    ("recompute", recompute::recompute_marked),
];

/// Afterwards every node is a kernel, a view or a builtin, in the order in which they run.
pub const LOWER: &[(&str, Pass)] = &[
    ("expand compositions", lower::expand_compositions),
    ("fold constants", constants::fold_constants),
    ("merge repeated nodes", prune::merge_within_directions),
    ("transpose before joining", joins::transpose_before_joining),
    ("remove dead nodes", prune::remove_dead_nodes),
    ("fuse regions", regions::fuse_regions),
    ("defer writes", order::defer_writes),
];

pub fn run(passes: &[(&str, Pass)], graph: Graph, runtime: &Runtime) -> Result<Graph> {
    passes.iter().try_fold(graph, |graph, (name, pass)| Ok(checked(pass(graph, runtime)?, name)))
}

pub fn checked(graph: Graph, after: &str) -> Graph {
    if cfg!(debug_assertions)
        && let Err(fault) = crate::verify::verify(&graph)
    {
        panic!("after '{after}', {fault}:\n{graph}");
    }
    graph
}
