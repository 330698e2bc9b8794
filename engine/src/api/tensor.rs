//! The tensor of Rust programs: how one is made, and what it says of itself.

use std::fmt;

use devices::{DType, Result, TensorType, bail};

use super::arguments::call;
use super::{Ints, Operand, Runtime};
use crate::binding::{Arg, describe};

/// An array of numbers. A clone is the same tensor, and copies nothing.
///
/// Operators follow the rules that they follow in Python, and each gives a [`Result`]:
///
/// ```
/// # use sporeling_engine as engine;
/// use engine::{DType, ErrorKind, Runtime, Tensor};
///
/// let runtime = Runtime::new();
/// let a = Tensor::from_slice(&runtime, &[1f32, 2., 3., 4., 5., 6.], [2, 3])?;
/// let b = Tensor::ones(&runtime, [3], DType::Float32)?;
///
/// let c = (&a * 2.0 - &b)?;
/// assert_eq!(c.to_vec::<f32>()?, [1., 3., 5., 7., 9., 11.]);
/// assert_eq!(a.matmul(&a).unwrap_err().kind(), ErrorKind::Value);
/// # Ok::<(), engine::Error>(())
/// ```
#[derive(Clone)]
pub struct Tensor {
    runtime: Runtime,
    raw: eager::Tensor,
    ty: TensorType,
}

impl Tensor {
    /// A tensor whose every element is `value`.
    pub fn full(
        runtime: &Runtime,
        shape: impl Ints,
        value: impl Operand,
        dtype: DType,
    ) -> Result<Self> {
        call!(runtime, "full", shape, value, dtype)
    }

    /// A tensor of zeros.
    pub fn zeros(runtime: &Runtime, shape: impl Ints, dtype: DType) -> Result<Self> {
        Self::full(runtime, shape, 0, dtype)
    }

    /// A tensor of ones.
    pub fn ones(runtime: &Runtime, shape: impl Ints, dtype: DType) -> Result<Self> {
        Self::full(runtime, shape, 1, dtype)
    }

    /// The vector 0, 1, … up to but without `count`.
    pub fn arange(runtime: &Runtime, count: usize, dtype: DType) -> Result<Self> {
        call!(runtime, "arange", 0, count, 1, dtype)
    }

    /// Random numbers, uniform in `[0, 1)`.
    pub fn rand(runtime: &Runtime, shape: impl Ints, dtype: DType) -> Result<Self> {
        call!(runtime, "uniform", shape, 0.0, 1.0, dtype, Arg::None)
    }

    /// Random numbers from the standard normal distribution.
    pub fn randn(runtime: &Runtime, shape: impl Ints, dtype: DType) -> Result<Self> {
        call!(runtime, "normal", shape, 0.0, 1.0, dtype, Arg::None)
    }

    /// Joins tensors along an axis that they have.
    pub fn concat(tensors: &[&Self], axis: isize) -> Result<Self> {
        Self::join("concat", tensors, axis)
    }

    /// Joins tensors of one shape along a new axis.
    pub fn stack(tensors: &[&Self], axis: isize) -> Result<Self> {
        Self::join("stack", tensors, axis)
    }

    fn join(name: &str, tensors: &[&Self], axis: isize) -> Result<Self> {
        let Some(first) = tensors.first() else { bail!(Value, "{name} needs at least one tensor") };
        call!(first.runtime(), name, tensors, axis)
    }

    /// The size of each axis.
    pub fn shape(&self) -> &[usize] {
        &self.ty.shape
    }

    /// The type of the elements.
    pub fn dtype(&self) -> DType {
        self.ty.dtype
    }

    /// The number of axes.
    pub fn ndim(&self) -> usize {
        self.ty.rank()
    }

    /// The number of elements.
    pub fn size(&self) -> usize {
        self.ty.count()
    }

    /// The runtime on which to make tensors that are used with this one.
    pub fn runtime(&self) -> &Runtime {
        &self.runtime
    }

    #[doc(hidden)]
    pub fn from_raw(runtime: &Runtime, raw: eager::Tensor) -> Self {
        Self { runtime: runtime.clone(), ty: raw.ty(), raw }
    }

    pub(super) fn raw(&self) -> &eager::Tensor {
        &self.raw
    }
}

/// As Python's `repr` shows a tensor.
impl fmt::Display for Tensor {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match describe(self.runtime.session(), &self.raw) {
            Ok(text) => f.write_str(&text),
            Err(error) => write!(f, "<{} tensor: {}>", self.ty, error.headline()),
        }
    }
}

impl fmt::Debug for Tensor {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}
