//! A sliding window over an axis that is cut: each rank borrows its neighbours' edges.

use devices::ranks::{Collective, Cut, Group};
use devices::{Slide, Sliding};

use super::prelude::*;
use crate::{Concat, Gather, GatherGrad, Range, Slice, SliceGrad, Span};

/// What stands in for the elements outside the image.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Outside {
    Zeros,
    /// The nearest element. A window that reaches past the edge also covers the edge, so its
    /// maximum, and the element that holds it, stay the same.
    Edge,
}

/// The halos of the height and the width, where those are cut.
pub struct Halos<'a> {
    axes: Vec<Halo<'a>>,
    /// How the window moves over what [`Self::spread`] gives.
    pub sliding: Sliding,
}

impl<'a> Halos<'a> {
    /// The height and the width carry factors 2 and 3.
    pub fn new(whole: Sliding, share: &'a Share, outside: Outside) -> Self {
        let halo = |axis: usize| {
            Some(Halo { axis, cut: share.cut(axis)?, slide: whole[axis - 2], outside })
        };
        let (axes, mut sliding): (Vec<_>, _) = ((2..4).filter_map(halo).collect(), whole);
        for halo in &axes {
            let (input, output) = (halo.reach(), halo.places());
            sliding[halo.axis - 2] = Slide { input, output, padding: [0; 2], ..halo.slide };
        }
        Self { axes, sliding }
    }

    pub fn is_empty(&self) -> bool {
        self.axes.is_empty()
    }

    /// Whether a window reaches past the image along a cut axis.
    pub fn meet_padding(&self) -> bool {
        self.axes.iter().any(|halo| pads(&halo.slide))
    }

    /// All that this rank's windows read, from its block of the images.
    pub fn spread<B: Builder>(&self, b: &B, x: &B::Value) -> Result<B::Value> {
        self.axes.iter().try_fold(x.clone(), |x, halo| halo.select(b, &halo.borrow(b, &x)?))
    }

    /// The transpose of [`Self::spread`]: adds each element to the one that it was read from.
    pub fn collect<B: Builder>(&self, b: &B, x: &B::Value) -> Result<B::Value> {
        self.axes.iter().try_fold(x.clone(), |x, halo| halo.hand_back(b, &halo.place(b, &x)?))
    }

    /// This rank's block of a whole plane with an element for each window.
    pub fn own_places<B: Builder>(&self, b: &B, whole: &B::Value) -> Result<B::Value> {
        self.axes.iter().try_fold(whole.clone(), |x, halo| b.own_block(&x, halo.axis, halo.cut))
    }
}

/// Whether some window reads outside the image.
pub fn pads(slide: &Slide) -> bool {
    slide.padding[0] > 0 || slide.reach(slide.output) > slide.input
}

struct Halo<'a> {
    axis: usize,
    cut: &'a Cut,
    slide: Slide,
    outside: Outside,
}

/// A part of the block of the rank `by` places earlier.
struct Loan {
    by: isize,
    in_lender: Span,
    /// Where it lies in the block with its margins.
    in_borrower: Span,
}

