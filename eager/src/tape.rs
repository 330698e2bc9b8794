//! Tapes, which record the operators that a gradient must pass back through.

use std::sync::Arc;

use devices::{DType, Device, Result, bail};
use ops::{Form, Op, Operator, Reads, Typed};
use parking_lot::Mutex;
use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;

use crate::recompute::Journal;
use crate::session::Restore;
use crate::{CallGradient, Data, Origin, Session, Tensor, Value};

/// Turns the gradients of some outputs into those of their inputs, where `None` stands for zeros.
pub type CustomGradient =
    Arc<dyn Fn(&Session, &[Value]) -> Result<Vec<Option<Value>>> + Send + Sync>;

/// Clones are the same tape.
#[derive(Clone, Default)]
pub struct Tape(pub(crate) Arc<Mutex<Recording>>);

#[derive(Clone, Default)]
pub(crate) struct Recording {
    /// The values that depend on a watched one.
    pub tracked: FxHashSet<u64>,
    pub watched: Vec<Value>,
    pub entries: Vec<Arc<Entry>>,
    /// What each value's finished gradient passes through, in turn.
    pub hooks: FxHashMap<u64, Vec<CustomGradient>>,
    /// Each alias that stands for an argument, with that argument and the alias's first id.
    aliases: Vec<(Tensor, Tensor, u64)>,
    pub journal: Option<Journal>,
    /// While this is above zero, the tape takes no entries.
    pub pauses: usize,
}

#[derive(Clone)]
pub(crate) struct Entry {
    pub rule: Rule,
    pub inputs: SmallVec<[Value; 3]>,
    pub outputs: SmallVec<[Value; 2]>,
    pub device: Device,
    pub origin: Option<Arc<Origin>>,
    /// What can make again the operands that are absent though the gradient reads them.
    pub journal: Option<Journal>,
}

#[derive(Clone)]
pub(crate) enum Rule {
    Op(Op),
    Custom(CustomGradient),
    Call(CallGradient),
}

impl Rule {
    /// `None` if no gradient passes.
    pub fn reads(&self) -> Option<Reads> {
        match self {
            Self::Custom(_) | Self::Call(_) => Some(Reads::TYPES),
            Self::Op(op) => op
                .reads()
                .or_else(|| matches!(op.form(), Form::Composition).then_some(Reads::INPUTS)),
        }
    }
}

impl Tape {
    pub fn tracks(&self, id: u64) -> bool {
        self.0.lock().tracked.contains(&id)
    }

    pub fn is_paused(&self) -> bool {
        self.0.lock().pauses > 0
    }

    /// A separate tape with the same entries, since taking gradients uses one up.
    pub fn duplicate(&self) -> Self {
        Self(Arc::new(self.0.lock().clone().into()))
    }

    /// Asks for the gradient of `value`.
    pub fn watch_value(&self, value: &Value) {
        let mut recording = self.0.lock();
        recording.tracked.insert(value.id());
        recording.watched.push(type_only(value));
    }
}

/// Lets go of the memory. A traced value has none, and sharding needs to know which it is.
fn type_only(value: &Value) -> Value {
    match value.data() {
        Data::Traced(_) => value.clone(),
        _ => value.holding(Data::Absent),
    }
}

impl Session {
    /// Starts recording on `tape`, beside the tapes that are open already.
    pub fn open_tape(&self, tape: &Tape) {
        self.tapes.borrow_mut().push(tape.clone());
    }

    /// Runs `work` with `tape` open too.
    pub fn on_tape<T>(&self, tape: &Tape, work: impl FnOnce() -> T) -> T {
        self.open_tape(tape);
        let _close = Restore(|| drop(self.tapes.borrow_mut().pop()));
        work()
    }

    /// Stops recording, and passes writes to the arguments' aliases on to the arguments.
    pub fn close_tape(&self, tape: &Tape) -> Result<()> {
        self.tapes.borrow_mut().retain(|open| !Arc::ptr_eq(&open.0, &tape.0));
        let aliases = std::mem::take(&mut tape.0.lock().aliases);
        for (alias, argument, first_id) in aliases {
            if alias.peek().id() != first_id {
                self.write(&argument, &self.read(&alias)?)?;
            }
        }
        Ok(())
    }

    /// Makes what follows a constant to the tapes that are open, or ends that. Pauses nest.
    pub fn pause_tapes(&self, is_paused: bool) {
        for tape in self.tapes.borrow().iter() {
            let pauses = &mut tape.0.lock().pauses;
            *pauses = if is_paused { *pauses + 1 } else { pauses.saturating_sub(1) };
        }
    }

    pub fn is_paused(&self) -> bool {
        self.tapes.borrow().iter().any(Tape::is_paused)
    }

    /// `view` with this value, whose gradient takes the value's way to the base or none.
    pub fn view_as(&self, view: &Tensor, value: &Value) -> Result<Tensor> {
        let base = self.read(view.base())?;
        for tape in self.tapes.borrow().iter().filter(|tape| tape.tracks(base.id())) {
            tape.0.lock().tracked.insert(value.id());
        }
        Ok(view.with_known_window(view.window(), &base, value))
    }

