//! Arguments as a dynamic language passes them, and their conversion to what operators take.

use devices::{Axes, DType, MAX_RANK, Result, Scalar, Shape, ShapeText, bail, error};
use eager::{Session, Stream, Tensor, Value};

use crate::from_arg;

#[derive(Clone)]
pub enum Arg {
    None,
    Scalar(Scalar),
    Tensor(Tensor),
    DType(DType),
    Text(String),
    List(Vec<Arg>),
    /// Start, stop and step.
    Slice(Box<[Option<i64>; 3]>),
    Ellipsis,
}

impl Arg {
    /// What an error calls it.
    pub fn kind(&self) -> &'static str {
        match self {
            Self::None => "None",
            Self::Scalar(Scalar::Bool(_)) => "a bool",
            Self::Scalar(Scalar::Float(_)) => "a float",
            Self::Scalar(_) => "an int",
            Self::Tensor(_) => "a tensor",
            Self::DType(_) => "a dtype",
            Self::Text(_) => "a string",
            Self::List(_) => "a sequence",
            Self::Slice(_) => "a slice",
            Self::Ellipsis => "an ellipsis",
        }
    }

    /// The items of a list, or else the argument alone.
    pub(crate) fn items(&self) -> &[Self] {
        if let Self::List(items) = self { items } else { std::slice::from_ref(self) }
    }
}

/// One call of a function, whose arguments are read by position.
pub struct Call<'a> {
    pub session: &'a Session,
    pub(crate) args: &'a [Arg],
    pub(crate) names: &'static str,
}

