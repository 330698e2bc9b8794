//! Convolutions whose groups have one channel and one filter, so that lanes must be groups.

use std::ops::Range;

use super::planes::{Bundle, LANES, by_planes, lanewise};
use crate::cpu::isa::vectorize;
use crate::cpu::memory::{Staged, scratch};
use crate::cpu::number::{Float, with_float};
use crate::cpu::reduce::reduce;
use crate::cpu::rows::keep_loop;
use crate::{Axes, ConvolutionPart, Machine, Operand, Reduction, Result, Slide, Sliding};

/// The operands are contiguous, of one working type, and not empty.
pub fn convolve(
    machine: &Machine,
    sliding: &Sliding,
    gives: ConvolutionPart,
    [x, w, y]: [&Operand; 3],
) -> Result<()> {
    let (dtype, runs) = (x.dtype(), (&runs(sliding)[..], sliding[1].stride));
    let run = |inputs: [&Operand; 2], out: &Operand| {
        with_float!(dtype, T => by_planes::<T>(machine, &inputs, out, &|inputs, out| {
            vectorize!(machine.isa, |_| convolve_bundles(runs, gives, inputs, out));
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

/// One tap of the neighbouring windows of a row for which it is not padding.
struct Run {
    tap: usize,
    windows: Range<usize>,
    /// Where in the plane the first of them reads.
    start: usize,
}

/// Every tap of every window, a row of windows at a time.
fn runs([down, across]: &Sliding) -> Vec<Run> {
    // The places of a tap are the taps of a window whose stride and dilation are swapped.
    let (stride, dilation) = (across.dilation, across.stride);
    let swapped = Slide { size: across.output, stride, dilation, ..*across };
    let mut runs = Vec::new();
    for row in 0..down.output {
        for i in down.taps_in(row, down.inside()) {
            for j in 0..across.size {
                let (places, first) = (swapped.taps_in(j, across.inside()), row * across.output);
                if !places.is_empty() {
                    runs.push(Run {
                        tap: i * across.size + j,
                        windows: first + places.start..first + places.end,
                        start: down.position(row, i) * across.input
                            + across.position(places.start, j),
                    });
                }
            }
        }
    }
    runs
}

#[inline(always)]
fn convolve_bundles<T: Float>(
    (runs, stride): (&[Run], usize),
    gives: ConvolutionPart,
    inputs: &[&[Bundle<T>]],
    out: &mut [Bundle<T>],
) {
    let (a, b) = (inputs[0], inputs[1]);
    for Run { tap, windows, start } in runs {
        let (tap, windows, mut at) = (*tap, windows.clone(), *start);
        let mut next = || {
            keep_loop();
            at += stride;
            at - stride
        };
        match gives {
            ConvolutionPart::Input => {
                let weights = a[tap];
                for &slopes in &b[windows] {
                    let sums = &mut out[next()];
                    *sums = mul_add(weights, slopes, *sums);
                }
            }
            ConvolutionPart::Weight => {
                let mut sums = [T::ZERO; LANES];
                for &slopes in &b[windows] {
                    sums = mul_add(a[next()], slopes, sums);
                }
                let earlier = out[tap];
                out[tap] = lanewise(|lane| earlier[lane] + sums[lane]);
            }
            ConvolutionPart::Output => {
                let weights = b[tap];
                for sums in &mut out[windows] {
                    *sums = mul_add(a[next()], weights, *sums);
                }
            }
        }
    }
}

#[inline(always)]
fn mul_add<T: Float>(a: Bundle<T>, b: Bundle<T>, c: Bundle<T>) -> Bundle<T> {
    lanewise(|lane| a[lane] * b[lane] + c[lane])
}
