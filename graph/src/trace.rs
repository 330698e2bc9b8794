//! Records a function's operators as a graph, on shapes alone.
//!
//! The trace keeps the value that each tensor has inside it, and leaves the tensors alone. So
//! tracing changes nothing, and other threads can go on using them.
//!
//! `inputs` follows the tensors that the function reaches. A trace ends in `finish`, as a graph,
//! or in `abandon`, where what it has recorded takes effect and the function goes on eagerly.

mod abandon;
mod finish;
mod inputs;

use std::cell::RefCell;
use std::rc::Rc;
use std::sync::atomic::AtomicBool;
use std::sync::{Arc, OnceLock, Weak};

use devices::ranks::Share;
use devices::{DType, Device, Result, Scalar, Source, TensorType, bail};
use eager::{
    Annotation, Context, Data, Origin, OuterTapes, Passed, Phase, RandomState, Runtime, Session,
    Slot, Stream, Tape, Tensor, Tracer, Value,
};
use ops::{Constant, Guard, Op, Operator, Typed, Types, Values};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use crate::Graph;
use crate::checks::{Part, has_check, run_checks};
use crate::interpret::{Interpreter, Maker, Subject, values_in};
use crate::ir::{Id, Ids, Node, Role};
use crate::program::Feed;
use crate::shard;
pub use abandon::Obstacle;
pub use finish::Finished;
use inputs::Held;

/// How many ids a trace sets aside, so that an input is older than all that the function computes.
const INPUT_IDS: u64 = 1 << 22;

pub struct Trace {
    id: u64,
    runtime: Arc<Runtime>,
    context: Context,
    /// Whether this is a call, and not only a compilation.
    will_run: bool,
    /// Set when the arguments' stand-ins become the arguments.
    is_retired: Arc<AtomicBool>,
    /// If the caller takes a gradient, this records the function in place of the caller's tapes.
    tape: Option<Tape>,
    outer_tapes: RefCell<Option<OuterTapes>>,
    state: RefCell<State>,
    interpreter: RefCell<Interpreter>,
}

#[derive(Default)]
struct State {
    graph: Graph,
    feeds: Vec<Feed>,
    /// For each input that is a tensor. The arguments come first.
    held: Vec<Option<Held>>,
    arguments: usize,
    /// The input of each root that the function may read, by its address.
    inputs: FxHashMap<usize, usize>,
    /// The arguments that lie in each real base, by its address.
    tenants: FxHashMap<usize, SmallVec<[usize; 1]>>,
    /// The arguments whose bases are further inputs.
    bases: Vec<usize>,
    places: Vec<Place>,
    draws: FxHashMap<Stream, u64>,
    /// What Python has been told, and where it asked.
    answers: Vec<(Scalar, Option<Source>)>,
    has_checks: bool,
    /// Whether some nodes stand for a loop over micro-batches.
    has_loops: bool,
    obstacle: Option<Obstacle>,
    /// The last error that elements caused, which the function may have caught.
    mishap: Option<Obstacle>,
}

/// What the trace knows of one of the graph's values.
struct Place {
    slot: Weak<Slot>,
    maker: Maker,
    /// The id of the first [`Value`] that held it.
    first_id: u64,
    /// Whether it derives from a gradient that has not been written anywhere yet.
    from_gradient: bool,
}

/// Ends tracing when dropped, also after an error or a panic.
pub struct Open<'a> {
    session: &'a Session,
    pub trace: Rc<Trace>,
}

impl Drop for Open<'_> {
    fn drop(&mut self) {
        self.session.set_tracer(None);
        // An interrupt can keep the function from undoing these.
        self.session.forget_micro_loop();
        self.session.set_stage(None);
        if let Some(outer) = self.trace.outer_tapes.take() {
            self.session.resume_tapes(outer);
        }
    }
}

