//! The two sweeps of batch normalisation, in which each channel has numbers of its own.

use std::ops::Range;
use std::slice;

use crate::cpu::copy::fill;
use crate::cpu::isa::vectorize;
use crate::cpu::memory::{Address, Staged, TILE, compute_as};
use crate::cpu::number::{Float, with_float, working};
use crate::cpu::rows::{generate, keep_loop};
use crate::cpu::{around, chunks, split};
use crate::{Machine, Operand, Result};

/// The running sums that a plane is dealt out to. Vectors run across planes shorter than this.
const WIDTH: usize = 16;

pub fn sums(machine: &Machine, inputs: &[Operand], outputs: [&Operand; 2]) -> Result<()> {
    if inputs[0].count() == 0 {
        return outputs.iter().try_for_each(|out| fill(machine, 0.into(), out));
    }
    let (dtype, shape) = (working(inputs[0].dtype()), around(inputs[0].shape(), 1));
    let staged = stage(machine, inputs, |at| at != 1)?;
    let from: Vec<_> = staged.iter().map(|x| Address::of(&x.operand())).collect();
    assert!(outputs.iter().all(|out| out.count() == shape[1]));
    compute_as(machine, dtype, outputs[0], &|first| {
        compute_as(machine, dtype, outputs[1], &|second| {
            let (to, from) = ([first, second].map(Address::of), &from);
            split(machine, shape[1], shape[0] * shape[2], &|channels| {
                // SAFETY: `stage` checked the inputs, and no other task has these channels.
                with_float!(dtype, T => vectorize!(machine.isa, |_| unsafe {
                    match from[..] {
                        [x, center] => add_up::<T>(shape, channels, center, to, |at, center| {
                            [x.get::<T>(at) - center; 2]
                        }),
                        [x, center, w] => add_up::<T>(shape, channels, center, to, |at, center| {
                            [w.get(at), x.get::<T>(at) - center]
                        }),
                        _ => unreachable!("there are two or three inputs"),
                    }
                }));
            });
            Ok(())
        })
    })
}

/// Writes each channel's sums of `a` and `a * b`, where `[a, b] = pair(index, center)`.
///
/// # Safety
/// `centers` and `to` must hold these channels.
#[inline(always)]
#[expect(clippy::needless_range_loop, reason = "constant indices keep the sums in registers")]
unsafe fn add_up<T: Float>(
    [images, count, area]: [usize; 3],
    channels: Range<usize>,
    centers: Address,
    to: [Address; 2],
    pair: impl Fn(usize, T) -> [T; 2],
) {
    // SAFETY: the caller's promise.
    let centers = unsafe { slice::from_raw_parts(centers.cast::<T>(), count) };
    let write = |channel: usize, totals: [&[f64]; 2]| {
        for (to, totals) in to.iter().zip(totals) {
            // SAFETY: the caller's promise.
            unsafe { to.set(channel, T::narrow(totals.iter().sum())) };
        }
    };
    if area < WIDTH {
        for channels in chunks(channels, TILE / area) {
            let centers = repeated(&centers[channels.clone()], area);
            let [mut plain, mut products] = [[0.0; TILE]; 2];
            for start in (0..images).map(|image| (image * count + channels.start) * area) {
                let totals = plain.iter_mut().zip(&mut products);
                for (at, ((plain, product), &center)) in totals.zip(&centers).enumerate() {
                    let [a, b] = pair(start + at, center);
                    (*plain, *product) = (*plain + a.widen(), *product + (a * b).widen());
                }
            }
            for (place, channel) in channels.enumerate() {
                write(channel, [&plain, &products].map(|all| &all[place * area..][..area]));
            }
        }
        return;
    }
    for channel in channels {
        let (center, [mut plain, mut products]) = (centers[channel], [[0.0; WIDTH]; 2]);
        for start in (0..images).map(|image| (image * count + channel) * area) {
            let end = start + area - area % WIDTH;
            for tile in chunks(start..end, TILE) {
                let mut sums = [[T::ZERO; WIDTH]; 2];
                for block in tile.step_by(WIDTH) {
                    keep_loop();
                    for lane in 0..WIDTH {
                        let [a, b] = pair(block + lane, center);
                        (sums[0][lane], sums[1][lane]) = (sums[0][lane] + a, sums[1][lane] + a * b);
                    }
                }
                // Otherwise the wider totals halve the vectors of the loop above.
                let sums = std::hint::black_box(sums);
                for lane in 0..WIDTH {
                    plain[lane] += sums[0][lane].widen();
                    products[lane] += sums[1][lane].widen();
                }
            }
            for lane in 0..area % WIDTH {
                let [a, b] = pair(end + lane, center);
                plain[lane] += a.widen();
                products[lane] += (a * b).widen();
            }
        }
        write(channel, [&plain, &products]);
    }
}

