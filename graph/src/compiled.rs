//! One function's programs, and the choice among them.

use std::sync::Arc;

use devices::{Result, TensorType, error};
use eager::{Context, Data, Session, Tensor};
use parking_lot::Mutex;
use smallvec::SmallVec;

use crate::Program;
use crate::ir::Role;
use crate::trace::{Obstacle, Trace};

/// How many programs one function keeps. The one that was used longest ago makes room.
const MOST_PROGRAMS: usize = 64;
/// How often a function is traced for one key, before it is taken never to settle.
const MOST_BRANCHES: usize = 16;

const ALIASED: &str = "writes or differentiates a tensor that it also reaches by another name";

/// A function's tensor results, and whatever else its caller needs to rebuild all its results.
pub type Traced<T> = (Vec<Tensor>, T);

type Function<'a, T> = &'a mut dyn FnMut(Vec<Tensor>) -> Result<Traced<T>>;

pub struct Compiled<T> {
    /// The most recently used is last.
    entries: Mutex<Vec<Arc<Entry<T>>>>,
}

struct Entry<T> {
    key: Key,
    /// `None` if the function runs eagerly.
    replay: Option<(Arc<Program>, T)>,
}

#[derive(Clone, PartialEq)]
struct Key {
    context: Context,
    arguments: SmallVec<[(TensorType, Role); 3]>,
}

/// What came of tracing.
enum Outcome<T> {
    Program(Arc<Program>, T),
    /// The function went on eagerly, and has run to its end.
    Ran(Traced<T>, Obstacle),
}

impl<T> Default for Compiled<T> {
    fn default() -> Self {
        Self { entries: Mutex::default() }
    }
}

impl<T: Clone> Compiled<T> {
    /// Gives what `function(arguments)` would, by replaying a program where one can.
    pub fn call(
        &self,
        session: &Session,
        arguments: &[Tensor],
        function: Function<T>,
        on_compile: &mut dyn FnMut(&Arc<Program>) -> Result<()>,
    ) -> Result<Traced<T>> {
        if session.is_tracing() {
            return function(arguments.to_vec());
        }
        let key = Key::new(session, arguments, false);
        if session.is_recording() {
            key.allow_eager(session, "is differentiated from outside its graph")?;
            return function(arguments.to_vec());
        }
        let mut branches = 0;
        while let Some(entry) = self.find(&key, branches) {
            let Some((program, rest)) = &entry.replay else { return function(arguments.to_vec()) };
            if program.mistakes_aliases(arguments) {
                key.allow_eager(session, ALIASED)?;
                return function(arguments.to_vec());
            }
            if let Some(results) = program.run(session, arguments)? {
                self.mark_used(entry.clone());
                return Ok((results, rest.clone()));
            }
            branches += 1;
        }
        if branches >= MOST_BRANCHES {
            let obstacle = key.allow_eager(session, "asks for a value that keeps changing")?;
            self.give_up(session, key, &obstacle);
            return function(arguments.to_vec());
        }
        match trace(session, &key, arguments, function, true)? {
            Outcome::Ran(results, obstacle) => {
                self.give_up(session, key, &obstacle);
                Ok(results)
            }
            Outcome::Program(program, rest) => {
                self.mark_used(Arc::new(Entry {
                    key: key.clone(),
                    replay: Some((program.clone(), rest.clone())),
                }));
                on_compile(&program)?;
                if program.mistakes_aliases(arguments) {
                    key.allow_eager(session, ALIASED)?;
                } else if let Some(results) = program.run(session, arguments)? {
                    return Ok((results, rest));
                } else {
                    key.allow_eager(session, "does not give the same answer when it is replayed")?;
                }
                function(arguments.to_vec())
            }
        }
    }

    /// Compiles without running anything, and says whether the program is new. With
    /// `global_shapes`, arguments are whole tensors even where a call would take each rank's batch.
    pub fn compile(
        &self,
        session: &Session,
        arguments: &[Tensor],
        function: Function<T>,
        global_shapes: bool,
    ) -> Result<(Arc<Program>, bool)> {
        if session.is_tracing() || session.is_recording() {
            return Err(error!(Runtime, "a graph cannot be compiled inside a graph or a gradient"));
        }
        let key = Key::new(session, arguments, global_shapes);
        if let Some((program, _)) = self.find(&key, 0).and_then(|entry| entry.replay.clone()) {
            return Ok((program, false));
        }
        match trace(session, &key, arguments, function, false)? {
            Outcome::Ran(_, obstacle) => Err(obstacle.refusal()),
            Outcome::Program(program, rest) => {
                self.mark_used(Arc::new(Entry { key, replay: Some((program.clone(), rest)) }));
                Ok((program, true))
            }
        }
    }

