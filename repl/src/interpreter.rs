//! All that a front end knows about the language behind it.
//!
//! No terminal or wire type appears here. Positions are byte offsets into the code.

use std::ops::Range;

/// Runs code and answers questions about it, keeping its variables between calls.
///
/// It is `Sync` so that one thread can interrupt while another executes.
pub trait Interpreter: Sync {
    /// Runs one entry. The interpreter itself shows what it prints, its value and its errors.
    fn execute(&self, code: &str) -> Outcome;

    /// Whether `code` can run as it is. A block is complete once a blank line follows it.
    fn is_complete(&self, code: &str) -> Completeness;

    /// What could be written at `cursor`.
    fn complete(&self, code: &str, cursor: usize) -> Completions;

    /// The documentation of the name at `cursor`.
    fn inspect(&self, code: &str, cursor: usize) -> Option<String>;

    /// Stops the running entry, as the SIGINT that a terminal sends for Ctrl-C does.
    fn interrupt(&self);

    /// Where and how the next entry will run.
    fn status(&self) -> Status;
}

/// How an entry ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Outcome {
    Finished,
    Failed,
    Interrupted,
    /// The code asked to end the session with this status.
    Exit(i32),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Completeness {
    Complete,
    Incomplete,
    /// No further line can mend it, and executing it reports why.
    Invalid,
}

/// Texts that could each replace `span`.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Completions {
    pub span: Range<usize>,
    pub candidates: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Status {
    /// `eager` or `graph`.
    pub mode: String,
    /// The device as it is shown everywhere, such as `GPU (simulated)`.
    pub device: String,
    pub ranks: usize,
}
