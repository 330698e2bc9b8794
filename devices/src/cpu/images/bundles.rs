//! Moves elements between planes and bundles. A bundle holds the same pixel of several planes,
//! one in each lane of a vector.

use crate::DType;
use crate::cpu::Isa;
use crate::cpu::memory::{Address, with_bits};
#[cfg(target_arch = "x86_64")]
use crate::cpu::{
    isa::vectorize,
    plane::{SIDE, piece, pieces, shuffle},
};

/// `count` runs of `length` contiguous elements, `pitch` apart. Neither number is zero.
#[derive(Clone, Copy)]
pub struct Planes {
    pub first: Address,
    pub count: usize,
    pub length: usize,
    pub pitch: usize,
}

/// The form of bundles, and the instructions that move them.
#[derive(Clone, Copy)]
pub struct Bundling {
    pub isa: Isa,
    pub dtype: DType,
    pub lanes: usize,
}

impl Bundling {
    /// Lanes beyond the last plane repeat it.
    ///
    /// # Safety
    /// The planes must be readable and at most as many as the lanes, and `bundles` must have room
    /// for `planes.length` bundles elsewhere.
    pub unsafe fn join(self, planes: Planes, bundles: Address) {
        let (Planes { first, count, length, pitch }, lanes) = (planes, self.lanes);
        let start = move |lane: usize| lane.min(count - 1) * pitch;
        #[cfg(target_arch = "x86_64")]
        if let Some(simd) = self.shuffler(length) {
            let (from, to) = (first.cast::<f32>(), bundles.cast::<f32>());
            // SAFETY: each square lies inside the planes, and inside the bundles.
            return vectorize!(self.isa, |_| unsafe {
                for lane in (0..lanes).step_by(SIDE) {
                    let starts: [_; SIDE] = std::array::from_fn(|i| from.add(start(lane + i)));
                    pieces(
                        length,
                        #[inline(always)]
                        |at| {
                            let square = std::array::from_fn(|i| *piece(starts[i].add(at)));
                            for (i, line) in shuffle(simd, square).into_iter().enumerate() {
                                *piece(to.add((at + i) * lanes + lane)) = line;
                            }
                        },
                    );
                }
            });
        }
        with_bits!(self.dtype, T => for lane in 0..lanes {
            for at in 0..length {
                // SAFETY: the caller's promise.
                unsafe { bundles.set::<T>(at * lanes + lane, first.get(start(lane) + at)) };
            }
        });
    }

    /// # Safety
    /// As for [`Self::join`], but the bundles are read and the planes written.
    pub unsafe fn part(self, bundles: Address, planes: Planes) {
        let (Planes { first, count, length, pitch }, lanes) = (planes, self.lanes);
        #[cfg(target_arch = "x86_64")]
        if let Some(simd) = self.shuffler(length) {
            let (from, to) = (bundles.cast::<f32>(), first.cast::<f32>());
            // SAFETY: each square lies inside the bundles, and only lanes with a plane are stored.
            return vectorize!(self.isa, |_| unsafe {
                for lane in (0..count).step_by(SIDE) {
                    pieces(
                        length,
                        #[inline(always)]
                        |at| {
                            let line = |i: usize| *piece(from.add((at + i) * lanes + lane));
                            let square = shuffle(simd, std::array::from_fn(line));
                            for (i, line) in square.into_iter().enumerate() {
                                if lane + i < count {
                                    *piece(to.add((lane + i) * pitch + at)) = line;
                                }
                            }
                        },
                    );
                }
            });
        }
        with_bits!(self.dtype, T => for lane in 0..count {
            for at in 0..length {
                // SAFETY: the caller's promise.
                unsafe { first.set::<T>(lane * pitch + at, bundles.get(at * lanes + lane)) };
            }
        });
    }

    /// The instructions that transpose in registers, if they suit planes of `length`.
    #[cfg(target_arch = "x86_64")]
    fn shuffler(self, length: usize) -> Option<pulp::x86::V3> {
        let suits = self.dtype.size() == 4 && length >= SIDE && self.lanes.is_multiple_of(SIDE);
        self.isa.avx2().filter(|_| suits)
    }
}
