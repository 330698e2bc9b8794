//! Convolutions whose groups have one channel and one filter, so that lanes must be groups.

use super::windows::{Bundle, LANES, Windows, by_planes, each, lanewise};
use crate::cpu::isa::vectorize;
use crate::cpu::memory::{Staged, scratch};
use crate::cpu::number::{Float, with_float};
use crate::cpu::reduce::reduce;
use crate::{Axes, ConvolutionPart, Machine, Operand, Reduction, Result, Sliding};

/// The operands are contiguous, of one working type, and not empty.
pub fn convolve(
    machine: &Machine,
    sliding: &Sliding,
    gives: ConvolutionPart,
    [x, w, y]: [&Operand; 3],
) -> Result<()> {
    let (dtype, windows) = (x.dtype(), &Windows::new(sliding));
    let run = |inputs: [&Operand; 2], out: &Operand| {
        with_float!(dtype, T => by_planes::<T>(machine, &inputs, out, &|inputs, out| {
            vectorize!(machine.isa, |_| convolve_bundles(windows, gives, inputs, out));
        }))
    };
    // With a copy of the weights for each image, every plane stands alone.
    let shape = [x.shape()[0], w.shape()[0], w.shape()[2], w.shape()[3]];
    if gives == ConvolutionPart::Weight {
        let per_image = scratch(machine, &shape, dtype, x)?;
        run([x, y], &per_image.operand())?;
        return reduce(machine, Reduction::Sum, Axes::one(0), &per_image.operand(), w);
    }
    let repeated = w.geometry().permute(&[1, 0, 2, 3]).broadcast(&shape);
    let repeated = Staged::copy(machine, &w.view(&repeated), dtype)?;
    match gives {
        ConvolutionPart::Input => run([&repeated.operand(), y], x),
        _ => run([x, &repeated.operand()], y),
    }
}

#[inline(always)]
fn convolve_bundles<T: Float>(
    windows: &Windows,
    gives: ConvolutionPart,
    inputs: &[&[Bundle<T>]],
    out: &mut [Bundle<T>],
) {
    let (a, b) = (inputs[0], inputs[1]);
    match gives {
        ConvolutionPart::Input => each!(windows, |window| {
            let slopes = b[window.index];
            each!(window, |at, tap| out[at] = mul_add(a[tap], slopes, out[at]));
        }),
        ConvolutionPart::Weight => each!(windows, |window| {
            let slopes = b[window.index];
            each!(window, |at, tap| out[tap] = mul_add(a[at], slopes, out[tap]));
        }),
        ConvolutionPart::Output => each!(windows, |window| {
            let mut sums = [T::ZERO; LANES];
            each!(window, |at, tap| sums = mul_add(a[at], b[tap], sums));
            out[window.index] = sums;
        }),
    }
}

#[inline(always)]
fn mul_add<T: Float>(a: Bundle<T>, b: Bundle<T>, c: Bundle<T>) -> Bundle<T> {
    lanewise(|lane| a[lane] * b[lane] + c[lane])
}
