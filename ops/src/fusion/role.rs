//! What an operator can be in a region, and how shapes lie in a table of rows.

use devices::region::Region;
use devices::{Axes, DType, TensorType};

use super::{Listing, Part};
use crate::{Mean, Op, Reduce};

#[derive(Clone, Copy, PartialEq)]
pub enum Role {
    /// Computes each element alone.
    Map,
    /// An optimizer's step. Nothing follows it in its region, which can then run last of all.
    Update,
    /// Reduces each row of this length to a number that the region can use.
    Fold(usize),
    /// Reduces along or across rows of this length, to numbers that are known only at the end.
    Total(usize),
    /// A softmax of each row of this length.
    Normalize(usize),
}

impl Role {
    pub fn of(listing: &Listing, part: &Part) -> Option<Self> {
        let x = &listing.types[*part.inputs.first()?];
        let role = match part.op {
            Op::Unary(_) | Op::Binary(_) | Op::Select(_) | Op::Cast(_) => Self::Map,
            Op::Optimizer(_) => Self::Update,
            Op::Reduce(Reduce { axes, .. }) | Op::Mean(Mean { axes, .. }) if x.dtype.is_float() => {
                Self::reducing(x, *axes)?
            }
            Op::Softmax(softmax) => match Self::reducing(x, Axes::one(softmax.axis))? {
                Self::Fold(length) if length <= Region::SHORT_ROW => Self::Normalize(length),
                _ => return None,
            },
            _ => return None,
        };
        (x.count() > 0 && listing.count(part.outputs[0]) > 0).then_some(role)
    }

    fn reducing(x: &TensorType, axes: Axes) -> Option<Self> {
        let mut dims = (0..x.rank()).rev().filter(|&axis| x.shape[axis] > 1).peekable();
        let along = axes.contains(*dims.peek()?);
        let last_run = std::iter::from_fn(|| dims.next_if(|&axis| axes.contains(axis) == along));
        let length = last_run.map(|axis| x.shape[axis]).product();
        let has_outer = dims.peek().is_some();
        match (along, dims.all(|axis| axes.contains(axis) != along)) {
            (true, true) if length <= Region::LONGEST_FOLD => Some(Self::Fold(length)),
            (true, _) => Some(Self::Total(length)),
            (false, true) if has_outer => Some(Self::Total(length)),
            (false, _) => None,
        }
    }

    pub fn length(self) -> Option<usize> {
        match self {
            Self::Map | Self::Update => None,
            Self::Fold(length) | Self::Total(length) | Self::Normalize(length) => Some(length),
        }
    }
}

/// The type in which floats of `dtype` are reduced.
pub fn widened(dtype: DType) -> DType {
    if dtype == DType::Float64 { dtype } else { DType::Float32 }
}

/// How many elements in turn are the same one when `shape` is broadcast to `to`.
pub fn run_length(shape: &[usize], to: &[usize]) -> usize {
    let padded = shape.iter().rev().chain(std::iter::repeat(&1));
    to.iter().rev().zip(padded).take_while(|(_, size)| **size == 1).map(|(size, _)| size).product()
}

/// After how many elements all come again when `shape` is broadcast to `to`.
pub fn period(shape: &[usize], to: &[usize]) -> usize {
    let rank = shape.iter().skip_while(|&&size| size == 1).count();
    to[to.len() - rank..].iter().product()
}
