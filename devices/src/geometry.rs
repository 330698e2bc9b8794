//! Shapes, and how a strided view maps indices to elements of a buffer.

use std::fmt;
use std::ops::Range;

use smallvec::SmallVec;

use crate::{DType, Result, bail, error};

pub type Shape = SmallVec<[usize; 4]>;
pub type Strides = SmallVec<[isize; 4]>;

/// The most axes that a tensor may have.
pub const MAX_RANK: usize = 32;

/// As `SmallVec::from_slice`, but with no call of `memcpy` for the few axes that most tensors have.
#[inline]
pub fn copied<T: Copy>(items: &[T]) -> SmallVec<[T; 4]> {
    match *items {
        [] => SmallVec::new(),
        [a] => SmallVec::from_buf_and_len([a; 4], 1),
        [a, b] => SmallVec::from_buf_and_len([a, b, b, b], 2),
        [a, b, c] => SmallVec::from_buf_and_len([a, b, c, c], 3),
        [a, b, c, d] => SmallVec::from_buf([a, b, c, d]),
        _ => SmallVec::from_slice(items),
    }
}

/// Shows a shape as Python shows a tuple.
pub struct ShapeText<'a, T = usize>(pub &'a [T]);

impl<T: fmt::Display> fmt::Display for ShapeText<'_, T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let sizes: Vec<String> = self.0.iter().map(T::to_string).collect();
        write!(f, "({}{})", sizes.join(", "), if sizes.len() == 1 { "," } else { "" })
    }
}

/// All that is known of a tensor before it is computed.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct TensorType {
    pub shape: Shape,
    pub dtype: DType,
}

impl TensorType {
    #[inline]
    pub fn new(shape: &[usize], dtype: DType) -> Self {
        Self { shape: copied(shape), dtype }
    }

    #[inline]
    pub fn rank(&self) -> usize {
        self.shape.len()
    }

    #[inline]
    pub fn count(&self) -> usize {
        self.shape.iter().product()
    }

    #[inline]
    pub fn bytes(&self) -> usize {
        self.count() * self.dtype.size()
    }

    /// Refuses a type whose strides would overflow, so that later arithmetic on it cannot.
    #[inline]
    pub fn check_size(&self) -> Result<()> {
        if self.rank() > MAX_RANK {
            bail!(Value, "a tensor has at most {MAX_RANK} axes, but this has {}", self.rank());
        }
        let span = self.shape.iter().try_fold(8isize, |bytes, &size| {
            isize::try_from(size.max(1)).ok().and_then(|size| bytes.checked_mul(size))
        });
        if span.is_none() {
            let (shape, bits) = (ShapeText(&self.shape), usize::BITS - 4);
            return Err(error!(Memory, "a tensor of shape {shape} is too large to address")
                .with_help(format!("here a tensor has fewer than 2^{bits} elements")));
        }
        Ok(())
    }
}

impl fmt::Display for TensorType {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}{:?}", self.dtype, self.shape)
    }
}

/// A set of a tensor's axes.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
pub struct Axes(u32);

impl Axes {
    pub fn all(rank: usize) -> Self {
        (0..rank).collect()
    }

    pub fn one(axis: usize) -> Self {
        Self(1 << axis)
    }

    #[inline]
    pub fn contains(self, axis: usize) -> bool {
        self.0 >> axis & 1 == 1
    }

    pub fn is_empty(self) -> bool {
        self.0 == 0
    }

    pub fn iter(self) -> impl Iterator<Item = usize> {
        (0..MAX_RANK).filter(move |&axis| self.contains(axis))
    }
}

impl FromIterator<usize> for Axes {
    fn from_iter<I: IntoIterator<Item = usize>>(axes: I) -> Self {
        Self(axes.into_iter().fold(0, |set, axis| set | 1 << axis))
    }
}

impl fmt::Debug for Axes {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_list().entries(self.iter()).finish()
    }
}

/// Index `i` is element `offset + i · strides` of a buffer. Strides may be zero or negative.
#[derive(Debug, PartialEq, Eq, Hash)]
pub struct Geometry {
    pub offset: usize,
    pub shape: Shape,
    pub strides: Strides,
}

/// `SmallVec` clones element by element, which shows in the cost of a tiny operator.
impl Clone for Geometry {
    #[inline]
    fn clone(&self) -> Self {
        Self { offset: self.offset, shape: copied(&self.shape), strides: copied(&self.strides) }
    }
}

impl Geometry {
    /// Row-major, from the start of the buffer.
    #[inline]
    pub fn contiguous(shape: &[usize]) -> Self {
        let mut strides = match shape.len() {
            rank @ ..=4 => Strides::from_buf_and_len([1; 4], rank),
            rank => Strides::from_elem(1, rank),
        };
        let mut step = 1;
        for (stride, &size) in strides.iter_mut().zip(shape).rev() {
            *stride = step;
            step *= size as isize;
        }
        Self { offset: 0, shape: copied(shape), strides }
    }

