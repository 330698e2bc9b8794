//! Where gradients and compositions emit their operators: the dispatcher, or a graph.

use devices::{Axes, Binary, DType, Reduction, Result, Scalar, Shape, TensorType, Unary};
use smallvec::SmallVec;

use crate::{BroadcastTo, Cast, Fill, Op, Reduce, Reshape, Select, Transpose};

pub type Values<V> = SmallVec<[V; 2]>;

pub trait Typed: Clone {
    fn ty(&self) -> &TensorType;

    #[inline]
    fn shape(&self) -> &[usize] {
        &self.ty().shape
    }

    #[inline]
    fn rank(&self) -> usize {
        self.ty().rank()
    }

    #[inline]
    fn dtype(&self) -> DType {
        self.ty().dtype
    }
}

/// The methods that change a type or a shape emit nothing where nothing would change.
pub trait Builder {
    type Value: Typed;

    fn emit(&self, op: Op, inputs: &[&Self::Value]) -> Result<Values<Self::Value>>;

    /// Emits an operator that has one output.
    #[inline]
    fn apply(&self, op: impl Into<Op>, inputs: &[&Self::Value]) -> Result<Self::Value> {
        Ok(self.emit(op.into(), inputs)?.pop().expect("the operator has an output"))
    }

    fn scalar(&self, value: Scalar, dtype: DType) -> Result<Self::Value> {
        self.apply(Fill { value, ty: TensorType::new(&[], dtype) }, &[])
    }

    fn full(&self, value: impl Into<Scalar>, ty: &TensorType) -> Result<Self::Value> {
        self.apply(Fill { value: value.into(), ty: ty.clone() }, &[])
    }

    /// A 0-d value of `like`'s element type.
    fn number(&self, value: f64, like: &Self::Value) -> Result<Self::Value> {
        self.scalar(value.into(), like.dtype())
    }

    /// `op(x, number)`.
    fn with(&self, op: Binary, x: &Self::Value, number: f64) -> Result<Self::Value> {
        self.apply(op, &[x, &self.number(number, x)?])
    }

    /// `number - x`.
    fn taken_from(&self, number: f64, x: &Self::Value) -> Result<Self::Value> {
        self.sub(&self.number(number, x)?, x)
    }

    fn unary(&self, op: Unary, x: &Self::Value) -> Result<Self::Value> {
        self.apply(op, &[x])
    }

    fn add(&self, x: &Self::Value, y: &Self::Value) -> Result<Self::Value> {
        self.apply(Binary::Add, &[x, y])
    }

    fn sub(&self, x: &Self::Value, y: &Self::Value) -> Result<Self::Value> {
        self.apply(Binary::Sub, &[x, y])
    }

    fn mul(&self, x: &Self::Value, y: &Self::Value) -> Result<Self::Value> {
        self.apply(Binary::Mul, &[x, y])
    }

    fn div(&self, x: &Self::Value, y: &Self::Value) -> Result<Self::Value> {
        self.apply(Binary::Div, &[x, y])
    }

    fn select(&self, test: &Self::Value, x: &Self::Value, y: &Self::Value) -> Result<Self::Value> {
        self.apply(Select, &[test, x, y])
    }

    /// `x` where `test` holds, and zero elsewhere, even if `x` is not finite there.
    fn masked(&self, test: &Self::Value, x: &Self::Value) -> Result<Self::Value> {
        self.select(test, x, &self.number(0.0, x)?)
    }

    #[inline]
    fn cast(&self, x: &Self::Value, dtype: DType) -> Result<Self::Value> {
        if x.dtype() == dtype { Ok(x.clone()) } else { self.apply(Cast { dtype }, &[x]) }
    }

    /// Casts 16-bit floats up, so that a chain of operators rounds only once.
    fn widen(&self, x: &Self::Value) -> Result<Self::Value> {
        let narrow = matches!(x.dtype(), DType::Float16 | DType::BFloat16);
        self.cast(x, if narrow { DType::Float32 } else { x.dtype() })
    }

    fn reshape(&self, x: &Self::Value, shape: &[usize]) -> Result<Self::Value> {
        if x.shape() == shape {
            return Ok(x.clone());
        }
        self.apply(Reshape { shape: Shape::from_slice(shape) }, &[x])
    }

    fn broadcast(&self, x: &Self::Value, shape: &[usize]) -> Result<Self::Value> {
        if x.shape() == shape {
            return Ok(x.clone());
        }
        self.apply(BroadcastTo { shape: Shape::from_slice(shape) }, &[x])
    }

    fn transpose(&self, x: &Self::Value, order: &[usize]) -> Result<Self::Value> {
        if order.iter().copied().eq(0..x.rank()) {
            return Ok(x.clone());
        }
        self.apply(Transpose { order: Shape::from_slice(order) }, &[x])
    }

    fn sum(&self, x: &Self::Value, axes: Axes, keep_dims: bool) -> Result<Self::Value> {
        if axes.is_empty() {
            return Ok(x.clone());
        }
        self.apply(Reduce { reduction: Reduction::Sum, axes, keep_dims }, &[x])
    }

    /// Undoes broadcasting: adds up the elements of `x` that came from one element of `shape`.
    fn sum_to(&self, x: &Self::Value, shape: &[usize]) -> Result<Self::Value> {
        let added = x.rank() - shape.len();
        let grown = |&axis: &usize| axis < added || shape[axis - added] != x.shape()[axis];
        let axes = (0..x.rank()).filter(grown).collect();
        self.reshape(&self.sum(x, axes, added == 0)?, shape)
    }
}
