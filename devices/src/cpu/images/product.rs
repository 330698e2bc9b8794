//! The arithmetic of convolutions: a matrix product that finds its left matrix through tables.

use pulp::Simd;

use crate::DType;
use crate::cpu::isa::Level;
use crate::cpu::memory::Address;
use crate::cpu::number::{Float, with_float};
use crate::cpu::{Isa, chunks};

/// The most steps in one sweep.
const STEPS: usize = 288;
/// The most rows in one sweep. Every height of a tile divides it.
const ROWS: usize = 576;

/// How many elements a bundle has.
pub fn lanes(isa: Isa, dtype: DType) -> usize {
    let bytes = match isa.level {
        Level::Baseline => 16,
        #[cfg(target_arch = "x86_64")]
        Level::Avx2(_) => 32,
        #[cfg(target_arch = "x86_64")]
        Level::Avx512(_) => 64,
    };
    bytes / dtype.size()
}

/// How many of `columns` to take at once, so that no tile is much narrower than the others.
pub fn breadth(columns: usize, bundle_bytes: usize) -> usize {
    // Vectors of 64 bytes come with twice the registers.
    columns.div_ceil(columns.div_ceil(if bundle_bytes == 64 { 4 } else { 2 }))
}

/// For each row `r` and column `c`, the bundle at `sums + sum_rows[r] + sum_columns[c]` gets the
/// sum over `s` of the number at `numbers + rows[r] + steps[s]` times bundle `[c][s]` of `bundles`.
#[derive(Clone, Copy)]
pub struct Product<'a> {
    pub numbers: Address,
    pub rows: &'a [usize],
    pub steps: &'a [usize],
    pub bundles: Address,
    pub sums: Address,
    pub sum_rows: &'a [usize],
    pub sum_columns: &'a [usize],
    /// Whether to add to the sums, which may then coincide, or to replace them.
    pub adds: bool,
}

