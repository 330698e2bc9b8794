//! How a compiled call takes part in an eager gradient.
//!
//! The function is traced on a tape of its own, while the caller's tapes are set aside. That tape
//! becomes a [`Pullback`], and the values that it reads become further results of the graph. Each
//! replay is one entry on the caller's tapes, whose rule runs the pullback on those results.

use std::cell::RefCell;
use std::rc::Rc;
use std::sync::Arc;

use devices::Result;
use ops::{Backward, Duplicate, Gradients, Reads};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::session::Restore;
use crate::tape::{Entry, Recording, Rule};
use crate::{Data, Session, Tape, Tensor, Value};

/// The gradient of a compiled call. Unlike a custom one, it is told which gradients are absent.
pub type CallGradient =
    Arc<dyn Fn(&Session, &Backward<Value>) -> Result<Gradients<Value>> + Send + Sync>;

/// The tapes that were open when a compiled function was called.
#[derive(Default)]
pub struct OuterTapes(Vec<Tape>);

/// The tape of a finished trace. It holds no value of that trace, only their ids and types.
pub struct Pullback {
    recording: Recording,
    trace: u64,
}

/// One call's values, for the time in which its pullback runs.
pub(crate) struct Saved {
    trace: u64,
    by_id: FxHashMap<u64, Value>,
    by_slot: FxHashMap<usize, Value>,
    /// The ids, in the trace, of the values that depend on a watched one.
    tracked: FxHashSet<u64>,
    /// A custom gradient holds tensors from the trace. Each has a new one in its place.
    substitutes: RefCell<FxHashMap<usize, (Tensor, Tensor)>>,
}

fn tracks(tapes: &[Tape], tensor: &Tensor) -> bool {
    let of_view = tensor.as_view().map(|view| view.seen.lock().id);
    let mut ids = of_view.into_iter().chain([tensor.peek().id()]);
    ids.any(|id| tapes.iter().any(|tape| tape.tracks(id)))
}

impl OuterTapes {
    pub fn track(&self, tensor: &Tensor) -> bool {
        tracks(&self.0, tensor)
    }
}

impl Pullback {
    /// Empties `tape`. Also gives the traced values that the backward pass needs: those that it
    /// reads, and `watched`.
    pub fn take(tape: &Tape, trace: u64, watched: &[Value]) -> (Self, Vec<Value>) {
        let mut recording = std::mem::take(&mut *tape.0.lock());
        let (mut saved, mut ids) = (Vec::new(), FxHashSet::default());
        let mut release = |value: &Value, is_read: bool| {
            if !matches!(value.data(), Data::Traced(_)) {
                return value.clone();
            }
            if is_read && ids.insert(value.id()) {
                saved.push(value.clone());
            }
            value.holding(Data::Absent)
        };
        watched.iter().for_each(|x| drop(release(x, true)));
        recording.watched.iter_mut().for_each(|x| *x = release(x, false));
        for entry in &mut recording.entries {
            let reads = match &entry.rule {
                // The user's code may have kept any of them, and each has a gradient of its own.
                Rule::Custom(_) => Reads::ALL,
                rule => rule.reads().unwrap_or(Reads::TYPES),
            };
            *entry = Arc::new(Entry {
                inputs: entry.inputs.iter().map(|x| release(x, reads.inputs)).collect(),
                outputs: entry.outputs.iter().map(|y| release(y, reads.outputs)).collect(),
                ..Entry::clone(entry)
            });
        }
        (Self { recording, trace }, saved)
    }

    /// Whether the value with this id depends on a watched one.
    pub fn tracks(&self, id: u64) -> bool {
        self.recording.tracked.contains(&id)
    }

    /// Whether it calls the user's code, which may read any tensor that it has kept.
    pub fn is_custom(&self) -> bool {
        self.recording.entries.iter().any(|entry| matches!(entry.rule, Rule::Custom(_)))
    }

