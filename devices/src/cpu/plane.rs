//! Copies a rectangle of elements between any two strided layouts.

use ndarray::{Ix2, Zip};

use super::Isa;
use super::isa::vectorize;
use super::memory::{Address, raw_view, with_bits};
use super::walk::Plane;
use crate::DType;

/// The side of a square that is transposed in registers.
const SIDE: usize = 8;
/// Source columns that a transposition reads together, so that it writes whole cache lines.
const BAND: usize = 32;

/// Copies from the plane's first view, which starts at `from`, to its second.
///
/// # Safety
/// The plane must lie inside both allocations, and the two views must not overlap.
pub unsafe fn copy_plane(isa: Isa, dtype: DType, [from, to]: [Address; 2], plane: Plane<2>) {
    let (from, to) = (from.offset(plane.offsets[0], dtype), to.offset(plane.offsets[1], dtype));
    // SAFETY: the caller's promise.
    with_bits!(dtype, T => unsafe { copy::<T>(isa, from.cast(), to.cast(), plane) });
}

/// # Safety
/// As for [`copy_plane`], with the offsets already applied.
unsafe fn copy<T: Copy>(isa: Isa, from: *mut T, to: *mut T, plane: Plane<2>) {
    let Plane { rows, columns, .. } = plane;
    let row = move |row: usize| {
        let [down_from, down_to] = rows.strides.map(|stride| row as isize * stride);
        (from.wrapping_offset(down_from), to.wrapping_offset(down_to))
    };
    let starts = (0..rows.size).map(row);
    // SAFETY: each arm touches only the plane's elements.
    unsafe {
        match columns.strides {
            [1, 1] => starts.for_each(|(from, to)| to.copy_from(from, columns.size)),
            [0, 1] => vectorize!(isa, |_| for (from, to) in starts {
                std::slice::from_raw_parts_mut(to, columns.size).fill(from.read());
            }),
            [_, 1] if rows.strides[0] == 1 && rows.size >= SIDE && columns.size >= SIDE => {
                vectorize!(isa, |_| transpose(from, to, &plane));
            }
            _ => copy_strided(from, to, &plane),
        }
    }
}

/// # Safety
/// As for [`copy`].
unsafe fn copy_strided<T: Copy>(from: *mut T, to: *mut T, Plane { rows, columns, .. }: &Plane<2>) {
    // The longer side goes innermost, where a step is cheapest.
    let (outer, inner) = if columns.size < SIDE && rows.size > columns.size {
        (columns, rows)
    } else {
        (rows, columns)
    };
    let shape = Ix2(outer.size, inner.size);
    // SAFETY: both views hold exactly the plane's elements.
    unsafe {
        let from = raw_view(from, shape, &[outer.strides[0], inner.strides[0]]);
        let to = raw_view(to, shape, &[outer.strides[1], inner.strides[1]]);
        Zip::from(from).and(to).for_each(|from, to| to.write(from.read()));
    }
}

/// Copies in squares, of which the last in each direction overlaps its neighbour.
///
/// # Safety
/// As for [`copy`]. The source's columns and the target's rows must be contiguous, and at least
/// [`SIDE`] long.
#[inline(always)]
unsafe fn transpose<T: Copy>(from: *mut T, to: *mut T, Plane { rows, columns, .. }: &Plane<2>) {
    let (across, down) = (columns.strides[0], rows.strides[1]);
    for band in (0..columns.size).step_by(BAND) {
        for row in (0..rows.size).step_by(SIDE).map(|row| row.min(rows.size - SIDE)) {
            for column in (band..columns.size.min(band + BAND)).step_by(SIDE) {
                let column = column.min(columns.size - SIDE);
                // SAFETY: the square is inside the plane.
                unsafe {
                    let from = from.offset(column as isize * across).add(row);
                    let to = to.offset(row as isize * down).add(column);
                    let square: [[T; SIDE]; SIDE] = std::array::from_fn(|i| {
                        from.offset(i as isize * across).cast::<[T; SIDE]>().read()
                    });
                    for i in 0..SIDE {
                        to.offset(i as isize * down)
                            .cast::<[T; SIDE]>()
                            .write(square.map(|line| line[i]));
                    }
                }
            }
        }
    }
}
