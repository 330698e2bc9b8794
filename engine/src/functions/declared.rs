//! Calls of operators that users declare by their types alone.

use std::sync::Arc;

use devices::{Result, Scalar, Shape, TensorType, bail};
use eager::Value;
use ops::{Builder, Opaque, Typed};

use super::{Function, function};
use crate::{Arg, Call};

pub const FUNCTIONS: &[Function] = &[function("opaque", "name inputs outputs follows", opaque)];

/// Each output is a dtype and a shape. With `follows`, it takes its first input as that is cut.
fn opaque(c: &Call) -> Result<Arg> {
    let (name, inputs) = (c.session.runtime().kept.names.keep(c.text(0)?.into()), c.values(1)?);
    let outputs: Result<Vec<_>> = c.args[2].items().iter().map(declared_type).collect();
    let outputs = outputs.map_err(|error| error.in_operator(name))?;
    let is_like = |first: &Value| outputs.iter().map(|ty| ty.shape[..] == *first.shape()).collect();
    let like_input = if c.flag(3)? { inputs.first().map(is_like).map(Arc::new) } else { None };
    let op = Opaque { name, outputs: Arc::new(outputs), like_input };
    c.give_all(c.session.emit(op.into(), &inputs.iter().collect::<Vec<_>>())?)
}

fn size(arg: &Arg) -> Option<usize> {
    if let Arg::Scalar(Scalar::Int(size)) = arg { usize::try_from(*size).ok() } else { None }
}

fn declared_type(arg: &Arg) -> Result<TensorType> {
    if let [Arg::DType(dtype), Arg::List(sizes)] = arg.items()
        && let Some(shape) = sizes.iter().map(size).collect::<Option<Shape>>()
    {
        return Ok(TensorType { shape, dtype: *dtype });
    }
    bail!(Value, "each output needs a dtype, and a shape of sizes that are not negative")
}
