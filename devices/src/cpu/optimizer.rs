//! Updates a weight and its state in one pass.
//!
//! Where gradients are zero, momentum decays to a subnormal number that rounding then keeps for
//! ever. On processors that are slow to multiply those, [`Sparing`] gets the same bits another way.

use std::hint::black_box;

use smallvec::SmallVec;

use super::Isa;
use super::elementwise::drive;
use super::isa::{Fma, vectorize};
use super::memory::Address;
use super::number::{Float, working};
use super::rows::generate;
use super::source::Source;
use crate::{DType, Element, Machine, Operand, Optimizer, Result, bail, with_element};

/// What an element costs, in elements of cheap arithmetic.
const COST: usize = 2;

pub fn update(
    machine: &Machine,
    rule: Optimizer,
    inputs: &[Operand],
    outputs: &[Operand],
) -> Result<()> {
    assert_eq!(outputs.len(), rule.updated());
    let (tensors, scalars) = inputs.split_at(rule.updated() + 1);
    let (isa, dtype) = (machine.isa, working(outputs[0].dtype()));
    if !dtype.is_float() {
        bail!(Type, "an optimizer takes no {}", outputs[0].dtype());
    }
    let sources = tensors.iter().map(|x| Source::new(machine, x, outputs[0].shape(), dtype));
    let sources = sources.collect::<Result<SmallVec<[Source; 4]>>>()?;
    let (step, factors) = (step_for(isa, dtype), factors(rule, |at| only_element(&scalars[at])));
    // SAFETY: `drive` passes `count` elements of `dtype` for each tensor and each output.
    let row = |addresses: &[Address], count| unsafe { step(isa, rule, factors, addresses, count) };
    drive(machine, &sources, outputs, dtype, COST, &row);
    Ok(())
}

/// # Safety
/// As for a row function with the rule's inputs and outputs. The tensors are of `dtype`, a working
/// float type, and the inputs after them are single `f64`s.
pub unsafe fn update_tile(isa: Isa, rule: Optimizer, dtype: DType, at: &[Address], count: usize) {
    let (tensors, rest) = at.split_at(rule.updated() + 1);
    let (scalars, outputs) = rest.split_at(rest.len() - rule.updated());
    let rows: SmallVec<[Address; 7]> = tensors.iter().chain(outputs).copied().collect();
    // SAFETY: the caller's promise.
    unsafe { step_for(isa, dtype)(isa, rule, factors(rule, |at| scalars[at].get(0)), &rows, count) }
}

fn step_for(isa: Isa, dtype: DType) -> unsafe fn(Isa, Optimizer, [f64; 2], &[Address], usize) {
    match dtype {
        DType::Float32 if isa.has_slow_subnormals() => step::<f32, Sparing>,
        DType::Float32 => step::<f32, f32>,
        _ => step::<f64, f64>,
    }
}

/// The rate and the momentum.
fn factors(rule: Optimizer, scalar: impl Fn(usize) -> f64) -> [f64; 2] {
    [scalar(0), if let Optimizer::Adam { beta1, .. } = rule { beta1.0 } else { scalar(1) }]
}

fn only_element(x: &Operand) -> f64 {
    assert_eq!(x.count(), 1, "a rate or momentum has one element");
    // SAFETY: the operand has an element, as checked above.
    with_element!(x.dtype(), T => unsafe { x.first::<T>().read() }.to_scalar().to_f64())
}

/// # Safety
/// As for a row function, with the rule's tensors as inputs and its outputs after them.
unsafe fn step<T: Float, F: Factor<T>>(
    isa: Isa,
    rule: Optimizer,
    factors: [f64; 2],
    at: &[Address],
    count: usize,
) {
    let [rate, momentum] = factors.map(T::narrow).map(F::new);
    let (Optimizer::Momentum { nesterov, decay }
    | Optimizer::Sgd { nesterov, decay, .. }
    | Optimizer::Adam { nesterov, decay, .. }) = rule;
    let decay = T::narrow(decay.0);
    // The first input is the weight and the last is the gradient, to which this adds the decay.
    macro_rules! apply {
        (|$fma:ident, [$w:ident, $($state:ident),+], $g:ident| $body:expr) => {
            // SAFETY: the caller's promise.
            unsafe {
                map(isa, at, count, #[inline(always)] move |$fma, [$w, $($state,)+ $g]: [T; _]| {
                    let $g = if decay == T::ZERO { $g } else { $g + decay * $w };
                    $body
                })
            }
        };
    }
    match rule {
        Optimizer::Momentum { .. } => apply!(|fma, [w, a], g| {
            let a = momentum.scale(fma, a) + g;
            let direction = if nesterov { momentum.scale(fma, a) + g } else { a };
            [w - rate.scale(fma, direction), a]
        }),
        Optimizer::Sgd { .. } if factors[1] == 0.0 => {
            apply!(|fma, [w, a, fresh], g| [w - rate.scale(fma, g), a, fresh]);
        }
        Optimizer::Sgd { dampening, .. } => {
            let share = T::narrow(1.0 - dampening.0);
            apply!(|fma, [w, a, fresh], g| {
                let a = if fresh > T::ZERO { g } else { momentum.scale(fma, a) + share * g };
                let direction = if nesterov { momentum.scale(fma, a) + g } else { a };
                [w - rate.scale(fma, direction), a, T::ZERO]
            });
        }
        Optimizer::Adam { beta1, beta2, epsilon, .. } => {
            let [beta2, epsilon, add_m, add_v] =
                [beta2.0, epsilon.0, 1.0 - beta1.0, 1.0 - beta2.0].map(T::narrow);
            apply!(|fma, [w, m, v], g| {
                let (m, v) = (momentum.scale(fma, m) + add_m * g, beta2 * v + add_v * (g * g));
                let direction = if nesterov { momentum.scale(fma, m) + add_m * g } else { m };
                [w - rate.scale(fma, direction) / (v.sqrt() + epsilon), m, v]
            });
        }
    }
}

