//! Lets a model take inputs of other sizes than those it was recorded on.
//!
//! A recording states every shape. So the function is recorded at a few values of one size, and if
//! the graphs differ only in numbers that follow that size linearly, they stand for every value.

use std::hash::BuildHasher;

use devices::Result;
use eager::{Session, Tensor};
use formats::model::Graph;

use super::{Details, Format, bytes_of, onnx, save};
use crate::recording::Recording;

/// The graph without its weights, at one value of the free size.
pub struct Sketch {
    pub size: usize,
    pub bytes: Vec<u8>,
}

/// `None` if it shows that the graph does not follow the size, given the earlier sketches.
pub fn sketch(
    session: &Session,
    recording: &Recording,
    arguments: &[Tensor],
    format: Format,
    details: &Details,
) -> Result<Option<Vec<u8>>> {
    if format == Format::Onnx {
        return Ok(Some(onnx::translate(session, recording, arguments, details)?.into_sketch()));
    }
    let (graph, tensors) = save::describe(session, recording, arguments, details)?;
    let graph = with_checksums(session, graph, &tensors, details.free_size.1)?;
    let mut samples = samples(details);
    samples.push(graph.clone());
    Ok((samples.len() == 1 || follows(&samples, &graph)).then(|| graph.to_bytes()))
}

/// Gives `graph` the sketches as its samples, if they agree with it.
pub fn add_samples(
    session: &Session,
    graph: &mut Graph,
    tensors: &[eager::Value],
    details: &Details,
) -> Result<()> {
    let mut samples = samples(details);
    if samples.len() < 2 {
        return Ok(());
    }
    let Some(size) = Graph::free_size(&samples, &graph.inputs) else { return Ok(()) };
    let own = with_checksums(session, graph.clone(), tensors, size as usize)?;
    // Operators that have nothing to do are not recorded, and with one example there are more such.
    let is_alike = (&own.tensors, &own.signature) == (&samples[0].tensors, &samples[0].signature);
    if is_alike && (size == 1 || follows(&samples, &own)) {
        samples.truncate(2);
        let bare = |sample| Graph { tensors: Vec::new(), signature: String::new(), ..sample };
        graph.samples = samples.into_iter().map(bare).collect();
    }
    Ok(())
}

fn samples(details: &Details) -> Vec<Graph> {
    details.sketches.iter().filter_map(|sketch| Graph::from_bytes(&sketch.bytes).ok()).collect()
}

fn follows(samples: &[Graph], graph: &Graph) -> bool {
    let expected = samples[0].towards(&samples[1], graph.size);
    expected.is_some_and(|expected| expected.to_bytes() == graph.to_bytes())
}

/// Names each constant after its elements, so that graphs with other constants differ.
fn with_checksums(
    session: &Session,
    mut graph: Graph,
    tensors: &[eager::Value],
    size: usize,
) -> Result<Graph> {
    for (declared, value) in graph.tensors.iter_mut().zip(tensors) {
        if declared.name.is_empty() {
            declared.name =
                rustc_hash::FxBuildHasher.hash_one(bytes_of(session, value)?).to_string();
        }
    }
    Ok(Graph { size: size as u64, ..graph })
}
