//! Loops over micro-batches: which nodes repeat, and the same graph with every repeat spelled out.
//!
//! A loop is no region of the graph. A node repeats if it follows from an operator that enters a
//! loop, so passes treat a body as they treat any other nodes.

use devices::{Binary, Result, error};
use eager::{MicroLoop, Phase};
use ops::{Duplicate, Micro, Op, Reshape, Slice, Span, Stack};
use rustc_hash::FxHashMap;
use smallvec::smallvec;

use crate::Graph;
use crate::ir::{Id, Ids, Node};

/// A stretch of a step: nodes that run once if `depth` is even, and a loop if it is odd. Each
/// needs only what lower depths have finished.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Level {
    pub depth: usize,
    pub repeats: usize,
}

impl Level {
    pub const FIRST: Self = Self { depth: 0, repeats: 1 };

    pub fn is_loop(self) -> bool {
        self.depth % 2 == 1
    }
}

/// The earliest level of each node, and the level at which each value can be read.
pub struct Levels {
    pub nodes: Vec<Level>,
    pub values: Vec<Level>,
}

pub fn of(node: &Node) -> Option<Micro> {
    if let Op::Micro(micro) = node.op { Some(micro) } else { None }
}

pub fn has_loops(graph: &Graph) -> bool {
    graph.nodes.iter().any(|node| of(node).is_some())
}

impl Levels {
    pub fn of(graph: &Graph) -> Self {
        // A `Carry` must repeat together with its `Last`, whose level is known only later.
        let mut floors = FxHashMap::<usize, usize>::default();
        loop {
            let (mut nodes, mut values) = (Vec::new(), vec![Level::FIRST; graph.types.len()]);
            let (mut carries, mut is_settled) = (FxHashMap::default(), true);
            for node in &graph.nodes {
                let inputs = || node.inputs.iter().map(|&id| values[id]);
                let mut depth = inputs().map(|level| level.depth).max().unwrap_or(0);
                let inherited = || inputs().find(|level| level.is_loop()).map(|x| x.repeats);
                let repeats = of(node).map(Micro::count).or_else(inherited);
                depth |= usize::from(repeats.is_some());
                match of(node) {
                    Some(Micro::Carry { slot, .. }) => {
                        depth = depth.max(floors.get(&slot).copied().unwrap_or(0));
                        carries.insert(slot, depth);
                    }
                    Some(Micro::Last { slot, .. })
                        if carries.get(&slot).is_some_and(|&at| at < depth) =>
                    {
                        is_settled &= floors.insert(slot, depth).is_some();
                    }
                    _ => {}
                }
                let level = Level { depth, repeats: repeats.unwrap_or(1) };
                let leaves = of(node).is_some_and(|micro| !micro.enters());
                let made = if leaves { Level { depth: depth + 1, repeats: 1 } } else { level };
                node.outputs.iter().for_each(|&id| values[id] = made);
                nodes.push(level);
            }
            if is_settled {
                return Self { nodes, values };
            }
        }
    }
}

/// Makes each loop's body read its own random keys, and what the micro-batch before it wrote.
pub fn link(mut graph: Graph) -> Result<Graph> {
    if !has_loops(&graph) {
        return Ok(graph);
    }
    let nodes = std::mem::take(&mut graph.nodes);
    let mut entries = FxHashMap::<(Option<MicroLoop>, Id), (Node, bool)>::default();
    for node in &nodes {
        let entry = match of(node) {
            Some(Micro::Pick { .. }) => node.clone(),
            Some(Micro::Written { count, .. }) => {
                let carried = graph.new_value(graph.types[node.inputs[1]].clone());
                let carry = Micro::Carry { count, slot: node.outputs[0] };
                beside(node, carry, &node.inputs[1..], carried)
            }
            _ => continue,
        };
        entries.insert((node.origin.micro_loop, entry.inputs[0]), (entry, false));
    }
    let mut differentiated = Vec::new();
    for mut node in nodes {
        for id in &mut node.inputs {
            if let Some((entry, is_placed)) = entries.get_mut(&(node.origin.micro_loop, *id)) {
                if !std::mem::replace(is_placed, true) {
                    graph.nodes.push(entry.clone());
                }
                *id = entry.outputs[0];
            }
        }
        match of(&node) {
            Some(Micro::Pick { .. }) => {}
            Some(Micro::Written { count, is_differentiated }) => {
                let slot = node.outputs[0];
                graph.nodes.push(beside(&node, Micro::Last { count, slot }, &node.inputs, slot));
                differentiated.extend(is_differentiated.then_some(node.inputs[1]));
            }
            _ => graph.nodes.push(node),
        }
    }
    check_borders(&graph)?;
    check_carried_gradients(&graph, &differentiated)?;
    Ok(graph)
}

fn beside(node: &Node, op: impl Into<Op>, inputs: &[Id], output: Id) -> Node {
    Node::new(op.into(), inputs.into(), smallvec![output], node.device, node.origin.clone())
}

