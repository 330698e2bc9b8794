//! Functions that matter only where there are several ranks.

use devices::Result;
use ops::{Builder, Constrain};

use super::{Function, function};
use crate::{Arg, Call};

pub const FUNCTIONS: &[Function] = &[
    function("constrain", "x", constrain),
    #[cfg(debug_assertions)]
    function("misruled_cumsum", "x axis", |c| {
        let x = c.value(0)?;
        let sums = ops::CumSum { axis: c.axis(1, ops::Typed::shape(&x))? };
        c.give(c.session.apply(ops::MisruledCumSum(sums), &[&x])?)
    }),
];

/// `x`, cut as the calling primitive's strategy says.
fn constrain(c: &Call) -> Result<Arg> {
    match c.session.tracer().is_some_and(|tracer| tracer.shards()) {
        true => c.give(c.session.apply(Constrain, &[&c.value(0)?])?),
        false => Ok(Arg::Tensor(c.tensor(0)?.clone())),
    }
}
