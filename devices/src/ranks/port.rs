//! A virtual rank's channels to the others.
//!
//! Invariant: messages from one rank to another are read in the order in which they were sent.

use std::cell::{Cell, RefCell};
use std::fmt;
use std::sync::{Arc, Weak};

use crossbeam::channel::{Receiver, Sender};
use smallvec::SmallVec;

use super::Collective;
use crate::{Array, Machine, Result, TensorType, bail};

/// A rank's run of a collective. Each of its messages holds it until that message has been read.
#[derive(Debug, PartialEq)]
pub(super) struct Call {
    pub collective: Collective,
    pub input: TensorType,
}

impl fmt::Display for Call {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} of {}", self.collective, self.input)
    }
}

pub(super) struct Message {
    sender: usize,
    call: Arc<Call>,
    /// The sender's own memory.
    view: Array,
}

pub struct Port<'a> {
    rank: usize,
    machine: &'a Machine,
    outboxes: &'a [Sender<Message>],
    inbox: Receiver<Message>,
    /// Messages that have arrived and are unread, by sender and then by age.
    backlog: RefCell<Vec<Message>>,
    /// The collective that the rank is in, for the report of a deadlock.
    current: RefCell<Weak<Call>>,
    progressed: Cell<bool>,
    bytes_sent: Cell<usize>,
}

impl<'a> Port<'a> {
    pub(super) fn new(
        rank: usize,
        machine: &'a Machine,
        outboxes: &'a [Sender<Message>],
        inbox: Receiver<Message>,
    ) -> Self {
        let (backlog, current, progressed, bytes_sent) = Default::default();
        Self { rank, machine, outboxes, inbox, backlog, current, progressed, bytes_sent }
    }

    pub fn rank(&self) -> usize {
        self.rank
    }

    /// How many ranks there are.
    pub fn ranks(&self) -> usize {
        self.outboxes.len()
    }

    pub fn machine(&self) -> &'a Machine {
        self.machine
    }

    /// Says that the rank has done some work, so a pause in this round is not a deadlock.
    pub fn note_progress(&self) {
        self.progressed.set(true);
    }

    pub(super) fn take_progress(&self) -> bool {
        self.progressed.take()
    }

    pub(super) fn bytes_sent(&self) -> usize {
        self.bytes_sent.get()
    }

    pub(super) fn enter(&self, call: &Arc<Call>) {
        self.current.replace(Arc::downgrade(call));
    }

    pub(super) fn current(&self) -> Option<Arc<Call>> {
        self.current.borrow().upgrade()
    }

    pub(super) fn send(&self, receiver: usize, call: &Arc<Call>, view: Array) {
        let bytes = view.geometry().count() * view.dtype().size();
        self.bytes_sent.set(self.bytes_sent.get() + bytes);
        let message = Message { sender: self.rank, call: call.clone(), view };
        self.outboxes[receiver].send(message).expect("every port lives as long as the run");
    }

    /// Gives `read` the next view from each of `senders`, or returns false if one is yet to come.
    pub(super) fn receive(
        &self,
        senders: &[usize],
        call: &Call,
        read: impl FnOnce(&[&Array]) -> Result<()>,
    ) -> Result<bool> {
        let mut backlog = self.backlog.borrow_mut();
        backlog.extend(self.inbox.try_iter());
        backlog.sort_by_key(|message| message.sender);
        let mut unread = SmallVec::<[bool; 64]>::from_elem(true, backlog.len());
        let mut views = SmallVec::<[&Array; 8]>::new();
        for &sender in senders {
            let at = backlog.partition_point(|message| message.sender < sender);
            let Some(message) = backlog.get(at).filter(|message| message.sender == sender) else {
                return Ok(false);
            };
            if *message.call != *call {
                let (rank, theirs) = (self.rank, &message.call);
                bail!(
                    Runtime,
                    "the ranks disagree about a collective: rank {rank} runs {call}, \
                     but rank {sender} runs {theirs}"
                );
            }
            unread[at] = false;
            views.push(&message.view);
        }
        read(&views)?;
        drop(views);
        let mut unread = unread.into_iter();
        backlog.retain(|_| unread.next() == Some(true));
        Ok(true)
    }
}
