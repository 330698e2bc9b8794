//! Writes a recorded function as a model: in ONNX, or in our own format, which can be loaded again.

mod attributes;
mod load;
mod onnx;
mod operators;
mod save;
mod sizes;

use std::collections::HashSet;
use std::io::Write;
use std::path::Path;

use devices::{Device, Result, error};
use eager::{Session, Tensor, Value};
use ops::Typed;

use crate::checkpoint::failed;
use crate::recording::Recording;
pub use load::{Loaded, load, run};
pub use sizes::{Sketch, sketch};

#[derive(Clone, Copy, PartialEq)]
pub enum Format {
    Own,
    Onnx,
}

impl Format {
    pub fn of(path: &Path) -> Result<Self> {
        match path.extension().and_then(|extension| extension.to_str()) {
            Some("mindir") => Ok(Self::Own),
            Some("onnx") => Ok(Self::Onnx),
            _ => Err(error!(Value, "'{}' must end in .onnx or .mindir", path.display())),
        }
    }
}

/// What is known of a model beside its operators.
#[derive(Default)]
pub struct Details<'a> {
    /// For `formats::model::Graph::signature`.
    pub signature: &'a str,
    /// The parameters that are not to be trained.
    pub frozen: Vec<&'a Tensor>,
    pub input_names: Vec<&'a str>,
    pub output_names: Vec<&'a str>,
    /// The function at other values of one size of its inputs, which is then left free.
    pub sketches: Vec<Sketch>,
    /// For ONNX, that size's name, and its value in the recording.
    pub free_size: (&'a str, usize),
}

/// Replaces the file whole, or not at all. Its extension says which format it has.
pub fn export(
    session: &Session,
    recording: &Recording,
    arguments: &[Tensor],
    path: &Path,
    details: &Details,
) -> Result<()> {
    let (files, failed) = (session.runtime().files(), failed("write", path));
    if Format::of(path)? == Format::Onnx {
        let mut graph = Some(onnx::translate(session, recording, arguments, details)?);
        if let ([a, b], (name, size)) = (&details.sketches[..], details.free_size) {
            let sizes = [a.size, b.size, size].map(|size| size as i64);
            graph = graph.and_then(|graph| graph.free_size([&a.bytes, &b.bytes], sizes, name));
            graph.as_ref().ok_or_else(|| {
                error!(Runtime, "'{name}' cannot be dynamic: the operators change with that size")
            })?;
        }
        return files.write(path, true, &mut |out: &mut dyn Write| {
            graph.take().map_or(Ok(()), |graph| graph.write(out)).map_err(&failed)
        });
    }
    let (mut graph, tensors) = save::describe(session, recording, arguments, details)?;
    sizes::add_samples(session, &mut graph, &tensors, details)?;
    files.write(path, true, &mut |out: &mut dyn Write| {
        let elements = tensors.iter().map(|x| bytes_of(session, x).map_err(std::io::Error::other));
        formats::model::write(out, &graph, elements).map_err(&failed)
    })
}

/// The elements in row-major order.
pub fn bytes_of(session: &Session, value: &Value) -> Result<Vec<u8>> {
    session.runtime().host().check_interrupt()?;
    let copy = session.machine().copy_to(&session.whole(value)?, Device::Cpu)?;
    // SAFETY: the copy is new, contiguous and on the host, so it has the bytes that its type takes.
    Ok(unsafe { std::slice::from_raw_parts(copy.buffer().start(), value.ty().bytes()) }.to_vec())
}

/// Gives out names that differ from each other.
#[derive(Default)]
struct Names(HashSet<String>);

impl Names {
    fn unique(&mut self, wanted: &str) -> String {
        let mut name = wanted.to_owned();
        let mut number = self.0.len();
        while !self.0.insert(name.clone()) {
            name = format!("{wanted}_{number}");
            number += 1;
        }
        name
    }
}
