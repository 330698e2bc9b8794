//! A sharded program's cuts under MindSpore's names, and the files that keep them.

use std::collections::BTreeSet;
use std::path::Path;
use std::sync::Arc;

use devices::ranks::{Cut, Layout};
use devices::{Result, ShapeText, error};
use eager::{Parallel, Phase, Runtime, Strategy, file_error};
use formats::strategy::{Groups, Placement, Strategies};
use ops::{Communicate, Op, Operator};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::ir::{Id, Node, Role};
use crate::shard::{Pin, Rule};
use crate::{Graph, Program};

/// How a forward operator is cut.
pub struct OperatorCuts {
    /// As in `Default/network-Net/MatMul-op0`.
    pub full_name: String,
    /// As in `MatMul_w1`, if it is the first operator of its kind to read that parameter.
    pub file_key: Option<String>,
    pub cuts: Vec<Vec<i64>>,
}

/// The forward operators that have cuts of their own, each with its position and its key in a file.
fn operators(graph: &Graph, ranks: usize) -> Vec<(usize, Option<String>)> {
    let parameters = graph.inputs.iter().filter(|input| input.role == Role::Parameter);
    let mut names: FxHashMap<Id, &str> = parameters.map(|input| (input.id, &*input.name)).collect();
    let (mut found, mut keys) = (Vec::new(), FxHashSet::default());
    for (position, node) in graph.nodes.iter().enumerate() {
        if node.origin.phase != Phase::Forward || node.inputs.is_empty() || is_part(&node.op) {
            continue;
        }
        let name = node.inputs.iter().find_map(|id| names.get(id).copied());
        if node.pin.is_none() && Rule::of(graph, node, ranks).factors.follows {
            // A parameter is still itself after a cast.
            names.extend(node.outputs.first().copied().zip(name));
            continue;
        }
        let key = name.map(|name| format!("{}_{name}", node.op.name()));
        found.push((position, key.filter(|key| keys.insert(key.clone()))));
    }
    found
}

/// Whether it only serves an operator that the user called.
pub(crate) fn is_part(op: &Op) -> bool {
    use Op::*;
    matches!(op, WrapIndices(_) | ChannelMoment(_) | MovingAverage(_) | Guard(_))
        || matches!(op, Random(_) | RandomBlock(_))
}

fn is_json(path: &Path) -> bool {
    path.extension().is_some_and(|extension| extension == "json")
}

pub fn read_strategies(runtime: &Runtime, path: &Path) -> Result<Strategies> {
    Strategies::read(runtime.files().open(path)?, is_json(path))
        .map_err(|cause| error!(Runtime, "'{}' is no strategy file: {cause}", path.display()))
}

/// Pins each operator that the file names, unless the user has.
pub(crate) fn pin_saved(graph: &mut Graph, runtime: &Runtime, parallel: &Parallel) -> Result<()> {
    let Some(path) = parallel.feeding.strategies_from.filter(|_| parallel.shards()) else {
        return Ok(());
    };
    let ranks = parallel.stage_ranks();
    let read = read_strategies(runtime, path.as_ref());
    let saved = read.map_err(|error| error.with_kind(devices::ErrorKind::Runtime))?.operators;
    let saved: FxHashMap<_, _> = saved.into_iter().collect();
    for (position, key) in operators(graph, ranks) {
        let node = &graph.nodes[position];
        let (None, Some(tuples)) = (&node.pin, key.and_then(|key| saved.get(&key))) else {
            continue;
        };
        let cuts = fitted(&Rule::of(graph, node, ranks), tuples).ok_or_else(|| {
            let inputs = tuples.iter().map(|cuts| cuts.iter().map(|&cut| cut.into()).collect());
            let strategy = Strategy { inputs: inputs.collect(), outputs: None };
            let shape = |&id: &Id| ShapeText(&graph.types[id].shape).to_string();
            let shapes = node.inputs.iter().map(shape).collect::<Vec<_>>().join(" and ");
            node.blame(error!(
                Runtime,
                "the strategy {strategy} from '{path}' does not fit shapes {shapes} on {ranks} ranks"
            ))
        })?;
        graph.nodes[position].pin = Some(Arc::new(Pin::new(cuts)));
    }
    Ok(())
}

/// The cuts that a tuple states. It may be the compiler's own choice, so any factor may be cut.
fn fitted(rule: &Rule, tuples: &[Vec<u32>]) -> Option<Vec<Cut>> {
    let (described, inputs) = (&rule.factors.described, &rule.factors.inputs);
    let all_dims = described.iter().chain(&inputs[usize::from(described.is_some())..]);
    let mut counts = vec![1; rule.count()];
    for (dims, tuple) in all_dims.zip(tuples) {
        for (factor, &count) in dims.iter().zip(tuple) {
            factor.iter().for_each(|&factor| counts[factor] = count as usize);
        }
    }
    let used = counts.iter().try_fold(1usize, |used, &count| used.checked_mul(count))?;
    let cuts = rule.ranks.is_multiple_of(used).then(|| rule.mesh(&counts))?;
    let is_stated = |(got, tuple): (&Vec<i64>, &Vec<u32>)| {
        got.iter().copied().eq(tuple.iter().map(|&count| i64::from(count)))
    };
    (rule.admits(&cuts) && rule.tuple(&cuts).iter().zip(tuples).all(is_stated)).then_some(cuts)
}

