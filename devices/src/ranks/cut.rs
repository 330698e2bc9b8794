//! How ranks are numbered along one dimension of a tensor.
//!
//! Invariant: a [`Cut`] has no axis of size 1 and no two neighbours that could be one axis, so two
//! cuts are equal exactly when they give every rank the same index.

use std::cmp::Reverse;
use std::fmt;

use smallvec::SmallVec;

/// One digit of a rank's number: rank `r` has the coordinate `(r / stride) % size`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct MeshAxis {
    pub stride: usize,
    pub size: usize,
}

impl MeshAxis {
    pub fn coordinate(self, rank: usize) -> usize {
        rank / self.stride % self.size
    }

    /// The stride of the next axis up, in a mesh that holds this one.
    pub fn period(self) -> usize {
        self.stride * self.size
    }

    /// Whether one mesh can hold both axes.
    pub fn independent_of(self, other: Self) -> bool {
        self.stride.is_multiple_of(other.period()) || other.stride.is_multiple_of(self.period())
    }
}

/// Mesh axes, major first, whose coordinates number the blocks of a dimension.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Cut(SmallVec<[MeshAxis; 2]>);

impl Cut {
    /// One block, which every rank holds.
    pub const WHOLE: Self = Self(SmallVec::new_const());

    pub fn along(axis: MeshAxis) -> Self {
        [axis].into_iter().collect()
    }

    pub fn axes(&self) -> &[MeshAxis] {
        &self.0
    }

    /// How many blocks there are.
    pub fn count(&self) -> usize {
        self.0.iter().map(|axis| axis.size).product()
    }

    pub fn is_whole(&self) -> bool {
        self.0.is_empty()
    }

    /// The block that `rank` holds.
    pub fn index(&self, rank: usize) -> usize {
        self.0.iter().fold(0, |index, axis| index * axis.size + axis.coordinate(rank))
    }

    /// The lowest rank that holds block `index`.
    pub fn first_holder(&self, mut index: usize) -> usize {
        let mut rank = 0;
        for axis in self.0.iter().rev() {
            rank += index % axis.size * axis.stride;
            index /= axis.size;
        }
        rank
    }

    /// Cuts each block again by `minor`, which must be independent of this cut.
    pub fn then(&self, minor: &Self) -> Self {
        self.0.iter().chain(&minor.0).copied().collect()
    }

    /// False if the cuts overlap, or if no one mesh holds both.
    pub fn independent_of(&self, other: &Self) -> bool {
        self.0.iter().all(|axis| other.0.iter().all(|&other| axis.independent_of(other)))
    }

    /// The same axes in the order that numbers blocks as their ranks are numbered.
    pub fn in_rank_order(&self) -> Self {
        let mut axes = self.0.clone();
        axes.sort_unstable_by_key(|axis| Reverse(axis.stride));
        axes.into_iter().collect()
    }

    /// The axes of a mesh of `ranks` that this cut leaves unused, in rank order.
    pub fn complement(&self, ranks: usize) -> Self {
        let (mut gaps, mut above) = (Self::WHOLE, ranks);
        for axis in self.in_rank_order().0 {
            gaps.push(MeshAxis { stride: axis.period(), size: above / axis.period() });
            above = axis.stride;
        }
        gaps.push(MeshAxis { stride: 1, size: above });
        gaps
    }

    /// Whether the axes all belong to one mesh of `ranks`.
    pub fn fits(&self, ranks: usize) -> bool {
        self.0.iter().enumerate().all(|(at, axis)| {
            ranks.is_multiple_of(axis.period())
                && self.0[..at].iter().all(|&other| axis.independent_of(other))
        })
    }

    fn push(&mut self, axis: MeshAxis) {
        match self.0.last_mut() {
            _ if axis.size == 1 => {}
            Some(major) if major.stride == axis.period() => {
                *major = MeshAxis { stride: axis.stride, size: major.size * axis.size };
            }
            _ => self.0.push(axis),
        }
    }
}

/// Major axis first.
impl FromIterator<MeshAxis> for Cut {
    fn from_iter<I: IntoIterator<Item = MeshAxis>>(axes: I) -> Self {
        let mut cut = Self::WHOLE;
        axes.into_iter().for_each(|axis| cut.push(axis));
        cut
    }
}

/// `size@stride`.
impl fmt::Display for MeshAxis {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}@{}", self.size, self.stride)
    }
}

/// `-` when whole, and otherwise as in `2@1*4@2`.
impl fmt::Display for Cut {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Some((major, rest)) = self.0.split_first() else { return f.write_str("-") };
        write!(f, "{major}")?;
        rest.iter().try_for_each(|axis| write!(f, "*{axis}"))
    }
}
