//! Finds the first operator whose result on the ranks is not one device's.

use devices::ranks::{Layout, Sharded};
use devices::{Array, Result, Unary};
use eager::{Data, Phase, Session, Value};
use ops::{Op, Operator, Typed};

use super::evaluate::{Values, elementwise, evaluate};
use super::gap::{Gap, Tolerance, blocks_in, magnitude, rounding, row_blocks};
use super::{Fault, Reference};
use crate::interpret::run_node;
use crate::ir::{Id, Node};
use crate::micro::{self, Repeats};
use crate::shard::Copies;
use crate::{Graph, Program, shard, training};

const MEAN_OF_SUMS: &str = "gradients_mean=True divides each weight's gradient by its number of \
    replicas, though in this mode it is already that of the whole batch";
const REPEATED_LOSS: &str =
    "loss_repeated_mean=False multiplies the gradients by the number of the loss's replicas";
const OWN_BATCH: &str = "in data_parallel, an operator sees only its own rank's batch";

#[derive(Default)]
pub struct Stepwise {
    pub checked: usize,
    pub fault: Option<Fault>,
    /// Each value as the ranks made it.
    wholes: Vec<Option<Array>>,
}

impl Stepwise {
    pub fn whole(&self, id: Id) -> Option<&Array> {
        self.wholes.get(id)?.as_ref()
    }
}

/// Whether the node's result is the finished gradient of its second input.
pub fn ties_gradient(node: &Node) -> bool {
    matches!(node.op, Op::ShardLike(_) | Op::GradientOf(_))
}

/// What the ranks of one stage would run if they ran all stages, before any pass. `global` and
/// `repeats` are the program's trace, unrolled.
pub fn shard_unrolled(
    program: &Program,
    global: &Graph,
    repeats: &Repeats,
) -> Result<(Graph, Copies)> {
    let (mut traced, parallel) = (program.traced.clone(), program.context().parallel);
    training::take_stored_layouts(&mut traced, parallel);
    let (local, mut copies) = shard::shard_mapped(&traced, parallel.of_one_stage())?;
    let (local, local_repeats) = micro::unroll_mapped(&local)?;
    copies.resize(global.types.len(), Vec::new());
    for (&(id, micro), &repeat) in repeats {
        let repeated = |(layout, local): &(Layout, Id)| {
            (layout.clone(), local_repeats.get(&(*local, micro)).copied().unwrap_or(*local))
        };
        copies[repeat] = copies[id].iter().map(repeated).collect();
    }
    Ok((local, copies))
}

/// Runs `local` on the ranks, and then each node of `global` on one device, with the operands that
/// the ranks had.
pub fn check_sharded(
    session: &Session,
    global: &Graph,
    local: &Graph,
    copies: &Copies,
    inputs: &[Array],
    tolerance: Tolerance,
) -> Result<Stepwise> {
    let (machine, parallel) = (session.machine(), session.runtime().context().parallel);
    let ranks = parallel.stage_ranks();
    let mut parts = Vec::new();
    for (input, whole) in local.inputs.iter().zip(inputs) {
        parts.push(match input.layout.clone().filter(|layout| !layout.is_replicated()) {
            Some(layout) => Data::PerRank(Sharded::split(machine, whole, layout)?.slices.into()),
            None => Data::Array(whole.clone()),
        });
    }
    let values = evaluate(session, local, parts.into_iter(), ranks)?;
    let mut check =
        Check { session, global, tolerance, found: Stepwise::default(), noise: Vec::new() };
    check.found.wholes.resize(global.types.len(), None);
    check.noise.resize(global.types.len(), 0.0);
    for (input, whole) in global.inputs.iter().zip(inputs) {
        check.found.wholes[input.id] = Some(whole.clone());
    }
    for node in global.nodes.iter().filter(|node| !node.outputs.is_empty()) {
        let expected = check.on_one_device(node, false)?;
        let mut is_checked = false;
        for (at, (&id, expected)) in node.outputs.iter().zip(expected).enumerate() {
            let slices = |(layout, local): &(Layout, Id)| {
                let slices = (0..ranks).map(|rank| values.array(machine, *local, rank));
                let slices = slices.collect::<Result<_>>()?;
                Ok(Sharded { layout: layout.clone(), ty: expected.ty(), slices })
            };
            let held = copies[id].iter().map(slices).collect::<Result<Vec<_>>>()?;
            is_checked |= !held.is_empty();
            let gap = check.output(node, at, expected, &held)?;
            if let Some(gap) = gap.filter(|_| check.found.fault.is_none()) {
                let cause = match node.op {
                    Op::CountReplicas(_) => Some(REPEATED_LOSS),
                    _ => (parallel.gradients_mean && ties_gradient(node)).then_some(MEAN_OF_SUMS),
                };
                check.found.fault = Some(Fault::new(node, gap, cause));
            }
        }
        check.found.checked += usize::from(is_checked && eager::is_kernel(&node.op));
    }
    Ok(check.found)
}

