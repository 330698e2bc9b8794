//! Joins tensors straight into the order in which they are wanted.

use devices::{Geometry, Result};
use eager::Runtime;
use ops::{Concat, Op, Operator};
use rustc_hash::FxHashMap;

use crate::Graph;
use crate::ir::{Ids, Node};

/// Transposes the parts of a concatenation, where a reshape would copy its transpose again.
/// Attention's gradient does that with its queries, keys and values.
pub fn transpose_before_joining(graph: Graph, _: &Runtime) -> Result<Graph> {
    let uses = graph.use_counts();
    let mut used_once = FxHashMap::<_, Node>::default();
    graph.rewrite(|graph, node| {
        if matches!(node.op, Op::Concat(_) | Op::Transpose(_)) && uses[node.outputs[0]] == 1 {
            used_once.insert(node.outputs[0], node.clone());
        }
        let maker = |node: &Node| used_once.get(node.inputs.first()?);
        let Some((turn, join)) = maker(node).and_then(|turn| Some((turn, maker(turn)?))) else {
            return Ok(None);
        };
        let (Op::Reshape(_), Op::Transpose(transpose), &Op::Concat(Concat { axis })) =
            (&node.op, &turn.op, &join.op)
        else {
            return Ok(None);
        };
        let joined = Geometry::contiguous(&graph.types[join.outputs[0]].shape);
        if node.op.view(&joined.permute(&transpose.order)).is_some() {
            return Ok(None);
        }
        let turned = |&part: &usize| Ok(graph.emit(turn.op.clone(), &[part], turn)?[0]);
        let parts = join.inputs.iter().map(turned).collect::<Result<Ids>>()?;
        let axis = transpose.inverse().order[axis];
        let whole = graph.emit(Concat { axis }.into(), &parts, join)?;
        graph.emit(node.op.clone(), &whole, node).map(Some)
    })
}
