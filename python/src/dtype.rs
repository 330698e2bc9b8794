//! Element types as Python objects, one for each.

use engine::binding::{DType, members};
use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;

use crate::host::{glue, raised};

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_class::<PyDType>()?;
    module.add_function(wrap_pyfunction!(dtype, module)?)
}

/// The type of a tensor's elements.
#[pyclass(name = "DType", module = "sporeling._native", frozen)]
pub struct PyDType(pub DType);

#[pymethods]
impl PyDType {
    #[getter]
    fn itemsize(&self) -> usize {
        self.0.size()
    }

    #[getter]
    fn is_floating_point(&self) -> bool {
        self.0.is_float()
    }

    #[getter]
    fn is_signed(&self) -> bool {
        members::is_signed(self.0)
    }

    fn __str__(&self) -> String {
        self.0.to_string()
    }

    fn __repr__(&self) -> String {
        format!("mindspore.{}", self.0.to_string().to_lowercase())
    }

    fn __reduce__<'py>(&self, py: Python<'py>) -> PyResult<(Bound<'py, PyAny>, (String,))> {
        Ok((py.import("sporeling._native")?.getattr("dtype")?, (self.__str__(),)))
    }
}

pub fn to_python(py: Python<'_>, dtype: DType) -> PyResult<Py<PyDType>> {
    static OBJECTS: PyOnceLock<Vec<Py<PyDType>>> = PyOnceLock::new();
    let make = || DType::ALL.into_iter().map(|dtype| Py::new(py, PyDType(dtype))).collect();
    Ok(OBJECTS.get_or_try_init(py, make)?[dtype as usize].clone_ref(py))
}

pub fn from_python(spelling: &Bound<'_, PyAny>) -> PyResult<DType> {
    if let Ok(dtype) = spelling.cast::<PyDType>() {
        return Ok(dtype.get().0);
    }
    let name: String = glue(spelling.py(), "dtype_name", (spelling,))?.extract()?;
    let found = DType::ALL.into_iter().find(|dtype| dtype.to_string().eq_ignore_ascii_case(&name));
    found.ok_or_else(|| raised(spelling.py(), "not_a_dtype", (spelling,)))
}

#[pyfunction]
fn dtype(spelling: &Bound<'_, PyAny>) -> PyResult<Py<PyDType>> {
    to_python(spelling.py(), from_python(spelling)?)
}
