//! The ways in which ranks move data, as plain descriptions with their types and costs.

use std::fmt;
use std::sync::Arc;

use super::exchange::Routes;
use super::layout::reduction_name;
use super::script::stage_sizes;
use super::sharded::check_settled;
use super::{Cut, Layout};
use crate::{Reduction, Result, ShapeText, TensorType, bail};

/// The ranks that take part in a collective together, in order.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Group {
    /// Every rank joins those that differ from it only along the cut, in the order of its blocks.
    Mesh(Cut),
    /// One listed group. A rank outside it must not run the collective.
    Ranks(Arc<[usize]>),
}

impl Group {
    pub fn size(&self) -> usize {
        match self {
            Self::Mesh(cut) => cut.count(),
            Self::Ranks(ranks) => ranks.len(),
        }
    }

    /// The group of `rank`, in order.
    pub fn members(&self, rank: usize) -> Vec<usize> {
        (0..self.size()).map(|position| self.member(rank, position)).collect()
    }

    /// The rank at `position` in the group of `rank`.
    pub fn member(&self, rank: usize, position: usize) -> usize {
        match self {
            Self::Mesh(cut) => {
                rank - cut.first_holder(cut.index(rank)) + cut.first_holder(position)
            }
            Self::Ranks(ranks) => ranks[position],
        }
    }

    /// Where `rank` stands in its group, if it has one.
    pub fn position(&self, rank: usize) -> Option<usize> {
        match self {
            Self::Mesh(cut) => Some(cut.index(rank)),
            Self::Ranks(ranks) => ranks.iter().position(|&member| member == rank),
        }
    }

    fn fits(&self, world: usize) -> bool {
        match self {
            Self::Mesh(cut) => cut.fits(world),
            Self::Ranks(ranks) => {
                let mut seen = vec![false; world];
                ranks.iter().all(|&rank| rank < world && !std::mem::replace(&mut seen[rank], true))
            }
        }
    }
}

/// Reductions join their parts in a fixed order, so a result depends on neither the rank that
/// holds it nor the number of threads.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Collective {
    /// Keeps this rank's block of `dim`, and sends nothing.
    Slice { dim: usize, cut: Cut },
    /// Joins the members' inputs along `dim`.
    AllGather { group: Group, dim: usize },
    /// A reduce-scatter of flat chunks, then an all-gather of them.
    AllReduce { group: Group, reduction: Reduction },
    /// Member `i` gets block `i` along `dim` of the reduced inputs.
    ReduceScatter { group: Group, dim: usize, reduction: Reduction },
    /// Member `i` gets block `i` along `split` of every input, joined along `concat`.
    AllToAll { group: Group, split: usize, concat: usize },
    /// Every member gets the input of the member at position `root`.
    Broadcast { group: Group, root: usize },
    /// Each member gets the input of the member `by` places before it, or zeros if there is none.
    Shift { group: Group, by: isize },
    /// Each rank fetches the pieces of its block of `to` that it lacks. Nothing may be pending.
    Exchange { from: Layout, to: Layout },
}

