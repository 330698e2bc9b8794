//! Trades time for memory: tapes let go of what a marked call makes, and make it again later.
//!
//! Invariant: only pure operators run again, on the values that they had, and no Python. So random
//! draws come out the same, and nothing is written twice. In a trace the marks are only noted, and
//! a pass of the graph acts on them.

use std::cell::{Cell, RefCell};
use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use devices::{Device, Result};
use ops::{Builder, Op};
use parking_lot::Mutex;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use crate::tape::Entry;
use crate::{Data, Session, Value};

/// The mark on an operator whose results are made again for the gradient.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Recompute {
    /// The outermost marked call that it lies in.
    pub call: u64,
    /// Whether that goes for results that leave the call too.
    pub outputs: bool,
    /// Whether collectives run again, or have their results kept.
    pub collectives: bool,
}

#[derive(Default)]
pub(crate) struct Recomputing {
    /// One for each open call. `None` exempts a call inside a marked one.
    marks: RefCell<Vec<Option<Recompute>>>,
    /// Saves unmarked programs from looking for a journal.
    was_used: Cell<bool>,
}

/// The marked operators that ran while a tape was open.
pub(crate) type Journal = Arc<Mutex<Calls>>;

#[derive(Default)]
pub(crate) struct Calls {
    steps: Vec<Step>,
    /// The step that made each value, by id.
    makers: FxHashMap<u64, usize>,
    /// For each marked call, the values that a gradient will read.
    awaited: FxHashMap<u64, BTreeSet<u64>>,
}

struct Step {
    op: Op,
    /// Those that an earlier step makes are absent.
    inputs: SmallVec<[Value; 2]>,
    outputs: SmallVec<[u64; 1]>,
    device: Device,
    mark: Recompute,
}

/// What a backward pass has made again, by id.
#[derive(Default)]
pub(crate) struct Remade(BTreeMap<u64, Value>);

type Operands = SmallVec<[Value; 3]>;

fn is_absent(value: &Value) -> bool {
    matches!(value.data(), Data::Absent)
}

impl Recomputing {
    pub fn mark(&self) -> Option<Recompute> {
        self.marks.borrow().last().copied().flatten()
    }
}

impl Session {
    /// Marks the operators that follow, or with `None` exempts them, until [`Self::exit_recompute`].
    /// The flags are the `outputs` and `collectives` of [`Recompute`].
    pub fn enter_recompute(&self, flags: Option<[bool; 2]>) {
        let outer = self.recomputing.mark();
        let mark = flags.map(|[outputs, collectives]| Recompute {
            call: outer.map_or_else(|| self.runtime().next_id(), |outer| outer.call),
            outputs: outputs || outer.is_some_and(|outer| outer.outputs),
            collectives,
        });
        self.recomputing.marks.borrow_mut().push(mark);
        self.recomputing.was_used.set(true);
    }

    pub fn exit_recompute(&self) {
        self.recomputing.marks.borrow_mut().pop();
    }

    /// The journal of the open tapes, if they have one.
    #[inline]
    pub(crate) fn journal(&self) -> Option<Journal> {
        if !self.recomputing.was_used.get() {
            return None;
        }
        self.tapes.borrow().first()?.0.lock().journal.clone()
    }

    /// Enters an operator that has just run in the journal, if it is marked.
    #[inline]
    pub(crate) fn note_for_recompute(
        &self,
        op: &Op,
        inputs: &[&Value],
        outputs: &[Value],
        device: Device,
    ) -> Result<()> {
        let is_wanted = |mark: &Recompute| mark.collectives || !matches!(op, Op::Communicate(_));
        let Some(mark) = self.recomputing.mark().filter(is_wanted) else { return Ok(()) };
        let journal = self.tapes.borrow()[0].0.lock().journal.get_or_insert_default().clone();
        let calls = &mut *journal.lock();
        let hold = |x: &&Value| match calls.maker(x, Some(mark)) {
            Some(_) => Ok(x.holding(Data::Absent)),
            None => self.saved(x),
        };
        let inputs = inputs.iter().map(hold).collect::<Result<_>>()?;
        let outputs: SmallVec<_> = outputs.iter().map(Value::id).collect();
        calls.makers.extend(outputs.iter().map(|&id| (id, calls.steps.len())));
        calls.steps.push(Step { op: op.clone(), inputs, outputs, device, mark });
        Ok(())
    }

