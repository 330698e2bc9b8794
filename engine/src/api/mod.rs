//! What Rust programs use. Every operator is a call into the table that the bindings call.

mod arguments;
mod arrays;
mod gradient;
mod methods;
mod operators;
mod runtime;
mod tensor;

pub use arguments::{Ints, Operand};
pub use arrays::Element;
pub use gradient::{grad, value_and_grad};
pub use runtime::Runtime;
pub use tensor::Tensor;
