//! Calls of operators that users declare by their types alone.

use std::sync::Arc;

use devices::{Result, Scalar, Shape, TensorType, bail};
use ops::{Builder, Opaque, Sharing, Typed};

use super::{Function, function};
use crate::{Arg, Call};

pub const FUNCTIONS: &[Function] = &[function("opaque", "name inputs outputs sharing", opaque)];

/// Each output is a dtype and a shape. `sharing` is None, `"as input"`, or an axis or None for
/// each input.
fn opaque(c: &Call) -> Result<Arg> {
    let inputs = c.values(1)?;
    let sharing = match &c.args[3] {
        Arg::None => Sharing::None,
        Arg::Text(_) => Sharing::AsInput,
        axes if axes.items().len() == inputs.len() => {
            Sharing::Along(Arc::new(axes.items().iter().map(size).collect()))
        }
        _ => bail!(Value, "'sharing' needs an axis for each input"),
    };
    let name = c.session.runtime().kept.names.keep(c.text(0)?.into());
    let outputs: Result<_> = c.args[2].items().iter().map(declared_type).collect();
    let op = Opaque {
        name,
        inputs: Arc::new(inputs.iter().map(|x| x.ty().clone()).collect()),
        outputs: Arc::new(outputs.map_err(|error| error.in_operator(name))?),
        sharing,
    };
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
