//! A tensor held as one slice for each rank.

use super::Layout;
use crate::{Array, Machine, Result, TensorType, bail};

#[derive(Clone, Debug)]
pub struct Sharded {
    /// Nothing is pending in it.
    pub layout: Layout,
    /// The type of the whole tensor.
    pub ty: TensorType,
    /// In rank order.
    pub slices: Vec<Array>,
}

impl Sharded {
    /// Gives each rank a contiguous copy of its block, on the device of `whole`.
    pub fn split(machine: &Machine, whole: &Array, layout: Layout) -> Result<Self> {
        check_settled(&layout, whole.shape())?;
        let block = |rank| whole.view(layout.window_of(whole.geometry().clone(), rank));
        let slices = (0..layout.ranks).map(|rank| machine.duplicate(&block(rank)));
        Ok(Self { slices: slices.collect::<Result<_>>()?, ty: whole.ty(), layout })
    }

    /// A new contiguous array of the whole, with each block read from its lowest rank.
    pub fn assemble(&self, machine: &Machine) -> Result<Array> {
        let Self { layout, ty, slices } = self;
        check_settled(layout, &ty.shape)?;
        let slice_type = layout.slice_type(ty);
        if slices.len() != layout.ranks || slices.iter().any(|slice| slice.ty() != slice_type) {
            bail!(Runtime, "{ty} laid out as {layout} needs {} of {slice_type}", layout.ranks);
        }
        let whole = machine.empty(ty, slices[0].device())?;
        let replica = layout.replica_axes();
        for (rank, slice) in slices.iter().enumerate().filter(|&(at, _)| replica.index(at) == 0) {
            machine.copy(slice, &whole.view(layout.window(&ty.shape, rank)))?;
        }
        Ok(whole)
    }
}

/// Refuses a layout whose slices are not simply blocks of a tensor of `shape`.
pub(super) fn check_settled(layout: &Layout, shape: &[usize]) -> Result<()> {
    if layout.pending.is_some() {
        bail!(Runtime, "the layout {layout} holds partial results, which must be reduced first");
    }
    layout.check(shape)
}
