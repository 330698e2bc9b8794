//! The gradient of a compiled call, for a caller that takes one eagerly.
//!
//! The forward program also gives the values that the backward pass reads. The backward pass is a
//! compiled function of those and of the seeds. They are all results of the call as far as tapes
//! know, so it can be differentiated in its turn.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use devices::Result;
use eager::{Context, Data, Pullback, Session, Tensor, Value};
use ops::{Backward, Gradients, Typed};
use parking_lot::Mutex;

use super::key::Key;
use super::{Compiled, Miss};
use crate::Program;
use crate::ir::Role;
use crate::program::Feed;

/// How many backward functions one program keeps.
const MOST_PATTERNS: usize = 8;

/// What a trace finds out about its function's gradient.
pub struct Derivation {
    pub pullback: Pullback,
    /// The inputs whose gradients it gives.
    pub watched: Vec<usize>,
    /// The graph's outputs by id and type: so many `results`, the saved values, and the writes.
    pub outputs: Vec<Value>,
    pub results: usize,
    /// Each saved value's slot, and whether it is a parameter.
    pub places: Vec<(usize, bool)>,
    /// The inputs that are written.
    pub writes: Vec<usize>,
}

/// A backward function also tells which of the gradients it gave.
type BackwardFunction = Arc<Compiled<Vec<bool>>>;

pub struct Gradient {
    of: Derivation,
    feeds: Vec<Feed>,
    context: Context,
    /// The outputs that depend on a watched input.
    tracked: Vec<usize>,
    /// By which seeds are given and which gradients are wanted. The oldest is first.
    functions: Mutex<Vec<(Vec<bool>, BackwardFunction)>>,
    has_noted: AtomicBool,
}

impl Gradient {
    pub fn new(of: Derivation, feeds: Vec<Feed>, context: Context) -> Arc<Self> {
        let outputs = 0..of.outputs.len();
        let tracked = outputs.filter(|&at| of.pullback.tracks(of.outputs[at].id())).collect();
        let (functions, has_noted) = Default::default();
        Arc::new(Self { of, feeds, context, tracked, functions, has_noted })
    }

    fn tensor<'a>(&'a self, input: usize, arguments: &'a [Tensor]) -> Option<&'a Tensor> {
        self.feeds[input].tensor(arguments)
    }

    /// Whether it gives every gradient that the open tapes could need.
    pub fn covers(&self, session: &Session, arguments: &[Tensor]) -> bool {
        let others = (0..self.feeds.len()).filter(|at| self.of.watched.binary_search(at).is_err());
        !others.filter_map(|input| self.tensor(input, arguments)).any(|x| session.is_tracked(x))
    }

    /// Runs `program`, and enters it on the open tapes as one call.
    pub fn run_forward(
        self: &Arc<Self>,
        session: &Session,
        program: &Program,
        arguments: &[Tensor],
    ) -> Result<Result<Vec<Tensor>, Miss>> {
        let tensor = |&input: &usize| self.tensor(input, arguments).expect("it is no key");
        let read = |x| Ok(session.read(x)?.holding(Data::Absent));
        let inputs = self.of.watched.iter().map(tensor).map(read).collect::<Result<Vec<_>>>()?;
        let outer = session.suspend_tapes();
        let outcome = program.run(session, arguments);
        session.resume_tapes(outer);
        let Ok(Ok(outputs)) = &outcome else { return outcome };
        let values: Vec<Value> =
            outputs.iter().chain(self.of.writes.iter().map(tensor)).map(Tensor::peek).collect();
        let tracked: Vec<Value> = self.tracked.iter().map(|&at| values[at].clone()).collect();
        let (this, saved) = (self.clone(), values[self.of.results..outputs.len()].to_vec());
        let rule = move |session: &Session, call: &Backward<Value>| {
            session.unplaced(|| this.run_backward(session, &saved, call))
        };
        session.record_call(&inputs, &tracked, Arc::new(rule))?;
        outcome
    }

    fn run_backward(
        &self,
        session: &Session,
        saved: &[Value],
        call: &Backward<Value>,
    ) -> Result<Gradients<Value>> {
        let seeded = self.tracked.iter().zip(call.seeds);
        let (seeded, seeds): (Vec<&Value>, Vec<&Value>) =
            seeded.filter_map(|(&at, seed)| Some((&self.of.outputs[at], seed.as_ref()?))).unzip();
        let arguments = saved.iter().chain(seeds).map(|value| session.wrap(value.clone()));
        let arguments = arguments.collect::<Result<Vec<_>>>()?;
        let in_trace = self.of.outputs[self.of.results..][..saved.len()].iter();
        let traced: Vec<&Value> = in_trace.chain(seeded.iter().copied()).collect();
        let mut function = |arguments: Vec<Tensor>| {
            let values = arguments.iter().map(|x| session.read(x)).collect::<Result<Vec<_>>>()?;
            let (kept, seeds) = values.split_at(saved.len());
            let kept = traced.iter().zip(&self.of.places).zip(kept);
            let kept: Vec<_> = kept.map(|((x, at), now)| (x.id(), at.0, now.clone())).collect();
            let seeded = seeded.iter().copied().zip(seeds.iter().cloned()).collect();
            let all = self.of.pullback.run(session, &kept, seeded)?.into_iter().zip(call.wanted);
            let all: Vec<_> = all.map(|(gradient, &wanted)| gradient.filter(|_| wanted)).collect();
            let given = all.iter().map(Option::is_some).collect();
            let gradients = all.into_iter().flatten().map(|gradient| session.wrap(gradient));
            Ok((gradients.collect::<Result<_>>()?, given))
        };
        let key = Key::with_roles(session, self.context, &arguments, |at, x| match () {
            () if !self.context.parallel.shards() => Role::Replicated,
            () if x.ty() != *traced[at].ty() => Role::Batch,
            () if self.of.places.get(at).is_some_and(|place| place.1) => Role::Parameter,
            () if matches!(x.peek().data(), Data::Sharded(_)) => Role::Free,
            () => Role::Replicated,
        });
        let compiled = self.function_for(call);
        let (gradients, given) =
            compiled.call_as(session, key, &arguments, &mut function, &mut |_| Ok(()))?;
        if let Some(obstacle) = compiled.latest_obstacle()
            && !self.has_noted.swap(true, Relaxed)
        {
            let line = obstacle.source.map_or_else(String::new, |source| format!(" ({source})"));
            let note = format!("a gradient runs eagerly, because it {}{line}.", obstacle.reason);
            session.runtime().host().note(&note);
        }
        let mut gradients = gradients.iter();
        let next = |is_given: bool| is_given.then(|| gradients.next()).flatten();
        given.into_iter().map(next).map(|y| y.map(|y| session.read(y)).transpose()).collect()
    }

    fn function_for(&self, call: &Backward<Value>) -> BackwardFunction {
        let pattern: Vec<bool> =
            call.seeds.iter().map(Option::is_some).chain(call.wanted.iter().copied()).collect();
        let mut functions = self.functions.lock();
        if let Some((_, function)) = functions.iter().find(|(other, _)| *other == pattern) {
            return function.clone();
        }
        let function = BackwardFunction::default();
        functions.push((pattern, function.clone()));
        // Dropping a function can run the host's code, so the lock is released first.
        let evicted = (functions.len() > MOST_PATTERNS).then(|| functions.remove(0));
        drop(functions);
        drop(evicted);
        function
    }
}
