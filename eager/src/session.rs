//! One thread's place in its program: open tapes, the trace, the cell scope and the placement.

use std::cell::{Cell, RefCell};
use std::rc::Rc;
use std::sync::Arc;

use devices::{Device, Machine, Result};
use ops::{Op, Operator};

use crate::micro::Staging;
use crate::observe::Observation;
use crate::pullback::Saved;
use crate::recompute::Recomputing;
use crate::{Annotation, Origin, Passed, Phase, Runtime, Tape, Tracer};

const ROOT_SCOPE: &str = "Default";

/// Every operator goes through a session. It may be entered again from a host's callback.
pub struct Session {
    runtime: Arc<Runtime>,
    pub(crate) tapes: RefCell<Vec<Tape>>,
    /// What the backward pass of a compiled call has in place of its trace's values.
    pub(crate) saved: RefCell<Option<Rc<Saved>>>,
    tracer: RefCell<Option<Rc<dyn Tracer>>>,
    scopes: RefCell<Vec<Arc<str>>>,
    placement: Cell<Option<Device>>,
    /// The origin that operators get as parts of a gradient or of an observed operator.
    pub(crate) inherited: RefCell<Option<Arc<Origin>>>,
    is_marked: Cell<bool>,
    pub(crate) observation: Observation,
    pub(crate) staging: Staging,
    pub(crate) recomputing: Recomputing,
}

/// Runs its closure when dropped, so that state is restored on errors and panics too.
pub(crate) struct Restore<F: FnMut()>(pub F);

impl<F: FnMut()> Drop for Restore<F> {
    #[inline]
    fn drop(&mut self) {
        self.0();
    }
}

impl Session {
    pub fn new(runtime: Arc<Runtime>) -> Self {
        let (tapes, tracer, scopes, placement, inherited, is_marked, observation) =
            Default::default();
        Self {
            runtime,
            tapes,
            saved: RefCell::default(),
            tracer,
            scopes,
            placement,
            inherited,
            is_marked,
            observation,
            staging: Staging::default(),
            recomputing: Recomputing::default(),
        }
    }

    #[inline]
    pub fn runtime(&self) -> &Arc<Runtime> {
        &self.runtime
    }

    #[inline]
    pub fn machine(&self) -> &Machine {
        self.runtime.machine()
    }

    #[inline]
    pub fn tracer(&self) -> Option<Rc<dyn Tracer>> {
        self.tracer.borrow().clone()
    }

    #[inline]
    pub fn is_tracing(&self) -> bool {
        self.tracer.borrow().is_some()
    }

    pub fn set_tracer(&self, tracer: Option<Rc<dyn Tracer>>) {
        if self.machine().job().is_some() {
            self.runtime().tracers.set(tracer.is_some());
        }
        self.tracer.replace(tracer);
    }

    /// Runs `work` unseen by the trace and the tapes, which may be in the middle of an operator.
    pub fn aside<T>(&self, work: impl FnOnce() -> T) -> T {
        let (mut tracer, mut tapes) = (self.tracer.take(), self.tapes.take());
        let _resume = Restore(|| {
            self.tracer.replace(tracer.take());
            self.tapes.replace(std::mem::take(&mut tapes));
        });
        work()
    }

    #[inline]
    pub fn is_recording(&self) -> bool {
        !self.tapes.borrow().is_empty()
    }

    pub fn enter_scope(&self, name: &str) {
        let path = format!("{}/{name}", self.scope());
        self.scopes.borrow_mut().push(path.into());
    }

    pub fn exit_scope(&self) {
        self.scopes.borrow_mut().pop();
    }

    fn scope(&self) -> Arc<str> {
        self.scopes.borrow().last().cloned().unwrap_or_else(|| ROOT_SCOPE.into())
    }

    /// The origin of an operator that is called now.
    pub fn origin(&self) -> Arc<Origin> {
        self.origin_named(None)
    }

    pub(crate) fn origin_of(&self, op: &Op) -> Arc<Origin> {
        self.origin_named(Some(op.name()))
    }

    pub(crate) fn origin_named(&self, operator: Option<&'static str>) -> Arc<Origin> {
        self.inherited.borrow().clone().unwrap_or_else(|| {
            let plain =
                self.staging.locate(Origin::new(self.scope(), self.runtime.host().caller()));
            let recompute = self.recomputing.mark();
            Arc::new(Origin { operator, is_marked: self.is_marked.get(), recompute, ..plain })
        })
    }

