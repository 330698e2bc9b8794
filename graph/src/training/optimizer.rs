//! The parallel optimizer: each replica of a weight computes one shard of its update.
//!
//! A gradient's all-reduce becomes a reduce-scatter, and whatever follows from it element by
//! element is computed on the shard. So any optimizer is cut, also one that the user wrote.
//!
//! Invariant: each value that is cut is also defined whole, by an all-gather that stays only if
//! something needs it. That is sound for values on which all of the shard's ranks agree.

use devices::ranks::{Collective, Cut, Group, Layout, MeshAxis, Pending};
use devices::{Binary, Reduction, Result, TensorType};
use eager::{OptimizerSharding, Phase};
use ops::{Fill, Micro, Op};
use rustc_hash::FxHashMap;
use smallvec::smallvec;

use super::{OptimizerCut, Shard, collective, communicate, summed_over};
use crate::Graph;
use crate::ir::{Id, Ids, Input, Node, Role};
use crate::shard::planner;

/// Through how many operators an operand's shard is sought before the operand is sliced.
const DEEPEST_SEARCH: usize = 16;

#[derive(Clone, Copy)]
pub struct Settings {
    pub sharding: OptimizerSharding,
    pub ranks: usize,
}

impl Settings {
    /// With no layout, every rank has the whole tensor.
    pub fn layout(self, input: &Input, ty: &TensorType) -> Layout {
        input.layout.clone().unwrap_or_else(|| Layout::replicated(self.ranks, ty.rank()))
    }

    /// Cuts the first axis of a rank's `slice` that divides among `replicas`.
    pub fn shard(self, slice: &TensorType, replicas: &Cut) -> Option<Shard> {
        let mut wanted =
            self.sharding.ranks.filter(|&n| n < replicas.count()).unwrap_or(replicas.count());
        let mut nearest = |axis: &MeshAxis| {
            let divides =
                |size: &usize| axis.size.is_multiple_of(*size) && wanted.is_multiple_of(*size);
            let size = (1..=axis.size).rev().find(divides).unwrap_or(1);
            wanted /= size;
            MeshAxis { size, ..*axis }
        };
        let axes: Vec<MeshAxis> = replicas.axes().iter().rev().map(&mut nearest).collect();
        let cut: Cut = axes.into_iter().rev().collect();
        let is_worth_it =
            !cut.is_whole() && slice.bytes() as u64 >= self.sharding.least_bytes.max(1);
        let dim = slice.shape.iter().position(|size| size.is_multiple_of(cut.count()))?;
        is_worth_it.then_some(Shard { dim, cut })
    }
}

pub fn cut_updates(mut graph: Graph, settings: Settings) -> Result<Graph> {
    let weights = choose_weights(&graph, settings);
    let mut agreed = FxHashMap::default();
    for OptimizerCut { shard, .. } in weights.values() {
        agreed
            .entry(shard.cut.clone())
            .or_insert_with(|| agreement(&graph, &shard.cut, settings.ranks));
    }
    graph.optimizer_cuts = weights.values().cloned().collect();
    let mut cutter = Cutter {
        settings,
        makers: Vec::new(),
        indexed: 0,
        shards: FxHashMap::default(),
        cut: FxHashMap::default(),
    };
    let mut position = 0;
    graph.rewrite(|graph, node| {
        position += 1;
        if let Op::GradientOf(_) = node.op {
            let Some(OptimizerCut { shard, .. }) = weights.get(&node.inputs[1]) else {
                return Ok(None);
            };
            let part = cutter.shard_of(graph, node.inputs[0], shard, node, 0)?;
            return cutter.gathered(graph, &[part], shard, node).map(Some);
        }
        let is_full = |id: Id| {
            !is_elementwise(&node.op) || graph.types[id].shape == graph.types[node.outputs[0]].shape
        };
        // A weight that is stored in shards need not be gathered for its own norm.
        let reads_shards = settings.sharding.level == 3 && node.origin.phase == Phase::Update;
        let of_weight = |id: Id| weights.get(&id).filter(|_| reads_shards).map(|cut| &cut.shard);
        let operands = || node.inputs.iter().copied().filter(|&id| is_full(id));
        let mut shards =
            operands().filter_map(|id| cutter.cut.get(&id)).chain(operands().filter_map(of_weight));
        match shards.next().filter(|shard| agreed[&shard.cut][position - 1]).cloned() {
            Some(shard) => cutter.on_shards(graph, node, &shard),
            None => Ok(None),
        }
    })
}

