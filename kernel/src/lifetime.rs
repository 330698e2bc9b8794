//! When the kernel ends: on request, or with its parent.
//!
//! Invariant: once the end is decided, the process is gone within [`GRACE`] and a little more,
//! whatever the user's code does, and so is every process that it started.

use std::sync::{Arc, OnceLock};
use std::time::Duration;
use std::{env, io, thread};

use crossbeam::channel::{self, Receiver, RecvTimeoutError, Sender, TryRecvError};
use nix::errno::Errno;
use nix::sys::signal::kill;
use nix::unistd::{Pid, getpid, getppid};
use parking_lot::Mutex;

use crate::{log, offspring};

/// For exit handlers. Jupyter waits 2.5 s, and then ends the kernel without its offspring.
const GRACE: Duration = Duration::from_secs(2);
const PARENT_CHECK: Duration = Duration::from_millis(200);

pub struct Lifetime {
    /// Dropping it closes `ending`.
    alive: Arc<Mutex<Option<Sender<()>>>>,
    ending: Receiver<()>,
}

impl Lifetime {
    pub fn start() -> io::Result<Self> {
        let (alive, ending) = channel::bounded(0);
        let alive = Arc::new(Mutex::new(Some(alive)));
        let watcher = Self { alive: alive.clone(), ending: ending.clone() };
        let parent = Parent::find();
        thread::Builder::new()
            .name("kernel-lifetime".into())
            .spawn(move || watcher.watch(parent))?;
        end_offspring_at_exit();
        Ok(Self { alive, ending })
    }

    pub fn end(&self) {
        self.alive.lock().take();
    }

    /// Closes when the end is decided.
    pub fn ending(&self) -> &Receiver<()> {
        &self.ending
    }

    pub fn is_ending(&self) -> bool {
        self.ending.try_recv() == Err(TryRecvError::Disconnected)
    }

    fn watch(&self, parent: Parent) {
        while self.ending.recv_timeout(PARENT_CHECK) == Err(RecvTimeoutError::Timeout) {
            if parent.is_gone() {
                log::line("ending, because the process that started it has ended");
                self.end();
            }
        }
        thread::sleep(GRACE);
        log::line("ending by force, because code is still running");
        offspring::end_all();
        // SAFETY: `_exit` has no preconditions. Exit handlers would race with the running code.
        unsafe { libc::_exit(1) }
    }
}

struct Parent {
    direct: Pid,
    /// Jupyter names itself, since a wrapper script may stand in between.
    launcher: Option<Pid>,
}

impl Parent {
    fn find() -> Self {
        let launcher = env::var("JPY_PARENT_PID").ok().and_then(|text| text.parse().ok());
        Self { direct: getppid(), launcher: launcher.filter(|&id| id > 1).map(Pid::from_raw) }
    }

    fn is_gone(&self) -> bool {
        getppid() != self.direct
            || self.launcher.is_some_and(|launcher| kill(launcher, None) == Err(Errno::ESRCH))
    }
}

/// After the interpreter's own exit handlers, which stop their workers in good order.
fn end_offspring_at_exit() {
    static KERNEL: OnceLock<Pid> = OnceLock::new();
    extern "C" fn handler() {
        // A forked child inherits the handler.
        if KERNEL.get() == Some(&getpid()) {
            offspring::end_all();
        }
    }
    if KERNEL.set(getpid()).is_ok() {
        // SAFETY: `handler` takes nothing and does not unwind.
        unsafe { libc::atexit(handler) };
    }
}
