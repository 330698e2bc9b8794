//! Tapes and custom gradients.

use std::sync::Arc;

use engine::binding::{Result, Session, Tape, Tensor, Value};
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

fn read_all(session: &Session, tensors: &Tensors) -> Result<Vec<Value>> {
    tensors.iter().map(|tensor| session.read(&tensor.get().0)).collect()
}

fn wrap_all(session: &Session, values: impl IntoIterator<Item = Value>) -> Result<Vec<PyTensor>> {
    values.into_iter().map(|value| session.wrap(value).map(PyTensor)).collect()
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

    fn gradients(
        &self,
        py: Python<'_>,
        outputs: Tensors,
        seeds: Option<Tensors>,
    ) -> PyResult<Vec<PyTensor>> {
        in_session(py, |session| {
            let seeds = seeds.map(|seeds| read_all(session, &seeds)).transpose()?;
            wrap_all(
                session,
                session.gradients(&self.0, &read_all(session, &outputs)?, seeds.as_deref())?,
            )
        })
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
    let rule = move |session: &Session, seeds: &[Value]| {
        let seeds = wrap_all(session, seeds.iter().cloned())?;
        let given: Vec<Option<Py<PyTensor>>> =
            callback(|py| backward.call1(py, (seeds,))?.extract(py))?;
        given
            .iter()
            .map(|gradient| {
                gradient.as_ref().map(|tensor| session.read(&tensor.get().0)).transpose()
            })
            .collect()
    };
    in_session(py, |session| {
        let (inputs, outputs) = (read_all(session, &inputs)?, read_all(session, &outputs)?);
        let (inputs, outputs): (Vec<_>, Vec<_>) =
            (inputs.iter().collect(), outputs.iter().collect());
        wrap_all(session, session.custom_gradient(&inputs, &outputs, Arc::new(rule))?)
    })
}
