//! Checks a user's strategy against an operator's factors, and lays it on a mesh.

use devices::ranks::{Cut, Layout, MeshAxis};
use devices::{Error, Result, ShapeText, TensorType, error};
use eager::Strategy;
use ops::{Factor, Op};

use super::choose::Rule;

/// The cut of each factor. Ranks fill the factors in row-major order, with replicas last.
pub fn input_cuts(rule: &Rule, op: &Op, strategy: &Strategy) -> Result<Vec<Cut>> {
    let (mut dims, mut types) = (rule.factors.inputs.clone(), rule.inputs.to_vec());
    if matches!(op, Op::OneHot(_)) {
        // MindSpore's strategy for this operator describes its output.
        (dims[0], types[0]) = (rule.factors.outputs[0].clone(), rule.outputs[0]);
    }
    if matches!(op, Op::Dropout(_) | Op::DropoutDoMask(_)) {
        // The draws are no input of the user's.
        dims.truncate(1);
        types.truncate(1);
    }
    let refuse = |cause: String| refusal(rule, strategy, &dims, &types, cause);
    let counts = factor_counts(rule, strategy, &dims, &types).map_err(refuse)?;
    let used = counts.iter().fold(1usize, |product, &count| product.saturating_mul(count));
    if !rule.ranks.is_multiple_of(used) {
        let problem = if used > rule.ranks { "there are only" } else { "that does not divide" };
        return Err(refuse(format!("it needs {used} ranks, and {problem} {}", rule.ranks)));
    }
    let mut stride = rule.ranks;
    let next_axis = |&size: &usize| {
        stride /= size;
        Cut::along(MeshAxis { stride, size })
    };
    Ok(counts.iter().map(next_axis).collect())
}

type Dims = Vec<Option<Factor>>;

fn factor_counts(
    rule: &Rule,
    strategy: &Strategy,
    dims: &[Dims],
    types: &[&TensorType],
) -> Result<Vec<usize>, String> {
    // Numbers are inputs too, but need no entry.
    let listed = |&at: &usize| strategy.inputs.len() == types.len() || types[at].rank() > 0;
    let listed: Vec<usize> = (0..types.len()).filter(listed).collect();
    if listed.len() != strategy.inputs.len() {
        return Err(format!("it needs one tuple for each of the {} inputs", types.len()));
    }
    let mut counts: Vec<Option<usize>> = vec![None; rule.factors.count()];
    for (at, cuts) in listed.into_iter().zip(&strategy.inputs) {
        if cuts.len() != types[at].rank() {
            return Err(format!(
                "input {at} has {} axes, and each needs one cut",
                types[at].rank()
            ));
        }
        for (axis, (&cut, &size)) in cuts.iter().zip(&types[at].shape).enumerate() {
            let place = format!("axis {axis} of input {at}");
            let count =
                usize::try_from(cut).ok().filter(|&count| count > 0 && size.is_multiple_of(count));
            let count = count
                .ok_or_else(|| format!("{place} has size {size}, which {cut} does not divide"))?;
            match dims[at][axis] {
                None if count > 1 => return Err(format!("{place} must stay whole")),
                Some(factor) if *counts[factor].get_or_insert(count) != count => {
                    return Err(format!("{place} must be cut as the axis that it meets is"));
                }
                Some(factor) if rule.sizes(factor).any(|size| !size.is_multiple_of(count)) => {
                    return Err(format!("cutting {place} would cut the output unevenly"));
                }
                _ => {}
            }
        }
    }
    Ok(counts.into_iter().map(|count| count.unwrap_or(1)).collect())
}

fn refusal(
    rule: &Rule,
    strategy: &Strategy,
    dims: &[Dims],
    types: &[&TensorType],
    cause: String,
) -> Error {
    let mut spare = rule.ranks;
    let mut largest_count = |factor| {
        let fits = |count: &usize| {
            spare.is_multiple_of(*count)
                && rule.sizes(factor).all(|size| size.is_multiple_of(*count))
        };
        let count = (1..=spare).rev().find(fits).unwrap_or(1);
        spare /= count;
        count as i64
    };
    let counts: Vec<i64> = (0..rule.factors.count()).map(&mut largest_count).collect();
    let cuts = |dims: &Dims| dims.iter().map(|factor| factor.map_or(1, |f| counts[f])).collect();
    let working = Strategy { inputs: dims.iter().map(cuts).collect(), outputs: None };
    let shapes: Vec<String> = types.iter().map(|ty| ShapeText(&ty.shape).to_string()).collect();
    error!(Runtime, "the strategy {strategy} does not fit shapes {}: {cause}", shapes.join(" and "))
        .with_help(format!("{working} would work on {} ranks", rule.ranks))
}

/// The layouts that an output strategy asks for. It may cut one axis further, over the ranks that
/// hold partial results, which turns an all-reduce into a reduce-scatter.
pub fn output_layouts(rule: &Rule, made: &[Layout], wanted: &[Vec<i64>]) -> Result<Vec<Layout>> {
    let counts =
        |layout: &Layout| layout.cuts.iter().map(|cut| cut.count() as i64).collect::<Vec<_>>();
    let deliver = |(at, made): (usize, &Layout)| {
        let scattered = |dim: usize| {
            let mut layout = made.settled();
            layout.cuts[dim] = layout.cuts[dim].then(&made.pending.as_ref()?.over);
            layout.check(&rule.outputs[at].shape).is_ok().then_some(layout)
        };
        let options: Vec<_> = [made.settled()]
            .into_iter()
            .chain((0..made.cuts.len()).filter_map(scattered))
            .collect();
        let asked = wanted.get(at).filter(|_| wanted.len() == rule.outputs.len());
        options.iter().find(|option| Some(&counts(option)) == asked).cloned().ok_or_else(|| {
            let asked = Strategy { inputs: wanted.to_vec(), outputs: None };
            let options: Vec<_> =
                options.iter().map(|option| ShapeText(&counts(option)).to_string()).collect();
            error!(Runtime, "the output strategy {asked} does not follow from the input strategy")
                .with_help(format!("output {at} can be cut as {}", options.join(" or ")))
        })
    };
    made.iter().enumerate().map(deliver).collect()
}
