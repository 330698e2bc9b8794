//! What the language bindings wrap. It is no part of the Rust API, and changes without notice.
//!
//! A binding turns its language's objects into [`Arg`]s and calls a [`Function`] from the table.
//! Promotion, indexing, argument checks and printing all happen below, so every binding agrees.

pub use crate::annotation::{annotation, passed};
pub use crate::arg::{Arg, Call};
pub use crate::construct::{duplicate, from_arg};
pub use crate::functions::collectives::{from_ranks, groups_like};
pub use crate::functions::{Function, arithmetic::Arithmetic};
pub use crate::glance::{Glance, Survey, rank_blocks};
pub use crate::indexing::{get_item, set_item};
pub use crate::options::detect_options;
pub use crate::parity::verify;
pub use crate::print::describe;
pub use crate::questions::{ask_compiled, ask_program};
pub use devices::{
    Accelerator, Array, Buffer, DType, Device, Error, ErrorKind, Export, Geometry, MAX_RANK,
    Result, Scalar, Source, TensorType, bail, cpu::instruction_set, error,
};
pub use eager::{
    Annotation, Contents, Data, Files, Host, Options, PlainHost, Readable, Runtime, Session,
    SystemFiles, Tape, Tensor, Value, file_error,
};
pub use graph::{Compiled, Program, Traced};

pub mod checkpoint {
    pub use crate::checkpoint::*;
}

pub mod dataset {
    pub use crate::dataset::*;
}

pub mod members {
    pub use crate::members::*;
}

pub mod dump {
    pub use crate::dump::*;
}
