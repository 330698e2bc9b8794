//! Kernels that move elements and compute none: copies, casts, fills, ranges and joins.

use super::memory::{Address, Staged, compute_as, with_bits};
use super::plane::copy_plane;
use super::source::Source;
use super::walk::Walk;
use super::{GRAIN, split};
use crate::{DType, Element, Geometry, Machine, Operand, Result, Scalar, with_element};

/// Rows that a thread transposes together.
const TRANSPOSED_ROWS: usize = 64;

pub fn copy(machine: &Machine, x: &Operand, out: &Operand) -> Result<()> {
    let (dtype, count, target) = (out.dtype(), out.count(), Address::of(out));
    if count == 0 {
        return Ok(());
    }
    if x.dtype() == dtype {
        rearrange(machine, x, out);
    } else if out.is_contiguous() {
        let source = Source::new(machine, x, out.shape(), dtype)?;
        // SAFETY: the range is inside the contiguous output, which overlaps no input.
        split(machine, count, 1, &|range| unsafe {
            source.copy_to(range.clone(), target.skip(range.start, dtype));
        });
    } else {
        rearrange(machine, &Staged::copy(machine, x, dtype)?.operand(), out);
    }
    Ok(())
}

/// Copies between operands of one type.
fn rearrange(machine: &Machine, x: &Operand, out: &Operand) {
    let (dtype, count, addresses) = (out.dtype(), out.count(), [x, out].map(Address::of));
    if count < GRAIN && x.count() == count && x.is_contiguous() && out.is_contiguous() {
        let [from, to] = addresses.map(Address::cast::<u8>);
        // SAFETY: both are rows of `count` elements of `dtype`.
        return unsafe { to.copy_from(from, count * dtype.size()) };
    }
    let mut walk = Walk::over(out.shape(), [x, out]);
    if !out.is_contiguous() {
        walk.axes.sort_by_key(|axis| (axis.size == 1, axis.strides[1].unsigned_abs()));
        walk = Walk::new(walk.axes.into_iter());
    }
    let mut unit = 1;
    if let Some(axis) = walk.transposed_axis(0) {
        walk.axes[1..=axis].rotate_right(1);
        unit = walk.axes[0].size * walk.axes[1].size.min(TRANSPOSED_ROWS);
    }
    split(machine, count.div_ceil(unit), unit, &|units| {
        // SAFETY: the walk stays inside both operands, which do not overlap.
        walk.planes(units.start * unit..count.min(units.end * unit), |_, plane| unsafe {
            copy_plane(machine.isa, dtype, addresses, plane);
        });
    });
}

pub fn fill(machine: &Machine, value: Scalar, out: &Operand) -> Result<()> {
    let (dtype, target) = (out.dtype(), Address::of(out));
    let mut bits = 0u64;
    let element = Address::new(&raw mut bits);
    // SAFETY: `bits` has room for one element of any type.
    with_element!(dtype, T => unsafe { element.set(0, T::from_scalar(value)) });
    // SAFETY: the range is inside the contiguous output, and `element` is as wide as a `T`.
    with_bits!(dtype, T => split(machine, out.count(), 1, &|range| unsafe {
        let first = target.cast::<T>().add(range.start);
        std::slice::from_raw_parts_mut(first, range.len()).fill(element.get(0));
    }));
    Ok(())
}

pub fn range(machine: &Machine, start: Scalar, step: Scalar, out: &Operand) -> Result<()> {
    let is_float = [start, step].iter().any(|value| matches!(value, Scalar::Float(_)));
    let wide = match out.dtype() {
        _ if is_float => DType::Float64,
        DType::UInt64 => DType::UInt64,
        _ => DType::Int64,
    };
    compute_as(machine, wide, out, &|out| {
        let target = Address::of(out);
        // SAFETY: the range is inside the contiguous output, whose elements are 8 bytes wide.
        split(machine, out.count(), 1, &|range| unsafe {
            if is_float {
                range.for_each(|i| target.set(i, start.to_f64() + i as f64 * step.to_f64()));
            } else {
                let (start, step) = (start.to_i64(), step.to_i64());
                range.for_each(|i| target.set(i, start.wrapping_add(step.wrapping_mul(i as i64))));
            }
        });
        Ok(())
    })
}

pub fn concat(machine: &Machine, axis: usize, inputs: &[Operand], out: &Operand) -> Result<()> {
    let (whole, mut start) = (out.geometry(), 0);
    for input in inputs {
        let size = input.shape()[axis];
        copy(machine, input, &out.view(&whole.clone().slice(axis, start, size, 1)))?;
        start += size;
    }
    Ok(())
}

pub fn write_window(
    machine: &Machine,
    window: &Geometry,
    base: &Operand,
    values: &Operand,
    out: &Operand,
) -> Result<()> {
    if Address::of(base) != Address::of(out) {
        copy(machine, base, out)?;
    }
    let window = Geometry { offset: out.geometry().offset + window.offset, ..window.clone() };
    copy(machine, values, &out.view(&window))
}
