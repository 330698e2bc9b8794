//! Short formulas that are operators of their own, so that each can take a strategy.

use devices::Real;

use super::prelude::*;
use crate::Convolution;

/// `x / sqrt(max(Σ x², epsilon))` along an axis.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct L2Normalize {
    pub axis: usize,
    pub epsilon: Real,
}

impl Operator for L2Normalize {
    fn name(&self) -> &'static str {
        "L2Normalize"
    }

    fn infer(&self, inputs: &[&TensorType]) -> Result<Types> {
        check_float(inputs[0])?;
        check_axis(self.axis, inputs[0])?;
        like(inputs[0])
    }

    fn expand<B: Builder>(&self, b: &B, inputs: &[&B::Value]) -> Result<Values<B::Value>> {
        let x = b.widen(inputs[0])?;
        let squares = b.sum(&b.unary(Unary::Square, &x)?, Axes::one(self.axis), true)?;
        let norm = b.unary(Unary::Sqrt, &b.with(Binary::Maximum, &squares, self.epsilon.0)?)?;
        Ok(smallvec![b.cast(&b.div(&x, &norm)?, inputs[0].dtype())?])
    }

    fn factors(&self, inputs: &[&TensorType], _: &[&TensorType]) -> Option<Factors> {
        Some(Factors::aligned(inputs, 1, |axis| axis != self.axis))
    }
}

/// `x` where it is positive, and else `x` times a slope: one for all, or one for each of axis 1.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct PRelu;

impl Operator for PRelu {
    fn name(&self) -> &'static str {
        "PReLU"
    }

    fn infer(&self, inputs: &[&TensorType]) -> Result<Types> {
        check_float(inputs[0])?;
        common_dtype(inputs)?;
        let (channels, slopes) = (inputs[0].shape.get(1).copied().unwrap_or(1), inputs[1]);
        if slopes.rank() > 1 || ![1, channels].contains(&slopes.count()) {
            let (x, slopes) = (ShapeText(&inputs[0].shape), ShapeText(&slopes.shape));
            bail!(Value, "shape {x} needs a weight of shape (1,) or ({channels},), not {slopes}");
        }
        like(inputs[0])
    }

    fn expand<B: Builder>(&self, b: &B, inputs: &[&B::Value]) -> Result<Values<B::Value>> {
        let (x, slopes) = (inputs[0], inputs[1]);
        let size = |axis| if axis == 1 { slopes.ty().count() } else { 1 };
        let slopes = b.reshape(slopes, &(1..x.rank()).map(size).collect::<Shape>())?;
        Ok(smallvec![b.select(&b.with(Binary::Greater, x, 0.0)?, x, &b.mul(x, &slopes)?)?])
    }

    fn factors(&self, inputs: &[&TensorType], _: &[&TensorType]) -> Option<Factors> {
        let x = Factors::in_order(inputs[0].rank());
        let slopes = inputs[1].shape.iter().map(|&size| (size > 1).then_some(1)).collect();
        Some(Factors::new(vec![x.clone(), slopes], vec![x]))
    }
}

/// A function of `x - y`, for inputs that broadcast.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Difference {
    Squared,
    /// Whether its size is less than this.
    Below(Real),
}

impl Operator for Difference {
    fn name(&self) -> &'static str {
        if *self == Self::Squared { "SquaredDifference" } else { "ApproximateEqual" }
    }

    fn infer(&self, inputs: &[&TensorType]) -> Result<Types> {
        if *self == Self::Squared {
            return Unary::Square.infer(&[&Binary::Sub.infer(inputs)?[0]]);
        }
        check_float(inputs[0])?;
        Binary::Less.infer(inputs)
    }

    fn expand<B: Builder>(&self, b: &B, inputs: &[&B::Value]) -> Result<Values<B::Value>> {
        let gap = b.sub(&b.widen(inputs[0])?, &b.widen(inputs[1])?)?;
        Ok(smallvec![match self {
            Self::Squared => b.cast(&b.unary(Unary::Square, &gap)?, inputs[0].dtype())?,
            Self::Below(limit) => b.with(Binary::Less, &b.unary(Unary::Abs, &gap)?, limit.0)?,
        }])
    }

    super::elementwise_factors!();
}

/// Takes a tensor, a mask of its shape and a 0-d share. Gives the elements that the mask keeps,
/// divided by that share.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct DropoutDoMask;

impl Operator for DropoutDoMask {
    fn name(&self) -> &'static str {
        "DropoutDoMask"
    }

    fn infer(&self, inputs: &[&TensorType]) -> Result<Types> {
        let (x, mask, keep) = (inputs[0], inputs[1], inputs[2]);
        check_float(x)?;
        if mask.shape != x.shape {
            let (x, mask) = (ShapeText(&x.shape), ShapeText(&mask.shape));
            bail!(Value, "the mask must come from DropoutGenMask for shape {x}, not {mask}");
        }
        if keep.rank() > 0 || !keep.dtype.is_float() {
            bail!(Value, "'keep_prob' must be a single float, but is {keep}");
        }
        like(x)
    }

    fn expand<B: Builder>(&self, b: &B, inputs: &[&B::Value]) -> Result<Values<B::Value>> {
        let x = b.widen(inputs[0])?;
        let scaled = b.cast(&b.div(&x, &b.cast(inputs[2], x.dtype())?)?, inputs[0].dtype())?;
        Ok(smallvec![b.masked(&b.cast(inputs[1], DType::Bool)?, &scaled)?])
    }

    fn factors(&self, inputs: &[&TensorType], outputs: &[&TensorType]) -> Option<Factors> {
        Some(Factors { unlisted: Some(1), ..Factors::elementwise(inputs, outputs) })
    }
}

/// Takes images, then a weight. Holds the convolution that gives its own input's gradient.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct ConvolutionTranspose(pub Convolution);

impl Operator for ConvolutionTranspose {
    fn name(&self) -> &'static str {
        "Conv2DTranspose"
    }

    fn infer(&self, inputs: &[&TensorType]) -> Result<Types> {
        self.0.infer(&[inputs[1], inputs[0]])
    }

    fn expand<B: Builder>(&self, b: &B, inputs: &[&B::Value]) -> Result<Values<B::Value>> {
        b.emit(self.0.clone().into(), &[inputs[1], inputs[0]])
    }

    fn factors(&self, _: &[&TensorType], _: &[&TensorType]) -> Option<Factors> {
        let [images, given, height, width, made] = [0, 1, 2, 3, 4].map(Some);
        let [given, made] = [given, made].map(|factor| factor.filter(|_| self.0.groups == 1));
        let inputs = vec![vec![images, given, height, width], vec![given, made, None, None]];
        let factors = Factors::new(inputs, vec![vec![images, made, height, width]]);
        let is_plain = self.0.groups == 1 && self.0.sliding.iter().all(|slide| slide.dilation == 1);
        Some(if is_plain { factors } else { factors.guarding([2, 3]) })
    }

    fn on_slices<B: Builder>(&self, b: &B, share: &Share, inputs: &[&B::Value]) -> OnSlices<B> {
        if share.cut(2).or(share.cut(3)).is_none() {
            return Ok(None);
        }
        // The convolution counts the channels that this makes before those that it is given.
        let cuts = &[0, 4, 2, 3, 1].map(|factor| share.cut(factor).cloned().unwrap_or_default());
        self.0.on_slices(b, &Share { cuts, ..*share }, &[inputs[1], inputs[0]])
    }
}
