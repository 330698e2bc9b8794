//! Computes at compile time what does not depend on an input, and drops operators that do nothing.

use devices::{Array, Binary, Result};
use eager::{Runtime, execute_on_arrays};
use ops::{Constant, Form, Op, Operator};
use rustc_hash::FxHashMap;
use smallvec::smallvec;

use crate::Graph;
use crate::ir::{Id, Ids, Node};

/// A larger result is computed on every call, since a graph keeps its constants for good.
const MOST_ELEMENTS: usize = 1 << 16;

type Known = FxHashMap<Id, Array>;

pub fn fold_constants(graph: Graph, runtime: &Runtime) -> Result<Graph> {
    let mut known = Known::default();
    graph.rewrite(|graph, node| {
        if let Op::Constant(Constant(array)) = &node.op {
            known.insert(node.outputs[0], array.clone());
            return Ok(None);
        }
        if let Some(id) = unchanged_input(graph, node, &known) {
            return Ok(Some(smallvec![id]));
        }
        let Some(arrays) = evaluate(graph, node, &known, runtime) else { return Ok(None) };
        let mut ids = Ids::new();
        for array in arrays {
            ids.extend(graph.emit(Constant(array.clone()).into(), &[], node)?);
            known.insert(ids[ids.len() - 1], array);
        }
        Ok(Some(ids))
    })
}

/// The input that the node gives back as it is. That must hold for NaN and signed zeros too.
fn unchanged_input(graph: &Graph, node: &Node, known: &Known) -> Option<Id> {
    let has_result_type = |id: &Id| graph.types[*id] == graph.types[node.outputs[0]];
    let is_ones = |id| known.get(&id).is_some_and(holds_only_ones);
    match (&node.op, &node.inputs[..]) {
        (Op::Duplicate(_) | Op::Reshape(_) | Op::BroadcastTo(_), &[x]) => Some(x),
        (Op::Binary(Binary::Mul | Binary::Div), &[x, y]) if is_ones(y) => Some(x),
        (Op::Binary(Binary::Mul), &[x, y]) if is_ones(x) => Some(y),
        _ => None,
    }
    .filter(has_result_type)
}

fn holds_only_ones(array: &Array) -> bool {
    array.geometry().count() <= MOST_ELEMENTS && array.scalars().all(|x| x.to_f64() == 1.0)
}

/// The node's results, if they can be known now. An error waits for the run, where it is reported.
fn evaluate(graph: &Graph, node: &Node, known: &Known, runtime: &Runtime) -> Option<Vec<Array>> {
    let inputs = node.inputs.iter().map(|id| known.get(id)).collect::<Option<Vec<_>>>()?;
    let types: Vec<_> = graph.types_of(&node.outputs).into_iter().cloned().collect();
    let is_free =
        matches!(node.op.form(), Form::View) && node.op.view(inputs[0].geometry()).is_some();
    let is_small = types.iter().all(|ty| ty.count() <= MOST_ELEMENTS);
    if matches!(node.op, Op::Guard(_) | Op::Communicate(_)) || !(is_small || is_free) {
        return None;
    }
    let arrays = execute_on_arrays(runtime.machine(), &node.op, &inputs, &types, node.device);
    arrays.ok().map(|arrays| arrays.into_vec())
}
