//! Convolution, pooling, batch normalisation and dropout.

use devices::ranks::{Collective, Group};
use devices::{
    ConvolutionPart, DType, Distribution, Divisor, PoolKind, Real, Reduction, Result, ShapeText,
    Slide, Sliding, TensorType, bail,
};
use eager::Value;
use ops::shapes::check_float;
use ops::{
    AcrossRanks, BatchNorm, Builder, ChannelMoment, Convolution, ConvolutionTranspose, Dropout,
    MovingAverage, Operator, Pooling, Random, Typed, channel_size, image_shape,
};

use super::{Function, function};
use crate::{Arg, Call};

pub const FUNCTIONS: &[Function] = &[
    function("conv2d", "x weight out_channel group kernel_size stride dilation padding", conv2d),
    function(
        "conv2d_transpose",
        "x weight input_size group kernel_size stride dilation padding",
        conv2d_transpose,
    ),
    function(
        "max_pool2d",
        "x kernel_size stride dilation padding ceil_mode return_indices",
        max_pool2d,
    ),
    function(
        "avg_pool2d",
        "x kernel_size stride dilation padding ceil_mode count_include_pad divisor_override",
        avg_pool2d,
    ),
    function("batch_norm", "x scale bias mean variance training epsilon momentum", |c| {
        batch_norm(c, None)
    }),
    function("dropout", "x keep_prob seed", dropout),
];

/// `N` sizes from `least` on, small enough that no product of two overflows.
fn sizes<const N: usize>(c: &Call, at: usize, least: usize) -> Result<[usize; N]> {
    let (given, most) = (c.shape(at)?, usize::MAX >> (usize::BITS / 2 + 1));
    match given[..].try_into() {
        Ok(sizes) if given.iter().all(|size| (least..=most).contains(size)) => Ok(sizes),
        _ => {
            let (name, given) = (c.name(at), ShapeText(&given));
            bail!(Value, "'{name}' must hold {N} sizes from {least} to {most}, but is {given}")
        }
    }
}

/// Reads the kernel's size, the stride, the dilation and the padding from argument `at` on. The
/// padding is top, bottom, left and right, or None for as much as leaves one window for each
/// stride. With `overhang`, a last window may reach past the padding.
fn sliding(c: &Call, at: usize, planes: [usize; 2], overhang: bool) -> Result<Sliding> {
    let [size, stride, dilation] =
        [sizes::<2>(c, at, 1)?, sizes(c, at + 1, 1)?, sizes(c, at + 2, 1)?];
    let padding = if c.is_none(at + 3) { None } else { Some(sizes::<4>(c, at + 3, 0)?) };
    let slide = |axis: usize| {
        let (input, size, stride, dilation) =
            (planes[axis], size[axis], stride[axis], dilation[axis]);
        let side = ["height", "width"][axis];
        if input == 0 {
            bail!(Value, "the input's {side} is 0");
        }
        let mut slide = Slide { input, output: 1, size, stride, dilation, padding: [0; 2] };
        let same = slide.reach(input.div_ceil(stride)).saturating_sub(input);
        slide.padding =
            padding.map_or([same / 2, same.div_ceil(2)], |all| [all[2 * axis], all[2 * axis + 1]]);
        let (span, padded) = (slide.reach(1), input + slide.padding[0] + slide.padding[1]);
        let Some(room) = (padded + usize::from(overhang) * (stride - 1)).checked_sub(span) else {
            bail!(
                Value,
                "the kernel spans {span}, but the input's {side} with padding is {padded}"
            );
        };
        slide.output = room / stride + 1;
        if overhang {
            slide.output = slide.output.min((input + slide.padding[0]).div_ceil(stride));
        }
        Ok(slide)
    };
    Ok([slide(0)?, slide(1)?])
}

fn conv2d(c: &Call) -> Result<Arg> {
    let (x, weight) = (c.value(0)?, c.value(1)?);
    let [_, _, height, width] = image_shape(x.ty(), "input")?;
    let ([filters, ..], expected) = (image_shape(weight.ty(), "weight")?, c.size(2)?);
    if filters != expected {
        bail!(Value, "'out_channel' is {expected}, but the weight has {filters} filters");
    }
    let sliding = sliding(c, 4, [height, width], false)?;
    let op = Convolution { sliding, groups: c.size(3)?, gives: ConvolutionPart::Output };
    c.give(c.session.apply(op, &[&x, &weight])?)
}

