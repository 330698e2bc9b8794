//! The frame of kernels that treat each plane alone: it bundles planes, and walks their windows.

use std::ops::Range;
use std::slice;

use super::bundles::{Bundling, Planes};
use super::try_split;
use crate::cpu::memory::{Address, scratch};
use crate::cpu::number::Float;
use crate::{Array, Machine, Operand, Result, Slide, Sliding};

pub const LANES: usize = 8;

pub type Bundle<T> = [T; LANES];

/// Makes a bundle lane by lane, in a form that becomes vector code.
#[inline(always)]
pub fn lanewise<T: Copy>(lane: impl Fn(usize) -> T) -> Bundle<T> {
    [lane(0), lane(1), lane(2), lane(3), lane(4), lane(5), lane(6), lane(7)]
}

/// Fills bundled output planes from the bundled planes of each input.
pub type Work<'a, T> = dyn Fn(&[&[Bundle<T>]], &mut [Bundle<T>]) + Sync + 'a;

/// Runs `work` on all planes, with an output that starts as zeros. The operands are contiguous,
/// not empty and of type `T`, and have the same two leading axes.
pub fn by_planes<T: Float>(
    machine: &Machine,
    inputs: &[&Operand],
    out: &Operand,
    work: &Work<T>,
) -> Result<()> {
    let fits = |x: &&Operand| x.shape()[..2] == out.shape()[..2] && x.dtype() == T::DTYPE;
    assert!(inputs.iter().chain([&out]).all(|x| fits(x) && x.is_contiguous()));
    let bundling = Bundling { isa: machine.isa, dtype: T::DTYPE, lanes: LANES };
    let count = out.shape()[0] * out.shape()[1];
    let area = |x: &Operand| x.count() / count;
    let planes = |x: &Operand, set: usize| Planes {
        first: Address::of(x).skip(set * LANES * area(x), T::DTYPE),
        count: LANES.min(count - set * LANES),
        length: area(x),
        pitch: area(x),
    };
    let cost = inputs.iter().chain([&out]).map(|x| 2 * LANES * area(x)).sum();
    try_split(machine, count.div_ceil(LANES), cost, &|sets| {
        let room = |x: &Operand| scratch(machine, &[area(x), LANES], T::DTYPE, x);
        let held = inputs.iter().map(|x| room(x)).collect::<Result<Vec<Array>>>()?;
        let result = room(out)?;
        let target = Address::of(&result.operand());
        for set in sets {
            // SAFETY: each array has a bundle for each pixel, all written before they are read,
            // and no other task has these planes.
            unsafe {
                let bundled = |(x, array): (&&Operand, &Array)| {
                    let first = Address::of(&array.operand());
                    bundling.join(planes(x, set), first);
                    slice::from_raw_parts(first.cast::<Bundle<T>>(), area(x))
                };
                let inputs: smallvec::SmallVec<[_; 2]> =
                    inputs.iter().zip(&held).map(bundled).collect();
                target.cast::<Bundle<T>>().write_bytes(0, area(out));
                work(&inputs, slice::from_raw_parts_mut(target.cast(), area(out)));
                bundling.part(target, planes(out, set));
            }
        }
        Ok(())
    })
}

/// A window's place along one axis.
pub struct Place {
    /// The taps that are not padding.
    pub taps: Range<usize>,
    /// How many taps lie in the padded axis.
    pub padded: usize,
    /// The offset in the plane of the first of `taps`.
    start: usize,
}

/// Every window of a plane.
pub struct Windows {
    places: [Vec<Place>; 2],
    /// From one tap to the next, in the plane.
    steps: [usize; 2],
    width: usize,
}

#[derive(Clone, Copy)]
pub struct Window<'a> {
    /// The window's number in row-major order.
    pub index: usize,
    pub places: [&'a Place; 2],
    steps: [usize; 2],
    width: usize,
}

impl Windows {
    pub fn new([down, across]: &Sliding) -> Self {
        let places = |slide: &Slide, pitch: usize| {
            let place = |place: usize| {
                let taps = slide.taps_in(place, slide.inside());
                let padded = slide.taps_in(place, 0..slide.inside().end + slide.padding[1]).len();
                let first = place * slide.stride + taps.start * slide.dilation;
                Place { taps, padded, start: first.saturating_sub(slide.padding[0]) * pitch }
            };
            (0..slide.output).map(place).collect()
        };
        Self {
            places: [places(down, across.input), places(across, 1)],
            steps: [down.dilation * across.input, across.dilation],
            width: across.size,
        }
    }

    #[inline(always)]
    pub fn each(&self, mut visit: impl FnMut(Window)) {
        let (steps, width, mut index) = (self.steps, self.width, 0);
        for row in &self.places[0] {
            for column in &self.places[1] {
                visit(Window { index, places: [row, column], steps, width });
                index += 1;
            }
        }
    }
}

impl Window<'_> {
    /// Visits the taps that are not padding, each with its offset in the plane and its number.
    #[inline(always)]
    pub fn each(self, mut visit: impl FnMut(usize, usize)) {
        let [row, column] = self.places;
        let mut start = row.start + column.start;
        for down in row.taps.clone() {
            let mut at = start;
            for across in column.taps.clone() {
                crate::cpu::rows::keep_loop();
                visit(at, down * self.width + across);
                at += self.steps[1];
            }
            start += self.steps[0];
        }
    }
}

/// Runs `$body` for each window or tap, marked for inlining so that it becomes vector code.
macro_rules! each {
    ($all:expr, |$($name:pat_param),+| $body:expr) => {
        $all.each(
            #[inline(always)]
            |$($name),+| $body,
        )
    };
}
pub(super) use each;
