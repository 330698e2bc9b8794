//! Checks a sharded program against one device.
//!
//! Rounding differs between the two, and a kink or an optimizer's normalisation can magnify it
//! without limit. So there are two checks. `operators` gives each operator the very operands that
//! the ranks had, and holds it to its own rounding. Then the real run's results are held to one
//! device's, with as much slack as rounding alone is seen to cause in each.

mod blame;
mod evaluate;
mod gap;
mod operators;
mod rehearsal;

use std::sync::Arc;

use devices::{Array, Result, Source, error};
use eager::{Data, ParallelMode, Phase, Session, Tensor, Value};

use crate::ir::{Id, Node, Role};
use crate::report::words;
use crate::{Graph, Program, cost, micro};
use evaluate::{Values, evaluate, nudged};
pub use gap::{Gap, Tolerance};
use gap::{Slack, blocks, distance, magnitude};
use rehearsal::{Rehearsal, Untouched, per_rank_inputs, whole_inputs};

pub struct Parity {
    pub ranks: usize,
    pub operators_checked: usize,
    pub first_fault: Option<Fault>,
    pub tensors: Vec<Compared>,
}

/// An operator whose result on the ranks is not what one device makes.
pub struct Fault {
    pub operator: &'static str,
    pub phase: Phase,
    pub scope: Arc<str>,
    pub source: Option<Source>,
    pub gap: Gap,
    pub cause: Option<&'static str>,
}

pub struct Compared {
    /// `output`, `gradient` or `updated`.
    pub kind: &'static str,
    pub name: String,
    pub gap: Gap,
}

/// A program with the tensors that it is called on.
#[derive(Clone, Copy)]
pub struct Call<'a> {
    pub program: &'a Program,
    pub arguments: &'a [Tensor],
}

/// One device's values, and the same from inputs that are off by a rounding.
struct Reference<'a> {
    session: &'a Session,
    graph: &'a Graph,
    values: Values,
    nudged: Values,
    tolerance: Tolerance,
}

/// Where the compiler shards, `single` is the same call. In the data-parallel mode, it is the
/// function compiled for one device and all the ranks' batches. No tensor changes.
pub fn check_parity(
    session: &Session,
    sharded: Call,
    single: Call,
    tolerance: Tolerance,
) -> Result<Parity> {
    let parallel = sharded.program.context().parallel;
    if !parallel.shards() && parallel.mode != ParallelMode::Data {
        return Err(error!(
            Runtime,
            "a {} program has no twin on one device",
            parallel.mode.name()
        ));
    }
    let (global, repeats) = micro::unroll_mapped(&single.program.traced)?;
    check_room(session, &global)?;
    let _untouched = Untouched::keep(session, &[sharded, single])?;
    let (inputs, stepwise);
    if parallel.shards() {
        let (local, copies) = operators::shard_unrolled(sharded.program, &global, &repeats)?;
        inputs = whole_inputs(session, single, &local)?;
        stepwise = operators::check_sharded(session, &global, &local, &copies, &inputs, tolerance)?;
    } else {
        inputs = whole_inputs(session, single, &global)?;
        stepwise = operators::Stepwise::default();
    }
    let run =
        |inputs: &[Array]| evaluate(session, &global, inputs.iter().cloned().map(Data::Array), 1);
    let (values, nudged) = (run(&inputs)?, run(&nudged(session.machine(), &inputs)?)?);
    let reference = Reference { session, graph: &global, values, nudged, tolerance };
    let stepwise = match parallel.shards() {
        true => stepwise,
        false => {
            let own = micro::unroll(&sharded.program.traced)?;
            let inputs = per_rank_inputs(session, sharded)?;
            let values = evaluate(session, &own, inputs.into_iter(), parallel.device_num)?;
            operators::check_replicated(&reference, &own, &values)?
        }
    };
    let real = Rehearsal::of(session, sharded)?;
    let own_losses = (!parallel.shards()).then_some(parallel.device_num);
    let tensors = reference.compare(single, &real, &stepwise, own_losses)?;
    let first_fault = stepwise.fault.or_else(|| blame::blame(sharded.program, &tensors));
    let (ranks, operators_checked) = (parallel.device_num, stepwise.checked);
    Ok(Parity { ranks, operators_checked, first_fault, tensors })
}

