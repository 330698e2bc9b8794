//! Takes a [`Recording`].
//!
//! The caller's trace and tapes are set aside meanwhile, and see only what is played afterwards.
//! A value's id tells whether a gradient passes it: one that the recorder has not been told of was
//! cut off from the value whose slot it holds.

use std::any::Any;
use std::cell::RefCell;
use std::rc::Rc;
use std::sync::{Arc, OnceLock, Weak};

use devices::{DType, Device, Error, Result, Scalar, Source, TensorType, bail, error};
use eager::{
    Annotation, Data, Origin, OuterTapes, Passed, Runtime, Session, Slot, Stream, Tape, Tensor,
    Tracer, Value,
};
use ops::{Op, Typed, Types, Values};
use rustc_hash::FxHashMap;

use super::{Action, Leaf, Live, Place, Recording};

#[derive(Clone, Copy, PartialEq)]
pub enum Purpose {
    /// Arguments stand for one row of their batches.
    Batch,
    /// The recording outlives the parameters' present values.
    Export,
    /// As `Export`, for arguments of which only the types mean anything.
    Sketch,
}

pub struct Recorder {
    id: u64,
    runtime: Arc<Runtime>,
    purpose: Purpose,
    depth: usize,
    arguments: Vec<Tensor>,
    outer: Option<Rc<dyn Tracer>>,
    outer_tapes: RefCell<OuterTapes>,
    /// Open if a gradient may pass through what is played. It watches nothing.
    tape: Option<Tape>,
    state: RefCell<State>,
}

#[derive(Default)]
struct State {
    recording: Recording,
    by_id: FxHashMap<u64, Place>,
    /// For each place, whether its value can differ from the one that it has now.
    varies: Vec<bool>,
    slots: Vec<Weak<Slot>>,
    /// Each argument's stand-in, with the id of its first value.
    stand_ins: Vec<(Tensor, u64)>,
    /// The tensors from outside, by address.
    held: FxHashMap<usize, Held>,
    /// Why the recording does not mean what the function means. It completes "because it".
    obstacle: Option<(String, Option<Source>)>,
}

struct Held {
    first: Place,
    now: Value,
    is_written: bool,
}

impl Recorder {
    /// Starts recording, and gives a stand-in for each argument.
    pub fn open(
        session: &Session,
        arguments: Vec<Tensor>,
        purpose: Purpose,
    ) -> Result<Vec<Tensor>> {
        let leading = usize::from(purpose == Purpose::Batch);
        if arguments.iter().any(|x| x.ty().rank() < leading) {
            bail!(Value, "a 0-d tensor has no rows");
        }
        if let (Some(tracer), Purpose::Export | Purpose::Sketch) = (session.tracer(), purpose) {
            tracer.abandon(session, "exports a model")?;
        }
        let runtime = session.runtime().clone();
        let recorder = Rc::new(Self {
            id: runtime.next_id(),
            depth: Self::depth(session) + 1,
            tape: (session.is_recording() || purpose != Purpose::Batch).then(Tape::default),
            outer: session.tracer(),
            outer_tapes: session.suspend_tapes().into(),
            state: RefCell::default(),
            runtime,
            purpose,
            arguments,
        });
        let stand_in = |(position, x): (usize, &Tensor)| {
            let ty = TensorType::new(&x.ty().shape[leading..], x.ty().dtype);
            let value = recorder.leaf(Leaf::Argument(position), ty, x.device(), true);
            let (id, tensor) = (value.id(), Tensor::root(value));
            recorder.state.borrow_mut().stand_ins.push((tensor.clone(), id));
            tensor
        };
        let stand_ins = recorder.arguments.iter().enumerate().map(stand_in).collect();
        recorder.tape.iter().for_each(|tape| session.open_tape(tape));
        session.set_tracer(Some(recorder));
        Ok(stand_ins)
    }

    /// The recorder that was opened last and is not closed yet.
    pub fn current(session: &Session) -> Result<Rc<Self>> {
        let tracer = session.tracer().map(|tracer| tracer as Rc<dyn Any>);
        let own = tracer.and_then(|tracer| tracer.downcast().ok());
        own.ok_or_else(|| error!(Runtime, "no function is being recorded"))
    }

    /// How many recordings are open, one inside the other.
    pub fn depth(session: &Session) -> usize {
        Self::current(session).map_or(0, |recorder| recorder.depth)
    }

    pub fn arguments(&self) -> &[Tensor] {
        &self.arguments
    }

    /// What the function has done that a recording cannot hold. It completes "because it".
    pub fn obstacle(&self) -> Option<String> {
        let (reason, source) = self.state.borrow().obstacle.clone()?;
        Some(source.map_or_else(|| reason.clone(), |source| format!("{reason} ({source})")))
    }

