//! What one virtual rank holds and sends.
//!
//! Virtual ranks share the machine's allocators, so each keeps an account of its own. A buffer is
//! charged to the first rank that works on it, until it is freed. A rank that only reads another's
//! buffer, as all do with a replicated input, is charged for as long as it reads.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use crate::Buffer;

/// One rank's figures, in bytes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct RankStats {
    pub in_use: u64,
    pub peak: u64,
    pub sent: u64,
}

#[derive(Default)]
pub struct Account {
    in_use: AtomicU64,
    peak: AtomicU64,
    sent: AtomicU64,
}

/// Bytes that count against an account until this is dropped.
pub struct Charge {
    account: Arc<Account>,
    bytes: u64,
}

impl Account {
    /// Charges `buffer` for good if no rank owns it yet, and else for as long as the result lives.
    pub fn hold(self: &Arc<Self>, buffer: &Buffer) -> Option<Charge> {
        let charge = || {
            let bytes = buffer.bytes() as u64;
            self.peak.fetch_max(self.in_use.fetch_add(bytes, Relaxed) + bytes, Relaxed);
            Charge { account: self.clone(), bytes }
        };
        match buffer.owner() {
            Some(owner) if Arc::ptr_eq(&owner.get_or_init(charge).account, self) => None,
            _ => Some(charge()),
        }
    }

    pub(crate) fn count_send(&self, bytes: usize) {
        self.sent.fetch_add(bytes as u64, Relaxed);
    }

    pub fn stats(&self) -> RankStats {
        let [in_use, peak, sent] = [&self.in_use, &self.peak, &self.sent].map(|n| n.load(Relaxed));
        RankStats { in_use, peak, sent }
    }

    /// Starts the peak and the count of sent bytes again.
    pub fn reset(&self) {
        self.peak.store(self.in_use.load(Relaxed), Relaxed);
        self.sent.store(0, Relaxed);
    }
}

impl Drop for Charge {
    fn drop(&mut self) {
        self.account.in_use.fetch_sub(self.bytes, Relaxed);
    }
}

#[cfg(test)]
mod tests {
    use crate::{Device, Machine};

    #[test]
    fn the_first_rank_owns_a_buffer_and_the_next_borrows_it() {
        let machine = Machine::new(1, usize::MAX);
        let (accounts, buffer) = (machine.accounts(2), machine.buffer(1000, Device::Cpu).unwrap());
        let held = || [0, 1].map(|rank| accounts[rank].stats().in_use);
        let charges = [0, 0, 1].map(|rank| accounts[rank].hold(&buffer));
        assert_eq!(held(), [1000, 1000]);
        drop(charges);
        assert_eq!(held(), [1000, 0]);
        drop(buffer);
        assert_eq!((held(), accounts[1].stats().peak), ([0, 0], 1000));
    }
}
