//! One rank's part in a collective, as phases of messages between views of its memory.
//!
//! Invariant: in a phase, one rank sends another at most one message, never an empty one, and
//! nothing that has been sent is written again.

use std::ops::Range;

use smallvec::SmallVec;

use super::exchange::Routes;
use super::{Collective, Group, Layout, Port};
use crate::{Array, DType, Kernel, Machine, Reduction, Result, TensorType, error};

/// Larger groups gather and reduce in stages. The bytes are the same, but 1,024 ranks then send
/// 62 messages each rather than 1,023.
const WIDEST_STAGE: usize = 32;

pub(super) struct Phase {
    pub sends: Vec<(usize, Array)>,
    pub senders: Vec<usize>,
    pub intake: Intake,
}

/// What becomes of the views that arrive in a phase.
pub(super) enum Intake {
    /// Each is copied to its own place.
    Place(Vec<Array>),
    /// They are joined in order, with `own` at `position` among them.
    Reduce { reduction: Reduction, own: Array, position: usize, target: Array },
}

impl Intake {
    pub fn apply(&self, machine: &Machine, arrived: &[&Array]) -> Result<()> {
        match self {
            Self::Place(places) => {
                arrived.iter().zip(places).try_for_each(|(view, place)| copy(machine, view, place))
            }
            Self::Reduce { reduction, own, position, target } => {
                let mut parts = SmallVec::<[&Array; 8]>::from_slice(arrived);
                parts.insert(*position, own);
                reduce(machine, *reduction, &parts, target)
            }
        }
    }
}

fn copy(machine: &Machine, source: &Array, target: &Array) -> Result<()> {
    machine.launch(&Kernel::Copy, &[source.operand()], &[target.operand()])
}

/// Joins two or more `parts` from left to right.
fn reduce(machine: &Machine, reduction: Reduction, parts: &[&Array], target: &Array) -> Result<()> {
    let kernel = Kernel::Binary(reduction.combiner());
    let join = |left: &Array, right: &Array, result: &Array| {
        machine.launch(&kernel, &[left.operand(), right.operand()], &[result.operand()])
    };
    let narrow = matches!(target.dtype(), DType::Float16 | DType::BFloat16);
    if !narrow || parts.len() == 2 || matches!(reduction, Reduction::Max | Reduction::Min) {
        join(parts[0], parts[1], target)?;
        return parts[2..].iter().try_for_each(|part| join(target, part, target));
    }
    // Rounding to 16 bits after every part would lose the small ones.
    let wide = || machine.empty(&TensorType::new(target.shape(), DType::Float32), target.device());
    let (total, widened) = (wide()?, wide()?);
    copy(machine, parts[0], &total)?;
    for part in &parts[1..] {
        copy(machine, part, &widened)?;
        join(&total, &widened, &total)?;
    }
    copy(machine, &total, target)
}

/// How many members meet at each stage. The product is `members`.
pub(super) fn stage_sizes(mut members: usize) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let mut sizes = (2..=members.min(WIDEST_STAGE)).rev();
        let size = sizes.find(|&size| members.is_multiple_of(size)).unwrap_or(members);
        members /= size;
        (size > 1).then_some(size)
    })
}

/// Members that share out a stretch of one dimension.
struct Stage {
    peers: SmallVec<[usize; 8]>,
    position: usize,
    stretch: Range<usize>,
}

impl Stage {
    /// The share of the peer at `position`. If shares must be uneven, the first are the longer.
    fn share(&self, position: usize) -> Range<usize> {
        let (length, peers) = (self.stretch.len(), self.peers.len());
        let edge = |at: usize| self.stretch.start + at * (length / peers) + at.min(length % peers);
        edge(position)..edge(position + 1)
    }

    /// Every other peer, with its share.
    fn others(&self) -> impl Iterator<Item = (usize, Range<usize>)> {
        let others = self.peers.iter().enumerate().filter(|&(at, _)| at != self.position);
        others.map(|(at, &peer)| (peer, self.share(at)))
    }
}

