//! What the user set on a primitive, from a binding's arguments.

use std::sync::Arc;

use devices::{Device, Result, Scalar, error};
use eager::{Annotation, Session, Strategy};

use crate::Arg;

pub fn annotation(
    session: &Session,
    name: String,
    device: Option<&str>,
    [in_strategy, out_strategy]: [&Arg; 2],
    dump: Option<bool>,
) -> Result<Annotation> {
    let device = device.map(Device::from_name).transpose()?;
    if let Some(device) = device {
        session.runtime().admit(device)?;
    }
    let outputs = cuts(out_strategy)?;
    let strategy = cuts(in_strategy)?.map(|inputs| Arc::new(Strategy { inputs, outputs }));
    Ok(Annotation { name, device, strategy, dump })
}

fn cuts(strategy: &Arg) -> Result<Option<Vec<Vec<i64>>>> {
    let count = |cut: &Arg| match cut {
        Arg::Scalar(Scalar::Int(count)) => Ok(*count),
        Arg::Scalar(Scalar::Bool(flag)) => Ok(i64::from(*flag)),
        other => Err(error!(Type, "a strategy holds 64-bit ints, not {}", other.kind())),
    };
    if matches!(strategy, Arg::None) {
        return Ok(None);
    }
    let tensors = strategy.items().iter().map(|cuts| cuts.items().iter().map(count).collect());
    tensors.collect::<Result<_>>().map(Some)
}
