//! `f32` matrix products with AVX2, where the library is slow on transposed and flat matrices.
//!
//! A block of the right matrix is packed into panels that stay in the second-level cache. Six rows
//! of the left one then meet each panel, with all their sums in registers.

use std::arch::x86_64::{
    __m256, _MM_HINT_T1, _mm_prefetch, _mm256_add_ps, _mm256_fmadd_ps, _mm256_loadu_ps,
    _mm256_set1_ps, _mm256_setzero_ps, _mm256_storeu_ps,
};
use std::ops::Range;

use gemm::Matrix;
use pulp::x86::V3;

use super::chunks;
use super::plane::{SIDE, piece, pieces, shuffle};

/// The columns of a panel, which fill a cache line, and the rows that meet it at once.
const COLUMNS: usize = 16;
const ROWS: usize = 6;
/// The most terms of a sum that one sweep adds.
const DEPTH: usize = 384;
/// The most elements in a packed block.
const BLOCK: usize = 64 << 10;
/// Rows of a transposed left matrix that are packed together, so that cache lines are used whole.
const BAND: usize = 8 * ROWS;

#[derive(Clone, Copy)]
#[repr(C, align(64))]
struct Line([f32; COLUMNS]);

/// Whether a product is large enough to repay its packing.
pub fn suits([a, b, _]: &[Matrix<f32>; 3]) -> bool {
    let ([m, k], n) = (a.shape, b.shape[1]);
    m >= 8 && n >= 8 && k >= 8 && (m * n).saturating_mul(k) >= 1 << 15
}

/// # Safety
/// As for [`gemm::multiply_f32`]. No matrix is empty, and the third has contiguous rows.
pub unsafe fn multiply(simd: V3, matrices: [Matrix<f32>; 3]) {
    // SAFETY: the caller's promise, and `simd` proves that the processor has the instructions.
    unsafe { sweep(simd, matrices) }
}

/// The part of a matrix in these rows and columns.
fn part(x: Matrix<f32>, rows: &Range<usize>, columns: &Range<usize>) -> Matrix<f32> {
    Matrix { first: at(x, rows.start, columns.start), shape: [rows.len(), columns.len()], ..x }
}

#[inline(always)]
fn at(x: Matrix<f32>, row: usize, column: usize) -> *mut f32 {
    x.first.wrapping_offset(row as isize * x.strides[0] + column as isize * x.strides[1])
}

/// Cuts `0..length` into the fewest equal stretches of at most `most`, in multiples of `unit`.
fn evenly(length: usize, most: usize, unit: usize) -> usize {
    length.div_ceil(length.div_ceil(most)).next_multiple_of(unit)
}

#[target_feature(enable = "avx2,fma")]
unsafe fn sweep(simd: V3, [a, b, out]: [Matrix<f32>; 3]) {
    let ([m, k], n) = (a.shape, b.shape[1]);
    let depth = evenly(k, DEPTH, SIDE);
    let width = evenly(n, BLOCK / depth / COLUMNS * COLUMNS, COLUMNS);
    let (panel_lines, band_lines) = (depth * width / COLUMNS, depth * BAND / ROWS / 2);
    let mut room = Vec::<Line>::with_capacity(panel_lines + band_lines);
    let (panels, band) = (room.as_mut_ptr(), room.as_mut_ptr().wrapping_add(panel_lines).cast());
    for (columns, terms) in chunks(0..n, width)
        .flat_map(|columns| chunks(0..k, depth).map(move |terms| (columns.clone(), terms)))
    {
        // SAFETY: each part lies inside its matrix, and `room` was sized for the largest.
        unsafe {
            pack_panels(simd, part(b, &terms, &columns), panels);
            for rows in chunks(0..m, BAND) {
                let (left, out) = (part(a, &rows, &terms), part(out, &rows, &columns));
                if a.strides[1] != 1 {
                    pack_band(left, band);
                }
                for (index, rows) in chunks(0..rows.len(), ROWS).enumerate() {
                    let (out, adds) = (part(out, &rows, &(0..columns.len())), terms.start > 0);
                    if a.strides[1] == 1 {
                        strip::<1>(part(left, &rows, &(0..terms.len())), panels, out, adds);
                    } else {
                        let (first, shape) =
                            (band.add(index * terms.len() * SIDE), [rows.len(), terms.len()]);
                        strip::<SIDE>(
                            Matrix { first, shape, strides: [1, SIDE as isize] },
                            panels,
                            out,
                            adds,
                        );
                    }
                }
            }
        }
    }
}

