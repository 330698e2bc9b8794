//! The `engine` crate as Rust cells see it: with one runtime, and a way to and from Python.
//!
//! It is built once as a shared library that every cell links to. So a cell compiles none of the
//! engine, and all cells share the statics here and in the engine's dependencies, whereas those of
//! a cell's own code are reset.

#[doc(hidden)]
pub mod cell;

pub use engine::*;

/// The runtime that the tensors from Python belong to. Another thread gets one of its own.
pub fn runtime() -> &'static Runtime {
    thread_local! {
        static RUNTIME: &'static Runtime = Box::leak(Box::new(Runtime::with_host(cell::Interruptible)));
    }
    RUNTIME.with(|runtime| *runtime)
}
