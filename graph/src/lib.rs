//! Tracing, passes, sharding and the executor.
//!
//! A function is traced into a [`Graph`]. Passes, sharding among them, turn that into the graph
//! that each rank runs. A [`Program`] holds its memory plan and replays it, and [`Compiled`]
//! chooses among a function's programs.

mod bind;
mod checks;
mod code;
mod compiled;
mod cost;
mod dataset;
mod emitter;
mod executor;
mod interpret;
mod ir;
mod layouts;
mod micro;
mod observe;
mod parity;
mod passes;
mod phases;
mod pipeline;
mod plan;
mod print;
mod processes;
mod program;
mod protobuf;
mod report;
mod shard;
mod strategies;
mod stretches;
mod timing;
mod trace;
mod training;
mod verify;

pub use compiled::{Compiled, Event, Traced};
pub use ir::Graph;
pub use observe::Transcript;
pub use parity::{Call, Gap, Tolerance, check_parity};
pub use program::Program;
pub use report::{
    Advice, CollectiveReport, Estimate, Handover, Memory, OperatorReport, ParameterReport, Place,
    Report, StageReport, TensorReport, TensorRole,
};
pub use strategies::{OperatorCuts, read_strategies};
