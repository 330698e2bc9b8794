//! How a sharded program is fed, and the files that go with it.

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Feeding {
    /// For each argument, the cuts of which a rank brings its block. `None` cuts the rows.
    pub dataset_cuts: Option<&'static [Vec<usize>]>,
    /// Whether each replica of the loss adds its gradient, where one would stand for all.
    pub counts_replicas: bool,
    pub strategies_from: Option<&'static str>,
    pub strategies_to: Option<&'static str>,
    pub groups_to: Option<&'static str>,
}