    /// The present origin, if a trace, an observer or a profile could ask for it. Finding it is slow.
    pub(crate) fn wanted_origin(&self) -> Option<Arc<Origin>> {
        (self.is_tracing() || self.observation.is_active()).then(|| self.origin())
    }

    /// Gives the operators of `work` this origin, or else their own.
    pub(crate) fn with_origin<T>(
        &self,
        origin: Option<Arc<Origin>>,
        work: impl FnOnce() -> T,
    ) -> T {
        let mut outer = self.inherited.replace(origin);
        let _restore = Restore(|| drop(self.inherited.replace(outer.take())));
        work()
    }

    /// Marks the operators that follow for the dump, or not, and gives the setting from before.
    pub fn set_marked(&self, is_marked: bool) -> bool {
        self.is_marked.replace(is_marked)
    }

    /// The device that the user or autodiff chose for the operators that are called now.
    #[inline]
    pub fn placement(&self) -> Option<Device> {
        self.placement.get()
    }

    /// Where an operator that is called now runs.
    #[inline]
    pub fn device(&self) -> Device {
        self.placement().unwrap_or_else(|| self.runtime.device())
    }

    /// Runs the operators of `work` on `device`.
    #[inline]
    pub fn on_device<T>(&self, device: Device, work: impl FnOnce() -> T) -> T {
        let outer = self.placement.replace(Some(device));
        let _restore = Restore(|| self.placement.set(outer));
        work()
    }

    /// Runs `work` as if no primitive or gradient surrounded it.
    pub fn unplaced<T>(&self, work: impl FnOnce() -> T) -> T {
        let outer = self.placement.take();
        let _restore = Restore(|| self.placement.set(outer));
        self.with_origin(None, work)
    }

    /// Runs the user's `work` without a placement that only repeats the context's device. Under a
    /// placement a view is a copy, and a write through it would be lost.
    pub(crate) fn with_views<T>(&self, work: impl FnOnce() -> T) -> T {
        let outer = self.placement();
        self.placement.set(outer.filter(|&device| device != self.runtime.device()));
        let _restore = Restore(|| self.placement.set(outer));
        work()
    }

    /// Runs one call of a primitive. Its arguments are asked for only if it is to be sharded.
    #[inline]
    pub fn annotated<T>(
        &self,
        annotation: &Annotation,
        passed: impl FnOnce() -> Result<Passed>,
        call: impl FnOnce() -> Result<T>,
    ) -> Result<T> {
        match annotation.device.is_none() && annotation.dump.is_none() && !self.is_tracing() {
            true => call(),
            false => self.annotated_fully(annotation, passed, call),
        }
    }

    #[inline(never)]
    fn annotated_fully<T>(
        &self,
        annotation: &Annotation,
        passed: impl FnOnce() -> Result<Passed>,
        call: impl FnOnce() -> Result<T>,
    ) -> Result<T> {
        let start = match self.tracer().filter(|tracer| tracer.shards()) {
            Some(tracer) if annotation.request.is_some() => Some((passed()?, tracer.position())),
            other => other.map(|tracer| (Passed::default(), tracer.position())),
        };
        let outer_mark = annotation.dump.map(|is_marked| self.set_marked(is_marked));
        let _restore = outer_mark.map(|outer| Restore(move || self.is_marked.set(outer)));
        let result = match annotation.device {
            Some(device) => self.on_device(device, call)?,
            None => call()?,
        };
        if let Some(((passed, start), tracer)) = start.zip(self.tracer()) {
            tracer.annotate(start, annotation, &passed)?;
        }
        Ok(result)
    }

    /// Runs `work` on `device`, as part of the gradient of the call `forward`.
    pub(crate) fn as_gradient_of<T>(
        &self,
        forward: Option<&Arc<Origin>>,
        device: Device,
        work: impl FnOnce() -> T,
    ) -> T {
        let origin = forward.map(|forward| {
            let (phase, link) = (Phase::Backward, Some(forward.clone()));
            Arc::new(Origin { phase, forward: link, is_marked: false, ..Origin::clone(forward) })
        });
        self.with_origin(origin, || self.on_device(device, work))
    }
}
