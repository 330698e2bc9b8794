//! Stands between evcxr and the process that runs the cells.
//!
//! evcxr reads that process's output as lines of UTF-8, among which are its own signals. A cell
//! that ends in half a line would hide the signal that it has ended, and evcxr reports a panic as
//! a success. So the relay sends the user's bytes straight to Python, and evcxr only its signals.
//! It is a process of its own so that what a cell printed before a crash still arrives.

use std::env;
use std::io::{self, Read, Write};
use std::process::{Command, ExitCode, Stdio};

use serde_json::json;

use crate::events::{inherited, report};

pub const ARGUMENT: &str = "relay";

const PANICKED: &[u8] = b"EVCXR_PANIC_NOTIFICATION\n";
const RETURNED_ERROR: &[u8] = b"EVCXR_ERROR_OCCURRED\n";
const BEGIN_CONTENT: &[u8] = b"EVCXR_BEGIN_CONTENT ";
/// How each signal starts. It ends with its line, or for content with [`END_CONTENT`].
const SIGNALS: [&[u8]; 6] = [
    PANICKED,
    RETURNED_ERROR,
    BEGIN_CONTENT,
    b"EVCXR_EXECUTION_COMPLETE\n",
    b"EVCXR_VARIABLE_CHANGED_TYPE:",
    b"EVCXR_INPUT_REQUEST",
];
const END_CONTENT: &[u8] = b"\nEVCXR_END_CONTENT\n";

pub fn run() -> ExitCode {
    let cause = relay().unwrap_or_else(|error| error.to_string());
    // evcxr starts another relay without noticing how this one ended.
    report(&json!({"event": "ended", "cause": cause}));
    ExitCode::FAILURE
}

/// Gives the way in which the cells' process ended.
fn relay() -> io::Result<String> {
    let mut cells = Command::new(env::current_exe()?)
        .stdout(Stdio::piped())
        .stderr(inherited("SPORELING_CELL_STDERR").try_clone()?)
        .spawn()?;
    let mut source = cells.stdout.take().expect("it is piped");
    let mut user = inherited("SPORELING_CELL_STDOUT");
    let (mut waiting, mut chunk) = (Vec::new(), vec![0; 1 << 16]);
    while let count @ 1.. = source.read(&mut chunk)? {
        waiting.extend(&chunk[..count]);
        loop {
            let (text, signal) = split(&waiting);
            user.write_all(text)?;
            if signal == PANICKED || signal == RETURNED_ERROR {
                report(&json!({"event": "stopped", "panicked": signal == PANICKED}));
            }
            io::stdout().write_all(signal)?;
            let (used, is_all) = (text.len() + signal.len(), signal.is_empty());
            waiting.drain(..used);
            if is_all {
                break;
            }
        }
    }
    user.write_all(&waiting)?;
    Ok(cells.wait()?.to_string())
}

/// The user's text at the start of `bytes`, and the signal after it if all of that has come.
fn split(bytes: &[u8]) -> (&[u8], &[u8]) {
    let may_signal = |rest: &[u8]| {
        rest[0] == b'E' && SIGNALS.iter().any(|x| rest.starts_with(x) || x.starts_with(rest))
    };
    let start = (0..bytes.len()).find(|&at| may_signal(&bytes[at..])).unwrap_or(bytes.len());
    let (text, rest) = bytes.split_at(start);
    let end = if rest.starts_with(BEGIN_CONTENT) { END_CONTENT } else { b"\n" };
    let length = rest.windows(end.len()).position(|x| x == end).map_or(0, |at| at + end.len());
    (text, &rest[..length])
}