pub fn affine(machine: &Machine, inputs: &[Operand], out: &Operand) -> Result<()> {
    if out.count() == 0 {
        return Ok(());
    }
    assert_eq!(inputs[0].shape(), out.shape());
    let (dtype, shape) = (working(out.dtype()), around(out.shape(), 1));
    let staged = stage(machine, inputs, |at| at % 4 == 0)?;
    let from: Vec<_> = staged.iter().map(|x| Address::of(&x.operand())).collect();
    compute_as(machine, dtype, out, &|out| {
        let to = Address::of(out);
        // SAFETY: `stage` checked the inputs, and the output has the first one's shape.
        with_float!(dtype, T => unsafe {
            match from[..] {
                [x, center, scale, shift] => {
                    map::<T, 3>(machine, shape, [center, scale, shift], to, move |at, [c, a, b]| {
                        (x.get::<T>(at) - c) * a + b
                    });
                }
                [x, center, scale, shift, y, y_scale] => {
                    let numbers = [center, scale, shift, y_scale];
                    map::<T, 4>(machine, shape, numbers, to, move |at, [c, a, b, k]| {
                        (x.get::<T>(at) - c) * a + b + y.get::<T>(at) * k
                    });
                }
                _ => unreachable!("there are four or six inputs"),
            }
        });
        Ok(())
    })
}

/// Sets each element of `to` from its index and its channel's numbers.
///
/// # Safety
/// Each of `numbers` must have an element for each channel, and `to` room for the whole shape.
unsafe fn map<T: Float, const N: usize>(
    machine: &Machine,
    [images, count, area]: [usize; 3],
    numbers: [Address; N],
    to: Address,
    element: impl Fn(usize, [T; N]) -> T + Sync + Copy,
) {
    // SAFETY: the caller's promise.
    let numbers = numbers.map(|first| unsafe { slice::from_raw_parts(first.cast::<T>(), count) });
    if area < WIDTH {
        let (mut spread, length) = (numbers.map(|numbers| repeated(numbers, area)), count * area);
        let spread = spread.each_mut().map(|numbers| Address::new(numbers.as_mut_ptr()));
        return split(machine, images, length, &|images| {
            // SAFETY: the numbers are as long as an image, and no other task has these images.
            vectorize!(machine.isa, |_| unsafe {
                for start in images.map(|image| image * length) {
                    generate(machine.isa, [to.skip(start, T::DTYPE)], length, |at| {
                        [element(start + at, std::array::from_fn(|i| spread[i].get(at)))]
                    });
                }
            });
        });
    }
    split(machine, images * count, area, &|planes| {
        // SAFETY: no other task has these planes.
        vectorize!(machine.isa, |_| unsafe {
            for plane in planes {
                let (start, own) = (plane * area, numbers.map(|numbers| numbers[plane % count]));
                generate(machine.isa, [to.skip(start, T::DTYPE)], area, |at| {
                    [element(start + at, own)]
                });
            }
        });
    });
}

fn repeated<T: Copy>(numbers: &[T], times: usize) -> Vec<T> {
    numbers.iter().flat_map(|&number| std::iter::repeat_n(number, times)).collect()
}

/// Makes the inputs contiguous and of the working type. Those that are `whole` must have the first
/// one's shape, and the others an element for each channel.
fn stage<'a>(
    machine: &Machine,
    inputs: &[Operand<'a>],
    whole: fn(usize) -> bool,
) -> Result<Vec<Staged<'a>>> {
    let (shape, dtype) = (inputs[0].shape(), working(inputs[0].dtype()));
    let stage = |(at, x): (usize, &Operand<'a>)| {
        assert_eq!(x.shape(), if whole(at) { shape } else { &shape[1..2] });
        Staged::dense(machine, x, dtype)
    };
    inputs.iter().enumerate().map(stage).collect()
}
