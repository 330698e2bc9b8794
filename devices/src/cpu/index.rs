//! Kernels that pick elements by index. Indices are checked on a copy that nobody else can change.

use super::copy::copy;
use super::memory::{Address, Staged, TILE, compute_as, with_bits};
use super::number::working;
use super::source::Source;
use super::{around, rows, split};
use crate::{Binary, DType, Machine, Operand, Result, bail};

/// What finding one row costs, in elements of cheap arithmetic.
const LOOKUP_COST: usize = 8;

pub fn wrap(
    machine: &Machine,
    size: usize,
    negatives: bool,
    indices: &Operand,
    out: &Operand,
) -> Result<()> {
    assert_eq!(out.dtype(), DType::Int64);
    copy(machine, indices, out)?;
    let (signed, size) = (!indices.dtype().is_unsigned(), size as i64);
    // SAFETY: the output is contiguous, and is this kernel's to write.
    for index in unsafe { std::slice::from_raw_parts_mut(out.first::<i64>(), out.count()) } {
        let lowest = if signed && negatives { -size } else { 0 };
        if !(lowest..size).contains(index) {
            let given = if signed { i128::from(*index) } else { i128::from(*index as u64) };
            return out_of_range(given, size as usize);
        }
        *index += if *index < 0 { size } else { 0 };
    }
    Ok(())
}

fn out_of_range<T>(index: i128, size: usize) -> Result<T> {
    bail!(Runtime, "index {index} is out of range for an axis of size {size}")
}

/// Indices that are known to lie inside an axis.
struct Checked(Staged<'static>);

impl Checked {
    fn new(machine: &Machine, indices: &Operand, size: usize) -> Result<Self> {
        let checked = Self(Staged::copy(machine, indices, DType::Int64)?);
        match checked.get().iter().find(|&&index| index >= size as u64) {
            Some(&index) => out_of_range((index as i64).into(), size),
            None => Ok(checked),
        }
    }

    fn get(&self) -> &[u64] {
        let indices = self.0.operand();
        // SAFETY: the copy is contiguous, and nothing else refers to it.
        unsafe { std::slice::from_raw_parts(indices.first(), indices.count()) }
    }
}

pub fn gather(
    machine: &Machine,
    axis: usize,
    x: &Operand,
    indices: &Operand,
    out: &Operand,
) -> Result<()> {
    let (dtype, [outer, size, inner]) = (out.dtype(), around(x.shape(), axis));
    let checked = Checked::new(machine, indices, size)?;
    let indices = checked.get();
    assert_eq!((out.count(), x.dtype()), (outer * indices.len() * inner, dtype));
    if out.count() == 0 {
        return Ok(());
    }
    let (source, first) = (Source::in_place(machine, x, x.shape(), dtype), Address::of(x));
    let (target, single) = (Address::of(out), inner == 1 && x.is_contiguous());
    split(machine, outer * indices.len(), inner + LOOKUP_COST, &|rows| {
        let (mut base, mut next) = (rows.start / indices.len() * size, rows.start % indices.len());
        let picks = rows.map(|row| {
            let picked = base + indices[next] as usize;
            (base, next) =
                if next + 1 == indices.len() { (base + size, 0) } else { (base, next + 1) };
            (row, picked)
        });
        // SAFETY: the indices are inside the axis, and the output has a row for each.
        unsafe {
            if single {
                return with_bits!(dtype, T => picks.for_each(|(row, picked)| {
                    target.set(row, first.get::<T>(picked));
                }));
            }
            for (row, picked) in picks {
                source
                    .copy_to(picked * inner..(picked + 1) * inner, target.skip(row * inner, dtype));
            }
        }
    });
    Ok(())
}

pub fn scatter(
    machine: &Machine,
    axis: usize,
    combine: Option<Binary>,
    [base, indices, updates]: [&Operand; 3],
    out: &Operand,
) -> Result<()> {
    let [outer, size, inner] = around(out.shape(), axis);
    let checked = Checked::new(machine, indices, size)?;
    let indices = checked.get();
    assert_eq!(updates.count(), outer * indices.len() * inner);
    let dtype = if combine.is_some() { working(out.dtype()) } else { out.dtype() };
    let sum = combine.and_then(|combine| rows::binary(combine, dtype));
    let updates = Staged::dense(machine, updates, dtype)?;
    compute_as(machine, dtype, out, &|out| {
        copy(machine, base, out)?;
        let (from, to) = (Address::of(&updates.operand()), Address::of(out));
        // Threads share out columns and never indices, which may repeat.
        let strips = inner.div_ceil(TILE);
        split(machine, outer * strips, indices.len() * (inner.min(TILE) + LOOKUP_COST), &|tasks| {
            for (outer, column) in tasks.map(|task| (task / strips, task % strips * TILE)) {
                let width = TILE.min(inner - column);
                for (row, &index) in indices.iter().enumerate() {
                    let from = from.skip((outer * indices.len() + row) * inner + column, dtype);
                    let to = to.skip((outer * size + index as usize) * inner + column, dtype);
                    // SAFETY: the index is inside the axis, so both hold `width` elements.
                    unsafe {
                        match sum {
                            Some(sum) => sum(machine.isa, &[to, from, to], width),
                            None => to.cast::<u8>().copy_from(from.cast(), width * dtype.size()),
                        }
                    }
                }
            }
        });
        Ok(())
    })
}
