//! Tapes and custom gradients.

use engine::binding::{Tape, Tensor, members};
use pyo3::prelude::*;

use crate::host::{callback, in_session};
use crate::tensor::PyTensor;

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_class::<PyTape>()?;
    module.add_function(wrap_pyfunction!(is_recording, module)?)?;
    module.add_function(wrap_pyfunction!(custom_gradient, module)?)
}

pub type Tensors = Vec<Py<PyTensor>>;

pub fn unwrapped(tensors: &Tensors) -> Vec<Tensor> {
    tensors.iter().map(|tensor| tensor.get().0.clone()).collect()
}

pub fn wrapped(tensors: Vec<Tensor>) -> Vec<PyTensor> {
    tensors.into_iter().map(PyTensor).collect()
}

#[pyclass(name = "Tape", module = "sporeling._native", frozen)]
struct PyTape(Tape);

#[pymethods]
impl PyTape {
    #[new]
    fn new() -> Self {
        Self(Tape::default())
    }

    fn __enter__(this: Bound<'_, Self>) -> PyResult<Bound<'_, Self>> {
        in_session(this.py(), |session| {
            session.open_tape(&this.get().0);
            Ok(this.clone())
        })
    }

    fn __exit__(
        &self,
        kind: &Bound<'_, PyAny>,
        _error: Py<PyAny>,
        _traceback: Py<PyAny>,
    ) -> PyResult<()> {
        in_session(kind.py(), |session| session.close_tape(&self.0))
    }

    fn watch(&self, py: Python<'_>, weight: &PyTensor) -> PyResult<()> {
        in_session(py, |session| session.watch(&self.0, &weight.0))
    }

    fn watch_argument(&self, py: Python<'_>, argument: &PyTensor) -> PyResult<PyTensor> {
        in_session(py, |session| session.watch_argument(&self.0, &argument.0)).map(PyTensor)
    }

    fn copy(&self) -> Self {
        Self(self.0.duplicate())
    }

    fn gradients(
        &self,
        py: Python<'_>,
        outputs: Tensors,
        seeds: Option<Tensors>,
    ) -> PyResult<Vec<PyTensor>> {
        let (outputs, seeds) = (unwrapped(&outputs), seeds.as_ref().map(unwrapped));
        in_session(py, |session| members::gradients(session, &self.0, &outputs, seeds.as_deref()))
            .map(wrapped)
    }
}

#[pyfunction]
fn is_recording(py: Python<'_>) -> PyResult<bool> {
    in_session(py, |session| Ok(session.is_recording()))
}

#[pyfunction]
fn custom_gradient(
    py: Python<'_>,
    inputs: Tensors,
    outputs: Tensors,
    backward: Py<PyAny>,
) -> PyResult<Vec<PyTensor>> {
    let rule = move |seeds| {
        let given: Vec<Option<Py<PyTensor>>> =
            callback(|py| backward.call1(py, (wrapped(seeds),))?.extract(py))?;
        Ok(given.iter().map(|slope| slope.as_ref().map(|tensor| tensor.get().0.clone())).collect())
    };
    let (inputs, outputs) = (unwrapped(&inputs), unwrapped(&outputs));
    in_session(py, |session| members::custom_gradient(session, &inputs, &outputs, rule))
        .map(wrapped)
}
