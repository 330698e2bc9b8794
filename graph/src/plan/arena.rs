//! Hands out ranges of one buffer whose size is not known yet.

use std::collections::BTreeMap;

const ALIGNMENT: usize = 64;

#[derive(Default)]
pub struct Arena {
    /// The length of each gap, by its start. No two gaps touch.
    gaps: BTreeMap<usize, usize>,
    pub size: usize,
}

impl Arena {
    /// The start of `bytes` free bytes, in the smallest gap that holds them.
    pub fn take(&mut self, bytes: usize) -> usize {
        let bytes = bytes.next_multiple_of(ALIGNMENT);
        let fitting =
            self.gaps.iter().filter(|(_, gap)| **gap >= bytes).min_by_key(|(_, gap)| **gap);
        let at_end = self.gaps.last_key_value().filter(|(start, gap)| **start + **gap == self.size);
        let (start, gap) = fitting.or(at_end).map_or((self.size, 0), |(&start, &gap)| (start, gap));
        self.gaps.remove(&start);
        if gap > bytes {
            self.gaps.insert(start + bytes, gap - bytes);
        }
        self.size = self.size.max(start.saturating_add(bytes));
        start
    }

    pub fn give_back(&mut self, mut start: usize, bytes: usize) {
        if bytes == 0 {
            return;
        }
        let mut end = start.saturating_add(bytes.next_multiple_of(ALIGNMENT));
        end += self.gaps.remove(&end).unwrap_or(0);
        if let Some((&before, _)) =
            self.gaps.range(..start).next_back().filter(|(s, gap)| **s + **gap == start)
        {
            start = before;
        }
        self.gaps.insert(start, end - start);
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
