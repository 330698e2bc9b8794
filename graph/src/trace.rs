//! Records a function's operators as a graph, on shapes alone.
//!
//! The trace keeps the value that each tensor has inside it, and leaves the tensors alone. So
//! tracing changes nothing, and other threads can go on using them.

use std::cell::RefCell;
use std::rc::Rc;
use std::sync::{Arc, OnceLock, Weak};

use devices::{DType, Device, Result, Scalar, Source, TensorType, bail, error};
use eager::{
    Annotation, Context, Data, Origin, Passed, Phase, RandomState, Runtime, Session, Slot, Stream,
    Tensor, Tracer, Value,
};
use ops::{Constant, Guard, Op, Typed, Types, Values};
use rustc_hash::FxHashMap;

use crate::Graph;
use crate::bind::join_batches;
use crate::interpret::Interpreter;
use crate::ir::{Id, Ids, Input, Node, Output, Role};
use crate::program::Feed;
use crate::shard;

/// Why a function cannot be replayed.
#[derive(Clone)]
pub struct Obstacle {
    /// Completes "because it".
    pub reason: String,
    pub source: Option<Source>,
}

pub struct Trace {
    id: u64,
    runtime: Arc<Runtime>,
    context: Context,
    /// Whether the function may go on eagerly where it cannot be traced.
    may_abandon: bool,
    state: RefCell<State>,
}

#[derive(Default)]
struct State {
    graph: Graph,
    feeds: Vec<Feed>,
    /// For each input that is a tensor.
    held: Vec<Option<Held>>,
    /// The input of each tensor that is one, by its address.
    inputs: FxHashMap<usize, usize>,
    slots: Vec<Weak<Slot>>,
    /// Whether each value derives from a gradient that has not been written anywhere yet.
    from_gradient: Vec<bool>,
    draws: FxHashMap<Stream, u64>,
    interpreter: Interpreter,
    obstacle: Option<Obstacle>,
    must_restart: bool,
}

struct Held {
    /// The tensor that the function sees, which for an argument is a stand-in.
    seen: Tensor,
    /// The tensor that it stands for.
    real: Tensor,
    /// The value that it had when the trace met it.
    first: Value,
    /// Its value inside the trace.
    now: Value,
}

impl Held {
    fn is_written(&self) -> bool {
        self.now.id() != self.first.id()
    }
}

impl Trace {
    /// Opens a trace in `session`.
    pub fn open(session: &Session, may_abandon: bool) -> Rc<Self> {
        let runtime = session.runtime().clone();
        let (id, context) = (runtime.next_id(), runtime.context());
        let trace = Rc::new(Self { id, runtime, context, may_abandon, state: RefCell::default() });
        session.set_tracer(Some(trace.clone()));
        trace
    }

    /// The tensor that the function gets in place of `real`, its next argument.
    pub fn argument(&self, real: &Tensor, value: Value, role: Role) -> Result<Tensor> {
        let position = self.state.borrow().feeds.len();
        let mut value = value.renamed(self.runtime.next_id());
        if role == Role::Batch {
            let layout = crate::dataset::dataset_layout(&self.context.parallel, position, &value)?;
            value = join_batches(self.runtime.machine(), &value, layout)?;
        }
        let name = real.name().unwrap_or_else(|| format!("argument{position}").into());
        let now = self.input(Feed::Argument(position), name, role, &value);
        let seen = Tensor::root(value.clone());
        let held = Held { seen: seen.clone(), real: real.clone(), first: value, now };
        self.state.borrow_mut().hold(held);
        Ok(seen)
    }

