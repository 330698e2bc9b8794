//! Checks and shape arithmetic that several operators share.

use devices::{Axes, DType, Result, Shape, ShapeText, TensorType, bail};

use crate::Types;

#[inline]
pub fn one(shape: Shape, dtype: DType) -> Result<Types> {
    Ok(Types::from_buf([TensorType { shape, dtype }]))
}

#[inline]
pub fn like(ty: &TensorType) -> Result<Types> {
    one(devices::copied(&ty.shape), ty.dtype)
}

/// The shape to which both broadcast, by NumPy's rule.
#[inline]
pub fn broadcast(a: &[usize], b: &[usize]) -> Result<Shape> {
    let (long, short) = if a.len() >= b.len() { (a, b) } else { (b, a) };
    let mut shape = devices::copied(long);
    for (size, &other) in shape.iter_mut().rev().zip(short.iter().rev()) {
        if *size == 1 {
            *size = other;
        } else if other != 1 && other != *size {
            let (a, b) = (ShapeText(a), ShapeText(b));
            bail!(Value, "shapes {a} and {b} do not broadcast: sizes {size} and {other} meet");
        }
    }
    Ok(shape)
}

pub fn check_broadcasts_to(shape: &[usize], target: &[usize]) -> Result<()> {
    if !broadcast(shape, target).is_ok_and(|joint| joint[..] == *target) {
        bail!(Value, "shape {} does not broadcast to {}", ShapeText(shape), ShapeText(target));
    }
    Ok(())
}

#[inline]
pub fn common_dtype(inputs: &[&TensorType]) -> Result<DType> {
    let Some(first) = inputs.first() else { bail!(Value, "at least one tensor is needed") };
    match inputs.iter().find(|other| other.dtype != first.dtype) {
        Some(other) => bail!(Type, "the inputs must have one dtype, but are {first} and {other}"),
        None => Ok(first.dtype),
    }
}

#[inline]
pub fn check_float(ty: &TensorType) -> Result<()> {
    if !ty.dtype.is_float() {
        bail!(Type, "the input must hold floats, but is {ty}");
    }
    Ok(())
}

pub fn check_integers(indices: &TensorType) -> Result<()> {
    if !indices.dtype.is_integer() {
        bail!(Type, "indices must be integers, but are {indices}");
    }
    Ok(())
}

pub fn check_axis(axis: usize, ty: &TensorType) -> Result<()> {
    if axis >= ty.rank() {
        bail!(Value, "a tensor of shape {} has no axis {axis}", ShapeText(&ty.shape));
    }
    Ok(())
}

/// `items` without those at `axes`, or with `kept` in their place.
pub fn reduced<T: Copy, C: FromIterator<T>>(items: &[T], axes: Axes, kept: Option<T>) -> C {
    let item = |(axis, &item): (usize, &T)| if axes.contains(axis) { kept } else { Some(item) };
    items.iter().enumerate().filter_map(item).collect()
}

/// `items` with the one at `axis` replaced by all of `middle`.
pub fn spliced<T: Copy, C: FromIterator<T>>(items: &[T], axis: usize, middle: &[T]) -> C {
    items[..axis].iter().chain(middle).chain(&items[axis + 1..]).copied().collect()
}
