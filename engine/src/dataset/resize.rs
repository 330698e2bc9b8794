//! Resizes images, without antialiasing.
//!
//! Positions and rounding are those of OpenCV, which MindSpore calls, so that a network sees the
//! bytes that it was trained on.

use std::slice;

use devices::{Array, DType, Device, Element, Result, ShapeText, TensorType, bail, error};
use eager::Runtime;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Interpolation {
    Nearest,
    Bilinear,
}

/// Gives host images of shape (count, height, width, channels) the height and width `size`.
pub fn resize(
    runtime: &Runtime,
    images: &Array,
    size: [usize; 2],
    interpolation: Interpolation,
) -> Result<Array> {
    let shape = ShapeText(images.shape());
    let &[count, height @ (1..), width @ (1..), channels @ (1..)] = images.shape() else {
        bail!(Value, "shape {shape} is not that of a batch of images that have pixels");
    };
    if size.contains(&0) {
        bail!(Value, "an image cannot be resized to {}", ShapeText(&size));
    }
    let run = match images.dtype() {
        DType::UInt8 => Plan::run::<u8>,
        DType::UInt16 => Plan::run::<u16>,
        DType::Int16 => Plan::run::<i16>,
        DType::Float32 => Plan::run::<f32>,
        DType::Float64 => Plan::run::<f64>,
        other => {
            bail!(Type, "images must be UInt8, UInt16, Int16, Float32 or Float64, not {other}")
        }
    };
    let machine = runtime.machine();
    let ty = TensorType::new(&[count, size[0], size[1], channels], images.dtype());
    let (source, target) = (machine.duplicate(images)?, machine.empty(&ty, Device::Cpu)?);
    let plan = Plan { from: [height, width], to: size, channels, interpolation };
    if count > 0 {
        runtime.run_sized(ty.count(), || run(&plan, &source, &target))?;
    }
    Ok(target)
}

struct Plan {
    from: [usize; 2],
    to: [usize; 2],
    channels: usize,
    interpolation: Interpolation,
}

/// The two inputs that one output mixes along an axis.
struct Tap<W> {
    at: [usize; 2],
    weights: [W; 2],
}

impl Plan {
    fn run<P: Pixel>(&self, source: &Array, target: &Array) -> Result<()> {
        let (input, output) = (source.operand(), target.operand());
        // SAFETY: both arrays are new, contiguous host arrays of `P` that nothing else can reach,
        // and zeroing makes every element of the second a valid `P`.
        let (input, output) = unsafe {
            output.first::<P>().write_bytes(0, output.count());
            let pixels = slice::from_raw_parts(input.first::<P>(), input.count());
            (pixels, slice::from_raw_parts_mut(output.first::<P>(), output.count()))
        };
        let channels = self.channels;
        let (line, new_line) = (self.from[1] * channels, self.to[1] * channels);
        let rows = table(self.to[0], |y| self.tap::<P>(0, y))?;
        let columns = table(new_line, |x| {
            let tap = self.tap::<P>(1, x / channels);
            Tap { at: tap.at.map(|at| at * channels + x % channels), ..tap }
        })?;
        let mut stretched = table(self.from[0] * new_line, |_| P::Sum::default())?;
        let images = input.chunks_exact(self.from[0] * line);
        for (image, result) in images.zip(output.chunks_exact_mut(self.to[0] * new_line)) {
            let results = result.chunks_exact_mut(new_line).zip(&rows);
            if self.interpolation == Interpolation::Nearest {
                results.for_each(|(to, row)| pick(&image[row.at[0] * line..], &columns, to));
                continue;
            }
            for (from, to) in image.chunks_exact(line).zip(stretched.chunks_exact_mut(new_line)) {
                stretch(from, &columns, to);
            }
            for (to, row) in results {
                blend(row.at.map(|y| &stretched[y * new_line..]), row.weights, to);
            }
        }
        Ok(())
    }

