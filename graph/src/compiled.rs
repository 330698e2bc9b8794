//! One function's programs, and the choice among them.
//!
//! A function has an entry for each [`Key`] and each sequence of answers that its guards gave. A
//! guard that fails tells the true answers up to itself, so only entries that begin with those
//! are tried next.

mod gradient;
mod key;
mod replay;
mod sharing;

use std::collections::VecDeque;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use devices::{ErrorKind, Result, Scalar, Source, error};
use eager::{Cost, Session, Site, Tensor};
use parking_lot::Mutex;

use crate::Program;
use crate::trace::{Finished, Obstacle, Trace};
pub(crate) use gradient::Derivation;
use key::Key;
pub(crate) use replay::{Miss, Outlet};
use replay::{Replay, Spare};
pub(crate) use sharing::{Sharing, Usage};

/// How many entries and events one function keeps. The entry that was used longest ago makes room.
const MOST_ENTRIES: usize = 64;
/// How many replays make up for one trace that values have caused.
const PRICE_OF_TRACE: usize = 2;
/// A function that owes this many replays is taken never to settle.
const MOST_DEBT: usize = 15 * PRICE_OF_TRACE;

/// A function's tensor results, and whatever else its caller needs to rebuild all its results.
pub type Traced<T> = (Vec<Tensor>, T);

type Function<'a, T> = &'a mut dyn FnMut(Vec<Tensor>) -> Result<Traced<T>>;
type OnCompile<'a> = &'a mut dyn FnMut(&Arc<Program>) -> Result<()>;

pub struct Compiled<T> {
    /// The most recently used is last.
    entries: Mutex<Vec<Arc<Entry<T>>>>,
    debt: AtomicUsize,
    events: Mutex<VecDeque<Event>>,
}

struct Entry<T> {
    key: Key,
    answers: Vec<Scalar>,
    /// `None` if the function runs eagerly once it has got these answers.
    replay: Option<(Replay, T)>,
}

/// One time that the function could not be replayed.
#[derive(Clone)]
pub struct Event {
    /// It grows with time, over all functions.
    pub number: u64,
    /// `None` for the function's first call.
    pub cause: Option<Cause>,
    pub caller: Option<Source>,
    /// How many operators and guards were traced, if that gave a graph.
    pub operators: usize,
    pub guards: usize,
    pub obstacle: Option<Obstacle>,
}

#[derive(Clone)]
pub struct Cause {
    /// The tensor among the arguments that `text` is about.
    pub argument: Option<usize>,
    pub text: String,
}

