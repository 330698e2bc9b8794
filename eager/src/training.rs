//! The settings that arrange a parallel training step. None of them changes what it computes.

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Training {
    pub stages: usize,
    /// Whether every forward pass runs before the first backward pass.
    pub forwards_first: bool,
    /// The host reads this while it traces, so programs that differ in it must be kept apart.
    pub accumulation_steps: usize,
    pub optimizer: Option<OptimizerSharding>,
    pub fusion: Fusion,
}

/// The parallel optimizer, which cuts the update of a weight over the weight's replicas.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct OptimizerSharding {
    /// 1 cuts the optimizer's state, 2 accumulated gradients too, and 3 the weights too.
    pub level: u8,
    /// Over how many of the replicas, if not over all.
    pub ranks: Option<usize>,
    /// Weights of which a rank holds fewer bytes are left alone.
    pub least_bytes: u64,
}

/// Which gradients share an all-reduce, among those that name no bucket.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Fusion {
    Off,
    Small,
    /// All do, in buckets of at most so many bytes.
    Size(u64),
    /// The host names each gradient's bucket by a list of positions, of which this is a hash.
    Index(u64),
}

impl Default for Training {
    fn default() -> Self {
        Self {
            stages: 1,
            forwards_first: false,
            accumulation_steps: 1,
            optimizer: None,
            fusion: Fusion::Small,
        }
    }
}
