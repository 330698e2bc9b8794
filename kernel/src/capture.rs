//! Turns what is written to a standard file descriptor, by native code or a child, into text.

use std::io::{self, PipeReader, Read};
use std::os::fd::{AsFd, OwnedFd};

use interpreter::Stream;
use nix::fcntl::{FcntlArg, OFlag, fcntl};
use nix::unistd::{dup2_stderr, dup2_stdout};

/// No less than a pipe holds, so one read takes all that was written before it.
const CHUNK: usize = 1 << 20;

pub struct Capture {
    pub stream: Stream,
    pipe: PipeReader,
    /// Keeps the pipe from ending if the program closes the descriptor.
    _writer: io::PipeWriter,
    chunk: Box<[u8]>,
    undecoded: Vec<u8>,
}

impl Capture {
    pub fn start(stream: Stream) -> io::Result<Self> {
        let (pipe, writer) = io::pipe()?;
        fcntl(&pipe, FcntlArg::F_SETFL(OFlag::O_NONBLOCK))?;
        match stream {
            Stream::Output => dup2_stdout(&writer)?,
            Stream::Errors => dup2_stderr(&writer)?,
        }
        Ok(Self { stream, pipe, _writer: writer, chunk: vec![0; CHUNK].into(), undecoded: vec![] })
    }

    /// A descriptor that is readable while there is something to take.
    pub fn watch(&self) -> io::Result<OwnedFd> {
        self.pipe.as_fd().try_clone_to_owned()
    }

    pub fn take(&mut self) -> String {
        let length = self.pipe.read(&mut self.chunk).unwrap_or(0);
        self.undecoded.extend(&self.chunk[..length]);
        decode(&mut self.undecoded)
    }
}

/// Takes the text out of `bytes`, and leaves the start of a character whose end is yet to come.
fn decode(bytes: &mut Vec<u8>) -> String {
    let tail = bytes.utf8_chunks().last().map_or(&[][..], |chunk| chunk.invalid());
    let unfinished = str::from_utf8(tail).is_err_and(|error| error.error_len().is_none());
    let end = bytes.len() - if unfinished { tail.len() } else { 0 };
    let text = String::from_utf8_lossy(&bytes[..end]).into_owned();
    bytes.drain(..end);
    text
}

unsafe extern "C" {
    #[cfg_attr(target_os = "macos", link_name = "__stdoutp")]
    static mut stdout: *mut libc::FILE;
}

/// Empties the buffer that `printf` fills. It may wait for the pipe to be read.
pub fn flush_c_output() {
    // SAFETY: the C library keeps `stdout` valid, and locks the stream while it flushes.
    unsafe { libc::fflush(stdout) };
}

#[cfg(test)]
mod tests {
    use super::decode;

    #[test]
    fn a_character_split_between_reads_arrives_whole() {
        let mut bytes = b"a\xff\xf0\x9f".to_vec();
        assert_eq!(decode(&mut bytes), "a\u{fffd}");
        bytes.extend(b"\x8d\x84\xff");
        assert_eq!(decode(&mut bytes), "🍄\u{fffd}");
        assert!(bytes.is_empty());
    }
}
