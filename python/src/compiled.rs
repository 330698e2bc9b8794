//! Compiled functions and their programs.

use std::sync::Arc;

use engine::binding::{
    Compiled, Program, Result, Tensor, Traced, ask_compiled, ask_program, verify,
};
use pyo3::IntoPyObjectExt;
use pyo3::prelude::*;
use pyo3::types::{PyList, PyTuple};
use smallvec::SmallVec;

use crate::autodiff::{Tensors, unwrapped};
use crate::host::{callback, in_session};
use crate::tensor::PyTensor;

/// Whatever Python needs to rebuild a function's results around their tensors.
type Structure = Arc<Py<PyAny>>;

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_class::<PyCompiled>()?;
    module.add_class::<PyProgram>()
}

fn run_python(function: &Py<PyAny>, arguments: Vec<Tensor>) -> Result<Traced<Structure>> {
    callback(|py| {
        let arguments: Vec<_> = arguments.into_iter().map(PyTensor).collect();
        let (results, structure): (Tensors, Py<PyAny>) =
            function.call1(py, (arguments,))?.extract(py)?;
        Ok((unwrapped(&results), Arc::new(structure)))
    })
}

/// The result of a replay of `compiled` on plain tensors, if it has one that gives a bare tensor.
pub fn replay<'py>(
    compiled: &Bound<'py, PyAny>,
    objects: &Bound<'py, PyTuple>,
) -> PyResult<Option<Bound<'py, PyAny>>> {
    let (py, compiled) = (objects.py(), &compiled.cast::<PyCompiled>()?.get().0);
    let mut arguments = SmallVec::<[Tensor; 4]>::new();
    for object in objects.iter_borrowed() {
        let Ok(tensor) = object.cast_exact::<PyTensor>() else { return Ok(None) };
        arguments.push(tensor.get().0.clone());
    }
    let is_bare = |structure: &Structure| structure.is_none(py);
    let results = in_session(py, |session| compiled.replay(session, &arguments, is_bare))?;
    results.map(|mut results| results.pop().map(PyTensor).into_bound_py_any(py)).transpose()
}

#[pyclass(name = "Compiled", module = "sporeling._native", frozen)]
struct PyCompiled(Compiled<Structure>);

#[pymethods]
impl PyCompiled {
    #[new]
    fn new() -> Self {
        Self(Compiled::default())
    }

    fn call(
        &self,
        tensors: &Bound<'_, PyTuple>,
        trace: &Bound<'_, PyAny>,
        on_compile: &Bound<'_, PyAny>,
    ) -> PyResult<Py<PyAny>> {
        let (py, trace, on_compile) = (tensors.py(), trace.as_unbound(), on_compile.as_unbound());
        let mut arguments = SmallVec::<[Tensor; 4]>::new();
        for tensor in tensors.iter_borrowed() {
            arguments.push(tensor.cast::<PyTensor>()?.get().0.clone());
        }
        let mut tell = |program: &Arc<Program>| {
            callback(|py| on_compile.call1(py, (PyProgram(program.clone()),)).map(drop))
        };
        let (results, structure) = in_session(py, |session| {
            self.0.call(session, &arguments, &mut |inputs| run_python(trace, inputs), &mut tell)
        })?;
        let mut results = results.into_iter().map(PyTensor);
        match structure.is_none(py) {
            true => results.next().into_py_any(py),
            false => (PyList::new(py, results)?, &*structure).into_py_any(py),
        }
    }

    fn compile(
        &self,
        py: Python<'_>,
        tensors: Tensors,
        trace: Py<PyAny>,
        global_shapes: bool,
    ) -> PyResult<(PyProgram, bool)> {
        let (program, is_new) = in_session(py, |session| {
            self.0.compile(
                session,
                &unwrapped(&tensors),
                &mut |arguments| run_python(&trace, arguments),
                global_shapes,
            )
        })?;
        Ok((PyProgram(program), is_new))
    }

    fn ask(&self, py: Python<'_>, topic: &str, options: &str) -> PyResult<String> {
        in_session(py, |session| ask_compiled(session, &self.0, topic, options))
    }
}

#[pyclass(name = "Program", module = "sporeling._native", frozen)]
struct PyProgram(Arc<Program>);

#[pymethods]
impl PyProgram {
    fn protobuf(&self, py: Python<'_>) -> PyResult<Vec<u8>> {
        in_session(py, |_| self.0.protobuf())
    }

    fn ask(&self, py: Python<'_>, topic: &str, options: &str) -> PyResult<String> {
        in_session(py, |session| ask_program(session, &self.0, topic, options))
    }

    fn verify(
        &self,
        py: Python<'_>,
        tensors: Tensors,
        single: &Self,
        options: &str,
    ) -> PyResult<String> {
        in_session(py, |session| verify(session, &self.0, &single.0, &unwrapped(&tensors), options))
    }
}
