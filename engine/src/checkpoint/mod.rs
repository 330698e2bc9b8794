//! Saves tensors to checkpoint files and loads them, with no second copy of their elements.

mod load;
mod merge;
mod save;

use std::io::{self, Read, Seek, SeekFrom, Write};
use std::path::Path;

use devices::{Error, ErrorKind, Result};
use eager::{Runtime, Session, Tensor, Value};

pub use formats::checkpoint::{Content, Entry, Format};
pub use load::{load, restore};
pub use merge::Merge;
pub use save::{Part, Snapshot};

/// How many bytes are read or written between two looks for an interrupt.
const STRETCH_BYTES: usize = 32 << 20;

/// The value of `tensor` as it is held: an initializer stays undrawn.
fn held(session: &Session, tensor: &Tensor) -> Result<Value> {
    stop_tracing(session)?;
    if tensor.is_view() { session.read(tensor) } else { Ok(tensor.peek()) }
}

/// A replay would not touch the file again, so a function that does cannot be compiled.
fn stop_tracing(session: &Session) -> Result<()> {
    match session.tracer() {
        Some(tracer) => tracer.abandon(session, "saves or loads a checkpoint"),
        None => Ok(()),
    }
}

/// Names the file in an error of a stream. An error of the engine's own passes unchanged.
pub(crate) fn failed(action: &str, path: &Path) -> impl Fn(io::Error) -> Error {
    move |cause| {
        cause.downcast().unwrap_or_else(|cause| {
            let is_bad_data =
                matches!(cause.kind(), io::ErrorKind::InvalidData | io::ErrorKind::UnexpectedEof);
            let kind = if is_bad_data { ErrorKind::Value } else { ErrorKind::Io };
            Error::new(kind, format!("cannot {action} '{}': {cause}", path.display()))
        })
    }
}

/// A stream that the host can interrupt.
struct Interruptible<'a, S> {
    stream: S,
    runtime: &'a Runtime,
    unchecked: usize,
}

impl<'a, S> Interruptible<'a, S> {
    fn new(stream: S, runtime: &'a Runtime) -> Self {
        Self { stream, runtime, unchecked: 0 }
    }

    /// How many of `wanted` bytes may pass now.
    fn admit(&mut self, wanted: usize) -> io::Result<usize> {
        if self.unchecked >= STRETCH_BYTES {
            self.unchecked = 0;
            self.runtime.host().check_interrupt().map_err(io::Error::other)?;
        }
        let admitted = wanted.min(STRETCH_BYTES);
        self.unchecked += admitted;
        Ok(admitted)
    }
}

impl<S: Write> Write for Interruptible<'_, S> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let admitted = self.admit(bytes.len())?;
        self.stream.write(&bytes[..admitted])
    }

    fn flush(&mut self) -> io::Result<()> {
        self.stream.flush()
    }
}

impl<S: Read> Read for Interruptible<'_, S> {
    fn read(&mut self, bytes: &mut [u8]) -> io::Result<usize> {
        let admitted = self.admit(bytes.len())?;
        self.stream.read(&mut bytes[..admitted])
    }
}

impl<S: Seek> Seek for Interruptible<'_, S> {
    fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
        self.stream.seek(to)
    }
}
