//! Turns what the user asked of a primitive into pins on the nodes that its call recorded.

use std::sync::Arc;

use devices::ranks::{Cut, MeshAxis};
use devices::{Result, error};
use eager::{Annotation, Data, Parallel, ParallelMode, Passed, Request, Spread, Value};
use ops::{Constant, Op, Typed};

use super::call::{Argument, Call};
use super::strategy::{Checker, output_layout};
use super::{Pin, Rule};
use crate::Graph;
use crate::ir::Node;

/// A pin for each node of a call, in order, or none.
type Pins = Vec<Option<Pin>>;

/// The call recorded the nodes from `start` on.
pub fn annotate(
    graph: &mut Graph,
    start: usize,
    annotation: &Annotation,
    passed: &Passed,
    parallel: Parallel,
) -> Result<()> {
    let (primitive, ranks) = (annotation.name.as_str(), parallel.stage_ranks());
    let is_semi_auto = parallel.mode == ParallelMode::SemiAuto;
    let request = annotation.request.as_deref();
    let has_flag = |name| request.is_some_and(|request| request.has_flag(name));
    if has_flag("propagates") {
        for node in &mut graph.nodes[start..] {
            node.is_interior = true;
            node.pin.take_if(|pin| pin.is_default);
        }
    }
    // In that mode MindSpore looks through a cast, whatever its tuple says.
    let is_ignored = |strategy: &[Spread]| {
        primitive == "Cast" && is_semi_auto && matches!(strategy, [Spread::Counts(_), ..])
    };
    let rules = || graph.nodes[start..].iter().map(|node| Rule::of(graph, node, ranks));
    let pins: Pins = match request.and_then(|request| Some((request, request.inputs.as_deref()?))) {
        Some((request, strategy)) if !is_ignored(strategy) => {
            let argument = |value| argument(&graph.nodes[start..], value);
            let arguments: Vec<_> = passed.tensors.iter().map(argument).collect();
            let call = Call::new(graph, start, &arguments, ranks);
            let (attributes, most_tuples) = (&request.attributes, arguments.len() + passed.numbers);
            let checker = Checker { call: &call, primitive, attributes, most_tuples, ranks };
            let source = graph.nodes.get(start).and_then(|node| node.origin.source.as_ref());
            requested(&checker, request, strategy)
                .map_err(|error| error.in_operator(primitive).at(source))?
        }
        _ if has_flag("cross_batch") => {
            rules().map(|rule| rule.default_cuts().map(Pin::new)).collect()
        }
        _ if primitive == "Split" && is_semi_auto => {
            rules().map(|rule| beside_split(&rule)).collect()
        }
        _ => return Ok(()),
    };
    for (node, pin) in graph.nodes[start..].iter_mut().zip(pins) {
        // What was asked of a primitive inside this one stands.
        if let (None, Some(pin)) = (&node.pin, pin) {
            node.pin = Some(Arc::new(Pin { stays_partial: has_flag("cross_batch"), ..pin }));
        }
    }
    Ok(())
}

fn argument(nodes: &[Node], value: &Value) -> Argument {
    let holds_it = |node: &&Node| matches!((&node.op, value.array()), (Op::Constant(held), Some(array)) if *held == Constant(array.clone()));
    let ids = match value.data() {
        Data::Traced(slot) => vec![slot.index],
        _ => nodes.iter().filter(holds_it).map(|node| node.outputs[0]).collect(),
    };
    Argument { ty: value.ty().clone(), ids }
}

fn requested(checker: &Checker, request: &Request, strategy: &[Spread]) -> Result<Pins> {
    let (call, accepted) = (checker.call, checker.accept(strategy)?);
    // Casts and reshapes around the operators that do the work adapt to those.
    let only_follows = call.rules.iter().all(|rule| rule.factors.follows || rule.inputs.is_empty());
    let pin = |(index, rule): (usize, &Rule)| {
        let is_fixed = !rule.factors.follows || only_follows || request.outputs.is_some();
        (is_fixed && !rule.inputs.is_empty()).then(|| Pin::new(call.cuts_of(index, &accepted.cuts)))
    };
    let mut pins: Pins = call.rules.iter().enumerate().map(pin).collect();
    for (operand, layout) in call.operands.iter().zip(accepted.stored) {
        if let Some((&(index, at), layout)) = operand.uses.first().zip(layout) {
            let new = || Pin::new(call.cuts_of(index, &accepted.cuts));
            pins[index].get_or_insert_with(new).stored.push((at, layout));
        }
    }
    if let Some(wanted) = &request.outputs {
        for ((index, at), wanted) in results(call, wanted.len())?.into_iter().zip(wanted) {
            let rule = &call.rules[index];
            let pin =
                pins[index].get_or_insert_with(|| Pin::new(call.cuts_of(index, &accepted.cuts)));
            let made = &rule.layouts(&pin.cuts).outputs[at];
            pin.delivered.push((at, output_layout(made, rule.outputs[at], wanted)?));
        }
    }
    Ok(pins)
}

/// The rule and the position of each of the `count` results: the values that the call made and did
/// not use, or else those of its last operator.
fn results(call: &Call, count: usize) -> Result<Vec<(usize, usize)>> {
    let outputs = |index: usize| (0..call.rules[index].outputs.len()).map(move |at| (index, at));
    let is_unused = |&(index, at): &(usize, usize)| {
        let id = call.rules[index].node.outputs[at];
        !call.rules.iter().any(|rule| rule.node.inputs.contains(&id))
    };
    let unused: Vec<_> = (0..call.rules.len()).flat_map(outputs).filter(is_unused).collect();
    let last: Vec<_> = call.rules.len().checked_sub(1).into_iter().flat_map(outputs).collect();
    let needed = unused.len();
    [unused, last].into_iter().find(|found| found.len() == count).ok_or_else(|| {
        error!(
            Runtime,
            "the output strategy has {count} tuples, and needs {needed}: one for each output"
        )
    })
}

/// A `Split` of axis 0 cuts axis 1 by default.
fn beside_split(rule: &Rule) -> Option<Pin> {
    let splits_rows = matches!(rule.factors.inputs.first()?[..], [None, Some(1), ..]);
    (splits_rows && rule.divides(1, rule.ranks)).then(|| {
        let mut cuts = vec![Cut::WHOLE; rule.count()];
        cuts[1] = Cut::along(MeshAxis { stride: 1, size: rule.ranks });
        Pin { is_default: true, ..Pin::new(cuts) }
    })
}