impl Product<'_> {
    /// # Safety
    /// There must be a step, all the elements named above must exist, and no other thread may
    /// touch the sums.
    pub unsafe fn run(&self, isa: Isa, dtype: DType) {
        // SAFETY: the caller's promise.
        with_float!(dtype, T => unsafe {
            match isa.level {
                #[cfg(target_feature = "simd128")]
                Level::Baseline => self.sweep::<T, _>(pulp::wasm::Simd128::new_unchecked()),
                #[cfg(not(target_feature = "simd128"))]
                Level::Baseline => self.sweep::<T, _>(pulp::Scalar128b),
                #[cfg(target_arch = "x86_64")]
                Level::Avx2(simd) => simd.vectorize(#[inline(always)] || self.sweep::<T, _>(simd)),
                #[cfg(target_arch = "x86_64")]
                Level::Avx512(simd) => simd.vectorize(#[inline(always)] || self.sweep::<T, _>(simd)),
            }
        });
    }

    /// # Safety
    /// As for [`Self::run`].
    #[inline(always)]
    unsafe fn sweep<T: Lane, S: Simd>(&self, simd: S) {
        let (length, is_wide) = (self.steps.len(), size_of::<T::Vector<S>>() == 64);
        let breadth = breadth(self.sum_columns.len(), size_of::<T::Vector<S>>());
        for rows in chunks(0..self.rows.len(), ROWS) {
            for steps in chunks(0..length, length.div_ceil(length.div_ceil(STEPS))) {
                for columns in chunks(0..self.sum_columns.len(), breadth) {
                    let bundles = self.bundles.cast::<T::Vector<S>>();
                    let bundles = bundles.wrapping_add(columns.start * length + steps.start);
                    let part = Product {
                        rows: &self.rows[rows.clone()],
                        steps: &self.steps[steps.clone()],
                        bundles: Address::new(bundles),
                        sum_rows: &self.sum_rows[rows.clone()],
                        sum_columns: &self.sum_columns[columns.clone()],
                        adds: self.adds || steps.start > 0,
                        ..*self
                    };
                    // SAFETY: the part names only elements that the whole does.
                    unsafe {
                        match columns.len() {
                            4 if is_wide => part.tiles::<T, S, 6, 4>(simd, length),
                            3 if is_wide => part.tiles::<T, S, 6, 3>(simd, length),
                            2 if is_wide => part.tiles::<T, S, 8, 2>(simd, length),
                            2 => part.tiles::<T, S, 6, 2>(simd, length),
                            _ => part.tiles::<T, S, 9, 1>(simd, length),
                        }
                    }
                }
            }
        }
    }

    /// Keeps `R` rows of all `C` columns in registers.
    ///
    /// # Safety
    /// As for [`Self::run`], with columns that are `pitch` bundles apart.
    #[inline(always)]
    #[expect(clippy::needless_range_loop, reason = "constant indices keep the sums in registers")]
    unsafe fn tiles<T: Lane, S: Simd, const R: usize, const C: usize>(self, simd: S, pitch: usize) {
        let (numbers, bundles) = (self.numbers.cast::<T>(), self.bundles.cast::<T::Vector<S>>());
        let zero = T::ZERO.splat(simd);
        let mut targets = [self.sums.cast::<T>(); C];
        for c in 0..C {
            targets[c] = targets[c].wrapping_add(self.sum_columns[c]);
        }
        for (rows, sum_rows) in self.rows.chunks(R).zip(self.sum_rows.chunks(R)) {
            // A short tile repeats its first row, and drops those sums.
            let mut starts = [numbers; R];
            for r in 0..R {
                starts[r] = numbers.wrapping_add(*rows.get(r).unwrap_or(&rows[0]));
            }
            // Hidden, the starts stay whole pointers, and a load needs no addition of its own.
            let starts = std::hint::black_box(starts);
            let mut sums = [[zero; C]; R];
            // SAFETY: the caller's promise.
            unsafe {
                for (at, &step) in self.steps.iter().enumerate() {
                    let mut factors = [zero; C];
                    for c in 0..C {
                        factors[c] = bundles.add(c * pitch + at).read_unaligned();
                    }
                    for r in 0..R {
                        let number = starts[r].add(step).read().splat(simd);
                        for c in 0..C {
                            sums[r][c] = T::mul_add(simd, number, factors[c], sums[r][c]);
                        }
                    }
                }
                for r in 0..R {
                    let Some(&row) = sum_rows.get(r) else { break };
                    for c in 0..C {
                        let target = targets[c].add(row).cast::<T::Vector<S>>();
                        target.write_unaligned(match self.adds {
                            true => T::sum(simd, target.read_unaligned(), sums[r][c]),
                            false => sums[r][c],
                        });
                    }
                }
            }
        }
    }
}

/// A float, with the vector operations that `pulp` names apart for each type.
trait Lane: Float {
    type Vector<S: Simd>: Copy;
    fn splat<S: Simd>(self, simd: S) -> Self::Vector<S>;
    fn sum<S: Simd>(simd: S, a: Self::Vector<S>, b: Self::Vector<S>) -> Self::Vector<S>;
    fn mul_add<S: Simd>(
        simd: S,
        a: Self::Vector<S>,
        b: Self::Vector<S>,
        c: Self::Vector<S>,
    ) -> Self::Vector<S>;
}

macro_rules! lane {
    ($type:ty, $vector:ident, $splat:ident, $add:ident, $mul_add:ident) => {
        impl Lane for $type {
            type Vector<S: Simd> = S::$vector;

            #[inline(always)]
            fn splat<S: Simd>(self, simd: S) -> S::$vector {
                simd.$splat(self)
            }

            #[inline(always)]
            fn sum<S: Simd>(simd: S, a: S::$vector, b: S::$vector) -> S::$vector {
                simd.$add(a, b)
            }

            #[inline(always)]
            fn mul_add<S: Simd>(s: S, a: S::$vector, b: S::$vector, c: S::$vector) -> S::$vector {
                s.$mul_add(a, b, c)
            }
        }
    };
}

lane!(f32, f32s, splat_f32s, add_f32s, mul_add_e_f32s);
lane!(f64, f64s, splat_f64s, add_f64s, mul_add_e_f64s);