/// Refuses a check for which this machine could not even hold one device's two runs.
fn check_room(session: &Session, graph: &Graph) -> Result<()> {
    let makers = graph.nodes.iter().filter(|node| !cost::is_free(&node.op));
    let made = makers.flat_map(|node| &node.outputs).map(|&id| graph.types[id].bytes() as u64);
    let needed = made.fold(0, u64::saturating_add).saturating_mul(2);
    let left = session.machine().memory_left(session.runtime().device()) as u64;
    if needed <= left {
        return Ok(());
    }
    let (needed, left) = (words::size(needed), words::size(left));
    let help = format!(
        "keeping every value takes at least {needed}, and only {left} are left; verify a smaller \
         model, or see this one's plan with sporeling.explain"
    );
    Err(error!(Memory, "this machine has no room to verify the step").with_help(help))
}

impl Fault {
    fn new(node: &Node, gap: Gap, cause: Option<&'static str>) -> Self {
        let origin = &node.origin;
        let (scope, source) = (origin.scope.clone(), origin.source.clone());
        Self { operator: node.label, phase: origin.phase, scope, source, gap, cause }
    }
}

impl Reference<'_> {
    fn compare(
        &self,
        single: Call,
        real: &Rehearsal,
        stepwise: &operators::Stepwise,
        own_losses: Option<usize>,
    ) -> Result<Vec<Compared>> {
        let (graph, mut tensors) = (self.graph, Vec::new());
        let results = graph.outputs.iter().filter(|output| output.writes.is_none());
        for (at, (output, result)) in results.zip(&real.results).enumerate() {
            let slack = self.slack(output.id, None, stepwise)?;
            let mut gap = self.gap(output.id, result, slack)?;
            if let Some(ranks) = own_losses.filter(|_| gap.differs()) {
                gap = gap::of_losses(result, ranks, &self.array(output.id)?, slack).unwrap_or(gap);
            }
            tensors.push(Compared { kind: "output", name: at.to_string(), gap });
        }
        for (name, id) in weight_gradients(graph) {
            let Some(gradient) = stepwise.whole(id) else { continue };
            let gradient = self.session.value(gradient.clone());
            let gap = self.gap(id, &gradient, self.slack(id, None, stepwise)?)?;
            tensors.push(Compared { kind: "gradient", name: name.to_string(), gap });
        }
        for output in &graph.outputs {
            let Some(position) = output.writes else { continue };
            let target = single.program.tensor(position, single.arguments);
            let Some(updated) = target.and_then(|target| real.value_of(target)) else { continue };
            let input = &graph.inputs[position];
            let slack = self.slack(output.id, Some(input.id), stepwise)?;
            let gap = self.gap(output.id, updated, slack)?;
            tensors.push(Compared { kind: "updated", name: input.name.to_string(), gap });
        }
        Ok(tensors)
    }

    fn array(&self, id: Id) -> Result<Array> {
        self.values.array(self.session.machine(), id, 0)
    }

    fn gap(&self, id: Id, value: &Value, slack: Slack) -> Result<Gap> {
        let expected = self.array(id)?;
        Ok(Gap::between(&blocks(self.session.machine(), value, &expected)?, slack))
    }

    /// An update is judged by how far it moves the value `before`, which may be a tiny part of it.
    fn slack(&self, id: Id, before: Option<Id>, stepwise: &operators::Stepwise) -> Result<Slack> {
        let expected = self.array(id)?;
        let mut noise = distance(&expected, &self.nudged.array(self.session.machine(), id, 0)?);
        // If every operator is right, whatever the ranks made of this value is right too.
        if let Some(theirs) = stepwise.whole(id).filter(|_| stepwise.fault.is_none()) {
            noise = noise.max(distance(&expected, theirs));
        }
        let before = before.map(|id| self.array(id)).transpose()?;
        let scale = match before.filter(|before| before.ty() == expected.ty()) {
            Some(before) => distance(&expected, &before),
            None => magnitude(&expected),
        };
        Ok(self.tolerance.slack(expected.dtype(), scale, magnitude(&expected), noise))
    }
}

/// The last word on each weight's gradient, by the weight's name.
fn weight_gradients(graph: &Graph) -> Vec<(Arc<str>, Id)> {
    let mut gradients = vec![None; graph.types.len()];
    for node in graph.nodes.iter().filter(|node| operators::ties_gradient(node)) {
        gradients[node.inputs[1]] = Some(node.outputs[0]);
    }
    let weights = graph.inputs.iter().filter(|input| input.role == Role::Parameter);
    weights.filter_map(|input| Some((input.name.clone(), gradients[input.id]?))).collect()
}
