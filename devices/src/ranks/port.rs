//! A virtual rank's channels to the others.
//!
//! Invariant: a collective's messages from one rank to another are read in the order in which they
//! were sent. Collectives number the ranks within a stage, and parcels go between stages.

use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;
use std::fmt;
use std::sync::atomic::{Ordering, fence};
use std::sync::{Arc, Weak};

use crossbeam::channel::{Receiver, Sender};
use smallvec::SmallVec;

use super::Collective;
use crate::{Account, Array, Device, Machine, Result, TensorType, bail};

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

/// Tells a parcel from the others that one rank gets: a value, and a micro-batch.
pub type Label = (usize, usize);

/// Says when a parcel has been collected.
pub struct Receipt(Weak<Array>);

pub(super) enum Mail {
    Message(Message),
    Parcel(Label, Arc<Array>),
}

pub(super) struct Message {
    sender: usize,
    call: Arc<Call>,
    /// The sender's own memory.
    view: Array,
}

pub struct Port<'a> {
    rank: usize,
    /// The world's number for rank 0 of this stage.
    first: usize,
    width: usize,
    machine: &'a Machine,
    account: &'a Arc<Account>,
    outboxes: &'a [Sender<Mail>],
    inbox: Receiver<Mail>,
    parcels: RefCell<BTreeMap<Label, Arc<Array>>>,
    awaits_stage: Cell<bool>,
    /// Messages that have arrived and are unread, by sender and then by age.
    backlog: RefCell<Vec<Message>>,
    /// The collective that the rank is in, for the report of a deadlock.
    current: RefCell<Weak<Call>>,
    progressed: Cell<bool>,
    bytes_sent: Cell<usize>,
}

impl<'a> Port<'a> {
    pub(super) fn new(
        world_rank: usize,
        width: usize,
        machine: &'a Machine,
        account: &'a Arc<Account>,
        outboxes: &'a [Sender<Mail>],
        inbox: Receiver<Mail>,
    ) -> Self {
        let (parcels, awaits_stage, backlog, current, progressed, bytes_sent) = Default::default();
        let rank = world_rank % width;
        Self {
            rank,
            first: world_rank - rank,
            width,
            machine,
            account,
            outboxes,
            inbox,
            parcels,
            awaits_stage,
            backlog,
            current,
            progressed,
            bytes_sent,
        }
    }

    /// The rank's number within its stage.
    pub fn rank(&self) -> usize {
        self.rank
    }

    /// How many ranks the stage has.
    pub fn ranks(&self) -> usize {
        self.width
    }

    pub fn world_rank(&self) -> usize {
        self.first + self.rank
    }

    pub fn account(&self) -> &Arc<Account> {
        self.account
    }

    /// Memory of this rank's own, with unspecified contents.
    pub fn empty(&self, ty: &TensorType, device: Device) -> Result<Array> {
        let array = self.machine.empty(ty, device)?;
        self.account.hold(array.buffer());
        Ok(array)
    }

    /// Sends `array`, which must not change until it is collected, to the rank that has this
    /// rank's number in `stage`.
    pub fn post(&self, stage: usize, label: Label, array: Array) -> Receipt {
        let (bytes, parcel) = (array.ty().bytes(), Arc::new(array));
        let receipt = Receipt(Arc::downgrade(&parcel));
        self.deliver(stage * self.width + self.rank, bytes, Mail::Parcel(label, parcel));
        receipt
    }

    /// This rank's own copy of the parcel under `label`, if that has come.
    pub fn collect(&self, label: Label, ty: &TensorType) -> Result<Option<Array>> {
        self.sort_mail();
        let parcel = self.parcels.borrow_mut().remove(&label);
        self.awaits_stage.set(parcel.is_none());
        let Some(parcel) = parcel else { return Ok(None) };
        if parcel.ty() != *ty {
            let (rank, got) = (self.world_rank(), parcel.ty());
            bail!(
                Runtime,
                "the ranks disagree about a Send: rank {rank} awaits {ty}, but got {got}"
            );
        }
        let own = self.empty(ty, parcel.device())?;
        self.machine.copy(&parcel, &own)?;
        self.note_progress();
        Ok(Some(own))
    }

    pub fn is_collected(&self, receipt: &Receipt) -> bool {
        let is_collected = receipt.0.strong_count() == 0;
        // Pairs with the release in the reader's drop, so its reads precede our next writes.
        fence(Ordering::Acquire);
        self.awaits_stage.set(!is_collected);
        is_collected
    }

    pub(super) fn awaits_stage(&self) -> bool {
        self.awaits_stage.get()
    }

    fn deliver(&self, world_rank: usize, bytes: usize, mail: Mail) {
        self.bytes_sent.set(self.bytes_sent.get().saturating_add(bytes));
        self.account.count_send(bytes);
        self.outboxes[world_rank].send(mail).expect("every port lives as long as the run");
    }

    fn sort_mail(&self) {
        for mail in self.inbox.try_iter() {
            match mail {
                Mail::Message(message) => self.backlog.borrow_mut().push(message),
                Mail::Parcel(label, parcel) => {
                    drop(self.parcels.borrow_mut().insert(label, parcel))
                }
            }
        }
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
        let message = Message { sender: self.rank, call: call.clone(), view };
        self.deliver(self.first + receiver, bytes, Mail::Message(message));
    }

    /// Gives `read` the next view from each of `senders`, or returns false if one is yet to come.
    pub(super) fn receive(
        &self,
        senders: &[usize],
        call: &Call,
        read: impl FnOnce(&[&Array]) -> Result<()>,
    ) -> Result<bool> {
        self.sort_mail();
        let mut backlog = self.backlog.borrow_mut();
        backlog.sort_by_key(|message| message.sender);
        let mut unread = SmallVec::<[bool; 64]>::from_elem(true, backlog.len());
        let mut views = SmallVec::<[&Array; 8]>::new();
        for &sender in senders {
            let at = backlog.partition_point(|message| message.sender < sender);
            let Some(message) = backlog.get(at).filter(|message| message.sender == sender) else {
                return Ok(false);
            };
            if *message.call != *call {
                let (rank, sender, theirs) =
                    (self.world_rank(), self.first + sender, &message.call);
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
