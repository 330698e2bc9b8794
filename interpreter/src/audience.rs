//! What an interpreter may ask of a front end that shows more than the standard streams.

/// Takes the output of running code, from any thread and at any time, and answers its questions.
pub trait Audience: Send + Sync {
    fn write(&self, stream: Stream, text: &str);

    fn show(&self, event: Event);

    /// Asks the user for a line. While it waits, it calls `abandoned` many times a second.
    fn read_line(
        &self,
        prompt: &str,
        secret: bool,
        abandoned: &mut dyn FnMut() -> bool,
    ) -> Result<String, NoInput>;

    /// The front end's own description of the request that this thread's output belongs to.
    /// Widgets that capture output send it back.
    fn cause(&self) -> Json;
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stream {
    Output,
    Errors,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Event {
    /// The value of the entry with this number.
    Value {
        number: usize,
        rendering: Rendering,
    },
    Display {
        rendering: Rendering,
        id: Option<String>,
    },
    /// Replaces every display that has this id.
    Update {
        rendering: Rendering,
        id: String,
    },
    /// Removes the entry's output, at once or when more arrives.
    Clear {
        wait: bool,
    },
    Error(Failure),
    /// Help to show beside the entry.
    Page(Rendering),
    /// Text for the next entry, or to stand in place of this one.
    NextInput {
        text: String,
        replace: bool,
    },
    Comm(Comm),
}

/// The text of a JSON object. It passes through unparsed, so numbers and key order are kept.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Json(pub String);

/// One thing in several forms. Both objects have media types as keys.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Rendering {
    pub data: Json,
    pub metadata: Json,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Failure {
    pub name: String,
    pub message: String,
    pub traceback: Vec<String>,
}

/// A message, in either direction, between an object and its counterpart in the front end.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Comm {
    pub id: String,
    pub action: CommAction,
    pub data: Json,
    pub metadata: Json,
    pub buffers: Vec<Vec<u8>>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum CommAction {
    /// `target` names what makes the counterpart, and `module` where that is found.
    Open {
        target: String,
        module: Option<String>,
    },
    Send,
    Close,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum NoInput {
    /// Nobody is there to answer.
    Unavailable,
    /// The user ended the input, as Ctrl-D does.
    Ended,
    Abandoned,
}
