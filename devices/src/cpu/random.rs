//! Random numbers by position: Philox-4x32-10 (Salmon et al., 2011) turns each element's position
//! into 64 bits, and the inverse of the distribution function turns those into its value.

use super::cast::cast_row;
use super::memory::{Address, Staged, TILE};
use super::normal::{self, Truncated};
use super::rows::replace;
use super::walk::{Plane, Walk};
use super::{chunks, split};
use crate::{DType, Distribution, Element, Geometry, Machine, Operand, Result, Scalar};
use crate::{bf16, f16};

/// What an element costs, in elements of cheap arithmetic.
const COST: usize = 16;

pub fn draw(
    machine: &Machine,
    distribution: Distribution,
    window: &Geometry,
    key: &Operand,
    out: &Operand,
) -> Result<()> {
    assert!(matches!(key.count(), 2 | 3) && window.count() == out.count());
    let staged = Staged::dense(machine, key, DType::UInt64)?;
    // SAFETY: the staged key is as many contiguous words as the key has.
    let word = |at: usize| unsafe { Address::of(&staged.operand()).get::<u64>(at) };
    let first = if key.count() == 3 { word(2) } else { 0 } + window.offset as u64;
    let key = [word(0), word(1)];
    let walk = Walk::broadcasting(&window.shape, [(&window.shape, &window.strides)]);
    let (dtype, target, isa) = (out.dtype(), Address::of(out), machine.isa);
    // `finish` turns random bits into the bits of elements of type `wide`.
    let generate = |wide: DType, finish: &(dyn Fn(&mut [u64]) + Sync)| {
        let cast = cast_row(wide, dtype);
        split(machine, out.count(), COST, &|range| {
            let mut tile = [0; TILE];
            for chunk in chunks(range, TILE) {
                let words = &mut tile[..chunk.len()];
                walk.planes(chunk.clone(), |done, plane| {
                    write_positions(&mut words[done..], first, plane);
                });
                replace(
                    isa,
                    words,
                    #[inline(always)]
                    move |position| philox(key, position),
                );
                finish(words);
                let addresses = [Address::new(words.as_mut_ptr()), target.skip(chunk.start, dtype)];
                // SAFETY: the tile holds the chunk, which is inside the contiguous output.
                unsafe { cast(isa, &addresses, chunk.len()) };
            }
        });
    };
    match distribution {
        Distribution::Uniform { low, high } => {
            let (low, high) = (low.0, high.0);
            let (least, most) = (-at_most(-low, dtype), at_most(high.next_down(), dtype));
            generate(DType::Float64, &|words| {
                replace(isa, words, move |word| {
                    let share = fraction(word);
                    (low * (1.0 - share) + high * share).min(most).max(least).to_bits()
                })
            });
        }
        Distribution::Normal { mean, sigma } => generate(DType::Float64, &|words| {
            normal::quantiles(isa, words, fraction, |z| mean.0 + sigma.0 * z);
        }),
        Distribution::TruncatedNormal { mean, sigma, low, high } => {
            let truncated = Truncated::new(low.0, high.0);
            generate(DType::Float64, &|words| {
                truncated.quantiles(isa, words, fraction, |z| mean.0 + sigma.0 * z);
            });
        }
        Distribution::Integers { low, high } => generate(DType::Int64, &|words| {
            let span = u128::from(high.abs_diff(low));
            for word in words {
                *word = (low as u64).wrapping_add(((u128::from(*word) * span) >> 64) as u64);
            }
        }),
    }
    Ok(())
}

fn write_positions(words: &mut [u64], first: u64, Plane { offsets, rows, columns }: Plane<1>) {
    for (row, words) in words.chunks_mut(columns.size).take(rows.size).enumerate() {
        let mut position = first as i64 + offsets[0] as i64 + row as i64 * rows.strides[0] as i64;
        for word in words {
            *word = position as u64;
            position = position.wrapping_add(columns.strides[0] as i64);
        }
    }
}

/// The first half of the block whose key is `key[0]`, and whose counter is `position`, `key[1]`.
#[inline(always)]
fn philox(key: [u64; 2], position: u64) -> u64 {
    const MULTIPLIERS: [u64; 2] = [0xD251_1F53, 0xCD9E_8D57];
    const KEY_STEPS: [u64; 2] = [0x9E37_79B9, 0xBB67_AE85];
    const LOW: u64 = u32::MAX as u64;
    // Words sit in the low halves of 64-bit lanes, where a vector multiplication wants them.
    let mut words = [position, position >> 32, key[1], key[1] >> 32];
    let mut key = [key[0], key[0] >> 32];
    for _ in 0..10 {
        let (first, second) =
            ((words[0] & LOW) * MULTIPLIERS[0], (words[2] & LOW) * MULTIPLIERS[1]);
        words = [second >> 32 ^ words[1] ^ key[0], second, first >> 32 ^ words[3] ^ key[1], first];
        key = [key[0].wrapping_add(KEY_STEPS[0]), key[1].wrapping_add(KEY_STEPS[1])];
    }
    words[0] & LOW | words[1] << 32
}

/// The middle of one of 2⁵² equal parts of `0..1`, and so never either end.
#[inline(always)]
fn fraction(bits: u64) -> f64 {
    f64::from_bits(1f64.to_bits() | bits >> 12) - (1.0 - f64::EPSILON / 2.0)
}

/// The largest number of type `dtype` that is not above `bound`.
fn at_most(bound: f64, dtype: DType) -> f64 {
    macro_rules! round_down {
        ($type:ty) => {{
            let near = <$type>::from_scalar(Scalar::from(bound));
            let bits = near.to_bits();
            let below = if near.is_sign_negative() { bits + 1 } else { bits.wrapping_sub(1) };
            f64::from(if f64::from(near) > bound { <$type>::from_bits(below) } else { near })
        }};
    }
    match dtype {
        DType::Float16 => round_down!(f16),
        DType::BFloat16 => round_down!(bf16),
        DType::Float32 => round_down!(f32),
        _ => bound,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn philox_gives_the_published_answers() {
        assert_eq!(philox([0, 0], 0), 0xe169c58d_6627e8d5);
        assert_eq!(philox([u64::MAX; 2], u64::MAX), 0x41c83b0e_408f276d);
        let key = [0x299f31d0_a4093822, 0x03707344_13198a2e];
        assert_eq!(philox(key, 0x85a308d3_243f6a88), 0x94fdcceb_d16cfe09);
    }
}
