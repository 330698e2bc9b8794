//! The interpreter as the engine's host, and the one runtime that it owns.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Arc, OnceLock};

use engine::binding::{Error, Host, Result, Runtime, Session, Source};
use pyo3::call::PyCallArgs;
use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;

use crate::errors;
use crate::forks::{attached, detached};

thread_local! {
    static SESSION: Session = Session::new(runtime().clone());
}

pub fn runtime() -> &'static Arc<Runtime> {
    static RUNTIME: OnceLock<Arc<Runtime>> = OnceLock::new();
    RUNTIME.get_or_init(|| {
        let (options, complaints) = engine::binding::detect_options();
        complaints.iter().for_each(|complaint| engine::binding::PlainHost.note(complaint));
        let runtime = Runtime::new(options, Interpreter, engine::binding::SystemFiles::default());
        crate::cuda::offer(&runtime);
        runtime
    })
}

/// Runs `work` in this thread's session. Errors, and panics too, become Python exceptions.
#[inline]
pub fn in_session<T>(py: Python<'_>, work: impl FnOnce(&Session) -> Result<T>) -> PyResult<T> {
    match catch_unwind(AssertUnwindSafe(|| SESSION.with(work))) {
        Ok(outcome) => outcome.map_err(|error| errors::to_python(py, error)),
        Err(panic) => Err(errors::from_panic(&*panic)),
    }
}

/// Calls a function of `sporeling._glue`.
pub fn glue<'py>(
    py: Python<'py>,
    name: &str,
    args: impl PyCallArgs<'py>,
) -> PyResult<Bound<'py, PyAny>> {
    static GLUE: PyOnceLock<Py<PyModule>> = PyOnceLock::new();
    let module = GLUE.get_or_try_init(py, || py.import("sporeling._glue").map(Bound::unbind))?;
    module.bind(py).call_method1(name, args)
}

/// The exception that a function of `sporeling._glue` makes.
#[cold]
pub fn raised<'py>(py: Python<'py>, name: &str, args: impl PyCallArgs<'py>) -> PyErr {
    glue(py, name, args).map_or_else(|error| error, PyErr::from_value)
}

/// Runs Python from inside the engine. An exception passes back through the engine untouched.
pub fn callback<T>(work: impl FnOnce(Python<'_>) -> PyResult<T>) -> Result<T> {
    attached(work).map_err(Error::from_host)
}

/// Raises an interrupt that arrived while glue ran, at the next chance.
fn keep_interrupt(py: Python<'_>, error: &PyErr) {
    if error.is_instance_of::<pyo3::exceptions::PyKeyboardInterrupt>(py) {
        // SAFETY: the function takes no arguments, and may be called from any thread.
        unsafe { pyo3::ffi::PyErr_SetInterrupt() };
    }
}

struct Interpreter;

impl Host for Interpreter {
    fn caller(&self) -> Option<Source> {
        attached(|py| {
            let found = glue(py, "users_line", ()).inspect_err(|error| keep_interrupt(py, error));
            let (file, line): (String, u32) = found.ok()?.extract().ok()?;
            Some(Source { file: file.into(), line })
        })
    }

    fn note(&self, text: &str) {
        attached(|py| {
            drop(glue(py, "note", (text,)).inspect_err(|error| keep_interrupt(py, error)))
        });
    }

    fn check_interrupt(&self) -> Result<()> {
        // A signal's handler may use tensors.
        SESSION.with(|session| session.aside(|| callback(|py| py.check_signals())))
    }

    fn run_detached(&self, work: &mut (dyn FnMut() + Send)) {
        detached(work);
    }
}