fn part(array: &Array, dim: usize, range: Range<usize>) -> Array {
    array.view(array.geometry().clone().slice(dim, range.start, range.len(), 1))
}

fn block(array: &Array, dim: usize, index: usize, blocks: usize) -> Array {
    let size = array.shape()[dim] / blocks;
    part(array, dim, index * size..(index + 1) * size)
}

fn flat(array: &Array) -> Option<Array> {
    Some(array.view(array.geometry().reshape(&[array.geometry().count()])?))
}

/// Does the local part of `collective` for the rank of `port`, and returns the rest.
pub(super) fn write(
    port: &Port,
    collective: &Collective,
    input: &Array,
    output: &Array,
) -> Result<Vec<Phase>> {
    let (machine, rank) = (port.machine(), port.rank());
    let outside = || error!(Runtime, "rank {rank} runs {collective}, but is not in that group");
    let position = collective.group().map_or(Some(0), |group| group.position(rank));
    let position = position.ok_or_else(outside)?;
    let mut script = Script { port, rank, position, phases: Vec::new() };
    match collective {
        _ if input.geometry().count() == 0 => {}
        Collective::Slice { dim, cut } => {
            copy(machine, &block(input, *dim, cut.index(rank), cut.count()), output)?;
        }
        Collective::Shift { group, by } if *by != 0 => script.shift(group, *by, input, output)?,
        Collective::Shift { .. } => copy(machine, input, output)?,
        _ if !collective.communicates() => copy(machine, input, output)?,
        Collective::AllGather { group, dim } => {
            copy(machine, input, &block(output, *dim, position, group.size()))?;
            script.gather(&script.stages(group, output.shape()[*dim]), *dim, output);
        }
        Collective::ReduceScatter { group, dim, reduction } => {
            let stages = script.stages(group, input.shape()[*dim]);
            script.scatter(&stages, *dim, *reduction, input, output)?;
        }
        Collective::AllReduce { group, reduction } => {
            script.all_reduce(group, *reduction, input, output)?;
        }
        Collective::AllToAll { group, split, concat } => {
            let sent = |at| block(input, *split, at, group.size());
            let place = |at| block(output, *concat, at, group.size());
            copy(machine, &sent(position), &place(position))?;
            script.place(script.to_others(group, sent), script.to_others(group, place));
        }
        Collective::Broadcast { group, root } if *root == position => {
            copy(machine, input, output)?;
            script.place(script.to_others(group, |_| input.clone()), []);
        }
        Collective::Broadcast { group, root } => {
            script.place([], [(group.member(rank, *root), output.clone())]);
        }
        Collective::Exchange { from, to } => script.exchange(from, to, input, output)?,
    }
    Ok(script.phases)
}

struct Script<'a, 'b> {
    port: &'a Port<'b>,
    rank: usize,
    /// Where the rank stands in the collective's group.
    position: usize,
    phases: Vec<Phase>,
}

impl Script<'_, '_> {
    fn place(
        &mut self,
        sends: impl IntoIterator<Item = (usize, Array)>,
        receives: impl IntoIterator<Item = (usize, Array)>,
    ) {
        let (sends, (senders, places)) =
            (sends.into_iter().collect(), receives.into_iter().unzip());
        self.phases.push(Phase { sends, senders, intake: Intake::Place(places) });
    }

    /// Every other member, with the view for its position.
    fn to_others(&self, group: &Group, view: impl Fn(usize) -> Array) -> Vec<(usize, Array)> {
        let others = (0..group.size()).filter(|&at| at != self.position);
        others.map(|at| (group.member(self.rank, at), view(at))).collect()
    }

    /// Stages that narrow a dimension of `length` down to this rank's share.
    fn stages(&self, group: &Group, length: usize) -> Vec<Stage> {
        let (mut step, mut stretch) = (group.size(), 0..length);
        let narrow = |size: usize| {
            step /= size;
            let position = self.position / step % size;
            let first = self.position - position * step;
            let peers = (0..size).map(|at| group.member(self.rank, first + at * step)).collect();
            let stage = Stage { peers, position, stretch: stretch.clone() };
            stretch = stage.share(position);
            stage
        };
        stage_sizes(group.size()).map(narrow).collect()
    }