impl Call<'_> {
    pub(crate) fn name(&self, at: usize) -> &'static str {
        self.names.split(' ').nth(at).unwrap_or("argument")
    }

    pub(crate) fn mismatch(&self, at: usize, found: &Arg, wanted: &str) -> devices::Error {
        error!(Type, "'{}' must be {wanted}, not {}", self.name(at), found.kind())
    }

    pub(crate) fn is_none(&self, at: usize) -> bool {
        matches!(self.args[at], Arg::None)
    }

    #[inline]
    pub(crate) fn tensor(&self, at: usize) -> Result<&Tensor> {
        match &self.args[at] {
            Arg::Tensor(tensor) => Ok(tensor),
            other => Err(self.mismatch(at, other, "a tensor")),
        }
    }

    /// A tensor's value now.
    #[inline]
    pub(crate) fn value(&self, at: usize) -> Result<Value> {
        self.session.read(self.tensor(at)?)
    }

    /// The value of a tensor, or of numbers, which get `dtype` if one is given.
    pub(crate) fn value_or_numbers(&self, at: usize, dtype: Option<DType>) -> Result<Value> {
        match &self.args[at] {
            Arg::Tensor(tensor) => self.session.read(tensor),
            arg @ (Arg::Scalar(_) | Arg::List(_)) => {
                crate::construct::operand(self.session, arg, dtype)
            }
            other => Err(self.mismatch(at, other, "a tensor or a number")),
        }
    }

    /// The tensors of a list, or one tensor.
    pub(crate) fn tensors(&self, at: usize) -> Result<Vec<&Tensor>> {
        let tensors = self.args[at].items().iter().map(|arg| match arg {
            Arg::Tensor(tensor) => Ok(tensor),
            other => Err(self.mismatch(at, other, "tensors")),
        });
        tensors.collect()
    }

    pub(crate) fn values(&self, at: usize) -> Result<Vec<Value>> {
        self.tensors(at)?.into_iter().map(|tensor| self.session.read(tensor)).collect()
    }

    /// As [`Self::values`], where one tensor alone would be taken for its rows.
    pub(crate) fn listed_values(&self, at: usize) -> Result<Vec<Value>> {
        match &self.args[at] {
            Arg::List(_) => self.values(at),
            other => Err(self.mismatch(at, other, "a tuple or list of tensors")),
        }
    }

    pub(crate) fn text(&self, at: usize) -> Result<&str> {
        match &self.args[at] {
            Arg::Text(text) => Ok(text),
            other => Err(self.mismatch(at, other, "a string")),
        }
    }

    pub(crate) fn flag(&self, at: usize) -> Result<bool> {
        match &self.args[at] {
            Arg::Scalar(Scalar::Bool(flag)) => Ok(*flag),
            other => Err(self.mismatch(at, other, "a bool")),
        }
    }

    fn scalar_in(&self, at: usize, arg: &Arg, wanted: &str) -> Result<Scalar> {
        match arg {
            Arg::Scalar(scalar) => Ok(*scalar),
            Arg::Tensor(tensor) => self.session.item(tensor),
            other => Err(self.mismatch(at, other, wanted)),
        }
    }

    pub(crate) fn scalar(&self, at: usize) -> Result<Scalar> {
        self.scalar_in(at, &self.args[at], "a number")
    }

    pub(crate) fn float(&self, at: usize) -> Result<f64> {
        self.scalar(at).map(Scalar::to_f64)
    }

    fn int_in(&self, at: usize, arg: &Arg) -> Result<i64> {
        match self.scalar_in(at, arg, "an int")? {
            Scalar::Int(int) => Ok(int),
            Scalar::UInt(int) => Ok(i64::try_from(int).unwrap_or(i64::MAX)),
            other => Err(self.mismatch(at, &Arg::Scalar(other), "an int")),
        }
    }

    pub(crate) fn int(&self, at: usize) -> Result<i64> {
        self.int_in(at, &self.args[at])
    }

    /// One int, or those of a list or a tensor.
    pub(crate) fn ints(&self, at: usize) -> Result<Vec<i64>> {
        if let Arg::Tensor(tensor) = &self.args[at] {
            let items = self.session.items(tensor, "uses a tensor's elements as sizes or axes")?;
            return items.into_iter().map(|scalar| self.int_in(at, &Arg::Scalar(scalar))).collect();
        }
        self.args[at].items().iter().map(|arg| self.int_in(at, arg)).collect()
    }

    pub(crate) fn size(&self, at: usize) -> Result<usize> {
        let int = self.int(at)?;
        if int < 0 {
            bail!(Value, "'{}' must not be negative, but is {int}", self.name(at));
        }
        addressable(int.into())
    }

    pub(crate) fn shape(&self, at: usize) -> Result<Shape> {
        let sizes = self.ints(at)?;
        if sizes.iter().any(|&size| size < 0) {
            let (name, sizes) = (self.name(at), ShapeText(&sizes));
            bail!(Value, "'{name}' must not hold a negative size, but is {sizes}");
        }
        sizes.iter().map(|&size| addressable(size.into())).collect()
    }

    pub(crate) fn dtype(&self, at: usize) -> Result<Option<DType>> {
        match &self.args[at] {
            Arg::None => Ok(None),
            Arg::DType(dtype) => Ok(Some(*dtype)),
            other => Err(self.mismatch(at, other, "a dtype")),
        }
    }

    /// The random stream of a seed, or for `None` the global one.
    pub(crate) fn stream(&self, at: usize) -> Result<Stream> {
        Ok(if self.is_none(at) { Stream::Global } else { Stream::Seeded(self.int(at)? as u64) })
    }

    pub(crate) fn axis(&self, at: usize, shape: &[usize]) -> Result<usize> {
        wrap_axis(self.int(at)?, shape.len(), shape)
    }

    /// The position of an axis that is to be added to `shape`.
    pub(crate) fn new_axis(&self, at: usize, shape: &[usize]) -> Result<usize> {
        if shape.len() == MAX_RANK {
            bail!(Value, "a tensor has at most {MAX_RANK} axes");
        }
        wrap_axis(self.int(at)?, shape.len() + 1, shape)
    }

    /// `None` and an empty list mean all axes. A 0-d tensor accepts axis 0 and -1.
    pub(crate) fn axes(&self, at: usize, shape: &[usize]) -> Result<Axes> {
        let listed = if self.is_none(at) { Vec::new() } else { self.ints(at)? };
        let wrap = |&axis: &i64| wrap_axis(axis, shape.len().max(1), shape);
        let axes: Axes = listed.iter().map(wrap).collect::<Result<_>>()?;
        if axes.iter().count() != listed.len() {
            bail!(Value, "the axes {} name one axis twice", ShapeText(&listed));
        }
        Ok(if listed.is_empty() || shape.is_empty() { Axes::all(shape.len()) } else { axes })
    }

    #[inline]
    pub(crate) fn give(&self, value: Value) -> Result<Arg> {
        self.session.wrap(value).map(Arg::Tensor)
    }

    pub(crate) fn give_all(&self, values: impl IntoIterator<Item = Value>) -> Result<Arg> {
        values.into_iter().map(|value| self.give(value)).collect::<Result<_>>().map(Arg::List)
    }

    /// Indices, given as a tensor or as ints.
    pub(crate) fn indices(&self, at: usize) -> Result<Value> {
        self.session.read(&from_arg(self.session, &self.args[at], None)?)
    }
}

/// A size that is not negative, which in a browser may still be too large for `usize`.
pub(crate) fn addressable(size: i128) -> Result<usize> {
    usize::try_from(size).map_err(|_| error!(Memory, "a size of {size} is too large to address"))
}

/// Counts a negative axis from the end of `count` axes.
pub(crate) fn wrap_axis(axis: i64, count: usize, shape: &[usize]) -> Result<usize> {
    let count = count as i64;
    if !(-count..count).contains(&axis) {
        let shape = ShapeText(shape);
        bail!(
            Value,
            "axis {axis} is out of range for shape {shape}: it must be in [{}, {count})",
            -count
        );
    }
    Ok(axis.rem_euclid(count) as usize)
}
