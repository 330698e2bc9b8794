//! What the attributes and methods of a binding's objects mean, so that no binding decides it.

use std::sync::Arc;

use devices::{Array, DType, Device, Error, Result, Scalar, bail, error};
use eager::{Data, Runtime, Session, Tape, Tensor, Value};

use crate::checkpoint::Format;
use crate::{Arg, duplicate};

/// Why a trace ends, if one is under way, when a tensor is printed or listed.
pub const PRINTING: &str = "prints a tensor";
pub const LISTING: &str = "hands a tensor's value to Python";

/// The error for an argument, of the class named `kind`, that no [`Arg`] stands for.
pub fn refusal(operator: &str, kind: &str, is_array: bool) -> Error {
    let error = match is_array {
        true => error!(Type, "it takes tensors, not arrays").with_help("write Tensor(array)"),
        false => {
            error!(Type, "an argument is or holds an object that it cannot take, of type {kind}")
        }
    };
    error.in_operator(operator)
}

pub fn index_refusal(kind: &str) -> Error {
    error!(Index, "a {kind} is not an index, or holds what is not")
}

pub fn no_room_for_listed(count: usize) -> Error {
    error!(Memory, "there is no room for {count} numbers from lists").with_help("use a NumPy array")
}

pub fn is_signed(dtype: DType) -> bool {
    dtype.is_signed() || dtype.is_float()
}

pub fn placed(session: &Session, tensor: &Tensor, device: &str) -> Result<Tensor> {
    let device = session.runtime().admit(Device::from_name(device)?)?;
    session.wrap(session.transfer(&session.read(tensor)?, device)?)
}

pub fn rows(tensor: &Tensor) -> Result<usize> {
    tensor.ty().shape.first().copied().ok_or_else(|| error!(Type, "a 0-d tensor has no rows"))
}

pub fn byte_strides(tensor: &Tensor) -> Vec<isize> {
    let size = tensor.ty().dtype.size() as isize;
    tensor.window().strides.iter().map(|stride| stride * size).collect()
}

pub fn has_init(tensor: &Tensor) -> bool {
    matches!(tensor.peek().data(), Data::Lazy(_))
}

pub fn as_index(session: &Session, tensor: &Tensor) -> Result<Scalar> {
    let ty = tensor.ty();
    if ty.dtype.is_float() || ty.count() != 1 {
        bail!(Type, "only one integer is an index, but this is {ty}");
    }
    session.item(tensor)
}

/// NumPy has no bfloat16, and float32 holds each of its values exactly. Other types need no copy.
pub fn widened_for_numpy(session: &Session, array: &Array) -> Result<Option<Array>> {
    let widen = || session.whole(&duplicate(session, array, DType::Float32)?.peek());
    (array.dtype() == DType::BFloat16).then(widen).transpose()
}

/// The device matrix, the tensor map and the shape of a slice.
pub type LayoutParts = (Vec<usize>, Vec<isize>, Vec<usize>);

pub fn describe_layout(tensor: &Tensor) -> Option<LayoutParts> {
    if let Some(share) = tensor.share().filter(|_| !tensor.is_view()) {
        let (matrix, map) = share.layout.as_mindspore();
        return Some((matrix, map, share.layout.slice_type(&share.ty).shape.to_vec()));
    }
    match tensor.peek().data() {
        Data::Sharded(whole) if !tensor.is_view() => {
            let (matrix, map) = whole.layout.as_mindspore();
            Some((matrix, map, whole.slices[0].shape().to_vec()))
        }
        _ => None,
    }
}

pub fn slices(session: &Session, tensor: &Tensor) -> Result<Vec<Tensor>> {
    let value = session.read(tensor)?;
    let arrays = match value.data() {
        Data::Sharded(whole) => whole.slices.clone(),
        Data::PerRank(own) => own.to_vec(),
        _ => vec![session.whole(&value)?],
    };
    wrap_all(session, arrays.into_iter().map(|array| session.value(array)))
}

