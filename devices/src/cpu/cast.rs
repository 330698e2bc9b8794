//! Row functions that change the element type, as [`Element::from_scalar`] does.

use half::slice::HalfFloatSliceExt;

use super::Isa;
use super::isa::vectorize;
use super::memory::Address;
use super::rows::{Row, generate, row};
use crate::{Bool, DType, Element, f16, with_element};

/// The input and the output must not overlap.
pub fn cast_row(from: DType, to: DType) -> Row {
    use DType::{BFloat16, Float16, Float32, Float64, Int32, UInt8};
    match (from, to) {
        (Float16, Float32) => widen_f16,
        (Float32, Float16) => narrow_f16,
        (BFloat16, Float32) => row!(|x: u16| f32::from_bits(u32::from(x) << 16)),
        (Float32, BFloat16) => row!(|x: f32| round_to_bf16(x)),
        (Float32, Float64) => row!(|x: f32| f64::from(x)),
        (Float64, Float32) => row!(|x: f64| x as f32),
        (DType::Bool, Float32) => row!(|x: u8| f32::from(x != 0)),
        (DType::Bool, Int32) => row!(|x: u8| i32::from(x != 0)),
        (Int32, DType::Bool) => row!(|x: i32| Bool((x != 0).into())),
        (UInt8, Float32) => row!(|x: u8| f32::from(x)),
        (Int32, Float32) => row!(|x: i32| x as f32),
        _ => with_element!(from, T => any_cast::<T>(to)),
    }
}

fn any_cast<T: Element>(to: DType) -> Row {
    with_element!(to, U => row!(scalar |x: T| U::from_scalar(x.to_scalar())))
}

#[inline(always)]
fn round_to_bf16(x: f32) -> u16 {
    const QUIET: u32 = 1 << 22;
    let bits = x.to_bits();
    let nearest_even = bits.wrapping_add(0x7fff + (bits >> 16 & 1));
    (if x.is_nan() { bits | QUIET } else { nearest_even } >> 16) as u16
}

unsafe fn widen_f16(_: Isa, addresses: &[Address], count: usize) {
    // SAFETY: the caller of a row vouches for both addresses.
    let (from, to) = unsafe { slices::<f16, f32>(addresses, count) };
    from.convert_to_f32_slice(to);
}

unsafe fn narrow_f16(_: Isa, addresses: &[Address], count: usize) {
    // SAFETY: the caller of a row vouches for both addresses.
    let (from, to) = unsafe { slices::<f32, f16>(addresses, count) };
    to.convert_from_f32_slice(from);
}

/// # Safety
/// The two addresses must hold `count` elements each, and not overlap.
unsafe fn slices<T, U>(addresses: &[Address], count: usize) -> (&[T], &'static mut [U]) {
    use std::slice::{from_raw_parts, from_raw_parts_mut};
    // SAFETY: the caller's promise.
    unsafe {
        (from_raw_parts(addresses[0].cast(), count), from_raw_parts_mut(addresses[1].cast(), count))
    }
}
