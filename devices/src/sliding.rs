//! What convolutions and pooling share: a window that slides over the last two of four axes.

use std::ops::Range;

/// Down the rows, then across the columns.
pub type Sliding = [Slide; 2];

/// How a window moves along one axis. No size, stride or dilation is zero.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Slide {
    /// The length of the axis, without padding.
    pub input: usize,
    /// How many places the window takes. The last may reach past the padding.
    pub output: usize,
    /// How many elements, or taps, the window reads.
    pub size: usize,
    pub stride: usize,
    pub dilation: usize,
    /// Before the axis and after it.
    pub padding: [usize; 2],
}

impl Slide {
    /// How much of the padded axis the window covers in `places` places.
    pub fn reach(&self, places: usize) -> usize {
        (places - 1) * self.stride + (self.size - 1) * self.dilation + 1
    }

    /// The part of the padded axis that is not padding.
    pub(crate) fn inside(&self) -> Range<usize> {
        self.padding[0]..self.padding[0] + self.input
    }

    /// Where in the axis a tap that is not padding lies when the window is at `place`.
    pub(crate) fn position(&self, place: usize, tap: usize) -> usize {
        place * self.stride + tap * self.dilation - self.padding[0]
    }

    /// The taps that fall in `part` of the padded axis when the window is at `place`.
    pub(crate) fn taps_in(&self, place: usize, part: Range<usize>) -> Range<usize> {
        let start = place * self.stride;
        let before = |end: usize| end.saturating_sub(start).div_ceil(self.dilation).min(self.size);
        before(part.start)..before(part.end)
    }
}

/// A tensor of a convolution. Each can be computed from the other two, which come in this order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum ConvolutionPart {
    /// `[images, channels, height, width]`. Computing it gives its gradient.
    Input,
    /// `[filters, channels / groups, height, width]`. Computing it gives its gradient.
    Weight,
    /// `[images, filters, height, width]`.
    Output,
}

impl ConvolutionPart {
    /// The parts from which this one is computed.
    pub fn sources(self) -> [Self; 2] {
        match self {
            Self::Input => [Self::Weight, Self::Output],
            Self::Weight => [Self::Input, Self::Output],
            Self::Output => [Self::Input, Self::Weight],
        }
    }
}

/// What is made of each window. Its maximum is its first NaN, or else its first largest element.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum PoolKind {
    /// Minus infinity where the window holds only padding.
    Max,
    /// Where the maximum lies in its plane, as `Int64`, or -1.
    MaxPosition,
    /// Adds each element of the second input to the place of its window's maximum in the first.
    MaxSpread,
    /// The element of the second input at the place of the maximum in the first.
    MaxPick,
    Mean(Divisor),
    /// Shares each element of the input out among the places of its window.
    MeanSpread(Divisor),
}

impl PoolKind {
    /// Whether the result has the size of the planes, and not an element for each window.
    pub fn spreads(self) -> bool {
        matches!(self, Self::MaxSpread | Self::MeanSpread(_))
    }
}

/// What a window's sum is divided by.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Divisor {
    /// How many of its taps are not padding.
    Inside,
    /// How many of its taps lie in the padded plane.
    Padded,
    Fixed(usize),
}
