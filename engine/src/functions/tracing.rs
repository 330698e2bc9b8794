//! What a binding's own code asks of the trace that is being taken.

use devices::Result;

use super::{Function, function};
use crate::{Arg, Call};

pub const FUNCTIONS: &[Function] =
    &[function("abandon_trace", "reason", abandon), function("glimpse", "x", glimpse)];

/// Goes on eagerly, if a trace is being taken. The reason completes "because it".
fn abandon(c: &Call) -> Result<Arg> {
    if let Some(tracer) = c.session.tracer() {
        tracer.abandon(c.session, c.text(0)?)?;
    }
    Ok(Arg::None)
}

/// A tensor of the elements that `x` has in this call, or `None` if they are not known yet.
fn glimpse(c: &Call) -> Result<Arg> {
    let value = c.value(0)?;
    let known = match c.session.tracer() {
        Some(tracer) => tracer.glimpse(c.session, &value)?,
        None => Some(value),
    };
    known.map_or(Ok(Arg::None), |known| c.give(c.session.detach(&known)))
}
