//! Operators that slide a window over images: convolution and pooling.

use devices::{ConvolutionPart as Part, PoolKind, Sliding};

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
        // A cut through channels would have to follow the borders of the groups.
        let [channels, filters] = [1, 2].map(|factor| (self.groups == 1).then_some(factor));
        let dims = |part| match part {
            Part::Input => vec![Some(0), channels, None, None],
            Part::Weight => vec![filters, channels, None, None],
            Part::Output => vec![Some(0), filters, None, None],
        };
        Some(Factors::new(self.gives.sources().map(dims).into(), vec![dims(self.gives)]))
    }
}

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
        Some(Factors::aligned(inputs, 1, |axis| axis < 2))
    }
}
