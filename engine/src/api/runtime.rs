//! The handle through which tensors reach memory, threads and open tapes.

use std::fmt;
use std::rc::Rc;

use devices::{Result, bail};
use eager::{Host, PlainHost, Session, SystemFiles};

use super::Tensor;
use crate::binding::{Arg, Function, detect_options};

/// Owns the memory, the threads and the random state behind tensors. Clones are the same runtime.
///
/// Each tensor keeps its runtime alive, and an operator refuses tensors of two runtimes. A runtime
/// and its tensors stay on the thread that made them, while large kernels use every core.
#[derive(Clone)]
pub struct Runtime(Rc<Session>);

impl Runtime {
    /// A runtime sized for this machine, or by `SPORELING_THREADS` and `SPORELING_MEMORY_MIB`.
    pub fn new() -> Self {
        Self::with_host(PlainHost)
    }

    /// Makes the random numbers that follow the same in every run, and the same as Python's.
    pub fn set_seed(&self, seed: u64) {
        self.0.runtime().random().set_seed(seed);
    }

    #[doc(hidden)]
    pub fn with_host(host: impl Host + 'static) -> Self {
        let (options, complaints) = detect_options();
        complaints.iter().for_each(|complaint| host.note(complaint));
        Self(Rc::new(Session::new(eager::Runtime::new(options, host, SystemFiles::default()))))
    }

    #[doc(hidden)]
    pub fn session(&self) -> &Session {
        &self.0
    }

    /// Tapes tell values apart by numbers that are unique only within a runtime.
    pub(super) fn check_owns(&self, tensor: &Tensor) -> Result<()> {
        if !Rc::ptr_eq(&self.0, &tensor.runtime().0) {
            bail!(Value, "the tensors belong to different runtimes");
        }
        Ok(())
    }

    /// The runtime of the first of `tensors`.
    pub(super) fn of<'a>(tensors: impl IntoIterator<Item = &'a Tensor>) -> Result<&'a Self> {
        let Some(first) = tensors.into_iter().next() else {
            bail!(Value, "at least one tensor is needed");
        };
        Ok(first.runtime())
    }

    pub(super) fn raws<'a>(
        &self,
        tensors: impl IntoIterator<Item = &'a Tensor>,
    ) -> Result<Vec<eager::Tensor>> {
        tensors.into_iter().map(|x| self.check_owns(x).map(|()| x.raw().clone())).collect()
    }

    pub(super) fn adopt(&self, raws: impl IntoIterator<Item = eager::Tensor>) -> Vec<Tensor> {
        raws.into_iter().map(|raw| Tensor::from_raw(self, raw)).collect()
    }

    /// Calls a function of the table, and gives its first tensor.
    pub(super) fn call(&self, name: &str, args: &[Arg]) -> Result<Tensor> {
        self.0.runtime().host().check_interrupt()?;
        let function = Function::named(name).expect("methods name functions of the table");
        match function.call(&self.0, args)?.items() {
            [Arg::Tensor(raw), ..] => Ok(Tensor::from_raw(self, raw.clone())),
            _ => unreachable!("{name} gave no tensor"),
        }
    }
}

impl Default for Runtime {
    fn default() -> Self {
        Self::new()
    }
}

impl fmt::Debug for Runtime {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let threads = self.0.machine().pool().threads();
        f.debug_struct("Runtime").field("threads", &threads).finish_non_exhaustive()
    }
}
