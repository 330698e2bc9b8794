//! Sporeling's engine: the surface that bindings wrap and Rust programs import.
//!
//! A binding turns its language's objects into [`Arg`]s and calls a [`Function`] from the table.
//! Promotion, indexing, argument checks and printing all happen here, so every binding agrees.

mod arg;
pub mod checkpoint;
mod construct;
pub mod dataset;
pub mod dump;
mod functions;
mod glance;
mod indexing;
mod options;
mod print;
mod promote;

pub use arg::{Arg, Call};
pub use construct::{duplicate, from_arg};
pub use devices::ranks::Layout;
pub use devices::{
    Array, Buffer, DType, Device, Error, ErrorKind, Export, Geometry, MAX_RANK, Result, Scalar,
    Source, TensorType, bail, cpu::instruction_set, error,
};
pub use eager::{
    Annotation, Context, Data, Host, Options, Parallel, ParallelMode, PlainHost, Runtime, Session,
    Strategy, SystemFiles, Tape, Tensor, Value,
};
pub use functions::collectives::{from_ranks, groups_like};
pub use functions::{Function, arithmetic::Arithmetic};
pub use glance::{Glance, Survey, rank_blocks};
pub use graph::{Compiled, Program, Report, Traced};
pub use indexing::{get_item, set_item};
pub use ops::Typed;
pub use options::detect_options;
pub use print::describe;
