//! Ends a trace halfway. Afterwards all is as if the function had run eagerly from its start, so
//! none of the user's code runs twice.

use std::sync::atomic::Ordering::Relaxed;

use devices::{Error, Result, Scalar, Source, error};
use eager::Session;

use super::Trace;

/// Why a function cannot be replayed.
#[derive(Clone)]
pub struct Obstacle {
    /// Completes "because it".
    pub reason: String,
    pub source: Option<Source>,
    /// Whether every call that gets the same answers from its guards will meet it.
    pub is_lasting: bool,
}

impl Obstacle {
    pub fn new(reason: impl Into<String>, source: Option<Source>) -> Self {
        Self { reason: reason.into(), source, is_lasting: true }
    }

    pub fn refusal(&self) -> Error {
        error!(Runtime, "this step cannot be compiled, because it {}", self.reason)
            .with_help("return the tensor, and do that outside the step")
            .at(self.source.as_ref())
    }
}

impl Trace {
    /// Why the trace was abandoned, if it was, and the answers that Python had been given by then.
    pub fn obstacle(&self) -> Option<(Obstacle, Vec<Scalar>)> {
        let state = self.state.borrow();
        let mut obstacle = state.obstacle.clone()?;
        obstacle.is_lasting &= state.mishap.is_none();
        Some((obstacle, state.answers.iter().map(|(answer, _)| *answer).collect()))
    }

    /// Makes the arguments' stand-ins the arguments, wherever Python has kept them.
    pub fn retire(&self) {
        self.is_retired.store(true, Relaxed);
    }

    /// Shows the observer what came before an operator that has failed.
    pub fn show_failure(&self, session: &Session) {
        let (state, interpreter) = (&*self.state.borrow(), &mut *self.interpreter.borrow_mut());
        let is_due = session.is_observed() && session.is_tracing() && state.mishap.is_some();
        let end = state.graph.nodes.len();
        if is_due && self.may_run() && interpreter.run_until(session, state, end).is_ok() {
            interpreter.show(session, &state.graph);
        }
    }

    pub(super) fn give_way(&self, session: &Session, obstacle: Obstacle) -> Result<()> {
        if !self.may_run() {
            // The function may catch this error, so it is kept to be raised again.
            return Err(self.state.borrow_mut().obstacle.get_or_insert(obstacle).refusal());
        }
        let end = self.state.borrow().graph.nodes.len();
        self.interpreter.borrow_mut().run_until(session, &*self.state.borrow(), end)?;
        self.settle(session)?;
        session.set_tracer(None);
        self.retire();
        self.state.borrow_mut().obstacle = Some(obstacle);
        let state = &mut *self.state.borrow_mut();
        self.interpreter.take().show(session, &state.graph);
        let mut held: Vec<_> = std::mem::take(&mut state.held).into_iter().flatten().collect();
        if let Some((own, outer)) = self.tape.as_ref().zip(self.outer_tapes.take()) {
            let aliases = held.iter().filter_map(|x| Some((x.first.clone(), x.alias.clone()?)));
            session.merge_tapes(outer, own, &aliases.collect::<Vec<_>>())?;
        }
        for (&stream, &draws) in &state.draws {
            (0..draws).for_each(|_| self.runtime.random().advance(stream));
        }
        // A view is known by its base's value, so bases go first.
        held.sort_by_key(|held| held.real.is_view());
        for held in held {
            let now = held.now.holding(held.now.data().clone());
            match (held.is_written, held.real.is_view()) {
                (true, true) => session.write(&held.real, &now)?,
                (true, false) => session.store(&held.real, now)?,
                (false, is_view) if held.is_watched && (is_view || held.joint.is_none()) => {
                    held.real.rename(now.id());
                }
                (false, _) => {}
            }
        }
        Ok(())
    }
}
