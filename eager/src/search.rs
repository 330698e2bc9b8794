//! The machines that a plan is meant for, and how a plan is searched for.

use devices::{Real, Result, error};

/// Machines as the cost model sees them. Rates are per second and per rank.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Cluster {
    pub flops: Real,
    /// The bytes that one rank can hold.
    pub memory: u64,
    pub memory_bandwidth: Real,
    /// Bytes to ranks on other hosts.
    pub bandwidth: Real,
    /// Bytes to ranks on the same host.
    pub host_bandwidth: Real,
    /// The seconds that a message takes before its first byte arrives.
    pub latency: Real,
    /// Ranks with neighbouring numbers share a host.
    pub ranks_per_host: usize,
}

impl Default for Cluster {
    fn default() -> Self {
        Self {
            flops: Real(100e12),
            memory: 16 << 30,
            memory_bandwidth: Real(900e9),
            bandwidth: Real(12.5e9),
            host_bandwidth: Real(150e9),
            latency: Real(5e-6),
            ranks_per_host: 8,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Search {
    pub mode: SearchMode,
    /// Whether annotations spread, whatever `mode` says and in `semi_auto_parallel` too.
    pub propagates: bool,
    pub cluster: Cluster,
    /// Whether products are cut over as many ranks as their shapes allow.
    pub uses_all_ranks: bool,
    /// Whether an elementwise operator keeps the cuts of its first input.
    pub elementwise_follows: bool,
    /// What divides each axis of a matrix that a product cuts.
    pub alignment: usize,
    /// How much slower than the best a plan may be, as a fraction.
    pub tolerance: Real,
}

impl Default for Search {
    fn default() -> Self {
        Self {
            mode: SearchMode::Dynamic,
            propagates: false,
            cluster: Cluster::default(),
            uses_all_ranks: true,
            elementwise_follows: false,
            alignment: 1,
            tolerance: Real(0.0),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum SearchMode {
    /// The fastest plan under the cost model.
    Dynamic,
    /// The ranks are halved again and again, each time in the best way given the halvings before.
    Recursive,
    /// The plan that changes layouts least, and the fastest of those.
    Propagation,
}

impl SearchMode {
    pub fn name(self) -> &'static str {
        match self {
            Self::Dynamic => "dynamic_programming",
            Self::Recursive => "recursive_programming",
            Self::Propagation => "sharding_propagation",
        }
    }

    pub fn from_name(name: &str) -> Result<Self> {
        let all = [Self::Dynamic, Self::Recursive, Self::Propagation];
        let found = all.into_iter().find(|mode| mode.name() == name);
        found.ok_or_else(|| error!(Value, "there is no search mode '{name}'"))
    }
}