    fn tap<P: Pixel>(&self, axis: usize, index: usize) -> Tap<P::Sum> {
        let last = self.from[axis] - 1;
        let step = 1.0 / (self.to[axis] as f64 / self.from[axis] as f64);
        let place = match self.interpolation {
            Interpolation::Nearest => (index as f64 * step).floor() as f32,
            Interpolation::Bilinear => ((index as f64 + 0.5) * step - 0.5) as f32,
        };
        // Beyond the edge, a row mixes with itself and a column is copied. The two round apart.
        let place = if axis == 1 { place.clamp(0.0, last as f32) } else { place };
        let (before, share) = (place.floor(), place - place.floor());
        let at = [before, before + 1.0].map(|at| (at as usize).min(last));
        Tap { at, weights: [1.0 - share, share].map(P::weight) }
    }
}

fn table<T>(length: usize, entry: impl FnMut(usize) -> T) -> Result<Vec<T>> {
    let mut table = Vec::new();
    let no_room = |_| error!(Memory, "there is no room to resize to so large an image");
    table.try_reserve_exact(length).map_err(no_room)?;
    table.extend((0..length).map(entry));
    Ok(table)
}

fn pick<P: Pixel>(line: &[P], columns: &[Tap<P::Sum>], result: &mut [P]) {
    for (pixel, tap) in result.iter_mut().zip(columns) {
        *pixel = line[tap.at[0]];
    }
}

fn stretch<P: Pixel>(line: &[P], columns: &[Tap<P::Sum>], result: &mut [P::Sum]) {
    for (sum, tap) in result.iter_mut().zip(columns) {
        *sum = P::across([line[tap.at[0]], line[tap.at[1]]], tap.weights);
    }
}

fn blend<P: Pixel>([upper, lower]: [&[P::Sum]; 2], weights: [P::Sum; 2], result: &mut [P]) {
    for ((pixel, &upper), &lower) in result.iter_mut().zip(upper).zip(lower) {
        *pixel = P::down([upper, lower], weights);
    }
}

trait Pixel: Element {
    type Sum: Copy + Default;

    fn weight(share: f32) -> Self::Sum;
    fn across(pixels: [Self; 2], weights: [Self::Sum; 2]) -> Self::Sum;
    fn down(sums: [Self::Sum; 2], weights: [Self::Sum; 2]) -> Self;
}

/// Bytes are mixed in fixed point, with weights of 11 bits.
impl Pixel for u8 {
    type Sum = u16;

    fn weight(share: f32) -> u16 {
        (share * 2048.0).round_ties_even() as u16
    }

    #[inline(always)]
    fn across([a, b]: [u8; 2], [p, q]: [u16; 2]) -> u16 {
        ((u32::from(a) * u32::from(p) + u32::from(b) * u32::from(q)) >> 4) as u16
    }

    #[inline(always)]
    fn down([a, b]: [u16; 2], [p, q]: [u16; 2]) -> u8 {
        let high_half = |sum, weight| ((u32::from(sum) * u32::from(weight)) >> 16) as u16;
        ((high_half(a, p) + high_half(b, q) + 2) >> 2) as u8
    }
}

macro_rules! mixed_as_float {
    ($($pixel:ty: $sum:ty => $narrow:expr;)+) => {$(
        impl Pixel for $pixel {
            type Sum = $sum;

            fn weight(share: f32) -> $sum {
                share.into()
            }

            #[inline(always)]
            fn across([a, b]: [Self; 2], [p, q]: [$sum; 2]) -> $sum {
                <$sum>::from(a) * p + <$sum>::from(b) * q
            }

            #[inline(always)]
            fn down([a, b]: [$sum; 2], [p, q]: [$sum; 2]) -> Self {
                $narrow(a * p + b * q)
            }
        }
    )+};
}

mixed_as_float! {
    u16: f32 => |sum: f32| sum.round_ties_even() as u16;
    i16: f32 => |sum: f32| sum.round_ties_even() as i16;
    f32: f32 => std::convert::identity;
    f64: f64 => std::convert::identity;
}
