//! Sporeling's engine for Rust programs: tensors, gradients, compiled and sharded steps, and files.
//!
//! A [`Runtime`] owns memory and threads, and each [`Tensor`] carries the one that made it, so
//! nothing is kept in statics. Operators are the ones that Python calls, with the same rules and
//! results. Bad input gives an [`Error`], whose [`ErrorKind`] says what was wrong.
//!
//! ```
//! # use sporeling_engine as engine;
//! use engine::{DType, Runtime, Tensor, grad};
//!
//! let runtime = Runtime::new();
//! let x = Tensor::randn(&runtime, [64, 2], DType::Float32)?;
//! let y = x.matmul(&Tensor::from_slice(&runtime, &[2f32, -3.], [2])?)?;
//!
//! let mut w = Tensor::zeros(&runtime, [2], DType::Float32)?;
//! for _ in 0..200 {
//!     let [slope] = grad([&w], |[w]| (x.matmul(w)? - &y)?.square()?.mean())?;
//!     w = (w - 0.1 * slope)?;
//! }
//! assert_eq!(w.round()?.to_vec::<f32>()?, [2., -3.]);
//! # Ok::<(), engine::Error>(())
//! ```
//!
//! A network is any struct of [parameters](Tensor::into_parameter). An [`Optimizer`] trains it,
//! [`Compiled`] makes a graph of a step, and [`sharded`] says how that is cut over ranks.
//! [`save_checkpoint`] and [`export()`] write files that Python reads too.
//! `examples/classifier.rs` does all of that.

mod annotation;
mod api;
mod arg;
#[doc(hidden)]
pub mod binding;
mod checkpoint;
mod construct;
mod dataset;
mod dump;
mod explain;
mod export;
mod functions;
mod glance;
mod indexing;
mod layouts;
mod members;
mod options;
mod parity;
mod print;
mod profile;
mod promote;
mod questions;
mod recording;

pub use api::{
    Compiled, Element, Ints, Model, Operand, Optimizer, Runtime, Tensor, export, grad,
    load_checkpoint, save_checkpoint, sharded, value_and_grad, weight_gradients,
};
pub use devices::{DType, Error, ErrorKind, Result, bf16, f16};
pub use ndarray;

use binding::*;
