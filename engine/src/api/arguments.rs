//! Rust values as arguments of the table's functions.

use devices::{DType, Result, Scalar};

use super::{Runtime, Tensor};
use crate::binding::Arg;

/// What may stand beside a tensor in arithmetic: a tensor, a reference to one, the result of
/// another operator, or a number. As in Python, a number takes the tensor's type where it can.
pub trait Operand: Argument {}

/// A shape or some axes: one integer, or an array, slice or vector of them.
pub trait Ints: Argument {}

/// Cannot be named outside the crate, which seals the traits above.
pub trait Argument {
    fn into_arg(self, runtime: &Runtime) -> Result<Arg>;
}

pub trait Int: Argument + Copy {}

/// Calls a function of the table with Rust values.
macro_rules! call {
    ($runtime:expr, $name:expr $(, $argument:expr)*) => {{
        let runtime = $runtime;
        runtime.call($name, &[$($crate::api::arguments::Argument::into_arg($argument, runtime)?),*])
    }};
}
pub(super) use call;

macro_rules! plain {
    ($($($type:ty),+ => $convert:expr;)+) => {$($(
        impl Argument for $type {
            fn into_arg(self, _: &Runtime) -> Result<Arg> {
                let convert: fn(Self) -> Arg = $convert;
                Ok(convert(self))
            }
        }
    )+)+};
}

plain! {
    Arg => |arg| arg;
    DType => Arg::DType;
    bool, i64, f64 => |number| Arg::Scalar(number.into());
    f32 => |number| Arg::Scalar(f64::from(number).into());
    i32, isize => |int| Arg::Scalar(Scalar::Int(int as i64));
    usize => |int| Arg::Scalar(i64::try_from(int).map_or(Scalar::UInt(int as u64), Scalar::Int));
}

macro_rules! mark {
    ($marker:ident: $($type:ty),+) => {$(impl $marker for $type {})+};
}

mark!(Operand: Tensor, &Tensor, Result<Tensor>, bool, i32, i64, usize, f32, f64);
mark!(Int: i32, i64, isize, usize);
mark!(Ints: i32, i64, isize, usize);

impl Argument for &Tensor {
    fn into_arg(self, runtime: &Runtime) -> Result<Arg> {
        runtime.check_owns(self)?;
        Ok(Arg::Tensor(self.raw().clone()))
    }
}

impl Argument for Tensor {
    fn into_arg(self, runtime: &Runtime) -> Result<Arg> {
        Argument::into_arg(&self, runtime)
    }
}

impl Argument for Result<Tensor> {
    fn into_arg(self, runtime: &Runtime) -> Result<Arg> {
        self?.into_arg(runtime)
    }
}

macro_rules! lists {
    ($([$($length:ident)?] $type:ty),+) => {$(
        impl<T: Argument + Copy $(, const $length: usize)?> Argument for $type {
            fn into_arg(self, runtime: &Runtime) -> Result<Arg> {
                let items = self.iter().map(|&item| T::into_arg(item, runtime));
                items.collect::<Result<_>>().map(Arg::List)
            }
        }

        impl<T: Int $(, const $length: usize)?> Ints for $type {}
    )+};
}

lists!([N] [T; N], [N] &[T; N], [] &[T], [] Vec<T>, [] &Vec<T>);
