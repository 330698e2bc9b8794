//! Decides which task each node belongs to.
//!
//! Values flow through the stages in sweeps: up to the last stage, back down, and up again if the
//! program asks for that. A task is what one stage does in one sweep, so a training step has a
//! forward and a backward task on each stage.

use devices::ranks::Collective;
use devices::{Result, error};
use eager::{Parallel, Phase};
use ops::{Form, Micro, Op, Operator};
use rustc_hash::FxHashMap;

use super::Moment;
use super::update::Found;
use crate::Graph;
use crate::ir::{Id, Node};
use crate::micro::{self, Level, Levels};
use crate::training::{collective, makers, passes_weight_on, stage};

/// What tells one task from the others. Tasks sort in an order in which they could run.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Place {
    depth: usize,
    /// How many stages a micro-batch has passed before, in all sweeps.
    position: usize,
    part: usize,
    pub repeats: usize,
    pub stage: usize,
    forwards_first: bool,
}

/// The depth of each stage's last plan, which alone overwrites inputs, and that of its updates.
const FINAL: usize = usize::MAX - 1;
const UPDATES: usize = usize::MAX;
/// The part that runs after the others at its position.
const MAIN: usize = usize::MAX;

impl Place {
    pub fn is_final(self) -> bool {
        self.depth == FINAL
    }

    pub fn is_updates(self) -> bool {
        self.depth == UPDATES
    }

    /// Micro-batches follow each other two positions apart. A stage then alternates between one
    /// forward and one backward task, and holds as many micro-batches as there are stages from it on.
    pub fn moment(self, micro: usize) -> Moment {
        let time = self.position + if self.forwards_first { 0 } else { 2 * micro };
        (self.depth, time, micro, self.part)
    }
}

pub struct Places {
    pub nodes: Vec<Place>,
    /// Whether a node costs so little, or its result so much, that each task makes it by itself.
    pub is_portable: Vec<bool>,
    pub makers: Vec<Option<usize>>,
    pub levels: Levels,
    /// By value, the position of the input that it is.
    pub inputs: Vec<Option<usize>>,
    /// By input, the one stage that holds it, if others that need it must be sent it.
    pub homes: Vec<Option<usize>>,
    stages: usize,
    forwards_first: bool,
}

impl Places {
    pub fn of(graph: &Graph, parallel: Parallel, updates: &[Found]) -> Result<Self> {
        let makers = makers(graph);
        let (mut inputs, mut homes) =
            (vec![None; graph.types.len()], vec![None; graph.inputs.len()]);
        graph.inputs.iter().enumerate().for_each(|(at, input)| inputs[input.id] = Some(at));
        for output in &graph.outputs {
            // Every stage has its own rate and counters.
            if let Some(input) = output.writes.filter(|_| graph.types[output.id].count() > 1) {
                homes[input] = makers[output.id].map(|at| stage(&graph.nodes[at]));
            }
        }
        let mut places = Self {
            nodes: Vec::with_capacity(graph.nodes.len()),
            is_portable: portable_nodes(graph, &makers),
            makers,
            levels: Levels::of(graph),
            inputs,
            homes,
            stages: parallel.stages(),
            forwards_first: parallel.training.forwards_first,
        };
        // The second round moves each `Carry` to the sweep that the first found for its `Last`.
        for _ in 0..2 {
            let lasts = places.lasts(graph);
            places.nodes.clear();
            for (position, node) in graph.nodes.iter().enumerate() {
                let last = carried_slot(node).and_then(|slot| lasts.get(&slot).copied());
                let last = last.filter(|last| last.stage == stage(node));
                places.nodes.push(last.unwrap_or_else(|| places.earliest(graph, position, node)));
            }
        }
        for &Found { step, gather, .. } in updates {
            places.nodes[gather] = places.last(UPDATES, stage(&graph.nodes[gather]));
            if let Some((slice, optimizer)) = step {
                (places.is_portable[slice], places.nodes[optimizer]) = (true, places.nodes[gather]);
            }
        }
        places.postpone(graph);
        places.check_carries(graph)?;
        Ok(places)
    }

    fn at(&self, level: Level, sweep: usize, stage: usize) -> Place {
        let offset = if sweep.is_multiple_of(2) { stage } else { self.stages - 1 - stage };
        let (Level { depth, repeats }, forwards_first) = (level, self.forwards_first);
        Place {
            depth,
            position: sweep * self.stages + offset,
            part: MAIN,
            repeats,
            stage,
            forwards_first,
        }
    }

    fn last(&self, depth: usize, stage: usize) -> Place {
        self.at(Level { depth, repeats: 1 }, 0, stage)
    }

    pub fn final_place(&self, stage: usize) -> Place {
        self.last(FINAL, stage)
    }

    /// The task that makes a value, or that sends an input from its home.
    pub fn source(&self, id: Id) -> Option<Place> {
        let of_input = || Some(self.at(Level::FIRST, 0, self.homes[self.inputs[id]?]?));
        self.makers[id].map(|maker| self.nodes[maker]).or_else(of_input)
    }

