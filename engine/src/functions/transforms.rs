//! What `vmap`, `export`, `load` and the pause of gradients ask of the engine.
//!
//! A binding opens a recording, calls the user's function on the stand-ins, and then always calls
//! one of the functions that close it.

use std::path::Path;

use devices::{DType, Result, Scalar, bail, error};
use eager::Tensor;
use formats::model::Graph;
use ops::Typed;

use super::{Function, function};
use crate::export::{self, Details, Format, Loaded, Sketch};
use crate::recording::{Purpose, Recorder, play_batched};
use crate::{Arg, Call};

const EXPORTED: &str =
    "results file_name signature frozen input_names output_names sketches sizes size_name";

pub const FUNCTIONS: &[Function] = &[
    function("open_batch", "batches", |c| open(c, Purpose::Batch)),
    function("open_export", "inputs", |c| open(c, Purpose::Export)),
    function("open_sketch", "inputs", |c| open(c, Purpose::Sketch)),
    function("open_recordings", "", |c| {
        Ok(Arg::Scalar(Scalar::Int(Recorder::depth(c.session) as i64)))
    }),
    function("drop_recording", "outer", drop_recording),
    function("vmap", "results size", vmap),
    function("export", EXPORTED, export),
    function("sketch", EXPORTED, sketch),
    function("load", "file_name", load),
    function("run_model", "graph inputs tensors", |c| {
        run_model(c).map_err(|error| error.or_in_operator("GraphCell"))
    }),
    function("pause_gradients", "is_paused", |c| {
        c.session.pause_tapes(c.flag(0)?);
        Ok(Arg::None)
    }),
];

fn owned(c: &Call, at: usize) -> Result<Vec<Tensor>> {
    Ok(c.tensors(at)?.into_iter().cloned().collect())
}

fn listed(tensors: Vec<Tensor>) -> Arg {
    Arg::List(tensors.into_iter().map(Arg::Tensor).collect())
}

fn open(c: &Call, purpose: Purpose) -> Result<Arg> {
    Recorder::open(c.session, owned(c, 0)?, purpose).map(listed)
}

/// After a failure, wherever it struck: closes all recordings but the `outer` ones. Gives the
/// obstacle, if the recorder itself made the function fail.
fn drop_recording(c: &Call) -> Result<Arg> {
    let mut obstacle = None;
    for _ in c.size(0)?..Recorder::depth(c.session) {
        let recorder = Recorder::current(c.session)?;
        obstacle = recorder.obstacle();
        // The caller has the function's own error to raise.
        drop(recorder.close(c.session, &[]));
    }
    Ok(obstacle.map_or(Arg::None, Arg::Text))
}

/// Each result, and whether it has a row for each example. Or else the obstacle.
fn vmap(c: &Call) -> Result<Arg> {
    let recorder = Recorder::current(c.session)?;
    let recording = match recorder.close(c.session, &c.tensors(0)?) {
        Ok(recording) => recording,
        Err(error) => return recorder.obstacle().map(Arg::Text).ok_or(error),
    };
    let results = play_batched(c.session, &recording, recorder.arguments(), c.size(1)?)?;
    let pair = |(y, is_batched): (_, bool)| {
        Ok(Arg::List(vec![c.give(y)?, Arg::Scalar(is_batched.into())]))
    };
    results.into_iter().map(pair).collect::<Result<_>>().map(Arg::List)
}

fn names<'a>(c: &'a Call, at: usize) -> Result<Vec<&'a str>> {
    let name = |arg: &'a Arg| match arg {
        Arg::Text(name) => Ok(name.as_str()),
        other => Err(c.mismatch(at, other, "strings")),
    };
    c.args[at].items().iter().map(name).collect()
}

fn bytes_in(c: &Call, tensor: &Tensor) -> Result<Vec<u8>> {
    // They are no input of a trace, so they are read unseen.
    let bytes = tensor.peek();
    if bytes.dtype() != DType::UInt8 {
        bail!(Type, "a graph is a tensor of bytes, not {}", bytes.ty());
    }
    export::bytes_of(c.session, &bytes)
}

/// Every binding can hold and copy a tensor.
fn give_bytes(c: &Call, bytes: &[u8]) -> Result<Arg> {
    c.give(c.session.value(c.session.machine().array(&[bytes.len()], bytes)?))
}

/// `sizes` has the free size of each sketch, then that of the recording.
fn details<'a>(c: &'a Call) -> Result<Details<'a>> {
    let sizes = c.shape(7)?;
    let sketch = |(tensor, &size)| Ok(Sketch { size, bytes: bytes_in(c, tensor)? });
    Ok(Details {
        signature: c.text(2)?,
        frozen: c.tensors(3)?,
        input_names: names(c, 4)?,
        output_names: names(c, 5)?,
        sketches: c.tensors(6)?.into_iter().zip(&sizes).map(sketch).collect::<Result<_>>()?,
        free_size: (c.text(8)?, sizes.last().copied().unwrap_or(0)),
    })
}

fn export(c: &Call) -> Result<Arg> {
    let recorder = Recorder::current(c.session)?;
    let recording = recorder.close(c.session, &c.tensors(0)?)?;
    let path = Path::new(c.text(1)?);
    export::export(c.session, &recording, recorder.arguments(), path, &details(c)?)?;
    Ok(Arg::None)
}

/// As `export`, but it gives a sketch for a later call, or `None`, and writes nothing.
fn sketch(c: &Call) -> Result<Arg> {
    let recorder = Recorder::current(c.session)?;
    let recording = recorder.close(c.session, &c.tensors(0)?)?;
    let (format, details) = (Format::of(Path::new(c.text(1)?))?, details(c)?);
    let bytes = export::sketch(c.session, &recording, recorder.arguments(), format, &details)?;
    bytes.map_or(Ok(Arg::None), |bytes| give_bytes(c, &bytes))
}

/// Gives the graph, its signature, and for each tensor the value, the name and whether it is trained.
fn load(c: &Call) -> Result<Arg> {
    let Loaded { graph, tensors, .. } = export::load(c.session, Path::new(c.text(0)?))?;
    let bytes = give_bytes(c, &graph.to_bytes())?;
    let entries = graph.tensors.into_iter().zip(tensors).map(|(declared, tensor)| {
        let trainable = Arg::Scalar(Scalar::Bool(declared.trainable));
        Arg::List(vec![Arg::Tensor(tensor), Arg::Text(declared.name), trainable])
    });
    Ok(Arg::List(vec![bytes, Arg::Text(graph.signature), Arg::List(entries.collect())]))
}

fn run_model(c: &Call) -> Result<Arg> {
    let graph = Graph::from_bytes(&bytes_in(c, c.tensor(0)?)?);
    let graph = graph.map_err(|cause| error!(Runtime, "the model cannot run: {cause}"))?;
    export::run(c.session, &graph, &owned(c, 1)?, &owned(c, 2)?).map(listed)
}
