//! Tracing, passes, sharding and the executor.