/// Lays `b` out as panels with a line for each row. Columns beyond the last are zeros.
#[inline(always)]
unsafe fn pack_panels(simd: V3, b: Matrix<f32>, panels: *mut Line) {
    let [depth, width] = b.shape;
    let line = |row: usize, column: usize| panels.wrapping_add(column / COLUMNS * depth + row);
    let place = |row, column| line(row, column).cast::<f32>().wrapping_add(column % COLUMNS);
    // SAFETY: only elements of `b` are read, and only lines of its panels written.
    unsafe {
        if width % COLUMNS != 0 {
            line(0, width).write_bytes(0, depth);
        }
        let unit = if b.strides[1] == 1 || (b.strides[0] == 1 && depth >= SIDE) { SIDE } else { 0 };
        let whole = width.checked_div(unit).unwrap_or(0) * unit;
        if b.strides[1] == 1 {
            for rows in chunks(0..depth, SIDE) {
                for column in (0..whole).step_by(SIDE) {
                    rows.clone()
                        .for_each(|row| *piece(place(row, column)) = *piece(at(b, row, column)));
                }
            }
        } else {
            for column in (0..whole).step_by(SIDE) {
                pieces(
                    depth,
                    #[inline(always)]
                    |row| {
                        let square = std::array::from_fn(|i| *piece(at(b, row, column + i)));
                        for (i, numbers) in shuffle(simd, square).into_iter().enumerate() {
                            *piece(place(row + i, column)) = numbers;
                        }
                    },
                );
            }
        }
        for column in whole..width {
            (0..depth).for_each(|row| *place(row, column) = *at(b, row, column));
        }
    }
}

/// Lays each `ROWS` rows of `a` out with `SIDE` places for each column.
#[inline(always)]
unsafe fn pack_band(a: Matrix<f32>, band: *mut f32) {
    let [height, depth] = a.shape;
    let place =
        |row: usize, column| band.wrapping_add((row / ROWS * depth + column) * SIDE + row % ROWS);
    // A vector reaches past its six rows, so the last ones are copied without one.
    let whole =
        if a.strides[0] == 1 { height.saturating_sub(SIDE - ROWS) / ROWS * ROWS } else { 0 };
    for column in 0..depth {
        // SAFETY: only elements of `a` are read, and only their groups' places written.
        unsafe {
            for row in (0..height).step_by(COLUMNS) {
                _mm_prefetch::<_MM_HINT_T1>(at(a, row + BAND + 8, column).cast());
            }
            for row in (0..whole).step_by(ROWS) {
                *piece(place(row, column)) = *piece(at(a, row, column));
            }
            if a.strides[0] == 1 && whole + ROWS == height {
                *place(whole, column).cast::<[f32; ROWS]>() = *at(a, whole, column).cast();
            } else {
                (whole..height).for_each(|row| *place(row, column) = *at(a, row, column));
            }
        }
    }
}

/// Multiplies up to `ROWS` rows, whose elements are `STEP` apart, by every panel.
#[inline(always)]
unsafe fn strip<const STEP: usize>(
    a: Matrix<f32>,
    panels: *mut Line,
    out: Matrix<f32>,
    adds: bool,
) {
    // SAFETY: the caller's promise.
    unsafe {
        match a.shape[0] {
            ..=2 => tiles::<2, STEP>(a, panels, out, adds),
            3..=4 => tiles::<4, STEP>(a, panels, out, adds),
            _ => tiles::<ROWS, STEP>(a, panels, out, adds),
        }
    }
}

#[target_feature(enable = "avx2,fma")]
#[inline(never)]
#[expect(clippy::needless_range_loop, reason = "constant indices keep the sums in registers")]
unsafe fn tiles<const R: usize, const STEP: usize>(
    a: Matrix<f32>,
    panels: *mut Line,
    out: Matrix<f32>,
    adds: bool,
) {
    let ([height, depth], width) = (a.shape, out.shape[1]);
    // A short tile repeats its last row, and drops those sums.
    let starts: [_; R] = std::array::from_fn(|row| at(a, row.min(height - 1), 0));
    let starts = std::hint::black_box(starts);
    for (index, columns) in chunks(0..width, COLUMNS).enumerate() {
        let mut sums = [[_mm256_setzero_ps(); 2]; R];
        // SAFETY: the rows and the panel have `depth` terms, and only `out` is written.
        unsafe {
            for row in 0..R {
                _mm_prefetch::<_MM_HINT_T1>(at(out, row, columns.end - 1).cast());
            }
            let panel = panels.add(index * depth).cast::<[__m256; 2]>();
            let mut step = |term: usize| {
                let [low, high] = *panel.add(term);
                for row in 0..R {
                    let number = _mm256_set1_ps(*starts[row].add(term * STEP));
                    sums[row] = [
                        _mm256_fmadd_ps(number, low, sums[row][0]),
                        _mm256_fmadd_ps(number, high, sums[row][1]),
                    ];
                }
            };
            for four in 0..depth / 4 {
                step(4 * four);
                step(4 * four + 1);
                step(4 * four + 2);
                step(4 * four + 3);
            }
            (depth / 4 * 4..depth).for_each(step);
            if columns.len() == COLUMNS && height == R {
                for row in 0..R {
                    for half in 0..2 {
                        let (target, sum) =
                            (at(out, row, columns.start).add(half * SIDE), sums[row][half]);
                        _mm256_storeu_ps(
                            target,
                            if adds { _mm256_add_ps(_mm256_loadu_ps(target), sum) } else { sum },
                        );
                    }
                }
                continue;
            }
            let sums = std::hint::black_box(sums);
            for row in 0..height {
                let numbers: [f32; COLUMNS] = pulp::cast(sums[row]);
                let targets =
                    std::slice::from_raw_parts_mut(at(out, row, columns.start), columns.len());
                for (target, sum) in targets.iter_mut().zip(numbers) {
                    *target = if adds { *target + sum } else { sum };
                }
            }
        }
    }
}