/// The weights that the step both differentiates and writes, by their ids.
fn choose_weights(graph: &Graph, settings: Settings) -> FxHashMap<Id, OptimizerCut> {
    let written = graph.outputs.iter().filter_map(|output| output.writes);
    let written: FxHashMap<Id, usize> = written.map(|at| (graph.inputs[at].id, at)).collect();
    let makers = super::makers(graph);
    let choose = |node: &Node| {
        let Op::GradientOf(mark) = node.op else { return None };
        let id = node.inputs[1];
        let at = *written.get(&id).filter(|_| mark.may_cut)?;
        let (input, slice) = (&graph.inputs[at], &graph.types[id]);
        let layout = settings.layout(input, slice);
        // Where the user reduces gradients, only the ranks of that group are known to agree.
        let replicas = match input.layout {
            Some(_) => layout.replica_axes(),
            None => match super::buckets::reducers(graph, &makers, node.inputs[0])[..] {
                [only] => match summed_over(&graph.nodes[only])? {
                    Group::Mesh(cut) if cut.count() == settings.ranks => cut.clone(),
                    _ => return None,
                },
                _ => return None,
            },
        };
        let shard = settings.shard(slice, &replicas).filter(|_| input.role == Role::Parameter)?;
        Some((id, OptimizerCut { input: at, layout, shard }))
    };
    graph.nodes.iter().filter_map(choose).collect()
}

/// For each node, whether ranks that differ only along `cut` are sure to get the same results.
fn agreement(graph: &Graph, cut: &Cut, ranks: usize) -> Vec<bool> {
    let mut values = vec![false; graph.types.len()];
    for input in &graph.inputs {
        values[input.id] = match &input.layout {
            Some(layout) => layout.cuts.iter().all(|own| own.independent_of(cut)),
            None => input.role == Role::Parameter || graph.types[input.id].count() == 1,
        };
    }
    let agrees = |node: &Node| {
        let operands_agree = node.inputs.iter().all(|&id| values[id]);
        let agrees = match (&node.op, collective(node)) {
            (Op::GradientOf(_), _) => values[node.inputs[1]],
            (_, None) => operands_agree,
            (
                _,
                Some(Collective::AllReduce { group, .. } | Collective::AllGather { group, .. }),
            ) => {
                operands_agree
                    || matches!(group, Group::Mesh(over) if over.complement(ranks).independent_of(cut))
            }
            (_, Some(Collective::Slice { cut: own, .. })) => {
                operands_agree && own.independent_of(cut)
            }
            _ => false,
        };
        node.outputs.iter().for_each(|&id| values[id] = agrees);
        agrees
    };
    graph.nodes.iter().map(agrees).collect()
}

fn is_elementwise(op: &Op) -> bool {
    use Op::*;
    matches!(op, Unary(_) | Binary(_) | Select(_) | Cast(_) | AddN(_) | Optimizer(_) | Transfer(_))
}

struct Cutter {
    settings: Settings,
    /// The position of the node that makes each value, for the first `indexed` nodes.
    makers: Vec<Option<usize>>,
    indexed: usize,
    shards: FxHashMap<(Id, Shard), Id>,
    /// The whole values that are computed in shards.
    cut: FxHashMap<Id, Shard>,
}

impl Cutter {
    fn maker(&mut self, graph: &Graph, id: Id) -> Option<Node> {
        self.makers.resize(graph.types.len(), None);
        for (position, node) in graph.nodes.iter().enumerate().skip(self.indexed) {
            node.outputs.iter().for_each(|&id| self.makers[id] = Some(position));
        }
        self.indexed = graph.nodes.len();
        self.makers[id].map(|position| graph.nodes[position].clone())
    }

    fn gathered(
        &mut self,
        graph: &mut Graph,
        parts: &[Id],
        shard: &Shard,
        beside: &Node,
    ) -> Result<Ids> {
        let gather = |&part: &Id| {
            let whole = graph.emit(communicate(shard.gather()), &[part], beside)?[0];
            self.shards.insert((whole, shard.clone()), part);
            self.cut.insert(whole, shard.clone());
            Ok(whole)
        };
        parts.iter().map(gather).collect()
    }

    /// The whole results of `node`, computed on shards, if it can be.
    fn on_shards(&mut self, graph: &mut Graph, node: &Node, shard: &Shard) -> Result<Option<Ids>> {
        match &node.op {
            op if is_elementwise(op) => {
                let parts = self.elementwise(graph, node, shard, 0)?;
                self.gathered(graph, &parts, shard, node).map(Some)
            }
            Op::Communicate(_) if collective(node) == Some(&shard.slice()) => self
                .shard_of(graph, node.inputs[0], shard, node, 0)
                .map(|part| Some(smallvec![part])),
            Op::Reduce(reduce) if reduce.axes.contains(shard.dim) => {
                let part = self.shard_of(graph, node.inputs[0], shard, node, 0)?;
                let partial = graph.emit(node.op.clone(), &[part], node)?;
                let (group, reduction) = (Group::Mesh(shard.cut.clone()), reduce.reduction);
                graph
                    .emit(communicate(Collective::AllReduce { group, reduction }), &partial, node)
                    .map(Some)
            }
            _ => Ok(None),
        }
    }

