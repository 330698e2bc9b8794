//! The hooks through which a graph is traced.

use std::sync::Arc;

use devices::{Device, Result, Scalar};
use ops::{Op, Types, Values};

use crate::{Annotation, Origin, Session, Stream, Tensor, Value};

/// While a session has a tracer, its operators are recorded and not run.
pub trait Tracer {
    /// The `trace` of this tracer's slots.
    fn id(&self) -> u64;

    /// Whether the graph will be cut over ranks.
    fn shards(&self) -> bool;

    fn record(
        &self,
        op: &Op,
        inputs: &[&Value],
        types: Types,
        device: Device,
        origin: Arc<Origin>,
    ) -> Result<Values<Value>>;

    /// Called before a root is read or written, so that the tracer can make it an input.
    fn capture(&self, root: &Tensor) -> Result<()>;

    /// Called before `value` becomes the value of `root`.
    fn before_write(&self, session: &Session, root: &Tensor, value: &Value) -> Result<()>;

    fn random_key(&self, stream: Stream, device: Device) -> Value;

    /// How many nodes have been recorded.
    fn position(&self) -> usize;

    /// Applies `annotation` to the primitive that was recorded from `start` on.
    fn annotate(&self, start: usize, annotation: &Annotation) -> Result<()>;

    /// The one element of a traced value. A replay is good only while it gives the same answer.
    fn observe(&self, session: &Session, value: &Value) -> Result<Scalar>;

    /// Runs what was recorded and ends the trace, so that the program goes on eagerly.
    /// `reason` completes "because it".
    fn abandon(&self, session: &Session, reason: &str) -> Result<()>;
}
