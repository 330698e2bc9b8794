//! The console of a terminal that cannot move its cursor, or whose output is redirected.
//!
//! The terminal driver echoes and edits each line, and nothing but text is written.

use std::io;

use nix::errno::Errno;

use crate::composer::{Draft, Stroke};
use crate::console::{Console, Reading};
use crate::tty::{self, SavedModes};
use crate::{Status, style};

#[derive(Default)]
pub struct Plain {
    prompt: String,
    last_entry: String,
}

impl Console for Plain {
    fn begin(&mut self, status: &Status) -> io::Result<SavedModes> {
        self.prompt = style::prompt(status).0;
        SavedModes::new()
    }

    fn read(&mut self, draft: &Draft) -> io::Result<Reading> {
        let prompt = if draft.before.is_empty() { &self.prompt } else { "... " };
        tty::write(&format!("{prompt:>width$}", width = self.prompt.len()))?;

        let mut bytes = Vec::new();
        let mut ended = false;
        while !ended && (!bytes.ends_with(b"\n") || tty::has_input()) {
            // The standard library's reader would retry after Ctrl-C.
            let mut line = [0; 4096];
            match nix::unistd::read(io::stdin(), &mut line) {
                Ok(0) => ended = true,
                Ok(length) => bytes.extend(&line[..length]),
                Err(Errno::EINTR) => return tty::write("\n").map(|()| Reading::Cancelled),
                Err(error) => return Err(error.into()),
            }
        }
        let stroke = |c| if c == '\n' { Stroke::Enter } else { Stroke::Char(c) };
        let mut strokes: Vec<_> = String::from_utf8_lossy(&bytes).chars().map(stroke).collect();
        if ended {
            tty::write("\n")?;
            strokes.extend([Stroke::Run, Stroke::EndOfInput]);
        }
        Ok(Reading::Strokes { edited: draft.clone(), strokes })
    }

    fn accept(&mut self, _: &str) -> io::Result<()> {
        Ok(())
    }

    fn show(&mut self, text: &str) -> io::Result<()> {
        tty::write(&format!("{text}\n"))
    }

    fn remember(&mut self, entry: &str) -> bool {
        std::mem::replace(&mut self.last_entry, entry.to_owned()) != entry
    }
}