    /// The input that holds `root`, which is added if need be. `None` if the function made it.
    fn capture(&self, root: &Tensor) -> Result<Option<usize>> {
        if let Some(&input) = self.state.borrow().inputs.get(&root.address()) {
            return Ok(Some(input));
        }
        let (first, name) = (root.peek(), root.name());
        match first.data() {
            Data::Traced(slot) if slot.trace == self.id => return Ok(None),
            Data::Traced(_) => drop(first.data().whole(self.runtime.machine(), first.ty(), 0)?),
            _ => {}
        }
        // What the function makes for itself is the same on every call, unless others can change it.
        if !root.is_older_than(self.id) && name.is_none() && !first.is_shared() {
            return Ok(None);
        }
        let input = self.state.borrow().feeds.len();
        let role = match first.data() {
            _ if name.is_some() => Role::Parameter,
            Data::Sharded(_) => Role::Free,
            _ => Role::Replicated,
        };
        let name = name.unwrap_or_else(|| format!("captured{input}").into());
        let now = self.input(Feed::Captured(root.clone(), first.ty().clone()), name, role, &first);
        self.state.borrow_mut().hold(Held { seen: root.clone(), real: root.clone(), first, now });
        Ok(Some(input))
    }

    /// Adds an input for `value`, and gives its slot under the id that tapes know `value` by.
    fn input(&self, feed: Feed, name: Arc<str>, role: Role, value: &Value) -> Value {
        let state = &mut *self.state.borrow_mut();
        let device =
            if matches!(feed, Feed::RandomKey(..)) { value.device() } else { self.context.device };
        let (id, slot) = state.new_slot(self.id, value.ty().clone(), false);
        let layout = match value.data() {
            Data::Sharded(whole) if self.shards() => Some(whole.layout.clone()),
            _ => None,
        };
        state.graph.inputs.push(Input { id, name, role, device, layout, is_watched: false });
        state.feeds.push(feed);
        Value::new(value.id(), value.ty().clone(), device, slot)
    }

    /// The graph's name for `value`. A value from outside the trace becomes a constant.
    fn id_of(&self, state: &mut State, value: &Value, origin: &Arc<Origin>) -> Result<Id> {
        if let Data::Traced(slot) = value.data()
            && slot.trace == self.id
        {
            return Ok(slot.index);
        }
        let array = value.data().whole(
            self.runtime.machine(),
            value.ty(),
            self.context.parallel.global_rank,
        )?;
        let (id, _) = state.new_slot(self.id, value.ty().clone(), false);
        let (op, outputs) = (Constant(array).into(), Ids::from_slice(&[id]));
        let (device, origin) = (value.device(), origin.clone());
        state.graph.nodes.push(Node::new(op, Ids::new(), outputs, device, origin));
        Ok(id)
    }

    /// Why the trace was abandoned, if it was.
    pub fn obstacle(&self) -> Option<Obstacle> {
        self.state.borrow().obstacle.clone()
    }

    /// Makes `results`, and the writes so far, the graph's outputs.
    pub fn set_outputs(&self, session: &Session, results: &[Tensor]) -> Result<()> {
        let results =
            results.iter().map(|y| Ok((session.read(y)?, None))).collect::<Result<Vec<_>>>()?;
        let (origin, state) = (session.origin(), &mut *self.state.borrow_mut());
        let writes: Vec<_> =
            state.writes().map(|(input, held)| (held.now.clone(), Some(input))).collect();
        for (value, writes) in results.into_iter().chain(writes) {
            let id = self.id_of(state, &value, &origin)?;
            state.graph.outputs.push(Output { id, writes, layout: None, per_rank: false });
        }
        Ok(())
    }

    /// Whether the function was stopped having changed nothing, and must run again eagerly.
    pub fn must_restart(&self) -> bool {
        self.state.borrow().must_restart
    }

    /// Lets go of the slots that only the trace holds.
    pub fn forget_tensors(&self) {
        for held in self.state.borrow_mut().held.iter_mut().flatten() {
            held.now = held.first.clone();
        }
    }

    /// Gives values to the slots that are still held, as by a tensor that Python stored somewhere.
    pub fn settle(&self, session: &Session) -> Result<()> {
        let slots: Vec<_> = self.state.borrow().slots.iter().filter_map(Weak::upgrade).collect();
        for slot in slots {
            let value = session.wrap(self.evaluate(session, slot.index)?)?.peek();
            slot.settled.get_or_init(|| value.data().clone());
        }
        Ok(())
    }

    pub fn take_graph(&self) -> (Graph, Vec<Feed>) {
        let state = self.state.take();
        (state.graph, state.feeds)
    }

