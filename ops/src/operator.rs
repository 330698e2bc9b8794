//! What every operator states about itself, and the list of all operators.

use std::fmt;

use devices::{Binary, Geometry, Kernel, Optimizer, Result, TensorType, Unary, bail};
use smallvec::SmallVec;

use crate::operators::*;
use crate::{Asked, Builder, Factors, Share, Values};

pub type Types = SmallVec<[TensorType; 1]>;

/// One entry for each input. `None` stands for zeros.
pub type Gradients<V> = SmallVec<[Option<V>; 3]>;

/// A rank's outputs, or `None` if the operator itself computes them from the rank's slices.
pub type OnSlices<B> = Result<Option<Values<<B as Builder>::Value>>>;

/// How an operator is carried out.
pub enum Form {
    Kernel(Kernel),
    /// [`Operator::view`] gives the result without touching memory.
    View,
    /// [`Operator::expand`] spells it in other operators.
    Composition,
    /// The dispatcher and the executor know it by name.
    Builtin,
}

/// Which forward values a gradient reads. The others need not be kept.
#[derive(Clone, Copy)]
pub struct Reads {
    pub inputs: bool,
    pub outputs: bool,
}

impl Reads {
    pub const TYPES: Self = Self { inputs: false, outputs: false };
    pub const INPUTS: Self = Self { inputs: true, outputs: false };
    pub const OUTPUTS: Self = Self { inputs: false, outputs: true };
    pub const ALL: Self = Self { inputs: true, outputs: true };
}

/// One forward call, with the gradients of its outputs.
pub struct Backward<'a, V> {
    pub inputs: &'a [V],
    pub outputs: &'a [V],
    /// At least one is present.
    pub seeds: &'a [Option<V>],
    pub wanted: &'a [bool],
}

impl<V> Backward<'_, V> {
    /// The gradient of an operator's only output.
    pub fn seed(&self) -> &V {
        self.seeds[0].as_ref().expect("an operator with one output has its seed")
    }

    /// Calls `rule` with the position of each input whose gradient is wanted.
    pub fn each(&self, mut rule: impl FnMut(usize) -> Result<Option<V>>) -> Result<Gradients<V>> {
        let one = |(input, &wanted): (usize, &bool)| if wanted { rule(input) } else { Ok(None) };
        self.wanted.iter().enumerate().map(one).collect()
    }

    /// Gives the gradient of input `position`, and zeros for the rest.
    pub fn only(&self, position: usize, rule: impl Fn() -> Result<V>) -> Result<Gradients<V>> {
        self.each(|input| (input == position).then(&rule).transpose())
    }
}

pub trait Operator {
    /// MindSpore's name for it, where it has one.
    fn name(&self) -> &'static str;

    /// The types of the outputs, or why the inputs are refused.
    fn infer(&self, inputs: &[&TensorType]) -> Result<Types>;

    fn form(&self) -> Form {
        Form::Composition
    }

    /// The result as a view of the input's memory. A contiguous input always has one.
    fn view(&self, _input: &Geometry) -> Option<Geometry> {
        None
    }

    fn expand<B: Builder>(&self, _b: &B, _inputs: &[&B::Value]) -> Result<Values<B::Value>> {
        bail!(Runtime, "{} is not a composition", self.name())
    }

    /// What [`Self::gradient`] reads, if there is such a rule. A composition with no rule is
    /// differentiated through its parts; any other operator with none has a gradient of zero.
    fn reads(&self) -> Option<Reads> {
        None
    }

    /// Written in operators, so that it can be traced, sharded and differentiated again.
    fn gradient<B: Builder>(&self, _b: &B, g: &Backward<B::Value>) -> Result<Gradients<B::Value>> {
        g.each(|_| Ok(None))
    }

    /// How the work divides among ranks. With no rule, every rank does all of it.
    fn factors(&self, _inputs: &[&TensorType], _outputs: &[&TensorType]) -> Option<Factors> {
        None
    }

    /// Adapts attributes that state global sizes to a rank whose first output has `shape`.
    fn localize(&mut self, _shape: &[usize]) {}

    /// Spells a rank's work out, for cuts under which it needs its place or its neighbours' data.
    fn on_slices<B: Builder>(&self, _b: &B, _share: &Share, _inputs: &[&B::Value]) -> OnSlices<B> {
        Ok(None)
    }