/// `None` if MindSpore's tensor map cannot say which rank holds which block.
fn placement(layout: &Layout) -> Option<Placement> {
    let (mut mapped, mut placement) = (layout.clone(), Placement::default());
    if let Some(&[major, minor]) = layout.cuts.first().map(Cut::axes) {
        // The format has room for the parallel optimizer's second cut of axis 0.
        mapped.cuts[0] = Cut::along(major);
        placement.shard_step = minor.stride.try_into().ok()?;
        placement.shard_size = minor.size.try_into().ok()?;
    }
    let (matrix, map) = mapped.as_mindspore();
    placement.device_matrix = matrix.iter().map(|&size| size as u32).collect();
    placement.tensor_map = map.iter().map(|&axis| axis as i32).collect();
    mapped.cuts.iter().all(|cut| cut.axes().len() <= 1).then_some(placement)
}

impl Program {
    /// Empty unless the program is sharded.
    pub fn operator_cuts(&self) -> Result<Vec<OperatorCuts>> {
        let stages = self.stages()?;
        let stage =
            |wanted| stages.iter().find(|(name, _)| *name == wanted).map(|(_, graph)| graph);
        let (Some(global), Some(local)) = (stage("traced"), stage("sharded")) else {
            return Ok(Vec::new());
        };
        let identify = |node: &Node| (Arc::as_ptr(&node.origin), node.label);
        let got =
            local.nodes.iter().filter_map(|node| Some((identify(node), node.strategy.as_ref()?)));
        let got: FxHashMap<_, _> = got.collect();
        let mut listed = Vec::new();
        for (position, file_key) in operators(global, self.context().parallel.stage_ranks()) {
            let node = &global.nodes[position];
            let Some(strategy) = got.get(&identify(node)) else { continue };
            let mut cuts = strategy.inputs.clone();
            if matches!(node.op, Op::Dropout(_) | Op::DropoutDoMask(_)) {
                cuts.truncate(1);
            }
            let full_name = format!("{}/{}-op{}", node.origin.scope, node.label, listed.len());
            listed.push(OperatorCuts { full_name, file_key, cuts });
        }
        Ok(listed)
    }

    /// Writes the strategy file and the group file, if the context names them.
    pub fn save_files(&self, runtime: &Runtime) -> Result<()> {
        let parallel = self.context().parallel;
        let path = |path: Option<&'static str>| path.filter(|_| parallel.shards()).map(Path::new);
        path(parallel.feeding.strategies_to)
            .map_or(Ok(()), |to| self.save_strategies(runtime, to))?;
        path(parallel.feeding.groups_to).map_or(Ok(()), |to| self.save_groups(runtime, to))
    }

    fn save_strategies(&self, runtime: &Runtime, path: &Path) -> Result<()> {
        let narrow = |cuts: Vec<i64>| cuts.into_iter().map(|cut| cut as u32).collect();
        let item =
            |op: OperatorCuts| Some((op.file_key?, op.cuts.into_iter().map(narrow).collect()));
        let operators = self.operator_cuts()?.into_iter().filter_map(item).collect();
        let mut file = Strategies { operators, ..Strategies::default() };
        for parameter in self.parameters() {
            match parameter.layout.as_ref().map(placement) {
                Some(Some(placement)) => {
                    file.parameters.push((parameter.name.to_string(), placement))
                }
                Some(None) => runtime.host().note(&format!(
                    "'{}' leaves out {}, whose layout the format cannot state",
                    path.display(),
                    parameter.name
                )),
                None => {}
            }
        }
        write(runtime, path, |out| file.write(out, is_json(path)))
    }

    /// Writes the groups of `global_rank`, and the ranks that hold the same slices as it does.
    fn save_groups(&self, runtime: &Runtime, path: &Path) -> Result<()> {
        let parallel = self.context().parallel;
        let (ranks, own) = (parallel.stage_ranks(), parallel.global_rank % parallel.stage_ranks());
        let in_world = |rank: usize| (parallel.global_rank - own + rank) as u32;
        let members = |node: &Node| match &node.op {
            Op::Communicate(Communicate(collective)) if collective.communicates() => {
                Some(collective.group()?.members(own).into_iter().map(in_world).collect())
            }
            _ => None,
        };
        let groups: BTreeSet<Vec<u32>> =
            self.simplified()?.nodes.iter().filter_map(members).collect();
        let name =
            |(number, ranks): (usize, Vec<u32>)| (format!("{}-{number}", ranks.len()), ranks);
        let layouts = self.parameters().into_iter().filter_map(|parameter| parameter.layout);
        let cuts: FxHashSet<Cut> = layouts.flat_map(|layout| layout.cuts).collect();
        let is_replica = |&rank: &usize| cuts.iter().all(|cut| cut.index(rank) == cut.index(own));
        let file = Groups {
            groups: groups.into_iter().enumerate().map(name).collect(),
            replicas: (0..ranks).filter(is_replica).map(in_world).collect(),
        };
        write(runtime, path, |out| file.clone().write(out))
    }
}

fn write(
    runtime: &Runtime,
    path: &Path,
    contents: impl Fn(&mut dyn std::io::Write) -> std::io::Result<()>,
) -> Result<()> {
    let failed = file_error("write", path);
    runtime.files().write(path, false, &mut |out| contents(out).map_err(&failed))
}
