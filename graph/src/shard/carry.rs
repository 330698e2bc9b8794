//! Keeps what one micro-batch leaves for the next in the layout in which the next reads it.

use devices::Result;

use super::{Piece, Sharder};
use crate::ir::Node;

impl Sharder<'_> {
    /// `node` is a `Micro::Last`.
    pub(super) fn close_carry(&mut self, node: &Node) -> Result<()> {
        let layout = self.held[node.inputs[1]].copies[0].layout.clone();
        let left = self.require(node.inputs[0], &layout, node)?;
        let local = self.local.emit(node.op.clone(), &[left], node)?[0];
        let held = &mut self.held[node.outputs[0]];
        held.home = Some(layout.clone());
        held.copies.push(Piece { layout, local, began: None });
        Ok(())
    }
}
