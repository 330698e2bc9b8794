//! Runs a graph one operator at a time, with no pass applied, and keeps every value.

use devices::{Array, Binary, Machine, Result};
use eager::{Data, Session, Value};
use ops::{Op, Typed};

use super::gap::rounding;
use crate::Graph;
use crate::interpret::run_node;
use crate::ir::Id;

pub struct Values(Vec<Option<Value>>);

impl Values {
    pub fn get(&self, id: Id) -> &Value {
        self.0[id].as_ref().expect("a value is defined before its uses")
    }

    pub fn array(&self, machine: &Machine, id: Id, rank: usize) -> Result<Array> {
        let value = self.get(id);
        value.data().whole(machine, value.ty(), rank)
    }
}

pub fn evaluate(
    session: &Session,
    graph: &Graph,
    inputs: impl Iterator<Item = Data>,
    ranks: usize,
) -> Result<Values> {
    let mut values = Values(vec![None; graph.types.len()]);
    for (input, data) in graph.inputs.iter().zip(inputs) {
        values.0[input.id] = Some(Value::new(0, graph.types[input.id].clone(), input.device, data));
    }
    for node in graph.nodes.iter().filter(|node| !node.outputs.is_empty()) {
        let inputs: Vec<&Value> = node.inputs.iter().map(|&id| values.get(id)).collect();
        let results = run_node(session, graph, node, &inputs, ranks)?;
        for (&id, value) in node.outputs.iter().zip(results) {
            values.0[id] = Some(value);
        }
    }
    Ok(values)
}

/// Each float off by a rounding, which makes every later rounding fall anew.
pub fn nudged(machine: &Machine, inputs: &[Array]) -> Result<Vec<Array>> {
    let nudge = |x: &Array| {
        let factor = machine.scalar((1.0 + rounding(x.dtype())).into(), x.dtype(), x.device())?;
        elementwise(machine, Binary::Mul.into(), &[x, &factor])
    };
    inputs.iter().map(|x| if x.dtype().is_float() { nudge(x) } else { Ok(x.clone()) }).collect()
}

/// `op` gives one result, of its first input's type.
pub fn elementwise(machine: &Machine, op: Op, inputs: &[&Array]) -> Result<Array> {
    let (types, device) = ([inputs[0].ty()], inputs[0].device());
    Ok(eager::execute_on_arrays(machine, &op, inputs, &types, device)?.remove(0))
}
