//! Finds the cause when every operator agrees on its own and the step's results do not.

use eager::Phase;
use ops::Op;

use super::{Compared, Fault};
use crate::Program;
use crate::ir::Node;

const SUMMED: &str = "gradients_mean=False adds up the ranks' gradients, which suits a loss that \
    is a sum; a loss that is a mean needs gradients_mean=True";
const AVERAGED: &str = "gradients_mean=True averages the ranks' gradients, which suits a loss \
    that is a mean; a loss that is a sum needs gradients_mean=False";
const UNREDUCED: &str = "nothing joins the ranks' gradients, so each rank trains a model of its \
    own; pass them through nn.DistributedGradReducer";
const UNEVEN: &str = "the whole batch's result is neither the mean nor the sum of the ranks' own, \
    as when a loss ignores more labels on one rank than on another";
const CROSS_BATCH: &str = "cross_batch=True leaves each rank the reduction of its own slice";

pub fn blame(program: &Program, tensors: &[Compared]) -> Option<Fault> {
    let (graph, parallel) = (&program.traced, program.context().parallel);
    let fault = |kind, node: Option<&Node>, cause| {
        let wrong = tensors.iter().find(|tensor| tensor.kind == kind && tensor.gap.differs())?;
        Some(Fault::new(node?, wrong.gap.clone(), Some(cause)))
    };
    if parallel.shards() {
        let stays_partial = |node: &&Node| node.pin.as_ref().is_some_and(|pin| pin.stays_partial);
        return fault("output", graph.nodes.iter().find(stays_partial), CROSS_BATCH);
    }
    let maker = |id| graph.nodes.iter().find(|node| node.outputs.contains(&id));
    let outputs = tensors.iter().filter(|tensor| tensor.kind == "output");
    let result = graph.outputs.iter().zip(outputs).find(|(_, tensor)| tensor.gap.differs());
    let result = result.and_then(|(output, _)| maker(output.id));
    let is_forward = |node: &&Node| node.origin.phase == Phase::Forward;
    if let Some(fault) = fault("output", result.filter(is_forward), UNEVEN) {
        return Some(fault);
    }
    let update = || graph.nodes.iter().filter(|node| node.origin.phase == Phase::Update);
    let (node, cause) = match update().find(|node| matches!(node.op, Op::Communicate(_))) {
        Some(reducer) => (Some(reducer), if parallel.gradients_mean { AVERAGED } else { SUMMED }),
        None => {
            let optimizer = update().find(|node| matches!(node.op, Op::Optimizer(_)));
            (optimizer.or(update().next()).or(result), UNREDUCED)
        }
    };
    fault("updated", node, cause).or_else(|| fault("output", node, cause))
}