    fn evaluate(&self, session: &Session, id: Id) -> Result<Value> {
        self.interpret(session, |interpreter, graph| match crate::micro::has_loops(graph) {
            true => {
                interpreter.clone_inputs(graph).value(session, &crate::micro::unroll(graph)?, id)
            }
            false => interpreter.value(session, graph, id),
        })
    }

    fn interpret<T>(
        &self,
        session: &Session,
        work: impl FnOnce(&mut Interpreter, &Graph) -> Result<T>,
    ) -> Result<T> {
        let State { graph, feeds, held, interpreter, .. } = &mut *self.state.borrow_mut();
        let machine = self.runtime.machine();
        for ((input, feed), held) in graph.inputs.iter().zip(&*feeds).zip(&*held) {
            let value = match (feed, held) {
                _ if interpreter.knows(input.id) => continue,
                (Feed::RandomKey(stream, skipped), _) => {
                    let key = self.runtime.random().peek(*stream, *skipped);
                    Value::of_array(0, RandomState::operand(machine, key, input.device)?)
                }
                (_, Some(Held { first: value, .. })) if value.data().per_rank().is_some() => {
                    value.clone()
                }
                (_, Some(Held { first: value, .. })) => {
                    let array = machine.mirror(&session.whole(value)?, input.device)?;
                    session.wrap(Value::of_array(0, array))?.peek()
                }
                (_, None) => unreachable!("every input but a key is held"),
            };
            interpreter.define(input.id, value);
        }
        work(interpreter, graph)
    }
}

impl State {
    fn new_slot(&mut self, trace: u64, ty: TensorType, from_gradient: bool) -> (Id, Data) {
        let index = self.graph.new_value(ty);
        let slot = Arc::new(Slot { trace, index, settled: OnceLock::new() });
        self.slots.push(Arc::downgrade(&slot));
        self.from_gradient.push(from_gradient);
        (index, Data::Traced(slot))
    }

    fn hold(&mut self, held: Held) {
        self.inputs.insert(held.seen.address(), self.held.len());
        self.held.push(Some(held));
    }

    fn held(&mut self, input: usize) -> &mut Held {
        self.held[input].as_mut().expect("the input is a tensor")
    }

    /// The inputs whose tensors hold another value than at first.
    fn writes(&self) -> impl Iterator<Item = (usize, &Held)> {
        let all = self.held.iter().enumerate().filter_map(|(at, held)| Some((at, held.as_ref()?)));
        all.filter(|(_, held)| held.is_written())
    }

    /// Whether an argument shares elements with another input.
    fn has_aliases(&self) -> bool {
        let all = || self.held.iter().flatten();
        all().filter(|held| !held.seen.is(&held.real)).any(|argument| {
            let is_other = |other: &&Held| !other.seen.is(&argument.seen);
            all().filter(is_other).any(|other| other.real.may_share_elements(&argument.real))
        })
    }
}

impl Tracer for Trace {
    fn id(&self) -> u64 {
        self.id
    }

    fn shards(&self) -> bool {
        self.context.parallel.shards()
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
        let uses_gradient = inputs.iter().any(|&id| state.from_gradient[id]);
        if origin.phase == Phase::Forward
            && (uses_gradient || matches!(op, Op::Optimizer(_) | Op::CountStep(_)))
        {
            origin = Arc::new(Origin { phase: Phase::Update, ..Origin::clone(&origin) });
        }
        let (mut outputs, mut values) = (Ids::new(), Values::new());
        for ty in types {
            let (id, slot) = state.new_slot(self.id, ty.clone(), origin.phase != Phase::Forward);
            outputs.push(id);
            values.push(Value::new(self.runtime.next_id(), ty, device, slot));
        }
        state.graph.nodes.push(Node::new(op.clone(), inputs, outputs, device, origin));
        Ok(values)
    }

    fn read(&self, root: &Tensor) -> Result<Option<Value>> {
        Ok(self.capture(root)?.map(|input| self.state.borrow_mut().held(input).now.clone()))
    }