    fn elementwise(
        &mut self,
        graph: &mut Graph,
        node: &Node,
        shard: &Shard,
        depth: usize,
    ) -> Result<Ids> {
        let (full, mut inputs) = (graph.types[node.outputs[0]].shape.clone(), node.inputs.clone());
        for id in &mut inputs {
            let shape = &graph.types[*id].shape;
            let dim = (shard.dim + shape.len()).checked_sub(full.len());
            if let Some(dim) = dim.filter(|&dim| shape[dim] == full[shard.dim]) {
                *id =
                    self.shard_of(graph, *id, &Shard { dim, ..shard.clone() }, node, depth + 1)?;
            }
        }
        graph.emit(node.op.clone(), &inputs, node)
    }

    /// This rank's shard of its own value `id`, with as little as can be computed whole.
    fn shard_of(
        &mut self,
        graph: &mut Graph,
        id: Id,
        shard: &Shard,
        user: &Node,
        depth: usize,
    ) -> Result<Id> {
        if let Some(&part) = self.shards.get(&(id, shard.clone())) {
            return Ok(part);
        }
        let maker = self.maker(graph, id);
        let found = match &maker {
            Some(node) if depth < DEEPEST_SEARCH && node.outputs.len() == 1 => match &node.op {
                op if is_elementwise(op) => Some(self.elementwise(graph, node, shard, depth)?[0]),
                Op::Fill(fill) => {
                    let ty = shard.slice().output_type(&fill.ty)?;
                    Some(graph.emit(Fill { value: fill.value, ty }.into(), &[], node)?[0])
                }
                Op::Micro(Micro::Sum { .. }) if self.settings.sharding.level > 1 => {
                    let part = self.shard_of(graph, node.inputs[0], shard, node, depth + 1)?;
                    Some(graph.emit(node.op.clone(), &[part], node)?[0])
                }
                _ => self.scatter(graph, node, shard)?,
            },
            _ => None,
        };
        let part = match found {
            Some(part) => part,
            None => {
                graph.emit(communicate(shard.slice()), &[id], maker.as_ref().unwrap_or(user))?[0]
            }
        };
        self.shards.insert((id, shard.clone()), part);
        Ok(part)
    }

    /// The shard of an all-reduce, by a reduce-scatter.
    fn scatter(&mut self, graph: &mut Graph, node: &Node, shard: &Shard) -> Result<Option<Id>> {
        let Some(Group::Mesh(over)) = summed_over(node) else { return Ok(None) };
        let ty = &graph.types[node.inputs[0]];
        let whole = Layout::replicated(self.settings.ranks, ty.rank());
        let partial =
            Layout { pending: Pending::new(Reduction::Sum, over.clone()), ..whole.clone() };
        let steps = planner::plan(ty, &partial, &shard.refine(&whole));
        let mut narrowing: Vec<Collective> =
            steps.into_iter().map(|step| step.collective).collect();
        let rest = narrowing.pop_if(|last| matches!(last, Collective::AllReduce { .. }));
        // Other collectives could take ranks that hold other slices of the weight for replicas.
        if !narrowing
            .iter()
            .all(|step| matches!(step, Collective::Slice { .. } | Collective::ReduceScatter { .. }))
        {
            return Ok(None);
        }
        let part = self.narrow(graph, node.inputs[0], &narrowing, node)?;
        rest.map_or(Ok(part), |rest| Ok(graph.emit(communicate(rest), &[part], node)?[0])).map(Some)
    }

    /// From level 2 on, micro-batches are scattered before they are added, so that their sum is a
    /// shard too. Outside a traced loop, that sum is a chain of additions.
    fn narrow(
        &mut self,
        graph: &mut Graph,
        mut partial: Id,
        steps: &[Collective],
        reducer: &Node,
    ) -> Result<Id> {
        let scatter = |graph: &mut Graph, partial: Id| {
            steps.iter().try_fold(partial, |x, step| {
                Ok(graph.emit(communicate(step.clone()), &[x], reducer)?[0])
            })
        };
        let mut sums = Vec::new();
        while let Some(sum) =
            self.maker(graph, partial).filter(|_| self.settings.sharding.level > 1)
            && adds_micro_batches(graph, &sum)
        {
            partial = sum.inputs[0];
            sums.push(sum);
        }
        let mut part = scatter(graph, partial)?;
        for sum in sums.iter().rev() {
            let others = sum.inputs[1..].iter().map(|&term| scatter(graph, term));
            let terms = [Ok(part)].into_iter().chain(others).collect::<Result<Ids>>()?;
            part = graph.emit(sum.op.clone(), &terms, sum)?[0];
        }
        Ok(part)
    }
}

fn adds_micro_batches(graph: &Graph, node: &Node) -> bool {
    match (&node.op, &node.inputs[..]) {
        (Op::Binary(Binary::Add), &[x, y]) => {
            node.origin.phase == Phase::Update && graph.types[x] == graph.types[y]
        }
        (op, _) => matches!(op, Op::Micro(Micro::Sum { .. })),
    }
}
