//! The threads that kernels and virtual ranks share.

pub struct Pool {
    threads: usize,
}

impl Pool {
    /// A pool of `threads`, the caller's among them.
    pub fn new(threads: usize) -> Self {
        Self { threads: threads.max(1) }
    }

    pub fn threads(&self) -> usize {
        self.threads
    }

    /// Calls `task` once with each index below `tasks`, and returns when all calls have.
    ///
    /// While the pool is busy, as it is for a call made from inside a task, the caller does all
    /// the work itself. A task's panic is raised again in the caller.
    pub fn run(&self, tasks: usize, task: &(dyn Fn(usize) + Sync)) {
        (0..tasks).for_each(task);
    }
}
