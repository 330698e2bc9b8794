//! Keeps in shards, between steps too, what the parallel optimizer updates in shards.
//!
//! State that nothing reads whole is stored so. At level 3 the weights are as well: each cell
//! gathers its own just before it uses them, once going forward and once going backward.

use std::sync::Arc;

use devices::Result;
use devices::ranks::{Collective, Group, Layout};
use eager::Phase;
use ops::{Anew, Form, Op, Operator};
use rustc_hash::{FxHashMap, FxHashSet};

use super::optimizer::Settings;
use super::{OptimizerCut, Shard, collective, communicate, makers, stage};
use crate::Graph;
use crate::ir::{Id, Ids, Node, Role};

/// `stored` has the layout in which each input is held now, if it has one.
pub fn store_shards(
    mut graph: Graph,
    stored: &[Option<Layout>],
    settings: Settings,
) -> Result<Graph> {
    let cuts = choose_inputs(&mut graph, stored, settings);
    let mut gatherer = Gatherer::default();
    for OptimizerCut { input, layout, shard } in cuts {
        let whole = graph.inputs[input].id;
        let part = graph.new_value(shard.slice().output_type(&graph.types[whole])?);
        (graph.inputs[input].id, graph.inputs[input].layout) = (part, Some(shard.refine(&layout)));
        gatherer.stored.insert(whole, (input, shard));
    }
    let mut graph = graph.rewrite(|graph, node| gatherer.visit(graph, node))?;
    debug_assert!(graph.outputs.iter().all(|output| !gatherer.is_derived(output.id)));
    graph.optimizer_cuts.sort_by_key(|cut| cut.input);
    Ok(graph)
}

/// Gives the inputs to store in shards, and makes their writes store shards.
fn choose_inputs(
    graph: &mut Graph,
    stored: &[Option<Layout>],
    settings: Settings,
) -> Vec<OptimizerCut> {
    let (makers, is_level_3) = (makers(graph), settings.sharding.level == 3);
    let mut readers = FxHashMap::<Id, Vec<Option<&Collective>>>::default();
    for node in graph.nodes.iter().filter(|node| !matches!(node.op, Op::GradientOf(_))) {
        node.inputs.iter().for_each(|&id| readers.entry(id).or_default().push(collective(node)));
    }
    // A weight that is returned, as it is or as a view, is needed whole.
    let mut returned = FxHashSet::default();
    for output in &graph.outputs {
        let source = |&id: &Id| {
            Some(&graph.nodes[makers[id]?])
                .filter(|node| passes_weight_on(node))
                .map(|node| node.inputs[0])
        };
        returned.extend(std::iter::successors(Some(output.id), source));
    }
    let weights: FxHashSet<usize> = graph.optimizer_cuts.iter().map(|cut| cut.input).collect();
    let shards: FxHashSet<Shard> =
        graph.optimizer_cuts.iter().map(|cut| cut.shard.clone()).collect();
    let (mut chosen, mut is_written) = (Vec::new(), vec![false; graph.inputs.len()]);
    for output in &mut graph.outputs {
        let Some(at) = output.writes else { continue };
        is_written[at] = true;
        let (input, Some(gather)) =
            (&graph.inputs[at], makers[output.id].map(|at| &graph.nodes[at]))
        else {
            continue;
        };
        let Some(Collective::AllGather { group: Group::Mesh(cut), dim }) = collective(gather)
        else {
            continue;
        };
        let (shard, layout) =
            (Shard { dim: *dim, cut: cut.clone() }, settings.layout(input, &graph.types[input.id]));
        let mut reads = readers.get(&input.id).into_iter().flatten();
        let may_rest = (is_level_3 && weights.contains(&at))
            || reads.all(|read| *read == Some(&shard.slice()));
        let is_replicated = layout.cuts.iter().all(|own| own.independent_of(cut));
        if may_rest
            && is_replicated
            && shards.contains(&shard)
            && input.role == Role::Parameter
            && !returned.contains(&input.id)
        {
            (output.id, output.layout, output.per_rank) =
                (gather.inputs[0], Some(shard.refine(&layout)), false);
            chosen.push(OptimizerCut { input: at, layout, shard });
        }
    }
    // A step that only reads a weight of level 3 leaves it as it is stored.
    for (at, (input, stored)) in graph.inputs.iter().zip(stored).enumerate() {
        let (Some(layout), Some(stored)) = (&input.layout, stored) else { continue };
        let shard = settings.shard(&graph.types[input.id], &layout.replica_axes());
        if let Some(shard) = shard.filter(|shard| shard.refine(layout) == *stored)
            && !(is_written[at] || returned.contains(&input.id))
        {
            chosen.push(OptimizerCut { input: at, layout: layout.clone(), shard });
        }
    }
    graph.optimizer_cuts.extend(chosen.iter().filter(|cut| !weights.contains(&cut.input)).cloned());
    chosen
}

