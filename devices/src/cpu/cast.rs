//! Row functions that change the element type, as [`Element::from_scalar`] does.

use std::hint::select_unpredictable;

use super::Isa;
use super::isa::vectorize;
use super::memory::Address;
use super::rows::{Row, generate, row};
use crate::{Bool, DType, Element, with_element};

pub fn cast_row(from: DType, to: DType) -> Row {
    use DType::{BFloat16, Float16, Float32, Float64, Int32, UInt8};
    match (from, to) {
        (Float16, Float32) => row!(|x: u16| widen_f16(x)),
        (Float32, Float16) => row!(|x: f32| round_to_f16(x)),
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
    (select_unpredictable(x.is_nan(), bits | QUIET, nearest_even) >> 16) as u16
}

/// How far apart the exponents of the two formats are, in the bits of an `f32`.
const REBIAS: u32 = (127 - 15) << 23;
/// The smallest normal `f16`.
const F16_NORMAL: f32 = f32::from_bits(REBIAS + (1 << 23));

#[inline(always)]
fn widen_f16(x: u16) -> f32 {
    let (sign, size) = (u32::from(x & 0x8000) << 16, u32::from(x & 0x7fff) << 13);
    let normal = size + REBIAS + select_unpredictable(size >= 0x7c00 << 13, REBIAS, 0);
    let subnormal = f32::from_bits(size + F16_NORMAL.to_bits()) - F16_NORMAL;
    f32::from_bits(sign | select_unpredictable(size < 1 << 23, subnormal.to_bits(), normal))
}

#[inline(always)]
fn round_to_f16(x: f32) -> u16 {
    let (sign, size) = (x.to_bits() >> 16 & 0x8000, x.abs().to_bits());
    let normal =
        (size.wrapping_sub(REBIAS).wrapping_add(0xfff + (size >> 13 & 1)) >> 13).min(0x7c00);
    // At one half, an `f32` has the same last place as a subnormal `f16`.
    let subnormal = (x.abs() + 0.5).to_bits().wrapping_sub(0.5f32.to_bits());
    let finite = select_unpredictable(x.abs() < F16_NORMAL, subnormal, normal);
    (sign | select_unpredictable(x.is_nan(), 0x7e00, finite)) as u16
}