    /// Whether a tape may let go of `value`, which is then made again before its gradient reads it.
    pub(crate) fn will_remake(&self, journal: &Journal, value: &Value) -> bool {
        let calls = &mut *journal.lock();
        let Some(call) = calls.maker(value, self.recomputing.mark()).map(|step| step.mark.call)
        else {
            return false;
        };
        calls.awaited.entry(call).or_default().insert(value.id());
        true
    }
}

impl Calls {
    /// The step that can make `value` again for a reader with this mark.
    fn maker(&self, value: &Value, reader: Option<Recompute>) -> Option<&Step> {
        let step = &self.steps[*self.makers.get(&value.id())?];
        let is_inside = reader.is_some_and(|reader| reader.call == step.mark.call);
        // NumPy may have changed it since.
        let is_as_made =
            !value.is_shared() && value.array().is_none_or(|x| x.buffer().version() == 0);
        ((is_inside || step.mark.outputs) && is_as_made).then_some(step)
    }
}

impl Remade {
    /// The entry's inputs and outputs, with all that its gradient reads.
    pub fn operands(
        &mut self,
        session: &Session,
        entry: &Entry,
        journal: &Journal,
    ) -> Result<(Operands, Operands)> {
        // Ids grow with time, and entries come latest first.
        let now = entry.outputs.iter().map(Value::id).max().unwrap_or(u64::MAX);
        self.0.split_off(&now.saturating_add(1));
        let (calls, reads) = (&*journal.lock(), entry.rule.reads().expect("a gradient passes"));
        let mut fetch = |value: &Value, is_read: bool| {
            if !is_read || !is_absent(value) {
                return Ok(value.clone());
            }
            if !self.0.contains_key(&value.id()) {
                let awaited = &calls.awaited[&calls.steps[calls.makers[&value.id()]].mark.call];
                let wanted = awaited.range(..=now).copied().chain([value.id()]);
                // The values keep their ids, under which outer tapes know them already.
                session.aside(|| self.remake(session, calls, wanted.collect()))?;
            }
            Ok(self.0[&value.id()].clone())
        };
        let inputs = entry.inputs.iter().map(|x| fetch(x, reads.inputs)).collect::<Result<_>>()?;
        let outputs = entry.outputs.iter().map(|y| fetch(y, reads.outputs));
        Ok((inputs, outputs.collect::<Result<_>>()?))
    }

    /// Runs the steps that lead to `wanted`, and keeps only what gradients will read.
    fn remake(&mut self, session: &Session, calls: &Calls, mut wanted: Vec<u64>) -> Result<()> {
        let (mut steps, mut uses_left) = (BTreeSet::new(), FxHashMap::<u64, usize>::default());
        while let Some(id) = wanted.pop() {
            if !self.0.contains_key(&id) && steps.insert(calls.makers[&id]) {
                let inputs = calls.steps[calls.makers[&id]].inputs.iter();
                for id in inputs.filter(|x| is_absent(x)).map(Value::id) {
                    *uses_left.entry(id).or_default() += 1;
                    wanted.push(id);
                }
            }
        }
        for Step { op, inputs, outputs, device, .. } in steps.into_iter().map(|at| &calls.steps[at])
        {
            session.runtime().host().check_interrupt()?;
            let given: SmallVec<[&Value; 3]> =
                inputs.iter().map(|x| if is_absent(x) { &self.0[&x.id()] } else { x }).collect();
            let made = session.on_device(*device, || session.emit(op.clone(), &given))?;
            drop(given);
            self.0.extend(outputs.iter().zip(made).map(|(&id, value)| (id, value.renamed(id))));
            let spent = inputs.iter().filter(|x| is_absent(x)).map(Value::id);
            spent.clone().for_each(|id| *uses_left.entry(id).or_default() -= 1);
            for id in spent.chain(outputs.iter().copied()) {
                let awaited = calls.awaited.get(&calls.steps[calls.makers[&id]].mark.call);
                let is_awaited = awaited.is_some_and(|awaited| awaited.contains(&id));
                if !is_awaited && uses_left.get(&id).is_none_or(|&left| left == 0) {
                    self.0.remove(&id);
                }
            }
        }
        Ok(())
    }
}
