//! The Jupyter kernel as a Python object: it serves a session, and takes that session's output.

use std::path::PathBuf;
use std::sync::Arc;

use interpreter::{Audience, Comm, CommAction, Event, Failure, Json, NoInput, Rendering, Stream};
use pyo3::exceptions::PyEOFError;
use pyo3::prelude::*;
use pyo3::pybacked::PyBackedBytes;
use pyo3::types::PyString;

use crate::session::Session;

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_class::<Kernel>()
}

#[pyclass(frozen, module = "sporeling._native")]
struct Kernel {
    kernel: kernel::Kernel,
    audience: Arc<dyn Audience>,
}

/// The JSON texts of some data and of its metadata.
type Texts = (String, String);

fn rendering((data, metadata): Texts) -> Rendering {
    Rendering { data: Json(data), metadata: Json(metadata) }
}

#[pymethods]
impl Kernel {
    #[new]
    fn new(connection_file: PathBuf) -> PyResult<Self> {
        let kernel = kernel::Kernel::listen(&connection_file)?;
        Ok(Self { audience: kernel.audience(), kernel })
    }

    fn serve(&self, py: Python<'_>, session: Py<PyAny>) -> PyResult<i32> {
        let session = Session(session);
        Ok(py.detach(|| self.kernel.serve(&session))?)
    }

    fn write(&self, descriptor: i32, text: &Bound<'_, PyString>) {
        let stream = if descriptor == 1 { Stream::Output } else { Stream::Errors };
        self.audience.write(stream, &text.to_string_lossy());
    }

    fn value(&self, number: usize, texts: Texts) {
        self.audience.show(Event::Value { number, rendering: rendering(texts) });
    }

    fn display(&self, texts: Texts, id: Option<String>) {
        self.audience.show(Event::Display { rendering: rendering(texts), id });
    }

    fn update(&self, texts: Texts, id: String) {
        self.audience.show(Event::Update { rendering: rendering(texts), id });
    }

    fn clear(&self, wait: bool) {
        self.audience.show(Event::Clear { wait });
    }

    fn error(&self, name: String, message: String, traceback: Vec<String>) {
        self.audience.show(Event::Error(Failure { name, message, traceback }));
    }

    fn page(&self, texts: Texts) {
        self.audience.show(Event::Page(rendering(texts)));
    }

    fn next_input(&self, text: String, replace: bool) {
        self.audience.show(Event::NextInput { text, replace });
    }

    fn comm(
        &self,
        action: &str,
        id: String,
        target: (String, Option<String>),
        texts: Texts,
        buffers: Vec<PyBackedBytes>,
    ) {
        let action = match action {
            "open" => CommAction::Open { target: target.0, module: target.1 },
            "close" => CommAction::Close,
            _ => CommAction::Send,
        };
        let Rendering { data, metadata } = rendering(texts);
        let buffers = buffers.iter().map(|buffer| buffer.to_vec()).collect();
        self.audience.show(Event::Comm(Comm { id, action, data, metadata, buffers }));
    }

    fn read_line(&self, py: Python<'_>, prompt: &str, secret: bool) -> PyResult<Option<String>> {
        let mut signals = Ok(());
        let mut abandoned = || {
            signals = Python::attach(|py| py.check_signals());
            signals.is_err()
        };
        match py.detach(|| self.audience.read_line(prompt, secret, &mut abandoned)) {
            Ok(line) => Ok(Some(line)),
            Err(NoInput::Ended) => Err(PyEOFError::new_err("EOF when reading a line")),
            Err(NoInput::Unavailable | NoInput::Abandoned) => signals.map(|()| None),
        }
    }

    fn cause(&self) -> String {
        self.audience.cause().0
    }
}
