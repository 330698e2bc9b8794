//! Puts nodes in an order in which they can run, as close to their present one as can be.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use devices::ranks::Collective::{AllReduce, ReduceScatter, Slice};
use eager::Phase;
use ops::{Micro, Op};
use smallvec::SmallVec;

use super::{collective, makers};
use crate::Graph;
use crate::ir::Node;

/// With `hurries`, a gradient is reduced or accumulated as soon as it is made, so that a rank
/// never holds many that are unreduced.
pub fn sort(mut graph: Graph, hurries: bool) -> Graph {
    let makers = makers(&graph);
    let is_urgent = |node: &Node| {
        let reduces = matches!(
            collective(node),
            Some(AllReduce { .. } | ReduceScatter { .. } | Slice { .. })
        );
        let is_gradient = |at: usize| {
            graph.nodes[at].origin.phase != Phase::Forward && !graph.nodes[at].inputs.is_empty()
        };
        (reduces || matches!(node.op, Op::Cast(_) | Op::Micro(Micro::Sum { .. })))
            && makers[node.inputs[0]].is_some_and(is_gradient)
    };
    let priority = |at: usize| Reverse((!(hurries && is_urgent(&graph.nodes[at])), at));
    let mut users = vec![SmallVec::<[usize; 2]>::new(); graph.nodes.len()];
    let mut awaited = vec![0usize; graph.nodes.len()];
    for (position, node) in graph.nodes.iter().enumerate() {
        for maker in node.inputs.iter().filter_map(|&id| makers[id]) {
            users[maker].push(position);
            awaited[position] += 1;
        }
    }
    let mut ready: BinaryHeap<_> =
        (0..users.len()).filter(|&at| awaited[at] == 0).map(priority).collect();
    let mut order = Vec::with_capacity(users.len());
    while let Some(Reverse((_, position))) = ready.pop() {
        order.push(position);
        for &user in &users[position] {
            awaited[user] -= 1;
            ready.extend((awaited[user] == 0).then(|| priority(user)));
        }
    }
    assert_eq!(order.len(), users.len(), "the graph has no cycle");
    let mut nodes: Vec<_> = std::mem::take(&mut graph.nodes).into_iter().map(Some).collect();
    graph.nodes = order.into_iter().filter_map(|position| nodes[position].take()).collect();
    graph
}
