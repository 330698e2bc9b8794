//! Tracing, passes, sharding and the executor.

pub mod shard {
    pub mod planner;
}