impl<S: Into<String>> From<S> for Cause {
    fn from(text: S) -> Self {
        Self { argument: None, text: text.into() }
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Purpose {
    Compile,
    Call,
    /// The call's replay has failed, and an observer has seen that.
    Retry,
}

/// What came of tracing.
enum Outcome<T> {
    Graph(Box<Finished>, T),
    /// The function went on eagerly after these answers, and has run to its end.
    Ran(Traced<T>, Obstacle, Vec<Scalar>),
}

impl<T> Default for Compiled<T> {
    fn default() -> Self {
        Self { entries: Mutex::default(), debt: AtomicUsize::new(0), events: Mutex::default() }
    }
}

impl<T: Clone> Compiled<T> {
    /// Gives what `function(arguments)` would, by replaying a program where one can.
    pub fn call(
        &self,
        session: &Session,
        arguments: &[Tensor],
        function: Function<T>,
        on_compile: OnCompile,
    ) -> Result<Traced<T>> {
        self.call_as(session, Key::new(session, arguments, false), arguments, function, on_compile)
    }

    /// Replays a program that no value can turn down, if there is one and its rest `is_wanted`.
    #[inline]
    pub fn replay(
        &self,
        session: &Session,
        arguments: &[Tensor],
        is_wanted: impl FnOnce(&T) -> bool,
    ) -> Result<Option<Vec<Tensor>>> {
        if session.is_tracing() {
            return Ok(None);
        }
        let key = Key::new(session, arguments, false);
        let Some(entry) = self.find(session, &key, arguments, &[]) else { return Ok(None) };
        match &entry.replay {
            Some((replay, rest))
                if replay.guards.is_empty() && !replay.has_checks && is_wanted(rest) =>
            {
                let results = replay.run(session, arguments)?.ok();
                self.mark_used(&entry);
                Ok(results)
            }
            _ => Ok(None),
        }
    }

    fn call_as(
        &self,
        session: &Session,
        key: Key,
        arguments: &[Tensor],
        function: Function<T>,
        on_compile: OnCompile,
    ) -> Result<Traced<T>> {
        if session.is_tracing() {
            return function(arguments.to_vec());
        }
        let (mut known, mut stop) = (Vec::new(), None);
        while let Some(entry) = self.find(session, &key, arguments, &known) {
            let Some((replay, rest)) = &entry.replay else { return function(arguments.to_vec()) };
            match replay.run(session, arguments) {
                Ok(Ok(results)) => {
                    self.mark_used(&entry);
                    return Ok((results, rest.clone()));
                }
                Ok(Err(Miss { number, found })) => {
                    let (line, expected) = (at(&replay.guards[number]), entry.answers[number]);
                    let cause =
                        format!("the guard{line} failed: {found:?} in place of {expected:?}");
                    stop = Some((cause.into(), Purpose::Call));
                    // Ranks that disagree could send the search back and forth.
                    if number < known.len() {
                        break;
                    }
                    known = [&entry.answers[..number], &[found]].concat();
                }
                // Tracing raises the error inside the function, which may want to catch it.
                Err(error)
                    if replay.has_checks
                        && error.kind() == ErrorKind::Runtime
                        && !replay.program.has_partners() =>
                {
                    let cause = format!("an operator{} failed", at(&error.location().cloned()));
                    stop = Some((cause.into(), Purpose::Retry));
                    break;
                }
                Err(error) => return Err(error),
            }
        }
        self.call_anew(session, key, arguments, stop, function, on_compile)
    }

    /// `stop` is given if values stopped a replay.
    #[cold]
    fn call_anew(
        &self,
        session: &Session,
        key: Key,
        arguments: &[Tensor],
        stop: Option<(Cause, Purpose)>,
        function: Function<T>,
        on_compile: OnCompile,
    ) -> Result<Traced<T>> {
        let is_repeat = self.entries.lock().iter().any(|entry| entry.key == key);
        let (cause, purpose) = stop.unzip();
        let mut event = self.event(session, &key, arguments, cause);
        if is_repeat && self.debt.load(Relaxed) >= MOST_DEBT {
            let obstacle =
                Obstacle::new("depends on a value that keeps changing", self.unsettled(&key));
            if key.context.parallel.shards() {
                return Err(obstacle.refusal());
            }
            self.debt.store(0, Relaxed);
            self.log(Event { obstacle: Some(obstacle), ..event });
            self.insert(Entry { key, answers: Vec::new(), replay: None });
            return function(arguments.to_vec());
        }
        let profiled = session.profiles().map(|profiles| (profiles.now(), profiles));
        let outcome = trace(session, &key, arguments, function, purpose.unwrap_or(Purpose::Call))?;
        self.debt.fetch_add(if is_repeat { PRICE_OF_TRACE } else { 0 }, Relaxed);
        let (finished, rest) = match outcome {
            Outcome::Graph(finished, rest) => (*finished, rest),
            Outcome::Ran(results, obstacle, answers) => {
                if obstacle.is_lasting {
                    self.insert(Entry { key, answers, replay: None });
                }
                self.log(Event { obstacle: Some(obstacle), ..event });
                return Ok(results);
            }
        };
        (event.operators, event.guards) = sizes(&finished);
        let (context, spare) = (key.context, Spare::of(&finished));
        let is_reusable = finished.mishap.is_none();
        let entry = Entry::new(session, key, finished, rest)?;
        self.log(event);
        if let Some((start, profiles)) = profiled {
            let cost =
                Cost { time: profiles.now().saturating_sub(start), calls: 1, ..Cost::default() };
            let site = Site::new("(compile)", &session.origin(), context.device);
            profiles.report(site, None, start, cost);
        }
        let entry = if is_reusable { self.insert(entry) } else { Arc::new(entry) };
        let (replay, rest) = entry.replay.as_ref().expect("it was just compiled");
        on_compile(&replay.program)?;
        Ok((replay.run_first(session, arguments, spare, context)?, rest.clone()))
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
        let program = |entry: Arc<Entry<T>>| Some(entry.replay.as_ref()?.0.program.clone());
        if let Some(program) = self.find(session, &key, arguments, &[]).and_then(program) {
            return Ok((program, false));
        }
        let mut event = self.event(session, &key, arguments, None);
        match trace(session, &key, arguments, function, Purpose::Compile)? {
            Outcome::Ran(_, obstacle, _) => Err(obstacle.refusal()),
            Outcome::Graph(finished, rest) => {
                (event.operators, event.guards) = sizes(&finished);
                let entry = self.insert(Entry::new(session, key, *finished, rest)?);
                self.log(event);
                Ok((program(entry).expect("it was just compiled"), true))
            }
        }
    }

    /// The latest times that the function could not be replayed, the oldest first.
    pub fn events(&self) -> Vec<Event> {
        self.events.lock().iter().cloned().collect()
    }

    fn latest_obstacle(&self) -> Option<Obstacle> {
        self.events.lock().back()?.obstacle.clone()
    }

    /// The entry to try, given the first few of this call's answers.
    #[inline]
    fn find(
        &self,
        session: &Session,
        key: &Key,
        arguments: &[Tensor],
        known: &[Scalar],
    ) -> Option<Arc<Entry<T>>> {
        let fits = |entry: &&Arc<Entry<T>>| {
            entry.key == *key
                && match &entry.replay {
                    None => known.starts_with(&entry.answers),
                    Some((replay, _)) => {
                        entry.answers.starts_with(known)
                            && replay.objection(session, arguments).is_none()
                    }
                }
        };
        let entries = self.entries.lock();
        match known {
            [] => entries.iter().rev().find(fits).cloned(),
            // If the longest run of a loop is the wrong one, it stops where the right one does.
            _ => entries.iter().filter(fits).max_by_key(|entry| entry.answers.len()).cloned(),
        }
    }

    #[inline]
    fn mark_used(&self, entry: &Arc<Entry<T>>) {
        if let debt @ 1.. = self.debt.load(Relaxed) {
            self.debt.store(debt - 1, Relaxed);
        }
        let mut entries = self.entries.lock();
        if let Some(at) = entries.iter().rposition(|other| Arc::ptr_eq(other, entry)) {
            entries[at..].rotate_left(1);
        }
    }

    fn insert(&self, entry: Entry<T>) -> Arc<Entry<T>> {
        let (entry, mut entries) = (Arc::new(entry), self.entries.lock());
        let is_outdone = |other: &mut Arc<Entry<T>>| {
            let covers = entry.replay.is_none() && other.answers.starts_with(&entry.answers);
            other.key == entry.key && covers
        };
        let mut evicted: Vec<_> = entries.extract_if(.., is_outdone).collect();
        entries.push(entry.clone());
        evicted.extend((entries.len() > MOST_ENTRIES).then(|| entries.remove(0)));
        // Dropping an entry can run the host's code, so the lock is released first.
        drop(entries);
        entry
    }

    /// Where the function asks for the first value on which its last two traces differ.
    fn unsettled(&self, key: &Key) -> Option<Source> {
        let entries = self.entries.lock();
        let own = entries.iter().rev().filter(|entry| entry.key == *key);
        let mut replays = own.filter_map(|entry| Some((&entry.answers, &entry.replay.as_ref()?.0)));
        let (answers, replay) = replays.next()?;
        let earlier = replays.next().map_or(&[][..], |(answers, _)| answers);
        let alike = answers.iter().zip(earlier).take_while(|(a, b)| a == b).count();
        replay.guards.get(alike).or(replay.guards.last())?.clone()
    }

    /// An event that begins now, with the reason why no entry serves.
    fn event(
        &self,
        session: &Session,
        key: &Key,
        arguments: &[Tensor],
        cause: Option<Cause>,
    ) -> Event {
        let cause = cause.or_else(|| {
            let entries = self.entries.lock();
            let Some(like) = entries.iter().rev().find(|entry| entry.key == *key) else {
                let again = || (!self.events.lock().is_empty()).then(|| "no graph was kept".into());
                return entries.last().map(|latest| key.change_from(&latest.key)).or_else(again);
            };
            let objection = like.replay.as_ref().and_then(|(r, _)| r.objection(session, arguments));
            Some(objection.unwrap_or("the last call ran eagerly after a guard").into())
        });
        let (number, caller) = (session.runtime().next_id(), session.runtime().host().caller());
        Event { number, cause, caller, operators: 0, guards: 0, obstacle: None }
    }

    fn log(&self, event: Event) {
        let mut events = self.events.lock();
        if events.len() == MOST_ENTRIES {
            events.pop_front();
        }
        events.push_back(event);
    }
}

impl<T> Entry<T> {
    fn new(session: &Session, key: Key, finished: Finished, rest: T) -> Result<Self> {
        let answers = finished.answers.iter().map(|(answer, _)| *answer).collect();
        let replay = Replay::new(session, finished, key.context)?;
        Ok(Self { key, answers, replay: Some((replay, rest)) })
    }
}

fn at(source: &Option<Source>) -> String {
    source.as_ref().map_or_else(String::new, |source| format!(" at {source}"))
}

/// How many operators and how many guards there are.
fn sizes(finished: &Finished) -> (usize, usize) {
    let nodes = finished.graph.nodes.iter();
    let is_operator = |op: &ops::Op| !matches!(op, ops::Op::Constant(_) | ops::Op::Guard(_));
    (nodes.filter(|node| is_operator(&node.op)).count(), finished.answers.len())
}

fn trace<T>(
    session: &Session,
    key: &Key,
    arguments: &[Tensor],
    function: Function<T>,
    purpose: Purpose,
) -> Result<Outcome<T>> {
    let value = |x: &Tensor| match x.is_view() || x.peek_whole().is_shared() {
        true => Ok(session.wrap(session.read(x)?)?.peek()),
        false => Ok(x.peek_whole()),
    };
    let values = arguments.iter().map(value).collect::<Result<Vec<_>>>()?;
    let open = Trace::open(session, key.context, purpose != Purpose::Compile);
    let (trace, mut stand_ins) = (&open.trace, Vec::new());
    for ((value, argument), known) in values.into_iter().zip(arguments).zip(&key.arguments) {
        stand_ins.push(trace.argument(argument, value, known.role)?);
    }
    let (results, rest) = function(stand_ins).inspect_err(|_| {
        trace.retire();
        if purpose == Purpose::Call {
            trace.show_failure(session);
        }
    })?;
    // Meeting a result for the first time can still end the trace.
    if session.is_tracing() {
        results.iter().try_for_each(|result| session.read(result.base()).map(drop))?;
    }
    match trace.obstacle() {
        Some((obstacle, _)) if session.is_tracing() => Err(obstacle.refusal()),
        Some((obstacle, answers)) => Ok(Outcome::Ran((results, rest), obstacle, answers)),
        None => Ok(Outcome::Graph(Box::new(trace.finish(session, results)?), rest)),
    }
}
