//! Operators that only the compiler of parallel training steps reads. None outlives it but
//! [`Accumulate`] and [`Anew`].

use super::prelude::*;

/// The borders of a loop over micro-batches, whose body is traced once. A value that follows from
/// a `Slice`, a `Pick` or a `Carry` stands for one tensor in each of `count` micro-batches.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Micro {
    /// The micro-batch's own index of axis 1.
    Slice { count: usize },
    /// The reverse of `Slice`.
    Join { count: usize },
    /// The sum over the micro-batches.
    Sum { count: usize },
    /// The micro-batch's own input. There is one for each.
    Pick { count: usize },
    /// The input in the first micro-batch, and later what the one before gave its `Last`.
    Carry { count: usize, slot: usize },
    /// The first input as the last micro-batch has it. Until sharding, the second is its `Carry`.
    Last { count: usize, slot: usize },
    /// Takes a tensor's value after the body and before it. It stands for a `Carry` and a `Last`,
    /// since a trace learns of a write only after the reads that it changes.
    Written { count: usize, is_differentiated: bool },
}

impl Micro {
    pub fn count(self) -> usize {
        let (Self::Slice { count }
        | Self::Join { count }
        | Self::Sum { count }
        | Self::Pick { count }
        | Self::Carry { count, .. }
        | Self::Last { count, .. }
        | Self::Written { count, .. }) = self;
        count
    }

    /// Whether it brings a value into the loop. The others take one out.
    pub fn enters(self) -> bool {
        matches!(self, Self::Slice { .. } | Self::Pick { .. } | Self::Carry { .. })
    }
}

impl Operator for Micro {
    fn name(&self) -> &'static str {
        match self {
            Self::Slice { .. } => "MicroSlice",
            Self::Join { .. } => "MicroJoin",
            Self::Sum { .. } => "MicroSum",
            Self::Pick { .. } => "MicroPick",
            Self::Carry { .. } => "MicroCarry",
            Self::Last { .. } | Self::Written { .. } => "MicroLast",
        }
    }

    fn infer(&self, inputs: &[&TensorType]) -> Result<Types> {
        let mut ty = inputs[0].clone();
        match *self {
            Self::Slice { count } if ty.shape.get(1) != Some(&count) => {
                bail!(Value, "axis 1 of {ty} does not count {count} micro-batches");
            }
            Self::Slice { .. } => drop(ty.shape.remove(1)),
            Self::Join { count } => ty.shape.insert(1, count),
            _ => {}
        }
        Ok(smallvec![ty])
    }

    fn form(&self) -> Form {
        Form::Builtin
    }

    fn reads(&self) -> Option<Reads> {
        Some(Reads::TYPES)
    }

    fn gradient<B: Builder>(&self, b: &B, g: &Backward<B::Value>) -> Result<Gradients<B::Value>> {
        g.only(0, || match *self {
            Self::Slice { count } => b.apply(Self::Join { count }, &[g.seed()]),
            Self::Sum { .. } => Ok(g.seed().clone()),
            _ => bail!(Runtime, "no gradient passes through a tensor that micro-batches write"),
        })
    }

    fn factors(&self, inputs: &[&TensorType], outputs: &[&TensorType]) -> Option<Factors> {
        let part = Factors::in_order(inputs[0].rank().min(outputs[0].rank()));
        let whole = || part[..1].iter().chain(&[None]).chain(&part[1..]).copied().collect();
        let factors = match self {
            Self::Slice { .. } => Factors::new(vec![whole()], vec![part]),
            Self::Join { .. } => Factors::new(vec![part.clone()], vec![whole()]),
            _ => Factors::elementwise(inputs, outputs),
        };
        Some(factors.following())
    }
}

/// Adds the second input to the first in place, and gives an empty tensor. The first input is a
/// sum that the executor keeps between micro-batches, and nothing else in the graph reads it.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Accumulate;

impl Operator for Accumulate {
    fn name(&self) -> &'static str {
        "Accumulate"
    }

    fn infer(&self, inputs: &[&TensorType]) -> Result<Types> {
        one(smallvec![0], common_dtype(inputs)?)
    }

    fn form(&self) -> Form {
        Form::Builtin
    }
}

/// The first input, which is the finished gradient of the weight that is the second.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct GradientOf {
    /// Whether the parallel optimizer may cut the weight's update.
    pub may_cut: bool,
    /// The all-reduce that it shares with other gradients. Zero is none, and `None` is any.
    pub bucket: Option<usize>,
}

impl Operator for GradientOf {
    fn name(&self) -> &'static str {
        "GradientOf"
    }

    fn infer(&self, inputs: &[&TensorType]) -> Result<Types> {
        like(inputs[0])
    }

    fn form(&self) -> Form {
        Form::Composition
    }

    fn expand<B: Builder>(&self, _: &B, inputs: &[&B::Value]) -> Result<Values<B::Value>> {
        Ok(smallvec![inputs[0].clone()])
    }

    fn reads(&self) -> Option<Reads> {
        Some(Reads::TYPES)
    }

    fn gradient<B: Builder>(&self, _: &B, g: &Backward<B::Value>) -> Result<Gradients<B::Value>> {
        g.only(0, || Ok(g.seed().clone()))
    }

    super::elementwise_factors!();
}

/// The input itself. Each number makes it another value to the passes, so that what is computed
/// from it is computed anew and not kept from an earlier time.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Anew(pub usize);

impl Operator for Anew {
    fn name(&self) -> &'static str {
        "Anew"
    }

    fn infer(&self, inputs: &[&TensorType]) -> Result<Types> {
        like(inputs[0])
    }

    fn form(&self) -> Form {
        Form::View
    }

    fn view(&self, input: &Geometry) -> Option<Geometry> {
        Some(input.clone())
    }
}
