//! Operators as methods: a row for each, which names its function in the table.

use devices::{DType, Result};

use super::arguments::call;
use super::{Ints, Operand, Tensor};
use crate::arg::wrap_axis;
use crate::binding::Arg;

macro_rules! methods {
    ($($(#[$doc:meta])+ $method:ident($($parameter:ident: $type:ty),*)
        = $function:ident($($argument:expr),*);)+) => {$(
        $(#[$doc])+
        pub fn $method(&self, $($parameter: $type),*) -> Result<Tensor> {
            call!(self.runtime(), stringify!($function), self $(, $argument)*)
        }
    )+};
}

macro_rules! unary {
    ($($name:ident),+) => {
        methods! {$(
            #[doc = concat!("Applies `", stringify!($name), "` to each element.")]
            $name() = $name();
        )+}
    };
}

macro_rules! binary {
    ($($name:ident),+) => {
        methods! {$(
            #[doc = concat!("Applies `", stringify!($name), "` to each pair of elements.")]
            $name(other: impl Operand) = $name(other);
        )+}
    };
}

macro_rules! reductions {
    ($($all:ident, $along:ident = $function:ident: $what:literal;)+) => {
        methods! {$(
            #[doc = concat!("The ", $what, " of all the elements.")]
            $all() = $function(Arg::None, false);
            #[doc = concat!("The ", $what, " along `axes`, which `keep_dims` keeps with size one.")]
            $along(axes: impl Ints, keep_dims: bool) = $function(axes, keep_dims);
        )+}
    };
}

/// Elementwise operators. Two operands broadcast, and are promoted to one type.
impl Tensor {
    unary!(abs, sign, square, sqrt, rsqrt, reciprocal, exp, expm1, log, log1p, erf);
    unary!(sin, cos, tan, tanh, floor, ceil, round, isnan, isfinite, logical_not);
    unary!(relu, sigmoid, silu, softplus);
    binary!(pow, maximum, minimum, logical_and, logical_or);
    binary!(equal, not_equal, less, less_equal, greater, greater_equal);

    methods! {
        /// The exact GELU of each element.
        gelu() = gelu(false);
        /// Limits each element to the range from `min` to `max`.
        clamp(min: impl Operand, max: impl Operand) = clamp(min, max);
        /// Takes from `then` where this tensor is true, and from `otherwise` elsewhere.
        select(then: impl Operand, otherwise: impl Operand) = select(then, otherwise);
        /// The elements converted to `dtype`.
        cast(dtype: DType) = cast(dtype);
        /// The same elements, through which no gradient flows.
        stop_gradient() = stop_gradient();
    }
}

/// Operators along axes. A negative axis counts from the end.
impl Tensor {
    reductions! {
        sum, sum_along = sum: "sum";
        prod, prod_along = prod: "product";
        mean, mean_along = mean: "mean";
        max, max_along = amax: "largest";
        min, min_along = amin: "smallest";
    }

    methods! {
        /// The index of the first largest element along `axis`, as `Int64`.
        argmax(axis: isize) = argmax(axis, false, DType::Int64);
        /// The index of the first smallest element along `axis`, as `Int64`.
        argmin(axis: isize) = argmin(axis, false, DType::Int64);
        /// The running sum along `axis`.
        cumsum(axis: isize) = cumsum(axis);
        /// The softmax along `axis`.
        softmax(axis: isize) = softmax(axis);
        /// The logarithm of the softmax along `axis`.
        log_softmax(axis: isize) = log_softmax(axis);
        /// The matrix product, with NumPy's rules for vectors and batches.
        matmul(other: &Tensor) = matmul(other);
    }
}

/// Operators that rearrange or pick elements. A negative axis counts from the end.
impl Tensor {
    methods! {
        /// The same elements in `shape`, where one size may be -1.
        reshape(shape: impl Ints) = reshape(shape);
        /// Puts the axes in `order`.
        permute(order: impl Ints) = transpose(order);
        /// Reverses the order of the axes, which transposes a matrix.
        t() = transpose(Arg::None);
        /// Exchanges two axes.
        swapaxes(first: isize, second: isize) = swapaxes(first, second);
        /// Adds an axis of size one.
        expand_dims(axis: isize) = expand_dims(axis);
        /// Removes those of `axes` whose size is one.
        squeeze(axes: impl Ints) = squeeze(axes);
        /// Repeats the elements to fill `shape`.
        broadcast_to(shape: impl Ints) = broadcast_to(shape);
        /// Picks the positions that `indices` lists along `axis`.
        gather(indices: &Tensor, axis: isize) = gather(indices, axis);
    }

    /// The `length` positions from `start` along `axis`.
    pub fn narrow(&self, axis: isize, start: usize, length: usize) -> Result<Tensor> {
        let axis = wrap_axis(axis as i64, self.ndim(), self.shape())?;
        let (mut starts, mut sizes) = (vec![0; self.ndim()], self.shape().to_vec());
        (starts[axis], sizes[axis]) = (start, length);
        call!(self.runtime(), "slice", self, starts, sizes)
    }
}