    /// Gives the session its trace and tapes back, whatever else happens. After the function has
    /// failed, there are no `results`.
    pub fn close(&self, session: &Session, results: &[&Tensor]) -> Result<Recording> {
        let values: Result<Vec<_>> = results.iter().map(|y| session.read(y)).collect();
        session.set_tracer(self.outer.clone());
        session.resume_tapes(self.outer_tapes.take());
        let results: Vec<_> = values?.iter().map(|y| self.place_of(y)).collect();
        let held = std::mem::take(&mut self.state.borrow_mut().held);
        let written = held.into_values().filter(|held| held.is_written);
        let mut writes: Vec<_> = written.map(|x| (x.first, self.place_of(&x.now))).collect();
        writes.sort_unstable();
        let stand_ins = std::mem::take(&mut self.state.borrow_mut().stand_ins);
        let writes_argument = stand_ins.into_iter().any(|(x, id)| x.peek().id() != id);
        if self.purpose == Purpose::Batch && (writes_argument || !writes.is_empty()) {
            self.obstruct("writes to a tensor that it did not make");
        }
        self.settle(session, &results)?;
        let state = &mut *self.state.borrow_mut();
        if let Some(obstacle) = &state.obstacle {
            return Err(refusal(obstacle));
        }
        Ok(Recording { results, writes, ..std::mem::take(&mut state.recording) })
    }

    /// Gives values to the tensors that the function has stored, as in a cache, where it can.
    fn settle(&self, session: &Session, results: &[Place]) -> Result<()> {
        if session.is_tracing() {
            return Ok(());
        }
        let state = self.state.borrow();
        let has_value = |place: Place| match self.purpose {
            Purpose::Batch | Purpose::Sketch => !state.varies[place],
            Purpose::Export => !state.varies[place] || !results.contains(&place),
        };
        let kept = state.slots.iter().filter_map(Weak::upgrade);
        let kept: Vec<_> = kept.filter(|slot| has_value(slot.index)).collect();
        let places: Vec<_> = kept.iter().map(|slot| slot.index).collect();
        let values =
            state.recording.play(&Live { session, arguments: &self.arguments }, &places)?;
        for (slot, value) in kept.iter().zip(values) {
            let value = session.wrap(value)?.peek();
            slot.settled.get_or_init(|| value.data().clone());
        }
        Ok(())
    }

    fn obstruct(&self, reason: &str) -> Error {
        let obstacle = (reason.to_owned(), self.runtime.host().caller());
        refusal(self.state.borrow_mut().obstacle.get_or_insert(obstacle))
    }

    fn own_slot(&self, value: &Value) -> Option<Place> {
        value.slot().filter(|slot| slot.trace == self.id).map(|slot| slot.index)
    }

    fn passes_gradients(&self) -> bool {
        !self.tape.as_ref().is_some_and(Tape::is_paused)
    }

    fn value_at(&self, place: Place, device: Device) -> Value {
        let state = &mut *self.state.borrow_mut();
        let slot = Arc::new(Slot { trace: self.id, index: place, settled: OnceLock::new() });
        state.slots.push(Arc::downgrade(&slot));
        let ty = state.recording.types[place].clone();
        Value::new(self.runtime.next_id(), ty, device, Data::Traced(slot))
    }

    fn leaf(&self, leaf: Leaf, ty: TensorType, device: Device, varies: bool) -> Value {
        let place = self.state.borrow_mut().push(Action::Take(leaf), Vec::new(), [ty], None);
        let value = self.value_at(place, device);
        let state = &mut *self.state.borrow_mut();
        state.varies[place] = varies;
        state.by_id.insert(value.id(), place);
        value
    }

    fn place_of(&self, value: &Value) -> Place {
        let state = &mut *self.state.borrow_mut();
        if let Some(&place) = state.by_id.get(&value.id()) {
            return place;
        }
        let (action, inputs) = match self.own_slot(value) {
            Some(place) => (Action::Stop, vec![place]),
            None => (Action::Take(Leaf::Value(value.clone())), Vec::new()),
        };
        let place = state.push(action, inputs, [value.ty().clone()], None);
        state.by_id.insert(value.id(), place);
        place
    }

    /// The value that `root` has inside the recording, unless the function made it.
    fn capture(&self, root: &Tensor) -> Option<Value> {
        if let Some(held) = self.state.borrow().held.get(&root.address()) {
            return Some(held.now.clone());
        }
        let (value, is_parameter) = (root.peek(), root.name().is_some());
        let is_outside = root.is_older_than(self.id) || is_parameter || value.is_shared();
        if self.own_slot(&value).is_some() || !is_outside {
            return None;
        }
        let varies = is_parameter && self.purpose != Purpose::Batch;
        let now = self.leaf(Leaf::Tensor(root.clone()), root.ty(), value.device(), varies);
        let held = Held { first: self.place_of(&now), now: now.clone(), is_written: false };
        self.state.borrow_mut().held.insert(root.address(), held);
        Some(now)
    }
}

