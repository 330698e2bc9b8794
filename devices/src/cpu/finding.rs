//! Kernels that find elements by their values.

use std::collections::HashMap;

use super::memory::Staged;
use crate::{DType, Machine, Operand, Result};

pub fn non_zero(machine: &Machine, x: &Operand, out: &Operand) -> Result<()> {
    assert_eq!((x.dtype(), out.dtype()), (DType::Bool, DType::Int64));
    if out.count() == 0 {
        return Ok(());
    }
    let staged = Staged::copy(machine, x, DType::UInt8)?;
    // SAFETY: the copy and the output are contiguous, and nothing else refers to either.
    let (flags, positions) = unsafe {
        (
            std::slice::from_raw_parts(staged.operand().first::<u8>(), x.count()),
            std::slice::from_raw_parts_mut(out.first::<i64>(), out.count()),
        )
    };
    // Writing every position, and keeping some, needs no branch that the flags could mislead.
    let mut found = 0;
    for (at, &flag) in flags.iter().enumerate() {
        let Some(position) = positions.get_mut(found) else { break };
        *position = at as i64;
        found += usize::from(flag != 0);
    }
    positions[found..].fill(0);
    Ok(())
}

pub fn first_equal(machine: &Machine, x: &Operand, out: &Operand) -> Result<()> {
    assert_eq!((out.dtype(), out.count()), (DType::Int64, x.count()));
    if out.count() == 0 {
        return Ok(());
    }
    let is_float = x.dtype().is_float();
    let staged = Staged::copy(machine, x, if is_float { DType::Float64 } else { DType::Int64 })?;
    // SAFETY: the copy and the output are contiguous, and nothing else refers to either.
    let (elements, positions) = unsafe {
        (
            std::slice::from_raw_parts(staged.operand().first::<u64>(), x.count()),
            std::slice::from_raw_parts_mut(out.first::<i64>(), out.count()),
        )
    };
    let mut firsts = HashMap::new();
    for (at, (&bits, position)) in (0..).zip(elements.iter().zip(positions)) {
        let real = f64::from_bits(bits);
        *position = match is_float {
            true if real.is_nan() => at,
            // Adding zero makes the two zeros one.
            true => *firsts.entry((real + 0.0).to_bits()).or_insert(at),
            false => *firsts.entry(bits).or_insert(at),
        };
    }
    Ok(())
}
