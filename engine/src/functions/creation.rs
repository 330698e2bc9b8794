//! Functions that make new tensors.

use devices::{DType, Device, Distribution, Real, Result, Scalar, TensorType, bail};
use eager::{Data, Recipe, Stream, Tensor, Value};
use ops::{Builder, Operator, Random, Range, Typed};

use super::{Function, function};
use crate::arg::addressable;
use crate::{Arg, Call, promote};

pub const FUNCTIONS: &[Function] = &[
    function("full", "shape value dtype", |c| full(c, &c.shape(0)?, c.dtype(2)?)),
    function("full_like", "x value dtype", full_like),
    function("arange", "start stop step dtype", arange),
    function("uniform", "shape low high dtype seed", |c| draw(c, uniform(c)?, DType::Float32)),
    function("normal", "shape mean sigma dtype seed", |c| draw(c, normal(c)?, DType::Float32)),
    function("randint", "shape low high dtype seed", randint),
    function("lazy_full", "shape value dtype", lazy_full),
    function("lazy_uniform", "shape low high dtype", |c| lazy_draw(c, uniform(c)?, 3)),
    function("lazy_normal", "shape mean sigma dtype", |c| lazy_draw(c, normal(c)?, 3)),
    function("lazy_truncated_normal", "shape mean sigma low high dtype", lazy_truncated_normal),
];

fn full(c: &Call, shape: &[usize], dtype: Option<DType>) -> Result<Arg> {
    let s = c.session;
    if let Arg::Scalar(number) = c.args[1] {
        return c.give(s.full(
            number,
            &TensorType::new(shape, dtype.unwrap_or(promote::default_dtype(number))),
        )?);
    }
    let value = c.value_or_numbers(1, dtype)?;
    let value = if value.ty().count() == 1 { s.reshape(&value, &[])? } else { value };
    c.give(s.broadcast(&s.cast(&value, dtype.unwrap_or(value.dtype()))?, shape)?)
}

fn full_like(c: &Call) -> Result<Arg> {
    let like = c.tensor(0)?;
    if c.session.is_tracing() {
        // The graph depends on the tensor's type, and reading it puts that under watch.
        c.value(0)?;
    }
    full(c, &like.ty().shape, c.dtype(2)?.or(Some(like.ty().dtype)))
}

fn arange(c: &Call) -> Result<Arg> {
    let [start, stop, step] = [c.scalar(0)?, c.scalar(1)?, c.scalar(2)?];
    let is_real = [start, stop, step].iter().any(|number| matches!(number, Scalar::Float(_)));
    let length = (stop.to_f64() - start.to_f64()) / step.to_f64();
    if !length.is_finite() {
        bail!(Value, "a range from {start:?} to {stop:?} in steps of {step:?} has no end");
    }
    let is_huge = |number: Scalar| matches!(number, Scalar::UInt(_)) && number.to_i64() < 0;
    if !is_real && [start, stop, step].into_iter().any(is_huge) {
        bail!(Value, "a range from {start:?} to {stop:?} in steps of {step:?} exceeds Int64");
    }
    let [first, end, stride] = [start, stop, step].map(|number| i128::from(number.to_i64()));
    let (count, start, step, natural) = match is_real {
        true => {
            (length.ceil() as usize, start.to_f64().into(), step.to_f64().into(), DType::Float32)
        }
        false => (
            addressable(((end - first + stride - stride.signum()) / stride).max(0))?,
            start,
            step,
            DType::Int64,
        ),
    };
    let dtype = c.dtype(3)?.unwrap_or(natural);
    c.give(c.session.apply(Range { start, step, count, dtype }, &[])?)
}

fn uniform(c: &Call) -> Result<Distribution> {
    Ok(Distribution::Uniform { low: Real(c.float(1)?), high: Real(c.float(2)?) })
}

fn normal(c: &Call) -> Result<Distribution> {
    Ok(Distribution::Normal { mean: Real(c.float(1)?), sigma: Real(c.float(2)?) })
}

fn randint(c: &Call) -> Result<Arg> {
    let (low, high, dtype) = (c.int(1)?, c.int(2)?, c.dtype(3)?.unwrap_or(DType::Int64));
    if low < high && ![low, high - 1].into_iter().all(|bound| promote::holds(dtype, bound.into())) {
        bail!(Value, "{dtype} cannot hold the integers from {low} up to {high}");
    }
    draw(c, Distribution::Integers { low, high }, dtype)
}

fn draw(c: &Call, distribution: Distribution, dtype: DType) -> Result<Arg> {
    let op = Random { distribution, shape: c.shape(0)?, dtype: c.dtype(3)?.unwrap_or(dtype) };
    let stream = c.stream(4)?;
    op.infer(&[])?;
    c.give(c.session.apply(op, &[&c.session.random_key(stream)?])?)
}

fn lazy(c: &Call, ty: TensorType, recipe: Recipe) -> Result<Arg> {
    ty.check_size()?;
    let id = c.session.runtime().next_id();
    Ok(Arg::Tensor(Tensor::root(Value::new(id, ty, Device::Cpu, Data::Lazy(recipe)))))
}

fn lazy_full(c: &Call) -> Result<Arg> {
    let ty = TensorType { shape: c.shape(0)?, dtype: c.dtype(2)?.unwrap_or(DType::Float32) };
    lazy(c, ty, Recipe::Fill(c.scalar(1)?))
}

fn lazy_draw(c: &Call, distribution: Distribution, dtype_at: usize) -> Result<Arg> {
    let op = Random {
        distribution,
        shape: c.shape(0)?,
        dtype: c.dtype(dtype_at)?.unwrap_or(DType::Float32),
    };
    let ty = op.infer(&[])?.remove(0);
    if c.session.is_tracing() {
        return c.give(c.session.apply(op, &[&c.session.random_key(Stream::Initializers)?])?);
    }
    let key = c.session.runtime().random().draw(Stream::Initializers);
    lazy(c, ty, Recipe::Random { distribution, key })
}

fn lazy_truncated_normal(c: &Call) -> Result<Arg> {
    let [mean, sigma, low, high] = [c.float(1)?, c.float(2)?, c.float(3)?, c.float(4)?].map(Real);
    lazy_draw(c, Distribution::TruncatedNormal { mean, sigma, low, high }, 5)
}
