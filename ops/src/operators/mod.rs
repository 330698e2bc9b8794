//! The operators, by family.

mod activation;
mod builtin;
mod collective;
mod convolution;
mod creation;
mod dropout;
mod elementwise;
mod finding;
mod formulas;
mod fused;
mod halo;
mod indexing;
mod joining;
mod layer_norm;
mod lookup;
mod matmul;
mod micro;
mod normalization;
mod opaque;
mod ordering;
mod positions;
mod reduction;
mod running;
mod softmax;
mod unary;
mod update;
mod view;
mod window;

pub use activation::{Activation, GeluGrad};
pub use builtin::{Constrain, CountReplicas, Duplicate, Guard, ShardLike, Transfer};
pub use collective::Communicate;
pub use convolution::{Convolution, Pooling, image_shape};
pub use creation::{Constant, Fill, Random, RandomBlock, Range};
pub use dropout::Dropout;
pub use elementwise::{AddN, Cast, Select};
pub use finding::{FirstEqual, NonZero};
pub use formulas::{ConvolutionTranspose, Difference, DropoutDoMask, L2Normalize, PRelu};
pub use fused::Fused;
pub use indexing::{Gather, GatherGrad, OneHot, Scatter, WrapIndices};
pub use joining::{Concat, Stack, Tile};
pub use layer_norm::{LayerNorm, LayerNormGrad};
pub use lookup::{Lookup, ScatterWith, SegmentReduce};
pub use matmul::{BiasAdd, BiasAddGrad, MatMul};
pub use micro::{Accumulate, Anew, GradientOf, Micro};
pub use normalization::{
    BatchNorm, ChannelAffine, ChannelMoment, ChannelSums, MovingAverage, channel_size,
};
pub use opaque::Opaque;
pub use ordering::{Order, Sort};
pub use positions::{GatherNd, ScatterNd, TakeAlong, TakeAlongGrad};
pub use reduction::{ArgExtreme, ArgExtremeWithValue, Mean, Reduce};
#[cfg(debug_assertions)]
pub use running::MisruledCumSum;
pub use running::{CumSum, RunningSum};
pub use softmax::{Softmax, SoftmaxCrossEntropy};
pub use update::CountStep;
pub use view::{BroadcastTo, Reshape, Slice, SliceGrad, Span, Transpose};
pub use window::{Window, WriteWindow};

/// What nearly every definition uses.
mod prelude {
    pub use devices::{
        Axes, Binary, DType, Geometry, Kernel, Reduction, Result, Scalar, Shape, ShapeText,
        TensorType, Unary, bail,
    };
    pub use smallvec::smallvec;

    pub use crate::shapes::*;
    pub use crate::{
        AcrossRanks, Asked, Backward, Builder, Dims, Factors, Form, Gradients, OnSlices, Operator,
        Partials, Reads, Share, Typed, Types, Values,
    };
}

/// States, inside an `impl Operator`, that every element is computed alone. With `following`,
/// the operator has no default cut.
macro_rules! elementwise_factors {
    ($($change:ident)?) => {
        fn factors(&self, inputs: &[&TensorType], outputs: &[&TensorType]) -> Option<Factors> {
            Some(Factors::elementwise(inputs, outputs)$(.$change())?)
        }
    };
}
use elementwise_factors;
