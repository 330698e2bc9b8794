//! Layer normalisation.

use devices::{Real, Result, ShapeText, bail};
use ops::{Builder, LayerNorm, Typed};

use super::{Function, function};
use crate::{Arg, Call};

pub const FUNCTIONS: &[Function] =
    &[function("layer_norm", "x gamma beta begin_norm_axis begin_params_axis epsilon", layer_norm)];

/// Gives the result, the mean and the variance.
fn layer_norm(c: &Call) -> Result<Arg> {
    let (x, gamma, beta) = (c.value(0)?, c.value(1)?, c.value(2)?);
    let op = LayerNorm { axis: c.axis(3, x.shape())?, epsilon: Real(c.float(5)?) };
    let needed = &x.shape()[c.axis(4, x.shape())?..];
    if let Some(other) = [&gamma, &beta].into_iter().find(|other| other.shape() != needed) {
        let [x, needed, other] = [x.shape(), needed, other.shape()].map(ShapeText);
        bail!(Value, "an input of shape {x} needs gamma and beta of shape {needed}, not {other}");
    }
    c.give_all(c.session.emit(op.into(), &[&x, &gamma, &beta])?)
}