    /// The gradient of each watched value, where `None` stands for zeros. `saved` has each saved
    /// value's id and slot in the trace, and its value in this call. Later ones win a slot.
    pub fn run(
        &self,
        session: &Session,
        saved: &[(u64, usize, Value)],
        seeded: Vec<(&Value, Value)>,
    ) -> Result<Vec<Option<Value>>> {
        let saved = Rc::new(Saved {
            trace: self.trace,
            by_id: saved.iter().map(|(id, _, value)| (*id, value.clone())).collect(),
            by_slot: saved.iter().map(|(_, slot, value)| (*slot, value.clone())).collect(),
            tracked: self.recording.tracked.clone(),
            substitutes: RefCell::default(),
        });
        let mut outer = session.saved.replace(Some(saved.clone()));
        let _restore = Restore(|| drop(session.saved.replace(outer.take())));
        // Gradients are matched to values by id, so the tape takes on this call's ids.
        let now = |value: &Value| saved.by_id.get(&value.id()).unwrap_or(value).clone();
        let mut recording = self.recording.clone();
        let tracked = saved.by_id.iter().filter(|(id, _)| self.tracks(**id));
        recording.tracked.extend(tracked.map(|(_, value)| value.id()));
        recording.watched.iter_mut().for_each(|x| *x = now(x));
        for entry in &mut recording.entries {
            *entry = Arc::new(Entry {
                inputs: entry.inputs.iter().map(now).collect(),
                outputs: entry.outputs.iter().map(now).collect(),
                ..Entry::clone(entry)
            });
        }
        let outputs: Vec<Value> = seeded.iter().map(|(y, _)| now(y)).collect();
        let seeded = outputs.iter().zip(seeded).map(|(y, (_, seed))| (y, seed)).collect();
        let (tape, origin) = (Tape(Arc::new(recording.into())), session.wanted_origin());
        Ok(session.run_backward(&tape, seeded, origin.as_ref())?.1)
    }
}

impl Session {
    /// Whether a gradient that is being taken depends on `tensor`.
    pub fn is_tracked(&self, tensor: &Tensor) -> bool {
        tracks(&self.tapes.borrow(), tensor)
    }

    pub fn suspend_tapes(&self) -> OuterTapes {
        OuterTapes(self.tapes.take())
    }

    pub fn resume_tapes(&self, outer: OuterTapes) {
        self.tapes.replace(outer.0);
    }

    /// Resumes the outer tapes as if they had recorded what `own` has, and closes that. Each of
    /// `aliases` is a value outside, and the one that `own` has watched in its place.
    pub fn merge_tapes(
        &self,
        outer: OuterTapes,
        own: &Tape,
        aliases: &[(Value, Value)],
    ) -> Result<()> {
        let inner = self.tapes.replace(outer.0);
        for (real, alias) in aliases {
            let (rule, outputs) = (|| Rule::Op(Duplicate.into()), std::slice::from_ref(alias));
            self.record(rule, &[real], outputs, real.device(), None)?;
        }
        let Recording { mut tracked, watched, entries, pauses, .. } =
            std::mem::take(&mut *own.0.lock());
        // What remains are the views that were made in a pause, which no entry makes.
        for value in watched.iter().chain(entries.iter().flat_map(|entry| &entry.outputs)) {
            tracked.remove(&value.id());
        }
        for tape in self.tapes.borrow().iter() {
            tape.0.lock().tracked.extend(&tracked);
        }
        for entry in entries {
            let Entry { rule, inputs, outputs, device, origin, .. } = Entry::clone(&entry);
            self.record(|| rule, &inputs.iter().collect::<Vec<_>>(), &outputs, device, origin)?;
        }
        (0..pauses).for_each(|_| self.pause_tapes(true));
        let others = inner.into_iter().filter(|tape| !Arc::ptr_eq(&tape.0, &own.0));
        self.tapes.borrow_mut().extend(others);
        Ok(())
    }

    /// Enters a compiled call on the tapes.
    pub fn record_call(
        &self,
        inputs: &[Value],
        outputs: &[Value],
        rule: CallGradient,
    ) -> Result<()> {
        let inputs: Vec<&Value> = inputs.iter().collect();
        self.record(|| Rule::Call(rule), &inputs, outputs, self.device(), self.wanted_origin())
    }

    /// The tensor to use for `root`, if that is left from the trace of a running pullback.
    #[inline]
    pub(crate) fn substitute_for(&self, root: &Tensor) -> Option<Tensor> {
        self.saved.borrow().as_ref()?.substitute_for(self, root)
    }
}

impl Saved {
    #[cold]
    fn substitute_for(&self, session: &Session, root: &Tensor) -> Option<Tensor> {
        let old = root.peek();
        let slot = old.slot().filter(|slot| slot.trace == self.trace && !root.is_view())?;
        let value = self.by_id.get(&old.id()).or_else(|| self.by_slot.get(&slot.index))?;
        let mut substitutes = self.substitutes.borrow_mut();
        let make = || {
            // The value that won the slot may pass a gradient which this one has stopped.
            let passes = self.tracked.contains(&old.id());
            (root.clone(), Tensor::root(if passes { value.clone() } else { session.detach(value) }))
        };
        Some(substitutes.entry(root.address()).or_insert_with(make).1.clone())
    }
}
