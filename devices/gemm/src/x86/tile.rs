//! The innermost loop: a few rows meet a panel of columns, with all their sums in registers.
//!
//! The left matrix is read a number at a time, so it may have any strides.

use std::arch::x86_64::{_MM_HINT_T1, _mm_prefetch};

use super::pack::{LINE, PLACES};
use super::vector::Vector;
use crate::Matrix;

/// The rows of a tile.
pub const ROWS: usize = 6;

/// Tiles side by side, of equal width.
pub struct Strip {
    /// At most [`ROWS`] rows.
    pub a: Matrix,
    /// The first panel, whose rows are contiguous.
    pub panel: Matrix,
    pub panels: usize,
    /// The bytes from one panel to the next.
    pub pitch: usize,
    pub out: Matrix,
    pub adds: bool,
    pub claims_output: bool,
}

/// Cache lines to ask for between multiplications, so that memory is busy while they run.
pub struct Ahead<'a> {
    pub lines: &'a [[*const u8; 2]],
    /// How many pairs each tile asks for.
    pub quota: usize,
}

impl Strip {
    /// If the panel `is_padded`, its rows can be read in whole vectors.
    ///
    /// # Safety
    /// The processor must have `V`. All the elements must exist, and the output's be this thread's.
    #[inline(always)]
    pub unsafe fn multiply<V: Vector>(&self, is_padded: bool, ahead: &mut Ahead) {
        let (unit, panel) = (V::SIZE as isize, &self.panel);
        let is_usual = panel.shape[1] == V::PANEL && panel.strides[0] == V::PANEL as isize * unit;
        // SAFETY: the caller's promise.
        unsafe {
            match self.a.shape[0] {
                ROWS if is_usual && self.a.strides[1] == unit => self.widest::<V, 1>(ahead),
                ROWS if is_usual && self.a.strides[1] == PLACES as isize * unit => {
                    self.widest::<V, PLACES>(ahead)
                }
                ..=2 => self.with_rows::<V, 2>(is_padded, ahead),
                3..=4 => self.with_rows::<V, 4>(is_padded, ahead),
                _ => self.with_rows::<V, ROWS>(is_padded, ahead),
            }
        }
    }

    #[inline(always)]
    unsafe fn widest<V: Vector, const STEP: usize>(&self, ahead: &mut Ahead) {
        // SAFETY: the caller's promise.
        unsafe {
            if const { V::WIDE > 2 } {
                self.tiles::<V, ROWS, 4, false, STEP>(ahead)
            } else {
                self.tiles::<V, ROWS, 2, false, STEP>(ahead)
            }
        }
    }

    #[inline(always)]
    unsafe fn with_rows<V: Vector, const R: usize>(&self, is_padded: bool, ahead: &mut Ahead) {
        // SAFETY: the caller's promise.
        unsafe {
            match is_padded || self.panel.shape[1].is_multiple_of(V::LANES) {
                true => self.with_mask::<V, R, false>(ahead),
                false => self.with_mask::<V, R, true>(ahead),
            }
        }
    }

    #[inline(always)]
    unsafe fn with_mask<V: Vector, const R: usize, const MASKED: bool>(&self, ahead: &mut Ahead) {
        // SAFETY: the caller's promise.
        unsafe {
            match self.panel.shape[1].div_ceil(V::LANES) {
                1 => self.tiles::<V, R, 1, MASKED, 0>(ahead),
                3 if const { V::WIDE > 2 } => self.tiles::<V, R, 3, MASKED, 0>(ahead),
                4 if const { V::WIDE > 2 } => self.tiles::<V, R, 4, MASKED, 0>(ahead),
                _ => self.tiles::<V, R, 2, MASKED, 0>(ahead),
            }
        }
    }

    /// Unless `STEP` is zero, the terms of a row are that many elements apart, and the panel is
    /// contiguous. Known strides save a tenth of the instructions with AVX2.
    #[inline(always)]
    unsafe fn tiles<
        V: Vector,
        const R: usize,
        const C: usize,
        const MASKED: bool,
        const STEP: usize,
    >(
        &self,
        ahead: &mut Ahead,
    ) {
        // SAFETY: the caller's promise.
        unsafe {
            V::enabled(
                #[inline(always)]
                || {
                    for index in 0..self.panels {
                        if const { C * size_of::<V>() <= LINE } && self.claims_output {
                            let column = index * self.panel.shape[1];
                            (0..self.a.shape[0]).for_each(|row| claim(self.out.at(row, column)));
                        }
                        let sums = self.sums::<V, R, C, MASKED, STEP>(index, ahead);
                        self.write(index, sums);
                    }
                },
            )
        }
    }

