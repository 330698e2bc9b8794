//! What the engine needs from the program that embeds it.

use std::hash::{BuildHasher, RandomState};
use std::time::{Duration, SystemTime};

use devices::{Result, Source};

pub trait Host: Send + Sync {
    /// The line of the user's program that is running.
    fn caller(&self) -> Option<Source> {
        None
    }

    /// Tells the user something that is not an error.
    fn note(&self, text: &str) {
        eprintln!("sporeling: {text}");
    }

    /// The time since 1970 began.
    fn now(&self) -> Duration {
        SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default()
    }

    /// What random draws start from until the user sets a seed.
    fn entropy(&self) -> u64 {
        RandomState::new().hash_one(0)
    }

    /// Called between kernels. An error stops the work, and is passed back up.
    fn check_interrupt(&self) -> Result<()> {
        Ok(())
    }

    /// Runs long work, while the host's other threads go on.
    fn run_detached(&self, work: &mut (dyn FnMut() + Send)) {
        work();
    }
}

/// The host of a plain Rust program.
pub struct PlainHost;

impl Host for PlainHost {}
