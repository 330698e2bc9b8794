//! Which part of a tensor each rank holds.

use std::cmp::Reverse;
use std::fmt;

use super::{Cut, MeshAxis};
use crate::{Geometry, Reduction, Result, ShapeText, TensorType, bail};

/// A reduction that is still owed: the true value joins those of the ranks along `over`.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Pending {
    pub reduction: Reduction,
    /// In rank order, and never whole.
    pub over: Cut,
}

impl Pending {
    /// `None` if `over` is whole, since nothing is owed then.
    pub fn new(reduction: Reduction, over: Cut) -> Option<Self> {
        (!over.is_whole()).then(|| Self { reduction, over: over.in_rank_order() })
    }
}

/// The cuts and the pending axes are independent of each other. Ranks that differ only along
/// other axes are replicas.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Layout {
    pub ranks: usize,
    /// One for each dimension.
    pub cuts: Vec<Cut>,
    pub pending: Option<Pending>,
}

impl Layout {
    /// Every rank holds the whole of a tensor with `dimensions` axes.
    pub fn replicated(ranks: usize, dimensions: usize) -> Self {
        Self { ranks, cuts: vec![Cut::WHOLE; dimensions], pending: None }
    }

    pub fn is_replicated(&self) -> bool {
        self.pending.is_none() && self.cuts.iter().all(Cut::is_whole)
    }

    /// The same cuts with nothing pending.
    pub fn settled(&self) -> Self {
        Self { ranks: self.ranks, cuts: self.cuts.clone(), pending: None }
    }

    /// How many ranks hold each slice. Partial results differ, so they are not replicas.
    pub fn replicas(&self) -> usize {
        self.ranks / self.used().count()
    }

    /// The axes along which ranks hold the same slice.
    pub fn replica_axes(&self) -> Cut {
        self.used().complement(self.ranks)
    }

    fn used(&self) -> Cut {
        let pending = self.pending.iter().map(|pending| &pending.over);
        self.cuts.iter().chain(pending).flat_map(Cut::axes).copied().collect()
    }

    /// Refuses a layout that is unsound, or that cannot cut a tensor of `shape` evenly.
    pub fn check(&self, shape: &[usize]) -> Result<()> {
        if self.ranks == 0 || !self.used().fits(self.ranks) {
            bail!(Runtime, "the layout {self} does not fit a mesh of {} ranks", self.ranks);
        }
        let divides = |(size, cut): (&usize, &Cut)| size.is_multiple_of(cut.count());
        if shape.len() != self.cuts.len() || !shape.iter().zip(&self.cuts).all(divides) {
            bail!(Runtime, "the layout {self} does not divide the shape {}", ShapeText(shape));
        }
        Ok(())
    }

    /// What one rank holds of a tensor of type `whole`.
    pub fn slice_type(&self, whole: &TensorType) -> TensorType {
        let shape = whole.shape.iter().zip(&self.cuts).map(|(size, cut)| size / cut.count());
        TensorType { shape: shape.collect(), dtype: whole.dtype }
    }

    /// The tensor of which each rank holds a `slice`.
    pub fn whole_type(&self, slice: &TensorType) -> TensorType {
        let shape = slice.shape.iter().zip(&self.cuts).map(|(size, cut)| size * cut.count());
        TensorType { shape: shape.collect(), dtype: slice.dtype }
    }

    /// The block of `rank` within a contiguous tensor of `shape`.
    pub fn window(&self, shape: &[usize], rank: usize) -> Geometry {
        self.window_of(Geometry::contiguous(shape), rank)
    }

    /// The block of `rank` within any view of the whole tensor.
    pub fn window_of(&self, whole: Geometry, rank: usize) -> Geometry {
        self.cuts.iter().enumerate().fold(whole, |view, (dim, cut)| {
            let size = view.shape[dim] / cut.count();
            view.slice(dim, cut.index(rank) * size, size, 1)
        })
    }

    /// MindSpore's device matrix and tensor map, whose device axes count from the right.
    ///
    /// A tensor map names one device axis for a dimension, so a cut along several axes is shown
    /// as one, in the place of its major axis. The counts are then right, but the order of the
    /// ranks is not.
    pub fn as_mindspore(&self) -> (Vec<usize>, Vec<isize>) {
        let spare = self.settled().replica_axes();
        let fused = |cut: &Cut| Some(MeshAxis { size: cut.count(), ..*cut.axes().first()? });
        let mut axes: Vec<MeshAxis> = self.cuts.iter().filter_map(fused).collect();
        axes.extend(spare.axes());
        axes.sort_unstable_by_key(|axis| Reverse(axis.stride));
        let from_right = |cut| axes.iter().rev().position(|&axis| Some(axis) == fused(cut));
        let map = self.cuts.iter().map(|cut| from_right(cut).map_or(-1, |at| at as isize));
        let matrix = axes.iter().map(|axis| axis.size);
        (if axes.is_empty() { vec![1] } else { matrix.collect() }, map.collect())
    }
}

pub(super) fn reduction_name(reduction: Reduction) -> &'static str {
    match reduction {
        Reduction::Sum => "sum",
        Reduction::Prod => "prod",
        Reduction::Max => "max",
        Reduction::Min => "min",
    }
}

/// As in `[2@4, -] sum 4@1`.
impl fmt::Display for Layout {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let cuts: Vec<String> = self.cuts.iter().map(Cut::to_string).collect();
        write!(f, "[{}]", cuts.join(", "))?;
        self.pending.iter().try_for_each(|Pending { reduction, over }| {
            write!(f, " {} {over}", reduction_name(*reduction))
        })
    }
}
