//! The threads that kernels and virtual ranks share.
//!
//! A caller opens a gate, works, closes the gate, and waits only for the workers that came in.
//! So a worker that is asleep, descheduled or lost to `fork` delays nobody.

use std::any::Any;
use std::cell::UnsafeCell;
use std::panic::{self, AssertUnwindSafe};
use std::sync::Arc;
use std::sync::atomic::Ordering::{Acquire, Relaxed, SeqCst};
use std::sync::atomic::{AtomicBool, AtomicU64, AtomicUsize};
use std::time::{Duration, Instant};
use std::{hint, mem, process, thread};

use crossbeam::sync::{Parker, Unparker};
use crossbeam::utils::CachePadded;
use parking_lot::Mutex;

/// How long a thread waits awake. It bridges the gap between two operators of a training step.
const SPIN: Duration = Duration::from_micros(80);

// The gate's bits, from the lowest: the workers inside, whether more may enter, the job's number.
const INSIDE: u64 = OPEN - 1;
const OPEN: u64 = 1 << 24;
const JOB: u64 = OPEN << 1;

type Task<'a> = dyn Fn(usize) + Sync + 'a;

pub struct Pool {
    threads: usize,
    /// Started by the first job, and locked for the length of each.
    crew: Mutex<Option<Crew>>,
}

impl Pool {
    /// A pool of `threads`, the caller's among them.
    pub fn new(threads: usize) -> Self {
        Self { threads: threads.clamp(1, INSIDE as usize), crew: Mutex::new(None) }
    }

    pub fn threads(&self) -> usize {
        self.threads
    }

    /// Calls `task` once with each index below `tasks`, and returns when all calls have.
    ///
    /// While the pool is busy, as it is for a call made from inside a task, the caller does all
    /// the work itself. A task's panic is raised again in the caller.
    pub fn run(&self, tasks: usize, task: &(dyn Fn(usize) + Sync)) {
        let crew = (tasks > 1 && self.threads > 1).then(|| self.crew.try_lock()).flatten();
        let Some(mut crew) = crew else { return (0..tasks).for_each(task) };
        crew.take_if(|crew| crew.is_lost());
        crew.get_or_insert_with(|| Crew::start(self.threads)).run(tasks, task);
    }
}

/// The caller's handle on the workers.
struct Crew {
    shared: Arc<Shared>,
    workers: Vec<Unparker>,
    finished: Parker,
    process: u32,
    /// Whether a worker took part in the last job.
    helped: bool,
}

struct Shared {
    gate: CachePadded<AtomicU64>,
    /// The task and how many calls it takes. Written only while the gate is closed and empty.
    job: UnsafeCell<(&'static Task<'static>, usize)>,
    /// One for each thread, the caller's first.
    seats: Vec<CachePadded<Seat>>,
    helped: AtomicBool,
    stopped: AtomicBool,
    panic: Mutex<Option<Box<dyn Any + Send>>>,
    finished: Unparker,
}

// SAFETY: the gate orders every access to `job`, and the other fields are `Sync`.
unsafe impl Sync for Shared {}

#[derive(Default)]
struct Seat {
    /// How many tasks of this thread's share have been claimed, by it or by others.
    claimed: AtomicUsize,
    asleep: AtomicBool,
}

impl Crew {
    #[cold]
    fn start(threads: usize) -> Self {
        let finished = Parker::new();
        let (gate, helped, stopped, panic) = Default::default();
        let shared = Arc::new(Shared {
            gate,
            job: UnsafeCell::new((&|_| {}, 0)),
            seats: (0..threads).map(|_| CachePadded::default()).collect(),
            helped,
            stopped,
            panic,
            finished: finished.unparker().clone(),
        });
        // If the system refuses a thread, the others take its share.
        let workers = (1..threads).map_while(|seat| {
            let (shared, parker) = (shared.clone(), Parker::new());
            let unparker = parker.unparker().clone();
            let builder = thread::Builder::new().name(format!("sporeling-{seat}"));
            builder.spawn(move || shared.serve(seat, &parker)).ok().map(|_| unparker)
        });
        Self { workers: workers.collect(), shared, finished, process: process::id(), helped: false }
    }

