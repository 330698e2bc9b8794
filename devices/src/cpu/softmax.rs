//! Softmax and its logarithm, in a few sweeps over rows that stay in the cache.

use super::copy::copy;
use super::memory::{Address, Staged, TILE, Tile, compute_as, scratch};
use super::number::{Float, with_float, working};
use super::reduce::fold_rows;
use super::rows::{self, combine_rows};
use super::{Isa, around, chunks, split};
use crate::{Machine, Operand, Reduction, Result, Shape, Unary};

/// What an element costs, in elements of cheap arithmetic.
const COST: usize = 8;

pub fn softmax(
    machine: &Machine,
    axis: usize,
    log: bool,
    x: &Operand,
    out: &Operand,
) -> Result<()> {
    assert_eq!(x.shape(), out.shape());
    let (dtype, [_, length, inner]) = (working(x.dtype()), around(x.shape(), axis));
    let along_rows = |x: &Operand, out: &Operand| {
        let x = Staged::dense(machine, x, dtype)?;
        let (from, to) = (Address::of(&x.operand()), Address::of(out));
        split(machine, out.count() / length, length * COST, &|rows| {
            for rows in chunks(rows, (TILE / length).max(1)) {
                let addresses = [from, to].map(|first| first.skip(rows.start * length, dtype));
                // SAFETY: both operands are contiguous and of `dtype`, and hold these rows.
                with_float!(dtype, T => unsafe {
                    normalize::<T>(machine.isa, addresses, rows.len(), length, log);
                });
            }
        });
        Ok(())
    };
    if x.count() == 0 {
        return Ok(());
    }
    if inner == 1 {
        return compute_as(machine, dtype, out, &|out| along_rows(x, out));
    }
    let order: Shape = (0..x.shape().len()).filter(|&other| other != axis).chain([axis]).collect();
    let [from, to] = [x, out].map(|operand| operand.geometry().permute(&order));
    let result = scratch(machine, &to.shape, dtype, out)?;
    along_rows(&x.view(&from), &result.operand())?;
    copy(machine, &result.operand(), &out.view(&to))
}

/// # Safety
/// Both addresses must hold `count` rows of `length` elements: one row, or a tile's worth at most.
unsafe fn normalize<T: Float>(
    isa: Isa,
    [x, out]: [Address; 2],
    count: usize,
    length: usize,
    log: bool,
) {
    let [exp, ln] = [Unary::Exp, Unary::Log].map(|op| rows::unary(op, T::DTYPE).expect("a float"));
    let [largest, sum] = [Reduction::Max, Reduction::Sum].map(|op| fold_rows(op, T::DTYPE));
    let mut tiles = [Tile::EMPTY; 2];
    let [per_row, spare] = tiles.each_mut().map(Tile::address);
    // SAFETY: `per_row` has an element for each row, and `spare` takes at most a tile at a time.
    unsafe {
        largest(isa, [x, per_row], count, length);
        combine_rows(isa, [x, per_row, out], count, length, |x: T, largest| x - largest);
        let mut total = 0.0;
        for chunk in chunks(0..count * length, TILE) {
            let shifted = out.skip(chunk.start, T::DTYPE);
            let powers = if log { spare } else { shifted };
            exp(isa, &[shifted, powers], chunk.len());
            sum(isa, [powers, per_row], count, chunk.len() / count);
            total += per_row.get::<T>(0).widen();
        }
        per_row.set(0, T::narrow(total));
        if log {
            ln(isa, &[per_row, per_row], count);
            combine_rows(isa, [out, per_row, out], count, length, |x: T, total| x - total);
        } else {
            combine_rows(isa, [out, per_row, out], count, length, |x: T, total| x / total);
        }
    }
}
