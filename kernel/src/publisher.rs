//! The iopub channel, with printed text gathered into batches.
//!
//! Invariant: text that was written before a message is published goes out before it, whether it
//! came through [`Publisher::write`] or through a file descriptor.

use std::os::fd::{AsFd, OwnedFd};
use std::sync::Arc;
use std::thread::{self, ThreadId};
use std::time::Duration;
use std::{io, mem};

use interpreter::Stream;
use jupyter_protocol::{Status, Stdio, StreamContent};
use nix::poll::{PollFd, PollFlags, PollTimeout, poll};
use parking_lot::{Condvar, Mutex};

use crate::capture::{self, Capture};
use crate::sockets::Outbox;
use crate::wire::{Draft, Origin};

/// How long text waits for more.
const BATCH_TIME: Duration = Duration::from_millis(50);
/// Past this many messages in a batch, the two streams stop taking turns. That keeps a flood
/// under the 1,000 messages a second at which Jupyter's server discards output.
const BATCH_MESSAGES: usize = 16;
/// A child that writes more than this in one batch's time has to wait.
const BATCH_BYTES: usize = 1 << 20;

pub type Parent = Option<Arc<Origin>>;

pub struct Publisher {
    outbox: Outbox,
    state: Mutex<State>,
    text_waits: Condvar,
}

#[derive(Default)]
struct State {
    batch: Vec<Text>,
    captures: Vec<Capture>,
    /// The request that is being handled, and the thread that handles it.
    handling: Option<(Arc<Origin>, ThreadId)>,
    /// The last cell. Background work prints there, where the user can see it.
    cell: Parent,
}

struct Text {
    parent: Parent,
    stream: Stream,
    text: String,
}

impl Publisher {
    pub fn start(outbox: Outbox) -> io::Result<Arc<Self>> {
        let publisher =
            Arc::new(Self { outbox, state: Mutex::default(), text_waits: Condvar::new() });
        let timer = publisher.clone();
        thread::Builder::new().name("kernel-batches".into()).spawn(move || timer.send_batches())?;
        Ok(publisher)
    }

    pub fn capture_standard_streams(self: &Arc<Self>) -> io::Result<()> {
        let captures = [Capture::start(Stream::Output)?, Capture::start(Stream::Errors)?];
        let pipes = [captures[0].watch()?, captures[1].watch()?];
        self.state.lock().captures = captures.into();
        let pump = self.clone();
        thread::Builder::new().name("kernel-capture".into()).spawn(move || pump.pump(&pipes))?;
        Ok(())
    }

    /// Until [`Self::finish`], this thread's output belongs to `origin`.
    pub fn begin(&self, origin: &Arc<Origin>, is_cell: bool) {
        let mut state = self.state.lock();
        self.send_text(&mut state);
        state.handling = Some((origin.clone(), thread::current().id()));
        if is_cell {
            state.cell = Some(origin.clone());
        }
    }

    pub fn finish(&self) {
        let mut state = self.state.lock();
        self.send_text(&mut state);
        state.handling = None;
    }

    /// The request that this thread's output belongs to.
    pub fn parent(&self) -> Parent {
        self.state.lock().parent()
    }

    pub fn write(&self, stream: Stream, text: &str) {
        let mut state = self.state.lock();
        let was_empty = state.batch.is_empty();
        state.collect(Some(stream));
        let parent = state.parent();
        state.append(parent, stream, text);
        if was_empty {
            self.text_waits.notify_one();
        }
    }

    pub fn publish(&self, draft: Draft) {
        let mut state = self.state.lock();
        self.send_text(&mut state);
        self.outbox.broadcast(state.parent().as_deref(), draft);
    }

    pub fn status(&self, parent: Option<&Origin>, status: Status) {
        self.outbox.broadcast(parent, Draft::new("status", &status));
    }

    pub fn flush(&self) {
        capture::flush_c_output();
        self.send_text(&mut self.state.lock());
    }

    fn send_text(&self, state: &mut State) {
        state.collect(None);
        for Text { parent, stream, text } in mem::take(&mut state.batch) {
            let name = if stream == Stream::Output { Stdio::Stdout } else { Stdio::Stderr };
            let draft = Draft::new("stream", &StreamContent { name, text });
            self.outbox.broadcast(parent.as_deref(), draft);
        }
    }

    fn send_batches(&self) {
        loop {
            self.text_waits.wait_while(&mut self.state.lock(), |state| state.batch.is_empty());
            thread::sleep(BATCH_TIME);
            self.send_text(&mut self.state.lock());
        }
    }

    fn pump(&self, pipes: &[OwnedFd; 2]) {
        loop {
            let mut watched = pipes.each_ref().map(|fd| PollFd::new(fd.as_fd(), PollFlags::POLLIN));
            _ = poll(&mut watched, PollTimeout::NONE);
            let mut state = self.state.lock();
            state.collect(None);
            let waiting: usize = state.batch.iter().map(|text| text.text.len()).sum();
            drop(state);
            self.text_waits.notify_one();
            if waiting >= BATCH_BYTES {
                thread::sleep(BATCH_TIME);
            }
        }
    }
}

impl State {
    fn parent(&self) -> Parent {
        match &self.handling {
            Some((origin, thread)) if *thread == thread::current().id() => Some(origin.clone()),
            _ => self.cell.clone(),
        }
    }

    /// Moves what waits in the pipe of `stream`, or in both, into the batch.
    fn collect(&mut self, stream: Option<Stream>) {
        for index in 0..self.captures.len() {
            let capture = &mut self.captures[index];
            if stream.is_none_or(|stream| stream == capture.stream) {
                let (stream, text) = (capture.stream, capture.take());
                let handled = self.handling.as_ref().map(|(origin, _)| origin);
                self.append(handled.or(self.cell.as_ref()).cloned(), stream, &text);
            }
        }
    }

    fn append(&mut self, parent: Parent, stream: Stream, text: &str) {
        if text.is_empty() {
            return;
        }
        let reach = if self.batch.len() < BATCH_MESSAGES { 1 } else { self.batch.len() };
        let mut recent = self.batch.iter_mut().rev().take(reach);
        match recent.find(|earlier| earlier.stream == stream && earlier.parent == parent) {
            Some(earlier) => earlier.text += text,
            None => self.batch.push(Text { parent, stream, text: text.to_owned() }),
        }
    }
}