struct Check<'a> {
    session: &'a Session,
    global: &'a Graph,
    tolerance: Tolerance,
    found: Stepwise,
    /// For a value that the ranks never finish, such as a partial sum that is only added to
    /// another: how far rounding may have taken theirs from the stand-in in `wholes`.
    noise: Vec<f64>,
}

impl Check<'_> {
    /// With `unsigned`, no term of a sum cancels another.
    fn on_one_device(&self, node: &Node, unsigned: bool) -> Result<Vec<Array>> {
        let (session, machine) = (self.session, self.session.machine());
        let operand = |&id: &Id| {
            let x = self.found.whole(id).expect("a value is defined before its uses");
            match unsigned && x.dtype().is_float() {
                true => Ok(session.value(elementwise(machine, Unary::Abs.into(), &[x])?)),
                false => Ok(session.value(x.clone())),
            }
        };
        let operands = node.inputs.iter().map(operand).collect::<Result<Vec<Value>>>()?;
        let results =
            run_node(session, self.global, node, &operands.iter().collect::<Vec<_>>(), 1)?;
        results.iter().map(|y| y.data().whole(machine, y.ty(), 0)).collect()
    }

    /// Takes note of one output, and gives its gap if a copy on the ranks is wrong.
    fn output(
        &mut self,
        node: &Node,
        at: usize,
        expected: Array,
        held: &[Sharded],
    ) -> Result<Option<Gap>> {
        let (id, dtype, size) = (node.outputs[at], expected.dtype(), magnitude(&expected));
        let mut noise: f64 = node.inputs.iter().map(|&id| self.noise[id]).sum();
        let first_gap = |noise| {
            let slack = self.tolerance.slack(dtype, size, size, noise);
            let gap = |copy: &Sharded| {
                Gap::between(&blocks_in(&copy.layout, &copy.slices, &expected), slack)
            };
            held.iter().map(gap).find(Gap::differs)
        };
        let mut gap = first_gap(noise);
        if dtype.is_float() && (held.is_empty() || gap.is_some()) {
            // A sum that cancels keeps the rounding of its terms.
            let terms = magnitude(&self.on_one_device(node, true)?[at]);
            noise += rounding(dtype) * terms;
            gap = first_gap(noise);
        }
        self.found.wholes[id] = Some(match held.first() {
            Some(copy) => copy.assemble(self.session.machine())?,
            None => {
                self.noise[id] = noise;
                expected
            }
        });
        Ok(gap)
    }
}

/// In the data-parallel mode, compares the forward values that have a row for each sample.
pub(super) fn check_replicated(
    reference: &Reference,
    graph: &Graph,
    values: &Values,
) -> Result<Stepwise> {
    let mut found = Stepwise::default();
    let is_forward =
        |node: &&Node| node.origin.phase == Phase::Forward && eager::is_kernel(&node.op);
    let [ours, theirs] =
        [graph, reference.graph].map(|graph| graph.nodes.iter().filter(is_forward));
    for (node, twin) in ours.zip(theirs).take_while(|(a, b)| a.op.name() == b.op.name()) {
        let (Some(&id), Some(&whole)) = (node.outputs.first(), twin.outputs.first()) else {
            continue;
        };
        let (value, shape) = (values.get(id), &reference.graph.types[whole].shape);
        if row_blocks(value.shape(), shape).is_none_or(|parts| parts == 1) {
            continue;
        }
        found.checked += 1;
        let gap = reference.gap(whole, value, reference.slack(whole, None, &found)?)?;
        if gap.differs() {
            found.fault = Some(Fault::new(node, gap, Some(OWN_BATCH)));
            break;
        }
    }
    Ok(found)
}
