//! `f32` functions without branches or tables, which the compiler turns into vector code.
//!
//! Each is within 3 units in the last place for every input, subnormal ones included.
//! The polynomials are minimax fits, with the highest power first.

use std::f32::consts::{FRAC_1_SQRT_2, LN_2, LOG2_E};

use super::isa::Fma;

/// The leading bits of ln 2, so few that a product with an exponent is exact.
const LN_2_HIGH: f32 = f32::from_bits(LN_2.to_bits() & !0xfff);
const LN_2_LOW: f32 = (std::f64::consts::LN_2 - LN_2_HIGH as f64) as f32;
const MANTISSA_BITS: u32 = f32::MANTISSA_DIGITS - 1;
const BIAS: u8 = 127;
/// Below this, `e^x` is zero. Getting there by underflow is slow on some processors, and masked
/// scores would do it all the time.
const VANISHING: f32 = -104.0;

#[inline(always)]
fn polynomial<const N: usize>(fma: Fma, x: f32, coefficients: [f32; N]) -> f32 {
    let mut sum = coefficients[0];
    for &coefficient in &coefficients[1..] {
        sum = fma.mul_add(sum, x, coefficient);
    }
    sum
}

/// Splits `e^x` into `(1 + fraction) · 2^n`. The lowest bits of the second result are `n + bias`.
#[inline(always)]
fn split_exp(fma: Fma, x: f32, bias: u8) -> (f32, u32) {
    /// `(e^r - 1 - r) / r²` for `|r| ≤ ln 2 / 2`.
    const TAIL: [f32; 5] = [1.3814431e-3, 8.368797e-3, 4.1668396e-2, 1.666652e-1, 4.9999994e-1];
    // Adding this rounds to a whole number, and leaves that in the lowest bits.
    let rounder = (3 << (MANTISSA_BITS - 1)) as f32 + f32::from(bias);
    let rounded = fma.mul_add(x, LOG2_E, rounder);
    let whole = rounded - rounder;
    let r = fma.mul_add(whole, -LN_2_LOW, fma.mul_add(whole, -LN_2_HIGH, x));
    (fma.mul_add(polynomial(fma, r, TAIL), r * r, r), rounded.to_bits())
}

/// The power of two whose exponent, with its bias, is in the lowest bits.
#[inline(always)]
fn power(biased: u32) -> f32 {
    f32::from_bits(biased << MANTISSA_BITS)
}

#[inline(always)]
pub fn exp(fma: Fma, x: f32) -> f32 {
    let (fraction, biased) = split_exp(fma, if x > 89.0 { 89.0 } else { x }, 2 * BIAS);
    // Two factors reach the subnormal numbers and infinity, which one cannot.
    let first = if x < VANISHING { 0.0 } else { power(biased >> 1) };
    let result = fma.mul_add(fraction, first, first) * power(biased - (biased >> 1));
    if x < VANISHING { 0.0 } else { result }
}

#[inline(always)]
pub fn log(fma: Fma, x: f32) -> f32 {
    /// `(ln(1 + f) - f + f² / 2) / f³` for `1 + f` between `1 / √2` and `√2`.
    const TAIL: [f32; 8] = [
        -7.8615576e-2,
        1.2883796e-1,
        -1.3129024e-1,
        1.4180912e-1,
        -1.6624501e-1,
        2.0002297e-1,
        -2.500081e-1,
        3.3333316e-1,
    ];
    let (scale, shift) = if x < f32::MIN_POSITIVE { (16_777_216.0, 24) } else { (1.0, 0) };
    let bits = (x * scale).to_bits() as i32;
    let exponent = bits.wrapping_sub(FRAC_1_SQRT_2.to_bits() as i32) >> MANTISSA_BITS;
    let f = f32::from_bits(bits.wrapping_sub(exponent << MANTISSA_BITS) as u32) - 1.0;
    let exponent = (exponent - shift) as f32;
    let curve = fma.mul_add(polynomial(fma, f, TAIL), f, -0.5);
    let small = fma.mul_add(curve, f * f, exponent * LN_2_LOW) + f;
    let result = fma.mul_add(exponent, LN_2_HIGH, small);
    let special = if x == 0.0 { f32::NEG_INFINITY } else { x };
    let special = if x < 0.0 { f32::NAN } else { special };
    let is_ordinary = x.to_bits().wrapping_sub(1) < f32::MAX.to_bits();
    std::hint::select_unpredictable(is_ordinary, result, special)
}

#[inline(always)]
pub fn tanh(fma: Fma, x: f32) -> f32 {
    let size = if x.abs() > 10.0 { 10.0 } else { x.abs() };
    let (fraction, biased) = split_exp(fma, size + size, BIAS);
    // This is `e^2x - 1`, with no cancellation near zero.
    let grown = fma.mul_add(fraction, power(biased), power(biased) - 1.0);
    (grown / (grown + 2.0)).copysign(x)
}

#[inline(always)]
pub fn sigmoid(fma: Fma, x: f32) -> f32 {
    /// Keeps the first factor normal where the result is not.
    const HEADROOM: u8 = 64;
    let vanishes = -x.abs() < VANISHING;
    let (fraction, biased) = split_exp(fma, -x.abs(), BIAS + HEADROOM);
    let raised = if vanishes { 0.0 } else { fma.mul_add(fraction, power(biased), power(biased)) };
    let small = raised * power((BIAS - HEADROOM).into());
    (if x < 0.0 { small } else { 1.0 }) / (1.0 + small)
}

#[inline(always)]
pub fn erf(fma: Fma, x: f32) -> f32 {
    /// `erf x / x - 1` in powers of `x²`, for `x ≤ 1`.
    const NEAR: [f32; 7] = [
        7.889119e-5,
        -8.020841e-4,
        5.189535e-3,
        -2.6854444e-2,
        1.12836e-1,
        -3.7612626e-1,
        1.2837917e-1,
    ];
    /// `ln(1 - erf x)` for `x` from 1 to 4, where `erf x` rounds to one.
    const FAR: [f32; 8] = [
        -2.168685e-5,
        4.4133636e-4,
        -4.204562e-3,
        2.5208257e-2,
        -1.0841858e-1,
        -6.332199e-1,
        -1.1295785,
        1.8804023e-4,
    ];
    let size = if x.abs() > 4.0 { 4.0 } else { x.abs() };
    let near = fma.mul_add(polynomial(fma, size * size, NEAR), size, size);
    let far = 1.0 - exp(fma, polynomial(fma, size, FAR));
    if size < 1.0 { near } else { far }.copysign(x)
}
