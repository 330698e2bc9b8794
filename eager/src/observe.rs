//! Observers, such as the dump, which are shown each operator after it has run.
//!
//! Invariant: being observed changes no result. An observer cannot fail or stop a step, and an
//! operator takes its usual path, except that it never overwrites an input.

use std::cell::{Cell, RefCell};
use std::rc::Rc;
use std::sync::Arc;

use devices::{Device, Result};
use ops::{Builder, Form, Op, Operator, Values};
use rustc_hash::FxHashMap;

use crate::session::Restore;
use crate::{Origin, Phase, Profiles, Session, Value};

pub trait Observer {
    /// If not, the observer only meets programs, and everything runs at full speed.
    fn wants_operators(&self) -> bool;

    fn operator_ran(&self, launch: &Launch);

    /// Called before each attempt to replay a program, which a guard may still turn down.
    fn meet_program(&self, id: u64);

    /// The operators that follow are the nodes of this program.
    fn enter_program(&self, id: u64, listing: &dyn Listing);

    /// `inputs` are the program's, by name and after its writes. A failed run gives none.
    fn exit_program(&self, inputs: &[(Arc<str>, Value)]);
}

/// One operator that has run. Where ranks differ, the values hold each rank's array.
pub struct Launch<'a> {
    pub op: &'a Op,
    pub origin: &'a Arc<Origin>,
    pub device: Device,
    pub inputs: &'a [&'a Value],
    pub outputs: &'a [Value],
}

/// A graph, as an observer may save it.
pub trait Listing {
    fn text(&self) -> String;
    fn protobuf(&self) -> Vec<u8>;
    /// The kernels' full names, in the order in which they run.
    fn kernel_names(&self) -> Vec<String>;
}

/// Whether `op` is work that a user would look for, and no bookkeeping.
pub fn is_kernel(op: &Op) -> bool {
    match op {
        Op::Transpose(_) | Op::Slice(_) | Op::Communicate(_) => true,
        Op::Fill(_) | Op::Duplicate(_) | Op::WrapIndices(_) | Op::CountStep(_) => false,
        _ => !matches!(op.form(), Form::View | Form::Builtin),
    }
}

/// Gives the kernels of one run their full names, such as `Default/dense-Dense/MatMul-op0`.
#[derive(Default)]
pub struct KernelNames(FxHashMap<String, usize>);

impl KernelNames {
    /// The name of the next operator to run, if it is a kernel.
    pub fn next(&mut self, op: &Op, origin: &Origin) -> Option<String> {
        if !is_kernel(op) {
            return None;
        }
        let (scope, name) = (&origin.scope, op.name());
        let stem = match (origin.phase, origin.operator) {
            (Phase::Backward, Some(forward)) => format!("Gradients/{scope}/Grad_{forward}/{name}"),
            (Phase::Backward, None) => format!("Gradients/{scope}/{name}"),
            _ => format!("{scope}/{name}"),
        };
        let earlier = self.0.entry(stem.clone()).or_default();
        *earlier += 1;
        Some(format!("{stem}-op{}", *earlier - 1))
    }
}

/// A session's observer and profiles.
#[derive(Default)]
pub(crate) struct Observation {
    observer: RefCell<Option<Rc<dyn Observer>>>,
    pub profiles: RefCell<Option<Profiles>>,
    /// Whether each of the two wants operators. It is all that an unwatched operator reads.
    active: Cell<[bool; 2]>,
}

impl Observation {
    /// Whether anything wants the operators that run now.
    #[inline]
    pub fn is_active(&self) -> bool {
        self.active.get() != [false; 2]
    }

    #[inline]
    pub fn is_profiled(&self) -> bool {
        self.active.get()[1]
    }

    fn set_observed(&self, is_observed: bool) {
        self.active.set([is_observed, self.is_profiled()]);
    }

    pub fn set_profiled(&self, is_profiled: bool) {
        self.active.set([self.active.get()[0], is_profiled]);
    }

    /// Hides the operators of `work` from the profiles, which `work` may close.
    pub fn unprofiled<T>(&self, work: impl FnOnce() -> T) -> T {
        self.set_profiled(false);
        let _restore = Restore(|| self.set_profiled(self.profiles.borrow().is_some()));
        work()
    }
}

impl Session {
    pub fn observer(&self) -> Option<Rc<dyn Observer>> {
        self.observation.observer.borrow().clone()
    }

    pub fn set_observer(&self, observer: Option<Rc<dyn Observer>>) {
        self.observation.set_observed(observer.as_ref().is_some_and(|o| o.wants_operators()));
        self.observation.observer.replace(observer);
    }

    /// Whether an operator that runs now is shown to the observer.
    #[inline]
    pub fn is_observed(&self) -> bool {
        self.observation.active.get()[0]
    }

    /// Hides the operators of `work` from the observer.
    pub fn unobserved<T>(&self, work: impl FnOnce() -> T) -> T {
        let was_active = self.is_observed();
        self.observation.set_observed(false);
        let _restore = Restore(|| self.observation.set_observed(was_active));
        work()
    }

    /// Runs `op` as usual and shows it as one operator, whatever parts it has.
    #[cold]
    pub(crate) fn dispatch_observed(
        &self,
        op: &Op,
        inputs: &[&Value],
        device: Device,
    ) -> Result<Values<Value>> {
        let origin = &self.origin_of(op);
        let run = || self.unobserved(|| self.emit(op.clone(), inputs));
        let outputs = self.with_origin(Some(origin.clone()), run)?;
        if let Some(observer) = self.observer() {
            observer.operator_ran(&Launch { op, origin, device, inputs, outputs: &outputs });
        }
        Ok(outputs)
    }
}
