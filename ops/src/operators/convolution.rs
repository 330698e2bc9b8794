//! Operators that slide a window over images: convolution and pooling.

use devices::{ConvolutionPart as Part, Divisor, PoolKind, Sliding};

use super::halo::{Halos, Outside, pads};
use super::prelude::*;

/// Computes one of a convolution's three tensors from the other two. The three form one sum of
/// products, so the gradient of each way round is the other two ways.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Convolution {
    pub sliding: Sliding,
    pub groups: usize,
    pub gives: Part,
}

/// The sizes of a batch of images, or why `ty` is none.
pub fn image_shape(ty: &TensorType, what: &str) -> Result<[usize; 4]> {
    let Ok(shape) = ty.shape[..].try_into() else {
        bail!(Value, "the {what} needs four axes, but has shape {}", ShapeText(&ty.shape));
    };
    Ok(shape)
}

impl Operator for Convolution {
    fn name(&self) -> &'static str {
        match self.gives {
            Part::Input => "Conv2DBackpropInput",
            Part::Weight => "Conv2DBackpropFilter",
            Part::Output => "Conv2D",
        }
    }

    fn infer(&self, inputs: &[&TensorType]) -> Result<Types> {
        check_float(inputs[0])?;
        let (dtype, groups, [down, across]) = (common_dtype(inputs)?, self.groups, self.sliding);
        let (a, b) = (image_shape(inputs[0], "input")?, image_shape(inputs[1], "weight")?);
        let (images, channels, filters) = match self.gives {
            Part::Input => (b[0], a[1].saturating_mul(groups), a[0]),
            Part::Weight => (a[0], a[1], b[1]),
            Part::Output => (a[0], a[1], b[0]),
        };
        if groups == 0 || !channels.is_multiple_of(groups) || !filters.is_multiple_of(groups) {
            bail!(
                Value,
                "{groups} groups do not divide {channels} input and {filters} output channels"
            );
        }
        let shape = |part| match part {
            Part::Input => [images, channels, down.input, across.input],
            Part::Weight => [filters, channels / groups, down.size, across.size],
            Part::Output => [images, filters, down.output, across.output],
        };
        let needed = self.gives.sources().map(shape);
        if [a, b] != needed {
            let [a, b, needed] = [&a, &b, &needed[1]].map(|shape| ShapeText(&shape[..]));
            bail!(Value, "an input of shape {a} needs a weight of shape {needed}, not {b}");
        }
        one(Shape::from_slice(&shape(self.gives)), dtype)
    }

    fn form(&self) -> Form {
        let Self { sliding, groups, gives } = *self;
        Form::Kernel(Kernel::Convolve { sliding, groups, gives })
    }

    fn reads(&self) -> Option<Reads> {
        Some(Reads::INPUTS)
    }

    fn gradient<B: Builder>(&self, b: &B, g: &Backward<B::Value>) -> Result<Gradients<B::Value>> {
        g.each(|input| {
            let gives = self.gives.sources()[input];
            let value = |part| if part == self.gives { g.seed() } else { &g.inputs[1 - input] };
            b.apply(Self { gives, ..*self }, &gives.sources().map(value)).map(Some)
        })
    }

    fn factors(&self, _: &[&TensorType], _: &[&TensorType]) -> Option<Factors> {
        let [images, channels, height, width, filters] = [0, 1, 2, 3, FILTERS].map(Some);
        // With groups, ranks share out whole groups: their filters and their input channels.
        let (read, weighed) = if self.groups == 1 { (channels, channels) } else { (filters, None) };
        let dims = |part| match part {
            Part::Input => vec![images, read, height, width],
            Part::Weight => vec![filters, weighed, None, None],
            Part::Output => vec![images, filters, height, width],
        };
        let mut factors =
            Factors::new(self.gives.sources().map(dims).into(), vec![dims(self.gives)]);
        factors.batch = images;
        if self.groups > 1 {
            factors.extents.push((FILTERS, self.groups));
            factors.described =
                (self.gives == Part::Output).then(|| vec![images, None, height, width]);
        }
        Some(factors)
    }

    fn on_slices<B: Builder>(&self, b: &B, share: &Share, inputs: &[&B::Value]) -> OnSlices<B> {
        let halos = Halos::new(self.sliding, share, Outside::Zeros);
        let groups = self.groups.div_ceil(share.cuts[FILTERS].count());
        let own = Self { sliding: halos.sliding, groups, gives: self.gives };
        Ok(Some(smallvec![match self.gives {
            Part::Input if !halos.is_empty() => {
                let spread = b.apply(own, &[&b.widen(inputs[0])?, &b.widen(inputs[1])?])?;
                b.cast(&halos.collect(b, &spread)?, inputs[0].dtype())?
            }
            _ => b.apply(own, &[&halos.spread(b, inputs[0])?, inputs[1]])?,
        }]))
    }

    fn refusal(&self, asked: &Asked) -> Option<String> {
        let cut_slides =
            || (2..4).filter(|&axis| asked.cuts(axis)).map(|axis| self.sliding[axis - 2]);
        let cuts_space = cut_slides().next().is_some();
        let is_plain = self.groups == 1 && self.sliding.iter().all(|slide| slide.dilation == 1);
        let mode = asked.attribute("pad_mode").map(str::to_lowercase);
        let cause = match mode.as_deref() {
            _ if !is_plain && (cuts_space || asked.cuts(1)) => {
                "with groups or dilation, the input's channels, height and width must stay whole"
            }
            Some("pad") if cuts_space => {
                "with pad_mode='pad', the height and width must stay whole"
            }
            Some("valid") if cut_slides().any(|slide| slide.size > slide.stride) => {
                "with pad_mode='valid', an axis whose kernel exceeds its stride must stay whole"
            }
            _ => return None,
        };
        Some(cause.into())
    }
}