/// # Safety
/// As for a row function with `I` inputs and `O` outputs.
#[inline(always)]
unsafe fn map<T: Float, const I: usize, const O: usize>(
    isa: Isa,
    addresses: &[Address],
    count: usize,
    rule: impl Fn(Fma, [T; I]) -> [T; O],
) {
    let inputs: [Address; I] = std::array::from_fn(|input| addresses[input]);
    let outputs: [Address; O] = std::array::from_fn(|output| addresses[I + output]);
    // SAFETY: the caller's promise.
    vectorize!(isa, |fma| unsafe {
        generate(
            isa,
            outputs,
            count,
            #[inline(always)]
            |index| rule(fma, std::array::from_fn(|input| inputs[input].get(index))),
        )
    });
}

/// A number that an optimizer's state is multiplied by.
trait Factor<T>: Copy {
    fn new(value: T) -> Self;
    fn scale(self, fma: Fma, x: T) -> T;
}

impl<T: Float> Factor<T> for T {
    fn new(value: T) -> Self {
        value
    }

    #[inline(always)]
    fn scale(self, _: Fma, x: T) -> T {
        self * x
    }
}

/// A factor that, if it lies between zero and one, multiplies no subnormal number.
#[derive(Clone, Copy)]
struct Sparing {
    value: f32,
    /// The bits of the least number that is multiplied directly, and the factor for smaller ones.
    limit: i32,
    small_value: f32,
}

impl Factor<f32> for Sparing {
    fn new(value: f32) -> Self {
        let shrinks = value > 0.0 && value <= 1.0;
        let small = if shrinks { (f32::MIN_POSITIVE.to_bits() as i32, value) } else { (0, 0.0) };
        // Hidden, or the compiler would test `shrinks` again for every vector.
        let (limit, small_value) = black_box(small);
        Self { value, limit, small_value }
    }

    #[inline(always)]
    fn scale(self, fma: Fma, x: f32) -> f32 {
        /// Adding this rounds to a whole number, and leaves that in the lowest bits.
        const ROUNDER: f32 = 1.0 / f32::EPSILON;
        if !fma.is_exact() {
            return self.value * x;
        }
        // A subnormal number's bits count its units, so its product is a rounded count.
        let size = x.to_bits() as i32 & i32::MAX;
        let units = if size < self.limit { size } else { 0 };
        let small =
            fma.mul_add(units as f32, self.small_value, ROUNDER).to_bits() ^ ROUNDER.to_bits();
        let rest = self.value * f32::from_bits(x.to_bits() ^ units as u32);
        f32::from_bits(rest.to_bits() | small)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn sparing_gives_the_bits_of_a_multiplication() {
        let sizes = (0..2000).chain((0..0x0200_0000).step_by(997)).chain([0x7f_ffff, 0x7f80_0000]);
        let numbers: Vec<_> =
            sizes.flat_map(|bits| [bits, bits | 1 << 31]).map(f32::from_bits).collect();
        for factor in [0.9, 0.5, 0.01, 1.0, 1e-40, 0.0, -0.5, 3.0, f32::INFINITY, f32::NAN] {
            for &x in &numbers {
                let got = vectorize!(Isa::detect(), |fma| Sparing::new(factor).scale(fma, x));
                let same = got.to_bits() == (factor * x).to_bits();
                assert!(
                    same || got.is_nan() && (factor * x).is_nan(),
                    "{factor} × {x:e} gave {got:e}"
                );
            }
        }
    }
}
