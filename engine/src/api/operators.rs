//! `+`, `-`, `*`, `/` and negation.
//!
//! Each gives a `Result`, which may stand beside a tensor, as in `(&a * 2.0 + &b)?`.

use std::ops::{Add, Div, Mul, Neg, Sub};

use devices::Result;

use super::arguments::call;
use super::{Operand, Tensor};

macro_rules! arithmetic {
    ($($operator:ident $method:ident),+) => {$(
        arithmetic!(@after_tensor $operator $method: Tensor, &Tensor);
        // With one type of each kind, the compiler needs no suffix on a literal.
        arithmetic!(@before_tensor $operator $method: Result<Tensor>, f64, i64);
    )+};
    (@after_tensor $operator:ident $method:ident: $($left:ty),+) => {$(
        impl<T: Operand> $operator<T> for $left {
            type Output = Result<Tensor>;
            fn $method(self, other: T) -> Result<Tensor> {
                call!(self.runtime(), stringify!($method), self.borrowed(), other)
            }
        }
    )+};
    (@before_tensor $operator:ident $method:ident: $($left:ty),+) => {$(
        impl $operator<&Tensor> for $left {
            type Output = Result<Tensor>;
            fn $method(self, other: &Tensor) -> Result<Tensor> {
                call!(other.runtime(), stringify!($method), self, other)
            }
        }

        impl $operator<Tensor> for $left {
            type Output = Result<Tensor>;
            fn $method(self, other: Tensor) -> Result<Tensor> {
                $operator::$method(self, &other)
            }
        }
    )+};
}

arithmetic!(Add add, Sub sub, Mul mul, Div div);

impl Tensor {
    /// One spelling for a tensor and for a reference to one.
    fn borrowed(&self) -> &Self {
        self
    }
}

impl Neg for &Tensor {
    type Output = Result<Tensor>;
    fn neg(self) -> Result<Tensor> {
        call!(self.runtime(), "neg", self)
    }
}

impl Neg for Tensor {
    type Output = Result<Tensor>;
    fn neg(self) -> Result<Tensor> {
        -&self
    }
}
