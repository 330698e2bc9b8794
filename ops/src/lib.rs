//! Each operator, defined once: its shapes, gradient, sharding factors and kernel.
//!
//! An operator takes exact types. Promotion, negative axes and Python's spellings are dealt with
//! by the callers in `engine`.

mod builder;
mod factors;
pub mod fusion;
mod operator;
mod operators;
mod ranks;
pub mod shapes;

pub use builder::{Builder, Typed, Values};
pub use factors::{Dims, Factor, Factors, Partials};
pub use operator::{Backward, Form, Gradients, OnSlices, Op, Operator, Reads, Types};
pub use operators::*;
pub use ranks::{AcrossRanks, Asked, Share};