    /// Why MindSpore refuses a `shard` tuple that the factors admit, if it does.
    fn refusal(&self, _asked: &Asked) -> Option<String> {
        None
    }
}

macro_rules! operators {
    ($($(#[$only:meta])? $name:ident),+ $(,)?) => {
        /// Any operator, with its attributes.
        #[derive(Clone, PartialEq, Eq, Hash)]
        pub enum Op {
            $($(#[$only])? $name($name)),+
        }

        $($(#[$only])? impl From<$name> for Op {
            #[inline]
            fn from(operator: $name) -> Self {
                Self::$name(operator)
            }
        })+

        impl fmt::Debug for Op {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                match self { $($(#[$only])? Self::$name(op) => op.fmt(f)),+ }
            }
        }

        impl Operator for Op {
            fn name(&self) -> &'static str {
                match self { $($(#[$only])? Self::$name(op) => op.name()),+ }
            }
            #[inline]
            fn infer(&self, inputs: &[&TensorType]) -> Result<Types> {
                match self { $($(#[$only])? Self::$name(op) => op.infer(inputs)),+ }
            }
            #[inline]
            fn form(&self) -> Form {
                match self { $($(#[$only])? Self::$name(op) => op.form()),+ }
            }
            fn view(&self, input: &Geometry) -> Option<Geometry> {
                match self { $($(#[$only])? Self::$name(op) => op.view(input)),+ }
            }
            fn expand<B: Builder>(&self, b: &B, inputs: &[&B::Value]) -> Result<Values<B::Value>> {
                match self { $($(#[$only])? Self::$name(op) => op.expand(b, inputs)),+ }
            }
            fn reads(&self) -> Option<Reads> {
                match self { $($(#[$only])? Self::$name(op) => op.reads()),+ }
            }
            fn gradient<B: Builder>(
                &self,
                b: &B,
                g: &Backward<B::Value>,
            ) -> Result<Gradients<B::Value>> {
                match self { $($(#[$only])? Self::$name(op) => op.gradient(b, g)),+ }
            }
            fn factors(&self, inputs: &[&TensorType], outputs: &[&TensorType]) -> Option<Factors> {
                match self { $($(#[$only])? Self::$name(op) => op.factors(inputs, outputs)),+ }
            }
            fn localize(&mut self, shape: &[usize]) {
                match self { $($(#[$only])? Self::$name(op) => op.localize(shape)),+ }
            }
            fn on_slices<B: Builder>(&self, b: &B, share: &Share, inputs: &[&B::Value]) -> OnSlices<B> {
                match self { $($(#[$only])? Self::$name(op) => op.on_slices(b, share, inputs)),+ }
            }
            fn refusal(&self, asked: &Asked) -> Option<String> {
                match self { $($(#[$only])? Self::$name(op) => op.refusal(asked)),+ }
            }
        }
    };
}

operators! {
    Unary, Binary, Select, Cast, AddN, Activation, GeluGrad,
    LayerNorm, LayerNormGrad, Fused,
    Reduce, Mean, ArgExtreme, ArgExtremeWithValue, CumSum,
    #[cfg(debug_assertions)] MisruledCumSum,
    MatMul, BiasAdd, BiasAddGrad,
    Softmax, SoftmaxCrossEntropy,
    Convolution, Pooling, Dropout,
    BatchNorm, ChannelMoment, ChannelSums, ChannelAffine, MovingAverage,
    Reshape, Transpose, BroadcastTo, Slice, SliceGrad, Window, WriteWindow,
    Concat, Stack, Tile,
    WrapIndices, Gather, GatherGrad, Scatter, OneHot,
    Lookup, SegmentReduce, ScatterWith, GatherNd, ScatterNd, TakeAlong, TakeAlongGrad, Order, Sort,
    L2Normalize, PRelu, Difference, DropoutDoMask, RunningSum, ConvolutionTranspose, Opaque,
    CountReplicas,
    Fill, Range, Constant, Random, RandomBlock,
    NonZero, FirstEqual,
    Optimizer, CountStep,
    Micro, Accumulate, GradientOf, Anew,
    Duplicate, Transfer, ShardLike, Constrain, Guard, Communicate,
}
