//! Values that users bring, held for good so that keys and graphs can copy a reference to them.

use std::hash::Hash;

use parking_lot::Mutex;
use rustc_hash::FxHashSet;

#[derive(Default)]
pub struct Kept {
    /// Of operators that users declare, and of files.
    pub names: Interner<str>,
    /// How a dataset cuts each axis of each input.
    pub dataset_cuts: Interner<[Vec<usize>]>,
}

/// Holds each distinct value once, so it grows only with the variety of what it is given.
pub struct Interner<T: ?Sized + 'static>(Mutex<FxHashSet<&'static T>>);

impl<T: ?Sized> Default for Interner<T> {
    fn default() -> Self {
        Self(Mutex::default())
    }
}

impl<T: ?Sized + Eq + Hash> Interner<T> {
    pub fn keep(&self, value: Box<T>) -> &'static T {
        let mut held = self.0.lock();
        let kept = held.get(&*value).copied().unwrap_or_else(|| Box::leak(value));
        held.insert(kept);
        kept
    }
}
