//! The tensor dump, and the commands that read one.

use std::path::PathBuf;
use std::sync::Arc;

use engine::binding::dump::{self, Dump, Iteration, OutermostCall, Tolerance};
use pyo3::prelude::*;

use crate::host::{callback, in_session, runtime};
use crate::tensor::PyTensor;

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_class::<PyDump>()?;
    module.add_function(wrap_pyfunction!(mark_for_dump, module)?)?;
    module.add_function(wrap_pyfunction!(show_dump, module)?)?;
    module.add_function(wrap_pyfunction!(diff_dumps, module)?)
}

#[pyclass(name = "Dump", module = "sporeling._native", frozen)]
struct PyDump(Arc<Dump>);

#[pymethods]
impl PyDump {
    #[new]
    fn new(py: Python<'_>, path: PathBuf, diagnostic_path: Option<PathBuf>) -> PyResult<Self> {
        let open = || Dump::open(runtime().clone(), &path, diagnostic_path.as_deref());
        in_session(py, |_| Ok(Self(Arc::new(open()?))))
    }

    fn is_like(&self, other: &Self) -> bool {
        self.0.is_like(&other.0)
    }

    fn iterate(
        &self,
        call: &Bound<'_, PyAny>,
        function: u64,
        is_eager: bool,
        inputs: Vec<(String, PyRef<'_, PyTensor>)>,
        device_id: usize,
    ) -> PyResult<Py<PyAny>> {
        let inputs = inputs.into_iter().map(|(name, x)| (name.into(), x.0.clone())).collect();
        let facts = OutermostCall { function, is_eager, inputs, device_id };
        in_session(call.py(), |session| {
            let iteration = Iteration::begin(self.0.clone(), session, facts);
            let result = callback(|_| call.call0().map(Bound::unbind));
            let ended = iteration.end(session);
            result.and_then(|result| ended.map(|()| result))
        })
    }
}

#[pyfunction]
fn mark_for_dump(py: Python<'_>, is_marked: bool) -> PyResult<()> {
    in_session(py, |session| Ok(session.set_marked(is_marked))).map(drop)
}

#[pyfunction]
fn show_dump(py: Python<'_>, path: PathBuf) -> PyResult<String> {
    in_session(py, |session| dump::show(session.runtime(), &path))
}

#[pyfunction]
fn diff_dumps(
    py: Python<'_>,
    a: PathBuf,
    b: PathBuf,
    relative: f64,
    absolute: f64,
) -> PyResult<(bool, String)> {
    let tolerance = Tolerance { relative, absolute };
    let found = in_session(py, |session| dump::diff(session.runtime(), &a, &b, tolerance))?;
    Ok((found.is_clean, found.text))
}
