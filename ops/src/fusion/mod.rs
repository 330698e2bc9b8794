//! Joins a list of operators into fewer kernels. Graphs use it, and so do large eager compositions.
//!
//! Invariant: a fused kernel runs where its last operator stood, and gives the same bits as its
//! operators would. No kernel that can fail is taken in, so errors keep their operator and order.

mod assemble;
mod group;
mod role;

use devices::{Device, Scalar, TensorType};
use smallvec::SmallVec;

use crate::{Constant, Fused, Op};
use group::Grouping;

/// One call. Its values are positions in a list of types.
pub struct Part<'a> {
    pub op: &'a Op,
    pub inputs: &'a [usize],
    pub outputs: &'a [usize],
    pub device: Device,
}

pub enum Piece {
    /// The part at this position, as it was.
    Part(usize),
    Fused(Fusion),
}

pub struct Fusion {
    pub op: Fused,
    /// The positions of the parts whose work it does, in order.
    pub parts: Vec<usize>,
    pub inputs: SmallVec<[usize; 3]>,
    pub outputs: SmallVec<[usize; 3]>,
}

/// What is known of the parts before any is grouped.
struct Listing<'a> {
    parts: &'a [Part<'a>],
    types: &'a [TensorType],
    /// The part that makes each value.
    producers: Vec<Option<usize>>,
}

impl Listing<'_> {
    /// The number that fills `value`, if that is known without running anything.
    fn constant(&self, value: usize) -> Option<Scalar> {
        match self.parts[self.producers[value]?].op {
            Op::Fill(fill) => Some(fill.value),
            Op::Constant(Constant(array)) if array.geometry().count() == 1 => Some(array.get(0)),
            _ => None,
        }
    }

    fn count(&self, value: usize) -> usize {
        self.types[value].count()
    }

    fn is_reshape(&self, part: usize) -> bool {
        matches!(self.parts[part].op, Op::Reshape(_))
    }
}

/// What to run in place of `parts`, which are lowered and in order. `results` must be made.
/// It takes time in proportion to the number of parts.
pub fn fuse(parts: &[Part], types: &[TensorType], results: &[usize]) -> Vec<Piece> {
    let mut producers = vec![None; types.len()];
    for (position, part) in parts.iter().enumerate() {
        part.outputs.iter().for_each(|&value| producers[value] = Some(position));
    }
    let listing = &Listing { parts, types, producers };
    let Grouping { groups, group_of, .. } = Grouping::of(listing);
    // Going backwards, all readers of a piece's values come before the piece.
    let mut is_needed = vec![false; types.len()];
    results.iter().for_each(|&value| is_needed[value] = true);
    let mut pieces = Vec::new();
    let mut emit = |piece: Piece, is_needed: &mut [bool]| {
        let inputs = match &piece {
            Piece::Part(position) => parts[*position].inputs,
            Piece::Fused(fusion) => &fusion.inputs,
        };
        inputs.iter().for_each(|&value| is_needed[value] = true);
        pieces.push(piece);
    };
    for (position, part) in parts.iter().enumerate().rev() {
        match group_of[position].map(|group| &groups[group]).filter(|group| group.kernels > 1) {
            None if matches!(part.op, Op::Fill(_) | Op::Constant(_))
                && !is_needed[part.outputs[0]] => {}
            None => emit(Piece::Part(position), &mut is_needed),
            Some(group) if group.position == position => {
                for &member in group.members.iter().rev() {
                    if listing.is_reshape(member) && is_needed[parts[member].outputs[0]] {
                        emit(Piece::Part(member), &mut is_needed);
                    }
                }
                let fusion = assemble::assemble(listing, group, &is_needed);
                if !fusion.outputs.is_empty() {
                    emit(Piece::Fused(fusion), &mut is_needed);
                }
            }
            Some(_) => {}
        }
    }
    pieces.reverse();
    pieces
}