/// Whether the node only readies its one operand for another operator.
pub fn passes_weight_on(node: &Node) -> bool {
    matches!(node.op, Op::Cast(_) | Op::Transfer(_) | Op::Communicate(_))
        || matches!(node.op.form(), Form::View)
}

/// The operators that share one gather of a weight: those of one pass, stage and cell.
type Occasion = (usize, usize, Arc<str>);

#[derive(Default)]
struct Gatherer {
    /// The position of each input that is stored in shards, by the id of the whole.
    stored: FxHashMap<Id, (usize, Shard)>,
    /// The nodes that only ready such an input, which run again after each gather.
    derived: FxHashMap<Id, Node>,
    made: FxHashMap<(Id, Occasion), Id>,
    /// The phase of the last user, and how often that has changed.
    pass: (Option<Phase>, usize),
}

impl Gatherer {
    fn is_derived(&self, id: Id) -> bool {
        self.stored.contains_key(&id) || self.derived.contains_key(&id)
    }

    fn visit(&mut self, graph: &mut Graph, node: &Node) -> Result<Option<Ids>> {
        if !node.inputs.iter().any(|&id| self.is_derived(id)) {
            return Ok(None);
        }
        if let Some((input, shard)) = self.stored.get(&node.inputs[0])
            && collective(node) == Some(&shard.slice())
        {
            return Ok(Some(Ids::from_slice(&[graph.inputs[*input].id])));
        }
        if passes_weight_on(node) {
            self.derived.insert(node.outputs[0], node.clone());
        } else {
            let phase = Some(node.origin.phase);
            self.pass = (phase, self.pass.1 + usize::from(self.pass.0 != phase));
            let inputs =
                node.inputs.iter().map(|&id| self.make(graph, id, node)).collect::<Result<_>>()?;
            graph.nodes.push(Node { inputs, ..node.clone() });
        }
        Ok(Some(node.outputs.clone()))
    }

    fn make(&mut self, graph: &mut Graph, id: Id, user: &Node) -> Result<Id> {
        if !self.is_derived(id) {
            return Ok(id);
        }
        let key = (id, (self.pass.1, stage(user), user.origin.scope.clone()));
        if let Some(&made) = self.made.get(&key) {
            return Ok(made);
        }
        let made = match self.derived.get(&id).cloned() {
            Some(node) => {
                let source = self.make(graph, node.inputs[0], user)?;
                graph.emit(node.op, &[source], &Node { device: node.device, ..user.clone() })?[0]
            }
            None => {
                let (input, shard) = &self.stored[&id];
                let (part, device) = (graph.inputs[*input].id, graph.inputs[*input].device);
                let beside = Node { device, ..user.clone() };
                let part = graph.emit(Anew(self.made.len()).into(), &[part], &beside)?;
                graph.emit(communicate(shard.gather()), &part, &beside)?[0]
            }
        };
        self.made.insert(key, made);
        Ok(made)
    }
}