    /// Runs `work` as if no tape were paused.
    pub(crate) fn unpaused<T>(&self, work: impl FnOnce() -> T) -> T {
        let lift = |tape: &Tape| (tape.clone(), std::mem::take(&mut tape.0.lock().pauses));
        let lifted: SmallVec<[(Tape, usize); 2]> = self.tapes.borrow().iter().map(lift).collect();
        let _restore = Restore(|| {
            for (tape, pauses) in &lifted {
                tape.0.lock().pauses = *pauses;
            }
        });
        work()
    }

    /// Asks for the gradient of `weight`, however the program reaches it.
    pub fn watch(&self, tape: &Tape, weight: &Tensor) -> Result<()> {
        if let Some(tracer) = self.tracer() {
            tracer.prepare_watch(self, weight.base())?;
        }
        tape.watch_value(&self.read(weight)?);
        Ok(())
    }

    /// An alias of `argument` whose gradient is asked for, apart from other uses of `argument`.
    pub fn watch_argument(&self, tape: &Tape, argument: &Tensor) -> Result<Tensor> {
        let value = self.alias(&self.read(argument)?)?;
        tape.watch_value(&value);
        let alias = self.wrap(value.clone())?;
        tape.0.lock().aliases.push((alias.clone(), argument.clone(), value.id()));
        Ok(alias)
    }

    /// Aliases of `outputs` whose gradients reach `inputs` through `rule`, and by no other way.
    /// With no inputs, `rule` is a hook: it replaces the whole gradient of each output itself.
    pub fn custom_gradient(
        &self,
        inputs: &[&Value],
        outputs: &[&Value],
        rule: CustomGradient,
    ) -> Result<Vec<Value>> {
        if outputs.is_empty() {
            bail!(Value, "a custom gradient needs at least one output");
        }
        if inputs.is_empty() {
            for y in outputs {
                self.tracer().inspect(|tracer| tracer.note_alias(y, y, Some(inputs)));
                for tape in self.tapes.borrow().iter().filter(|tape| tape.tracks(y.id())) {
                    tape.0.lock().hooks.entry(y.id()).or_default().push(rule.clone());
                }
            }
            return Ok(outputs.iter().map(|&y| y.clone()).collect());
        }
        let aliases: Vec<Value> = outputs.iter().map(|y| self.detach(y)).collect();
        if let Some(tracer) = self.tracer() {
            outputs
                .iter()
                .zip(&aliases)
                .for_each(|(y, alias)| tracer.note_alias(y, alias, Some(inputs)));
        }
        let origin = self.wanted_origin();
        self.record(|| Rule::Custom(rule), inputs, &aliases, self.device(), origin)?;
        Ok(aliases)
    }

    /// `value` in memory that nobody can change.
    pub(crate) fn saved(&self, value: &Value) -> Result<Value> {
        match value.array().filter(|_| value.is_shared()) {
            Some(array) => Ok(value.holding(Data::Array(self.machine().duplicate(array)?))),
            None => Ok(value.clone()),
        }
    }

    /// Enters a call on each open tape that tracks one of its inputs.
    pub(crate) fn record(
        &self,
        rule: impl FnOnce() -> Rule,
        inputs: &[&Value],
        outputs: &[Value],
        device: Device,
        origin: Option<Arc<Origin>>,
    ) -> Result<()> {
        let tapes = self.tapes.borrow();
        let is_tracked = |tape: &&Tape| {
            let recording = tape.0.lock();
            inputs.iter().any(|x| recording.tracked.contains(&x.id()))
        };
        let tracking: SmallVec<[&Tape; 2]> = tapes.iter().filter(is_tracked).collect();
        if tracking.is_empty() || outputs.iter().all(|y| y.dtype() == DType::Bool) {
            return Ok(());
        }
        let rule = rule();
        let Some(reads) = rule.reads() else { return Ok(()) };
        let journal = self.journal();
        let keep = |value: &Value, is_read: bool| {
            let is_remade = || journal.as_ref().is_some_and(|calls| self.will_remake(calls, value));
            if !is_read || is_remade() { Ok(type_only(value)) } else { self.saved(value) }
        };
        let entry = Arc::new(Entry {
            inputs: inputs.iter().map(|x| keep(x, reads.inputs)).collect::<Result<_>>()?,
            outputs: outputs.iter().map(|y| keep(y, reads.outputs)).collect::<Result<_>>()?,
            rule,
            device,
            origin: origin.or_else(|| self.inherited.borrow().clone()),
            journal,
        });
        for tape in tracking {
            let mut recording = tape.0.lock();
            // A view that is not tracked with its base would be made again after the pause.
            let is_view = || matches!(&entry.rule, Rule::Op(op) if matches!(op.form(), Form::View));
            if recording.pauses == 0 || is_view() {
                recording.tracked.extend(outputs.iter().map(Value::id));
            }
            if recording.pauses == 0 {
                recording.entries.push(entry.clone());
            }
        }
        Ok(())
    }
}
