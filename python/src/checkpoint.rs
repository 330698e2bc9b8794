//! Checkpoint files, and the merges of sharded parameters that go into them.

use std::path::PathBuf;
use std::sync::Arc;

use engine::binding::checkpoint::{self, Content, Entry, Merge, Part, Snapshot};
use engine::binding::members::checkpoint_format;
use pyo3::prelude::*;

use crate::host::{callback, in_session};
use crate::tensor::PyTensor;

type Held<'py> = PyRef<'py, PyTensor>;

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_class::<PyMerge>()?;
    module.add_class::<PySnapshot>()?;
    module.add_function(wrap_pyfunction!(read_checkpoint, module)?)?;
    module.add_function(wrap_pyfunction!(restore, module)?)
}

/// Gathers a sharded parameter from its ranks. Calling it on the parameter gives the whole tensor.
#[pyclass(name = "Merge", module = "sporeling._native", frozen)]
struct PyMerge(Arc<Merge>);

#[pymethods]
impl PyMerge {
    #[staticmethod]
    fn _of(py: Python<'_>, tensor: &PyTensor) -> PyResult<Option<Self>> {
        Ok(in_session(py, |session| Merge::of(session, &tensor.0))?.map(Arc::new).map(Self))
    }

    fn __call__(&self, py: Python<'_>, tensor: &PyTensor) -> PyResult<PyTensor> {
        in_session(py, |session| self.0.run(session, &tensor.0)).map(PyTensor)
    }

    fn __repr__(&self) -> String {
        format!("Merge(ranks={:?})", self.0.ranks().collect::<Vec<_>>())
    }
}

#[derive(FromPyObject)]
enum Saved<'py> {
    Tensor(Held<'py>, Option<PyRef<'py, PyMerge>>),
    Text(Bound<'py, pyo3::types::PyString>),
}

impl Saved<'_> {
    fn content(self) -> PyResult<Content<Part>> {
        Ok(match self {
            Self::Tensor(tensor, None) => Content::Tensor(Part::Own(tensor.0.clone())),
            Self::Tensor(tensor, Some(merge)) => {
                Content::Tensor(Part::Merged(tensor.0.clone(), merge.0.clone()))
            }
            Self::Text(text) => Content::Text(text.extract()?),
        })
    }
}

#[pyclass(name = "Snapshot", module = "sporeling._native", frozen)]
struct PySnapshot(Snapshot);

#[pymethods]
impl PySnapshot {
    #[new]
    fn new(
        py: Python<'_>,
        path: PathBuf,
        format: &str,
        entries: Vec<(String, Saved<'_>)>,
        for_later: bool,
    ) -> PyResult<Self> {
        let entry = |(name, saved): (String, Saved)| Ok(Entry { name, content: saved.content()? });
        let parts = entries.into_iter().map(entry).collect::<PyResult<_>>()?;
        in_session(py, |session| {
            Snapshot::take(session, path, checkpoint_format(format)?, parts, for_later).map(Self)
        })
    }

    fn write(&self, py: Python<'_>, crc: bool) -> PyResult<()> {
        in_session(py, |_| self.0.write(crc))
    }
}

#[derive(IntoPyObject)]
enum Loaded {
    Tensor(PyTensor),
    Text(String),
}

#[pyfunction]
fn read_checkpoint(
    py: Python<'_>,
    path: PathBuf,
    format: &str,
    check_crc: bool,
    keep: Py<PyAny>,
) -> PyResult<Vec<(String, Loaded)>> {
    let mut keep = |name: &str| callback(|py| keep.call1(py, (name,))?.is_truthy(py));
    let entries = in_session(py, |session| {
        checkpoint::load(session, &path, checkpoint_format(format)?, check_crc, &mut keep)
    })?;
    let loaded = |Entry { name, content }| match content {
        Content::Tensor(tensor) => (name, Loaded::Tensor(PyTensor(tensor))),
        Content::Text(text) => (name, Loaded::Text(text)),
    };
    Ok(entries.into_iter().map(loaded).collect())
}

#[pyfunction]
fn restore(py: Python<'_>, pairs: Vec<(Held<'_>, Held<'_>)>) -> PyResult<()> {
    let pairs: Vec<_> = pairs.iter().map(|(to, from)| (to.0.clone(), from.0.clone())).collect();
    in_session(py, |session| checkpoint::restore(session, &pairs))
}