/// The gradient of the input, of shape `input_size`, of the convolution whose result is like `x`.
fn conv2d_transpose(c: &Call) -> Result<Arg> {
    let (x, weight, size) = (c.value(0)?, c.value(1)?, sizes::<4>(c, 2, 0)?);
    let (sliding, groups) = (sliding(c, 4, [size[2], size[3]], false)?, c.size(3)?);
    let forward = Convolution { sliding, groups, gives: ConvolutionPart::Output };
    let made = forward.infer(&[&TensorType::new(&size, x.dtype()), weight.ty()])?.remove(0);
    if made.shape[..] != *x.shape() {
        let (size, made, x) = (ShapeText(&size), ShapeText(&made.shape), ShapeText(x.shape()));
        bail!(Value, "a result of shape {size} needs an input of shape {made}, not {x}");
    }
    let op = ConvolutionTranspose(Convolution { gives: ConvolutionPart::Input, ..forward });
    c.give(c.session.apply(op, &[&x, &weight])?)
}

/// The input may be one image with no batch axis.
fn pool(c: &Call, kind: PoolKind) -> Result<Value> {
    let (s, x) = (c.session, c.value(0)?);
    let batch = match *x.shape() {
        [channels, height, width] => s.reshape(&x, &[1, channels, height, width])?,
        [_, _, _, _] => x.clone(),
        _ => bail!(Value, "the input needs three or four axes, but is {}", x.ty()),
    };
    let sliding = sliding(c, 1, [batch.shape()[2], batch.shape()[3]], c.flag(5)?)?;
    if let Some(slide) = sliding.iter().find(|s| s.padding.iter().any(|&p| p >= s.reach(1))) {
        let (padding, span) = (ShapeText(&slide.padding), slide.reach(1));
        bail!(Value, "'padding' {padding} must be less than the kernel, which spans {span}");
    }
    let y = s.apply(Pooling { sliding, kind }, &[&batch])?;
    s.reshape(&y, &y.shape()[4 - x.rank()..])
}

fn max_pool2d(c: &Call) -> Result<Arg> {
    let y = pool(c, PoolKind::Max)?;
    if c.flag(6)? { c.give_all([y, pool(c, PoolKind::MaxPosition)?]) } else { c.give(y) }
}

fn avg_pool2d(c: &Call) -> Result<Arg> {
    let divisor = match (c.size(7)?, c.flag(6)?) {
        (0, true) => Divisor::Padded,
        (0, false) => Divisor::Inside,
        (fixed, _) => Divisor::Fixed(fixed),
    };
    c.give(pool(c, PoolKind::Mean(divisor))?)
}

/// Gives the result, then the mean and variance that it used, twice as MindSpore has five outputs.
/// Training writes the running ones. The ranks of `group` share their batches' statistics.
pub(super) fn batch_norm(c: &Call, group: Option<Group>) -> Result<Arg> {
    let (s, given) = (c.session, c.value(0)?);
    let x = s.widen(&given)?;
    let parameter = |at: usize| {
        let value = c.value(at)?;
        check_float(value.ty())?;
        s.cast(&value, x.dtype())
    };
    let [scale, bias, mut mean, mut variance] =
        [parameter(1)?, parameter(2)?, parameter(3)?, parameter(4)?];
    let op = BatchNorm { training: c.flag(5)?, epsilon: Real(c.float(6)?) };
    op.infer(&[&x, &scale, &bias, &mean, &variance].map(Value::ty))?;
    if op.training {
        let divisor = channel_size(x.shape()) * group.as_ref().map_or(1, Group::size);
        let moment = |inputs: &[&Value]| {
            let own = s.apply(ChannelMoment { divisor }, inputs)?;
            let Some(group) = group.clone() else { return Ok(own) };
            s.communicate(Collective::AllReduce { group, reduction: Reduction::Sum }, &own)
        };
        mean = moment(&[&x])?;
        variance = moment(&[&x, &mean])?;
        let momentum = c.float(7)?;
        let unbiased = divisor as f64 / (divisor as f64 - 1.0);
        for (at, value, factor) in [(3, &mean, 1.0), (4, &variance, unbiased)] {
            let average = MovingAverage { weights: [1.0 - momentum, momentum * factor].map(Real) };
            s.update(average.into(), &[c.tensor(at)?], &[&s.detach(value)])?;
        }
    }
    // Shared statistics pass their gradients back through the collectives that made them.
    let op = BatchNorm { training: op.training && group.is_none(), ..op };
    let y = s.apply(op, &[&x, &scale, &bias, &mean, &variance])?;
    c.give_all([s.cast(&y, given.dtype())?, mean.clone(), variance.clone(), mean, variance])
}

fn dropout(c: &Call) -> Result<Arg> {
    let (s, x, keep) = (c.session, c.value(0)?, c.float(1)?);
    check_float(x.ty())?;
    if !(0.0..=1.0).contains(&keep) {
        bail!(Value, "'keep_prob' must be in [0, 1], but is {keep}");
    }
    let distribution = Distribution::Uniform { low: Real(0.0), high: Real(1.0) };
    let draw = Random { distribution, shape: x.shape().into(), dtype: DType::Float32 };
    let draws = s.apply(draw, &[&s.random_key(c.stream(2)?)?])?;
    c.give_all(s.emit(Dropout { keep: Real(keep) }.into(), &[&x, &draws])?)
}
