//! Walks the windows of a plane, and the taps of each that are not padding.

use std::ops::Range;

use crate::cpu::rows::keep_loop;
use crate::{Slide, Sliding};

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
}

#[derive(Clone, Copy)]
pub struct Window<'a> {
    /// The window's number in row-major order.
    pub index: usize,
    pub places: [&'a Place; 2],
    steps: [usize; 2],
}

impl Windows {
    pub fn new([down, across]: &Sliding) -> Self {
        let places = |slide: &Slide, pitch: usize| {
            let place = |place: usize| {
                let taps = slide.taps_in(place, slide.inside());
                let padded = slide.taps_in(place, 0..slide.inside().end + slide.padding[1]).len();
                let start = taps.clone().next().map_or(0, |tap| slide.position(place, tap) * pitch);
                Place { taps, padded, start }
            };
            (0..slide.output).map(place).collect()
        };
        Self {
            places: [places(down, across.input), places(across, 1)],
            steps: [down.dilation * across.input, across.dilation],
        }
    }

    #[inline(always)]
    pub fn each(&self, mut visit: impl FnMut(Window)) {
        let (steps, mut index) = (self.steps, 0);
        for row in &self.places[0] {
            for column in &self.places[1] {
                visit(Window { index, places: [row, column], steps });
                index += 1;
            }
        }
    }
}

impl Window<'_> {
    /// Visits the offset in the plane of each tap that is not padding.
    #[inline(always)]
    pub fn each(self, mut visit: impl FnMut(usize)) {
        let [row, column] = self.places;
        let mut start = row.start + column.start;
        for _ in row.taps.clone() {
            let mut at = start;
            for _ in column.taps.clone() {
                keep_loop();
                visit(at);
                at += self.steps[1];
            }
            start += self.steps[0];
        }
    }
}

/// Runs `$body` for each window or tap, marked for inlining so that it becomes vector code.
macro_rules! each {
    ($all:expr, |$name:ident| $body:expr) => {
        $all.each(
            #[inline(always)]
            |$name| $body,
        )
    };
}
pub(super) use each;
