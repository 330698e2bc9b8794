//! Layouts as MindSpore spells them: a device matrix, a tensor map and the shape of a slice.

use std::cmp::Reverse;

use devices::ranks::{Cut, Layout, MeshAxis};
use graph::Program;
use serde_json::{Map, Value as Json, json};

/// A dimension that several device axes cut maps to a list of them, the major one first.
fn spelled(layout: &Layout, slice: &[usize]) -> Vec<Json> {
    let spare = layout.replica_axes();
    let mut axes: Vec<_> = layout.cuts.iter().chain([&spare]).flat_map(Cut::axes).collect();
    axes.sort_unstable_by_key(|axis| Reverse(axis.stride));
    let from_right = |axis: &MeshAxis| axes.iter().rev().position(|&other| other == axis);
    let entry = |cut: &Cut| match cut.axes() {
        [] => json!(-1),
        [axis] => json!(from_right(axis)),
        several => several.iter().map(from_right).collect(),
    };
    let matrix =
        if axes.is_empty() { json!([1]) } else { axes.iter().map(|axis| axis.size).collect() };
    vec![matrix, layout.cuts.iter().map(entry).collect(), json!(slice)]
}

/// By name, how each parameter is stored.
pub fn parameters(program: &Program) -> Json {
    let parameters = program.parameters().into_iter();
    let layouts = parameters
        .filter_map(|p| Some((p.name.to_string(), spelled(&p.layout?, &p.slice.shape).into())));
    layouts.collect::<Map<_, _>>().into()
}

/// For each argument its layout, or null.
pub fn arguments(program: &Program) -> Json {
    let layouts = program.argument_layouts().into_iter();
    layouts.map(|argument| argument.map(|(layout, slice)| spelled(&layout, &slice))).collect()
}

/// For each parameter that the parallel optimizer cuts, its layout without that cut, and then the
/// name of the group that shares it.
pub fn before_optimizer(program: &Program) -> Json {
    let layouts = program.optimizer_cuts().map(|(name, layout, slice, cut)| {
        let strides: Vec<_> = cut.axes().iter().map(|axis| axis.stride.to_string()).collect();
        let mut parts = spelled(layout, &slice);
        parts.push(format!("{}-{}", cut.count(), strides.join("_")).into());
        (name.to_string(), parts.into())
    });
    layouts.collect::<Map<_, _>>().into()
}
