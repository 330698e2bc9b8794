//! All that a front end knows about the language behind it.
//!
//! No terminal or wire type appears here. Positions are byte offsets into the code.

mod audience;

use std::ops::Range;
use std::os::fd::BorrowedFd;

pub use audience::{Audience, Comm, CommAction, Event, Failure, Json, NoInput, Rendering, Stream};

/// Runs code and answers questions about it, keeping its variables between calls.
///
/// It is `Sync` so that one thread can interrupt while another executes.
pub trait Interpreter: Sync {
    /// Runs one entry. What it prints, its value and its errors go to the interpreter's
    /// [`Audience`] if it has one, and else to the standard streams.
    fn execute(&self, entry: Entry<'_>) -> Outcome;

    /// The value of `expression`, which is neither shown nor remembered.
    fn evaluate(&self, expression: &str) -> Result<Rendering, Failure>;

    /// Whether `code` can run as it is. A block is complete once a blank line follows it.
    fn is_complete(&self, code: &str) -> Completeness;

    /// What could be written at `cursor`.
    fn complete(&self, code: &str, cursor: usize) -> Completions;

    /// The documentation of the name at `cursor`.
    fn inspect(&self, code: &str, cursor: usize, with_source: bool) -> Option<String>;

    /// The remembered entries that `query` selects, oldest first.
    fn history(&self, query: &HistoryQuery) -> Vec<PastEntry>;

    /// The number that the next remembered entry gets, from 1.
    fn next_number(&self) -> usize;

    /// Hands a message to the object that it is for, such as a widget.
    fn deliver(&self, message: &Comm);

    /// Lets the user's background tasks run until `wake` is readable. It may return sooner.
    fn idle(&self, wake: BorrowedFd<'_>);

    /// Stops the running entry, as the SIGINT that a terminal sends for Ctrl-C does.
    /// It never waits for that entry.
    fn interrupt(&self);

    /// Where and how the next entry will run.
    fn status(&self) -> Status;

    fn about(&self) -> About;
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Entry<'a> {
    pub code: &'a str,
    /// It gets a number, and a place in the history.
    pub remembered: bool,
    /// Its value is not shown.
    pub silent: bool,
}

impl<'a> Entry<'a> {
    /// An entry that the user typed.
    pub fn typed(code: &'a str) -> Self {
        Self { code, remembered: true, silent: false }
    }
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
    /// The next line would start after `indent` spaces.
    Incomplete {
        indent: usize,
    },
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
pub struct HistoryQuery {
    pub selection: Selection,
    /// As it was typed, and not as it was translated to run.
    pub raw: bool,
    pub with_output: bool,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Selection {
    /// The numbers from `start` to before `stop`. Session 0 is this one, and -1 the one before.
    Range {
        session: i64,
        start: usize,
        stop: Option<usize>,
    },
    Last(usize),
    /// The last entries that match a glob pattern.
    Search {
        pattern: String,
        unique: bool,
        limit: Option<usize>,
    },
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct PastEntry {
    pub session: i64,
    pub number: usize,
    pub code: String,
    pub output: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Status {
    /// `eager` or `graph`.
    pub mode: String,
    /// The device as it is shown everywhere, such as `GPU (simulated)`.
    pub device: String,
    pub ranks: usize,
}

/// The interpreter and its language, as an editor needs to know them.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct About {
    pub name: String,
    pub version: String,
    pub banner: String,
    pub language: String,
    pub language_version: String,
    pub media_type: String,
    pub file_extension: String,
    /// The name of the language, with the interpreter's additions, among Pygments' lexers.
    pub lexer: String,
}
