//! The hooks through which a graph is traced.

use std::any::Any;
use std::sync::Arc;

use devices::{Device, Result, Scalar};
use ops::{Op, Types, Values};

use crate::{Annotation, Origin, Passed, Session, Stream, Tensor, Value};

/// While a session has a tracer, its operators are recorded and not run.
pub trait Tracer: Any {
    /// The `trace` of this tracer's slots.
    fn id(&self) -> u64;

    /// Whether the graph will be cut over ranks.
    fn shards(&self) -> bool;

    /// Whether the caller takes a gradient of the call, whose backward pass is another graph.
    fn is_differentiated(&self) -> bool;

    /// Raises now the error that the indices among `inputs` would cause when the graph runs.
    fn check(&self, session: &Session, op: &Op, inputs: &[&Value], origin: &Origin) -> Result<()>;

    fn record(
        &self,
        op: &Op,
        inputs: &[&Value],
        types: Types,
        device: Device,
        origin: Arc<Origin>,
    ) -> Result<Values<Value>>;

    /// The value of `root` inside the trace, which makes it an input if need be. `None` means its
    /// own value, since the function made it.
    fn read(&self, session: &Session, root: &Tensor) -> Result<Option<Value>>;

    /// Called before a write to `root`. It ends the trace if a replay could not do the same.
    fn prepare_write(&self, session: &Session, root: &Tensor, changes_type: bool) -> Result<()>;

    /// Gives `root` a new value inside the trace. `false` leaves the write to the caller.
    fn write(&self, session: &Session, root: &Tensor, value: &Value) -> Result<bool>;

    /// Called before the gradient of `root`, or of a view of it, is asked for.
    fn prepare_watch(&self, session: &Session, root: &Tensor) -> Result<()>;

    /// Called while a tape is open, when `alias` takes the numbers of `value` and passes its
    /// gradient back: unchanged, or through the user's code to the values in `custom`. A hook has
    /// none of those.
    fn note_alias(&self, _value: &Value, _alias: &Value, _custom: Option<&[&Value]>) {}

    fn random_key(&self, stream: Stream, device: Device) -> Value;

    /// How many nodes have been recorded.
    fn position(&self) -> usize;

    /// Applies `annotation` to the primitive that was recorded from `start` on, in a graph that
    /// will be cut over ranks.
    fn annotate(&self, start: usize, annotation: &Annotation, passed: &Passed) -> Result<()>;

    /// The one element of a traced value. A replay is good only while it gives the same answer.
    fn observe(&self, session: &Session, value: &Value) -> Result<Scalar>;

    /// The elements that `value` has in this call, on which no replay depends. `None` if only a
    /// run of the whole graph can tell.
    fn glimpse(&self, session: &Session, value: &Value) -> Result<Option<Value>>;

    /// Runs what was recorded and ends the trace, so that the program goes on eagerly.
    /// `reason` completes "because it".
    fn abandon(&self, session: &Session, reason: &str) -> Result<()>;
}
