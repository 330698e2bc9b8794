//! What Rust programs use. Every operator is a call into the table that the bindings call.

mod arguments;
mod arrays;
mod compiled;
mod files;
mod gradient;
mod layers;
mod methods;
mod operators;
mod runtime;
mod tensor;
mod training;

pub use arguments::{Ints, Operand};
pub use arrays::Element;
pub use compiled::{Compiled, sharded};
pub use files::{Model, export, load_checkpoint, save_checkpoint};
pub use gradient::{grad, value_and_grad, weight_gradients};
pub use runtime::Runtime;
pub use tensor::Tensor;
pub use training::Optimizer;
