//! Finds the node that a primitive's strategy is meant for.

use std::sync::Arc;

use devices::{Result, error};
use eager::Strategy;
use ops::Op;

use crate::ir::Node;

/// `nodes` are all that one call of `primitive` recorded.
pub fn attach_strategy(
    nodes: &mut [Node],
    strategy: &Arc<Strategy>,
    primitive: &str,
) -> Result<()> {
    for node in nodes.iter_mut().filter(|node| node.op.is_companion()) {
        if !matches!(node.op, Op::MovingAverage(_) | Op::Random(_)) {
            let inputs = strategy.inputs.iter().take(node.inputs.len()).cloned().collect();
            node.strategy = Some(Arc::new(Strategy { inputs, outputs: None }));
        }
    }
    let is_main = |op: &Op| !op.is_plumbing() && !op.is_companion();
    let mut main = (0..nodes.len()).filter(|&at| is_main(&nodes[at].op));
    match (main.next(), main.next(), primitive) {
        (_, Some(_), _) | (_, _, "Reshape") => {
            return Err(error!(Runtime, "it takes no strategy, but was given {strategy}")
                .with_help("shard the operators before and after it")
                .in_operator(primitive));
        }
        (main, None, _) => {
            let last = nodes.iter().rposition(|node| {
                !matches!(node.op, Op::Constant(_) | Op::Transfer(_) | Op::Window(_) | Op::Fill(_))
            });
            main.or(last).into_iter().for_each(|at| nodes[at].strategy = Some(strategy.clone()));
        }
    }
    Ok(())
}
