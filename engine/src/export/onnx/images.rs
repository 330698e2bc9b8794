//! The ONNX forms of convolution, pooling, and the sweeps over channels.

use devices::{
    Binary, ConvolutionPart, DType, Divisor, Kernel, PoolKind, Result, Shape, Slide, Sliding,
    TensorType,
};
use formats::onnx::Attribute;
use ops::{BiasAddGrad, Builder, Typed, Values};

use super::{Onnx, Wire};

/// Before both axes, then after both.
fn pads(sliding: Sliding) -> [usize; 4] {
    let [down, across] = sliding.map(|slide| slide.padding);
    [down[0], across[0], down[1], across[1]]
}

fn window_attributes(sliding: Sliding) -> Vec<Attribute> {
    let mut attributes = vec![
        Attribute::ints("kernel_shape", sliding.map(|slide| slide.size)),
        Attribute::ints("strides", sliding.map(|slide| slide.stride)),
        Attribute::ints("pads", pads(sliding)),
    ];
    if is_dilated(sliding) {
        attributes.push(Attribute::ints("dilations", sliding.map(|slide| slide.dilation)));
    }
    attributes
}

fn is_dilated(sliding: Sliding) -> bool {
    sliding.iter().any(|slide| slide.dilation > 1)
}

/// With as much padding at the end as a last window needs that would reach past it.
fn covering(slide: Slide) -> Slide {
    let [before, after] = slide.padding;
    let needed = slide.reach(slide.output).saturating_sub(slide.input + before);
    Slide { padding: [before, after.max(needed)], ..slide }
}

impl Onnx<'_> {
    pub(super) fn image_form(
        &self,
        kernel: &Kernel,
        inputs: &[&Wire],
        ty: &TensorType,
    ) -> Result<Option<Wire>> {
        let x = inputs[0];
        Ok(Some(match *kernel {
            Kernel::Convolve { sliding, groups, gives } => {
                let mut attributes = window_attributes(sliding);
                attributes.push(Attribute::int("group", groups));
                let unread = |s: Slide| s.input + s.padding[0] + s.padding[1] - s.reach(s.output);
                match gives {
                    ConvolutionPart::Output => self.node_with("Conv", inputs, attributes, ty),
                    ConvolutionPart::Input => {
                        attributes.push(Attribute::ints("output_padding", sliding.map(unread)));
                        self.node_with("ConvTranspose", &[inputs[1], x], attributes, ty)
                    }
                    ConvolutionPart::Weight => return Ok(None),
                }
            }
            Kernel::Pool { sliding, kind } => return self.pool(sliding, kind, x, ty),
            _ => {
                let each = |at: usize| self.for_each_channel(inputs[at], x);
                let y = self.add(&self.mul(&self.sub(x, &each(1)?)?, &each(2)?)?, &each(3)?)?;
                match inputs.get(4) {
                    Some(other) => self.add(&y, &self.mul(other, &each(5)?)?)?,
                    None => y,
                }
            }
        }))
    }

    fn pool(
        &self,
        given: Sliding,
        kind: PoolKind,
        x: &Wire,
        ty: &TensorType,
    ) -> Result<Option<Wire>> {
        let sliding = given.map(covering);
        // ONNX's pools take less padding than their kernels have taps.
        let is_thin = sliding.iter().all(|s| s.padding.iter().all(|&padding| padding < s.size));
        let mean = |x: &Wire, sliding, counts_padding: bool| {
            let mut attributes = window_attributes(sliding);
            attributes.push(Attribute::int("count_include_pad", counts_padding.into()));
            self.node_with("AveragePool", &[x], attributes, ty)
        };
        Ok(Some(match kind {
            PoolKind::Max if is_thin => {
                self.node_with("MaxPool", &[x], window_attributes(sliding), ty)
            }
            PoolKind::Max => {
                let (padded, sliding) = self.padded(x, sliding, f64::NEG_INFINITY)?;
                self.node_with("MaxPool", &[&padded], window_attributes(sliding), ty)
            }
            PoolKind::MaxPosition if is_thin => {
                let types = [&TensorType::new(&ty.shape, x.dtype()), ty];
                let [_, positions] =
                    self.node_with_outputs("MaxPool", &[x], window_attributes(sliding), types);
                let plane = (sliding[0].input * sliding[1].input) as i64;
                let plane = self.scalar(plane.into(), DType::Int64)?;
                self.apply(Binary::FloorMod, &[&positions, &plane])?
            }
            PoolKind::Mean(divisor) if !is_dilated(sliding) => match divisor {
                Divisor::Inside => mean(x, sliding, false),
                Divisor::Padded if sliding == given => mean(x, sliding, true),
                Divisor::Padded => {
                    let (padded, rest) = self.padded(x, given, 0.0)?;
                    mean(&padded, rest.map(covering), false)
                }
                Divisor::Fixed(divisor) => {
                    let taps = (sliding[0].size * sliding[1].size) as f64;
                    self.with(Binary::Mul, &mean(x, sliding, true), taps / divisor as f64)?
                }
            },
            _ => return Ok(None),
        }))
    }

    /// `x` with its padding spelled out, and how the window slides over that.
    fn padded(&self, x: &Wire, sliding: Sliding, filler: f64) -> Result<(Wire, Sliding)> {
        let [top, left, bottom, right] = pads(sliding);
        let amounts = self.sizes([0, 0, top, left, 0, 0, bottom, right]);
        let grow =
            |s: Slide| Slide { input: s.input + s.padding[0] + s.padding[1], padding: [0; 2], ..s };
        let (mut ty, sliding) = (x.ty.clone(), sliding.map(grow));
        (ty.shape[2], ty.shape[3]) = (sliding[0].input, sliding[1].input);
        Ok((self.node("Pad", &[x, &amounts, &self.number(filler, x)?], &ty), sliding))
    }

    /// One number for each channel, ready to broadcast against `x`.
    fn for_each_channel(&self, numbers: &Wire, x: &Wire) -> Result<Wire> {
        let mut shape = Shape::from_elem(1, x.rank() - 1);
        shape[0] = x.shape()[1];
        self.reshape(numbers, &shape)
    }

    pub(super) fn channel_sums(&self, inputs: &[&Wire]) -> Result<Values<Wire>> {
        let centered = self.sub(inputs[0], &self.for_each_channel(inputs[1], inputs[0])?)?;
        let weights = inputs.get(2).copied().unwrap_or(&centered);
        let terms = [weights, &self.mul(weights, &centered)?];
        terms.iter().map(|term| self.apply(BiasAddGrad, &[term])).collect()
    }
}