impl Collective {
    pub fn kind(&self) -> &'static str {
        match self {
            Self::Slice { .. } => "Slice",
            Self::AllGather { .. } => "AllGather",
            Self::AllReduce { .. } => "AllReduce",
            Self::ReduceScatter { .. } => "ReduceScatter",
            Self::Broadcast { .. } => "Broadcast",
            Self::Shift { .. } => "Permute",
            Self::Exchange { from, to } if same_counts(from, to) => "Permute",
            Self::AllToAll { .. } | Self::Exchange { .. } => "AllToAll",
        }
    }

    /// `None` for `Slice`, which is local, and for `Exchange`, where any two ranks may meet.
    pub fn group(&self) -> Option<&Group> {
        match self {
            Self::AllGather { group, .. }
            | Self::AllReduce { group, .. }
            | Self::ReduceScatter { group, .. }
            | Self::AllToAll { group, .. }
            | Self::Shift { group, .. }
            | Self::Broadcast { group, .. } => Some(group),
            Self::Slice { .. } | Self::Exchange { .. } => None,
        }
    }

    pub fn group_size(&self) -> usize {
        match self {
            Self::Exchange { from, to } if from != to => from.ranks,
            _ => self.group().map_or(1, Group::size),
        }
    }

    pub fn communicates(&self) -> bool {
        self.group_size() > 1
    }

    /// What a rank gets for an `input` of its own.
    pub fn output_type(&self, input: &TensorType) -> Result<TensorType> {
        let (mut output, size) = (input.clone(), self.group_size());
        if size == 0 {
            bail!(Value, "the group of {} has no ranks", self.kind());
        }
        match self {
            Self::Slice { dim, cut } => divide(&mut output, *dim, cut.count())?,
            Self::AllGather { dim, .. } => multiply(&mut output, *dim, size)?,
            Self::ReduceScatter { dim, .. } => divide(&mut output, *dim, size)?,
            Self::AllToAll { split, concat, .. } => {
                divide(&mut output, *split, size)?;
                multiply(&mut output, *concat, size)?;
            }
            Self::Broadcast { root, .. } if *root >= size => {
                bail!(Value, "the root is {root}, but the group has only {size} ranks");
            }
            Self::AllReduce { .. } | Self::Broadcast { .. } | Self::Shift { .. } => {}
            Self::Exchange { from, to } => {
                if from.cuts.len() != input.rank() || from.ranks != to.ranks {
                    bail!(Runtime, "{self} does not fit slices of {input} on the same ranks");
                }
                let whole = from.whole_type(input);
                check_settled(from, &whole.shape)?;
                check_settled(to, &whole.shape)?;
                output = to.slice_type(&whole);
            }
        }
        Ok(output)
    }

    /// The most that one rank sends, for an `input` that `output_type` accepts.
    pub fn bytes_sent(&self, input: &TensorType) -> usize {
        let (count, size) = (input.count(), self.group_size());
        let elements = match self {
            _ if size <= 1 || count == 0 => 0,
            Self::Slice { .. } => 0,
            Self::Shift { by, .. } => count * usize::from((1..size).contains(&by.unsigned_abs())),
            Self::AllGather { .. } | Self::Broadcast { .. } => count * (size - 1),
            Self::ReduceScatter { .. } | Self::AllToAll { .. } => count - count / size,
            Self::AllReduce { .. } => {
                // The first member has the largest chunk at every stage, and so sends the most.
                let (mut held, mut sent) = (count, 0);
                for peers in stage_sizes(size) {
                    let chunk = held.div_ceil(peers);
                    sent += held - chunk + chunk * (peers - 1);
                    held = chunk;
                }
                sent
            }
            Self::Exchange { from, to } if same_counts(from, to) => count,
            Self::Exchange { from, to } => Routes::new(from, to, input).most_sent(),
        };
        elements * input.dtype.size()
    }

    /// Refuses to run among `world` ranks if the collective is meant for others.
    pub(super) fn check_world(&self, world: usize) -> Result<()> {
        let fits = match self {
            Self::Slice { cut, .. } => cut.fits(world),
            Self::Exchange { from, .. } => from.ranks == world,
            _ => self.group().is_some_and(|group| group.fits(world)),
        };
        if !fits {
            bail!(Runtime, "{self} needs distinct ranks out of the {world} that exist");
        }
        Ok(())
    }
}

fn same_counts(from: &Layout, to: &Layout) -> bool {
    from.cuts.iter().map(Cut::count).eq(to.cuts.iter().map(Cut::count))
}

fn size_of_axis(ty: &TensorType, dim: usize) -> Result<usize> {
    match ty.shape.get(dim) {
        Some(&size) => Ok(size),
        None => bail!(Value, "the shape {} has no axis {dim}", ShapeText(&ty.shape)),
    }
}

fn divide(ty: &mut TensorType, dim: usize, parts: usize) -> Result<()> {
    if parts == 0 || !size_of_axis(ty, dim)?.is_multiple_of(parts) {
        let shape = ShapeText(&ty.shape);
        bail!(Value, "axis {dim} of the shape {shape} does not divide among {parts} ranks");
    }
    ty.shape[dim] /= parts;
    Ok(())
}

fn multiply(ty: &mut TensorType, dim: usize, parts: usize) -> Result<()> {
    ty.shape[dim] = size_of_axis(ty, dim)?.saturating_mul(parts);
    ty.check_size()
}

impl fmt::Display for Group {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Mesh(cut) => write!(f, "{cut}"),
            Self::Ranks(ranks) => write!(f, "ranks {ranks:?}"),
        }
    }
}

impl fmt::Display for Collective {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}(", self.kind())?;
        match self {
            Self::Slice { dim, cut } => write!(f, "dim {dim} over {cut}"),
            Self::AllGather { group, dim } => write!(f, "dim {dim} over {group}"),
            Self::AllReduce { group, reduction } => {
                write!(f, "{} over {group}", reduction_name(*reduction))
            }
            Self::ReduceScatter { group, dim, reduction } => {
                write!(f, "{}, dim {dim} over {group}", reduction_name(*reduction))
            }
            Self::AllToAll { group, split, concat } => {
                write!(f, "split {split}, concat {concat} over {group}")
            }
            Self::Broadcast { group, root } => write!(f, "root {root} over {group}"),
            Self::Shift { group, by } => write!(f, "shift by {by} over {group}"),
            Self::Exchange { from, to } => write!(f, "{from} to {to}"),
        }?;
        f.write_str(")")
    }
}
