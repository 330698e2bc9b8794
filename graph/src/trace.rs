//! Records a function's operators as a graph, on shapes alone.
//!
//! While a trace is open, each tensor that it has touched holds a slot in place of its value.
//! Closing the trace gives those tensors their values back, so tracing itself changes nothing.

use std::cell::RefCell;
use std::rc::Rc;
use std::sync::{Arc, OnceLock, Weak};

use devices::{DType, Device, Result, Scalar, Source, TensorType, bail, error};
use eager::{
    Annotation, Context, Data, Origin, Phase, RandomState, Runtime, Session, Slot, Stream, Tensor,
    Tracer, Value,
};
use ops::{Constant, Guard, Op, Typed, Types, Values};
use rustc_hash::FxHashMap;

use crate::Graph;
use crate::bind::join_batches;
use crate::interpret::Interpreter;
use crate::ir::{Id, Ids, Input, Node, Output, Role};
use crate::program::Feed;
use crate::shard::batch_layout;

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
    /// For each input: the tensor that holds its slot, and the value that the slot stands for.
    held: Vec<Option<(Tensor, Value)>>,
    slots: Vec<Weak<Slot>>,
    /// Whether each value derives from a gradient that has not been written anywhere yet.
    from_gradient: Vec<bool>,
    draws: FxHashMap<Stream, u64>,
    interpreter: Interpreter,
    obstacle: Option<Obstacle>,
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

    /// The tensor that the function gets in place of its next argument, whose value is `value`.
    pub fn argument(&self, value: Value, name: Option<Arc<str>>, role: Role) -> Result<Tensor> {
        let position = self.state.borrow().feeds.len();
        let mut value = value.renamed(self.runtime.next_id());
        if role == Role::Batch {
            let layout = batch_layout(self.context.parallel.ranks(), value.rank());
            value = join_batches(self.runtime.machine(), &value, layout)?;
        }
        let shown = name.clone().unwrap_or_else(|| format!("argument{position}").into());
        let stand_in = Tensor::root(self.input(Feed::Argument(position), shown, role, &value));
        name.inspect(|name| stand_in.set_name(name));
        self.state.borrow_mut().held.push(Some((stand_in.clone(), value)));
        Ok(stand_in)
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
        state.graph.inputs.push(Input { id, name, role, device, layout });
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
            state.writes().map(|(input, tensor)| (tensor.peek(), Some(input))).collect();
        for (value, writes) in results.into_iter().chain(writes) {
            let id = self.id_of(state, &value, &origin)?;
            state.graph.outputs.push(Output { id, writes, layout: None, per_rank: false });
        }
        Ok(())
    }

    /// Stops tracing, and undoes the trace's writes.
    pub fn close(&self, session: &Session) {
        session.set_tracer(None);
        let state = self.state.borrow();
        if state.obstacle.is_none() {
            state.held.iter().flatten().for_each(|(tensor, value)| tensor.rebind(value.clone()));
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
        self.interpret(session, |interpreter, graph| interpreter.value(session, graph, id))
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
                (_, Some((_, value))) if value.data().per_rank().is_some() => value.clone(),
                (_, Some((_, value))) => {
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

    /// The inputs whose tensors hold another value than at first.
    fn writes(&self) -> impl Iterator<Item = (usize, &Tensor)> {
        self.held.iter().enumerate().filter_map(|(input, held)| {
            let (tensor, first) = held.as_ref()?;
            (tensor.peek().id() != first.id()).then_some((input, tensor))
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

    fn capture(&self, root: &Tensor) -> Result<()> {
        let (value, name) = (root.peek(), root.name());
        match value.data() {
            Data::Traced(slot) if slot.trace == self.id => return Ok(()),
            Data::Traced(_) => {
                return value.data().whole(self.runtime.machine(), value.ty(), 0).map(drop);
            }
            _ => {}
        }
        // What the function makes for itself is the same on every call, unless others can change it.
        let is_constant = !root.is_older_than(self.id) && name.is_none() && !value.is_shared();
        let is_held =
            |held: &Option<(Tensor, Value)>| held.as_ref().is_some_and(|(held, _)| held.is(root));
        if is_constant || (value.id() > self.id && self.state.borrow().held.iter().any(is_held)) {
            return Ok(());
        }
        let role = if name.is_some() { Role::Parameter } else { Role::Replicated };
        let name =
            name.unwrap_or_else(|| format!("captured{}", self.state.borrow().feeds.len()).into());
        root.rebind(self.input(
            Feed::Captured(root.clone(), value.ty().clone()),
            name,
            role,
            &value,
        ));
        self.state.borrow_mut().held.push(Some((root.clone(), value)));
        Ok(())
    }

    fn before_write(&self, session: &Session, root: &Tensor, value: &Value) -> Result<()> {
        if root.ty() != *value.ty() {
            return self.abandon(session, "changes the shape of a tensor");
        }
        self.capture(root)?;
        let is_root = |feed: &Feed| matches!(feed, Feed::Captured(tensor, _) if tensor.is(root));
        if !root.is_older_than(self.id) && self.state.borrow().feeds.iter().any(is_root) {
            // A replay would find the written tensor, where the function starts from a new one.
            return self.abandon(session, "writes to a parameter or a NumPy view that it made");
        }
        if let Data::Traced(slot) = value.data()
            && slot.trace == self.id
        {
            self.state.borrow_mut().from_gradient[slot.index] = false;
        }
        Ok(())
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

    fn annotate(&self, start: usize, annotation: &Annotation) -> Result<()> {
        let Some(strategy) = annotation.strategy.as_ref().filter(|_| self.shards()) else {
            return Ok(());
        };
        let nodes = &mut self.state.borrow_mut().graph.nodes[start..];
        for node in nodes.iter_mut().filter(|node| node.op.is_companion()) {
            if !matches!(node.op, Op::MovingAverage(_) | Op::Random(_)) {
                let inputs = strategy.inputs.iter().take(node.inputs.len()).cloned().collect();
                node.strategy = Some(Arc::new(eager::Strategy { inputs, outputs: None }));
            }
        }
        let is_main = |op: &Op| !op.is_plumbing() && !op.is_companion();
        let mut main = (0..nodes.len()).filter(|&at| is_main(&nodes[at].op));
        match (main.next(), main.next(), annotation.name.as_str()) {
            (_, Some(_), _) | (_, _, "Reshape") => {
                return Err(error!(Runtime, "it takes no strategy, but was given {strategy}")
                    .with_help("shard the operators before and after it")
                    .in_operator(&annotation.name));
            }
            (main, None, _) => {
                let last = nodes
                    .iter()
                    .rposition(|node| !matches!(node.op, Op::Constant(_) | Op::Transfer(_)));
                main.or(last)
                    .into_iter()
                    .for_each(|at| nodes[at].strategy = Some(strategy.clone()));
            }
        }
        Ok(())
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
        self.interpret(session, |interpreter, graph| interpreter.run_all(session, graph))?;
        self.settle(session)?;
        session.set_tracer(None);
        let state = &mut *self.state.borrow_mut();
        state.obstacle = Some(obstacle);
        state.interpreter.show(session, &state.graph);
        for (tensor, first) in state.held.iter().flatten() {
            let last = tensor.peek();
            tensor.rebind(first.clone());
            if last.id() != first.id() {
                session.store(tensor, last)?;
            }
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
