//! Softmax, and the cross-entropy that is built on it.

use devices::ranks::Cut;

use super::prelude::*;
use crate::{OneHot, Reduce, WrapIndices};

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Softmax {
    pub axis: usize,
    pub log: bool,
}

/// Carries `dy` back through the softmax that gave `y`.
fn through_softmax<B: Builder>(
    b: &B,
    y: &B::Value,
    dy: &B::Value,
    axis: usize,
) -> Result<B::Value> {
    let expected = b.sum(&b.mul(dy, y)?, Axes::one(axis), true)?;
    b.mul(y, &b.sub(dy, &expected)?)
}

impl Softmax {
    /// The softmax of an axis that is cut. Ranks exchange two numbers for each row.
    fn across<B: Builder>(&self, b: &B, cut: &Cut, given: &B::Value) -> Result<B::Value> {
        let joined = |x: &B::Value, reduction| {
            let own = Reduce { reduction, axes: Axes::one(self.axis), keep_dims: true };
            b.all_reduce(&b.apply(own, &[x])?, cut, reduction)
        };
        let x = b.widen(given)?;
        let shifted = b.sub(&x, &joined(&x, Reduction::Max)?)?;
        let powers = b.unary(Unary::Exp, &shifted)?;
        let total = joined(&powers, Reduction::Sum)?;
        let y = match self.log {
            true => b.sub(&shifted, &b.unary(Unary::Log, &total)?)?,
            false => b.div(&powers, &total)?,
        };
        b.cast(&y, given.dtype())
    }
}

impl Operator for Softmax {
    fn name(&self) -> &'static str {
        if self.log { "LogSoftmax" } else { "Softmax" }
    }

    fn infer(&self, inputs: &[&TensorType]) -> Result<Types> {
        check_float(inputs[0])?;
        check_axis(self.axis, inputs[0])?;
        like(inputs[0])
    }

    fn form(&self) -> Form {
        Form::Kernel(Kernel::Softmax { axis: self.axis, log: self.log })
    }

    fn reads(&self) -> Option<Reads> {
        Some(Reads::OUTPUTS)
    }

    fn gradient<B: Builder>(&self, b: &B, g: &Backward<B::Value>) -> Result<Gradients<B::Value>> {
        let (y, dy) = (&g.outputs[0], g.seed());
        g.only(0, || {
            if !self.log {
                return through_softmax(b, y, dy, self.axis);
            }
            let total = b.sum(dy, Axes::one(self.axis), true)?;
            b.sub(dy, &b.mul(&b.unary(Unary::Exp, y)?, &total)?)
        })
    }

    fn factors(&self, inputs: &[&TensorType], _: &[&TensorType]) -> Option<Factors> {
        Some(Factors::aligned(inputs, 1, |_| true).guarding([self.axis]))
    }

    fn on_slices<B: Builder>(&self, b: &B, share: &Share, inputs: &[&B::Value]) -> OnSlices<B> {
        share.cut(self.axis).map(|cut| Ok(smallvec![self.across(b, cut, inputs[0])?])).transpose()
    }
}

/// Takes logits and labels. Gives each row's loss, and the softmax minus the labels.
///
/// As in MindSpore, that second output is the logits' gradient even where the labels do not sum
/// to one, and the labels get no gradient.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct SoftmaxCrossEntropy {
    /// Whether labels are class numbers, one for each row.
    pub sparse: bool,
}

