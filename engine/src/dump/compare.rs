//! Pairs the kernels of two runs, and compares their tensors.
//!
//! Invariant: two kernels are paired only if they compute the same value of the program. A name is
//! proof of that within one mode. Passes renumber kernels, so across modes it takes more.

use std::collections::{HashMap, VecDeque};

use devices::{Array, DType, Scalar, ShapeText};
use formats::dump::{Figure, Statistics, elements};

use super::read::{Kernel, Saved};
use super::show::number;

/// As in NumPy's `allclose`, except that NaN equals NaN and integers must be equal.
#[derive(Clone, Copy)]
pub struct Tolerance {
    pub relative: f64,
    pub absolute: f64,
}

/// For each kernel of `a`, the position of its counterpart in `b`.
pub fn pair(a: &[Kernel], b: &[Kernel]) -> Vec<Option<usize>> {
    let modes = |kernels: &[Kernel]| {
        let entries = || kernels.iter().filter_map(|kernel| kernel.entry.as_ref());
        [true, false].map(|mode| entries().any(|entry| entry.is_compiled == mode))
    };
    let is_indexed = a.iter().chain(b).all(|kernel| kernel.entry.is_some());
    let across_modes = is_indexed && modes(a) != modes(b);
    let (ours, theirs) = (groups(a, across_modes), groups(b, across_modes));
    let mut counterparts = vec![None; a.len()];
    for (group, ours) in ours {
        let Some(theirs) = theirs.get(&group) else { continue };
        let pairs = || ours.iter().zip(theirs).filter(|(x, y)| role(&a[**x]) == role(&b[**y]));
        if !across_modes || pairs().count() == ours.len().max(theirs.len()) {
            pairs().for_each(|(&at, &other)| counterparts[at] = Some(other));
        }
    }
    counterparts
}

/// The operator whose result the kernel gives. A product with a bias ends as `BiasAdd` does.
fn role(kernel: &Kernel) -> &str {
    match (&kernel.file_name.operator[..], &kernel.entry) {
        ("MatMul", Some(entry)) if entry.inputs == 3 => "BiasAdd",
        (operator, _) => operator,
    }
}

/// The positions of the kernels that are paired in their order.
fn groups(kernels: &[Kernel], across_modes: bool) -> HashMap<String, Vec<usize>> {
    let mut groups: HashMap<_, Vec<_>> = HashMap::new();
    for (at, kernel) in kernels.iter().enumerate() {
        let group = match kernel.name().rsplit_once('/').filter(|_| across_modes) {
            // A graph may compute forward values again inside a gradient, so it is taken whole.
            Some((scope, _)) if scope.starts_with("Gradients/") => scope.into(),
            Some((scope, _)) => format!("{scope}/{}", role(kernel)),
            None => kernel.file_name.name.clone(),
        };
        groups.entry(group).or_default().push(at);
    }
    groups
}

/// Whether the inputs of the two correspond, as their outputs do. MindSpore, which writes no index,
/// orders some inputs in another way.
pub fn share_inputs(a: &Kernel, b: &Kernel) -> bool {
    a.file_name.operator == b.file_name.operator && a.entry.is_some() == b.entry.is_some()
}

impl Tolerance {
    fn accepts(self, a: f64, b: f64) -> bool {
        let is_near = (a - b).abs() <= self.absolute + self.relative * b.abs();
        a == b || (a.is_nan() && b.is_nan()) || (is_near && a.is_finite() && b.is_finite())
    }

    /// How two tensors differ, if they do.
    pub(super) fn difference(self, a: &Saved, b: &Saved) -> Option<String> {
        let (ours, theirs) = (&a.statistics.ty, &b.statistics.ty);
        if ours.shape != theirs.shape {
            return Some(format!("{ours} in A, but {theirs} in B"));
        }
        match (&a.array, &b.array) {
            (Some(a), Some(b)) => self.between_arrays(a, b),
            _ => self.between_figures(&a.statistics, &b.statistics),
        }
    }

    fn between_arrays(self, a: &Array, b: &Array) -> Option<String> {
        let is_exact = a.dtype() == b.dtype() && !a.dtype().is_float();
        let (mut count, mut worst) = (0, None::<(f64, usize, Scalar, Scalar)>);
        for (at, (x, y)) in elements(a).zip(elements(b)).enumerate() {
            if x == y || (!is_exact && self.accepts(x.to_f64(), y.to_f64())) {
                continue;
            }
            count += 1;
            let gap = (x.to_f64() - y.to_f64()).abs();
            if worst.is_none_or(|(widest, ..)| gap.total_cmp(&widest).is_gt()) {
                worst = Some((gap, at, x, y));
            }
        }
        let (_, at, x, y) = worst?;
        let (total, index) = (a.geometry().count(), index_of(at, a.shape()));
        let (x, y, index) = (element(x, a.dtype()), element(y, b.dtype()), ShapeText(&index));
        Some(format!("{count} of {total} elements differ, most at {index}: {x} in A, {y} in B"))
    }

    /// The counts of signs and zeros are left out, since rounding changes them.
    fn between_figures(self, a: &Statistics, b: &Statistics) -> Option<String> {
        use Figure::*;
        let differs = |figure: Figure| {
            let (x, y) = (a.get(figure)?, b.get(figure)?);
            let is_count = matches!(figure, Nans | NegativeInfinities | PositiveInfinities);
            let agrees = if is_count { x == y } else { self.accepts(x, y) };
            (!agrees)
                .then(|| format!("'{}' is {} in A, {} in B", figure.column(), number(x), number(y)))
        };
        [Nans, NegativeInfinities, PositiveInfinities, Max, Min, Mean, Norm]
            .into_iter()
            .find_map(differs)
    }
}

/// With as many digits as tell it from its neighbours.
fn element(value: Scalar, dtype: DType) -> String {
    match dtype.is_float() && dtype != DType::Float64 {
        true => format!("{:?}", value.to_f64() as f32),
        false => format!("{value:?}"),
    }
}

fn index_of(mut position: usize, shape: &[usize]) -> Vec<usize> {
    let mut index = VecDeque::new();
    for &size in shape.iter().rev() {
        index.push_front(position % size);
        position /= size;
    }
    index.into()
}