    fn write(&self, session: &Session, root: &Tensor, value: &Value) -> Result<bool> {
        let Some(input) = self.capture(root)? else { return Ok(false) };
        let is_captured = matches!(self.state.borrow().feeds[input], Feed::Captured(..));
        if root.ty() != *value.ty() {
            return self.abandon(session, "changes the shape of a tensor").map(|()| false);
        }
        if is_captured && !root.is_older_than(self.id) {
            // A replay would find the written tensor, where the function starts from a new one.
            let reason = "writes to a parameter or a NumPy view that it made";
            return self.abandon(session, reason).map(|()| false);
        }
        // Going through the graph makes even a constant a slot, which no NumPy array can share.
        let (origin, state) = (session.origin(), &mut *self.state.borrow_mut());
        let index = self.id_of(state, value, &origin)?;
        let slot = state.slots[index]
            .upgrade()
            .unwrap_or_else(|| Arc::new(Slot { trace: self.id, index, settled: OnceLock::new() }));
        state.slots[index] = Arc::downgrade(&slot);
        state.from_gradient[index] = false;
        state.held(input).now = value.holding(Data::Traced(slot));
        Ok(true)
    }

    fn note_watched(&self, root: &Tensor) {
        let state = &mut *self.state.borrow_mut();
        if let Some(&input) = state.inputs.get(&root.address()) {
            state.graph.inputs[input].is_watched = true;
        }
    }

    fn random_key(&self, stream: Stream, device: Device) -> Value {
        let (skipped, number) = {
            let state = &mut *self.state.borrow_mut();
            state.held.push(None);
            let draws = state.draws.entry(stream).or_default();
            *draws += 1;
            (*draws - 1, state.feeds.len())
        };
        let key = Value::new(
            self.runtime.next_id(),
            TensorType::new(&[2], DType::UInt64),
            device,
            Data::Absent,
        );
        self.input(
            Feed::RandomKey(stream, skipped),
            format!("key{number}").into(),
            Role::Replicated,
            &key,
        )
    }

    fn position(&self) -> usize {
        self.state.borrow().graph.nodes.len()
    }

    fn annotate(&self, start: usize, annotation: &Annotation, passed: &Passed) -> Result<()> {
        let graph = &mut self.state.borrow_mut().graph;
        shard::annotate(graph, start, annotation, passed, self.context.parallel)
    }

    fn observe(&self, session: &Session, value: &Value) -> Result<Scalar> {
        let origin = session.origin();
        let id = self.id_of(&mut self.state.borrow_mut(), value, &origin)?;
        let known = self.evaluate(session, id)?;
        let expected = session.whole(&known)?.get(0);
        if known
            .data()
            .per_rank()
            .is_some_and(|own| own.iter().any(|other| other.get(0) != expected))
        {
            bail!(
                Runtime,
                "Python asks for a value on which the ranks of a compiled step disagree"
            );
        }
        self.record(&Guard { expected }.into(), &[value], Types::new(), value.device(), origin)?;
        Ok(expected)
    }

    fn abandon(&self, session: &Session, reason: &str) -> Result<()> {
        let obstacle = Obstacle { reason: reason.into(), source: self.runtime.host().caller() };
        if !self.may_abandon {
            return Err(obstacle.refusal());
        }
        if self.state.borrow().has_aliases() {
            // The trace took the aliases for strangers, so what it recorded cannot be built on.
            let state = &mut *self.state.borrow_mut();
            (state.obstacle, state.must_restart) = (Some(obstacle.clone()), true);
            return Err(obstacle.refusal());
        }
        self.interpret(session, |interpreter, graph| interpreter.run_all(session, graph))?;
        self.settle(session)?;
        session.set_tracer(None);
        let state = &mut *self.state.borrow_mut();
        state.obstacle = Some(obstacle);
        state.interpreter.show(session, &state.graph);
        for (_, held) in state.writes() {
            session.store(&held.seen, held.now.clone())?;
        }
        for (&stream, &draws) in &state.draws {
            (0..draws).for_each(|_| self.runtime.random().advance(stream));
        }
        Ok(())
    }
}

impl Obstacle {
    pub fn refusal(&self) -> devices::Error {
        error!(Runtime, "this step cannot be compiled, because it {}", self.reason)
            .with_help("return the tensor, and do that outside the step")
            .at(self.source.as_ref())
    }
}
