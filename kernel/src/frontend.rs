//! The notebook as the interpreter's [`Audience`]: its events become messages.

use std::sync::Arc;
use std::time::Duration;

use crossbeam::channel::Receiver;
use interpreter::{Audience, Event, Failure, Json, NoInput, Rendering, Stream};
use jupyter_protocol::{ClearOutput, ErrorOutput, InputReply, InputRequest, Transient};
use parking_lot::Mutex;
use serde::Serialize;

use crate::comms::Comms;
use crate::log;
use crate::publisher::Publisher;
use crate::sockets::{Channel, Outbox};
use crate::wire::{Draft, Origin, Request, Verbatim};

const PATIENCE: Duration = Duration::from_millis(25);
/// What a console sends for Ctrl-D.
const END_OF_INPUT: &str = "\x04";

pub struct Frontend {
    pub publisher: Arc<Publisher>,
    pub comms: Comms,
    outbox: Outbox,
    /// Locked while a question is open, so that each thread gets the answer to its own.
    answers: Mutex<Receiver<Request>>,
    cell: Mutex<Option<Cell>>,
}

/// What the reply to the running cell needs.
#[derive(Default)]
pub struct Cell {
    /// The client that runs it, if that can answer questions.
    keyboard: Option<Arc<Origin>>,
    pub failure: Option<Failure>,
    pub payloads: Vec<Payload>,
}

#[derive(Serialize)]
#[serde(tag = "source", rename_all = "snake_case")]
pub enum Payload {
    Page { data: Verbatim, start: usize },
    SetNextInput { text: String, replace: bool },
    AskExit { keepkernel: bool },
}

/// The protocol crate's own type for this would parse, and so alter, the user's data.
#[derive(Serialize)]
pub struct Display {
    data: Verbatim,
    metadata: Verbatim,
    #[serde(skip_serializing_if = "Option::is_none")]
    transient: Option<Transient>,
    #[serde(skip_serializing_if = "Option::is_none")]
    execution_count: Option<usize>,
}

impl From<Rendering> for Display {
    fn from(Rendering { data, metadata }: Rendering) -> Self {
        let (data, metadata) = (Verbatim(data), Verbatim(metadata));
        Self { data, metadata, transient: None, execution_count: None }
    }
}

pub fn error_output(failure: Failure) -> ErrorOutput {
    ErrorOutput { ename: failure.name, evalue: failure.message, traceback: failure.traceback }
}

impl Frontend {
    pub fn new(publisher: Arc<Publisher>, outbox: Outbox, answers: Receiver<Request>) -> Self {
        let answers = Mutex::new(answers);
        Self { publisher, comms: Comms::default(), outbox, answers, cell: Mutex::default() }
    }

    pub fn begin_cell(&self, keyboard: Option<Arc<Origin>>) {
        *self.cell.lock() = Some(Cell { keyboard, ..Cell::default() });
    }

    pub fn finish_cell(&self) -> Cell {
        self.cell.lock().take().unwrap_or_default()
    }

    pub fn is_running_cell(&self) -> bool {
        self.cell.lock().is_some()
    }

    fn for_reply(&self, note: impl FnOnce(&mut Cell)) {
        if let Some(cell) = self.cell.lock().as_mut() {
            note(cell);
        }
    }
}

impl Audience for Frontend {
    fn write(&self, stream: Stream, text: &str) {
        self.publisher.write(stream, text);
    }

    fn show(&self, event: Event) {
        let display = |kind, rendering: Rendering, display_id| {
            let transient = Some(Transient { display_id });
            Draft::new(kind, &Display { transient, ..rendering.into() })
        };
        let draft = match event {
            Event::Value { number, rendering } => {
                let value = Display { execution_count: Some(number), ..rendering.into() };
                Draft::new("execute_result", &value)
            }
            Event::Display { rendering, id } => display("display_data", rendering, id),
            Event::Update { rendering, id } => display("update_display_data", rendering, Some(id)),
            Event::Clear { wait } => Draft::new("clear_output", &ClearOutput { wait }),
            Event::Comm(comm) => self.comms.outgoing(comm),
            Event::Error(failure) => {
                self.for_reply(|cell| cell.failure = Some(failure.clone()));
                Draft::new("error", &error_output(failure))
            }
            Event::Page(rendering) => {
                let page = Payload::Page { data: Verbatim(rendering.data), start: 0 };
                return self.for_reply(|cell| cell.payloads.push(page));
            }
            Event::NextInput { text, replace } => {
                return self.for_reply(|Cell { payloads, .. }| {
                    payloads.retain(|payload| !matches!(payload, Payload::SetNextInput { .. }));
                    payloads.push(Payload::SetNextInput { text, replace });
                });
            }
        };
        self.publisher.publish(draft);
    }

    fn read_line(
        &self,
        prompt: &str,
        secret: bool,
        abandoned: &mut dyn FnMut() -> bool,
    ) -> Result<String, NoInput> {
        let keyboard = || self.cell.lock().as_ref().and_then(|cell| cell.keyboard.clone());
        let asked = keyboard().ok_or(NoInput::Unavailable)?;
        let mut keep_waiting = || match abandoned() {
            true => Err(NoInput::Abandoned),
            // A thread's question does not outlast the cell.
            false if keyboard().as_ref() != Some(&asked) => Err(NoInput::Unavailable),
            false => Ok(()),
        };
        let answers = loop {
            match self.answers.try_lock_for(PATIENCE) {
                Some(answers) => break answers,
                None => keep_waiting()?,
            }
        };
        // These answer a question that was abandoned.
        answers.try_iter().for_each(drop);
        self.publisher.flush();
        let question = InputRequest { prompt: prompt.to_owned(), password: secret };
        self.outbox.send(Channel::Stdin, &asked, Draft::new("input_request", &question));
        loop {
            match answers.recv_timeout(PATIENCE) {
                Ok(answer) if answer.kind == "input_reply" => match answer.content() {
                    Ok(InputReply { value, .. }) if value == END_OF_INPUT => {
                        return Err(NoInput::Ended);
                    }
                    Ok(InputReply { value, .. }) => return Ok(value),
                    Err(error) => log::dropped("stdin", error),
                },
                Ok(other) => log::dropped("stdin", format_args!("unknown type {:?}", other.kind)),
                Err(_) => keep_waiting()?,
            }
        }
    }

    fn cause(&self) -> Json {
        Json(self.publisher.parent().map_or("{}".into(), |origin| origin.header.clone()))
    }
}