impl Trace {
    pub fn open(session: &Session, context: Context, will_run: bool) -> Open<'_> {
        let (runtime, tape) =
            (session.runtime().clone(), session.is_recording().then(Tape::default));
        let outer_tapes = tape.as_ref().map(|own| {
            let outer = session.suspend_tapes();
            session.open_tape(own);
            outer
        });
        let (id, outer_tapes) = (runtime.next_ids(INPUT_IDS), outer_tapes.into());
        let (is_retired, state, interpreter) = Default::default();
        let trace = Rc::new(Self {
            id,
            runtime,
            context,
            will_run,
            is_retired,
            tape,
            outer_tapes,
            state,
            interpreter,
        });
        session.set_tracer(Some(trace.clone()));
        Open { session, trace }
    }

    /// Whether the function may be run piece by piece, which a sharded one may not.
    fn may_run(&self) -> bool {
        self.will_run && !self.shards()
    }

    fn own_slot(&self, value: &Value) -> Option<Id> {
        value.slot().filter(|slot| slot.trace == self.id).map(|slot| slot.index)
    }

    /// The graph's name for `value`. A value from outside the trace becomes a constant.
    fn id_of(&self, state: &mut State, value: &Value, origin: &Arc<Origin>) -> Result<Id> {
        match self.own_slot(value) {
            Some(id) => Ok(id),
            None => Ok(self.constant(state, value, origin)?.0),
        }
    }

    fn constant(
        &self,
        state: &mut State,
        value: &Value,
        origin: &Arc<Origin>,
    ) -> Result<(Id, Data)> {
        let rank = self.context.parallel.global_rank;
        let array = value.data().whole(self.runtime.machine(), value.ty(), rank)?;
        let maker = Maker::Node(state.graph.nodes.len());
        let (id, slot) = state.new_slot(self.id, value.ty().clone(), maker, value.id());
        let (op, outputs) = (Constant(array).into(), Ids::from_slice(&[id]));
        state.graph.nodes.push(Node::new(op, Ids::new(), outputs, value.device(), origin.clone()));
        Ok((id, slot))
    }

    /// The elements that `value` has in this call.
    fn evaluate(&self, session: &Session, value: &Value) -> Result<Value> {
        let Some(id) = self.own_slot(value) else { return Ok(value.clone()) };
        match self.state.borrow().has_loops {
            true => Ok(self.evaluate_all(session, &[id])?.remove(0)),
            false => self.interpreter.borrow_mut().value(session, &*self.state.borrow(), id),
        }
    }

    /// `ids` are held, and in order.
    fn evaluate_all(&self, session: &Session, ids: &[Id]) -> Result<Vec<Value>> {
        let (state, interpreter) = (&*self.state.borrow(), &mut *self.interpreter.borrow_mut());
        let end = |&id: &Id| match state.maker(id) {
            Maker::Node(at) => Some(at + 1),
            Maker::Input(_) => None,
        };
        match ids.iter().rev().find_map(end) {
            Some(_) if state.has_loops => {
                return values_in(session, state, &crate::micro::unroll(&state.graph)?, ids);
            }
            Some(end) => interpreter.run_until(session, state, end)?,
            None => {}
        }
        ids.iter().map(|&id| interpreter.value(session, state, id)).collect()
    }

    /// As [`Self::evaluate`], unless that would run much of a sharded step on one device.
    fn evaluate_indices(&self, session: &Session, value: &Value) -> Result<Option<Value>> {
        let Some(id) = self.own_slot(value) else { return Ok(Some(value.clone())) };
        // Finding them must not need other processes, which may not be tracing.
        let communicates = |node: &Node| matches!(node.op, Op::Communicate(_));
        let needs_others =
            || self.shards() || self.state.borrow().graph.nodes.iter().any(communicates);
        if self.state.borrow().has_loops || (self.context.parallel.in_job && needs_others()) {
            return Ok(None);
        }
        let cheap =
            self.interpreter.borrow_mut().value_if_cheap(session, &*self.state.borrow(), id)?;
        if cheap.is_some() { Ok(cheap) } else { self.glimpse(session, value) }
    }

    /// Gives values to the slots that are still held, as by a tensor that Python stored somewhere.
    fn settle(&self, session: &Session) -> Result<()> {
        let held = |state: &State| state.places.iter().filter_map(|at| at.slot.upgrade()).collect();
        let slots: Vec<Arc<Slot>> = held(&self.state.borrow());
        let ids: Vec<Id> = slots.iter().map(|slot| slot.index).collect();
        for (slot, value) in slots.iter().zip(self.evaluate_all(session, &ids)?) {
            let value = session.wrap(value)?.peek();
            slot.settled.get_or_init(|| value.data().clone());
        }
        Ok(())
    }
}

