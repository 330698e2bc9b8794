//! Updates a weight and its state in one pass.

use smallvec::SmallVec;

use super::Isa;
use super::elementwise::drive;
use super::isa::vectorize;
use super::memory::Address;
use super::number::{Float, with_float, working};
use super::rows::generate;
use super::source::Source;
use crate::{Element, Machine, Operand, Optimizer, Result, with_element};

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
    let dtype = working(outputs[0].dtype());
    let sources = tensors.iter().map(|x| Source::new(machine, x, outputs[0].shape(), dtype));
    let sources = sources.collect::<Result<SmallVec<[Source; 4]>>>()?;
    let rate = only_element(&scalars[0]);
    let momentum =
        if matches!(rule, Optimizer::Adam { .. }) { 0.0 } else { only_element(&scalars[1]) };
    // SAFETY: `drive` passes `count` elements of `dtype` for each tensor and each output.
    drive(machine, &sources, outputs, dtype, COST, &|addresses, count| unsafe {
        with_float!(dtype, T => step::<T>(machine.isa, rule, [rate, momentum], addresses, count));
    });
    Ok(())
}

fn only_element(x: &Operand) -> f64 {
    assert_eq!(x.count(), 1, "a rate or momentum has one element");
    // SAFETY: the operand has an element, as checked above.
    with_element!(x.dtype(), T => unsafe { x.first::<T>().read() }.to_scalar().to_f64())
}

/// # Safety
/// As for a row function, with the rule's tensors as inputs and its outputs after them.
unsafe fn step<T: Float>(
    isa: Isa,
    rule: Optimizer,
    scalars: [f64; 2],
    at: &[Address],
    count: usize,
) {
    let [rate, momentum] = scalars.map(T::narrow);
    let (Optimizer::Momentum { nesterov, decay }
    | Optimizer::Sgd { nesterov, decay, .. }
    | Optimizer::Adam { nesterov, decay, .. }) = rule;
    let decay = T::narrow(decay.0);
    let decayed = move |g: T, w: T| if decay == T::ZERO { g } else { g + decay * w };
    let descend = move |w: T, a: T, g: T| w - rate * if nesterov { g + momentum * a } else { a };
    // SAFETY: the caller's promise.
    unsafe {
        match rule {
            Optimizer::Momentum { .. } => map(isa, at, count, move |[w, a, g]| {
                let g = decayed(g, w);
                let a = momentum * a + g;
                [descend(w, a, g), a]
            }),
            Optimizer::Sgd { .. } if momentum == T::ZERO => {
                map(isa, at, count, move |[w, a, fresh, g]| [w - rate * decayed(g, w), a, fresh]);
            }
            Optimizer::Sgd { dampening, .. } => {
                let share = T::narrow(1.0 - dampening.0);
                map(isa, at, count, move |[w, a, fresh, g]| {
                    let g = decayed(g, w);
                    let a = if fresh > T::ZERO { g } else { momentum * a + share * g };
                    [descend(w, a, g), a, T::ZERO]
                });
            }
            Optimizer::Adam { beta1, beta2, epsilon, .. } => {
                let [keep_m, keep_v, epsilon] = [beta1.0, beta2.0, epsilon.0].map(T::narrow);
                let [add_m, add_v] = [1.0 - beta1.0, 1.0 - beta2.0].map(T::narrow);
                map(isa, at, count, move |[w, m, v, g]| {
                    let g = decayed(g, w);
                    let (m, v) = (keep_m * m + add_m * g, keep_v * v + add_v * (g * g));
                    let direction = if nesterov { keep_m * m + add_m * g } else { m };
                    [w - rate * direction / (v.sqrt() + epsilon), m, v]
                });
            }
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
    rule: impl Fn([T; I]) -> [T; O],
) {
    let inputs: [Address; I] = std::array::from_fn(|input| addresses[input]);
    let outputs: [Address; O] = std::array::from_fn(|output| addresses[I + output]);
    // SAFETY: the caller's promise.
    vectorize!(isa, |_| unsafe {
        generate(
            outputs,
            count,
            #[inline(always)]
            |index| rule(std::array::from_fn(|input| inputs[input].get(index))),
        )
    });
}