impl SoftmaxCrossEntropy {
    /// If the classes are cut, the loss is the part that this rank's classes add.
    fn over_classes<B: Builder>(
        &self,
        b: &B,
        cut: Option<&Cut>,
        inputs: &[&B::Value],
    ) -> Result<Values<B::Value>> {
        let (softmax, logits) = (Softmax { axis: 1, log: true }, b.widen(inputs[0])?);
        let logs = match cut {
            Some(cut) => softmax.across(b, cut, &logits)?,
            None => b.apply(softmax, &[&logits])?,
        };
        let depth = logs.shape()[1];
        let (present, labels) = if self.sparse {
            let size = depth * cut.map_or(1, Cut::count);
            let mut classes = b.apply(WrapIndices { size, negatives: false }, &[inputs[1]])?;
            if let Some(cut) = cut {
                classes = b.sub(&classes, &b.block_start(cut, depth as i64)?)?;
            }
            let present = OneHot { depth, axis: 1 }.mask(b, &classes)?;
            let labels = b.cast(&present, logs.dtype())?;
            (present, labels)
        } else {
            (b.with(Binary::NotEqual, inputs[1], 0.0)?, b.widen(inputs[1])?)
        };
        // A class that is ruled out by a logit of -inf must not turn the loss into NaN.
        let terms = b.masked(&present, &logs)?;
        let terms = if self.sparse { terms } else { b.mul(&terms, &labels)? };
        let loss = b.taken_from(0.0, &b.sum(&terms, Axes::one(1), false)?)?;
        let slope = b.sub(&b.unary(Unary::Exp, &logs)?, &labels)?;
        Ok(smallvec![b.cast(&loss, inputs[0].dtype())?, b.cast(&slope, inputs[0].dtype())?])
    }
}

impl Operator for SoftmaxCrossEntropy {
    fn name(&self) -> &'static str {
        if self.sparse {
            "SparseSoftmaxCrossEntropyWithLogits"
        } else {
            "SoftmaxCrossEntropyWithLogits"
        }
    }

    fn infer(&self, inputs: &[&TensorType]) -> Result<Types> {
        let (logits, labels) = (inputs[0], inputs[1]);
        check_float(logits)?;
        let [rows, _] = logits.shape[..] else {
            bail!(Value, "the logits need two axes, but have shape {}", ShapeText(&logits.shape));
        };
        let needed = &logits.shape[..if self.sparse { 1 } else { 2 }];
        if labels.shape[..] != *needed {
            let [logits, needed, labels] = [&logits.shape, needed, &labels.shape].map(ShapeText);
            bail!(Value, "logits of shape {logits} need labels of shape {needed}, not {labels}");
        }
        if !self.sparse {
            common_dtype(inputs)?;
        } else if !labels.dtype.is_integer() {
            bail!(Type, "sparse labels must be integers, but are {labels}");
        }
        Ok(smallvec![TensorType::new(&[rows], logits.dtype), logits.clone()])
    }

    fn expand<B: Builder>(&self, b: &B, inputs: &[&B::Value]) -> Result<Values<B::Value>> {
        self.over_classes(b, None, inputs)
    }

    fn reads(&self) -> Option<Reads> {
        Some(Reads::ALL)
    }

    fn gradient<B: Builder>(&self, b: &B, g: &Backward<B::Value>) -> Result<Gradients<B::Value>> {
        let through_loss =
            |dy: &B::Value| b.mul(&g.outputs[1], &b.reshape(dy, &[dy.shape()[0], 1])?);
        let through_slope = |dy: &B::Value| {
            let softmax = b.apply(Softmax { axis: 1, log: false }, &[&g.inputs[0]])?;
            through_softmax(b, &softmax, dy, 1)
        };
        g.only(0, || match (&g.seeds[0], &g.seeds[1]) {
            (Some(loss), Some(slope)) => b.add(&through_loss(loss)?, &through_slope(slope)?),
            (None, Some(slope)) => through_slope(slope),
            _ => through_loss(g.seed()),
        })
    }

    fn factors(&self, inputs: &[&TensorType], _: &[&TensorType]) -> Option<Factors> {
        let matrix = Factors::in_order(2);
        let labels = matrix[..inputs[1].rank()].to_vec();
        Some(Factors::new(vec![matrix.clone(), labels], vec![vec![Some(0)], matrix]).guarding([1]))
    }

    fn on_slices<B: Builder>(&self, b: &B, share: &Share, inputs: &[&B::Value]) -> OnSlices<B> {
        share.cut(1).map(|cut| self.over_classes(b, Some(cut), inputs)).transpose()
    }
}
