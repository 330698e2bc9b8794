//! Functions that write to tensors. Each gives back what it wrote to.

use devices::{Binary, DType, Optimizer, Real, Result, bail};
use eager::{Tensor, Value};
use ops::{Builder, CountStep, Operator, Typed};

use super::{Function, function};
use crate::construct::unread;
use crate::{Arg, Call, from_arg};

pub const FUNCTIONS: &[Function] = &[
    function("assign", "target value", |c| written(c, c.session.write(c.tensor(0)?, &fitted(c)?))),
    function("assign_add", "target value", |c| combine(c, Binary::Add)),
    function("assign_sub", "target value", |c| combine(c, Binary::Sub)),
    function("set_data", "target value", set_data),
    function("was_written", "x", |c| Ok(Arg::Scalar(c.tensor(0)?.was_written().into()))),
    function("materialize", "x", |c| written(c, c.value(0).map(drop))),
    function("new_parameter", "x", new_parameter),
    function("count_step", "global_step", |c| {
        written(c, c.session.update(CountStep.into(), &[c.tensor(0)?], &[]))
    }),
    function(
        "apply_momentum",
        "weights accumulators rate gradients momentum nesterov decay",
        momentum,
    ),
    function(
        "apply_sgd",
        "weights accumulators fresh rate gradients momentum nesterov dampening decay",
        sgd,
    ),
    function(
        "apply_adam",
        "weights first_moments second_moments rate gradients beta1 beta2 epsilon nesterov decay",
        adam,
    ),
];

fn written(c: &Call, outcome: Result<()>) -> Result<Arg> {
    outcome.map(|()| c.args[0].clone())
}

/// The second argument in the first's element type. One element fits any shape.
fn fitted(c: &Call) -> Result<Value> {
    let target = c.tensor(0)?.ty();
    let value = c.session.cast(&c.value_or_numbers(1, Some(target.dtype))?, target.dtype)?;
    let value = if value.ty().count() == 1 && value.rank() > target.rank() {
        c.session.reshape(&value, &[])?
    } else {
        value
    };
    ops::shapes::check_broadcasts_to(value.shape(), &target.shape)?;
    Ok(value)
}

fn combine(c: &Call, op: Binary) -> Result<Arg> {
    written(c, c.session.update(op.into(), &[c.tensor(0)?], &[&fitted(c)?]))
}

fn set_data(c: &Call) -> Result<Arg> {
    let (s, target) = (c.session, c.tensor(0)?);
    let dtype = target.ty().dtype;
    let value = unread(s, &from_arg(s, &c.args[1], Some(dtype))?)?;
    let fits = target.ty() == *value.ty();
    written(c, if fits { s.renew(target, &value) } else { s.replace(target, &value) })
}

/// Copy-on-write makes the storage the new tensor's own, so nothing is copied until one is written.
fn new_parameter(c: &Call) -> Result<Arg> {
    let (s, x) = (c.session, c.tensor(0)?);
    let new = s.wrap(s.detach(&unread(s, x)?))?;
    if let Some(share) = x.share_apart().filter(|_| !x.is_view() && !s.is_tracing()) {
        s.hold_share(&new, share, Some(new.peek()));
    }
    Ok(Arg::Tensor(new))
}

fn momentum(c: &Call) -> Result<Arg> {
    let nesterov = c.flag(5)?;
    optimize(c, 2, &[2, 4], |decay| Optimizer::Momentum { nesterov, decay })
}

fn sgd(c: &Call) -> Result<Arg> {
    let (nesterov, dampening) = (c.flag(6)?, Real(c.float(7)?));
    optimize(c, 3, &[3, 5], |decay| Optimizer::Sgd { nesterov, dampening, decay })
}

fn adam(c: &Call) -> Result<Arg> {
    let [beta1, beta2, epsilon] = [c.float(5)?, c.float(6)?, c.float(7)?].map(Real);
    let nesterov = c.flag(8)?;
    optimize(c, 3, &[3], |decay| Optimizer::Adam { beta1, beta2, epsilon, nesterov, decay })
}

/// The first `updated` arguments are written. Then come the rate and the gradients; decay is last.
fn optimize(
    c: &Call,
    updated: usize,
    numbers: &[usize],
    rule: impl Fn(Real) -> Optimizer,
) -> Result<Arg> {
    let s = c.session;
    let targets = (0..updated).map(|at| c.tensors(at)).collect::<Result<Vec<_>>>()?;
    let (gradients, count) = (c.values(updated + 1)?, targets[0].len());
    let decays = c.args[c.args.len() - 1].items();
    if let Some(other) =
        targets.iter().map(Vec::len).chain([gradients.len()]).find(|&other| other != count)
    {
        bail!(Value, "{count} weights need as many gradients and states, not {other}");
    }
    let numbers = numbers
        .iter()
        .map(|&at| c.value_or_numbers(at, Some(DType::Float64)))
        .collect::<Result<Vec<_>>>()?;
    // Every weight is checked before any is written, so a bad gradient changes nothing.
    let mut steps = Vec::with_capacity(count);
    for (at, gradient) in gradients.iter().enumerate() {
        let Some(Arg::Scalar(decay)) = decays.get(at).or(decays.first()) else {
            bail!(Type, "'decay' must be a number, or one for each weight");
        };
        let own: Vec<&Tensor> = targets.iter().map(|tensors| tensors[at]).collect();
        let (op, types): (_, Vec<_>) =
            (rule(Real(decay.to_f64())), own.iter().map(|t| t.ty()).collect());
        let gradient = s.cast(gradient, types[0].dtype)?;
        let all: Vec<_> =
            types.iter().chain([gradient.ty()]).chain(numbers.iter().map(Value::ty)).collect();
        op.infer(&all).map_err(|error| error.in_operator(op.name()))?;
        steps.push((op, own, gradient));
    }
    for (op, own, gradient) in steps {
        let others: Vec<&Value> = [&gradient].into_iter().chain(&numbers).collect();
        s.update(op.into(), &own, &others)?;
    }
    written(c, Ok(()))
}