/// A convolution's last factor, after the four of its input.
const FILTERS: usize = 4;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Pooling {
    pub sliding: Sliding,
    pub kind: PoolKind,
}

impl Operator for Pooling {
    fn name(&self) -> &'static str {
        match self.kind {
            PoolKind::Max => "MaxPool",
            PoolKind::MaxPosition => "MaxPoolIndices",
            PoolKind::MaxSpread => "MaxPoolGrad",
            PoolKind::MaxPick => "MaxPoolGradGrad",
            PoolKind::Mean(_) => "AvgPool",
            PoolKind::MeanSpread(_) => "AvgPoolGrad",
        }
    }

    fn infer(&self, inputs: &[&TensorType]) -> Result<Types> {
        check_float(inputs[0])?;
        let ([images, channels, ..], [down, across]) =
            (image_shape(inputs[0], "input")?, self.sliding);
        let planes = [images, channels, down.input, across.input];
        let windows = [images, channels, down.output, across.output];
        let (given, result) =
            if self.kind.spreads() { (windows, planes) } else { (planes, windows) };
        let (last, earlier) = inputs.split_last().expect("there is an input");
        if last.shape[..] != given || earlier.iter().any(|x| x.shape[..] != planes) {
            bail!(Value, "the windows were laid out for shape {}", ShapeText(&planes));
        }
        if u32::try_from(down.input.saturating_mul(across.input)).is_err() {
            bail!(Value, "the planes of shape {} are too large to pool", ShapeText(&planes));
        }
        let dtype = common_dtype(inputs)?;
        let dtype = if self.kind == PoolKind::MaxPosition { DType::Int64 } else { dtype };
        one(Shape::from_slice(&result), dtype)
    }

    fn form(&self) -> Form {
        Form::Kernel(Kernel::Pool { sliding: self.sliding, kind: self.kind })
    }

    fn reads(&self) -> Option<Reads> {
        match self.kind {
            PoolKind::MaxPosition => None,
            PoolKind::Mean(_) | PoolKind::MeanSpread(_) => Some(Reads::TYPES),
            _ => Some(Reads::INPUTS),
        }
    }

    fn gradient<B: Builder>(&self, b: &B, g: &Backward<B::Value>) -> Result<Gradients<B::Value>> {
        let (x, seed) = (&g.inputs[0], g.seed());
        let (kind, inputs): (_, &[_]) = match self.kind {
            PoolKind::Max | PoolKind::MaxPick => (PoolKind::MaxSpread, &[x, seed]),
            PoolKind::MaxSpread => (PoolKind::MaxPick, &[x, seed]),
            PoolKind::Mean(divisor) => (PoolKind::MeanSpread(divisor), &[seed]),
            PoolKind::MeanSpread(divisor) => (PoolKind::Mean(divisor), &[seed]),
            PoolKind::MaxPosition => return g.each(|_| Ok(None)),
        };
        g.only(g.inputs.len() - 1, || b.apply(Self { kind, ..*self }, inputs))
    }

    fn factors(&self, inputs: &[&TensorType], _: &[&TensorType]) -> Option<Factors> {
        let may_cut = |slide: devices::Slide| match self.kind {
            PoolKind::MaxPosition => false,
            PoolKind::Mean(_) | PoolKind::MeanSpread(_) => true,
            // A dilated window can reach past the edge without covering it.
            _ => slide.dilation == 1 || !pads(&slide),
        };
        Some(Factors::aligned(inputs, 1, |axis| axis < 2 || may_cut(self.sliding[axis - 2])))
    }

    fn on_slices<B: Builder>(&self, b: &B, share: &Share, inputs: &[&B::Value]) -> OnSlices<B> {
        if share.cut(2).or(share.cut(3)).is_none() {
            return Ok(None);
        }
        let wide = inputs.iter().map(|x| b.widen(x)).collect::<Result<Vec<_>>>()?;
        let y = match self.kind {
            PoolKind::Mean(divisor) | PoolKind::MeanSpread(divisor) => {
                self.mean_on_slices(b, share, divisor, &wide[0])?
            }
            _ => self.max_on_slices(b, share, &wide)?,
        };
        Ok(Some(smallvec![b.cast(&y, inputs[0].dtype())?]))
    }

    fn refusal(&self, asked: &Asked) -> Option<String> {
        let is_refused = |axis: usize| {
            let slide = self.sliding[axis - 2];
            let is_aligned = (slide.input / asked.counts[axis]).is_multiple_of(slide.stride);
            slide.size > slide.stride || !is_aligned
        };
        let axis = (2..4).find(|&axis| asked.cuts(axis) && is_refused(axis))?;
        Some(format!(
            "cutting axis {axis} needs a kernel no larger than the stride, and slices that the stride divides"
        ))
    }
}