impl State {
    fn new_slot(&mut self, trace: u64, ty: TensorType, maker: Maker, first_id: u64) -> (Id, Data) {
        let index = self.graph.new_value(ty);
        let slot = Arc::new(Slot { trace, index, settled: OnceLock::new() });
        self.places.push(Place {
            slot: Arc::downgrade(&slot),
            maker,
            first_id,
            from_gradient: false,
        });
        (index, Data::Traced(slot))
    }
}

impl State {
    /// The first value of an input, with what other processes hold of it.
    fn first_in_full(&self, session: &Session, position: usize) -> Result<Value> {
        let (Held { first, real, .. }, input) = (self.held(position), &self.graph.inputs[position]);
        match (first.data(), session.machine().job()) {
            (Data::Elsewhere(_), _) => session.gathered(real, input.device),
            (Data::Sharded(batches), Some(job)) if input.role == Role::Batch => {
                let (layout, ty) = (batches.layout.clone(), batches.ty.clone());
                let share =
                    Share { stages: (0..job.seat.size / layout.ranks).collect(), layout, ty };
                let (own, purpose) =
                    (batches.slices.first(), " to find a value that Python asks for");
                let all = share.gather(job, session.machine(), own, input.device, purpose)?;
                Ok(first.holding(Data::Sharded(Arc::new(all))))
            }
            _ => Ok(first.clone()),
        }
    }
}

impl Subject for State {
    fn graph(&self) -> &Graph {
        &self.graph
    }

    fn maker(&self, id: Id) -> Maker {
        self.places[id].maker
    }

    fn is_held(&self, id: Id) -> bool {
        self.places[id].slot.strong_count() > 0
    }

    fn input(&self, session: &Session, position: usize) -> Result<Value> {
        let (machine, device) = (session.machine(), self.graph.inputs[position].device);
        if let Feed::RandomKey(stream, skipped) = self.feeds[position] {
            let key = session.runtime().random().peek(stream, skipped);
            return Ok(Value::of_array(0, RandomState::operand(machine, key, device)?));
        }
        let first = &self.first_in_full(session, position)?;
        if first.data().per_rank().is_some() {
            return Ok(first.clone());
        }
        let array = machine.mirror(&session.whole(first)?, device)?;
        Ok(session.wrap(Value::of_array(0, array))?.peek())
    }
}

impl Tracer for Trace {
    fn id(&self) -> u64 {
        self.id
    }

    fn shards(&self) -> bool {
        self.context.parallel.shards()
    }

    fn is_differentiated(&self) -> bool {
        self.tape.is_some()
    }

    fn check(&self, session: &Session, op: &Op, inputs: &[&Value], origin: &Origin) -> Result<()> {
        let types = || inputs.iter().map(|x| x.ty()).collect::<SmallVec<[_; 3]>>();
        if !self.will_run
            || !inputs.iter().any(|x| x.dtype().is_integer())
            || !has_check(op, &types())
        {
            return Ok(());
        }
        self.state.borrow_mut().has_checks = true;
        let part = |x: &&Value| {
            let value =
                if x.dtype().is_integer() { self.evaluate_indices(session, x)? } else { None };
            Ok(Part { ty: x.ty().clone(), value })
        };
        let parts = inputs.iter().map(part).collect::<Result<Vec<_>>>()?;
        run_checks(session, op, &parts, inputs[0].device()).map_err(|error| {
            let reason = format!("catches an error of '{}'", op.name());
            self.state.borrow_mut().mishap = Some(Obstacle::new(reason, origin.source.clone()));
            error.at(origin.source.as_ref())
        })
    }

