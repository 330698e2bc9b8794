//! Lays parts of the inputs out in the order in which tiles read them.

use super::tile::ROWS;
use super::vector::{MOST_LANES, Vector};
use crate::{Matrix, chunks};

/// Rows of a transposed left matrix that are packed together, so that cache lines are used whole.
pub const BAND: usize = 8 * ROWS;
/// The places that a band has for each term of a tile's rows.
pub const PLACES: usize = 8;

/// The bytes of a cache line.
pub const LINE: usize = 64;

#[derive(Default)]
pub struct Packed {
    /// The part of an input that `panels` holds.
    pub source: Option<Matrix>,
    pub panels: Vec<u8>,
    pub band: Vec<u8>,
    /// The cache lines to ask for during a block.
    pub lines: Vec<*const u8>,
}

/// Room for `bytes` on a cache line. It moves only if it has to grow.
#[inline(always)]
pub fn aligned(memory: &mut Vec<u8>, bytes: usize) -> *mut u8 {
    if bytes > 0 && memory.capacity() < bytes + LINE {
        *memory = Vec::with_capacity(bytes + LINE);
    }
    memory.as_mut_ptr().map_addr(|address| address.next_multiple_of(LINE))
}

/// Lays `b` out as panels of [`Vector::PANEL`] columns, one after another, each in row-major order.
/// The last has as few whole vectors as will do, and zeros beyond the last column.
///
/// # Safety
/// The processor must have `V`, `b` must lie in an allocation, and `to` have room.
#[inline(always)]
pub unsafe fn panels<V: Vector>(b: Matrix, to: *mut u8) {
    let [depth, width] = b.shape;
    let panel = |left: usize| {
        let columns = V::PANEL.min(width - left).next_multiple_of(V::LANES);
        let strides = [columns, 1].map(|step| (step * V::SIZE) as isize);
        Matrix { first: to.wrapping_add(left * depth * V::SIZE), shape: [depth, columns], strides }
    };
    // Rows are taken a few at a time, so that each is read in order.
    let is_upright = b.strides[1] == V::SIZE as isize;
    // SAFETY: the caller's promise.
    unsafe {
        V::enabled(
            #[inline(always)]
            || {
                for rows in chunks(0..depth, if is_upright { 8 } else { depth }) {
                    for columns in chunks(0..width, V::PANEL) {
                        let to = panel(columns.start).part(rows.clone(), 0..columns.len());
                        let from = b.part(rows.clone(), columns);
                        if is_upright {
                            copy::<V>(from, to);
                        } else if b.strides[0] == V::SIZE as isize {
                            transpose::<V>(from, to);
                        } else {
                            gather::<V>(from, to);
                        }
                    }
                }
            },
        )
    }
}

#[inline(always)]
unsafe fn copy<V: Vector>(from: Matrix, to: Matrix) {
    let [rows, columns] = from.shape;
    for row in 0..rows {
        let (from, to) = (from.at(row, 0), to.at(row, 0));
        for vector in 0..V::WIDE {
            let (at, left) = (vector * size_of::<V>(), columns.saturating_sub(vector * V::LANES));
            // SAFETY: the caller's promise.
            unsafe {
                if left >= V::LANES {
                    V::load(from.add(at)).store(to.add(at));
                } else if left > 0 {
                    V::load_part(from.add(at), left).store(to.add(at));
                }
            }
        }
    }
}

#[inline(always)]
#[expect(clippy::needless_range_loop, reason = "constant indices keep a square in registers")]
unsafe fn transpose<V: Vector>(from: Matrix, to: Matrix) {
    for columns in chunks(0..from.shape[1], V::LANES) {
        for rows in chunks(0..from.shape[0], V::LANES) {
            let [from, to] = [from, to].map(|x| x.part(rows.clone(), columns.clone()));
            // SAFETY: the caller's promise.
            unsafe {
                let mut square = [V::zero(); MOST_LANES];
                if from.shape == [V::LANES; 2] {
                    for i in 0..V::LANES {
                        square[i] = V::load(from.at(0, i));
                    }
                    let square = V::transpose(square);
                    for i in 0..V::LANES {
                        square[i].store(to.at(i, 0));
                    }
                    continue;
                }
                for i in 0..V::LANES {
                    if i < columns.len() {
                        square[i] = V::load_part(from.at(0, i), rows.len());
                    }
                }
                let square = V::transpose(square);
                for i in 0..V::LANES {
                    if i < rows.len() {
                        square[i].store(to.at(i, 0));
                    }
                }
            }
        }
    }
}

#[inline(always)]
unsafe fn gather<V: Vector>(from: Matrix, to: Matrix) {
    let [rows, columns] = from.shape;
    for row in 0..rows {
        // SAFETY: the caller's promise.
        unsafe {
            V::zero().store(to.at(row, (columns - 1) / V::LANES * V::LANES));
            for column in 0..columns {
                *to.at(row, column).cast::<V::Lane>() = *from.at(row, column).cast();
            }
        }
    }
}

/// The places from one strip of a band to the next. The spare ones keep the strips, which are
/// written together, out of each other's sets of the cache.
#[inline(always)]
pub fn strip_pitch(depth: usize) -> usize {
    (depth + 2) * PLACES
}

/// Lays each [`ROWS`] rows of `a` out with [`PLACES`] places for each column.
///
/// # Safety
/// As for [`panels`]. The columns of `a` must be contiguous.
#[inline(always)]
pub unsafe fn band<V: Vector>(a: Matrix, to: *mut u8) {
    let [height, depth] = a.shape;
    let (whole, pitch) = (height.saturating_sub(PLACES - ROWS) / ROWS, strip_pitch(depth));
    // SAFETY: the caller's promise. Only rows with enough below them are read with those.
    unsafe {
        V::enabled(
            #[inline(always)]
            || {
                for column in 0..depth {
                    let from = a.at(0, column).cast::<V::Lane>();
                    let to = to.cast::<V::Lane>().add(column * PLACES);
                    let ends = |strip: usize| (from.add(strip * ROWS), to.add(strip * pitch));
                    if height == BAND {
                        for (from, to) in (0..BAND / ROWS - 1).map(ends) {
                            *to.cast::<[V::Lane; PLACES]>() = *from.cast();
                        }
                        let (from, to) = ends(BAND / ROWS - 1);
                        *to.cast::<[V::Lane; ROWS]>() = *from.cast();
                        continue;
                    }
                    for (from, to) in (0..whole).map(ends) {
                        *to.cast::<[V::Lane; PLACES]>() = *from.cast();
                    }
                    for row in whole * ROWS..height {
                        *to.add(row / ROWS * pitch + row % ROWS) = *from.add(row);
                    }
                }
            },
        )
    }
}
