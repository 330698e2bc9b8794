//! Who sends which piece to whom when a tensor goes straight from one layout to another.
//!
//! The ranks that need part of a source block are numbered, and take its replicas in turn, unless
//! they hold it themselves. Both ends can work that out alone, in time that grows only with their
//! own messages.

use std::ops::Range;

use smallvec::SmallVec;

use super::{Cut, Layout};
use crate::{Array, Shape, TensorType};

/// A block's index along each dimension.
type Block = Shape;

/// A box of blocks or of elements.
pub(super) struct Region(SmallVec<[Range<usize>; 4]>);

impl Region {
    fn count(&self) -> usize {
        self.0.iter().map(Range::len).product()
    }

    /// The point at `ordinal` in row-major order.
    fn point(&self, mut ordinal: usize) -> Block {
        let mut point = Block::from_elem(0, self.0.len());
        for (index, range) in point.iter_mut().zip(&self.0).rev() {
            *index = range.start + ordinal % range.len();
            ordinal /= range.len();
        }
        point
    }

    fn ordinal(&self, point: &Block) -> usize {
        let along = self.0.iter().zip(point);
        along.fold(0, |ordinal, (range, index)| ordinal * range.len() + index - range.start)
    }

    /// These elements of `slice`.
    pub fn of(&self, slice: &Array) -> Array {
        let ranges = self.0.iter().enumerate();
        slice.view(ranges.fold(slice.geometry().clone(), |view, (dim, range)| {
            view.slice(dim, range.start, range.len(), 1)
        }))
    }
}

/// A layout applied to a tensor that is not empty.
struct Tiling<'a> {
    cuts: &'a [Cut],
    replica: Cut,
    extent: Shape,
}

impl<'a> Tiling<'a> {
    fn new(layout: &'a Layout, whole: &TensorType) -> Self {
        let extent = layout.slice_type(whole).shape;
        Self { cuts: &layout.cuts, replica: layout.replica_axes(), extent }
    }

    fn block(&self, rank: usize) -> Block {
        self.cuts.iter().map(|cut| cut.index(rank)).collect()
    }

    fn holder(&self, block: &Block, replica: usize) -> usize {
        let first = self.cuts.iter().zip(block).map(|(cut, &index)| cut.first_holder(index));
        first.sum::<usize>() + self.replica.first_holder(replica)
    }

    fn elements(&self, block: &Block) -> impl Iterator<Item = Range<usize>> {
        self.extent.iter().zip(block).map(|(size, index)| index * size..(index + 1) * size)
    }

    /// The blocks that share elements with `block` of `other`.
    fn touching(&self, other: &Self, block: &Block) -> Region {
        let along = other.elements(block).zip(&self.extent);
        Region(along.map(|(range, &size)| range.start / size..range.end.div_ceil(size)).collect())
    }

    /// The elements that `block` shares with `theirs` of `other`, counted from its own corner.
    fn overlap(&self, block: &Block, other: &Self, theirs: &Block) -> Region {
        let shared = |(own, theirs): (Range<usize>, Range<usize>)| {
            own.start.max(theirs.start) - own.start..own.end.min(theirs.end) - own.start
        };
        Region(self.elements(block).zip(other.elements(theirs)).map(shared).collect())
    }
}

pub(super) struct Routes<'a> {
    ranks: usize,
    from: Tiling<'a>,
    to: Tiling<'a>,
}

impl<'a> Routes<'a> {
    /// `input` is a slice under `from`, and is not empty.
    pub fn new(from: &'a Layout, to: &'a Layout, input: &TensorType) -> Self {
        let whole = from.whole_type(input);
        Self { ranks: from.ranks, from: Tiling::new(from, &whole), to: Tiling::new(to, &whole) }
    }

    /// The piece that `rank` already has, if any: where it is in the input, and in the output.
    pub fn kept(&self, rank: usize) -> Option<(Region, Region)> {
        let Self { from, to, .. } = self;
        let (held, wanted) = (from.block(rank), to.block(rank));
        let touching = from.touching(to, &wanted);
        let touches = touching.0.iter().zip(&held).all(|(range, index)| range.contains(index));
        touches.then(|| (from.overlap(&held, to, &wanted), to.overlap(&wanted, from, &held)))
    }

    /// Each rank that fetches from `rank`, with the part of the input that it gets.
    pub fn sends(&self, rank: usize) -> impl Iterator<Item = (usize, Region)> {
        let Self { from, to, .. } = self;
        let held = from.block(rank);
        let (targets, copies) = (to.touching(from, &held), to.replica.count());
        let turns = from.replica.index(rank)..targets.count() * copies;
        turns.step_by(from.replica.count()).filter_map(move |turn| {
            let wanted = targets.point(turn / copies);
            let receiver = to.holder(&wanted, turn % copies);
            (from.block(receiver) != held).then(|| (receiver, from.overlap(&held, to, &wanted)))
        })
    }

    /// The replica of block `source` whose turn it is to serve `rank`, which wants `wanted`.
    fn server(&self, source: &Block, rank: usize, wanted: &Block) -> usize {
        let Self { from, to, .. } = self;
        let place = to.touching(from, source).ordinal(wanted);
        let turn = place * to.replica.count() + to.replica.index(rank);
        from.holder(source, turn % from.replica.count())
    }

    /// Each rank that `rank` fetches from, with the part of the output that it fills.
    pub fn receives(&self, rank: usize) -> impl Iterator<Item = (usize, Region)> {
        let Self { from, to, .. } = self;
        let (held, wanted) = (from.block(rank), to.block(rank));
        let sources = from.touching(to, &wanted);
        (0..sources.count()).filter_map(move |ordinal| {
            let source = Some(sources.point(ordinal)).filter(|source| *source != held)?;
            Some((self.server(&source, rank, &wanted), to.overlap(&wanted, from, &source)))
        })
    }

    /// The most elements that one rank sends.
    pub fn most_sent(&self) -> usize {
        let Self { ranks, from, to } = self;
        let extents = from.extent.iter().zip(&to.extent);
        if !extents.clone().all(|(a, b)| a.max(b).is_multiple_of(*a.min(b))) {
            let sent = |rank| self.sends(rank).map(|(_, piece)| piece.count()).sum();
            return (0..*ranks).map(sent).max().unwrap_or(0);
        }
        // Blocks that nest give pieces of one size, so turns can be counted without listing them.
        let piece: usize = extents.map(|(a, b)| a.min(b)).product();
        let turns = to.touching(from, &from.block(0)).count() * to.replica.count();
        let replicas = from.replica.count();
        let share = |rank| turns.saturating_sub(from.replica.index(rank)).div_ceil(replicas);
        let mut pieces: Vec<usize> = (0..*ranks).map(share).collect();
        for rank in (0..*ranks).filter(|&rank| self.kept(rank).is_some()) {
            pieces[self.server(&from.block(rank), rank, &to.block(rank))] -= 1;
        }
        pieces.into_iter().max().unwrap_or(0) * piece
    }
}
