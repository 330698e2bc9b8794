//! Writes a recorded function as a model: in ONNX, or in our own format, which can be loaded again.

mod attributes;
mod load;
mod onnx;
mod operators;
mod save;

use std::collections::HashSet;
use std::io::Write;
use std::path::Path;

use devices::{Device, Result};
use eager::{Session, Tensor, Value};
use ops::Typed;

use crate::checkpoint::failed;
use crate::recording::Recording;
pub use load::{Loaded, Runnable, load};

/// What is known of a model beside its operators.
#[derive(Default)]
pub struct Details<'a> {
    /// For `formats::model::Graph::signature`.
    pub signature: &'a str,
    /// The parameters that are not to be trained.
    pub frozen: Vec<&'a Tensor>,
    pub input_names: Vec<&'a str>,
    pub output_names: Vec<&'a str>,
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
    if path.extension().is_some_and(|extension| extension == "onnx") {
        let mut graph = Some(onnx::translate(session, recording, arguments, details)?);
        return files.write(path, true, &mut |out: &mut dyn Write| {
            graph.take().map_or(Ok(()), |graph| graph.write(out)).map_err(&failed)
        });
    }
    let (graph, tensors) = save::describe(session, recording, arguments, details)?;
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