    /// Whether the workers stayed behind in a `fork`. Asking the system is too slow for every job.
    fn is_lost(&self) -> bool {
        let asleep = || self.shared.seats.iter().any(|seat| seat.asleep.load(Relaxed));
        (!self.helped || asleep()) && self.process != process::id()
    }

    fn run(&mut self, tasks: usize, task: &Task) {
        let shared = &*self.shared;
        // SAFETY: the gate is closed and empty, so nobody reads the job. It is closed and empty
        // again before this function returns or unwinds, so no call outlives `task`.
        unsafe { *shared.job.get() = (mem::transmute::<&Task, &'static Task>(task), tasks) };
        shared.seats.iter().for_each(|seat| seat.claimed.store(0, Relaxed));
        shared.helped.store(false, Relaxed);
        shared.gate.fetch_add(JOB | OPEN, SeqCst);
        for (worker, seat) in self.workers.iter().zip(&shared.seats[1..]).take(tasks - 1) {
            if seat.asleep.load(SeqCst) && self.process == process::id() {
                seat.asleep.store(false, SeqCst);
                worker.unpark();
            }
        }
        shared.work(0, task, tasks);
        shared.gate.fetch_and(!OPEN, SeqCst);
        while !spin_until(|| shared.gate.load(Acquire) & INSIDE == 0) {
            self.finished.park();
        }
        self.helped = shared.helped.load(Relaxed);
        let panic = shared.panic.lock().take();
        if let Some(payload) = panic {
            panic::resume_unwind(payload);
        }
    }
}

impl Drop for Crew {
    fn drop(&mut self) {
        // After a `fork`, a parker's lock may belong to a thread that no longer exists.
        if self.process == process::id() {
            self.shared.stopped.store(true, SeqCst);
            self.workers.iter().for_each(Unparker::unpark);
        }
    }
}

impl Shared {
    fn serve(&self, seat: usize, parker: &Parker) {
        let asleep = &self.seats[seat].asleep;
        let mut last_job = 0;
        while !self.stopped.load(SeqCst) {
            let invites = |gate: u64| gate & OPEN != 0 && gate / JOB != last_job;
            if !spin_until(|| invites(self.gate.load(Relaxed))) {
                asleep.store(true, SeqCst);
                if !invites(self.gate.load(SeqCst)) {
                    parker.park();
                }
                asleep.store(false, SeqCst);
            }
            let enter = |gate| invites(gate).then_some(gate + 1);
            let Ok(gate) = self.gate.fetch_update(SeqCst, SeqCst, enter) else { continue };
            last_job = gate / JOB;
            // SAFETY: the job is neither changed nor ended while a worker is inside.
            let (task, tasks) = unsafe { *self.job.get() };
            self.helped.store(true, Relaxed);
            self.work(seat, task, tasks);
            if self.gate.fetch_sub(1, SeqCst) & (OPEN | INSIDE) == 1 {
                self.finished.unpark();
            }
        }
    }

    /// Does this seat's share first, so that a thread meets the data that it cached in the last
    /// job, and then what is left of the others'.
    fn work(&self, seat: usize, task: &Task, tasks: usize) {
        let shares = self.seats.len().min(tasks);
        let first = |share: usize| share * (tasks / shares) + share.min(tasks % shares);
        let claim_all = || {
            for share in (seat..seat + shares).map(|share| share % shares) {
                let (start, end) = (first(share), first(share + 1));
                let claim = || start + self.seats[share].claimed.fetch_add(1, Relaxed);
                std::iter::repeat_with(claim).take_while(|&index| index < end).for_each(task);
            }
        };
        if let Err(payload) = panic::catch_unwind(AssertUnwindSafe(claim_all)) {
            self.panic.lock().get_or_insert(payload);
        }
    }
}

/// Whether `ready` came true within [`SPIN`].
fn spin_until(ready: impl Fn() -> bool) -> bool {
    let mut start = None;
    loop {
        for _ in 0..64 {
            if ready() {
                return true;
            }
            hint::spin_loop();
        }
        if start.get_or_insert_with(Instant::now).elapsed() > SPIN {
            return false;
        }
    }
}
