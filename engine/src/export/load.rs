//! Reads a model file, and runs its graph.

use std::io;
use std::path::Path;

use devices::{DType, Device, ErrorKind, Result, TensorType, bail, error};
use eager::{Session, Stream, Tensor};
use formats::model::{Declared, Graph, Node, Reader};
use ops::{Op, Operator};

use super::operators::{BAR, KEY, STOP, from_node, parse};
use crate::checkpoint::failed;
use crate::recording::{Action, Leaf, Live, Place, Recording};

pub struct Loaded {
    pub graph: Graph,
    /// One for each of the graph's. Those of parameters have their names.
    pub tensors: Vec<Tensor>,
}

/// A graph whose every node has been checked.
struct Runnable {
    /// Its arguments are the inputs, then the tensors.
    recording: Recording,
    inputs: usize,
    tensors: usize,
}

pub fn load(session: &Session, path: &Path) -> Result<Loaded> {
    if let Some(tracer) = session.tracer() {
        tracer.abandon(session, "loads a model")?;
    }
    // These are the classes that MindSpore raises.
    let file = session.runtime().files().open(path).map_err(|e| e.with_kind(ErrorKind::Value))?;
    let failed = |cause| failed("load", path)(cause).with_kind(ErrorKind::Runtime);
    let (mut reader, graph) = Reader::open(file).map_err(failed)?;
    Runnable::of(&graph).map_err(failed)?;
    let mut tensors = Vec::new();
    for declared in &graph.tensors {
        session.runtime().host().check_interrupt()?;
        let ty = declared.ty().map_err(failed)?;
        let array = session.machine().empty(&ty, Device::Cpu)?;
        // SAFETY: the array is new, so nothing else reaches the bytes that its type takes.
        let target = unsafe { std::slice::from_raw_parts_mut(array.buffer().start(), ty.bytes()) };
        reader.read_next(target).map_err(failed)?;
        let tensor = Tensor::root(session.value(array));
        if !declared.name.is_empty() {
            tensor.set_name(&declared.name);
        }
        tensors.push(tensor);
    }
    reader.finish().map_err(failed)?;
    Ok(Loaded { graph, tensors })
}

/// The operators go through the dispatcher, so they can be differentiated, compiled and sharded.
pub fn run(
    session: &Session,
    graph: &Graph,
    inputs: &[Tensor],
    tensors: &[Tensor],
) -> Result<Vec<Tensor>> {
    let given: Vec<_> = inputs.iter().map(|x| Declared::of(&x.ty())).collect();
    let fitted = graph.for_inputs(&given).filter(|fitted| fitted.inputs == given);
    let runnable = fitted.and_then(|fitted| Runnable::of(&fitted).ok());
    let runnable = runnable.map_or_else(|| Runnable::of(graph), Ok);
    let runnable = runnable.map_err(|cause| error!(Runtime, "the model cannot run: {cause}"))?;
    runnable.run(session, inputs, tensors)
}

fn unsound(what: String) -> io::Error {
    io::Error::new(
        io::ErrorKind::InvalidData,
        format!("{what} is damaged, or from a later release"),
    )
}

impl Runnable {
    fn of(graph: &Graph) -> io::Result<Self> {
        let mut recording = Recording::default();
        for (at, declared) in graph.inputs.iter().chain(&graph.tensors).enumerate() {
            recording.push(Action::Take(Leaf::Argument(at)), Vec::new(), [declared.ty()?], None);
        }
        let (inputs, stored) = (graph.inputs.len(), graph.inputs.len()..recording.types.len());
        for (at, node) in graph.nodes.iter().enumerate() {
            let name = node.operator.escape_debug().take(80).collect::<String>();
            append(&mut recording, node).ok_or_else(|| unsound(format!("node {at}, '{name}',")))?;
        }
        let types = &recording.types;
        let results = graph.results.iter().map(|&y| y as Place);
        let writes = graph.writes.iter().map(|w| (w.target as Place, w.value as Place));
        if results.clone().any(|y| y >= types.len())
            || writes.clone().any(|(x, y)| !stored.contains(&x) || types.get(x) != types.get(y))
        {
            return Err(unsound("its list of results".into()));
        }
        let (results, writes) = (results.collect(), writes.collect());
        let recording = Recording { results, writes, ..recording };
        Ok(Self { recording, inputs, tensors: stored.len() })
    }

    fn run(&self, session: &Session, inputs: &[Tensor], tensors: &[Tensor]) -> Result<Vec<Tensor>> {
        let Self { recording, .. } = self;
        if (inputs.len(), tensors.len()) != (self.inputs, self.tensors) {
            bail!(Type, "the model takes {} tensors, not {}", self.inputs, inputs.len());
        }
        let arguments = [inputs, tensors].concat();
        for (at, (given, needed)) in arguments.iter().zip(&recording.types).enumerate() {
            check_type(given, needed, at)?;
        }
        let written = recording.writes.iter().map(|&(_, last)| last);
        let wanted: Vec<_> = recording.results.iter().copied().chain(written).collect();
        let mut values = recording.play(&Live { session, arguments: &arguments }, &wanted)?;
        let written = values.split_off(recording.results.len());
        let results = values.into_iter().map(|y| session.wrap(y)).collect::<Result<_>>()?;
        // A value may be another target's memory, so all are made safe before any is written.
        let written = written.into_iter().map(|y| session.wrap(y)).collect::<Result<Vec<_>>>()?;
        for (&(target, _), new) in recording.writes.iter().zip(&written) {
            session.write(&arguments[target], &session.read(new)?)?;
        }
        Ok(results)
    }
}

fn check_type(given: &Tensor, needed: &TensorType, position: usize) -> Result<()> {
    let ty = given.ty();
    if ty == *needed {
        return Ok(());
    }
    let name = given.name().map_or_else(|| format!("input {position}"), |name| format!("'{name}'"));
    let kind = if ty.shape == needed.shape { ErrorKind::Type } else { ErrorKind::Value };
    Err(devices::Error::new(kind, format!("{name} was exported as {needed}, but is {ty}")))
}

/// `None` if the node is not sound.
fn append(recording: &mut Recording, node: &Node) -> Option<()> {
    let inputs: Vec<Place> = node.inputs.iter().map(|&x| x as Place).collect();
    let given: Vec<_> = inputs.iter().map(|&x| recording.types.get(x)).collect::<Option<_>>()?;
    let key = TensorType::new(&[2], DType::UInt64);
    let (action, types) = match (node.operator.as_str(), &given[..]) {
        (STOP, &[x]) => (Action::Stop, vec![x.clone()]),
        (BAR, &[x, _, ..]) => (Action::Bar, vec![x.clone()]),
        (KEY, []) => {
            let seed = parse(node, "seed").map(i64::cast_unsigned);
            (Action::Take(Leaf::Key(seed.map_or(Stream::Global, Stream::Seeded))), vec![key])
        }
        _ => {
            let op =
                from_node(node).filter(|op| !matches!(op, Op::Random(_)) || *given[0] == key)?;
            let types = op.infer(&given).ok()?.into_vec();
            (Action::Apply(op, None), types)
        }
    };
    let fits = types.len() == node.outputs as usize && types.iter().all(|y| y.check_size().is_ok());
    fits.then(|| _ = recording.push(action, inputs, types, None))
}
