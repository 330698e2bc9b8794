//! Keys for random draws. A draw depends on its key alone, so not on threads, mode or sharding.

use devices::{Array, Device, Machine, Result};
use rustc_hash::FxHashMap;

/// A sequence of draws that is counted on its own.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Stream {
    Global,
    /// Apart from `Global`, so that building a network does not shift later draws.
    Initializers,
    /// The draws of operators that were given this seed.
    Seeded(u64),
}

#[derive(Clone)]
pub struct RandomState {
    /// The user's seed, if there is one.
    seed: Option<u64>,
    /// What stands in for a seed. The processes of a job have one in common.
    pub entropy: u64,
    drawn: FxHashMap<Stream, u64>,
}

impl RandomState {
    pub fn new(entropy: u64) -> Self {
        Self { seed: None, entropy, drawn: FxHashMap::default() }
    }

    /// Restarts every stream.
    pub fn set_seed(&mut self, seed: u64) {
        self.seed = Some(seed);
        self.drawn.clear();
    }

    /// The key that `stream` gives after `skipped` more draws.
    pub fn peek(&self, stream: Stream, skipped: u64) -> [u64; 2] {
        let seed = self.seed.unwrap_or(self.entropy);
        let base = match stream {
            Stream::Global => mix(seed),
            Stream::Initializers => mix(mix(seed)),
            // Mixed alike, equal seeds would cancel, and swapped ones would give the same key.
            Stream::Seeded(own) => mix(mix(own) ^ self.seed.map_or(1, |seed| mix(mix(seed)))),
        };
        [base, self.drawn.get(&stream).unwrap_or(&0) + skipped]
    }

    pub fn advance(&mut self, stream: Stream) {
        *self.drawn.entry(stream).or_default() += 1;
    }

    pub fn draw(&mut self, stream: Stream) -> [u64; 2] {
        let key = self.peek(stream, 0);
        self.advance(stream);
        key
    }

    /// A key as the operand of a random kernel. Like any launch argument, it is not a counted copy.
    pub fn operand(machine: &Machine, key: [u64; 2], device: Device) -> Result<Array> {
        machine.array_on(device, &[2], &key)
    }
}

/// SplitMix64's finaliser, which spreads nearby seeds far apart.
fn mix(seed: u64) -> u64 {
    let z = seed.wrapping_add(0x9E37_79B9_7F4A_7C15);
    let z = (z ^ (z >> 30)).wrapping_mul(0xBF58_476D_1CE4_E5B9);
    let z = (z ^ (z >> 27)).wrapping_mul(0x94D0_49BB_1331_11EB);
    z ^ (z >> 31)
}