    #[inline]
    pub fn count(&self) -> usize {
        self.shape.iter().product()
    }

    #[inline]
    pub fn is_contiguous(&self) -> bool {
        is_row_major(&self.shape, &self.strides)
    }

    /// Whether several indices name one element, as after broadcasting.
    pub fn repeats_elements(&self) -> bool {
        self.shape.iter().zip(&self.strides).any(|(&size, &stride)| size > 1 && stride == 0)
    }

    /// The elements of the buffer from the first that the view reaches to the last.
    pub fn span(&self) -> Range<usize> {
        span(self.offset, &self.shape, &self.strides)
    }

    /// Keeps `count` indices of `axis`: `start`, `start + step` and so on.
    pub fn slice(mut self, axis: usize, start: usize, count: usize, step: isize) -> Self {
        if count > 0 && self.count() > 0 {
            self.offset = self.offset.wrapping_add_signed(start as isize * self.strides[axis]);
        }
        self.shape[axis] = count;
        if count > 1 {
            self.strides[axis] *= step;
        }
        self
    }

    /// Axis `i` of the result is axis `order[i]` of `self`.
    pub fn permute(&self, order: &[usize]) -> Self {
        Self {
            offset: self.offset,
            shape: order.iter().map(|&axis| self.shape[axis]).collect(),
            strides: order.iter().map(|&axis| self.strides[axis]).collect(),
        }
    }

    /// Repeats elements to fill `shape`, to which `self.shape` must broadcast.
    pub fn broadcast(&self, shape: &[usize]) -> Self {
        let mut strides = Strides::from_elem(0, shape.len());
        let added = shape.len() - self.shape.len();
        for (axis, &size) in self.shape.iter().enumerate() {
            if size == shape[added + axis] {
                strides[added + axis] = self.strides[axis];
            }
        }
        Self { offset: self.offset, shape: copied(shape), strides }
    }

    /// The same elements in the same order under `shape`, if strides can express that.
    pub fn reshape(&self, shape: &[usize]) -> Option<Self> {
        let mut result = Self { offset: self.offset, ..Self::contiguous(shape) };
        if self.is_contiguous() {
            return Some(result);
        }
        let old = self.shape.iter().copied().zip(self.strides.iter().copied());
        let mut old = old.rev().filter(|&(size, _)| size != 1);
        // A run is a stretch of old axes that steps evenly; new axes are carved from its fast end.
        let (mut run, mut stride) = (1, 1);
        for (axis, &size) in shape.iter().enumerate().rev() {
            while run % size != 0 {
                let (next_size, next_stride) = old.next()?;
                if run == 1 {
                    stride = next_stride;
                } else if next_stride != stride * run as isize {
                    return None;
                }
                run *= next_size;
            }
            result.strides[axis] = stride;
            stride *= size as isize;
            run /= size;
        }
        Some(result)
    }
}

#[inline]
pub(crate) fn is_row_major(shape: &[usize], strides: &[isize]) -> bool {
    let mut step = 1;
    for (&size, &stride) in shape.iter().zip(strides).rev() {
        if size != 1 && stride != step {
            return shape.contains(&0);
        }
        step *= size as isize;
    }
    true
}

pub(crate) fn span(offset: usize, shape: &[usize], strides: &[isize]) -> Range<usize> {
    if shape.contains(&0) {
        return 0..0;
    }
    let (mut first, mut last) = (offset, offset);
    for (&size, &stride) in shape.iter().zip(strides) {
        let end = if stride < 0 { &mut first } else { &mut last };
        *end = end.wrapping_add_signed((size as isize - 1) * stride);
    }
    first..last.wrapping_add(1)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn positions(view: &Geometry) -> Vec<isize> {
        let position = |mut index: usize| {
            let mut at = view.offset as isize;
            for (&size, &stride) in view.shape.iter().zip(&view.strides).rev() {
                at += (index % size) as isize * stride;
                index /= size;
            }
            at
        };
        (0..view.count()).map(position).collect()
    }

    #[test]
    fn a_reshaped_view_keeps_its_elements_in_order() {
        let columns = Geometry::contiguous(&[2, 3, 8]).slice(2, 7, 4, -2);
        for shape in [&[6, 4][..], &[24], &[3, 2, 1, 2, 2]] {
            let padded = Geometry::contiguous(&[2, 3, 8]).slice(2, 1, 4, 2);
            assert_eq!(positions(&padded.reshape(shape).unwrap()), positions(&padded));
        }
        assert_eq!(positions(&columns.reshape(&[6, 2, 2]).unwrap()), positions(&columns));
        assert_eq!(columns.reshape(&[24]), None);
        assert_eq!(Geometry::contiguous(&[2, 3]).permute(&[1, 0]).reshape(&[6]), None);
    }

    #[test]
    fn a_span_covers_negative_strides() {
        assert_eq!(Geometry::contiguous(&[4, 5]).slice(0, 2, 2, -1).span(), 5..15);
    }
}
