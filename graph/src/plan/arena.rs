//! Hands out ranges of one buffer whose size is not known yet.
//!
//! Sizes have 64 bits everywhere, so a browser can plan what it cannot run.

use std::collections::{BTreeMap, BTreeSet};

const ALIGNMENT: u64 = 64;

#[derive(Default)]
pub struct Arena {
    /// The length of each gap, by its start. No two gaps touch.
    gaps: BTreeMap<u64, u64>,
    /// The same gaps as length and start, so that the best fit is found without a search.
    by_length: BTreeSet<(u64, u64)>,
    pub size: u64,
}

impl Arena {
    /// The start of `bytes` free bytes, in the smallest gap that holds them.
    pub fn take(&mut self, bytes: u64) -> u64 {
        let bytes = bytes.next_multiple_of(ALIGNMENT);
        let fitting = self.by_length.range((bytes, 0)..).next().map(|(gap, start)| (start, gap));
        let at_end = self.gaps.last_key_value().filter(|(start, gap)| **start + **gap == self.size);
        let (start, gap) = fitting.or(at_end).map_or((self.size, 0), |(&start, &gap)| (start, gap));
        self.close(start);
        if gap > bytes {
            self.open(start + bytes, gap - bytes);
        }
        self.size = self.size.max(start.saturating_add(bytes));
        start
    }

    pub fn give_back(&mut self, mut start: u64, bytes: u64) {
        if bytes == 0 {
            return;
        }
        let mut end = start.saturating_add(bytes.next_multiple_of(ALIGNMENT));
        end += self.close(end);
        if let Some((&before, _)) =
            self.gaps.range(..start).next_back().filter(|(s, gap)| **s + **gap == start)
        {
            self.close(before);
            start = before;
        }
        self.open(start, end - start);
    }

    fn open(&mut self, start: u64, length: u64) {
        self.gaps.insert(start, length);
        self.by_length.insert((length, start));
    }

    /// Removes the gap at `start` if there is one, and gives its length.
    fn close(&mut self, start: u64) -> u64 {
        let length = self.gaps.remove(&start).unwrap_or(0);
        self.by_length.remove(&(length, start));
        length
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn neighbouring_gaps_join_and_the_last_one_grows() {
        let mut arena = Arena::default();
        let starts = [64, 100, 64, 64].map(|bytes| arena.take(bytes));
        assert_eq!(starts, [0, 64, 192, 256]);
        arena.give_back(64, 100);
        arena.give_back(0, 64);
        assert_eq!(arena.take(192), 0);
        arena.give_back(256, 64);
        assert_eq!((arena.take(128), arena.size), (256, 384));
    }
}
