//! What the session needs from a terminal, whether or not it can move its cursor.

use std::io;

use crate::Status;
use crate::composer::{Draft, Stroke};
use crate::tty::SavedModes;

pub trait Console {
    /// Prepares for a new entry. The terminal's modes come back when the result is dropped.
    fn begin(&mut self, status: &Status) -> io::Result<SavedModes>;

    /// Lets the user work on `draft` until a key needs the composer.
    fn read(&mut self, draft: &Draft) -> io::Result<Reading>;

    /// Leaves `code` on the screen behind its prompt, with the cursor below it.
    fn accept(&mut self, code: &str) -> io::Result<()>;

    /// Shows `text` above the draft.
    fn show(&mut self, text: &str) -> io::Result<()>;

    /// Offers `entry` for recall, and says whether it differs from the one before.
    fn remember(&mut self, entry: &str) -> bool;
}

pub enum Reading {
    /// The draft as the user left it, and all the input that had arrived by then.
    Strokes {
        edited: Draft,
        strokes: Vec<Stroke>,
    },
    Cancelled,
    End,
}
