//! Runs the terminal on a Python object that has the methods of `sporeling._cli.session.Session`.
//!
//! Python is attached only during a call, so the user's threads run while the prompt waits.

use engine::Device;
use pyo3::call::PyCallArgs;
use pyo3::exceptions::PyKeyboardInterrupt;
use pyo3::prelude::*;
use repl::{Completeness, Completions, Interpreter, Outcome, Status};

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_function(wrap_pyfunction!(run_terminal, module)?)?;
    module.add_function(wrap_pyfunction!(device_labels, module)?)?;
    module.add_function(wrap_pyfunction!(terminal_wants_colour, module)?)
}

#[pyfunction]
fn run_terminal(py: Python<'_>, session: Py<PyAny>) -> PyResult<i32> {
    let session = Session(session);
    Ok(py.detach(|| repl::run(&session))?)
}

#[pyfunction]
fn terminal_wants_colour() -> bool {
    repl::wants_colour()
}

#[pyfunction]
fn device_labels() -> Vec<(&'static str, String)> {
    Device::ALL.iter().map(|device| (device.name(), device.to_string())).collect()
}

struct Session(Py<PyAny>);

enum Failure {
    Interrupted,
    Reported,
}

impl Session {
    /// No exception may end the session, since the user's variables would go with it.
    fn call<T>(&self, method: &str, arguments: impl for<'py> PyCallArgs<'py>) -> Result<T, Failure>
    where
        T: for<'py> FromPyObjectOwned<'py>,
    {
        Python::attach(|py| {
            let result = self.0.bind(py).call_method1(method, arguments);
            result.and_then(|value| value.extract().map_err(Into::into)).map_err(|error| {
                if error.is_instance_of::<PyKeyboardInterrupt>(py) {
                    return Failure::Interrupted;
                }
                error.display(py);
                Failure::Reported
            })
        })
    }
}

impl Interpreter for Session {
    fn execute(&self, code: &str) -> Outcome {
        match self.call::<(String, i32)>("execute", (code,)) {
            Ok((ending, status)) => match ending.as_str() {
                "finished" => Outcome::Finished,
                "interrupted" => Outcome::Interrupted,
                "exit" => Outcome::Exit(status),
                _ => Outcome::Failed,
            },
            Err(Failure::Interrupted) => Outcome::Interrupted,
            Err(Failure::Reported) => Outcome::Failed,
        }
    }

    fn is_complete(&self, code: &str) -> Completeness {
        match self.call::<String>("is_complete", (code,)).as_deref() {
            Ok("complete") => Completeness::Complete,
            // An entry must not start after the Ctrl-C that was meant to stop it.
            Ok("incomplete") | Err(Failure::Interrupted) => Completeness::Incomplete,
            _ => Completeness::Invalid,
        }
    }

    fn complete(&self, code: &str, cursor: usize) -> Completions {
        let (start, candidates): (usize, Vec<String>) =
            self.call("complete", (code, characters_before(code, cursor))).unwrap_or_default();
        let start = code.char_indices().nth(start).map_or(cursor, |(at, _)| at.min(cursor));
        Completions { span: start..cursor, candidates }
    }

    fn inspect(&self, code: &str, cursor: usize) -> Option<String> {
        self.call("inspect", (code, characters_before(code, cursor))).unwrap_or_default()
    }

    fn interrupt(&self) {
        _ = self.call::<Py<PyAny>>("interrupt", ());
    }

    fn status(&self) -> Status {
        let unknown = || ("unknown mode".to_owned(), "unknown device".to_owned(), 1);
        // A Ctrl-C that came too late for the last entry surfaces in the first call after it.
        let (mode, device, ranks) = std::iter::repeat_with(|| self.call("status", ()))
            .take(3)
            .find(|status| !matches!(status, Err(Failure::Interrupted)))
            .and_then(Result::ok)
            .unwrap_or_else(unknown);
        Status { mode, device, ranks }
    }
}

/// Python counts characters where Rust counts bytes.
fn characters_before(code: &str, cursor: usize) -> usize {
    code.char_indices().take_while(|&(at, _)| at < cursor).count()
}