    /// Fills `whole`, of which this rank starts with its own share.
    fn gather(&mut self, stages: &[Stage], dim: usize, whole: &Array) {
        let view = |(peer, share): (usize, Range<usize>)| {
            (!share.is_empty()).then(|| (peer, part(whole, dim, share)))
        };
        for stage in stages.iter().rev() {
            let own = stage.share(stage.position);
            let sends = stage.others().filter_map(|(peer, _)| view((peer, own.clone())));
            self.place(sends, stage.others().filter_map(view));
        }
    }

    /// Leaves this rank's share of the reduced inputs in `output`.
    fn scatter(
        &mut self,
        stages: &[Stage],
        dim: usize,
        reduction: Reduction,
        input: &Array,
        output: &Array,
    ) -> Result<()> {
        let mut held = input.clone();
        for (number, stage) in stages.iter().enumerate() {
            let (start, position) = (stage.stretch.start, stage.position);
            let view =
                |share: Range<usize>| part(&held, dim, share.start - start..share.end - start);
            let shares = stage.others().filter(|(_, share)| !share.is_empty());
            let sends = shares.map(|(peer, share)| (peer, view(share))).collect();
            let own = view(stage.share(position));
            held = match number + 1 == stages.len() {
                true => output.clone(),
                false => self.port.empty(&own.ty(), output.device())?,
            };
            self.phases.push(if own.geometry().count() == 0 {
                Phase { sends, senders: Vec::new(), intake: Intake::Place(Vec::new()) }
            } else {
                let intake = Intake::Reduce { reduction, own, position, target: held.clone() };
                Phase { sends, senders: stage.others().map(|(peer, _)| peer).collect(), intake }
            });
        }
        Ok(())
    }

    fn all_reduce(
        &mut self,
        group: &Group,
        reduction: Reduction,
        input: &Array,
        output: &Array,
    ) -> Result<()> {
        let flatten = |array: &Array| flat(array).expect("a contiguous array can be flattened");
        let input = match flat(input) {
            Some(input) => input,
            None => {
                let own = self.port.empty(&input.ty(), input.device())?;
                copy(self.port.machine(), input, &own)?;
                flatten(&own)
            }
        };
        let (output, stages) = (flatten(output), self.stages(group, input.shape()[0]));
        let last = stages.last().expect("the group has several members");
        self.scatter(&stages, 0, reduction, &input, &part(&output, 0, last.share(last.position)))?;
        self.gather(&stages, 0, &output);
        Ok(())
    }

    fn shift(&mut self, group: &Group, by: isize, input: &Array, output: &Array) -> Result<()> {
        let [receiver, sender] = [by, -by].map(|step| {
            let position = self.position.checked_add_signed(step).filter(|&at| at < group.size());
            position.map(|at| group.member(self.rank, at))
        });
        if sender.is_none() {
            self.port.machine().launch(&Kernel::Fill(0.into()), &[], &[output.operand()])?;
        }
        self.place(
            receiver.map(|to| (to, input.clone())),
            sender.map(|from| (from, output.clone())),
        );
        Ok(())
    }

    fn exchange(
        &mut self,
        from: &Layout,
        to: &Layout,
        input: &Array,
        output: &Array,
    ) -> Result<()> {
        let routes = Routes::new(from, to, &input.ty());
        if let Some((source, target)) = routes.kept(self.rank) {
            copy(self.port.machine(), &source.of(input), &target.of(output))?;
        }
        let sends = routes.sends(self.rank).map(|(peer, piece)| (peer, piece.of(input)));
        let receives = routes.receives(self.rank).map(|(peer, piece)| (peer, piece.of(output)));
        self.place(sends, receives);
        Ok(())
    }
}
