//! Kernels for the host's processor.

use crate::{Kernel, Machine, Operand, Result, bail};

/// The widest vector instructions that kernels use on this processor.
pub fn instruction_set() -> &'static str {
    "scalar"
}

pub(crate) fn launch(_: &Machine, kernel: &Kernel, _: &[Operand], _: &[Operand]) -> Result<()> {
    bail!(Runtime, "the CPU has no kernel for {kernel:?}")
}
