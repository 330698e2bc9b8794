//! The engine's errors as Python exceptions.

use std::any::Any;

use engine::binding::{Error, ErrorKind};
use pyo3::exceptions::{
    PyIndexError, PyMemoryError, PyOSError, PyRuntimeError, PyTypeError, PyValueError,
};
use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;
use pyo3::types::{PyDict, PyType};

use crate::host::{glue, runtime};

static OUT_OF_MEMORY: PyOnceLock<Py<PyType>> = PyOnceLock::new();

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add("OutOfMemoryError", out_of_memory(module.py())?)
}

/// MindSpore raises `RuntimeError` when memory runs out, and Python programs expect `MemoryError`.
fn out_of_memory(py: Python<'_>) -> PyResult<&Bound<'_, PyType>> {
    let make = || {
        let bases = (py.get_type::<PyRuntimeError>(), py.get_type::<PyMemoryError>());
        let members = PyDict::new(py);
        members.set_item("__module__", "sporeling._native")?;
        let class = py.get_type::<PyType>().call1(("OutOfMemoryError", bases, members))?;
        PyResult::Ok(class.cast_into::<PyType>()?.unbind())
    };
    Ok(OUT_OF_MEMORY.get_or_try_init(py, make)?.bind(py))
}

#[cold]
pub fn to_python(py: Python<'_>, mut error: Error) -> PyErr {
    if let Some(original) = error.take_payload().and_then(|payload| payload.downcast().ok()) {
        return *original;
    }
    let error = error.at(runtime().host().caller().as_ref());
    let source = error.location().map(|source| (&*source.file, source.line));
    let message = glue(py, "describe_error", (error.headline(), source, error.help()));
    let message = message.and_then(|text| text.extract()).unwrap_or_else(|_| error.to_string());
    match error.kind() {
        ErrorKind::Value => PyValueError::new_err(message),
        ErrorKind::Type => PyTypeError::new_err(message),
        ErrorKind::Index => PyIndexError::new_err(message),
        ErrorKind::Io => PyOSError::new_err(message),
        ErrorKind::Runtime | ErrorKind::Host => PyRuntimeError::new_err(message),
        ErrorKind::Memory => match out_of_memory(py) {
            Ok(class) => PyErr::from_type(class.clone(), message),
            Err(other) => other,
        },
    }
}

#[cold]
pub fn from_panic(panic: &(dyn Any + Send)) -> PyErr {
    let text = panic
        .downcast_ref::<String>()
        .map(String::as_str)
        .or(panic.downcast_ref::<&str>().copied());
    let cause = text.unwrap_or("unknown cause");
    PyRuntimeError::new_err(format!("Sporeling has a bug, and this call hit it: {cause}"))
}
