//! Copies between tensors and Rust's own containers.

use std::slice;

use devices::{Array, Bool, DType, Device, Result, ShapeText, TensorType, bail, bf16, error, f16};
use ndarray::{ArrayD, ArrayRef, Dimension};

use super::{Ints, Runtime, Tensor};

/// The Rust type of a [`DType`]'s elements.
pub trait Element: Stored {
    /// The type of a tensor that holds these.
    const DTYPE: DType;
}

/// Cannot be named outside the crate, which seals [`Element`].
pub trait Stored: Copy {
    type Raw: devices::Element;
    fn store(self) -> Self::Raw;
    fn load(raw: Self::Raw) -> Self;
}

impl<T: Stored> Element for T {
    const DTYPE: DType = <T::Raw as devices::Element>::DTYPE;
}

macro_rules! stored_as_they_are {
    ($($type:ty),+) => {$(
        impl Stored for $type {
            type Raw = Self;
            fn store(self) -> Self {
                self
            }
            fn load(raw: Self) -> Self {
                raw
            }
        }
    )+};
}

stored_as_they_are!(i8, i16, i32, i64, u8, u16, u32, u64, f16, bf16, f32, f64);

impl Stored for bool {
    type Raw = Bool;
    fn store(self) -> Bool {
        Bool(self.into())
    }
    fn load(raw: Bool) -> Self {
        raw.0 != 0
    }
}

impl Tensor {
    /// A tensor of `shape` that holds a copy of `values`, in row-major order.
    pub fn from_slice<T: Element>(
        runtime: &Runtime,
        values: &[T],
        shape: impl Ints,
    ) -> Result<Self> {
        Self::collect(runtime, &[values.len()], values)?.reshape(shape)
    }

    /// A tensor with no axes.
    pub fn scalar<T: Element>(runtime: &Runtime, value: T) -> Result<Self> {
        Self::collect(runtime, &[], [&value])
    }

    /// A copy of an `ndarray` array or view, whatever its layout.
    ///
    /// ```
    /// # use sporeling_engine as engine;
    /// use engine::{Runtime, Tensor, ndarray::array};
    ///
    /// let x = Tensor::from_ndarray(&Runtime::new(), &array![[1, 2], [3, 4]].t())?;
    /// assert_eq!((&x + 1)?.to_ndarray::<i32>()?, array![[2, 4], [3, 5]].into_dyn());
    /// # Ok::<(), engine::Error>(())
    /// ```
    pub fn from_ndarray<T: Element, D: Dimension>(
        runtime: &Runtime,
        array: &ArrayRef<T, D>,
    ) -> Result<Self> {
        Self::collect(runtime, array.shape(), array.iter())
    }

    /// `values` must give one value for each element.
    fn collect<'a, T: Element + 'a>(
        runtime: &Runtime,
        shape: &[usize],
        values: impl IntoIterator<Item = &'a T>,
    ) -> Result<Self> {
        let (session, ty) = (runtime.session(), TensorType::new(shape, T::DTYPE));
        let array = session.machine().empty(&ty, Device::Cpu)?;
        let first = array.operand().first::<T::Raw>();
        for (index, value) in (0..ty.count()).zip(values) {
            // SAFETY: the array is new and contiguous, and the index is below its count.
            unsafe { first.add(index).write(T::store(*value)) };
        }
        Ok(Self::from_raw(runtime, session.wrap(session.value(array))?))
    }

    /// The elements in row-major order. `T` must be the tensor's own type.
    pub fn to_vec<T: Element>(&self) -> Result<Vec<T>> {
        if T::DTYPE != self.dtype() {
            let (held, asked) = (self.dtype(), T::DTYPE);
            return Err(error!(Type, "the tensor holds {held}, not {asked}")
                .with_help(format!("convert it first, with cast(DType::{asked})")));
        }
        let array = self.contiguous_array()?;
        // SAFETY: the array is contiguous host memory with this many elements of this type, and
        // only this thread can reach it.
        let raw = unsafe { slice::from_raw_parts(array.operand().first::<T::Raw>(), self.size()) };
        Ok(raw.iter().copied().map(T::load).collect())
    }

    /// A copy as an `ndarray` array. `T` must be the tensor's own type.
    pub fn to_ndarray<T: Element>(&self) -> Result<ArrayD<T>> {
        ArrayD::from_shape_vec(self.shape(), self.to_vec()?).map_err(|cause| {
            error!(Value, "ndarray refuses the shape {}: {cause}", ShapeText(self.shape()))
        })
    }

    /// The only element. `T` must be the tensor's own type.
    pub fn item<T: Element>(&self) -> Result<T> {
        if self.size() != 1 {
            let shape = ShapeText(self.shape());
            bail!(Value, "only a tensor of one element is a number, but this has shape {shape}");
        }
        Ok(self.to_vec()?[0])
    }

    /// The elements on the host, for reading only.
    #[doc(hidden)]
    pub fn contiguous_array(&self) -> Result<Array> {
        let session = self.runtime().session();
        let array = session.fetch(self.raw(), "hands a tensor's value to Rust")?;
        if array.geometry().is_contiguous() {
            Ok(array)
        } else {
            session.machine().duplicate(&array)
        }
    }
}