    #[inline(always)]
    unsafe fn sums<
        V: Vector,
        const R: usize,
        const C: usize,
        const MASKED: bool,
        const STEP: usize,
    >(
        &self,
        index: usize,
        ahead: &mut Ahead,
    ) -> [[V; C]; R] {
        let (Self { a, panel, .. }, [height, depth]) = (self, self.a.shape);
        // A short tile repeats its last row. Hidden, the starts stay whole pointers, and a load
        // needs no addition of its own.
        let starts: [_; R] = std::array::from_fn(|row| a.at(row.min(height - 1), 0));
        let starts = std::hint::black_box(starts);
        let (mut line, mut term) = (panel.first.wrapping_add(index * self.pitch), 0);
        let [a_step, step] = match STEP {
            0 => [a.strides[1], panel.strides[0]],
            _ => [STEP * V::SIZE, C * size_of::<V>()].map(|bytes| bytes as isize),
        };
        let last = panel.shape[1] - (C - 1) * V::LANES;
        let pairs = ahead.quota.min(depth / 4).min(ahead.lines.len());
        let own;
        (own, ahead.lines) = ahead.lines.split_at(pairs);
        // SAFETY: the caller's promise. A prefetch never faults.
        unsafe {
            let mut sums = [[V::zero(); C]; R];
            macro_rules! add_term {
                () => {
                    let mut factors = [V::zero(); C];
                    for c in 0..C {
                        let from = line.add(c * size_of::<V>());
                        factors[c] = if MASKED && c + 1 == C {
                            V::load_part(from, last)
                        } else {
                            V::load(from)
                        };
                    }
                    for r in 0..R {
                        let number = V::splat(starts[r].offset(term).cast::<V::Lane>().read());
                        for c in 0..C {
                            sums[r][c] = number.mul_add(factors[c], sums[r][c]);
                        }
                    }
                    (line, term) = (line.wrapping_offset(step), term + a_step);
                    term = if STEP == 0 { opaque(term) } else { term };
                };
            }
            // Requests in a burst would take the buffers through which the panel arrives.
            let (mut own, gap, mut wait) = (own.iter(), depth / 4 / pairs.max(1), 1usize);
            for _ in 0..depth / 4 {
                wait = wait.wrapping_sub(1);
                if wait == 0
                    && let Some(&[first, second]) = own.next()
                {
                    wait = gap;
                    _mm_prefetch::<_MM_HINT_T1>(first.cast());
                    _mm_prefetch::<_MM_HINT_T1>(second.cast());
                }
                add_term!();
                add_term!();
                add_term!();
                add_term!();
                term = opaque(term);
            }
            for _ in 0..depth % 4 {
                add_term!();
            }
            sums
        }
    }

    #[inline(always)]
    #[expect(clippy::needless_range_loop, reason = "constant indices keep the sums in registers")]
    unsafe fn write<V: Vector, const R: usize, const C: usize>(
        &self,
        index: usize,
        sums: [[V; C]; R],
    ) {
        let (height, columns, adds) = (self.a.shape[0], self.panel.shape[1], self.adds);
        let (mut row, pitch) = (self.out.at(0, index * columns), self.out.strides[0]);
        let last = columns - (C - 1) * V::LANES;
        for r in 0..R {
            if r + 1 == R && height < R {
                break;
            }
            for c in 0..C {
                // SAFETY: the caller's promise.
                unsafe {
                    let (to, sum) = (row.add(c * size_of::<V>()), sums[r][c]);
                    if c + 1 < C || last == V::LANES {
                        (if adds { V::load(to).plus(sum) } else { sum }).store(to);
                    } else {
                        (if adds { V::load_part(to, last).plus(sum) } else { sum })
                            .store_part(to, last);
                    }
                }
            }
            row = row.wrapping_offset(pitch);
        }
    }
}

/// Asks for a cache line in order to write it.
#[inline(always)]
fn claim(line: *const u8) {
    // SAFETY: a prefetch never faults. Only plans for AMD's processors, which all have it, ask.
    unsafe {
        std::arch::asm!("prefetchw [{0}]", in(reg) line, options(readonly, nostack, preserves_flags));
    }
}

/// `offset`, in a register of its own. Otherwise the compiler gives each row of each unrolled term
/// a pointer, and runs out of registers.
#[inline(always)]
fn opaque(mut offset: isize) -> isize {
    // SAFETY: the assembly is empty.
    unsafe {
        std::arch::asm!("/* {0} */", inout(reg) offset, options(pure, nomem, nostack, preserves_flags));
    }
    offset
}
