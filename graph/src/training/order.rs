//! Puts nodes in an order in which they can run, as close to their present one as can be.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use devices::Binary;
use devices::ranks::Collective::{AllReduce, ReduceScatter, Slice};
use eager::Phase;
use ops::{Micro, Op};
use smallvec::SmallVec;

use super::{collective, makers};
use crate::Graph;
use crate::ir::{Id, Node};

/// A gradient is reduced or accumulated as soon as it is made, so that a rank never holds many
/// that are not.
pub fn sort(mut graph: Graph) -> Graph {
    let makers = makers(&graph);
    let is_gradient = |&id: &Id| {
        let maker = makers[id].map(|at| &graph.nodes[at]);
        maker.is_some_and(|node| node.origin.phase != Phase::Forward && !node.inputs.is_empty())
    };
    let is_urgent = |node: &Node| {
        let reduces = matches!(
            collective(node),
            Some(AllReduce { .. } | ReduceScatter { .. } | Slice { .. })
        );
        let adds = matches!(node.op, Op::Binary(Binary::Add) | Op::Micro(Micro::Sum { .. }));
        (reduces || adds || matches!(node.op, Op::Cast(_))) && node.inputs.iter().all(is_gradient)
    };
    let priority = |at: usize| Reverse((!is_urgent(&graph.nodes[at]), at));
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
