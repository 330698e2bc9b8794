//! The one error type of the engine.

use std::any::Any;
use std::fmt;
use std::sync::Arc;

pub type Result<T, E = Error> = std::result::Result<T, E>;

/// What went wrong, named after the exception class that a binding raises for it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ErrorKind {
    Value,
    Type,
    Index,
    Runtime,
    Memory,
    /// A file could not be read or written.
    Io,
    /// The host's own error, such as an interrupt, on its way back to the host.
    Host,
}

/// A line of the user's program.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Source {
    pub file: Arc<str>,
    pub line: u32,
}

/// Boxed, so that a `Result` on the dispatch path stays small.
#[derive(Debug)]
pub struct Error(Box<Details>);

#[derive(Debug)]
struct Details {
    kind: ErrorKind,
    message: String,
    operator: Option<String>,
    help: Option<String>,
    source: Option<Source>,
    payload: Option<Box<dyn Any + Send + Sync>>,
}

/// Returns an [`Error`] of the given kind with a formatted message.
#[macro_export]
macro_rules! bail {
    ($kind:ident, $($message:tt)+) => {
        return Err($crate::error!($kind, $($message)+))
    };
}

/// Makes an [`Error`] of the given kind with a formatted message.
#[macro_export]
macro_rules! error {
    ($kind:ident, $($message:tt)+) => {
        $crate::Error::new($crate::ErrorKind::$kind, format!($($message)+))
    };
}

impl Error {
    /// `message` is a clause that reads well after "For 'MatMul', ".
    #[cold]
    pub fn new(kind: ErrorKind, message: String) -> Self {
        let (operator, help, source, payload) = (None, None, None, None);
        Self(Box::new(Details { kind, message, operator, help, source, payload }))
    }

    /// Carries a host's error through the engine untouched.
    pub fn from_host(payload: impl Any + Send + Sync) -> Self {
        let mut error = Self::new(ErrorKind::Host, "the host raised an error".into());
        error.0.payload = Some(Box::new(payload));
        error
    }

    /// Names the operator. An outer caller overrides an inner one, since the user knows it better.
    pub fn in_operator(mut self, name: &str) -> Self {
        self.0.operator = Some(name.into());
        self
    }

    /// Names the operator, unless one is named already.
    pub fn or_in_operator(self, name: &str) -> Self {
        if self.0.operator.is_some() { self } else { self.in_operator(name) }
    }

    /// The same error, raised as another class.
    pub fn with_kind(mut self, kind: ErrorKind) -> Self {
        self.0.kind = kind;
        self
    }

    pub fn with_help(mut self, help: impl Into<String>) -> Self {
        self.0.help = Some(help.into());
        self
    }

    /// Names the user's line, unless one is named already.
    pub fn at(mut self, source: Option<&Source>) -> Self {
        self.0.source = self.0.source.take().or_else(|| source.cloned());
        self
    }

    pub fn kind(&self) -> ErrorKind {
        self.0.kind
    }

    pub fn help(&self) -> Option<&str> {
        self.0.help.as_deref()
    }

    pub fn location(&self) -> Option<&Source> {
        self.0.source.as_ref()
    }

    pub fn take_payload(&mut self) -> Option<Box<dyn Any + Send + Sync>> {
        self.0.payload.take()
    }

    /// The first line of the error, as a sentence.
    pub fn headline(&self) -> String {
        let message = &self.0.message;
        if let Some(operator) = &self.0.operator {
            return format!("For '{operator}', {message}.");
        }
        let mut letters = message.chars();
        let first = letters.next().map(|letter| letter.to_ascii_uppercase());
        first.into_iter().chain(letters).chain(['.']).collect()
    }
}

impl fmt::Display for Source {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}", self.file, self.line)
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.headline())?;
        if let Some(source) = self.location() {
            write!(f, "\n  {source}")?;
        }
        self.help().map_or(Ok(()), |help| write!(f, "\n  help: {help}"))
    }
}

impl std::error::Error for Error {}