    /// The entries for `key` in turn, the most recently used first.
    fn find(&self, key: &Key, skipped: usize) -> Option<Arc<Entry<T>>> {
        let fits = |entry: &&Arc<Entry<T>>| {
            entry.key == *key
                && entry.replay.as_ref().is_none_or(|(program, _)| program.is_current())
        };
        self.entries.lock().iter().rev().filter(fits).nth(skipped).cloned()
    }

    fn mark_used(&self, entry: Arc<Entry<T>>) {
        let mut entries = self.entries.lock();
        if entries.last().is_some_and(|last| Arc::ptr_eq(last, &entry)) {
            return;
        }
        entries.retain(|other| !Arc::ptr_eq(other, &entry));
        entries.push(entry);
        // Dropping an entry can run the host's code, so the lock is released first.
        let evicted = (entries.len() > MOST_PROGRAMS).then(|| entries.remove(0));
        drop(entries);
        drop(evicted);
    }

    /// Runs the function eagerly from here on, and says so once.
    fn give_up(&self, session: &Session, key: Key, Obstacle { reason, source }: &Obstacle) {
        if self.entries.lock().iter().all(|entry| entry.replay.is_some()) {
            let line = source.as_ref().map_or_else(String::new, |source| format!("{source}: "));
            session
                .runtime()
                .host()
                .note(&format!("{line}this step runs eagerly, because it {reason}"));
        }
        self.mark_used(Arc::new(Entry { key, replay: None }));
    }
}

impl Key {
    fn new(session: &Session, arguments: &[Tensor], global_shapes: bool) -> Self {
        let context = session.runtime().context();
        let parallel = context.parallel;
        let describe = |tensor: &Tensor| {
            let ty = tensor.ty();
            let role = match () {
                () if !parallel.shards() => Role::Replicated,
                () if tensor.name().is_some() => Role::Parameter,
                () if matches!(tensor.peek().data(), Data::Sharded(_)) => Role::Free,
                () if parallel.full_batch || ty.rank() == 0 => Role::Replicated,
                () if global_shapes => Role::Free,
                () => Role::Batch,
            };
            (ty, role)
        };
        Self { context, arguments: arguments.iter().map(describe).collect() }
    }

    /// Running a sharded step eagerly would hide what the user wants to see, so it is refused.
    fn allow_eager(&self, session: &Session, reason: &str) -> Result<Obstacle> {
        if self.context.parallel.shards() {
            return Err(error!(Runtime, "this step cannot be sharded, because it {reason}"));
        }
        Ok(Obstacle { reason: reason.into(), source: session.runtime().host().caller() })
    }
}

/// Ends tracing when dropped, also after an error or a panic.
struct Open<'a>(&'a Session);

impl Drop for Open<'_> {
    fn drop(&mut self) {
        self.0.set_tracer(None);
    }
}

fn trace<T>(
    session: &Session,
    key: &Key,
    arguments: &[Tensor],
    function: Function<T>,
    will_run: bool,
) -> Result<Outcome<T>> {
    let value = |x: &Tensor| match x.is_view() || x.peek().is_shared() {
        true => Ok(session.wrap(session.read(x)?)?.peek()),
        false => Ok(x.peek()),
    };
    let values = arguments.iter().map(value).collect::<Result<Vec<_>>>()?;
    let trace = Trace::open(session, will_run && !key.context.parallel.shards());
    let open = Open(session);
    let mut stand_ins = Vec::new();
    for ((value, argument), (_, role)) in values.into_iter().zip(arguments).zip(&key.arguments) {
        stand_ins.push(trace.argument(argument, value, *role)?);
    }
    let first_ids: Vec<u64> = stand_ins.iter().map(|x| x.peek().id()).collect();
    let outcome = function(stand_ins.clone());
    if let Some(obstacle) = trace.obstacle() {
        drop(open);
        if trace.must_restart() {
            return Ok(Outcome::Ran(function(arguments.to_vec())?, obstacle));
        }
        for ((stand_in, first_id), argument) in stand_ins.iter().zip(first_ids).zip(arguments) {
            let last = stand_in.peek();
            if last.id() != first_id {
                session.write(argument, &last)?;
            }
        }
        return Ok(Outcome::Ran(outcome?, obstacle));
    }
    let (results, rest) = outcome?;
    trace.set_outputs(session, &results)?;
    drop((results, open));
    trace.forget_tensors();
    if will_run {
        trace.settle(session)?;
    }
    let (graph, feeds) = trace.take_graph();
    let program = Program::new(graph, feeds, session.runtime().clone(), key.context)?;
    Ok(Outcome::Program(Arc::new(program), rest))
}