/// Refuses a value of the body that reaches the rest of the step other than as the body's result.
fn check_borders(graph: &Graph) -> Result<()> {
    let levels = Levels::of(graph);
    let mut makers: Vec<Option<&Node>> = vec![None; graph.types.len()];
    let escapes = |maker: &Node| {
        let error =
            error!(Runtime, "its result belongs to one micro-batch, but is used outside it");
        maker.blame(error.with_help("return it from the network, and the micro-batches are added"))
    };
    for node in &graph.nodes {
        let is_border = matches!(node.op, Op::Micro(_) | Op::ShardLike(_));
        let mut makers_of_inputs = node.inputs.iter().filter_map(|&id| makers[id]);
        if let Some(maker) =
            makers_of_inputs.find(|maker| maker.origin.micro_loop != node.origin.micro_loop)
            && !is_border
        {
            return Err(escapes(maker));
        }
        if node.origin.micro_loop.is_some() && node.origin.phase == Phase::Forward && !is_border {
            node.outputs.iter().for_each(|&id| makers[id] = Some(node));
        }
    }
    let escaped = graph.outputs.iter().find(|output| levels.values[output.id].is_loop());
    let maker = escaped.and_then(|y| graph.nodes.iter().find(|node| node.outputs.contains(&y.id)));
    maker.map_or(Ok(()), |maker| Err(escapes(maker)))
}

/// A micro-batch's backward pass runs before later micro-batches have, so it cannot hear from them.
fn check_carried_gradients(graph: &Graph, carried: &[Id]) -> Result<()> {
    let mut follows = vec![false; graph.types.len()];
    carried.iter().for_each(|&id| follows[id] = true);
    for node in &graph.nodes {
        if !node.inputs.iter().any(|&id| follows[id]) {
            continue;
        }
        match of(node) {
            Some(Micro::Sum { .. }) => {
                let cause = "a micro-batch's result depends on a tensor that the one before it \
                             wrote, and a gradient would have to pass between them";
                let error = error!(Runtime, "{cause}").with_help("write ops.stop_gradient(value)");
                return Err(error.at(node.origin.source.as_ref()));
            }
            Some(Micro::Last { .. }) => {}
            _ => node.outputs.iter().for_each(|&id| follows[id] = true),
        }
    }
    Ok(())
}

/// The graph with no loops. Every value keeps its id, which in a body is the first micro-batch's.
pub fn unroll(graph: &Graph) -> Result<Graph> {
    Ok(unroll_mapped(graph)?.0)
}

/// For a value of a loop and a micro-batch after the first, the value that stands for it.
pub type Repeats = FxHashMap<(Id, usize), Id>;

pub fn unroll_mapped(graph: &Graph) -> Result<(Graph, Repeats)> {
    let mut plain = link(graph.clone())?;
    let levels = Levels::of(&plain);
    let mut nodes: Vec<_> =
        levels.nodes.iter().copied().zip(std::mem::take(&mut plain.nodes)).collect();
    nodes.sort_by_key(|(level, _)| *level);
    let last = |(_, node): &(Level, Node)| match of(node)? {
        Micro::Last { slot, .. } => Some((slot, node.inputs[0])),
        _ => None,
    };
    let lasts = nodes.iter().filter_map(last).collect();
    let mut unroller = Unroller { plain, levels: &levels, lasts, copies: FxHashMap::default() };
    for stretch in nodes.chunk_by(|a, b| a.0 == b.0) {
        for micro in 0..stretch[0].0.repeats {
            stretch.iter().try_for_each(|(_, node)| unroller.repeat(node, micro))?;
        }
    }
    Ok((unroller.plain, unroller.copies))
}

struct Unroller<'a> {
    plain: Graph,
    levels: &'a Levels,
    /// By slot, the value that each micro-batch leaves for the next.
    lasts: FxHashMap<usize, Id>,
    copies: Repeats,
}

impl Unroller<'_> {
    fn copy(&mut self, id: Id, micro: usize) -> Id {
        if micro == 0 || !self.levels.values[id].is_loop() {
            return id;
        }
        let plain = &mut self.plain;
        *self.copies.entry((id, micro)).or_insert_with(|| plain.new_value(plain.types[id].clone()))
    }

    fn repeat(&mut self, node: &Node, micro: usize) -> Result<()> {
        let inputs: Ids = node.inputs.iter().map(|&id| self.copy(id, micro)).collect();
        let outputs: Ids = node.outputs.iter().map(|&id| self.copy(id, micro)).collect();
        let Some(border) = of(node) else {
            self.plain.nodes.push(Node { inputs, outputs, ..node.clone() });
            return Ok(());
        };
        let mut all =
            || (0..border.count()).map(|at| self.copy(node.inputs[0], at)).collect::<Ids>();
        let (op, inputs): (Op, Ids) = match border {
            _ if !border.enters() && micro + 1 < border.count() => return Ok(()),
            Micro::Slice { .. } => {
                let slice = Slice::along(&self.plain.types[inputs[0]].shape, 1, Span::of(micro, 1));
                let shape = self.plain.types[outputs[0]].shape.clone();
                (Reshape { shape }.into(), self.plain.emit(slice.into(), &inputs, node)?)
            }
            Micro::Pick { .. } => (Duplicate.into(), smallvec![inputs[micro]]),
            Micro::Carry { slot, .. } if micro > 0 => {
                let last = self.lasts.get(&slot).copied().unwrap_or(inputs[0]);
                (Duplicate.into(), smallvec![self.copy(last, micro - 1)])
            }
            Micro::Join { .. } => (Stack { axis: 1 }.into(), all()),
            Micro::Sum { .. } => {
                let parts = all();
                let mut add = |sum, &part| self.plain.emit(Binary::Add.into(), &[sum, part], node);
                let sum =
                    parts[1..].iter().try_fold(parts[0], |sum, x| add(sum, x).map(|y| y[0]))?;
                (Duplicate.into(), smallvec![sum])
            }
            _ => (Duplicate.into(), smallvec![inputs[0]]),
        };
        self.plain.nodes.push(beside(node, op, &inputs, outputs[0]));
        Ok(())
    }
}