pub fn differs_by_rank(tensor: &Tensor) -> bool {
    tensor.peek().data().per_rank().is_some()
}

/// How many ranks hold the tensor's base, if it is spread over ranks.
pub fn holders(tensor: &Tensor) -> Option<usize> {
    match tensor.peek().data() {
        Data::Sharded(whole) => Some(whole.layout.ranks),
        data => data.per_rank().map(<[_]>::len),
    }
}

pub fn gradients(
    session: &Session,
    tape: &Tape,
    outputs: &[Tensor],
    seeds: Option<&[Tensor]>,
) -> Result<Vec<Tensor>> {
    let seeds = seeds.map(|seeds| read_all(session, seeds)).transpose()?;
    // A trace that began after the tape had closed would give the outputs values of its own.
    let taped = |y: &Tensor| match y.peek() {
        held if session.is_tracing() && !y.is_view() && tape.tracks(held.id()) => Ok(held),
        // A view may be made anew from its base, which the tape must see.
        _ => session.on_tape(tape, || session.read(y)),
    };
    let outputs = outputs.iter().map(taped).collect::<Result<Vec<_>>>()?;
    wrap_all(session, session.gradients(tape, &outputs, seeds.as_deref())?)
}

pub fn custom_gradient(
    session: &Session,
    inputs: &[Tensor],
    outputs: &[Tensor],
    backward: impl Fn(Vec<Tensor>) -> Result<Vec<Option<Tensor>>> + Send + Sync + 'static,
) -> Result<Vec<Tensor>> {
    let rule = move |session: &Session, seeds: &[Value]| {
        let given = backward(wrap_all(session, seeds.iter().cloned())?)?;
        given.iter().map(|slope| slope.as_ref().map(|t| session.read(t)).transpose()).collect()
    };
    let (inputs, outputs) = (read_all(session, inputs)?, read_all(session, outputs)?);
    let (inputs, outputs): (Vec<_>, Vec<_>) = (inputs.iter().collect(), outputs.iter().collect());
    wrap_all(session, session.custom_gradient(&inputs, &outputs, Arc::new(rule))?)
}

/// Whether a function that writes gave back its target, which must stay the same object.
#[inline]
pub fn gives_back_target(args: &[Arg], given: &Arg) -> bool {
    matches!((given, args.first()), (Arg::Tensor(given), Some(Arg::Tensor(first))) if given.is(first))
}

pub fn checkpoint_format(name: &str) -> Result<Format> {
    Format::from_name(name).ok_or_else(|| error!(Value, "there is no checkpoint format '{name}'"))
}

pub fn set_seed(session: &Session, seed: u64) -> Result<()> {
    if let Some(tracer) = session.tracer() {
        tracer.abandon(session, "sets the seed")?;
    }
    session.runtime().random().set_seed(seed);
    Ok(())
}

/// The source and target device of some copies, and their number and bytes.
pub type Route = ((String, String), (u64, u64));

pub fn traffic(runtime: &Runtime) -> Vec<Route> {
    let routes = runtime.machine().traffic().into_iter();
    routes
        .map(|((from, to), sent)| ((from.to_string(), to.to_string()), (sent.copies, sent.bytes)))
        .collect()
}

pub fn memory(runtime: &Runtime, device: &str) -> Result<[(&'static str, usize); 4]> {
    let machine = runtime.machine();
    let stats = machine.memory(machine.resolve(Device::from_name(device)?)?);
    Ok([
        ("cached", stats.cached),
        ("in_use", stats.in_use),
        ("peak", stats.peak),
        ("requests", stats.requests),
    ])
}

fn read_all(session: &Session, tensors: &[Tensor]) -> Result<Vec<Value>> {
    tensors.iter().map(|tensor| session.read(tensor)).collect()
}

fn wrap_all(session: &Session, values: impl IntoIterator<Item = Value>) -> Result<Vec<Tensor>> {
    values.into_iter().map(|value| session.wrap(value)).collect()
}