impl Halo<'_> {
    fn held(&self) -> usize {
        self.slide.input / self.cut.count()
    }

    fn places(&self) -> usize {
        self.slide.output / self.cut.count()
    }

    fn reach(&self) -> usize {
        self.slide.reach(self.places())
    }

    /// How much further into its block each rank's first window starts than the rank's before it.
    fn drift(&self) -> i64 {
        (self.places() * self.slide.stride) as i64 - self.held() as i64
    }

    /// The most that any rank needs before its block, and after it.
    fn margins(&self) -> [usize; 2] {
        let last = self.drift() * (self.cut.count() as i64 - 1);
        let padding = self.slide.padding[0] as i64;
        let after = last.max(0) - padding + self.reach() as i64 - self.held() as i64;
        [padding - last.min(0), after].map(|margin| usize::try_from(margin).unwrap_or(0))
    }

    /// In the order in which they lie, with the rank's own block among them.
    fn loans(&self) -> Vec<Loan> {
        let ([before, after], held) = (self.margins(), self.held());
        let width = |margin: usize, hop: usize| held.min(margin - (hop - 1) * held);
        let earlier = (1..=before.div_ceil(held))
            .rev()
            .map(|hop| (hop as isize, Span::of(held - width(before, hop), width(before, hop))));
        let later =
            (1..=after.div_ceil(held)).map(|hop| (-(hop as isize), Span::of(0, width(after, hop))));
        let mut end = 0;
        let loan = |(by, in_lender): (isize, Span)| {
            end += in_lender.count;
            Loan { by, in_lender, in_borrower: Span::of(end - in_lender.count, in_lender.count) }
        };
        earlier.chain([(0, Span::of(0, held))]).chain(later).map(loan).collect()
    }

    fn part<B: Builder>(&self, b: &B, x: &B::Value, span: Span) -> Result<B::Value> {
        if span.count == x.shape()[self.axis] {
            return Ok(x.clone());
        }
        b.apply(Slice::along(x.shape(), self.axis, span), &[x])
    }

    /// `x` at `span` of zeros that are `size` long.
    fn padded<B: Builder>(&self, b: &B, x: &B::Value, span: Span, size: usize) -> Result<B::Value> {
        if span.count == size {
            return Ok(x.clone());
        }
        let shape: Shape = spliced(x.shape(), self.axis, &[size]);
        b.apply(SliceGrad { slice: Slice::along(&shape, self.axis, span), shape }, &[x])
    }

    fn shift<B: Builder>(&self, b: &B, x: &B::Value, by: isize) -> Result<B::Value> {
        match by.unsigned_abs() {
            0 => Ok(x.clone()),
            hops if hops >= self.cut.count() => b.full(0, x.ty()),
            _ => b.communicate(Collective::Shift { group: Group::Mesh(self.cut.clone()), by }, x),
        }
    }

    /// The block with its margins.
    fn borrow<B: Builder>(&self, b: &B, x: &B::Value) -> Result<B::Value> {
        let fetch = |loan: &Loan| self.shift(b, &self.part(b, x, loan.in_lender)?, loan.by);
        match &self.loans().iter().map(fetch).collect::<Result<Vec<_>>>()?[..] {
            [own] => Ok(own.clone()),
            parts => b.apply(Concat { axis: self.axis }, &parts.iter().collect::<Vec<_>>()),
        }
    }

    /// The transpose of [`Self::borrow`].
    fn hand_back<B: Builder>(&self, b: &B, x: &B::Value) -> Result<B::Value> {
        let mut sum = None;
        for loan in self.loans() {
            let returned = self.shift(b, &self.part(b, x, loan.in_borrower)?, -loan.by)?;
            let term = self.padded(b, &returned, loan.in_lender, self.held())?;
            sum = Some(sum.map_or(Ok(term.clone()), |sum| b.add(&sum, &term))?);
        }
        Ok(sum.expect("a rank's own block is among the loans"))
    }

    /// Where the windows' elements lie in the block with its margins, if all ranks agree on that.
    fn common_span(&self) -> Option<Span> {
        let clamps = self.outside == Outside::Edge && pads(&self.slide);
        let start = || self.margins()[0] - self.slide.padding[0];
        (self.drift() == 0 && !clamps).then(|| Span::of(start(), self.reach()))
    }

    /// Where they lie on this rank.
    fn positions<B: Builder>(&self, b: &B) -> Result<B::Value> {
        let first = b.block_start(self.cut, (self.places() * self.slide.stride) as i64)?;
        let in_padded = b.add(&b.apply(Range::indices(self.reach()), &[])?, &first)?;
        let mut in_image = b.with(Binary::Sub, &in_padded, self.slide.padding[0] as f64)?;
        if self.outside == Outside::Edge {
            let last = (self.slide.input - 1) as f64;
            in_image = b.with(Binary::Minimum, &b.with(Binary::Maximum, &in_image, 0.0)?, last)?;
        }
        let in_block = b.sub(&in_image, &b.block_start(self.cut, self.held() as i64)?)?;
        b.with(Binary::Add, &in_block, self.margins()[0] as f64)
    }

    fn select<B: Builder>(&self, b: &B, x: &B::Value) -> Result<B::Value> {
        match self.common_span() {
            Some(span) => self.part(b, x, span),
            None => b.apply(Gather { axis: self.axis }, &[x, &self.positions(b)?]),
        }
    }

    /// The transpose of [`Self::select`].
    fn place<B: Builder>(&self, b: &B, x: &B::Value) -> Result<B::Value> {
        let size = self.held() + self.margins().iter().sum::<usize>();
        let (axis, shape) = (self.axis, spliced(x.shape(), self.axis, &[size]));
        match self.common_span() {
            Some(span) => self.padded(b, x, span, size),
            None => b.apply(GatherGrad { axis, shape }, &[x, &self.positions(b)?]),
        }
    }
}
