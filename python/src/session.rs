//! A Python object that has the methods of `sporeling._cli.session.Session`, as an [`Interpreter`].
//!
//! Python is attached only during a call, so the user's threads run while a front end waits.

use std::os::fd::{AsRawFd, BorrowedFd};

use interpreter::{
    About, Comm, CommAction, Completeness, Completions, Entry, Failure, HistoryQuery, Interpreter,
    Json, Outcome, PastEntry, Rendering, Selection, Status,
};
use nix::sys::signal::{Signal, kill, killpg};
use nix::unistd::{getpid, getsid};
use pyo3::call::PyCallArgs;
use pyo3::exceptions::PyKeyboardInterrupt;
use pyo3::prelude::*;

pub struct Session(pub Py<PyAny>);

enum Fault {
    Interrupted,
    Reported,
}

#[derive(FromPyObject)]
enum Evaluated {
    Value(String, String),
    Error(String, String, Vec<String>),
}

impl Session {
    /// No exception may end the session, since the user's variables would go with it.
    fn call<T>(&self, method: &str, arguments: impl for<'py> PyCallArgs<'py>) -> Result<T, Fault>
    where
        T: for<'py> FromPyObjectOwned<'py>,
    {
        Python::attach(|py| {
            let result = self.0.bind(py).call_method1(method, arguments);
            result.and_then(|value| value.extract().map_err(Into::into)).map_err(|error| {
                if error.is_instance_of::<PyKeyboardInterrupt>(py) {
                    return Fault::Interrupted;
                }
                error.display(py);
                Fault::Reported
            })
        })
    }

    /// A Ctrl-C that came too late for the last entry surfaces in the first call after it.
    fn ask<T: for<'py> FromPyObjectOwned<'py>>(&self, method: &str) -> Option<T> {
        std::iter::repeat_with(|| self.call(method, ()))
            .take(3)
            .find(|answer| !matches!(answer, Err(Fault::Interrupted)))
            .and_then(Result::ok)
    }
}

impl Interpreter for Session {
    fn execute(&self, entry: Entry<'_>) -> Outcome {
        match self.call::<(String, i32)>("execute", (entry.code, entry.remembered, entry.silent)) {
            Ok((ending, status)) => match ending.as_str() {
                "finished" => Outcome::Finished,
                "interrupted" => Outcome::Interrupted,
                "exit" => Outcome::Exit(status),
                _ => Outcome::Failed,
            },
            Err(Fault::Interrupted) => Outcome::Interrupted,
            Err(Fault::Reported) => Outcome::Failed,
        }
    }

    fn evaluate(&self, expression: &str) -> Result<Rendering, Failure> {
        let (name, message, traceback) = match self.call("evaluate", (expression,)) {
            Ok(Evaluated::Value(data, metadata)) => {
                return Ok(Rendering { data: Json(data), metadata: Json(metadata) });
            }
            Ok(Evaluated::Error(name, message, traceback)) => (name, message, traceback),
            Err(Fault::Interrupted) => ("KeyboardInterrupt".into(), String::new(), vec![]),
            Err(Fault::Reported) => ("RuntimeError".into(), "it cannot be shown".into(), vec![]),
        };
        Err(Failure { name, message, traceback })
    }

    fn is_complete(&self, code: &str) -> Completeness {
        match self.call::<(String, usize)>("is_complete", (code,)) {
            Ok((verdict, _)) if verdict == "complete" => Completeness::Complete,
            Ok((verdict, indent)) if verdict == "incomplete" => Completeness::Incomplete { indent },
            // An entry must not start after the Ctrl-C that was meant to stop it.
            Err(Fault::Interrupted) => Completeness::Incomplete { indent: 0 },
            _ => Completeness::Invalid,
        }
    }

    fn complete(&self, code: &str, cursor: usize) -> Completions {
        let before = characters_before(code, cursor);
        let (start, candidates) = self.call("complete", (code, before)).unwrap_or((before, vec![]));
        let start = code.char_indices().nth(start).map_or(cursor, |(at, _)| at.min(cursor));
        Completions { span: start..cursor, candidates }
    }

    fn inspect(&self, code: &str, cursor: usize, with_source: bool) -> Option<String> {
        let cursor = characters_before(code, cursor);
        self.call("inspect", (code, cursor, with_source)).unwrap_or_default()
    }

    fn history(&self, query: &HistoryQuery) -> Vec<PastEntry> {
        let form = (query.raw, query.with_output);
        let rows: Result<Vec<_>, _> = match &query.selection {
            Selection::Range { session, start, stop } => {
                self.call("history", ("range", form, (*session, *start, *stop)))
            }
            Selection::Last(count) => self.call("history", ("last", form, (*count,))),
            Selection::Search { pattern, unique, limit } => {
                self.call("history", ("search", form, (pattern.as_str(), *unique, *limit)))
            }
        };
        let entry = |(session, number, code, output)| PastEntry { session, number, code, output };
        rows.unwrap_or_default().into_iter().map(entry).collect()
    }

    fn next_number(&self) -> usize {
        // No Python code runs, so an interrupt that is meant for the coming entry is kept for it.
        let read = |py: Python<'_>| -> PyResult<usize> {
            self.0.bind(py).getattr("shell")?.getattr("execution_count")?.extract()
        };
        Python::attach(|py| read(py).unwrap_or(1))
    }

    fn deliver(&self, message: &Comm) {
        let (action, target) = match &message.action {
            CommAction::Open { target, .. } => ("open", Some(target.as_str())),
            CommAction::Send => ("msg", None),
            CommAction::Close => ("close", None),
        };
        let Comm { id, data: Json(data), metadata: Json(metadata), buffers, .. } = message;
        _ = self.call::<Py<PyAny>>("deliver", (action, id, target, data, metadata, buffers));
    }

    fn idle(&self, wake: BorrowedFd<'_>) {
        _ = self.call::<Py<PyAny>>("idle", (wake.as_raw_fd(),));
    }

    fn interrupt(&self) {
        // A real signal needs no GIL, and wakes a thread that is asleep or reading. The group is
        // this process and its children only if this process leads the session.
        _ = match getsid(None) == Ok(getpid()) {
            true => killpg(getpid(), Signal::SIGINT),
            false => kill(getpid(), Signal::SIGINT),
        };
    }

    fn status(&self) -> Status {
        let unknown = || ("unknown mode".to_owned(), "unknown device".to_owned(), 1);
        let (mode, device, ranks) = self.ask("status").unwrap_or_else(unknown);
        Status { mode, device, ranks }
    }

    fn about(&self) -> About {
        let (banner, language_version) = self.ask("about").unwrap_or_default();
        About {
            name: "sporeling".into(),
            version: env!("CARGO_PKG_VERSION").into(),
            banner,
            language: "python".into(),
            language_version,
            media_type: "text/x-python".into(),
            file_extension: ".py".into(),
            lexer: "ipython3".into(),
        }
    }
}

/// Python counts characters where Rust counts bytes.
fn characters_before(code: &str, cursor: usize) -> usize {
    code.char_indices().take_while(|&(at, _)| at < cursor).count()
}
