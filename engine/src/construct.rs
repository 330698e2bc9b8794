//! Tensors from numbers and nested lists.

use devices::{Array, DType, Device, MAX_RANK, Result, Scalar, Shape, TensorType, bail};
use eager::{Data, Session, Tensor, Value};
use ops::{Builder, Stack, Typed};

use crate::{Arg, promote};

/// What `Tensor(arg, dtype)` gives. A tensor that has the type already is shared, not copied.
pub fn from_arg(session: &Session, arg: &Arg, dtype: Option<DType>) -> Result<Tensor> {
    match arg {
        Arg::Tensor(tensor) if dtype.is_none_or(|dtype| dtype == tensor.ty().dtype) => {
            Ok(tensor.clone())
        }
        _ => session.wrap(value(session, arg, dtype)?),
    }
}

/// A host tensor of its own that holds `array`'s elements, cast to `dtype`.
pub fn duplicate(session: &Session, array: &Array, dtype: DType) -> Result<Tensor> {
    let machine = session.machine();
    let copy = machine.empty(&TensorType::new(array.shape(), dtype), Device::Cpu)?;
    session.runtime().run_sized(array.geometry().count(), || machine.copy(array, &copy))?;
    Ok(Tensor::root(session.value(copy)))
}

/// As [`from_arg`], for an operand. A single number is made on the operator's device.
pub(crate) fn operand(session: &Session, arg: &Arg, dtype: Option<DType>) -> Result<Value> {
    match arg {
        Arg::Scalar(number) => {
            session.scalar(*number, dtype.unwrap_or(promote::default_dtype(*number)))
        }
        _ => value(session, arg, dtype),
    }
}

fn value(session: &Session, arg: &Arg, dtype: Option<DType>) -> Result<Value> {
    if let Arg::Tensor(tensor) = arg {
        let value = session.read(tensor)?;
        return session.cast(&value, dtype.unwrap_or(value.dtype()));
    }
    if holds_tensor(arg) {
        return stacked(session, arg.items(), dtype);
    }
    let (shape, mut numbers) = (leading_shape(arg)?, Vec::new());
    flatten(arg, &shape, &mut numbers)?;
    let dtype = dtype.unwrap_or_else(|| joint_dtype(&numbers));
    Ok(session.value(session.machine().collect(&TensorType { shape, dtype }, &numbers)?))
}

/// The type that numbers in nested lists have by default.
pub(crate) fn weak_dtype(arg: &Arg) -> Option<DType> {
    match arg {
        Arg::Scalar(number) => Some(promote::default_dtype(*number)),
        Arg::List(items) => items.iter().try_fold(DType::Bool, |joint, item| {
            Some(promote::with_weak(joint, weak_dtype(item)?))
        }),
        _ => None,
    }
}

fn joint_dtype(numbers: &[Scalar]) -> DType {
    let join = |joint, own| match (joint, own) {
        (DType::Int64, DType::UInt64) => own,
        _ => promote::with_weak(joint, own),
    };
    let is_negative = |number: &Scalar| matches!(*number, Scalar::Int(int) if int < 0);
    match numbers.iter().map(|&number| promote::default_dtype(number)).reduce(join) {
        // No integer type holds both.
        Some(DType::UInt64) if numbers.iter().any(is_negative) => DType::Float32,
        joint => joint.unwrap_or(DType::Float32),
    }
}

fn holds_tensor(arg: &Arg) -> bool {
    match arg {
        Arg::List(items) => items.iter().any(holds_tensor),
        other => matches!(other, Arg::Tensor(_)),
    }
}

fn stacked(session: &Session, items: &[Arg], dtype: Option<DType>) -> Result<Value> {
    let rows = items.iter().map(|item| value(session, item, dtype)).collect::<Result<Vec<_>>>()?;
    if rows.iter().any(|row| row.shape() != rows[0].shape()) {
        bail!(Type, "the nested lists are ragged, so they have no shape");
    }
    let joint = rows
        .iter()
        .try_fold(rows[0].dtype(), |joint, row| promote::between_tensors(joint, row.dtype()))?;
    // Numbers are read again, since their default type may have rounded them.
    let joined = |(item, row): (&Arg, Value)| {
        if row.dtype() == joint { Ok(row) } else { value(session, item, Some(joint)) }
    };
    let rows = items.iter().zip(rows).map(joined).collect::<Result<Vec<_>>>()?;
    session.apply(Stack { axis: 0 }, &rows.iter().collect::<Vec<_>>())
}

fn leading_shape(mut arg: &Arg) -> Result<Shape> {
    let mut shape = Shape::new();
    while let Arg::List(items) = arg {
        shape.push(items.len());
        arg = items.first().unwrap_or(&Arg::None);
    }
    if shape.len() > MAX_RANK {
        bail!(
            Value,
            "a tensor has at most {MAX_RANK} axes, but the lists are {} deep",
            shape.len()
        );
    }
    Ok(shape)
}

fn flatten(arg: &Arg, shape: &[usize], numbers: &mut Vec<Scalar>) -> Result<()> {
    match (arg, shape) {
        (Arg::Scalar(number), []) => numbers.push(*number),
        (Arg::List(items), [size, inner @ ..]) if items.len() == *size => {
            items.iter().try_for_each(|item| flatten(item, inner, numbers))?;
        }
        (Arg::Scalar(_) | Arg::List(_), _) => {
            bail!(Type, "the nested lists are ragged, so they have no shape")
        }
        _ => bail!(Type, "a tensor is made from numbers, not from {}", arg.kind()),
    }
    Ok(())
}

/// The value of `tensor` for another tensor to take. It stays lazy, and out of any trace if it can.
pub(crate) fn unread(session: &Session, tensor: &Tensor) -> Result<Value> {
    let value = tensor.peek();
    match value.data() {
        Data::Lazy(_) if !tensor.is_view() && !session.is_tracing() => Ok(value),
        _ => session.read(tensor),
    }
}