impl Pooling {
    fn max_on_slices<B: Builder>(
        &self,
        b: &B,
        share: &Share,
        inputs: &[B::Value],
    ) -> Result<B::Value> {
        let halos = Halos::new(self.sliding, share, Outside::Edge);
        let own = Self { sliding: halos.sliding, kind: self.kind };
        let x = halos.spread(b, &inputs[0])?;
        match self.kind {
            PoolKind::MaxSpread => halos.collect(b, &b.apply(own, &[&x, &inputs[1]])?),
            PoolKind::MaxPick => b.apply(own, &[&x, &halos.spread(b, &inputs[1])?]),
            _ => b.apply(own, &[&x]),
        }
    }

    /// A rank cannot tell padding from its neighbours' elements. So where windows meet padding, it
    /// sums them, and weighs each sum as the whole plane would.
    fn mean_on_slices<B: Builder>(
        &self,
        b: &B,
        share: &Share,
        divisor: Divisor,
        x: &B::Value,
    ) -> Result<B::Value> {
        let halos = Halos::new(self.sliding, share, Outside::Zeros);
        let weigh = |y: &B::Value| {
            if !halos.meet_padding() {
                return Ok(y.clone());
            }
            let plane = [1, 1, self.sliding[0].input, self.sliding[1].input];
            let ones = b.full(1, &TensorType::new(&plane, x.dtype()))?;
            let pool = |divisor| b.apply(Self { kind: PoolKind::Mean(divisor), ..*self }, &[&ones]);
            b.mul(y, &halos.own_places(b, &b.div(&pool(divisor)?, &pool(Divisor::Fixed(1))?)?)?)
        };
        let own = if halos.meet_padding() { Divisor::Fixed(1) } else { divisor };
        let pool = |kind, x: &B::Value| b.apply(Self { sliding: halos.sliding, kind }, &[x]);
        match self.kind.spreads() {
            true => halos.collect(b, &pool(PoolKind::MeanSpread(own), &weigh(x)?)?),
            false => weigh(&pool(PoolKind::Mean(own), &halos.spread(b, x)?)?),
        }
    }
}