    fn earliest(&self, graph: &Graph, position: usize, node: &Node) -> Place {
        let (level, stage) = (self.levels.nodes[position], stage(node));
        if let Some(part) = self.part(graph, position, node) {
            return Place { part, ..self.at(level, 0, stage) };
        }
        let sweep_after = |source: Place| {
            let sweep = source.position / self.stages;
            let is_upstream = (source.stage < stage) == sweep.is_multiple_of(2);
            sweep + usize::from(source.stage != stage && !is_upstream)
        };
        let sources = node.inputs.iter().filter_map(|&id| self.source(id));
        let sweep = sources.filter(|source| source.depth == level.depth).map(sweep_after).max();
        let is_backward = level.is_loop() && node.origin.phase == Phase::Backward;
        self.at(level, sweep.unwrap_or(0).max(usize::from(is_backward)), stage)
    }

    /// Reducing a sum of micro-batches is a task of its own, after which that sum is freed.
    /// In one task with the others, every sum would be held twice.
    fn part(&self, graph: &Graph, position: usize, node: &Node) -> Option<usize> {
        let is_constant =
            |&id: &Id| self.makers[id].is_some_and(|at| graph.nodes[at].inputs.is_empty());
        let reduces = match collective(node) {
            Some(collective) => !matches!(collective, Collective::AllGather { .. }),
            None => {
                matches!(node.op, Op::Cast(_) | Op::Binary(_))
                    && node.inputs[1..].iter().all(is_constant)
            }
        };
        let maker = self.makers[*node.inputs.first()?].filter(|_| reduces)?;
        let place = Some(self.nodes[maker]).filter(|place| place.stage == stage(node))?;
        match micro::of(&graph.nodes[maker]) {
            Some(Micro::Sum { .. }) => Some(position),
            _ => Some(place.part).filter(|&part| part != MAIN),
        }
    }

    /// Moves to each stage's last plan whatever no earlier task needs, so that it can write in place.
    fn postpone(&mut self, graph: &Graph) {
        let mut is_needed_earlier = vec![false; graph.types.len()];
        for (position, node) in graph.nodes.iter().enumerate().rev() {
            let place = self.nodes[position];
            let is_free = place.part == MAIN && place.depth.is_multiple_of(2);
            if is_free
                && !node.outputs.is_empty()
                && !node.outputs.iter().any(|&id| is_needed_earlier[id])
            {
                self.nodes[position] = self.final_place(place.stage);
            }
            let is_late = self.nodes[position].depth >= FINAL;
            for &id in &node.inputs {
                let is_local = self.makers[id].is_none_or(|at| self.nodes[at].stage == place.stage);
                is_needed_earlier[id] |= !(is_late && is_local);
            }
        }
    }

    /// By slot, the place of each `Last`.
    fn lasts(&self, graph: &Graph) -> FxHashMap<usize, Place> {
        let last = |(node, place): (&Node, &Place)| match micro::of(node)? {
            Micro::Last { slot, .. } => Some((slot, *place)),
            _ => None,
        };
        graph.nodes.iter().zip(&self.nodes).filter_map(last).collect()
    }

    fn check_carries(&self, graph: &Graph) -> Result<()> {
        let lasts = self.lasts(graph);
        for (node, place) in graph.nodes.iter().zip(&self.nodes) {
            if carried_slot(node).is_some_and(|slot| lasts.get(&slot) != Some(place)) {
                let input = self.inputs[node.inputs[0]].map(|at| &graph.inputs[at].name);
                let name =
                    input.map_or("a tensor".into(), |name| format!("'{}'", name.escape_debug()));
                let cause = format!("micro-batches write to {name}, which another stage reads");
                let help = "read and write it on one stage, or outside the micro-batches";
                return Err(error!(Runtime, "{cause}")
                    .with_help(help)
                    .at(node.origin.source.as_ref()));
            }
        }
        Ok(())
    }
}

fn carried_slot(node: &Node) -> Option<usize> {
    if let Some(Micro::Carry { slot, .. }) = micro::of(node) { Some(slot) } else { None }
}

fn portable_nodes(graph: &Graph, makers: &[Option<usize>]) -> Vec<bool> {
    let mut is_gathered_anew = vec![false; graph.nodes.len()];
    let mut portable = |(position, node): (usize, &Node)| {
        let from_anew = || makers[node.inputs[0]].is_some_and(|at| is_gathered_anew[at]);
        is_gathered_anew[position] =
            matches!(node.op, Op::Anew(_)) || (passes_weight_on(node) && from_anew());
        is_gathered_anew[position]
            || (node.inputs.is_empty() && !node.outputs.is_empty())
            || matches!(node.op, Op::Micro(Micro::Slice { .. } | Micro::Pick { .. }))
            || matches!(node.op.form(), Form::View)
    };
    graph.nodes.iter().enumerate().map(&mut portable).collect()
}
