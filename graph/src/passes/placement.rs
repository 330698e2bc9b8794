//! Chooses the device on which each input is bound.

use devices::Result;
use eager::Runtime;
use ops::Op;
use rustc_hash::FxHashMap;
use smallvec::smallvec;

use crate::Graph;

/// Binds an input where it is used, if that is one device, so that it takes no detour to get there.
pub fn place_inputs(mut graph: Graph, _: &Runtime) -> Result<Graph> {
    let mut wanted: FxHashMap<_, _> =
        graph.inputs.iter().map(|input| (input.id, Vec::new())).collect();
    for node in &graph.nodes {
        for id in &node.inputs {
            wanted.entry(*id).and_modify(|devices| devices.push(node.device));
        }
    }
    for input in &mut graph.inputs {
        let devices = &wanted[&input.id];
        if let Some(&only) =
            devices.first().filter(|&first| devices.iter().all(|other| other == first))
        {
            input.device = only;
        }
    }
    let bound: FxHashMap<_, _> =
        graph.inputs.iter().map(|input| (input.id, input.device)).collect();
    graph.rewrite(|_, node| {
        let is_there = |id| bound.get(id) == Some(&node.device);
        let is_needless = matches!(node.op, Op::Transfer(_)) && is_there(&node.inputs[0]);
        Ok(is_needless.then(|| smallvec![node.inputs[0]]))
    })
}