    fn record(
        &self,
        op: &Op,
        inputs: &[&Value],
        types: Types,
        device: Device,
        mut origin: Arc<Origin>,
    ) -> Result<Values<Value>> {
        let state = &mut *self.state.borrow_mut();
        let inputs: Ids =
            inputs.iter().map(|x| self.id_of(state, x, &origin)).collect::<Result<_>>()?;
        state.has_loops |= matches!(op, Op::Micro(_));
        let uses_gradient = inputs.iter().any(|&id| state.places[id].from_gradient);
        if origin.phase == Phase::Forward
            && (uses_gradient || matches!(op, Op::Optimizer(_) | Op::CountStep(_)))
        {
            origin = Arc::new(Origin { phase: Phase::Update, ..Origin::clone(&origin) });
        }
        let (mut outputs, mut values) = (Ids::new(), Values::new());
        for ty in types {
            let (maker, first_id) = (Maker::Node(state.graph.nodes.len()), self.runtime.next_id());
            let (id, slot) = state.new_slot(self.id, ty.clone(), maker, first_id);
            state.places[id].from_gradient = origin.phase != Phase::Forward;
            outputs.push(id);
            values.push(Value::new(first_id, ty, device, slot));
        }
        state.graph.nodes.push(Node::new(op.clone(), inputs, outputs, device, origin));
        Ok(values)
    }

    fn read(&self, session: &Session, root: &Tensor) -> Result<Option<Value>> {
        self.capture(session, root)?.map(|input| self.value_of(session, input)).transpose()
    }

    fn prepare_write(&self, session: &Session, root: &Tensor, changes_type: bool) -> Result<()> {
        match self.capture(session, root)? {
            Some(_) if changes_type => self.abandon(session, "changes the shape of a tensor"),
            Some(input) => self.admit_write(session, input),
            None => Ok(()),
        }
    }

    fn write(&self, session: &Session, root: &Tensor, value: &Value) -> Result<bool> {
        let Some(input) = self.capture(session, root)? else { return Ok(false) };
        self.assign(session, input, value).map(|()| true)
    }

    fn prepare_watch(&self, session: &Session, root: &Tensor) -> Result<()> {
        self.capture(session, root)?.map_or(Ok(()), |input| self.admit_watch(session, input))
    }

    fn random_key(&self, stream: Stream, device: Device) -> Value {
        let state = &mut *self.state.borrow_mut();
        let draws = state.draws.entry(stream).or_default();
        *draws += 1;
        let (feed, name) =
            (Feed::RandomKey(stream, *draws - 1), format!("key{}", state.feeds.len()));
        let key = Value::new(0, TensorType::new(&[2], DType::UInt64), device, Data::Absent);
        state.held.push(None);
        self.input(state, feed, name.into(), Role::Replicated, &key)
    }

    fn position(&self) -> usize {
        self.state.borrow().graph.nodes.len()
    }

    fn annotate(&self, start: usize, annotation: &Annotation, passed: &Passed) -> Result<()> {
        let graph = &mut self.state.borrow_mut().graph;
        shard::annotate(graph, start, annotation, passed, self.context.parallel)
    }

    fn observe(&self, session: &Session, value: &Value) -> Result<Scalar> {
        let (origin, known) = (session.origin(), self.evaluate(session, value)?);
        let expected = session.whole(&known)?.get(0);
        if known.data().per_rank().is_some_and(|own| own.iter().any(|x| x.get(0) != expected)) {
            let reason = "catches an error about ranks that disagree";
            self.state.borrow_mut().mishap = Some(Obstacle::new(reason, origin.source.clone()));
            bail!(
                Runtime,
                "Python asks for a value on which the ranks of a compiled step disagree"
            );
        }
        let number = self.state.borrow().answers.len();
        self.state.borrow_mut().answers.push((expected, origin.source.clone()));
        let guard = Guard { expected, number }.into();
        self.record(&guard, &[value], Types::new(), value.device(), origin)?;
        Ok(expected)
    }

    fn glimpse(&self, session: &Session, value: &Value) -> Result<Option<Value>> {
        self.may_run().then(|| self.evaluate(session, value)).transpose()
    }

    fn abandon(&self, session: &Session, reason: &str) -> Result<()> {
        self.give_way(session, Obstacle::new(reason, self.runtime.host().caller()))
    }
}
