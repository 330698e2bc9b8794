//! Checkpoints and models, in the files that Python reads and writes.

use std::fmt;
use std::path::Path;

use devices::{Result, ShapeText, bail, error};

use super::{Runtime, Tensor};
use crate::checkpoint::{self, Content, Entry, Format, Merge, Part, Snapshot};
use crate::export::{self, Details, Loaded};
use crate::recording::{Purpose, Recorder};

fn format_of(path: &Path) -> Result<Format> {
    let format = path.extension().and_then(|extension| Format::from_name(extension.to_str()?));
    format.ok_or_else(|| error!(Value, "'{}' must end in .ckpt or .safetensors", path.display()))
}

fn name_of(parameter: &Tensor) -> Result<String> {
    let unnamed = || error!(Value, "a checkpoint holds parameters, but a tensor has no name");
    parameter.name().ok_or_else(|| unnamed().with_help("name it with into_parameter"))
}

/// Writes whole parameters under their names, to a `.ckpt` or `.safetensors` file. An older file
/// stays until the new one is on disk.
pub fn save_checkpoint(path: impl AsRef<Path>, parameters: &[Tensor]) -> Result<()> {
    let (path, runtime) = (path.as_ref(), Runtime::of(parameters)?);
    let entry = |parameter: &Tensor| {
        runtime.check_owns(parameter)?;
        let raw = parameter.raw().clone();
        let part = match Merge::of(runtime.session(), &raw)? {
            Some(merge) => Part::Merged(raw, merge.into()),
            None => Part::Own(raw),
        };
        Ok(Entry { name: name_of(parameter)?, content: Content::Tensor(part) })
    };
    let entries = parameters.iter().map(entry).collect::<Result<_>>()?;
    Snapshot::take(runtime.session(), path.into(), format_of(path)?, entries, false)?.write(false)
}

/// Gives each parameter the elements that the file has under its name: all of them, or none.
pub fn load_checkpoint(path: impl AsRef<Path>, parameters: &[Tensor]) -> Result<()> {
    let (path, runtime) = (path.as_ref(), Runtime::of(parameters)?);
    let session = runtime.session();
    let entries = checkpoint::load(session, path, format_of(path)?, false, &mut |_| Ok(true))?;
    let pair = |parameter: &Tensor| {
        runtime.check_owns(parameter)?;
        let name = name_of(parameter)?;
        let entry = entries.iter().find(|entry| entry.name == name);
        let Some(Content::Tensor(stored)) = entry.map(|entry| &entry.content) else {
            bail!(Value, "'{}' has no tensor named '{name}'", path.display());
        };
        let (own, found) = (parameter.shape(), stored.ty().shape);
        // A checkpoint may keep a number as a vector of one.
        if own != &found[..] && (parameter.size(), stored.ty().count()) != (1, 1) {
            let [own, found] = [own, &found].map(ShapeText);
            bail!(Value, "'{name}' has shape {own}, but {found} in '{}'", path.display());
        }
        Ok((parameter.raw().clone(), stored.clone()))
    };
    checkpoint::restore(session, &parameters.iter().map(pair).collect::<Result<Vec<_>>>()?)
}

/// Writes what `closure` does to inputs of these shapes, with the tensors that it captures: as an
/// `.onnx` file, or as a `.mindir` file for [`Model::load`].
pub fn export<const N: usize, const M: usize>(
    path: impl AsRef<Path>,
    inputs: [&Tensor; N],
    closure: impl FnOnce([&Tensor; N]) -> Result<[Tensor; M]>,
) -> Result<()> {
    let (path, runtime) = (path.as_ref(), Runtime::of(inputs)?);
    let (session, inputs) = (runtime.session(), runtime.raws(inputs)?);
    let stand_ins = runtime.adopt(Recorder::open(session, inputs.clone(), Purpose::Export)?);
    let mut open = Open(runtime, Some(Recorder::current(session)?));
    let results = runtime.raws(&closure(std::array::from_fn(|at| &stand_ins[at]))?)?;
    let recorder = open.1.take().expect("it is taken once");
    let recording = recorder.close(session, &results.iter().collect::<Vec<_>>())?;
    export::export(session, &recording, &inputs, path, &Details::default())
}

/// Ends the recording after an error or a panic, since the runtime outlives both.
struct Open<'a>(&'a Runtime, Option<std::rc::Rc<Recorder>>);

impl Drop for Open<'_> {
    fn drop(&mut self) {
        self.1.iter().for_each(|recorder| drop(recorder.close(self.0.session(), &[])));
    }
}

/// A network from a `.mindir` file that Sporeling exported, in Rust or in Python.
pub struct Model {
    runtime: Runtime,
    loaded: Loaded,
}

impl Model {
    /// Reads and checks the whole file.
    pub fn load(runtime: &Runtime, path: impl AsRef<Path>) -> Result<Self> {
        Ok(Self {
            runtime: runtime.clone(),
            loaded: export::load(runtime.session(), path.as_ref())?,
        })
    }

    /// Runs it on inputs of the types that it was exported with. It can be differentiated and
    /// compiled as any other operators can.
    pub fn call(&self, inputs: &[&Tensor]) -> Result<Vec<Tensor>> {
        let Loaded { graph, tensors } = &self.loaded;
        let inputs = self.runtime.raws(inputs.iter().copied())?;
        Ok(self.runtime.adopt(export::run(self.runtime.session(), graph, &inputs, tensors)?))
    }

    /// The parameters that are to be trained. A write to one changes the model.
    pub fn weights(&self) -> Vec<Tensor> {
        let all = self.loaded.tensors.iter().zip(&self.loaded.graph.tensors);
        self.runtime.adopt(all.filter(|(_, declared)| declared.trainable).map(|(x, _)| x.clone()))
    }
}

impl fmt::Debug for Model {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Model")
            .field("nodes", &self.loaded.graph.nodes.len())
            .finish_non_exhaustive()
    }
}