impl State {
    /// Gives the place of the first output.
    fn push(
        &mut self,
        action: Action,
        inputs: Vec<Place>,
        types: impl IntoIterator<Item = TensorType>,
        source: Option<Source>,
    ) -> Place {
        let varies = inputs.iter().any(|&place| self.varies[place]);
        let outputs = self.recording.push(action, inputs, types, source);
        self.varies.resize(outputs.end, varies);
        outputs.start
    }
}

fn refusal((reason, source): &(String, Option<Source>)) -> Error {
    error!(Runtime, "the function cannot be recorded, because it {reason}").at(source.as_ref())
}

impl Tracer for Recorder {
    fn id(&self) -> u64 {
        self.id
    }

    fn shards(&self) -> bool {
        false
    }

    fn is_differentiated(&self) -> bool {
        self.tape.is_some()
    }

    fn check(&self, _: &Session, _: &Op, _: &[&Value], _: &Origin) -> Result<()> {
        Ok(())
    }

    fn record(
        &self,
        op: &Op,
        inputs: &[&Value],
        types: Types,
        device: Device,
        origin: Arc<Origin>,
    ) -> Result<Values<Value>> {
        let (inputs, count) = (inputs.iter().map(|x| self.place_of(x)).collect(), types.len());
        let action = Action::Apply(op.clone(), Some(device));
        let first = self.state.borrow_mut().push(action, inputs, types, origin.source.clone());
        let outputs: Values<_> = (first..first + count).map(|y| self.value_at(y, device)).collect();
        if self.passes_gradients() {
            self.state.borrow_mut().by_id.extend(outputs.iter().map(Value::id).zip(first..));
        }
        Ok(outputs)
    }

    fn read(&self, _: &Session, root: &Tensor) -> Result<Option<Value>> {
        Ok(self.capture(root))
    }

    fn prepare_write(&self, session: &Session, root: &Tensor, changes_type: bool) -> Result<()> {
        match changes_type && self.capture(root).is_some() {
            true => self.abandon(session, "changes the shape of a tensor"),
            false => Ok(()),
        }
    }

    fn write(&self, _: &Session, root: &Tensor, value: &Value) -> Result<bool> {
        self.capture(root);
        let state = &mut *self.state.borrow_mut();
        let Some(held) = state.held.get_mut(&root.address()) else { return Ok(false) };
        (held.now, held.is_written) = (value.clone(), true);
        Ok(true)
    }

    fn prepare_watch(&self, _: &Session, _: &Tensor) -> Result<()> {
        Ok(())
    }

    fn note_alias(&self, value: &Value, alias: &Value, custom: Option<&[&Value]>) {
        if self.tape.is_none() || !self.passes_gradients() {
            return;
        }
        let mut place = self.place_of(value);
        match (custom, self.purpose) {
            (Some(_), Purpose::Batch) => drop(self.obstruct("has a custom gradient")),
            (Some(sources @ [_, ..]), _) => {
                let inputs = [place].into_iter().chain(sources.iter().map(|x| self.place_of(x)));
                let (inputs, ty) = (inputs.collect(), value.ty().clone());
                place = self.state.borrow_mut().push(Action::Bar, inputs, [ty], None);
            }
            _ => {}
        }
        self.state.borrow_mut().by_id.insert(alias.id(), place);
    }

    fn random_key(&self, stream: Stream, device: Device) -> Value {
        self.leaf(Leaf::Key(stream), TensorType::new(&[2], DType::UInt64), device, true)
    }

    fn position(&self) -> usize {
        self.state.borrow().recording.steps.len()
    }

    fn annotate(&self, _: usize, _: &Annotation, _: &Passed) -> Result<()> {
        Ok(())
    }

    fn observe(&self, session: &Session, value: &Value) -> Result<Scalar> {
        let place = self.place_of(value);
        if self.state.borrow().varies[place] {
            return Err(self.obstruct("asks for a value that can differ from call to call"));
        }
        let (own, tapes) = (session.tracer(), session.suspend_tapes());
        session.set_tracer(self.outer.clone());
        let live = Live { session, arguments: &self.arguments };
        let played = self.state.borrow().recording.play(&live, &[place]);
        let answer = played.and_then(|mut values| session.item(&session.wrap(values.remove(0))?));
        session.set_tracer(own);
        session.resume_tapes(tapes);
        answer
    }

    fn glimpse(&self, _: &Session, _: &Value) -> Result<Option<Value>> {
        Ok(None)
    }

    fn abandon(&self, _: &Session, reason: &str) -> Result<()> {
        Err(self.obstruct(reason))
    }
}
